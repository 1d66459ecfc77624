"""The one analysis that lists samples, in a study or a week. For coverage it has other names."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ....model.calibration import has_copy_number
from ....references import Reference
from ...analysis import Analysis
from . import cohort, patient, tables

SAMPLES = Analysis(
    "samples",
    "Results of every sample",
    partial(tables.score_everybody, subclones=False),
    suits=lambda result: not has_copy_number(result.study.preparation),
    tables=tables.tables,
    about={
        "copy_number": "Each sample's whole result: QC, sex, tumour fraction, gains and losses.",
        "cancer_score": "Each sample's cancer score, its two parts, and whether it is positive.",
        "focal_events": "Short gains and losses, such as an amplification or a germline variant, "
        "and how many donors share each.",
        "denoised": "Each bin over the controls', without the library's own bias.",
        "qc": "Each sample's QC status and finding.",
        "segments": "The gains and losses.",
        "weights": "Each sample's share of each signature.",
        "z_scores": "Each sample against the controls.",
        "z_scores_before": "The corrected samples as they would read uncorrected, against the old "
        "controls.",
        "consistency": "How well the calls agree before and after, and across pairs.",
    },
    exhibits=cohort.exhibits,
    schema=None,
    for_new_samples=True,
    is_automatic=tables.is_weekly,
    is_quick=True,
    tab="Samples",
    patient=patient.exhibits,
)
COPY_NUMBER = replace(
    SAMPLES,
    name="copy_number",
    title="Copy number of every sample",
    suits=lambda result: has_copy_number(result.study.preparation),
    tab="Copy number",
    methods="Coverage was compared with controls other than the sample's own donor, and segmented "
    "by optimal partitioning. The tumour fraction was fitted to the segments' levels, as in "
    "ichorCNA.",
    citation=Reference(
        ("Adalsteinsson, V. A.", "others"),
        "Scalable whole-exome sequencing of cell-free DNA "
        "reveals high concordance with metastatic tumors",
        "Nature Communications",
        2017,
    ),
    remarks=cohort.remarks,
    tally=cohort.tally,
    examples=patient.examples,
)
SUBCLONES = replace(
    COPY_NUMBER,
    name="subclones",
    title="Allow subclonal states",
    run=partial(tables.score_everybody, subclones=True),
    is_automatic=lambda result: False,
    variant_of="copy_number",
)
