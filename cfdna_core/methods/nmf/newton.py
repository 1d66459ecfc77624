"""Non-negative Poisson regression of many rows at once, by interior-point Newton steps.

Fragment signatures are nearly collinear, which stalls multiplicative and coordinate updates
for thousands of iterations. Newton steps do not notice collinearity.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...numerics import TINY

BLOCK = 1024  # rows solved together, so that memory stays flat and the work stays in cache
# A step covers at most this share of the way to zero. Nearer 1 is faster, until a coefficient
# that should have stayed positive is pressed against its bound.
TO_BOUNDARY = 0.95
# Barrier heights, one per step. They fall gently enough for one Newton step each to keep up.
EXACT = np.geomspace(1e-3, 1e-12, 24)  # within 1e-5 of scipy's optimum, which a test checks
ROUGH = np.geomspace(1e-3, 2e-5, 4)  # for starting values, which must stay off the bounds


class Point(NamedTuple):
    """Positive coefficients, and the multipliers of their bounds at zero."""

    values: np.ndarray
    duals: np.ndarray

    @classmethod
    def at(cls, values: np.ndarray, barrier: float) -> Point:
        return cls(values, barrier / values)


class Penalty(NamedTuple):
    gradient: np.ndarray  # rows × rank
    hessian: np.ndarray  # rows × rank × rank


def newton_step(
    observed: np.ndarray,
    exposure: np.ndarray,
    basis: np.ndarray,
    point: Point,
    barrier: float,
    penalty: Penalty | None = None,
) -> Point:
    """Lower KL(observed ‖ exposure ∘ (values @ basis)) − barrier × Σ log values, row by row."""
    rank = len(basis)
    products = (basis[:, None] * basis).reshape(rank * rank, -1).T
    values, duals = point
    stiffness, push = duals / values, barrier / values
    step = np.empty(values.shape)
    for start in range(0, len(values), BLOCK):
        rows = slice(start, start + BLOCK)
        model = values[rows] @ basis
        ratio = observed[rows] / model
        descent = push[rows] - (exposure[rows] - ratio) @ basis.T
        # The larger of the observed and the expected curvature: each overshoots on one side.
        hessian = (np.maximum(ratio, exposure[rows]) / model) @ products
        hessian[:, :: rank + 1] *= 1 + 1e-12  # two equal signatures must not make it singular
        hessian[:, :: rank + 1] += stiffness[rows]
        hessian = hessian.reshape(-1, rank, rank)
        if penalty is not None:
            descent -= penalty.gradient[rows]
            hessian += penalty.hessian[rows]
        step[rows] = np.linalg.solve(hessian, descent[..., None])[..., 0]
    overshoot = (-step / values).max(axis=1, keepdims=True) / TO_BOUNDARY
    return Point(
        values + step / np.maximum(overshoot, 1),
        np.maximum(push - stiffness * step, (1 - TO_BOUNDARY) * duals),
    )


def regress(
    observed: np.ndarray,
    exposure: np.ndarray,
    basis: np.ndarray,
    barriers: np.ndarray = EXACT,
) -> np.ndarray:
    """Each row's coefficients. The schedule is fixed, so that no row depends on another."""
    point = Point.at(np.full((len(observed), len(basis)), 1 / len(basis)), barriers[0])
    for barrier in barriers:
        point = newton_step(observed, exposure, basis, point, barrier)
    return point.values


def shares(values: np.ndarray) -> np.ndarray:
    """Scale the last axis to sum to 1; all zeros stay zeros."""
    totals = values.sum(axis=-1, keepdims=True)
    return values / np.where(totals > 0, totals, 1)


def divergence(observed: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Each row's KL divergence from the model's row, in nats, once that has the same total."""
    ratio = np.divide(observed, model, out=np.ones(observed.shape), where=observed > 0)
    total = np.maximum(observed.sum(axis=1), TINY)
    unscaled = np.einsum("ij,ij->i", observed, np.log(ratio))
    return unscaled + total * np.log(np.maximum(model.sum(axis=1), TINY) / total)
