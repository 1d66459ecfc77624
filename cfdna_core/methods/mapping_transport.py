"""Perrot's joint estimate of a transport plan and a linear map, in the leading components."""

from __future__ import annotations

import numpy as np

from ..numerics.linalg import principal_directions
from ..numerics.robust import at_least_typical
from ..parameters import Parameter, Settings
from .base import Arrays, Fitted, Method, Space, Training

MAX_SAMPLES = 300
SAMPLES_PER_COMPONENT = 5


def fit(training: Training, settings: Settings) -> Fitted:
    domains = training.progress.each(list(training.matches), "Fitting the linear map")
    return Fitted({domain: _fit_domain(training, domain, settings) for domain, _ in domains})


def _fit_domain(training: Training, domain: str, settings: Settings) -> Arrays:
    comparable, pairs = training.comparable(domain), training.replicates(domain)
    paired = len(pairs[0]) >= max(MAPPING_TRANSPORT.min_samples, len(comparable[0]) / 2)
    source, reference = map(training.space.to_centred_free, pairs if paired else comparable)
    centre, target = source.mean(axis=0), reference.mean(axis=0)
    pooled = np.vstack([source - centre, reference - target])
    scale = at_least_typical(pooled.std(axis=0))
    # With more components than samples, the map could return another patient's profile.
    count = min(settings["components"], min(len(source), len(reference)) // SAMPLES_PER_COMPONENT)
    _, directions = principal_directions(pooled / scale, max(count, 1))
    scores = pooled / scale @ directions.T
    own, theirs = np.split(scores / max(scores.std() if scores.size else 0, 1e-12), [len(source)])
    if paired or not len(directions):
        linear = _map_for_pairs(own, theirs[: len(own)], settings["eta"]) if paired else np.eye(0)
    else:
        linear = _joint_map(own, theirs, settings["eta"], np.random.default_rng(training.seed))
    return {
        "centre": centre,
        "shift": target - centre,
        "reader": (directions / scale).T,
        "writer": (linear - np.eye(len(linear))) @ (directions * scale),
    }


def _map_for_pairs(own: np.ndarray, theirs: np.ndarray, eta: float) -> np.ndarray:
    """The plan is known, which leaves a ridge regression toward the identity."""
    ridge = eta * len(own) * np.eye(own.shape[1])
    return np.linalg.solve(own.T @ own + ridge, own.T @ theirs + ridge)


def _joint_map(
    own: np.ndarray, theirs: np.ndarray, eta: float, rng: np.random.Generator
) -> np.ndarray:
    from ot.mapping import joint_OT_mapping_linear

    own, theirs = (rng.permutation(rows)[:MAX_SAMPLES] for rows in (own, theirs))
    return joint_OT_mapping_linear(own, theirs, eta=eta, numItermax=10, numInnerItermax=5)[1]


def apply(arrays: Arrays, values: np.ndarray, space: Space) -> np.ndarray:
    scores = (space.to_centred_free(values) - arrays["centre"]) @ arrays["reader"]
    return space.kind.shift(values, arrays["shift"] + scores @ arrays["writer"])


MAPPING_TRANSPORT = Method(
    name="mapping_transport",
    summary="Learn one linear map together with a transport plan. It mixes the domains well, but "
    "can distort tumour signal.",
    fit=fit,
    apply=apply,
    min_samples=5,
    parameters=(
        Parameter("components", int, 10, "The most principal components that are mapped.", 1, 100),
        Parameter("eta", float, 0.001, "How strongly the map is held to the identity.", 1e-9, 1000),
    ),
    citation="Perrot M, Courty N, Flamary R, Habrard A. Mapping estimation for discrete optimal "
    "transport. NeurIPS 2016.",
)
