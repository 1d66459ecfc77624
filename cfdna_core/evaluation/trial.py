"""Cross-validation: a correction is refitted in each fold and scored on the samples left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..data.lens import Lens, centre_of
from ..data.matching import Match, match_for, match_people, match_size
from ..data.study import Correct, Rows, Study
from ..data.thinning import thinned
from ..lazy import cached_property
from ..progress import SILENT, Progress
from . import planting, two_sample
from .chance import chance_limits
from .qq import QQ, averaged, qq
from .replicates import Pairing, pairing
from .scale import Scale

MIN_SAMPLES = 8  # comparable samples per domain, below which no fold is worth scoring
MIN_DONORS = 5  # two folds of two people, and one to spare
MAX_PLANTED = 22  # one sample for each autosome
PERMUTATIONS = 100  # relabellings behind a Q-Q band: two or three fall outside on each side
# Comparable samples -> folds and repeats. A fold needs four a side for its scores to mean much,
# and the repeats make up for the few folds of a small study.
DEALINGS = {60: (5, 1), 12: (3, 2), 0: (2, 3)}

FitWithout = Callable[[Rows], Correct]  # the correction that is learned without these rows


@dataclass(frozen=True, eq=False)
class Evidence:
    """What cross-validation showed about one domain."""

    folds: pd.DataFrame  # a row of scores per fold
    people: int  # whose comparable samples were scored
    pairs: int
    chance: dict[str, float] = field(default_factory=dict)  # what a flawless correction can score
    qq: QQ | None = None
    pairing: Pairing | None = None


@dataclass(frozen=True, eq=False)
class Trial:
    """One set of folds, on which any number of corrections can be scored alike."""

    study: Study
    matches: dict[str, Match]
    lens: Lens
    seed: int

    @cached_property
    def domains(self) -> list[str]:
        """The domains large enough to score."""
        return [
            d
            for d, match in self.matches.items()
            if match_size(match) >= MIN_SAMPLES and match_people(self.study, d, match) >= MIN_DONORS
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
        values, is_source, group = self.comparable(domain, self._uncorrected)
        values = self._scales[domain].discounted(values)
        return two_sample.domains_differ(values, is_source, group, np.random.default_rng(self.seed))

    def run(
        self,
        fit_without: FitWithout,
        progress: Progress = SILENT,
        thorough: bool = True,
        only: Collection[str] | None = None,
    ) -> dict[str, Evidence]:
        """Score a correction. Choosing between methods needs only the quick scores."""
        domains = [domain for domain in self.domains if only is None or domain in only]
        if not domains:
            return {}
        involved = [self.study.reference, *domains]
        rng = np.random.default_rng(self.seed)
        scores, curves = defaultdict(list), defaultdict(list)
        unseen = {domain: rows.copy() for domain, rows in self._uncorrected.items()}
        for held_out, _ in progress.each(self.folds, "Checking on unseen samples"):
            correct = fit_without(held_out)
            views = {d: self._corrected(correct, d, held_out[d], thorough) for d in involved}
            for domain in involved:
                unseen[domain][held_out[domain]] = views[domain][held_out[domain]]
            for domain in domains:
                sample = self.comparable(domain, views, held_out)
                if min(sample[1].sum(), (~sample[1]).sum()) < 2:
                    continue
                row = self._quick_scores(domain, correct, held_out, views, rng)
                if thorough:
                    curves[domain].append(qq(*sample, PERMUTATIONS // len(self.folds), rng))
                    row["domain_auc"] = two_sample.domain_auc(
                        self._scales[domain].gram(sample[0]), *sample[1:]
                    )
                    row["qq_error"] = curves[domain][-1].error
                    row["case_auc"] = self._case_auc(domain, views, held_out)
                scores[domain].append(row)
        return {
            domain: self._evidence(domain, pd.DataFrame(rows), curves[domain], unseen, rng)
            for domain, rows in scores.items()
        }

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
            views[rows] = self.view(correct(self.study.tables[domain][rows], domain), domain)
        return views

    @cached_property
    def _has_cases(self) -> bool:
        return any(self.study.is_case(domain).any() for domain in self.domains)

    def _quick_scores(
        self,
        domain: str,
        correct: Correct,
        held_out: Rows,
        views: dict[str, np.ndarray],
        rng: np.random.Generator,
    ) -> dict[str, float]:
        row, spreads, scale = {}, {}, self._scales[domain]
        for stage, profiles in (("before", self._uncorrected), ("after", views)):
            values, is_source, group = self.comparable(domain, profiles, held_out)
            row[f"offset_{stage}"] = two_sample.squared_offset(scale.gram(values), is_source, group)
            spreads[stage] = [scale.scatter(values[side]) for side in (is_source, ~is_source)]
        own = spreads["after"][0]
        row["excess_variance"] = max(own**2 - spreads["after"][1] ** 2, 0)
        row["noise_added"] = own / max(*spreads["before"], 1e-12)
        row["spread_kept"] = own / max(min(*spreads["before"], spreads["after"][1]), 1e-12)

        space, free_spread = self.lens.space, scale.free_spread
        rows = self.matches[domain].source
        rows = np.resize(rows[held_out[domain][rows]], MAX_PLANTED)
        plain = self.study.tables[domain].iloc[rows]
        change = np.zeros(plain.shape)
        change[:, self.lens.fitted] = planting.planted_change(space, len(rows), free_spread, rng)
        values = self.study.preparation.normalise(space.kind.shift(plain.to_numpy(), change))
        planted = pd.DataFrame(values, plain.index, plain.columns)
        before = self._uncorrected[domain][rows], self.view(planted, domain)
        after = views[domain][rows], self.view(correct(planted, domain), domain)
        row["signal_kept"], row["signal_error"] = planting.survival(
            space, before, after, free_spread
        )
        return row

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
        weights = np.linalg.solve(seen @ seen.T + 0.3 * np.eye(len(seen)), labels) @ seen
        return two_sample.auc(values[test] @ weights, is_case[test])

    def _evidence(
        self,
        domain: str,
        folds: pd.DataFrame,
        curves: list[QQ],
        unseen: dict[str, np.ndarray],
        rng: np.random.Generator,
    ) -> Evidence:
        match = self.matches[domain]
        counts = self.study.headcount(domain, match.source), len(match.paired_source)
        if not curves:
            return Evidence(folds, *counts)
        paired = None
        if counts[1] >= 3:
            reference = unseen[self.study.reference][match.paired_reference]
            paired = pairing(unseen[domain][match.paired_source], reference)
        share = np.mean([fold[domain].mean() for fold in self.folds])
        chance = chance_limits(
            *self.comparable(domain, unseen), self._scales[domain], float(share), rng
        )
        return Evidence(folds, *counts, chance, averaged(curves), paired)


def trial_for(study: Study, lens: Lens, confounded: str, seed: int) -> Trial:
    study = thinned(study, seed)
    matches = {d: match_for(study, d, confounded == "override") for d in study.sources}
    return Trial(study, {d: match for d, match in matches.items() if match_size(match)}, lens, seed)
