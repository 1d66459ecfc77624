"""What a model keeps about each domain's controls, so that new samples need no reference data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..correction.corrector import Corrector
from ..data.lens import MIN_ANONYMOUS, widely_measured
from ..data.matching import summarised
from ..data.preparation import Preparation
from ..data.profiles import Profiles
from ..data.space import Arrays
from ..data.study import Rows, Study
from ..lazy import cached_property
from ..numerics.influence import drawn
from ..numerics.robust import median
from ..progress import SILENT, Progress
from ..scoring import case_score, qc
from ..scoring.copy_number.baseline import MIN_BINS
from ..scoring.copy_number.bins import GenomeBins
from ..scoring.copy_number.panel import Panel
from ..scoring.copy_number.panel_fit import PanelFit

PANEL_CONTROLS = 500  # of a domain: more would move its centre by under a twentieth of its spread
GC_SAMPLES = 100  # their median curve errs by an eighth of one library's spread
MIN_FOR_SPREAD = 2  # people


@dataclass(frozen=True, eq=False)
class Calibration:
    """The first three summarise each domain's corrected controls. Spreads are held out."""

    centre: Arrays = field(default_factory=dict)
    spread: Arrays = field(default_factory=dict)
    panels: dict[str, Panel] = field(default_factory=dict)
    steady_domains: list[str] = field(default_factory=list)  # see `Calibrator._steady`
    qc_domains: list[str] = field(default_factory=list)
    qc_limits: Arrays = field(default_factory=dict)
    gc_curve: np.ndarray | None = None  # the reference protocol's typical GC bias
    case_score: Arrays = field(default_factory=dict)  # LASSO on the signature weights
    is_anonymous: bool = True  # format 1 summarised cases too, which could give one away


