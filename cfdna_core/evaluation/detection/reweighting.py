"""Kernel mean matching (Huang et al. 2006): weights that make one sample resemble another."""

from __future__ import annotations

import numpy as np

from ...numerics.linalg import squared_distances

WEIGHT_RANGE = (0.01, 10.0)  # nobody drops out, and nobody counts for more than ten people
RIDGE = 0.01  # keeps the weights from resting on a handful of samples
LEVEL = 10.0  # a constant in the kernel, which holds the mean weight near 1
MOST_STEPS = 300  # bounds the time; weights from an unfinished search are still valid ones


def gaussian_kernel(rows: np.ndarray, columns: np.ndarray, width: float) -> np.ndarray:
    """exp(-distance² / width)."""
    return np.exp(squared_distances(rows, columns).astype(float) / -width)


def kernel_width(rows: np.ndarray) -> float:
    """The rows' total variance, as in scikit-learn's `gamma="scale"`."""
    return float(rows.var(axis=0).sum()) or 1.0


def matching_weights(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Weights w of mean 1 that minimise ‖mean of w φ(source) − mean of φ(target)‖²."""
    from scipy.optimize import minimize

    width = 2 * kernel_width(np.vstack([source, target]))
    gram = gaussian_kernel(source, source, width) + LEVEL + RIDGE * np.eye(len(source))
    pull = len(source) * (gaussian_kernel(source, target, width).mean(axis=1) + LEVEL) + RIDGE
    slope = gram.sum(axis=1) - pull  # the loss is taken about w = 1, where it is 0

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        gradient = gram @ (weights - 1) + slope
        return (weights - 1) @ (gradient + slope) / 2, gradient

    bounds, options = [WEIGHT_RANGE] * len(source), {"maxiter": MOST_STEPS}
    found = minimize(loss, np.ones(len(source)), jac=True, bounds=bounds, options=options).x
    return found / found.mean()
