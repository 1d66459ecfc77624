"""How well two sets of copy-number calls agree: before and after, or across replicate pairs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...data.study import Study
from ...progress import SILENT, Progress
from .bins import run_starts
from .calling import CopyNumber
from .calls import StudyCalls

SCORES = ["copy_number_agreement", "sov_refine", "log_ratio_correlation", "log_ratio_difference"]
PARAMETERS = ["tumour_fraction", "ploidy"]
ROWS_PER_REPORT = 200  # of progress: one row is too quick to be worth a report


@dataclass(frozen=True, eq=False)
class Consistency:
    """`within` has a row per corrected sample: after against before, as `_after` and `_before`.

    `pairs` has a row per replicate pair and stage: the sample against its twin, as `_sample` and
    `_reference`. `changes` is copies after less copies before, by (domain, sample) and bin.
    """

    within: pd.DataFrame
    pairs: pd.DataFrame
    changes: pd.DataFrame
    bins: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Means by domain and comparison. `_difference` is a distance, and best at 0."""
        within = _distances(self.within, "after", "before").assign(comparison="after and before")
        pairs = _distances(self.pairs, "sample", "reference")
        pairs["comparison"] = [f"replicate pairs, {stage}" for stage in self.pairs["stage"]]
        groups = pd.concat([within, pairs]).groupby(["domain", "comparison"], sort=False)
        return groups.mean().assign(samples=groups.size()).reset_index()


def consistency(study: Study, calls: StudyCalls, progress: Progress = SILENT) -> Consistency:
    """Compare the calls of `call_study`. A correction should leave tumours' calls as they were,
    or bring them closer to their replicates'."""
    within, pairs, changes = [], [], {}
    for domain, part in progress.each(study.domains, "Comparing the calls"):
        before, after = (stage.copy_number for stage in calls.stages(domain).values())
        ids, is_control = before.states.index, calls.is_control[domain]
        if domain in calls.changed:
            changes[domain] = after.states - before.states
            rows = np.arange(len(ids))
            labels = {"domain": domain, "sample_id": ids, "is_control": is_control}
            sides = {"before": (before, rows), "after": (after, rows)}
            within.append(_compared(labels, sides, part.part(0, 0.8)))
        if domain == study.reference:
            continue
        own, twins = study.pairs(domain)
        for stage, reference in calls.stages(study.reference).items():
            labels = {"domain": domain, "sample_id": ids[own], "is_control": is_control[own]}
            labels |= {"reference_id": study.tables[study.reference].index[twins], "stage": stage}
            sample = calls.stages(domain)[stage].copy_number
            sides = {"reference": (reference.copy_number, twins), "sample": (sample, own)}
            pairs.append(_compared(labels, sides, part.part(1, 1)))
    return Consistency(
        within=_stacked(within, [], ("before", "after")),
        pairs=_stacked(pairs, ["reference_id", "stage"], ("reference", "sample")),
        changes=pd.concat(changes or {"": before.states[:0]}, names=["domain", "sample_id"]),
        bins=before.bins,
    )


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


def _compared(
    labels: dict[str, object], sides: dict[str, tuple[CopyNumber, np.ndarray]], progress: Progress
) -> pd.DataFrame:
    """The scores of the second side's rows against the first's, and both sides' parameters."""
    (first, rows), (second, their_rows) = sides.values()
    states, ratios = first.states.to_numpy(), first.log_ratios.to_numpy()
    their_states, their_ratios = second.states.to_numpy(), second.log_ratios.to_numpy()
    breaks = run_starts(first.bins["chromosome"])
    scores = np.full((len(rows), len(SCORES)), np.nan)
    for n, (row, theirs) in enumerate(zip(rows, their_rows)):
        if n % ROWS_PER_REPORT == 0:
            progress(n / len(rows), "Comparing the calls")
        known = ~np.isnan(ratios[row] + their_ratios[theirs])
        if known.any():
            scores[n] = (
                (states[row] == their_states[theirs])[known].mean(),
                sov_refine(states[row], their_states[theirs], breaks),
                *_log_ratio_scores(ratios[row, known], their_ratios[theirs, known]),
            )
    parameters = {
        f"{name}_{side}": getattr(calls, name).to_numpy()[chosen]
        for name in PARAMETERS
        for side, (calls, chosen) in sides.items()
    }
    return pd.DataFrame(labels | dict(zip(SCORES, scores.T)) | parameters)


def _log_ratio_scores(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """Pearson's r, and the root-mean-square difference."""
    difference = np.sqrt(np.mean((one - other) ** 2))
    one, other = one - one.mean(), other - other.mean()
    size = np.sqrt((one @ one) * (other @ other))
    return one @ other / size if size else np.nan, difference


def _stacked(parts: list[pd.DataFrame], labels: list[str], sides: tuple[str, str]) -> pd.DataFrame:
    """The parts in one table, which has its columns even when there are none."""
    numbers = [*SCORES, *(f"{name}_{side}" for name in PARAMETERS for side in sides)]
    empty = pd.DataFrame(columns=["domain", "sample_id", "is_control", *labels, *numbers])
    filled = [part for part in parts if len(part)]
    return pd.concat(filled or [empty.astype(dict.fromkeys(numbers, float))], ignore_index=True)


def _distances(table: pd.DataFrame, one: str, other: str) -> pd.DataFrame:
    distances = {
        f"{name}_difference": (table[f"{name}_{one}"] - table[f"{name}_{other}"]).abs()
        for name in PARAMETERS
    }
    return table[["domain", *SCORES]].assign(**distances)
