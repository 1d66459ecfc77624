"""Quality control of new samples against what a model was fitted on, before correction."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..factors import detail, factor_model, is_ordered
from ..robust import MAD_PER_SD, median
from ..space import Arrays, Space

MIN_SAMPLES = 6
MAX_SAMPLES = 300
FOLDS = 3
MOST_PER_FEATURE = 4.0  # in SDs, so that the edges of a tumour's segments count for little
SHORT_BP = 150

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
        "short_share": np.array([_short_share(rows, space).mean() for rows in views]),
    }


def read_counts(values: np.ndarray, space: Space) -> np.ndarray:
    """Each sample's total where the table holds counts, and NaN where it does not."""
    is_count = ~(values % 1 > 0).any(axis=1) & (space.kind.level is not None)
    return np.where(is_count, np.nansum(values, axis=1), np.nan)


def inspect(
    limits: Arrays,
    domains: list[str],
    domain: str,
    reference: str,
    view: np.ndarray,
    reads: np.ndarray,
    space: Space,
) -> pd.DataFrame:
    """A row per sample: `status` is pass, unclear or fail, and `finding` says why."""
    own = domains.index(domain)
    ruler = Ruler(*(limits[name] for name in ("scale", "directions", "discount", "centres")))
    details = _details(view, space)
    distances = np.column_stack([ruler.measure(details, each)[0] for each in range(len(domains))])
    distances /= limits["typical_distance"]
    strain = distances / limits["distance_limit"]
    toward = ruler.measure(details, own)[1]
    nearest = (toward / limits["toward_limit"][own]).argmax(axis=1)
    rows = np.arange(len(view))
    crossed = toward[rows, nearest] > limits["toward_limit"][own, nearest]
    # On bins, the ruler passes over a tumour. Elsewhere a tumour is a distance like any other.
    sees_tumours = not is_ordered(space) or space.kind.name != "coverage"
    more_short = _short_share(view, space) > limits["short_share"][own]
    may_be_tumour = sees_tumours & (more_short | (strain[:, own] < 2))
    at_home_there = strain[rows, nearest] <= 1
    was_counts = limits["least_reads"][own] > 0

    def finding(row: int) -> tuple[str, str]:
        other = domains[nearest[row]]
        if reads[row] < limits["least_reads"][own]:
            least = limits["least_reads"][own]
            return FAIL, f"too shallow: {reads[row]:,.0f} reads, under the limit of {least:,.0f}"
        if crossed[row] and (at_home_there[row] or not sees_tumours):
            if other == reference and was_counts and np.isnan(reads[row]):
                return FAIL, "already corrected: it looks like the reference and holds no counts"
            alternative = ", or already corrected" if other == reference and not was_counts else ""
            return FAIL, f"more like '{other}': a mix-up{alternative}"
        if crossed[row]:
            return UNCLEAR, f"leans toward '{other}': a mix-up and a tumour cannot be told apart"
        if strain[row, own] <= 1:
            return PASS, ""
        if may_be_tumour[row]:
            return PASS, "unusual, as a tumour would be; a technical cause cannot be told apart"
        if sees_tumours:
            return (
                UNCLEAR,
                "unlike the fitted samples: a fault and advanced disease cannot be told apart",
            )
        return FAIL, "unlike the fitted samples: noisier, or from another protocol"

    table = pd.DataFrame([finding(row) for row in range(len(view))], columns=["status", "finding"])
    lean = np.delete(toward, own, axis=1)
    return table.assign(
        passed=table["status"] == PASS,
        reads=reads,
        distance=distances[:, own],
        distance_limit=limits["distance_limit"][own],
        toward_other_domain=lean.max(axis=1) if lean.size else np.nan,
    )


def _details(view: np.ndarray, space: Space) -> np.ndarray:
    # The root of a share has about the same counting noise in every feature, empty ones too.
    return (
        np.sqrt(view) if space.kind.level == "sum" else detail(space.to_centred_free(view), space)
    )


def _short_share(view: np.ndarray, space: Space) -> np.ndarray:
    return np.zeros(len(view)) if space.lengths is None else view @ (space.lengths < SHORT_BP)


def _upper_limit(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median, and a limit that a good sample rarely passes."""
    middle = np.median(values, axis=0)
    spread = np.median(np.abs(values - middle), axis=0) / MAD_PER_SD
    return middle, np.maximum(middle + 4 * spread, np.quantile(values, 0.97, axis=0))
