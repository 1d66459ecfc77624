"""How far a profile lies from each domain's controls, and how far a good one may."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..data.cross_fit import CrossFit, Rows
from ..data.folds import dealt
from ..data.space import Arrays, Space
from ..numerics.factors import factor_model
from ..numerics.influence import drawn, most_directions, shared_directions
from ..numerics.robust import robust_sd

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
        most = MOST_PER_FEATURE * robust_sd(residual, axis=1)[:, None]
        return np.sqrt((residual.clip(-most, most) ** 2).mean(axis=1)), toward

    def whitened(self, centred: np.ndarray) -> np.ndarray:
        standardised = centred / self.scale
        return standardised - standardised @ self.directions.T * self.discount @ self.directions


def fit_limits(views: list[np.ndarray], people: list[np.ndarray], space: Space) -> Arrays:
    """A ruler, and each domain's limits on it from people whom it was not fitted on."""
    rng = np.random.default_rng(0)
    chosen = [drawn(len(rows), MAX_SAMPLES, rng) for rows in views]
    domains = [details_of(rows[some], space) for rows, some in zip(views, chosen)]
    people = [codes[some] for codes, some in zip(people, chosen)]

    def fit(seen: Rows) -> Ruler:
        return Ruler.fit(
            [rows[some] for rows, some in zip(domains, seen.values())],
            [codes[some] for codes, some in zip(people, seen.values())],
        )

    fold_of = dealt({str(number): codes for number, codes in enumerate(people)}, FOLDS)
    rulers = list(CrossFit.of(fold_of, fit))
    typical, distance_limit, towards = zip(
        *(_held_out(rulers, details, number) for number, details in enumerate(domains))
    )
    return vars(Ruler.fit(domains, people)) | {
        "typical_profile": np.array([rows.mean(axis=0) for rows in views]),
        "typical_distance": np.array(typical),
        "distance_limit": np.maximum(distance_limit, LEAST_DISTANCE_LIMIT),
        "toward_limit": np.maximum([_upper_limit(each)[1] for each in towards], HALFWAY),
    }


def extended_limits(
    limits: Arrays,
    like: int,
    view: np.ndarray,
    people: np.ndarray,
    space: Space,
    expected: tuple[np.ndarray, np.ndarray] | None = None,
) -> Arrays:
    """`limits` with a further domain on the same ruler. Its few profiles cannot show how far a good
    sample may stray, so that is at least as in the domain numbered `like`.

    `view` holds controls; or replicates, with the `expected` typical profile and those of their
    twins on this protocol.
    """
    details, profile, known = details_of(view, space), view.mean(axis=0), len(limits["centres"])
    if expected is not None:
        profile, twins = expected
        details = details + details_of(profile[None], space) - details_of(twins, space)

    def about(rows: np.ndarray) -> Ruler:
        return replace(Ruler.of(limits), centres=np.vstack([limits["centres"], rows.mean(axis=0)]))

    fold_of = dealt({str(known): people}, MOST_FOLDS)
    rulers = CrossFit.of(fold_of, lambda seen: about(details[seen[str(known)]]))
    typical, distance_limit, toward = _held_out(rulers, details, known)
    distance_limit = max(distance_limit, limits["distance_limit"][like])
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
    }


def _held_out(
    rulers: Iterable[tuple[Ruler, Rows]], details: np.ndarray, domain: int
) -> tuple[float, float, np.ndarray]:
    """A domain's typical distance, its limit as a multiple of that, and how far its samples lie
    toward every domain. Each ruler measures the rows that it never saw, by the domain's number."""
    measured = [ruler.measure(details[rows[str(domain)]], domain) for ruler, rows in rulers]
    distances, toward = map(np.concatenate, zip(*measured))
    typical, far = np.exp(_upper_limit(np.log(distances + 1e-12)))
    return typical, far / typical, toward


def details_of(view: np.ndarray, space: Space) -> np.ndarray:
    """The coordinates that a ruler works in."""
    # The root of a share has about the same counting noise in every feature, empty ones too.
    return np.sqrt(view) if space.kind.level == "sum" else space.detail(space.to_centred_free(view))


def _upper_limit(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median, and a limit that a good sample rarely passes."""
    middle = np.median(values, axis=0)
    gaussian = middle + LIMIT_IN_SDS * robust_sd(values - middle)
    return middle, np.maximum(gaussian, np.quantile(values, LIMIT_QUANTILE, axis=0))
