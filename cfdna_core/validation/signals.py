"""What is mixed into healthy profiles to find a detection limit, and the score that finds it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data import sheet
from ..data.preparation import is_log2
from ..data.profiles import Profiles
from ..evaluation import signals as planting
from ..fitting.study_model import FittedModel
from ..model.calibration import genome_bins, has_copy_number
from ..numerics.robust import at_least_typical
from ..scoring.copy_number.findings import aneuploidy_score
from ..scoring.scores import Readouts
from .options import sound_controls

FRACTIONS = 0.32 / 2.0 ** np.arange(8, -1, -1)  # from what deep sequencing sees to a large tumour
SHARES = 4 / 2.0 ** np.arange(8, -1, -1)  # of a signal, which may be too weak to see as it is
CLEAR_TUMOUR = 0.1  # from this fraction, the segments that are called are the tumour's
FEWEST_TUMOURS = 3  # fewer would make the limit that of one patient's genome
MOST_TUMOURS = 30
ALTERED_ARMS = 0.4  # of a planted tumour. A judgement, which the record states
TRISOMY = "21"  # the shortest of the three that are screened for, and so the hardest


@dataclass(frozen=True, eq=False)
class Signal:
    name: str  # such as "the study's own tumours"
    amount: str  # what a fraction of it is called
    score_name: str
    steps: np.ndarray
    healthy: np.ndarray  # a prepared profile
    changes: np.ndarray  # rows to add to it, for a fraction of 1
    score: Callable[[pd.DataFrame], np.ndarray]  # of z-scores
    is_from_cases: bool = False

    def mixed(
        self,
        model: FittedModel,
        controls: Profiles,
        fractions: np.ndarray,
        rng: np.random.Generator,
    ) -> Profiles:
        """Every control at every fraction, each with one of the changes throughout."""
        preparation, kind = model.preparation, model.preparation.kind
        values = preparation.aligned(controls, "The controls")
        changes = np.resize(self.changes, (len(values), len(self.healthy)))
        floor, parts = 1e-6 * at_least_typical(np.abs(self.healthy)), []
        for fraction in fractions:
            ill, healthy = (kind.to_free(self.healthy + f * changes, floor) for f in (fraction, 0))
            shift = ill - healthy
            if preparation.merged_into is not None:
                shift = shift[:, preparation.merged_into]
            is_counts = kind.level is not None and not (values % 1 > 0).any()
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


def signal_for(
    model: FittedModel, domain: str, scored: dict[str, tuple[np.ndarray, Readouts]]
) -> Signal | None:
    """`scored` holds some rows of both domains, with their results. There is no signal where the
    reference has too few controls to measure anything against."""
    if model.reference not in model.calibration().centre:
        return None
    if not has_copy_number(model.preparation):
        return _in_features(model, domain)
    grid, study = genome_bins(model.preparation), model.study
    flat, on_trisomy = np.ones(len(model.preparation.features)), grid.bins["chromosome"] == TRISOMY

    def of_copies(copies: np.ndarray) -> np.ndarray:
        changes = np.zeros((len(copies), len(flat)))
        changes[:, grid.columns[: copies.shape[1]]] = copies / 2 - 1
        return changes

    if len(sheet.pregnancies(study.samples[domain], study.pregnancies)) and on_trisomy.any():
        changes = of_copies(2 + on_trisomy.to_numpy()[None])
        words = f"a planted trisomy {TRISOMY}", "fetal fraction", f"the z-score of chr{TRISOMY}"
        return Signal(*words, FRACTIONS, flat, changes, lambda z: z[TRISOMY].to_numpy())

    name, copies = "the study's own tumours", _own_tumours(model, scored)
    if len(copies) < FEWEST_TUMOURS:
        arms = pd.factorize(grid.arms.iloc[grid.autosomes])[0]
        chances = [ALTERED_ARMS / 2, 1 - ALTERED_ARMS, ALTERED_ARMS / 2]
        by_arm = np.random.default_rng(0).choice(
            [1, 2, 3], (MOST_TUMOURS, arms.max() + 1), p=chances
        )
        name = f"simulated tumours that gain or lose {ALTERED_ARMS:.0%} of the arms"
        copies = by_arm[:, arms]
    words = name, "tumour fraction", "the aneuploidy score"
    return Signal(
        *words, FRACTIONS, flat, of_copies(copies), lambda z: np.log(aneuploidy_score(z).to_numpy())
    )


def _own_tumours(model: FittedModel, scored: dict[str, tuple[np.ndarray, Readouts]]) -> np.ndarray:
    """The copy numbers of some patients' clear tumours, one from each."""
    study, found = model.study, []
    for domain, (rows, readouts) in scored.items():
        calls = readouts.stages["after"].copy_number
        clear = (calls.tumour_fraction >= CLEAR_TUMOUR) & ~calls.failed & ~calls.below_detection
        found.append(
            calls.states.set_axis(study.people[domain][rows])[
                clear.to_numpy() & study.is_case(domain)[rows]
            ]
        )
    tumours = pd.concat(found)
    return tumours[~tumours.index.duplicated()].to_numpy()[:MOST_TUMOURS]


def _in_features(model: FittedModel, domain: str) -> Signal:
    """The cases' mean signal, in which both protocols have a say, or else a simulated change."""
    study, lens, reference = model.study, model.corrector.lens, model.reference
    sides = []
    for name in (reference, domain):
        views = model.corrector.view(model.corrected[name], reference)
        sides.append((views[study.is_case(name)], views[sound_controls(model, name)]))
    controls = sides[0][1]
    planted = [planting.plantings(lens.space, controls, [side], controls)[0] for side in sides]
    chosen = [each for each in planted if each.is_from_cases] or planted[:1]

    healthy = lens.fill(
        model.calibration().centre[reference][None], model.corrector.centres[reference]
    )
    view, level = lens.view(healthy)
    ill = planting.planted_in(lens.space, view, np.mean([x.changes[:1] for x in chosen], axis=0))
    change = np.zeros(healthy.shape)
    change[:, lens.fitted] = (ill - view) * level
    direction = np.nan_to_num(change[0] / at_least_typical(model.calibration().spread[reference]))
    weights = direction / max(direction @ direction, 1e-300)
    name = f"the {chosen[0].name}" if chosen[0].is_from_cases else f"a simulated {chosen[0].name}"
    return Signal(
        name,
        "share of the signal",
        "how far a sample's z-scores lie along that signal",
        SHARES,
        healthy[0],
        change,
        lambda z: np.nan_to_num(z.to_numpy()) @ weights,
        chosen[0].is_from_cases,
    )
