"""Everybody's results as exhibits, and for a study how the calls changed with the correction."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import pandas as pd

from .... import plots
from ....evaluation.consistency import CHANGE, consistency, false_calls
from ....model.calibration import has_copy_number
from ....model.history import ABOUT_A_DRAW
from ....scoring.copy_number.regions import Z_LIMIT
from ....scoring.scores import Scores, Tables
from ...analysis import Exhibit, Exhibits
from ...result import Result, first_few
from .lines import LIMIT_MEANS, in_short, shown_results
from .recurrence import artefact_remarks, with_recurrence
from .tables import Everybody, is_weekly, tables

# The rest is in the downloads.
SHOWN = [
    *("qc_status", "finding", "tumour_fraction", "tumour_fraction_low", "tumour_fraction_high"),
    *("detection_limit", "smallest_fetal_fraction", "fetal_fraction", "fetal_sex", "sex"),
    *("aneuploidy_score", "changes", "not_assessed"),
    *("features_beyond_3", "furthest_feature", "case_score", "along_cases", "unlike_controls"),
]
LIMITS = (
    f" A tumour fraction has its 95% interval. From a library's detection limit, {LIMIT_MEANS}; in "
    "a pregnancy, a trisomy is. The patient's own page lists her changes and what was not assessed."
)


def exhibits(result: Result, found: Everybody) -> Exhibits:
    if found.pairs is not None:
        yield from _before_and_after(result, found.readouts, found.pairs)
    yield from sample_lists(result, found.subclones)
    if is_weekly(result):
        yield from _of_a_week(tables(result, found))


def sample_lists(result: Result, subclones: bool) -> Exhibits:
    """Each patient's before and after are on adjacent rows."""
    yield Exhibit(
        "calls",
        "Every sample",
        "Against the model's controls, less the sample's own donor. Trust a result only where QC "
        f"passed.{LIMITS if has_copy_number(result.study.preparation) else ''}",
        lambda: _by_stage(result, subclones, _results).dropna(axis=1, how="all"),
        lists_samples=True,
    )
    if result.model.calibration.panels:
        yield Exhibit(
            "z_scores",
            "Z-scores of every sample, by chromosome",
            f"Those of controls are seldom beyond ±{Z_LIMIT:g}. The downloads have the arms too.",
            lambda: _by_stage(result, subclones, _chromosomes),
            lists_samples=True,
        )


def remarks(result: Result, found: Everybody) -> list[str]:
    lines = first_few("Findings", _findings(result, found))
    for domain, scores in found.readouts.items():
        events = with_recurrence(scores.tables["focal_events"], result.study.samples[domain])
        lines += artefact_remarks(events, domain)
    return lines


def tally(result: Result, found: Everybody) -> str:
    count = len(_findings(result, found))
    return f"{count:,} with a finding" if count else ""


def _findings(result: Result, found: Everybody) -> list[str]:
    """Of the new samples with something to report."""
    return [
        f"{sample}: {in_short(finding)}"
        for scores in found.readouts.values()
        if is_weekly(result)
        for sample, finding in scores.findings["finding"][scores.has_finding()].items()
    ]


def _results(scores: Scores) -> pd.DataFrame:
    return shown_results(scores).filter(SHOWN)


def _chromosomes(scores: Scores) -> pd.DataFrame:
    if scores.dosage is None or scores.copy_number is None:
        return pd.DataFrame()
    return scores.dosage.at("chromosome")[~scores.copy_number.failed].round(1) + 0.0  # no -0.0


def _by_stage(
    result: Result, subclones: bool, table_of: Callable[[Scores], pd.DataFrame]
) -> pd.DataFrame:
    readouts, parts = result.readouts(subclones), {}
    for domain in sorted(readouts, key=lambda domain: domain == result.model.reference):
        stages = {stage: table_of(each) for stage, each in readouts[domain].stages.items()}
        both = pd.concat(stages, names=["stage", "sample_id"]).swaplevel()
        parts[domain] = both.iloc[both.groupby("stage").cumcount().argsort(kind="stable")]
    table = pd.concat(parts, names=["domain"]).rename(index={"only": ""}, level="stage")
    return table if table.index.unique("stage").any() else table.droplevel("stage")


def _of_a_week(tables: Tables) -> Exhibits:
    if "weights" in tables:
        yield Exhibit(
            "weights",
            "Signature weights",
            "Where verified is false, the batch's filter was not learned from controls.",
            lambda: tables["weights"].query("qc_status != 'fail'").drop(columns="model"),
            lists_samples=True,
        )
    yield Exhibit(
        "qc",
        "QC",
        "Each sample before correction, against the controls that the model was fitted on. A "
        "tumour is not a failure.",
        lambda: tables["qc"].drop(
            columns=[
                "passed",
                "distance_limit",
                "mix_up_detectable",
                "model",
                "leverage",
                "is_control",
                "has_finding",
                *ABOUT_A_DRAW,
            ],
            errors="ignore",
        ),
        lists_samples=True,
    )


def _before_and_after(result: Result, readouts: dict[str, Scores], pairs: pd.DataFrame) -> Exhibits:
    if result.study.has_conditions:
        yield Exhibit(
            "false_calls",
            "False calls in controls",
            "Controls with a tumour call, and with any chromosome beyond |z| = 3. By chance, "
            "0.27% of chromosomes are.",
            partial(false_calls, result.study, readouts),
        )
    if pairs.empty:
        return
    called = pairs.query("old_reportable and new_reportable")
    is_change = called["comparison"] == CHANGE
    if is_change.any():
        yield Exhibit(
            "fraction_kept",
            "Tumour fraction before and after",
            "Tumours should stay near the diagonal, and controls fall to zero. A lone trisomy "
            "reads zero too: see its z-score.",
            lambda: plots.genome.tumour_fraction_kept(called[is_change], result.colours),
        )
        yield Exhibit(
            "changed_calls",
            "Calls that changed",
            "A row per sample. White is unchanged; colour is a call that the correction raised or "
            "lowered.",
            lambda: plots.genome.changed_calls(called[is_change], readouts.values()),
        )
    if not is_change.all():
        yield Exhibit(
            "fraction_pairs",
            "Tumour fraction of replicate pairs",
            "The same plasma under both protocols should lie on the diagonal.",
            lambda: plots.genome.tumour_fraction_pairs(called[~is_change], result.colours),
        )
    yield Exhibit(
        "consistency",
        "Consistency of the calls",
        "Agreement, SOV_refine and correlation are best at 1, and differences at 0.",
        lambda: consistency(pairs).set_index(["domain", "comparison"]),
    )
