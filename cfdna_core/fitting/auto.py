"""Choosing a method from held-out scores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import progress
from ..correction.corrector import Recipe
from ..data.matching import find_matches, match_people, match_size
from ..data.space import Space
from ..errors import counted
from ..evaluation.evidence import Evidence, standard_error
from ..evaluation.judging import biology_of
from ..evaluation.trial import Trial
from ..methods import METHODS, methods_for
from ..numerics.influence import MIN_PEOPLE
from ..parameters import Settings, resolve

SUMMARY = (
    "Try the suitable methods on held-out samples, and take the one that removes the most bias "
    "without costing tumour signal, or none if no correction would help."
)
MIN_TO_CHOOSE = 15  # three folds of five a side; with fewer, the winner would be chance
CLEARLY_LESS_BIAS = 0.05  # of the squared offset: less is not worth a less trusted method
MOST_OFFSET_LEFT = 0.9  # removing under a tenth is not worth the error of an estimate
SAME_DISTORTION = 0.02  # of the planted change: a fifth of what the verdict tolerates


class Choice(NamedTuple):
    recipe: Recipe
    reason: str
    trial: Trial  # on whose folds the recipe can be judged without flattering it


@dataclass(frozen=True)
class Contender:
    """A method's `Candidate`, as a recipe for this study."""

    recipe: Recipe
    label: str
    is_safe_untried: bool

    def leaving(self, alone: dict[str, str]) -> Recipe:
        return replace(self.recipe, leave_alone=dict(alone))


def contenders_for(space: Space) -> list[Contender]:
    """What the methods declare, in order of trust."""
    kind = space.kind.name
    declared = [(each, method) for method in methods_for(kind) for each in method.candidates]
    return [
        Contender(
            Recipe.named(method.name, kind, each.settings),
            f"{method_title(method.name)} {each.label}".strip(),
            each.is_safe_untried,
        )
        for each, method in sorted(declared, key=lambda pair: pair[0].place)
        if each.suits(space)
    ]


def choose(trial: Trial) -> Choice:
    study, space = trial.screening.study, trial.lens.space
    nothing = Recipe.named("none", space.kind.name, {})
    if not study.sources:
        return Choice(nothing, "", trial)
    _, alone = find_matches(study)
    donors = {d: match_people(trial.study, d, match) for d, match in trial.matches.items()}
    few = [domain for domain, count in donors.items() if count < MIN_PEOPLE]
    for domain in donors:
        progress.tell(0, "Looking for a bias")
        if not trial.sides[domain].differs:
            alone[domain] = (
                f"comparable samples from {counted(donors[domain], 'donor')} cannot show a bias"
                if domain in few
                else "it differs from the reference no more than chance explains"
            )
    biased = [domain for domain in donors if domain not in alone]
    large = [
        d for d in biased if d in trial.domains and match_size(trial.matches[d]) >= MIN_TO_CHOOSE
    ]
    contenders = contenders_for(space)
    safe = [each for each in contenders if each.is_safe_untried]

    checked: dict[str, Evidence] = {}
    only_few = set(biased) <= set(few)
    winner: Contender | None = next(
        x for x in safe if x.recipe.method.uses_few_pairs or not only_few
    )
    if large:
        winner, checked = _best(trial, large, contenders, alone)
    if winner is None:
        alone |= dict.fromkeys(biased, "no method removes its bias and keeps a planted change")
    else:
        if not winner.recipe.method.uses_few_pairs:
            title = method_title(winner.recipe.method.name)
            why = f"{title}, which suits the others, needs {MIN_PEOPLE} people"
            alone |= {domain: why for domain in few if domain in biased}
        # The first contender wins by default. A later one won by doing well on these very folds,
        # and must now hold on those of the verdict.
        if large and winner is not contenders[0]:
            trial, checked = trial.dealt_again(), {}
        left = [domain for domain in biased if domain not in checked and domain not in alone]
        checked |= trial.evidence(winner.leaving(alone), left, thorough=False)
        for domain, evidence in checked.items():
            if not _helps(evidence) or _damages(evidence, space):
                alone[domain] = "on held-out samples, correcting it does not clearly help"
        if set(biased) - alone.keys():
            return Choice(winner.leaving(alone), _reason(winner.label, bool(large)), trial)
    if study.links:  # their pairs correct them, whatever the method
        reason = "Only the domains that replicate pairs link to another are corrected."
        return Choice(safe[0].leaving(alone), reason, trial)
    reasons = "; ".join(f"'{domain}': {why}" for domain, why in alone.items())
    return Choice(
        replace(nothing, leave_alone=alone), f"Auto corrected nothing ({reasons}).", trial
    )


