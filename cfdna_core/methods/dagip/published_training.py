"""Training DAGIP as its authors' package does: one plan on raw profiles, then minibatch Adam.

IQR is each feature's, in the reference.

- The MLP reads the raw profile: LayerNorm, twice (Linear, LayerNorm, PReLU), then Linear.
- The sample-wise bias is a LayerNorm of minus the profile's least-squares fit on the normalised
  powers 1 to 9 of a learned covariate. Both terms are scaled by 0.01.
- b starts so that the corrected medians are the reference's.
- The plan is solved once, on squared Euclidean distances.
- The loss of a minibatch is mean[(x′ − T)² / IQR] + λ₁ mean[(s′ − s)² / IQR] + λ₃ mean[Δmedian² +
  ΔIQR²]. Here s′ is the corrected profile x′ in the reference's robust z-scores, s the input in its
  own domain's, and the Δs compare the batch with the reference, in IQRs. That sum is divided by its
  first value, and λ₂ ‖Θ‖² is added.

The schedule `original` has 500 epochs of batches of 8, Adam's betas 0.9 and 0.999, and a rate of
0.005 that falls a thousandfold. `short` has 200 epochs of 32 and both betas 0.9; its rate is held
for 80% of the epochs, and then falls to zero.

`epochs` and `batch_size` override either; fewer epochs leave the per-sample part too small.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from ... import progress
from ...data.kinds import Kind
from ...errors import InputError
from ...numerics.robust import at_least_typical, median, median_and_iqr
from ...numerics.transport import block_plan
from ...parameters import Settings
from ..base import Space, Training
from ..plans import PlanRules, UsedPlan
from . import published_network as net
from .descent import Adam, Tensors, Trained, as_arrays, as_tensor
from .targets import blocks_of, stretch

FEWEST_HIDDEN, FEATURES_PER_HIDDEN = 8, 500  # the authors'
FIRST_RATE = 0.005  # the authors'
MOST_PLAN_CELLS = 25_000_000  # 200 MB for each of the solver's matrices
# Sorting every feature would be half of a step's cost. A random subset gives the same gradient
# on average.
UNIVARIATE_FEATURES = 256
TERMS = ("transport and regularisation", "univariate", "l2")
QUARTILES = np.array([0.25, 0.5, 0.75])


class Schedule(NamedTuple):
    epochs: int
    batch_size: int
    decays: tuple[float, float]  # Adam's betas
    rate: Callable[[float], float]  # of the first rate, given the share of the epochs done


SCHEDULES = {
    "original": Schedule(500, 8, (0.9, 0.999), lambda done: 0.001**done),
    # The original spends most of its steps at rates that move nothing. This one holds the rate
    # for four fifths of the way, and forgets the first, large gradients sooner.
    "short": Schedule(200, 32, (0.9, 0.9), lambda done: min(1, 5 * (1 - done))),
}


class Objective:
    """The loss, and everything in it that training leaves as it is.

    The transport term pulls each value to its target, and the regularisation to where it would
    keep its z-score. Two such squares are one, about a goal in between, plus a constant.
    """

    def __init__(
        self,
        kind: Kind,
        source: np.ndarray,
        reference: np.ndarray,
        plan: np.ndarray,
        settings: Settings,
        tensor: Callable[[np.ndarray], Tensor] = as_tensor,
    ) -> None:
        """The rows of `plan` sum to 1."""
        (own_centre, own_iqr), (centre, iqr) = map(median_and_iqr, (source, reference))
        own_iqr, iqr = at_least_typical(own_iqr), at_least_typical(iqr)
        mapped = plan @ reference
        middle = median(mapped)
        targets = middle + stretch(mapped, reference) * (mapped - middle)
        kept = centre + iqr * (source - own_centre) / own_iqr
        to_target, to_kept = 1 / iqr, settings["regularisation"] / iqr**3
        weights = np.sqrt(to_target + to_kept)
        goals = (to_target * targets + to_kept * kept) / weights
        least = (to_target * to_kept / weights**2 * (targets - kept) ** 2).mean(axis=1)

        self.kind, self.settings, self.values = kind, settings, tensor(source)
        self.normalised, self.spread = net.read(self.values)
        self.weights = tensor(weights)  # per feature: the root of the two pulls' sum
        self.goals = tensor(goals)  # times the weights
        self.least = tensor(least)  # per row: the constant
        self.centre, self.iqr = tensor(centre), tensor(iqr)  # the reference's

    def terms(self, network: Tensors, rows: Tensor, features: Tensor) -> Tensor:
        """The weighted terms for these rows, but for L2. `features` enter the univariate one."""
        values, normalised, spread, goals, least = (
            each.index_select(0, rows)
            for each in (self.values, self.normalised, self.spread, self.goals, self.least)
        )
        moved = self.kind.shift(values, net.bias(network, normalised, spread), torch.exp)
        corrected = _renormalised(self.kind, moved)
        pulls = mse_loss(corrected * self.weights, goals) + least.mean()
        low, middle, high = _quartiles(corrected.index_select(1, features))
        centre, iqr = self.centre[features], self.iqr[features]
        gaps = torch.cat([(middle - centre) / iqr, (high - low) / iqr - 1])
        return torch.stack([pulls, self.settings["univariate"] / len(features) * (gaps @ gaps)])

    def penalty(self, network: Tensors) -> Tensor:
        weights = torch.cat(
            [w.ravel() for name, w in network.items() if name not in net.UNPENALISED]
        )
        return self.settings["l2"] * (weights @ weights)


def train(training: Training, domain: str, settings: Settings) -> Trained:
    rng, space = np.random.default_rng(training.seed), training.space
    own, theirs = blocks_of(training, domain, settings["match_conditions"], fix_pairs=False)
    _require_one_plan(domain, len(own), len(theirs))
    source = training.cohorts[domain].values[own.index].astype(float)
    reference = training.cohorts[training.reference].values[theirs.index].astype(float)
    rules = PlanRules(own.to_numpy(), theirs.to_numpy(), "before", settings["distance"])
    plan = block_plan(rules.cost(source, reference, space), rules.row_blocks, rules.column_blocks)
    is_matched = plan.any(axis=1)
    objective = Objective(space.kind, source[is_matched], reference, plan[is_matched], settings)
    network = initial_network(source, reference, space, settings["hidden_units"], rng)
    losses = _descend(objective, network, rng)
    mass = pd.DataFrame(plan / plan.sum(), own.index, theirs.index)
    return as_arrays(network), losses, UsedPlan(mass, rules)


def initial_network(
    source: np.ndarray,
    reference: np.ndarray,
    space: Space,
    hidden: int | None,
    rng: np.random.Generator,
) -> Tensors:
    """b starts so that the corrected medians are the reference's."""
    features = source.shape[1]
    hidden = hidden or max(FEWEST_HIDDEN, features // FEATURES_PER_HIDDEN)
    start = net.initial_parameters(features, hidden, rng)
    moved = space.to_free(source) + net.bias_of(start, source)
    start["bias"] = median(space.to_free(reference)) - median(moved)
    return {name: as_tensor(array).requires_grad_() for name, array in start.items()}


def _descend(objective: Objective, network: Tensors, rng: np.random.Generator) -> pd.DataFrame:
    """Train the network in place, and return each epoch's mean terms."""
    settings, (samples, features) = objective.settings, objective.values.shape
    schedule = SCHEDULES[settings["schedule"]]
    epochs = settings["epochs"] or schedule.epochs
    batches = math.ceil(samples / (settings["batch_size"] or schedule.batch_size))
    optimiser = Adam(list(network.values()), schedule.decays)
    losses, first = np.zeros((epochs, len(TERMS))), None
    for epoch in range(epochs):
        rate = FIRST_RATE * schedule.rate(epoch / epochs)
        for rows in torch.from_numpy(rng.permutation(samples)).tensor_split(batches):
            progress.tell(epoch / epochs, "Fitting DAGIP")
            some = rng.choice(features, min(features, UNIVARIATE_FEATURES), replace=False)
            terms = objective.terms(network, rows, torch.from_numpy(some))
            first = first or terms.sum().item() or 1.0
            terms = torch.cat([terms / first, objective.penalty(network)[None]])
            optimiser.step(terms.sum(), rate)
            losses[epoch] += terms.detach().numpy() / batches
    return pd.DataFrame(losses, columns=TERMS).rename_axis("epoch")


def _renormalised(kind: Kind, moved: Tensor) -> Tensor:
    if kind.level == "sum":
        return moved * moved.sum(1, keepdim=True).reciprocal()
    if kind.level == "median":
        # Looking the median up is several times faster than `torch.median` or `np.argpartition`.
        values, middle = moved.detach().numpy(), moved.shape[1] // 2
        is_median = values == np.partition(values, middle)[:, [middle]]
        columns = is_median.argmax(axis=1, keepdims=True)
        return moved * moved.gather(1, torch.from_numpy(columns)).reciprocal()
    return moved


def _quartiles(values: Tensor) -> Tensor:
    """As `torch.quantile` of each column, whose sort is several times slower than NumPy's."""
    order = np.argsort(values.detach().numpy(), axis=0)
    ranks = QUARTILES * (len(values) - 1)
    nearness = np.maximum(1 - np.abs(ranks[:, None] - np.arange(len(values))), 0)
    return torch.from_numpy(nearness).to(values.dtype) @ values.gather(0, torch.from_numpy(order))


def _require_one_plan(domain: str, rows: int, columns: int) -> None:
    if rows * columns > MOST_PLAN_CELLS:
        raise InputError(
            f"As published, DAGIP solves one transport plan, and {rows:,} samples of '{domain}' by "
            f"{columns:,} of the reference are too many for that. Fit on at most "
            f"{math.isqrt(MOST_PLAN_CELLS):,} of each, or turn 'as_published' off."
        )
