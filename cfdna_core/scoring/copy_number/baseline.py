"""What each bin looks like in a domain's controls, and a sample's denoised ratios to that."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ... import progress
from ...errors import InputError
from ...lazy import cached_property
from ...numerics import TINY
from ...numerics.robust import IQR_PER_SD, MAD_PER_SD, median, median_and_iqr
from .bins import GenomeBins
from .focal import Runs, focal_runs
from .library_bias import LibraryBias, learn_library_bias

MIN_COVERAGE = 0.2  # of the median; under it a bin is mostly gap or repeat
MAX_SPREAD = 4.0  # times the typical bin's, which leaves such a bin a sixteenth of the weight
MOST_IN_SDS = 5.0  # a cell further out is somebody's own variant, and is pulled in
MIN_NOISE = 1e-4  # counting noise at 10⁸ reads in a bin; keeps noise-free input solvable
BLOCK_CELLS, BLOCK_SAMPLES = 1_500_000, 64  # keep the HMM's arrays within the processor's cache
MIN_BINS = 10  # fewer cannot measure their own noise


class Denoised(NamedTuple):
    """Samples × bins, over the controls' and without the library's bias. Y has no expected
    coverage in women, so there `ratios` is the coverage itself."""

    ratios: np.ndarray  # NaN where a bin has no usable data
    log_ratios: np.ndarray  # of the autosomes, about their median
    noise: np.ndarray  # each sample's SD per bin
    strengths: np.ndarray
    arm_levels: np.ndarray  # in each bin, the median ratio of its arm
    focal: Runs


@dataclass(frozen=True, eq=False)
class Baseline:
    """Log coverage per bin, with two copies of X, and 0 on Y. NaN marks unusable bins."""

    bias: LibraryBias
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def flat(cls, grid: GenomeBins) -> Baseline:
        """What stands in for a panel where there is none."""
        return cls(LibraryBias.none(grid), np.zeros(len(grid.bins)), np.ones(len(grid.bins)))

    @property
    def grid(self) -> GenomeBins:
        return self.bias.grid

    @cached_property
    def precision(self) -> np.ndarray:
        """Each bin's inverse variance, relative to the typical autosomal bin's."""
        return np.nan_to_num((median(self.spread[self.grid.autosomes]) / self.spread) ** 2)

    def blocks(self, values: np.ndarray) -> Iterator[Denoised]:
        """`denoise`, of few enough rows at a time to bound the memory."""
        step = int(np.clip(BLOCK_CELLS // values.shape[1], 1, BLOCK_SAMPLES))
        for start in progress.steps(range(0, len(values), step), "Removing each library's bias"):
            yield self.denoise(values[start : start + step])

    def denoise(self, values: np.ndarray) -> Denoised:
        grid = self.grid
        logs = log_coverage(values) - self.centre
        strengths = self.bias.strengths(logs)
        logs -= strengths @ self.bias.patterns
        level = median(logs[:, grid.autosomes], axis=1)[:, None]
        logs -= level
        ratios = np.exp(logs)
        # On Y a zero is a measurement.
        ratios[:, grid.on_y] = values[:, grid.on_y] / np.exp(self.centre[grid.on_y] + level)
        autosomal = logs[:, grid.autosomes]
        noise, arms = noise_of(autosomal), np.split(ratios, grid.arm_starts[1:], axis=1)
        levels = np.hstack([np.broadcast_to(median(a, axis=1)[:, None], a.shape) for a in arms])
        return Denoised(
            ratios, autosomal, noise, strengths, levels, self._focal(ratios, levels, noise)
        )

    def _focal(self, ratios: np.ndarray, levels: np.ndarray, noise: np.ndarray) -> Runs:
        levels = np.where(self.grid.on_y | ~(levels > 0), np.nan, levels)
        precision = np.where(self.precision > 0, self.precision, np.nan)
        # One copy has half the reads, and so more noise.
        return focal_runs(ratios / levels, noise[:, None] / np.sqrt(levels * precision), self.grid)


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
    bias = bias or learn_library_bias(deviations, [people[d] for d in controls], usable, grid)
    is_steady = bias.spread < MAX_SPREAD * median(bias.spread[grid.autosomes])
    baselines = {}
    for domain, centre in centres.items():
        centre = np.where(is_steady, centre, np.nan)
        spread = np.where(np.isnan(centre), np.nan, bias.spread)
        centre[grid.on_y] = np.where(usable_y[domain], 0, np.nan)
        baselines[domain] = Baseline(bias, centre, spread)
    return baselines


def _centred(
    logs: np.ndarray, people: np.ndarray, grid: GenomeBins
) -> tuple[np.ndarray, np.ndarray]:
    """The mean, in which each donor counts once, and every row's deviation from it."""
    middle, iqr = median_and_iqr(logs)
    known = ~np.isnan(logs)
    usable = (2 * known.sum(axis=0) >= len(logs)) & (middle > np.log(MIN_COVERAGE)) & ~grid.on_y
    known &= usable
    logs = np.where(known, logs - middle, np.nan)
    logs -= np.nan_to_num(median(logs[:, grid.autosomes], axis=1))[:, None]
    # With few controls a bin's own range can be tiny by chance.
    reach = (
        MOST_IN_SDS
        * np.fmax(iqr, np.quantile(iqr[usable], 0.75) if usable.any() else 0)
        / IQR_PER_SD
    )
    logs = np.where(known, logs.clip(-reach, reach), 0)
    _, person, draws = np.unique(people, return_inverse=True, return_counts=True)
    weights = 1 / draws[person]
    mean = weights @ logs / np.maximum(weights @ known, TINY)
    return np.where(usable, middle + mean, np.nan), np.where(known, logs - mean, 0)


def log_coverage(values: np.ndarray) -> np.ndarray:
    """A bin without reads is a dropout, not a deletion: normal DNA is always there to fill it."""
    return np.log(np.where(values > 0, values, np.nan))


def noise_of(log_ratios: np.ndarray) -> np.ndarray:
    """Each row's SD per bin, from differences of neighbours, which copy number barely touches."""
    # Missing cells go to the end, so that the bins on either side of a gap become neighbours.
    closed = np.take_along_axis(log_ratios, np.isnan(log_ratios).argsort(1, kind="stable"), 1)
    steps = np.abs(np.diff(closed, axis=1, append=np.nan))
    return np.fmax(median(steps, axis=1) / (MAD_PER_SD * np.sqrt(2)), MIN_NOISE)
