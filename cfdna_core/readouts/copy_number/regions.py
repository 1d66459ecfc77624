"""Coverage per chromosome and arm, and how far it strays among controls."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...numerics.robust import MAD_PER_SD, median
from .bins import GenomeBins, run_starts

Z_LIMIT = 3.0
NOMINAL_RATE = 0.0027  # of |z| > 3 in a normal distribution
FEMALE, MALE = 0, 1
MALE_X = 0.75  # X coverage under this means one copy
MALE_FETUS_Y = 0.01  # Y coverage this far over the women's background: a fetal fraction of 2%
OUTLIER_RATE = 1e-4


@dataclass(frozen=True, eq=False)
class Measures:
    """Samples × regions: coverage over the expected, and the variance that counting gives it."""

    level: np.ndarray
    counting: np.ndarray
    sex: np.ndarray


@dataclass(frozen=True, eq=False)
class Norms:
    """The controls' statistics. The last axis is regions; the one before is sexes or samples."""

    centre: np.ndarray
    spread: np.ndarray
    counting: np.ndarray
    count: np.ndarray

    @classmethod
    def from_sums(cls, sums: np.ndarray) -> Norms:
        """From sums over controls of what `Regions.contributions` gives."""
        count, total, squares, counting = sums
        count = np.where(count > 1.999, count, np.nan)
        variance = (squares - total**2 / count) / (count - 1)
        return cls(total / count, np.sqrt(np.maximum(variance, 1e-12)), counting / count, count)

    def unit(self, measures: Measures) -> np.ndarray:
        """The deviation that is worth one z for each sample, given norms with a row for each.

        The counting part of the spread follows the sample's own depth. The result is widened so
        that Student's t, and not the normal curve, has the nominal rate beyond 3.
        """
        counted = np.minimum(self.counting / self.spread**2, 1)
        depth = np.maximum(1 + counted * (measures.counting / self.counting - 1), 0.5)
        widening = _t_limit(self.count - 1, NOMINAL_RATE) / Z_LIMIT
        return self.spread * np.sqrt(depth * (1 + 1 / self.count)) * widening


class Regions:
    """The chromosomes of a grid, then its arms."""

    def __init__(self, grid: GenomeBins) -> None:
        self._grid = grid
        self._arm_starts = run_starts(grid.arms)
        arms = grid.arms.iloc[self._arm_starts].tolist()
        parents = np.array([arm[:-1] for arm in arms])
        self._first_arms = run_starts(parents)
        self.names = np.array([*parents[self._first_arms], *arms])
        self.chromosome = np.array([*parents[self._first_arms], *parents])
        self.is_arm = np.arange(len(self.names)) >= len(self._first_arms)
        self.autosomal = np.char.isdigit(self.chromosome)

    def measure(
        self, values: np.ndarray, centre: np.ndarray, noise: np.ndarray, controls: np.ndarray
    ) -> Measures:
        """`centre` is the whole panel's, and cancels out of z. `noise` is each sample's SD per
        bin about the median of so many `controls`, which leave its own donor out."""
        grid, scatter = self._grid, noise[:, None]
        # Y has no expected coverage in women, and there a zero is a measurement.
        expected = np.where(grid.on_y, 1, np.exp(centre))
        ratios = np.where((values > 0) | grid.on_y, values, np.nan) / expected
        for arm in np.split(ratios, self._arm_starts[1:], axis=1)[: self._arms_before_y]:
            middle = median(arm, axis=1)[:, None]
            np.clip(arm, middle - 5 * scatter, middle + 5 * scatter, out=arm)
        weights = np.where(np.isnan(ratios), 0, expected)
        size = self._sums(weights)
        size[size == 0] = np.nan
        level = self._sums(np.nan_to_num(ratios) * weights) / size
        whole = self.autosomal & ~self.is_arm
        level /= _trimmed_mean(level[:, whole], np.nan_to_num(size[:, whole]))
        variance = scatter**2 / (1 + np.pi / 2 / controls)  # less the error of the median
        return Measures(level, variance / size, _sexes(values, grid))

    def contributions(self, controls: Measures, people: np.ndarray) -> np.ndarray:
        """What each control adds to the norms: 4 × controls × sexes × regions.

        A donor counts once, however many samples she gave. Autosomes pool the sexes.
        """
        member = self.autosomal | (controls.sex[:, None] == [FEMALE, MALE])[..., None]
        member[self._carry_a_boy(controls), FEMALE] &= self.autosomal
        level = np.where(member, controls.level[:, None], np.nan)
        # A control with an unnoticed trisomy must not hide everybody else's.
        distance = np.abs(level - median(level))
        degrees = np.maximum(0.37 * (~np.isnan(level)).sum(axis=0), 1)  # the MAD's efficiency
        fence = _t_limit(degrees, OUTLIER_RATE) * median(distance) / MAD_PER_SD
        member = distance <= np.where(fence > 0, fence, np.inf)
        _, person, samples = np.unique(people, return_inverse=True, return_counts=True)
        terms = np.broadcast_arrays(1, level, level**2, controls.counting[:, None])
        return np.where(member, terms, 0) / samples[person, None, None]

    @property
    def _arms_before_y(self) -> int:
        return int((self.is_arm & (self.chromosome != "Y")).sum())

    def _carry_a_boy(self, controls: Measures) -> np.ndarray:
        y = np.nansum(controls.level[:, self.names == "Y"], axis=1)
        women = controls.sex == FEMALE
        return women & (y > np.quantile(y[women], 0.1) + MALE_FETUS_Y) if women.any() else women

    def _sums(self, cells: np.ndarray) -> np.ndarray:
        arms = np.add.reduceat(cells, self._arm_starts, axis=1)
        return np.hstack([np.add.reduceat(arms, self._first_arms, axis=1), arms])


def _sexes(values: np.ndarray, grid: GenomeBins) -> np.ndarray:
    """`MALE` where prepared coverage shows one X, or failing X a whole Y; otherwise `FEMALE`."""
    if grid.on_x.any():
        return (median(values[:, grid.on_x], axis=1) < MALE_X).astype(int)
    if grid.on_y.any():
        return (median(values[:, grid.on_y], axis=1) > 0.25).astype(int)
    return np.full(len(values), FEMALE)


def _trimmed_mean(levels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The mean over the middle 60% of the genome, so that a trisomy does not sink the rest."""
    order = levels.argsort(axis=1)
    reach = np.take_along_axis(sizes, order, 1).cumsum(axis=1) / sizes.sum(axis=1, keepdims=True)
    shares = np.diff(np.clip(reach, 0.2, 0.8), axis=1, prepend=0.2) / 0.6
    return np.nansum(shares * np.take_along_axis(levels, order, 1), axis=1, keepdims=True)


def _t_limit(degrees: np.ndarray, rate: float) -> np.ndarray:
    """The |t| that is exceeded at this rate."""
    from scipy.special import stdtrit

    distinct, position = np.unique(degrees, return_inverse=True)
    return stdtrit(distinct, 1 - rate / 2)[position]
