"""Kolmogorov-Smirnov p-values per feature, against what relabelling the samples gives.

Sorting once serves every labelling, which makes 20 of them about 70 times as fast as with scipy's
`ks_2samp` (benchmarks/own_code.py).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..lazy import cached_property
from .two_sample import relabelled

MAX_FEATURES = 500  # evenly spaced; more would cost time and draw the same curve


class FeatureRanks:
    """Each feature sorted once, so that any labelling of the rows is tested in linear time."""

    def __init__(self, values: np.ndarray) -> None:
        by_feature = np.ascontiguousarray(values.T)
        self.order = np.argsort(by_feature).T
        ordered = np.take_along_axis(by_feature.T, self.order, axis=0)
        self.ends_tie = np.diff(ordered, axis=0) > 0

    def statistics(self, is_source: np.ndarray) -> np.ndarray:
        sources, references = int(is_source.sum()), int((~is_source).sum())
        steps = np.where(is_source, references, -sources).astype(np.int32)
        gaps = np.abs(np.cumsum(steps[self.order[:-1]], axis=0, dtype=np.int32))
        return (gaps * self.ends_tie).max(axis=0) / max(sources * references, 1)

    def sorted_p_values(self, is_source: np.ndarray) -> np.ndarray:
        from scipy.special import kolmogorov

        root = np.sqrt(max(is_source.sum() * (~is_source).sum(), 1) / len(is_source))
        corrected_root = root + 0.12 + 0.11 / root  # Stephens' correction for small samples
        return np.sort(kolmogorov(corrected_root * self.statistics(is_source)))


@dataclass(frozen=True, eq=False)
class QQ:
    """Sorted p-values. `permuted` has a row for each relabelling."""

    observed: np.ndarray
    permuted: np.ndarray

    @property
    def expected(self) -> np.ndarray:
        return self.permuted.mean(axis=0)

    @property
    def band(self) -> np.ndarray:
        return np.quantile(self.permuted, [0.025, 0.975], axis=0)

    @cached_property
    def error(self) -> float:
        return float(np.abs(self.observed - self.expected).mean())


def qq(
    values: np.ndarray,
    is_source: np.ndarray,
    group: np.ndarray,
    permutations: int,
    rng: np.random.Generator,
) -> QQ:
    """Features are correlated, so the null comes from relabelling and is not uniform. The
    domains' offset is removed first, or a strong bias would widen the band that judges it."""
    values = values[:, :: feature_step(values)]
    centred = values.copy()
    for rows in (is_source, ~is_source):
        centred[rows] -= values[rows].mean(axis=0)
    null = FeatureRanks(centred)
    labels = relabelled(is_source, group, permutations, rng)
    permuted = np.array([null.sorted_p_values(row) for row in labels])
    return QQ(FeatureRanks(values).sorted_p_values(is_source), permuted)


def feature_step(values: np.ndarray) -> int:
    return math.ceil(values.shape[1] / MAX_FEATURES)


def on_one_band(curves: list[QQ]) -> list[QQ]:
    """The folds' curves, each against the relabellings of all, from the least error to the most."""
    permuted = np.vstack([curve.permuted for curve in curves])
    return sorted((QQ(curve.observed, permuted) for curve in curves), key=lambda curve: curve.error)


def is_too_similar(curves: list[QQ]) -> bool:
    """Whether the domains agree better than chance allows, a sign of over-correction."""
    observed = np.mean([curve.observed for curve in curves], axis=0)
    return bool((observed > curves[0].band[1]).mean() > 0.5)
