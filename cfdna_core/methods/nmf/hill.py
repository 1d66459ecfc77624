"""Sigmoid filters: a rising times a falling Hill curve, hⁿ / (hⁿ + lengthⁿ), for each protocol.

Only the ratio of a batch's filter to the reference's shows in the data, so that is what is
fitted: the batch may filter, or the reference, or both.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

Whiten = Callable[[np.ndarray], np.ndarray]

BATCH, REFERENCE, BOTH = (1,), (-1,), (1, -1)  # who filters: see `Hill.sides`
# A weak prior on (log h, log |n|) of the rising curve and of the falling one. It is a judgement:
# the half-way lengths lie either side of the 167-bp peak, and two SD span a factor of 2.7 in h
# and of 5 in n, so it decides only what the data leave open.
PRIOR_MEAN = np.log([110.0, 5.0, 260.0, 5.0])
PRIOR_SD = np.array([0.5, 0.8, 0.5, 0.8])
MOST_OFFSET = 5.0  # in prior SD: further out, a curve is a step or lies outside any histogram
# A fit ends when a step gains less than this share of the cost, or after so many steps. Only the
# curve is used, and it settles long before its parameters, which can stand in for one another.
LEAST_GAIN, MOST_STEPS = 1e-3, 30


@dataclass(frozen=True, eq=False)
class Hill:
    position: np.ndarray  # log length
    sides: tuple[int, ...]  # 1 for the batch's two curves, −1 for the reference's
    offsets: np.ndarray  # four parameters per side, in prior standard deviations
    misfit: float = np.inf  # whitened squared error
    complexity: float = 0.0  # what the marginal likelihood charges for the parameters

    @property
    def log_filter(self) -> np.ndarray:
        return self._curve(self.offsets)[0]

    def fitted(self, target: np.ndarray, whiten: Whiten, steps: int = MOST_STEPS) -> Self:
        """The most probable parameters near these. The prior adds one residual per parameter."""
        from scipy.optimize import least_squares

        goal, identity = whiten(target), np.eye(len(self.offsets))

        def residuals(offsets: np.ndarray) -> np.ndarray:
            return np.concatenate([whiten(self._curve(offsets)[0]) - goal, offsets])

        def jacobian(offsets: np.ndarray) -> np.ndarray:
            return np.vstack([whiten(self._curve(offsets)[1:]).T, identity])

        fit = least_squares(
            residuals,
            self.offsets,
            jacobian,
            bounds=(-MOST_OFFSET, MOST_OFFSET),
            method="dogbox",  # on real filters, the default method stops at worse curves
            ftol=LEAST_GAIN,
            max_nfev=1 + steps,
        )
        misfit = float(np.square(fit.fun[: len(goal)]).sum())
        occam = np.linalg.slogdet(fit.jac.T @ fit.jac)[1]
        return replace(self, offsets=fit.x, misfit=misfit, complexity=fit.x @ fit.x + occam)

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


class Protocols(Hill):
    """Every batch's own two curves, as in the sfNMF paper. Their log filters lie end to end."""

    @classmethod
    def random(cls, position: np.ndarray, batches: int, rng: np.random.Generator) -> Protocols:
        return cls(position, BATCH, rng.normal(size=4 * batches).clip(-MOST_OFFSET, MOST_OFFSET))

    def _curve(self, offsets: np.ndarray) -> np.ndarray:
        from scipy.linalg import block_diag

        each = [Hill._curve(self, own) for own in offsets.reshape(-1, 4)]
        filters = np.concatenate([rows[0] for rows in each])
        return np.vstack([filters, block_diag(*(rows[1:] for rows in each))])


def weighted_across(precision: np.ndarray) -> Whiten:
    """Weighted least squares over batches × features, end to end. It ignores a constant per batch,
    which the weights take up, and one per feature, which the signatures take up."""
    (batches, features), root = precision.shape, np.sqrt(precision)
    say = precision / precision.sum(axis=0)

    def contrasts(rows: np.ndarray) -> np.ndarray:
        table = rows.reshape(-1, batches, features)
        return ((table - (say * table).sum(axis=1, keepdims=True)) * root).reshape(rows.shape)

    levels = np.linalg.qr(contrasts(np.repeat(np.eye(batches)[1:], features, axis=1)).T)[0]

    def whiten(rows: np.ndarray) -> np.ndarray:
        rows = contrasts(rows)
        return rows - rows @ levels @ levels.T

    return whiten


def weighted(precision: np.ndarray) -> Whiten:
    """Weighted least squares that ignores a constant, as shares do."""
    average, root = precision / precision.sum(), np.sqrt(precision)
    return lambda rows: (rows - (rows @ average)[..., None]) * root


def closest(target: np.ndarray, precision: np.ndarray, position: np.ndarray) -> list[Hill]:
    """The curves nearest to `target`: with the likelier side filtering, and with both."""
    whiten = weighted(precision)
    *single, both = (
        Hill(position, sides, np.zeros(4 * len(sides))).fitted(target, whiten)
        for sides in (BATCH, REFERENCE, BOTH)
    )
    return [min(single, key=lambda curve: curve.misfit), both]
