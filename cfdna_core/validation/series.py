"""What is mixed into healthy profiles to find a detection limit, and the score that finds it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data import sheet
from ..data.lens import Lens
from ..data.preparation import is_log2
from ..data.profiles import Profiles
from ..data.study import Study
from ..evaluation.signals import Signal, signals_for
from ..fitting.study_model import StudyModel
from ..model.calibration import genome_bins, has_copy_number
from ..numerics import TINY
from ..numerics.robust import at_least_typical
from ..scoring.copy_number.z_scores import aneuploidy_score
from ..scoring.scores import Scores
from .ways import screened_controls

FRACTIONS = 0.32 / 2.0 ** np.arange(8, -1, -1)  # from what deep sequencing sees to a large tumour
SHARES = 4 / 2.0 ** np.arange(8, -1, -1)  # of a signal, which may be too weak to see as it is
CLEAR_TUMOUR = 0.1  # from this fraction, the segments that are called are the tumour's
FEWEST_TUMOURS = 3  # fewer would make the limit that of one patient's genome
MOST_TUMOURS = 30
ALTERED_ARMS = 0.4  # of a planted tumour. A judgement, which the record states
TRISOMY = "21"  # the shortest of the three that are screened for, and so the hardest


@dataclass(frozen=True, eq=False)
class Series:
    """A signal, the steps at which it is diluted, and how it is looked for."""

    signal: Signal
    amount: str  # what a step of it is called
    score_name: str
    score: Callable[[Any], np.ndarray]  # of `Scores`, by their z-scores
    steps: np.ndarray
    healthy: np.ndarray  # a row, as a method sees it

    def mixed(self, lens: Lens, controls: Profiles, steps: np.ndarray) -> Profiles:
        """Every control at every step, each with one copy of the signal throughout."""
        preparation, kind, rng = lens.preparation, lens.space.kind, np.random.default_rng(0)
        values = preparation.aligned(controls, "The controls")
        healthy = self.healthy.repeat(len(values), axis=0)
        change = self.signal.added_to(lens.space, healthy) - healthy
        is_counts = kind.level is not None and not (values % 1 > 0).any()
        floor, parts = 1e-6 * at_least_typical(np.abs(self.healthy[0])), []
        for step in steps:
            shift = np.zeros((len(values), len(lens.fitted)))
            ill = healthy + step * change
            shift[:, lens.fitted] = kind.to_free(ill, floor) - kind.to_free(healthy, floor)
            if preparation.merged_into is not None:
                shift = shift[:, preparation.merged_into]
            parts.append(
                recounted(values, np.exp(shift), rng) if is_counts else kind.shift(values, shift)
            )
        table = pd.DataFrame(np.vstack(parts), columns=preparation.inputs.names)
        is_corrected = controls.gc_corrected or is_log2(controls, kind)
        return Profiles(table, log2=False, gc_corrected=is_corrected)


def recounted(counts: np.ndarray, factors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Counts whose expectation is `factors` times as large, with the counting noise of that.

    Multiplying would scale the noise too. So reads are taken away at random, and new ones are
    drawn from the rows' typical profile, which is independent of each row's own noise.
    """
    known = np.nan_to_num(counts)
    expected = np.outer(known.sum(axis=1), known.sum(axis=0)) / max(known.sum(), 1)
    changed, lost, gained = counts.copy(), factors < 1, factors > 1
    changed[lost] -= rng.binomial(known[lost].astype(np.int64), 1 - factors[lost])
    changed[gained] += rng.poisson(expected[gained] * (factors[gained] - 1))
    return changed


