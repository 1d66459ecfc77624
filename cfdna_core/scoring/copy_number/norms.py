"""Each domain's norms, from controls that were scored by a panel without them.

A chromosome's spread takes many controls to estimate, but how much noisier one protocol is than
another takes few, since every chromosome tells it. So the domains share the first, and a small
new set of controls borrows the old set's.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...numerics import TINY
from ...numerics.robust import MAD_PER_SD, median
from .regions import FEMALE, MALE, Norms, Regions, t_limit
from .sex import SexLine

OUTLIER_RATE = 1e-4  # a healthy control's region is left out this rarely
MAD_EFFICIENCY = 0.37  # of the median absolute deviation, on normal data
MOST_BORROWED = 40  # controls, which fix a spread to 11%: protocols are no more alike than that
LEAST_Y_SPREAD = 1e-4  # where women have no stray reads at all: a boy at 0.02%


class HeldOut(NamedTuple):
    """One domain's controls, with their `Measures` first. X is scaled to two copies."""

    level: np.ndarray
    counting: np.ndarray
    leverage: np.ndarray
    people: np.ndarray
    trained_on: np.ndarray  # how many people made the centre that each was scored against
    log_ratios: np.ndarray  # of those that set the detection limit

    @classmethod
    def pooled(cls, parts: list[HeldOut]) -> HeldOut:
        return cls(*map(np.concatenate, zip(*parts)))


def norms_of(
    controls: dict[str, HeldOut], lines: dict[str, SexLine], regions: Regions, lender: Norms | None
) -> dict[str, Norms]:
    """A `lender` stands for a further domain, whose controls are no longer at hand."""
    own = {domain: _moments(each) for domain, each in controls.items()}
    known = [(variance, np.maximum(count - 1, 0)) for _, variance, count in own.values()]
    if lender is not None:
        known.append((lender.spread[FEMALE] ** 2, lender.degrees[FEMALE]))
    variances, freedom = np.nan_to_num(known, posinf=0).swapaxes(0, 1)
    # Each region over its typical variance, so that all have the same say in a protocol's factor.
    typical = np.maximum((freedom * variances).sum(axis=0) / freedom.sum(axis=0).clip(1), TINY)
    arms = regions.autosomal & regions.is_arm
    factors = np.maximum((variances / typical)[:, arms].mean(axis=1, keepdims=True), 1e-12)

    norms = {}
    for number, (domain, (centre, _, _)) in enumerate(own.items()):
        mine, theirs = freedom[number], np.delete(freedom, number, axis=0)
        shapes = np.delete(variances / factors, number, axis=0)
        expected = factors[number] * (theirs * shapes).sum(axis=0) / theirs.sum(axis=0).clip(1)
        borrowed = _borrowed(variances[number], mine, expected, theirs.sum(axis=0))
        degrees = mine + borrowed
        variance = (mine * variances[number] + borrowed * expected) / degrees.clip(1)
        counting = median(controls[domain].counting)
        norms[domain] = _by_sex(centre, variance, counting, degrees, lines[domain], regions)
    return norms


def _borrowed(
    own: np.ndarray, mine: np.ndarray, expected: np.ndarray, theirs: np.ndarray
) -> np.ndarray:
    """How many degrees of freedom the other domains lend: none where Fisher's F says that a
    region behaves differently here."""
    from scipy.special import fdtr

    below = fdtr(mine.clip(1), theirs.clip(1), own / np.maximum(expected, TINY))
    is_alike = (mine == 0) | (np.abs(below - 0.5) < 0.5 - OUTLIER_RATE)
    return np.where(is_alike, np.minimum(theirs, MOST_BORROWED), 0)


def _moments(controls: HeldOut) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By region: the centre, the variance to expect of a new sample, and the number of people."""
    level = controls.level
    # A control with an unnoticed trisomy must not hide everybody else's.
    distance = np.abs(level - median(level))
    degrees = np.maximum(MAD_EFFICIENCY * (~np.isnan(level)).sum(axis=0), 1)
    fence = t_limit(degrees, OUTLIER_RATE) * median(distance) / MAD_PER_SD
    _, person, draws = np.unique(controls.people, return_inverse=True, return_counts=True)
    weights = (distance <= np.where(fence > 0, fence, np.inf)) / draws[person, None]
    count = weights.sum(axis=0)
    total = np.where(count > 0, count, np.nan)
    centre = (weights * np.nan_to_num(level)).sum(axis=0) / total
    # The whole panel's centre rests on more people than a fold's did.
    scale = (1 + 1 / len(draws)) / (1 + 1 / controls.trained_on[:, None])
    squares = np.nan_to_num(level - centre) ** 2 * scale / (1 + controls.leverage)
    return centre, (weights * squares).sum(axis=0) / total, count


def _by_sex(
    centre: np.ndarray,
    variance: np.ndarray,
    counting: np.ndarray,
    degrees: np.ndarray,
    line: SexLine,
    regions: Regions,
) -> Norms:
    on_x, on_y = (regions.chromosome == name for name in "XY")
    centres, variances = np.tile(centre, (2, 1)), np.tile(np.maximum(variance, 1e-12), (2, 1))
    counted = np.minimum(counting / variances, 1)
    # One X has half the coverage, and relative to that twice the counting variance.
    centres[MALE, on_x] /= 2
    variances[MALE, on_x] = (variance + counting)[on_x] / 4
    centres[:, on_y] = [[line.background], [line.background + line.whole]]
    # An arm of Y is noisier than the whole of it, on which the line was measured.
    widening = counting[on_y] / regions.of(counting, "Y")
    variances[FEMALE, on_y] = max(line.background_spread, LEAST_Y_SPREAD) ** 2 * widening
    variances[MALE, on_y] = (line.whole * line.whole_error) ** 2 * widening
    counted[FEMALE, on_y], counted[MALE, on_y] = 1, 0
    degrees = np.where(on_y, np.inf, np.where(degrees > 0, degrees, np.nan))
    return Norms(
        centres, np.sqrt(variances), np.tile(counting, (2, 1)), counted, np.tile(degrees, (2, 1))
    )
