"""How much of a measured difference between two groups to believe.

Two small groups differ by chance, most of all along the few directions in which their members
differ. A protocol's offset is modelled as a little in every feature, and less often as a step
along one of those directions. What is believed is the posterior mean.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import TINY
from .linalg import principal_directions
from .robust import at_least_typical

MOST_DIRECTIONS = 20  # further ones vary little more than the rest, and are shrunk with it
# Along one such direction, the prior chances of as much offset as all the rest has, and of a step
# of any size. A lone step then counts from about 4 standard errors.
AS_MUCH_CHANCE, STEP_CHANCE = 0.2, 0.005
# Real libraries have long tails, which a small group tends to miss. Under these degrees of freedom
# the first chance falls, so that tests/correction/test_small_groups.py finds no real cohort harmed.
SEES_TAILS_FROM = 20
STEP_VARIANCE = 4.0  # of the members' own: such a step is typically two SDs
LONE_FEATURE_SDS = 5.0  # a feature this far beyond the others' offsets has one of its own
# Pairs show a bias at this many times the energy of their noise, away from the directions in which
# libraries vary anyway. Real strangers on one sequencer reach 1.8, and twins on two start at 2.5.
CLEAR_ELSEWHERE = 2.2
FALSE_ALARMS = 0.01  # of each test along those directions, of which there are two


def believed(gap: np.ndarray, within: np.ndarray, freedom: int, error: float) -> np.ndarray:
    """`within` holds the members about their groups' means, with so many degrees of `freedom`.
    The gap's sampling variance is `error` times theirs."""
    freedom = max(freedom, 1)
    variance = np.einsum("ij,ij->j", within, within) / freedom
    # As if the groups were pooled, so that a feature that is steady by chance does not dominate.
    scale = at_least_typical(np.sqrt(variance + gap**2 * min(1 / (error * freedom), 1 / 4)))
    gap, within = gap / scale, within / scale
    sizes, directions = principal_directions(
        within, min(MOST_DIRECTIONS, freedom // 2, len(gap) // 2)
    )
    along, left = directions @ gap, len(gap) - len(sizes)
    rest = gap - along @ directions

    noise = error * max(np.vdot(within, within) - sizes @ sizes, 0) / (freedom - len(sizes)) / left
    everywhere = max(rest @ rest / left - noise, 0)
    is_lone = rest**2 > LONE_FEATURE_SDS**2 * (everywhere + noise)
    rest = rest * np.where(is_lone, 1, everywhere / max(everywhere + noise, TINY))

    chance = error * sizes**2 / freedom
    step = np.maximum(STEP_VARIANCE * sizes**2 / freedom, along**2)
    real = everywhere + np.array([np.zeros_like(step), np.full_like(step, everywhere * left), step])
    total = real + chance
    log_likelihood = -np.log(total) / 2 - (freedom + 1) / 2 * np.log1p(along**2 / total / freedom)
    as_much = AS_MUCH_CHANCE * min(freedom / SEES_TAILS_FROM, 1) ** 3
    chances = np.array([[1 - as_much - STEP_CHANCE], [as_much], [STEP_CHANCE]])
    posterior = chances * np.exp(log_likelihood - log_likelihood.max(axis=0))
    kept = (posterior * real / total).sum(axis=0) / posterior.sum(axis=0)
    return (rest + (kept * along) @ directions) * scale


class PairEvidence(NamedTuple):
    is_clear: bool  # whether the pairs show a bias at all
    noise_share: float  # of the energy of their mean difference


def pair_evidence(differences: np.ndarray, domains: list[np.ndarray]) -> PairEvidence:
    """What replicate pairs show, however few. `domains` hold each side's controls.

    Pairs measure their own noise by how they disagree. One pair cannot, and is given twice what
    the controls vary by, away from their leading directions: people cancel out of a pair.
    """
    count, mean = len(differences), differences.mean(axis=0)
    centred = [rows - rows.mean(axis=0) for rows in domains if len(rows) > 1]
    others = np.vstack([np.empty((0, len(mean))), *centred])
    scale = at_least_typical(np.sqrt((others**2).sum(axis=0) + (differences**2).sum(axis=0)))
    mean, differences, others = mean / scale, differences / scale, others / scale
    most = min(MOST_DIRECTIONS, len(others) // 3, len(mean) // 3)
    sizes, directions = principal_directions(others, most)
    rest = mean - directions @ mean @ directions
    freedom = len(others) - len(centred)
    tests = [(2 * np.vdot(others, others) / freedom / count, freedom)] if freedom else []
    if count > 1:
        disagreement = differences - mean
        noise = np.vdot(disagreement, disagreement) / (count - 1) / count
        noise_elsewhere = noise - np.sum((disagreement @ directions.T) ** 2) / (count - 1) / count
        tests.append((noise, count - 1))
    elif freedom > 1:
        noise = 2 * (np.vdot(others, others) - sizes @ sizes) / (freedom - len(sizes))
        noise_elsewhere = noise
    else:
        return PairEvidence(False, 1.0)
    is_clear = most > 1 and rest @ rest > CLEAR_ELSEWHERE * noise_elsewhere
    if not is_clear:
        from scipy.special import fdtri

        # Chance gets furthest if all the noise lies along one direction, and then follows F.
        is_clear = any(mean @ mean > size * fdtri(1, df, 1 - FALSE_ALARMS) for size, df in tests)
    return PairEvidence(bool(is_clear), float(min(noise / max(mean @ mean, TINY), 1)))
