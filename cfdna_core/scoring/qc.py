"""Quality control of new samples against what a model was fitted on, before correction."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.cross_fit import CrossFit, Rows
from ..data.folds import dealt
from ..data.space import SHORT_BP, Arrays, Space
from ..errors import counted
from ..numerics.factors import factor_model
from ..numerics.influence import drawn, most_directions, shared_directions
from ..numerics.robust import MAD_PER_SD, median

FOLDS = 3  # more would train each ruler on more of the samples, at one more fit each
MIN_SAMPLES = 2 * FOLDS
MOST_FOLDS = 10  # where a fold costs only a mean: a few controls are then left out one by one
MAX_SAMPLES = 300  # per domain, for directions and limits; more would cost time and sharpen little
MOST_DIRECTIONS = 12  # more would excuse more kinds of variation, and more faults with them
MOST_PER_FEATURE = 4.0  # in SDs, so that the edges of a tumour's segments count for little

# A limit is the higher of these two. The first suits Gaussian scatter, the second heavy tails.
LIMIT_IN_SDS, LIMIT_QUANTILE = 4.0, 0.97
# Times the typical distance. Noise grows so at 60% of the depth, which is no fault.
LEAST_DISTANCE_LIMIT = 1.3
HALFWAY = 0.5  # short of this, a sample is still nearer to its own domain than to the other
SHALLOW_QUANTILE = 0.05  # a library is too shallow at half the reads of this quantile

# These trade faults that pass against patients who are flagged.
MOST_MISSING = 0.25  # of a profile
MOST_FRAGMENTS_MOVED = 0.35  # the share of a histogram that a tumour is allowed to move
MOST_TUMOUR_STRAIN = 2.0  # times the distance limit, where nothing else marks a tumour
# The SD between stretches, over that of neighbours' differences. In test_hard_cases.py all real
# tumours pass at this, and under a tenth of the samples from a rougher protocol.
SEGMENTS_OVER_ROUGHNESS = 1.0


STRETCHES = 100  # of about 30 Mb, so that most lie within one chromosome arm
MIN_STRETCH = 4  # bins; the median of fewer would be mostly noise
EMPTY_BELOW = 0.1  # of a bin's usual coverage: losing both copies in a 90% tumour leaves as much
MOSTLY_EMPTY = 0.5  # of a chromosome's bins

PASS, UNCLEAR, FAIL = "pass", "unclear", "fail"


@dataclass(frozen=True, eq=False)
class Ruler:
    """Measures profiles in units of noise, discounting the directions in which people differ."""

    scale: np.ndarray
    directions: np.ndarray
    discount: np.ndarray
    centres: np.ndarray  # a row per domain

    @classmethod
    def fit(cls, domains: list[np.ndarray], people: list[np.ndarray]) -> Ruler:
        centres = np.array([rows.mean(axis=0) for rows in domains])
        centred = np.vstack([rows - centre for rows, centre in zip(domains, centres)])
        person = np.concatenate(people)
        scale, directions, noise = factor_model(centred, most_directions(person, MOST_DIRECTIONS))
        directions = shared_directions(centred / scale, directions, person, len(domains))
        spread = (centred / scale @ directions.T).std(axis=0)
        discount = 1 - np.minimum(1, np.sqrt(noise) / spread)
        return cls(scale * np.sqrt(noise), directions, discount, centres)

    @classmethod
    def of(cls, limits: Arrays) -> Ruler:
        return cls(limits["scale"], limits["directions"], limits["discount"], limits["centres"])

    def simulate(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Gaussian departures from a centre, which this ruler turns into even noise."""
        noise = rng.normal(size=(count, len(self.scale)))
        excess = self.discount / (1 - self.discount)
        return (noise + noise @ self.directions.T * excess @ self.directions) * self.scale

    def measure(self, details: np.ndarray, domain: int) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's distance from its domain, and how far it lies toward every domain:
        0 is at its own centre and 1 at the other's."""
        residual = self.whitened(details - self.centres[domain])
        axes = self.whitened(self.centres - self.centres[domain])
        toward = residual @ axes.T / np.maximum((axes**2).sum(axis=1), 1e-12)
        most = MOST_PER_FEATURE * median(np.abs(residual), axis=1)[:, None] / MAD_PER_SD
        return np.sqrt((residual.clip(-most, most) ** 2).mean(axis=1)), toward

    def whitened(self, centred: np.ndarray) -> np.ndarray:
        standardised = centred / self.scale
        return standardised - standardised @ self.directions.T * self.discount @ self.directions


