"""Cross-validation: a correction is refitted in each fold and scored on the samples left out."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import parallel
from ..data.covariates import adjusted
from ..data.lens import Lens, centre_of
from ..data.matching import MIN_TO_CHECK, Match, match_for, match_people, match_size
from ..data.study import Correct, Rows, Study
from ..data.thinning import thinned
from ..lazy import cached_property
from ..numerics.influence import MIN_PEOPLE
from ..numerics.shrinkage import pair_evidence
from ..progress import SILENT, Progress
from . import case_auc, two_sample
from . import signals as planting
from .bias_test import domains_differ
from .chance import chance_limits
from .evidence import Evidence, Survival
from .qq import QQ, on_one_band, qq
from .replicates import pairing
from .scale import Scale

MIN_DONORS = 5  # two folds of two people, and one to spare
DRAWS = 200  # of the people, behind an interval: ten then lie beyond each end
PERMUTATIONS = 100  # relabellings behind a Q-Q band: two or three fall outside on each side
# For each fold. On wide profiles a few copies measure a change as well, and the folds take turns.
MOST_PLANTED_CELLS, FEWEST_COPIES = 30_000, 5
# Comparable samples -> folds and repeats. A fold needs four a side for its scores to mean much,
# and the repeats make up for the few folds of a small study.
DEALINGS = {60: (5, 1), 12: (3, 2), 0: (2, 3)}

FitWithout = Callable[[Rows], Correct]  # the correction that is learned without these rows


class _Bias(NamedTuple):
    offset: np.ndarray  # squared, for each draw of the people
    own_scatter: float
    reference_scatter: float


class _Scored(NamedTuple):
    """One domain's results in one fold."""

    fold: int
    row: dict[str, float]
    offsets: np.ndarray
    curve: QQ | None


