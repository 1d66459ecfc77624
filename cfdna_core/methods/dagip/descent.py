"""What both variants train with, and what they give back."""

from __future__ import annotations

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.optim.adam import adam

from ..base import Arrays
from ..plans import UsedPlan

Tensors = dict[str, Tensor]
# The network, each weighted term of the loss by step or epoch, and the last plan.
Trained = tuple[Arrays, pd.DataFrame, UsedPlan]


class Adam:
    """torch's own Adam step. Its optimiser class would spend a second importing the compiler."""

    def __init__(self, parameters: list[Tensor], decays: tuple[float, float]) -> None:
        self.parameters, self.decays = parameters, decays
        self.means = [torch.zeros_like(each) for each in parameters]
        self.squares = [torch.zeros_like(each) for each in parameters]
        self.steps = [torch.zeros(()) for _ in parameters]

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = list(torch.autograd.grad(loss, self.parameters))
        state = self.parameters, gradients, self.means, self.squares
        with torch.no_grad():
            adam(
                *state,
                [],
                self.steps,
                lr=rate,
                beta1=self.decays[0],
                beta2=self.decays[1],
                eps=1e-8,
                weight_decay=0,
                amsgrad=False,
                maximize=False,
                fused=True,
            )


def as_tensor(array: np.ndarray) -> Tensor:
    return torch.as_tensor(array, dtype=torch.float32)


def as_arrays(network: Tensors) -> Arrays:
    return {name: each.detach().numpy().astype(float, order="C") for name, each in network.items()}
