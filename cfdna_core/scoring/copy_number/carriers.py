"""The gains and losses that controls carry unnoticed.

An arm that a few controls gained would shift the centre and pass for library bias, and so hide
that gain in later patients. Library bias also shows within arms, where a gained arm does not. So
each arm's level is regressed on that, robustly, and what stands far out is somebody's own.
"""

from __future__ import annotations

import numpy as np

from ...numerics.linalg import principal_directions
from ...numerics.robust import MAD_PER_SD, at_least_typical, median
from .bins import GenomeBins, evenly
from .library_bias import CAUCHY_WIDTH, ROUNDS

OUTLIER_RATE = 1e-4  # a healthy control's region is taken for a gain or loss this rarely
MAD_EFFICIENCY = 0.37  # of the median absolute deviation, on normal data
MOST_PATTERNS, CONTROLS_PER_PATTERN = 5, 6  # more would begin to fit the carriers by chance
BINS_FOR_PATTERNS = 500  # the few strongest show in any such sample of bins


def carried(deviations: np.ndarray, grid: GenomeBins) -> np.ndarray:
    """In each bin, a control's own change of that arm, or 0. `deviations` are log ratios to the
    controls' median, with NaN in the gaps."""
    known, filled = ~np.isnan(deviations), np.nan_to_num(deviations)
    total, bins = (np.add.reduceat(x, grid.arm_starts, 1, dtype=float) for x in (filled, known))
    levels = total / np.maximum(bins, 1)
    within = np.where(known, filled - levels[:, grid.arm_numbers], 0)
    within = within[:, evenly(within.shape[1], BINS_FOR_PATTERNS)]
    within /= at_least_typical(within.std(axis=0))
    _, patterns = principal_directions(
        within, min(MOST_PATTERNS, len(levels) // CONTROLS_PER_PATTERN)
    )
    design = np.column_stack([np.ones(len(levels)), within @ patterns.T])

    residuals = levels = levels - median(levels, axis=1)[:, None]
    for _ in range(ROUNDS):
        spread = at_least_typical(median(np.abs(residuals)) / MAD_PER_SD)
        weighted = design.T / (1 + (residuals / spread / CAUCHY_WIDTH) ** 2).T[:, None]
        slopes = np.linalg.pinv(weighted @ design) @ weighted @ levels.T[..., None]
        residuals = levels - design @ slopes[..., 0].T
    is_own = stands_out(
        np.where(bins > 0, residuals * np.sqrt(bins), np.nan), len(levels) - len(patterns)
    )
    return np.where(is_own, residuals, 0)[:, grid.arm_numbers]


def stands_out(scaled: np.ndarray, people: int) -> np.ndarray:
    """A mask of the cells far from their column's median. Columns have about the same noise."""
    distance = np.abs(scaled - median(scaled))
    spread = np.fmax(median(distance), median(distance.ravel())) / MAD_PER_SD
    return distance > t_limit(max(MAD_EFFICIENCY * people, 1), OUTLIER_RATE) * spread


def t_limit(degrees: float, rate: float) -> float:
    """The |t| that is exceeded at this rate."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 1 - rate / 2))
