"""Finding the table in a file: its header, under any titles, and the rows that belong to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from . import vocabulary
from .delimited import split_text
from .excel import is_workbook, worksheet_cells
from .summaries import without_summary_rows
from .table import PROBED_CELLS, Table
from .text import OpenFile
from .vocabulary import is_number, is_text, plain_name, says

PREAMBLE_ROWS = 30  # titles and comments are shorter, so the search for a header ends here
WIDE_PREAMBLE_ROWS = 8  # past these, a row that looks like a header opens a second table
BED_HEADER = ("chromosome", "start", "end")  # a BED file has no header of its own


def cells_of(file: OpenFile, worksheet: str | None = None) -> Table:
    """Of a workbook or delimited text, without the comments that close it."""
    if is_workbook(file.data):
        cells = worksheet_cells(file.name, file.data, worksheet)
    else:
        cells = split_text(file.name, file.table_text())
    if not len(cells):
        raise InputError(f"'{file.name}' is empty. Export it again.")
    return _without_closing_comments(cells)


def find_table(cells: Table) -> Table:
    """All that stands below the header. `checked` then looks at those rows."""
    rest = cells.rows(slice(header_row(cells), None))
    while not rest.first_cell(0) and not any(rest.column(0)):
        rest = rest.shifted()
    if _is_bed(rest):
        return _headless(rest, BED_HEADER)
    if _starts_with_data(rest):
        return _headless(rest, ["feature"])
    if len(rest) == 1:
        raise rest.refusal(0, "has no rows of data below it. Export the file again.")
    header, body = rest.row(0), rest.rows(slice(1, None))
    # R's write.table gives the column of row names no header cell.
    is_short = rest.widths[0] == _typical(body.reach) - 1
    ids_come_second = rest.separator == " " or is_text(body.column(1, 1)[0])
    if is_short and (ids_come_second or not says(vocabulary.ID, header[0])):
        header = ["", *header]
    if header[0].startswith("#'"):  # deepTools
        header = [name.lstrip("#").strip("'") for name in header]
    return replace(body, header=header)


def checked(table: Table) -> Table:
    """Without a footer. The other rows must fit the header."""
    table = without_summary_rows(table)
    table.require_width(len(table.header), len(table.header))
    return table


def header_row(cells: Table) -> int:
    """The first row that is as wide as the data, unless it is part of a preamble."""
    reach, filled = _typical(cells.reach), _typical(cells.filled)
    wide = (cells.reach >= reach) & (cells.filled >= min(filled - 1, 0.6 * filled))
    rows = [
        int(row)
        for row in np.flatnonzero(wide)[:PREAMBLE_ROWS]
        if cells.reach[row] == reach or not _is_comment(cells, row)
    ][:WIDE_PREAMBLE_ROWS]
    if not rows:
        return 0
    top = rows[0]
    if vocabulary.is_corner(cells.first_cell(top)) and cells.filled[top] > 2:
        return top
    if _has_numbers(cells, -1):
        for row in rows[1:]:
            set_apart = cells.lines[row] > cells.lines[row - 1] + 1 or _is_comment(cells, row - 1)
            corner, *names = cells.row(row, PROBED_CELLS)
            if set_apart and (vocabulary.is_corner(corner) or all(map(is_text, names))):
                return row
    above = top - 1
    if top and reach > 2 and cells.filled[above] == reach - 1 and _has_numbers(cells, top):
        corner = cells.first_cell(top)
        if corner and not (says(vocabulary.ID, corner) or _is_comment(cells, above)):
            return above  # a header that is one cell short
    return top


def _typical(counts: np.ndarray) -> int:
    """The median over the lower half of the rows, where no preamble reaches."""
    lower = np.sort(counts[len(counts) // 2 :])
    return int(lower[len(lower) // 2])


def _is_comment(cells: Table, row: int) -> bool:
    return cells.first_cell(row).startswith("#")


def _without_closing_comments(cells: Table) -> Table:
    """Such as FinaleToolkit's `#mean: 167.2`. A row as full as the others is a sample `#12`."""
    end, full = len(cells), cells.filled.max(initial=0)
    while end > 1 and _is_comment(cells, end - 1) and cells.filled[end - 1] < full:
        if not any(mark in cells.first_cell(end - 1) for mark in ": "):
            break
        end -= 1
    return cells.rows(slice(end))


def _has_numbers(cells: Table, row: int) -> bool:
    return any(map(is_number, cells.row(row, PROBED_CELLS)[1:]))


def _is_bed(cells: Table) -> bool:
    rows = [cells.row(row, 3) for row in range(min(len(cells), 5))]
    if not all(len(row) == 3 and is_number(row[1]) and is_number(row[2]) for row in rows):
        return False
    if all(row[1] == row[2] == "0" for row in rows):  # empty counts, not intervals
        return False
    names = [row[0] for row in rows]
    if names[0] and names[1:2] == names[:1]:
        return True
    if not vocabulary.CHROMOSOME.fullmatch(plain_name(names[0])):
        return False
    # 1, 2, 3 may as well be lengths; chromosomes with one bin each start at their beginning.
    return not names[0].isdigit() or len(set(names)) < len(names) or rows[0][1] in ("0", "1")


def _starts_with_data(cells: Table) -> bool:
    """A feature's name and numbers, with more of the same below."""
    first, *values = cells.row(0, PROBED_CELLS)
    if any(map(is_text, values)):
        return False
    below = list(map(plain_name, cells.column(0, 5)))
    family = vocabulary.family([plain_name(first)])
    return family is not None and family == vocabulary.family(below)


def _headless(cells: Table, known: Sequence[str]) -> Table:
    width = max(_typical(cells.reach), int(cells.reach[0]))
    others = [f"column {number + 1}" for number in range(len(known), width)]
    return replace(cells, header=[*known, *others], headless=True)
