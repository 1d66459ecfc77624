"""One patient's calls, and which patients tell a study's story."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from .... import plots
from ....errors import counted
from ....scoring.copy_number.calls import Calls, StudyCalls
from ....scoring.copy_number.regions import Z_LIMIT
from ...analysis import Exhibit, Exhibits
from ...result import Result, Scored
from ...whole_result import result_table, whole_results
from .cohort import Called


def exhibits(
    result: Result, found: Called | None, domain: str, sample: str, subclones: bool = False
) -> Exhibits:
    """Until everybody is called, this patient is called alone."""

    @cache
    def readouts() -> Scored:
        return found.readouts[domain] if found else result.patient(domain, sample, subclones)

    yield Exhibit(
        "result",
        f"Result of {sample}",
        "",
        lambda: result_table(readouts(), sample),
    )
    has_panel = result.model.panel(domain) is not None
    is_pregnant = sample in result.pregnancies(domain)
    yield from _of_calls(
        lambda: readouts().distinct_stages, sample, result.colours[domain], has_panel, is_pregnant
    )


def examples(result: Result, found: Called) -> dict[str, Exhibits]:
    if (calls := found.study) is None:
        return {}
    shown: dict[str, Exhibits] = {}
    for heading, (domain, sample) in telling_patients(result, calls).items():
        # A trisomy is too small a change to see along the genome.
        is_prenatal = sample in result.pregnancies(domain) and bool(calls.after[domain].z_scores)
        outcome, figure, *others = (
            exhibit
            for exhibit in exhibits(result, found, domain, sample)
            if not (is_prenatal and exhibit.key == "genome")
        )
        story = _story(result, found.readouts[domain], domain, sample)
        shown[heading] = [outcome, replace(figure, caption=f"{story} {figure.caption}"), *others]
    return shown


def _story(result: Result, scored: Scored, domain: str, sample: str) -> str:
    before, after = (
        whole_results(scored, pd.Index([sample]), stage)[sample] for stage in scored.stage_names
    )
    label = "Result" if "Result" in after else "Tumour fraction"  # without a panel, there is one
    condition = result.study.samples[domain].loc[sample, "condition"]
    return (
        f"Labelled {condition}, and measured on {domain}. Before correction: "
        f"{_in_short(before[label])}. "
        f"After: {_in_short(after[label])}."
    )


def _in_short(finding: str) -> str:
    first, *others = finding.split("; ")
    return f"{first}, and {counted(len(others), 'other change')}" if others else first


def telling_patients(result: Result, calls: StudyCalls) -> dict[str, tuple[str, str]]:
    """Two patients for a demonstration, by what they show: the control whose false call was
    largest and vanishes, and a middling tumour that stays."""
    study, found = result.study, {}
    for domain in reversed(calls.changed):
        before, after = calls.stages(domain).values()
        was, remains = before.has_finding(), after.has_finding()
        if study.has_conditions and (vanished := study.is_control(domain) & was & ~remains).any():
            # A boy's X and Y stand out in a healthy pregnancy, and would distract.
            y = after.z_scores.get("chromosome", {}).get("Y", 0)
            clear = vanished & ~(np.abs(np.asarray(y)) > Z_LIMIT)
            sizes = before.copy_number.tumour_fraction[clear if clear.any() else vanished]
            found["A false call vanishes"] = domain, sizes.idxmax()
        if (kept := study.is_case(domain) & remains).any():
            ranked = after.copy_number.tumour_fraction[kept].sort_values().index
            sample = ranked[len(ranked) // 2]
            condition = study.samples[domain].loc[sample, "condition"]
            found[f"A real finding survives ({condition})"] = domain, sample
    return found


def _of_calls(
    stages: Callable[[], dict[str, Calls]],
    sample: str,
    colour: str,
    has_panel: bool,
    is_pregnant: bool,
) -> Exhibits:
    boy = " With a boy, a low X and a high Y are normal." if is_pregnant else ""
    yield Exhibit(
        "genome",
        f"Genome of {sample}",
        "Each point is a stretch of the genome: orange is gained, blue is lost, and grey has the "
        "normal two copies. A triangle marks a focal event.",
        lambda: plots.genome.genome_profile(stages(), sample),
    )
    if has_panel:
        yield Exhibit(
            "chromosomes",
            f"Chromosomes of {sample} among the controls",
            f"Healthy people stay inside the grey band. A bar beyond it is a gain or a loss.{boy}",
            lambda: plots.genome.z_score_bars(stages(), sample, colour),
        )
    if is_pregnant:
        return
    yield Exhibit(
        "tumour_fraction",
        f"Tumour fraction of {sample}",
        "Inside the grey range a result is below detection.",
        lambda: plots.genome.tumour_fraction_bars(stages(), sample, colour),
    )
