"""Exact optimal transport between two sets of profiles."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import TINY
from .linalg import squared_distances


def _squared(metric: str, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return np.nan_to_num(cdist(one, other, metric)) ** 2


# Each gives the squared distance between every row of one matrix and every row of another.
DISTANCES: dict[str, Callable[[Any, Any], np.ndarray]] = {
    "euclidean": squared_distances,
    "manhattan": partial(_squared, "cityblock"),
    "chebyshev": partial(_squared, "chebyshev"),
    "braycurtis": partial(_squared, "braycurtis"),
    "correlation": partial(_squared, "correlation"),
}


def exact_plan(cost: np.ndarray) -> np.ndarray:
    """The cheapest plan between uniform weights; its entries sum to 1."""
    import ot

    # POT answers a NaN cost, or its iteration limit, with a wrong plan and no error.
    if not np.isfinite(cost).all():
        raise FloatingPointError("The transport costs are not finite.")
    rows, columns = cost.shape
    scaled = np.ascontiguousarray(cost, dtype=float) / max(float(cost.max()), TINY)
    plan, log = ot.emd(ot.unif(rows), ot.unif(columns), scaled, numItermax=10**9, log=True)
    if log["result_code"] != 1:
        raise FloatingPointError(f"The transport plan was not solved: {log['warning']}")
    return plan


def block_plan(cost: np.ndarray, row_block: np.ndarray, column_block: np.ndarray) -> np.ndarray:
    """A plan that joins only rows and columns of the same block. Each row sums to 1, or to 0
    if its block has no columns, so `plan @ profiles` is the barycentric map."""
    plan = np.zeros(cost.shape, cost.dtype)
    for block in np.intersect1d(row_block, column_block):
        cells = np.ix_(row_block == block, column_block == block)
        plan[cells] = exact_plan(cost[cells]) * len(cells[0])
    return plan
