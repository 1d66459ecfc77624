"""The length histograms inside the reports of Picard and samtools."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np

from ...data.profiles import Layout
from ...errors import InputError, listing
from .base import Head, Reader
from .delimited import split_block
from .file_profiles import FileProfiles, Histogram, fragment_lengths, require_unique
from .files import InputFile
from .naming import sample_name
from .numeric import NumberReader
from .options import Options
from .table import HeadedTable
from .text import decode
from .tools import chosen_column

# The sections that are read: a header with its row of metrics, and the rows of each histogram.
PICARD_METRICS = re.compile(r"^MEDIAN_INSERT_SIZE\t.*\n.*", re.M)
PICARD_HISTOGRAM = re.compile(r"^insert_size\b.*(\n+\d.*)*", re.M)
SAMTOOLS_HISTOGRAM = re.compile(r"(^IS\t.*\n*)+", re.M)
SAMTOOLS_COLUMNS = ["IS", "size", "total", "inward", "outward", "other"]  # it writes no header


def is_picard(head: Head) -> bool:
    return "MEDIAN_INSERT_SIZE\t" in head.text or "insert_size\tAll_Reads." in head.text


def read_picard(file: InputFile, options: Options) -> FileProfiles:
    text = decode(file.name, file.data)
    found = PICARD_HISTOGRAM.search(text)
    if found is None or found[1] is None:
        raise _no_pairs(file.name, "Picard insert-size report")
    cells = split_block(file.name, text[found.start() :], "\t", _line_of(found))
    table = HeadedTable(cells.row(0), cells).holding(cells.rows(slice(1, None)))
    names = table.header[1:]
    # Inward pairs are the fragments. Picard reports the others only where they pass a share of
    # the reads, so adding them would differ between samples.
    usual = "All_Reads.fr_count" if "All_Reads.fr_count" in names else None
    column = 1 + chosen_column(file.name, names, options.column or usual)
    notes: tuple[str, ...] = ()
    if len(names) > 1:
        notes = (f"Of Picard's columns {listing(names)}, '{table.header[column]}' was read.",)
    return _histogram(table, PICARD.name, (0, column), _picard_cut(text), notes)


def is_samtools(head: Head) -> bool:
    marks = ("produced by samtools stats", "SN\traw total sequences")
    is_excerpt = head.text.startswith("IS\t0\t")  # grep ^IS
    return is_excerpt or any(mark in head.text for mark in marks)


def read_samtools(file: InputFile, options: Options) -> FileProfiles:
    text = decode(file.name, file.data)
    found = SAMTOOLS_HISTOGRAM.search(text)
    if found is None:
        raise _no_pairs(file.name, "samtools stats report")
    cells = split_block(file.name, found[0], "\t", _line_of(found))
    table = HeadedTable(SAMTOOLS_COLUMNS, cells).holding(cells)
    column = 2 + chosen_column(file.name, SAMTOOLS_COLUMNS[2:], options.column or "total")
    return _histogram(table, SAMTOOLS.name, (1, column), cut=0)


PICARD = Reader("Picard insert sizes", is_picard, read_picard)
SAMTOOLS = Reader("samtools stats insert sizes", is_samtools, read_samtools)


def _histogram(
    table: HeadedTable,
    format: str,
    columns: tuple[int, int],
    cut: float,
    notes: tuple[str, ...] = (),
) -> FileProfiles:
    sizes, counts = NumberReader().read(table.body, columns, table.header).T
    lengths = fragment_lengths(sizes, table.body)
    histogram = Histogram(lengths, max(cut, lengths.max()))
    names = histogram.names(lengths)
    require_unique(names.to_pylist(), table.body, "length")
    return FileProfiles(
        table.file,
        format,
        [sample_name(table.file)],
        names,
        counts[None],
        Layout(features_in_rows=True, separator="\t", corner="insert_size"),
        kind="lengths",
        named_by_file=True,
        histogram=histogram,
        notes=notes,
    )


def _picard_cut(text: str) -> float:
    """The longest insert that Picard would have listed; 0 if the report does not say."""
    if (found := PICARD_METRICS.search(text)) is None:
        return 0
    names, values = (line.replace(",", ".").split("\t") for line in found[0].split("\n"))
    metrics = dict(zip(names, values))
    with suppress(KeyError, ValueError):
        spread = _argument(text, "DEVIATIONS", 10) * float(metrics["MEDIAN_ABSOLUTE_DEVIATION"])
        cut = _argument(text, "HISTOGRAM_WIDTH", float(metrics["MEDIAN_INSERT_SIZE"]) + spread)
        return np.inf if float(metrics["MAX_INSERT_SIZE"]) <= cut else cut
    return 0


def _argument(text: str, name: str, default: float) -> float:
    found = re.search(rf"\b{name}[= ](\d+\.?\d*)", text)
    return float(found[1]) if found else default


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1


def _no_pairs(file: str, what: str) -> InputError:
    return InputError(
        f"'{file}' is a {what} with no histogram of insert sizes: its BAM had no paired reads. "
        "Leave it out, or run the tool on paired-end reads."
    )
