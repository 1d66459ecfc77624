"""Every way in which a validation differed from its plan, or from the samples that were loaded."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from ....errors import counted
from ....validation.bench import repeated
from ....validation.criteria import CRITERIA
from ....validation.plan import COUNTED_BY, PARTICULARS, REPEAT
from ...result import StudyResult
from . import words


def from_plan(result: StudyResult, figures: pd.DataFrame) -> Iterator[str]:
    """`figures` are those of the new protocols once bridged."""
    terms, kind, study = result.terms, result.model.kind, result.study
    if (plan := terms.plan) is None:
        return
    if kind not in plan.limits:
        yield f"The plan is for {' and '.join(plan.limits)}, and these profiles are {kind}."
    for name, planned in plan.limits.get(kind, {}).items():
        if (used := terms.limits(kind)[name]) != planned:
            was, now = (words.rule(limit, name) for limit in (planned, used))
            yield f"{CRITERIA[name].title}: planned as {was}, and used as {now}."
    for name, text in plan.particulars.items():
        if terms.stated[name] != text:
            yield f"{PARTICULARS[name]}: planned as '{text}', and now '{terms.stated[name]}'."
    counts = figures.set_index(["domain", "figure"])["count"]
    for domain in study.sources:
        done = {unit: counts.get((domain, name), 0) for unit, name in COUNTED_BY.items()}
        done[REPEAT] = study.headcount(domain, repeated(study, domain))
        for unit, wanted in plan.to_run.items():
            if done[unit] < wanted:
                yield f"'{domain}' has {counted(done[unit], unit)}, and the plan asks for {wanted}."


def deviations(result: StudyResult) -> Iterator[str]:
    if stated := result.terms.stated.get("deviations"):
        yield f"Stated by the laboratory: {stated}"
    if left_out := result.terms.left_out:
        yield (
            f"The laboratory left out {counted(len(left_out), 'sample')}, which no figure "
            f"counts: {', '.join(left_out)}."
        )


def summary(result: StudyResult, figures: pd.DataFrame) -> str:
    plan, departures = result.terms.plan, len(list(from_plan(result, figures)))
    if plan is None:
        text = "There was no plan, so nothing shows that the limits were set before the run."
    else:
        how = f"with {counted(departures, 'departure')}" if departures else "with no departure"
        text = f"It was run to the plan of {plan.date} (checksum {plan.checksum}), {how}."
    if left_out := result.terms.left_out:
        text += f" The laboratory left out {counted(len(left_out), 'sample')}."
    return text + " The laboratory states deviations." * ("deviations" in result.terms.stated)
