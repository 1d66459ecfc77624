"""Cross-validation: a correction is refitted in each fold and scored on the samples left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..data.covariates import adjusted
from ..data.lens import Lens, centre_of
from ..data.matching import MIN_TO_CHECK, Match, match_for, match_people, match_size
from ..data.study import Correct, Rows, Study
from ..data.thinning import thinned
from ..lazy import cached_property
from ..numerics.influence import MIN_PEOPLE
from ..numerics.roc import auc
from ..numerics.shrinkage import pair_evidence
from ..progress import SILENT, Progress
from . import planting, two_sample
from .bias_test import domains_differ
from .chance import chance_limits
from .evidence import Evidence, Survival
from .qq import QQ, averaged, qq
from .replicates import pairing
from .scale import Scale

MIN_DONORS = 5  # two folds of two people, and one to spare
DRAWS = 200  # of the people, behind an interval: ten then lie beyond each end
CASE_RIDGE = 0.3  # of a standardised profile's squared length, so that the detector cannot overfit
PERMUTATIONS = 100  # relabellings behind a Q-Q band: two or three fall outside on each side
# Comparable samples -> folds and repeats. A fold needs four a side for its scores to mean much,
# and the repeats make up for the few folds of a small study.
DEALINGS = {60: (5, 1), 12: (3, 2), 0: (2, 3)}

FitWithout = Callable[[Rows], Correct]  # the correction that is learned without these rows


@dataclass
class _Tally:
    """One domain's results, fold by fold."""

    rows: list[dict[str, float]] = field(default_factory=list)
    offsets: list[np.ndarray] = field(default_factory=list)
    survivals: list[list[tuple[float, float]]] = field(default_factory=list)
    curves: list[QQ] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Trial:
    """One set of folds, on which any number of corrections can be scored alike."""

    study: Study
    matches: dict[str, Match]
    covariates: dict[str, np.ndarray]  # their effect is already out of `study`
    lens: Lens
    seed: int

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

    @property
    def folds(self) -> list[Rows]:
        return [fold for dealing in self.dealings for fold in dealing]

    def differs(self, domain: str) -> bool:
        """Whether the uncorrected domain differs from the reference by more than chance."""
        match, views, names = (
            self.matches[domain],
            self._uncorrected,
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
        progress: Progress = SILENT,
        thorough: bool = True,
        only: Collection[str] | None = None,
        final: Correct | None = None,
    ) -> dict[str, Evidence]:
        """Score a correction. Choosing between methods needs only the quick scores.

        A planted change needs no holding out, so it goes through the `final` fit where there is
        one: that is what patients will meet, and it may have learned more than a fold's fit.
        """
        domains = [domain for domain in self.domains if only is None or domain in only]
        if not domains:
            return {}
        involved = [self.study.reference, *domains]
        rng, tallies = np.random.default_rng(self.seed), defaultdict[str, _Tally](_Tally)
        unseen = {domain: self._uncorrected[domain].copy() for domain in involved}
        for held_out, _ in progress.each(self.folds, "Checking on unseen samples"):
            correct = fit_without(held_out)
            views = {d: self._corrected(correct, d, held_out[d], thorough) for d in involved}
            for domain in involved:
                unseen[domain][held_out[domain]] = views[domain][held_out[domain]]
            for domain in domains:
                sample = self.comparable(domain, views, held_out)
                if min(sample[1].sum(), (~sample[1]).sum()) < 2:
                    continue
                tally = tallies[domain]
                row, offsets = self._bias_scores(domain, held_out, views)
                tally.offsets.append(offsets)
                tally.survivals.append(self._survivals(domain, final or correct, held_out))
                if thorough:
                    tally.curves.append(qq(*sample, PERMUTATIONS // len(self.folds), rng))
                    gram = self._scales[domain].gram(sample[0])
                    row["domain_auc"] = two_sample.domain_auc(gram, *sample[1:])
                    row["qq_error"] = tally.curves[-1].error
                    row["case_auc"] = self._case_auc(domain, views, held_out)
                tally.rows.append(row)
        return {d: self._evidence(d, tally, unseen, rng) for d, tally in tallies.items()}

    def view(self, prepared: pd.DataFrame, domain: str) -> np.ndarray:
        return self.lens.see(prepared, self._centres[domain])

    def comparable(
        self, domain: str, views: dict[str, np.ndarray], among: Rows | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Standardised profiles of both sides, which of them are the source's, and relatives."""
        match, values, groups = self.matches[domain], [], []
        for name, rows in ((domain, match.source), (self.study.reference, match.reference)):
            rows = rows if among is None else rows[among[name][rows]]
            values.append(views[name][rows])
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
    def _uncorrected(self) -> dict[str, np.ndarray]:
        return {domain: self.view(table, domain) for domain, table in self.study.tables.items()}

    @cached_property
    def _scales(self) -> dict[str, Scale]:
        profiles, reference = self._uncorrected, self._uncorrected[self.study.reference]
        return {
            domain: Scale.of(
                profiles[domain][match.source], reference[match.reference], self.lens.space
            )
            for domain, match in self.matches.items()
        }

    def _corrected(
        self, correct: Correct, domain: str, held_out: np.ndarray, thorough: bool
    ) -> np.ndarray:
        """The domain with its held-out rows corrected, and all rows if a detector needs them."""
        rows = held_out | (thorough and self.study.has_conditions and self._has_cases)
        views = self._uncorrected[domain].copy()
        if rows.any():
            views[rows] = self._through(correct, domain, views[rows])
        return views

    def _through(self, correct: Correct, domain: str, views: np.ndarray) -> np.ndarray:
        """Corrected with their gaps filled. A gap left open would show the uncorrected filling."""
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
        study, views, found = self.study, self._uncorrected, {}
        for domain in self.domains:
            match, names = self.matches[domain], (domain, study.reference)
            cases = [(views[d][study.is_case(d)], views[d][study.is_control(d)]) for d in names]
            own, theirs = views[domain][match.source], views[study.reference][match.reference]
            found[domain] = planting.plantings(self.lens.space, own, cases, theirs)
        return found

    @cached_property
    def _has_cases(self) -> bool:
        return any(self.study.is_case(domain).any() for domain in self.domains)

    def _bias_scores(
        self, domain: str, held_out: Rows, views: dict[str, np.ndarray]
    ) -> tuple[dict[str, float], np.ndarray]:
        offsets, spreads, scale = [], [], self._scales[domain]
        for profiles in (self._uncorrected, views):
            values, is_source, group = self.comparable(domain, profiles, held_out)
            weights = self._draws[:, group].astype(float)
            offsets.append(two_sample.squared_offset(scale.gram(values), is_source, group, weights))
            spreads.append([scale.scatter(values[side]) for side in (is_source, ~is_source)])
        before, (own, theirs) = spreads
        row = {
            "offset_before": offsets[0][0],
            "offset_after": offsets[1][0],
            "excess_variance": max(own**2 - theirs**2, 0),
            "noise_added": own / max(*before, 1e-12),
            "spread_kept": own / max(min(*before, theirs), 1e-12),
        }
        return row, np.array(offsets)

    def _survivals(
        self, domain: str, correct: Correct, held_out: Rows
    ) -> list[tuple[float, float]]:
        space, source = self.lens.space, self.matches[domain].source
        rows = np.resize(source[held_out[domain][source]], planting.COPIES)
        plain, weights = self._uncorrected[domain][rows], self._feature_weights[domain]
        changed = [planting.planted_in(space, plain, p.changes) for p in self._plantings[domain]]
        through = self._through(correct, domain, np.vstack([plain, *changed]))
        corrected, *found = np.split(through, 1 + len(changed))
        return [
            planting.survival(space, (plain, before), (corrected, after), weights)
            for before, after in zip(changed, found)
        ]

    @cached_property
    def _feature_weights(self) -> dict[str, np.ndarray]:
        return {
            d: planting.feature_weights(
                self.lens.space, self._uncorrected[d][self.matches[d].source]
            )
            for d in self.domains
        }

    def _case_auc(self, domain: str, views: dict[str, np.ndarray], held_out: Rows) -> float:
        """A ridge detector trained on both domains, and tested within `domain` alone: across
        domains it would be rewarded for recognising the protocol."""
        study, names = self.study, (domain, self.study.reference)
        is_case = np.concatenate([study.is_case(name) for name in names])
        known = is_case | np.concatenate([study.is_control(name) for name in names])
        left_out = np.concatenate([held_out[name] for name in names])
        train, test = known & ~left_out, known & left_out
        test[len(views[domain]) :] = False
        if len(set(is_case[train])) < 2 or len(set(is_case[test])) < 2:
            return np.nan
        values = self._scales[domain].standardised(np.vstack([views[name] for name in names]))
        seen = values[train] - values[train].mean(axis=0)
        labels = is_case[train] - is_case[train].mean()
        weights = np.linalg.solve(seen @ seen.T + CASE_RIDGE * np.eye(len(seen)), labels) @ seen
        return auc(values[test] @ weights, is_case[test])

    def _evidence(
        self, domain: str, tally: _Tally, unseen: dict[str, np.ndarray], rng: np.random.Generator
    ) -> Evidence:
        match, scale, reference = self.matches[domain], self._scales[domain], self.study.reference
        survivals = [
            Survival(each.name, each.is_from_cases, pd.Series(kept), pd.Series(error))
            for each, (kept, error) in zip(
                self._plantings[domain], np.transpose(tally.survivals, (1, 2, 0))
            )
        ]
        before, after = (
            (views[domain][match.paired_source], views[reference][match.paired_reference])
            for views in (self._uncorrected, unseen)
        )
        was, remains = (
            np.linalg.norm((own - twin) / scale.unit, axis=1) for own, twin in (before, after)
        )
        evidence = Evidence(
            pd.DataFrame(tally.rows),
            np.mean(tally.offsets, axis=0),
            survivals,
            self.study.headcount(domain, match.source),
            len(match.paired_source),
            remains / np.maximum(was, 1e-300),
        )
        if not tally.curves:
            return evidence
        share = float(np.mean([fold[domain].mean() for fold in self.folds]))
        return replace(
            evidence,
            chance=chance_limits(*self.comparable(domain, unseen), scale, share, rng),
            qq=averaged(tally.curves),
            pairing=pairing(*after) if evidence.pairs >= MIN_PEOPLE else None,
        )


def trial_for(study: Study, lens: Lens, confounded: str, seed: int) -> Trial:
    study, covariates = adjusted(thinned(study, seed), lens.floor, lens.fitted)
    matches = {d: match_for(study, d, confounded == "override") for d in study.sources}
    return Trial(study, {d: m for d, m in matches.items() if match_size(m)}, covariates, lens, seed)