@dataclass(eq=False)
class Calibrator:
    """Summarises the controls of the study that was learned from."""

    study: Study
    inputs: Callable[[str, np.ndarray], Profiles]  # a domain's rows as they came in
    corrector: Corrector
    corrector_without: Callable[[int], Corrector]
    fold_of: dict[str, np.ndarray]
    _panels: PanelFit | None = None

    def calibrate(self, progress: Progress = SILENT) -> Calibration:
        controls = self._controls
        progress(0, "Measuring the controls' spread")
        spread = {domain: table.std().to_numpy() for domain, table in self._held_out.items()}
        panels = self._panel_fit(progress.part(0.3, 0.8))
        progress(0.8, "Setting the limits of QC")
        qc_domains = [domain for domain, rows in controls.items() if rows.sum() >= qc.MIN_SAMPLES]
        return Calibration(
            centre={d: self._centre(self.corrector, d, rows) for d, rows in controls.items()},
            spread=spread,
            panels=panels.panels if panels else {},
            steady_domains=self._steady if panels else [],
            qc_domains=qc_domains,
            qc_limits=self._qc_limits(controls, qc_domains),
            gc_curve=self._gc_curve(),
            case_score=self._case_score(),
        )

    def without(self, fold: int, whole: Calibration) -> Calibration:
        """`whole` as the other controls would have made it. The detection limits stay."""
        others = {d: rows & (self.fold_of[d] != fold) for d, rows in self._controls.items()}
        centre, spread = dict(whole.centre), dict(whole.spread)
        for domain, rows in others.items():
            if self.study.headcount(domain, rows) >= MIN_FOR_SPREAD:
                centre[domain] = self._centre(self.corrector_without(fold), domain, rows)
                spread[domain] = (
                    self._held_out[domain][rows[self._controls[domain]]].std().to_numpy()
                )
        fit, panels = self._panel_fit(SILENT), dict(whole.panels)
        for domain, panel in fit.without(fold).items() if fit else ():
            saved = panels.get(domain, panel)  # a project's model may be from an earlier release
            panels[domain] = replace(panel, detection_limit=saved.detection_limit)
        limits = self._qc_limits(others, whole.qc_domains) or whole.qc_limits
        steady = self._steady if fit else []
        return replace(
            whole,
            centre=centre,
            spread=spread,
            panels=panels,
            steady_domains=steady,
            qc_limits=limits,
        )

    @cached_property
    def _controls(self) -> Rows:
        study = self.study
        controls = {d: study.is_control(d) & summarised(study, d) for d in study.domains}
        return {
            d: rows for d, rows in controls.items() if study.headcount(d, rows) >= MIN_ANONYMOUS
        }

    @cached_property
    def _steady(self) -> list[str]:
        """The domains whose panel takes only the fixed part of the correction.

        A panel removes the bias that varies by library more exactly than a method does, and from X
        too, so it does best with all of it. Only where pairs outnumber the controls does the
        method know more.
        """
        return [
            domain
            for domain, rows in self._controls.items()
            if domain in self.corrector.fitted.corrections
            and len(self.study.pairs(domain)[0]) <= rows.sum()
        ]

    @cached_property
    def _held_out(self) -> dict[str, pd.DataFrame]:
        """The controls, each corrected by a fit that never saw her donor."""
        tables = {}
        for domain, rows in self._controls.items():
            table, folds = self.study.tables[domain][rows].copy(), self.fold_of[domain][rows]
            for fold in np.unique(folds) if domain in self.corrector.fitted.corrections else ():
                table.iloc[folds == fold] = self.corrector_without(fold)(
                    table[folds == fold], domain
                )
            tables[domain] = table.where(
                np.broadcast_to(self._widely_measured(domain), table.shape)
            )
        return tables

    def _centre(self, corrector: Corrector, domain: str, rows: np.ndarray) -> np.ndarray:
        """Not of held-out profiles: the folds' errors cancel in a mean, and what is left of them
        would be the profile of whoever the folds' fits counted differently."""
        mean = corrector(self.study.tables[domain][rows], domain).mean().to_numpy()
        return np.where(self._widely_measured(domain), mean, np.nan)

    def _widely_measured(self, domain: str) -> np.ndarray:
        study, rows = self.study, summarised(self.study, domain)
        return widely_measured(study.tables[domain].to_numpy()[rows], study.people[domain][rows])

    def _panel_fit(self, progress: Progress) -> PanelFit | None:
        study = self.study
        if self._panels is not None or not (self._controls and has_copy_number(study.preparation)):
            return self._panels
        rng, grid = np.random.default_rng(0), genome_bins(study.preparation)
        chosen = {
            domain: np.sort(np.flatnonzero(rows)[drawn(rows.sum(), PANEL_CONTROLS, rng)])
            for domain, rows in sorted(
                self._controls.items(), key=lambda each: each[0] != study.reference
            )
        }
        tables = {domain: study.tables[domain].iloc[rows] for domain, rows in chosen.items()}

        def controls(fold: int | None) -> dict[str, np.ndarray]:
            corrector = self.corrector if fold is None else self.corrector_without(fold)
            return {
                d: grid.values((corrector.steadily if d in self._steady else corrector)(table, d))
                for d, table in tables.items()
            }

        people, folds = (
            {d: codes[d][rows] for d, rows in chosen.items()}
            for codes in (study.people, self.fold_of)
        )
        self._panels = PanelFit(controls, people, folds, grid, progress)
        return self._panels

    def _qc_limits(self, controls: Rows, domains: list[str]) -> Arrays:
        study, space = self.study, self.corrector.lens.space
        counts = [study.headcount(d, controls[d]) if d in controls else 0 for d in domains]
        if min(counts, default=0) < qc.FOLDS:
            return {}
        people = [study.people[d][controls[d]] for d in domains]
        views = [self.corrector.view(study.tables[d][controls[d]], d) for d in domains]
        reads = [qc.read_counts(self.inputs(d, controls[d]).values, space) for d in domains]
        return qc.fit_limits(views, people, reads, space)

    def _gc_curve(self) -> np.ndarray | None:
        study, rows = self.study, summarised(self.study, self.study.reference)
        if study.preparation.gc is None or study.headcount(study.reference, rows) < MIN_ANONYMOUS:
            return None
        some = self.inputs(study.reference, rows & (rows.cumsum() <= GC_SAMPLES))
        if not study.preparation.corrects_gc(some):
            return None
        return median(study.preparation.gc_curves(study.preparation.measured(some, "")))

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
        return case_score.fit_score(weights[known], is_case[known], people[known], seed=0)


def has_copy_number(preparation: Preparation) -> bool:
    features = preparation.features
    is_coverage = preparation.kind.name == "coverage" and features.bins is not None
    return is_coverage and features.autosomal.sum() >= MIN_BINS


def genome_bins(preparation: Preparation) -> GenomeBins:
    return GenomeBins(preparation.features, preparation.build_name)
