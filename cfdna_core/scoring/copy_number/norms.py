"""How far a healthy library strays, learned from controls that a panel never saw.

A stretch's variance is the library's own counting noise, plus an excess that counting does not
explain. One region's excess takes many controls to estimate, but the genome's takes few. So each
region is drawn toward the others, or toward its own pattern in another domain.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...numerics.intervals import t_quantile
from ...numerics.robust import median, positive_or_nan
from .baseline import Baseline
from .carriers import stands_out
from .regions import Z_LIMIT, Regions
from .segments import segment
from .tumour_model import two_copy_level

NOMINAL_RATE = 0.0027  # of |z| > 3 in a normal distribution
PRIOR_CONTROLS = 10  # what the other regions count for in one region's variance
LEAST_SCATTER = 0.11  # chance alone scatters the log of the RMS of 39 arms so


@dataclass(frozen=True, eq=False)
class Norms:
    """What to expect of a new healthy library."""

    excess: np.ndarray  # by region, the variance beyond counting
    noise: float  # the controls' usual SD per bin
    strength: float  # and the SD of their library bias along a pattern: 1, unless it is another's
    scatter: float  # the SD between them, of the log of how far their arms stray
    controls: float  # people

    def variance(
        self, noise: np.ndarray, weight: np.ndarray, excess: np.ndarray, ratio: np.ndarray | float
    ) -> np.ndarray:
        """Of a mean with this weight, at this ratio. A rough library has more of the excess too,
        but a deep one no less."""
        return ratio * noise**2 / weight + ratio**2 * excess * np.fmax(noise / self.noise, 1) ** 2


class Measured(NamedTuple):
    """A row per control. The first two are by region."""

    change: np.ndarray  # from the two-copy level
    weight: np.ndarray
    noise: np.ndarray
    strengths: np.ndarray  # their sum of squares, per pattern
    leverage: np.ndarray
    people: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, people: np.ndarray, baseline: Baseline) -> Measured:
        """From coverage with X scaled to two copies."""
        block, regions = baseline.denoise(values), Regions(baseline.grid)
        segments = segment(block, baseline)
        is_broad = regions.is_broad(segments, block.noise)
        ratio, weight = regions.levels(segments, is_broad, len(values))
        arms = regions.autosomal_arms
        start, variance = median(ratio[:, arms], axis=1), block.noise[:, None] ** 2 / weight
        level, _ = two_copy_level(ratio[:, arms], variance[:, arms], start)
        change = ratio / level[:, None] - 1
        strengths = (block.strengths**2).sum(axis=1) / max(len(baseline.bias.patterns), 1)
        return cls(change, weight, block.noise, strengths, block.leverage, people)


def fit_norms(controls: Measured, regions: Regions, prior: Norms | None) -> Norms:
    """A `prior` is another domain's, whose pattern of excess these controls build on."""
    noise, arms = float(np.median(controls.noise)), regions.autosomal_arms
    _, person, draws = np.unique(controls.people, return_inverse=True, return_counts=True)
    # Somebody's unnoticed trisomy must not hide everybody else's.
    scaled = controls.change * np.sqrt(controls.weight) / controls.noise[:, None]
    is_used = ~np.isnan(scaled) & ~stands_out(scaled, len(draws))
    say = is_used / draws[person, None]
    roughness = np.fmax(controls.noise / noise, 1)[:, None] ** 2
    squares = controls.change**2 / (1 + controls.leverage[:, None]) / roughness
    people = positive_or_nan(say.sum(axis=0))
    observed, counting = (
        np.nansum(say * cells, axis=0) / people
        for cells in (squares, controls.noise[:, None] ** 2 / controls.weight / roughness)
    )
    pattern = prior.excess if prior else np.fmax(median((observed - counting)[arms]), 0)
    expected = counting + pattern
    expected *= np.nanmean((observed / expected)[arms])
    variance = (people * observed + PRIOR_CONTROLS * expected) / (people + PRIOR_CONTROLS)
    excess = np.fmax(variance - counting, 0)
    strays = np.nanmean(np.where(is_used, squares / (counting + excess), np.nan)[:, arms], axis=1)
    logs = np.log(np.fmax(strays, 1e-12)) / 2
    scatter = max(float(logs.std(ddof=len(logs) > 1)), LEAST_SCATTER)
    strength = max(float(np.sqrt(controls.strengths.mean())), 1)
    # The excess is an estimate, so it is widened until Student's t has the nominal rate beyond 3.
    widening = t_quantile(1 - NOMINAL_RATE / 2, len(draws) - 1 + PRIOR_CONTROLS) / Z_LIMIT
    return Norms(excess * widening**2, noise, strength, scatter, float(len(draws)))
