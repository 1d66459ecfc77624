"""Finding the cells, samples and pairs that do not belong, each by comparison with the others.

tests/data/test_screening.py measures how often each rule fires on real healthy cohorts.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..numerics import TINY
from ..numerics.influence import headcount, stands_alone
from ..numerics.linalg import principal_directions
from ..numerics.robust import MAD_PER_SD, at_least_typical, median, quantiles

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
MOST_TWIN_SDS = 5.0  # of strangers' likeness; beyond it, a shared tumour type could add more
FALSE_SWAPS = 0.01  # how often a study with the right labels has a pair doubted
MOST_BIAS_DIRECTIONS = 5  # of library bias; further ones begin to take in single people
PEOPLE_PER_DIRECTION = 5  # with fewer, the directions are those people themselves
# Library bias moves neighbouring blocks apart as much as arms, and a tumour moves arms alone. So
# however strong its bias, the middle 80% of a real healthy genome spans at most 10 of the errors
# that its steps between blocks give an arm. Tumours of 20% span about 40.
TUMOUR_ERRORS = 11.0
PLAINEST = 0.8  # of the widest span: tumours that are so alike leave together, which saves rounds
LEAST_STEP = 0.001  # between blocks: less is no library's noise, but a segmented profile
MOST_TWINS_CHECKED = 1000  # every one is compared with every other


def wild_cells(*scales: np.ndarray) -> np.ndarray:
    """A mask of the cells far outside their feature's range, as a typo or a dropout leaves them.

    `scales` hold the same values through rising functions, such as the logarithm.
    """
    values = scales[0]
    wild = np.zeros(values.shape, bool)
    if len(values) < FEWEST:
        return wild
    for cells in scales:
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
    return wild & (wild.sum(axis=1, keepdims=True) <= max(MOST_WILD * values.shape[1], 1))


def odd_rows(even: np.ndarray, people: np.ndarray) -> np.ndarray:
    """A mask of the rows unlike the others. The features must have about the same noise.

    One donor's draws would vouch for each other, so people are judged as well as rows.
    """

    def limit(count: int, typical: float) -> float:
        return ODD_RATIO * (1 + ODD_DOUBLES_AT / count) * typical

    odd = np.zeros(len(even), bool)
    has_draws = headcount(people) < len(people)
    for groups in (people, np.arange(len(people))) if has_draws else (people,):
        majority = max(headcount(groups[~odd]) // 2 + 1, FEWEST - 1)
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


def tumours(blocks: pd.DataFrame) -> list[int]:
    """The samples whose arms scatter more than noise and library bias explain, the plainest first.

    `blocks` has log coverage by `arm`, with a column per sample. Where most are tumours, their
    shared changes show in the healthy too, so the rest are judged again without the plainest.
    """
    # Where each arm is one block, there is no step to show the noise.
    if blocks.empty or blocks.index.get_level_values("arm").is_unique:
        return []
    values = blocks.to_numpy()
    values = values - median(values, axis=1)[:, None]
    arms = [values[rows] for rows in blocks.groupby("arm").indices.values()]
    levels = np.repeat([median(arm) for arm in arms], [len(arm) for arm in arms], axis=0)
    low, high = quantiles(levels, [0.1, 0.9])
    step = np.abs(np.vstack([np.diff(arm, axis=0) for arm in arms])).mean(axis=0)
    error = step.clip(LEAST_STEP) / np.sqrt(len(values) / len(arms))
    span = pd.Series((high - low) / error, blocks.columns)
    plainest = span[span > max(TUMOUR_ERRORS, PLAINEST * span.max())].sort_values().index[::-1]
    return [*plainest, *tumours(blocks.drop(columns=plainest))] if len(plainest) else []


def roughness(ordered: np.ndarray) -> np.ndarray:
    """Each row's noise from bin to bin, over the median row's."""
    noise = median(np.abs(np.diff(ordered, axis=1)), axis=1)
    return noise / max(np.median(noise), 1e-12)


def crossed_rows(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A mask of the rows that lie among the other domain's, along the line between the two."""
    if min(len(own), len(other)) < FEWEST:
        return np.zeros(len(own), bool)
    centre, target = median(own), median(other)
    within = np.vstack([own - centre, other - target])
    scale = at_least_typical(median(np.abs(within)), 0.3)
    axis = (target - centre) / scale
    # A strong library bias also carries a sample toward the other domain. Its directions are
    # learned from those who lie nearer home, since the mislabelled would be one themselves.
    toward = np.repeat([1, -1], [len(own), len(other)]) * (within / scale @ axis)
    directions = _bias_directions(within[toward < axis @ axis / 2] / scale)
    axis = (axis - directions @ axis @ directions) / scale
    here, there = own @ axis, other @ axis
    spreads = [median(np.abs(side - median(side))) / MAD_PER_SD for side in (here, there)]
    from_home, from_there = here - median(here), np.abs(here - median(there))
    poorly_measured = 1 + ODD_DOUBLES_AT / min(len(own), len(other))
    return (from_there < from_home / 2) & (from_home > FAR_SDS * poorly_measured * max(spreads))