@dataclass(frozen=True, eq=False)
class Trial:
    """One set of folds, on which any number of corrections can be scored alike."""

    study: Study
    matches: dict[str, Match]
    covariates: dict[str, np.ndarray]  # their effect is already out of `study`
    lens: Lens
    seed: int
    _differs: dict[str, bool] = field(default_factory=dict)
    _before: dict[str, list[_Bias | None]] = field(default_factory=dict)  # by fold
    _survived: dict[tuple[str, Correct], list[Survival]] = field(default_factory=dict)

    @cached_property
    def domains(self) -> list[str]:
        """The domains large enough to score."""
        return [
            d
            for d, match in self.matches.items()
            if match_size(match) >= MIN_TO_CHECK
            and match_people(self.study, d, match) >= MIN_DONORS
        ]

    @cached_property
    def dealings(self) -> list[list[Rows]]:
        """Each is a full set of folds. There are none if no domain is large enough."""
        if not self.domains:
            return []
        smallest = min(match_size(self.matches[domain]) for domain in self.domains)
        count, repeats = next(plan for least, plan in DEALINGS.items() if smallest >= least)
        seeds = range(self.seed, self.seed + 2 * repeats, 2)  # seed + 1 is another trial's
        return [self.study.folds(count, seed) for seed in seeds]

    @cached_property
    def folds(self) -> list[Rows]:
        return [fold for dealing in self.dealings for fold in dealing]

    def differs(self, domain: str) -> bool:
        """Whether the uncorrected domain differs from the reference by more than chance."""
        if domain not in self._differs:
            self._differs[domain] = self._test_for_bias(domain)
        return self._differs[domain]

    def _test_for_bias(self, domain: str) -> bool:
        match, views, names = (
            self.matches[domain],
            self._views,
            (domain, self.study.reference),
        )
        if len(match.paired_source):
            free = self.lens.space.to_centred_free
            own, theirs = (
                views[domain][match.paired_source],
                views[names[1]][match.paired_reference],
            )
            controls = [free(views[name][self.study.is_control(name)]) for name in names]
            if pair_evidence(free(own) - free(theirs), controls).is_clear:
                return True
        if match_people(self.study, domain, match) < MIN_PEOPLE:
            return False
        rows = list(zip(names, (match.source, match.reference)))
        values, people, covariates = (
            np.concatenate([each[name][some] for name, some in rows])
            for each in (views, self.study.people, self.covariates)
        )
        return domains_differ(
            values, np.arange(len(values)) < len(match.source), people, covariates
        )

    def run(
        self,
        fit_without: FitWithout,
        final: Correct,
        domains: Collection[str],
        progress: Progress = SILENT,
        thorough: bool = True,
        at_once: bool = True,
    ) -> dict[str, Evidence]:
        """Score a correction. Choosing between methods needs only the quick scores.

        A planted change needs no holding out, so it goes through the `final` fit: that is what
        patients will meet, and it may have learned more than a fold's fit.
        """
        if not (domains := [domain for domain in self.domains if domain in domains]):
            return {}
        involved, folds = [self.study.reference, *domains], self.folds
        for domain in (domain for domain in domains if domain not in self._before):
            self._before[domain] = [self._bias_before(domain, held_out) for held_out in folds]

        def correct_fold(held_out: Rows) -> dict[str, np.ndarray]:
            correct = fit_without(held_out)
            return {d: self._through(correct, d, self._views[d][held_out[d]]) for d in involved}

        message = "Checking on unseen samples"
        corrected = parallel.each(correct_fold, folds, progress.part(0, 0.6), message, at_once)
        unseen = {domain: self._views[domain].copy() for domain in involved}
        for held_out, views in zip(folds, corrected):
            for domain in involved:
                unseen[domain][held_out[domain]] = views[domain]

        def evidence(domain: str) -> Evidence | None:
            score = partial(self._score_fold, domain, corrected, fit_without, thorough)
            scored = [x for x in parallel.each(score, range(len(folds)), at_once=at_once) if x]
            return self._evidence(domain, scored, unseen, final, at_once) if scored else None

        found = parallel.each(evidence, domains, progress.part(0.6, 1), message, at_once)
        return {domain: each for domain, each in zip(domains, found) if each}

    @cached_property
    def uncorrected(self) -> dict[str, Evidence]:
        return self.run(lambda held_out: unchanged, unchanged, self.domains)

    def view(self, prepared: pd.DataFrame, domain: str) -> np.ndarray:
        return self.lens.see(prepared, self._centres[domain])

    def comparable(
        self, domain: str, views: dict[str, np.ndarray], among: Rows | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Standardised profiles of both sides, which of them are the source's, and relatives.
        `views` hold the rows of `among`, or else all."""
        match, values, groups = self.matches[domain], [], []
        for name, rows in ((domain, match.source), (self.study.reference, match.reference)):
            places = rows
            if among is not None:
                rows = rows[among[name][rows]]
                places = among[name].cumsum()[rows] - 1
            values.append(views[name][places])
            groups.append(self.study.people[name][rows])
        is_source = np.repeat([True, False], [len(rows) for rows in values])
        return (
            self._scales[domain].standardised(np.vstack(values)),
            is_source,
            np.concatenate(groups),
        )

    @cached_property
    def _centres(self) -> dict[str, np.ndarray]:
        return {domain: centre_of(self.study, domain) for domain in self.study.tables}

    @cached_property
    def _views(self) -> dict[str, np.ndarray]:
        return {domain: self.view(table, domain) for domain, table in self.study.tables.items()}

    @cached_property
    def _scales(self) -> dict[str, Scale]:
        profiles, reference = self._views, self._views[self.study.reference]
        return {
            domain: Scale.of(
                profiles[domain][match.source], reference[match.reference], self.lens.space
            )
            for domain, match in self.matches.items()
        }

    def _through(self, correct: Correct, domain: str, views: np.ndarray) -> np.ndarray:
        """Corrected with their gaps filled. A gap left open would show the uncorrected filling."""
        if not len(views) or correct is unchanged:
            return views
        lens, centre = self.lens, self._centres[domain]
        values = np.tile(centre, (len(views), 1))
        values[:, lens.fitted] = views * lens.view(centre[None])[1]
        return self.view(correct(pd.DataFrame(values, copy=False), domain), domain)

    @cached_property
    def _draws(self) -> np.ndarray:
        """Weights of the people: even in the first row, and a Bayesian bootstrap in the others."""
        people = max(codes.max() for codes in self.study.people.values()) + 1
        known = np.unique(np.concatenate(list(self.study.people.values())))
        weights = np.ones((DRAWS + 1, people), np.float32)
        weights[1:, known] = np.random.default_rng(self.seed).exponential(size=(DRAWS, len(known)))
        return weights

    @cached_property
    def _plantings(self) -> dict[str, list[planting.Planting]]:
        study, views, found = self.study, self._views, {}
        for domain in self.domains:
            match, names = self.matches[domain], (domain, study.reference)
            cases = [(views[d][study.is_case(d)], views[d][study.is_control(d)]) for d in names]
            own, theirs = views[domain][match.source], views[study.reference][match.reference]
            found[domain] = planting.plantings(self.lens.space, own, cases, theirs)
        return found

    def _bias_before(self, domain: str, held_out: Rows) -> _Bias | None:
        """None where the fold has too few of either side."""
        views = {d: self._views[d][held_out[d]] for d in (domain, self.study.reference)}
        sample = self.comparable(domain, views, held_out)
        return self._bias(domain, *sample) if min(sample[1].sum(), (~sample[1]).sum()) > 1 else None

    def _bias(
        self, domain: str, values: np.ndarray, is_source: np.ndarray, group: np.ndarray
    ) -> _Bias:
        scale, weights = self._scales[domain], self._draws[:, group].astype(float)
        offset = two_sample.squared_offset(scale.gram(values), is_source, group, weights)
        return _Bias(offset, scale.scatter(values[is_source]), scale.scatter(values[~is_source]))

    def _score_fold(
        self,
        domain: str,
        corrected: list[dict[str, np.ndarray]],
        fit_without: FitWithout,
        thorough: bool,
        number: int,
    ) -> _Scored | None:
        if (before := self._before[domain][number]) is None:
            return None
        sample = self.comparable(domain, corrected[number], self.folds[number])
        after, curve = self._bias(domain, *sample), None
        own, theirs, earlier = after.own_scatter, after.reference_scatter, before[1:]
        row = {
            "offset_before": before.offset[0],
            "offset_after": after.offset[0],
            "excess_variance": max(own**2 - theirs**2, 0),
            "noise_added": own / max(*earlier, 1e-12),
            "spread_kept": own / max(min(*earlier, theirs), 1e-12),
        }
        if thorough:
            rng = np.random.default_rng([self.seed, number])
            curve = qq(*sample, PERMUTATIONS // len(self.folds), rng)
            row["domain_auc"] = two_sample.domain_auc(
                self._scales[domain].gram(sample[0]), *sample[1:]
            )
            held_out, has_cases = self.folds[number], self.study.is_case(domain).any()
            row["case_auc"] = (
                self._case_auc(domain, fit_without(held_out), held_out) if has_cases else np.nan
            )
        return _Scored(number, row, np.array([before.offset, after.offset]), curve)

    def _survivals(
        self, domain: str, correct: Correct, folds: list[Rows], at_once: bool
    ) -> list[Survival]:
        """Each change is planted in each fold's controls."""
        space, source, plantings = (
            self.lens.space,
            self.matches[domain].source,
            self._plantings[domain],
        )
        weights = self._feature_weights[domain]

        copies = int(np.clip(MOST_PLANTED_CELLS // len(weights), FEWEST_COPIES, planting.COPIES))

        def in_fold(number: int) -> list[tuple[float, float]]:
            if correct is unchanged:
                return [(1.0, 0.0)] * len(plantings)
            plain = self._views[domain][np.resize(source[folds[number][domain][source]], copies)]
            changed = [
                planting.planted_in(space, plain, np.roll(each.changes, -number * copies, axis=0))
                for each in plantings
            ]
            through = self._through(correct, domain, np.vstack([plain, *changed]))
            corrected, *found = np.split(through, 1 + len(changed))
            return [
                planting.survival(space, (plain, before), (corrected, after), weights)
                for before, after in zip(changed, found)
            ]

        if (domain, correct) not in self._survived:  # auto has often asked already
            by_planting = np.transpose(
                parallel.each(in_fold, range(len(folds)), at_once=at_once), (1, 2, 0)
            )
            self._survived[domain, correct] = [
                Survival(each.name, each.is_from_cases, pd.Series(kept), pd.Series(error))
                for each, (kept, error) in zip(plantings, by_planting)
            ]
        return self._survived[domain, correct]

    @cached_property
    def _feature_weights(self) -> dict[str, np.ndarray]:
        return {
            d: planting.feature_weights(self.lens.space, self._views[d][self.matches[d].source])
            for d in self.domains
        }

    def _case_auc(self, domain: str, correct: Correct, held_out: Rows) -> float:
        """Everybody goes through the fold's fit. Corrected by other folds' fits, those whom the
        detector learns from would carry something of those that it is tested on."""
        study, space = self.study, self.lens.space
        has_dosage = space.is_ordered and space.kind.name == "coverage"
        rows = {}
        for name in [domain] if has_dosage else [domain, study.reference]:
            known = study.is_case(name) | study.is_control(name)
            if has_dosage:  # which needs only some controls to compare with
                others = study.is_control(name) & ~held_out[name]
                known &= held_out[name] | (others & (others.cumsum() <= case_auc.MOST_CONTROLS))
            rows[name] = known
        values = np.vstack(
            [self._through(correct, d, self._views[d][some]) for d, some in rows.items()]
        )
        is_case = np.concatenate([study.is_case(d)[some] for d, some in rows.items()])
        is_held = np.concatenate([held_out[d][some] for d, some in rows.items()])
        if has_dosage:
            return case_auc.by_dosage(values, is_case, is_held, space)
        is_own = np.arange(len(values)) < rows[domain].sum()
        return case_auc.by_direction(
            self._scales[domain].standardised(values), is_case, is_held, is_own
        )

    def _evidence(
        self,
        domain: str,
        scored: list[_Scored],
        unseen: dict[str, np.ndarray],
        final: Correct,
        at_once: bool,
    ) -> Evidence:
        match, scale, reference = self.matches[domain], self._scales[domain], self.study.reference
        folds = [self.folds[each.fold] for each in scored]
        before, after = (
            (views[domain][match.paired_source], views[reference][match.paired_reference])
            for views in (self._views, unseen)
        )
        was, remains = (
            np.linalg.norm((own - twin) / scale.unit, axis=1) for own, twin in (before, after)
        )
        evidence = Evidence(
            pd.DataFrame([each.row for each in scored]),
            np.mean([each.offsets for each in scored], axis=0),
            self._survivals(domain, final, folds, at_once),
            self.study.headcount(domain, match.source),
            len(match.paired_source),
            remains / np.maximum(was, 1e-300),
        )
        if not (curves := [each.curve for each in scored if each.curve]):
            return evidence
        chance = {}
        if final is not unchanged:  # without a correction there is nothing to hold to it
            share = float(np.mean([fold[domain].mean() for fold in self.folds]))
            chance = chance_limits(*self.comparable(domain, unseen), scale, share, self.seed)
        return replace(
            evidence,
            chance=chance,
            curves=on_one_band(curves),
            pairing=pairing(*after) if evidence.pairs >= MIN_PEOPLE else None,
        )


def unchanged(prepared: pd.DataFrame, domain: str) -> pd.DataFrame:
    return prepared


def trial_for(study: Study, lens: Lens, confounded: str, seed: int) -> Trial:
    study, covariates = adjusted(thinned(study, seed), lens.floor, lens.fitted)
    matches = {d: match_for(study, d, confounded == "override") for d in study.sources}
    return Trial(study, {d: m for d, m in matches.items() if match_size(m)}, covariates, lens, seed)
