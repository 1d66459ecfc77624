"""Rows of text cells, held in one Arrow array so that no cell becomes a Python object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...data.profiles import Layout
from ...errors import InputError, counted
from ...lazy import cached_property
from . import vocabulary
from .vocabulary import is_number

TEXT = pa.large_string()  # with 64-bit offsets, which a large table needs
ROWS = pa.large_list(TEXT)
PROBED_CELLS = 12  # of a row: enough to get past its labels and see whether numbers follow
PROBED_ROWS = 200
FEWEST_PROBED_ROWS = 8  # that show the shape of a table, however wide its rows
PER_ROW = ("starts", "widths", "reach", "filled", "lines")  # the fields that `rows` selects from


@dataclass(frozen=True, eq=False)
class Table:
    """The rows that are not blank, with their cells trimmed. Until `headers.find_table` has put
    them under a `header`, they may differ in width."""

    file: str
    separator: str | None  # None for a worksheet
    texts: pa.Array  # of all cells, row after row
    starts: np.ndarray  # where each row starts in `texts`
    widths: np.ndarray  # how many cells it has
    reach: np.ndarray  # how many up to its last filled one
    filled: np.ndarray  # how many are filled
    lines: np.ndarray  # its line number in the file
    numbers_as_text: bool = False  # in a worksheet, where they were typed or pasted

    header: Sequence[str] = ()
    headless: bool = False  # the file has no header, and this one is made up
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, file: str, separator: str | None, rows: pa.Array, lines: np.ndarray) -> Table:
        texts = pc.utf8_trim_whitespace(rows.values)
        edges = rows.offsets.to_numpy().astype(np.int64)
        positions = np.flatnonzero(pc.binary_length(texts).to_numpy())
        before = np.searchsorted(positions, edges)
        reach = np.append(positions, 0)[before[1:] - 1] - edges[:-1] + 1
        filled = np.diff(before)
        table = cls(file, separator, texts, edges[:-1], np.diff(edges), reach, filled, lines)
        return table.rows(filled > 0)

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def words(self) -> list[str]:
        return [vocabulary.folded(name) for name in self.header]

    @cached_property
    def coordinates(self) -> list[int]:
        """The columns of chromosome, start and, if there is one, end. Or else none."""
        found = [vocabulary.find(word, self.words) for word in vocabulary.COORDINATES]
        return [] if None in found[:2] else [column for column in found if column is not None]

    def rows(self, chosen: slice | np.ndarray) -> Table:
        return replace(self, **{name: getattr(self, name)[chosen] for name in PER_ROW})

    def shifted(self) -> Table:
        """Without its first column."""
        return replace(self, starts=self.starts + 1, widths=self.widths - 1, reach=self.reach - 1)

    def row(self, number: int, most: int | None = None) -> list[str]:
        """A row up to its last filled cell."""
        count = self.reach[number] if most is None else min(most, self.reach[number])
        return self.texts.slice(self.starts[number], count).to_pylist()

    def first_cell(self, row: int | np.integer) -> str:
        return self.texts[self.starts[row]].as_py()

    def column(self, number: int, most: int | None = None) -> list[str]:
        return self.block([number], slice(most)).to_pylist()

    def block(self, columns: Sequence[int], rows: slice = slice(None)) -> pa.Array:
        """These columns' cells, row after row; "" where a row is too short."""
        wanted = np.asarray(columns, np.int64)
        positions = (self.starts[rows, None] + wanted).ravel()
        absent = (wanted >= self.widths[rows, None]).ravel()
        return self.texts.take(pa.array(positions, mask=absent)).fill_null("")

    def refusal(self, row: int | np.integer, what: str) -> InputError:
        return InputError(f"{self.place(row)}, {what}")

    def place(self, row: int | np.integer) -> str:
        return f"'{self.file}', {'line' if self.separator else 'row'} {self.lines[row]}"

    def layout(self, decimal: str | None, corner: str, features_in_rows: bool) -> Layout:
        places = tuple(self.header[column] for column in self.coordinates)
        separator = self.separator or ","
        return Layout(
            features_in_rows, separator, decimal or ".", not self.separator, corner, places
        )

    def holds_row_numbers(self, column: int) -> bool:
        if not vocabulary.ROW_NUMBERS.fullmatch(self.header[column]):
            return False
        cells = list(map(vocabulary.plain_name, self.column(column, PROBED_ROWS)))
        if self.header[column] == "X":  # which may be a sample, too
            return all(cell == str(n) for n, cell in enumerate(cells[:FEWEST_PROBED_ROWS], 1))
        return all(map(str.isdecimal, cells)) if self.header[column] else column == 0

    def text_columns(self, columns: Sequence[int]) -> list[int]:
        """Those of `columns` that hold more text than numbers."""
        first, last = (self.block(columns, end).to_pylist() for end in (slice(1), slice(-1, None)))
        doubtful = (c for c, *ends in zip(columns, first, last) if not all(map(is_number, ends)))
        return [column for column in doubtful if vocabulary.is_mostly_text(self.column(column))]

    def named_columns(self, columns: Sequence[int]) -> list[int]:
        """`columns` less the blank ones. Values under no name, or a name twice, are refused."""
        seen: dict[str, int] = {}
        for column in columns:
            name = self.header[column]
            if not name and any(self.column(column)):
                raise InputError(
                    f"'{self.file}', column {column + 1}, has values but no header. Name it."
                )
            if name and seen.setdefault(name, column) != column:
                raise InputError(
                    f"'{self.file}' repeats the header '{name}', in columns {seen[name] + 1} and "
                    f"{column + 1}. Keep one, or rename one."
                )
        return list(seen.values())

    def require_width(self, least: int, most: int) -> None:
        if (is_odd := (self.reach > most) | (self.widths < least)).any():
            row = int(is_odd.argmax())
            count = self.reach[row] if self.reach[row] > most else self.widths[row]
            raise InputError(
                f"{self.place(row)} ('{self.first_cell(row)[:40]}'), has {counted(count, 'cell')} "
                f"where the table has {most:,}. Complete or remove the line, and put quotes around "
                "any cell that holds the separator."
            )

    def require_filled(self, names: list[str], what: str) -> None:
        """`names` has one for each row."""
        if "" in names:
            raise self.refusal(names.index(""), f"has no {what}. Fill it in or remove the line.")

    def require_unique(self, names: list[str], what: str) -> None:
        if (is_repeated := pd.Index(names).duplicated()).any():
            name = names[row := int(is_repeated.argmax())]
            first = self.lines[names.index(name)]
            raise self.refusal(
                row, f"repeats the {what} '{name}' of line {first}. Keep one, or rename one."
            )
