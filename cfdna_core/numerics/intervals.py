"""A figure with its confidence interval."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95  # two-sided, as is usual in laboratory standards


class Estimate(NamedTuple):
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def about(cls, value: float, error: float, freedom: float) -> Estimate:
        """By Student's t."""
        reach = t_quantile((1 + CONFIDENCE) / 2, freedom) * error
        return cls(value, value - reach, value + reach)

    @classmethod
    def of_draws(cls, draws: np.ndarray, confidence: float = CONFIDENCE) -> Estimate:
        """The first is of the data as they are, and the others of resampled people."""
        ends = [(1 - confidence) / 2, (1 + confidence) / 2]
        return cls(float(draws[0]), *np.quantile(draws[1:], ends, method="nearest").tolist())

    @classmethod
    def of_spread(cls, variance: float, freedom: float) -> Estimate:
        """A standard deviation, by the chi-squared distribution."""
        from scipy.special import chdtri

        quantiles = chdtri(freedom, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return cls(*np.sqrt([variance, *(variance * freedom / quantiles)]).tolist())

    def plus(self, other: Estimate) -> Estimate:
        """The sum of two independent estimates, by Zou and Donner's recovery of variances."""
        value = self.value + other.value
        below = np.hypot(self.value - self.low, other.value - other.low)
        above = np.hypot(self.high - self.value, other.high - other.value)
        return Estimate(value, float(value - below), float(value + above))

    def times(self, factor: float) -> Estimate:
        return Estimate(self.value * factor, *sorted([self.low * factor, self.high * factor]))


def prediction_reach(share: float, count: int) -> float:
    """In SDs above the mean of `count` Gaussian values: what that share of new ones stays under."""
    return t_quantile(share, count - 1) * np.sqrt(1 + 1 / count)


def t_quantile(share: float, freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, share))
