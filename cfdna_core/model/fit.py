"""The public `fit` and `compare`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from threading import Event
from typing import Any

import pandas as pd

from ..data.lens import lens_for
from ..data.matching import CONFOUNDED, find_matches, match_size
from ..data.planning import CoverageOptions
from ..data.profiles import TableLike
from ..data.study import Study, make_study
from ..methods import methods_for
from ..parameters import Parameter, Settings, resolve
from ..progress import SILENT, Progress, Report
from .auto import named_or_chosen
from .checking import Checker
from .corrector import Recipe
from .cross_fits import CrossFits
from .fitted import FittedModel
from .model_file import Description

SEED = Parameter("seed", int, 0, "The same seed gives the same result.", 0, 2**32 - 1)


def fit(
    tables: Mapping[str, TableLike],
    reference: str | None = None,
    method: str = "auto",
    *,
    kind: str | None = None,
    samples: pd.DataFrame | None = None,
    gc: pd.Series | None = None,
    control: str = "control",
    confounded: str = "stop",
    pair_by_id: bool = False,
    seed: int = 0,
    progress: Report | None = None,
    cancel: Event | None = None,
    **settings: Any,
) -> FittedModel:
    """Learn to correct every domain of `tables` toward `reference` (by default, the first).

    `samples` is the sheet, indexed by id; `control` is its condition that marks controls.
    `confounded` says what happens to a domain with neither controls nor replicate pairs: "stop",
    "keep" (uncorrected) or "override". `pair_by_id` takes equal ids for replicates. `settings`
    are the method's hyperparameters, and for coverage `mappability`, `min_mappability`,
    `blacklist`, `smooth` and `bin_size`. Setting `cancel` raises `Cancelled`.
    """
    study = _study(tables, reference, kind, samples, gc, control, pair_by_id, settings)
    return fit_study(study, method, settings, confounded, seed, Progress(progress, cancel))


def compare(
    tables: Mapping[str, TableLike],
    reference: str | None = None,
    methods: Sequence[str] | None = None,
    *,
    kind: str | None = None,
    samples: pd.DataFrame | None = None,
    gc: pd.Series | None = None,
    control: str = "control",
    confounded: str = "stop",
    pair_by_id: bool = False,
    seed: int = 0,
    progress: Report | None = None,
    cancel: Event | None = None,
    **coverage: Any,
) -> pd.DataFrame:
    """Held-out scores, a row per method: by default `auto` and all that suit the data.

    The other arguments are those of `fit`.
    """
    study = _study(tables, reference, kind, samples, gc, control, pair_by_id, coverage)
    resolve((), coverage, "compare")
    return compare_study(_cross_fits(study, confounded, seed), methods, Progress(progress, cancel))


def fit_study(
    study: Study,
    method: str,
    settings: Settings,
    confounded: str,
    seed: int,
    progress: Progress = SILENT,
) -> FittedModel:
    split = 0.8 if method == "auto" else 0.0
    fits = _cross_fits(study, confounded, seed)
    choice = named_or_chosen(fits, method, settings, progress.part(0, split))
    corrector = choice.recipe.fit(study, progress.part(split, 1), fits.lens)
    progress(1, "Fitted")
    description = Description(study.reference, choice.recipe.settings, choice.reason, study.control)
    return FittedModel(corrector, description, choice.recipe, choice.fits)


def compare_study(
    fits: CrossFits,
    methods: Sequence[str] | None,
    progress: Progress = SILENT,
    known: Mapping[str, Recipe] | None = None,
) -> pd.DataFrame:
    """`known` holds recipes that `fits` may judge as they are; the others run at their defaults."""
    matches, _ = find_matches(fits.study, fits.confounded)
    if methods is None:
        size = min(map(match_size, matches.values()), default=0)
        suitable = methods_for(fits.study.preparation.kind.name)
        methods = [
            "none",
            "auto",
            *(m.name for m in suitable if m.corrects and m.min_samples <= size),
        ]
    names, recipes = [methods] if isinstance(methods, str) else methods, dict(known or {})
    judging = fits
    for name in (name for name in names if name not in recipes):
        choice = named_or_chosen(fits, name, {}, progress.part(0, 0.15))
        recipes[name] = choice.recipe
        if name == "auto":
            judging = choice.fits
    return Checker(judging).table({name: recipes[name] for name in names}, progress.part(0.15, 1))


def _cross_fits(study: Study, confounded: str, seed: int) -> CrossFits:
    return CrossFits(study, lens_for(study), CONFOUNDED.checked(confounded), SEED.checked(seed))


def _study(
    tables: Mapping[str, TableLike],
    reference: str | None,
    kind: str | None,
    samples: pd.DataFrame | None,
    gc: pd.Series | None,
    control: str,
    pair_by_id: bool,
    keywords: dict[str, Any],
) -> Study:
    """The options for coverage are taken out of `keywords`."""
    options = {f.name: keywords.pop(f.name) for f in fields(CoverageOptions) if f.name in keywords}
    coverage = CoverageOptions(gc=gc, **options)
    return make_study(
        tables,
        reference,
        kind=kind,
        samples=samples,
        control=control,
        pair_by_id=pair_by_id,
        coverage=coverage,
    )
