"""Does correction help to find cancer? Detectors are scored on samples that nothing has seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from ... import progress
from ...data.cross_fit import CrossFit, Rows
from ...data.folds import by_domain, pooled_rows
from ...data.study import Correct, Refit, Study, unchanged
from ...numerics import roc
from ...scoring.cancer_score import (
    comparable_cases,
    controls_of,
    fit_cancer_scores,
    fit_rulers,
    held_out_scores,
    joint_score,
)
from .classifiers import CLASSIFIERS, Blocks, balanced, standardised
from .participants import (
    BOTH_DOMAINS,
    MIN_SCORED,
    ONE_DOMAIN,
    TRANSFER,
    Participants,
    Scheme,
    gather,
    ids_of,
)
from .reweighting import matching_weights
from .within import WithinDomains, auroc_of_domains

UNCORRECTED, CORRECTED, REWEIGHTED = "uncorrected", "corrected", "reweighted"
TRAINING = "Training detectors"
KEYS = ["scheme", "kinds", "classifier", "treatment"]
COUNTS = ["controls", "positives", "cases", "cases_found"]
INTERVAL = ["value", "low", "high"]
SCORE = "cancer score"  # the model's own, beside the classifiers
WITHIN = "AUROC within domains"
ALL_CASES = "all cases"
MOST_CONDITIONS = 8  # the largest get a curve each; more would not fit a page
CONFOUNDED_FROM = 0.55  # a pooled AUROC that the domains alone give; under it they explain little
GAIN = "AUROC gain"  # over the uncorrected profiles, with a paired interval

Key = tuple[str, str, str, str]


@dataclass(frozen=True, eq=False)
class Detection:
    """Tidy tables, each with the columns scheme, kinds, classifier and treatment.

    `value` comes with `low` and `high`, a 95% interval.
    """

    metrics: pd.DataFrame  # metric, value: over everybody that the scheme tests
    by_domain: pd.DataFrame  # domain, metric, value: free of any reward for learning the protocol
    curves: pd.DataFrame  # false_positive_rate, sensitivity
    false_positives: pd.DataFrame  # domain, `COUNTS`, value: by the reference's detector
    scores: pd.DataFrame  # domain, sample_id, is_case, score
    # condition, cases, value, and the curve: within domains, for the leading detector alone
    by_condition: pd.DataFrame
    schemes: tuple[str, ...]  # those that have metrics and curves
    kinds: tuple[str, ...]  # all kinds together, then each alone
    reference: str
    notes: tuple[str, ...]

    @property
    def headline(self) -> pd.Series | None:
        """The leading detector's AUROC within domains, if any domain has cases and controls."""
        return self.by_condition.iloc[0] if len(self.by_condition) else None


def available_schemes(studies: Mapping[str, Study]) -> list[str]:
    """The schemes that `detect` can run on these studies."""
    return list(gather(studies).schemes())


def detect(
    studies: Mapping[str, Study],
    refits: Mapping[str, Refit],
    classifiers: Sequence[str] = tuple(CLASSIFIERS),
    at_once: bool = False,
) -> Detection:
    """Cross-validate detectors on uncorrected, corrected and reweighted profiles.

    `studies` and `refits` are by kind of profile. Each correction is refitted once per fold, and
    with `at_once` in several folds at the same time. Every scheme that the data allows is run,
    except one that would withhold cases.
    """
    participants = gather(studies)
    schemes, everybody = participants.schemes(), participants.study
    if BOTH_DOMAINS in schemes:
        schemes.pop(ONE_DOMAIN, None)
    views = {" + ".join(studies): list(studies)} | {kind: [kind] for kind in studies}
    aligned = {
        kind: study.subset(
            {d: ids_of(study, d).get_indexer(ids_of(everybody, d)) for d in everybody.tables}
        )
        for kind, study in studies.items()
    }

    def refitted(seen: Rows) -> dict[str, Correct]:
        """Nothing can be learned where the fold holds all of the reference."""
        seen = {domain: rows for domain, rows in seen.items() if rows.any()}
        return {
            kind: refits[kind](study.subset(seen)) if study.reference in seen else unchanged
            for kind, study in aligned.items()
            if everybody.sources
        }

    uncorrected = {kind: _values(study, unchanged) for kind, study in aligned.items()}
    scores: dict[Key, np.ndarray] = defaultdict(lambda: np.full(everybody.size, np.nan))
    fits = CrossFit.of(participants.folds(schemes.values()), refitted, at_once)
    controls = controls_of(everybody).reset_index(drop=True)
    treatments = {UNCORRECTED: CrossFit[dict[str, Correct]](fits.fold_of, lambda fold: {})}
    treatments |= {CORRECTED: fits} if everybody.sources else {}
    by_treatment = {
        treatment: _cancer_scores(participants, schemes, aligned, corrections)
        for treatment, corrections in progress.steps(treatments.items(), TRAINING)
    }
    for name, treatment in product(schemes, treatments):
        kinds = pd.DataFrame(by_treatment[treatment][name])
        for view in (view for view in views if set(views[view]) <= set(kinds)):
            joint = joint_score(kinds[views[view]], controls)
            margin = joint["case_score"] - joint["cut_off"].fillna(joint["cut_off"].median())
            if margin.notna().all():
                scores[name, view, SCORE, treatment] = margin.to_numpy()
    # scikit-learn's forests share out their own trees, and must not be fitted side by side.
    for corrections, rows in progress.steps(list(fits), TRAINING):
        corrected = {kind: _values(aligned[kind], fit) for kind, fit in corrections.items()}
        held = pooled_rows(rows)
        for name, view in progress.steps(list(product(schemes, views)), TRAINING):
            contest = _Contest(participants, name, schemes[name].train & ~held, held)
            before = [uncorrected[kind] for kind in views[view]]
            after = [corrected[kind] for kind in views[view]] if corrected else []
            for classifier, treatment, found in contest.run(classifiers, before, after):
                scores[name, view, classifier, treatment][held] = found
    return _tabulated(participants, schemes, scores, tuple(views))


