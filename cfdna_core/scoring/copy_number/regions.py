"""Coverage per chromosome and arm, and how far it strays among controls."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...numerics import TINY
from .baseline import MOST_IN_SDS, Baseline, Denoised
from .bins import GenomeBins, run_starts

Z_LIMIT = 3.0  # the convention of prenatal screening
NOMINAL_RATE = 0.0027  # of |z| > 3 in a normal distribution
FEMALE, MALE = 0, 1
NEUTRAL_SHARE = (0.2, 0.8)  # of the genome, by level: a fifth may be gained, and a fifth lost
LEAST_VARIANCE = 0.5  # of the controls': however deep a sample is, the rest is not counting


class Measures(NamedTuple):
    """Samples × regions: coverage over the expected, and the variance that counting gives it."""

    level: np.ndarray
    counting: np.ndarray
    leverage: np.ndarray  # a column


@dataclass(frozen=True, eq=False)
class Norms:
    """What to expect of a new healthy sample, as sexes × regions."""

    centre: np.ndarray
    spread: np.ndarray
    counting: np.ndarray  # the controls' typical `Measures.counting`
    counted: np.ndarray  # the share of the variance that follows it
    degrees: np.ndarray  # of freedom behind the spread

    def unit(self, measures: Measures, sex: np.ndarray) -> np.ndarray:
        """The deviation that is worth one z for each sample.

        The counting part of the spread follows the sample's own depth. The result is widened so
        that Student's t, and not the normal curve, has the nominal rate beyond 3.
        """
        depth = 1 + self.counted[sex] * (measures.counting / self.counting[sex] - 1)
        variance = np.maximum(depth, LEAST_VARIANCE) * (1 + measures.leverage)
        widening = t_limit(self.degrees, NOMINAL_RATE) / Z_LIMIT
        return (self.spread * widening)[sex] * np.sqrt(variance)


class Regions:
    """The chromosomes of a grid, then its arms."""

    def __init__(self, grid: GenomeBins) -> None:
        self._grid = grid
        arms = grid.arms.iloc[grid.arm_starts].tolist()
        parents = np.array([arm[:-1] for arm in arms])
        self._first_arms = run_starts(parents)
        self.names = np.array([*parents[self._first_arms], *arms])
        self.chromosome = np.array([*parents[self._first_arms], *parents])
        self.is_arm = np.arange(len(self.names)) >= len(self._first_arms)
        self.autosomal = np.char.isdigit(self.chromosome)

    def of(self, cells: np.ndarray, name: str) -> np.ndarray:
        """The last axis at one region; NaN if the grid lacks it."""
        found = np.flatnonzero(self.names == name)
        return cells[..., found[0]] if found.size else np.full(cells.shape[:-1], np.nan)

    def measure(self, sample: Denoised, baseline: Baseline) -> Measures:
        """Focal events take no part."""
        grid, ratios, noise = self._grid, sample.ratios, sample.noise[:, None]
        middle, focal = sample.arm_levels, sample.focal
        clipped = np.clip(ratios, middle - MOST_IN_SDS * noise, middle + MOST_IN_SDS * noise)
        ratios = np.where(grid.on_y, ratios, clipped)

        weights = np.where(np.isnan(ratios) | focal.mask(ratios.shape), 0, np.exp(baseline.centre))
        size = self._sums(weights)
        size[size == 0] = np.nan
        level = self._sums(np.nan_to_num(ratios) * weights) / size
        whole = self.autosomal & ~self.is_arm
        level /= _trimmed_mean(level[:, whole], np.nan_to_num(size[:, whole]))
        leverage = baseline.bias.leverage(sample.strengths)[:, None]
        return Measures(level, noise**2 / size, leverage)

    def _sums(self, cells: np.ndarray) -> np.ndarray:
        arms = np.add.reduceat(cells, self._grid.arm_starts, axis=1)
        return np.hstack([np.add.reduceat(arms, self._first_arms, axis=1), arms])


def _trimmed_mean(levels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The mean over the middle of the genome, so that a trisomy does not sink the rest."""
    (low, high), order = NEUTRAL_SHARE, levels.argsort(axis=1)
    total = np.maximum(sizes.sum(axis=1, keepdims=True), TINY)
    reach = np.take_along_axis(sizes, order, 1).cumsum(axis=1) / total
    shares = np.diff(np.clip(reach, low, high), axis=1, prepend=low) / (high - low)
    mean = np.nansum(shares * np.take_along_axis(levels, order, 1), axis=1, keepdims=True)
    return np.where(mean > 0, mean, np.nan)


def t_limit(degrees: np.ndarray, rate: float) -> np.ndarray:
    """The |t| that is exceeded at this rate."""
    from scipy.special import stdtrit

    return stdtrit(degrees, 1 - rate / 2)
