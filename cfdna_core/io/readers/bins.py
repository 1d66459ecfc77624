"""A table's genomic bins: their edges and annotation, and intervals that are no bins."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ...data.features import bin_name
from ...data.profiles import Profiles, require_within_limits
from ...errors import InputError
from . import vocabulary
from .numeric import NumberReader
from .table import Table

PROBED_FRAGMENTS = 10_000  # of a file that may list millions
FRAGMENTS_BELOW = 1000  # bp; the median cell-free fragment is far shorter
HIGHEST_MAPPING_QUALITY = 255
# Many reads have an aligner's top quality, and many of a deep sample overlap. Depths over
# target regions reach their maximum once or twice, and the regions lie apart.
TELLING_SHARE = 0.25


def bin_edges(table: Table, decimal: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Without a column of ends, the bins are as wide as the usual step between their starts."""
    starts, *ends = NumberReader(decimal).whole(table, table.coordinates[1:], "start or end")
    if not ends and (steps := np.diff(starts))[steps > 0].size:
        step = int(np.median(steps[steps > 0]))
        return starts, starts + step - (starts[0] % step == 1)
    if not ends or (ends[0] < starts).any():
        raise table.refusal(
            (ends[0] < starts).argmax() if ends else 0,
            "has no end after its start. The columns must be chromosome, start and end.",
        )
    return starts, ends[0]


def bin_names(chromosomes: Iterable[str], starts: np.ndarray, ends: np.ndarray) -> list[str]:
    return list(map(bin_name, chromosomes, starts.tolist(), ends.tolist()))


def embedded_annotation(table: Table, numbers: NumberReader) -> pd.DataFrame:
    columns = {
        name: table.column(column)
        if name == "arm"
        else as_shares(numbers.read(table, [column])[:, 0])
        for name, column in vocabulary.annotation_columns(table.words).items()
    }
    return pd.DataFrame(columns, range(len(table)))


def as_shares(values: np.ndarray) -> np.ndarray:
    """GC or mappability from 0 to 1. Tools write -1 for unknown, and some write percentages."""
    values = np.where(values < 0, np.nan, values)
    return values / 100 if (values > 1.5).any() else values


def refuse_fragments(table: Table) -> None:
    table = table.rows(slice(PROBED_FRAGMENTS))
    starts, ends = bin_edges(table)
    typical = np.median(widths := ends - starts)
    if len(widths) < 3 or typical >= FRAGMENTS_BELOW or np.mean(widths == typical) > 0.5:
        return
    overlap = np.mean((starts[1:] >= starts[:-1]) & (starts[1:] < ends[:-1] - 1))
    are_apart = np.mean(starts[1:] == ends[:-1]) < 0.5  # a bedGraph's intervals touch
    others = (NumberReader().probe(table, [column]) for column in range(3, len(table.header)))
    if overlap > TELLING_SHARE or (are_apart and any(map(_are_mapping_qualities, others))):
        raise InputError(
            f"'{table.file}' lists single fragments, not a profile. Count them first, with the "
            "command extract or with FinaleToolkit."
        )


def _are_mapping_qualities(scores: np.ndarray) -> bool:
    is_common = (scores == scores.max()).sum() > max(1, TELLING_SHARE * len(scores))
    return is_common and 0 < scores.max() <= HIGHEST_MAPPING_QUALITY and not (scores % 1).any()


def on_even_bins(file: Profiles, table: Table) -> Profiles:
    """bamCoverage merges neighbours of equal value, so that each sample has a grid of its own."""
    starts, ends = bin_edges(table)
    step = np.gcd.reduce(starts)
    slide = ((starts[1:] > starts[:-1]) & (starts[1:] < ends[:-1])).any()
    if slide or not (ends - starts == step).any() or not (ends - starts > step).any() or step <= 1:
        return file
    counts = -((starts - ends) // step)  # rounded up, since a chromosome's last bin is short
    require_within_limits(1, int(counts.sum()), f"'{table.file}'")
    rows = np.repeat(np.arange(len(starts)), counts)
    first = starts[rows] + step * (np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows])
    chromosomes = (name.rpartition(":")[0] for name in file.table.columns[rows])
    names = bin_names(chromosomes, first, np.minimum(first + step, ends[rows]))
    note = f"Merged neighbours were split into bins of {step:,} bp."
    return replace(file, table=file.table.iloc[:, rows].set_axis(names, axis=1), notes=(note,))
