"""Reading annotation: GC content, mappability and blacklists."""

from __future__ import annotations

import pandas as pd

from ...errors import InputError, listing
from . import vocabulary, wig
from .base import Head
from .bins import as_shares, bin_edges
from .by_feature import feature_names, key_columns
from .files import Sources
from .headers import cells_of, checked, find_table
from .numeric import NumberReader
from .table import Table
from .text import only_file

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
    if wig.is_wig(Head.of(file)):
        names, values = wig.wig_track(file)
    else:
        table = checked(find_table(cells_of(file, worksheet)))
        values = NumberReader().read(table, [_track_column(table, column)])[:, 0]
        table.require_unique(names := feature_names(table, key_columns(table)), "bin")
    if (values > 100).any():
        raise InputError(
            f"'{file.name}' has {values[values > 100][0]:g} for the bin "
            f"'{names[(values > 100).argmax()]}', so it is not GC content or mappability. "
            "Load a track of shares from 0 to 1."
        )
    return pd.Series(as_shares(values), names, name=column)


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
    table = find_table(cells_of(only_file(source, "A blacklist"), worksheet))
    if len(table.coordinates) < 3:
        raise InputError(
            f"'{table.file}' does not list regions: it starts with {listing(table.header, 3)}. "
            "Load a BED file of chromosome, start and end."
        )
    starts, ends = bin_edges(table)
    chromosomes = list(map(vocabulary.plain_name, table.column(table.coordinates[0])))
    return pd.DataFrame({"chromosome": chromosomes, "start": starts, "end": ends})


def _track_column(table: Table, track: str) -> int:
    named = vocabulary.annotation_columns(table.words)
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
