"""Leave-one-dataset-out validation of the three NMF methods."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...correction.corrector import Recipe
from ...data.study import Study
from ...errors import InputError
from ...methods import nmf
from ...methods.base import DomainProfiles
from ...parameters import Parameter
from .validation import MOST_IN_BATCHES, Learned, Transfer, leave_one_dataset_out

METHODS = ("nmf", "bnmf", "sfnmf")
RANK = Parameter("ranks", int, 2, "", nmf.SIGNATURES.low, nmf.SIGNATURES.high)
BATCH_SIZE = Parameter("batch_sizes", int, 1, "", 1, MOST_IN_BATCHES)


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
    has_lengths = kind == "lengths" and study.preparation.features.lengths is not None
    return leave_one_dataset_out(
        study.with_options(seed=seed),
        _learn,
        [name for name in METHODS if has_lengths or name != "sfnmf"],
        [RANK.checked(rank) for rank in ranks],
        [BATCH_SIZE.checked(size) for size in batch_sizes],
    )


def _learn(study: Study, name: str, rank: int) -> Learned:
    settings = {"signatures": rank, "starts": 1}
    corrector = Recipe.named(name, study.preparation.kind.name, settings).fit(study)
    fitted, space = corrector.fitted, corrector.lens.space

    def weigh(profiles: pd.DataFrame) -> np.ndarray:
        values, count = corrector.view(profiles, study.reference), len(profiles)
        unlabelled = DomainProfiles(
            values, np.zeros(count, bool), np.full(count, ""), np.arange(count)
        )
        batch = nmf.new_batch(name, fitted.shared, unlabelled, space, has_conditions=True)
        return nmf.weights(fitted.shared, batch.correction, values, space)

    weights = {
        d: nmf.weights(fitted.shared, fitted.corrections.get(d), corrector.view(table, d), space)
        for d, table in study.tables.items()
    }
    return Learned(weights, weigh)
