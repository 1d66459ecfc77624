"""Which columns of a table with one row per feature hold profiles. None is ever guessed."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ...data.profiles import Profiles
from ...data.questions import question
from ...errors import InputError, listing
from ...numerics.robust import median
from . import summaries, vocabulary
from .options import AS_BEFORE, EVERY_COLUMN, Options
from .table import Table
from .tools import Scale, Tool

FEWEST_ROWS = 10  # below which columns may be alike or unlike by chance
# Most libraries of one table are within this factor of the usual depth. A failed one need not be.
MOST_SPREAD, MOST = 10, 0.75


def value_columns(table: Table, taken: Sequence[int | None], tool: Tool) -> dict[int, Scale]:
    """Those that may hold values, with their scales. A tool's usual one comes first."""
    words = table.words
    columns = [
        column
        for column, word in enumerate(words)
        if column not in taken
        and not table.holds_row_numbers(column)
        and (len(words) == 2 or not vocabulary.DESCRIPTION.fullmatch(word))
    ]
    offered: dict[int, Scale] = {}
    for pattern, scale in tool.values.items():
        matching = table.named_columns([c for c in columns if re.fullmatch(pattern, words[c])])
        offered |= {column: scale for column in matching if column not in offered}
    if not offered:
        raise InputError(
            f"'{table.file}' describes features ({listing(table.header, 7)}) but holds no profile. "
            "If it is a table of bins or a blacklist, load it as annotation.",
            "Use read_annotation and gc= (--gc), or read_blacklist and blacklist= (--blacklist).",
        )
    # If all are text, reading them says where.
    text = table.text_columns(list(offered))
    return {column: scale for column, scale in offered.items() if column not in text} or offered


def chosen(table: Table, columns: Sequence[int], wanted: str | None, *more: str) -> int:
    """The user's choice among several. The question offers them, and `more`."""
    names = {table.header[column]: column for column in sorted(columns)}
    if len(names) == 1:
        return columns[0]
    for spell in (str, vocabulary.folded) if wanted else ():
        if found := [names[name] for name in names if spell(name) == spell(wanted or "")]:
            return found[0]
    doubt = f"has no column '{wanted}'" if wanted else "has several columns of values"
    rows = [table.row(row) for row in range(min(len(table), 2))]
    lines = (" ".join(row)[:120] for row in [table.header] * (not table.headless) + rows)
    raise question(
        f"'{table.file}' {doubt}. It starts {listing(lines)}.", "column", [*names, *more]
    )


def is_measure(name: str) -> bool:
    return vocabulary.says(vocabulary.MEASURE, name) or bool(re.match(summaries.POSSIBLE, name))


def are_samples(profiles: Profiles, options: Options) -> bool:
    """Whether these columns are plainly samples, and not several measures of one."""
    ids = profiles.table.index.tolist()
    if options.column in (EVERY_COLUMN, AS_BEFORE) or set(options.sample_ids).intersection(ids):
        return True
    if all(map(is_measure, ids)) or any(vocabulary.says(vocabulary.MEASURE, x) for x in ids):
        return False
    if vocabulary.mostly(vocabulary.SAMPLE_NAME, ids):
        return True
    # Tools name their measures in words, where labs number their samples.
    is_binned = vocabulary.family(profiles.table.columns[:5].tolist()) == "bins"
    if is_binned and all(re.fullmatch(r"\D{3,}", name) for name in ids):
        return False
    return profiles.table.shape[1] < FEWEST_ROWS or _are_alike(np.nan_to_num(profiles.values))


def _are_alike(values: np.ndarray) -> bool:
    """Samples have values of one sort and size. Measures seldom do."""
    size = np.abs(values).mean(axis=1)
    typical = median(size) if len(size) > 2 else size.max()
    is_usual = (size * MOST_SPREAD >= typical) & (size <= typical * MOST_SPREAD)
    for trait in ((values % 1 > 0).any(axis=1), (values < 0).any(axis=1)):
        is_usual &= trait == (trait.mean() > 0.5)
    return is_usual.mean() >= MOST
