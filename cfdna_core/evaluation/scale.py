"""The ruler on which two domains are compared. It is set before correction and is the same for
every method, so that none can gain by changing it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..data.space import Space
from ..numerics.linalg import principal_directions
from ..numerics.robust import at_least_typical

# So many leading directions are each held to this share of the variance outside them. Judgements:
# a stricter discount would also hide a protocol's effect along those directions.
LEADING, MOST_VARIANCE = 8, 0.25
# The source's part in each feature's variance: enough to give a unit to a feature that is constant
# in the reference, and too little for a noisy source to stretch the ruler much.
SOURCE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Scale:
    space: Space
    centre: np.ndarray
    unit: np.ndarray  # a standardised profile of the reference has a length of about 1
    free_spread: np.ndarray
    directions: np.ndarray
    discounts: np.ndarray

    @classmethod
    def of(cls, source: np.ndarray, reference: np.ndarray, space: Space) -> Scale:
        variance = (1 - SOURCE_SHARE) * reference.var(axis=0) + SOURCE_SHARE * source.var(axis=0)
        spread = at_least_typical(np.sqrt(variance))
        unit = spread * np.sqrt(len(spread))
        within = np.vstack([rows - rows.mean(axis=0) for rows in (source, reference)]) / unit
        singular, directions = principal_directions(within, min(LEADING, min(within.shape) // 3))
        total = np.vdot(within, within)
        rest = max(total - (singular**2).sum(), 1e-6 * total)
        discounts = 1 - np.minimum(1, np.sqrt(MOST_VARIANCE * rest) / singular)
        free_spread = at_least_typical(space.to_free(source).std(axis=0))
        return cls(space, reference.mean(axis=0), unit, free_spread, directions, discounts)

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.unit

    def discounted(self, standardised: np.ndarray) -> np.ndarray:
        """Where one direction holds most of the variation between people, who happened to be
        sampled would swamp any protocol. Such directions count for less."""
        return standardised - standardised @ self.directions.T * self.discounts @ self.directions

    def gram(self, standardised: np.ndarray) -> np.ndarray:
        discounted = self.discounted(standardised)
        return discounted @ discounted.T

    def scatter(self, standardised: np.ndarray) -> float:
        """How far samples typically lie from their mean. For non-negative kinds it is relative
        to that mean, so that undoing a filter does not count as adding noise."""
        mean = standardised.mean(axis=0)
        deviations = standardised - mean
        if self.space.kind.link == "log":
            level = self.centre + mean * self.unit
            usable = level > 1e-9 * self.centre
            deviations *= np.divide(self.centre, level, out=np.ones_like(level), where=usable)
        return float(np.median(np.linalg.norm(self.discounted(deviations), axis=1)))
