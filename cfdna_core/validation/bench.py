"""One new protocol beside the old one: its samples, scored under each option."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..data.profiles import Profiles
from ..model.fitted import FittedModel
from ..model.readouts import Readouts
from ..progress import Progress
from ..readouts.copy_number.bins import evenly
from ..readouts.copy_number.findings import autosomal_chromosomes
from ..readouts.qc import FAIL
from .criteria import FEWEST_PEOPLE
from .dilution import Dilution
from .options import OLD, Option, options_for, sound_controls
from .signals import Signal, signal_for

MOST_SCORED = 300  # of a protocol's controls, and of its others: a share is then good to 3 points
MIXTURES = 30  # at each step: their SD is then good to an eighth


@dataclass(frozen=True, eq=False)
class Scored:
    """By position in the domain. `results` has `reportable` and what else the lab reports, of
    `finding`, `positive`, `tumour_fraction` and `case_score`."""

    results: pd.DataFrame
    z_scores: pd.DataFrame | None  # by autosome, or by feature
    dilution: Dilution | None


@dataclass(eq=False)
class Bench:
    model: FittedModel
    domain: str
    options: dict[str, Option]
    signal: Signal | None
    scored: dict[str, Scored] = field(default_factory=dict)
    _mixtures: dict[tuple[str, bytes], Profiles] = field(default_factory=dict)

    @classmethod
    def run(cls, model: FittedModel, domain: str, progress: Progress) -> Bench:
        progress(0, "Choosing what to dilute")
        bench = cls(model, domain, options_for(model, domain), signal_for(model, domain))
        for name, part in progress.part(0.1, 1).each(list(bench.options), "Scoring each option"):
            bench.scored[name] = bench._score(bench.options[name], part)
        return bench

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions in the new domain and in the old. No pair is left out for looking odd."""
        return self.model.study.pairs(self.domain)

    def controls(self, domain: str) -> np.ndarray:
        rows = sound_controls(self.model, domain)
        return rows[evenly(len(rows), MOST_SCORED)]

    def repeated(self, domain: str) -> np.ndarray:
        specimens = pd.Series(self.model.study.column(domain, "specimen"))
        return np.flatnonzero(specimens.duplicated(keep=False) & (specimens != ""))

    def dilution(self, option: Option, blanks: pd.DataFrame, steps: np.ndarray) -> Dilution | None:
        """`blanks` are z-scores, by position, of the controls that give a result."""
        study, signal, rows = self.model.study, self.signal, blanks.index.to_numpy()
        if signal is None or study.headcount(option.domain, rows) < FEWEST_PEOPLE:
            return None
        made_from = np.resize(evenly(len(rows), MIXTURES), MIXTURES)
        key = option.domain, rows.tobytes() + steps.tobytes()
        if key not in self._mixtures:  # the options of one protocol get the same mixtures
            controls, rng = option.profiles(rows[made_from]), np.random.default_rng(0)
            self._mixtures[key] = signal.mixed(self.model, controls, steps, rng)
        found = option.z_scores(self._mixtures[key], np.tile(rows[made_from], len(steps)))
        mixtures = signal.score(found).reshape(len(steps), -1)
        return Dilution(
            signal.score(blanks), study.people[option.domain][rows], steps, mixtures, made_from
        )

    def _score(self, option: Option, progress: Progress) -> Scored:
        domain, study, controls = option.domain, self.model.study, self.controls(option.domain)
        is_old = domain == study.reference
        rows = [controls, self.pairs[is_old], self.repeated(domain)]
        if not is_old:  # whether they give a result is asked of all, patients too
            others = np.setdiff1d(
                np.arange(len(study.tables[domain])), sound_controls(self.model, domain)
            )
            rows.append(others[evenly(len(others), MOST_SCORED)])
        chosen = np.unique(np.concatenate(rows))
        if not chosen.size:
            return Scored(pd.DataFrame({"reportable": np.empty(0, bool)}), None, None)
        readouts = option.readouts(chosen, progress.part(0, 0.6))
        results = _results(readouts).set_axis(chosen)
        if readouts.z_scores is None:
            return Scored(results, None, None)
        progress(0.6, "Diluting in silico")
        z_scores = readouts.z_scores
        if (
            readouts.calls is None
        ):  # in the model's order of features, which the tables need not share
            z_scores = option.z_scores(option.profiles(chosen), chosen)
        z_scores = z_scores.set_axis(chosen)
        blanks = z_scores.loc[controls[results["reportable"][controls]]]
        dilution = self.dilution(option, blanks, self.signal.steps) if self.signal else None
        if readouts.calls is not None:
            return Scored(results, autosomal_chromosomes(z_scores), dilution)
        # The lab keeps the cut-off that it set on the old protocol.
        old = dilution if is_old else self.scored[OLD].dilution
        if self.signal and self.signal.is_from_cases and old:
            along = self.signal.score(z_scores)
            results["positive"] = along > old.threshold
            results["case_score"] = results.get("case_score", along)
        return Scored(results, z_scores, dilution)


def _results(readouts: Readouts) -> pd.DataFrame:
    assert readouts.corrected is not None
    results = pd.DataFrame({"reportable": readouts.corrected.notna().any(axis=1)})
    if readouts.qc is not None:
        results["reportable"] &= readouts.qc["status"] != FAIL
    if readouts.weights is not None and "case_score" in readouts.weights:
        results["case_score"] = readouts.weights["case_score"]
    if (calls := readouts.calls) is not None:
        summary = calls.summary()
        results["finding"] = summary.get("finding", summary["result"])
        results["reportable"] &= calls.has_call()
        results["positive"] = calls.has_finding(focal=False)
        if calls.fetal_fraction is None or calls.fetal_fraction.empty:
            results["tumour_fraction"] = summary["tumour_fraction"]
            results["has_tumour"] = ~calls.copy_number.below_detection
    return results
