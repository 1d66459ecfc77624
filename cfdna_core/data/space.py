"""The features that methods and checks work on, and how they lie next to one another."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .kinds import Kind

SHORT_BP = 150  # tumours shed more fragments shorter than this

MIN_NEIGHBOURS = 20  # fewer differences cannot tell a segment's edge from noise

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Space:
    """The features that a method works on: in natural order, not constant, never X or Y."""

    kind: Kind
    floor: np.ndarray  # half of each feature's smallest positive value
    chromosome: np.ndarray | None = None  # a code per feature, for genomic bins
    lengths: np.ndarray | None = None  # in bp, for length histograms

    def to_free(self, values: np.ndarray) -> np.ndarray:
        return self.kind.to_free(values, self.floor)

    def to_centred_free(self, values: np.ndarray) -> np.ndarray:
        """Free values without the common shift that renormalising a row brings."""
        free = self.to_free(values)
        return free - free.mean(axis=1, keepdims=True) if self.kind.level else free

    @property
    def is_ordered(self) -> bool:
        """Whether most features have a neighbour on the same chromosome."""
        if self.chromosome is None:
            return False
        return bool(self._has_next.sum() >= max(MIN_NEIGHBOURS, len(self.chromosome) / 2))

    def detail(self, free: np.ndarray) -> np.ndarray:
        """For bins, the differences of neighbours: a copy-number segment leaves only its edges."""
        if not self.is_ordered:
            return free
        return np.compress(self._has_next, np.diff(free, axis=1), axis=1)

    def from_detail(self, weights: np.ndarray) -> np.ndarray:
        """The transpose of `detail`: weights on the features that measure the same thing."""
        if not self.is_ordered:
            return weights
        padded = np.zeros((len(weights), len(self._has_next) + 2))
        padded[:, 1 + np.flatnonzero(self._has_next)] = weights
        return -np.diff(padded, axis=1)

    @property
    def _has_next(self) -> np.ndarray:
        assert self.chromosome is not None
        return np.diff(self.chromosome) == 0
