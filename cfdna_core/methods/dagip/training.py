"""Training the adapted DAGIP: the paper's Eq. 8 on z-scores, in a few full-batch steps.

Every way in which it differs from the published variant:

- Published: the transport cost is between raw profiles. Here: between corrected z-scores. Why:
  every feature counts alike.
- Published: one plan of all samples. Here: four plans, on random minibatches above `plan_size`.
  Why: they follow the correction, and time stays linear.
- Published: replicate pairs are unrelated samples. Here: they are fixed in the plan. Why: their
  match is known.
- Published: σ is the IQR. Here: σ is IQR / 1.349, and at least half the SD and 1% of the typical σ.
  Why: a few samples' quartiles can coincide.
- Published: the terms are divided by σ, and by their first sum. Here: by σ², and λ₁'s is halved as
  in Eq. 6. Why: the weights do not depend on the units.
- Published: T is rescaled about its medians. Here: about its means, by a factor from some 256
  features. Why: speed.
- Published: the λ₃ term takes each batch's quartiles. Here: the rows that hold them are found once
  per plan. Why: speed.
- Published: thousands of minibatch steps from a rate of 0.005. Here: 16 full-batch steps, with
  betas 0.7 and 0.95, and a rate that falls linearly from 0.08. Why: the inputs are standardised,
  and g starts as a shift of medians.
- Published: the MLP reads and writes every feature, from random weights. Here: it reads and writes
  the directions of factor transport's steps 1 to 3, and starts at zero. Why: a small domain cannot
  overfit, and a chromosome gain is invisible to it.
- Published: learned LayerNorms. Here: fixed ones with ε = 4. Why: linear for typical samples, and
  saturating for outliers.
- Published: the sample-wise bias fits the raw profile on powers of a random covariate. Here: it
  fits standardised free values on Chebyshev polynomials of the first direction, with a learned gain
  per degree. Why: it starts at zero, and is well conditioned.
- Published: λ₂ covers the MLP and a LayerNorm. Here: the MLP's weight matrices.
- Published: coverage keeps its median in training. Here: it keeps its sum; the output has median 1.
  Why: a smooth gradient.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from ... import progress
from ...data.kinds import Kind
from ...numerics.factors import excess_directions, factor_model, robust_fit, robust_mean
from ...numerics.robust import IQR_PER_SD, at_least_typical, median_and_iqr
from ...numerics.transport import DISTANCES
from ...parameters import Settings
from ..base import Arrays, Space, Training
from ..plans import PlanRules, UsedPlan
from . import network as net
from .descent import Adam, Tensors, Trained, as_arrays, as_tensor
from .targets import blocks_of, transport_targets

MAX_COMPONENTS = 12  # as factor transport's default, whose directions these are
# Adam's averages span about 3 and 20 steps. Its usual 10 and 1,000 would outlast the 16 of a fit.
DECAYS = 0.7, 0.95
LEAST_SPREAD = 0.5  # of the plain SD: the quartiles of a few samples can coincide by chance
TERMS = ("transport", "regularisation", "univariate", "l2")


@dataclass(frozen=True, eq=False)
class Minibatch:
    """Source rows as tensors. `kept` holds their z-scores, which the correction should keep."""

    values: Tensor
    standardised: Tensor
    scores: Tensor
    kept: Tensor


def train(training: Training, domain: str, settings: Settings) -> Trained:
    rng, space = np.random.default_rng(training.seed), training.space
    source, reference = (rows.astype(np.float32) for rows in training.comparable(domain))
    own_statistics, statistics = _centre_and_spread(source), _centre_and_spread(reference)
    constants = _constants(
        source, reference, training.people(domain)[0], own_statistics, statistics, space, rng
    )
    start = net.initial_parameters(constants, settings["hidden_units"], rng)
    parameters = {name: as_tensor(array).requires_grad_() for name, array in start.items()}
    network = {name: as_tensor(array) for name, array in constants.items()} | parameters
    optimiser = Adam(list(parameters.values()), DECAYS)
    centre, spread = statistics
    distance = DISTANCES[settings["distance"]]

    def z_scores(batch: Minibatch) -> Tensor:
        change = net.bias(network, batch.standardised, batch.scores)
        moved = _on_manifold(space.kind, batch.values, change)
        return torch.addcmul(as_tensor(-centre / spread), moved, as_tensor(1 / spread))

    members = blocks_of(training, domain, settings["match_conditions"], fix_pairs=True)
    losses, batch = [], None
    for round_ in range(settings["rounds"]):
        if batch is None or max(map(len, members)) > settings["plan_size"]:
            own, theirs = _minibatch(*members, settings["plan_size"], rng)
            batch = _batch(
                training.cohorts[domain].values[own.index], constants, own_statistics, space
            )
            partners = training.cohorts[training.reference].values[theirs.index]
            partners = (partners.astype(np.float32) - centre) / spread
            comparable = np.flatnonzero(np.isin(own.index, training.matches[domain].source))
        for step in range(settings["steps"]):
            done = (round_ + step / settings["steps"]) / settings["rounds"]
            progress.tell(done, "Fitting DAGIP")
            corrected = z_scores(batch)
            if step == 0:
                now, blocks = corrected.detach().numpy(), (own.to_numpy(), theirs.to_numpy())
                # NumPy's threads would spin against torch's, so the product is torch's.
                cost = distance(corrected.detach(), as_tensor(partners))
                targets, plan = transport_targets(cost, now, partners, blocks)
                quartile_rows = _quartile_rows(now, comparable)
            terms = _loss_terms(
                corrected, batch, as_tensor(targets), quartile_rows, network, settings
            )
            optimiser.step(terms.sum(), settings["learning_rate"] * (1 - done))
            losses.append(terms.tolist())

    order = np.argsort(theirs.index)
    used = UsedPlan(
        pd.DataFrame(plan[:, order] / plan.sum(), own.index, theirs.index[order]),
        PlanRules(blocks[0], blocks[1][order], "after", settings["distance"], np.array(statistics)),
    )
    return as_arrays(network), pd.DataFrame(losses, columns=TERMS).rename_axis("step"), used


def _loss_terms(
    corrected: Tensor,
    batch: Minibatch,
    targets: Tensor,
    quartile_rows: Tensor,
    network: Tensors,
    settings: Settings,
) -> Tensor:
    """In the reference's z-scores, where its median is 0 and its IQR is IQR_PER_SD."""
    low, middle, high = corrected.gather(0, quartile_rows)
    univariate = (middle.square() + (high - low - IQR_PER_SD).square()).mean()
    l2 = torch.cat([network[name].ravel() for name in net.MLP_WEIGHTS]).square().sum()
    return torch.stack(
        [
            mse_loss(corrected, targets),
            settings["regularisation"] / 2 * mse_loss(corrected, batch.kept),
            settings["univariate"] * univariate,
            settings["l2"] * l2,
        ]
    )


