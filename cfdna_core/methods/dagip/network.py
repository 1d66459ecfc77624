"""The adapted bias function g(x) = b + MLP(x) + SWB(x), after the paper's Eq. 5."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import layer_norm, prelu

from ..base import Arrays, Space
from .descent import Tensors

DEGREE = 9  # of the sample-wise polynomial: a higher one follows finer bias, and more noise
SAMPLE_WISE_SCALE = 0.01  # the paper's
RIDGE = 1e-4  # per feature; keeps the polynomials independent where the covariate is flat
COVARIATE_REACH = 0.99  # at ±1, the cosine's gradient is zero and a feature could never move
INITIAL_JITTER = 0.02  # about the identity, so that hidden units do not start alike
SATURATION = 2.0  # the SD across hidden units at which their response bends
MLP_WEIGHTS = ("weight_1", "weight_2", "weight_out")


def initial_parameters(components: Arrays, hidden: int, rng: np.random.Generator) -> Arrays:
    """The last layer and the gains start at zero, so g starts as a shift of medians."""
    count, features = components["loadings"].shape
    covariate = components["loadings"][0] if count else np.zeros(features)
    parameters = {
        "bias": np.zeros(features),
        "angle": np.arccos(COVARIATE_REACH * covariate / max(np.abs(covariate).max(), 1e-12)),
        "gain": np.zeros(DEGREE),
        "weight_out": np.zeros((hidden, count)),
    }
    for layer, inputs in ((1, count), (2, hidden)):
        parameters[f"weight_{layer}"] = np.eye(inputs, hidden) + rng.normal(
            0, INITIAL_JITTER, (inputs, hidden)
        )
        parameters[f"offset_{layer}"] = np.zeros(hidden)
        parameters[f"slope_{layer}"] = np.ones(hidden)
    return parameters


def bias(network: Tensors, standardised: Tensor, scores: Tensor) -> Tensor:
    """g for each row. `scores` is `standardised @ network["reader"]`, which is not trained."""
    hidden = scores
    for layer in (1, 2):
        hidden = torch.addmm(network[f"offset_{layer}"], hidden, network[f"weight_{layer}"])
        hidden = prelu(_normalised(hidden), network[f"slope_{layer}"])
    moves = hidden @ network["weight_out"]

    # The sample-wise bias: each row's least-squares fit on Chebyshev polynomials of a learned
    # covariate, cos(angle), with a learned gain for each orthogonalised degree.
    polynomials = torch.cos(torch.arange(DEGREE + 1)[:, None] * network["angle"]).double()
    ridge = RIDGE * polynomials.shape[1] * torch.eye(DEGREE + 1)
    root = torch.linalg.cholesky(polynomials @ polynomials.T + ridge)
    basis = torch.linalg.solve_triangular(root, polynomials, upper=False)[1:].to(scores.dtype)
    fits = standardised @ basis.T * (SAMPLE_WISE_SCALE * network["gain"])

    amounts = torch.cat([moves, fits, torch.ones(len(fits), 1, dtype=fits.dtype)], dim=1)
    offset = network["bias"] * network["bias_unit"] + network["median_shift"] / network["scale"]
    return amounts @ (torch.cat([network["loadings"], basis, offset[None]]) * network["scale"])


def _normalised(hidden: Tensor) -> Tensor:
    """LayerNorm with a large epsilon: linear for typical samples, and saturating for outliers,
    so that a tumour cannot provoke a large correction."""
    return SATURATION * layer_norm(hidden, hidden.shape[1:], eps=SATURATION**2)


def standardise(arrays: Arrays, values: np.ndarray, space: Space) -> np.ndarray:
    return (space.to_free(values) - arrays["centre"]) / arrays["scale"]


def bias_of(arrays: Arrays, values: np.ndarray, space: Space) -> np.ndarray:
    network = {name: torch.tensor(array, dtype=torch.float64) for name, array in arrays.items()}
    standardised = torch.from_numpy(standardise(arrays, values, space))
    return bias(network, standardised, standardised @ network["reader"]).numpy()
