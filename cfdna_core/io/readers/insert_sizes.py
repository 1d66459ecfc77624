"""The length histograms inside the reports of Picard and samtools.

Where each tool cuts its histogram, so that longer lengths are unknown:

- Picard: `HISTOGRAM_WIDTH`, or else the median plus `DEVIATIONS` (10) MADs of that column's
  orientation and read group; none if every insert is shorter.
- samtools stats: the last row.
- deepTools, FinaleToolkit: none.
- Two columns: the last row, unless it holds at most 5 fragments and 1% of all (in shares, a
  millionth).

A Picard report that lost its end in copying is refused: its rows stop more than 20 bp before the
cut, although its metrics or its last counts show that more fragments follow.
"""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from ...data.profiles import Histogram, Layout, Profiles
from ...errors import InputError, listing
from .base import Head, Reader, file_profiles
from .by_feature import fragment_lengths, read_by_feature
from .columns import chosen
from .delimited import split_text
from .headers import checked
from .naming import sample_name
from .numeric import NumberReader
from .options import Options
from .table import Table
from .text import OpenFile
from .tools import SAMTOOLS

# The sections that are read: a header with its row of metrics, and the rows of each histogram.
PICARD_METRICS = re.compile(r"^MEDIAN_INSERT_SIZE\t.*(\n+[\d?].*)*", re.M)
PICARD_HISTOGRAM = re.compile(r"^insert_size\b.*(\n+\d.*)*", re.M)
PICARD_WIDTH = re.compile(r"WIDTH_OF_(\d+)_PERCENT")
PLAIN_NUMBER = re.compile(r"\d+([.,]\d+)?")
SAMTOOLS_HISTOGRAM = re.compile(r"(^IS\t.*\n*)+", re.M)
PICARD_LEVELS = ("READ_GROUP", "LIBRARY", "SAMPLE")  # a column is named by the first that is set
# A whole histogram peters out. Where the last lengths hold this many pairs, the chance that as
# many lengths after them hold none is under 1 in 10,000, even if the counts halve there.
TAIL_LENGTHS, TAIL_PAIRS = 20, 20


def is_picard(head: Head) -> bool:
    return "MEDIAN_INSERT_SIZE\t" in head.text or "insert_size\tAll_Reads." in head.text


def read_picard(file: OpenFile, options: Options) -> Profiles:
    text = file.table_text()
    found = PICARD_HISTOGRAM.search(text)
    if found is None or found[1] is None:
        if _picard_metrics(text, "All_Reads.fr_count").get("READ_PAIRS"):
            raise _cut_short(file.name, "it ends before its histogram")
        raise _no_pairs(file.name, "Picard insert-size report")
    cells = _cells(file, found, text[found.start() :].partition("\n#")[0])
    if cells.reach[-1] < cells.reach[0] and cells.first_cell(-1).isdecimal():
        raise _cut_short(file.name, f"it ends within line {cells.lines[-1]}")
    table = checked(replace(cells.rows(slice(1, None)), header=cells.row(0)))
    names = table.header[1:]
    # Inward pairs are the fragments. Picard reports the others only where they pass a share of
    # the reads, so adding them would differ between samples.
    usual = "All_Reads.fr_count" if "All_Reads.fr_count" in names else None
    column = chosen(table, range(1, len(table.header)), options.column or usual)
    (lengths,), counts = fragment_lengths(table, [0]), NumberReader().read(table, [column])[:, 0]
    metrics = _picard_metrics(text, table.header[column])
    cut = _picard_cut(text, metrics)
    longest = metrics.get("MAX_INSERT_SIZE", np.inf)
    if lengths.max() < min(cut, longest) - TAIL_LENGTHS and _lacks_rows(
        lengths, counts, metrics, cut
    ):
        where = f"its rows stop at {lengths.max()} bp, and should reach {min(cut, longest):.0f}"
        raise _cut_short(file.name, where)
    # Each column has a cut of its own, and zeros past it where another column goes on.
    last = lengths[counts > 0].max(initial=0) if cut else lengths.max()
    histogram = Histogram(lengths, np.inf if longest <= cut else max(cut, last))
    table.require_unique(features := histogram.names(lengths), "length")
    note = f"Of Picard's columns {listing(names)}, '{table.header[column]}' was read."
    return file_profiles(
        file.name,
        PICARD.name,
        [sample_name(file.name)],
        features,
        counts[None],
        Layout(features_in_rows=True, separator="\t", corner="insert_size"),
        histogram,
        kind="lengths",
        notes=(note,) * (len(names) > 1),
    )


