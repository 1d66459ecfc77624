"""Tables with one row per sample."""

from __future__ import annotations

import re

from ... import limits
from ...data.profiles import Profiles
from ...errors import InputError, listing
from . import vocabulary
from .base import file_profiles
from .labels import label_lines, labelled
from .naming import sample_name
from .numeric import NumberReader
from .options import Options
from .summaries import without_summaries
from .table import Table
from .vocabulary import ID, family, find, is_number, plain_name

ONE_ROW_SUFFIX = r"\.length_counts"  # cfDNAlab's


def read_by_sample(table: Table, options: Options) -> Profiles:
    key, header = _id_column(table), [plain_name(name) for name in table.header]
    ids = [sample_name(table.file, ONE_ROW_SUFFIX)] if key is None else _ids(table, key)
    others = [c for c in range(len(header)) if c != key and not table.holds_row_numbers(c)]
    _require_header(table, [header[column] for column in others])
    columns = table.named_columns(others)
    named = {column: header[column] for column in columns}
    labels = label_lines(
        named, table.text_columns, lambda c: f"'{table.file}', column {c + 1}", options
    )
    features = [column for column in columns if column not in labels]
    names = [header[column] for column in features]
    if not names or (len(names) < min(len(labels), 2) and not family(names)):
        raise InputError(
            f"'{table.file}' holds labels ({listing(header, 4)}), not profiles. If it is a "
            "sample sheet, load it as that.",
            "Use read_sheet and samples= (--samples).",
        )
    numbers = NumberReader(options.decimal)
    values = numbers.read(table, features)
    layout = table.layout(numbers.decimal, "" if key is None else header[key], False)
    stated = labelled({header[column]: table.column(column) for column in labels}, ids)
    format = "table with samples in rows"
    return without_summaries(
        file_profiles(table.file, format, ids, names, values, layout, **stated)
    )


def lacks_ids(table: Table) -> bool:
    """Whether the first column is a feature like the others."""
    corner, *across = table.header
    if own := family([corner]):
        return own == family(across)
    stems = {re.sub(r"\d+", "0", name) for name in table.header}
    return len(stems) == 1 and is_number(table.first_cell(0))


def _id_column(table: Table) -> int | None:
    """None for a single row without one, which its file names."""
    if (named := find(vocabulary.SAMPLE, table.words)) is not None:
        return named
    second = table.header[1]
    is_numbered = table.holds_row_numbers(0) and table.first_cell(0) in ("0", "1")
    is_named = vocabulary.ROW_NUMBERS.fullmatch(second) or vocabulary.says(ID, second)
    if is_numbered and is_named and table.text_columns([1]):
        return 1
    if not lacks_ids(table):
        return 0
    if len(table) > 1:
        raise InputError(
            f"'{table.file}' has no column of sample ids: it starts with the feature "
            f"'{table.header[0]}'. Add a first column 'sample_id'."
        )
    return None


def _ids(table: Table, key: int) -> list[str]:
    table.require_filled(ids := table.column(key), f"sample id in column {key + 1}")
    # In files that were joined end to end, a header of lengths would pass for a sample.
    if table.header[key] in ids and table.row(row := ids.index(table.header[key])) == table.header:
        raise table.refusal(row, "repeats the header. Remove the line.")
    table.require_unique(ids, "sample id")
    return ids


def _require_header(table: Table, names: list[str]) -> None:
    """Numbers in the header are fragment lengths, or else the first sample's values."""
    if not all(map(is_number, names)) or vocabulary.says(ID, table.header[0]):
        return
    for name in names:
        digits = name.removesuffix(".5")  # the middle of a range
        if not digits.isdecimal() or float(digits) > limits.MAX_FRAGMENT_LENGTH:
            raise InputError(
                f"'{table.file}' has no header: its first row holds values, such as '{name}'. "
                "Add a row with 'sample_id' and the names of the features."
            )