def _on_manifold(kind: Kind, values: Tensor, change: Tensor) -> Tensor:
    moved = kind.shift(values, change, torch.exp)
    if kind.level is None:
        return moved
    # Keeping each row's sum is exact for shares, and a smooth stand-in for coverage's median.
    return moved * (values.sum(1, keepdim=True) / moved.sum(1, keepdim=True))


def _quartile_rows(corrected: np.ndarray, comparable: np.ndarray) -> Tensor:
    """Which rows hold each feature's quartiles. They change slowly, so once per plan will do."""
    rows = comparable if len(comparable) else np.arange(len(corrected))
    order = np.argsort(np.ascontiguousarray(corrected[rows].T))
    ranks = np.rint(np.array([0.25, 0.5, 0.75]) * (len(rows) - 1)).astype(int)
    return torch.from_numpy(rows[order[:, ranks].T])


def _centre_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Medians, and robust standard deviations that a small domain cannot make too small."""
    centre, iqr = median_and_iqr(values)
    spread = np.maximum(iqr / IQR_PER_SD, LEAST_SPREAD * values.std(axis=0))
    return centre, at_least_typical(spread).astype(np.float32)


def _constants(
    source: np.ndarray,
    reference: np.ndarray,
    people: np.ndarray,
    own_statistics: tuple[np.ndarray, np.ndarray],
    statistics: tuple[np.ndarray, np.ndarray],
    space: Space,
    rng: np.random.Generator,
) -> Arrays:
    """The standardisation, and the directions that the MLP reads and writes."""
    centre, target = (space.to_free(middle) for middle, _ in (own_statistics, statistics))
    pooled = np.vstack([space.to_free(source) - centre, space.to_free(reference) - target])
    scale = at_least_typical(np.sqrt(np.einsum("ij,ij->j", pooled, pooled) / len(pooled)))
    reader = _reader(pooled, people, space, rng)
    scores = pooled[: len(source)] @ reader
    spread = scores.std(axis=0)
    return {
        "centre": centre,
        "scale": scale,
        "median_shift": target - centre,
        "bias_unit": np.array(np.sqrt(1 / len(source) + 1 / len(reference))),
        "reader": reader * scale[:, None] / spread,
        "loadings": robust_fit(scores / spread, pooled[: len(source)])[0][1:] / scale,
    }


def _reader(
    pooled: np.ndarray,
    people: np.ndarray,
    space: Space,
    rng: np.random.Generator,
) -> np.ndarray:
    """Columns that measure the directions in which the source varies more, strongest first.
    The source's rows come first in `pooled`, and `people` has their codes."""
    if space.kind.level:
        pooled = pooled - pooled.mean(axis=1, keepdims=True)
    details, sources = space.detail(pooled), len(people)
    scale, directions, noise = factor_model(details, MAX_COMPONENTS)
    directions = (directions / scale).astype(details.dtype)
    scores, is_source = details @ directions.T, np.arange(len(pooled)) < sources
    weights = np.empty(len(scores))
    for rows in (is_source, ~is_source):
        centre, weights[rows] = robust_mean(details[rows])
        scores[rows] -= directions @ centre
    combinations, _ = excess_directions(scores, weights, is_source, people, noise, rng)
    reader = space.from_detail(combinations[:, ::-1].T @ directions)
    return (reader - reader.mean(axis=1, keepdims=True) if space.kind.level else reader).T


def _batch(
    values: np.ndarray, constants: Arrays, statistics: tuple[np.ndarray, np.ndarray], space: Space
) -> Minibatch:
    values = values.astype(np.float32)
    standardised = as_tensor(net.standardise(constants, values, space))
    scores = standardised @ as_tensor(constants["reader"])
    centre, spread = statistics
    return Minibatch(as_tensor(values), standardised, scores, as_tensor((values - centre) / spread))


def _minibatch(
    own: pd.Series, theirs: pd.Series, size: int, rng: np.random.Generator
) -> tuple[pd.Series, pd.Series]:
    """At most `size` unpaired rows of each side; pairs stay together."""
    if len(own) > size:
        own = own.sample(size, random_state=rng)
    unpaired = theirs[theirs >= 0]
    if len(unpaired) > size:
        unpaired = unpaired.sample(size, random_state=rng)
    return own, pd.concat([unpaired, theirs[theirs.isin(own[own < 0])]])
