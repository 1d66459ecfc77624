"""Leave-one-dataset-out validation of the three NMF methods."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from ...correction.corrector import Recipe
from ...data.study import Study
from ...errors import InputError
from ...methods import nmf
from ...methods.base import DomainProfiles
from ...parameters import Parameter, resolve
from ...progress import SILENT, Progress
from .validation import MOST_IN_BATCHES, Learned, Transfer, leave_one_dataset_out

METHODS = {method.name: method for method in (nmf.NMF, nmf.BNMF, nmf.SFNMF)}
RANK = Parameter("ranks", int, 2, "", nmf.SIGNATURES.low, nmf.SIGNATURES.high)
BATCH_SIZE = Parameter("batch_sizes", int, 1, "", 1, MOST_IN_BATCHES)


def validate_transfer(
    study: Study,
    ranks: Sequence[int] = (2, 4, 8),
    batch_sizes: Sequence[int] = (1, 5, 20),
    seed: int = 0,
    progress: Progress = SILENT,
) -> Transfer:
    """The AUC of a cancer score in each domain when it is learned from the others."""
    kind = study.preparation.kind.name
    if kind not in nmf.NMF.kinds:
        raise InputError(f"Signatures do not suit the kind '{kind}'. Give lengths or motifs.")
    if not len(ranks):
        raise InputError("The setting 'ranks' is empty. Give at least one number of signatures.")
    has_lengths = kind == "lengths" and study.preparation.features.lengths is not None
    return leave_one_dataset_out(
        study,
        partial(_learn, seed=seed),
        [name for name in METHODS if has_lengths or name != "sfnmf"],
        [RANK.checked(rank) for rank in ranks],
        [BATCH_SIZE.checked(size) for size in batch_sizes],
        seed,
        progress,
    )


def _learn(study: Study, name: str, rank: int, progress: Progress, seed: int) -> Learned:
    method = METHODS[name]
    settings = resolve(method.parameters, {"signatures": rank, "starts": 1}, name)
    corrector = Recipe(method, settings, seed=seed).fit(study, progress)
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