def _cancer_scores(
    participants: Participants,
    schemes: dict[str, Scheme],
    studies: Mapping[str, Study],
    corrections: CrossFit[dict[str, Correct]],
) -> dict[str, dict[str, np.ndarray]]:
    """Everybody's held-out score, by scheme and then by each kind that has one."""
    found: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for kind, study in studies.items():
        own = corrections.then(partial(_of_kind, kind))
        rulers = fit_rulers(study, own)
        for name, scheme in progress.steps(schemes.items(), TRAINING):
            taught = by_domain(scheme.train, participants.study.tables)
            cases = {d: rows & taught[d] for d, rows in comparable_cases(study).items()}
            if fits := fit_cancer_scores(study, own, cases, rulers):
                found[name][kind] = pooled_rows(held_out_scores(study, own, fits))
    return found


def _of_kind(kind: str, corrections: dict[str, Correct], fold: int) -> Correct:
    return corrections.get(kind, unchanged)


@dataclass(frozen=True, eq=False)
class _Contest:
    """One scheme in one fold."""

    participants: Participants
    scheme: str
    train: np.ndarray
    held: np.ndarray

    def run(
        self, classifiers: Sequence[str], uncorrected: Blocks, corrected: Blocks
    ) -> Iterator[tuple[str, str, np.ndarray]]:
        """Each classifier's and treatment's scores for the held-out samples."""
        before, after = ([standardised(b, self.train) for b in s] for s in (uncorrected, corrected))
        even, is_case = np.ones(self.train.sum()), self.participants.is_case[self.train]
        treatments, seed = {UNCORRECTED: (before, even)}, self.participants.study.options.seed
        if corrected:
            treatments |= {CORRECTED: (after, even), REWEIGHTED: (before, self._weights(before))}
        # A detector that learns from the reference alone is the same before and after.
        same = all(np.array_equal(b[self.train], a[self.train]) for b, a in zip(before, after))
        for classifier in classifiers:
            for treatment, (blocks, weights) in progress.steps(treatments.items(), TRAINING):
                if not (same and treatment == CORRECTED):
                    rows = [block[self.train] for block in blocks]
                    trainer = CLASSIFIERS[classifier]
                    detector = trainer(rows, is_case, balanced(is_case, weights), seed)
                yield classifier, treatment, detector([block[self.held] for block in blocks])

    def _weights(self, blocks: Blocks) -> np.ndarray:
        """Toward the reference; or, where only the reference is learned from, toward the rest."""
        participants, rows = self.participants, np.hstack(blocks)
        reference, weights = participants.in_reference, np.ones(len(rows))
        if self.scheme == TRANSFER:
            moves = [(reference, ~reference)]
        else:
            moves = [(participants.domain == d, reference) for d in participants.study.sources]
        for source, target in moves:
            source, target = source & self.train, target & ~self.held
            if source.any() and target.any():
                weights[source] = matching_weights(rows[source], rows[target])
        return weights[self.train]


def _values(study: Study, correct: Correct) -> np.ndarray:
    """The participants' profiles of one kind."""
    # Sex is not cancer, though the cases of a study are often of one.
    autosomal = study.preparation.features.autosomal
    return study.pooled(lambda d: correct(study.tables[d], d).to_numpy()[:, autosomal])


