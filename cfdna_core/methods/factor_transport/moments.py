"""The offset and the scale that remain once the variable directions are removed."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...numerics import TINY
from ...numerics.factors import CLEAR_ERRORS, factor_model, robust_mean
from ...numerics.influence import MIN_PEOPLE, every_nth, headcount
from ...numerics.robust import at_least_typical

MOST_FOR_DIRECTIONS = 1000  # samples per side: more would cost time, and sharpen little
MOST_POOLING_DIRECTIONS = 10  # each gets a weight of its own, so more would make those noisier


def pooled_offset(differences: np.ndarray, source: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The offset from replicate pairs, helped by unpaired controls as far as the two agree.

    People cancel out of paired differences, so pairs win along the directions in which people
    differ; many unpaired controls can still average away more of the counting noise.
    """
    paired, _ = robust_mean(differences)
    if min(len(source), len(reference)) < MIN_PEOPLE:
        return paired
    (own, _), (theirs, _) = robust_mean(source), robust_mean(reference)
    scale, directions, _ = factor_model(
        np.vstack([source - own, reference - theirs]), MOST_POOLING_DIRECTIONS
    )
    gap = (own - theirs - paired) / scale

    def energies(rows: np.ndarray) -> np.ndarray:
        """Mean squares along each direction, and lastly in all that is left."""
        along = ((rows @ directions.T) ** 2).mean(axis=0)
        return np.append(along, (rows**2).sum(axis=1).mean() - along.sum())

    def error(rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
        return energies((rows - centre) / scale) / (len(rows) - 1)

    paired_error = error(differences, paired)
    expected = paired_error + error(source, own) + error(reference, theirs)
    trust = paired_error / np.maximum(np.maximum(expected, energies(gap[None])), TINY)
    along = directions @ gap
    return paired + scale * (trust[-1] * gap + ((trust[:-1] - trust[-1]) * along) @ directions)


def within_domains(sides: list[np.ndarray], people: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """A row per person, about her domain's mean."""
    rows = []
    for values, codes in zip(sides, people):
        has_draws = headcount(codes) < len(codes)
        means = pd.DataFrame(values).groupby(codes).mean().to_numpy() if has_draws else values
        rows.append((means - means.mean(axis=0))[every_nth(len(means), MOST_FOR_DIRECTIONS)])
    return np.vstack(rows)


def shrunken_scale(source: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Ratios of the reference's spread to the source's, drawn to their mean by empirical Bayes."""
    variances, squares = [], []
    for rows in (source, reference):
        centre, weights = robust_mean(rows)
        squares.append((rows - centre) ** 2)
        variances.append(at_least_typical(weights @ squares[-1] / (len(rows) - 1), 1e-6))
    log_ratio = np.log(variances[1] / variances[0]) / 2
    # The logarithm of the SD of n Gaussian values has a variance of about 1 / (2 (n - 1)).
    chance = 0.5 / (len(source) - 1) + 0.5 / (len(reference) - 1)
    real_share = max(0.0, 1 - chance / max(log_ratio.var(), 1e-12))
    # Features that move together share their sampling error, so the mean ratio can be chance too.
    own, theirs = (np.log(each @ (1 / sum(variances)) + TINY) for each in squares)
    error = np.sqrt(own.var(ddof=1) / len(own) + theirs.var(ddof=1) / len(theirs))
    mean = log_ratio.mean()
    common = mean if abs(own.mean() - theirs.mean()) > CLEAR_ERRORS * error else 0.0
    return np.exp(common + real_share * (log_ratio - mean))
