"""The public `fit` and `compare`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from threading import Event
from typing import Any

import pandas as pd

from ..correction.corrector import Recipe
from ..data.matching import find_matches, match_size, overridden_domains
from ..data.profiles import TableLike
from ..data.study import Study, make_study
from ..evaluation.checking import compared
from ..evaluation.trial import Trial
from ..methods import methods_for
from ..model.model_file import Description
from ..options import STUDY_KEYWORDS
from ..parameters import Settings, resolve
from ..progress import Report, watched
from ..scoring.cancer_score import domains_with_controls
from .auto import named_or_chosen
from .study_model import StudyModel


def fit(
    tables: Mapping[str, TableLike],
    reference: str | None = None,
    method: str = "auto",
    *,
    progress: Report | None = None,
    cancel: Event | None = None,
    **keywords: Any,
) -> StudyModel:
    """Learn to correct every domain toward the reference.

    Parameters
    ----------
    tables : dict of DataFrame or Profiles
        Samples by features, by the name of their domain.
    reference : str, optional
        The domain to correct toward. By default the first, if it has controls or pairs.
    method : str
        "auto", or one that `cfdna-bridge methods` lists. Its settings are keywords too.
    kind : str, optional
        "coverage", "lengths", "motifs", "fraction", "positive" or "real"; by default inferred.
    samples : DataFrame, optional
        The sample sheet, indexed by id.
    control : str or list of str, default "control"
        The conditions that mark controls.
    condition : str, optional
        The sheet's column of conditions, if it has another name; "" if there is none.
    covariates : list of str, optional
        Columns whose effect is not learned as protocol, beside age and sex. `[]` is none at all.
    trust : list of str
        Ids to learn from, however odd they look. Other odd controls and pairs are set aside.
    pair_by_id : bool, default False
        Equal ids in two domains are replicates.
    pregnancies : bool, default False
        Read the samples as pregnancies. The model remembers this, as it does where the sheet marks
        most samples as such.
    confounded : {"stop", "keep", "override"}
        For a domain with neither comparable controls nor pairs: raise `ConfoundingError`, keep it
        uncorrected, or treat its samples as comparable with the controls.
    gc, mappability : Series, optional
        By bin, as from `read_annotation`.
    blacklist : DataFrame, optional
        Regions whose bins are dropped, as from `read_blacklist`.
    min_mappability : float, default 0.8
    smooth : int, default 1
        Average each bin of coverage over this many neighbours.
    bin_size : int, optional
        Merge coverage into bins of this many bp.
    seed : int, default 0
        For methods that draw at random.
    progress : callable, optional
        Gets a rising fraction and a message.
    cancel : threading.Event, optional
        Setting it raises `Cancelled`.

    Returns
    -------
    Model
        Until it is saved and loaded, it also holds the study, and `set_aside`.

    Examples
    --------
    >>> simulated = cfdna_core.simulate("coverage")
    >>> model = cfdna_core.fit(simulated.tables, "old", samples=simulated.samples)
    >>> model.verdict.grade
    'good'
    >>> corrected = model.apply(simulated.tables["new"], "new")
    """
    settings = _settings_out_of(keywords)
    with watched(progress, cancel):
        return fit_study(make_study(tables, reference, **keywords), method, settings)


def compare(
    tables: Mapping[str, TableLike],
    reference: str | None = None,
    methods: Sequence[str] | None = None,
    *,
    progress: Report | None = None,
    cancel: Event | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """Score several methods on the same held-out samples.

    Parameters
    ----------
    methods : list of str, optional
        Each runs at its defaults. By default "none", "auto" and all that suit the data.
    tables, reference, progress, cancel, **keywords
        As for `fit`, but without a method's settings.

    Returns
    -------
    DataFrame
        A row per method, with its held-out scores, its `grade` and its `verdict`.

    Examples
    --------
    >>> simulated = cfdna_core.simulate("positive")
    >>> scores = cfdna_core.compare(simulated.tables, methods=["none", "combat"])
    >>> scores["bias_removed"].idxmax()
    'combat'
    """
    resolve((), _settings_out_of(keywords), "compare")
    with watched(progress, cancel):
        return compare_on(Trial.of(make_study(tables, reference, **keywords)), methods, {})


def fit_study(study: Study, method: str, settings: Settings) -> StudyModel:
    recipe, reason, trial = named_or_chosen(Trial.of(study), method, settings)
    corrector = trial.final(recipe)
    unlabelled, screened = () if study.has_conditions else study.sources, trial.screening.study
    assumed = [d for d in unlabelled if not (len(study.pairs(d)[0]) or d in corrector.linked)]
    assumed += [d for d in overridden_domains(screened) if d not in domains_with_controls(screened)]
    description = Description(
        study.reference,
        recipe.settings,
        reason,
        study.options.control,
        assumed=tuple(assumed),
        pregnancies=study.options.pregnancies,
    )
    return StudyModel(corrector, description, study, recipe, trial)


def compare_on(
    trial: Trial, methods: Sequence[str] | None, known: dict[str, Recipe]
) -> pd.DataFrame:
    """`known` holds recipes that the trial may judge as they are. Others run at their defaults."""
    study = trial.screening.study
    size = min(map(match_size, find_matches(study)[0].values()), default=0)
    if methods is None:
        suitable = [m for m in methods_for(study.preparation.kind.name) if m.is_installed]
        methods = [
            "none",
            "auto",
            *(m.name for m in suitable if m.corrects and m.min_samples <= size),
        ]
    names, recipes = [methods] if isinstance(methods, str) else methods, dict(known)
    for name in (name for name in names if name not in recipes):
        recipes[name], _, trial = named_or_chosen(trial, name, {})
    return compared(trial, {name: recipes[name] for name in names})


def _settings_out_of(keywords: dict[str, Any]) -> Settings:
    return {name: keywords.pop(name) for name in list(keywords) if name not in STUDY_KEYWORDS}
