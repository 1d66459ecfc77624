"""How well two measurements of the same specimens agree."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from . import TINY
from .influence import every_nth
from .intervals import Estimate
from .robust import robust_sd

NORMAL_95 = 1.959964  # the middle 95% of a normal distribution lie within this many SDs
FEWEST = 3  # people: two would leave a spread one degree of freedom
MOST_FOR_LINE = 1000  # points, whose half a million slopes are sorted; more would add little


class Differences(NamedTuple):
    bias: Estimate = Estimate()
    lower: Estimate = Estimate()  # the limits of agreement, which hold 95% of the differences
    upper: Estimate = Estimate()

    @property
    def reach(self) -> Estimate:
        """The limit of agreement that lies further from zero, as a size."""
        limits = np.array([self.lower.times(-1), self.upper])
        return Estimate(*limits.max(axis=0).tolist())


class Line(NamedTuple):
    slope: Estimate = Estimate()
    intercept: Estimate = Estimate()


def bland_altman(differences: np.ndarray, people: np.ndarray) -> Differences:
    """One person may give many differences, such as one per chromosome. They count for as many
    independent ones as their scatter between people shows."""
    from scipy.special import nctdtrit

    distinct, person = np.unique(people, return_inverse=True)
    if (count := len(distinct)) < FEWEST:
        return Differences()

    def error_of_mean(values: np.ndarray) -> float:
        totals = np.bincount(person, values - values.mean())
        return float(np.sqrt(totals @ totals * count / (count - 1)) / len(values))

    mean, error = differences.mean(), error_of_mean(differences)
    squares = (differences - mean) ** 2
    variance = squares.mean() + error**2  # which is Bessel's correction where nobody repeats
    effective = 2 * squares.mean() ** 2 / max(error_of_mean(squares) ** 2, TINY)
    if len(differences) > count:  # that error is itself uncertain
        effective *= (NORMAL_95 / Estimate.about(0, 1, count - 1).high) ** 2
    freedom = np.clip(effective, count - 1, len(differences) - 1)
    # The distance from the mean to a limit follows the noncentral t distribution.
    reach = NORMAL_95 * np.sqrt(variance)
    ends = error * nctdtrit(freedom, reach / error, [0.025, 0.975]) if error else (reach, reach)
    limit, centre = Estimate(reach, *ends), Estimate(mean, mean, mean)
    bias = Estimate.about(float(mean), error, count - 1)
    return Differences(bias, centre.plus(limit.times(-1)), centre.plus(limit))


def passing_bablok(old: np.ndarray, new: np.ndarray, people: int | None = None) -> Line:
    """The shifted median of the slopes between all points. It needs results that rise together,
    and gives no line where Kendall's test does not show that.

    Where the points come from fewer `people`, the interval is that of one point each.
    """
    some = every_nth(len(old), MOST_FOR_LINE)
    old, new = old[some], new[some]
    count = min(people or len(old), len(old))
    if count < FEWEST:
        return Line()
    first, second = np.triu_indices(len(old), 1)
    across, up = old[second] - old[first], new[second] - new[first]
    # Of Kendall's tau between unrelated results.
    tau_reach = NORMAL_95 * np.sqrt(2 * (2 * count + 5) / (9 * count * (count - 1)))
    if np.sign(across * up).mean() <= tau_reach:
        return Line()
    usable = ~np.isclose(across, -up, rtol=1e-12, atol=0)  # neither one point, nor a slope of -1
    with np.errstate(divide="ignore"):
        slopes = np.sort(up[usable] / across[usable])
    shift = np.count_nonzero(slopes < -1)
    slopes = np.append(slopes, np.full(shift + 1, np.inf))[shift:][: usable.sum()]
    outside = round((len(slopes) - tau_reach * len(first)) / 2)
    if outside < 1 or not np.isfinite(slopes[-outside]):
        return Line()
    slope = Estimate(float(np.median(slopes)), float(slopes[outside - 1]), float(slopes[-outside]))
    value, *ends = (float(np.median(new - each * old)) for each in slope)
    intercept = Estimate(value, min(value, *ends), max(value, *ends))
    if old.min() < 0:  # the slope then hardly moves the intercept, whose own error is what counts
        error = robust_sd(new - slope.value * old - value) * np.sqrt(np.pi / 2 / count)
        intercept = intercept.plus(Estimate.about(0, error, count - 2))
    return Line(slope, intercept)


def repeatability(values: pd.DataFrame, specimens: np.ndarray) -> Estimate:
    """The SD within specimens, pooled over the columns. As these need not be independent, its
    interval is that of one column."""
    by_specimen = values.groupby(specimens)
    freedom = (by_specimen.count() - 1).clip(lower=0).sum()
    if not freedom.any():
        return Estimate()
    squares = ((values - by_specimen.transform("mean")) ** 2).sum(axis=None)
    return Estimate.of_spread(squares / freedom.sum(), freedom.max())
