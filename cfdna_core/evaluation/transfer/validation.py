"""Does a cancer score work in a lab that it never saw? Leave-one-dataset-out validation.

The held-out domain's labels are used for nothing but judging the result: its filter is
estimated as if nobody in it had a diagnosis.

This check uses the batch-NMF paper's own score: a LASSO logistic regression on the standardised
weights. Five folds, which keep a donor's samples together, choose its penalty.

Each domain with at least 3 cases and 3 controls is held out in turn. The adapted variants learn
signatures, filters and score from the other domains that have controls, less anybody who is also in
the held-out one. The held-out filter is estimated without labels.

The baseline is the same LASSO on the nine length features of Mouliere et al., as the batch-NMF
paper lists them, less those that the range cannot supply. The 10-bp amplitude is that of a 10.4-bp
wave fitted between 75 and 150 bp.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from ... import progress
from ...correction.corrector import Recipe
from ...data.folds import pooled_rows
from ...data.study import Study
from ...errors import InputError, listing
from ...lazy import cached_property
from ...methods import nmf
from ...methods.base import Arrays, DomainProfiles
from ...numerics import roc
from ...parameters import Parameter
from .lasso import ENOUGH_PER_CLASS, can_score, fit_score, log_odds
from .mouliere import mouliere_features

METHODS = ("nmf", "bnmf", "sfnmf")
MOULIERE = "Mouliere features"
MEASURES = ("auc", "standard_error", "accuracy")
MOST_IN_BATCHES = 60  # every small batch needs a filter of its own
MOST_PER_DOMAIN = 500  # bounds the time; with even classes, a chance AUC's error is 0.026
RANK = Parameter("ranks", int, 2, "", nmf.SIGNATURES.low, nmf.SIGNATURES.high)
BATCH_SIZE = Parameter("batch_sizes", int, 1, "", 1, MOST_IN_BATCHES)


@dataclass(frozen=True, eq=False)
class Transfer:
    """Both tables have `held_out`, `method`, `auc`, its `standard_error`, and `accuracy`.

    An AUC overlooks a protocol that shifts everybody's score. `accuracy` does not: it is the mean
    of sensitivity and specificity at the cut-off learned in the other domains.
    """

    by_rank: pd.DataFrame  # and `signatures`, which is missing for the Mouliere features
    by_batch_size: pd.DataFrame  # and `batch_size`, at the highest rank
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Split:
    training: Study  # cases and controls only, and nobody who is also in `profiles`
    held_out: str
    profiles: pd.DataFrame
    is_case: np.ndarray

    def classifier(self, features: dict[str, np.ndarray]) -> Arrays:
        study = self.training
        return fit_score(
            np.vstack(list(features.values())),
            study.pooled(study.is_case),
            pooled_rows(study.people),
            study.options.seed,
        )

    def judge(self, odds: np.ndarray, rows: np.ndarray | slice = slice(None)) -> dict[str, float]:
        study, is_case = self.training, self.is_case[rows]
        prevalence = study.pooled(study.is_case).mean()
        called = odds > np.log(prevalence / (1 - prevalence))
        accuracy = (called[is_case].mean() + 1 - called[~is_case].mean()) / 2
        return {
            "auc": roc.auc(odds, is_case),
            "standard_error": roc.auc_error(odds, is_case),
            "accuracy": accuracy,
        }

    @cached_property
    def shuffled(self) -> np.ndarray:
        """The rows to cut into small batches, in an order that says nothing of their labels."""
        rng = np.random.default_rng(self.training.options.seed)
        return rng.permutation(np.flatnonzero(_at_most(MOST_IN_BATCHES, self.is_case, rng)))


def validate_transfer(
    study: Study,
    ranks: Sequence[int] = (2, 4, 8),
    batch_sizes: Sequence[int] = (1, 5, 20),
    seed: int = 0,
) -> Transfer:
    """The AUC of a cancer score in each domain when it is learned from the others.

    Parameters
    ----------
    study : Study
        From `make_study`: lengths or motifs, with cases and controls in two domains or more.
    ranks : list of int
        The numbers of signatures to try.
    batch_sizes : list of int
        How many of the unseen samples arrive at a time.
    seed : int

    Returns
    -------
    Transfer
        With the tables `by_rank` and `by_batch_size`.

    Examples
    --------
    >>> sites = {"old": cfdna_core.Site(15, 10, bias=0), "new": cfdna_core.Site(15, 10)}
    >>> simulated = cfdna_core.simulate("lengths", sites)
    >>> study = cfdna_core.make_study(simulated.tables, samples=simulated.samples)
    >>> found = cfdna_core.validate_transfer(study, ranks=[2], batch_sizes=[])
    >>> found.by_rank["held_out"].unique().tolist()
    ['old', 'new']
    """
    kind = study.preparation.kind.name
    if kind not in nmf.NMF.kinds:
        raise InputError(f"Signatures do not suit the kind '{kind}'. Give lengths or motifs.")
    if not len(ranks):
        raise InputError("The setting 'ranks' is empty. Give at least one number of signatures.")
    ranks = [RANK.checked(rank) for rank in ranks]
    batch_sizes = [BATCH_SIZE.checked(size) for size in batch_sizes]
    study, lengths = study.with_options(seed=seed), study.preparation.features.lengths
    has_lengths = kind == "lengths" and lengths is not None
    methods = [name for name in METHODS if has_lengths or name != "sfnmf"]

    by_rank, by_size, notes = [], [], []
    for split in progress.steps(splits_of(study), "Validating on unseen domains"):
        most = min(split.training.size // 2, split.profiles.shape[1] // 2)
        feasible = sorted({min(rank, most) for rank in ranks})
        if max(ranks) > most:
            notes.append(f"Without '{split.held_out}' the data allow at most {most} signatures.")
        jobs = list(product(methods, feasible))
        for method, rank in progress.steps(jobs, f"Holding out {split.held_out}"):
            sizes = batch_sizes if rank == feasible[-1] else ()
            label = {"held_out": split.held_out, "method": method, "signatures": rank}
            whole, *small = _aucs(split, method, rank, sizes)
            by_rank.append(label | whole)
            by_size += [label | row for row in small]
        if lengths is not None:
            result, missing = _mouliere(split, lengths)
            if result:
                by_rank.append({"held_out": split.held_out, "method": MOULIERE} | result)
            if missing:
                notes.append(
                    f"These lengths cannot supply the Mouliere features {listing(missing, 9)}, "
                    "which are left out."
                )
    tested = {row["held_out"] for row in by_rank}
    if untested := [domain for domain in study.domains if domain not in tested]:
        notes.append(f"For want of cases or controls, {listing(untested, 10)} cannot be held out.")
    columns = ["held_out", "method", "signatures"]
    return Transfer(
        pd.DataFrame(by_rank, columns=[*columns, *MEASURES]),
        pd.DataFrame(by_size, columns=[*columns, "batch_size", *MEASURES]),
        tuple(dict.fromkeys(notes)),
    )


def splits_of(study: Study) -> list[Split]:
    """One for each domain that has cases and controls, if the others have enough to learn from."""
    rng = np.random.default_rng(study.options.seed)
    labelled = {}
    for domain in study.domains:
        known = study.is_case(domain) | study.is_control(domain)
        labelled[domain] = known.copy()
        labelled[domain][known] = _at_most(MOST_PER_DOMAIN, study.is_case(domain)[known], rng)
    splits = []
    for domain, rows in labelled.items():
        is_case = study.is_case(domain)[rows]
        if can_score(is_case) and (training := _training(study, labelled, domain)):
            splits.append(Split(training, domain, study.tables[domain][rows], is_case))
    if not splits:
        raise InputError(
            f"Validation on an unseen domain needs two domains with at least {ENOUGH_PER_CLASS} "
            f"cases and {ENOUGH_PER_CLASS} samples labelled {study.control_name} each, who are "
            "different people. Add a 'condition' column to the sheet, name the control label, "
            f"or add a domain.\n\n{study.cross_table().to_string()}"
        )
    return splits


def _training(study: Study, labelled: dict[str, np.ndarray], held_out: str) -> Study | None:
    """The other domains. One without controls has no filter, so its protocol would pass for
    disease: it is left out."""
    strangers = {
        domain: rows & ~np.isin(study.people[domain], study.people[held_out])
        for domain, rows in labelled.items()
    }
    controls = {domain: study.is_control(domain)[rows].sum() for domain, rows in strangers.items()}
    usable = {d: rows for d, rows in strangers.items() if controls[d] >= ENOUGH_PER_CLASS}
    if sum(study.is_case(d)[rows].sum() for d, rows in usable.items()) < ENOUGH_PER_CLASS:
        return None
    return replace(study.subset(usable), reference=max(usable, key=controls.__getitem__))


def _at_most(most: int, is_case: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random mask of about `most` rows, which keeps the case mix and enough of each class."""
    kept = np.zeros(len(is_case), bool)
    for rows in (np.flatnonzero(is_case), np.flatnonzero(~is_case)):
        count = max(round(most * len(rows) / max(len(is_case), 1)), ENOUGH_PER_CLASS)
        kept[rng.permutation(rows)[:count]] = True
    return kept


