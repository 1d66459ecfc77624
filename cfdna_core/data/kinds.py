"""The kinds of profile, each with the set of values that it may take (its manifold)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import InputError, listing
from ..numerics.robust import median
from .features import LOCUS, Features
from .questions import SCALES, question

FRACTION_MARGIN = 1e-4  # keeps the logit of 0 and 1 finite
MOST_LOG_CHANGE = 30  # beyond any real correction, and its exponential is finite in float32

# For guessing the kind, which the user is shown and can override.
ROWS_FOR_LEVEL, ROWS_FOR_DOSAGE = 20, 200  # enough to tell by; the rest would only cost time
LOW_FOR_COVERAGE = 0.9  # counts, and coverage normalised to 1, have a higher median
SIGNED_SHARE = 0.1  # values that centre on 0 are negative half of the time; strays are far rarer
# Half of all log2 ratios lie this near 0, unless a tumour is very large. A fifth of z-scores do.
CLEARLY_LOG2_BELOW = 0.25
GENOME_GAPS = 0.02  # centromeres and other gaps leave more than this share of bins empty
ONE_COPY_BELOW = 0.6  # one copy reads 0.5 of the autosomes, give or take noise
PEAK_OVER_MEAN = 2  # a length histogram peaks far higher, and most other features do not


@dataclass(frozen=True)
class Kind:
    """`link` is f⁻¹, from valid values to free ones; `level` is what each row is scaled by."""

    name: str
    description: str
    unit: str
    link: Literal["log", "logit", "identity"]
    level: Literal["median", "sum"] | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        return {"log": (0, np.inf), "logit": (0, 1), "identity": (-np.inf, np.inf)}[self.link]

    def levels(self, values: np.ndarray) -> np.ndarray:
        """The column that rows are divided by. Missing cells are passed over."""
        if self.level == "median":
            return median(values, axis=1)[:, None]
        if self.level == "sum":
            return np.nansum(values, axis=1, keepdims=True)
        return np.ones((len(values), 1))

    def divisors(self, values: np.ndarray) -> np.ndarray:
        """The `levels`, with 1 for a row that has none, which dividing then leaves as it is."""
        levels = self.levels(values)
        return np.where(levels > 0, levels, 1)

    def project(self, values: np.ndarray) -> np.ndarray:
        """The valid profiles next to `values`: clipped to the bounds, then renormalised."""
        clipped = np.clip(values, *self.bounds)
        return clipped / self.divisors(clipped) if self.level else clipped

    def to_free(self, values: np.ndarray, floor: np.ndarray | float) -> np.ndarray:
        """f⁻¹. Values under `floor` are raised to it, so that zeros stay finite."""
        if self.link == "log":
            return np.log(np.maximum(values, floor, dtype=values.dtype))
        if self.link == "logit":
            inside = np.clip(values, FRACTION_MARGIN, 1 - FRACTION_MARGIN)
            return np.log(inside / (1 - inside))
        return values

    def shift(self, values, change, exp=np.exp):  # type: ignore[no-untyped-def]
        """f(f⁻¹(values) + change) before renormalisation, for arrays or (with its `exp`) tensors.

        Written without f⁻¹, so that a zero stays exactly zero.
        """
        if self.link == "identity":
            return values + change
        scaled = values * exp(change.clip(-MOST_LOG_CHANGE, MOST_LOG_CHANGE))
        return scaled if self.link == "log" else scaled / (scaled + (1 - values))


KINDS = {
    kind.name: kind
    for kind in (
        Kind("coverage", "counts or depth per genomic bin", "Relative coverage", "log", "median"),
        Kind("lengths", "fragment length histograms", "Share of fragments", "log", "sum"),
        Kind("motifs", "end-motif counts or shares", "Share of ends", "log", "sum"),
        Kind("fraction", "shares between 0 and 1, such as methylation", "Fraction", "logit"),
        Kind("positive", "non-negative scores, such as short/long ratios", "Score", "log"),
        Kind("real", "any other numbers", "Value", "identity"),
    )
}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"There is no kind '{name}'. Choose one of {', '.join(KINDS)}.")
    return KINDS[name]


def is_signed(values: np.ndarray) -> bool:
    """Whether negative values are the rule. A −1 does not count: it may mark a masked bin."""
    known = values[~np.isnan(values) & (values != -1)]
    return bool((known < 0).sum() > SIGNED_SHARE * known.size)


def infer_kind(features: Features, values: np.ndarray, owner: str = "The table") -> Kind:
    """The kind that these names and values show. Where they allow two, the user is asked."""
    if features.bins is not None:
        _require_coverage(features, values, owner)
        return KINDS["coverage"]
    if strays := features.strays_among_bins():
        raise InputError(
            f"{owner} has {listing(strays)} among genomic bins. Spell each as chr1:1-1000000, or "
            "remove it."
        )
    low, high = np.nanmin(values), np.nanmax(values)
    if low < 0:
        return KINDS["real"]
    if features.motifs is not None:
        return KINDS["motifs"]
    if features.lengths is not None:
        # Columns numbered from 0 or 1 are lengths only if they hold a histogram's peak.
        totals = np.nansum(values, axis=0)
        if features.lengths.min() > 1 or totals.max() > PEAK_OVER_MEAN * totals.mean():
            return KINDS["lengths"]
    if high > 1 and all(map(LOCUS.search, features.names)) and not np.nansum(values % 1):
        doubt = (
            f"{owner} has counts at places such as '{features.names[0]}'. If those are bins, spell "
            "each as chr1:1-1000000. If not, they are scores."
        )
        raise question(doubt, "kind", ["positive"])
    return KINDS["fraction" if high <= 1 else "positive"]


def _require_coverage(features: Features, values: np.ndarray, owner: str) -> None:
    some_rows = values[:: math.ceil(len(values) / ROWS_FOR_LEVEL)]
    if is_signed(some_rows):
        if np.nanmedian(np.abs(some_rows)) < CLEARLY_LOG2_BELOW:
            return
        raise question(
            f"{owner} has many negative values on genomic bins. They may be log2 ratios of "
            "coverage, or linear scores such as z-scores.",
            "scale",
            SCALES,
            "Or set kind= (--kind) to 'coverage' for log2 ratios, or to 'real'.",
        )
    level = median(some_rows.reshape(1, -1), axis=1)[0]
    unmasked = values[:ROWS_FOR_DOSAGE].clip(min=0)
    if level < LOW_FOR_COVERAGE and not _shows_dosage(features, unmasked):
        other = "fraction" if np.nanmax(values) <= 1 else "positive"
        raise question(
            f"{owner} has values near {level:.2g} on genomic bins. They may be low depths "
            f"('coverage'), or shares or ratios ('{other}').",
            "kind",
            ("coverage", other),
        )


def _shows_dosage(features: Features, values: np.ndarray) -> bool:
    """Low values are still coverage if they are shares of the reads, if gaps in the genome are
    empty in everybody, or if somebody has one X or no Y."""
    if (
        np.allclose(np.nansum(values, axis=1), 1, atol=0.01)
        or (values == 0).all(axis=0).mean() > GENOME_GAPS
    ):
        return True
    level = median(values[:, features.autosomal], axis=1)
    on_each = (features.chromosomes == name for name in ("X", "Y"))
    return any(
        (median(values[:, on], axis=1) < ONE_COPY_BELOW * level).any() for on in on_each if on.any()
    )
