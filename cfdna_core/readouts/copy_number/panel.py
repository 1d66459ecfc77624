"""A panel of controls: what a sample's copy number and z-scores are measured against."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...errors import InputError, listing
from ...numerics.robust import median
from ...progress import SILENT, Progress
from .baseline import Baseline, SortedControls, noise_of
from .bins import GenomeBins
from .regions import FEMALE, MALE, Measures, Norms, Regions
from .tumour_model import TumourModel

MIN_CONTROLS = 3
MAX_CONTROLS = 500  # more would change the panel by less than a twentieth of its spread
MAX_CALLED_CONTROLS = 100  # for the range of tumour fraction
MIN_BINS = 10
BLOCK_CELLS = 1_500_000
BLOCK_SAMPLES = 64
STATED_LIMIT = 0.03  # ichorCNA's
MAX_HEALTHY_FRACTION = 0.1  # a control over this has a tumour, and must not hide the patients'


@dataclass(frozen=True, eq=False)
class Panel:
    """Summary statistics only: it holds no control's profile and no id."""

    grid: GenomeBins
    baseline: Baseline
    norms: Norms  # sexes × regions
    tumour_range: tuple[float, float, float]  # lowest, highest that passes for healthy, highest

    @property
    def count(self) -> int:
        return int(self.baseline.count[0, 0])

    @property
    def detection_limit(self) -> float:
        return max(self.tumour_range[1], STATED_LIMIT)

    def fits_its_bins(self) -> bool:
        per_bin, per_region = (1, len(self.grid.bins)), (2, len(Regions(self.grid).names))
        baseline, norms = self.baseline, self.norms
        return (
            baseline.centre.shape == baseline.spread.shape == per_bin
            and baseline.count.shape == (1, 1)
            and all(array.shape == per_region for array in vars(norms).values())
            and len(self.tumour_range) == 3
        )

    def baseline_for(self, people: np.ndarray) -> Baseline:
        return self.baseline

    def norms_for(self, people: np.ndarray, sex: np.ndarray) -> Norms:
        return Norms(*(array[sex] for array in vars(self.norms).values()))


@dataclass(frozen=True, eq=False)
class Scoring:
    """Samples to score. A code in `people` that a control has too leaves that control out."""

    ids: pd.Index
    values: np.ndarray  # prepared coverage on `grid`
    people: np.ndarray
    grid: GenomeBins
    normals: Controls | Panel | None = None

    def at_most(self, count: int) -> Scoring:
        rows = evenly(len(self.ids), count)
        return replace(self, ids=self.ids[rows], values=self.values[rows], people=self.people[rows])

    def blocks(
        self, progress: Progress, message: str
    ) -> Iterator[tuple[slice, np.ndarray, Baseline]]:
        """Rows, their autosomal log ratios and their baseline, few enough to bound the memory."""
        bins = len(self.grid.bins)
        step = int(np.clip(BLOCK_CELLS // bins, 1, BLOCK_SAMPLES))
        for start, _ in progress.each(range(0, len(self.ids), step), message):
            rows = slice(start, start + step)
            own = (
                self.normals.baseline_for(self.people[rows])
                if self.normals
                else Baseline.flat(bins)
            )
            log_ratios = own.log_ratios(self.values[rows], self.grid.autosomes)
            if (empty := (~np.isnan(log_ratios)).sum(axis=1) < MIN_BINS).any():
                raise InputError(
                    f"Fewer than {MIN_BINS} bins of the autosomes have reads, in the panel too, "
                    f"for {listing(self.ids[rows][empty])}. Leave them out, or count the whole "
                    "genome."
                )
            yield rows, log_ratios, own

    def measures(self, regions: Regions, progress: Progress) -> Measures:
        if self.normals is None:
            raise InputError("Z-scores need a panel. Pass controls as `normals`.")
        centre = self.normals.baseline.centre
        parts = [
            vars(regions.measure(self.values[rows], centre, noise_of(log_ratios), own.count))
            for rows, log_ratios, own in self.blocks(progress, "Measuring the chromosomes")
        ]
        return Measures(*(np.concatenate([part[key] for part in parts]) for key in parts[0]))


class Controls:
    """The controls themselves. They answer as a `Panel` does, less each sample's own donor."""

    def __init__(self, controls: Scoring, progress: Progress = SILENT) -> None:
        progress(0, "Building the panel")
        self._members = controls = controls.at_most(MAX_CONTROLS)
        grid, two_copies = controls.grid, controls.values.copy()
        if grid.on_x.any():  # men, and women who carry a boy, must not make its bins look noisy
            x_level = median(two_copies[:, grid.on_x], axis=1)[:, None]
            two_copies[:, grid.on_x] /= np.where(x_level > 0, x_level, np.nan)
        self._sorted = SortedControls(two_copies)
        self.baseline = self._sorted.without([np.empty(0, int)])
        regions = Regions(grid)
        measures = replace(controls, normals=self).measures(regions, progress)
        self._terms = regions.contributions(measures, controls.people)

    def summarise(self, progress: Progress = SILENT, like: Panel | None = None) -> Panel:
        """The panel that can be saved. Its detection limit takes a copy-number fit of the
        controls, unless it is to be that of the panel that this one is `like`."""
        extent = like.tumour_range if like else self._tumour_range(progress)
        norms = Norms.from_sums(self._terms.sum(axis=1))
        return Panel(self._members.grid, self.baseline, norms, extent)

    def _tumour_range(self, progress: Progress) -> tuple[float, float, float]:
        called = replace(self._members.at_most(MAX_CALLED_CONTROLS), normals=self)
        grid, found = called.grid, np.empty(len(called.ids))
        model = TumourModel(grid.autosomal_bins)
        for rows, log_ratios, own in called.blocks(progress, "Calling the controls"):
            found[rows] = model.fit(log_ratios, own.precision(grid.autosomes)).fraction
        healthy = found.max(where=found <= MAX_HEALTHY_FRACTION, initial=0)
        return float(found.min()), float(healthy), float(found.max())

    def baseline_for(self, people: np.ndarray) -> Baseline:
        members = self._members.people
        if not np.isin(people, members).any():
            return self.baseline
        return self._sorted.without([np.flatnonzero(members == person) for person in people])

    def norms_for(self, people: np.ndarray, sex: np.ndarray) -> Norms:
        others = (people[:, None] != self._members.people).astype(float)
        women, men = (others @ self._terms[:, :, each] for each in (FEMALE, MALE))
        return Norms.from_sums(np.where(sex[:, None] == MALE, men, women))


def make_panel(
    controls: pd.DataFrame,
    grid: GenomeBins,
    people: np.ndarray,
    progress: Progress = SILENT,
    like: Panel | None = None,
) -> Panel:
    """Summarise prepared coverage. Rows with the same code in `people` are one donor's."""
    members = Scoring(controls.index, grid.values(controls), people, grid)
    return Controls(members, progress.part(0, 0.3)).summarise(progress.part(0.3, 1), like)


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions out of `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
