"""Sigmoid filters: a rising times a falling Hill curve, hⁿ / (hⁿ + lengthⁿ), for each protocol.

Only the ratio of a batch's filter to the reference's shows in the data, so that is what is
fitted: the batch may filter, or the reference, or both.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

Whiten = Callable[[np.ndarray], np.ndarray]

BATCH, REFERENCE, BOTH = (1,), (-1,), (1, -1)
# A weak prior on (log h, log |n|) of the rising curve and of the falling one.
PRIOR_MEAN = np.log([110.0, 5.0, 260.0, 5.0])
PRIOR_SD = np.array([0.5, 0.8, 0.5, 0.8])


@dataclass(frozen=True, eq=False)
class Hill:
    position: np.ndarray  # log length
    sides: tuple[int, ...]  # 1 for the batch's two curves, −1 for the reference's
    offsets: np.ndarray  # four parameters per side, in prior standard deviations
    misfit: float = np.inf  # whitened squared error
    complexity: float = 0.0  # what the marginal likelihood charges for the parameters

    @classmethod
    def typical(cls, position: np.ndarray, sides: tuple[int, ...]) -> Hill:
        return cls(position, sides, np.zeros(4 * len(sides)))

    @property
    def log_filter(self) -> np.ndarray:
        return self._curve(self.offsets)[0]

    def fitted(self, target: np.ndarray, whiten: Whiten, steps: int = 30) -> Hill:
        """The most probable parameters near these, by Levenberg and Marquardt's method."""
        goal, identity = whiten(target), np.eye(len(self.offsets))

        def assess(offsets: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            white = whiten(self._curve(offsets))
            residual = goal - white[0]
            return residual @ residual + offsets @ offsets, residual, white[1:]

        offsets, damping = self.offsets, 1e-4
        cost, residual, slopes = assess(offsets)
        for _ in range(steps):
            normal = slopes @ slopes.T + identity
            damped = normal + damping * np.diag(normal.diagonal())
            step = np.linalg.solve(damped, slopes @ residual - offsets)
            trial = (offsets + step / max(np.abs(step).max(), 1)).clip(-5, 5)
            outcome = assess(trial)
            gain = cost - outcome[0]
            if gain > 0:
                offsets, (cost, residual, slopes) = trial, outcome
            if 0 <= gain < 1e-3 * cost and damping <= 1e-4:
                break
            damping *= 0.1 if gain > 0 else 10
        occam = np.linalg.slogdet(slopes @ slopes.T + identity)[1]
        misfit = float(residual @ residual)
        return replace(self, offsets=offsets, misfit=misfit, complexity=cost - misfit + occam)

    def _curve(self, offsets: np.ndarray) -> np.ndarray:
        """The log filter in the first row, and its derivative by each offset in the others."""
        log_h, log_n = (PRIOR_MEAN + PRIOR_SD * offsets.reshape(-1, 4)).reshape(-1, 2).T
        steepness = (np.exp(log_n).reshape(-1, 2) * [-1, 1]).reshape(-1, 1)
        side = np.repeat(self.sides, 2)[:, None]
        exponent = steepness * (self.position - log_h[:, None])
        lost = np.logaddexp(0, exponent)
        slope = side * np.exp(exponent - lost)
        rows = np.empty((1 + len(offsets), len(self.position)))
        rows[0] = -(side * lost).sum(axis=0)
        rows[1::2] = slope * steepness * PRIOR_SD[0]
        rows[2::2] = -slope * exponent * PRIOR_SD[1]
        return rows


def weighted(precision: np.ndarray) -> Whiten:
    """Weighted least squares that ignores a constant, as shares do."""
    average, root = precision / precision.sum(), np.sqrt(precision)
    return lambda rows: (rows - (rows @ average)[..., None]) * root


def closest(target: np.ndarray, precision: np.ndarray, position: np.ndarray) -> list[Hill]:
    """The curves nearest to `target`: with the likelier side filtering, and with both."""
    whiten = weighted(precision)
    *single, both = (
        Hill.typical(position, sides).fitted(target, whiten) for sides in (BATCH, REFERENCE, BOTH)
    )
    return [min(single, key=lambda curve: curve.misfit), both]
