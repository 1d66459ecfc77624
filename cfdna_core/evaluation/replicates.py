"""How well replicate pairs find each other, measured as in the DAGIP paper."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..numerics.linalg import principal_directions

VARIANCE_KEPT = 0.95  # as in the DAGIP paper


@dataclass(frozen=True, eq=False)
class Pairing:
    """Row i and column i of `distances` are the same specimen."""

    distances: np.ndarray
    r2: float

    @property
    def found(self) -> np.ndarray:
        """The pairs in which each profile is the other's nearest."""
        own = np.arange(len(self.distances))
        return (self.distances.argmin(axis=0) == own) & (self.distances.argmin(axis=1) == own)


def pairing(source: np.ndarray, reference: np.ndarray) -> Pairing:
    """Bray-Curtis distances and R² on the components that hold 95% of the variance."""
    from scipy.spatial.distance import cdist

    pooled = np.vstack([source, reference])
    pooled = pooled - pooled.mean(axis=0)
    singular, directions = principal_directions(pooled, len(pooled))
    explained = np.cumsum(singular**2)
    count = int((explained < VARIANCE_KEPT * explained.max(initial=0)).sum()) + 1
    own, theirs = np.split(pooled @ directions[:count].T, 2)
    total = max(float(((theirs - theirs.mean(axis=0)) ** 2).sum()), 1e-300)
    distances = np.nan_to_num(cdist(own, theirs, "braycurtis"), nan=1.0)
    return Pairing(distances, 1 - float(((own - theirs) ** 2).sum()) / total)
