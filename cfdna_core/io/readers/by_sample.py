"""Tables with one row per sample."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa

from ... import limits
from ...data import sheet
from ...errors import InputError, listing
from . import vocabulary
from .cells import TEXT, Cells
from .file_profiles import FileProfiles, require_filled, require_unique
from .numeric import NumberReader, is_number, plain_name
from .options import Options
from .sheets import label_values
from .summaries import without_summaries
from .table import HeadedTable
from .vocabulary import ID, family, find


def read_by_sample(
    first: HeadedTable, more: Iterable[Cells], options: Options
) -> Iterator[FileProfiles]:
    """The profiles of each block of rows. The first block settles what each column is."""
    header = first.header
    key = _id_column(first)
    labels, features = _split_columns(first, key)
    names = pa.array([plain_name(header[column]) for column in features], TEXT)
    numbers = NumberReader(options.decimal)
    seen: dict[str, int] = {}
    notes: tuple[str, ...] = ()
    if labels:
        notes = (f"Taken as sample information: {listing(header[c] for c in labels)}.",)
    for table in chain([first], first.continued(more)):
        body = table.body
        require_filled(ids := body.column(key), body, f"sample id in column {key + 1}")
        samples = ids.to_pylist()
        # In files that were joined end to end, a header of lengths would pass for a sample.
        if header[key] in samples and body.row(row := samples.index(header[key])) == header:
            raise InputError(f"{body.place(row)}, repeats the header. Remove the line.")
        require_unique(samples, body, "sample id", seen)
        values = numbers.read(body, features, header)
        info = {sheet.standard_name(header[c]): body.column(c).to_pylist() for c in labels}
        profiles = FileProfiles(
            table.file,
            "table with samples in rows",
            samples,
            names,
            values,
            table.layout(numbers.decimal, header[key], features_in_rows=False),
            info={name: label_values(name, cells) for name, cells in info.items()},
            notes=notes + table.notes,
        )
        yield without_summaries(profiles)


def _id_column(table: HeadedTable) -> int:
    if (named := find(vocabulary.SAMPLE, table.words)) is not None:
        return named
    corner, *across = table.header
    is_numbered = table.holds_row_numbers(0) and table.body.row(0, 1)[0] in ("0", "1")
    is_named = vocabulary.ROW_NUMBERS.fullmatch(across[0]) or vocabulary.says(ID, across[0])
    if is_numbered and is_named and table.text_columns([1]):
        return 1
    if family([corner]) is not None and family([corner]) == family(across):
        raise InputError(
            f"'{table.file}' has no column of sample ids: it starts with the feature '{corner}'. "
            "Add a first column 'sample_id'."
        )
    return 0


def _split_columns(table: HeadedTable, key: int) -> tuple[list[int], list[int]]:
    """The columns that describe the samples, and the features."""
    header = [plain_name(name) for name in table.header]
    others = [c for c in range(len(header)) if c != key and not table.holds_row_numbers(c)]
    _require_header(table, [header[column] for column in others])
    columns = table.named_columns(others)
    labels = {c for c in columns if sheet.standard_name(header[c]) in sheet.COLUMNS}
    unknown = [column for column in columns if column not in labels]
    found = family([header[column] for column in unknown])
    if found is None:
        labels.update(table.text_columns(unknown))
    else:
        labels.update(unknown[n] for n in vocabulary.misfits([header[c] for c in unknown]))
    features = [column for column in columns if column not in labels]
    if found is not None:
        among = [c for c in unknown if c in labels and features[0] < c < features[-1]]
        if misspelt := sorted(set(among).difference(table.text_columns(among))):
            raise InputError(
                f"'{table.file}', column {misspelt[0] + 1}, is headed '{header[misspelt[0]]}' "
                f"among {found} such as '{header[features[0]]}'. Correct it or remove the column."
            )
    if not features or (found is None and len(features) < min(len(labels), 2)):
        raise InputError(
            f"'{table.file}' holds labels ({listing(header, 4)}), not profiles. If it is a "
            "sample sheet, load it as that.",
            "Use read_sheet and samples= (--samples).",
        )
    return sorted(labels), features


def _require_header(table: HeadedTable, names: list[str]) -> None:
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
