"""Tables with one row per feature, which is how most tools write.

Columns are plainly samples if the sheet lists one, or they are named like `S1`. Otherwise none may
be named like a measure, such as `depth`; beside bins they must not all be plain words; and three in
four must hold numbers of one sort and size.
"""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ... import limits
from ...data.profiles import Histogram, Profiles, require_within_limits
from ...errors import InputError
from . import vocabulary
from .base import file_profiles
from .bins import bin_edges, bin_names, embedded_annotation, on_even_bins, refuse_fragments
from .columns import are_samples, chosen, is_measure, value_columns
from .labels import label_lines, labelled
from .naming import bam_names, sample_name
from .numeric import NumberReader
from .options import AS_BEFORE, EVERY_COLUMN, Options
from .orientation import is_long_form
from .summaries import without_summaries
from .table import Table
from .tools import NO_TOOL, SAMTOOLS, Tool
from .vocabulary import find, is_number, plain_name

# A histogram has run out, and was not cut, if its last row is as small as these.
FEW_FRAGMENTS, FEW_AS_SHARE = 5, 0.01
NEGLIGIBLE_SHARE = 1e-6  # for shares, which hide the count: one fragment in a million


def read_by_feature(table: Table, tool: Tool, options: Options) -> Profiles:
    if len(table.coordinates) == 2 and tool.has_ends:
        raise InputError(
            f"'{table.file}' has columns for the chromosome and the start, but none for the end. "
            "Name that column 'end'."
        )
    keys, is_plain = key_columns(table, tool), tool is NO_TOOL
    owner = _sample_column(table, keys, tool)
    annotation = embedded_annotation(table, NumberReader(options.decimal))
    taken = [*keys, owner, *vocabulary.annotation_columns(table.words).values()]
    if table.coordinates and is_plain and (table.headless or "mapq" in table.words):
        refuse_fragments(table)
    scales = value_columns(table, taken, tool)
    columns, ids = _samples(table, list(scales), tool, options)
    stated: dict[str, Any] = dict(scales[columns[0]])
    if is_plain and not table.coordinates and owner is None:
        table, labels = _without_labels(table, keys[0], columns, options)
        stated |= labelled(labels, ids)

    are_counts = vocabulary.COUNT.fullmatch(table.words[columns[0]]) or tool is SAMTOOLS
    numbers = NumberReader(options.decimal, bool(are_counts))
    values, names = numbers.read(table, columns).T, feature_names(table, keys, options.decimal)
    histogram = _histogram(table, keys, names, values[0], tool) if len(columns) == 1 else None
    if histogram:
        names, stated["kind"] = histogram.names(histogram.lengths), "lengths"
    if owner is not None and len(columns) == 1:
        ids, first, values = _pivoted(table, owner, names, values[0], 0 if histogram else np.nan)
        names, annotation = [names[row] for row in first], annotation.iloc[first]
        histogram = histogram and replace(histogram, lengths=histogram.lengths[first], cut=np.inf)
    else:
        table.require_unique(names, "feature")
    if len(annotation.columns) and len(annotation) == len(names):
        stated["annotation"] = annotation.set_axis(names)

    format = f"{tool.name}, column '{table.header[columns[0]]}'" if tool.asks else tool.name
    layout = table.layout(numbers.decimal, table.header[keys[0]], features_in_rows=True)
    profiles = file_profiles(table.file, format, ids, names, values, layout, histogram, **stated)
    if table.coordinates and table.headless and is_plain and len(ids) == 1:
        return on_even_bins(profiles, table)
    profiles = without_summaries(profiles)
    if len(columns) > 1 and is_plain and not are_samples(profiles, options):
        are_measures = all(is_measure(table.header[column]) for column in columns)
        chosen(table, columns, None, *[EVERY_COLUMN] * (not are_measures))
    return profiles


def key_columns(table: Table, tool: Tool = NO_TOOL) -> list[int]:
    """The columns that say which feature a row is."""
    if tool.place:
        return [table.words.index(word) for word in tool.place.split()]
    return table.coordinates or [find(vocabulary.FEATURE, table.words) or 0]


def feature_names(table: Table, keys: list[int], decimal: str | None = None) -> list[str]:
    table.require_filled(
        names := table.column(keys[0]), f"'{table.header[keys[0]] or 'feature name'}'"
    )
    names = list(map(cache(plain_name), names))
    return bin_names(names, *bin_edges(table, decimal)) if table.coordinates else names


