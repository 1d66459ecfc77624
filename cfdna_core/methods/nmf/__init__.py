"""Signatures by non-negative matrix factorisation, with or without a filter per batch."""

from __future__ import annotations

from functools import partial

import numpy as np

from ...parameters import Parameter
from ..base import Arrays, Candidate, Diagnostic, Method, Space
from .fitting import fit
from .frozen import NewBatch, filters, new_batch, weights

__all__ = ["BNMF", "NMF", "SFNMF", "SIGNATURES", "NewBatch", "filters", "new_batch", "weights"]

CITATION = "Batch NMF, medRxiv 2025.09.25.25336628"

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
    "Learn each filter from controls or replicate pairs. When off, it is learned from everybody "
    "along with the signatures, and may remove tumour signal.",
)
MIN_VOLUME = Parameter(
    "min_volume",
    float,
    0.01,
    "Among signatures that fit equally well, prefer those closest to the data. 0 turns it off.",
    low=0,
    high=0.1,
)
STARTS = Parameter(
    "starts", int, 3, "Random starts to screen; the best one is run to the end.", low=1, high=50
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


NMF = Method(
    "nmf",
    "Finds signatures and corrects nothing, so they may describe the lab as well as the biology.",
    partial(fit, "nmf"),
    _apply,
    (SIGNATURES, MIN_VOLUME, STARTS),
    kinds=("lengths", "motifs"),
    corrects=False,
    has_signatures=True,
    diagnostics=DIAGNOSTICS,
    citation="Renaud et al. 2022",
)
BNMF = Method(
    "bnmf",
    "Finds signatures shared by all domains, and a filter of any shape for each domain.",
    partial(fit, "bnmf"),
    _apply,
    (SIGNATURES, ANCHOR, MIN_VOLUME, STARTS),
    kinds=("lengths", "motifs"),
    has_signatures=True,
    diagnostics=DIAGNOSTICS,
    learns_from_cases=lambda settings: not settings["anchor"],
    candidates=(Candidate(20, suits=_has_lengths),),
    citation=CITATION,
)
SFNMF = Method(
    "sfnmf",
    "Finds shared signatures, and each protocol's smooth loss of short and of long fragments.",
    partial(fit, "sfnmf"),
    _apply,
    (SIGNATURES, ANCHOR, MIN_VOLUME, STARTS),
    kinds=("lengths",),
    has_signatures=True,
    diagnostics=DIAGNOSTICS,
    learns_from_cases=lambda settings: not settings["anchor"],
    candidates=(Candidate(10, suits=_has_lengths, is_safe_untried=True),),
    citation=CITATION,
)
