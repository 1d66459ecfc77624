"""Exhibits of one patient, and which patients tell the story."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

from ..model.calibration import has_copy_number
from ..model.views import band
from ..plots import genome, profiles
from ..project.run import Result
from ..readouts.copy_number.calls import Calls
from ..readouts.copy_number.regions import Z_LIMIT
from .exhibits import Exhibit, Exhibits, colours_of


def patient(result: Result, domain: str, sample: str) -> Exhibits:
    study, colour = result.study, colours_of(result)[domain]
    if has_copy_number(study.preparation):
        stages = cache(lambda: result.caller.patient(domain, sample).stages(domain))
        yield from calls_of(stages, sample, colour, result.caller.panel is not None)
        return
    shape = (study.preparation.features, study.preparation.kind, colour)
    yield Exhibit(
        f"Profile of {sample}",
        "The grey band holds nine in ten of the reference's controls. What stays outside it after "
        "correction is the patient's own.",
        lambda: profiles.patient_profile(
            {stage: tables[domain].loc[sample] for stage, tables in result.views.stages.items()},
            [*result.views.bands.values()][-1][study.reference],
            *shape,
        ),
    )
    if result.signature_model is not None:
        yield Exhibit(
            f"Signature weights of {sample}",
            "This patient's share of each signature, beside the middle 90% of the reference's "
            "controls.",
            partial(_weights_among_controls, result, domain, sample),
        )


def telling_exhibits(result: Result, domain: str, sample: str) -> Exhibits:
    """As `patient`; but where no case has a tumour, as in pregnancies, only the chromosomes."""
    calls, shown = result.calls, list(patient(result, domain, sample))
    if calls is not None and calls.after[domain].z_scores:
        below = calls.after[domain].copy_number.below_detection
        if below[result.study.is_case(domain)].all():
            shown = [exhibit for exhibit in shown if exhibit.title.startswith("Chromosomes")]
    yield from shown


def telling_patients(result: Result) -> dict[str, tuple[str, str]]:
    """Two patients for a demonstration, by what they show: the control whose false call was
    largest and vanishes, and a middling tumour that stays. Without calls, a case."""
    study, calls, found = result.study, result.calls, {}
    for domain in reversed(calls.changed if calls else []):
        assert calls is not None
        before, after = calls.stages(domain).values()
        was, remains = before.has_finding(), after.has_finding()
        if study.has_conditions and (vanished := study.is_control(domain) & was & ~remains).any():
            # A boy's X and Y stand out in a healthy pregnancy, and would distract.
            y = after.z_scores.get("chromosome", {}).get("Y", 0)
            clear = vanished & ~(np.abs(np.asarray(y)) > Z_LIMIT)
            sizes = before.copy_number.tumour_fraction[clear if clear.any() else vanished]
            found["A false call vanishes"] = domain, sizes.idxmax()
        if (kept := study.is_case(domain) & remains).any():
            ranked = after.copy_number.tumour_fraction[kept].sort_values().index
            sample = ranked[len(ranked) // 2]
            condition = study.samples[domain].loc[sample, "condition"]
            found[f"A real finding survives ({condition})"] = domain, sample
    for domain in study.sources if calls is None else []:
        if (cases := study.is_case(domain)).any():
            return {"A patient among the controls": (domain, study.tables[domain].index[cases][0])}
    return found


def calls_of(
    stages: Callable[[], dict[str, Calls]], sample: str, colour: str, has_panel: bool
) -> Exhibits:
    yield Exhibit(
        f"Genome of {sample}",
        "Each point is a stretch of the genome. Orange is gained, blue is lost, and grey has the "
        "normal two copies.",
        lambda: genome.genome_profile(stages(), sample),
    )
    if has_panel:
        yield Exhibit(
            f"Chromosomes of {sample} among the controls",
            "Healthy people stay inside the grey band. A bar beyond it is a gain or a loss. In a "
            "pregnancy with a boy, a low X and a high Y are normal.",
            lambda: genome.z_score_bars(stages(), sample, colour),
        )
    yield Exhibit(
        f"Tumour fraction of {sample}",
        "Inside the grey range a result is below detection.",
        lambda: genome.tumour_fraction_bars(stages(), sample, colour),
    )


def _weights_among_controls(result: Result, domain: str, sample: str) -> pd.DataFrame:
    study = result.study
    rows = study.controls_or_all(study.reference)
    controls = band(result.weights.loc[study.reference][rows]).add_prefix("controls_")
    return controls.assign(patient=result.weights.loc[domain, sample]).iloc[:, [3, 0, 1, 2]]
