"""QC and z-scores of a study's own samples, for the kinds that have no copy number."""

from __future__ import annotations

from ...model.calibration import has_copy_number
from ...progress import Progress
from .. import every_sample
from ..analysis import Analysis, Exhibit, Exhibits, Tables
from ..result import StudyResult, stacked
from ..whole_result import furthest_features


def score(result: StudyResult, progress: Progress) -> Tables:
    readouts = result.readouts(progress=progress)
    tables = stacked(readouts)
    own = {name: tables[name] for name in ("qc", "z_scores") if name in tables}
    return own | every_sample.z_scores_before(readouts)


def patient(result: StudyResult, found: Tables | None, domain: str, sample: str) -> Exhibits:
    if domain in result.model.calibration().centre:
        yield Exhibit(
            "furthest",
            f"Where {sample} lies furthest from the controls",
            "Z-scores of the features that stand out most, at each stage.",
            lambda: furthest_features(result.patient(domain, sample)),
        )


STUDY_SAMPLES = Analysis(
    "samples",
    "Results of every sample",
    score,
    suits=lambda result: not has_copy_number(result.study.preparation),
    about={
        "qc": "Each sample's QC status and finding.",
        "z_scores": "Each sample against the controls.",
        "z_scores_before": every_sample.ABOUT_BEFORE,
    },
    exhibits=lambda result, found: every_sample.exhibits(result),
    schema=None,
    is_quick=True,
    tab="Samples",
    patient=patient,
)
