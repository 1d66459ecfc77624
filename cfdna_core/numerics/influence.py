"""Finding the people on whom a summary of a group would mainly rest.

A saved mean, spread or direction must describe a group. One person far from the rest shows in
its spread, and in the gap between its mean and its median; and she is a principal direction.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from . import TINY

MIN_PEOPLE = 3  # from the mean of two, either person could work out the other
# Times the typical squared distance from the others. A lower ratio would hide fainter tumours
# among the controls, but take healthy people too, which narrows the controls' spread.
LONE_RATIO = 4.0
FEWEST_TO_JUDGE = 6  # no group is cut below this, which is the most that any method needs
MOST_COLUMNS = 512  # bounds the time; summing neighbours keeps a tumour's segments
PEOPLE_PER_DIRECTION = 3  # as many directions as people would span their profiles
LEAST_LEFT_OUT = 0.1  # of a subset's size; more would hide the rest better, and cost more time
FALSE_ALARMS = 0.01  # how often a Gaussian group has somebody taken for dominant


def headcount(people: np.ndarray) -> int:
    """How many people the rows with these person codes come from."""
    return len(np.unique(people))


def _lone_limit(count: int, median: float) -> float:
    """Chance reaches further among few: in simulated groups of 8 to 50 healthy length histograms,
    this keeps false alarms under 1%. Under 1, the others vary more in her direction than she."""
    return max(LONE_RATIO * (count / (count - FEWEST_TO_JUDGE + 1)) ** 2 * median, 1)


def stands_alone(
    profiles: np.ndarray,
    people: np.ndarray,
    limit: Callable[[int, float], float] = _lone_limit,
    fewest: int = FEWEST_TO_JUDGE,
) -> np.ndarray:
    """A mask of the rows of people who are unlike everybody else. At least `fewest` remain.

    The features must have about the same noise. `limit` is the squared distance at which somebody
    stands alone, given how many there are and their median one.
    """
    if not profiles.size:
        return np.zeros(len(profiles), bool)
    width = math.ceil(profiles.shape[1] / MOST_COLUMNS)
    pooled = np.add.reduceat(profiles, np.arange(0, profiles.shape[1], width), axis=1)
    members, person, draws = np.unique(people, return_inverse=True, return_counts=True)
    means = np.zeros((len(members), pooled.shape[1]))
    np.add.at(means, person, pooled / draws[person, None])
    while (spare := len(members) - fewest) > 0:
        novelty = _novelty(means)
        count = min((novelty > limit(len(members), float(np.median(novelty)))).sum(), spare)
        if not count:
            break
        rest = np.argsort(novelty)[:-count]
        members, means = members[rest], means[rest]
    return ~np.isin(people, members)


def most_directions(people: np.ndarray, most: int) -> int:
    """How many directions may be saved of the rows with these person codes."""
    return min(most, headcount(people) // PEOPLE_PER_DIRECTION)


def shared_directions(
    centred: np.ndarray, directions: np.ndarray, people: np.ndarray, groups: int = 1
) -> np.ndarray:
    """The principal `directions` of `centred`, less any combination that is mainly one person's.

    The direction goes and the person stays. Directions found without her would differ from a
    model's others by exactly her profile.
    """
    scores = centred @ directions.T
    basis = np.linalg.qr(scores.astype(float))[0]
    while dominant := dominant_people(basis, people, groups):
        hers_first = np.linalg.svd(basis[people == dominant[0]])[2]
        basis = basis @ hers_first[1:].T
    if basis.shape[1] == len(directions):
        return directions
    return np.linalg.svd(basis.T @ scores, full_matrices=False)[2] @ directions


def dominant_people(scores: np.ndarray, people: np.ndarray, groups: int) -> list[int]:
    """Those who hold over half the variance of some combination of the scores, and more than
    chance gives to somebody: a Gaussian person's leverage has a beta distribution."""
    count, heads = scores.shape[1], headcount(people)
    freedom = heads - groups
    if not 0 < count < freedom:
        return []
    basis = np.linalg.qr(scores.astype(float))[0]
    totals = pd.Series((basis**2).sum(axis=1)).groupby(people).sum()
    suspects = totals.index[totals > 0.5]  # a person's total bounds her largest share
    if suspects.empty:
        return []
    from scipy.special import betaincinv

    by_chance = betaincinv(count / 2, (freedom - count) / 2, 1 - FALSE_ALARMS / heads)
    limit = max(0.5, by_chance * freedom / heads)
    return [each for each in suspects if np.linalg.norm(basis[people == each], 2) ** 2 > limit]


def drawn(count: int, about: int, rng: np.random.Generator) -> np.ndarray:
    """Random positions out of `count`: all of them, or `about` many if that leaves out a crowd.
    Beside a summary of everybody, one of nearly everybody would show the rest."""
    order = rng.permutation(count)
    return order[:about] if count > about * (1 + LEAST_LEFT_OUT) else order


def every_nth(count: int, most: int) -> slice:
    """At most `most` positions out of `count`, at the shortest regular step."""
    return slice(None, None, max(math.ceil(count / most), 1))


def _novelty(rows: np.ndarray) -> np.ndarray:
    """Each row's squared Mahalanobis distance from the others, against their sum of squares.

    A ridge at the median eigenvalue stands in for the noise in directions that no other row spans.
    """
    count, centred = len(rows), rows - rows.mean(axis=0)
    if count <= centred.shape[1]:
        squares, vectors = np.linalg.eigh(centred @ centred.T)
        squares, energy = squares[1:], vectors[:, 1:] ** 2 * squares[1:]  # centring costs one
    else:
        squares, vectors = np.linalg.eigh(centred.T @ centred)
        energy = (centred @ vectors) ** 2
    ridge = max(np.median(squares), 1e-9 * squares[-1], TINY)
    leverage = energy @ (1 / (squares + ridge)) * count / (count - 1)
    return leverage / np.maximum(1 - leverage, 1e-12)
