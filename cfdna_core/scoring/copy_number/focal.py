"""Focal events: short runs of bins that stand far from their arm and from their neighbours."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from .bins import GenomeBins

LONGEST = 10_000_000  # bp; longer events count toward their arm, as a karyotype would show them
JOINING_Z = 2.5  # a bin this far out belongs to the run of its neighbours
FOCAL_Z = 6.0  # normal noise passes it once in 500 genomes of a million bins
FLANK = 3  # bins on each side, against which the run must keep half of its height
LEAST_REPORTED = 0.1  # of the coverage: most healthy people have a smaller variant in some wide bin
MIN_ARM_BINS = 3  # for the arm's median to be another bin's


class Runs(NamedTuple):
    """A value per event. `last` is the position of its last bin."""

    sample: np.ndarray
    first: np.ndarray
    last: np.ndarray
    z: np.ndarray
    ratio: np.ndarray  # to the rest of its arm

    def reported(self, ids: pd.Index, grid: GenomeBins) -> pd.DataFrame:
        """The events that are large enough to report, indexed by sample id."""
        columns = {
            "chromosome": grid.bins["chromosome"].to_numpy()[self.first],
            "start": grid.bins["start"].to_numpy()[self.first],
            "end": grid.bins["end"].to_numpy()[self.last],
            "call": np.where(self.z > 0, "gain", "loss"),
            "ratio": self.ratio,
            "z": self.z,
            "first_bin": self.first,
            "bins": self.last - self.first + 1,
        }
        return pd.DataFrame(columns, ids[self.sample])[np.abs(self.ratio - 1) >= LEAST_REPORTED]

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        steps = np.zeros((shape[0], shape[1] + 1), int)
        np.add.at(steps, (self.sample, self.first), 1)
        np.add.at(steps, (self.sample, self.last + 1), -1)
        return steps.cumsum(axis=1)[:, :-1] > 0


def focal_runs(relative: np.ndarray, spread: np.ndarray, grid: GenomeBins) -> Runs:
    """Both are samples × bins: coverage over the arm's median, and its SD. Either may be NaN."""
    z = np.nan_to_num((relative - 1) / spread)
    bins, arm_sizes = z.shape[1], np.diff(grid.arm_starts, append=z.shape[1])
    side = np.sign(z) * (np.abs(z) > JOINING_Z)
    begins = np.diff(side, axis=1, prepend=2) != 0
    begins[:, grid.arm_starts] = True
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=z.size)
    totals = np.add.reduceat(z.ravel(), starts)
    arm = np.repeat(np.arange(len(arm_sizes)), arm_sizes)[starts % bins]
    is_event = (
        (side.ravel()[starts] != 0)
        & (np.abs(totals) > FOCAL_Z * np.sqrt(lengths))
        & (lengths <= max(LONGEST // grid.width, 1))
        & (arm_sizes[arm] >= MIN_ARM_BINS)
    )
    (sample, first), lengths = np.divmod(starts[is_event], bins), lengths[is_event]
    height, arm = totals[is_event] / lengths, arm[is_event]

    # The fringe of a long segment breaks into short runs too, but has the segment beside it.
    stands_out = np.ones(len(first), bool)
    arm_start, arm_end = grid.arm_starts[arm, None], (grid.arm_starts + arm_sizes)[arm, None]
    for flank in (first[:, None] - FLANK, (first + lengths)[:, None]):
        positions = flank + np.arange(FLANK)
        inside = (positions >= arm_start) & (positions < arm_end)
        beside = z[sample[:, None], positions.clip(0, bins - 1)] * inside
        stands_out &= beside.sum(axis=1) / np.maximum(inside.sum(axis=1), 1) / height < 0.5
    ratio = np.add.reduceat(relative.ravel(), starts)[is_event] / lengths
    found = sample, first, first + lengths - 1, height * np.sqrt(lengths), ratio
    return Runs(*(each[stands_out] for each in found))
