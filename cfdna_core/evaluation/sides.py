"""One domain beside the reference, and what a correction does to their held-out samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import parallel
from ..correction.corrector import Corrector
from ..data.cross_fit import Rows
from ..data.lens import Lens
from ..data.matching import Match, match_people
from ..data.study import Study
from ..lazy import cached_property
from ..numerics import TINY
from ..numerics.influence import MIN_PEOPLE
from ..numerics.shrinkage import pair_evidence
from . import case_auc, signals, two_sample
from .bias_test import domains_differ
from .chance import chance_limits
from .evidence import Evidence, Survival
from .pairs import pairing
from .qq import QQ, on_one_band, qq
from .scale import Scale
from .signals import Signal

DRAWS = 200  # of the people, behind an interval: ten then lie beyond each end
PERMUTATIONS = 100  # relabellings behind a Q-Q band: two or three fall outside on each side
# For each fold. On wide profiles a few copies measure a change as well, and the folds take turns.
MOST_PLANTED_CELLS, FEWEST_COPIES = 30_000, 5
CHECKING = "Checking on unseen samples"

ByDomain = dict[str, np.ndarray]
# Standardised profiles of both sides, which of them are the domain's, and whose they are.
Pooled = tuple[np.ndarray, np.ndarray, np.ndarray]


class _Bias(NamedTuple):
    offset: np.ndarray  # squared, for each draw of the people
    telling_offset: np.ndarray
    own_scatter: float
    reference_scatter: float


class _InFold(NamedTuple):
    row: dict[str, float]
    offsets: np.ndarray  # both kinds
    curve: QQ | None


@dataclass(frozen=True, eq=False)
class Sides:
    """What does not depend on the correction is worked out once, so all are scored alike."""

    study: Study  # the covariates' effect is already out of it
    covariates: ByDomain
    lens: Lens
    centres: ByDomain
    views: ByDomain  # every profile, as a method sees it
    seed: int
    domain: str
    match: Match
    folds: list[Rows]  # of every dealing, as masks of the held-out rows
    _survived: dict[Corrector | None, list[Survival]] = field(default_factory=dict)

    @property
    def comparable(self) -> ByDomain:
        """The rows that stand for comparable people: the domain's, then the reference's."""
        return {self.domain: self.match.source, self.study.reference: self.match.reference}

    @cached_property
    def differs(self) -> bool:
        """Whether the uncorrected domain differs from the reference by more than chance."""
        if len(self.match.paired_source):
            free = self.lens.space.to_centred_free
            own, theirs = map(free, self._twins(self.views))
            controls = [free(self.views[d][self.study.is_control(d)]) for d in self.comparable]
            if pair_evidence(own - theirs, controls).is_clear:
                return True
        if match_people(self.study, self.domain, self.match) < MIN_PEOPLE:
            return False
        values, people, covariates = (
            np.concatenate([each[d][rows] for d, rows in self.comparable.items()])
            for each in (self.views, self.study.people, self.covariates)
        )
        is_source = np.arange(len(values)) < len(self.match.source)
        return domains_differ(values, is_source, people, covariates)

    def evidence(
        self, fits: Sequence[Corrector | None], final: Corrector | None, thorough: bool
    ) -> Evidence | None:
        """`fits` holds the correction without each of the folds; None corrects nothing. Choosing
        between methods needs only the scores that are not `thorough`.

        A planted change needs no holding out, so it goes through the `final` fit: that is what
        patients will meet, and it may have learned more than a fold's fit.
        """
        if not self._before:
            return None
        at_once = final is None or final.method.is_thread_safe

        def corrected(number: int) -> ByDomain:
            rows = self.folds[number]
            return {d: self.through(fits[number], d, rows[d]) for d in self.comparable}

        held = parallel.each(corrected, range(len(fits)), CHECKING, at_once)
        unseen = {domain: self.views[domain].copy() for domain in self.comparable}
        for rows, views in zip(self.folds, held):
            for domain in unseen:
                unseen[domain][rows[domain]] = views[domain]
        scored = parallel.each(
            lambda number: self._in_fold(number, held[number], fits[number], thorough),
            list(self._before),
            CHECKING,
            at_once,
        )
        if final not in self._survived:  # auto has often asked already
            self._survived[final] = self._survivals(final, at_once)
        was, remains = (
            np.linalg.norm(np.subtract(*self._twins(views)) / self._scale.unit, axis=1)
            for views in (self.views, unseen)
        )
        offsets, telling_offsets = np.mean([each.offsets for each in scored], axis=0)
        evidence = Evidence(
            pd.DataFrame([each.row for each in scored]),
            offsets,
            telling_offsets,
            self._survived[final],
            self.study.headcount(self.domain, self.match.source),
            len(was),
            remains / np.maximum(was, TINY),
        )
        if not thorough:
            return evidence
        chance = {}
        if final is not None:  # without a correction there is nothing to hold to it
            share = float(np.mean([fold[self.domain].mean() for fold in self.folds]))
            chance = chance_limits(*self.pooled(unseen), self._scale, share, self.seed)
        return replace(
            evidence,
            chance=chance,
            curves=on_one_band([each.curve for each in scored if each.curve]),
            pairing=pairing(*self._twins(unseen)) if evidence.pairs >= MIN_PEOPLE else None,
        )

    def through(self, fit: Corrector | None, domain: str, rows: np.ndarray | slice) -> np.ndarray:
        return self._corrected(fit, domain, self.views[domain][rows])

    def pooled(self, views: ByDomain, among: Rows | None = None) -> Pooled:
        """The comparable samples. `views` hold the rows of `among`, or else all."""
        values, people = [], []
        for domain, rows in self.comparable.items():
            places = rows
            if among is not None:
                rows = rows[among[domain][rows]]
                places = among[domain].cumsum()[rows] - 1
            values.append(views[domain][places])
            people.append(self.study.people[domain][rows])
        is_source = np.repeat([True, False], [len(rows) for rows in values])
        return self._scale.standardised(np.vstack(values)), is_source, np.concatenate(people)

    def _corrected(self, fit: Corrector | None, domain: str, views: np.ndarray) -> np.ndarray:
        """With their gaps filled. A gap left open would show the uncorrected filling."""
        if not len(views) or fit is None or not fit.corrects(domain):
            return views
        lens, centre = self.lens, self.centres[domain]
        values = np.tile(centre, (len(views), 1))
        values[:, lens.fitted] = views * lens.view(centre[None])[1]
        return lens.see(fit(pd.DataFrame(values, copy=False), domain), centre)

    def _twins(self, views: ByDomain) -> tuple[np.ndarray, np.ndarray]:
        match, reference = self.match, self.study.reference
        return views[self.domain][match.paired_source], views[reference][match.paired_reference]

    @cached_property
    def _profiles(self) -> list[np.ndarray]:
        return [self.views[domain][rows] for domain, rows in self.comparable.items()]

    @cached_property
    def _scale(self) -> Scale:
        own, theirs = self._profiles
        return Scale.of(own, theirs, self.lens.space)

    @cached_property
    def _draws(self) -> np.ndarray:
        """Weights of the people: even in the first row, and a Bayesian bootstrap in the others."""
        known = np.unique(np.concatenate(list(self.study.people.values())))
        weights = np.ones((DRAWS + 1, known.max() + 1), np.float32)
        weights[1:, known] = np.random.default_rng(self.seed).exponential(size=(DRAWS, len(known)))
        return weights

    @cached_property
    def _before(self) -> dict[int, _Bias]:
        """By the number of each fold that has enough of both sides."""
        found = {}
        for number, rows in enumerate(self.folds):
            sample = self.pooled({d: self.views[d][rows[d]] for d in self.comparable}, rows)
            if min(sample[1].sum(), (~sample[1]).sum()) > 1:
                found[number] = self._bias(*sample)
        return found

    def _bias(self, values: np.ndarray, is_source: np.ndarray, people: np.ndarray) -> _Bias:
        scale, weights = self._scale, self._draws[:, people].astype(float)
        plain, telling = (
            two_sample.squared_offset(gram, is_source, people, weights)
            for gram in (values @ values.T, scale.gram(values))
        )
        return _Bias(
            plain, telling, scale.scatter(values[is_source]), scale.scatter(values[~is_source])
        )

    def _in_fold(
        self, number: int, corrected: ByDomain, fit: Corrector | None, thorough: bool
    ) -> _InFold:
        sample = self.pooled(corrected, self.folds[number])
        before, after, curve = self._before[number], self._bias(*sample), None
        own, theirs, earlier = after.own_scatter, after.reference_scatter, before[2:]
        row = {
            "offset_before": before.telling_offset[0],
            "offset_after": after.telling_offset[0],
            "excess_variance": max(own**2 - theirs**2, 0),
            "noise_added": own / max(*earlier, 1e-12),
            "spread_kept": own / max(min(*earlier, theirs), 1e-12),
        }
        if thorough:
            rng = np.random.default_rng([self.seed, number])
            curve = qq(*sample, PERMUTATIONS // len(self.folds), rng)
            row["domain_auc"] = two_sample.domain_auc(self._scale.gram(sample[0]), *sample[1:])
            row["case_auc"] = self._case_auc(fit, self.folds[number])
        return _InFold(row, np.stack([before[:2], after[:2]], axis=1), curve)

    @cached_property
    def _signals(self) -> list[Signal]:
        study, views, (own, theirs) = self.study, self.views, self._profiles
        cases = [
            (views[d][study.is_case(d)], views[d][study.is_control(d)]) for d in self.comparable
        ]
        return signals.signals_for(self.lens.space, own, cases, theirs)

    def _survivals(self, fit: Corrector | None, at_once: bool) -> list[Survival]:
        """Each signal is planted in each fold's controls."""
        space, source, domain = self.lens.space, self.match.source, self.domain
        weights, planted = signals.feature_weights(space, self._profiles[0]), self._signals
        copies = int(np.clip(MOST_PLANTED_CELLS // len(weights), FEWEST_COPIES, signals.COPIES))
        held_out = [source[self.folds[number][domain][source]] for number in self._before]

        def in_fold(turn: int) -> list[tuple[float, float]]:
            if fit is None:
                return [(1.0, 0.0)] * len(planted)
            plain = self.views[domain][np.resize(held_out[turn], copies)]
            changed = [each.planted_in(space, plain, first=turn * copies) for each in planted]
            through = self._corrected(fit, domain, np.vstack([plain, *changed]))
            corrected, *found = np.split(through, 1 + len(changed))
            return [
                signals.survival(space, (plain, before), (corrected, after), weights)
                for before, after in zip(changed, found)
            ]

        by_fold = parallel.each(in_fold, range(len(held_out)), CHECKING, at_once)
        return [
            Survival(each.name, each.is_from_cases, pd.Series(kept), pd.Series(error))
            for each, (kept, error) in zip(planted, np.transpose(by_fold, (1, 2, 0)))
        ]

    def _case_auc(self, fit: Corrector | None, held_out: Rows) -> float:
        """Everybody goes through the fold's fit. Corrected by other folds' fits, those whom the
        detector learns from would carry something of those that it is tested on."""
        study, space, domain = self.study, self.lens.space, self.domain
        if not study.is_case(domain).any():
            return np.nan
        rows = {d: study.is_case(d) | study.is_control(d) for d in self.comparable}
        has_dosage = space.is_ordered and space.kind.name == "coverage"
        if has_dosage:  # which needs only some of its own controls to compare with
            others = study.is_control(domain) & ~held_out[domain]
            others &= others.cumsum() <= case_auc.MOST_CONTROLS
            rows = {domain: rows[domain] & (held_out[domain] | others)}
        values = np.vstack([self.through(fit, d, some) for d, some in rows.items()])
        is_case = np.concatenate([study.is_case(d)[some] for d, some in rows.items()])
        is_held = np.concatenate([held_out[d][some] for d, some in rows.items()])
        if has_dosage:
            return case_auc.by_dosage(values, is_case, is_held, space)
        is_own = np.arange(len(values)) < rows[domain].sum()
        return case_auc.by_direction(self._scale.standardised(values), is_case, is_held, is_own)
