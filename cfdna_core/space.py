"""The features that methods and checks work on, and how they lie next to one another."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .kinds import Kind

SHORT_BP = 150  # tumours shed more fragments shorter than this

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
