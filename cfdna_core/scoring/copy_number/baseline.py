"""What each bin looks like in a domain's controls, and a sample's denoised ratios to that."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...lazy import cached_property
from ...numerics import TINY
from ...numerics.robust import median, positive_or_nan, robust_sd
from .bins import GenomeBins
from .carriers import carried
from .library_bias import LibraryBias, learn_library_bias

MIN_COVERAGE = 0.2  # of the median; under it a bin is mostly gap or repeat
# Times the spread that a bin's reads explain. Beyond it, most of the bin's variance is inherited
# variants or artefacts, whose long tails would be named as events. That is 2% of real 5-Mb bins.
MAX_SPREAD = np.sqrt(2)

MIN_NOISE = 1e-4  # counting noise at 10⁸ reads in a bin; keeps noise-free input solvable
STRAY_READS = 0.005  # of two copies' coverage: stands in for none, which has no logarithm
ONE_X_BELOW = 1.5  # copies
MIN_BINS = 10  # fewer cannot measure their own noise


class Denoised(NamedTuple):
    """Samples × bins, over the controls' and without the library's bias. Y has no expected
    coverage in women, so there `ratios` is the coverage itself."""

    ratios: np.ndarray  # NaN where a bin has no usable data
    noise: np.ndarray  # each sample's SD in a typical bin
    strengths: np.ndarray  # of the patterns of library bias
    leverage: np.ndarray  # the share that their errors add to every variance


@dataclass(frozen=True, eq=False)
class Baseline:
    """Log coverage per bin, with two copies of X, and 0 on Y. NaN marks unusable bins."""

    bias: LibraryBias
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def flat(cls, grid: GenomeBins) -> Baseline:
        """What stands in for a panel where there is none. X and Y cannot be read without one."""
        centre = np.where(grid.on_x | grid.on_y, np.nan, 0)
        no_bias = LibraryBias(grid, np.empty((0, len(centre))), np.ones(len(centre)), controls=1.0)
        return cls(no_bias, centre, centre + MIN_NOISE / np.sqrt(grid.fill))

    @property
    def grid(self) -> GenomeBins:
        return self.bias.grid

    @cached_property
    def precision(self) -> np.ndarray:
        """Each bin's inverse variance, relative to the typical autosomal bin's."""
        spread = np.where(self.grid.pseudo_autosomal | self.grid.on_y, np.nan, self.spread)
        return np.nan_to_num((median(spread[self.grid.autosomes]) / spread) ** 2)

    def denoise(self, values: np.ndarray) -> Denoised:
        grid = self.grid
        logs = log_coverage(values) - self.centre
        strengths = self.bias.strengths(logs)
        # The centre is a mean of logarithms, which noise puts under the logarithm of the mean.
        logs -= strengths @ self.bias.patterns + np.nan_to_num(self.spread) ** 2 / 2
        level = median(logs[:, grid.autosomes], axis=1)[:, None]
        logs -= level
        ratios = np.exp(logs)
        # Where there is one X, nothing fills a deletion.
        has_one_x = 2 * median(np.where(grid.on_x, ratios, np.nan), 1)[:, None] < ONE_X_BELOW
        ratios[has_one_x & grid.on_x & (values == 0) & (self.precision > 0)] = STRAY_READS
        # On Y a zero is a measurement.
        ratios[:, grid.on_y] = values[:, grid.on_y] / np.exp(self.centre[grid.on_y] + level)
        return Denoised(ratios, self._noise(ratios), strengths, self.bias.leverage(strengths))

    def restored(self, ratios: np.ndarray, leverage: np.ndarray) -> Denoised:
        """From what a run saved. Where that lacks the leverage, a library has the usual one."""
        usual = np.ones((len(ratios), len(self.bias.patterns)))
        leverage = np.where(np.isnan(leverage), self.bias.leverage(usual), leverage)
        return Denoised(ratios, self._noise(ratios), usual, leverage)

    def _noise(self, ratios: np.ndarray) -> np.ndarray:
        """Each row's SD in a typical bin, from steps between neighbours, which copy number barely
        touches. On the scale of twice the root, counting gives every copy number the same noise."""
        ratios = ratios[:, self.grid.autosomes]
        # Missing cells go to the end, so that the bins on either side of a gap become neighbours.
        order = np.isnan(ratios).argsort(1, kind="stable")
        roots = 2 * np.sqrt(np.take_along_axis(ratios, order, 1))
        variances = (1 / np.maximum(self.precision, TINY))[order]
        steps = np.diff(roots, axis=1) / np.sqrt(variances[:, 1:] + variances[:, :-1])
        # Among wide bins, a tumour's steps between arms are many; but there may be no others.
        within = np.where(np.diff(self.grid.arm_numbers[order], axis=1) == 0, steps, np.nan)
        has_enough = (~np.isnan(within)).sum(axis=1, keepdims=True) >= MIN_BINS
        noise = robust_sd(np.where(has_enough, within, steps), axis=1)
        return np.fmax(noise * self.grid.smoothing, MIN_NOISE)


def fit_baselines(
    controls: dict[str, np.ndarray],
    people: dict[str, np.ndarray],
    usable_y: dict[str, np.ndarray],
    grid: GenomeBins,
    bias: LibraryBias | None = None,
) -> dict[str, Baseline]:
    """Each domain gets its own centre, and all share the library bias that all of them show,
    unless a `bias` is already known.

    `controls` is prepared coverage with X scaled to two copies.
    """
    centres, deviations = {}, []
    for domain, values in controls.items():
        centres[domain], deviation = _centred(log_coverage(values), people[domain], grid)
        deviations.append(deviation)
    usable = np.any([~np.isnan(centre) for centre in centres.values()], axis=0)
    if usable[grid.autosomes].sum() < MIN_BINS:
        raise InputError(
            f"The controls have reads in fewer than {MIN_BINS} bins of the autosomes. Count the "
            "whole genome."
        )
    # Counts show a short or poorly mapped bin by their level, and mean depths only the second.
    reads = np.fmin(np.exp(np.fmax.reduce(list(centres.values()))), grid.fill)
    bias = bias or learn_library_bias(
        deviations, [people[d] for d in controls], np.where(usable, reads, np.nan), grid
    )
    baselines = {}
    for domain, centre in centres.items():
        centre = np.where(is_steady(bias.spread, reads, grid), centre, np.nan)
        spread = np.where(np.isnan(centre), np.nan, bias.spread)
        centre[grid.on_y] = np.where(usable_y[domain], 0, np.nan)
        baselines[domain] = Baseline(bias, centre, spread)
    return baselines


def is_steady(spread: np.ndarray, reads: np.ndarray, grid: GenomeBins) -> np.ndarray:
    per_read = spread * np.sqrt(reads)
    return per_read < MAX_SPREAD * median(per_read[grid.autosomes])


def _centred(
    logs: np.ndarray, people: np.ndarray, grid: GenomeBins
) -> tuple[np.ndarray, np.ndarray]:
    """The mean, in which each donor counts once, and every row's deviation from it."""
    middle = median(logs)
    known = ~np.isnan(logs)
    usable = (2 * known.sum(axis=0) >= len(logs)) & (middle > np.log(MIN_COVERAGE)) & ~grid.on_y
    known &= usable
    logs = np.where(known, logs - middle, np.nan)
    logs -= np.nan_to_num(median(logs[:, grid.autosomes], axis=1))[:, None]
    logs = np.nan_to_num(logs - carried(logs, grid))
    _, person, draws = np.unique(people, return_inverse=True, return_counts=True)
    weights = 1 / draws[person]
    mean = weights @ logs / np.maximum(weights @ known, TINY)
    return np.where(usable, middle + mean, np.nan), np.where(known, logs - mean, 0)


def log_coverage(values: np.ndarray) -> np.ndarray:
    """A bin without reads is a dropout, not a deletion: normal DNA is always there to fill it."""
    return np.log(positive_or_nan(values))
