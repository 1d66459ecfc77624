"""Reading annotation: GC content, mappability and blacklists."""

from __future__ import annotations

import numpy as np
import pandas as pd
import pyarrow as pa

from ...errors import InputError, listing
from . import vocabulary, wig
from .base import Head
from .by_feature import annotation_positions, as_shares, bin_edges, feature_names, key_columns
from .documents import all_cells
from .excel import is_workbook
from .file_profiles import require_unique
from .files import InputFile, Sources, contents, only_file
from .numeric import NumberReader, plain_names
from .table import HeadedTable, find_table
from .text import decode

TRACKS = ("gc", "map")  # as HMMcopy names GC content and mappability


def read_annotation(
    source: Sources, column: str = "gc", *, worksheet: str | None = None
) -> pd.Series:
    """Read GC content or mappability.

    Parameters
    ----------
    source : path or InputFile
        A wig, a BED with the value last, or a table of bins that names `column`.
    column : {"gc", "map"}
    worksheet : str, optional

    Returns
    -------
    Series
        By bin, from 0 to 1, and NaN where unknown.

    Examples
    --------
    >>> gc = cfdna_core.read_annotation("sample_data/prenatal_coverage/bins.csv")
    >>> gc.index[0]
    '1:1-5000000'
    """
    if column not in TRACKS:
        raise InputError(f"There is no annotation '{column}'. Choose from {listing(TRACKS)}.")
    file = only_file(source, "An annotation")
    data = contents(file)
    if not is_workbook(data) and wig.is_wig(Head.of(file.name, data)):
        names, values, _ = wig.wig_track(file.name, decode(file.name, data))
    else:
        names, values = _table_track(file, column, worksheet)
    if (values > 100).any():
        raise InputError(
            f"'{file.name}' has {values[values > 100][0]:g} for the bin "
            f"'{names[(values > 100).argmax()]}', so it is not GC content or mappability. "
            "Load a track of shares from 0 to 1."
        )
    return pd.Series(as_shares(values), pd.Index(names.to_pylist(), dtype=str), name=column)


def read_blacklist(source: Sources, *, worksheet: str | None = None) -> pd.DataFrame:
    """Read the regions whose bins are to be dropped.

    Parameters
    ----------
    source : path or InputFile
        A BED, or a table of regions.
    worksheet : str, optional

    Returns
    -------
    DataFrame
        The `chromosome`, `start` and `end` of each region, as the file has them.

    Examples
    --------
    >>> file = cfdna_core.readers.InputFile("mask.bed", b"chr1 0 750000")
    >>> cfdna_core.read_blacklist(file)["end"].tolist()
    [750000]
    """
    table = find_table(all_cells(only_file(source, "A blacklist"), worksheet))
    if not table.coordinates:
        raise InputError(
            f"'{table.file}' does not list regions: it starts with {listing(table.header, 3)}. "
            "Load a BED file of chromosome, start and end."
        )
    starts, ends = bin_edges(table, NumberReader()).T
    chromosomes = plain_names(table.body.column(table.coordinates[0])).to_pylist()
    return pd.DataFrame({"chromosome": chromosomes, "start": starts, "end": ends})


def _table_track(file: InputFile, track: str, worksheet: str | None) -> tuple[pa.Array, np.ndarray]:
    table = find_table(all_cells(file, worksheet))
    table = table.holding(table.body)
    numbers = NumberReader()
    values = numbers.read(table.body, [_track_column(table, track)], table.header)[:, 0]
    names = feature_names(table, bin_edges(table, numbers) if table.coordinates else None)
    require_unique(names.to_pylist(), table.body, "bin")
    return names, values


def _track_column(table: HeadedTable, track: str) -> int:
    named = annotation_positions(table)
    if track in named:
        return named[track]
    last = len(table.header) - 1
    if (
        not named
        and last not in key_columns(table)
        and vocabulary.MEASURE.fullmatch(table.words[last])
    ):
        return last
    raise InputError(
        f"'{table.file}' has no column '{track}' among {listing(table.header, 8)}. Name the "
        "column so, or load a wig file."
    )
