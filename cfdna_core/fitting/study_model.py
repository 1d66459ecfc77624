"""A model that still has the study that it was fitted on."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from .. import parallel
from ..correction.corrector import Corrector, Recipe
from ..data.matching import match_for
from ..data.profiles import Profiles
from ..data.study import Rows, Study
from ..evaluation.checking import Check, Checker
from ..evaluation.verdict import Verdict
from ..lazy import cached_property
from ..model.calibration import Calibration, Calibrator
from ..model.cross_fits import CrossFits
from ..model.model import Model
from ..model.model_file import Description
from ..progress import SILENT, Progress
from ..scoring.scores import Readouts

UNSEEN = -1  # in place of a fold, for someone whom the fit did not learn from


class FittedModel(Model):
    """It holds patient data, none of which is saved. What takes refits waits for its first use."""

    def __init__(
        self,
        corrector: Corrector,
        description: Description,
        study: Study,
        recipe: Recipe,
        fits: CrossFits,
        calibration: Calibration | None = None,
        check: Check | None = None,
    ) -> None:
        super().__init__(corrector, description, calibration)
        self.study, self.recipe, self.fits, self._check = study, recipe, fits, check
        self._unseen: dict[str, pd.DataFrame] = {}
        self._fold_models: dict[int, Model] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        return self.study.notes + super().notes

    @property
    def verdict(self) -> Verdict:
        return self.check().verdict

    @property
    def set_aside(self) -> pd.DataFrame:
        """The controls and pairs that the fit did not learn from, by domain and id, and why."""
        return self.fits.screening.table(self.study)

    def complete(self, progress: Progress = SILENT) -> None:
        """Work out the verdict and the controls' summaries, side by side."""
        if self.corrector.fitted.corrections:
            self.fits.fit_folds(self.recipe, progress.part(0, 0.4))
        steps: list[Callable[[Progress], object]] = [self.calibration, self.check]
        message, at_once = "Checking on unseen samples", self.recipe.method.is_thread_safe
        parallel.each(
            lambda step: step(progress.quiet), steps, progress.part(0.4, 1), message, at_once
        )

    def check(self, progress: Progress = SILENT) -> Check:
        """The verdict, with the held-out scores and curves behind it."""
        if self._check is None:
            self._check = Checker(self.fits, self.study).check(
                self.recipe, self.corrector, progress
            )
        return self._check

    @cached_property
    def corrected(self) -> dict[str, pd.DataFrame]:
        """The study as `apply` corrects it, on the model's own features."""
        return {d: self.corrector(table, d) for d, table in self.study.tables.items()}

    def unseen(self, progress: Progress = SILENT) -> dict[str, pd.DataFrame]:
        """As `corrected`, but whoever the fit learned from is corrected without her donor."""
        if not self._unseen:
            changed = {d: self.corrected[d].copy() for d in self.corrector.fitted.corrections}
            for fold, _ in progress.each(self._folds, "Measuring the controls' spread"):
                for domain, table in changed.items():
                    if (rows := self.fold_of[domain] == fold).any():
                        prepared = self.study.tables[domain][rows]
                        table.iloc[rows] = self.corrector_without(fold)(prepared, domain)
            self._unseen = self.corrected | changed
        return self._unseen

    def score_study(
        self, domain: str, rows: np.ndarray, subclones: bool = False, progress: Progress = SILENT
    ) -> Readouts:
        """`score` for the study's own samples, where `rows` is true. Whoever the fit learned from
        is scored by the model as it would have been without her fold."""
        profiles, fold_of = self.study.inputs[domain], self.fold_of[domain]
        sheet = self.study.samples[domain]

        def score(fold: int) -> Readouts:
            chosen = profiles.rows(rows & (fold_of == fold))
            return self.without(fold).score(
                chosen, domain, sheet, subclones=subclones, before=True, progress=progress.quiet
            )

        folds, at_once = np.unique(fold_of[rows]).tolist(), self.recipe.method.is_thread_safe
        if len(folds) > 1:
            self.prepare_folds(progress.part(0, 0.2))
        parts = parallel.each(score, folds, progress.part(0.2, 1), "Scoring the samples", at_once)
        return Readouts.joined(parts, profiles.table.index[rows])

    def prepare_folds(self, progress: Progress) -> None:
        """Make every fold's model now, on several cores."""
        self.calibration()
        first, *others = self._folds or [UNSEEN]
        self.without(first)  # it also works out what they share
        message, at_once = "Fitting without each fold", self.recipe.method.is_thread_safe
        parallel.each(self.without, others, progress, message, at_once)

    def without(self, fold: int) -> Model:
        """The model as it would have been without that fold."""
        if fold == UNSEEN:
            return self
        if fold not in self._fold_models:
            calibration = self._calibrator.without(fold, self.calibration())
            corrector = self.corrector_without(fold)
            self._fold_models[fold] = Model(corrector, self.description, calibration)
        return self._fold_models[fold]

    def corrector_without(self, fold: int, also: Rows | None = None) -> Corrector:
        if not self.corrector.fitted.corrections:
            return self.corrector
        return self.corrector.learned_as(self.fits.without_fold(self.recipe, fold, also))

    def record_criteria(self, criteria: pd.DataFrame) -> None:
        """From now on, the model is saved with these results of its validation."""
        self.description = replace(self.description, criteria=criteria)

    def renamed(self, codes: Mapping[str, pd.Series]) -> FittedModel:
        """The same model, with its study under other ids."""
        twin = copy.copy(self)
        twin.study = self.study.renamed(codes)
        twin.corrected, twin._unseen = (
            {domain: table.rename(index=codes[domain]) for domain, table in tables.items()}
            for tables in (self.corrected, self.unseen())
        )
        return twin

    def _saved_description(self) -> Description:
        # The verdict's remarks may name samples, and its findings do not.
        return replace(self.description, findings=self.verdict.findings)

    def _calibrate(self, progress: Progress) -> Calibration:
        if self.corrector.fitted.corrections:
            self.fits.fit_folds(self.recipe, progress.part(0, 0.4))
        return self._calibrator.calibrate(progress.part(0.4, 1))

    @cached_property
    def _calibrator(self) -> Calibrator:
        def inputs(domain: str, rows: np.ndarray) -> Profiles:
            return self.study.inputs[domain].rows(self.fits.screening.rows[domain][rows])

        fits = self.fits
        return Calibrator(fits.study, inputs, self.corrector, self.corrector_without, fits.fold_of)

    @cached_property
    def fold_of(self) -> dict[str, np.ndarray]:
        """For each of the study's samples, the fold to do without in scoring it."""
        people, folds = self.fits.study.people, self.fits.fold_of
        by_person = np.full(max(codes.max() for codes in self.study.people.values()) + 1, UNSEEN)
        for domain, rows in self._learned_from().items():
            by_person[people[domain][rows]] = folds[domain][rows]
        return {domain: by_person[codes] for domain, codes in self.study.people.items()}

    @property
    def _folds(self) -> list[int]:
        return sorted(set(np.concatenate(list(self.fold_of.values())).tolist()) - {UNSEEN})

    def _learned_from(self) -> Rows:
        study, recipe = self.fits.study, self.recipe
        everybody = recipe.method.learns_from_cases(recipe.settings)
        learned = {domain: study.is_control(domain) | everybody for domain in study.domains}
        for domain in self.corrector.fitted.corrections.keys() - {study.reference}:
            match = match_for(study, domain, recipe.confounded == "override")
            learned[domain][np.union1d(match.source, match.paired_source)] = True
            learned[study.reference][np.union1d(match.reference, match.paired_reference)] = True
        for domain, via in study.links.items():
            for name, rows in zip((domain, via), study.pairs(domain, via)):
                learned[name][rows] = True
        return learned
