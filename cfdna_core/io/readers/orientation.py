"""Telling whether a table's rows are samples or features."""

from __future__ import annotations

import numpy as np

from ... import limits
from ...data import sheet
from ...errors import InputError
from . import vocabulary
from .numeric import NumberReader, is_number, plain_name, plain_names
from .options import ORIENTATIONS, SAMPLES_IN_ROWS, Options, question
from .table import HeadedTable
from .vocabulary import family, find, mostly, says


def has_samples_in_rows(table: HeadedTable, options: Options) -> bool:
    if table.coordinates or table.headless or table.ranges or is_long_form(table):
        return False
    if len(table.header) < 2:
        raise InputError(
            f"'{table.file}' has one column only, starting with '{table.header[0][:40]}', so it is "
            "not a table of profiles. Separate the columns with commas, semicolons or tabs."
        )
    if None not in (find(word, table.words) for word in vocabulary.COORDINATES[1:]):
        raise InputError(
            f"'{table.file}' has columns for start and end, but none for the chromosome. "
            "Name that column 'chr'."
        )
    if options.orientation is not None:
        return options.orientation == SAMPLES_IN_ROWS
    corner, *across = map(plain_name, table.header)
    down = plain_names(table.body.rows(slice(200)).column(0)).to_pylist()
    # Bare numbers may be ids as well as lengths, so they count only further on.
    named_across, named_down = (_are_features(names) for names in (across, down))
    if named_across != named_down and len(across if named_across else down) > 1:
        return named_across
    named_column = find(vocabulary.FEATURE, table.words)
    names_samples = find(vocabulary.ID, table.words) is not None or says(vocabulary.PERSON, corner)
    if named_column == 0 or (named_column and not names_samples and is_number(down[0])):
        return False
    if family(across) == "lengths" and family(down) is None:
        return True
    if family(down) == "lengths" and family(across) is None and _rows_form_a_histogram(table):
        return False
    if any(sheet.standard_name(name) in sheet.COLUMNS for name in across):
        return True
    if mostly(vocabulary.SAMPLE_NAME, down) != mostly(vocabulary.SAMPLE_NAME, across):
        return mostly(vocabulary.SAMPLE_NAME, down)
    if names_samples:
        return True
    if len(across) == 1:
        return False
    if table.text_columns(list(range(1, len(table.header)))):
        return True
    raise question(
        f"'{table.file}' does not show whether its rows ('{down[0]}', …) or its columns "
        f"('{across[0]}', …) are the samples.",
        "orientation",
        ORIENTATIONS,
    )


def is_long_form(table: HeadedTable) -> bool:
    """Three columns: a sample, a feature and a value."""
    owner = find(vocabulary.ID, table.words)
    if len(table.header) != 3 or owner is None or find(vocabulary.FEATURE, table.words) is None:
        return False
    has_measure = find(vocabulary.MEASURE, table.words) is not None
    return has_measure or len(table.body.column(owner).unique()) < len(table.body)


def _are_features(names: list[str]) -> bool:
    if mostly(vocabulary.FEATURE_NAME, names):
        return True
    found = family(names)
    if found == "lengths":
        return names[len(names) // 2][:1].isalpha()  # length_100
    return found is not None


def _rows_form_a_histogram(table: HeadedTable) -> bool:
    """Counts at neighbouring lengths are alike; those of neighbouring samples are not."""
    names = plain_names(table.body.column(0)).to_pylist()
    rows = [row for row, name in enumerate(names) if name.isdecimal()]
    rows.sort(key=lambda row: float(names[row]))
    if len(rows) < 10 or float(names[rows[-1]]) > limits.MAX_FRAGMENT_LENGTH:
        return False
    try:
        last = [len(table.header) - 1]
        counts = NumberReader().read(table.body.rows(np.array(rows)), last, table.header)
    except InputError:
        return False
    counts = counts[~np.isnan(counts)]
    return len(counts) >= 10 and bool(np.mean(np.diff(counts) ** 2) < 0.4 * counts.var())
