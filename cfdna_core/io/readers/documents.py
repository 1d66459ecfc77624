"""Opening the single, small files that go with the profiles: sheets and annotation."""

from __future__ import annotations

from .cells import Cells
from .delimited import split_text
from .excel import is_workbook, worksheet_cells
from .files import InputFile, contents
from .table import first_block
from .text import decode


def all_cells(file: InputFile, worksheet: str | None = None, encoding: str | None = None) -> Cells:
    data = contents(file)
    if is_workbook(data):
        return first_block(file.name, iter([worksheet_cells(file.name, data, worksheet)]))
    blocks = split_text(file.name, decode(file.name, data, encoding))
    return Cells.joined([first_block(file.name, blocks), *blocks])
