"""The public `fit` and `compare`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from threading import Event
from typing import Any

import pandas as pd

from ..correction.corrector import Recipe
from ..data.lens import lens_for
from ..data.matching import CONFOUNDED, find_matches, match_size
from ..data.planning import CoverageOptions
from ..data.profiles import TableLike
from ..data.screening import screen
from ..data.study import Study, make_study
from ..evaluation.checking import Checker
from ..methods import methods_for
from ..model.cross_fits import CrossFits
from ..model.model_file import Description
from ..parameters import Parameter, Settings, resolve
from ..progress import SILENT, Progress, Report
from .auto import named_or_chosen
from .study_model import FittedModel

SEED = Parameter("seed", int, 0, "The same seed gives the same result.", 0, 2**32 - 1)


def fit(
    tables: Mapping[str, TableLike],
    reference: str | None = None,
    method: str = "auto",
    *,
    kind: str | None = None,
    samples: pd.DataFrame | None = None,
    gc: pd.Series | None = None,
    control: str | Sequence[str] = "control",
    confounded: str = "stop",
    pair_by_id: bool = False,
    condition: str | None = None,
    covariates: Sequence[str] | None = None,
    trust: Sequence[str] = (),
    pregnancies: bool = False,
    seed: int = 0,
    progress: Report | None = None,
    cancel: Event | None = None,
    **settings: Any,
) -> FittedModel:
    """Learn to correct every domain of `tables` toward `reference` (by default, the first).

    `samples` is the sheet, indexed by id. `control` is the label of controls in its `condition`
    column, or several labels.

    The effects of age, sex and further `covariates` are not learned as protocol. Controls
    and pairs that are unlike the others are set aside, except the ids in `trust`. `confounded` says
    what happens to a domain with neither comparable controls nor replicate pairs: "stop", "keep"
    (uncorrected) or "override". `pair_by_id` takes equal ids for replicates. `settings` are the
    method's hyperparameters, and for coverage `mappability`, `min_mappability`, `blacklist`,
    `smooth` and `bin_size`. Setting `cancel` raises `Cancelled`.
    """
    study = make_study(
        tables,
        reference,
        kind=kind,
        samples=samples,
        control=control,
        pair_by_id=pair_by_id,
        coverage=_coverage_options(gc, settings),
        condition=condition,
        covariates=covariates,
        trust=trust,
        pregnancies=pregnancies,
    )
    return fit_study(study, method, settings, confounded, seed, Progress(progress, cancel))


def compare(
    tables: Mapping[str, TableLike],
    reference: str | None = None,
    methods: Sequence[str] | None = None,
    *,
    kind: str | None = None,
    samples: pd.DataFrame | None = None,
    gc: pd.Series | None = None,
    control: str | Sequence[str] = "control",
    confounded: str = "stop",
    pair_by_id: bool = False,
    condition: str | None = None,
    covariates: Sequence[str] | None = None,
    trust: Sequence[str] = (),
    seed: int = 0,
    progress: Report | None = None,
    cancel: Event | None = None,
    **coverage: Any,
) -> pd.DataFrame:
    """Held-out scores, a row per method: by default `auto` and all that suit the data.

    The other arguments are those of `fit`.
    """
    study = make_study(
        tables,
        reference,
        kind=kind,
        samples=samples,
        control=control,
        pair_by_id=pair_by_id,
        coverage=_coverage_options(gc, coverage),
        condition=condition,
        covariates=covariates,
        trust=trust,
    )
    resolve((), coverage, "compare")
    fits = cross_fits(study, confounded)
    return compare_study(study, fits, methods, SEED.checked(seed), Progress(progress, cancel))


def fit_study(
    study: Study,
    method: str,
    settings: Settings,
    confounded: str,
    seed: int,
    progress: Progress = SILENT,
) -> FittedModel:
    split = 0.8 if method == "auto" else 0.0
    progress(0, "Screening the controls")
    fits = cross_fits(study, confounded)
    choice = named_or_chosen(fits, method, settings, SEED.checked(seed), progress.part(0, split))
    progress(split, "Fitting")
    corrector = fits.fitted(choice.recipe, progress.part(split, 1))
    progress(1, "Fitted")
    assumed = (
        ()
        if study.has_conditions
        else tuple(
            d for d in study.sources if not (len(study.pairs(d)[0]) or d in corrector.linked)
        )
    )
    description = Description(
        study.reference,
        choice.recipe.settings,
        choice.reason,
        study.control,
        assumed=assumed,
        pregnancies=study.pregnancies,
    )
    return FittedModel(corrector, description, study, choice.recipe, choice.fits)


def compare_study(
    study: Study,
    fits: CrossFits,
    methods: Sequence[str] | None,
    seed: int,
    progress: Progress = SILENT,
    known: Mapping[str, Recipe] | None = None,
) -> pd.DataFrame:
    """`known` holds recipes that `fits` may judge as they are; the others run at their defaults."""
    matches, _ = find_matches(fits.study, fits.confounded)
    if methods is None:
        size = min(map(match_size, matches.values()), default=0)
        suitable = [m for m in methods_for(fits.study.preparation.kind.name) if m.is_installed]
        methods = [
            "none",
            "auto",
            *(m.name for m in suitable if m.corrects and m.min_samples <= size),
        ]
    names, recipes = [methods] if isinstance(methods, str) else methods, dict(known or {})
    judging = fits
    for name in (name for name in names if name not in recipes):
        choice = named_or_chosen(fits, name, {}, seed, progress.part(0, 0.15))
        recipes[name] = choice.recipe
        if name == "auto":
            judging = choice.fits
    return Checker(judging, study).table(
        {name: recipes[name] for name in names}, progress.part(0.15, 1)
    )


def cross_fits(study: Study, confounded: str) -> CrossFits:
    screening = screen(study)
    lens = lens_for(screening.study, study.inputs)
    return CrossFits(screening, lens, CONFOUNDED.checked(confounded))


def _coverage_options(gc: pd.Series | None, keywords: dict[str, Any]) -> CoverageOptions:
    """They are taken out of `keywords`."""
    options = {f.name: keywords.pop(f.name) for f in fields(CoverageOptions) if f.name in keywords}
    return CoverageOptions(gc=gc, **options)
