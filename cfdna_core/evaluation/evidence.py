"""What cross-validation showed about one domain, with its uncertainty."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..lazy import cached_property
from ..numerics.intervals import Estimate
from .pairs import Pairing
from .qq import QQ

INTERVAL_IN_SDS = 3.92  # the whole width of a 95% interval, for a normal distribution
INTERVAL_IN_ERRORS = 2.78  # to each end of that of a mean over five folds, by Student's t
MOST_FOLDS = 5  # they share training samples, so no more count as independent
SHAPE_OVER_SIZE = 3.0  # an error in a change's shape averages out over a segment; its size does not


class Survival(NamedTuple):
    """Of one planted change: a value per fold."""

    name: str
    is_from_cases: bool
    kept: pd.Series
    error: pd.Series

    @property
    def damage(self) -> float:
        return max(abs(self.kept.mean() - 1), self.error.mean() / SHAPE_OVER_SIZE)


@dataclass(frozen=True, eq=False)
class Evidence:
    folds: pd.DataFrame  # a row of scores per fold
    # Both are squared, before and after correction × draws of the people. The first is the typical
    # feature's, in SDs, as the plots show it. The second discounts the few ways in which people
    # differ most, and so is surer, and nearer to what a detector sees.
    offsets: np.ndarray
    telling_offsets: np.ndarray
    survivals: list[Survival]
    people: int  # whose comparable samples were scored
    pairs: int
    pair_ratios: np.ndarray  # each pair's distance after correction, over that before
    chance: dict[str, float] = field(default_factory=dict)  # what a flawless correction can score
    curves: list[QQ] = field(default_factory=list)  # of the folds, by their error
    pairing: Pairing | None = None

    @property
    def qq(self) -> QQ:
        """The middle fold's. A mean of the curves would show less error than any of them has."""
        return self.curves[len(self.curves) // 2]

    @cached_property
    def worst(self) -> Survival:
        return max(self.survivals, key=lambda each: each.damage)

    @property
    def is_unchanged(self) -> bool:
        return bool(np.allclose(self.offsets[0], self.offsets[1], rtol=1e-9, atol=0))

    @cached_property
    def offset_left(self) -> Estimate:
        return self._left(*self.offsets)

    @property
    def removed(self) -> Estimate:
        """The share of the offset that is gone."""
        value, low, high = self.offset_left
        return Estimate(1 - value, 1 - high, 1 - low)

    @cached_property
    def telling_offset_left(self) -> Estimate:
        return self._left(*self.telling_offsets)

    def _left(self, before: np.ndarray, after: np.ndarray) -> Estimate:
        """The offset after correction as a share of that before; infinite without one before."""
        if self.is_unchanged:
            return Estimate(1, 1, 1)
        squares = np.divide(
            after.clip(0), before, out=np.full(len(before), np.inf), where=before > 0
        )
        return Estimate.of_draws(np.sqrt(squares))

    @property
    def offset_in_sds(self) -> Estimate:
        """After correction: the typical feature's, over the spread of the reference."""
        return Estimate.of_draws(np.sqrt(self.offsets[1].clip(0)))

    @property
    def least_kept(self) -> Estimate:
        kept = min((each.kept for each in self.survivals), key=pd.Series.mean)
        return Estimate.about(kept.mean(), standard_error(kept), min(len(kept), MOST_FOLDS) - 1)


def over_folds(values: pd.Series) -> Estimate:
    reach = INTERVAL_IN_ERRORS * np.nan_to_num(standard_error(values))
    return Estimate(values.mean(), values.mean() - reach, values.mean() + reach)


def standard_error(values: pd.Series) -> float:
    """Of a mean over folds."""
    known = values.to_numpy(float)[values.notna().to_numpy()]
    return (
        float(known.std(ddof=1) / np.sqrt(min(len(known), MOST_FOLDS)))
        if len(known) > 1
        else np.nan
    )
