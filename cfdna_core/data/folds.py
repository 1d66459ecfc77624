"""Dealing groups of related samples into folds."""

from __future__ import annotations

from collections.abc import Mapping, Sized

import numpy as np
import pandas as pd

from .cross_fit import Folds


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


def dealt(people: Folds, count: int) -> Folds:
    """Folds for rows with these person codes, balanced by domain. They are the same every time."""
    sizes = [len(codes) for codes in people.values()]
    domains = np.repeat(np.arange(len(sizes)), sizes)
    return by_domain(balanced(pooled_rows(people), domains, count, 0), people)


def pooled_rows(domains: Mapping[str, np.ndarray | pd.DataFrame]) -> np.ndarray:
    """Each domain's values, one domain after the other. `by_domain` undoes it."""
    return np.concatenate(list(domains.values()))


def by_domain(pooled: np.ndarray, domains: Mapping[str, Sized]) -> dict[str, np.ndarray]:
    """A value per row of all domains together, cut into each domain's."""
    ends = np.cumsum([len(rows) for rows in domains.values()])
    return dict(zip(domains, np.split(pooled, ends[:-1])))


def can_be_dealt(groups: np.ndarray, count: int) -> bool:
    """Whether there are enough groups, and none so large that a fold would take most samples."""
    sizes = np.unique(groups, return_counts=True)[1]
    return sizes.max() == 1 or (len(sizes) >= min(count, 4) and sizes.max() <= len(groups) / 2)