def other_twins(
    own: np.ndarray, theirs: np.ndarray, twin: np.ndarray, healthy: np.ndarray
) -> np.ndarray:
    """For each row of `own`, the row of `theirs` that is clearly more like it than its stated
    `twin` is; or -1. Both sides are about their own centres.

    Once the directions in which the `healthy` rows of `theirs` vary are out, what two samples
    share is the person. Strangers' likeness is then about normal, and twins' lies higher.
    """
    found, rows = np.full(len(own), -1), np.arange(min(len(own), MOST_TWINS_CHECKED))
    directions = _bias_directions(theirs[healthy])
    shared_bias = _odds_of_one_library(own[rows] @ directions.T, theirs @ directions.T, twin[rows])
    own, theirs = (side - side @ directions.T @ directions for side in (own[rows], theirs))
    lengths = np.outer(*(np.linalg.norm(side, axis=1) for side in (own, theirs)))
    likeness = own @ theirs.T / np.maximum(lengths, TINY)
    likeness -= np.median(likeness)
    likeness /= max(np.median(np.abs(likeness)) / MAD_PER_SD, 1e-12)
    twin = twin[rows]
    usual = np.clip(np.median(likeness[rows, twin]), 0, MOST_TWIN_SDS)
    odds = usual * likeness.clip(0, usual) + shared_bias  # of being twins: in logs, less a constant
    best = (usual * likeness + shared_bias).argmax(axis=1)
    # Whoever had the best match as her twin gets this one's in exchange.
    holder = np.full(len(theirs), -1)
    holder[twin] = rows
    gain = odds[rows, best] - odds[rows, twin]
    exchange = np.where(holder[best] >= 0, odds[holder[best], twin] - odds[holder[best], best], 0)
    for row in np.flatnonzero(gain + exchange > np.log(len(rows) ** 2 / FALSE_SWAPS)):
        found[row] = best[row]
        if holder[best[row]] >= 0:
            found[holder[best[row]]] = twin[row]
    return found


def _odds_of_one_library(own: np.ndarray, theirs: np.ndarray, twin: np.ndarray) -> np.ndarray:
    """Log odds, rows by rows, from the strengths of library bias. Twins share those if one library
    was sequenced twice. The stated pairs show whether they do, and if not the odds are even."""
    odds = np.zeros((len(own), len(theirs)))
    for mine, others in zip(own.T, theirs.T):
        gaps = mine[:, None] - others
        gaps -= np.median(stated := gaps[np.arange(len(twin)), twin])
        strangers, twins = (np.median(np.abs(x)) for x in (gaps, stated - np.median(stated)))
        if (
            0 < twins < strangers / 2
        ):  # Cauchy densities, since a few pairs tell little of the tails
            odds += np.log(twins * (strangers**2 + gaps**2) / (strangers * (twins**2 + gaps**2)))
    return odds


def _bias_directions(centred: np.ndarray) -> np.ndarray:
    most = min(MOST_BIAS_DIRECTIONS, min(centred.shape) // PEOPLE_PER_DIRECTION)
    return principal_directions(centred, most)[1]
