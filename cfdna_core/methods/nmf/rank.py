"""How many signatures the data support.

Mixtures of k signatures vary around their mean in k − 1 directions. So the question is how many
principal directions predict held-out people, and it needs no factorisation and no random start.

The samples, divided by their filters, are dealt by donor into four folds, five times over; by
sample, if there are under four donors or one gave most. Each held-out feature is predicted from the
sample's others. The loss is the squared error, scaled to approximate KL, without the worst 5% of
samples.

On deep data the loss never stops falling, so the choice is the fewest signatures that give 95% of
the best rank's gain over the mean profile. A higher rank is taken if its signature explains nine
tenths of what was left, and that was over 0.5% of the gain.

The choice is 2 to 12, and at most one per three samples and one per four features; by hand, one per
two samples. `diagnostics["rank_curve"]` runs two ranks further. Its `stability`, the cosine of the
widest angle between two folds' directions, plays no part in the choice.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ... import progress
from ...data.folds import balanced, can_be_dealt
from .newton import shares
from .solver import Factorisation

FEWEST_SIGNATURES, MOST_SIGNATURES = 2, 12
LOOK_AHEAD = 2  # ranks tried beyond the most allowed, to see whether the loss has stopped falling
MOST_ROWS, MOST_FEATURES = 1000, 256  # so that the time does not grow with the study
FOLDS, DEALINGS = 4, 5  # several dealings, because one is noisy on a few dozen samples

# These thresholds are judgements. With them, tests find planted ranks exactly on every seed, and
# the choice on real cohorts moves by at most one over seeds and orders of the rows.
UNEXPLAINED = 0.05  # deep real data never reach counting noise, so this share may be left
SHARP_END = 10.0  # a signature ends the structure if it divides what is left by this
FAINTEST = 0.005  # an end below this share of the structure may be chance
ODD_SHARE = 0.05  # the samples predicted worst, which do not count in the loss

NOISE_FREE = 1e-7  # in nats: less than the counting noise of any real library
LEAST_SUPPORT = 1e-6  # avoids 0 / 0 where a direction lies in a single feature


def rank_curve(factorisation: Factorisation, rng: np.random.Generator) -> pd.DataFrame:
    """Held-out loss, its standard error and stability, from one signature (the mean) upwards."""
    factorisation = _coarsened(factorisation.subset(MOST_ROWS, rng))
    profiles = _in_units_of_noise(factorisation)
    samples, features = profiles.shape
    # A fold learns from about two samples per signature, and each weight rests on four features.
    most = max(FEWEST_SIGNATURES, min(MOST_SIGNATURES, samples // 3, features // 4))
    tried = min(most + LOOK_AHEAD, features)
    losses, learned = np.zeros((samples, tried)), []
    for _ in progress.steps(range(DEALINGS), "Choosing the number of signatures"):
        fold = _folds(factorisation, rng)
        for number in range(FOLDS):
            held = fold == number
            centre = profiles[~held].mean(axis=0)
            directions = _directions(profiles[~held] - centre, tried - 1)
            losses[held] += _held_out_loss(profiles[held] - centre, directions) / DEALINGS
            learned.append(directions)
    usual = np.sort(losses, axis=0)[: int(samples * (1 - ODD_SHARE))]
    columns = {
        "held_out_loss": usual.mean(axis=0),
        "standard_error": usual.std(axis=0, ddof=1) / np.sqrt(len(usual)),
        "stability": [_stability(learned, count) for count in range(tried)],
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, tried + 1, name="rank"))


def chosen_rank(curve: pd.DataFrame) -> int:
    """The fewest signatures that explain all but `UNEXPLAINED` of the structure, or the rank at
    which it ends sharply. The structure is the loss that the best rank removes."""
    loss = curve["held_out_loss"].cummin().clip(lower=NOISE_FREE)
    left = loss - loss.min()
    structure, before = left.max(), left.shift()
    enough = left.index[left <= UNEXPLAINED * structure][0]
    most = left.index[-1] - LOOK_AHEAD
    is_end = (before >= SHARP_END * left) & (before > FAINTEST * structure) & (left.index <= most)
    wanted = max([enough, *left.index[is_end]])
    return int(max(FEWEST_SIGNATURES, min(wanted, most)))


def _folds(factorisation: Factorisation, rng: np.random.Generator) -> np.ndarray:
    """A fold per sample. A donor's draws share one, unless that leaves too few people to deal."""
    groups = factorisation.person
    if not can_be_dealt(groups, FOLDS):
        groups = np.arange(len(groups))
    return balanced(groups, factorisation.batch, FOLDS, int(rng.integers(2**32)))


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


def _in_units_of_noise(factorisation: Factorisation) -> np.ndarray:
    """Unfiltered shares, scaled so that counting noise is alike in every feature. Half a squared
    distance is then about a KL divergence."""
    amplification = (1 / factorisation.filters[factorisation.batch]).mean(axis=0)
    return factorisation.unfiltered / np.sqrt(factorisation.mean * amplification)


def _directions(deviations: np.ndarray, count: int) -> np.ndarray:
    """The leading principal directions, as orthonormal rows."""
    return np.linalg.eigh(deviations.T @ deviations).eigenvectors.T[::-1][:count]


def _held_out_loss(deviations: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Samples × ranks. Each feature is predicted from the others, so a surplus direction has
    nothing to gain. In least squares, that error is the residual over one minus the leverage."""
    losses = []
    for count in range(len(directions) + 1):
        basis = directions[:count]
        residuals = deviations - deviations @ basis.T @ basis
        support = np.maximum(1 - np.square(basis).sum(axis=0), LEAST_SUPPORT)
        losses.append(np.square(residuals / support).sum(axis=1) / 2)
    return np.column_stack(losses)


def _stability(learned: list[np.ndarray], count: int) -> float:
    """The cosine of the widest angle between two folds' first `count` directions, on average."""
    overlaps = np.array([one[:count] @ other[:count].T for one, other in pairwise(learned)])
    return float(np.linalg.svd(overlaps, compute_uv=False).min(axis=1, initial=1).mean())
