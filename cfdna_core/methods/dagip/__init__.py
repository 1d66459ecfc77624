"""DAGIP: a neural bias function trained on optimal-transport targets (Passemiers et al. 2025).

This file only declares the method, so that listing the methods does not import torch.
"""

from __future__ import annotations

import numpy as np

from ...numerics.transport import DISTANCES
from ...parameters import Parameter, Settings
from ..base import Arrays, Diagnostic, Fitted, Method, Space, Training


def fit(training: Training, settings: Settings) -> Fitted:
    from .training import train

    results = {
        domain: train(training, domain, settings, progress)
        for domain, progress in training.progress.each(list(training.matches), "Fitting DAGIP")
    }
    return Fitted(
        {domain: result.arrays for domain, result in results.items()},
        diagnostics={
            "losses": {domain: result.losses for domain, result in results.items()},
            "plans": {domain: result.plan for domain, result in results.items()},
        },
    )


def apply(arrays: Arrays, values: np.ndarray, space: Space) -> np.ndarray:
    from .network import correct

    return correct(arrays, values, space)


DAGIP = Method(
    name="dagip",
    summary="A small neural network learns each sample's bias, guided by optimal transport "
    "between the two domains.",
    fit=fit,
    apply=apply,
    min_samples=5,
    learns_from_cases=lambda settings: settings["match_conditions"],
    diagnostics=(
        Diagnostic(
            "losses",
            "Training loss",
            "The first panel should fall and level off. It jumps where the plan is solved again.",
            "trace",
        ),
        Diagnostic("plans", "Transport plans", "The last plan, by row position.", None),
    ),
    parameters=(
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
        Parameter("rounds", int, 4, "How often the transport plan is solved.", 1, 1000),
        Parameter("steps", int, 4, "Adam steps after each plan.", 1, 1000),
        Parameter("learning_rate", float, 0.08, "Adam's first step size.", 1e-5, 1),
        Parameter("hidden_units", int, 8, "The width of the two hidden layers.", 2, 256),
        Parameter(
            "plan_size",
            int,
            300,
            "Domains with more samples are transported in random minibatches of this size.",
            16,
            5000,
        ),
    ),
    citation="Passemiers A, et al. DAGIP: alleviating cell-free DNA sequencing biases with "
    "optimal transport. Genome Biology 2025. doi:10.1186/s13059-025-03511-y",
)
