"""Robust statistics by sorting: about 15 times as fast as `np.nanquantile`
(benchmarks/own_code.py)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

IQR_PER_SD = 1.349  # of a normal distribution: 2 Φ⁻¹(0.75)
PARTITION_FROM = 1500  # values: fewer are sorted as quickly
MAD_PER_SD = 0.6745  # of a normal distribution: Φ⁻¹(0.75)


def quantiles(values: np.ndarray, shares: Sequence[float], axis: int = 0) -> list[np.ndarray]:
    """As `np.nanquantile`; a slice with no values gives NaN, without a warning."""
    ordered = np.array(np.moveaxis(values, axis, -1), order="C")
    ordered.sort(axis=-1)
    last = np.full((*ordered.shape[:-1], 1), ordered.shape[-1] - 1)
    if np.isnan(ordered[..., -1]).any():
        last = np.maximum(last - np.isnan(ordered).sum(axis=-1, keepdims=True), 0)
    results = []
    for share in shares:
        position = share * last
        below = np.take_along_axis(ordered, np.floor(position).astype(int), -1)
        above = np.take_along_axis(ordered, np.ceil(position).astype(int), -1)
        results.append((below + (above - below) * (position % 1).astype(below.dtype))[..., 0])
    return results


def median(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Long slices without gaps are only partitioned, which is quicker still."""
    if (count := values.shape[axis]) < PARTITION_FROM:
        return quantiles(values, [0.5], axis)[0]
    parted = np.array(np.moveaxis(values, axis, -1), order="C")
    parted.partition(count // 2, axis=-1)
    if np.isnan(parted[..., count // 2 :].max(axis=-1)).any():  # gaps go to the end
        return quantiles(values, [0.5], axis)[0]
    above = parted[..., count // 2]
    below = parted[..., : count // 2].max(axis=-1) if count % 2 == 0 else above
    return below + (above - below) / 2


def median_and_iqr(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, middle, high = quantiles(values, [0.25, 0.5, 0.75])
    return middle, high - low


def at_least_typical(spread: np.ndarray, share: float = 0.01) -> np.ndarray:
    """Raise spreads to a share of the typical one, so that they are safe to divide by."""
    positive = spread[spread > 0]
    return np.fmax(spread, share * np.median(positive) if positive.size else 1.0)


def robust_sd(deviations: np.ndarray, axis: int = 0) -> np.ndarray:
    """The SD that the median size of these deviations implies, passing over NaN."""
    return median(np.abs(deviations), axis) / MAD_PER_SD


def positive_or_nan(values: np.ndarray) -> np.ndarray:
    """Safe as a divisor or under a logarithm: what rests on nothing is unknown, with no warning."""
    return np.where(values > 0, values, np.nan)
