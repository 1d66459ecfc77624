"""Two-dimensional views of pooled profiles."""

from __future__ import annotations

import numpy as np

from ..numerics import TINY
from ..numerics.linalg import principal_directions
from ..numerics.robust import at_least_typical
from ..parallel import sharing_cores

COMPONENTS = 30  # a convention before t-SNE: later ones add more noise than structure
PERPLEXITY = 30.0  # openTSNE's default
MIN_FOR_TSNE = 5  # a perplexity of 1 needs three neighbours; with four samples, that is everybody
# Under half of openTSNE's 250 and 500, for speed: a start from the PCA has less far to go.
EXAGGERATED_STEPS, STEPS = 80, 220
START_SD = 1e-4  # as openTSNE scales its own start


def principal_scores(
    values: np.ndarray, spread: np.ndarray, fitted_on: np.ndarray | slice = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    """Coordinates on at least two leading components, and their shares of the variance."""
    centred = (values - values[fitted_on].mean(axis=0)) / at_least_typical(spread)
    singular, directions = principal_directions(centred[fitted_on], COMPONENTS)
    lacking = max(2 - len(singular), 0)
    shares = singular**2 / max((centred[fitted_on] ** 2).sum(), TINY)
    return np.pad(centred @ directions.T, ((0, 0), (0, lacking))), np.pad(shares, (0, lacking))


def perplexity_for(samples: int) -> float:
    """openTSNE would lower too large a value silently."""
    return float(min(PERPLEXITY, (samples - 1) // 3))


def tsne(scores: np.ndarray, seed: int) -> np.ndarray:
    from openTSNE import TSNE

    start = scores[:, :2] / max(scores[:, 0].std(), 1e-12) * START_SD
    # Identical profiles would otherwise stay on one spot.
    start = start + np.random.default_rng(seed).normal(0, START_SD / 100, start.shape)
    model = TSNE(
        perplexity=perplexity_for(len(scores)),
        early_exaggeration_iter=EXAGGERATED_STEPS,
        n_iter=STEPS,
        initialization=start,
        neighbors="exact",
        negative_gradient_method="bh",
        random_state=seed,
    )
    with sharing_cores():  # scikit-learn's search for neighbours limits BLAS too
        return np.array(model.fit(scores))
