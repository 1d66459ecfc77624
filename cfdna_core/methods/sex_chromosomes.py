"""Factors for X and Y, which no method fits: a different sex ratio is not a protocol effect."""

from __future__ import annotations

import numpy as np

MIN_SAMPLES = 3  # a judgement: with fewer, one person's noise or variant would become the factor
MALE_X_BELOW = 0.75  # halfway between one copy and two
FETAL_Y_ABOVE = 0.008  # a male fetus at 4% gives about 0.02, and a woman's stray reads near 0
STEADY_X = 0.025  # boys at fetal fractions of 4 to 16% spread X over 0.05; this is half of it


def from_pairs(source: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each bin's factor from matched profiles; NaN if there are too few."""
    if min(len(source), len(reference)) < MIN_SAMPLES:
        return np.full(source.shape[1], np.nan)
    own, target = source.mean(axis=0), reference.mean(axis=0)
    return np.divide(target, own, out=np.ones_like(own), where=(own > 0) & (target > 0))


def factors(
    is_y: np.ndarray,
    pairs: tuple[np.ndarray, np.ndarray],
    controls: tuple[np.ndarray, np.ndarray],
    sexes: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """A factor per X or Y bin, or NaN where nothing supports one.

    Each tuple is (source, reference), and the profiles hold the X and Y bins only.
    """
    paired = from_pairs(*pairs)
    if is_y.any() and len(pairs[1]) and np.median(pairs[1][:, is_y], axis=1).max() < FETAL_Y_ABOVE:
        paired[is_y] = np.nan  # Stray reads in women say nothing about a real Y.
    women = from_pairs(*(_women(rows, sex, is_y) for rows, sex in zip(controls, sexes)))
    men = from_pairs(*(_men(rows, sex, is_y) for rows, sex in zip(controls, sexes)))
    matched = np.where(is_y | np.isnan(women), men, women)
    return np.where(np.isnan(paired), matched, paired)


def _women(rows: np.ndarray, sex: np.ndarray, is_y: np.ndarray) -> np.ndarray:
    """Women who surely carry no boy: the share who do differs by chance between domains. Without
    Y to tell by, an X level that varies between them gives pregnancies away."""
    women = rows[sex == "female"]
    if not len(women):
        return women
    if is_y.any():
        return women[np.median(women[:, is_y], axis=1) < FETAL_Y_ABOVE]
    low, high = np.quantile(np.median(women, axis=1), [0.05, 0.95])
    return women if high - low < STEADY_X else women[:0]


def _men(rows: np.ndarray, sex: np.ndarray, is_y: np.ndarray) -> np.ndarray:
    """Men, and not male fetuses, whose X and Y levels follow the fetal fraction."""
    men = rows[sex == "male"]
    if is_y.all() or not len(men):
        return men
    return men[np.median(men[:, ~is_y], axis=1) < MALE_X_BELOW]
