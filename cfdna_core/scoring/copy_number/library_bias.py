"""The bias that varies from library to library, which bridging two protocols leaves in.

Among controls it shows as a few patterns along the genome, such as GC content, of which each
library has its own strengths. Those are read from how bins differ within each chromosome arm.
A gain or loss of a whole arm changes nothing there, so it cannot be taken for bias; the edges of
shorter events are few, and a robust loss passes over them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...lazy import cached_property
from ...numerics import TINY
from ...numerics.influence import every_nth, most_directions, shared_directions
from ...numerics.linalg import principal_directions
from ...numerics.robust import at_least_typical, median, positive_or_nan, robust_sd
from .bins import GenomeBins, run_starts

MOST_PATTERNS = 20  # real plasma shows about ten above the noise
BINS_PER_PATTERN = 10  # so that their strengths use up at most a tenth of a sample's data
SPREAD_PRIOR = 20  # the typical spread counts as this many controls in each bin's estimate
CAUCHY_WIDTH = 2.385  # in SDs: 95% as efficient as least squares on normal noise
ROUNDS = 6  # of reweighting; a seventh moves no z-score by a hundredth
BINS_FOR_NOISE = 1000  # their median residual is good to 4%
# In bp. Among finer bins a pattern is largely its controls' noise, which would dilute its strength.
BLOCK = 1_000_000


@dataclass(frozen=True, eq=False)
class LibraryBias:
    """Per bin, in natural logarithms. Healthy libraries have strengths of about 1."""

    grid: GenomeBins
    patterns: np.ndarray  # patterns × bins
    spread: np.ndarray  # what is left without them; NaN in unusable bins
    controls: float  # how many it was learned from

    def strengths(self, log_ratios: np.ndarray) -> np.ndarray:
        """Each row's most probable strengths, under a standard normal prior and a Cauchy loss."""
        found = np.zeros((len(log_ratios), len(self.patterns)))
        if not len(self.patterns):
            return found
        contrasts, observed = self._contrasts, self._scaled(log_ratios)
        sizes, axes = np.linalg.eigh(contrasts @ contrasts.T)
        gaps = np.isnan(observed)
        observed[gaps] = 0
        weights, some = (~gaps).astype(float), every_nth(gaps.shape[1], BINS_FOR_NOISE)
        for _ in range(ROUNDS):
            residuals = self._within_arms(observed - found @ contrasts, weights)
            noise = robust_sd(np.where(gaps[:, some], np.nan, residuals[:, some]), axis=1)
            variance = np.fmax(noise, 1e-9)[:, None] ** 2
            weights = ~gaps / (1 + residuals**2 / (CAUCHY_WIDTH**2 * variance))
            # No weight exceeds 1, so a step with the unweighted curvature never overshoots.
            gradient = (weights * residuals) @ contrasts.T - variance * found
            found += (gradient @ axes / (sizes + variance)) @ axes.T
        return found

    def leverage(self, strengths: np.ndarray) -> np.ndarray:
        """The patterns are estimates, so a library far out along them keeps more of their error:
        this much more variance, as in any regression."""
        return (strengths**2).sum(axis=1) / self.controls

    @cached_property
    def _block_starts(self) -> np.ndarray:
        arms = self.grid.arm_numbers[self.grid.autosomes]
        return run_starts(arms, self.grid.autosomal_bins["start"] // BLOCK)

    @cached_property
    def _arm_starts(self) -> np.ndarray:
        return run_starts(self.grid.arm_numbers[self._block_starts])

    def _by_block(self, cells: np.ndarray) -> np.ndarray:
        """The last axis, summed in each autosomal block with each bin's precision."""
        weighted = (cells / self.spread**2)[..., self.grid.autosomes]
        return np.add.reduceat(np.nan_to_num(weighted), self._block_starts, axis=-1)

    @cached_property
    def _root_weights(self) -> np.ndarray:
        return np.sqrt(self._by_block(np.ones(1)))

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        """Each block's mean, over its SD; NaN where it has no data."""
        weights = positive_or_nan(self._by_block(~np.isnan(rows)))
        return self._by_block(rows) / weights * self._root_weights

    @cached_property
    def _contrasts(self) -> np.ndarray:
        scaled = np.nan_to_num(self._scaled(self.patterns))
        return self._within_arms(scaled, np.ones(scaled.shape))

    def _within_arms(self, scaled: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Scaled rows, less each arm's weighted mean level."""
        starts, root = self._arm_starts, self._root_weights
        pull = weights * root
        totals, sizes = (np.add.reduceat(pull * each, starts, axis=1) for each in (scaled, root))
        levels = totals / np.maximum(sizes, TINY)
        return scaled - np.repeat(levels, np.diff(starts, append=len(root)), axis=1) * root


def learn_library_bias(
    deviations: list[np.ndarray], people: list[np.ndarray], reads: np.ndarray, grid: GenomeBins
) -> LibraryBias:
    """From each domain's controls, as log ratios to their own centre, with 0 in the gaps. `reads`
    has each bin's share of a typical bin's, and NaN where it is unusable."""
    pooled, person = np.vstack(deviations), np.concatenate(people)
    freedom = max(len(pooled) - len(deviations), 1)
    usable = np.flatnonzero(~np.isnan(reads[grid.autosomes]))
    autosomal = pooled[:, usable]
    most = most_directions(
        person, min(MOST_PATTERNS, autosomal.shape[1] // BINS_PER_PATTERN, freedom // 3)
    )
    scaled = _on_noise_scale(autosomal, most // 2, freedom, reads[usable])
    sizes, directions = principal_directions(scaled, most)
    cells = max(freedom - len(sizes), 1) * (scaled.shape[1] - len(sizes))
    noise = max(float(np.vdot(scaled, scaled) - sizes @ sizes) / cells, 1e-12)
    directions = shared_directions(scaled, directions, person, len(deviations))
    basis, sizes, _ = np.linalg.svd(scaled @ directions.T, full_matrices=False)

    # X takes no part in finding the patterns, and gets its share of each by regression.
    loadings = basis.T @ pooled
    spread = _shrunken_spread(pooled - basis @ loadings, freedom - len(loadings), reads)
    real = _real_share(sizes**2 / freedom / noise, scaled.shape[1] / freedom)
    real **= min(grid.width / BLOCK, 1)  # blocks average out most of that noise
    patterns = loadings * np.sqrt(real / freedom)[:, None]
    return LibraryBias(grid, patterns[real > 0], spread, float(freedom))


def _on_noise_scale(centred: np.ndarray, count: int, freedom: int, reads: np.ndarray) -> np.ndarray:
    """Each bin over what the leading components leave in it."""
    _, leading = principal_directions(centred, count)
    left = centred - centred @ leading.T @ leading
    return centred / _shrunken_spread(left, freedom - len(leading), reads)


def _shrunken_spread(residuals: np.ndarray, freedom: int, reads: np.ndarray) -> np.ndarray:
    """Each bin's SD, drawn toward what counting its reads would give."""
    freedom = max(freedom, 1)
    squares = np.einsum("ij,ij->j", residuals, residuals)
    typical = at_least_typical(median(squares * reads)[None] / freedom)
    return np.sqrt((squares + SPREAD_PRIOR * typical / reads) / (freedom + SPREAD_PRIOR))


def _real_share(variances: np.ndarray, ratio: float) -> np.ndarray:
    """The share of each component's variance, in units of noise, that new libraries will show.

    Noise inflates a sample's eigenvalues and tilts its eigenvectors by known amounts, given the
    ratio of bins to samples (the spiked covariance model). Under the noise's edge, it is 0.
    """
    excess = variances - 1 - ratio
    is_real = excess > 2 * np.sqrt(ratio)
    spike = np.where(is_real, (excess + np.sqrt(np.abs(excess**2 - 4 * ratio))) / 2, 1)
    alignment = (1 - ratio / spike**2) / (1 + ratio / spike)
    return np.where(is_real, spike * alignment / variances, 0)
