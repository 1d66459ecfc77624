"""From a study to what a method learns from: which features, which samples, which pairs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import ConfoundingError, InputError, counted, listing
from ..methods import METHODS
from ..methods.base import Cohort, Match, Method, Space
from ..parameters import Parameter
from ..preparation import Preparation
from ..robust import median
from ..study import Study

CONFOUNDED = Parameter(
    "confounded",
    str,
    "stop",
    "What to do with a domain that has neither controls nor replicate pairs: stop, keep it "
    "uncorrected, or override and treat all its samples as comparable with the controls.",
    choices=("stop", "keep", "override"),
)
MIN_ANONYMOUS = 3  # the centre of fewer samples would be somebody's profile
MIN_CONSTANT = 10  # in a smaller domain, a sparse feature can be constant by chance


@dataclass(frozen=True, eq=False)
class Lens:
    """How a method sees prepared profiles: gaps filled, and only the fitted features."""

    preparation: Preparation
    fitted: np.ndarray  # a mask over the features
    floor: np.ndarray

    @cached_property
    def space(self) -> Space:
        features, kind = self.preparation.features, self.preparation.kind
        chromosome = lengths = None
        if features.bins is not None:
            chromosome = pd.factorize(features.bins["chromosome"][self.fitted])[0]
        if kind.name == "lengths" and features.lengths is not None:
            lengths = features.lengths[self.fitted]
        return Space(kind, self.floor, chromosome, lengths)

    def fill(self, values: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """Put the domain's centre, at each sample's own level, into the missing cells."""
        gaps = np.isnan(values)
        if not gaps.any():
            return values
        level = 1.0
        if self.preparation.kind.level == "sum":
            level = 1 / np.maximum(~gaps @ centre, 1e-12)[:, None]
        return np.where(gaps, centre * level, values)

    def view(self, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """The fitted features, renormalised, and the level that they were divided by."""
        values = filled if self.fitted.all() else np.compress(self.fitted, filled, axis=1)
        kind = self.preparation.kind
        if kind.level is None or (kind.level == "median" and self._fits_every_anchor):
            return values, 1.0
        levels = kind.levels(values)
        levels = np.where(levels > 0, levels, 1)
        return values / levels, levels

    def cohort(self, study: Study, domain: str, centre: np.ndarray) -> Cohort:
        values, _ = self.view(self.fill(study.tables[domain].to_numpy(), centre))
        condition = study.column(domain, "condition")
        return Cohort(values, study.is_control(domain), condition, study.people[domain])

    @cached_property
    def _fits_every_anchor(self) -> bool:
        return bool((self.fitted == self.preparation.anchors).all())


def lens_for(study: Study) -> Lens:
    """Fit on the autosomes, and on no feature that is constant."""
    preparation = study.preparation
    constant = _constant([table.to_numpy() for table in study.tables.values()])
    if study.inputs and preparation.kind.level and preparation.merged_into is None:
        as_given = [(t.values, preparation.positions(t, d)) for d, t in study.inputs.items()]
        constant |= np.all([_constant([values])[order] for values, order in as_given], axis=0)
    fitted = preparation.anchors & ~constant
    if not fitted.any():
        fitted = preparation.anchors
    least = [
        np.min(values, axis=0, where=values > 0, initial=np.inf)
        for values in (table.to_numpy() for table in study.tables.values())
    ]
    floor = np.min(least, axis=0)[fitted]
    # Rounding down to a power of two keeps patients' own values out of the model.
    return Lens(preparation, fitted, np.exp2(np.floor(np.log2(np.minimum(floor, 1e300))) - 1))


def _constant(domains: list[np.ndarray]) -> np.ndarray:
    ranges = [(np.fmin.reduce(rows), np.fmax.reduce(rows), len(rows)) for rows in domains]
    lows, highs, counts = (np.array(column) for column in zip(*ranges))
    overall = ~(np.fmin.reduce(lows) < np.fmax.reduce(highs))
    return overall | (~(lows < highs))[counts >= MIN_CONSTANT].any(axis=0)


def centre_of(study: Study, domain: str) -> np.ndarray:
    """The median profile of the domain's controls, or of a wider set where they are few."""
    values = study.tables[domain].to_numpy()
    centre = np.full(values.shape[1], np.nan)
    for rows in (values[study.is_control(domain)], values):
        if len(rows) >= MIN_ANONYMOUS and np.isnan(centre).any():
            centre = np.where(np.isnan(centre), median(rows), centre)
    if np.isnan(centre).any():
        wider = np.nanmean(values) if domain == study.reference else centre_of(study, study.reference)
        centre = np.where(np.isnan(centre), wider, centre)
    return centre


def match_for(study: Study, domain: str, override: bool = False) -> Match:
    """Controls stand for comparable people, unless replicate pairs are more plentiful."""
    own, theirs = (np.flatnonzero(study.is_control(name)) for name in (domain, study.reference))
    pairs = study.pairs(domain)
    if len(pairs[0]) > min(len(own), len(theirs)):
        return Match(*pairs, *pairs)
    if override:
        own = own if len(own) else np.arange(len(study.tables[domain]))
        theirs = theirs if len(theirs) else np.arange(len(study.tables[study.reference]))
    return Match(own, theirs, *pairs)


def match_size(match: Match) -> int:
    return min(len(match.source), len(match.reference))


def find_matches(study: Study, confounded: str) -> tuple[dict[str, Match], dict[str, str]]:
    """The domains that can be corrected, and why each of the others cannot."""
    override = CONFOUNDED.checked(confounded) == "override"
    matches = {domain: match_for(study, domain, override) for domain in study.sources}
    lacking = [domain for domain, match in matches.items() if not match_size(match)]
    if lacking and not study.is_control(study.reference).any():
        raise ConfoundingError(
            f"The reference '{study.reference}' has no samples labelled '{study.control}' and no "
            f"replicate pairs with {listing(lacking)}, so a difference between domains could be "
            "disease as well as protocol. Name the control label (control), choose another "
            "reference, or override (confounded='override').",
            study.cross_table(),
        )
    if lacking and confounded == "stop":
        raise ConfoundingError(
            f"There are no samples labelled '{study.control}' and no replicate pairs in "
            f"{listing(lacking, 10)}, so a difference from the reference could be disease as well "
            "as protocol. Name the control label (control), keep those domains uncorrected "
            "(confounded='keep'), or override (confounded='override').",
            study.cross_table(),
        )
    usable = {domain: match for domain, match in matches.items() if domain not in lacking}
    return usable, dict.fromkeys(lacking, "it has neither controls nor replicate pairs")


def require_enough(study: Study, method: Method, matches: dict[str, Match]) -> None:
    if len(study.tables) == 1:
        raise InputError(
            f"There is only one domain, '{study.reference}', so '{method.name}' has nothing to "
            "correct. Add a second domain, or use the method 'none' ('nmf' for signatures)."
        )
    for domain, match in matches.items():
        if (size := match_size(match)) < method.min_samples:
            small = domain if len(match.source) == size else study.reference
            others = [
                other.name
                for other in METHODS.values()
                if other.corrects
                and other.min_samples <= size
                and study.preparation.kind.name in other.kinds
            ]
            remedy = f"Use {listing(others)}" if others else "Use 'none'"
            raise InputError(
                f"Domain '{small}' has {counted(size, 'comparable sample')} (controls or replicate "
                f"pairs), and '{method.name}' needs {method.min_samples}. {remedy}, or add samples."
            )
