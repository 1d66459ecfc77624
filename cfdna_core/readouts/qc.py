"""Quality control of new samples against what a model was fitted on, before correction."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data.space import SHORT_BP, Arrays, Space
from ..numerics.factors import factor_model
from ..numerics.robust import MAD_PER_SD, median

MIN_SAMPLES = 6
MAX_SAMPLES = 300
FOLDS = 3
MOST_PER_FEATURE = 4.0  # in SDs, so that the edges of a tumour's segments count for little
MOST_MISSING = 0.25
MOST_FRAGMENTS_MOVED = 0.35
STRETCHES = 100
SEGMENTS_OVER_ROUGHNESS = 1.3

PASS, UNCLEAR, FAIL = "pass", "unclear", "fail"


@dataclass(frozen=True, eq=False)
class Ruler:
    """Measures profiles in units of noise, discounting the directions in which people differ."""

    scale: np.ndarray
    directions: np.ndarray
    discount: np.ndarray
    centres: np.ndarray  # a row per domain

    @classmethod
    def fit(cls, domains: list[np.ndarray]) -> Ruler:
        centres = np.array([rows.mean(axis=0) for rows in domains])
        centred = np.vstack([rows - centre for rows, centre in zip(domains, centres)])
        scale, directions, noise = factor_model(centred, 12)
        spread = (centred / scale @ directions.T).std(axis=0)
        discount = 1 - np.minimum(1, np.sqrt(noise) / spread)
        return cls(scale * np.sqrt(noise), directions, discount, centres)

    def measure(self, details: np.ndarray, domain: int) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's distance from its domain, and how far it lies toward every domain:
        0 is at its own centre and 1 at the other's."""
        residual = self._whitened(details - self.centres[domain])
        axes = self._whitened(self.centres - self.centres[domain])
        toward = residual @ axes.T / np.maximum((axes**2).sum(axis=1), 1e-12)
        most = MOST_PER_FEATURE * median(np.abs(residual), axis=1)[:, None] / MAD_PER_SD
        return np.sqrt((residual.clip(-most, most) ** 2).mean(axis=1)), toward

    def _whitened(self, centred: np.ndarray) -> np.ndarray:
        standardised = centred / self.scale
        return standardised - standardised @ self.directions.T * self.discount @ self.directions


def fit_limits(views: list[np.ndarray], reads: list[np.ndarray], space: Space, seed: int) -> Arrays:
    """A ruler, and each domain's limits on it from samples that it was not fitted on."""
    rng = np.random.default_rng(seed)
    domains = [_details(rows[rng.permutation(len(rows))[:MAX_SAMPLES]], space) for rows in views]
    distances: list[list[np.ndarray]] = [[] for _ in domains]
    towards: list[list[np.ndarray]] = [[] for _ in domains]
    for fold in range(FOLDS):
        ruler = Ruler.fit([np.delete(rows, np.s_[fold::FOLDS], axis=0) for rows in domains])
        for number, rows in enumerate(domains):
            distance, toward = ruler.measure(rows[fold::FOLDS], number)
            distances[number].append(np.log(distance + 1e-12))
            towards[number].append(toward)
    typical, far = np.transpose([_upper_limit(np.concatenate(each)) for each in distances])
    return vars(Ruler.fit(domains)) | {
        "typical_distance": np.exp(typical),
        "distance_limit": np.maximum(np.exp(far - typical), 1.3),
        "toward_limit": np.maximum([_upper_limit(np.vstack(each))[1] for each in towards], 0.5),
        "least_reads": np.array(
            [np.nan_to_num(np.quantile(each, 0.05)).round(-2) / 2 for each in reads]
        ),
        "typical_profile": np.array([rows.mean(axis=0) for rows in views]),
    }


def read_counts(values: np.ndarray, space: Space) -> np.ndarray:
    """Each sample's total where the table holds counts, and NaN where it does not."""
    is_count = ~(values % 1 > 0).any(axis=1) & (space.kind.level is not None)
    return np.where(is_count, np.nansum(values, axis=1), np.nan)


