"""Finding the table among cells: its header, under any titles, and the rows that belong to it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...data.profiles import Layout
from ...errors import InputError, counted
from ...lazy import cached_property
from . import vocabulary
from .cells import PROBED_CELLS, Cells
from .numeric import is_number, is_text, plain_name, plain_names
from .summaries import without_summary_rows
from .vocabulary import find, says

PREAMBLE_ROWS = 30  # titles and comments are shorter, so the search for a header ends here
WIDE_PREAMBLE_ROWS = 8  # past these, a row that looks like a header opens a second table
BED_HEADER = ("chromosome", "start", "end")  # a BED file has no header of its own


@dataclass(frozen=True, eq=False)
class HeadedTable:
    header: list[str]
    body: Cells
    headless: bool = False  # the file has no header, and this one is made up
    margin: int = 0  # blank columns to the left, which `header` and `body` are without
    notes: tuple[str, ...] = ()

    @property
    def file(self) -> str:
        return self.body.file

    @cached_property
    def words(self) -> list[str]:
        return [vocabulary.folded(name) for name in self.header]

    @cached_property
    def coordinates(self) -> tuple[int, ...]:
        """The columns of chromosome, start and end; empty unless all three are there."""
        found = [find(word, self.words) for word in vocabulary.COORDINATES]
        return () if None in found else tuple(column for column in found if column is not None)

    @cached_property
    def ranges(self) -> tuple[int, ...]:
        """The columns `min` and `max` of FinaleToolkit's lengths; empty in other tables."""
        if self.coordinates or not {"min", "max", "count"}.issubset(self.words):
            return ()
        return self.words.index("min"), self.words.index("max")

    @cached_property
    def is_griffin(self) -> bool:
        return "sitename" in self.words and any(
            m in self.words for m in vocabulary.GRIFFIN_MEASURES
        )

    @cached_property
    def is_samtools(self) -> bool:
        return self.words == vocabulary.SAMTOOLS_COLUMNS

    def holds_row_numbers(self, column: int) -> bool:
        if not vocabulary.ROW_NUMBERS.fullmatch(self.header[column]):
            return False
        cells = plain_names(self.body.rows(slice(PREAMBLE_ROWS)).column(column)).to_pylist()
        if self.header[column] == "X":  # which may be a sample, too
            return cells == [str(row + 1) for row in range(len(cells))]
        return all(map(str.isdecimal, cells)) if self.header[column] else column == 0

    def layout(self, decimal: str | None, corner: str, features_in_rows: bool) -> Layout:
        return Layout(
            features_in_rows=features_in_rows,
            separator=self.body.separator or ",",
            decimal=decimal or ".",
            excel=self.body.separator is None,
            corner=corner,
            coordinate_columns=tuple(self.header[column] for column in self.coordinates),
        )

    def holding(self, body: Cells) -> HeadedTable:
        """This header over other rows, which must fit it. A footer is left out."""
        body, notes = without_summary_rows(_without_closing_comments(body))
        width = len(self.header)
        if (misfits := (body.reach > width) | (body.widths < width)).any():
            raise misfit(body, int(misfits.argmax()), width)
        return replace(self, body=body, notes=notes)

    def continued(self, blocks: Iterable[Cells]) -> Iterator[HeadedTable]:
        """This header over each of the file's later blocks."""
        return (self.holding(block.shifted(self.margin)) for block in blocks)

    def text_columns(self, columns: list[int]) -> list[int]:
        """Those of `columns` that hold more text than numbers."""
        ends = [self.body.row(row) + [""] * len(self.header) for row in (0, -1)]
        found = []
        for column in columns:
            if not all(is_number(row[column]) for row in ends):
                cells = [cell for cell in self.body.column(column).to_pylist() if cell][:200]
                if sum(map(is_text, cells)) > sum(map(is_number, cells)):
                    found.append(column)
        return found

    def named_columns(self, columns: list[int]) -> list[int]:
        """`columns` less the blank ones. Values under no name, or a name twice, are refused."""
        seen: dict[str, int] = {}
        for column in columns:
            name = self.header[column]
            if not name and any(self.body.column(column).to_pylist()):
                raise InputError(
                    f"'{self.file}', column {column + 1}, has values but no header. Name it."
                )
            if name in seen:
                raise InputError(
                    f"'{self.file}' repeats the header '{name}', in columns {seen[name] + 1} and "
                    f"{column + 1}. Keep one, or rename one."
                )
            if name:
                seen[name] = column
        return list(seen.values())


def first_block(file: str, blocks: Iterator[Cells]) -> Cells:
    cells = next(blocks, None)
    if cells is None or not len(cells):
        raise InputError(f"'{file}' is empty. Export it again.")
    return cells


