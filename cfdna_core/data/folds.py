"""Dealing groups of related samples into folds."""

from __future__ import annotations

import numpy as np
import pandas as pd


def balanced(groups: np.ndarray, strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A fold per sample: each group, largest first, joins the fold that most lacks its strata."""
    groups = pd.factorize(groups)[0]
    holds = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(holds, (groups, strata), 1)
    shares = holds / np.maximum(holds.sum(axis=0), 1)
    order = np.random.default_rng(seed).permutation(len(holds))
    filled, fold = np.zeros((count, holds.shape[1])), np.empty(len(holds), int)
    for group in order[np.argsort(-holds.sum(axis=1)[order] // 4, kind="stable")]:
        fold[group] = (filled @ (shares[group] + 1e-6)).argmin()
        filled[fold[group]] += shares[group]
    return fold[groups]


def can_be_dealt(groups: np.ndarray, count: int) -> bool:
    """Whether there are enough groups, and none so large that a fold would take most samples."""
    sizes = np.unique(groups, return_counts=True)[1]
    return sizes.max() == 1 or (len(sizes) >= min(count, 4) and sizes.max() <= len(groups) / 2)
