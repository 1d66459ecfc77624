"""Whether two domains differ by more than chance: a permutation test.

Nothing here sees the domains' labels before they are permuted, the scaling included. That is what
makes the test valid.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..numerics import TINY
from ..numerics.robust import at_least_typical
from .two_sample import held_out_classifier, relabelled

SIGNIFICANCE = 0.03  # how often identical domains are taken for different
PERMUTATIONS = 999  # thirty of them then lie beyond that
FEWEST_SWAPPED = 7  # pairs: swapping fewer cannot reach the significance
RIDGE = 0.1  # of the median eigenvalue; it keeps near-copies from deciding the test


def domains_differ(
    values: np.ndarray, is_source: np.ndarray, people: np.ndarray, covariates: np.ndarray
) -> bool:
    """On one average profile per person and domain, beyond what the covariates explain."""
    means = pd.DataFrame(np.hstack([covariates, values])).groupby([people, is_source]).mean()
    people, is_source = (means.index.get_level_values(level).to_numpy() for level in (0, 1))
    covariates, values = np.split(means.to_numpy(), [covariates.shape[1]], axis=1)
    if len(people) - len(set(people)) < FEWEST_SWAPPED:
        # Taken as strangers, twins make the domains look more alike, which errs on the safe side.
        people = np.arange(len(people))

    design = np.column_stack([np.ones(len(values)), covariates])
    residual = np.eye(len(values)) - design @ np.linalg.pinv(design)
    values = residual @ values
    values /= at_least_typical(values.std(axis=0))
    gram = values @ values.T
    dealt = relabelled(is_source, people, PERMUTATIONS, np.random.default_rng(0))
    labels = np.vstack([is_source, dealt]) @ residual
    labels /= np.maximum(np.linalg.norm(labels, axis=1, keepdims=True), 1e-12)

    statistics = _statistics(gram, labels, people)
    # Each labelling's best rank on any statistic, so that trying three costs nothing unseen.
    ranks = pd.DataFrame(statistics.T.round(9)).rank(method="max", ascending=False).min(axis=1)
    if (ranks <= ranks[0]).mean() <= SIGNIFICANCE:
        return True
    is_tiny = np.isclose(np.abs(labels @ labels[0]), 1).mean() > SIGNIFICANCE / 2
    return bool(is_tiny and _is_beyond_any_chance(gram, labels[0], round(np.trace(residual)) - 1))


def _statistics(gram: np.ndarray, labels: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Three ways to differ: the distance between the means; the same, away from the directions in
    which everybody varies; and anything else that a classifier can use, such as a spread."""
    sizes, axes = np.linalg.eigh(gram)
    sizes = sizes.clip(0) / max(sizes.sum(), TINY)
    energy = (labels @ axes) ** 2
    ridge = RIDGE * np.median(sizes[sizes > 1e-12]) if (sizes > 1e-12).any() else 1.0
    predictions = labels @ held_out_classifier(gram, people).T
    agreement = (predictions * labels).sum(axis=1) / (np.linalg.norm(predictions, axis=1) + 1e-12)
    return np.array([energy @ sizes, energy @ (sizes / (sizes + ridge)), agreement])


def _is_beyond_any_chance(gram: np.ndarray, labels: np.ndarray, freedom: int) -> bool:
    """A handful of people cannot be relabelled in enough ways. Chance separates them most easily
    when they vary along a single direction, and then the ratio of variances follows Fisher's F.
    The same bound is tried away from the direction in which they vary most."""
    from scipy.special import fdtri

    apart = np.eye(len(labels)) - np.outer(labels, labels)
    sizes, axes = np.linalg.eigh(apart @ gram @ apart)
    between, along = (
        labels @ gram @ labels,
        (labels @ gram @ axes[:, -1]) ** 2 / max(sizes[-1], TINY),
    )
    tries = [(between, sizes.sum(), freedom), (between - along, sizes[:-1].sum(), freedom - 1)]
    return any(
        left > 1 and gap > within / left * fdtri(1, left, 1 - SIGNIFICANCE)
        for gap, within, left in tries
    )
