"""One cancer score from several kinds of profile."""

from __future__ import annotations

import pandas as pd

from ...progress import Report
from ...scoring.cancer_score import joint_score
from ...scoring.scores import Tables
from ..analysis import Analysis
from ..result import StudyResult

Results = dict[str, StudyResult]


def _with_scores(results: Results) -> Results:
    return {label: each for label, each in results.items() if each.model.calibration.cancer_score}


def run(results: Results, progress: Report) -> Tables:
    kinds, controls = {}, list[tuple[str, str]]()
    for label, result in _with_scores(results).items():
        own = {
            d: x.cancer["case_score"] for d, x in result.readouts().items() if x.cancer is not None
        }
        kinds[label] = pd.concat(own, names=["domain", "sample_id"])
        study = result.study
        controls += [(d, x) for d in own for x in study.tables[d].index[study.is_control(d)]]
    table = pd.concat(kinds, axis=1)
    domains, is_control = table.index.get_level_values("domain"), table.index.isin(controls)
    joint = joint_score(table, domains.to_numpy(), is_control)
    return {"joint_score": pd.concat([joint, table.add_prefix("score_of_")], axis=1)}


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
)
