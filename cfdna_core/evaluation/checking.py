"""The verdict on one recipe, and the held-out scores of several."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .. import parallel
from ..correction.corrector import Corrector, Recipe, sex_bins
from ..data import covariates, screening
from ..data.matching import MIN_TO_CHECK, is_overridden, match_for, match_people, match_size
from ..data.study import Study
from ..data.thinning import MOST_CONTROLS
from ..errors import InputError, counted
from ..model.cross_fits import CrossFits
from ..progress import SILENT, Progress
from . import metrics as scores
from .evidence import Evidence
from .qq import QQ, qq
from .replicates import Pairing
from .trial import MIN_DONORS, PERMUTATIONS, Trial, unchanged
from .verdict import Finding, Verdict, judge, unchecked

STAGES = ("before", "after")


@dataclass(frozen=True, eq=False)
class Check:
    """`qq` and `pairing` are by domain, then by stage. `scores` has a row for each of both."""

    verdict: Verdict
    scores: pd.DataFrame
    qq: dict[str, dict[str, QQ]]
    pairing: dict[str, dict[str, Pairing]]


@dataclass(frozen=True, eq=False)
class Checker:
    """Scores recipes on one set of folds."""

    fits: CrossFits
    whole: Study  # with whoever was set aside

    @property
    def study(self) -> Study:
        return self.fits.study

    @property
    def trial(self) -> Trial:
        return self.fits.trial

    def check(self, recipe: Recipe, corrector: Corrector, progress: Progress = SILENT) -> Check:
        progress(0, "Checking on unseen samples")
        after = self._evidence(recipe, progress.part(0.2, 1))
        stages = dict(zip(STAGES, (self.trial.uncorrected, after)))
        findings, rows, curves, pairing = {}, [], {}, {}
        for domain in self.study.sources:
            if domain in stages["after"]:
                evidence = {stage: stages[stage][domain] for stage in STAGES}
                findings[domain] = self._judge(
                    domain, evidence["after"], self.trial.differs(domain)
                )
                rows += [
                    {"domain": domain, "stage": stage}
                    | scores.scores_of(each)
                    | scores.intervals_of(each)
                    for stage, each in evidence.items()
                ]
                curves[domain] = {stage: each.qq for stage, each in evidence.items() if each.qq}
                if twins := {
                    stage: each.pairing for stage, each in evidence.items() if each.pairing
                }:
                    pairing[domain] = twins
            else:
                findings[domain] = self._unchecked(domain, corrector)
                if fitted := self._qq_on_fitted_samples(domain, corrector):
                    curves[domain] = fitted
        verdict = Verdict(findings, tuple(self._remarks(corrector)))
        return Check(verdict, pd.DataFrame(rows), curves, pairing)

    def table(self, recipes: dict[str, Recipe], progress: Progress = SILENT) -> pd.DataFrame:
        """A row of held-out scores per recipe, averaged over the domains, with its verdict."""
        if not self.trial.uncorrected:
            raise InputError(
                f"Comparing methods takes two domains with {MIN_TO_CHECK} controls or replicate "
                "pairs each, so that some can be held out. Add samples, or correct without "
                "comparing."
            )
        differs = {domain: self.trial.differs(domain) for domain in self.trial.uncorrected}
        distinct = {repr(recipe): recipe for recipe in recipes.values()}  # auto repeats another row
        found = parallel.each(
            lambda recipe: self._evidence(recipe, progress.quiet),
            list(distinct.values()),
            progress,
            "Comparing the methods",
            all(recipe.method.is_thread_safe for recipe in recipes.values()),
        )
        rows, by_recipe = {}, dict(zip(distinct, found))
        for name, recipe in recipes.items():
            evidence = by_recipe[repr(recipe)]
            findings = {
                domain: self._judge(domain, each, differs[domain])
                for domain, each in evidence.items()
            }
            verdict = Verdict(findings)
            words = {"grade": verdict.grade, "verdict": verdict.headline}
            rows[name] = scores.overall(evidence.values()).to_dict() | words
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
        return table.dropna(axis=1, how="all")

    def _evidence(self, recipe: Recipe, progress: Progress) -> dict[str, Evidence]:
        """A domain that is left alone has the very evidence that it had before."""
        corrected = [
            d for d in self.trial.domains if recipe.method.corrects and d not in recipe.leave_alone
        ]
        return self.trial.uncorrected | self.fits.tried(recipe, corrected, progress)

    def _judge(self, domain: str, evidence: Evidence, differs: bool) -> Finding:
        finding = judge(evidence, self.trial.uncorrected[domain], differs, self.trial.lens.space)
        odd = {(each.domain, each.code) for each in self.fits.screening.set_aside}
        if finding.is_corrected and (domain, screening.PAIR) in odd:
            finding = replace(finding, doubts_pairs=True)
        if not finding.is_corrected or not is_overridden(
            self.trial.study, domain, self.trial.matches[domain]
        ):
            return finding
        # A planted change survives any offset, also one that has swallowed the disease.
        warning = (
            "The check for confounding was overridden: what sets these people apart is "
            "treated as protocol, and may have been removed."
        )
        biology = "unchecked" if finding.biology == "kept" else finding.biology
        return replace(finding, biology=biology, details=(warning, *finding.details))

    def _unchecked(self, domain: str, corrector: Corrector) -> Finding:
        if domain in corrector.linked:
            via = self.study.links[domain]
            pairs = counted(len(self.study.pairs(domain, via)[0]), "replicate pair")
            return unchecked(
                f"It is corrected by the offset in its {pairs} with '{via}', and has too little in "
                "common with the reference to be checked against it.",
                True,
            )
        if domain not in self.trial.matches:
            return unchecked("It has neither comparable controls nor replicate pairs.", False)
        match, study = self.trial.matches[domain], self.trial.study
        size = counted(match_size(match), "comparable sample")
        donors = counted(match_people(study, domain, match), "donor")
        overridden = ""
        if is_overridden(study, domain, match):
            overridden = " The check for confounding was overridden."
        return unchecked(
            f"With {size} from {donors} in the smaller domain, there are too few to hold any out "
            f"(it takes {MIN_TO_CHECK} from {MIN_DONORS}), so the plots would flatter a "
            f"correction.{overridden}",
            domain not in corrector.uncorrected,
        )

    def _qq_on_fitted_samples(self, domain: str, corrector: Corrector) -> dict[str, QQ]:
        study = self.trial.study
        trial = replace(self.trial, matches={domain: match_for(study, domain, override=True)})
        if not match_size(trial.matches[domain]):
            return {}
        tables = {name: study.tables[name] for name in (domain, study.reference)}
        rng, curves = np.random.default_rng(trial.seed), {}
        for stage, correct in zip(STAGES, [unchanged, corrector.__call__]):
            views = {name: trial.view(correct(table, name), name) for name, table in tables.items()}
            curves[stage] = qq(*trial.comparable(domain, views), PERMUTATIONS, rng)
        return curves

    def _remarks(self, corrector: Corrector) -> list[str]:
        study, remarks = self.study, self.fits.screening.remarks(self.whole)
        if not study.sources:
            alone = (
                "There is only one domain, so there is no bias to remove. Add another to bridge to."
            )
            return [alone, *remarks]
        remarks += [*corrector.fitted.remarks, *covariates.imbalances(study)]
        if corrector.fitted.corrections and (names := covariates.design(study)[0]):
            remarks.append(f"The effects of {' and '.join(names)} were kept out of the correction.")
        if not study.has_conditions:
            remarks.append(
                "No conditions were given, so this rests on the domains holding comparable people."
            )
        if sum(map(len, self.trial.study.tables.values())) < sum(map(len, study.tables.values())):
            remarks.append(f"The check uses at most {MOST_CONTROLS} controls of each domain.")
        if sex_bins(study.preparation).any():
            remarks += [
                f"In '{domain}', {' and '.join(left)} stay{'s' if len(left) == 1 else ''} "
                "uncorrected: that takes replicate pairs or controls of a stated sex."
                for domain in corrector.fitted.corrections
                if domain != study.reference and (left := corrector.uncorrected_chromosomes(domain))
            ]
        return remarks
