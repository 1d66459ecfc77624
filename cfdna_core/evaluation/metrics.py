"""A method's row of held-out scores, with standard errors."""

from __future__ import annotations

import numpy as np

from .evidence import INTERVAL_IN_SDS, Evidence, over_folds, standard_error

MEANINGS = {
    "bias_removed": "The share that is gone of the typical feature's difference, in SDs.",
    "domain_auc": "How well a classifier still tells the domains apart (0.5 is not at all).",
    "domain_auc_chance": "What chance gives at this sample size; at or under it is as good as it "
    "gets.",
    "qq_error": "The mean absolute error of the Q-Q plot (0 is none).",
    "qq_error_chance": "What chance gives at this sample size.",
    "signal_kept": "The share that survives of the planted change that fares worst.",
    "signal_error": "How much the planted change is distorted (0 is not at all).",
    "case_auc": "How well cases are told from controls within the corrected domain.",
    "pairing_accuracy": "The share of replicate pairs that are each other's nearest profile.",
    "pair_r2": "How much of the reference's variation its corrected replicates explain.",
}


def scores_of(evidence: Evidence) -> dict[str, float]:
    """Of thorough evidence."""
    worst, left = evidence.worst, evidence.offset_left
    folds = evidence.folds.assign(signal_kept=worst.kept, signal_error=worst.error)
    row = {
        "bias_removed": 1 - left.value if np.isfinite(left.value) else np.nan,
        "bias_removed_se": (left.high - left.low) / INTERVAL_IN_SDS
        if np.isfinite(left.high)
        else np.nan,
    }
    folds["qq_error"] = [curve.error for curve in evidence.curves]
    for name in ("domain_auc", "qq_error", "signal_kept", "signal_error", "case_auc"):
        row[name], row[f"{name}_se"] = float(folds[name].mean()), standard_error(folds[name])
        if name in evidence.chance:
            row[f"{name}_chance"] = evidence.chance[name]
    row["qq_error"] = evidence.qq.error
    if evidence.pairing is not None:
        found = evidence.pairing.found
        row["pairing_accuracy"] = float(found.mean())
        row["pairing_accuracy_se"] = float(found.std() / np.sqrt(len(found)))
        row["pair_r2"] = evidence.pairing.r2
    return row


def with_intervals(evidence: Evidence) -> dict[str, float]:
    """The scores, and the intervals that the verdict rests on."""
    removed, kept = evidence.removed, over_folds(evidence.worst.kept)
    ends = {
        "bias_removed_low": removed.low,
        "bias_removed_high": removed.high,
        "signal_kept_low": kept.low,
        "signal_kept_high": kept.high,
    }
    return scores_of(evidence) | {
        name: end if np.isfinite(end) else np.nan for name, end in ends.items()
    }
