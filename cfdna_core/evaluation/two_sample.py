"""How far apart two sets of profiles are. Rows are standardised; `is_source` marks one set."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..numerics.roc import auc

# Against the kernel's diagonal of 1. A judgement: it keeps duplicate samples solvable, and is
# small enough for the classifier to follow differences of shape as well as of the mean.
RIDGE = 0.05


def squared_offset(
    gram: np.ndarray, is_source: np.ndarray, group: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """An unbiased estimate of the squared distance between the two means, for each row of sample
    `weights`. Products of related samples are left out, which makes it the paired estimate for
    replicates."""
    unrelated = group[:, None] != group

    def mean_product(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        cells = np.ix_(rows, columns)
        chosen = unrelated[cells] | (not unrelated[cells].any())
        total, count = (
            (weights[:, rows] @ each * weights[:, columns]).sum(axis=1)
            for each in (gram[cells] * chosen, chosen)
        )
        return total / count

    within = mean_product(is_source, is_source) + mean_product(~is_source, ~is_source)
    return within - 2 * mean_product(is_source, ~is_source)


def held_out_classifier(gram: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The matrix that turns labels into each sample's prediction by a Gaussian-kernel ridge
    classifier that saw neither the sample nor its relatives."""
    distances = np.maximum(np.diag(gram)[:, None] + np.diag(gram) - 2 * gram, 0)
    kernel = np.exp(-distances / max(2 * np.median(distances), 1e-12))
    inverse = np.linalg.inv(kernel + RIDGE * np.eye(len(gram)))
    return np.eye(len(gram)) - np.linalg.solve(inverse * (group[:, None] == group), inverse)


def domain_auc(gram: np.ndarray, is_source: np.ndarray, group: np.ndarray) -> float:
    predict = held_out_classifier(gram, group)
    # Leaving a sample out tilts the others' mean label against it; take that tilt back out.
    others = group[:, None] != group
    mean_label = others @ is_source.astype(float) / np.maximum(others.sum(axis=1), 1)
    return auc(predict @ is_source - predict.sum(axis=1) * mean_label, is_source)


def relabelled(
    is_source: np.ndarray, group: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Rows of domain labels as chance would deal them. A person measured in both domains has
    the labels swapped or kept; everybody else's are shuffled."""
    codes, _ = pd.factorize(group)
    share = np.bincount(codes, is_source) / np.bincount(codes)
    in_both = (share > 0) & (share < 1)
    dealt = np.tile(share == 1, (count, 1))
    dealt[:, ~in_both] = rng.permuted(dealt[:, ~in_both], axis=1)
    swapped = rng.random(dealt.shape) < 0.5
    return np.where(in_both[codes], is_source ^ swapped[:, codes], dealt[:, codes])
