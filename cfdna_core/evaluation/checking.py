"""The verdict on one recipe, and the held-out scores of several."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import parallel
from ..correction.corrector import Corrector, Recipe
from ..data import covariates, screening
from ..data.matching import MIN_TO_CHECK, is_overridden, match_people, match_size
from ..data.study import Study
from ..data.thinning import MOST_CONTROLS
from ..errors import InputError, counted
from ..model.verdict import DomainVerdict, Verdict, unchecked
from . import metrics
from .evidence import Evidence
from .judging import judge
from .pairs import Pairing
from .qq import QQ, qq
from .sides import PERMUTATIONS, Sides
from .trial import MIN_DONORS, Trial

STAGES = ("before", "after")
OVERRIDDEN = (
    "The check for confounding was overridden: what sets these people apart is treated as "
    "protocol, and may have been removed."
)


@dataclass(frozen=True, eq=False)
class Check:
    """`qq` and `pairing` are by domain, then by stage. `scores` has a row for each of both."""

    verdict: Verdict
    scores: pd.DataFrame
    qq: dict[str, dict[str, QQ]]
    pairing: dict[str, dict[str, Pairing]]


def check(
    trial: Trial, recipe: Recipe, after: dict[str, Evidence], corrector: Corrector, whole: Study
) -> Check:
    """`whole` is the study with whoever was set aside."""
    rows, curves, pairings = [], {}, dict[str, dict[str, Pairing]]()
    for domain in whole.sources:
        if domain not in after:
            if domain in trial.sides:
                curves[domain] = _qq_on_fitted_samples(trial.sides[domain], corrector)
            continue
        for stage, each in zip(STAGES, (trial.uncorrected[domain], after[domain])):
            labels = {"domain": domain, "stage": stage}
            rows.append(labels | metrics.with_intervals(each))
            curves.setdefault(domain, {})[stage] = each.qq
            if each.pairing:
                pairings.setdefault(domain, {})[stage] = each.pairing
    remarks = tuple(_remarks(trial, corrector, whole))
    verdict = replace(_verdict(trial, recipe, after), remarks=remarks)
    return Check(verdict, pd.DataFrame(rows), curves, pairings)


def compared(trial: Trial, recipes: dict[str, Recipe]) -> pd.DataFrame:
    """A `comparison_row` for each recipe."""
    if not trial.uncorrected:
        raise InputError(
            f"Comparing methods takes two domains with {MIN_TO_CHECK} controls or replicate "
            "pairs each, so that some can be held out. Add samples, or correct without comparing."
        )

    def row(recipe: Recipe) -> dict[str, Any]:
        evidence = trial.thorough_evidence(recipe)
        scores = pd.DataFrame(map(metrics.with_intervals, evidence.values()), list(evidence))
        return comparison_row(recipe, _verdict(trial, recipe, evidence), scores)

    distinct = {recipe.key: recipe for recipe in recipes.values()}  # auto repeats another row
    at_once = all(recipe.method.is_thread_safe for recipe in recipes.values())
    found = parallel.each(row, list(distinct.values()), "Comparing the methods", at_once)
    rows = dict(zip(distinct, found))
    table = pd.DataFrame([rows[recipe.key] for recipe in recipes.values()], list(recipes))
    return table.rename_axis("method").dropna(axis=1, how="all")


def comparison_row(recipe: Recipe, verdict: Verdict, scores: pd.DataFrame) -> dict[str, Any]:
    """From the scores after correction, by domain. As in the answers, the bias and the planted
    change are the worst domain's; the other scores are means."""
    row = scores.mean(numeric_only=True)
    for start, domain in {"bias_": verdict.worst_bias, "signal_": verdict.worst_biology}.items():
        own = row.index[row.index.str.startswith(start)]
        row[own] = scores.reindex([domain])[own].iloc[0] if verdict.corrected else row[own]
    return row.to_dict() | {
        "grade": verdict.grade,
        "verdict": verdict.headline,
        "variant": recipe.method.variant_name(recipe.settings),
        "settings": json.dumps(recipe.method.changed(recipe.settings)),
    }


