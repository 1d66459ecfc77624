"""Exhibits of new samples that went through a saved model."""

from __future__ import annotations

from functools import partial

import pandas as pd

from ..plots import profiles, scores
from ..plots.theme import colours_for
from ..project.screening import Screening
from .exhibits import Exhibit, Exhibits
from .patients import calls_of


def screened_domain(screening: Screening, domain: str) -> Exhibits:
    batch = screening.batches[domain]
    tables = batch.readouts()
    if "copy_number" in tables:
        yield Exhibit(
            f"Copy number: {domain}",
            "After correction, against the model's own controls. Trust it only where QC passed.",
            lambda: tables["copy_number"],
        )
    if "weights" in tables:
        yield Exhibit(
            f"Signature weights: {domain}",
            "Where verified is false, the batch's filter was not learned from controls.",
            lambda: tables["weights"],
        )
    if batch.qc is not None:
        yield Exhibit(
            f"QC: {domain}",
            "Each sample before correction, against those that the model was fitted on. A tumour "
            "is not a failure.",
            lambda: tables["qc"].drop(columns=["passed", "distance_limit", "mix_up_detectable"]),
        )
    if batch.qc is not None and len(batch.qc) > 2:
        yield Exhibit(
            f"Drift: {domain}",
            "Typical samples lie at a distance of 1, and at 0 toward another domain. A trend "
            "across runs means that the protocol is changing.",
            partial(scores.drift, batch.qc, colours_for(screening.model.domains)[domain]),
        )


def screened_patient(screening: Screening, domain: str, sample: str) -> Exhibits:
    model, batch = screening.model, screening.batches[domain]
    colour, calibration = colours_for(model.domains)[domain], model.calibration()
    if (calls := batch.calls) is not None:
        yield from calls_of(lambda: {"after": calls}, sample, colour, bool(calls.z_scores))
    elif batch.corrected is not None and model.reference in calibration.centre:
        centre, reach = (
            calibration.centre[model.reference],
            1.645 * calibration.spread[model.reference],
        )
        controls = pd.DataFrame({"low": centre - reach, "mean": centre, "high": centre + reach})
        before = model.preparation.prepare(batch.profiles.rows(batch.sheet.index == sample), sample)
        stages = {"before": before.iloc[0], "after": model.corrector(before, domain).iloc[0]}
        yield Exhibit(
            f"Profile of {sample}",
            "The grey band holds about nine in ten of the reference's controls.",
            partial(
                profiles.patient_profile,
                stages,
                controls,
                model.preparation.features,
                model.preparation.kind,
                colour,
            ),
        )
