"""Reading sample sheets."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from ...data import sheet
from ...errors import InputError, listing
from . import vocabulary
from .files import Sources
from .headers import PREAMBLE_ROWS, cells_of, header_row
from .summaries import without_summary_rows
from .table import Table
from .text import only_file
from .vocabulary import MISSING, find, folded

# A cell of a numeric column such as age, written 61,5 or left empty.
DECIMAL_COMMA = re.compile(r"(-?\d+(,\d+)?([eE][+-]?\d+)?)?")
ID_WORDS = (re.compile("sampleid"), vocabulary.SAMPLE, vocabulary.ID)  # the surest first


def read_sheet(
    source: Sources,
    columns: Mapping[str, str] | None = None,
    *,
    worksheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a sample sheet.

    Parameters
    ----------
    source : path or InputFile
    columns : dict, optional
        Maps standard names, such as `condition`, to the file's own headers.
    worksheet, encoding : str, optional
        As for `read_record`.

    Returns
    -------
    DataFrame
        Text, indexed by sample id, with "" for what is unknown.

    Examples
    --------
    >>> sheet = cfdna_core.read_sheet("sample_data/tumour_coverage/samples.csv")
    >>> sorted(sheet["condition"].unique())
    ['cancer', 'control']
    """
    table = _sheet_table(source, worksheet, encoding)
    names = _standard_names(table, columns or {})
    key = names.pop("sample_id")
    labels = {name: label_values(name, table.column(column)) for name, column in names.items()}
    ids = table.column(key)
    for row, event in enumerate(labels.get("event", ())):  # a row about an event needs no id
        ids[row] = ids[row] or (event and f"event {row + 1}")
    table.require_filled(ids, f"sample id in column {key + 1}")
    return pd.DataFrame(labels, pd.Index(ids, dtype=str, name="sample_id"), dtype=str)


def sheet_headers(
    source: Sources, *, worksheet: str | None = None, encoding: str | None = None
) -> list[str]:
    """The file's own headers, for the user to map onto the standard ones."""
    return [name for name in _sheet_table(source, worksheet, encoding).header if name]


def label_values(name: str, cells: list[str]) -> list[str]:
    """A column of labels. R's NA must not become a donor that many samples share."""
    if name != "domain":
        cells = ["" if cell in MISSING else cell for cell in cells]
    if name in ("domain", "condition"):
        return _in_one_spelling(cells)
    if all(map(DECIMAL_COMMA.fullmatch, cells)) and not all(
        re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) for cell in cells if "," in cell
    ):
        return [cell.replace(",", ".") for cell in cells]
    return cells


def _in_one_spelling(labels: list[str]) -> list[str]:
    """`Control` and `control.` become `control`, if that is how most rows have it."""
    usual: dict[str, str] = {}
    spelling = {}
    for label, _ in Counter(labels).most_common():
        key = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
        spelling[label] = usual.setdefault(key or label, label)
    return [spelling[label] for label in labels]


def _sheet_table(source: Sources, worksheet: str | None, encoding: str | None) -> Table:
    cells = cells_of(only_file(source, "A sample sheet", encoding), worksheet)
    top = _header_row(cells)
    header, body = cells.row(top), cells.rows(slice(top + 1, None))
    if _is_batch_file(header, body):
        header = ["sample_id", "domain", *(f"column {n + 1}" for n in range(2, len(header)))]
        body = cells.rows(slice(top, None))
    # In Illumina's sheets, a section in brackets ends the one before.
    sections = (n for n, cell in enumerate(body.column(0)) if re.fullmatch(r"\[\w+\]", cell))
    body = body.rows(slice(next(sections, None)))
    if not len(body):
        raise cells.refusal(top, "has no samples below it. Add a row for each.")
    if (body.reach == len(header) + 1).all() and not _known_headers(header[:1], ids_only=True):
        header = ["", *header]  # R's row names
    body.require_width(0, max(len(header), cells.widths[top]))
    return replace(without_summary_rows(body), header=header)


def _header_row(cells: Table) -> int:
    """The row with the most standard headers; titles and group names have fewer."""
    usual = header_row(cells)
    rows = range(min(len(cells), PREAMBLE_ROWS))
    known = [_known_headers(cells.row(row, 50)) if cells.filled[row] > 1 else 0 for row in rows]
    best = max(rows, key=lambda row: (known[row], row == usual))
    has_id = _known_headers(cells.row(best, 50), ids_only=True)
    return best if known[best] > 1 or (known[best] and has_id) else usual


def _known_headers(row: list[str], ids_only: bool = False) -> int:
    standard = () if ids_only else sheet.COLUMNS
    return sum(w in standard or bool(vocabulary.ID.fullmatch(w)) for w in set(map(folded, row)))


def _is_batch_file(first: list[str], rest: Table) -> bool:
    """batch-NMF lists id and batch with no header, so its first row is like the others."""
    if len(first) < 2 or _known_headers(first):
        return False
    is_numbered = len(first) == 2 and any(map(str.isdigit, first[0]))
    return is_numbered or (bool(first[1]) and first[1] in rest.column(1))


def _standard_names(table: Table, mapping: Mapping[str, str]) -> dict[str, int]:
    """The column for each name of the result."""
    header = table.header
    chosen: dict[str, int] = {}
    for name, own in mapping.items():
        if name not in sheet.COLUMNS:
            raise InputError(f"A sheet has no '{name}'. Map one of {listing(sheet.COLUMNS, 9)}.")
        if own not in header and folded(own) not in table.words:
            raise InputError(
                f"'{table.file}' has no column '{own}'. Choose from {listing(header, 25)}."
            )
        chosen[name] = header.index(own) if own in header else table.words.index(folded(own))
    if "sample_id" not in chosen:
        first = next(c for c in range(len(header)) if any(table.column(c)) or header[c])
        found = (find(word, table.words) for word in ID_WORDS)
        chosen["sample_id"] = next((column for column in found if column is not None), first)
        if chosen["sample_id"] == 0 and table.words[0] in ("domain", "condition"):
            raise InputError(
                f"'{table.file}' has no column of sample ids among {listing(header)}. "
                "Name that column 'sample_id'."
            )
    names = dict(chosen)
    others = [c for c in range(len(header)) if c not in chosen.values() and header[c]]
    for column in table.named_columns(others):
        name = sheet.standard_name(header[column])
        name = f"{header[column]} (not used)" if name in chosen else name
        if names.setdefault(name, column) != column:
            raise InputError(f"'{table.file}' has the column '{name}' twice. Keep one.")
    return dict(sorted(names.items(), key=lambda entry: entry[1]))
