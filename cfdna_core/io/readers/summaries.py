"""Rows and columns that only summarise the others, such as a mean or a total."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...data.profiles import Profiles
from ...errors import listing
from .table import PROBED_CELLS, Table

STATISTICS: dict[str, list[Callable[..., Any]]] = {
    "total|sum|summe": [np.nansum],
    "mean|average|avg|mittelwert": [np.nanmean],
    "median": [np.nanmedian],
    "min|minimum": [np.nanmin],
    "max|maximum": [np.nanmax],
    "sd|std|st(andard|d)?[ ._]?dev(iation)?": [np.nanstd, partial(np.nanstd, ddof=1)],
    "var|variance": [np.nanvar, partial(np.nanvar, ddof=1)],
    r"cv|sem|count|n|\d\d%": [],
}
# Around a statistic's name, as in `row_mean`, `colSums` and `Mean of controls`.
_SCOPE = "(row|col|column|grand|overall|cohort|all|control|case|sample|read|count|depth|coverage)s?"
PHRASE = rf"(?i)^({_SCOPE}[ ._]?)?({{}})s?([ ._(]*(of[ ._])?{_SCOPE}\)?)?$"
POSSIBLE = PHRASE.format("|".join(STATISTICS))
# The others may also be a gene, such as MAX, or somebody's initials.
SURE = PHRASE.format("|".join(list(STATISTICS)[:3]))
FEWEST_VALUES = 3  # with fewer, a gene may equal the statistic that it is named like by chance
ROUNDING = 0.005  # a statistic that was printed to three digits is this close


def without_summary_rows(table: Table) -> Table:
    """Without a footer of statistics, whose rows need not be as wide as the others."""
    labels: list[str] = []
    for row in range(len(table) - 1, 0, -1):
        if not re.match(POSSIBLE, label := next(filter(None, table.row(row, PROBED_CELLS)), "")):
            break
        labels.insert(0, label)
    # A footer starts with a sure name, or with the `count` of pandas' describe().
    while labels and not re.match(SURE, labels[0]) and labels[:2] != ["count", "mean"]:
        labels.pop(0)
    return replace(table.rows(slice(len(table) - len(labels))), notes=_noted(labels))


def without_summaries(file: Profiles) -> Profiles:
    """A sample's name can give it away. A feature may rightly be a `mean`, so its values must."""
    ids, features = file.table.axes
    is_summary = _summarising(ids, file.values, _matching(ids, SURE))
    rest = file.rows(~is_summary) if is_summary.any() else file
    across = _summarising(features, rest.values.T, np.zeros(len(features), bool))
    if not (left_out := [*ids[is_summary], *features[across]]):
        return file
    return replace(rest, table=rest.table.loc[:, ~across], notes=file.notes + _noted(left_out))


def _summarising(names: pd.Index, rows: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """The rows that are `sure`, or that are named and valued like a statistic of the rest."""
    suspects = _matching(names, POSSIBLE)
    if suspects.all() or not suspects.any():
        return np.zeros(len(names), bool)
    found = sure.copy()
    for row in np.flatnonzero(suspects & ~sure):
        found[row] = _is_statistic(names[row], rows[row], rows[~suspects])
    # Statistics come in company: beside a mean, `cv` is one too.
    return found | (suspects & np.convolve(found, [1, 1, 1])[1:-1].astype(bool))


def _is_statistic(name: str, values: np.ndarray, others: np.ndarray) -> bool:
    if len(values) < FEWEST_VALUES and not re.match(SURE, name):
        return False
    named = (each for word, each in STATISTICS.items() if re.match(PHRASE.format(word), name))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # on empty features
        return any(
            np.allclose(values, statistic(others, axis=0), rtol=ROUNDING, equal_nan=True)
            for statistic in next(named, [])
        )


def _matching(names: pd.Index, pattern: str) -> np.ndarray:
    return np.array(pc.match_substring_regex(pa.array(names), pattern))


def _noted(names: list[str]) -> tuple[str, ...]:
    return (f"Left out, as summaries of the rest: {listing(names)}.",) if names else ()
