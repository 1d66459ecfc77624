"""How strongly each sample carries a set of directions, without counting its tumour."""

from __future__ import annotations

import numpy as np

from ...factors import is_ordered
from ...robust import MAD_PER_SD, median
from ..base import Space

REWEIGHTINGS = 3
STEP_IN_SDS = 2.0


def strengths(standardised: np.ndarray, directions: np.ndarray, space: Space) -> np.ndarray:
    """Coordinates along orthonormal directions. For bins, a Cauchy loss passes over the edges."""
    found = standardised @ directions.T
    count = len(directions)
    if not count or not is_ordered(space):
        return found
    left, right = np.triu_indices(count)
    products = directions[left] * directions[right]
    gram = np.empty((len(found), count, count))
    for _ in range(REWEIGHTINGS):
        residual = np.abs(standardised - found @ directions)
        residual /= np.maximum(STEP_IN_SDS / MAD_PER_SD * median(residual, axis=1), 1e-9)[:, None]
        weights = 1 / (1 + residual**2)
        gram[:, left, right] = gram[:, right, left] = weights @ products.T
        found = np.linalg.solve(gram, ((weights * standardised) @ directions.T)[..., None])[..., 0]
    return found
