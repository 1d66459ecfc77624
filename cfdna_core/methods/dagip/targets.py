"""Where optimal transport sends each sample: the regression targets of the paper's Eq. 3."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from ...numerics.robust import median_and_iqr
from ...numerics.transport import block_plan

SPREAD_FEATURES = 256  # enough to estimate one total spread


def transport_targets(
    cost: np.ndarray, corrected: np.ndarray, reference: np.ndarray, blocks: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The targets and the plan. A block of one row and one column is a replicate pair."""
    plan = block_plan(cost, *blocks)
    targets = barycentres(plan, reference)
    alone = ~plan.any(axis=1)
    targets[alone] = corrected[alone]
    return targets, plan


def barycentres(plan: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """The barycentric map, with the spread that averaging took from `profiles` restored."""
    mapped = csr_array(plan) @ profiles
    if np.count_nonzero(plan) <= len(plan):
        return mapped  # nothing was averaged
    some = slice(None, None, max(profiles.shape[1] // SPREAD_FEATURES, 1))
    used = profiles[plan.any(axis=0), some]
    wanted, present = ((median_and_iqr(rows)[1] ** 2).sum() for rows in (used, mapped[:, some]))
    centre = mapped.mean(axis=0)
    return centre + np.sqrt(wanted / max(present, 1e-12)) * (mapped - centre)
