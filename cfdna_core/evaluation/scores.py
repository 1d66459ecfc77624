"""A method's row of held-out scores, with standard errors."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .trial import Evidence

MEANINGS = {
    "bias_removed": "The share of the offset between the domains that is gone (1 is all).",
    "domain_auc": "How well a classifier still tells the domains apart (0.5 is not at all).",
    "domain_auc_chance": "What chance gives at this sample size; at or under it is as good as it "
    "gets.",
    "qq_error": "The mean absolute error of the Q-Q plot (0 is none).",
    "qq_error_chance": "What chance gives at this sample size.",
    "signal_kept": "The share of a planted change that survives (1 is all).",
    "signal_error": "How much the planted change is distorted (0 is not at all).",
    "case_auc": "How well cases are told from controls within the corrected domain.",
    "pairing_accuracy": "The share of replicate pairs that are each other's nearest profile.",
    "pair_r2": "How much of the reference's variation its corrected replicates explain.",
}


def offset_left(folds: pd.DataFrame) -> float:
    """The offset after correction as a share of the offset before."""
    before, after = folds["offset_before"].mean(), folds["offset_after"].mean()
    if np.isclose(before, after, rtol=1e-9, atol=0):
        return 1.0
    return float(np.sqrt(max(after, 0) / before)) if before > 0 else np.nan


def standard_error(values: pd.Series) -> float:
    """Of a mean over folds. Folds share training samples, so no more than five count."""
    known = values.dropna()
    return float(known.std() / np.sqrt(min(len(known), 5))) if len(known) > 1 else np.nan


def scores_of(evidence: Evidence) -> dict[str, float]:
    folds = evidence.folds
    without_one = pd.Series([offset_left(folds.drop(fold)) for fold in folds.index])
    row = {
        "bias_removed": 1 - offset_left(folds),
        "bias_removed_se": (len(folds) - 1) * standard_error(without_one),  # the jackknife
    }
    for name in ("domain_auc", "qq_error", "signal_kept", "signal_error", "case_auc"):
        if name in folds:
            row[name], row[f"{name}_se"] = float(folds[name].mean()), standard_error(folds[name])
        if name in evidence.chance:
            row[f"{name}_chance"] = evidence.chance[name]
    if evidence.pairing is not None:
        found = evidence.pairing.found
        row["pairing_accuracy"] = float(found.mean())
        row["pairing_accuracy_se"] = float(found.std() / np.sqrt(len(found)))
        row["pair_r2"] = evidence.pairing.r2
    return row


def overall(evidence: Iterable[Evidence]) -> pd.Series:
    """The mean over domains."""
    return pd.DataFrame([scores_of(domain) for domain in evidence]).mean()
