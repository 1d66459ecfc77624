"""How well scores separate cases from controls, with bootstrap intervals."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .robust import positive_or_nan

SPECIFICITY = 0.95  # a convention, and the strictest that 20 controls can measure
RESAMPLES = 500  # leaves a dozen beyond each end of a 95% interval
METRICS = ("AUROC", "AUPR", "MCC", "sensitivity at 95% specificity")


def auc(scores: np.ndarray, is_case: np.ndarray) -> float:
    """The area under the ROC curve, with ties as halves; NaN without cases or controls.

    It is the bootstrap's own area, which spares every verdict the import of scikit-learn.
    """
    found, false, _ = _positives(scores, is_case, np.ones((1, len(scores))))
    return float(_area(found, false)[0])


def auc_error(scores: np.ndarray, is_case: np.ndarray) -> float:
    """DeLong's standard error of the AUC."""
    wins = (1 + np.sign(scores[is_case, None] - scores[~is_case])) / 2
    by_case, by_control = wins.mean(axis=1), wins.mean(axis=0)
    return float(np.sqrt(sum(each.var(ddof=1) / len(each) for each in (by_case, by_control))))


def resamples(people: np.ndarray, seed: int) -> np.ndarray:
    """How often each sample is drawn, donor by donor. The first row is the data as it is."""
    distinct, person = np.unique(people, return_inverse=True)
    chances = np.full(len(distinct), 1 / len(distinct))
    draws = np.random.default_rng(seed).multinomial(len(distinct), chances, RESAMPLES)
    return np.vstack([np.ones(len(people)), draws[:, person]])


def metrics(scores: np.ndarray, is_case: np.ndarray, draws: np.ndarray) -> dict[str, np.ndarray]:
    """Each metric for each row of `draws`; NaN where a row lacks cases or controls."""
    found, false, thresholds = _positives(scores, is_case, draws)
    cases, controls = positive_or_nan(found[:, -1:]), positive_or_nan(false[:, -1:])
    recall, fallout = found / cases, false / controls
    precision = found / np.maximum(found + false, 1)
    called = (thresholds > 0).sum()
    hits, alarms = found[:, called, None], false[:, called, None]
    margins = cases * controls * (hits + alarms) * (cases + controls - hits - alarms)
    specific_recall = np.where(fallout > 1 - SPECIFICITY + 1e-9, 0, recall)
    values = (
        _area(found, false),
        (np.diff(recall) * precision[:, 1:]).sum(axis=1),
        ((hits * controls - alarms * cases) / np.sqrt(np.maximum(margins, 1)))[:, 0],
        np.where(np.isnan(controls[:, 0]), np.nan, specific_recall.max(axis=1)),
    )
    return dict(zip(METRICS, values))


def with_interval(values: np.ndarray) -> dict[str, float]:
    """The first value, and the middle 95% of the rest."""
    low, high = np.nanquantile(values[1:], [0.025, 0.975])
    return {"value": values[0], "low": low, "high": high}


def curve(scores: np.ndarray, is_case: np.ndarray) -> pd.DataFrame:
    """The points of the ROC curve, less most of those that lie on a straight stretch."""
    from sklearn.metrics import roc_curve

    fallout, recall, _ = roc_curve(is_case, scores)
    return pd.DataFrame({"false_positive_rate": fallout, "sensitivity": recall})


def threshold(control_scores: np.ndarray) -> float:
    """The lowest score that at most 5% of these controls exceed."""
    return float(np.quantile(control_scores, SPECIFICITY, method="inverted_cdf"))


def wilson(successes: int, trials: int) -> dict[str, float]:
    """A share, with its 95% Wilson interval."""
    from scipy.stats import binomtest

    low, high = binomtest(int(successes), int(trials)).proportion_ci(method="wilson")
    return {"value": successes / trials, "low": low, "high": high}


def _area(found: np.ndarray, false: np.ndarray) -> np.ndarray:
    return np.trapezoid(found, false) / positive_or_nan(found[:, -1] * false[:, -1])


def _positives(
    scores: np.ndarray, is_case: np.ndarray, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """True and false positives from none to all, as the threshold falls to each distinct score."""
    order = np.argsort(-scores, kind="stable")
    last = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    found, false = (
        np.pad((draws[:, order] * chosen[order]).cumsum(axis=1)[:, last], ((0, 0), (1, 0)))
        for chosen in (is_case, ~is_case)
    )
    return found, false, scores[order][last]
