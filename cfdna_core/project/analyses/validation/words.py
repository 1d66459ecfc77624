"""What a validation found, in sentences. Each function takes the tables of one new protocol."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ....errors import counted, listing
from ....evaluation.judging import TWINS_FOUND
from ....model.validated import FAIL, INCONCLUSIVE, SWITCHED_OFF
from ....scoring.scores import Tables
from ....validation.criteria import CRITERIA, NOT_USED
from ....validation.learning import enough
from ....validation.ways import BRIDGED, OLD, TITLES

HOPELESS = 1000  # people: a figure that needs more lies on its limit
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
    if off := [
        CRITERIA[x].title.lower() for x in criteria["criterion"][criteria["result"] == SWITCHED_OFF]
    ]:
        lines.append(f"Switched off, and so not covered by this record: {'; '.join(off)}.")
    if pairs.empty:
        lines.append("No specimen was run on both protocols, so agreement could not be measured.")
    elif len(suspects := pairs["specimen"][pairs["suspect"]]):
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
    return [*lines, *best_option(found["figures"]), *what_more(criteria, found["learning"])]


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


def what_more(criteria: pd.DataFrame, learning: pd.DataFrame) -> list[str]:
    lines = []
    if len(learning) > 1:
        unit, available, needed = (
            learning["unit"].iloc[0],
            learning["available"].iloc[0],
            enough(learning),
        )
        if needed <= available:
            lines.append(f"The correction has enough {unit}s: more would hardly lower its error.")
        else:
            more = f"About {needed - available:.0f} more" if needed < HOPELESS else "More"
            lines.append(f"{more} {unit}s would bring the correction's error near its floor.")
    unsettled = criteria[criteria["result"] == INCONCLUSIVE]
    within_reach = unsettled[unsettled["count_needed"] < HOPELESS]
    more = (
        (within_reach["count_needed"] - within_reach["count"])
        .clip(lower=1)
        .groupby(within_reach["unit"], sort=False)
        .max()
    )
    if len(more):
        runs = ", ".join(counted(int(count), f"more {unit}") for unit, count in more.items())
        lines.append(f"To settle the open criteria, if the figures hold, run about {runs}.")
    if len(lacking := unsettled["unit"][unsettled["count"] == 0].unique()):
        lines.append(
            f"Some criteria cannot be judged without {' or '.join(f'{x}s' for x in lacking)}."
        )
    return lines


def number(value: float, figure: str) -> str:
    if np.isinf(value):
        return "beyond the range"
    if _is_percentage(figure):
        return f"{value:z.0%}" if abs(value) >= 0.1 else f"{value:z.1%}"
    return f"{value:z.2f}"


def limit_text(limit: float | None, criterion: str) -> str:
    """To edit: in the record's unit, with every digit. `checked_limits` reads it back."""
    if limit is None:
        return NOT_USED
    return f"{100 * limit:g}%" if _is_percentage(criterion) else f"{limit:g}"


def typed_limit(text: str, criterion: str) -> str:
    """A field that shows a percentage takes one without its sign. Nobody asks for at least 0.9%,
    so that is a share."""
    number = pd.to_numeric(text.strip().replace(",", "."), errors="coerce")
    is_percent = number > (1 if CRITERIA[criterion].rule == "at least" else 0)
    return f"{text.strip()}%" if _is_percentage(criterion) and is_percent else text


def _is_percentage(figure: str) -> bool:
    return (
        figure in ("signal_kept", "detection_limit")
        or (figure in CRITERIA and CRITERIA[figure].is_share)
        or (figure.startswith("tumour_fraction") and not figure.endswith("slope"))
    )


def interval(row: Any, figure: str) -> str:
    if np.isnan(row.value):
        return "no data" if not row.count else "cannot be estimated"
    if np.isinf(row.value):
        return f"over {number(row.low, figure)}"
    return f"{number(row.value, figure)} ({number(row.low, figure)} to {number(row.high, figure)})"


def based_on(row: Any) -> str:
    return counted(row.count, row.unit)