def fit_limits(
    views: list[np.ndarray],
    people: list[np.ndarray],
    reads: list[np.ndarray],
    space: Space,
) -> Arrays:
    """A ruler, and each domain's limits on it from people whom it was not fitted on."""
    rng = np.random.default_rng(0)
    chosen = [drawn(len(rows), MAX_SAMPLES, rng) for rows in views]
    domains = [_details(rows[some], space) for rows, some in zip(views, chosen)]
    people = [codes[some] for codes, some in zip(people, chosen)]
    distances, towards = _held_out_measures(domains, people)
    typical, far = np.transpose([_upper_limit(np.log(each + 1e-12)) for each in distances])
    ruler = Ruler.fit(domains, people)
    return {
        "scale": ruler.scale,
        "directions": ruler.directions,
        "discount": ruler.discount,
        "centres": ruler.centres,
        "typical_profile": np.array([rows.mean(axis=0) for rows in views]),
        "typical_distance": np.exp(typical),
        "distance_limit": np.maximum(np.exp(far - typical), LEAST_DISTANCE_LIMIT),
        "toward_limit": np.maximum([_upper_limit(each)[1] for each in towards], HALFWAY),
        "least_reads": np.array([_least_reads(each) for each in reads]),
    }


def extended_limits(
    limits: Arrays,
    like: int,
    view: np.ndarray,
    people: np.ndarray,
    reads: np.ndarray,
    space: Space,
    expected: tuple[np.ndarray, np.ndarray] | None = None,
) -> Arrays:
    """`limits` with a further domain on the same ruler. Its few profiles cannot show how far a good
    sample may stray, so that is at least as in the domain numbered `like`.

    `view` holds controls; or replicates, with the `expected` typical profile and those of their
    twins on this protocol.
    """
    details, profile, known = _details(view, space), view.mean(axis=0), len(limits["centres"])
    if expected is not None:
        profile, twins = expected
        details = details + _details(profile[None], space) - _details(twins, space)

    def about(rows: np.ndarray) -> Ruler:
        return replace(Ruler.of(limits), centres=np.vstack([limits["centres"], rows.mean(axis=0)]))

    rulers = CrossFit.of(dealt({"": people}, MOST_FOLDS), lambda seen: about(details[seen[""]]))
    held_out = [ruler.measure(details[rows[""]], known) for ruler, rows in rulers]
    distances, toward = map(np.concatenate, zip(*held_out))
    typical, far = np.exp(_upper_limit(np.log(distances + 1e-12)))
    distance_limit = max(far / typical, limits["distance_limit"][like])
    if expected is not None:  # a difference holds the twin's noise too
        theirs = limits["typical_distance"][like]
        typical = np.sqrt(max(typical**2 - theirs**2, theirs**2))

    ruler, typicals = about(details), np.append(limits["typical_distance"], typical)
    departures = ruler.simulate(MAX_SAMPLES, np.random.default_rng(0))
    by_chance = np.array(
        [
            _upper_limit(ruler.measure(centre + departures * size, number)[1])[1]
            for number, (centre, size) in enumerate(zip(ruler.centres, np.maximum(typicals, 1)))
        ]
    )
    by_chance[known] += np.median(toward, axis=0).clip(0)  # the new centre's own error
    by_chance[:known, :known] = limits["toward_limit"]
    return limits | {
        "centres": ruler.centres,
        "typical_profile": np.vstack([limits["typical_profile"], profile]),
        "typical_distance": typicals,
        "distance_limit": np.append(limits["distance_limit"], distance_limit),
        "toward_limit": np.maximum(by_chance, HALFWAY),
        "least_reads": np.append(limits["least_reads"], _least_reads(reads)),
    }


def _least_reads(reads: np.ndarray) -> float:
    return np.nan_to_num(np.quantile(reads, SHALLOW_QUANTILE)).round(-2) / 2


