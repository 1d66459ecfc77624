"""Telling whether a table's rows are samples or features.

The orientation is settled by the first of these that applies:

1. Names of bins, motifs or lengths such as `length_100` on one side.
2. The sample sheet's ids (`sample_ids=`) on one side.
3. A first header cell such as `feature` or `gene`, or label columns such as `condition`.
4. Numbers on one side with a histogram along them, or names such as `S1` on one side.
5. A first header cell such as `sample_id`, unless it is the columns that repeat one profile.
"""

from __future__ import annotations

import numpy as np

from ... import limits
from ...data import sheet
from ...data.features import LENGTH
from ...data.questions import question
from ...errors import InputError
from . import vocabulary
from .by_sample import lacks_ids
from .numeric import NumberReader
from .options import ORIENTATIONS, SAMPLES_IN_ROWS, Options
from .table import PROBED_ROWS, Table
from .vocabulary import family, find, is_number, mostly, plain_name, says

FEWEST = 10  # values, below which their pattern may be chance
SMOOTH_BELOW = 0.4  # squared steps over the variance: 2 for noise, and near 0 for a histogram
FAR_MORE = 3  # times the spread


def has_samples_in_rows(table: Table, options: Options) -> bool:
    if table.coordinates or table.headless or is_long_form(table):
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
    if len(table) == 1 and lacks_ids(table):
        return True
    if options.orientation is not None:
        return options.orientation == SAMPLES_IN_ROWS
    across = [plain_name(name) for name in table.header[1:]]
    down = list(map(plain_name, table.column(0, PROBED_ROWS)))
    shown = _shown_by_names(table, across, down, set(options.sample_ids))
    if shown is None:
        shown = _shown_by_layout(table, across, down, options)
    if shown is None:
        raise question(
            f"'{table.file}' does not show whether its rows ('{down[0]}', …) or its columns "
            f"('{across[0]}', …) are the samples.",
            "orientation",
            ORIENTATIONS,
        )
    return shown


def _shown_by_names(
    table: Table, across: list[str], down: list[str], sample_ids: set[str]
) -> bool | None:
    """True if the names show that the rows are samples, False for the columns, else None."""
    named_across, named_down = (_are_features(names) for names in (across, down))
    if named_across != named_down and len(across if named_across else down) > 1:
        return named_across
    listed_across, listed_down = (_are_listed(names, sample_ids) for names in (across, down))
    # Numbers down the side may only count the rows, beside a column of ids.
    if listed_across != listed_down and not find(vocabulary.SAMPLE, table.words):
        return listed_down
    named_column = find(vocabulary.FEATURE, table.words)
    if named_column == 0 or (named_column and not _names_samples(table) and is_number(down[0])):
        return False
    if any(sheet.standard_name(name) in sheet.COLUMNS for name in across):
        return True
    return None


def _shown_by_layout(
    table: Table, across: list[str], down: list[str], options: Options
) -> bool | None:
    """Bare numbers may be ids as well as lengths, so they count only over a histogram."""
    numbers = NumberReader(options.decimal)
    numbered_across, numbered_down = (family(names) == "lengths" for names in (across, down))
    if numbered_down and not numbered_across:
        last = numbers.probe(table, [len(across)])
        if _is_histogram(list(map(plain_name, table.column(0))), last[:, 0]):
            return False
    if mostly(vocabulary.SAMPLE_NAME, down) != mostly(vocabulary.SAMPLE_NAME, across):
        return mostly(vocabulary.SAMPLE_NAME, down)
    if len(across) == 1:
        return _names_samples(table)
    columns = list(range(1, len(table.header)))
    if table.text_columns(columns):
        return True
    if numbered_across and _is_histogram(across, numbers.probe(table.rows(slice(1)), columns)[0]):
        return True
    # A table that is turned on its side keeps its corner, so the values must not belie it.
    corner = numbers.probe(table.rows(slice(PROBED_ROWS)), columns[:PROBED_ROWS])
    return True if _names_samples(table) and not _columns_are_alike(corner) else None


def is_long_form(table: Table) -> bool:
    """Three columns: a sample, a feature and a value."""
    owner = find(vocabulary.ID, table.words)
    if len(table.header) != 3 or owner is None or find(vocabulary.FEATURE, table.words) is None:
        return False
    has_measure = find(vocabulary.MEASURE, table.words) is not None
    return has_measure or len(set(table.column(owner))) < len(table)


def _are_features(names: list[str]) -> bool:
    if mostly(vocabulary.FEATURE_NAME, names):
        return True
    found = family(names)
    if found == "lengths":
        return names[len(names) // 2][:1].isalpha()  # length_100
    return found is not None


def _names_samples(table: Table) -> bool:
    return find(vocabulary.ID, table.words) is not None or says(vocabulary.PERSON, table.header[0])


def _are_listed(names: list[str], sample_ids: set[str]) -> bool:
    """One name is enough, unless it is a number, which a length may equal by chance."""
    listed = sample_ids.intersection(names)
    return len(listed) > len(names) / 2 or not all(map(str.isdecimal, listed))


def _is_histogram(names: list[str], counts: np.ndarray) -> bool:
    """Counts at neighbouring lengths are alike, and rise to a peak. Samples do neither."""
    found = map(LENGTH.fullmatch, names)
    lengths = np.array([float(match[1]) if match else np.nan for match in found])
    known = ~np.isnan(lengths + counts)
    counts = counts[known][lengths[known].argsort()]
    if len(counts) < FEWEST or lengths[known].min() > limits.MAX_FRAGMENT_LENGTH:
        return False
    is_smooth = np.mean(np.diff(counts) ** 2) < SMOOTH_BELOW * counts.var()
    return bool(is_smooth and counts.max() > 2 * counts.min())


def _columns_are_alike(values: np.ndarray) -> bool:
    """Whether the columns repeat one profile, as samples do and features do not."""
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) < FEWEST or values.shape[1] < FAR_MORE:
        return False
    down, across = values.mean(axis=1), values.mean(axis=0)
    rest = values - down[:, None] - across
    return bool(down.std() > FAR_MORE * max(across.std(), rest.std() / 2))
