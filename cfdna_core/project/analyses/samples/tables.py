"""Everybody's results, as the CSVs hold them."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from ....evaluation.checking import STAGES
from ....evaluation.consistency import at_stage, compared_calls, consistency
from ....model.calibration import has_copy_number
from ....progress import Report
from ....scoring.scores import Scores, Tables
from ...result import Result, WeeklyResult
from .recurrence import with_recurrence


class Everybody(NamedTuple):
    readouts: dict[str, Scores]  # by domain
    subclones: bool
    pairs: pd.DataFrame | None  # only a study's calls are compared


def is_weekly(result: Result) -> bool:
    return isinstance(result, WeeklyResult)


def score_everybody(result: Result, progress: Report, subclones: bool) -> Everybody:
    readouts = result.readouts(subclones)
    is_compared = not is_weekly(result) and has_copy_number(result.study.preparation)
    pairs = compared_calls(result.study, readouts) if is_compared else None
    return Everybody(readouts, subclones, pairs)


def tables(result: Result, found: Everybody) -> Tables:
    by_name: dict[str, Tables] = {}
    for domain, scores in found.readouts.items():
        for name, table in sample_tables(result, domain, scores).items():
            by_name.setdefault(name, {})[domain] = table
    stacked = {name: pd.concat(own, names=["domain"]) for name, own in by_name.items()}
    return stacked if found.pairs is None else stacked | {"consistency": consistency(found.pairs)}


def for_drift(result: Result, domain: str, scores: Scores) -> pd.DataFrame:
    """What the control charts need beside the QC, this week and later."""
    study, sheet = result.study, result.study.samples[domain]
    said = sheet.filter(["run"]).join(result.history.for_later(sheet).filter(["date"]))
    is_control = study.is_control(domain) & study.has_conditions
    if "condition" not in sheet:
        return said
    findings = {"has_finding": scores.has_finding(focal=False)} if scores.copy_number else {}
    return said.assign(is_control=is_control, **findings)


def sample_tables(result: Result, domain: str, scores: Scores) -> Tables:
    """One domain's. Its QC has what a later week's history needs, and a study has results
    before correction too."""
    tables = dict(scores.tables)
    sheet = result.study.samples[domain]
    if scores.copy_number:
        tables["focal_events"] = with_recurrence(tables["focal_events"], sheet)
        tables["qc"] = tables["qc"].join(
            [scores.copy_number.estimates["leverage"], result.history.for_later(sheet)]
        )
    if is_weekly(result):
        tables["qc"] = tables["qc"].assign(**for_drift(result, domain, scores))
        return tables
    tables.pop("weights", None)  # those of a study are with its signatures
    if scores.copy_number:
        stages = {stage: scores.with_qc(at_stage(scores, stage).summary) for stage in STAGES}
        tables["copy_number"] = pd.concat(stages, names=["stage"])
    if scores.before and scores.before.z_scores is not None:
        tables["z_scores_before"] = scores.with_qc(scores.before.z_scores)
    return tables
