"""Cutting each chromosome arm into stretches of one level, whatever their size.

The cuts minimise the weighted squared error plus a penalty for each cut (optimal partitioning,
Jackson et al. 2005). They are made on the roots of the ratios, whose counting noise is the same at
every copy number. An arm of many bins is first thinned to its likeliest cuts, so that the time
grows only as the bins do.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...numerics import TINY
from .baseline import Baseline, Denoised

# Times the log of the number of bins. The Bayesian information criterion has 2, which real
# plasma's long tails pass too often. One bin in 500 then stands alone from 6 SDs.
PENALTY = 3.0
MOST_EDGES = 32  # in an arm: every edge of 5-Mb bins, and room for 15 events among finer ones


class Segments(NamedTuple):
    """A value per segment of the autosomes and X, sample after sample in genome order."""

    sample: np.ndarray
    arm: np.ndarray
    first: np.ndarray  # the positions of its first and last bins with data
    last: np.ndarray
    bins: np.ndarray
    length: np.ndarray  # in bp, of those bins
    weight: np.ndarray  # their summed precision
    ratio: np.ndarray


def segment(block: Denoised, baseline: Baseline) -> Segments:
    grid, ratios = baseline.grid, np.nan_to_num(block.ratios)
    weights = np.where(np.isnan(block.ratios), 0, baseline.precision)
    # A row for each arm of each sample, padded with bins of no weight.
    sizes = np.diff(grid.arm_starts, append=len(grid.bins))
    offsets = np.arange(sizes.max())
    in_arm = offsets < sizes[:, None]
    rows = np.zeros((2, len(ratios), *in_arm.shape))
    precision = weights / block.noise[:, None] ** 2
    rows[0][:, in_arm], rows[1][:, in_arm] = precision, precision * 2 * (np.sqrt(ratios) - 1)
    totals = np.pad(rows.reshape(2, -1, len(offsets)).cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
    edges, totals = _likeliest_edges(totals)
    is_start = np.zeros((len(edges), len(offsets)), bool)
    starts = _best_starts(totals, PENALTY * np.log(len(grid.bins)))
    np.put_along_axis(is_start, edges[:, :-1], starts, axis=1)

    sample, position = np.nonzero(weights)
    number = is_start.reshape(rows[0].shape)[:, in_arm].cumsum()[weights.ravel() > 0]
    first = np.flatnonzero(np.diff(number, prepend=0))
    bins = np.diff(first, append=len(number))
    length, weight, total = (
        np.add.reduceat(cells, first)
        for cells in (grid.lengths[position], weights[weights > 0], (weights * ratios)[weights > 0])
    )
    arm = np.searchsorted(grid.arm_starts, position[first], "right") - 1
    ends = position[first], position[first + bins - 1]
    return Segments(sample[first], arm, *ends, bins, length, weight, total / weight)


def _likeliest_edges(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At most `MOST_EDGES` of each row, and the running weights and sums at them.

    Each round drops the quarter of the edges whose sides differ least. Only every other edge may
    go, so that two neighbours never go for want of each other.
    """
    edges, turn = np.broadcast_to(np.arange(totals.shape[2]), totals.shape[1:]), 0
    while (count := edges.shape[1]) > MOST_EDGES:
        weight, total = np.diff(totals, axis=2)
        mean = total / np.maximum(weight, TINY)
        left, right = np.s_[:, turn:-1:2], np.s_[:, turn + 1 :: 2]
        shared = weight[left] * weight[right] / np.maximum(weight[left] + weight[right], TINY)
        gain = shared * (mean[left] - mean[right]) ** 2
        going = np.argpartition(gain, count // 4, axis=1)[:, : count // 4]
        is_kept = np.ones(edges.shape, bool)
        np.put_along_axis(is_kept, 2 * going + turn + 1, False, axis=1)
        kept = np.flatnonzero(is_kept).reshape(len(edges), -1)
        edges, totals, turn = edges.take(kept), totals.reshape(2, -1).take(kept, axis=1), 1 - turn
    return edges, totals


def _best_starts(totals: np.ndarray, penalty: float) -> np.ndarray:
    """Which edges of each row begin a segment, by dynamic programming."""
    weights, sums = totals
    score, came_from = np.zeros(weights.shape), np.zeros(weights.shape, int)
    rows, count = np.arange(len(weights)), weights.shape[1]
    for end in range(1, count):
        weight, total = (each[:, end, None] - each[:, :end] for each in (weights, sums))
        options = score[:, :end] + total**2 / np.maximum(weight, TINY)
        came_from[:, end] = options.argmax(axis=1)
        score[:, end] = options[rows, came_from[:, end]] - penalty
    is_start, at = np.zeros((len(rows), count - 1), bool), np.full(len(rows), count - 1)
    while at.any():
        at = came_from[rows, at]
        is_start[rows, at] = True
    return is_start