def series_for(model: StudyModel, domain: str, scored: dict[str, Scores]) -> Series | None:
    """`scored` holds some samples of both domains. There is no series where the reference has too
    few controls to measure anything against."""
    if model.reference not in model.calibration.centre:
        return None
    if not has_copy_number(model.preparation):
        return _in_features(model, domain)
    grid, study, fitted = genome_bins(model.preparation), model.study, model.corrector.lens.fitted
    on_trisomy = (grid.bins["chromosome"] == TRISOMY).to_numpy()

    def of_copies(name: str, copies: np.ndarray, **how: Any) -> Series:
        changes = np.zeros((len(copies), len(fitted)))
        changes[:, grid.columns[: copies.shape[1]]] = np.log(np.maximum(copies / 2, TINY))
        flat = np.ones((1, fitted.sum()))
        return Series(Signal(name, changes[:, fitted]), steps=FRACTIONS, healthy=flat, **how)

    if (
        len(sheet.pregnancies(study.samples[domain], study.options.pregnancies))
        and on_trisomy.any()
    ):
        return of_copies(
            f"a planted trisomy {TRISOMY}",
            2 + on_trisomy[None],
            amount="fetal fraction",
            score_name=f"the z-score of chr{TRISOMY}",
            score=lambda scores: scores.z_scores[TRISOMY].to_numpy(),
        )

    name, copies = "the study's own tumours", _own_tumours(study, scored)
    if len(copies) < FEWEST_TUMOURS:
        arms = grid.arm_numbers[grid.autosomes]
        chances = [ALTERED_ARMS / 2, 1 - ALTERED_ARMS, ALTERED_ARMS / 2]
        by_arm = np.random.default_rng(0).choice(
            [1, 2, 3], (MOST_TUMOURS, arms.max() + 1), p=chances
        )
        name = f"simulated tumours that gain or lose {ALTERED_ARMS:.0%} of the arms"
        copies = by_arm[:, arms]
    return of_copies(
        name,
        copies,
        amount="tumour fraction",
        score_name="the aneuploidy score",
        score=lambda scores: np.log(aneuploidy_score(scores.z_scores).to_numpy()),
    )


def _own_tumours(study: Study, scored: dict[str, Scores]) -> np.ndarray:
    """The copy numbers of some patients' clear tumours, one from each."""
    found = []
    for domain, scores in scored.items():
        calls, rows = scores.copy_number, study.tables[domain].index.get_indexer(scores.ids)
        assert calls is not None
        clear = (calls.tumour_fraction >= CLEAR_TUMOUR) & ~calls.failed & ~calls.below_detection
        states = calls.states.set_axis(study.people[domain][rows])
        found.append(states[clear.to_numpy() & study.is_case(domain)[rows]])
    tumours = pd.concat(found)
    return tumours[~tumours.index.duplicated()].to_numpy()[:MOST_TUMOURS]


def _in_features(model: StudyModel, domain: str) -> Series:
    """The cases' mean signal, in which both protocols have a say, or else a simulated change."""
    study, lens, reference = model.study, model.corrector.lens, model.reference
    sides = []
    for name in (reference, domain):
        views = model.corrector.view(model.corrected[name], reference)
        sides.append((views[study.is_case(name)], views[screened_controls(model, name)]))
    controls = sides[0][1]
    planted = [signals_for(lens.space, controls, [side], controls)[0] for side in sides]
    chosen = [each for each in planted if each.is_from_cases] or planted[:1]
    name, is_from_cases = chosen[0].name, chosen[0].is_from_cases
    signal = Signal(
        f"the {name}" if is_from_cases else f"a simulated {name}",
        np.mean([each.changes[:1] for each in chosen], axis=0),
    )

    centre = model.calibration.centre[reference][None]
    healthy, level = lens.view(lens.fill(centre, model.corrector.centres[reference]))
    change = np.zeros(len(lens.fitted))
    change[lens.fitted] = ((signal.planted_in(lens.space, healthy) - healthy) * level)[0]
    direction = np.nan_to_num(change / at_least_typical(model.calibration.spread[reference]))
    weights = direction / max(direction @ direction, TINY)
    return Series(
        signal,
        "share of the signal",
        "how far a sample's z-scores lie along that signal",
        lambda scores: np.nan_to_num(scores.feature_z.to_numpy()) @ weights,
        SHARES,
        healthy,
    )