@dataclass(frozen=True, eq=False)
class Inspector:
    """`limits` come from `fit_limits`, for `domains` in that order."""

    limits: Arrays
    domains: list[str]
    reference: str
    space: Space

    def inspect(
        self, domain: str, view: np.ndarray, gaps: np.ndarray, reads: np.ndarray
    ) -> pd.DataFrame:
        """A row per sample: `status` is pass, unclear or fail, and `finding` says why."""
        limits, own, rows = self.limits, self.domains.index(domain), np.arange(len(view))
        ruler = Ruler(*(limits[name] for name in ("scale", "directions", "discount", "centres")))
        details = _details(view, self.space)
        measured = [ruler.measure(details, each) for each in range(len(self.domains))]
        distances = np.column_stack([each[0] for each in measured]) / limits["typical_distance"]
        strain, toward = distances / limits["distance_limit"], measured[own][1]
        nearest = (toward / limits["toward_limit"][own]).argmax(axis=1)
        evidence = pd.DataFrame(
            {
                "missing": (gaps * view).sum(axis=1)
                if self.space.kind.level == "sum"
                else gaps.mean(axis=1),
                "reads": reads,
                "strain": strain[:, own],
                "other": np.array(self.domains, object)[nearest],
                "crossed": toward[rows, nearest] > limits["toward_limit"][own, nearest],
                "at_home_there": strain[rows, nearest] <= 1,
                "like_tumour": self._like_tumour(view, own, measured[own][0], strain[:, own]),
            }
        )
        findings = [
            self._finding(sample, limits["least_reads"][own]) for sample in evidence.itertuples()
        ]
        table, lean = (
            pd.DataFrame(findings, columns=["status", "finding"]),
            np.delete(toward, own, axis=1),
        )
        return table.assign(
            passed=table["status"] == PASS,
            reads=reads,
            distance=distances[:, own],
            distance_limit=limits["distance_limit"][own],
            toward_other_domain=lean.max(axis=1) if lean.size else np.nan,
            mix_up_detectable=limits["toward_limit"][own].max() < 1,
        )

    @property
    def _sees_segments(self) -> bool:
        return self.space.is_ordered and self.space.kind.name == "coverage"

    def _like_tumour(
        self, view: np.ndarray, own: int, distance: np.ndarray, strain: np.ndarray
    ) -> np.ndarray:
        """Whether a tumour could explain why a sample is unusual."""
        typical = self.limits["typical_profile"][own]
        if self._sees_segments:
            # A real tumour also roughens the profile, but its segments stand well above that.
            free = self.space.to_centred_free(view) - self.space.to_centred_free(typical[None])
            stretches = np.array_split(free, min(STRETCHES, free.shape[1] // 4), axis=1)
            segments = np.std([median(stretch, axis=1) for stretch in stretches], axis=0)
            return segments > SEGMENTS_OVER_ROUGHNESS * distance * np.median(self.limits["scale"])
        if self.space.lengths is None:
            return strain < 2
        change = view - typical
        is_shorter = change @ (self.space.lengths < SHORT_BP) > 0
        return (strain < 2) | (is_shorter & (np.abs(change).sum(axis=1) / 2 < MOST_FRAGMENTS_MOVED))

    def _finding(self, sample: Any, least_reads: float) -> tuple[str, str]:
        if sample.missing > MOST_MISSING:
            return FAIL, f"incomplete: {sample.missing:.0%} of the profile is missing"
        if sample.reads < least_reads:
            return (
                FAIL,
                f"too shallow: {sample.reads:,.0f} reads, under the limit of {least_reads:,.0f}",
            )
        if sample.crossed and (sample.at_home_there or self._sees_segments):
            like_reference, was_counts = sample.other == self.reference, least_reads > 0
            if like_reference and was_counts and np.isnan(sample.reads):
                return FAIL, "already corrected: it looks like the reference and holds no counts"
            alternative = ", or already corrected" * bool(like_reference and not was_counts)
            return FAIL, f"more like '{sample.other}': a mix-up{alternative}"
        if sample.crossed:
            return (
                UNCLEAR,
                f"leans toward '{sample.other}': a mix-up and a tumour cannot be told apart",
            )
        if sample.strain <= 1:
            return PASS, ""
        if sample.like_tumour:
            return PASS, "unusual, as a tumour would be; a technical cause cannot be told apart"
        if self._sees_segments:
            return FAIL, "unlike the fitted samples: noisier, or from another protocol"
        return (
            UNCLEAR,
            "unlike the fitted samples: a fault and advanced disease cannot be told apart",
        )


def _details(view: np.ndarray, space: Space) -> np.ndarray:
    # The root of a share has about the same counting noise in every feature, empty ones too.
    return np.sqrt(view) if space.kind.level == "sum" else space.detail(space.to_centred_free(view))


def _upper_limit(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median, and a limit that a good sample rarely passes."""
    middle = np.median(values, axis=0)
    spread = np.median(np.abs(values - middle), axis=0) / MAD_PER_SD
    return middle, np.maximum(middle + 4 * spread, np.quantile(values, 0.97, axis=0))
