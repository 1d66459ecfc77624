"""Where optimal transport sends each sample: the regression targets of the paper's Eq. 3."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...numerics.influence import MIN_PEOPLE
from ...numerics.robust import median_and_iqr
from ...numerics.transport import block_plan
from ..base import DomainProfiles, Training

SPREAD_FEATURES = 256  # enough to estimate one total spread


def blocks_of(
    training: Training, domain: str, match_conditions: bool, fix_pairs: bool
) -> tuple[pd.Series, pd.Series]:
    """For each side, the block of every row that takes part: 0 for controls, a positive number
    for each matched condition, and with `fix_pairs` a negative one for each replicate pair."""
    match = training.matches[domain]
    cohorts = training.cohorts[domain], training.cohorts[training.reference]
    own_conditions, their_conditions = map(_common_conditions, cohorts)
    conditions = sorted(own_conditions & their_conditions) if match_conditions else []
    sides = []
    for cohort, comparable, paired in zip(
        cohorts, (match.source, match.reference), (match.paired_source, match.paired_reference)
    ):
        block = np.full(len(cohort.values), np.nan)
        for number, condition in enumerate(conditions, 1):
            block[~cohort.is_control & (cohort.condition == condition)] = number
        block[comparable] = 0
        if fix_pairs:
            block[paired] = -1 - np.arange(len(paired))
        sides.append(pd.Series(block).dropna().astype(int))
    return sides[0], sides[1]


def _common_conditions(cohort: DomainProfiles) -> set[str]:
    """The cases' conditions. One that few people have would teach the network their profiles."""
    is_case = ~cohort.is_control & (cohort.condition != "")
    people = pd.Series(cohort.group[is_case]).groupby(cohort.condition[is_case]).nunique()
    return set(people.index[people >= MIN_PEOPLE])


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
    centre = mapped.mean(axis=0)
    return centre + stretch(mapped[:, some], profiles[plan.any(axis=0), some]) * (mapped - centre)


def stretch(mapped: np.ndarray, profiles: np.ndarray) -> float:
    """The one factor that gives `mapped` the mean squared IQR of `profiles`."""
    present, wanted = ((median_and_iqr(rows)[1] ** 2).sum() for rows in (mapped, profiles))
    return float(np.sqrt(wanted / present)) if present > 0 else 1.0
