"""Samples' copy number, as one record. Every table, word and plot of it is read from here."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...errors import InputError, listing
from ...lazy import cached_property
from ...numerics.robust import positive_or_nan

BY_SAMPLE = ("estimates", "sex", "log_ratios", "failed")
NO_CALL = "no call: failed QC"
PLACE = ["chromosome", "start", "end"]
AMPLIFIED_FROM = 4  # copies


@dataclass(frozen=True, eq=False)
class CopyNumber:
    """Tables are indexed by sample id. Those by bin cover the autosomes, in genome order."""

    estimates: pd.DataFrame  # the tumour fraction with its interval and limits, and more
    sex: pd.DataFrame  # from `read_sex`
    stretches: pd.DataFrame  # a row for each run of bins with one call, on X too
    log_ratios: pd.DataFrame  # log2, with two copies at 0; NaN where a bin has no usable data
    failed: pd.Series  # QC, or for want of reads: such a sample gets numbers, but no call
    bins: pd.DataFrame  # chromosome, start and end

    @property
    def tumour_fraction(self) -> pd.Series:
        """0 where no tumour is called."""
        return self.estimates["tumour_fraction"]

    @property
    def detection_limit(self) -> pd.Series:
        """From this fraction, a typical tumour is called 95% of the time in each library."""
        return self.estimates["detection_limit"]

    @property
    def below_detection(self) -> pd.Series:
        return (self.tumour_fraction == 0).rename("below_detection")

    @cached_property
    def states(self) -> pd.DataFrame:
        """Each bin's copies, in the tumour if there is one. A gap takes its segment's."""
        return self._by_bin("copy_number", 2)

    @cached_property
    def subclonal(self) -> pd.DataFrame:
        return self._by_bin("subclonal", False)

    @cached_property
    def ploidy(self) -> pd.Series:
        """The tumour's mean copy number; 2 where no tumour is seen."""
        return self._mean(self.states).mask(self.below_detection, 2.0).rename("ploidy")

    @cached_property
    def segments(self) -> pd.DataFrame:
        """One row per run of bins with one call, with their mean log2 ratio."""
        rows = self.stretches
        call = _directions(rows).mask(rows["copy_number"] >= AMPLIFIED_FROM, "amplification")
        call = call.mask(rows["focal"], "focal " + _directions(rows))
        table = rows.assign(call=call, log2_ratio=np.log2(rows["ratio"]))
        columns = [*PLACE, "bins", "copy_number", "call", "subclonal", "log2_ratio", "z"]
        return table[columns].rename_axis("sample_id").reset_index()

    @cached_property
    def focal(self) -> pd.DataFrame:
        """A row per focal event."""
        rows = self.stretches[self.stretches["focal"]]
        return rows.assign(call=_directions(rows))[[*PLACE, "call", "ratio", "z", "bins"]]

    def of(self, sample: object) -> CopyNumber:
        """One sample's calls."""
        row = row_of(self.failed.index, sample)
        own = {name: getattr(self, name).iloc[[row]] for name in BY_SAMPLE}
        stretches = self.stretches[self.stretches.index == self.failed.index[row]]
        return replace(self, **own, stretches=stretches)

    def summary(self) -> pd.DataFrame:
        """One row per sample, for display and download."""
        shown = self.tumour_fraction.map("{:.1%}".format)
        result = shown.mask(self.below_detection, "below detection").mask(self.failed, NO_CALL)
        table = self.estimates.filter(regex="^tumour_fraction|_limit$|_threshold$").assign(
            ploidy=self.ploidy, genome_altered=self._mean(self.states != 2)
        )
        table.insert(0, "result", result)
        if "subclone_prevalence" in self.estimates:
            table["genome_subclonal"] = self._mean(self.subclonal)
            table["subclone_prevalence"] = self.estimates["subclone_prevalence"]
        return table.assign(not_assessed=self.estimates["not_assessed"])

    def _by_bin(self, column: str, normal: int | bool) -> pd.DataFrame:
        rows = self.stretches[self.stretches["side"] != 0]
        cells = np.full(self.log_ratios.shape, normal)
        samples = self.failed.index.get_indexer(rows.index)
        for sample, first, last, value in zip(samples, rows["first"], rows["last"], rows[column]):
            cells[sample, first : last + 1] = value
        return pd.DataFrame(cells, self.failed.index, self.bins.index, copy=False)

    def _mean(self, cells: pd.DataFrame) -> pd.Series:
        known = self.log_ratios.notna().to_numpy()
        total = cells.to_numpy().sum(axis=1, where=known)
        return pd.Series(total / positive_or_nan(known.sum(axis=1)), cells.index)


def _directions(stretches: pd.DataFrame) -> pd.Series:
    return stretches["side"].map({-1: "loss", 0: "neutral", 1: "gain"}).astype(str)


def row_of(ids: pd.Index, sample: object) -> int:
    """Where a sample stands, whether its id is given as it is or as text."""
    found = np.flatnonzero(ids.astype(str) == str(sample))
    if not found.size:
        raise InputError(f"There is no sample '{sample}'. Choose from {listing(ids)}.")
    return int(found[0])
