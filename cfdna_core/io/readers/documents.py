"""Opening the single, small files that go with the profiles: sheets and annotation."""

from __future__ import annotations

from .cells import Cells
from .delimited import split_text
from .excel import is_workbook, worksheet_grid
from .files import InputFile, contents
from .table import first_grid
from .text import decode


def whole_grid(file: InputFile, worksheet: str | None = None) -> Cells:
    data = contents(file)
    if is_workbook(data):
        return first_grid(file.name, iter([worksheet_grid(file.name, data, worksheet)]))
    grids = split_text(file.name, decode(file.name, data))
    return Cells.joined([first_grid(file.name, grids), *grids])
