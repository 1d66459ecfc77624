"""How well one domain's cases are told from its controls, by a score that suits the kind."""

from __future__ import annotations

import numpy as np

from ..data.space import Space
from ..numerics.influence import PEOPLE_PER_DIRECTION
from ..numerics.linalg import principal_directions
from ..numerics.robust import at_least_typical
from ..numerics.roc import auc

RIDGE = 0.3  # of a standardised profile's squared length, so that the detector cannot overfit
STRETCHES = 200  # of about 15 Mb: enough to show library bias within each chromosome
BIAS_DIRECTIONS = 5  # as common copy-number tools subtract


def by_direction(
    values: np.ndarray, is_case: np.ndarray, is_own: np.ndarray, folds: list[np.ndarray]
) -> list[float]:
    """For each fold, of a ridge detector that is trained on both domains and tested within one:
    across domains it would be rewarded for recognising the protocol."""
    gram, found = values @ values.T, []
    for held_out in folds:
        train, test = ~held_out, held_out & is_own
        if len(set(is_case[train])) < 2 or len(set(is_case[test])) < 2:
            found.append(np.nan)
            continue
        products = gram[:, train] - gram[:, train].mean(axis=1, keepdims=True)
        seen = products[train] - products[train].mean(axis=0)
        labels = is_case[train] - is_case[train].mean()
        weights = np.linalg.solve(seen + RIDGE * np.eye(len(seen)), labels)
        found.append(auc(products[test] @ weights, is_case[test]))
    return found


def by_dosage(
    values: np.ndarray, is_case: np.ndarray, folds: list[np.ndarray], space: Space
) -> list[float]:
    """For each fold, of the chromosome that strays furthest from the controls. Tumours gain and
    lose different chromosomes, so no one direction finds them."""
    assert space.chromosome is not None
    place = np.arange(values.shape[1]) - np.searchsorted(space.chromosome, space.chromosome)
    starts = np.flatnonzero(place % max(values.shape[1] // STRETCHES, 1) == 0)
    sums = np.add.reduceat(values, starts, axis=1)
    stretches = np.log(np.maximum(sums / sums.sum(axis=1, keepdims=True), 1e-12))
    first, found = np.flatnonzero(place[starts] == 0), []
    for held_out in folds:
        train = ~held_out & ~is_case
        if train.sum() < 2 or len(set(is_case[held_out])) < 2:
            found.append(np.nan)
            continue
        centred = stretches - stretches[train].mean(axis=0)
        count = min(BIAS_DIRECTIONS, min(train.sum(), len(starts)) // PEOPLE_PER_DIRECTION)
        bias = principal_directions(centred[train], count)[1]
        levels = np.add.reduceat(centred - centred @ bias.T @ bias, first, axis=1)
        z_scores = levels[held_out] / at_least_typical(levels[train].std(axis=0))
        found.append(auc(np.abs(z_scores).max(axis=1), is_case[held_out]))
    return found
