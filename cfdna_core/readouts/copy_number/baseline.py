"""What each bin looks like in controls, with or without one donor, and log ratios to it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...numerics.robust import IQR_PER_SD, MAD_PER_SD, at_least_typical, median

MIN_COVERAGE = 0.2  # of the median; under it a bin is mostly gap or repeat
MAX_SPREAD = 4.0  # times the typical bin's
SPREAD_PRIOR = 20  # the typical spread counts as this many controls in each bin's estimate
MIN_NOISE = 1e-4


@dataclass(frozen=True, eq=False)
class Baseline:
    """Log coverage per bin: one row for all samples, or one row each. NaN marks unusable bins."""

    centre: np.ndarray
    spread: np.ndarray
    count: np.ndarray  # a column: how many controls each row rests on

    @classmethod
    def flat(cls, bins: int) -> Baseline:
        """What stands in for a panel where there is none."""
        return cls(np.zeros((1, bins)), np.ones((1, bins)), np.full((1, 1), np.inf))

    def log_ratios(self, values: np.ndarray, bins: slice) -> np.ndarray:
        """Natural log ratios, centred on each sample's median."""
        ratios = log_coverage(values[:, bins]) - self.centre[:, bins]
        return ratios - median(ratios, axis=1)[:, None]

    def precision(self, bins: slice) -> np.ndarray:
        """Each bin's inverse variance, relative to the typical bin's."""
        spread = self.spread[:, bins]
        return np.nan_to_num((median(spread, axis=1)[:, None] / spread) ** 2)


class SortedControls:
    """Each bin's values in order, which gives exact quartiles without any donor at little cost."""

    def __init__(self, values: np.ndarray) -> None:
        self._logs = log_coverage(values)
        self._known = (~np.isnan(self._logs)).sum(axis=0)
        self._sorted = np.sort(np.pad(self._logs, ((0, 1), (0, 0)), constant_values=np.nan), axis=0)

    def without(self, left_out: list[np.ndarray]) -> Baseline:
        """One row for each list of controls to leave out."""
        return Baseline(*(np.array(part) for part in zip(*map(self._without, left_out))))

    def _without(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[int]]:
        count, removed = len(self._logs) - len(rows), np.sort(self._logs[rows], axis=0)
        known = self._known - (~np.isnan(removed)).sum(axis=0)
        position = np.array([[0.25], [0.5], [0.75]]) * np.maximum(known - 1, 0)
        ranks = np.array([np.floor(position), np.ceil(position)], int)
        bins = np.arange(len(known))
        for value in removed:  # each value removed at or under a rank moves that rank up by one
            ranks += value <= self._sorted[ranks, bins]
        below, above = self._sorted[ranks, bins]
        low, centre, high = below + (above - below) * (position - np.floor(position))

        usable = (2 * known >= count) & (centre > np.log(MIN_COVERAGE))
        variance = np.where(usable, ((high - low) / IQR_PER_SD) ** 2, np.nan)
        typical = at_least_typical(np.zeros(1) + median(variance))
        variance = (known * variance + SPREAD_PRIOR * typical) / (known + SPREAD_PRIOR)
        usable &= variance < MAX_SPREAD**2 * typical
        centre, spread = np.where(usable, [centre, np.sqrt(variance)], np.nan)
        return centre, spread, [count]


def log_coverage(values: np.ndarray) -> np.ndarray:
    """A bin without reads is a dropout, not a deletion: normal DNA is always there to fill it."""
    return np.log(np.where(values > 0, values, np.nan))


def noise_of(log_ratios: np.ndarray) -> np.ndarray:
    """Each row's SD per bin, from differences of neighbours, which copy number barely touches."""
    # Missing cells go to the end, so that the bins on either side of a gap become neighbours.
    closed = np.take_along_axis(log_ratios, np.isnan(log_ratios).argsort(1, kind="stable"), 1)
    steps = np.abs(np.diff(closed, axis=1, append=np.nan))
    return np.fmax(median(steps, axis=1) / (MAD_PER_SD * np.sqrt(2)), MIN_NOISE)
