"""What a model keeps about each domain's controls, so that new samples need no reference data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..data.lens import MIN_ANONYMOUS
from ..data.matching import match_for
from ..data.preparation import Preparation
from ..data.space import Arrays
from ..data.study import Study, outside
from ..data.thinning import thinned
from ..lazy import cached_property
from ..methods import nmf
from ..numerics.robust import median
from ..progress import SILENT, Progress
from ..readouts import case_score as lasso
from ..readouts import qc
from ..readouts.copy_number.panel import MIN_BINS, make_panel
from .checking import Check, Checker
from .corrector import Corrector, Recipe

FOLDS = 5
GC_SAMPLES = 100


@dataclass(frozen=True, eq=False)
class Calibration:
    """Summaries only. The first three are by domain, of corrected controls that were held out."""

    centre: Arrays = field(default_factory=dict)
    spread: Arrays = field(default_factory=dict)
    panels: dict[str, Arrays] = field(default_factory=dict)
    qc_domains: list[str] = field(default_factory=list)
    qc_limits: Arrays = field(default_factory=dict)
    gc_curve: np.ndarray | None = None  # the reference protocol's typical GC bias
    case_score: Arrays = field(default_factory=dict)  # LASSO on the signature weights


@dataclass(frozen=True, eq=False)
class Origin:
    """The study and recipe behind a model. It holds patient data, and is never saved with it."""

    study: Study
    recipe: Recipe
    corrector: Corrector
    _refits: dict[tuple[Any, ...], Corrector] = field(default_factory=dict)
    _unseen: dict[str, pd.DataFrame] = field(default_factory=dict)

    @cached_property
    def corrected(self) -> dict[str, pd.DataFrame]:
        return {
            domain: self.corrector(table, domain) for domain, table in self.study.tables.items()
        }

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        return {
            domain: weigh(self.corrector, table, domain)
            for domain, table in self.study.tables.items()
        }

    def refit(self, fold: Study) -> Corrector:
        """The verdict and `unseen` deal the same folds in a large study, so each is fitted once."""
        key = tuple(tuple(table.index) for table in fold.tables.values())
        if key not in self._refits:
            self._refits[key] = self.recipe.refit(fold)
        return self._refits[key]

    def check(self, progress: Progress = SILENT) -> Check:
        checker = Checker(self.study, self.recipe.confounded, self.recipe.seed)
        return checker.check(self.corrector, self.refit, progress)

    def unseen(self, progress: Progress = SILENT) -> dict[str, pd.DataFrame]:
        """As `corrected`, but samples that the fit learned from are corrected by a refit without
        them. In a large study one sample sways nothing, and only a few hundred are treated so."""
        if self._unseen:
            return self._unseen
        study, changed = (
            thinned(self.study, self.recipe.seed + 1),
            self.corrector.fitted.corrections,
        )
        tables = {domain: self.corrected[domain].copy() for domain in changed}
        folds = study.folds(FOLDS, self.recipe.seed + 1) if changed else []
        for held_out, _ in progress.each(folds, "Measuring the controls' spread"):
            refitted = self.refit(study.subset(outside(held_out)))
            for domain in changed.keys() & refitted.fitted.corrections.keys():
                rows = study.tables[domain][held_out[domain] & _was_learned_from(study, domain)]
                tables[domain].loc[rows.index] = refitted(rows, domain).to_numpy()
        self._unseen.update(self.corrected | tables)
        return self._unseen

    def calibrate(self, progress: Progress = SILENT) -> Calibration:
        study, preparation = self.study, self.study.preparation
        unseen = self.unseen(progress.part(0, 0.6))
        centre, spread, panels = {}, {}, {}
        for domain, part in progress.part(0.6, 0.9).each(study.domains, "Summarising the controls"):
            is_control = (
                study.is_control(domain) & (unseen[domain].isna().mean(axis=1) < 0.5).to_numpy()
            )
            controls, people = unseen[domain][is_control], study.people[domain][is_control]
            if len(set(people)) < MIN_ANONYMOUS:
                continue
            centre[domain], spread[domain] = controls.mean().to_numpy(), controls.std().to_numpy()
            if has_copy_number(preparation):
                panels[domain] = make_panel(
                    controls, preparation.build_name, people, part
                ).to_arrays()
        progress(0.9, "Setting the limits of QC")
        return Calibration(
            centre, spread, panels, *self._qc(), self._gc_curve(), self._case_score()
        )

    def _qc(self) -> tuple[list[str], Arrays]:
        study, space = thinned(self.study, self.recipe.seed), self.corrector.lens.space
        domains = [
            d
            for d, table in study.tables.items()
            if len(table) >= qc.MIN_SAMPLES and study.headcount(d) >= MIN_ANONYMOUS
        ]
        if not domains:
            return [], {}
        views = [self.corrector.view(study.tables[domain], domain) for domain in domains]
        reads = [
            qc.read_counts(self.study.inputs[d].values[: qc.MAX_SAMPLES], space) for d in domains
        ]
        return domains, qc.fit_limits(views, reads, space, self.recipe.seed)

    def _gc_curve(self) -> np.ndarray | None:
        preparation, reference = self.study.preparation, self.study.inputs[self.study.reference]
        if not preparation.corrects_gc(reference):
            return None
        some = np.arange(len(reference.table)) < GC_SAMPLES
        return median(preparation.gc_curves(preparation.measured(reference.rows(some), "")))

    def _case_score(self) -> Arrays:
        study = self.study
        if not self.corrector.method.has_signatures:
            return {}
        # In a domain that stays uncorrected, the score would learn the protocol for the disease.
        confounded = self.corrector.uncorrected if self.corrector.method.corrects else {}
        domains = [d for d in study.domains if d not in confounded or study.is_control(d).any()]
        is_case, is_control, weights, people = (
            np.concatenate([of(domain) for domain in domains])
            for of in (study.is_case, study.is_control, self.weights.get, study.people.get)
        )
        known = is_case | is_control
        if not lasso.can_score(is_case[known]):
            return {}
        return lasso.fit_score(weights[known], is_case[known], people[known], self.recipe.seed)


def has_copy_number(preparation: Preparation) -> bool:
    features = preparation.features
    is_coverage = preparation.kind.name == "coverage" and features.bins is not None
    return is_coverage and features.autosomal.sum() >= MIN_BINS


def weigh(corrector: Corrector, prepared: pd.DataFrame, domain: str) -> np.ndarray:
    lens, fitted = corrector.lens, corrector.fitted
    values = prepared.to_numpy()[:, lens.fitted]
    return nmf.weights(fitted.shared, fitted.corrections.get(domain), values, lens.space)


def _was_learned_from(study: Study, domain: str) -> np.ndarray:
    learned = study.is_control(domain).copy()
    if domain != study.reference:
        learned[match_for(study, domain).paired_source] = True
    return learned
