"""How well scores separate cases from controls, with bootstrap intervals."""

from __future__ import annotations

import numpy as np
import pandas as pd

SPECIFICITY = 0.95
RESAMPLES = 500
METRICS = ("AUROC", "AUPR", "MCC", "sensitivity at 95% specificity")


def resamples(people: np.ndarray, seed: int) -> np.ndarray:
    """How often each sample is drawn, donor by donor. The first row is the data as it is."""
    distinct, person = np.unique(people, return_inverse=True)
    chances = np.full(len(distinct), 1 / len(distinct))
    draws = np.random.default_rng(seed).multinomial(len(distinct), chances, RESAMPLES)
    return np.vstack([np.ones(len(people)), draws[:, person]])


def metrics(scores: np.ndarray, is_case: np.ndarray, draws: np.ndarray) -> dict[str, np.ndarray]:
    """Each metric for each row of `draws`; NaN where a row lacks cases or controls."""
    found, false, thresholds = _positives(scores, is_case, draws)
    cases, controls = (np.where(c[:, -1:] > 0, c[:, -1:], np.nan) for c in (found, false))
    recall, fallout = found / cases, false / controls
    precision = found / np.maximum(found + false, 1)
    called = (thresholds > 0).sum()
    hits, alarms = found[:, called, None], false[:, called, None]
    margins = cases * controls * (hits + alarms) * (cases + controls - hits - alarms)
    values = (
        np.trapezoid(recall, fallout),
        (np.diff(recall) * precision[:, 1:]).sum(axis=1),
        ((hits * controls - alarms * cases) / np.sqrt(np.maximum(margins, 1)))[:, 0],
        np.where(fallout > 1 - SPECIFICITY + 1e-9, 0, recall + 0 * fallout).max(axis=1),
    )
    return dict(zip(METRICS, values))


def with_interval(values: np.ndarray) -> dict[str, float]:
    """The first value, and the middle 95% of the rest."""
    low, high = np.nanquantile(values[1:], [0.025, 0.975])
    return {"value": values[0], "low": low, "high": high}


def curve(scores: np.ndarray, is_case: np.ndarray) -> pd.DataFrame:
    """The corners of the ROC curve."""
    found, false, _ = _positives(scores, is_case, np.ones((1, len(scores))))
    points = np.vstack([false, found])
    across, up = np.diff(points)
    turns = np.concatenate([[True], across[1:] * up[:-1] != across[:-1] * up[1:], [True]])
    rates = points[:, turns] / points[:, -1:]
    return pd.DataFrame(rates.T, columns=["false_positive_rate", "sensitivity"])


def threshold(control_scores: np.ndarray) -> float:
    """The lowest score that at most 5% of these controls exceed."""
    return float(np.quantile(control_scores, SPECIFICITY, method="inverted_cdf"))


def wilson(successes: int, trials: int) -> dict[str, float]:
    """A share, with its 95% Wilson interval."""
    z = 1.959964
    reach = z * np.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    low, high = np.clip((successes + z**2 / 2 + np.array([-reach, reach])) / (trials + z**2), 0, 1)
    return {"value": successes / trials, "low": low, "high": high}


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
