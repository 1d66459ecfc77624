"""Which features of a study are fitted, and how their gaps are filled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..lazy import cached_property
from ..numerics.influence import MIN_PEOPLE, headcount
from ..numerics.robust import quantiles
from .matching import summarised
from .planning import MIN_CONSTANT
from .preparation import Preparation
from .space import Space
from .study import Study

MIN_ANONYMOUS = MIN_PEOPLE  # the centre of fewer people would be somebody's profile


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
            chromosome = pd.factorize(features.chromosomes[self.fitted])[0]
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

    def see(self, prepared: pd.DataFrame, centre: np.ndarray) -> np.ndarray:
        return self.view(self.fill(prepared.to_numpy(), centre))[0]

    def view(self, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        """The fitted features, renormalised, and the level that they were divided by."""
        values = filled if self.fitted.all() else np.compress(self.fitted, filled, axis=1)
        kind = self.preparation.kind
        if kind.level is None or (kind.level == "median" and self._fits_every_anchor):
            return values, 1.0
        levels = kind.divisors(values)
        return values / levels, levels

    @property
    def is_whole(self) -> bool:
        """Whether a method sees every feature, so that its result needs no second normalising."""
        return bool(self.fitted.all()) and self._fits_every_anchor

    @cached_property
    def _fits_every_anchor(self) -> bool:
        return bool((self.fitted == self.preparation.anchors).all())


def lens_for(study: Study) -> Lens:
    """Fit on the autosomes, and on no feature that is constant, prepared or as it came in."""
    preparation, inputs = study.preparation, study.inputs
    constant = _constant([table.to_numpy() for table in study.tables.values()])
    if inputs and preparation.kind.level and preparation.merged_into is None:
        as_given = [(t.values, preparation.positions(t, d)) for d, t in inputs.items()]
        constant |= np.all([_constant([values])[order] for values, order in as_given], axis=0)
    fitted = preparation.anchors & ~constant
    if not fitted.any():
        fitted = preparation.anchors
    return Lens(preparation, fitted, _floor(study)[fitted])


def _floor(study: Study) -> np.ndarray:
    """Under half of each feature's smallest positive value among the summarised samples."""
    tables = [table.to_numpy()[summarised(study, d)] for d, table in study.tables.items()]
    least = np.min([np.min(t, axis=0, where=t > 0, initial=np.inf) for t in tables], axis=0)
    least[np.isinf(least)] = least.min(initial=1)
    # Rounding down to a power of two keeps people's own values out of the model.
    return np.exp2(np.floor(np.log2(least)) - 1)


def _constant(domains: list[np.ndarray]) -> np.ndarray:
    ranges = [(np.fmin.reduce(rows), np.fmax.reduce(rows), len(rows)) for rows in domains]
    lows, highs, counts = (np.array(column) for column in zip(*ranges))
    overall = ~(np.fmin.reduce(lows) < np.fmax.reduce(highs))
    return overall | (~(lows < highs))[counts >= MIN_CONSTANT].any(axis=0)


def centre_of(study: Study, domain: str, fallback: np.ndarray | None = None) -> np.ndarray:
    """The typical profile of the domain's summarised samples. A feature that fewer than three
    people show comes from `fallback`, which by default is the reference's centre."""
    values, rows = study.tables[domain].to_numpy(), summarised(study, domain)
    centre = np.full(values.shape[1], np.nan)
    if study.headcount(domain, rows) >= MIN_PEOPLE:
        # The mean of the quartiles is robust and, unlike a median, nobody's own value.
        found = np.mean(quantiles(values[rows], [0.25, 0.5, 0.75]), axis=0)
        centre = np.where(widely_measured(values[rows], study.people[domain][rows]), found, np.nan)
    if np.isnan(centre).any():
        if fallback is None and domain != study.reference:
            fallback = centre_of(study, study.reference)
        elif fallback is None:
            fallback = np.full(len(centre), np.nansum(values) / max(np.isfinite(values).sum(), 1))
        centre = np.where(np.isnan(centre), fallback, centre)
    return centre


def widely_measured(values: np.ndarray, people: np.ndarray) -> np.ndarray:
    """A mask of the features that are not missing in at least three people."""
    known = ~np.isnan(values)
    measured = np.full(values.shape[1], headcount(people))
    gappy = ~known.all(axis=0)
    if gappy.any():
        measured[gappy] = pd.DataFrame(known[:, gappy]).groupby(people).any().sum()
    return measured >= MIN_PEOPLE
