"""Copy number, tumour fraction and ploidy from coverage profiles."""

from __future__ import annotations

from dataclasses import dataclass, replace
from threading import Event

import numpy as np
import pandas as pd

from ...data.profiles import TableLike
from ...errors import InputError, listing
from ...lazy import cached_property
from ...progress import SILENT, Progress, Report
from .bins import run_starts
from .panel import STATED_LIMIT, Controls, Panel, Scoring
from .scoring import prepare_scoring
from .tumour_model import COPIES, NEUTRAL, SUBCLONAL, TumourModel

EVENTS = {1: "loss", 2: "neutral", 3: "gain", 4: "amplification", 5: "amplification"}
BY_SAMPLE = ("tumour_fraction", "prevalence", "states", "subclonal", "log_ratios")


@dataclass(frozen=True, eq=False)
class CopyNumber:
    """Calls on the autosomes, with bins in genome order."""

    tumour_fraction: pd.Series
    prevalence: pd.Series  # the share of the tumour with the subclonal states; NaN without any
    states: pd.DataFrame  # copies in the tumour; a bin without data takes its segment's
    subclonal: pd.DataFrame
    log_ratios: pd.DataFrame  # log2, with two copies at 0; NaN where a bin has no usable data
    bins: pd.DataFrame  # chromosome, start and end
    detection_limit: float
    control_range: tuple[float, float] | None  # of the controls' tumour fractions

    @property
    def below_detection(self) -> pd.Series:
        return (self.tumour_fraction <= self.detection_limit).rename("below_detection")

    @cached_property
    def ploidy(self) -> pd.Series:
        """The tumour's mean copy number; 2 where no tumour is seen."""
        return self._mean(self.states).where(self.tumour_fraction > 0, 2.0).rename("ploidy")

    @cached_property
    def segments(self) -> pd.DataFrame:
        """One row per run of bins with one call, with their mean log2 ratio."""
        states, subclonal = self.states.to_numpy(), self.subclonal.to_numpy()
        begins = np.zeros(states.shape, bool)
        begins[:, 1:] = (states[:, 1:] != states[:, :-1]) | (subclonal[:, 1:] != subclonal[:, :-1])
        begins[:, run_starts(self.bins["chromosome"])] = True
        starts = np.flatnonzero(begins)
        sample, first = np.divmod(starts, states.shape[1])
        last = first + np.diff(starts, append=states.size) - 1
        ratios = self.log_ratios.to_numpy().ravel()
        known = np.add.reduceat(~np.isnan(ratios), starts, dtype=int)
        total = np.add.reduceat(np.nan_to_num(ratios), starts, dtype=float)
        copies = pd.Series(states[sample, first], dtype=int)
        columns = {
            "sample_id": self.states.index[sample],
            "chromosome": self.bins["chromosome"].to_numpy()[first],
            "start": self.bins["start"].to_numpy()[first],
            "end": self.bins["end"].to_numpy()[last],
            "bins": known,
            "copy_number": copies,
            "call": copies.map(EVENTS),
            "subclonal": subclonal[sample, first],
            "log2_ratio": total / np.maximum(known, 1),
        }
        return pd.DataFrame(columns)[known > 0].reset_index(drop=True)

    def of(self, sample: object) -> CopyNumber:
        """One sample's calls."""
        row = [row_of(self.states.index, sample)]
        return replace(self, **{name: getattr(self, name).iloc[row] for name in BY_SAMPLE})

    @classmethod
    def joined(cls, parts: list[CopyNumber], ids: pd.Index) -> CopyNumber:
        pooled = {name: pd.concat([getattr(part, name) for part in parts]) for name in BY_SAMPLE}
        return replace(parts[0], **{name: rows.loc[ids] for name, rows in pooled.items()})

    def summary(self) -> pd.DataFrame:
        """One row per sample, for display and download."""
        shown = self.tumour_fraction.map("{:.1%}".format)
        columns = {
            "result": shown.mask(self.below_detection, "below detection"),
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
        return pd.Series(cells.to_numpy().mean(axis=1, where=known), cells.index)


def copy_number(
    table: TableLike,
    normals: TableLike | Panel | None = None,
    gc: pd.Series | None = None,
    *,
    samples: pd.DataFrame | None = None,
    subclones: bool = False,
    progress: Report | None = None,
    cancel: Event | None = None,
) -> CopyNumber:
    """Call segments, tumour fraction and ploidy with an HMM, after ichorCNA.

    `table` and `normals` are counts, log2 ratios or prepared coverage; `gc` corrects both now.
    A sample that is among the normals, or whose donor in `samples` is, is scored without that
    donor. `subclones` adds a loss and a gain that only part of the tumour carries.
    """
    job = Progress(progress, cancel)
    scoring = prepare_scoring(table, normals, gc, samples, job.part(0, 0.2))
    panel = scoring.normals
    if isinstance(panel, Controls):
        panel = panel.summarise(job.part(0.2, 0.4))
    return call_copy_number(scoring, panel, subclones, job.part(0.4, 1))


def call_copy_number(
    scoring: Scoring, panel: Panel | None, subclones: bool = False, progress: Progress = SILENT
) -> CopyNumber:
    """`panel` is the summary of `scoring.normals`, and sets the detection limit."""
    grid, ids = scoring.grid, scoring.ids
    limit = panel.detection_limit if panel else STATED_LIMIT
    bins, model = grid.autosomal_bins, TumourModel(grid.autosomal_bins, subclones)
    fraction, prevalence = np.zeros((2, len(ids)))
    states = np.full((len(ids), len(bins)), NEUTRAL, np.int8)
    log2_ratios = np.empty(states.shape, np.float32)
    for block, log_ratios, own in scoring.blocks(progress, "Calling copy number"):
        precision = own.precision(grid.autosomes)
        tumours = model.fit(log_ratios, precision)
        # Steps that controls show too are waves of coverage, and no calls.
        if (clear := tumours.fitted > limit).any():
            states[block][clear] = model.call(log_ratios, precision, tumours)[clear]
        fraction[block] = tumours.fraction
        prevalence[block] = tumours.subclone / np.where(clear, tumours.fitted, np.nan)
        offset = np.where(clear, tumours.offset, 0)
        log2_ratios[block] = (log_ratios - offset[:, None]) / np.log(2)
    progress(1, "Calling copy number")

    def per_bin(cells: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(cells, ids, bins.index, copy=False)

    subclonal = SUBCLONAL[states]
    return CopyNumber(
        tumour_fraction=pd.Series(fraction, ids, name="tumour_fraction"),
        prevalence=pd.Series(prevalence, ids, name="prevalence").where(subclonal.any(axis=1)),
        states=per_bin(COPIES.astype(np.int8)[states]),
        subclonal=per_bin(subclonal),
        log_ratios=per_bin(log2_ratios),
        bins=bins,
        detection_limit=limit,
        control_range=(panel.tumour_range[0], panel.tumour_range[2]) if panel else None,
    )


def row_of(ids: pd.Index, sample: object) -> int:
    """Where a sample stands, whether its id is given as it is or as text."""
    found = np.flatnonzero(ids.astype(str) == str(sample))
    if not found.size:
        raise InputError(f"There is no sample '{sample}'. Choose from {listing(ids)}.")
    return int(found[0])
