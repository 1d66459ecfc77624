"""A panel of controls: what a sample's copy number and z-scores are measured against."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...lazy import cached_property
from ...numerics.robust import median, positive_or_nan
from .baseline import Baseline
from .bins import GenomeBins
from .norms import Norms
from .regions import Regions
from .sex import SexLine

MIN_CONTROLS = 3  # people: two to measure a spread when the third is held out
# Where no controls show them. This SD of an arm gives a calling threshold of ichorCNA's 3%, and
# the scatter is above the 0.2 of real healthy people, and that of patients with faint tumours.
CAUTIOUS_ARM_SD, CAUTIOUS_SCATTER = 0.0075, 0.35
CORRECTED_NOISE = 0.025  # in 1-Mb bins at 0.1× depth. Rougher coverage is taken to stray further
CALLED_FROM_SDS = 2.0  # of a typical arm, for one copy: at less, next to no tumour shows
# The same for 95% of typical tumours, and how it grows with the scatter between controls, since a
# rougher flat profile then explains more. Fitted to simulations, which test_sweep.py repeats.
FOUND_FROM_SDS, PER_SCATTER = 3.0, 1.3
TYPICAL_TUMOUR = "a tumour with one copy gained on a fifth of the arms, and one lost on a fifth"


@dataclass(frozen=True, eq=False)
class Panel:
    """One domain's. Summaries of its controls, with no profile and no id."""

    baseline: Baseline
    norms: Norms
    sex_line: SexLine

    @classmethod
    def without_controls(cls, grid: GenomeBins) -> Panel:
        excess = np.full(len(Regions(grid).names), CAUTIOUS_ARM_SD**2)
        noise = CORRECTED_NOISE * np.sqrt(1e6 / grid.width) * grid.smoothing
        norms = Norms(excess, noise, np.inf, CAUTIOUS_SCATTER, controls=30)
        return cls(Baseline.flat(grid), norms, SexLine())

    @property
    def grid(self) -> GenomeBins:
        return self.baseline.grid

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.grid)

    @property
    def usual_variance(self) -> np.ndarray:
        """By region, in a library with the controls' depth and their strength of bias."""
        norms, bias = self.norms, self.baseline.bias
        weight = positive_or_nan(self.regions.over_bins(self.baseline.precision))
        variance = norms.variance(np.array(norms.noise), weight, norms.excess, 1)
        return variance * (1 + len(bias.patterns) / bias.controls)

    @cached_property
    def usual_limit(self) -> float:
        return float(self.detection_limit(self.usual_variance))

    def calling_threshold(self, variance: np.ndarray) -> np.ndarray:
        """The smallest tumour fraction to call, from each region's variance."""
        arms = variance[..., self.regions.autosomal_arms]
        return 2 * CALLED_FROM_SDS * np.sqrt(median(arms, axis=-1))

    def detection_limit(self, variance: np.ndarray) -> np.ndarray:
        """The fraction at which `TYPICAL_TUMOUR` is called 95% of the time."""
        sds = FOUND_FROM_SDS * np.exp(PER_SCATTER * self.norms.scatter)
        return self.calling_threshold(variance) * sds / CALLED_FROM_SDS

    def fits_its_bins(self) -> bool:
        bins, baseline, bias = len(self.grid.bins), self.baseline, self.baseline.bias
        return (
            baseline.centre.shape == baseline.spread.shape == bias.spread.shape == (bins,)
            and bias.patterns.shape[1:] == (bins,)
            and self.norms.excess.shape == self.regions.names.shape
        )