def is_samtools(head: Head) -> bool:
    marks = ("produced by samtools stats", "SN\traw total sequences")
    is_excerpt = head.text.startswith("IS\t0\t")  # grep ^IS
    return is_excerpt or any(mark in head.text for mark in marks)


def read_samtools(file: OpenFile, options: Options) -> Profiles:
    text = file.table_text()
    found = SAMTOOLS_HISTOGRAM.search(text)
    if found is None:
        raise _no_pairs(file.name, "samtools stats report")
    rows = replace(_cells(file, found, found[0]).shifted(), header=SAMTOOLS.header)
    return read_by_feature(checked(rows), SAMTOOLS, options)


PICARD = Reader("Picard insert sizes", is_picard, read_picard)
SAMTOOLS_REPORT = Reader(SAMTOOLS.name, is_samtools, read_samtools)


def _picard_metrics(text: str, column: str) -> dict[str, float]:
    """The numbers in the row of metrics that belongs to a column such as `lane1.fr_count`."""
    if (found := PICARD_METRICS.search(text)) is None:
        return {}
    level, _, orientation = column.removesuffix("_count").rpartition(".")
    names, *rows = (line.split("\t") for line in found[0].split("\n") if line)
    for cells in rows:
        row = dict(zip(names, map(str.strip, cells)))
        own_level = next(filter(None, map(row.get, PICARD_LEVELS)), "All_Reads")
        is_oriented = row.get("PAIR_ORIENTATION", orientation).lower() == orientation
        if len(rows) == 1 or (own_level == level and is_oriented):
            numbers = {name: cell for name, cell in row.items() if PLAIN_NUMBER.fullmatch(cell)}
            return {name: float(cell.replace(",", ".")) for name, cell in numbers.items()}
    return {}


def _picard_cut(text: str, metrics: dict[str, float]) -> float:
    """The longest insert that Picard would have listed; 0 if the report does not say."""
    if not {"MEDIAN_INSERT_SIZE", "MEDIAN_ABSOLUTE_DEVIATION"} <= metrics.keys():
        return 0
    spread = _argument(text, "DEVIATIONS", 10) * metrics["MEDIAN_ABSOLUTE_DEVIATION"]
    usual = max(metrics["MEDIAN_INSERT_SIZE"] + spread, _argument(text, "MIN_HISTOGRAM_WIDTH", 0))
    return _argument(text, "HISTOGRAM_WIDTH", usual)


def _lacks_rows(
    lengths: np.ndarray, counts: np.ndarray, metrics: dict[str, float], cut: float
) -> bool:
    """For rows that stop well before the cut: is the file cut short, or are fragments sparse?"""
    held, pairs = np.nansum(counts), metrics.get("READ_PAIRS", np.inf)
    if held >= pairs:
        return False
    if metrics.get("MAX_INSERT_SIZE", np.inf) <= cut:  # the longest insert has a row
        return True
    if np.nansum(counts[lengths > lengths.max() - TAIL_LENGTHS]) >= TAIL_PAIRS:
        return True
    # Half of the pairs lie below the median, and stated shares within stated widths around it.
    median = metrics["MEDIAN_INSERT_SIZE"]
    shares = [
        int(found[1]) / 100
        for name, width in metrics.items()
        if (found := PICARD_WIDTH.fullmatch(name)) and 0 < width / 2 <= cut - median
    ]
    return bool(held < max([0.5, *shares]) * metrics.get("READ_PAIRS", 0) - 1)


def _argument(text: str, name: str, default: float) -> float:
    found = re.search(rf"\b{name}[= ](\d+\.?\d*)", text)
    return float(found[1]) if found else default


def _cells(file: OpenFile, found: re.Match[str], section: str) -> Table:
    return split_text(file.name, section, "\t", file.text.count("\n", 0, found.start()) + 1)


def _cut_short(file: str, evidence: str) -> InputError:
    return InputError(f"'{file}' is a Picard report that was cut short: {evidence}. Copy it again.")


def _no_pairs(file: str, what: str) -> InputError:
    return InputError(
        f"'{file}' is a {what} with no histogram of insert sizes: its BAM had no paired reads. "
        "Leave it out, or run the tool on paired-end reads."
    )
