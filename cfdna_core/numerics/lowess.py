"""LOWESS curves of coverage against GC content, for many samples at once.

About 6 times as fast as statsmodels, even when that interpolates too (benchmarks/own_code.py).
"""

from __future__ import annotations

import numpy as np

from .robust import median

SPAN = 0.3  # the share of bins in each local fit, as in the DAGIP paper
ROBUST_ROUNDS = 3  # as in statsmodels
OUTLIER_MEDIANS = 6  # as in statsmodels: a residual of this many median ones has no weight
ANCHORS = 120  # enough to stay within 0.001 of a line fitted at every bin, which a test checks
# A line can dip under zero at the extremes of GC, where dividing by it would explode. This share
# of the curve's median lets no bin be raised more than twentyfold.
LOWEST_CURVE = 0.05
BLOCK_CELLS = 200_000  # keeps the working arrays in cache


def gc_curves(coverage: np.ndarray, gc: np.ndarray, fitted_on: np.ndarray) -> np.ndarray:
    """Each sample's expected coverage in every bin, by Cleveland's LOWESS on the `fitted_on` bins.

    All samples share the GC values, so the local lines are fitted at common anchors by matrix
    products, and interpolated in between.
    """
    x = gc[fitted_on]
    shares = np.linspace(0, 1, ANCHORS // 2)
    anchors = np.unique(np.concatenate([np.quantile(x, shares), x.min() + shares * np.ptp(x)]))
    offset = x[:, None] - anchors
    neighbours = min(max(int(SPAN * len(x)), 3), len(x)) - 1
    radius = np.maximum(np.partition(np.abs(offset), neighbours, axis=0)[neighbours], 1e-12)
    kernel = np.clip(1 - np.abs(offset / radius) ** 3, 0, None) ** 3
    moments = np.hstack([kernel, kernel * offset, kernel * offset**2])
    spread_out = np.array([np.interp(gc, anchors, unit) for unit in np.eye(len(anchors))])
    to_fitted = np.ascontiguousarray(spread_out[:, fitted_on])

    curves = np.empty_like(coverage)
    step = max(BLOCK_CELLS // len(x), 32)
    for start in range(0, len(coverage), step):
        block = coverage[start : start + step, fitted_on]
        curves[start : start + step] = _robust_lines(block, moments, to_fitted) @ spread_out
    return np.maximum(curves, LOWEST_CURVE * median(curves, axis=1)[:, None])


def _robust_lines(values: np.ndarray, moments: np.ndarray, to_fitted: np.ndarray) -> np.ndarray:
    # A bin without reads is a gap or a deletion, and says nothing about GC.
    usable = values > 0
    values, gaps = np.where(usable, values, 0), np.where(usable, 0, np.nan)
    heights = _lines(values, usable.astype(float), moments)
    for _ in range(ROBUST_ROUNDS):
        residual = np.abs(values - heights @ to_fitted)
        limit = np.fmax(OUTLIER_MEDIANS * median(residual + gaps, axis=1), 1e-12)[:, None]
        weights = usable * (np.clip(1 - (residual / limit) ** 2, 0, None) ** 2 + 1e-9)
        heights = _lines(values, weights, moments)
    return heights


def _lines(values: np.ndarray, weights: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The height of each weighted least-squares line at its anchor."""
    s0, s1, s2 = np.hsplit(weights @ moments, 3)
    t0, t1 = np.hsplit((weights * values) @ moments[:, : 2 * s0.shape[1]], 2)
    determinant = s0 * s2 - s1**2
    flat = np.divide(t0, s0, out=np.ones_like(t0), where=s0 > 0)
    return np.divide(s2 * t0 - s1 * t1, determinant, out=flat, where=determinant > 1e-9 * s0 * s2)
