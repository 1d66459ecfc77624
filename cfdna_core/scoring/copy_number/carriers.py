"""The gains and losses that controls carry unnoticed.

A gain that a few controls share would shift the centre and pass for library bias, and so hide that
gain in later patients. But library bias shows on every chromosome. So each half of the chromosomes
is predicted from the other, robustly, and what stands far from its prediction is somebody's own.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...numerics.intervals import t_quantile
from ...numerics.linalg import principal_directions
from ...numerics.robust import at_least_typical, median, positive_or_nan, robust_sd
from .bins import GenomeBins, evenly
from .library_bias import CAUCHY_WIDTH, ROUNDS, SPREAD_PRIOR

OUTLIER_RATE = 1e-4  # a healthy control's region is taken for a gain or loss this rarely
MAD_EFFICIENCY = 0.37  # of the median absolute deviation, on normal data
MOST_PATTERNS, CONTROLS_PER_PATTERN = 5, 6  # more would begin to fit the carriers by chance
LEAST_WIDTH = 1e-6  # keeps noise-free input solvable
BINS_FOR_PATTERNS = 500  # the few strongest show in any such sample of bins


def carried(deviations: np.ndarray, grid: GenomeBins) -> np.ndarray:
    """In each bin, a control's own change, or 0. `deviations` are log ratios to the controls'
    median, with NaN in the gaps."""
    deviations = deviations.astype(np.float32)  # which halves the time
    own, people = np.zeros(deviations.shape), len(deviations)
    filled, known = np.nan_to_num(deviations), ~np.isnan(deviations)
    total, bins = (np.add.reduceat(x, grid.arm_starts, 1, dtype=float) for x in (filled, known))
    root = np.sqrt(positive_or_nan(bins))
    is_odd = pd.factorize(grid.bins["chromosome"])[0] % 2 == 1
    for half in (is_odd, ~is_odd):
        others, arm = np.flatnonzero(~half), grid.arm_numbers[half]
        others = filled[:, others[evenly(len(others), BINS_FOR_PATTERNS)]]
        count = min(MOST_PATTERNS, people // CONTROLS_PER_PATTERN, others.shape[1])
        design = np.column_stack(
            [np.ones(people), others @ principal_directions(others, count)[1].T]
        )
        # Whole arms first, where a change shows that is too faint for single bins.
        in_arms = _robust_residuals(total / root, design)
        has_change = stands_out(in_arms, people)
        level = np.where(has_change, in_arms / root, 0).astype(np.float32)[:, arm]
        in_bins = _robust_residuals(deviations[:, half] - level, design.astype(np.float32))
        is_own = has_change[:, arm] | stands_out(in_bins, people + SPREAD_PRIOR)
        own[:, half] = np.where(is_own, level + in_bins, 0)
    return own


def _robust_residuals(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Of each column's regression on `design`, under a Cauchy loss."""
    inverse, residuals = np.linalg.pinv(design), values
    for _ in range(ROUNDS):
        width = np.fmax(CAUCHY_WIDTH * robust_sd(residuals), LEAST_WIDTH)
        pull = np.nan_to_num(residuals / (1 + (residuals / width) ** 2))
        residuals = residuals - design @ (inverse @ pull)
    return residuals


def stands_out(scaled: np.ndarray, people: int) -> np.ndarray:
    """A mask of the cells far from their column's median. Columns have about the same noise."""
    distance = np.abs(scaled - median(scaled))
    spread = at_least_typical(robust_sd(distance), 1)
    return distance > t_quantile(1 - OUTLIER_RATE / 2, max(MAD_EFFICIENCY * people, 1)) * spread
