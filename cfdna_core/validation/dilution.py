"""Sensitivity along a dilution series, at a fixed specificity, and the limit of detection.

Scores are taken as normal at each step, as in the parametric approach of CLSI EP17. That uses far
more of a few controls than counting hits would.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..lazy import cached_property
from ..numerics import TINY
from ..numerics.intervals import Estimate, prediction_reach
from ..numerics.roc import SPECIFICITY, resamples

SENSITIVITY = 0.95  # at which a limit of detection is stated, by convention
SENSITIVITY_IN_SDS = 1.644854


@dataclass(frozen=True, eq=False)
class Dilution:
    """The scores of held-out controls, and of mixtures that were made from some of them."""

    blanks: np.ndarray
    people: np.ndarray  # of the blanks
    steps: np.ndarray
    mixtures: np.ndarray  # steps × mixtures
    made_from: np.ndarray  # each mixture's blank

    @property
    def threshold(self) -> float:
        """What a new healthy sample stays under, at the stated specificity."""
        return float(self._thresholds[0])

    def curve(self) -> pd.DataFrame:
        """By step: the share of the mixtures that is found, and what the model expects."""
        from scipy.special import ndtr

        mean, spread = (each[0, 1:] for each in self._moments)
        found = (self.mixtures > self.threshold).mean(axis=1)
        sensitivity = ndtr((mean - self.threshold) / spread)
        return pd.DataFrame({"fraction": self.steps, "found": found, "sensitivity": sensitivity})

    @cached_property
    def limit(self) -> Estimate:
        """The fraction from which 95% are found. Past the last step, only that is known."""
        mean, spread = self._moments
        margin = mean - SENSITIVITY_IN_SDS * spread - self._thresholds[:, None]
        steps, draws = np.append(0, self.steps), np.arange(len(margin))
        last_short = np.where(margin < 0, np.arange(len(steps)), 0).max(axis=1)
        if last_short[0] == len(self.steps):
            return Estimate(np.inf, float(steps[-1]), np.inf)
        below = np.minimum(last_short, len(self.steps) - 1)
        short, ample = margin[draws, below], margin[draws, below + 1]
        along = np.clip(-short / np.maximum(ample - short, TINY), 1e-3, 2)
        logs = np.log(steps[below] + along * np.diff(steps)[below])
        people = len(np.unique(self.people[self.made_from]))
        error = logs[1:].std() * np.sqrt(people / (people - 1))
        return Estimate(*np.exp(Estimate.about(logs[0], error, people - 1)).tolist())

    @cached_property
    def _draws(self) -> np.ndarray:
        draws = resamples(self.people, 0)
        return draws[(draws[:, np.unique(self.made_from)] > 0).sum(axis=1) > 1]

    @cached_property
    def _thresholds(self) -> np.ndarray:
        people = len(np.unique(self.people))
        mean, spread = _weighted_moments(self.blanks[None], self._draws)
        return (mean + prediction_reach(SPECIFICITY, people) * spread)[:, 0]

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Draws × steps, after a first step of nothing."""
        scores = np.vstack([self.blanks[self.made_from], self.mixtures])
        return _weighted_moments(scores, self._draws[:, self.made_from])


def limit_ratio(new: Estimate, old: Estimate) -> Estimate:
    if not np.isfinite(old.value):
        return Estimate()
    if np.isinf(new.value):
        return Estimate(np.inf, new.low / old.high, np.inf)
    logs = Estimate(*np.log(new)).plus(Estimate(*np.log(old)).times(-1))
    return Estimate(*np.exp(logs).tolist())


def _weighted_moments(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and SD of each row of scores, under each row of weights."""
    count = weights.sum(axis=1, keepdims=True)
    mean = weights @ scores.T / count
    variance = (weights @ scores.T**2 / count - mean**2) * count / (count - 1)
    return mean, np.sqrt(np.maximum(variance, TINY))
