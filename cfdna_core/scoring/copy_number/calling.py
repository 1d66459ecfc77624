"""Copy number, tumour fraction and ploidy from coverage profiles."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ... import progress
from ...errors import InputError, listing
from ...lazy import cached_property
from .baseline import MIN_BINS, Baseline, Denoised
from .bins import run_starts
from .panel import STATED_LIMIT, Panel
from .tumour_model import COPIES, NEUTRAL, SUBCLONAL, TumourModel

EVENTS = {1: "loss", 2: "neutral", 3: "gain", 4: "amplification", 5: "amplification"}
BY_SAMPLE = ("tumour_fraction", "prevalence", "states", "subclonal", "log_ratios", "failed")
NO_CALL = "no call: failed QC"


@dataclass(frozen=True, eq=False)
class CopyNumber:
    """Calls on the autosomes, with bins in genome order."""

    tumour_fraction: pd.Series
    prevalence: pd.Series  # the share of the tumour with the subclonal states; NaN without any
    states: pd.DataFrame  # copies in the tumour; a bin without data takes its segment's
    subclonal: pd.DataFrame
    log_ratios: pd.DataFrame  # log2, with two copies at 0; NaN where a bin has no usable data
    failed: pd.Series  # QC, or for want of reads: such a sample gets numbers, but no call
    focal: pd.DataFrame  # a row per focal event, on X too
    bins: pd.DataFrame  # chromosome, start and end
    arms: pd.Series  # of each bin
    detection_limit: float
    control_range: tuple[float, ...] | None  # of the controls' tumour fractions

    @property
    def below_detection(self) -> pd.Series:
        return (self.tumour_fraction <= self.detection_limit).rename("below_detection")

    @cached_property
    def ploidy(self) -> pd.Series:
        """The tumour's mean copy number; 2 where no tumour is seen."""
        return self._mean(self.states).mask(self.tumour_fraction == 0, 2.0).rename("ploidy")

    @cached_property
    def segments(self) -> pd.DataFrame:
        """One row per run of bins with one call, with their mean log2 ratio."""
        states, subclonal = self.states.to_numpy(), self.subclonal.to_numpy()
        begins = np.zeros(states.shape, bool)
        for cells in (states, subclonal, self.focal_sides):
            begins[:, 1:] |= cells[:, 1:] != cells[:, :-1]
        begins[:, run_starts(self.bins["chromosome"])] = True
        starts = np.flatnonzero(begins)
        sample, first = np.divmod(starts, states.shape[1])
        last = first + np.diff(starts, append=states.size) - 1
        ratios = self.log_ratios.to_numpy().ravel()
        known = np.add.reduceat(~np.isnan(ratios), starts, dtype=int)
        total = np.add.reduceat(np.nan_to_num(ratios), starts, dtype=float)
        log2_ratio, side = total / np.maximum(known, 1), self.focal_sides[sample, first]
        # The HMM stops at five copies. A focal event is the tumour's, or without one in every cell.
        share = self.tumour_fraction.where(~self.below_detection, 1).fillna(1).to_numpy()[sample]
        own_copies = np.maximum(2 + 2 * (np.exp2(log2_ratio) - 1) / share, 0).round()
        copies = pd.Series(np.where(side != 0, own_copies, states[sample, first]).astype(int))
        focal_call = np.where(side > 0, "focal gain", "focal loss")
        columns = {
            "sample_id": self.states.index[sample],
            "chromosome": self.bins["chromosome"].to_numpy()[first],
            "start": self.bins["start"].to_numpy()[first],
            "end": self.bins["end"].to_numpy()[last],
            "bins": known,
            "copy_number": copies,
            "call": copies.map(EVENTS).mask(side != 0, focal_call),
            "subclonal": subclonal[sample, first],
            "log2_ratio": log2_ratio,
        }
        return pd.DataFrame(columns)[known > 0].reset_index(drop=True)

    def of(self, sample: object) -> CopyNumber:
        """One sample's calls."""
        row = [row_of(self.states.index, sample)]
        own = {name: getattr(self, name).iloc[row] for name in BY_SAMPLE}
        return replace(self, **own, focal=self.focal[self.focal.index == self.states.index[row[0]]])

    @cached_property
    def focal_sides(self) -> np.ndarray:
        """Samples × bins: 1 in a focal gain, −1 in a focal loss, and 0 elsewhere."""
        sides, events = np.zeros(self.states.shape, np.int8), self.focal
        rows = self.states.index.get_indexer(events.index)
        for row, first, bins, z in zip(rows, events["first_bin"], events["bins"], events["z"]):
            sides[row, first : first + bins] = np.sign(z)
        return sides

    def summary(self) -> pd.DataFrame:
        """One row per sample, for display and download."""
        shown = self.tumour_fraction.map("{:.1%}".format)
        columns = {
            "result": shown.mask(self.below_detection, "below detection").mask(
                self.failed, NO_CALL
            ),
            "tumour_fraction": self.tumour_fraction,
            "detection_limit": self.detection_limit,
            "ploidy": self.ploidy,
            "genome_altered": self._mean(self.states != 2),
        }
        if self.prevalence.notna().any():
            columns["genome_subclonal"] = self._mean(self.subclonal)
            columns["subclone_prevalence"] = self.prevalence
        return pd.DataFrame(columns).rename_axis("sample_id")

    def _mean(self, cells: pd.DataFrame) -> pd.Series:
        known = self.log_ratios.notna().to_numpy()
        total = cells.to_numpy().sum(axis=1, where=known)
        return pd.Series(
            total / np.where(known.any(axis=1), known.sum(axis=1), np.nan), cells.index
        )


