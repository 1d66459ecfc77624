"""Everybody's results as tables, with each patient's before and after on adjacent rows."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

from ..model.calibration import has_copy_number
from ..scoring.copy_number.regions import Z_LIMIT
from .analysis import Exhibit, Exhibits, Tables
from .result import Result, Scored
from .whole_result import figures

# The rest is in the downloads.
SHOWN = [
    *("qc_status", "finding", "tumour_fraction", "detection_limit", "sex", "fetal_sex"),
    *("fetal_fraction", "smallest_fetal_fraction", "aneuploidy_score", "gains_and_losses"),
    *("features_beyond_3", "furthest_feature", "case_score"),
]
ABOUT_BEFORE = "The corrected samples as they would read uncorrected, against the old controls."


def exhibits(result: Result, subclones: bool = False) -> Exhibits:
    yield Exhibit(
        "calls",
        "Every sample",
        "Against the model's controls, less the sample's own donor. Trust a result only where QC "
        "passed.",
        lambda: _by_stage(result, subclones, _results).dropna(axis=1, how="all"),
        lists_samples=True,
    )
    if has_copy_number(result.study.preparation) and result.model.calibration().panels:
        yield Exhibit(
            "z_scores",
            "Z-scores of every sample, by chromosome",
            f"Healthy people stay within ±{Z_LIMIT:g}. The downloads have the arms too.",
            lambda: _by_stage(result, subclones, _chromosomes),
            lists_samples=True,
        )


def z_scores_before(readouts: dict[str, Scored]) -> Tables:
    """The download, if anybody was corrected."""
    tables = {
        domain: each.with_qc(each.z_stages["before"])
        for domain, each in readouts.items()
        if "before" in each.z_stages
    }
    return {"z_scores_before": pd.concat(tables, names=["domain"])} if tables else {}


def _results(scored: Scored, stage: str) -> pd.DataFrame:
    table = scored.with_qc(figures(scored, stage)).filter(SHOWN)
    if "fetal_fraction" in table and table["fetal_sex"].notna().all():  # all are pregnancies
        return table.drop(columns=["tumour_fraction", "detection_limit", "sex"])
    return table


def _chromosomes(scored: Scored, stage: str) -> pd.DataFrame:
    z_scores = scored.distinct_stages[stage].z_scores
    return z_scores["chromosome"].round(1) + 0.0 if z_scores else pd.DataFrame()  # no -0.0


def _by_stage(
    result: Result, subclones: bool, table_of: Callable[[Scored, str], pd.DataFrame]
) -> pd.DataFrame:
    readouts, parts = result.readouts(subclones), {}
    for domain in sorted(readouts, key=lambda domain: domain == result.model.reference):
        scored = readouts[domain]
        stages = {stage: table_of(scored, stage) for stage in scored.stage_names}
        both = pd.concat(stages, names=["stage", "sample_id"]).swaplevel()
        parts[domain] = both.iloc[both.groupby("stage").cumcount().argsort(kind="stable")]
    table = pd.concat(parts, names=["domain"]).rename(index={"only": ""}, level="stage")
    return table if table.index.unique("stage").any() else table.droplevel("stage")
