"""Comparing two measurements of one specimen: replicates, or a sample before and after."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import progress
from ..numerics import TINY
from ..numerics.linalg import principal_directions
from ..scoring.copy_number.bins import run_starts
from ..scoring.copy_number.calls import CopyNumber
from ..scoring.qc import FAIL
from ..scoring.scores import Scores

VARIANCE_KEPT = 0.95  # as in the DAGIP paper
SIDES = ("old", "new")
CALLS_ALIKE = [
    "copy_number_agreement",
    "sov_refine",
    "log_ratio_correlation",
    "log_ratio_difference",
]


def reported(scores: Scores) -> pd.DataFrame:
    """By id: whether a sample is `reportable`, and what else a lab would report of it."""
    assert scores.qc is not None
    results = pd.DataFrame({"reportable": scores.qc["status"] != FAIL})
    if scores.cancer is not None:
        results = results.join(scores.cancer.filter(["case_score", "positive"]))
    if (calls := scores.copy_number) is not None:
        results["finding"] = scores.findings["finding"]
        results["reportable"] &= scores.has_call()
        results["positive"] = scores.has_finding(focal=False)
        results["tumour_fraction"], results["ploidy"] = calls.tumour_fraction, calls.ploidy
        results["has_tumour"] = ~calls.below_detection
    return results


def paired_results(
    old: Scores,
    new: Scores,
    old_ids: pd.Index,
    new_ids: pd.Index,
    results_of: Callable[[Scores], pd.DataFrame] = reported,
) -> pd.DataFrame:
    """A row for each pair of ids: both results, as `old_` and `new_`, and how far they agree."""
    sides, z_scores = [], []
    for side, scores, ids in zip(SIDES, (old, new), (old_ids, new_ids)):
        results = results_of(scores).loc[ids]
        if scores.comparable_z is not None:
            z_scores.append(scores.comparable_z.loc[ids].reset_index(drop=True))
            results["largest_z"] = z_scores[-1].abs().max(axis=1).to_numpy()
        sides.append(results.rename_axis("sample").reset_index().add_prefix(f"{side}_"))
    table = pd.concat(sides, axis=1)
    if len(z_scores) == len(SIDES):
        table["rms_z_difference"] = np.sqrt(((z_scores[1] - z_scores[0]) ** 2).mean(axis=1))
    calls = table.reindex(columns=["old_positive", "new_positive"], fill_value=False)
    is_compared = table["old_reportable"] & table["new_reportable"]
    table["discordant"] = calls["old_positive"].ne(calls["new_positive"]) & is_compared
    if old.copy_number and new.copy_number:
        table[CALLS_ALIKE] = _calls_alike(old.copy_number, new.copy_number, old_ids, new_ids)
    return table


@dataclass(frozen=True, eq=False)
class Pairing:
    """How well profiles find their twins, as in the DAGIP paper. Row i and column i of
    `distances` are the same specimen."""

    distances: np.ndarray
    r2: float

    @property
    def found(self) -> np.ndarray:
        """The pairs in which each profile is the other's nearest."""
        own = np.arange(len(self.distances))
        return (self.distances.argmin(axis=0) == own) & (self.distances.argmin(axis=1) == own)


def pairing(source: np.ndarray, reference: np.ndarray) -> Pairing:
    """Bray-Curtis distances and R² on the components that hold 95% of the variance."""
    from scipy.spatial.distance import cdist

    pooled = np.vstack([source, reference])
    pooled = pooled - pooled.mean(axis=0)
    singular, directions = principal_directions(pooled, len(pooled))
    explained = np.cumsum(singular**2)
    count = int((explained < VARIANCE_KEPT * explained.max(initial=0)).sum()) + 1
    own, theirs = np.split(pooled @ directions[:count].T, 2)
    total = max(float(((theirs - theirs.mean(axis=0)) ** 2).sum()), TINY)
    distances = np.nan_to_num(cdist(own, theirs, "braycurtis"), nan=1.0)
    return Pairing(distances, 1 - float(((own - theirs) ** 2).sum()) / total)


def sov_refine(reference: np.ndarray, predicted: np.ndarray, breaks: np.ndarray | int = 0) -> float:
    """The segment overlap score of Liu and Wang (2018), from 0 to 1.

    A segment also starts at each position in `breaks`, such as a chromosome's first bin.
    """
    begins = np.ones((2, len(reference)), bool)
    begins[:, 1:] = [states[1:] != states[:-1] for states in (reference, predicted)]
    begins[:, breaks] = True
    segment = begins.cumsum(axis=1) - 1
    lengths, their_lengths = np.bincount(segment[0]), np.bincount(segment[1])
    # Between two boundaries of either side lies the whole intersection of one pair of segments.
    pieces = np.flatnonzero(begins.any(axis=0))
    alike = reference[pieces] == predicted[pieces]
    shared = np.diff(pieces, append=len(reference))[alike]
    own, theirs = segment[:, pieces[alike]]
    union = lengths[own] + their_lengths[theirs] - shared
    shares = lengths / len(reference)
    allowance = len(np.unique(reference)) / (shares**2).sum() * shares[own] * shared / union
    score = lengths[own] * np.minimum(shared + allowance, union) / union
    return float(score.sum() / (lengths[own].sum() + np.delete(lengths, own).sum()))


def _calls_alike(
    old: CopyNumber, new: CopyNumber, old_ids: pd.Index, new_ids: pd.Index
) -> np.ndarray:
    tables = (
        table.loc[ids].to_numpy()
        for calls, ids in ((old, old_ids), (new, new_ids))
        for table in (calls.states, calls.log_ratios)
    )
    breaks = run_starts(old.bins["chromosome"])
    found = np.full((len(old_ids), len(CALLS_ALIKE)), np.nan)
    pairs = progress.steps(list(zip(*tables)), "Comparing the calls")
    for row, (states, ratios, new_states, new_ratios) in enumerate(pairs):
        if (known := ~np.isnan(ratios + new_ratios)).any():
            found[row] = (
                (states == new_states)[known].mean(),
                sov_refine(states, new_states, breaks),
                *_log_ratio_scores(ratios[known], new_ratios[known]),
            )
    return found


def _log_ratio_scores(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """Pearson's r, and the root-mean-square difference."""
    difference = np.sqrt(np.mean((one - other) ** 2))
    one, other = one - one.mean(), other - other.mean()
    size = np.sqrt((one @ one) * (other @ other))
    return one @ other / size if size else np.nan, difference
