"""A cancer score from a few features, such as signature weights: LASSO logistic regression."""

from __future__ import annotations

import numpy as np

from ..data.space import Arrays
from ..errors import InputError, counted

FOLDS, STEPS = 5, 300
PENALTIES = np.geomspace(1, 0.003, 10)  # as shares of the penalty that keeps no feature
ENOUGH_PER_CLASS = 3


def can_score(is_case: np.ndarray) -> bool:
    return min(is_case.sum(), (~is_case).sum()) >= ENOUGH_PER_CLASS


def fit_score(weights: np.ndarray, is_case: np.ndarray, groups: np.ndarray, seed: int) -> Arrays:
    """Fit on cases and controls, choosing the penalty by deviance on held-out `groups`.

    `association` is the change in log odds per standard deviation of each weight.
    """
    is_case = np.asarray(is_case, bool)
    if not can_score(is_case):
        raise InputError(
            f"A cancer score needs {ENOUGH_PER_CLASS} cases and as many controls, and there are "
            f"{counted(is_case.sum(), 'case')} and {counted((~is_case).sum(), 'control')}. "
            "Label more samples in the sheet's 'condition' column."
        )
    centre, spread = weights.mean(axis=0), np.maximum(weights.std(axis=0), 1e-6)
    design = np.column_stack([np.ones(len(weights)), (weights - centre) / spread])
    penalties = PENALTIES * np.abs((is_case - is_case.mean()) @ design).max() / len(design)
    fold = _folds(is_case, groups, seed)
    deviance = np.zeros(len(penalties))
    for held in (fold == number for number in range(FOLDS)):
        if 0 < is_case[~held].sum() < (~held).sum():
            odds = design[held] @ lasso_path(design[~held], is_case[~held], penalties)
            deviance += (np.logaddexp(0, odds) - is_case[held, None] * odds).sum(axis=0)
    best = deviance.argmin()
    intercept, *association = lasso_path(design, is_case, penalties[best : best + 1])[:, 0]
    coefficients = np.array(association) / spread
    return {
        "coefficients": coefficients,
        "intercept": np.array([intercept - centre @ coefficients]),
        "association": np.array(association),
        "penalty": penalties[best : best + 1],
    }


def log_odds(arrays: Arrays, weights: np.ndarray) -> np.ndarray:
    return weights @ arrays["coefficients"] + arrays["intercept"]


def score(arrays: Arrays, weights: np.ndarray) -> np.ndarray:
    """The probability of being a case, at the training cohort's share of cases."""
    return _logistic(log_odds(arrays, weights))


def lasso_path(design: np.ndarray, is_case: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """A column of coefficients per penalty, all at once, by accelerated proximal gradients.

    It minimises mean log loss + penalty × ‖coefficients‖₁. The first column of `design` holds
    ones, and is not penalised.
    """
    rate = 4 / np.linalg.eigvalsh(design.T @ design)[-1]
    threshold = np.outer(np.arange(design.shape[1]) > 0, rate * len(design) * penalties)
    target = design.T @ is_case[:, None]
    now = ahead = np.zeros(threshold.shape)
    for step in range(STEPS):
        moved = ahead - rate * (design.T @ _logistic(design @ ahead) - target)
        before, now = now, moved - moved.clip(-threshold, threshold)
        ahead = now + step / (step + 3) * (now - before)
    return now


def _logistic(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)


def _folds(is_case: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Deal out the groups in turn, controls and then cases, so that every fold gets both."""
    _, first, code = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), is_case[first]))
    return (np.argsort(order) % FOLDS)[code]