def _verdict(trial: Trial, recipe: Recipe, evidence: dict[str, Evidence]) -> Verdict:
    return Verdict(
        {
            d: _judged(trial, d, evidence[d]) if d in evidence else _unchecked(trial, d, recipe)
            for d in trial.study.sources
        }
    )


def _judged(trial: Trial, domain: str, evidence: Evidence) -> DomainVerdict:
    sides = trial.sides[domain]
    verdict = judge(evidence, trial.uncorrected[domain], sides.differs, trial.lens.space)
    if not verdict.is_corrected:
        return verdict
    odd = {(each.domain, each.code) for each in trial.screening.set_aside}
    verdict = replace(verdict, doubts_pairs=(domain, screening.PAIR) in odd)
    if not is_overridden(trial.study, domain, sides.match):
        return verdict
    # A planted change survives any offset, also one that has swallowed the disease.
    biology = "unchecked" if verdict.biology == "kept" else verdict.biology
    kept = () if biology == "unchecked" else verdict.kept
    return replace(verdict, biology=biology, kept=kept, details=(OVERRIDDEN, *verdict.details))


def _unchecked(trial: Trial, domain: str, recipe: Recipe) -> DomainVerdict:
    if domain in trial.study.links and recipe.corrects(domain):
        via = trial.study.links[domain]
        pairs = counted(len(trial.screening.study.pairs(domain, via)[0]), "replicate pair")
        return unchecked(
            f"It is corrected by the offset in its {pairs} with '{via}', and has too little in "
            "common with the reference to be checked against it.",
            True,
        )
    if domain not in trial.matches:
        return unchecked("It has neither comparable controls nor replicate pairs.", False)
    match, study = trial.matches[domain], trial.study
    size = counted(match_size(match), "comparable sample")
    donors = counted(match_people(study, domain, match), "donor")
    overridden = ""
    if is_overridden(study, domain, match):
        overridden = " The check for confounding was overridden."
    return unchecked(
        f"With {size} from {donors} in the smaller domain, there are too few to hold any out "
        f"(it takes {MIN_TO_CHECK} from {MIN_DONORS}), so the plots would flatter a "
        f"correction.{overridden}",
        recipe.corrects(domain),
    )


def _qq_on_fitted_samples(sides: Sides, corrector: Corrector) -> dict[str, QQ]:
    rng, curves = np.random.default_rng(sides.seed), {}
    for stage, fit in zip(STAGES, [None, corrector]):
        views = {domain: sides.through(fit, domain, slice(None)) for domain in sides.comparable}
        curves[stage] = qq(*sides.pooled(views), PERMUTATIONS, rng)
    return curves


def _remarks(trial: Trial, corrector: Corrector, whole: Study) -> list[str]:
    study, remarks = trial.screening.study, trial.screening.remarks(whole)
    if not study.sources:
        alone = "There is only one domain, so there is no bias to remove. Add another to bridge to."
        return [alone, *remarks]
    remarks += [*corrector.fitted.remarks, *covariates.imbalances(study)]
    if corrector.fitted.corrections and (names := covariates.design(study)[0]):
        remarks.append(f"The effects of {' and '.join(names)} were kept out of the correction.")
    if not study.has_conditions:
        remarks.append(
            "No conditions were given, so this rests on the domains holding comparable people."
        )
    if trial.study.size < study.size:
        remarks.append(f"The check uses at most {MOST_CONTROLS} controls of each domain.")
    return remarks + [
        f"In '{domain}', {' and '.join(left)} stay{'s' if len(left) == 1 else ''} "
        "uncorrected: that takes replicate pairs or controls of a stated sex."
        for domain in filter(corrector.corrects, study.sources)
        if (left := corrector.uncorrected_chromosomes(domain))
    ]
