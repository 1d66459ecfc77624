"""One cancer score from several kinds of profile."""

from __future__ import annotations

import pandas as pd

from ...progress import Report
from ...scoring.cancer_score import controls_of, joint_score
from ...scoring.scores import Tables
from ..analysis import Analysis
from ..result import StudyResult

Results = dict[str, StudyResult]


def _with_scores(results: Results) -> Results:
    return {label: each for label, each in results.items() if each.model.calibration.cancer_score}


def run(results: Results, progress: Report) -> Tables:
    kinds = {}
    for label, result in _with_scores(results).items():
        tables = {domain: scores.cancer for domain, scores in result.readouts().items()}
        kinds[label] = pd.concat(tables, names=["domain", "sample_id"])["case_score"]
    table = pd.concat(kinds, axis=1)
    controls = controls_of(results[next(iter(kinds))].study).reindex(table.index.to_list())
    return {"joint_score": joint_score(table, controls).join(table.add_prefix("score_of_"))}


JOINT_SCORE = Analysis(
    "joint_score",
    "Cancer score of all kinds together",
    run,
    suits=lambda results: len(_with_scores(results)) > 1,
    about={
        "joint_score": "The mean of the kinds' held-out cancer scores. 5% of each domain's "
        "controls exceed its cut-off. A sample that lacks a kind, or fails its QC, has none."
    },
    id_columns=("sample_id",),
    all_kinds=True,
    tab="Detection",
    methods="The joint cancer score is the mean of the kinds' own, with its cut-off at 95% "
    "specificity in each domain's controls.",
)