def call_copy_number(
    blocks: list[Denoised],
    ids: pd.Index,
    baseline: Baseline,
    panel: Panel | None,
    subclones: bool,
) -> CopyNumber:
    limit = panel.detection_limit if panel else STATED_LIMIT
    bins = baseline.grid.autosomal_bins
    model, precision = (
        TumourModel(bins, subclones),
        baseline.precision[None, baseline.grid.autosomes],
    )
    parts, events, done = [], [], 0
    for block in progress.steps(blocks, "Calling copy number"):
        parts.append(_called(model, block.log_ratios, precision, limit))
        events.append(block.focal.reported(ids[done:], baseline.grid))
        done += len(block.ratios)
    fraction, prevalence, states, log2_ratios = map(np.concatenate, zip(*parts))

    def per_bin(cells: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(cells, ids, bins.index, copy=False)

    subclonal = SUBCLONAL[states]
    return CopyNumber(
        tumour_fraction=pd.Series(fraction, ids, name="tumour_fraction"),
        prevalence=pd.Series(prevalence, ids, name="prevalence").where(subclonal.any(axis=1)),
        states=per_bin(COPIES.astype(np.int8)[states]),
        subclonal=per_bin(subclonal),
        log_ratios=per_bin(log2_ratios),
        failed=pd.Series(np.isnan(fraction), ids, name="failed"),
        focal=pd.concat(events),
        bins=bins,
        arms=baseline.grid.arms.iloc[baseline.grid.autosomes],
        detection_limit=limit,
        control_range=panel.control_range if panel else None,
    )


def _called(
    model: TumourModel, log_ratios: np.ndarray, precision: np.ndarray, limit: float
) -> tuple[np.ndarray, ...]:
    """Fraction, prevalence, states and log2 ratios. An almost empty sample has no fraction."""
    fraction, prevalence = np.full((2, len(log_ratios)), np.nan)
    states, offset = np.full(log_ratios.shape, NEUTRAL, np.int8), np.zeros(len(log_ratios))
    if (rows := np.flatnonzero((~np.isnan(log_ratios)).sum(axis=1) >= MIN_BINS)).size:
        tumours = model.fit(log_ratios[rows], precision)
        # Steps that controls show too are waves of coverage, and no calls.
        if (clear := tumours.fitted > limit).any():
            states[rows[clear]] = model.call(log_ratios[rows], precision, tumours)[clear]
        fraction[rows], offset[rows] = tumours.fraction, np.where(clear, tumours.offset, 0)
        prevalence[rows] = tumours.subclone / np.where(clear, tumours.fitted, np.nan)
    log2_ratios = ((log_ratios - offset[:, None]) / np.log(2)).astype(np.float32)
    return fraction, prevalence, states, log2_ratios


def row_of(ids: pd.Index, sample: object) -> int:
    """Where a sample stands, whether its id is given as it is or as text."""
    found = np.flatnonzero(ids.astype(str) == str(sample))
    if not found.size:
        raise InputError(f"There is no sample '{sample}'. Choose from {listing(ids)}.")
    return int(found[0])
