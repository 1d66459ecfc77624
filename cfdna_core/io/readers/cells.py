"""Rows of text cells, held in one Arrow array so that no cell becomes a Python object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()  # with 64-bit offsets, which joined blocks can need
ROWS = pa.large_list(TEXT)
PROBED_CELLS = 12  # of a row: enough to get past its labels and see whether numbers follow
PER_ROW = ("starts", "widths", "reach", "filled", "lines")  # the fields that `rows` selects from


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows that are not blank. They may differ in width; cells are trimmed."""

    file: str
    separator: str | None  # None for a worksheet
    texts: pa.Array  # of all cells, row after row
    starts: np.ndarray  # where each row starts in `texts`
    widths: np.ndarray  # how many cells it has
    reach: np.ndarray  # how many up to its last filled one
    filled: np.ndarray  # how many are filled
    lines: np.ndarray  # its line number in the file
    numbers_as_text: bool = False  # in a worksheet, where they were typed or pasted

    @classmethod
    def of(cls, file: str, separator: str | None, rows: pa.Array, lines: np.ndarray) -> Cells:
        texts = pc.utf8_trim_whitespace(rows.values)
        edges = rows.offsets.to_numpy().astype(np.int64)
        positions = np.flatnonzero(pc.binary_length(texts).to_numpy())
        before = np.searchsorted(positions, edges)
        reach = np.append(positions, 0)[before[1:] - 1] - edges[:-1] + 1
        filled = np.diff(before)
        cells = cls(file, separator, texts, edges[:-1], np.diff(edges), reach, filled, lines)
        return cells if filled.all() else cells.rows(filled > 0)

    @classmethod
    def joined(cls, blocks: Sequence[Cells]) -> Cells:
        if len(blocks) == 1:
            return blocks[0]
        per_row: dict[str, Any] = {
            name: np.concatenate([getattr(block, name) for block in blocks]) for name in PER_ROW
        }
        offsets = np.cumsum([0] + [len(block.texts) for block in blocks[:-1]])
        per_row["starts"] += np.repeat(offsets, [len(block) for block in blocks])
        texts = pa.concat_arrays([block.texts for block in blocks])
        return replace(blocks[0], texts=texts, **per_row)

    def __len__(self) -> int:
        return len(self.starts)

    def rows(self, chosen: slice | np.ndarray) -> Cells:
        return replace(self, **{name: getattr(self, name)[chosen] for name in PER_ROW})

    def shifted(self, margin: int) -> Cells:
        """Without the first `margin` columns."""
        reach = np.maximum(self.reach - margin, 0)
        return replace(self, starts=self.starts + margin, widths=self.widths - margin, reach=reach)

    def row(self, number: int, most: int | None = None) -> list[str]:
        """A row up to its last filled cell."""
        count = self.reach[number] if most is None else min(most, self.reach[number])
        return self.texts.slice(self.starts[number], count).to_pylist()

    def column(self, number: int) -> pa.Array:
        return self.block([number])

    def block(self, columns: Sequence[int]) -> pa.Array:
        """These columns' cells, row after row; "" where a row is too short."""
        wanted = np.asarray(columns, np.int64)
        positions = (self.starts[:, None] + wanted).ravel()
        absent = (wanted >= self.widths[:, None]).ravel()
        if not absent.any():
            return self.texts.take(positions)
        return self.texts.take(pa.array(positions, mask=absent)).fill_null("")

    def place(self, row: int) -> str:
        return f"'{self.file}', {'line' if self.separator else 'row'} {self.lines[row]}"


def as_mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)