def _tabulated(
    participants: Participants,
    schemes: dict[str, Scheme],
    scores: dict[Key, np.ndarray],
    kinds: tuple[str, ...],
) -> Detection:
    study, known = participants.study, participants.is_known
    draws = roc.resamples(pooled_rows(study.people), study.options.seed)
    domains = {domain: known & (participants.domain == domain) for domain in study.domains}
    scored = {
        name: s.test for name, s in schemes.items() if participants.has_both(s.test, MIN_SCORED)
    }

    def measured(key: Key, rows: np.ndarray) -> list[dict[str, object]]:
        is_case, drawn = participants.is_case[rows], draws[:, rows]
        values = roc.metrics(scores[key][rows], is_case, drawn)
        if key[-1] != UNCORRECTED:
            baseline = roc.metrics(scores[*key[:-1], UNCORRECTED][rows], is_case, drawn)
            values[GAIN] = values["AUROC"] - baseline["AUROC"]
        return [{"metric": name, **roc.with_interval(each)} for name, each in values.items()]

    within = {
        name: WithinDomains(participants, participants.is_case & rows)
        for name, rows in scored.items()
    }
    metrics: list[Mapping[str, object]] = []
    by_domain, curves, alarms, listed = [], [], [], []
    samples = pd.DataFrame(
        {
            "domain": participants.domain,
            "sample_id": study.pooled(lambda domain: study.tables[domain].index.to_numpy(object)),
            "is_case": participants.is_case,
        }
    )
    for key in progress.steps(scores, "Scoring the detectors"):
        labels = dict(zip(KEYS, key))
        listed.append(samples.assign(**labels, score=scores[key])[known])
        if (rows := scored.get(key[0])) is not None:
            if (strata := within[key[0]]).domains:
                metrics.append(labels | {"metric": WITHIN} | strata.interval(scores[key], draws))
            metrics += [labels | row for row in measured(key, rows)]
            curve = roc.curve(scores[key][rows], participants.is_case[rows])
            curves += [labels | point for point in curve.to_dict("records")]
        for domain, rows in domains.items():
            if participants.has_both(rows, MIN_SCORED):
                by_domain += [labels | {"domain": domain} | row for row in measured(key, rows)]
        if key[0] == TRANSFER:
            alarms += [labels | row for row in _false_positives(participants, scores[key])]
    notes = participants.notes
    if (by_protocol := auroc_of_domains(participants)) >= CONFOUNDED_FROM:
        notes += (
            "Cases and domain are confounded: knowing only a sample's domain gives a pooled AUROC "
            f"of {by_protocol:.2f}. Trust only the figures within domains.",
        )
    first = next(iter(scores))
    leader = (*first[:-1], CORRECTED) if study.sources else first
    return Detection(
        metrics=pd.DataFrame(metrics, columns=[*KEYS, "metric", *INTERVAL]),
        by_domain=pd.DataFrame(by_domain, columns=[*KEYS, "domain", "metric", *INTERVAL]),
        curves=pd.DataFrame(curves, columns=[*KEYS, "false_positive_rate", "sensitivity"]),
        false_positives=pd.DataFrame(alarms, columns=[*KEYS, "domain", *COUNTS, *INTERVAL]),
        scores=pd.concat(listed, ignore_index=True)[[*KEYS, *samples.columns, "score"]],
        by_condition=_by_condition(participants, scores[leader], draws).assign(
            **dict(zip(KEYS, leader))
        ),
        schemes=tuple(scored),
        kinds=kinds,
        reference=study.reference,
        notes=notes,
    )


def _by_condition(
    participants: Participants, scores: np.ndarray, draws: np.ndarray
) -> pd.DataFrame:
    study, is_case = participants.study, participants.is_case
    conditions = study.pooled(lambda domain: study.column(domain, "condition"))
    names = pd.Series(conditions[is_case]).value_counts().index[:MOST_CONDITIONS]
    groups = [(ALL_CASES, is_case), *((x, conditions == x) for x in names if len(names) > 1)]
    curves = [
        strata.curve(scores).assign(
            condition=name, cases=sum(strata.cases), **strata.interval(scores, draws)
        )
        for name, cases in groups
        if (strata := WithinDomains(participants, cases)).domains
    ]
    return pd.concat(curves or [pd.DataFrame()], ignore_index=True)


def _false_positives(participants: Participants, scores: np.ndarray) -> Iterator[dict[str, object]]:
    """Each domain's controls over the threshold that gives the reference 95% specificity.

    Its cases over it are counted too: a detector that calls nobody has no false positives.
    """
    positive = scores > roc.threshold(scores[participants.is_control & participants.in_reference])
    for domain in participants.study.domains:
        own = participants.domain == domain
        controls, cases = (
            positive[own & participants.is_control],
            positive[own & participants.is_case],
        )
        if len(controls):
            counts = dict(zip(COUNTS, (len(controls), controls.sum(), len(cases), cases.sum())))
            yield {"domain": domain, **counts, **roc.wilson(controls.sum(), len(controls))}
