"""What a saved model can do without its training data: weigh samples, and take a new batch."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...data.matching import is_ordinary
from ...errors import InputError, counted
from ...numerics.influence import MIN_PEOPLE, headcount
from ..base import Arrays, DomainProfiles, Space
from .contrast import Summary, between, summarise
from .filtering import anchored
from .newton import regress, shares

ENOUGH_CONTROLS = MIN_PEOPLE  # a filter from fewer is their own profile as much as the protocol's
ENOUGH_UNLABELLED = 5  # fewer would admit smaller batches, and let one patient weigh more


class NewBatch(NamedTuple):
    correction: Arrays
    verified: bool  # the filter rests on comparable people, so it may correct histograms
    note: str


def filters(shared: Arrays, correction: Arrays | None) -> np.ndarray:
    """How much of each feature a batch yields, relative to the reference."""
    if correction is None:
        return np.ones(shared["signatures"].shape[1])
    return 1 / correction["factor"]


def weights(
    shared: Arrays,
    correction: Arrays | None,
    values: np.ndarray,
    space: Space,
) -> np.ndarray:
    """Each sample's share of each signature, from its uncorrected profile. NaN is passed over."""
    known = np.isfinite(values)
    observed = shares(space.kind.project(np.where(known, values, 0.0)))
    exposure = known * filters(shared, correction)
    return shares(regress(observed, exposure, shared["signatures"]))


def new_batch(
    method_name: str, shared: Arrays, cohort: DomainProfiles, space: Space, has_conditions: bool
) -> NewBatch:
    """The filter of a batch that the model never saw."""
    if method_name == "nmf":
        note = "Plain NMF has no filter, so the weights may reflect the protocol."
        return NewBatch({"factor": np.ones(cohort.values.shape[1])}, True, note)

    if "everybody_mean" not in shared:
        raise InputError(
            f"The model was fitted on fewer than {MIN_PEOPLE} people, so it has nothing to compare "
            "a new batch with. Fit again with more samples."
        )

    def correction(rows: np.ndarray, anchor: str, case_mix: float = 0.0) -> Arrays:
        contrast = between(summarise(rows, space.floor), Summary.loaded(shared, anchor), case_mix)
        return {"factor": 1 / anchored(contrast, space.lengths, method_name == "sfnmf").values}

    controls, people = cohort.values[cohort.is_control], cohort.group[cohort.is_control]
    ordinary = is_ordinary(controls, people, space.kind)
    controls, people = controls[ordinary], people[ordinary]
    enough = ENOUGH_CONTROLS if has_conditions else ENOUGH_UNLABELLED
    has_anchor = "controls_mean" in shared
    if headcount(people) >= enough and has_anchor:
        note = f"The filter is anchored on {counted(len(controls), 'control')}."
        if not has_conditions:
            note = (
                f"No controls are named, so the filter is anchored on all {len(controls):,} "
                "samples. That holds only if they are comparable to the reference's controls."
            )
        return NewBatch(correction(controls, "controls"), True, note)
    if method_name == "bnmf" and len(cohort.values) < ENOUGH_UNLABELLED:
        raise InputError(
            f"'bnmf' cannot identify a filter from {counted(len(cohort.values), 'sample')}. Give "
            f"{ENOUGH_CONTROLS} controls or {ENOUGH_UNLABELLED} samples, or fit 'sfnmf', which "
            "weighs even a single length histogram."
        )
    lacking = "This batch" if has_anchor else "The model's reference"
    note = (
        f"{lacking} has fewer than {ENOUGH_CONTROLS} known controls, so the filter may have taken "
        "up tumour signal. The weights are unverified, and no corrected profile is given."
    )
    return NewBatch(correction(cohort.values, "everybody", case_mix=1.0), False, note)
