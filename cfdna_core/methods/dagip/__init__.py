"""DAGIP: a neural bias function trained on optimal-transport targets (Passemiers et al. 2025).

This file only declares the method, so that listing the methods does not import torch.
"""

from __future__ import annotations

import numpy as np

from ... import progress
from ...numerics.transport import DISTANCES
from ...parameters import Parameter, Settings
from ...references import Reference
from .. import plans
from ..base import Arrays, Diagnostic, Fitted, Method, Space, Training, Variant, as_published


def fit(training: Training, settings: Settings) -> Fitted:
    from . import published_training
    from . import training as adapted_training

    settings = DAGIP.in_effect(settings)
    train = published_training.train if settings["as_published"] else adapted_training.train
    corrections, losses, used = {}, {}, {}
    for domain in progress.steps(training.matches, "Fitting DAGIP"):
        corrections[domain], losses[domain], used[domain] = train(training, domain, settings)
    return Fitted(corrections, diagnostics={"losses": losses} | plans.as_diagnostics(used))


def apply(arrays: Arrays, values: np.ndarray, space: Space) -> np.ndarray:
    from . import network, published_network

    if "covariate" in arrays:  # which only the published network has
        return space.kind.shift(values, published_network.bias_of(arrays, values))
    return space.kind.shift(values, network.bias_of(arrays, values, space))


DAGIP = Method(
    name="dagip",
    title="DAGIP",
    summary="A small neural network learns each sample's bias, guided by optimal transport "
    "between the two domains. By default it is our adaptation of the paper's method.",
    default=Variant(
        "This is not the algorithm of Passemiers et al. (2025), but an adaptation: its network "
        "reads and writes only the directions, if any, in which a domain varies more than the "
        "reference, its transport cost and loss are on robust z-scores, and its plan is solved "
        "anew between a few full-batch Adam steps.",
        automatic={"hidden_units": 8},
        unused=("schedule", "epochs", "batch_size"),
    ),
    published=Variant(
        "The network, the loss and the single transport plan were those of Passemiers et al. "
        "(2025), as their package computes them, in an independent implementation. The training "
        "schedule was the {schedule} one ('original' is their 500 epochs of batches of 8, and "
        "'short' has 200 epochs of 32).",
        unused=("rounds", "steps", "learning_rate", "plan_size"),
        uses_pairs=False,
    ),
    fit=fit,
    apply=apply,
    min_samples=5,
    learns_from_cases=lambda settings: settings["match_conditions"],
    diagnostics=(
        Diagnostic(
            "losses",
            "Training loss",
            "The first panel should fall and level off. It jumps where a plan is solved again.",
            "trace",
        ),
        *plans.DIAGNOSTICS,
    ),
    parameters=(
        as_published(
            "Left off, an adapted algorithm runs, which is much faster and corrects single "
            "samples differently."
        ),
        Parameter(
            "regularisation",
            float,
            0.002,
            "How firmly each sample keeps its z-scores (the paper's λ1).",
            0,
            100,
            advanced=False,
        ),
        Parameter(
            "match_conditions",
            bool,
            False,
            "Also learn from cases, matching only samples of the same condition. Use it only if "
            "each condition means the same disease and stage in both domains.",
            advanced=False,
        ),
        Parameter(
            "distance",
            str,
            "euclidean",
            "The distance between profiles in the transport plan.",
            choices=tuple(DISTANCES),
        ),
        Parameter("univariate", float, 0.001, "Weight of matching medians and IQRs (λ3).", 0, 100),
        Parameter("l2", float, 2e-7, "Weight of the penalty on the network's weights (λ2).", 0, 1),
        Parameter(
            "hidden_units",
            int,
            None,
            "The width of the two hidden layers. Auto is 8, or as published one per 500 features "
            "if that is more.",
            2,
            256,
        ),
        Parameter("rounds", int, 4, "Adapted only: how often the plan is solved.", 1, 1000),
        Parameter("steps", int, 4, "Adapted only: Adam steps after each plan.", 1, 1000),
        Parameter("learning_rate", float, 0.08, "Adapted only: Adam's first step size.", 1e-5, 1),
        Parameter(
            "plan_size",
            int,
            300,
            "Adapted only: larger domains are transported in random minibatches of this size.",
            16,
            5000,
        ),
        Parameter(
            "schedule",
            str,
            "short",
            "As published only: 'original' is the authors' 500 epochs of batches of 8. 'short' "
            "lowers the same loss in 200 epochs of 32, with a tenth of the steps.",
            choices=("short", "original"),
        ),
        Parameter(
            "epochs",
            int,
            None,
            "As published only: passes over the samples. Auto follows the schedule.",
            1,
            100_000,
        ),
        Parameter(
            "batch_size",
            int,
            None,
            "As published only: the most samples in a step. Auto follows the schedule.",
            2,
            5000,
        ),
    ),
    citation=Reference(
        ("Passemiers, A.", "others"),
        "DAGIP: alleviating cell-free DNA sequencing biases with optimal transport",
        "Genome Biology",
        2025,
        "10.1186/s13059-025-03511-y",
    ),
)
