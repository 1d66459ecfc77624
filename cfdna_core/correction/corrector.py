"""A fitted correction of prepared profiles, and fitting one to a study."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from .. import progress
from ..data.covariates import adjusted
from ..data.cross_fit import CrossFit
from ..data.lens import Lens, centre_of, lens_for
from ..data.matching import (
    Match,
    find_matches,
    match_for,
    match_people,
    match_size,
    summarised_controls,
)
from ..data.sheet import sexes
from ..data.study import Study
from ..errors import InputError, counted, listing
from ..methods import METHODS, methods_for, nmf, sex_chromosomes
from ..methods.base import Arrays, DomainProfiles, Fitted, Method, Training
from ..numerics.influence import MIN_PEOPLE
from ..parameters import Settings, resolve
from .linking import Twins, offset_from_pairs

BLOCK_CELLS = 2_000_000  # corrected at once: 16 MB for each working copy


@dataclass(frozen=True, eq=False)
class Corrector:
    """Call it with prepared profiles and their domain."""

    method: Method
    lens: Lens
    fitted: Fitted
    centres: Arrays  # per domain, before correction
    sex_factors: Arrays  # per domain; NaN in the X and Y bins that stay uncorrected
    uncorrected: dict[str, str] = field(default_factory=dict)  # domain -> why
    linked: tuple[str, ...] = ()  # domains whose correction is an offset, and not the method's

    def __call__(self, prepared: pd.DataFrame, domain: str) -> pd.DataFrame:
        if not self.corrects(domain):
            return prepared
        values = prepared.to_numpy()
        corrected = np.empty(values.shape)
        step = max(BLOCK_CELLS // values.shape[1], 16)
        for start in range(0, len(values), step):
            corrected[start : start + step] = self._correct(values[start : start + step], domain)
        return pd.DataFrame(corrected, prepared.index, prepared.columns, copy=False)

    def by_fixed_factors(self, prepared: pd.DataFrame, domain: str) -> pd.DataFrame:
        """Coverage with the factors that the domain's typical profile gets, the same for all."""
        if not self.corrects(domain):
            return prepared
        typical = np.fmax(self.centres[domain], np.finfo(np.float32).tiny)[None]
        values = prepared.to_numpy() * (self._correct(typical, domain) / typical)
        values = self.lens.preparation.normalise(values)
        return pd.DataFrame(values, prepared.index, prepared.columns, copy=False)

    def with_corrections_of(self, refit: Corrector) -> Corrector:
        """A copy that takes over whatever a refit on the same lens corrects. It keeps its own
        signatures and centres, and its correction of a domain that the refit had too little of."""
        corrections = self.fitted.corrections | refit.fitted.corrections
        return replace(
            self,
            fitted=replace(self.fitted, corrections=corrections),
            sex_factors=self.sex_factors | refit.sex_factors,
        )

    def without_correction(self, domain: str) -> Corrector:
        corrections = {d: each for d, each in self.fitted.corrections.items() if d != domain}
        return replace(self, fitted=replace(self.fitted, corrections=corrections))

    def corrects(self, domain: str) -> bool:
        return domain in self.fitted.corrections

    def with_correction(self, domain: str, centre: np.ndarray, correction: Arrays) -> Corrector:
        fitted = replace(self.fitted, corrections=self.fitted.corrections | {domain: correction})
        return replace(self, fitted=fitted, centres=self.centres | {domain: centre})

    def with_offset(self, domain: str, centre: np.ndarray, offset: np.ndarray) -> Corrector:
        """This one, which also takes an `offset` in free values out of a domain."""
        correction = {"offset": offset}
        if self.method.has_signatures:  # whose weights take the offset for a filter
            correction["factor"] = np.exp(-offset)
        return replace(
            self.with_correction(domain, centre, correction), linked=(*self.linked, domain)
        )

    def linked_by(self, domain: str, centre: np.ndarray, twins: Twins) -> Corrector:
        """This one, which also corrects a domain toward its twins."""
        offset = offset_from_pairs(*twins.views(self.lens, centre), self.lens.space)
        linked, preparation = self.with_offset(domain, centre, offset), self.lens.preparation
        if not preparation.sex_bins.any():
            return linked
        factors = twins.sex_factors(preparation)
        return replace(linked, sex_factors=self.sex_factors | {domain: factors})

    def view(self, prepared: pd.DataFrame, domain: str) -> np.ndarray:
        return self.lens.see(prepared, self.centres[domain])

    def weights(self, prepared: pd.DataFrame, domain: str) -> np.ndarray:
        """Each sample's share of each signature, for a method that has them."""
        values, correction = prepared.to_numpy(), self.fitted.corrections.get(domain)
        return nmf.weights(
            self.fitted.shared, correction, values[:, self.lens.fitted], self.lens.space
        )

    def uncorrected_chromosomes(self, domain: str) -> list[str]:
        """Which of X and Y nothing could correct."""
        names = self.lens.preparation.sex_chromosomes
        factors = self.sex_factors.get(domain, np.full(len(names), np.nan))
        return np.unique(names[np.isnan(factors)]).tolist()

    def _correct(self, prepared: np.ndarray, domain: str) -> np.ndarray:
        lens, preparation = self.lens, self.lens.preparation
        values, level = lens.view(lens.fill(prepared, self.centres[domain]))
        moved = self._moved(values, domain)
        if preparation.kind.link == "log":
            moved = self._kept_positive(moved, values, domain)
        if lens.is_whole and not np.isnan(prepared).any():
            return preparation.kind.project(moved)
        corrected = prepared.copy()
        corrected[:, lens.fitted] = preparation.kind.project(moved) * level
        if domain in self.sex_factors:
            corrected[:, preparation.sex_bins] *= np.nan_to_num(self.sex_factors[domain], nan=1)
        corrected[np.isnan(prepared)] = np.nan
        return preparation.normalise(corrected)

    def _moved(self, values: np.ndarray, domain: str) -> np.ndarray:
        correction, space = self.fitted.corrections[domain], self.lens.space
        if domain in self.linked:
            return space.kind.shift(values, -correction["offset"])
        return self.method.apply(correction, values, space)

    def _least_ratio(self, domain: str) -> np.ndarray:
        """How far the correction lowers each feature of the typical profile, if it does."""
        typical = self.lens.view(self.centres[domain][None])[0]
        moved = self._moved(typical, domain)
        ratio = np.divide(
            moved, typical, out=np.ones_like(moved), where=(typical > 0) & (moved > 0)
        )
        return np.minimum(ratio, 1)

    def _kept_positive(self, moved: np.ndarray, values: np.ndarray, domain: str) -> np.ndarray:
        """A zero stays zero, and a positive value positive. A method that subtracts can overshoot
        a small value: under half of what it typically leaves, the line bends to approach zero."""
        half = values * self._least_ratio(domain) / 2
        low = moved < half
        if low.any():
            moved = np.where(low, half**2 / np.where(low, 2 * half - moved, 1), moved)
        return np.where(values > 0, moved, 0)


