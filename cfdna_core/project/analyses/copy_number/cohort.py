"""Everybody's calls, and for a study how they changed with the correction."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from .... import plots
from ....progress import Progress
from ....scoring.copy_number.calls import StudyCalls
from ....scoring.copy_number.consistency import Consistency, consistency
from ... import every_sample
from ...analysis import Exhibit, Exhibits, Tables
from ...result import Result, Scored, WeeklyResult, first_few, stacked


@dataclass(frozen=True, eq=False)
class Called:
    """New samples have no `study` and no `agreement`."""

    readouts: dict[str, Scored]  # by domain
    subclones: bool
    study: StudyCalls | None = None
    agreement: Consistency | None = None

    def summary(self) -> pd.DataFrame:
        """A row per sample, and in a study per stage."""
        if self.study is None:
            return stacked(self.readouts)["copy_number"]
        parts = {
            (domain, stage): each.with_qc(calls.summary())
            for domain, each in self.readouts.items()
            for stage, calls in each.stages.items()
        }
        return pd.concat(parts, names=["domain", "stage"])


def is_weekly(result: Result) -> bool:
    return isinstance(result, WeeklyResult)


def call_everybody(result: Result, progress: Progress, subclones: bool) -> Called:
    study, readouts = result.study, result.readouts(subclones, progress.part(0, 0.9))
    if is_weekly(result):
        return Called(readouts, subclones)
    before, after = (
        {domain: each.stages[stage] for domain, each in readouts.items()}
        for stage in ("before", "after")
    )
    calls = StudyCalls(before, after, {domain: study.is_control(domain) for domain in readouts})
    return Called(readouts, subclones, calls, consistency(study, calls, progress.part(0.9, 1)))


def tables(result: Result, found: Called) -> Tables:
    every = stacked(found.readouts)
    names = ["segments", "focal_events", "z_scores", "denoised"]
    own = {
        name: every[name]
        for name in (names if is_weekly(result) else [*names, "qc"])
        if name in every
    }
    before = every_sample.z_scores_before(found.readouts)
    agreement = {} if found.agreement is None else {"consistency": found.agreement.summary()}
    return {"copy_number": found.summary()} | own | before | agreement


def remarks(result: Result, found: Called) -> list[str]:
    findings = _findings(result, found)
    return [first_few("Findings", findings)] if len(findings) else []


def tally(result: Result, found: Called) -> str:
    count = len(_findings(result, found))
    return f"{count:,} with a finding" if count else ""


def _findings(result: Result, found: Called) -> pd.Series:
    """Of the new samples with something to report."""
    parts = [pd.Series(dtype=str)]
    for each in found.readouts.values() if is_weekly(result) else ():
        calls = each.stages["after"]
        summary = calls.summary()
        parts.append(
            summary.get("finding", "tumour fraction " + summary["result"])[calls.has_finding()]
        )
    return pd.concat(parts)


def exhibits(result: Result, found: Called) -> Exhibits:
    if found.study is not None and found.agreement is not None:
        yield from _before_and_after(result, found.study, found.agreement)
    yield from every_sample.exhibits(result, found.subclones)


def _before_and_after(result: Result, calls: StudyCalls, agreement: Consistency) -> Exhibits:
    if result.study.has_conditions:
        yield Exhibit(
            "false_calls",
            "False calls in controls",
            "Controls with a tumour call, and with any chromosome beyond |z| = 3. By chance, "
            "0.27% of chromosomes are.",
            lambda: calls.false_calls().set_index(["domain", "stage"]),
        )
    if calls.changed:
        yield Exhibit(
            "fraction_kept",
            "Tumour fraction before and after",
            "Tumours should stay near the diagonal, and controls fall to zero. A lone trisomy "
            "reads zero too: see its z-score.",
            lambda: plots.genome.tumour_fraction_kept(agreement, result.colours),
        )
        yield Exhibit(
            "changed_calls",
            "Calls that changed",
            "A row per sample. White is unchanged; colour is a call that the correction raised or "
            "lowered.",
            lambda: plots.genome.changed_calls(agreement),
        )
    if len(agreement.pairs):
        yield Exhibit(
            "fraction_pairs",
            "Tumour fraction of replicate pairs",
            "The same plasma under both protocols should lie on the diagonal.",
            lambda: plots.genome.tumour_fraction_pairs(agreement, result.colours),
        )
    if calls.changed or len(agreement.pairs):
        yield Exhibit(
            "consistency",
            "Consistency of the calls",
            "Agreement, SOV_refine and correlation are best at 1, and differences at 0.",
            lambda: agreement.summary().set_index(["domain", "comparison"]),
        )
