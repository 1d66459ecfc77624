"""What a flawless correction would score at a given sample size."""

from __future__ import annotations

import numpy as np

from .. import parallel
from . import two_sample
from .qq import feature_step, qq
from .scale import Scale

CHANCE_DRAWS = 16  # fixes the mean score to a quarter of the scores' SD
QQ_PERMUTATIONS = 6  # per draw; few, because only their mean curve is used, and not the band


def chance_limits(
    values: np.ndarray,
    is_source: np.ndarray,
    group: np.ndarray,
    scale: Scale,
    share: float,
    seed: int,
) -> dict[str, float]:
    """What identical domains score once an estimated offset is removed: the mean plus one SD.

    The estimate's own error is a difference that unseen samples show, so this is above 0.5 and 0.
    """
    values = values - np.where(
        is_source[:, None], values[is_source].mean(axis=0), values[~is_source].mean(axis=0)
    )
    people, rng = np.unique(group), np.random.default_rng(seed)
    dealt = two_sample.relabelled(is_source, group, CHANCE_DRAWS, rng)
    # Both scores are linear in the profiles up to here, so the costly steps are taken once.
    gram, some = scale.gram(values), values[:, :: feature_step(values)]

    def draw(number: int) -> tuple[float, float] | None:
        labels, rng = dealt[number], np.random.default_rng([seed, number])
        test = np.isin(group, rng.permutation(people)[: round(share * len(people))])
        if min((side & part).sum() for side in (labels, ~labels) for part in (test, ~test)) < 2:
            return None
        own, theirs = labels & ~test, ~labels & ~test
        less_offset = -np.outer(labels[test], own / own.sum() - theirs / theirs.sum())
        less_offset[:, test] = np.eye(test.sum())
        return (
            two_sample.domain_auc(less_offset @ gram @ less_offset.T, labels[test], group[test]),
            qq(less_offset @ some, labels[test], group[test], QQ_PERMUTATIONS, rng).error,
        )

    draws = [each for each in parallel.each(draw, range(CHANCE_DRAWS), "Measuring chance") if each]
    limits = np.mean(draws, axis=0) + np.std(draws, axis=0) if draws else (np.nan, np.nan)
    return {"domain_auc": min(float(limits[0]), 1.0), "qq_error": float(limits[1])}
