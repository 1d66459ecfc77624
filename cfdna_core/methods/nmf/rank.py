"""How many signatures the data support: by held-out loss, and by stability across starts."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ...progress import Progress
from .newton import ROUGH, divergence, regress, shares
from .solver import TINY_SHARE, Problem, Solution, start

MOST_SIGNATURES = 12
ROWS, FEATURES, FOLDS, STEPS = 240, 256, 4, 30
STABLE = 0.8  # the mean correlation between the signatures of two starts
NEGLIGIBLE = 0.03  # of the lowest loss
NOISE_FREE = 1e-7  # in nats: less than the counting noise of any real library
PATIENCE = 3  # ranks tried beyond the best one


def rank_curve(problem: Problem, rng: np.random.Generator, progress: Progress) -> pd.DataFrame:
    """Held-out loss, its standard error and stability, for each rank that is worth trying.

    Each fold starts afresh without its own samples. Their weights come from half of the
    features and are scored on the other half, so a surplus signature has nothing to gain.
    """
    problem = _coarsened(problem.subset(ROWS, rng))
    samples, features = problem.values.shape
    fold = rng.permutation(samples) % FOLDS
    half = rng.permuted(np.tile(np.arange(features) % 2 == 0, (samples, 1)), axis=1)
    most = max(2, min(MOST_SIGNATURES, samples // 3, features // 4))
    rows: dict[int, tuple[float, float, float]] = {}
    for rank, part in progress.each(range(2, most + 1), "Choosing the number of signatures"):
        losses, solutions = np.empty(samples), []
        for number, stretch in part.each(range(FOLDS), "Choosing the number of signatures"):
            held = fold == number
            solution = start(problem.rows(~held), rank, rng).run(STEPS, stretch).best
            losses[held] = _held_out_loss(problem.rows(held), solution, half[held])
            solutions.append(solution)
        error = losses.std(ddof=1) / np.sqrt(samples)
        rows[rank] = (losses.mean(), error, _stability(solutions, problem.mean))
        if rank - min(rows, key=lambda tried: rows[tried][0]) >= PATIENCE:
            break
    columns = ["held_out_loss", "standard_error", "stability"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("rank")


def chosen_rank(curve: pd.DataFrame) -> int:
    """The fewest signatures that predict as well as the best stable choice does."""
    stable = curve[curve["stability"] >= min(STABLE, curve["stability"].max())]
    best = stable.loc[stable["held_out_loss"].idxmin()]
    margin = max(best["standard_error"], NEGLIGIBLE * best["held_out_loss"], NOISE_FREE)
    return int(stable.index[stable["held_out_loss"] <= best["held_out_loss"] + margin][0])


def _coarsened(problem: Problem) -> Problem:
    """Pool neighbouring features down to `FEATURES`: a sum of mixtures is still a mixture."""
    features = problem.values.shape[1]
    if features <= FEATURES:
        return problem
    # Pools of equal √share keep the detail where the fragments are.
    position = np.cumsum(shares(np.sqrt(problem.mean)))
    edges = np.unique(np.searchsorted(position, np.arange(FEATURES) / FEATURES))
    values, filtered, mean = (
        np.add.reduceat(table, edges, axis=-1)
        for table in (problem.values, problem.filters * problem.mean, problem.mean)
    )
    return replace(problem, values=values, filters=filtered / mean)


def _held_out_loss(held: Problem, solution: Solution, half: np.ndarray) -> np.ndarray:
    filters = solution.filters[held.batch]
    model = np.empty(held.values.shape)
    for seen in (half, ~half):
        weights = regress(held.values * seen, filters * seen, solution.signatures, ROUGH)
        model[~seen] = (weights @ solution.signatures * filters)[~seen]
    return divergence(held.values, model + TINY_SHARE)


def _stability(solutions: list[Solution], mean: np.ndarray) -> float:
    """How alike two starts' signatures depart from the mean profile, matched one to one."""
    shapes = [(solution.signatures - mean) / np.sqrt(mean) for solution in solutions]
    shapes = [s / (np.linalg.norm(s, axis=1, keepdims=True) + 1e-300) for s in shapes]
    return float(np.mean([_matched(one @ other.T) for one, other in combinations(shapes, 2)]))


def _matched(similarity: np.ndarray) -> float:
    """The mean similarity of a greedy matching, best pairs first."""
    matches = []
    for _ in range(len(similarity)):
        row, column = np.unravel_index(similarity.argmax(), similarity.shape)
        matches.append(similarity[row, column])
        similarity[row], similarity[:, column] = -np.inf, -np.inf
    return float(np.mean(matches))