def _best(
    trial: Trial, domains: list[str], contenders: list[Contender], alone: dict[str, str]
) -> tuple[Contender | None, dict[str, Evidence]]:
    best = None
    for contender in progress.steps(contenders, "Trying the methods"):
        evidence = trial.evidence(contender.leaving(alone), domains, thorough=False)
        if not evidence:  # a few donors fill whole folds, so nothing could be scored
            return contender, evidence
        if any(_damages(each, trial.lens.space) for each in evidence.values()):
            continue
        if best is None or _clearly_better(evidence, best[1]):
            best = contender, evidence
            if _is_unbeatable(evidence):
                break
    return best or (None, {})


def _damages(evidence: Evidence, space: Space) -> bool:
    return biology_of(evidence, space) in ("lost", "distorted")


def _is_unbeatable(evidence: dict[str, Evidence]) -> bool:
    """Whether even a rival that left no bias at all would not be clearly better."""
    folds = _pooled(evidence)
    is_little = _bias_left(folds).mean() <= CLEARLY_LESS_BIAS * folds["offset_before"].mean()
    return bool(is_little) and all(map(_helps, evidence.values()))


def _pooled(evidence: dict[str, Evidence]) -> pd.DataFrame:
    return pd.concat([each.folds for each in evidence.values()], ignore_index=True)


def _bias_left(folds: pd.DataFrame) -> pd.Series:
    """Fixed and variable."""
    return folds["offset_after"] + folds["excess_variance"]


def _helps(evidence: Evidence) -> bool:
    return evidence.telling_offset_left.value < MOST_OFFSET_LEFT


def _clearly_better(rival: dict[str, Evidence], leader: dict[str, Evidence]) -> bool:
    """It helps more domains, or leaves less bias, fixed and variable, by two standard errors
    with no more distortion."""
    if more := sum(map(_helps, rival.values())) - sum(map(_helps, leader.values())):
        return more > 0
    theirs, ours = _pooled(rival), _pooled(leader)
    gain = _bias_left(ours) - _bias_left(theirs)
    margin = max(2 * standard_error(gain), CLEARLY_LESS_BIAS * ours["offset_before"].mean())
    distortion = np.mean(
        [rival[d].worst.error.mean() - leader[d].worst.error.mean() for d in rival]
    )
    return bool(gain.mean() > margin and distortion <= SAME_DISTORTION)


def _reason(label: str, was_compared: bool) -> str:
    if not was_compared:
        return (
            f"Auto chose {label}, the simplest safe method, because the cohort is too small to "
            f"choose by cross-validation (it takes {MIN_TO_CHOOSE} controls or pairs per domain)."
        )
    return f"Auto chose {label}, since no other method did clearly better on held-out samples."


def named_or_chosen(trial: Trial, method: str, settings: Settings) -> Choice:
    """The recipe for a method's name, `auto` included."""
    if method != "auto":
        return Choice(Recipe.named(method, trial.lens.space.kind.name, settings), "", trial)
    resolve((), settings, "auto")
    return choose(trial)


def method_title(name: str) -> str:
    """What people call a method, `auto` included."""
    if name == "auto":
        return "Auto"
    return (METHODS[name].title if name in METHODS else "") or name
