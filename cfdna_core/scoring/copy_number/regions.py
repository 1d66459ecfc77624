"""Chromosomes and arms, and what a sample's segments add up to in each."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...numerics.robust import positive_or_nan
from .bins import GenomeBins, run_starts
from .segments import Segments

Z_LIMIT = 3.0  # the convention of prenatal screening
SHOWS_Z = Z_LIMIT + 1.645  # a change this large passes the limit 95% of the time
TRISOMIES = ("13", "18", "21")  # the chromosomes that it is for, with X
# To name any other change. docs/benchmarks.md has how often a healthy genome passes it somewhere.
NAMED_Z = 4.5
LONGEST_FOCAL = 10_000_000  # bp; a karyotype would show a longer change


class Regions:
    """The chromosomes of a grid, then its arms."""

    def __init__(self, grid: GenomeBins) -> None:
        arms = grid.arms.iloc[grid.arm_starts].tolist()
        parents = np.array([arm[:-1] for arm in arms])
        parent_numbers, chromosomes = pd.factorize(parents)
        self.names = np.array([*chromosomes, *arms])
        self.chromosome = np.array([*chromosomes, *parents])
        self.is_arm = np.arange(len(self.names)) >= len(chromosomes)
        self.autosomal = np.char.isdigit(self.chromosome)
        self.autosomal_arms = self.autosomal & self.is_arm
        self.longest_focal = max(LONGEST_FOCAL, grid.width)
        self._arm_starts = grid.arm_starts
        # For each arm, the numbers of its chromosome and of itself.
        self.of_arm = np.array([parent_numbers, np.flatnonzero(self.is_arm)])

    def of(self, cells: np.ndarray, name: str) -> np.ndarray:
        """The last axis at one region; NaN if the grid lacks it."""
        found = np.flatnonzero(self.names == name)
        return cells[..., found[0]] if found.size else np.full(cells.shape[:-1], np.nan)

    def over_bins(self, cells: np.ndarray) -> np.ndarray:
        """The last axis, summed in each region."""
        arms = np.add.reduceat(cells, self._arm_starts, axis=-1)
        return np.concatenate([np.add.reduceat(arms, run_starts(self.of_arm[0]), -1), arms], -1)

    def over_segments(self, segments: Segments, values: np.ndarray, samples: int) -> np.ndarray:
        """Samples × regions: the sum of a value per segment."""
        totals = np.zeros((samples, len(self.names)))
        for region in self.of_arm[:, segments.arm]:
            np.add.at(totals, (segments.sample, region), values)
        return totals

    def waves(self, length: np.ndarray, arm_length: np.ndarray) -> np.ndarray:
        """How many times its arm's excess variance a stretch has. The excess comes in waves about
        as long as a focal event, which a whole arm averages."""
        return np.maximum(arm_length / np.maximum(length, self.longest_focal), 1)

    def is_broad(self, segments: Segments, noise: np.ndarray) -> np.ndarray:
        """Which segments are longer than a focal event, or lie at the level of most of their arm,
        which may be short or cut up by variants. `noise` is each sample's."""
        arm = segments.sample * len(self.names) + segments.arm
        ratio, length = segments.ratio, segments.length
        whole, order = np.bincount(arm, length), np.lexsort((ratio, arm))
        middle = order[np.searchsorted(length[order].cumsum(), (whole.cumsum() - whole / 2)[arm])]
        unit = noise[segments.sample] * np.sqrt(1 / segments.weight + 1 / segments.weight[middle])
        is_alike = np.abs(ratio - ratio[middle]) < Z_LIMIT * unit
        shared = np.bincount(arm, length * is_alike)[arm]
        is_most = is_alike & (2 * shared > whole[arm]) & (shared >= LONGEST_FOCAL)
        return is_most | (length > self.longest_focal)

    def levels(
        self, segments: Segments, is_counted: np.ndarray, samples: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each region's mean ratio over the segments that count, or over all where none does, and
        the weight behind it. Both are NaN where it has no data."""
        values = segments.weight, segments.weight * segments.ratio
        everything, counted = (
            np.array([self.over_segments(segments, each * mask, samples) for each in values])
            for mask in (True, is_counted)
        )
        weight, total = np.where(counted[0] > 0, counted, everything)
        weight = positive_or_nan(weight)
        return total / weight, weight
