"""Planting a small, known change in profiles, and measuring how much of it a correction keeps."""

from __future__ import annotations

import numpy as np

from ..data.space import SHORT_BP, Space

GAIN = 0.02  # a trisomy at 4% fetal fraction


def description(space: Space) -> str:
    if space.is_ordered:
        return "chromosome gain" if space.kind.name == "coverage" else "chromosome-wide change"
    return "shift to short fragments" if space.lengths is not None else "change"


def planted_change(
    space: Space, samples: int, spread: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A change to each sample's free values. `spread` is the controls' spread in those."""
    if space.is_ordered:
        assert space.chromosome is not None
        codes = np.unique(space.chromosome)
        if len(codes) > 1:
            gained = space.chromosome == np.resize(rng.permutation(codes), samples)[:, None]
            return gained * (GAIN if space.kind.link != "identity" else np.median(spread) / 2)
    if space.lengths is not None:
        short = min(SHORT_BP, np.median(space.lengths))
        return np.tile(0.05 * (1 - np.tanh((space.lengths - short) / 10)), (samples, 1))
    return rng.normal(size=(samples, len(spread))) * spread / 4


def survival(
    space: Space,
    before: tuple[np.ndarray, np.ndarray],
    after: tuple[np.ndarray, np.ndarray],
    spread: np.ndarray,
) -> tuple[float, float]:
    """The share of the change that is kept, and the relative error in it.

    `before` and `after` the correction each hold the profiles without and with the change.
    """
    if space.kind.level == "sum":
        weights = before[0].mean(axis=0)
    else:
        weights = np.ones_like(spread) if space.is_ordered else spread**-2.0
    weights = weights / weights.sum()
    changes = []
    for plain, planted in (before, after):
        change = space.to_free(planted) - space.to_free(plain)
        changes.append(change - (change @ weights)[:, None] if space.kind.level else change)
    planted, found = changes
    size = max(float((planted**2 @ weights).sum()), 1e-300)
    kept = (planted * found @ weights).sum() / size
    return float(kept), float(np.sqrt(((found - planted) ** 2 @ weights).sum() / size))
