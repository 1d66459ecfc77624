"""The batch-NMF paper's cancer score: LASSO logistic regression on signature weights."""

from __future__ import annotations

import warnings

import numpy as np

from ...data.folds import balanced
from ...data.space import Arrays
from ...errors import InputError, counted

FOLDS = 5  # the usual choice: each fit keeps 80% of the samples
# As shares of the penalty that keeps no feature. Each is about half the one before, and the last
# still bounds the coefficients when the classes separate.
PENALTIES = np.geomspace(1, 0.003, 10)
ENOUGH_PER_CLASS = 3  # the fewest that leave two to learn from when one is held out
# Passes over the data per penalty. Nearly collinear weights may need more to settle on their
# shares of an effect, which hardly changes their sum, the score.
MOST_PASSES = 300
LEAST_SPREAD = 1e-6  # a weight that varies less is a solver's residue, and is not blown up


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
    centre, spread = weights.mean(axis=0), np.maximum(weights.std(axis=0), LEAST_SPREAD)
    features = (weights - centre) / spread
    penalties = PENALTIES * _penalty_that_keeps_none(features, is_case)
    fold = balanced(groups, is_case.astype(int), FOLDS, seed)
    deviance = np.zeros(len(penalties))
    for held in (fold == number for number in np.unique(fold)):
        if len(np.unique(is_case[~held])) == 2:
            slopes, intercepts = _lasso_path(features[~held], is_case[~held], penalties)
            odds = features[held] @ slopes.T + intercepts
            deviance += (np.logaddexp(0, odds) - is_case[held, None] * odds).sum(axis=0)
    best = deviance.argmin()
    slopes, intercepts = _lasso_path(features, is_case, penalties[: best + 1])
    coefficients = slopes[best] / spread
    return {
        "coefficients": coefficients,
        "intercept": np.array([intercepts[best] - centre @ coefficients]),
        "association": slopes[best],
        "penalty": np.array([penalties[best]]),
    }


def log_odds(arrays: Arrays, weights: np.ndarray) -> np.ndarray:
    return weights @ arrays["coefficients"] + arrays["intercept"]


def _penalty_that_keeps_none(features: np.ndarray, is_case: np.ndarray) -> float:
    """The steepest gradient of the mean log loss at slopes of zero, or 0 if it is only rounding."""
    steepest = float(np.abs((is_case - is_case.mean()) @ features).max() / len(features))
    return steepest if steepest > 1e-9 else 0.0


def _lasso_path(
    features: np.ndarray, is_case: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of the falling penalties, the row of slopes and the intercept that minimise
    mean log loss + penalty × ‖slopes‖₁."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # Two weights that sum to 1 say the same thing. SAGA shares the effect evenly between them;
    # liblinear splits it arbitrarily, and penalises the intercept too.
    model = LogisticRegression(
        l1_ratio=1, solver="saga", max_iter=MOST_PASSES, warm_start=True, random_state=0
    )
    # With every slope at zero, SAGA stops before its intercept has settled. These are exact.
    slopes = np.zeros((len(penalties), features.shape[1]))
    intercepts = np.full(len(penalties), np.log(is_case.sum() / (~is_case).sum()))
    keeps_none = _penalty_that_keeps_none(features, is_case)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for row in np.flatnonzero((penalties > 0) & (penalties < keeps_none)):
            model.set_params(C=1 / (len(features) * penalties[row])).fit(features, is_case)
            if model.coef_.any():
                slopes[row], intercepts[row] = model.coef_[0], model.intercept_[0]
    return slopes, intercepts
