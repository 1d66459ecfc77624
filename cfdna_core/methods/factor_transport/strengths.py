"""How strongly each sample carries a set of directions, without counting its tumour."""

from __future__ import annotations

import numpy as np

from ...numerics.influence import every_nth
from ...numerics.robust import MAD_PER_SD, median
from ..base import Space

REWEIGHTINGS = 3  # each is a pass over the data; least squares already starts close
STEP_IN_SDS = 2.0  # the Cauchy loss's scale: a residual of this size gets half the weight
FEATURES_FOR_SCALE = 1000  # the median of so many residuals gives their SD to about 4%
BLOCK_CELLS = 200_000  # 1.6 MB a block, so that the passes stay in the processor's cache
MIN_BLOCK_ROWS = 16  # with fewer, the loop would cost more than the arithmetic


def strengths(standardised: np.ndarray, directions: np.ndarray, space: Space) -> np.ndarray:
    """Coordinates along orthonormal directions. For bins, a Cauchy loss passes over the edges."""
    found = standardised @ directions.T
    count = len(directions)
    if not count or not space.is_ordered:
        return found
    left, right = np.triu_indices(count)
    products = (directions[left] * directions[right]).T
    some = every_nth(standardised.shape[1], FEATURES_FOR_SCALE)
    step = max(BLOCK_CELLS // standardised.shape[1], MIN_BLOCK_ROWS)
    for start in range(0, len(found), step):
        block, estimate = standardised[start : start + step], found[start : start + step]
        gram = np.empty((len(block), count, count))
        for _ in range(REWEIGHTINGS):
            weights = estimate @ directions  # the residuals turn into the weights, in place
            weights -= block
            weights *= weights
            limit = (STEP_IN_SDS / MAD_PER_SD) ** 2 * median(weights[:, some], axis=1)[:, None]
            weights += np.maximum(limit, 1e-18)
            np.reciprocal(weights, out=weights)
            gram[:, left, right] = gram[:, right, left] = weights @ products
            weights *= block
            estimate[:] = np.linalg.solve(gram, (weights @ directions.T)[..., None])[..., 0]
    return found
