"""Tables with one row per feature, which is how most tools write."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...data import sheet
from ...data.profiles import require_within_limits
from ...errors import InputError
from . import vocabulary
from .bed import on_even_bins, refuse_fragments
from .cells import TEXT, as_mask
from .file_profiles import (
    FileProfiles,
    Histogram,
    bin_names,
    fragment_lengths,
    require_filled,
    require_unique,
    whole_numbers,
)
from .naming import bam_names, sample_name
from .numeric import NumberReader, plain_names
from .options import Options
from .orientation import is_long_form
from .sheets import label_values
from .summaries import without_summaries
from .table import HeadedTable
from .tools import BED, recognise
from .vocabulary import find

# A histogram has run out, and was not cut, if its last row is as small as these.
FEW_FRAGMENTS, FEW_AS_SHARE = 5, 0.01
NEGLIGIBLE_SHARE = 1e-6  # for shares, which hide the count: one fragment in a million


def read_by_feature(table: HeadedTable, options: Options) -> FileProfiles:
    table, label_rows = _without_label_rows(table)
    keys = key_columns(table)
    owner = _sample_column(table, keys)
    edges = bin_edges(table, NumberReader(options.decimal)) if table.coordinates else None
    columns = _value_columns(table, [*keys, owner])
    if edges is not None and (table.headless or "mapq" in table.words):
        refuse_fragments(table, edges, columns)
    tool = recognise(table, columns, options.column)
    are_counts = vocabulary.COUNT.fullmatch(table.words[tool.columns[0]]) is not None
    numbers = NumberReader(options.decimal, counts=are_counts or table.is_samtools)
    values = numbers.read(table.body, tool.columns, table.header).T
    names = feature_names(table, edges)
    own, is_one_sample = [sample_name(table.file)], len(tool.columns) == 1
    profiles = FileProfiles(
        table.file,
        tool.format,
        tool.ids or own,
        names,
        values,
        table.layout(numbers.decimal, table.header[keys[0]], features_in_rows=True),
        kind=tool.kind,
        log2=tool.log2,
        gc_corrected=tool.gc_corrected or bool(tool.log2),
        named_by_file=is_one_sample,
        annotation=embedded_annotation(table, numbers),
        info={
            name: label_values(name, [cells[column] for column in tool.columns])
            for name, cells in label_rows.items()
        },
        notes=table.notes + tool.notes,
    )
    histogram = _histogram(table, profiles, numbers) if is_one_sample else None
    if histogram is not None:
        profiles = replace(profiles, features=histogram.names(histogram.lengths), kind="lengths")
    if owner is not None and is_one_sample:
        return without_summaries(_one_row_per_sample(profiles, table, owner, histogram))
    if len(names.unique()) < len(names):
        require_unique(names.to_pylist(), table.body, "feature")
    ends_its_line = tool.columns == [len(table.header) - 1] and table.body.separator in (",", "\t")
    if ends_its_line and not (histogram or label_rows) and profiles.ids == own:
        profiles = replace(profiles, value_lines=table.body.lines)
    if edges is not None and tool.format == BED:
        return on_even_bins(profiles, plain_names(table.body.column(0)), edges)
    return without_summaries(replace(profiles, histogram=histogram))


def key_columns(table: HeadedTable) -> tuple[int, ...]:
    """The columns that say which feature a row is."""
    if table.is_griffin:
        return (table.words.index("sitename"),)
    named = find(vocabulary.FEATURE, table.words)
    return table.coordinates or table.ranges or (0 if named is None else named,)


def feature_names(table: HeadedTable, edges: np.ndarray | None) -> pa.Array:
    first = key_columns(table)[0]
    names = plain_names(table.body.column(first))
    require_filled(names, table.body, f"'{table.header[first] or 'feature name'}'")
    if edges is not None:
        return bin_names(names, *edges.T)
    if odd := vocabulary.misfits(texts := names.to_pylist()):
        raise InputError(
            f"{table.body.place(odd[0])}, has '{texts[odd[0]]}' among {vocabulary.family(texts)}. "
            "Correct the name or remove the line."
        )
    return names


def bin_edges(table: HeadedTable, numbers: NumberReader) -> np.ndarray:
    edges = numbers.read(table.body, table.coordinates[1:], table.header)
    edges = whole_numbers(edges, table.body, "start or end")
    if (backwards := edges[:, 1] < edges[:, 0]).any():
        raise InputError(
            f"{table.body.place(int(backwards.argmax()))}, ends before it starts. The columns "
            "must be chromosome, start and end."
        )
    return edges


def annotation_positions(table: HeadedTable) -> dict[str, int]:
    found = {name: find(word, table.words) for name, word in vocabulary.ANNOTATION.items()}
    return {name: column for name, column in found.items() if column is not None}


def embedded_annotation(table: HeadedTable, numbers: NumberReader) -> dict[str, np.ndarray]:
    return {
        name: table.body.column(column).to_numpy(zero_copy_only=False)
        if name == "arm"
        else as_shares(numbers.read(table.body, [column], table.header)[:, 0])
        for name, column in annotation_positions(table).items()
    }


def as_shares(values: np.ndarray) -> np.ndarray:
    """GC or mappability from 0 to 1. Tools write -1 for unknown, and some write percentages."""
    values = np.where(values < 0, np.nan, values)
    return values / 100 if (values > 1.5).any() else values


def _without_label_rows(table: HeadedTable) -> tuple[HeadedTable, dict[str, list[str]]]:
    """Rows such as `condition` describe the samples, as label columns do the other way round."""
    if table.coordinates:
        return table, {}
    keys = pc.utf8_lower(table.body.column(0))
    is_label = as_mask(pc.is_in(keys, pa.array(sheet.COLUMNS[1:], TEXT)))
    if is_label.all() or not is_label.any():
        return table, {}
    padding = [""] * len(table.header)
    rows = {
        keys[row].as_py(): table.body.row(row) + padding
        for row in np.flatnonzero(is_label).tolist()
    }
    return replace(table, body=table.body.rows(~is_label)), rows


def _sample_column(table: HeadedTable, keys: tuple[int, ...]) -> int | None:
    """The column that names each row's sample, in a table that lists one after the other."""
    column = find(vocabulary.ID, table.words)
    if column is None or column in keys:
        return None
    ids = table.body.column(column)
    is_repeated = len(ids.unique()) <= len(ids) / 2
    return column if table.is_griffin or is_long_form(table) or is_repeated else None


