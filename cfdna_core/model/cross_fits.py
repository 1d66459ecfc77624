"""A study's folds, and the corrections fitted without each. No fit is made twice."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from .. import parallel
from ..correction.corrector import Corrector, Recipe
from ..data.lens import Lens
from ..data.screening import Screening
from ..data.study import Rows, Study, outside
from ..evaluation.evidence import Evidence
from ..evaluation.trial import Trial, trial_for
from ..lazy import cached_property
from ..progress import SILENT, Progress

# A fit on half of a small study errs much more than the final one, and would widen the controls'
# spread. Where the trial has fewer folds than the least, they are dealt again.
LEAST_FOLDS, OWN_FOLDS = 3, 5


@dataclass(frozen=True, eq=False)
class CrossFits:
    """`auto`, the verdict, the comparison and the controls' summaries all draw on these."""

    screening: Screening
    lens: Lens
    confounded: str
    seed: int = 0  # of the dealing. It is not the user's: the same data get the same verdict
    _fits: dict[tuple[str, bytes], Corrector] = field(default_factory=dict)

    @property
    def study(self) -> Study:
        """What may be learned from."""
        return self.screening.study

    @cached_property
    def trial(self) -> Trial:
        return trial_for(self.study, self.lens, self.confounded, self.seed)

    def tried(
        self, recipe: Recipe, domains: Collection[str], progress: Progress, thorough: bool = True
    ) -> dict[str, Evidence]:
        """The held-out evidence on those of the domains that are large enough for any."""
        if set(domains).isdisjoint(self.trial.domains):
            return {}
        steps: list[Callable[[], Corrector]] = [partial(self._on_everybody, recipe)]
        steps += [partial(self._without, recipe, fold) for fold in self.trial.folds]
        final, *_ = _fit_each(steps, recipe, progress.part(0, 0.6))
        fit_without, at_once = partial(self._without, recipe), recipe.method.is_thread_safe
        return self.trial.run(fit_without, final, domains, progress.part(0.6, 1), thorough, at_once)

    def fit_folds(self, recipe: Recipe, progress: Progress) -> None:
        _fit_each([partial(self._without, recipe, x) for x in self._folds], recipe, progress)

    def fitted(self, recipe: Recipe, progress: Progress = SILENT) -> Corrector:
        """The final fit."""
        if (key := (_key(recipe), b"final")) not in self._fits:
            self._fits[key] = recipe.fit(self.study, progress, self.lens)
        return self._fits[key]

    def dealt_again(self) -> CrossFits:
        """Other folds, on which a method that won on these has no advantage."""
        return replace(self, seed=self.seed + 1, _fits={})

    @cached_property
    def fold_of(self) -> dict[str, np.ndarray]:
        """For every sample of the study, a fold whose fit never saw its donor."""
        # Whoever a large study's trial leaves out is in no fit, so the first fold will do.
        by_person = np.zeros(max(codes.max() for codes in self.study.people.values()) + 1, int)
        for number, held_out in enumerate(self._folds):
            for domain, rows in held_out.items():
                by_person[self.trial.study.people[domain][rows]] = number
        return {domain: by_person[codes] for domain, codes in self.study.people.items()}

    def without_fold(self, recipe: Recipe, number: int, also: Rows | None = None) -> Corrector:
        """`also` holds further rows of the trial's study to do without."""
        fold = self._folds[number]
        return self._without(recipe, fold | {d: fold[d] | rows for d, rows in (also or {}).items()})

    @cached_property
    def _folds(self) -> list[Rows]:
        first = next(iter(self.trial.dealings), [])
        return first if len(first) >= LEAST_FOLDS else self.trial.study.folds(OWN_FOLDS, self.seed)

    def _on_everybody(self, recipe: Recipe) -> Corrector:
        """It may learn what no fold's fit has the power to. Signatures, and the samples beyond the
        trial's, would cost time and change no planted signal."""
        if self.trial.study is self.study and not recipe.method.has_signatures:
            return self.fitted(recipe)
        return self._without(
            recipe, {d: np.zeros(len(t), bool) for d, t in self.trial.study.tables.items()}
        )

    def _without(self, recipe: Recipe, held_out: Rows) -> Corrector:
        key = _key(recipe), np.concatenate(list(held_out.values())).tobytes()
        if key not in self._fits:
            self._fits[key] = recipe.refit(self.trial.study.subset(outside(held_out)), self.lens)
        return self._fits[key]


def _key(recipe: Recipe) -> str:
    return repr(
        (recipe.method.name, recipe.settings, recipe.seed, sorted(recipe.leave_alone.items()))
    )


def _fit_each(
    fits: list[Callable[[], Corrector]], recipe: Recipe, progress: Progress
) -> list[Corrector]:
    message, at_once = "Fitting without each fold", recipe.method.is_thread_safe
    return parallel.each(operator.call, fits, progress, message, at_once)
