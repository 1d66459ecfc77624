"""Rows and columns that only summarise the others, such as a mean or a total."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import listing
from .cells import PROBED_CELLS, TEXT, Cells, as_mask
from .file_profiles import FileProfiles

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


def without_summary_rows(body: Cells) -> tuple[Cells, tuple[str, ...]]:
    """The rows without a footer of statistics, and a note if there was one."""
    labels: list[str] = []
    for row in range(len(body) - 1, 0, -1):
        if not re.match(POSSIBLE, label := next(filter(None, body.row(row, PROBED_CELLS)), "")):
            break
        labels.insert(0, label)
    # A footer starts with a sure name, or with the `count` of pandas' describe().
    while labels and not re.match(SURE, labels[0]) and labels[:2] != ["count", "mean"]:
        labels.pop(0)
    return (body.rows(slice(-len(labels))), _noted(labels)) if labels else (body, ())


def without_summaries(file: FileProfiles) -> FileProfiles:
    """A sample's name can give it away. A feature may rightly be a `mean`, so its values must."""
    ids = pa.array(file.ids, TEXT)
    samples = _summarising(ids, file.values, _matching(ids, SURE))
    if samples.any():
        notes = file.notes + _noted(ids.filter(samples).to_pylist())
        file = replace(file.rows(~samples), notes=notes)
    if file.layout.coordinate_columns:
        return file
    features = _summarising(file.features, file.values.T, np.zeros(len(file.features), bool))
    if not features.any():
        return file
    return replace(
        file,
        features=file.features.filter(~features),
        values=file.values[:, ~features],
        annotation={name: track[~features] for name, track in file.annotation.items()},
        notes=file.notes + _noted(file.features.filter(features).to_pylist()),
        value_lines=None,
    )


def _summarising(names: pa.Array, rows: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """The rows that are `sure`, or that are named and valued like a statistic of the rest."""
    suspects = _matching(names, POSSIBLE)
    if suspects.all() or not suspects.any():
        return np.zeros(len(names), bool)
    found = sure.copy()
    for row in np.flatnonzero(suspects & ~sure):
        found[row] = _is_statistic(names[row].as_py(), rows[row], rows[~suspects])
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


def _matching(names: pa.Array, pattern: str) -> np.ndarray:
    return as_mask(pc.match_substring_regex(names, pattern))


def _noted(names: list[str]) -> tuple[str, ...]:
    return (f"Left out, as summaries of the rest: {listing(names)}.",)
