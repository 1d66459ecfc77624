"""What a validation found, in sentences. Each function takes the tables of one new protocol."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ....data.features import Features
from ....data.preparation import Preparation
from ....errors import counted, listing
from ....evaluation.judging import TWINS_FOUND
from ....model.validated import FAIL, NOT_ASSESSED, SWITCHED_OFF
from ....scoring.scores import Tables
from ....validation.criteria import CRITERIA, FEWEST_PEOPLE, NOT_USED, OBSERVED, PERCENTAGES
from ....validation.ways import BRIDGED, OLD, TITLES

RULES = {"at most": "at most ", "at least": "at least ", "within": "within ±"}
OUTDATED = (
    "An earlier release judged this. It left out the samples that were set aside, and lacked "
    "several criteria, so it could pass a poor kit. Run the project again before you sign."
)
JUDGING = (
    "A criterion passes if its whole 95% interval meets the limit, and fails if none of it does. "
    f"Otherwise, or with under {FEWEST_PEOPLE} people, it is inconclusive. Every sample is scored "
    "by a model that was fitted without its donor."
)
# For each figure on which the options are compared, whether less is better.
COMPARED = {
    "detection_limit": ("detection limit", True),
    "z_agreement": ("agreement of z-scores", True),
    "specificity": ("specificity", False),
}


def conclusions(found: Tables, twins_found: float | None) -> list[str]:
    """`twins_found` is the share of pairs that are each other's nearest profile."""
    criteria, pairs = found["criteria"], found["pairs"]
    lines = [
        f"Failed: {CRITERIA[row.criterion].title.lower()}, at {interval(row, row.criterion)}."
        for row in criteria[criteria["result"] == FAIL].itertuples()
    ]
    for result in (SWITCHED_OFF, NOT_ASSESSED):
        if titles := [
            CRITERIA[x].title for x in criteria["criterion"][criteria["result"] == result]
        ]:
            lines.append(f"{result.capitalize()}, and so not covered: {'; '.join(titles).lower()}.")
    if pairs.empty:
        lines.append(
            "It shares no specimen with the reference, so agreement could not be measured."
        )
    elif suspects := [
        f"{x.old_sample} with {x.new_sample}" for x in pairs.itertuples() if x.suspect
    ]:
        lines.append(
            f"These pairs may be swapped or mislabelled: {listing(suspects, 12)}. They count in "
            "every figure until you correct or remove them."
        )
    elif twins_found is not None and twins_found < TWINS_FOUND:
        lines.append(
            "No pair looks swapped, but these people are too alike for a sample to pick out its "
            "own twin, so a swap could go unnoticed."
        )
    else:
        lines.append("No pair looks swapped.")
    if lacking := (~(pairs["old_reportable"] & pairs["new_reportable"])).sum():
        lines.append(f"In {counted(lacking, 'pair')}, a library gave no result.")
    lines += known_truth(found["figures"])
    return [*lines, *best_option(found["figures"])]


def is_outdated(criteria: pd.DataFrame) -> bool:
    """Of a project of format 2, which keeps its validation as it was saved."""
    return "why" not in criteria


def known_truth(figures: pd.DataFrame) -> list[str]:
    titles = {"measured_limit": "the measured limit", "linearity_slope": "the slope of linearity"}
    rows = figures[(figures["option"] == BRIDGED) & figures["figure"].isin(titles)].itertuples()
    said = "; ".join(f"{titles[row.figure]}, {interval(row, row.figure)}" for row in rows)
    return [f"Known truth, which no criterion judges: {said}."] if said else []


def not_covered(preparation: Preparation) -> list[str]:
    """What the model lacks of the profiles that came in, and so no criterion has seen."""
    if not (dropped := pd.Series(preparation.dropped, dtype=str)).size:
        return []
    reasons = ", ".join(f"{why} ({count:,})" for why, count in dropped.value_counts().items())
    line = f"Dropped, and so not covered: {counted(len(dropped), 'feature')}; {reasons}."
    lost, kept = Features(dropped.index).bins, preparation.features.bins
    if lost is not None and kept is not None:
        whole = lost["chromosome"][~lost["chromosome"].isin(kept["chromosome"])].unique()
        line += f" No result is given for chromosome {', '.join(whole)}." if len(whole) else ""
    return [line]


def scope(pairs: pd.DataFrame) -> str:
    """What a protocol was compared on."""
    text = counted(len(pairs), "replicate pair")
    fractions = pairs.reindex(columns=["old_tumour_fraction"])["old_tumour_fraction"]
    if len(found := fractions[fractions > 0]):
        text += f", with tumour fractions from {found.min():.1%} to {found.max():.1%}"
    return text


def best_option(figures: pd.DataFrame) -> list[str]:
    lines, compared = [], []
    for name, (title, is_less_better) in COMPARED.items():
        rows = figures[(figures["figure"] == name) & (figures["option"] != OLD)].dropna()
        rows = rows.set_index("option").sort_values("value", ascending=is_less_better)
        if BRIDGED not in rows.index or len(rows) < 2:
            continue
        compared.append(title)
        best, own = rows.iloc[0], rows.loc[BRIDGED]
        if number(best["value"], name) != number(own["value"], name):
            is_clear = best["high"] < own["low"] or best["low"] > own["high"]
            lines.append(
                f"Bridging is not the best on {title}: '{TITLES[rows.index[0]]}' gives "
                f"{number(best['value'], name)} against {number(own['value'], name)}"
                f"{'' if is_clear else ', though the intervals overlap'}."
            )
    if compared and not lines:
        return [f"No other use of the new protocol beats bridging on {' or '.join(compared)}."]
    return lines


def number(value: float, figure: str) -> str:
    if np.isinf(value):
        return "beyond the range"
    if _is_percentage(figure):
        return f"{round(100 * value, 2):z.3g}%"
    return f"{value:z.2f}"


def limit_text(limit: float | None, criterion: str) -> str:
    """To edit: in the record's unit, with every digit. `checked_limits` reads it back."""
    if limit is None:
        return NOT_USED
    return f"{100 * limit:g}%" if _is_percentage(criterion) else f"{limit:g}"


def rule(limit: float | None, criterion: str) -> str:
    if limit is None or np.isnan(limit):
        return SWITCHED_OFF
    return RULES[CRITERIA[criterion].rule] + limit_text(limit, criterion)


def typed_limit(text: str, criterion: str) -> str:
    """A field that shows a percentage takes one without its sign. Nobody asks for at least 0.9%,
    so that is a share."""
    number = pd.to_numeric(text.strip().replace(",", "."), errors="coerce")
    is_percent = number > (1 if CRITERIA[criterion].rule == "at least" else 0)
    return f"{text.strip()}%" if _is_percentage(criterion) and is_percent else text


def _is_percentage(figure: str) -> bool:
    others = ("detection_limit", "measured_limit", "linearity_intercept")
    return figure in (*PERCENTAGES, *others) or figure.startswith("tumour_fraction")


def interval(row: Any, figure: str) -> str:
    if np.isnan(row.value):
        return "no data" if not row.count else "cannot be estimated"
    if np.isinf(row.value):
        return f"over {number(row.low, figure)}"
    if figure == OBSERVED or np.isnan(row.low):
        return number(row.value, figure)
    return f"{number(row.value, figure)} ({number(row.low, figure)} to {number(row.high, figure)})"
