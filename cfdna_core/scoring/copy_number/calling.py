"""From coverage to calls: one noise model, one segmentation and one two-copy level per sample."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from ... import progress
from ...lazy import cached_property
from ..parts import joined
from .baseline import MIN_BINS
from .calls import CopyNumber
from .changes import stretches
from .gaps import not_assessed
from .panel import Panel
from .regions import NAMED_Z, SHOWS_Z, TRISOMIES, Z_LIMIT
from .segments import segment
from .sex import MOST_FETAL, Copies, read_sex
from .tumour_model import Profile, Tumours, fit_tumour, roughness_prior
from .z_scores import Dosage

BLOCK_CELLS, BLOCK_SAMPLES = 1_500_000, 128  # bound the memory
# Of its fraction: what a tumour's shortest changes add to the noise, at most, in 9 of 10 real ones.
TUMOUR_NOISE = 0.04
# A fetus changes at most its fraction, in copies. A stated fraction may be wrong by this factor,
# and up to the second figure it is too common to rule out.
STATED_ERROR, USUAL_FETAL = 3.0, 0.25
LEADING_PATTERNS = 3  # of library bias: those of GC content, which a change of pipeline moves


@dataclass(frozen=True, eq=False)
class Called:
    copy_number: CopyNumber
    dosage: Dosage
    denoised: pd.DataFrame


def call(values: np.ndarray, stated: pd.DataFrame, panel: Panel, subclones: bool) -> Called:
    """`values` is prepared coverage on the panel's bins, and `stated` is from `sheet.stated`."""
    step, parts = int(np.clip(BLOCK_CELLS // values.shape[1], 1, BLOCK_SAMPLES)), []
    for start in progress.steps(range(0, len(values), step), "Calling copy number"):
        rows = slice(start, start + step)
        parts.append(_Block(values[rows], stated.iloc[rows], panel, subclones).called())
    return joined(parts, stated.index)


class _Block:
    """Some samples on their way. Arrays are by segment, or samples × regions."""

    def __init__(
        self, values: np.ndarray, stated: pd.DataFrame, panel: Panel, subclones: bool
    ) -> None:
        self.stated, self.panel, self.subclones = stated, panel, subclones
        self.regions, self.norms, self.count = panel.regions, panel.norms, len(values)
        self.denoised = panel.baseline.denoise(values)
        self.segments = segments = segment(self.denoised, panel.baseline)
        self.chromosome, self.arm = self.regions.of_arm[:, segments.arm]
        self.is_pregnant = stated["is_pregnant"].to_numpy()[segments.sample]

        self.whole_weight = self.regions.over_segments(segments, segments.weight, self.count)
        self.whole_weight[self.whole_weight == 0] = np.nan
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

    def called(self) -> Called:
        grid, ids, ratios = self.panel.grid, self.stated.index, self.denoised.ratios
        log_ratios = np.log2(ratios[:, grid.autosomes] / self.tumours.level[:, None])
        is_read = (self.panel.baseline.precision > 0) | grid.on_y
        is_read = is_read & ~(grid.on_x & self.sex["normal_x"].isna().to_numpy()[:, None])
        # The library's own noise, which a tumour cannot have lowered below the controls'.
        fraction, noise = self.tumours.fraction, self.denoised.noise
        by_tumour = TUMOUR_NOISE * fraction
        own_noise = np.sqrt(np.fmax(noise**2 - by_tumour**2, np.fmin(noise, self.norms.noise) ** 2))
        variance = self._region_variance(self.whole_weight, 1, own_noise)
        limit = self.panel.detection_limit(variance)
        table, screened = self._stretches(), self.dosage.unit.reindex(columns=TRISOMIES)
        estimates = {
            "tumour_fraction": fraction,
            "tumour_fraction_low": self.tumours.low,
            "tumour_fraction_high": np.maximum(self.tumours.high, limit * (fraction == 0)),
            "detection_limit": limit,
            "calling_threshold": self.panel.calling_threshold(variance),
            "not_assessed": not_assessed(is_read & ~np.isnan(ratios), grid),
            # A trisomy adds its fetal fraction, in copies.
            "smallest_fetal_fraction": SHOWS_Z * screened.max(axis=1),
            "unscreened": [
                " and ".join(compress(TRISOMIES, x)) for x in screened.isna().to_numpy()
            ],
            # Over the controls', as far as a tumour cannot explain them.
            "noise": noise / np.hypot(self.norms.noise, np.nan_to_num(by_tumour)),
            "library_bias": np.abs(self.denoised.strengths[:, :LEADING_PATTERNS]).max(
                axis=1, initial=0
            )
            / self.norms.strength,
        }
        if self.subclones:
            estimates["subclone_prevalence"] = self._prevalence(table)
        calls = CopyNumber(
            estimates=pd.DataFrame(estimates, ids),
            sex=self.sex,
            stretches=table.set_axis(ids[table.pop("sample")]),
            log_ratios=pd.DataFrame(log_ratios, ids, grid.autosomal_bins.index, np.float32),
            failed=pd.Series(np.isnan(self.tumours.fraction), ids, name="failed"),
            bins=grid.autosomal_bins,
        )
        return Called(calls, self.dosage, pd.DataFrame(ratios, ids, grid.bins.index, np.float32))

    @cached_property
    def y_copies(self) -> tuple[np.ndarray, np.ndarray]:
        """By region, and their SD in a woman. Y is too short and too poorly mapped to segment."""
        line, ratios = self.panel.sex_line, self.denoised.ratios
        has_data = self.panel.grid.on_y & ~np.isnan(ratios)
        total, bins = (self.regions.over_bins(np.where(has_data, x, 0.0)) for x in (ratios, 1))
        bins[bins == 0] = np.nan
        roughness = np.fmax(self.denoised.noise / self.norms.noise, 1)
        share = bins / self.regions.of(bins, "Y")[:, None]
        spread = line.background_spread / line.whole * roughness[:, None] / np.sqrt(share)
        return line.copies(total / bins / self.tumours.level[:, None]), spread

    @cached_property
    def sex(self) -> pd.DataFrame:
        x, x_sd = 2 * self.region_ratio, 2 * self._unit(self._region_variance(self.weight, 1))
        y, y_sd = self.y_copies
        copies = Copies(*map(self.regions.of, (x, y, x_sd, y_sd), "XYXY"))
        return read_sex(copies, self.tumours.fraction, self.stated, self.panel.sex_line)

    @cached_property
    def dosage(self) -> Dosage:
        on_x, on_y = (self.regions.chromosome == name for name in "XY")
        x = self.sex["sex"].map({"female": 2, "male": 1}).to_numpy(float)[:, None]
        normal = np.where(on_x, x / 2, 1)
        unit = 2 * self._unit(self._region_variance(self.weight, normal))
        y, y_sd = self.y_copies
        in_men = self.panel.sex_line.whole_error * y_sd / self.regions.of(y_sd, "Y")[:, None]
        change = np.where(on_y, y - (2 - x), 2 * (self.region_ratio - normal))
        unit = np.where(on_y, np.where(x == 1, in_men, y_sd), unit)
        return Dosage(
            *(pd.DataFrame(a, self.stated.index, self.regions.names) for a in (change, unit))
        )

    def _fit_tumours(self) -> tuple[Tumours, np.ndarray]:
        """With each segment's copies. An almost empty sample has no fraction."""
        segments, variance = self.segments, self._segment_variance(self.segments.ratio)
        least = self.panel.calling_threshold(self._region_variance(self.whole_weight, 1))
        prior = roughness_prior(self.norms.scatter, self.norms.controls)
        found = np.tile([[np.nan], [np.nan], [np.nan], [1], [np.nan]], self.count)
        copies, is_autosomal = np.full(len(variance), 2.0), self.regions.autosomal[self.arm]
        for sample in range(self.count):
            own = np.flatnonzero((segments.sample == sample) & is_autosomal)
            if segments.bins[own].sum() >= MIN_BINS:
                profile = Profile(segments.ratio[own], variance[own], segments.length[own])
                found[:, sample], copies[own] = fit_tumour(
                    profile, least[sample], prior, self.subclones
                )
        return Tumours(*found), copies

    def _stretches(self) -> pd.DataFrame:
        segments, sample, names = self.segments, self.segments.sample, self.regions.names
        on_x = names[self.chromosome] == "X"
        normal = np.where(on_x, self.sex["normal_x"].to_numpy()[sample] / 2, 1)
        doubt = np.where(on_x, self.sex["normal_x_sd"].to_numpy()[sample] / 2, 0)
        variance = self._segment_variance(normal) + self.tumours.level_variance[sample]
        unit = np.hypot(np.sqrt(variance), doubt)
        z = (self.ratio - normal) / unit

        whole = self.region_ratio[sample, self.chromosome]
        whole_unit = self.dosage.unit.to_numpy()[sample, self.chromosome] / 2
        whole_z = (whole - normal) / np.hypot(whole_unit, doubt)
        is_screened = on_x | (np.isin(names[self.chromosome], TRISOMIES) & (whole_z > 0))
        limit = np.where(self.is_pregnant & is_screened, Z_LIMIT, NAMED_Z)
        columns = segments._asdict() | {
            "chromosome": names[self.chromosome],
            "arm": names[self.arm],
            "normal": 2 * normal,
            "ratio": self.ratio / normal,
            "total": segments.weight * self.ratio / normal,
            "z": z,
            "unit": unit / normal,
            "pull": z / unit,
            "precision": unit**-2,
            "copies": self.copies,
            "broad": self.is_broad,
            "counts": self.counts,
            "maternal": self.is_maternal,
            "whole_ratio": whole / normal,
            "whole_side": np.where(np.abs(whole_z) > limit, np.sign(whole_z), 0),
        }
        table = stretches(pd.DataFrame(columns)[~np.isnan(z)], self.regions.longest_focal)
        return self._with_copy_numbers(table)

    def _with_copy_numbers(self, table: pd.DataFrame) -> pd.DataFrame:
        """A change is the tumour's, or without one in every cell. One that is too small for that
        is in only some of them: subclonal."""
        fraction = self.tumours.fraction[table["sample"]]
        measured = (table["ratio"] - 1) * table["normal"] / np.where(fraction > 0, fraction, 1)
        change = (table["copies"] - 2).where(table["copies"] != 2, measured.round())
        normal, bins = table["normal"].round(), self.panel.grid.bins
        table = table.assign(
            start=bins["start"].to_numpy()[table["first"]],
            end=bins["end"].to_numpy()[table["last"]],
            measured=measured,
            subclonal=(table["side"] != 0) & (change.abs() < 1),
            copy_number=(normal + table["side"] * np.maximum(change.abs(), 1)).clip(0).astype(int),
        )
        return table.drop(columns=["unit", "pull", "precision", "whole_ratio", "whole_side"])

    def _prevalence(self, table: pd.DataFrame) -> np.ndarray:
        """The share of the tumour that carries its subclonal changes."""
        weight = table["weight"] * (table["copies"] % 1 > 0)
        total, size = (
            np.bincount(table["sample"], x, self.count)
            for x in (weight * table["measured"].abs(), weight)
        )
        return total / np.where(size > 0, size, np.nan)

    def _segment_variance(self, ratio: np.ndarray) -> np.ndarray:
        """The excess comes in waves about as long as a focal event, which a whole arm averages."""
        segments, sample = self.segments, self.segments.sample
        whole = self.regions.over_segments(segments, segments.length, self.count)[sample, self.arm]
        waves = np.maximum(whole / np.maximum(segments.length, self.regions.longest_focal), 1)
        excess = self.norms.excess[self.arm] * waves
        variance = self.norms.variance(self.denoised.noise[sample], segments.weight, excess, ratio)
        return variance * (1 + self.denoised.leverage[sample])

    def _region_variance(
        self, weight: np.ndarray, ratio: np.ndarray | float, noise: np.ndarray | None = None
    ) -> np.ndarray:
        noise = self.denoised.noise if noise is None else noise
        excess = self.norms.excess * self.whole_weight / weight
        variance = self.norms.variance(noise[:, None], weight, excess, ratio)
        return variance * (1 + self.denoised.leverage[:, None])

    def _unit(self, variance: np.ndarray) -> np.ndarray:
        """The change of ratio that is worth one z, with the error of the two-copy level."""
        return np.sqrt(variance + self.tumours.level_variance[:, None])
