"""Copy number and z-scores of every sample, with or without subclones."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ....model.calibration import has_copy_number
from ...analysis import Analysis
from ...every_sample import ABOUT_BEFORE
from . import cohort, patients

COPY_NUMBER = Analysis(
    "copy_number",
    "Copy number of every sample",
    partial(cohort.call_everybody, subclones=False),
    suits=lambda result: has_copy_number(result.study.preparation),
    tables=cohort.tables,
    about={
        "copy_number": "Each sample's whole result: QC, sex, tumour fraction, gains and losses.",
        "focal_events": "Short gains and losses, such as an amplification or a germline variant.",
        "denoised": "Each bin over the controls', without the library's own bias.",
        "qc": "Each sample's QC status and finding.",
        "segments": "The gains and losses.",
        "z_scores": "Each sample against the controls.",
        "z_scores_before": ABOUT_BEFORE,
        "consistency": "How well the calls agree before and after, and across pairs.",
    },
    exhibits=cohort.exhibits,
    schema=None,
    for_new_samples=True,
    is_automatic=cohort.is_weekly,
    is_quick=True,
    tab="Copy number",
    methods="Copy number was called with a hidden Markov model after ichorCNA, against controls "
    "other than the sample's own donor.",
    citation="Adalsteinsson VA, et al. Scalable whole-exome sequencing of cell-free DNA reveals "
    "high concordance with metastatic tumors. Nature Communications 2017.",
    remarks=cohort.remarks,
    tally=cohort.tally,
    examples=patients.examples,
    patient=partial(patients.exhibits, subclones=False),
)
SUBCLONES = replace(
    COPY_NUMBER,
    name="subclones",
    title="Allow subclonal states",
    run=partial(cohort.call_everybody, subclones=True),
    is_automatic=lambda result: False,
    variant_of="copy_number",
    patient=partial(patients.exhibits, subclones=True),
)
