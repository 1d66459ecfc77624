"""One new protocol beside the old one: its samples, scored under each option."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .. import parallel
from ..data.profiles import Profiles
from ..fitting.study_model import FittedModel
from ..progress import Progress
from ..scoring.copy_number.bins import evenly
from ..scoring.copy_number.findings import autosomal_chromosomes
from ..scoring.qc import FAIL
from ..scoring.scores import Readouts
from .criteria import FEWEST_PEOPLE
from .dilution import Dilution
from .options import BRIDGED, OLD, Option, options_for, sound_controls
from .signals import MOST_TUMOURS, Signal, signal_for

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
    signal: Signal | None = None
    scored: dict[str, Scored] = field(default_factory=dict)
    _mixtures: dict[tuple[str, bytes], Profiles] = field(default_factory=dict)

    @classmethod
    def run(cls, model: FittedModel, domain: str, progress: Progress) -> Bench:
        bench = cls(model, domain, options_for(model, domain))
        names = list(bench.options)
        model.prepare_folds(progress.part(0, 0.15))

        def read(name: str) -> tuple[np.ndarray, Readouts]:
            rows = bench._rows_to_score(name)
            return rows, bench.options[name].readouts(rows, progress.quiet)

        found = dict(
            zip(names, bench.each(read, names, progress.part(0.15, 0.7), "Scoring each option"))
        )
        bench.signal = signal_for(
            model, domain, {bench.options[x].domain: found[x] for x in (OLD, BRIDGED)}
        )
        scored = bench.each(
            lambda x: bench._scored(bench.options[x], *found[x]),
            names,
            progress.part(0.7, 1),
            "Diluting in silico",
        )
        bench.scored = dict(zip(names, scored))
        bench._call_by_signal()
        return bench

    def each(
        self, work: Callable[[Any], Any], items: list[Any], progress: Progress, message: str
    ) -> list[Any]:
        return parallel.each(
            work, items, progress, message, self.model.recipe.method.is_thread_safe
        )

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

    def _rows_to_score(self, option: str) -> np.ndarray:
        domain, study = self.options[option].domain, self.model.study
        rows = [self.controls(domain), self.pairs[option == OLD], self.repeated(domain)]
        # Whether a sample gives a result is asked of patients too, and tumours are diluted.
        others = np.setdiff1d(
            np.arange(len(study.tables[domain])), sound_controls(self.model, domain)
        )
        most = {BRIDGED: MOST_SCORED, OLD: MOST_TUMOURS}.get(
            option, 0 if sum(map(len, rows)) else 1
        )
        return np.unique(np.concatenate([*rows, others[evenly(len(others), most)]]))

    def _scored(self, option: Option, rows: np.ndarray, readouts: Readouts) -> Scored:
        results, controls = _results(readouts).set_axis(rows), self.controls(option.domain)
        if (z_scores := readouts.z_scores) is None:
            return Scored(results, None, None)
        if readouts.calls is None:  # in the model's order of features, which tables need not share
            z_scores = option.z_scores(option.profiles(rows), rows)
        z_scores = z_scores.set_axis(rows)
        blanks = z_scores.loc[controls[results["reportable"][controls]]]
        dilution = self.dilution(option, blanks, self.signal.steps) if self.signal else None
        return Scored(
            results, autosomal_chromosomes(z_scores) if readouts.calls else z_scores, dilution
        )

    def _call_by_signal(self) -> None:
        """For kinds without copy number. The lab keeps the cut-off from its old protocol."""
        signal, old = self.signal, self.scored[OLD].dilution
        if signal is None or not signal.is_from_cases or old is None:
            return
        for scored in self.scored.values():
            if scored.z_scores is not None:
                along = signal.score(scored.z_scores)
                scored.results["positive"] = along > old.threshold
                scored.results["case_score"] = scored.results.get("case_score", along)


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
