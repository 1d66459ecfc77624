"""What is measured in a block of samples: noise, segments, tumours, sex and z-scores."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...lazy import cached_property
from ...numerics.robust import positive_or_nan
from .baseline import MIN_BINS, Denoised
from .panel import Panel
from .segments import segment
from .sex import MOST_FETAL, read_sex
from .tumour_model import Tumours, fit_tumour, roughness_prior
from .z_scores import Dosage

# A fetus changes at most its fraction, in copies. A stated fraction may be wrong by this factor,
# and up to the second figure it is too common to rule out.
STATED_ERROR, USUAL_FETAL = 3.0, 0.25


class Block:
    """Arrays are by segment, or samples × regions."""

    def __init__(
        self, denoised: Denoised, stated: pd.DataFrame, panel: Panel, subclones: bool
    ) -> None:
        self.stated, self.panel, self.subclones = stated, panel, subclones
        self.regions, self.norms, self.count = panel.regions, panel.norms, len(stated)
        self.denoised = denoised
        self.segments = segments = segment(self.denoised, panel.baseline)
        self.chromosome, self.arm = self.regions.of_arm[:, segments.arm]
        self.is_pregnant = stated["is_pregnant"].to_numpy()[segments.sample]

        self.whole_weight = positive_or_nan(
            self.regions.over_segments(segments, segments.weight, self.count)
        )
        self.tumours, self.copies = self._fit_tumours()
        self.ratio = segments.ratio / self.tumours.level[segments.sample]
        most_fetal = np.fmin(STATED_ERROR * stated["fetal_fraction"].to_numpy(), MOST_FETAL)
        most_fetal = most_fetal.clip(USUAL_FETAL)[segments.sample]
        self.is_maternal = self.is_pregnant & (2 * np.abs(self.ratio - 1) > most_fetal)
        self.is_broad = self.regions.is_broad(segments, self.denoised.noise)
        # Neither an inherited variant nor a focal event says anything about its chromosome.
        self.counts = self.is_broad & ~self.is_maternal
        ratio, self.weight = self.regions.levels(segments, self.counts, self.count)
        self.region_ratio = ratio / self.tumours.level[:, None]

    @cached_property
    def y_copies(self) -> tuple[np.ndarray, np.ndarray]:
        """By region, and their SD in a woman. Y is too short and too poorly mapped to segment."""
        line, ratios = self.panel.sex_line, self.denoised.ratios
        has_data = self.panel.grid.on_y & ~np.isnan(ratios)
        total = self.regions.over_bins(np.where(has_data, ratios, 0))
        bins = positive_or_nan(self.regions.over_bins(has_data))
        roughness = np.fmax(self.denoised.noise / self.norms.noise, 1)
        share = bins / self.regions.of(bins, "Y")[:, None]
        spread = line.background_spread / line.whole * roughness[:, None] / np.sqrt(share)
        return line.copies(total / bins / self.tumours.level[:, None]), spread

    @cached_property
    def sex(self) -> pd.DataFrame:
        x, x_sd = 2 * self.region_ratio, 2 * self._unit(self.region_variance(self.weight, 1))
        y, y_sd = self.y_copies
        x, y, x_sd, y_sd = map(self.regions.of, (x, y, x_sd, y_sd), "XYXY")
        return read_sex(x, y, x_sd, y_sd, self.tumours.fraction, self.stated, self.panel.sex_line)

    @cached_property
    def dosage(self) -> Dosage:
        on_x, on_y = (self.regions.chromosome == name for name in "XY")
        x = self.sex["sex"].map({"female": 2, "male": 1}).to_numpy(float)[:, None]
        normal = np.where(on_x, x / 2, 1)
        unit = 2 * self._unit(self.region_variance(self.weight, normal))
        y, y_sd = self.y_copies
        in_men = self.panel.sex_line.whole_error * y_sd / self.regions.of(y_sd, "Y")[:, None]
        change = np.where(on_y, y - (2 - x), 2 * (self.region_ratio - normal))
        unit = np.where(on_y, np.where(x == 1, in_men, y_sd), unit)
        return Dosage(
            *(pd.DataFrame(a, self.stated.index, self.regions.names) for a in (change, unit))
        )

    def segment_variance(self, ratio: np.ndarray) -> np.ndarray:
        segments, sample = self.segments, self.segments.sample
        whole = self.regions.over_segments(segments, segments.length, self.count)[sample, self.arm]
        excess = self.norms.excess[self.arm] * self.regions.waves(segments.length, whole)
        variance = self.norms.variance(self.denoised.noise[sample], segments.weight, excess, ratio)
        return variance * (1 + self.denoised.leverage[sample])

    def region_variance(
        self, weight: np.ndarray, ratio: np.ndarray | float, noise: np.ndarray | None = None
    ) -> np.ndarray:
        noise = self.denoised.noise if noise is None else noise
        excess = self.norms.excess * self.whole_weight / weight
        variance = self.norms.variance(noise[:, None], weight, excess, ratio)
        return variance * (1 + self.denoised.leverage[:, None])

    def _fit_tumours(self) -> tuple[Tumours, np.ndarray]:
        """With each segment's copies. An almost empty sample has no fraction."""
        segments, variance = self.segments, self.segment_variance(self.segments.ratio)
        least = self.panel.calling_threshold(self.region_variance(self.whole_weight, 1))
        prior = roughness_prior(self.norms.scatter, self.norms.controls)
        found = np.tile([[np.nan], [np.nan], [np.nan], [1], [np.nan]], self.count)
        copies, is_autosomal = np.full(len(variance), 2.0), self.regions.autosomal[self.arm]
        for sample in range(self.count):
            own = np.flatnonzero((segments.sample == sample) & is_autosomal)
            if segments.bins[own].sum() >= MIN_BINS:
                found[:, sample], copies[own] = fit_tumour(
                    segments.ratio[own],
                    variance[own],
                    segments.length[own],
                    least[sample],
                    prior,
                    self.subclones,
                )
        return Tumours(*found), copies

    def _unit(self, variance: np.ndarray) -> np.ndarray:
        """The change of ratio that is worth one z, with the error of the two-copy level."""
        return np.sqrt(variance + self.tumours.level_variance[:, None])