def _value_columns(table: HeadedTable, taken: list[int | None]) -> list[int]:
    taken = [*taken, *annotation_positions(table).values()]
    columns = [
        column
        for column, word in enumerate(table.words)
        if column not in taken
        and not table.holds_row_numbers(column)
        and (len(table.words) == 2 or not vocabulary.DESCRIPTION.fullmatch(word))
    ]
    return table.named_columns(columns)


def _histogram(
    table: HeadedTable, profiles: FileProfiles, numbers: NumberReader
) -> Histogram | None:
    keys = key_columns(table)
    if table.ranges:
        low, high = fragment_lengths(numbers.read(table.body, keys, table.header), table.body).T
        step = max(1, int(high[0] - low[0]) + 1)
        return Histogram(low, step=step, ranges=step > 1)
    word = table.words[keys[0]]
    is_numbered = all(map(str.isdecimal, profiles.features[:50].to_pylist()))
    is_other_feature = vocabulary.FEATURE.fullmatch(word) and not vocabulary.LENGTHS.fullmatch(word)
    if not is_numbered or (is_other_feature and not table.headless):
        return None
    lengths = fragment_lengths(numbers.read(table.body, keys, table.header)[:, 0], table.body)
    gaps = np.diff(np.unique(lengths))
    step = int(np.gcd.reduce(gaps)) if len(gaps) >= 10 else 1
    if table.is_samtools:  # it stops at 99% of the pairs
        return Histogram(lengths, lengths.max(), step)
    # No tool is named, so the last count has to show whether the fragments ran out there.
    counts = profiles.values[0]
    last = counts[lengths.argmax()]
    ran_out = last <= FEW_FRAGMENTS and last <= FEW_AS_SHARE * np.nansum(counts)
    if np.nansum(counts) < 101 and (counts % 1 > 0).any():  # shares or percentages
        ran_out = last <= NEGLIGIBLE_SHARE * np.nansum(counts)
    return Histogram(lengths, np.inf if ran_out else lengths.max(), step)


def _one_row_per_sample(
    profiles: FileProfiles, table: HeadedTable, owner: int, histogram: Histogram | None
) -> FileProfiles:
    require_filled(owners := table.body.column(owner), table.body, "sample id")
    rows, ids = pd.factorize(owners.to_numpy(zero_copy_only=False))
    names = profiles.features.to_numpy(zero_copy_only=False)
    columns = pd.factorize(names)[0]
    first = np.unique(columns, return_index=True)[1]
    require_within_limits(len(ids), len(first), f"'{table.file}'")
    if len(np.unique(rows * len(first) + columns)) < len(rows):
        require_unique(list(ids[rows] + ", " + names), table.body, "sample and feature")
    values = np.full((len(ids), len(first)), np.nan if histogram is None else 0.0)
    values[rows, columns] = profiles.values[0]
    if histogram is not None:
        histogram = replace(histogram, lengths=histogram.lengths[first], cut=np.inf)
    return replace(
        profiles,
        ids=bam_names(list(ids)),
        features=profiles.features.take(first),
        values=values,
        named_by_file=len(ids) == 1,
        histogram=histogram,
        annotation={name: track[first] for name, track in profiles.annotation.items()},
        info={},
    )
