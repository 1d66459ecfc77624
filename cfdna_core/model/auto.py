"""Choosing a method from held-out scores."""

from __future__ import annotations

from dataclasses import dataclass, replace

import pandas as pd

from ..data.matching import MIN_PEOPLE, find_matches, match_people, match_size
from ..data.study import Study
from ..errors import counted
from ..evaluation.scores import offset_left, standard_error
from ..evaluation.trial import Evidence, Trial, trial_for
from ..evaluation.verdict import biology_of
from ..parameters import Settings, resolve
from ..progress import SILENT, Progress
from .corrector import Recipe, recipe_for

SUMMARY = (
    "Try the suitable methods on held-out samples, and take the one that removes the most bias "
    "without costing tumour signal, or none if no correction would help."
)
MIN_TO_CHOOSE = 15
CLEARLY_LESS_BIAS = 0.05  # of the squared offset before correction
MOST_OFFSET_LEFT = 0.9
SAME_DISTORTION = 0.02

OFFSET_ONLY = ("factor_transport", {"factors": 0, "rescale": "no"})


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    reason: str


def candidates(study: Study) -> list[tuple[str, Settings]]:
    """In order of trust: a later one must clearly beat an earlier one to replace it."""
    preparation = study.preparation
    general = [("factor_transport", {}), OFFSET_ONLY, ("combat", {}), ("center_scale", {})]
    if preparation.kind.name == "lengths" and preparation.features.lengths is not None:
        return [("sfnmf", {}), ("bnmf", {}), OFFSET_ONLY]
    if preparation.kind.name != "coverage":
        general.insert(1, ("factor_transport", {"rescale": "no"}))
    return general


def choose(study: Study, confounded: str, seed: int, progress: Progress = SILENT) -> Choice:
    def recipe(name: str, settings: Settings) -> Recipe:
        return recipe_for(name, study.preparation.kind.name, settings, confounded, seed)

    if not study.sources:
        return Choice(recipe("none", {}), "")
    _, alone = find_matches(study, confounded)
    trial = trial_for(study, confounded, seed)
    for domain, match in trial.matches.items():
        progress(0, "Looking for a bias")
        if (people := match_people(trial.study, domain, match)) < MIN_PEOPLE:
            alone[domain] = f"comparable samples from {counted(people, 'donor')} cannot show a bias"
        elif not trial.differs(domain):
            alone[domain] = "it differs from the reference no more than chance explains"
    biased = {domain: match for domain, match in trial.matches.items() if domain not in alone}
    large = {
        d: match
        for d, match in biased.items()
        if d in trial.domains and match_size(match) >= MIN_TO_CHOOSE
    }
    options = [replace(recipe(*each), leave_alone=dict(alone)) for each in candidates(study)]

    checked: dict[str, Evidence] = {}
    winner: Recipe | None = options[0] if options[0].method.has_signatures else recipe(*OFFSET_ONLY)
    if large:
        winner, checked = _best(replace(trial, matches=large), options, progress.part(0, 0.9))
    if winner is None:
        alone |= dict.fromkeys(biased, "no method removes its bias and keeps a planted change")
    else:
        winner = replace(winner, leave_alone=dict(alone))
        small = {domain: match for domain, match in biased.items() if domain not in large}
        checked |= replace(trial, matches=small).run(
            winner.refit, progress.part(0.9, 1), thorough=False
        )
        for domain, evidence in checked.items():
            if not _helps(evidence):
                alone[domain] = "on held-out samples, correcting it does not clearly help"
        if biased.keys() - alone.keys():
            return Choice(
                replace(winner, leave_alone=alone), _reason(winner, len(options) if large else 0)
            )
    reasons = "; ".join(f"'{domain}': {why}" for domain, why in alone.items())
    return Choice(replace(recipe("none", {}), leave_alone=alone), f"No correction ({reasons}).")


def _best(
    trial: Trial, options: list[Recipe], progress: Progress
) -> tuple[Recipe | None, dict[str, Evidence]]:
    best = None
    for option, part in progress.each(options, "Trying the methods"):
        evidence = trial.run(option.refit, part, thorough=False)
        if not evidence:  # a few donors fill whole folds, so nothing could be scored
            return option, evidence
        if any(biology_of(each, trial.lens.space) != "kept" for each in evidence.values()):
            continue
        if best is None or _clearly_better(evidence, best[1]):
            best = option, evidence
    return best or (None, {})


def _helps(evidence: Evidence) -> bool:
    return offset_left(evidence.folds) < MOST_OFFSET_LEFT


def _clearly_better(rival: dict[str, Evidence], leader: dict[str, Evidence]) -> bool:
    """It helps more domains, or leaves less bias, fixed and variable, by two standard errors
    with no more distortion."""
    if more := sum(map(_helps, rival.values())) - sum(map(_helps, leader.values())):
        return more > 0
    theirs, ours = (
        pd.concat([e.folds for e in side.values()], ignore_index=True) for side in (rival, leader)
    )
    gain = (ours - theirs)[["offset_after", "excess_variance"]].sum(axis=1)
    margin = max(2 * standard_error(gain), CLEARLY_LESS_BIAS * ours["offset_before"].mean())
    distortion = (theirs["signal_error"] - ours["signal_error"]).mean()
    return bool(gain.mean() > margin and distortion <= SAME_DISTORTION)


def _label(recipe: Recipe) -> str:
    if recipe.settings.get("factors") == 0:
        return "factor_transport with the offset only"
    rescaling = " without rescaling" if recipe.settings.get("rescale") == "no" else ""
    return recipe.method.name + rescaling


def _reason(winner: Recipe, tried: int) -> str:
    if not tried:
        return (
            f"Chose {_label(winner)}, the simplest safe method, because the cohort is too small to "
            f"choose by cross-validation (it takes {MIN_TO_CHOOSE} controls or pairs per domain)."
        )
    return (
        f"Chose {_label(winner)}, because on held-out samples it reduced the offset and kept a "
        f"planted change, and none of the {tried - 1} alternatives did clearly better without "
        "costing signal."
    )


def named_or_chosen(
    study: Study, method: str, settings: Settings, confounded: str, seed: int, progress: Progress
) -> Choice:
    """The recipe for a method's name, `auto` included."""
    if method != "auto":
        kind = study.preparation.kind.name
        return Choice(recipe_for(method, kind, settings, confounded, seed), "")
    resolve((), settings, "auto")
    return choose(study, confounded, seed, progress)