def find_table(cells: Cells) -> HeadedTable:
    """The header and all that stands below it. `holding` checks the rows."""
    cells = _without_closing_comments(cells)
    top = header_row(cells)
    margin, rest = 0, cells.rows(slice(top, None))
    while not rest.row(0, 1)[0] and not any(rest.column(0).to_pylist()):
        margin, rest = margin + 1, rest.shifted(1)
    return replace(_under_header(rest), margin=margin)


def _under_header(rest: Cells) -> HeadedTable:
    header = rest.row(0)
    if _is_samtools(rest):
        return _headless(rest, tuple(vocabulary.SAMTOOLS_COLUMNS))
    if _is_bed(rest):
        return _headless(rest, BED_HEADER)
    if _starts_with_data(rest):
        return _headless(rest, ("feature",))
    if len(rest) == 1:
        raise InputError(f"{rest.place(0)}, has no rows of data below it. Export the file again.")
    body = rest.rows(slice(1, None))
    # R's write.table gives the column of row names no header cell.
    width = len(header) if rest.separator == " " else rest.widths[0]
    is_short = width == _typical(body.reach) - 1
    ids_come_second = rest.separator == " " or is_text(body.column(1)[0].as_py())
    if is_short and (ids_come_second or not says(vocabulary.ID, header[0])):
        header = ["", *header]
    if header[0].startswith("#'"):  # deepTools
        header = [name.lstrip("#").strip("'") for name in header]
    return HeadedTable(header, body)


def header_row(cells: Cells) -> int:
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
    if vocabulary.is_corner(cells.row(top, 1)[0]) and cells.filled[top] > 2:
        return top
    if _has_numbers(cells, -1):
        for row in rows[1:]:
            set_apart = cells.lines[row] > cells.lines[row - 1] + 1 or _is_comment(cells, row - 1)
            corner, *names = cells.row(row, PROBED_CELLS)
            if set_apart and (vocabulary.is_corner(corner) or all(map(is_text, names))):
                return row
    above = top - 1
    if top and reach > 2 and cells.filled[above] == reach - 1 and _has_numbers(cells, top):
        corner = cells.row(top, 1)[0]
        if corner and not (says(vocabulary.ID, corner) or _is_comment(cells, above)):
            return above  # a header that is one cell short
    return top


def misfit(cells: Cells, row: int, width: int) -> InputError:
    count = cells.reach[row] if cells.reach[row] > width else cells.widths[row]
    return InputError(
        f"{cells.place(row)} ('{cells.row(row, 1)[0][:40]}'), has {counted(int(count), 'cell')} "
        f"where the table has {width:,}. Complete or remove the line, and put quotes around "
        "any cell that holds the separator."
    )


def _typical(counts: np.ndarray) -> int:
    """The median over the lower half of the rows, where no preamble reaches."""
    lower = np.sort(counts[len(counts) // 2 :])
    return int(lower[len(lower) // 2])


def _is_comment(cells: Cells, row: int) -> bool:
    return cells.texts[cells.starts[row]].as_py().startswith("#")


def _without_closing_comments(cells: Cells) -> Cells:
    """Such as FinaleToolkit's `#mean: 167.2`. A row as full as the others is a sample `#12`."""
    end, full = len(cells), cells.filled.max(initial=0)
    while end > 1 and _is_comment(cells, end - 1) and cells.filled[end - 1] < full:
        if not any(mark in cells.row(end - 1, 1)[0] for mark in ": "):
            break
        end -= 1
    return cells if end == len(cells) else cells.rows(slice(end))


def _has_numbers(cells: Cells, row: int) -> bool:
    return any(map(is_number, cells.row(row, PROBED_CELLS)[1:]))


def _is_samtools(cells: Cells) -> bool:
    """Its `IS` rows without that mark: a rising size, a total, and the three parts of it."""
    rows = [cells.row(row) for row in range(min(len(cells), 5))] + [cells.row(-1)]
    if not all(len(row) == 5 and all(plain_name(n).isdecimal() for n in row) for row in rows):
        return False
    sizes, totals, *parts = np.array([[float(cell) for cell in row] for row in rows]).T
    # It halves each count and rounds down, so the parts may fall short by a little.
    return bool((np.diff(sizes[:-1]) > 0).all() and (abs(totals - sum(parts)) <= 2).all())


def _is_bed(cells: Cells) -> bool:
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


def _starts_with_data(cells: Cells) -> bool:
    """A feature's name and numbers, with more of the same below."""
    first, *values = cells.row(0, PROBED_CELLS)
    if any(map(is_text, values)):
        return False
    below = plain_names(cells.rows(slice(5)).column(0)).to_pylist()
    family = vocabulary.family([plain_name(first)])
    return family is not None and family == vocabulary.family(below)


def _headless(cells: Cells, known: tuple[str, ...]) -> HeadedTable:
    width = max(_typical(cells.reach), int(cells.reach[0]))
    others = [f"column {number + 1}" for number in range(len(known), width)]
    return HeadedTable([*known, *others], cells, headless=True)
