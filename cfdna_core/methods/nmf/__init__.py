"""Signatures by non-negative matrix factorisation, with or without a filter per batch."""

from __future__ import annotations

from functools import partial

import numpy as np

from ...parameters import Parameter, Settings
from ...references import Reference
from ..base import (
    Arrays,
    Candidate,
    Diagnostic,
    Fitted,
    Method,
    Space,
    Training,
    Variant,
    as_published,
)
from . import fitting
from .frozen import NewBatch, filters, new_batch, weights

__all__ = ["BNMF", "NMF", "SFNMF", "SIGNATURES", "NewBatch", "filters", "new_batch", "weights"]

CITATION = Reference(
    (),
    "Transferable cancer detection from cell-free DNA fragment "
    "lengths through extensions of non-negative matrix factorization",
    "medRxiv preprint 2025.09.25.25336628",
    2025,
)

SIGNATURES = Parameter(
    "signatures",
    int,
    None,
    "How many signatures to learn. Auto takes the fewest that explain 95% of the structure in "
    "held-out samples.",
    low=1,
    high=40,
    advanced=False,
)
ANCHOR = Parameter(
    "anchor",
    bool,
    True,
    "Adapted only: learn each filter from controls or replicate pairs. When off, it is learned "
    "from everybody along with the signatures, and may remove tumour signal.",
)
MIN_VOLUME = Parameter(
    "min_volume",
    float,
    0.01,
    "Adapted only: among signatures that fit equally well, prefer those closest to the data. "
    "0 turns it off.",
    low=0,
    high=0.1,
)
STARTS = Parameter(
    "starts",
    int,
    None,
    "Random starts to screen; the best one is run to the end. Auto is 3, or 10 as published.",
    low=1,
    high=50,
)
WITH_FILTERS = (
    as_published(
        "The filters are then learned from everybody, patients too, and may remove tumour signal."
    ),
    SIGNATURES,
    ANCHOR,
    MIN_VOLUME,
    STARTS,
)

DIAGNOSTICS = (
    Diagnostic("loss", "Training loss", "The KL divergence should fall and level off.", "trace"),
    Diagnostic("kl", "Final loss", "The mean KL divergence per sample, in nats.", None),
    Diagnostic("rank_curve", "Number of signatures", "Held-out loss and stability.", None),
)


def _has_lengths(space: Space) -> bool:
    return space.lengths is not None


def _apply(correction: Arrays, values: np.ndarray, space: Space) -> np.ndarray:
    return values * correction["factor"]


def _fit(name: str, training: Training, settings: Settings) -> Fitted:
    method = next(each for each in (NMF, BNMF, SFNMF) if each.name == name)
    return fitting.fit(name, training, method.in_effect(settings))


def _has_free_filters(settings: Settings) -> bool:
    return not BNMF.in_effect(settings)["anchor"]


def _adapted(model: str, changes: str) -> Variant:
    return Variant(
        f"{model} It departs from the batch-NMF preprint (medRxiv 2025.09.25.25336628): by "
        f"default, {changes}the signatures have a minimum-volume penalty.",
        automatic={"starts": 3},
    )


def _published(model: str) -> Variant:
    return Variant(
        f"{model} The model and the loss were those of the batch-NMF preprint (medRxiv "
        "2025.09.25.25336628), in an independent implementation that takes Newton steps from the "
        "best of {starts} starts.",
        automatic={"starts": 10},
        fixed={"anchor": False, "min_volume": 0.0},
        uses_pairs=False,
    )


PLAIN = "Profiles were factorised into non-negative signatures under Kullback-Leibler loss"
FREE = f"{PLAIN}, with a filter of any shape for each corrected domain."
SIGMOID = f"{PLAIN}, with a rising and a falling sigmoid filter for each corrected domain."
ANCHORED = "the filters are estimated first, under a prior, from comparable samples alone, and "

NMF = Method(
    "nmf",
    "Finds signatures and corrects nothing, so they may describe the lab as well as the biology.",
    partial(_fit, "nmf"),
    _apply,
    (
        as_published("The signatures then have no volume penalty, and vary more between seeds."),
        SIGNATURES,
        MIN_VOLUME,
        STARTS,
    ),
    title="NMF",
    default=_adapted(f"{PLAIN}.", ""),
    published=_published(f"{PLAIN}."),
    kinds=("lengths", "motifs"),
    corrects=False,
    has_signatures=True,
    diagnostics=DIAGNOSTICS,
    citation=CITATION,
)
BNMF = Method(
    "bnmf",
    "Finds signatures shared by all domains, and a filter of any shape for each corrected domain.",
    partial(_fit, "bnmf"),
    _apply,
    WITH_FILTERS,
    title="Batch NMF",
    default=_adapted(FREE, ANCHORED),
    published=_published(FREE),
    kinds=("lengths", "motifs"),
    has_signatures=True,
    diagnostics=DIAGNOSTICS,
    learns_from_cases=_has_free_filters,
    candidates=(Candidate(20, suits=_has_lengths),),
    citation=CITATION,
)
SFNMF = Method(
    "sfnmf",
    "Finds shared signatures, and each protocol's smooth loss of short and of long fragments.",
    partial(_fit, "sfnmf"),
    _apply,
    WITH_FILTERS,
    title="Sigmoid-filter NMF",
    default=_adapted(SIGMOID, ANCHORED),
    published=_published(SIGMOID),
    kinds=("lengths",),
    has_signatures=True,
    diagnostics=DIAGNOSTICS,
    learns_from_cases=_has_free_filters,
    candidates=(Candidate(10, suits=_has_lengths, is_safe_untried=True),),
    citation=CITATION,
)
