"""The record's tables and figures, and their order on the page that is signed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pandas as pd

from .... import plots
from ....errors import counted
from ....model.validated import FAIL, INCONCLUSIVE, NOT_ASSESSED, PASS, headline, overall
from ....model.verdict import Grade
from ....numerics.roc import SPECIFICITY
from ....scoring.scores import Tables
from ....validation.advice import what_next
from ....validation.agreement import DECISION_RANGE, MEASURES
from ....validation.criteria import CRITERIA
from ....validation.dilution import SENSITIVITY
from ....validation.ways import BRIDGED, TITLES, screened_controls
from ...analysis import Banner, Document, Exhibit, Exhibits
from ...result import StudyResult
from . import departures, plan_page, words

GRADES: dict[str, Grade] = {PASS: "good", INCONCLUSIVE: "caution", FAIL: "bad"}
KNOWN_TRUTH = {
    "measured_limit": f"Lowest level from which {SENSITIVITY:.0%} were detected",
    "linearity_slope": "Linearity from there: slope",
    "linearity_intercept": "Intercept",
    "linearity_r2": "R²",
}
OUTCOMES = {PASS: "gave", INCONCLUSIVE: "were not shown to give", FAIL: "did not give"}
SIDE_BY_SIDE = {
    "detection_limit": f"Detection limit by dilution (found {SENSITIVITY:.0%} of the time)",
    **{
        name: CRITERIA[name].title
        for name in (
            *("specificity", "positive_agreement", "negative_agreement", "z_agreement"),
            *("plain_z_agreement", "false_calls_added", "tumour_fraction_bias", "dosage_bias"),
            "case_score_bias",
        )
    },
    **{f"{name}_precision": f"{title}, SD between repeats" for name, title in MEASURES.items()},
}
AGREEMENT = {
    "bias": "Mean difference",
    "lower": "Lower limit",
    "upper": "Upper limit",
    "slope": "Slope less 1",
    "intercept": "Intercept",
}
METHODS = (
    f"{words.JUDGING} Shares have Wilson's intervals. Agreement is after "
    "Bland and Altman and after Passing and Bablok, on the pairs with a result on both sides, and "
    "with each person counted once. For the detection limit, a signal was mixed into held-out "
    "controls by removing and adding reads at random, or by shifting values that are no counts. "
    "Scores were taken as normal at each step, and the intervals come from resampling people. "
    "A dilution in silico does not replace one in the laboratory."
)


def record(result: StudyResult, found: Tables) -> Document:
    study, criteria, terms = result.study, found["criteria"], result.terms
    lines, covered = [departures.summary(result, _bridged(found))], []
    lines += words.not_covered(study.preparation)
    for domain, own in _by_domain(result, found):
        pairing = result.check.pairing.get(domain, {}).get("after")
        said = words.conclusions(own, pairing.found.mean() if pairing else None)
        said.append(what_next(own["criteria"], own["learning"], terms.plan))
        lines += said if len(study.sources) == 1 else [f"{domain}: {line}" for line in said]
        how = (
            "corrected by this model" if result.model.corrector.corrects(domain) else "uncorrected"
        )
        covered.append(f"'{domain}', {how} and compared on {words.scope(own['pairs'])}")
    outcome = overall(criteria["result"])
    if words.is_outdated(criteria):
        lines, outcome = [words.OUTDATED], FAIL if outcome == FAIL else INCONCLUSIVE
    criteria_table, *details = exhibits(result, found)
    return Document(
        "Validation record",
        terms.stated.get("intended_use", "The laboratory has not stated an intended use."),
        Banner(GRADES[outcome], headline(criteria["result"]), lines),
        first_page=[
            Exhibit("particulars", "", "", partial(plan_page.particulars, terms.stated)),
            criteria_table,
        ],
        signatures=("Performed by", "Reviewed by", "Approved by"),
        sections={"Results": details, "Samples and criteria": list(_small_print(result, found))},
        methods=METHODS,
        conclusion=f"Conclusion. Profiles ({study.preparation.kind.description}) from "
        f"{' and '.join(covered)}, {OUTCOMES[outcome]} the results of "
        f"'{study.reference}' within the limits that were judged above, but for what is not "
        "covered.\nFor the intended use, "
        "the new protocol is    ☐ accepted    ☐ not accepted.",
    )


def exhibits(result: StudyResult, found: Tables) -> Exhibits:
    yield Exhibit(
        "criteria",
        "Acceptance criteria",
        "Each is judged by its 95% interval, on samples that the model never saw.",
        partial(_criteria, found["criteria"]),
    )
    differences = [*departures.from_plan(result, _bridged(found)), *departures.deviations(result)]
    yield Exhibit(
        "deviations",
        "Departures from the plan, and deviations",
        "" if differences else departures.summary(result, _bridged(found)),
        pd.DataFrame([{"what_differed": each} for each in differences]).copy,
    )
    for domain, own in _by_domain(result, found):
        suffix = f" ({domain})" if len(result.study.sources) > 1 else ""
        for key, title, caption, build in _of_domain(result, domain, own):
            yield Exhibit(f"{key}/{domain}", title + suffix, caption, build)


def _of_domain(result: StudyResult, domain: str, found: Tables) -> Iterator[tuple]:
    colour, figures = result.colours[domain], found["figures"]
    yield (
        "options",
        "Four options side by side",
        "With 95% intervals. Agreement is with the old protocol's result for the same specimen. "
        "These detection limits are for the signal and the score of the dilution below. A "
        "patient's own is for a typical tumour, and for the stricter rule that calls one.",
        partial(_side_by_side, figures, SIDE_BY_SIDE),
    )
    if len(levels := found["known_truth"]):
        caption = (
            "From the libraries with an expected fraction in the sheet. The limit's interval "
            "starts at the level below, and means little with under 20 libraries at each. The "
            "line is of the fraction found against that expected, and takes three levels. There "
            "is no limit where the blanks are detected too, or the profiles give no call."
        )
        yield "known_truth", "Known truth", caption, partial(_side_by_side, figures, KNOWN_TRUTH)
        by_level = levels.drop(columns="domain").replace({"option": TITLES}).set_index("option")
        caption = "A library with no result counts as one that was not detected."
        yield "levels", "Known truth, level by level", caption, by_level.copy
    if len(curves := found["dilution"]):
        first = curves.iloc[0]
        yield (
            "dilution",
            "Detection by dilution in silico",
            f"Held-out controls were mixed with {first['of']}. A mixture is found where "
            f"{first['score']} passes what {SPECIFICITY:.0%} of that option's controls stay under; "
            "a patient's report is stricter before it names a finding. Points are the mixtures "
            "found, and lines the model of their scores.",
            partial(
                plots.validation.dilution, curves, result.colours[result.study.reference], colour
            ),
        )
    bridged = figures[figures["option"] == BRIDGED].set_index("figure")
    for measure, pairs in found["points"].groupby("measure", sort=False):
        caption = (
            "Each point is a specimen with a tumour call on either protocol."
            if measure == "tumour_fraction"
            else "Each point is a specimen."
        )
        if measure == "z_score":
            caption = (
                "Each point is one chromosome, or feature, of a specimen. The differences are "
                "those "
                f"where either z-score is within ±{DECISION_RANGE:g}, since calls are made there."
            )
        yield (
            f"agreement/{measure}",
            f"Agreement of pairs: {MEASURES[measure].lower()}",
            caption,
            partial(plots.validation.agreement, measure, pairs, bridged["value"], colour),
        )
    if len(found["points"]):
        caption = (
            "New less old, with 95% intervals. A line cannot be estimated where the results vary "
            "too little between specimens to rise together."
        )
        yield "agreement", "Agreement in figures", caption, partial(_agreement, bridged)
    if len(odd := found["pairs"].query("discordant or suspect")):
        shown = odd.filter(
            regex=r"^specimen|_sample|_finding|_case_score|discordant|why"
        ).set_index("specimen")
        yield "odd_pairs", "Discordant and suspect pairs", "pairs.csv has every pair.", shown.copy
    advice = what_next(found["criteria"], found["learning"], result.terms.plan)
    if len(found["learning"]) > 1:
        yield (
            "learning",
            "Do I have enough?",
            f"{advice} The curve is of the correction, learned from fewer samples and tried on "
            "held-out ones against the old protocol's controls. An error of about 1 is the "
            "controls' own scatter. Sensitivity is at the detection limit above.",
            partial(plots.validation.learning, found["learning"], colour),
        )
    else:
        caption = f"{advice} There is no learning curve: it takes a correction, and five people."
        yield "learning", "Do I have enough?", caption, pd.DataFrame


def _bridged(found: Tables) -> pd.DataFrame:
    return found["figures"][found["figures"]["option"] == BRIDGED]


def _small_print(result: StudyResult, found: Tables) -> Exhibits:
    yield Exhibit("samples", "Samples", "", partial(_samples, result, found))
    excluded = result.model.set_aside[["reason"]]
    for side, domains in (("old", result.study.reference), ("new", found["pairs"]["domain"])):
        lost = found["pairs"].assign(domain=domains).query(f"not {side}_reportable")
        index = pd.MultiIndex.from_frame(
            lost[["domain", f"{side}_sample"]], names=excluded.index.names
        )
        reason = "it has no result, so its pair can count only as a lost finding"
        excluded = pd.concat([excluded, pd.DataFrame({"reason": reason}, index)])
    caption = "The fit did not learn from these." if len(excluded) else "There are none."
    if len(excluded) and not words.is_outdated(found["criteria"]):
        caption += " Those of a new protocol still count in every criterion."
    yield Exhibit("exclusions", "Samples that were set aside", caption, excluded.copy)
    listed = pd.concat(result.study.samples, names=["protocol", "sample_id"])
    everybody = listed.reindex(columns=["specimen", "condition"]).reset_index("protocol")
    yield Exhibit("every_sample", "Every sample", "", everybody.copy, lists_samples=True)
    yield plan_page.meanings(list(found["criteria"]["criterion"].unique()))


def _by_domain(result: StudyResult, found: Tables) -> Iterator[tuple[str, Tables]]:
    for domain in result.study.sources:
        yield domain, {name: table[table["domain"] == domain] for name, table in found.items()}


def _samples(result: StudyResult, found: Tables) -> pd.DataFrame:
    study, aside = result.study, result.model.set_aside.index.get_level_values("domain")
    rows = {
        domain: {
            "samples": len(study.tables[domain]),
            "controls_used": len(screened_controls(result.model, domain)),
            "cases": study.is_case(domain).sum(),
            "replicate_pairs": ""
            if domain == study.reference
            else (found["pairs"]["domain"] == domain).sum(),
            "set_aside": (aside == domain).sum(),
        }
        for domain in study.domains
    }
    return (
        pd.DataFrame.from_dict(rows, orient="index")
        .join(result.status()["status"])
        .rename_axis("protocol")
    )


def _criteria(criteria: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "protocol": row.domain,
            "criterion": CRITERIA[row.criterion].title,
            "limit": "" if pd.isna(row.limit) else words.rule(row.limit, row.criterion),
            "found": row.why if row.result == NOT_ASSESSED else words.interval(row, row.criterion),
            "based_on": counted(row.count, row.unit) if row.unit else "",
            "result": row.result.upper() if row.result == FAIL else row.result,
        }
        for row in criteria.itertuples()
    ]
    table = pd.DataFrame(rows)
    return table if criteria["domain"].nunique() != 1 else table.drop(columns="protocol")


def _side_by_side(figures: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    cells: dict[str, dict[str, str]] = {}
    for name, title in titles.items():
        if (rows := figures[figures["figure"] == name])["count"].any():
            cells[title] = {
                TITLES[row.option]: words.interval(row, name) for row in rows.itertuples()
            }
    return (
        pd.DataFrame.from_dict(cells, orient="index")
        .reindex(columns=TITLES.values(), fill_value="")
        .fillna("")
        .rename_axis("measure")
    )


def _agreement(figures: pd.DataFrame) -> pd.DataFrame:
    rows = {row.Index: words.interval(row, row.Index) for row in figures.itertuples()}
    cells = {
        title: {heading: rows[f"{measure}_{name}"] for name, heading in AGREEMENT.items()}
        for measure, title in MEASURES.items()
        if figures["count"].get(f"{measure}_bias")
    }
    return pd.DataFrame.from_dict(cells, orient="index").rename_axis("measure")
