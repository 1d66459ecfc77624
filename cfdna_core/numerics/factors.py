"""Finding the directions along which a protocol adds variation of its own."""

from __future__ import annotations

import numpy as np

from .influence import dominant_people
from .linalg import components_above_noise
from .robust import at_least_typical

TAIL_DEGREES = 4.0  # of Student's t: fewer would discount odd samples more, and ordinary ones too
REWEIGHTINGS = 6  # more would settle the weights further, at one pass over the data each
NOISE_FLOOR = 0.2  # of the median variance, added so that no feature looks noiseless by chance
CHANCE_QUANTILE = 0.97  # domains that vary alike get a direction in about 3% of fits
PERMUTATIONS = 100  # three of them then lie beyond that quantile
# Taking people's own variation for a protocol's does great harm, so a spread must also differ by
# this many standard errors, which chance reaches once in 2,000 fits.
CLEAR_ERRORS = 3.5


def robust_fit(design: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Regress `values` on an intercept and `design` with Student-t weights per sample, so that an
    odd library or a hidden tumour counts for little. Returns the coefficients and the weights."""
    design = np.column_stack([np.ones(len(values)), design])
    mean = values.mean(axis=0)
    centred = values - mean
    spread = at_least_typical(np.sqrt(np.einsum("ij,ij->j", centred, centred)))
    centred /= spread
    norms, weights = np.einsum("ij,ij->i", centred, centred), np.ones(len(values))
    for _ in range(REWEIGHTINGS):
        root = np.sqrt(weights)
        fit = (np.linalg.pinv(design * root[:, None]) * root).astype(values.dtype) @ centred
        # Each residual's squared length, without forming the residuals.
        misfit = norms + np.einsum("ij,ij->i", design @ (fit @ fit.T) - 2 * centred @ fit.T, design)
        relative = np.maximum(misfit, 0) / max(np.median(misfit), 1e-12)
        weights = (TAIL_DEGREES + 1) / (TAIL_DEGREES + relative)
    fit *= spread
    fit[0] += mean
    return fit, weights / weights.mean()


def robust_mean(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fit, weights = robust_fit(np.empty((len(values), 0)), values)
    return fit[0], weights


def factor_model(centred: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Each feature's noise scale; the leading directions and noise variance on that scale."""
    scale = at_least_typical(centred.std(axis=0))
    standardised = centred / scale
    directions, _ = components_above_noise(standardised, most)
    standardised -= standardised @ directions.T @ directions
    unexplained = standardised.var(axis=0) * scale**2
    scale = at_least_typical(np.sqrt(unexplained + NOISE_FLOOR * np.median(unexplained)))
    return scale, *components_above_noise(centred / scale, most)


def excess_directions(
    scores: np.ndarray,
    weights: np.ndarray,
    is_source: np.ndarray,
    people: np.ndarray,
    noise: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Combinations of the scores that vary more in the source than relabelling the samples
    explains (as columns), and the ratio of source to reference variance along each.

    One that rests mainly on one of the source's `people` is her own pattern, and is passed over.
    """
    noise = max(noise, 1e-9 * float((scores**2).sum()) / len(scores))  # if one side never varies
    scores = scores.astype(float)
    ratios, combinations = _variance_ratios(scores, weights, is_source, noise)
    dealt = np.array([rng.permutation(is_source) for _ in range(PERMUTATIONS)])
    by_chance = _variance_ratios(scores, weights, dealt, noise)[0].max(axis=-1, initial=1)
    # The logarithm of the variance of n Gaussian values has a variance of about 2 / (n - 1).
    error = np.sqrt(2 / (is_source.sum() - 1) + 2 / ((~is_source).sum() - 1))
    clear = ratios > max(np.quantile(by_chance, CHANCE_QUANTILE), np.exp(CLEAR_ERRORS * error))
    for column in np.flatnonzero(clear):
        along = scores[is_source] @ combinations[:, [column]]
        clear[column] = not dominant_people(along, people, groups=1)
    return combinations[:, clear], ratios[clear]


def _variance_ratios(
    scores: np.ndarray, weights: np.ndarray, is_source: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """For one labelling, or for each row of many."""
    source, reference = (
        (scores.T * (own / own.sum(axis=-1, keepdims=True))[..., None, :]) @ scores
        + noise * np.eye(scores.shape[1])
        for own in (weights * is_source, weights * ~is_source)
    )
    whiten = np.linalg.inv(np.linalg.cholesky(reference))
    ratios, vectors = np.linalg.eigh(whiten @ source @ whiten.mT)
    return ratios, whiten.mT @ vectors