def _aucs(split: Split, method: str, rank: int, sizes: Sequence[int]) -> Iterator[dict[str, float]]:
    """For the held-out domain as one batch, then for each size of batch that it can fill."""
    study, settings = split.training, {"signatures": rank, "starts": 1}
    corrector = Recipe.named(method, study.preparation.kind.name, settings).fit(study)
    fitted, space = corrector.fitted, corrector.lens.space
    learned = {
        d: nmf.weights(fitted.shared, fitted.corrections.get(d), corrector.view(table, d), space)
        for d, table in study.tables.items()
    }
    classifier = split.classifier(learned)

    def weigh(rows: np.ndarray) -> np.ndarray:
        values, count = corrector.view(split.profiles.iloc[rows], study.reference), len(rows)
        unlabelled = DomainProfiles(
            values, np.zeros(count, bool), np.full(count, ""), np.arange(count)
        )
        batch = nmf.new_batch(method, fitted.shared, unlabelled, space, has_conditions=True)
        return nmf.weights(fitted.shared, batch.correction, values, space)

    def scored(batches: list[np.ndarray]) -> dict[str, float]:
        try:
            weights = [weigh(rows) for rows in progress.steps(batches, f"Scoring {split.held_out}")]
        except InputError:  # the method refuses so small a batch
            return dict.fromkeys(MEASURES, np.nan)
        return split.judge(log_odds(classifier, np.vstack(weights)), np.concatenate(batches))

    yield scored([np.arange(len(split.profiles))])
    rows = split.shuffled
    for size in (size for size in sizes if size <= len(rows)):
        yield {"batch_size": size} | scored(np.array_split(rows, len(rows) // size))


def _mouliere(split: Split, lengths: np.ndarray) -> tuple[dict[str, float], list[str]]:
    tested, missing = mouliere_features(split.profiles.to_numpy(), lengths)
    if tested.empty:
        return {}, missing
    features = {
        domain: mouliere_features(table.to_numpy(), lengths)[0].to_numpy()
        for domain, table in split.training.tables.items()
    }
    odds = log_odds(split.classifier(features), tested.to_numpy())
    return split.judge(odds), missing
