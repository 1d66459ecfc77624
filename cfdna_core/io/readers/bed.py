"""What the intervals of a BED file show: single fragments, or bins that were merged."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...data.profiles import require_within_limits
from ...errors import InputError
from .file_profiles import FileProfiles, bin_names
from .numeric import plain_names
from .table import HeadedTable

PROBED_ROWS = 10_000  # of a file that may list millions of fragments
FRAGMENTS_BELOW = 1000  # bp; the median cell-free fragment is far shorter
HIGHEST_MAPPING_QUALITY = 255
# Many reads have an aligner's top quality, and many of a deep sample overlap. Depths over
# target regions reach their maximum once or twice, and the regions lie apart.
TELLING_SHARE = 0.25


def refuse_fragments(table: HeadedTable, edges: np.ndarray, columns: list[int]) -> None:
    """`columns` are those that might hold values."""
    starts, ends = edges.T
    widths = ends - starts
    typical = np.median(widths)
    if len(widths) < 3 or typical >= FRAGMENTS_BELOW or np.mean(widths == typical) > 0.5:
        return
    overlap = np.mean((starts[1:] >= starts[:-1]) & (starts[1:] < ends[:-1] - 1))
    are_apart = np.mean(starts[1:] == ends[:-1]) < 0.5  # a bedGraph's intervals touch
    has_qualities = any(_are_mapping_qualities(table.body.column(column)) for column in columns)
    if overlap > TELLING_SHARE or (are_apart and has_qualities):
        raise InputError(
            f"'{table.file}' lists single fragments, not a profile. Count them first: by length "
            "with FinaleToolkit's frag-length-bins, or by bin with bedtools coverage."
        )


def _are_mapping_qualities(cells: pa.Array) -> bool:
    texts = plain_names(cells[:PROBED_ROWS]).to_pylist()
    if not all(map(str.isdecimal, texts)):
        return False
    scores = list(map(int, texts))
    top = max(scores)
    is_common = scores.count(top) > max(1, TELLING_SHARE * len(scores))
    return 0 < top <= HIGHEST_MAPPING_QUALITY and is_common


def on_even_bins(file: FileProfiles, chromosomes: pa.Array, edges: np.ndarray) -> FileProfiles:
    """bamCoverage merges neighbours of equal value, so that each sample has a grid of its own."""
    starts, ends = edges.T
    step = np.gcd.reduce(starts)
    if not (ends - starts == step).any() or not (ends - starts > step).any() or step <= 1:
        return file
    if ((starts[1:] > starts[:-1]) & (starts[1:] < ends[:-1])).any():  # sliding windows
        return file
    counts = -((starts - ends) // step)  # rounded up, since a chromosome's last bin is short
    require_within_limits(len(file.ids), int(counts.sum()), f"'{file.name}'")
    rows = np.repeat(np.arange(len(starts)), counts)
    within = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    first = starts[rows] + step * within
    return replace(
        file,
        features=bin_names(chromosomes.take(rows), first, np.minimum(first + step, ends[rows])),
        values=file.values[:, rows],
        notes=(*file.notes, f"Merged neighbours were split into bins of {step:,} bp."),
        value_lines=None,
    )