def _held_out_measures(
    domains: list[np.ndarray], people: list[np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Both results of `Ruler.measure`, by domain, each from a ruler that never saw the person."""

    def fit(seen: Rows) -> Ruler:
        return Ruler.fit(
            [rows[some] for rows, some in zip(domains, seen.values())],
            [codes[some] for codes, some in zip(people, seen.values())],
        )

    distances = [np.empty(len(rows)) for rows in domains]
    towards = [np.empty((len(rows), len(domains))) for rows in domains]
    fold_of = dealt({str(number): codes for number, codes in enumerate(people)}, FOLDS)
    for ruler, held_out in CrossFit.of(fold_of, fit):
        for own, held in enumerate(held_out.values()):
            distances[own][held], towards[own][held] = ruler.measure(domains[own][held], own)
    return distances, towards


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
        ruler = Ruler.of(limits)
        details = _details(view, self.space)
        measured = [ruler.measure(details, each) for each in range(len(self.domains))]
        distances = np.column_stack([each[0] for each in measured]) / limits["typical_distance"]
        strain, toward = distances / limits["distance_limit"], measured[own][1]
        crossed = toward > limits["toward_limit"][own]
        # Lying toward one domain often means lying toward a third as well.
        nearest = np.where(crossed, np.column_stack([each[0] for each in measured]), np.inf).argmin(
            axis=1
        )
        evidence = pd.DataFrame(
            {
                "missing": (gaps * view).sum(axis=1)
                if self.space.kind.level == "sum"
                else gaps.mean(axis=1),
                "reads": reads,
                "strain": strain[:, own],
                "other": np.array(self.domains, object)[nearest],
                "crossed": crossed.any(axis=1),
                "empty_chromosomes": self._empty_chromosomes(view, gaps, own),
                "at_home_there": strain[rows, nearest] <= 1,
                "like_tumour": self._like_tumour(view, own, measured[own][0], strain[:, own]),
            }
        )
        findings = [
            self._finding(sample, limits["least_reads"][own]) for sample in evidence.itertuples()
        ]
        table = pd.DataFrame(findings, columns=["status", "finding"])
        lean = np.delete(toward, own, axis=1)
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

    def _empty_chromosomes(self, view: np.ndarray, gaps: np.ndarray, own: int) -> np.ndarray:
        """How many autosomes have hardly any reads. Normal DNA fills even a deleted one."""
        if not self._sees_segments:
            return np.zeros(len(view), int)
        typical = self.limits["typical_profile"][own]
        covered = typical > EMPTY_BELOW
        is_empty = (gaps | (view < EMPTY_BELOW * typical))[:, covered]
        assert self.space.chromosome is not None
        shares = pd.DataFrame(is_empty.T).groupby(self.space.chromosome[covered]).mean()
        return (shares > MOSTLY_EMPTY).sum().to_numpy()

    def _like_tumour(
        self, view: np.ndarray, own: int, distance: np.ndarray, strain: np.ndarray
    ) -> np.ndarray:
        """Whether a tumour could explain why a sample is unusual."""
        typical = self.limits["typical_profile"][own]
        if self._sees_segments:
            # A real tumour also roughens the profile, but its segments stand well above that.
            free = self.space.to_centred_free(view) - self.space.to_centred_free(typical[None])
            stretches = np.array_split(free, min(STRETCHES, free.shape[1] // MIN_STRETCH), axis=1)
            segments = np.std([median(stretch, axis=1) for stretch in stretches], axis=0)
            return segments > SEGMENTS_OVER_ROUGHNESS * distance * np.median(self.limits["scale"])
        if self.space.lengths is None:
            return strain < MOST_TUMOUR_STRAIN
        change = view - typical
        is_shorter = change @ (self.space.lengths < SHORT_BP) > 0
        moved = np.abs(change).sum(axis=1) / 2
        return (strain < MOST_TUMOUR_STRAIN) | (is_shorter & (moved < MOST_FRAGMENTS_MOVED))

    def _finding(self, sample: Any, least_reads: float) -> tuple[str, str]:
        if sample.missing > 1 - 1e-9:
            return FAIL, "empty: it has no reads, or hardly any"
        if sample.missing > MOST_MISSING:
            return FAIL, f"incomplete: {sample.missing:.0%} of the profile is missing"
        if sample.empty_chromosomes:
            return (
                FAIL,
                f"incomplete: no reads on {counted(sample.empty_chromosomes, 'chromosome')}",
            )
        if sample.reads < least_reads:
            return (
                FAIL,
                f"too shallow: {sample.reads:,.0f} reads, under the limit of {least_reads:,.0f}",
            )
        if sample.crossed and (sample.at_home_there or self._sees_segments):
            like_reference, was_counts = sample.other == self.reference, least_reads > 0
            if like_reference and was_counts and np.isnan(sample.reads):
                return FAIL, "already corrected: it looks like the reference and holds no counts"
            alternative = ", or already corrected" if like_reference and not was_counts else ""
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
            # Real patients with a small tumour reach 1.6 times the limit, and must keep their call.
            status = FAIL if sample.strain > MOST_TUMOUR_STRAIN else UNCLEAR
            return status, "unlike the fitted samples: noisier, or from another protocol"
        return (
            UNCLEAR,
            "unlike the fitted samples: a fault and advanced disease cannot be told apart",
        )


def _details(view: np.ndarray, space: Space) -> np.ndarray:
    """The coordinates that a ruler works in."""
    # The root of a share has about the same counting noise in every feature, empty ones too.
    return np.sqrt(view) if space.kind.level == "sum" else space.detail(space.to_centred_free(view))


def _upper_limit(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median, and a limit that a good sample rarely passes."""
    middle = np.median(values, axis=0)
    spread = np.median(np.abs(values - middle), axis=0) / MAD_PER_SD
    return middle, np.maximum(
        middle + LIMIT_IN_SDS * spread, np.quantile(values, LIMIT_QUANTILE, axis=0)
    )
