"""How much of a known tumour a draw holds.

A clear draw shows what the tumour does to each stretch of the genome. A later draw's fraction is
the slope of its stretches on those, under the panel's noise. That is one number to find, where a
stranger's draw must show its own gains and losses, so it reaches about five times lower.

Inherited variants and the panel's artefacts are the same in every draw, where the tumour's changes
shrink together. So focal events are left out, and a stretch that is out of step with most of the
altered genome has no say.

A tumour is *clear* from 1.5 times the panel's usual detection limit. Its pattern is each segment's
change of coverage, over the tumour fraction, without focal events. Of several clear draws, the one
with the most tumour for its noise gives the pattern.

A later draw's fraction is the weighted least-squares slope of its segments on the pattern, beside a
level and the panel's patterns of library bias. Weights come from the panel's noise, plus 0.1 copies
of scatter in the tumour. The fit starts from the median slope of the altered genome, and leaves out
any segment or chromosome that lies 4.5 SD from it, as her own variants do. Where the rest scatter
more than they should, the error grows to match. It is detected from 2.33 standard errors, or if the
draw has an ordinary tumour call.

All her fractions are on the scale of her first clear draw. Intervals include the error of that
scale. A change does not, so it can be called between intervals that overlap. Across protocols, a
change must also exceed an SD of 10% of the fraction, which is a judgement. A tumour is unlike hers
when its segments correlate with the pattern by under 0.7, or the pattern finds under a third of it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...numerics import TINY
from ...numerics.robust import MAD_PER_SD
from ..copy_number.bins import run_starts
from ..copy_number.findings import Change
from ..copy_number.regions import NAMED_Z, Z_LIMIT
from ..copy_number.tumour_model import COPY_SCATTER
from .draws import Draw

ALTERED_FROM = 0.25  # of a pattern: half a copy
ROUNDS = 3  # of choosing the stretches that are in step


class Slope(NamedTuple):
    fraction: float  # noise can make it negative
    error: float
    blank_error: float  # what that would be without any tumour
    stretches: int
    level: float  # the draw's coverage where the source has two copies
    likeness: float  # the correlation of the draw's changes with the pattern's, less their noise


class Pattern:
    """The tumour of one clear draw, which holds `fraction` of it."""

    def __init__(self, source: Draw, fraction: float) -> None:
        self.source, self.fraction = source, fraction
        self.shape = np.full(len(source.change), np.nan)  # by bin: half the copies gained
        for stretch in source.stretches[~source.stretches["focal"]]:
            self.shape[_bins(stretch)] = (stretch["ratio"] - 1) / fraction
        self.shape[np.isnan(source.change)] = np.nan
        self.error = 0.0  # of the source's own fraction, on this pattern
        if own := self.measure(source):
            # The pattern holds the source's noise, which later draws lack. That would flatten
            # their slopes, as in any regression on a noisy variable.
            self.error = own.error
            self.shape *= max(1 - own.stretches * (own.blank_error / own.fraction) ** 2, 0.5)

    def measure(self, draw: Draw) -> Slope | None:
        """None where the draw lacks the bins that the tumour changes."""
        is_known = ~np.isnan(self.shape + draw.change)
        if not is_known.any():
            return None
        stretches = Stretches(draw, self.shape, is_known)
        if (np.abs(stretches.shape) >= ALTERED_FROM).any():
            return stretches.slope()
        return None

    def lacks(self, draw: Draw, level: float) -> list[Change]:
        """The draw's gains and losses of which the source clearly shows under half. They must also
        stand out from `level`, since the two may differ in what they take for two copies."""
        source, found = self.source, []
        fading = source.fraction / max(draw.fraction, source.fraction)
        for stretch in draw.stretches[draw.stretches["side"] * draw.stretches["z"] > NAMED_Z]:
            side, ratio = stretch["side"], stretch["ratio"]
            size, earlier = side * (ratio / level - 1), side * source.change[_bins(stretch)]
            earlier = earlier[~np.isnan(earlier)]
            if len(earlier) and size > abs(ratio - 1) / 2:
                most = earlier.mean() + Z_LIMIT * source.noise / np.sqrt(len(earlier))
                if most < fading * size / 2:
                    found.append(Change.of(stretch))
        return found


class Stretches:
    """A draw's known bins, summed up where the pattern and the arm stay the same."""

    def __init__(self, draw: Draw, shape: np.ndarray, is_known: np.ndarray) -> None:
        panel, known = draw.panel, np.flatnonzero(is_known)
        arms, weights = panel.grid.arm_numbers[known], panel.baseline.precision[known]
        starts = run_starts(arms, shape[known])
        weight = np.add.reduceat(weights, starts)

        def mean(cells: np.ndarray) -> np.ndarray:
            return np.add.reduceat(weights * cells, starts, axis=-1) / weight

        self.draw, self.bins = draw, np.diff(starts, append=len(known))
        self.change, self.shape = mean(draw.change[known]), shape[known][starts]
        self.middle_change, self.middle_shape = self._median(self.change), self._median(self.shape)
        self.change -= self.middle_change
        self.shape -= self.middle_shape

        arm, length = arms[starts], np.add.reduceat(panel.grid.lengths[known], starts)
        waves = panel.regions.waves(length, np.bincount(arm, length)[arm])
        self.chromosome, region = panel.regions.of_arm[:, arm]
        excess = panel.norms.excess[region] * waves
        self.variance = panel.norms.variance(np.array(draw.noise), weight, excess, 1)
        self.variance *= 1 + draw.leverage

        # Library bias was taken out by how bins differ within arms. What those leave open is
        # fitted again beside the tumour, whose gains often follow GC content too.
        bias = panel.baseline.bias.patterns[:, known]
        between = mean(bias)
        within = (bias * weights) @ bias.T - (between * weight) @ between.T
        self.design = np.vstack([self.shape, np.ones(len(starts)), between])
        self.prior = np.pad(within / draw.noise**2 + np.eye(len(bias)), (2, 0))

    def slope(self) -> Slope:
        is_altered = np.abs(self.shape) >= ALTERED_FROM
        slopes = self.change[is_altered] / self.shape[is_altered]
        fraction = np.median(slopes.repeat(self.bins[is_altered]))
        residuals = self.change - fraction * self.shape
        for _ in range(ROUNDS):
            # A tumour's copies are never quite those of the earlier draw.
            variance = self.variance + (COPY_SCATTER * fraction / 2) ** 2
            is_in_step = self._in_step(residuals, variance)
            covariance = self._covariance(is_in_step / variance)
            fit = covariance @ (self.design @ (is_in_step / variance * self.change))
            fraction, residuals = fit[0], self.change - fit @ self.design
        misfit = max((residuals**2 / variance)[is_in_step].sum() / max(is_in_step.sum() - 2, 1), 1)
        blank = self._covariance(is_in_step / self.variance)
        level = 1 + self.middle_change + fit[1] - fraction * self.middle_shape
        error, blank_error = np.sqrt(misfit * np.array([covariance[0, 0], blank[0, 0]])) / level
        return Slope(fraction / level, error, blank_error, len(variance), level, self._likeness())

    def _in_step(self, residuals: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """A faint trisomy stands out only as a whole chromosome."""
        z = np.abs(residuals) / np.sqrt(variance)
        pull, weight = (np.bincount(self.chromosome, x / variance) for x in (residuals, 1))
        whole_z = np.abs(pull[self.chromosome]) / np.sqrt(weight[self.chromosome])
        limit = NAMED_Z * max(np.median(z) / MAD_PER_SD, np.median(whole_z) / MAD_PER_SD, 1)
        return np.maximum(z, whole_z) < limit

    def _covariance(self, weights: np.ndarray) -> np.ndarray:
        precision = (self.design * weights) @ self.design.T + self.prior
        return np.linalg.inv(precision + TINY * np.eye(len(precision)))

    def _likeness(self) -> float:
        """Changes count up to two copies, so that one inherited trisomy cannot decide it."""
        if not (reach := self.draw.fraction):
            return np.nan
        pair = self.change.clip(-reach, reach), self.shape.clip(-1, 1)
        (own, shared), (_, earlier) = np.cov(pair, fweights=self.bins, ddof=0)
        own -= min(np.average(self.variance, weights=self.bins), own / 2)
        return shared / np.sqrt(max(own * earlier, TINY))

    def _median(self, values: np.ndarray) -> float:
        return np.median(values.repeat(self.bins))


def _bins(stretch: np.void) -> slice:
    return slice(stretch["first"], stretch["last"] + 1)
