"""The cancer detectors. Their settings are fixed, since tuning them would need folds of its own."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...numerics.robust import IQR_PER_SD, at_least_typical, median_and_iqr
from .reweighting import gaussian_kernel, kernel_width

Blocks = list[np.ndarray]  # samples × features, one array per kind of profile
Detector = Callable[[Blocks], np.ndarray]  # a score per sample; over 0 is "case"
Trainer = Callable[[Blocks, np.ndarray, np.ndarray, int], Detector]

MAX_SDS = 8.0  # far beyond any control, yet low enough that one wild feature cannot rule a distance
# Rows have unit variance in all, whatever the number of features. This is the strength of
# scikit-learn's default penalty on 100 standardised features.
LOGISTIC_C = 100.0
TREES = 100  # scikit-learn's default
# A split tries the root of the number of features, up to this: more are neighbouring bins.
MOST_TRIED = 28
SAMPLES_PER_TREE = 300  # trades the depth of the trees for a bounded time on large studies


def standardised(values: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Robust z-scores by the training rows, scaled so that every kind has the same variance."""
    centre, iqr = median_and_iqr(values[training])
    scores = (values - centre) / (at_least_typical(iqr) / IQR_PER_SD)
    scores = np.clip(np.nan_to_num(scores), -MAX_SDS, MAX_SDS).astype(np.float32)
    return scores / np.float32(np.sqrt(kernel_width(scores[training])))


def balanced(is_case: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weights, rescaled so that cases and controls count equally."""
    totals = np.where(is_case, weights[is_case].sum(), weights[~is_case].sum())
    return weights * len(weights) / 2 / totals


def _logistic(blocks: Blocks, is_case: np.ndarray, weights: np.ndarray, seed: int) -> Detector:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=LOGISTIC_C / len(blocks), max_iter=2000)
    model.fit(np.hstack(blocks, dtype=float), is_case, sample_weight=weights)
    return lambda new: model.decision_function(np.hstack(new))


def _forest(blocks: Blocks, is_case: np.ndarray, weights: np.ndarray, seed: int) -> Detector:
    from sklearn.ensemble import RandomForestClassifier

    def equally_wide(kinds: Blocks) -> np.ndarray:
        # A split draws features at random, so a narrow kind is repeated to be drawn as often.
        widest = max(block.shape[1] for block in kinds)
        return np.hstack([block[:, np.arange(widest) % block.shape[1]] for block in kinds])

    rows = equally_wide(blocks)
    model = RandomForestClassifier(
        TREES,
        min_samples_leaf=2,
        max_features=min(int(np.sqrt(rows.shape[1])), MOST_TRIED),
        max_samples=min(len(rows), SAMPLES_PER_TREE),
        random_state=seed,
        n_jobs=-1,  # threads
    ).fit(rows, is_case, sample_weight=weights)
    model.set_params(n_jobs=1)  # votes added in any order would differ in the last digit
    return lambda new: model.predict_proba(equally_wide(new))[:, 1] - 0.5


def _svm(blocks: Blocks, is_case: np.ndarray, weights: np.ndarray, seed: int) -> Detector:
    from sklearn.svm import SVC

    rows = np.hstack(blocks)
    width = kernel_width(rows)
    model = SVC(kernel="precomputed", random_state=seed)
    model.fit(gaussian_kernel(rows, rows, width), is_case, sample_weight=weights)
    return lambda new: model.decision_function(gaussian_kernel(np.hstack(new), rows, width))


CLASSIFIERS: dict[str, Trainer] = {
    "logistic regression": _logistic,
    "random forest": _forest,
    "SVM": _svm,
}
