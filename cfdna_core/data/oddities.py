"""Finding the cells, samples and pairs that do not belong, each by comparison with the others.

tests/test_screening.py measures how often each rule fires on real healthy cohorts.
"""

from __future__ import annotations

import numpy as np

from ..numerics.influence import stands_alone
from ..numerics.linalg import principal_directions
from ..numerics.robust import MAD_PER_SD, at_least_typical, median

FEWEST = 3  # two cannot say which of them is odd
FENCE = 3.0  # widths of the middle 80% beyond it: 9 SDs from the centre, on normal data
OWN_WIDTH_FROM = 12  # samples; with fewer, a feature's width can be tiny by chance
MOST_WILD = 0.02  # of a sample's cells: with more, it is the sample that is odd
# A sample is odd at this many times the median squared distance from the others, and at twice
# that among six, who measure the median poorly. A tumour of 3% lies at 30 to 80.
ODD_RATIO, ODD_DOUBLES_AT = 8.0, 6
SHARED_SDS = 8.0  # real library bias has long tails, which reach 6
ROUGH_RATIO = 2.5  # times the median noise, as a sixth of the reads would give
FAR_SDS = 5.0  # from one's own domain, which normal scatter never reaches
TWIN_SDS, TWIN_MARGIN_SDS = 4.5, 3.0  # of strangers' likeness: a twin's least, and its least lead
MOST_TWIN_DIRECTIONS = 10  # those of library bias, in which strangers resemble each other
MOST_TWINS_CHECKED = 1000  # every one is compared with every other


def wild_cells(values: np.ndarray, *scales: np.ndarray) -> np.ndarray:
    """A mask of the cells far outside their feature's range, as a typo or a dropout leaves them.

    `scales` are the same values through rising functions, such as the logarithm.
    """
    wild = np.zeros(values.shape, bool)
    if len(values) < FEWEST:
        return wild
    for cells in (values, *scales):
        ordered = np.sort(cells.T)
        last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
        trimmed = np.minimum(np.maximum(last // 10, 1), last // 2)
        ranks = np.column_stack([trimmed, last - trimmed, np.zeros_like(last), last])
        low, high, least, most = np.take_along_axis(ordered, ranks, axis=1).T
        width = high - low
        if len(values) < OWN_WIDTH_FROM:
            width = np.fmax(width, median(most - least))
        # A sparse or constant feature has no width of its own, and is held to the others' range.
        width = np.where(width > 0, width, np.nanmax(high, initial=0) - np.nanmin(low, initial=0))
        wild |= (width > 0) & ((cells < low - FENCE * width) | (cells > high + FENCE * width))
    return wild & (wild.sum(axis=1, keepdims=True) <= max(MOST_WILD * wild.shape[1], 1))


def odd_rows(even: np.ndarray, people: np.ndarray) -> np.ndarray:
    """A mask of the rows unlike the others. The features must have about the same noise.

    One donor's draws would vouch for each other, so people are judged as well as rows.
    """

    def limit(count: int, typical: float) -> float:
        return ODD_RATIO * (1 + ODD_DOUBLES_AT / count) * typical

    odd = np.zeros(len(even), bool)
    has_draws = len(set(people)) < len(people)
    for groups in (people, np.arange(len(people))) if has_draws else (people,):
        majority = max(len(set(groups[~odd])) // 2 + 1, FEWEST - 1)
        odd[~odd] = stands_alone(even[~odd], groups[~odd], limit, majority)
    return odd


def far_cells(values: np.ndarray) -> np.ndarray:
    """A mask of the cells far from their column's median. Several rows that share one change hide
    each other from `odd_rows`, but not from this. The columns must have about the same noise."""
    distance = np.abs(values - median(values))
    spread = median(distance) / MAD_PER_SD
    return (distance > SHARED_SDS * np.maximum(spread, np.median(spread))) & (
        len(values) >= OWN_WIDTH_FROM
    )


def rough_rows(differences: np.ndarray) -> np.ndarray:
    """Each row's noise over the median one's where that is excessive, and otherwise 0."""
    noise = median(np.abs(differences), axis=1)
    ratio = noise / max(np.median(noise), 1e-12)
    return np.where((ratio > ROUGH_RATIO) & (len(noise) >= FEWEST), ratio, 0)


def crossed_rows(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A mask of the rows that lie among the other domain's, along the line between the two."""
    if min(len(own), len(other)) < FEWEST:
        return np.zeros(len(own), bool)
    centre, target = median(own), median(other)
    within = np.vstack([own - centre, other - target])
    axis = (target - centre) / at_least_typical(median(np.abs(within)), 0.3) ** 2
    here, there = own @ axis, other @ axis
    spreads = [median(np.abs(side - median(side))) / MAD_PER_SD for side in (here, there)]
    from_home, from_there = here - median(here), np.abs(here - median(there))
    is_among = from_there < np.minimum(from_home / 2, FAR_SDS * max(spreads))
    return is_among & (from_home > FAR_SDS * max(spreads))


def other_twins(own: np.ndarray, theirs: np.ndarray, twin: np.ndarray) -> np.ndarray:
    """For each row of `own`, the row of `theirs` that is clearly more like it than its stated
    `twin` is; or -1. Both sides are about their own centres.

    Once the leading directions are out, what two samples share is the person.
    """
    found = np.full(len(own), -1)
    pooled = np.vstack([own, theirs])
    if min(len(own), len(theirs)) < FEWEST or pooled.shape[1] < 3 * MOST_TWIN_DIRECTIONS:
        return found
    pooled = pooled / at_least_typical(median(np.abs(pooled)), 0.3)
    _, directions = principal_directions(pooled, min(MOST_TWIN_DIRECTIONS, len(pooled) // 5))
    pooled -= pooled @ directions.T @ directions
    pooled /= np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-300)
    checked = np.arange(min(len(own), MOST_TWINS_CHECKED))
    likeness = pooled[checked] @ pooled[len(own) :].T
    likeness -= np.median(likeness)
    likeness /= max(np.median(np.abs(likeness)) / MAD_PER_SD, 1e-12)
    best, lead = likeness.argmax(axis=1), likeness.max(axis=1) - likeness[checked, twin[checked]]
    is_clear = (likeness.max(axis=1) > TWIN_SDS) & (lead > TWIN_MARGIN_SDS)
    found[checked] = np.where(is_clear & (likeness.argmax(axis=0)[best] == checked), best, -1)
    return found
