"""Cross-validation: a study's folds, on which any number of recipes are fitted and scored alike."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import parallel, progress
from ..correction.corrector import Corrector, Recipe
from ..data.covariates import adjusted
from ..data.cross_fit import OWN_FOLDS, UNSEEN, CrossFit, Rows
from ..data.lens import Lens, centre_of, lens_for
from ..data.matching import MIN_TO_CHECK, Match, match_for, match_people, match_size
from ..data.screening import Screening, screen_or_refuse
from ..data.study import Study
from ..data.thinning import thinned
from ..lazy import cached_property
from .evidence import Evidence
from .sides import CHECKING, Sides

MIN_DONORS = 5  # two folds of two people, and one to spare
# Comparable samples -> folds and repeats. A fold needs four a side for its scores to mean much,
# and the repeats make up for the few folds of a small study.
DEALINGS = {60: (5, 1), 12: (3, 2), 0: (2, 3)}
# A fit on half of a small study errs much more than the final one, and would widen the controls'
# spread. For that, a trial with fewer folds than this is dealt again.
LEAST_FOLDS = 3
MANY_FOLDS = 10  # each fit then keeps 90% of the people


@dataclass(frozen=True, eq=False)
class Trial:
    """`auto`, the verdict, the comparison and the controls' summaries share its fits."""

    screening: Screening
    lens: Lens
    seed: int = 0  # of the dealing. It is not the user's: the same data get the same verdict
    _finals: dict[str, Corrector] = field(default_factory=dict)
    _cross_fits: dict[tuple[str, int, int], CrossFit[Corrector]] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study) -> Trial:
        progress.tell(0, "Screening the controls")
        screening = screen_or_refuse(study, study.domains)
        return cls(screening, lens_for(screening.study))

    @property
    def study(self) -> Study:
        """What the folds are cut from: the screened study, thinned if it is large, and without
        the covariates' effect."""
        return self._adjusted[0]

    @cached_property
    def matches(self) -> dict[str, Match]:
        """Of the domains that have anybody to compare."""
        study = self.study
        matches = {d: match_for(study, d, study.options.overrides) for d in study.sources}
        return {domain: match for domain, match in matches.items() if match_size(match)}

    @cached_property
    def domains(self) -> list[str]:
        """Those large enough to score."""
        return [
            d
            for d, match in self.matches.items()
            if match_size(match) >= MIN_TO_CHECK
            and match_people(self.study, d, match) >= MIN_DONORS
        ]

    @cached_property
    def sides(self) -> dict[str, Sides]:
        """For every domain with a profile on both sides, comparable or not."""
        study, covariates = self._adjusted
        centres = {domain: centre_of(study, domain) for domain in study.tables}
        views = {d: self.lens.see(table, centres[d]) for d, table in study.tables.items()}
        dealt = [CrossFit(study.folds(*dealing), lambda fold: None) for dealing in self._dealings]
        folds = [rows for each in dealt for _, rows in each]
        matches = {d: self.matches.get(d) or match_for(study, d, True) for d in study.sources}
        return {
            domain: Sides(
                study, covariates, self.lens, centres, views, self.seed, domain, match, folds
            )
            for domain, match in matches.items()
            if match_size(match)
        }

    def dealt_again(self) -> Trial:
        """On other folds, where a method that won on these has no advantage."""
        return replace(self, seed=self.seed + 1, _cross_fits={})

    def final(self, recipe: Recipe) -> Corrector:
        """The fit on all that may be learned from."""
        if recipe.key not in self._finals:
            self._finals[recipe.key] = recipe.fit(self.screening.study, self.lens)
        return self._finals[recipe.key]

    def cross_fit(self, recipe: Recipe) -> CrossFit[Corrector]:
        """On one set of folds, with enough people in each fit to measure the controls' spread."""
        count = next((count for count, _ in self._dealings if count >= LEAST_FOLDS), OWN_FOLDS)
        return self._cross_fit(recipe, count, self.seed)

    def close_cross_fit(self, recipe: Recipe) -> CrossFit[Corrector]:
        """On folds whose fits are nearly as good as the final one, at the cost of more of them."""
        if len(self._dealings) == 1:  # the study is large, and the usual folds will do
            return self.cross_fit(recipe)
        return self._cross_fit(recipe, MANY_FOLDS, self.seed)

    def refit(self, recipe: Recipe, rows: Rows) -> Corrector:
        return recipe.refit(self.study.subset(rows), self.lens)

    def evidence(
        self, recipe: Recipe, domains: Collection[str], thorough: bool = True
    ) -> dict[str, Evidence]:
        """On those of the domains that are large enough for any."""
        if set(domains).isdisjoint(self.domains):
            return {}
        dealt = [self._cross_fit(recipe, *dealing) for dealing in self._dealings]
        wanted = [(dealt[0], UNSEEN), *((each, fold) for each in dealt for fold in each.folds)]
        at_once = recipe.method.is_thread_safe
        final, *fits = parallel.each(lambda x: x[0].without(x[1]), wanted, CHECKING, at_once)
        return self._scored(domains, lambda sides: sides.evidence(fits, final, thorough), at_once)

    def evidence_on(self, recipe: Recipe, whole: Study, domain: str) -> Evidence | None:
        """By the same fits, on a study that also has people whom none of them learned from."""
        wider = Trial(replace(self.screening, study=whole), self.lens, self.seed)
        people, fits, folds = wider.study.people, [], []
        for count, seed in self._dealings:
            dealt = self._cross_fit(recipe, count, seed)
            known = dealt.for_people(self.study.people, people).fold_of.items()
            fold_of = {d: np.where(own == UNSEEN, people[d] % count, own) for d, own in known}
            for fit, rows in dealt.on(fold_of):
                fits.append(fit)
                folds.append(rows)
        sides = replace(wider.sides[domain], folds=folds)
        return sides.evidence(fits, self.final(recipe), thorough=False)

    @cached_property
    def uncorrected(self) -> dict[str, Evidence]:
        return self._scored(self.domains, lambda x: x.evidence([None] * len(x.folds), None, True))

    def thorough_evidence(self, recipe: Recipe) -> dict[str, Evidence]:
        """On every domain. One that is left alone has the very evidence that it had before."""
        return self.uncorrected | self.evidence(recipe, list(filter(recipe.corrects, self.domains)))

    @cached_property
    def _adjusted(self) -> tuple[Study, dict[str, np.ndarray]]:
        return adjusted(thinned(self.screening.study, self.seed), self.lens.floor, self.lens.fitted)

    @cached_property
    def _dealings(self) -> list[tuple[int, int]]:
        """Each one's number of folds, and its seed. There are none if no domain is large enough."""
        if not self.domains:
            return []
        smallest = min(match_size(self.matches[domain]) for domain in self.domains)
        count, repeats = next(plan for least, plan in DEALINGS.items() if smallest >= least)
        return [(count, self.seed + 2 * n) for n in range(repeats)]  # seed + 1 is another trial's

    def _cross_fit(self, recipe: Recipe, count: int, seed: int) -> CrossFit[Corrector]:
        # Signatures, and the samples beyond the trial's, cost time and change no planted signal.
        is_whole = self.study is self.screening.study and not recipe.method.has_signatures

        def fit(rows: Rows) -> Corrector:
            is_final = is_whole and all(mask.all() for mask in rows.values())
            return self.final(recipe) if is_final else self.refit(recipe, rows)

        if (key := (recipe.key, count, seed)) not in self._cross_fits:
            made = CrossFit.of(self.study.folds(count, seed), fit, recipe.method.is_thread_safe)
            self._cross_fits.setdefault(key, made)
        return self._cross_fits[key]

    def _scored(
        self, domains: Collection[str], score: Callable[[Sides], Any], at_once: bool = True
    ) -> dict[str, Evidence]:
        sides = [self.sides[domain] for domain in self.domains if domain in domains]
        found = parallel.each(score, sides, CHECKING, at_once)
        return {each.domain: evidence for each, evidence in zip(sides, found) if evidence}
