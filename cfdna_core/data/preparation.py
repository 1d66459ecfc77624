"""Turning a table into prepared profiles, the same way at fitting time and next week."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..lazy import cached_property
from ..numerics.lowess import gc_curves
from ..numerics.robust import positive_or_nan
from .counting import Record, common_counting, unchecked_counting
from .features import Features, require_all_human_or_none, require_same_build
from .kinds import Kind, is_signed
from .profiles import Profiles, first_cell, refuse_cells
from .questions import SCALES, question

# Half of all log2 ratios lie this close to 0, even of a noisy tumour. Of z-scores, a third do.
TYPICAL_LOG2_BELOW, ROWS_FOR_SCALE = 0.5, 50
MOST_LOG2 = 100  # no ratio is 2¹⁰⁰: such a value is a count, or a typing error
LOG2_OF_ZERO = -1000  # anything lower stands for zero; QDNAseq writes -1022


@dataclass(frozen=True, eq=False)
class Preparation:
    """The recipe that `plan_preparation` settles on. It is saved with the model."""

    kind: Kind
    inputs: Features  # the retained features of the input, in natural order
    features: Features  # the features of the output: the inputs, or wider bins
    dropped: dict[str, str]  # feature -> why
    build: tuple[str, str] | None = None  # the genome build, and the bin that shows it
    smooth: int = 1
    merged_into: np.ndarray | None = None  # each input's position in `features`
    gc: np.ndarray | None = None
    gc_always: bool = False  # GC was passed, so even a table marked as corrected is corrected
    optional_head: int = 0  # so few fragments are this short that a histogram may lack these
    counting: Record | None = None  # how the reads were counted, if `extract` did it

    @property
    def build_name(self) -> str | None:
        return self.build[0] if self.build else None

    @property
    def inputs_per_feature(self) -> float:
        """On average: over 1 where bins are merged."""
        return len(self.inputs) / len(self.features)

    @cached_property
    def anchors(self) -> np.ndarray:
        """The features that set a profile's level: for coverage, the autosomes."""
        if self.kind.name == "coverage":
            return self.features.autosomal
        return np.ones(len(self.features), bool)

    @cached_property
    def sex_bins(self) -> np.ndarray:
        """A mask of the coverage on X and Y, which no method fits."""
        return ~self.anchors & np.isin(self.features.chromosomes, ["X", "Y"])

    @property
    def sex_chromosomes(self) -> np.ndarray:
        """Which of the two each of the `sex_bins` is on."""
        return self.features.chromosomes[self.sex_bins]

    def prepare(self, profiles: Profiles, owner: str) -> pd.DataFrame:
        """Profiles on `features`, valid for their kind. Missing cells stay missing."""
        values = self.measured(profiles, owner)
        if self.corrects_gc(profiles):
            values = self.normalise(values / self.gc_curves(values))
        return pd.DataFrame(values, profiles.table.index, self.features.names, copy=False)

    def counting_notes(self, tables: Mapping[str, Profiles]) -> list[str]:
        return unchecked_counting({d: each.counting for d, each in tables.items()}, self.counting)

    def readable(self, coverage: pd.DataFrame, profiles: Profiles) -> pd.DataFrame:
        """Prepared coverage, without X and Y if it came as log2 ratios. The tools that write those
        rescale a man's X and Y, so nothing can be read from them."""
        if not is_log2(profiles, self.kind):
            return coverage
        return coverage * np.where(self.anchors, 1, np.nan)

    def measured(self, profiles: Profiles, owner: str) -> np.ndarray:
        """Everything but the GC correction."""
        values = self.aligned(profiles, owner)
        if self.smooth > 1:
            values = self._smoothed(values)
        if self.merged_into is not None:
            # The mean, not the sum, so that a partly masked bin does not look like a deletion.
            means = pd.DataFrame(values.T, copy=False).groupby(self.merged_into).mean()
            values = np.ascontiguousarray(means.to_numpy().T)
        levels = self.kind.levels(self.on_anchors(values))
        return values / positive_or_nan(levels)  # an empty sample is all missing

    def aligned(self, profiles: Profiles, owner: str) -> np.ndarray:
        """The table's values on `inputs`, on a linear scale."""
        common_counting({owner: profiles.counting, "the model": self.counting})
        positions = self.positions(profiles, owner)
        values = np.take(linear_values(profiles, self.kind, owner), positions, axis=1)
        values[:, positions < 0] = np.nan
        return values

    def positions(self, profiles: Profiles, owner: str) -> np.ndarray:
        """Where each input stands in the table; -1 past the ends of a histogram."""
        theirs = profiles.features
        if theirs.names == self.inputs.names:
            return np.arange(len(theirs))
        require_same_build(self.build, theirs.build, "The model", owner)
        require_all_human_or_none({"The model": self.build, owner: theirs.build})
        positions = self.inputs.locate(theirs, "The model", owner)
        missing = positions < 0
        if self.kind.name == "lengths" and self.inputs.lengths is not None and not missing.all():
            present = np.flatnonzero(~missing)
            missing[present[-1] :] = False
            missing[: min(present[0], self.optional_head)] = False
        if missing.any():
            names = np.array(self.inputs.names)[missing]
            raise InputError(
                f"{owner} lacks features that the model needs: {listing(names)}. "
                "Make the profiles the same way as those that the model was fitted on."
            )
        return positions

    def restore(self, prepared: pd.DataFrame, profiles: Profiles, owner: str) -> pd.DataFrame:
        """Put prepared profiles back into the order and spelling of the table that came in."""
        if self.merged_into is not None:
            return prepared
        positions = self.positions(profiles, owner)
        order = np.argsort(positions)[(positions < 0).sum() :]
        columns = profiles.table.columns[positions[order]]
        values = np.take(prepared.to_numpy(), order, axis=1)
        return pd.DataFrame(values, prepared.index, columns, copy=False)

    def normalise(self, values: np.ndarray) -> np.ndarray:
        return values / self.kind.divisors(self.on_anchors(values)) if self.kind.level else values

    def corrects_gc(self, profiles: Profiles) -> bool:
        done = profiles.gc_corrected or is_log2(profiles, self.kind)
        return self.gc is not None and (self.gc_always or not done)

    def gc_curves(self, measured: np.ndarray) -> np.ndarray:
        assert self.gc is not None
        return gc_curves(measured, self.gc, self.anchors)

    def on_anchors(self, values: np.ndarray) -> np.ndarray:
        # Natural order puts the autosomes first, so this is a view and not a copy.
        return values[:, : self.anchors.sum()]

    def _smoothed(self, values: np.ndarray) -> np.ndarray:
        chromosome = pd.factorize(self.inputs.chromosomes)[0]
        here = np.arange(len(chromosome))
        first = np.maximum(here - self.smooth // 2, np.searchsorted(chromosome, chromosome))
        last = np.minimum(
            here + (self.smooth + 1) // 2, np.searchsorted(chromosome, chromosome, "right")
        )
        known = ~np.isnan(values)
        total, count = (
            np.pad(np.cumsum(cells, axis=1), ((0, 0), (1, 0)))
            for cells in (np.where(known, values, 0), known)
        )
        window = np.where(known, count[:, last] - count[:, first], np.nan)
        return np.maximum(total[:, last] - total[:, first], 0) / window


def is_log2(profiles: Profiles, kind: Kind) -> bool:
    if kind.name != "coverage":
        return False
    if profiles.log2 is not None:
        return profiles.log2
    # Coverage is never negative, so whoever calls signed values coverage means log2 ratios.
    values = profiles.values[:ROWS_FOR_SCALE]
    return is_signed(values) and bool(np.nanmedian(np.abs(values)) < TYPICAL_LOG2_BELOW)


def linear_values(profiles: Profiles, kind: Kind, owner: str) -> np.ndarray:
    """The table's values, out of the log scale if need be, and checked against the kind."""
    values = profiles.values
    if is_log2(profiles, kind):
        remedy = "The table holds log2 ratios, and this is too large for one. Correct the value."
        refuse_cells(profiles, values > MOST_LOG2, owner, remedy)
        return np.where(values < LOG2_OF_ZERO, 0, np.exp2(values))
    low, high = kind.bounds
    rule = "within 0 and 1" if high == 1 else "non-negative"
    if kind.name == "coverage" and profiles.log2 is None and (values < 0).any():
        raise question(
            f"{first_cell(profiles, values < 0, owner)} Coverage must be non-negative, unless it "
            "is in log2; on a linear scale, −1 marks a masked bin. If the value is wrong, correct "
            "it.",
            "scale",
            SCALES,
        )
    remedy = f"The kind '{kind.name}' must be {rule}. Correct the value or choose another kind."
    refuse_cells(profiles, (values < low) | (values > high), owner, remedy)
    return values
