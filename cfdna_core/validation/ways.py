"""The four ways in which a lab could go on, each scoring samples that it never learned from."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.lens import MIN_ANONYMOUS
from ..fitting.fit import fit_study
from ..fitting.study_model import StudyModel
from ..model.held_out import Scorer
from ..model.model import Model

OLD, UNCORRECTED, OWN_CONTROLS, BRIDGED = "old", "uncorrected", "own_controls", "bridged"
TITLES = {
    OLD: "Old protocol",
    UNCORRECTED: "New, uncorrected",
    OWN_CONTROLS: "New, own controls only",
    BRIDGED: "New, bridged",
}


class Way(NamedTuple):
    """One way to go on: whose samples it is for, and what scores them."""

    domain: str
    score: Scorer


def options_for(model: StudyModel, domain: str) -> dict[str, Way]:
    def uncorrected(fitted: Model, fold: int) -> Model:
        return fitted.on_old_controls(domain, fitted.corrector.without_correction(domain))

    study = model.study
    options = {
        OLD: Way(model.reference, Scorer(study, model.held_out)),
        UNCORRECTED: Way(domain, Scorer(study, model.held_out.then(uncorrected))),
    }
    if study.headcount(domain, screened_controls(model, domain)) >= MIN_ANONYMOUS:
        own = study.subset({domain: np.arange(len(study.tables[domain]))})
        own = replace(own, reference=domain, inputs={domain: study.inputs[domain]})
        options[OWN_CONTROLS] = Way(domain, Scorer(own, fit_study(own, "none", {}).held_out))
    return options | {BRIDGED: Way(domain, Scorer(study, model.held_out))}


def screened_controls(model: StudyModel, domain: str) -> np.ndarray:
    """The positions of the domain's controls that passed screening."""
    return model.trial.screening.rows[domain][model.screened.is_control(domain)]
