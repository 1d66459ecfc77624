"""ComBat: parametric empirical Bayes with a reference batch (Johnson 2007, Zhang 2018)."""

from __future__ import annotations

import numpy as np

from ..numerics.robust import at_least_typical
from ..parameters import Settings
from ..references import Reference
from .base import Arrays, Candidate, Fitted, Method, Training, Variant
from .center_scale import apply_line

# A floor that keeps a constant feature finite. It is far under the usual one, so that every
# other feature gets ComBat's own answer.
LEAST_SPREAD = 1e-6  # as a share of the typical spread
LEAST_FEATURES = 3  # with fewer, the priors' moments say nothing that the features do not
MOST_ROUNDS = 1000  # a backstop: the iteration ends when the variances stop changing


def fit(training: Training, settings: Settings) -> Fitted:
    return Fitted({domain: _line(*training.comparable(domain)) for domain in training.matches})


def _line(source: np.ndarray, reference: np.ndarray) -> Arrays:
    centre, spread = reference.mean(axis=0), at_least_typical(reference.std(axis=0), LEAST_SPREAD)
    shift, variance = posterior((source - centre) / spread)
    slope = 1 / np.sqrt(variance)
    return {"slope": slope, "intercept": centre - slope * (centre + shift * spread)}


def posterior(standardised: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's batch mean and variance, under normal and inverse-gamma priors
    whose moments come from all features."""
    count, features = standardised.shape
    mean = standardised.mean(axis=0)
    observed = at_least_typical(standardised.var(axis=0, ddof=1), LEAST_SPREAD**2)
    if features < LEAST_FEATURES:
        return mean, observed
    prior_mean, prior_variance = mean.mean(), mean.var(ddof=1)
    typical, scatter = observed.mean(), max(observed.var(ddof=1), 1e-24)
    shape, scale = 2 + typical**2 / scatter, typical + typical**3 / scatter
    shift, variance = mean, observed
    for _ in range(MOST_ROUNDS):
        weight = count * prior_variance
        shift = (weight * mean + variance * prior_mean) / (weight + variance)
        squares = (count - 1) * observed + count * (mean - shift) ** 2
        previous, variance = variance, (squares / 2 + scale) / (count / 2 + shape - 1)
        if np.allclose(variance, previous, rtol=1e-8, atol=0):
            break
    return shift, variance


COMBAT = Method(
    name="combat",
    title="ComBat",
    default=Variant(
        "Each feature's mean and variance were matched to a reference batch by parametric "
        "empirical Bayes (Johnson et al. 2007).",
        uses_pairs=False,
    ),
    summary="Match each feature's mean and variance, borrowing strength across features.",
    fit=fit,
    apply=apply_line,
    candidates=(Candidate(60, suits=lambda space: space.lengths is None),),
    citation=Reference(
        ("Johnson, W. E.", "Li, C.", "Rabinovic, A."),
        "Adjusting batch effects in microarray expression data using empirical Bayes methods",
        "Biostatistics",
        2007,
    ),
)
