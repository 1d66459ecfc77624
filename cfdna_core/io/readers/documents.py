"""From a workbook or delimited text to its cells."""

from __future__ import annotations

from collections.abc import Iterator

from .cells import Cells
from .delimited import split_text
from .excel import is_workbook, worksheet_cells
from .files import InputFile, contents
from .table import first_block
from .text import decode


def cell_blocks(
    name: str, data: bytes, worksheet: str | None, encoding: str | None
) -> Iterator[Cells]:
    """`data` is a workbook or delimited text, out of gzip."""
    if is_workbook(data):
        return iter([worksheet_cells(name, data, worksheet)])
    return split_text(name, decode(name, data, encoding))


def all_cells(file: InputFile, worksheet: str | None = None, encoding: str | None = None) -> Cells:
    """For the small files that go with the profiles: sheets and annotation."""
    blocks = cell_blocks(file.name, contents(file), worksheet, encoding)
    return Cells.joined([first_block(file.name, blocks), *blocks])
