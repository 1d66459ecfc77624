"""QC, weights and z-scores of samples that went through a saved model."""

from __future__ import annotations

import pandas as pd

from ...progress import Progress
from ..analysis import Analysis, Exhibit, Exhibits, Tables
from ..result import WeeklyResult, stacked


def screen(result: WeeklyResult, progress: Progress) -> Tables:
    tables = stacked(result.readouts(progress=progress))
    if "qc" in tables:
        runs = {domain: sheet.filter(["run"]) for domain, sheet in result.study.samples.items()}
        tables["qc"] = tables["qc"].join(pd.concat(runs, names=["domain", "sample_id"]))
    # The calls on coverage belong to the analysis of copy number.
    own = ("qc", "weights") if "copy_number" in tables else ("qc", "weights", "z_scores")
    return {name: tables[name] for name in own if name in tables}


def exhibits(result: WeeklyResult, tables: Tables) -> Exhibits:
    if "weights" in tables:
        yield Exhibit(
            "weights",
            "Signature weights",
            "Where verified is false, the batch's filter was not learned from controls.",
            lambda: tables["weights"].drop(columns="model"),
            lists_samples=True,
        )
    if (qc := tables.get("qc")) is None:
        return
    yield Exhibit(
        "qc",
        "QC",
        "Each sample before correction, against the controls that the model was fitted on. A "
        "tumour is not a failure.",
        lambda: qc.drop(columns=["passed", "distance_limit", "mix_up_detectable", "model"]),
        lists_samples=True,
    )


NEW_SAMPLES = Analysis(
    "new_samples",
    "New samples",
    screen,
    about={
        "qc": "Each sample's QC status and finding.",
        "weights": "Each sample's share of each signature.",
        "z_scores": "Each sample against the controls.",
    },
    exhibits=exhibits,
    schema=None,
    for_studies=False,
    for_new_samples=True,
    is_automatic=lambda result: True,
    tab="Samples",
)
