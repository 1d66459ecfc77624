"""The difference between two batches' comparable people, and how much of it chance explains.

The log ratio of two mean profiles is the log filter plus sampling error. That error is large,
but lies along the few directions in which people differ. Knowing those directions is what lets
a filter be told from the luck of who was sampled.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from ...lazy import cached_property
from ...numerics.influence import (
    PEOPLE_PER_DIRECTION,
    every_nth,
    most_directions,
    shared_directions,
)
from ...numerics.linalg import principal_directions
from ..base import Arrays

MOST_FACTORS = 24  # more would follow finer differences between people, at more time and size
BENT_FACTORS = 2  # only the largest factors are large enough for the logarithm to bend
USEFUL_NOISE = 0.1  # a log ratio's variance; beyond it the ratio is uncertain by over a third
MOST_PEOPLE = 1000  # enough to learn the directions from
PRIOR_PEOPLE = 4  # how far each feature's noise leans on the shape of counting noise
LEAST_NOISE = 1e-10  # counting noise at 10¹⁰ fragments; keeps noise-free input solvable
LEVEL_SD = 3.0  # shares fix a filter only up to a constant factor


@dataclass(frozen=True, eq=False)
class Summary:
    """A group's mean. A member's ratio to it has the covariance factorsᵀ factors + diag(noise)."""

    mean: np.ndarray
    factors: np.ndarray
    noise: np.ndarray
    count: np.ndarray

    def saved(self, prefix: str) -> Arrays:
        return {f"{prefix}_{name}": array for name, array in vars(self).items()}

    @classmethod
    def loaded(cls, arrays: Arrays, prefix: str) -> Summary:
        return cls(*(arrays[f"{prefix}_{field.name}"] for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class Contrast:
    """log_ratio = log filter + error, with error covariance factorsᵀ factors + diag(noise)."""

    log_ratio: np.ndarray
    factors: np.ndarray
    noise: np.ndarray
    mean: np.ndarray  # the reference's profile

    @cached_property
    def nuisance(self) -> np.ndarray:
        """The factors, what the logarithm bends them into, and the constant that shares add."""
        sizes = np.square(self.factors) @ self.mean
        leading = self.factors[np.argsort(sizes)[-BENT_FACTORS:]]
        return np.vstack([self.factors, leading**2, leading**3, np.full(len(self.noise), LEVEL_SD)])

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        _, sizes, directions = np.linalg.svd(self.nuisance / np.sqrt(self.noise), False)
        return np.sqrt(1 + sizes**2), directions

    @property
    def log_determinant(self) -> float:
        return float(np.log(self.noise).sum() + 2 * np.log(self._spectrum[0]).sum())

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        """Rescale so that the error is independent, with variance 1."""
        spread, directions = self._spectrum
        scaled = rows / np.sqrt(self.noise)
        return scaled - (scaled @ directions.T * (1 - 1 / spread)) @ directions

    def position(self, lengths: np.ndarray) -> np.ndarray:
        """Log length, held constant beyond the lengths that both batches measure usefully."""
        position = np.log(np.maximum(lengths, 1.0))
        # In shallow data, the lengths that are ten times as precise as the median will have to do.
        limit = max(USEFUL_NOISE, np.median(self.noise) / 10, self.noise.min())
        measured = position[self.noise <= limit]
        return position.clip(measured.min(), measured.max())


def summarise(values: np.ndarray, floor: np.ndarray, people: np.ndarray | None = None) -> Summary:
    """Give `people`, a code per row, for a summary that is saved: no factor is then one's own."""
    mean = _mean(values, floor)
    factors, noise = _covariance(_ratios(values, mean), mean, people)
    return Summary(mean, factors, noise, np.array([len(values)]))


def between(own: Summary, reference: Summary, case_mix: float = 0.0) -> Contrast:
    """Two independent groups. `case_mix` is how far their expected profiles may differ, as a
    share of the variance between people."""
    sizes = np.concatenate([own.count, reference.count]).astype(float)
    say = (sizes - 1) / max(sizes.sum() - 2, 1)
    factors = np.vstack([np.sqrt(say[0]) * own.factors, np.sqrt(say[1]) * reference.factors])
    # A handful of samples cannot measure their own noise, so they borrow the reference's.
    borrowed = reference.noise * np.maximum(reference.mean / own.mean, 1)
    trust = (sizes[0] - 1) / (sizes[0] - 1 + PRIOR_PEOPLE)
    own_noise = np.maximum(own.noise, trust * own.noise + (1 - trust) * borrowed)
    return Contrast(
        np.log(own.mean / reference.mean),
        factors * np.sqrt((1 / sizes).sum() + case_mix),
        own_noise / sizes[0] + reference.noise / sizes[1],
        reference.mean,
    )


def paired(own: np.ndarray, reference: np.ndarray, floor: np.ndarray) -> Contrast:
    """The same specimens on both protocols: the differences between people cancel."""
    mean = _mean(reference, floor)
    # A filter leaves more of some specimens than of others; let each count alike on both sides.
    own = own / np.maximum(own @ (mean / _mean(own, floor)), 1e-9)[:, None]
    own_mean = _mean(own, floor)
    differences = _ratios(own, own_mean) - _ratios(reference, mean)
    factors, noise = _covariance(differences, 1 / (1 / own_mean + 1 / mean))
    return Contrast(np.log(own_mean / mean), factors / np.sqrt(len(own)), noise / len(own), mean)


def _mean(values: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """A feature that nobody shows gets about half a fragment."""
    least = np.minimum(floor, values[values > 0].min(initial=1) / 2)
    return np.maximum(values.mean(axis=0), least / len(values))


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[every_nth(len(rows), MOST_PEOPLE)]


def _ratios(values: np.ndarray, mean: np.ndarray) -> np.ndarray:
    ratios = _some(values) / mean
    return ratios - ratios.mean(axis=0)


def _covariance(
    ratios: np.ndarray, mean: np.ndarray, codes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Leading factors and leftover variances, found on the scale where counting noise is even."""
    people, features = ratios.shape
    scaled = ratios * np.sqrt(mean)
    most = min(MOST_FACTORS, min(people, features) // PEOPLE_PER_DIRECTION)
    sizes, directions = principal_directions(scaled, most)
    if codes is not None:
        directions = directions[: most_directions(_some(codes), most)]
        directions = shared_directions(scaled, directions, _some(codes))
        sizes = np.linalg.norm(scaled @ directions.T, axis=0)
    count, factors = len(sizes), sizes[:, None] * directions
    leftover = np.square(scaled - scaled @ directions.T @ directions).sum(axis=0)
    leftover *= features / (features - count)
    freedom = max(people - 1 - count, 1)
    typical = max(leftover.mean() / freedom, LEAST_NOISE)
    noise = (leftover + PRIOR_PEOPLE * typical) / (freedom + PRIOR_PEOPLE)
    # Rare features can show no variance by chance, though counting noise is never absent.
    noise = np.maximum(noise, np.median(noise))
    return factors / np.sqrt(mean * max(people - 1, 1)), noise / mean
