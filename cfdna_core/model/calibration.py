"""What a model keeps about each domain's controls, so that new samples need no reference data."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..data.lens import MIN_ANONYMOUS, widely_measured
from ..data.matching import summarised
from ..data.preparation import Preparation
from ..data.space import Arrays
from ..data.study import Rows, Study
from ..numerics.robust import median
from ..progress import SILENT, Progress
from ..readouts import case_score, qc
from ..readouts.copy_number.bins import GenomeBins
from ..readouts.copy_number.panel import MIN_BINS, Panel, make_panel
from .corrector import Corrector

GC_SAMPLES = 100  # their median curve errs by an eighth of one library's spread
MIN_FOR_SPREAD = 2  # people


@dataclass(frozen=True, eq=False)
class Calibration:
    """The first three summarise each domain's corrected controls. Spreads are held out."""

    centre: Arrays = field(default_factory=dict)
    spread: Arrays = field(default_factory=dict)
    panels: dict[str, Panel] = field(default_factory=dict)
    qc_domains: list[str] = field(default_factory=list)
    qc_limits: Arrays = field(default_factory=dict)
    gc_curve: np.ndarray | None = None  # the reference protocol's typical GC bias
    case_score: Arrays = field(default_factory=dict)  # LASSO on the signature weights
    is_anonymous: bool = True  # format 1 summarised cases too, which could give one away


@dataclass(frozen=True, eq=False)
class Calibrator:
    """`unseen` holds the study's profiles, each corrected by a fit that never saw its donor."""

    study: Study
    corrector: Corrector
    unseen: dict[str, pd.DataFrame]
    seed: int

    def calibrate(self, progress: Progress = SILENT) -> Calibration:
        controls = {
            domain: rows
            for domain, rows in self._controls().items()
            if self.study.headcount(domain, rows) >= MIN_ANONYMOUS
        }
        blank = Calibration(gc_curve=self._gc_curve(), case_score=self._case_score())
        qc_domains = [domain for domain, rows in controls.items() if rows.sum() >= qc.MIN_SAMPLES]
        whole = self._summarised(controls, replace(blank, qc_domains=qc_domains), progress)
        return replace(whole, centre={d: self._centre(d, rows) for d, rows in controls.items()})

    def without(self, held_out: Rows, whole: Calibration) -> Calibration:
        """`whole` as the other controls would have made it. The detection limits stay."""
        others = {domain: rows & ~held_out[domain] for domain, rows in self._controls().items()}
        controls = {
            domain: others[domain]
            for domain in whole.centre
            if self.study.headcount(domain, others[domain]) >= MIN_FOR_SPREAD
        }
        return self._summarised(controls, whole, SILENT)

    def _controls(self) -> Rows:
        return {
            domain: self.study.is_control(domain) & summarised(self.study, domain)
            for domain in self.study.domains
        }

    def _centre(self, domain: str, rows: np.ndarray) -> np.ndarray:
        """By the final fit. The folds' errors cancel in a mean, and what is left of them would be
        the profile of whoever the folds' fits counted differently."""
        mean = self.corrector(self.study.tables[domain][rows], domain).mean().to_numpy()
        return np.where(self._widely_measured(domain), mean, np.nan)

    def _widely_measured(self, domain: str) -> np.ndarray:
        study, rows = self.study, summarised(self.study, domain)
        return widely_measured(study.tables[domain].to_numpy()[rows], study.people[domain][rows])

    def _summarised(self, controls: Rows, start: Calibration, progress: Progress) -> Calibration:
        preparation = self.study.preparation
        centre, spread, panels = dict(start.centre), dict(start.spread), dict(start.panels)
        for domain, part in progress.part(0, 0.8).each(list(controls), "Summarising the controls"):
            table, people = (
                self.unseen[domain][controls[domain]],
                self.study.people[domain][controls[domain]],
            )
            table = table.where(np.broadcast_to(self._widely_measured(domain), table.shape))
            centre[domain], spread[domain] = table.mean().to_numpy(), table.std().to_numpy()
            if has_copy_number(preparation):
                like = panels.get(domain)
                panels[domain] = make_panel(table, genome_bins(preparation), people, part, like)
        progress(0.8, "Setting the limits of QC")
        limits = self._qc_limits(controls, start.qc_domains) or start.qc_limits
        return replace(start, centre=centre, spread=spread, panels=panels, qc_limits=limits)

    def _qc_limits(self, controls: Rows, domains: list[str]) -> Arrays:
        study, space = self.study, self.corrector.lens.space
        counts = [study.headcount(d, controls[d]) if d in controls else 0 for d in domains]
        if min(counts, default=0) < qc.FOLDS:
            return {}
        people = [study.people[d][controls[d]] for d in domains]
        views = [self.corrector.view(study.tables[d][controls[d]], d) for d in domains]
        reads = [qc.read_counts(study.inputs[d].values[controls[d]], space) for d in domains]
        return qc.fit_limits(views, people, reads, space, self.seed)

    def _gc_curve(self) -> np.ndarray | None:
        preparation, reference = self.study.preparation, self.study.inputs[self.study.reference]
        if not preparation.corrects_gc(reference):
            return None
        rows = summarised(self.study, self.study.reference)
        if self.study.headcount(self.study.reference, rows) < MIN_ANONYMOUS:
            return None
        some = rows & (rows.cumsum() <= GC_SAMPLES)
        return median(preparation.gc_curves(preparation.measured(reference.rows(some), "")))

    def _case_score(self) -> Arrays:
        study, corrector = self.study, self.corrector
        if not corrector.method.has_signatures:
            return {}
        # In a domain that stays uncorrected, the score would learn the protocol for the disease.
        confounded = corrector.uncorrected if corrector.method.corrects else {}
        domains = [d for d in study.domains if d not in confounded or study.is_control(d).any()]
        is_case = np.concatenate([study.is_case(domain) for domain in domains])
        known = is_case | np.concatenate([study.is_control(domain) for domain in domains])
        if not case_score.can_score(is_case[known]):
            return {}
        weights = np.vstack([corrector.weights(study.tables[d], d) for d in domains])
        people = np.concatenate([study.people[domain] for domain in domains])
        return case_score.fit_score(weights[known], is_case[known], people[known], self.seed)


def has_copy_number(preparation: Preparation) -> bool:
    features = preparation.features
    is_coverage = preparation.kind.name == "coverage" and features.bins is not None
    return is_coverage and features.autosomal.sum() >= MIN_BINS


def genome_bins(preparation: Preparation) -> GenomeBins:
    return GenomeBins(preparation.features, preparation.build_name)
