"""Fit one of the three methods: first the filters, then the rank, then the signatures."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ... import progress
from ...errors import InputError, counted, listing
from ...parameters import Settings
from ..base import Arrays, Fitted, Space, Training
from .anonymous import anchors, off_people, usable_rows
from .filtering import Filter, anchored, contrast_of, free_rule, sigmoid_rule
from .newton import shares
from .rank import FOLDS, chosen_rank, rank_curve
from .solver import TINY_SHARE, Factorisation, factorise


def fit(method: str, training: Training, settings: Settings) -> Fitted:
    filters = _anchored_filters(method, training)
    is_free = bool(filters) and not settings["anchor"]
    notes = _notes(training, filters, is_free)
    if training.corrections_only and not is_free:
        return Fitted(_corrections({d: f.values for d, f in filters.items()}), notes=notes)

    rng = np.random.default_rng(training.seed)
    everybody = _problem(training, filters, settings["min_volume"])
    problem = everybody.rows(usable_rows(training, everybody, np.ones(len(everybody.values), bool)))
    diagnostics: dict[str, Any] = {}
    rank = settings["signatures"]
    if rank is not None:
        _require_samples_for(rank, everybody)
    elif len(problem.values) < 2 * FOLDS:
        rank = min(2, _most_signatures(problem))
        notes += (f"There are too few samples to choose a number of signatures, so it is {rank}.",)
    else:
        diagnostics["rank_curve"] = rank_curve(problem, rng)
        rank = chosen_rank(diagnostics["rank_curve"])
    if is_free:
        problem = _with_free_filters(problem, method, training.space, rng)
    solution, losses = factorise(problem, rank, settings["starts"], rng)

    # Everything saved is as the reference protocol would see it.
    relative = solution.filters / solution.filters[0]
    signatures = shares(solution.signatures * solution.filters[0])
    signatures = off_people(replace(problem, filters=relative), signatures)
    shared = {"signatures": _in_order(signatures, training.space.lengths)}
    if method != "nmf":
        shared |= anchors(training, replace(everybody, filters=relative))
    if left_out := len(everybody.values) - len(problem.values):
        notes += (
            f"The signatures are learned without {counted(left_out, 'sample')} that could be "
            "recognised in them, so that the model gives back no profile.",
        )
    diagnostics |= {"loss": losses, "kl": solution.loss}
    return Fitted(_corrections(dict(zip(filters, relative[1:]))), shared, diagnostics, notes)


def _anchored_filters(method: str, training: Training) -> dict[str, Filter]:
    domains = [] if method == "nmf" else list(training.matches)
    lengths = training.space.lengths
    if method == "sfnmf" and lengths is None:
        raise InputError(
            "'sfnmf' needs features named by fragment length, such as 167. Rename the columns, "
            "or choose 'bnmf'."
        )
    return {
        domain: anchored(contrast_of(training, domain), lengths, method == "sfnmf")
        for domain in progress.steps(domains, "Estimating the filters")
    }


def _with_free_filters(
    problem: Factorisation, method: str, space: Space, rng: np.random.Generator
) -> Factorisation:
    """They start from the ratios of everybody's means, so that they owe nothing to the labels."""
    means = shares(problem.totals) + TINY_SHARE
    has_rows = np.bincount(problem.batch, minlength=len(means)) > 0
    start = np.where(has_rows[:, None] & has_rows[0], means / means[0], problem.filters)
    if method == "bnmf":
        return replace(problem, filters=start, new_rule=lambda: free_rule)
    assert space.lengths is not None
    rule = partial(sigmoid_rule, space.lengths, len(start), rng)
    return replace(problem, filters=start, new_rule=rule)


def _corrections(filters: dict[str, np.ndarray]) -> dict[str, Arrays]:
    return {domain: {"factor": 1 / values} for domain, values in filters.items()}


def _problem(training: Training, filters: dict[str, Filter], min_volume: float) -> Factorisation:
    """Batch 0 is the reference, together with every domain that has no filter."""
    codes = {domain: code for code, domain in enumerate(filters, start=1)}
    tables = [cohort.values for cohort in training.cohorts.values()]
    batch = np.repeat([codes.get(d, 0) for d in training.cohorts], [len(t) for t in tables])
    person = np.concatenate([cohort.group for cohort in training.cohorts.values()])
    curves = np.vstack([np.ones(tables[0].shape[1]), *(f.values for f in filters.values())])
    return Factorisation(
        shares(np.vstack(tables, dtype=float)), batch, person, curves, min_volume=min_volume
    )


def _most_signatures(problem: Factorisation) -> int:
    """With more than one signature per two samples, signatures become people's profiles."""
    samples, features = problem.values.shape
    return max(1, min(samples // 2, features))


def _require_samples_for(rank: int, problem: Factorisation) -> None:
    samples, features = problem.values.shape
    if rank > _most_signatures(problem):
        raise InputError(
            f"The setting 'signatures' is {rank}, too many for {counted(samples, 'sample')} and "
            f"{counted(features, 'feature')}. Give at most {_most_signatures(problem)}, or auto."
        )


def _in_order(signatures: np.ndarray, lengths: np.ndarray | None) -> np.ndarray:
    """Shortest fragments first, so that signatures keep their numbers from seed to seed."""
    axis = np.arange(signatures.shape[1]) if lengths is None else lengths
    return signatures[np.argsort(signatures @ axis)]


def _notes(training: Training, filters: dict[str, Filter], is_free: bool) -> tuple[str, ...]:
    notes = []
    unpaired = [d for d in filters if not len(training.matches[d].paired_source)]
    if is_free:
        notes.append(
            "The filters are not anchored on controls. Signatures and filters can then trade "
            "places at equal loss, so a filter may remove tumour signal."
        )
    elif unpaired and not training.has_conditions:
        notes.append(
            "No controls are named, so the filters are anchored on everybody. That holds only "
            "if the domains hold comparable people."
        )
    if rough := [domain for domain, found in filters.items() if found.is_rough]:
        notes.append(
            f"Sigmoid filters describe only part of the difference in {listing(rough)}. "
            "Batch NMF ('bnmf') can follow any shape."
        )
    unfiltered = [d for d in training.cohorts if d != training.reference and d not in filters]
    if filters and unfiltered:
        notes.append(
            f"There is no filter for {listing(unfiltered)}, so the weights there may reflect "
            "the protocol as well as the biology."
        )
    return tuple(notes)
