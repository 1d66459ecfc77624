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
MOST_CONTROLS = 50  # they fix a chromosome's spread to a tenth
BIAS_DIRECTIONS = 5  # as common copy-number tools subtract


def by_direction(
    values: np.ndarray, is_case: np.ndarray, held_out: np.ndarray, is_own: np.ndarray
) -> float:
    """Of a ridge detector that is trained on both domains and tested within one: across domains it
    would be rewarded for recognising the protocol."""
    train, test = ~held_out, held_out & is_own
    if len(set(is_case[train])) < 2 or len(set(is_case[test])) < 2:
        return np.nan
    seen, labels = (
        values[train] - values[train].mean(axis=0),
        is_case[train] - is_case[train].mean(),
    )
    weights = np.linalg.solve(seen @ seen.T + RIDGE * np.eye(len(seen)), labels) @ seen
    return auc(values[test] @ weights, is_case[test])


def by_dosage(values: np.ndarray, is_case: np.ndarray, held_out: np.ndarray, space: Space) -> float:
    """Of the chromosome that strays furthest from the controls. Tumours gain and lose different
    chromosomes, so no one direction finds them."""
    assert space.chromosome is not None
    train = ~held_out & ~is_case
    if train.sum() < 2 or len(set(is_case[held_out])) < 2:
        return np.nan
    place = np.arange(values.shape[1]) - np.searchsorted(space.chromosome, space.chromosome)
    starts = np.flatnonzero(place % max(values.shape[1] // STRETCHES, 1) == 0)
    sums = np.add.reduceat(values, starts, axis=1)
    centred = np.log(np.maximum(sums / sums.sum(axis=1, keepdims=True), 1e-12))
    centred -= centred[train].mean(axis=0)
    count = min(BIAS_DIRECTIONS, min(train.sum(), len(starts)) // PEOPLE_PER_DIRECTION)
    bias = principal_directions(centred[train], count)[1]
    levels = np.add.reduceat(
        centred - centred @ bias.T @ bias, np.flatnonzero(place[starts] == 0), axis=1
    )
    z_scores = levels[held_out] / at_least_typical(levels[train].std(axis=0))
    return auc(np.abs(z_scores).max(axis=1), is_case[held_out])
