"""The four ways in which a lab could go on, each scoring samples that it never learned from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..correction.corrector import Corrector
from ..data.lens import MIN_ANONYMOUS
from ..data.profiles import Profiles
from ..fitting.fit import fit_study
from ..fitting.study_model import FittedModel
from ..model.model import Model
from ..progress import Progress
from ..scoring.scores import Readouts

OLD, UNCORRECTED, OWN_CONTROLS, BRIDGED = "old", "uncorrected", "own_controls", "bridged"
TITLES = {
    OLD: "Old protocol",
    UNCORRECTED: "New, uncorrected",
    OWN_CONTROLS: "New, own controls only",
    BRIDGED: "New, bridged",
}

Score = Callable[[Model, Profiles, str], pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Option:
    """`adapted` turns the model that was fitted without a fold into the one that scores it."""

    model: FittedModel
    domain: str
    adapted: Callable[[Model, int], Model] = lambda model, fold: model

    def profiles(self, rows: np.ndarray) -> Profiles:
        return self.model.study.inputs[self.domain].rows(rows)

    def readouts(self, rows: np.ndarray, progress: Progress) -> Readouts:
        profiles, sheet = self.profiles(rows), self.model.study.samples[self.domain]
        parts = [
            model.score(profiles.rows(some), self.domain, sheet)
            for (model, some), _ in progress.each(list(self._models(rows)), "Scoring each option")
        ]
        return Readouts.joined(parts, profiles.table.index)

    def z_scores(
        self, profiles: Profiles, made_from: np.ndarray, score: Score = Model.all_z_scores
    ) -> pd.DataFrame:
        """Of profiles that were each made from one of the domain's rows."""
        parts = [
            score(model, profiles.rows(some), self.domain)
            for model, some in self._models(made_from)
        ]
        return pd.concat(parts).loc[profiles.table.index]

    def _models(self, rows: np.ndarray) -> Iterator[tuple[Model, np.ndarray]]:
        folds = self.model.fold_of[self.domain][rows]
        for fold in np.unique(folds).tolist():
            yield self.adapted(self.model.without(fold), fold), folds == fold


def options_for(model: FittedModel, domain: str) -> dict[str, Option]:
    def uncorrected(fitted: Model, fold: int) -> Model:
        return on_old_controls(fitted, domain, fitted.corrector.sparing(domain))

    options = {OLD: Option(model, model.reference), UNCORRECTED: Option(model, domain, uncorrected)}
    study = model.study
    if study.headcount(domain, sound_controls(model, domain)) >= MIN_ANONYMOUS:
        alone = replace(
            study.subset({domain: np.ones(len(study.tables[domain]), bool)}),
            reference=domain,
            inputs={domain: study.inputs[domain]},
        )
        options[OWN_CONTROLS] = Option(fit_study(alone, "none", {}, "keep", 0), domain)
    return options | {BRIDGED: Option(model, domain)}


def on_old_controls(model: Model, domain: str, corrector: Corrector) -> Model:
    """A model that corrects so, and measures `domain` against the reference's controls."""
    calibration, reference = model.calibration(), model.reference

    def lent(summaries: dict[str, Any]) -> dict[str, Any]:
        return {d: summaries[reference] for d in (reference, domain) if reference in summaries}

    calibration = replace(
        calibration,
        centre=lent(calibration.centre),
        spread=lent(calibration.spread),
        panels=lent(calibration.panels),
    )
    return Model(corrector, model.description, calibration)


def sound_controls(model: FittedModel, domain: str) -> np.ndarray:
    """The positions of the domain's controls that passed screening."""
    screening = model.fits.screening
    return screening.rows[domain][screening.study.is_control(domain)]
