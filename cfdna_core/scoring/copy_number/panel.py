"""A panel of controls: what a sample's copy number and z-scores are measured against."""

from __future__ import annotations

from dataclasses import dataclass

from .baseline import Baseline
from .bins import GenomeBins
from .regions import Norms, Regions

MIN_CONTROLS = 3  # people: two to measure a spread when the third is held out
STATED_LIMIT = 0.03  # ichorCNA's, for where there are no controls to measure one on


@dataclass(frozen=True, eq=False)
class Panel:
    """One domain's. Summaries of its controls, with no profile and no id."""

    baseline: Baseline
    norms: Norms
    detection_limit: float
    control_range: tuple[float, ...]  # the lowest and highest tumour fraction of a control

    @property
    def grid(self) -> GenomeBins:
        return self.baseline.grid

    def fits_its_bins(self) -> bool:
        bins, per_region = len(self.grid.bins), (2, len(Regions(self.grid).names))
        baseline, bias = self.baseline, self.baseline.bias
        return (
            baseline.centre.shape == baseline.spread.shape == bias.spread.shape == (bins,)
            and bias.patterns.shape[1:] == (bins,)
            and all(array.shape == per_region for array in vars(self.norms).values())
            and len(self.control_range) == 2
        )
