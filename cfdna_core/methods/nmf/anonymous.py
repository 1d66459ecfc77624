"""Keeping single people out of the signatures, and out of the summaries that anchor a new batch.

Signatures are the corners of the data, so left alone they settle on the most extreme patients.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...data.matching import is_ordinary
from ...numerics.influence import MIN_PEOPLE, headcount, stands_alone
from ..base import Arrays, Training
from .contrast import summarise
from .newton import shares
from .solver import Factorisation

# Of the distance to a person's neighbours. Where only noise parts them, a denoised profile lies at
# 1/√2 of it, and is theirs as much as hers.
TOO_NEAR = 0.5
STEPS = np.geomspace(0.02, 1, 12)  # of a signature's distance from the mean; the least that will do


def usable_rows(training: Training, problem: Factorisation, among: np.ndarray) -> np.ndarray:
    """Those of the rows `among` which a saved array may rest on. `problem` has every sample.

    They are the people whom the model summarises anyway, and the rest only if three or more of
    them are not loners, since a comparison with those summaries would show the rest.
    """
    known = {domain: _controls(training, domain) for domain in training.cohorts}
    for domain, match in training.matches.items():
        known[domain][match.source] = known[training.reference][match.reference] = True
    rows = among & np.concatenate(list(known.values()))
    others = among & ~rows
    if others.any():
        others[among] &= ~stands_alone(np.sqrt(problem.unfiltered[among]), problem.person[among])
    if headcount(problem.person[others]) >= MIN_PEOPLE or not rows.any():
        return rows | others
    return rows


def off_people(problem: Factorisation, signatures: np.ndarray) -> np.ndarray:
    """The signatures, each moved along its line from the mean until it is nobody's profile.

    Outward comes first: the signatures then still enclose the same samples, and fit as well.
    """
    roots, mean = np.sqrt(problem.unfiltered), shares(problem.mean)

    def moved(signature: np.ndarray) -> np.ndarray:
        for step in (0, *STEPS, *-STEPS):
            candidate = signature + step * (signature - mean)
            if candidate.min() >= 0 and not _is_somebody(np.sqrt(candidate), roots, problem.person):
                return candidate
        return mean

    return np.array([moved(signature) for signature in signatures])


def anchors(training: Training, problem: Factorisation) -> Arrays:
    """What a later batch is compared with: the reference's controls, or else everybody."""
    cohorts, reference, floor = training.cohorts, training.reference, training.space.floor
    sizes = [len(cohort.values) for cohort in cohorts.values()]
    is_comparable = np.repeat([d == reference or d in training.matches for d in cohorts], sizes)
    rows = usable_rows(training, problem, is_comparable)
    if headcount(problem.person[rows]) < MIN_PEOPLE:
        return {}
    found = summarise(problem.unfiltered[rows], floor, problem.person[rows]).saved("everybody")
    if (rows := _controls(training, reference)).any():
        own = cohorts[reference]
        found |= summarise(own.values[rows], floor, own.group[rows]).saved("controls")
    return found


def _controls(training: Training, domain: str) -> np.ndarray:
    """A mask of the controls that a model may summarise."""
    cohort = training.cohorts[domain]
    rows = cohort.is_control.copy()
    rows[cohort.is_control] = is_ordinary(
        cohort.values[rows], cohort.group[rows], training.space.kind
    )
    return rows & (headcount(cohort.group[rows]) >= MIN_PEOPLE)


def _is_somebody(point: np.ndarray, rows: np.ndarray, people: np.ndarray) -> bool:
    """Whether the nearest row is much nearer to the point than to two other people."""
    distances = np.linalg.norm(rows - point, axis=1)
    nearest = distances.argmin()
    neighbours = pd.Series(np.linalg.norm(rows - rows[nearest], axis=1)).groupby(people).min()
    return bool(distances[nearest] < TOO_NEAR * neighbours.nsmallest(MIN_PEOPLE).max())
