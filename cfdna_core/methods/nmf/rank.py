"""How many signatures the data support: by held-out loss, and by stability across starts."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ...data.folds import balanced, can_be_dealt
from ...progress import Progress
from .newton import shares
from .solver import Factorisation, Solution, start

# The search costs ranks × folds short fits, so these caps trade its precision for a time that
# does not grow with the study.
MOST_SIGNATURES = 12
MOST_ROWS, MOST_FEATURES, FOLDS, STEPS = 240, 256, 4, 30

# The thresholds are judgements. With them, a test finds a planted rank of 3, 5 or 8 to within one
# in at least 8 of 10 studies.
STABLE = 0.8  # the mean correlation between the signatures of two starts
RECOGNISABLE = 0.6  # the same, where the loss leaves no doubt
NEGLIGIBLE = 0.05  # a gain of this share of the lowest loss does not earn another signature
NOISE_FREE = 1e-7  # in nats: less than the counting noise of any real library
PATIENCE = 2  # ranks without a gain that end the search; one alone may be a poor start


def rank_curve(
    factorisation: Factorisation, rng: np.random.Generator, progress: Progress
) -> pd.DataFrame:
    """Held-out loss, its standard error and stability, for each rank that is worth trying.

    Each fold starts afresh without its own people. Their weights come from half of the
    features and are scored on the other half, so a surplus signature has nothing to gain.
    """
    factorisation = _coarsened(factorisation.subset(MOST_ROWS, rng))
    samples, features = factorisation.values.shape
    fold = _folds(factorisation, rng)
    half = rng.permuted(np.tile(np.arange(features) % 2 == 0, (samples, 1)), axis=1)
    # A fold keeps about two samples per signature, and each half of the features has two.
    most = max(2, min(MOST_SIGNATURES, samples // 3, features // 4))
    rows: dict[int, tuple[float, float, float]] = {}
    for rank, part in progress.each(range(2, most + 1), "Choosing the number of signatures"):
        losses, solutions = np.empty(samples), []
        for number, stretch in part.each(range(FOLDS), "Choosing the number of signatures"):
            held = fold == number
            solution = start(factorisation.rows(~held), rank, rng).run(STEPS, stretch).best
            losses[held] = _held_out_loss(
                factorisation.rows(held), solution, factorisation.mean, half[held]
            )
            solutions.append(solution)
        error = losses.std(ddof=1) / np.sqrt(samples)
        rows[rank] = (losses.mean(), error, _stability(solutions, factorisation.mean))
        if _levels_off(pd.Series({tried: row[0] for tried, row in rows.items()})):
            break
    columns = ["held_out_loss", "standard_error", "stability"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("rank")


def chosen_rank(curve: pd.DataFrame) -> int:
    """Where the loss levels off. On deep real data it never does, and stability decides: the
    fewest signatures within one standard error of the best stable choice."""
    loss, stability = curve["held_out_loss"], curve["stability"]
    if (level := _levels_off(loss)) is not None and stability[level] >= RECOGNISABLE:
        return level
    # Beyond the first unstable rank, a stable one is luck.
    since_best = stability.loc[stability.idxmax() :].cummin().reindex(curve.index).fillna(stability)
    stable = loss[since_best >= min(STABLE, stability.max())]
    return int(stable.index[stable <= stable.min() + curve["standard_error"][stable.idxmin()]][0])


def _folds(factorisation: Factorisation, rng: np.random.Generator) -> np.ndarray:
    """A fold per sample. A donor's draws share one, unless that leaves too few people to deal."""
    groups = factorisation.person
    if not can_be_dealt(groups, FOLDS):
        groups = np.arange(len(groups))
    return balanced(groups, factorisation.batch, FOLDS, int(rng.integers(2**32)))


def _levels_off(loss: pd.Series) -> int | None:
    """The rank on which `PATIENCE` further ones bring no gain worth having."""
    first = loss.index[loss <= (1 + NEGLIGIBLE) * loss.min() + NOISE_FREE][0]
    return int(first) if loss.index[-1] - first >= PATIENCE else None


def _coarsened(factorisation: Factorisation) -> Factorisation:
    """Pool neighbouring features down to `MOST_FEATURES`: a sum of mixtures is still a mixture."""
    features = factorisation.values.shape[1]
    if features <= MOST_FEATURES:
        return factorisation
    # Pools of equal √share keep the detail where the fragments are.
    position = np.cumsum(shares(np.sqrt(factorisation.mean)))
    edges = np.unique(np.searchsorted(position, np.arange(MOST_FEATURES) / MOST_FEATURES))
    values, filtered, mean = (
        np.add.reduceat(table, edges, axis=-1)
        for table in (
            factorisation.values,
            factorisation.filters * factorisation.mean,
            factorisation.mean,
        )
    )
    return replace(factorisation, values=values, filters=filtered / mean)


def _held_out_loss(
    held: Factorisation, solution: Solution, mean: np.ndarray, half: np.ndarray
) -> np.ndarray:
    """KL divergence to second order, with weights of either sign: a sample that is more extreme
    than any seen so far does not call for another signature."""
    filters = solution.filters[held.batch]
    spread = np.sqrt(mean * held.filters[held.batch])
    observed, basis = held.values / spread, solution.signatures * (filters / spread)[:, None]
    squares = np.zeros(len(observed))
    for seen in (half, ~half):
        visible = basis * seen[:, None]
        gram = visible @ visible.mT + 1e-10 * np.eye(len(solution.signatures))
        weights = np.linalg.solve(gram, visible @ observed[..., None])
        squares += np.square((observed - (weights.mT @ basis)[:, 0]) * ~seen).sum(axis=1)
    return squares / 2


def _stability(solutions: list[Solution], mean: np.ndarray) -> float:
    """How alike two starts' signatures depart from the mean profile, matched one to one."""
    shapes = [(solution.signatures - mean) / np.sqrt(mean) for solution in solutions]
    shapes = [s / (np.linalg.norm(s, axis=1, keepdims=True) + 1e-300) for s in shapes]
    return float(np.mean([_matched(one @ other.T) for one, other in combinations(shapes, 2)]))


def _matched(similarity: np.ndarray) -> float:
    """The mean similarity of the best matching of rows to columns."""
    from scipy.optimize import linear_sum_assignment

    return float(similarity[linear_sum_assignment(similarity, maximize=True)].mean())
