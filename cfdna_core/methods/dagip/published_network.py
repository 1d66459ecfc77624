"""The bias function g(x) = b + MLP(x) + SWB(x) of the paper's Eq. 5, as its authors compute it.

The algebra is rearranged so that each row's bias is a few amounts times a few shared patterns,
and all the rest is small. tests/methods/test_published.py has the plain form.
"""

from __future__ import annotations

from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import layer_norm, prelu

from ..base import Arrays
from .descent import Tensors
from .network import DEGREE

TERM_SCALE = 0.01  # of the MLP and of the sample-wise term
FIRST_OFFSET, FIRST_SLOPE = 0.001, 0.25  # the authors' biases, and torch's PReLU
EPSILON = 1e-5  # of torch's LayerNorm
RIDGE = (
    1e-4  # of powers whose size is 1; it only decides where there are fewer features than powers
)
UNPENALISED = ("bias", "covariate")


def initial_parameters(features: int, hidden: int, rng: np.random.Generator) -> Arrays:
    def xavier(inputs: int, outputs: int) -> np.ndarray:
        return np.sqrt(6 / (inputs + outputs)) * rng.uniform(-1, 1, (outputs, inputs))

    parameters = {
        "bias": np.zeros(features),
        "covariate": rng.normal(size=features),
        "weight_1": xavier(features, hidden),
        "weight_2": xavier(hidden, hidden),
        "weight_out": xavier(hidden, features).T.copy(),
    }
    for norm, width in {"in": features, "1": hidden, "2": hidden, "fit": features}.items():
        parameters |= {f"scale_{norm}": np.ones(width), f"shift_{norm}": np.zeros(width)}
    for layer in (1, 2):
        parameters[f"offset_{layer}"] = np.full(hidden, FIRST_OFFSET)
        parameters[f"slope_{layer}"] = np.full(hidden, FIRST_SLOPE)
    return parameters


def read(values: Tensor) -> tuple[Tensor, Tensor]:
    """The part of the first LayerNorm that is not trained: the rows, and what divided them."""
    centred = values - values.mean(1, keepdim=True)
    spread = (centred.square().mean(1, keepdim=True) + EPSILON).sqrt()
    return centred / spread, spread


def bias(network: Tensors, normalised: Tensor, spread: Tensor) -> Tensor:
    """g for each row, from what `read` gives."""
    weight, basis = network["weight_1"], _basis(network["covariate"])
    readers = torch.cat([weight * network["scale_in"], basis])
    hidden, fits = (normalised @ readers.T).split([len(weight), len(basis)], dim=1)

    hidden = hidden + torch.addmv(network["offset_1"], weight, network["shift_in"])
    hidden = _activated(network, 1, hidden)
    hidden = _activated(network, 2, torch.addmm(network["offset_2"], hidden, network["weight_2"].T))

    # A row's fit is `fits @ basis` about its mean, so the fit's variance needs only `fits`.
    fits = fits * spread
    fits = -fits * (fits.square().sum(1, keepdim=True) / basis.shape[1] + EPSILON).rsqrt()

    amounts = torch.cat([hidden, fits], dim=1)
    patterns = torch.cat([network["weight_out"], basis * network["scale_fit"]])
    constant = network["bias"].add(network["shift_fit"], alpha=TERM_SCALE)
    return (TERM_SCALE * amounts) @ patterns + constant


def bias_of(arrays: Arrays, values: np.ndarray) -> np.ndarray:
    network = {name: torch.tensor(array, dtype=torch.float64) for name, array in arrays.items()}
    return bias(network, *read(torch.tensor(values, dtype=torch.float64))).numpy()


def _activated(network: Tensors, layer: int, hidden: Tensor) -> Tensor:
    scale, shift, slope = (network[f"{name}_{layer}"] for name in ("scale", "shift", "slope"))
    return prelu(layer_norm(hidden, hidden.shape[1:], scale, shift, EPSILON), slope)


def _basis(covariate: Tensor) -> Tensor:
    """Orthonormal rows that, with a constant, span the covariate's normalised powers.

    That LayerNorm's scale and shift cannot change the span, so they are left out. So is the last
    power, which normalising makes minus the sum of the others.
    """
    features = len(covariate)
    unit = covariate / covariate.std() if features > 1 else covariate
    powers = torch.stack(list(accumulate([unit] * DEGREE, torch.mul)))
    powers = powers - powers.mean(0)
    powers = powers[:-1] * ((powers * powers).mean(0) + EPSILON).rsqrt()
    powers = powers - powers.mean(1, keepdim=True)
    ridge = RIDGE * torch.eye(len(powers), dtype=powers.dtype)
    return torch.linalg.qr(torch.cat([powers, ridge], dim=1).T).Q[:features].T
