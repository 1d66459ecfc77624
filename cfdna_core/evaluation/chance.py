"""What a flawless correction would score at a given sample size."""

from __future__ import annotations

import numpy as np

from . import two_sample
from .qq import qq
from .scale import Scale

CHANCE_DRAWS = 16  # fixes the mean score to a quarter of the scores' SD
QQ_PERMUTATIONS = 6  # per draw; few, because only their mean curve is used, and not the band


def chance_limits(
    values: np.ndarray,
    is_source: np.ndarray,
    group: np.ndarray,
    scale: Scale,
    share: float,
    rng: np.random.Generator,
) -> dict[str, float]:
    """What identical domains score once an estimated offset is removed: the mean plus one SD.

    The estimate's own error is a difference that unseen samples show, so this is above 0.5 and 0.
    """
    values = values - np.where(
        is_source[:, None], values[is_source].mean(axis=0), values[~is_source].mean(axis=0)
    )
    people = np.unique(group)
    draws = []
    for labels in two_sample.relabelled(is_source, group, CHANCE_DRAWS, rng):
        test = np.isin(group, rng.permutation(people)[: round(share * len(people))])
        if min((side & part).sum() for side in (labels, ~labels) for part in (test, ~test)) < 2:
            continue
        offset = values[labels & ~test].mean(axis=0) - values[~labels & ~test].mean(axis=0)
        sample = values[test] - labels[test, None] * offset, labels[test], group[test]
        draws.append(
            (
                two_sample.domain_auc(scale.gram(sample[0]), *sample[1:]),
                qq(*sample, QQ_PERMUTATIONS, rng).error,
            )
        )
    limits = np.mean(draws, axis=0) + np.std(draws, axis=0) if draws else (np.nan, np.nan)
    return {"domain_auc": min(float(limits[0]), 1.0), "qq_error": float(limits[1])}
