"""Adding a batch to a model whose signatures are frozen."""

from __future__ import annotations

from dataclasses import replace

from ..data.lens import MIN_ANONYMOUS, centre_of
from ..data.study import Study
from ..methods import nmf
from .calibration import Calibration
from .corrector import Corrector, cohort_of


def with_batch(
    corrector: Corrector, calibration: Calibration, batch: Study, reference: str
) -> tuple[Corrector, Calibration, bool]:
    """Both, extended by the batch's only domain; and whether its filter is verified."""
    (domain,), lens, fitted = batch.domains, corrector.lens, corrector.fitted
    centre = centre_of(batch, domain, fallback=corrector.centres[reference])
    cohort = cohort_of(batch, domain, lens, centre)
    new = nmf.new_batch(
        corrector.method.name, fitted.shared, cohort, lens.space, batch.has_conditions
    )
    fitted = replace(
        fitted,
        corrections=fitted.corrections | {domain: new.correction},
        notes=(*fitted.notes, f"'{domain}': {new.note}"),
    )
    corrector = replace(corrector, fitted=fitted, centres=corrector.centres | {domain: centre})
    if new.verified and batch.headcount(domain, cohort.is_control) >= MIN_ANONYMOUS:
        # A filter is one factor per feature, so it cannot narrow the spread that it was fitted on.
        controls = corrector(batch.tables[domain][cohort.is_control], domain)
        calibration = replace(
            calibration,
            centre=calibration.centre | {domain: controls.mean().to_numpy()},
            spread=calibration.spread | {domain: controls.std().to_numpy()},
        )
    return corrector, calibration, new.verified
