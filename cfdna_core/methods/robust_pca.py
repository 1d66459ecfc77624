"""Robust PCA after dryclean: subtract the low-rank background of each domain's own controls."""

from __future__ import annotations

import numpy as np

from .. import progress
from ..numerics.influence import drawn, headcount, shared_directions
from ..numerics.linalg import principal_directions
from ..numerics.robust import quantiles
from ..parameters import Parameter, Settings
from ..references import Reference
from .base import Arrays, Fitted, Method, Space, Training, Variant

MAX_CONTROLS = 300  # every iteration decomposes a matrix of controls by controls
RANK_PER_PERSON = 1 / 2  # more directions would span most of each person
ALTERNATIONS = 20  # a fixed number, so that no sample's result depends on another's
# The first step, as a multiple of 1 / ‖M‖₂, and its growth: a faster one ends sooner and rougher.
FIRST_STEP, STEP_GROWTH = 1.25, 1.5
TOLERANCE = 1e-4  # of the matrix's norm; far under the counting noise of a bin
MOST_ITERATIONS = 60  # the step has then grown ten billion times


def fit(training: Training, settings: Settings) -> Fitted:
    rows = {domain: match.source for domain, match in training.matches.items()}
    matched = [match.reference for match in training.matches.values()]
    if not matched:
        return Fitted({})
    rows[training.reference] = np.unique(np.concatenate(matched))
    logs = {d: training.space.to_free(training.cohorts[d].values[rows[d]]) for d in rows}
    # The mean of the quartiles is steadier than a median, and nobody's own value.
    target = np.mean(quantiles(logs[training.reference], [0.25, 0.5, 0.75]), axis=0)
    rng = np.random.default_rng(training.seed)
    corrections = {}
    for domain in progress.steps(logs, "Fitting robust PCA"):
        chosen = drawn(len(logs[domain]), MAX_CONTROLS, rng)
        controls = logs[domain][chosen]
        people = training.cohorts[domain].group[rows[domain][chosen]]
        rank = max(min(settings["rank"], int(RANK_PER_PERSON * headcount(people))), 1)
        # Single precision is far finer than the tolerance, and halves the time.
        background = low_rank_part(controls.astype(np.float32)).astype(float)
        singular, directions = _basis(background, people, rank)
        corrections[domain] = {
            "basis": directions * np.sqrt(singular)[:, None],
            "penalty": np.array(_penalty(controls)),
            "target": target,
        }
    return Fitted(corrections)


def _basis(background: np.ndarray, people: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Singular values and directions of the mean and of the variation that people share."""
    centred = background - background.mean(axis=0)
    _, directions = principal_directions(centred, rank - 1)
    directions = shared_directions(centred, directions, people)
    shared = background.mean(axis=0) + centred @ directions.T @ directions
    return principal_directions(shared, len(directions) + 1)


def low_rank_part(matrix: np.ndarray) -> np.ndarray:
    """L in M = L + S with the least ‖L‖* + λ‖S‖₁, by the inexact augmented Lagrangian method."""
    penalty, size = _penalty(matrix), np.linalg.norm(matrix)
    if size == 0:
        return matrix
    step = FIRST_STEP / float(principal_directions(matrix, 1)[0][0])
    sparse, dual = np.zeros_like(matrix), np.zeros_like(matrix)
    for iteration in range(MOST_ITERATIONS):
        progress.tell(iteration / MOST_ITERATIONS, "Fitting robust PCA")
        goal = matrix + dual / step
        low_rank = _shrink_singular_values(goal - sparse, 1 / step)
        sparse = _soft(goal - low_rank, penalty / step)
        gap = matrix - low_rank - sparse
        if np.linalg.norm(gap) < TOLERANCE * size:
            break
        dual += step * gap
        step *= STEP_GROWTH
    return low_rank


def apply(arrays: Arrays, values: np.ndarray, space: Space) -> np.ndarray:
    basis, penalty, free = arrays["basis"], float(arrays["penalty"]), space.to_free(values)
    reader = np.linalg.solve(basis @ basis.T + penalty * np.eye(len(basis)), basis).T
    background = free @ reader @ basis
    for _ in range(ALTERNATIONS):
        # x - soft(x - Uv, λ), which is x with its sparse part taken out.
        background = (background + np.clip(free - background, -penalty, penalty)) @ reader @ basis
    return space.kind.shift(values, arrays["target"] - background)


def _penalty(matrix: np.ndarray) -> float:
    return float(max(matrix.shape) ** -0.5)


def _soft(values: np.ndarray, threshold: float) -> np.ndarray:
    return values - np.clip(values, -threshold, threshold)


def _shrink_singular_values(matrix: np.ndarray, threshold: float) -> np.ndarray:
    squares, vectors = np.linalg.eigh(matrix @ matrix.T)
    keep = squares > threshold**2
    vectors = vectors[:, keep]
    return (vectors * (1 - threshold / np.sqrt(squares[keep]))) @ vectors.T @ matrix


ROBUST_PCA = Method(
    name="robust_pca",
    title="Robust PCA",
    default=Variant(
        "The low-rank background of each domain's log controls (Candès et al. 2011) was "
        "subtracted, in the reference too.",
        uses_pairs=False,
    ),
    summary="Subtract each domain's own background variation, as dryclean does. It also "
    "denoises the reference.",
    fit=fit,
    apply=apply,
    kinds=("coverage",),
    min_samples=6,
    parameters=(Parameter("rank", int, 20, "The most background directions kept.", 1, 300),),
    citation=Reference(
        ("Candès, E. J.", "Li, X.", "Ma, Y.", "Wright, J."),
        "Robust principal component analysis?",
        "Journal of the ACM",
        2011,
    ),
)