def _samples(
    table: Table, columns: list[int], tool: Tool, options: Options
) -> tuple[list[int], list[str]]:
    """The columns to read, and their samples' ids."""
    header = table.header
    wanted = None if options.column in (EVERY_COLUMN, AS_BEFORE) else options.column
    if len(header) == 2 and is_number(header[1]) and not plain_name(header[1]).isdecimal():
        raise InputError(
            f"'{table.file}' starts with '{header[0]}' and the value {header[1]}, which is neither "
            "a header nor like the rows below it. Correct the line."
        )
    if tool is NO_TOOL:
        has_one_sample = table.headless and options.column != EVERY_COLUMN
        if table.headless and options.column == AS_BEFORE:
            columns = columns[-1:]
        elif wanted or has_one_sample:
            columns = [chosen(table, columns, wanted, EVERY_COLUMN)]
    else:
        has_one_sample = not tool.samples
        if wanted or tool.asks:
            columns = [chosen(table, columns, wanted)]
        elif has_one_sample:
            columns = columns[:1]  # its usual one
    names = [header[column] for column in columns]
    if has_one_sample or (len(names) == 1 and is_measure(names[0])):
        return columns, [sample_name(table.file, tool.suffix)]
    return columns, bam_names([re.sub(tool.samples, "", name) for name in names])


def _without_labels(
    table: Table, key: int, columns: list[int], options: Options
) -> tuple[Table, dict[str, list[str]]]:
    """Rows such as `condition` describe the samples, as label columns do the other way round."""
    names = list(map(plain_name, table.column(key)))

    def cells(row: int) -> list[str]:
        return table.block(columns, slice(row, row + 1)).to_pylist()

    def hold_text(rows: list[int]) -> list[int]:
        # One cell of text is more likely a mistake.
        suspects = (row for row in rows if len(columns) > 1 and not is_number(cells(row)[0]))
        return [row for row in suspects if vocabulary.is_mostly_text(cells(row))]

    rows = label_lines(dict(enumerate(names)), hold_text, table.place, options)
    if len(rows) == len(table):
        return table, {}
    return table.rows(np.delete(np.arange(len(table)), rows)), {
        names[row]: cells(row) for row in rows
    }


def _sample_column(table: Table, keys: list[int], tool: Tool) -> int | None:
    """The column that names each row's sample, in a table that lists one after the other."""
    column = find(vocabulary.ID, table.words)
    if column is None or column in keys:
        return None
    is_repeated = len(set(table.column(column))) <= len(table) / 2
    return column if tool.place or is_long_form(table) or is_repeated else None


def _histogram(
    table: Table, keys: list[int], names: list[str], counts: np.ndarray, tool: Tool
) -> Histogram | None:
    word = table.words[keys[0]]
    is_other_feature = vocabulary.FEATURE.fullmatch(word) and not vocabulary.LENGTHS.fullmatch(word)
    if not all(map(str.isdecimal, names[:50])) or (is_other_feature and not table.headless):
        return None
    lengths, *ends = fragment_lengths(table, keys)
    if ends:
        step = max(1, int(ends[0][0] - lengths[0]) + 1)
        return Histogram(lengths, step=step, ranges=step > 1)
    gaps = np.diff(np.unique(lengths))
    step = int(np.gcd.reduce(gaps)) if len(gaps) >= 10 else 1
    # samtools stops at 99% of the pairs. Otherwise the last count has to show whether the
    # fragments ran out there.
    last, total = counts[lengths.argmax()], np.nansum(counts)
    ran_out = last <= min(FEW_FRAGMENTS, FEW_AS_SHARE * total)
    if total < 101 and (counts % 1 > 0).any():  # shares or percentages
        ran_out = last <= NEGLIGIBLE_SHARE * total
    return Histogram(lengths, np.inf if ran_out and tool is not SAMTOOLS else lengths.max(), step)


def fragment_lengths(table: Table, columns: list[int]) -> np.ndarray:
    lengths = NumberReader().whole(table, columns, "fragment length")
    if np.median(lengths) > limits.MAX_FRAGMENT_LENGTH:
        raise InputError(
            f"'{table.file}' lists lengths that are mostly over the limit of "
            f"{limits.MAX_FRAGMENT_LENGTH:,} bp. Put the length first and the count second."
        )
    return lengths


def _pivoted(
    table: Table, owner: int, names: list[str], cells: np.ndarray, unlisted: float
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """A long table's ids, the first row of each feature, and its samples by features."""
    table.require_filled(owners := table.column(owner), "sample id")
    (rows, ids), (columns, features) = (pd.factorize(pd.Index(each)) for each in (owners, names))
    require_within_limits(len(ids), len(features), f"'{table.file}'")
    table.require_unique(list(map(", ".join, zip(owners, names))), "sample and feature")
    values = np.full((len(ids), len(features)), unlisted, float)
    values[rows, columns] = cells
    return bam_names(ids.tolist()), np.unique(columns, return_index=True)[1], values
