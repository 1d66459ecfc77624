"""Who takes part in cancer detection, and what each scheme trains and tests on."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...data.cross_fit import Folds
from ...data.folds import pooled_rows
from ...data.study import Study
from ...errors import InputError, counted, listing

ONE_DOMAIN = "cases in one domain"
BOTH_DOMAINS = "cases in both domains"
TRANSFER = "cross-study transfer"

FOLDS = 5  # the usual choice: each detector learns from 80% of the samples
MIN_CLASS = FOLDS  # cases, and controls: one of each for each fold
MIN_SCORED = 3  # cases, and controls, for a metric; with fewer, many resamples lack a class
# The kernels grow with the square of the samples, and every fold copies the table. So a study is
# thinned to MAX_CELLS (160 MB), but never to fewer samples than a useful interval needs.
MAX_SAMPLES, MAX_CELLS, NEVER_THINNED = 2_000, 20_000_000, 400


@dataclass(frozen=True, eq=False)
class Scheme:
    """Masks over the participants. A fold's detector learns from `train` outside the fold."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Participants:
    """The samples that have every kind. Each array has a value per sample, domain by domain."""

    study: Study  # the first kind's, cut down to these samples
    domain: np.ndarray
    is_case: np.ndarray
    is_control: np.ndarray
    notes: tuple[str, ...]

    @property
    def is_known(self) -> np.ndarray:
        return self.is_case | self.is_control

    @property
    def in_reference(self) -> np.ndarray:
        return self.domain == self.study.reference

    def has_both(self, rows: np.ndarray, least: int = MIN_CLASS) -> bool:
        return min((rows & self.is_case).sum(), (rows & self.is_control).sum()) >= least

    def schemes(self) -> dict[str, Scheme]:
        """Those that the data allows."""
        known, reference = self.is_known, self.in_reference
        by_domain = [reference, *(self.domain == domain for domain in self.study.sources)]
        with_cases = [rows for rows in by_domain if (rows & self.is_case).sum() >= MIN_CLASS]
        schemes = {}
        if with_cases:
            schemes[ONE_DOMAIN] = Scheme(self.is_control | (self.is_case & with_cases[0]), known)
        if len(with_cases) != 1:
            schemes[BOTH_DOMAINS] = Scheme(known, known)
        if self.has_both(reference) and (known & ~reference).any():
            schemes[TRANSFER] = Scheme(known & reference, known & ~reference)
        return schemes

    def folds(self, schemes: Collection[Scheme]) -> Folds:
        """A run is split only if a fold would take a class away with it."""
        runless = {
            d: rows.drop(columns="run", errors="ignore") for d, rows in self.study.samples.items()
        }
        for study in (self.study, replace(self.study, samples=runless)):
            fold_of = study.folds(FOLDS, study.options.seed)
            seen = [pooled_rows(fold_of) != fold for fold in range(FOLDS)]
            if all(self.has_both(scheme.train & rows, 2) for scheme in schemes for rows in seen):
                return fold_of
        raise InputError(
            "Nearly all cases, or all controls, come from one donor, so a fold leaves none to "
            "learn from. Add more people, or check the 'donor' and 'specimen' columns."
        )


def gather(studies: Mapping[str, Study]) -> Participants:
    if not studies:
        raise InputError("Cancer detection was given no profiles. Pass one study per kind.")
    first = next(iter(studies.values()))
    if len(references := {study.reference for study in studies.values()}) > 1:
        raise InputError(
            f"The kinds have different references: {listing(sorted(references))}. Choose one."
        )
    if not first.has_conditions:
        raise InputError(
            "Cancer detection needs to know cases from controls. Add a sample sheet with a "
            "'condition' column."
        )
    study, notes = _with_every_kind(studies)
    features = sum(len(each.preparation.features) for each in studies.values())
    most = int(np.clip(MAX_CELLS // features, NEVER_THINNED, MAX_SAMPLES))
    if (total := study.size) > most:
        study = _subsampled(study, most)
        notes.append(f"Detection uses {study.size:,} of the {total:,} samples, drawn at random.")

    # An odd control still counts. Odd cases do, and leaving out only controls would flatter.
    is_case, is_control = study.pooled(study.is_case), study.pooled(study.is_labelled_control)
    if min(is_case.sum(), is_control.sum()) < MIN_CLASS:
        raise InputError(
            f"There are {counted(is_case.sum(), 'case')} and {counted(is_control.sum(), 'control')}"
            f"; cancer detection needs {MIN_CLASS} of each. Add samples, or check that controls "
            f"have the condition {study.control_name}."
        )
    domain = np.repeat(study.domains, [len(table) for table in study.tables.values()])
    return Participants(study, domain, is_case, is_control, tuple(notes))


def ids_of(study: Study, domain: str) -> pd.Index:
    """A domain's ids as text, by which the kinds are matched."""
    return study.tables[domain].index.astype(str) if domain in study.tables else pd.Index([])


def _with_every_kind(studies: Mapping[str, Study]) -> tuple[Study, list[str]]:
    first, rows, notes = next(iter(studies.values())), {}, []
    for domain in dict.fromkeys(domain for study in studies.values() for domain in study.tables):
        ids = {kind: ids_of(study, domain) for kind, study in studies.items()}
        anybody = pd.Index([]).append(list(ids.values())).unique()
        for kind, own in ids.items():
            if len(lacking := anybody.difference(own)):
                notes.append(f"Left out of '{domain}' for lack of {kind}: {listing(lacking, 20)}.")
        complete = np.all([ids_of(first, domain).isin(own) for own in ids.values()], axis=0)
        if complete.any():
            rows[domain] = complete
    if first.reference not in rows:
        raise InputError(
            f"No sample of '{first.reference}' has every kind: {listing(studies)}. Give a sample "
            "the same id in each, or detect with one kind."
        )
    return first.subset(rows), notes


def _subsampled(study: Study, most: int) -> Study:
    """Large groups are thinned, and small ones kept whole. Replicates tend to stay together."""
    luck = np.random.default_rng(study.options.seed).random(pooled_rows(study.people).max() + 1)
    groups = []
    for domain in study.tables:
        is_case, is_control = study.is_case(domain), study.is_labelled_control(domain)
        for mask in (is_case, is_control, ~is_case & ~is_control):
            groups.append((domain, np.flatnonzero(mask)))
    kept = {domain: np.zeros(len(table), bool) for domain, table in study.tables.items()}
    for done, (domain, rows) in enumerate(sorted(groups, key=lambda group: len(group[1]))):
        drawn = rows[luck[study.people[domain][rows]].argsort()][: most // (len(groups) - done)]
        kept[domain][drawn] = True
        most -= len(drawn)
    return study.subset(kept)
