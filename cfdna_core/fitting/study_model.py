"""A model that still has the study that it was fitted on."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from .. import parallel
from ..correction.corrector import Corrector, Recipe, corrected_held_out
from ..data.cross_fit import UNSEEN, CrossFit, Rows, outside
from ..data.matching import match_for
from ..data.study import Study
from ..evaluation.checking import Check, check
from ..evaluation.evidence import Evidence
from ..evaluation.sides import CHECKING
from ..evaluation.trial import Trial
from ..lazy import cached_property
from ..model.calibration import Calibration, calibrate, cases_for_score
from ..model.model import Model
from ..model.model_file import Description
from ..model.verdict import Verdict

CASES_FOLDS = 100  # the first number of the folds that hold only cases


class StudyModel(Model):
    """It holds every profile, none of which is saved. What takes refits waits for its first use,
    unless a project file has kept it."""

    def __init__(
        self,
        corrector: Corrector,
        description: Description,
        study: Study,
        recipe: Recipe,
        trial: Trial,
        saved: Calibration | None = None,
    ) -> None:
        super().__init__(corrector, description, Calibration())
        self.study, self.recipe, self.trial, self._saved = study, recipe, trial, saved

    @property
    def notes(self) -> tuple[str, ...]:
        return self.study.notes + super().notes

    @property
    def verdict(self) -> Verdict:
        return self.check.verdict

    @property
    def calibration(self) -> Calibration:
        return self._saved or self._calibrations.whole

    @property
    def screened(self) -> Study:
        """What the fit learned from."""
        return self.trial.screening.study

    @property
    def set_aside(self) -> pd.DataFrame:
        """The controls and pairs that the fit did not learn from, by domain and id, and why."""
        return self.trial.screening.table(self.study)

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        """What the folds show of each domain that is large enough."""
        return self.trial.thorough_evidence(self.recipe)

    @cached_property
    def check(self) -> Check:
        """The verdict, with the held-out scores and curves behind it."""
        return check(self.trial, self.recipe, self.evidence, self.corrector, self.study)

    def complete(self) -> None:
        """Work out the verdict and the controls' summaries now, side by side."""
        list(self._corrections)  # which both need
        at_once = self.recipe.method.is_thread_safe
        parallel.each(partial(getattr, self), ["calibration", "check"], CHECKING, at_once)

    @cached_property
    def held_out(self) -> CrossFit[Model]:
        """For each of the study's samples, the model as it would have been without her fold.
        A case has taught it only the cancer score's signal, and so lacks only that. Anybody else
        gets the model itself."""
        corrections, score = self._study_corrections, self.calibration.cancer_score
        cases = cases_for_score(self.screened, self.corrector) if score else {}

        def without(fold: int) -> Model:
            if fold == UNSEEN:
                return self
            if fold < CASES_FOLDS or score is None:
                corrector = corrections.without(fold)
                return Model(corrector, self.description, self._calibrations.without(fold))
            seen = outside(self._corrections.fold_of, fold - CASES_FOLDS)
            others = {domain: rows & seen[domain] for domain, rows in cases.items()}
            own = score.learned_from(self.screened, self.corrector, others)
            return Model(
                self.corrector, self.description, replace(self.calibration, cancer_score=own)
            )

        people = {domain: self.screened.people[domain][rows] for domain, rows in cases.items()}
        as_cases = self._corrections.among(cases).for_people(people, self.study.people).fold_of
        fold_of = {
            d: np.where((own == UNSEEN) & (as_cases[d] != UNSEEN), CASES_FOLDS + as_cases[d], own)
            for d, own in corrections.fold_of.items()
        }
        return CrossFit(fold_of, without, corrections.at_once)

    @cached_property
    def corrected(self) -> dict[str, pd.DataFrame]:
        """The study as `apply` corrects it, on the model's own features."""
        return {d: self.corrector(table, d) for d, table in self.study.tables.items()}

    @cached_property
    def unseen(self) -> dict[str, pd.DataFrame]:
        """As `corrected`, but whoever the fit learned from is corrected without her donor."""
        return corrected_held_out(self._study_corrections, self.study.tables)

    def renamed(self, codes: Mapping[str, pd.Series]) -> StudyModel:
        """The same model, with its study under other ids."""
        twin = copy.copy(self)
        twin.study = self.study.renamed(codes)
        twin.corrected, twin.unseen = (
            {domain: table.rename(index=codes[domain]) for domain, table in tables.items()}
            for tables in (self.corrected, self.unseen)
        )
        return twin

    @cached_property
    def _corrections(self) -> CrossFit[Corrector]:
        """For the screened study. Whoever a large study's trial leaves out is in no fold's fit,
        so the first fold will do for her."""
        refits = self.trial.cross_fit(self.recipe)

        def without(fold: int) -> Corrector:
            if fold == UNSEEN or not self.corrector.fitted.corrections:
                return self.corrector
            return self.corrector.with_corrections_of(refits.without(fold))

        whole = CrossFit(refits.fold_of, without, refits.at_once)
        return whole.for_people(self.trial.study.people, self.screened.people, otherwise=0)

    @cached_property
    def _calibrations(self) -> CrossFit[Calibration]:
        return calibrate(self.screened, self._corrections, self._saved)

    @cached_property
    def _study_corrections(self) -> CrossFit[Corrector]:
        learned = self._learned_from()
        people = self.screened.subset(learned).people
        return self._corrections.among(learned).for_people(people, self.study.people)

    def _learned_from(self) -> Rows:
        study, recipe = self.screened, self.recipe
        everybody = recipe.method.learns_from_cases(recipe.settings)
        learned = {domain: study.is_control(domain) | everybody for domain in study.domains}
        for domain in filter(self.corrector.corrects, study.sources):
            match = match_for(study, domain, study.options.overrides)
            learned[domain][np.union1d(match.source, match.paired_source)] = True
            learned[study.reference][np.union1d(match.reference, match.paired_reference)] = True
        for domain, via in study.links.items():
            for name, rows in zip((domain, via), study.pairs(domain, via)):
                learned[name][rows] = True
        return learned