def corrected_held_out(
    corrections: CrossFit[Corrector], tables: dict[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """The tables, in which each row is corrected by a fit that never saw it."""
    changed = {d: table.copy() for d, table in tables.items() if corrections.whole.corrects(d)}
    for corrector, rows in corrections:
        for domain, table in changed.items():
            table.iloc[rows[domain]] = corrector(tables[domain][rows[domain]], domain)
    return tables | changed


@dataclass(frozen=True)
class Recipe:
    """A method at its settings, to be fitted to a study and again inside each fold."""

    method: Method
    settings: Settings
    leave_alone: dict[str, str] = field(default_factory=dict)  # domain -> why

    @classmethod
    def named(cls, name: str, kind: str, settings: Settings) -> Recipe:
        suitable = [method.name for method in methods_for(kind)]
        if name not in suitable:
            problem = f"does not suit the kind '{kind}'" if name in METHODS else "does not exist"
            choices = listing(["auto", *suitable], 20)
            raise InputError(f"The method '{name}' {problem}. Choose from {choices}.")
        return cls(METHODS[name], resolve(METHODS[name].parameters, settings, name))

    @property
    def key(self) -> str:
        """Equal for recipes that give the same fit."""
        return repr((self.method.name, self.settings, sorted(self.leave_alone.items())))

    def corrects(self, domain: str) -> bool:
        return self.method.corrects and domain not in self.leave_alone

    def fit(self, study: Study, lens: Lens | None = None) -> Corrector:
        if not self.method.corrects:
            why = dict.fromkeys(study.sources, f"the method '{self.method.name}' corrects nothing")
            return self._fit(study, {}, why, lens, corrections_only=False)
        matches, uncorrected = find_matches(study)
        matches = {domain: match for domain, match in matches.items() if self.corrects(domain)}
        if study.sources or not self.method.has_signatures:
            require_enough(study, self.method, matches)
        return self._fit(study, matches, uncorrected, lens, corrections_only=False)

    def refit(self, study: Study, lens: Lens | None = None) -> Corrector:
        """Fit the correction alone. A domain that a fold leaves too small stays as it is."""
        domains = filter(self.corrects, study.sources)
        matches = {d: match_for(study, d, study.options.overrides) for d in domains}
        enough = {
            d: m for d, m in matches.items() if match_size(m) >= 2 or self.method.takes_pairs(m)
        }
        return self._fit(study, enough, {}, lens, corrections_only=True)

    def _fit(
        self,
        study: Study,
        matches: dict[str, Match],
        uncorrected: dict[str, str],
        lens: Lens | None,
        corrections_only: bool,
    ) -> Corrector:
        progress.tell(0, f"Fitting {self.method.name}")
        # A fold can hold out the whole of a tiny domain.
        study = replace(study, tables={d: table for d, table in study.tables.items() if len(table)})
        lens = lens or lens_for(study)
        centres = {domain: centre_of(study, domain) for domain in study.tables}
        alike, covariates = adjusted(study, lens.floor, lens.fitted) if matches else (study, {})
        cohorts = {d: cohort_of(alike, d, lens, centres[d], covariates.get(d)) for d in centres}
        training = Training(
            space=lens.space,
            cohorts=cohorts,
            reference=study.reference,
            matches=matches,
            has_conditions=study.has_conditions,
            corrections_only=corrections_only,
            seed=study.options.seed,
        )
        idle = corrections_only and not matches
        fitted = Fitted({}) if idle else self.method.fit(training, self.settings)
        sex_factors = {}
        if study.preparation.sex_bins.any():
            sex_factors = {d: _sex_factors(study, d, lens, centres) for d in matches}
        corrector = Corrector(
            self.method, lens, fitted, centres, sex_factors, uncorrected | self.leave_alone
        )
        for domain, via in study.links.items():
            if {domain, via} <= centres.keys() and self.corrects(domain):
                twins = Twins.of(study, domain, [via], corrector)
                if len(twins.people):  # a fold can hold out all of them
                    corrector = corrector.linked_by(domain, centres[domain], twins)
        return corrector


def require_enough(study: Study, method: Method, matches: dict[str, Match]) -> None:
    if len(study.tables) == 1:
        raise InputError(
            f"There is only one domain, '{study.reference}', so '{method.name}' has nothing to "
            "correct. Add a second domain, or use the method 'none' ('nmf' for signatures)."
        )
    for domain, match in matches.items():
        if method.takes_pairs(match):
            continue
        if (size := match_size(match)) < method.min_samples:
            small = domain if len(match.source) == size else study.reference
            suitable = methods_for(study.preparation.kind.name)
            others = [
                each.name
                for each in suitable
                if each.corrects and (each.min_samples <= size or each.takes_pairs(match))
            ]
            remedy = f"Use {listing(others)}" if others else "Use 'none'"
            raise InputError(
                f"Domain '{small}' has {counted(size, 'comparable sample')} (controls or replicate "
                f"pairs), and '{method.name}' needs {method.min_samples}. {remedy}, or add samples."
            )

        if (people := match_people(study, domain, match)) < MIN_PEOPLE:
            raise InputError(
                f"The comparable samples of '{domain}' or of the reference come from "
                f"{counted(people, 'donor')}, so the protocol cannot be told from the person. "
                f"Add controls from {MIN_PEOPLE} donors, or use 'none'."
            )


def cohort_of(
    study: Study, domain: str, lens: Lens, centre: np.ndarray, covariates: np.ndarray | None = None
) -> DomainProfiles:
    values = lens.see(study.tables[domain], centre)
    condition = study.column(domain, "condition")
    return DomainProfiles(
        values, summarised_controls(study, domain), condition, study.people[domain], covariates
    )


def _sex_factors(study: Study, domain: str, lens: Lens, centres: Arrays) -> np.ndarray:
    columns, sides = study.preparation.sex_bins, []
    for name, paired in zip((domain, study.reference), study.pairs(domain)):
        values = lens.fill(study.tables[name].to_numpy()[:, columns], centres[name][columns])
        control = summarised_controls(study, name)
        sides.append((values[paired], values[control], sexes(study.column(name, "sex"))[control]))
    return sex_chromosomes.factors(study.preparation.sex_chromosomes == "Y", *zip(*sides))
