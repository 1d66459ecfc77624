"""The factorisation: shares ≈ rownorm((W H) ∘ E[batch]) under KL loss.

The row normalisation is absorbed into W. Each iteration takes one Newton step in W, refits the
filters E if they are free, and takes one Newton step in H; H and E are extrapolated with
Nesterov's momentum, which restarts whenever the objective rises. The objective is

    log(mean KL) + min_volume × log det(H diag(1 / mean profile) Hᵀ + δI),

in which one strength of penalty suits any sequencing depth.

The steps are interior-point ones. A penalised search first runs at a penalty of 0.1 and then
relaxes, because a simplex grows much faster than it shrinks. It approaches the minimum volume and
does not certify it. More than 1,000 samples are searched on a subset, then polished on everybody.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ... import progress
from ...lazy import cached_property
from ...numerics import TINY
from .newton import ROUGH, Penalty, Point, divergence, newton_step, regress, shares

# Per batch: Σ shares, Σ W H and the present filters. It returns better filters.
FilterRule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

# Each stage's most iterations. More would lower the loss a little further, in proportionate time.
SCREENING_STEPS, MOST_STEPS = 10, 200
SQUEEZING_STEPS, RELAXING_STEPS, POLISHING_STEPS = 60, 30, 12
SQUEEZE = 0.1  # the strongest penalty that the setting `min_volume` allows
SEARCH_ROWS = 1000  # a larger cohort is searched on a subset, then polished on everybody
VOLUME_RIDGE = 0.01  # δ, which keeps the log volume finite where signatures coincide
PERFECT = 1e-12  # a loss below this is rounding
TINY_SHARE = 1e-9  # one fragment in a billion, so that the mean profile is safe to divide by

# The barriers fall by this factor a step: faster ends sooner, and jams against the bounds more.
SLACK_DECAY = 0.9
# Their heights, as shares of the loss: at the end, when a stage resumes, and low enough to stop.
LEAST_SLACK, RESUMING_SLACK, SETTLED_SLACK = 1e-3, 0.01, 0.02
# A step costs rank², so the search ends when this many steps gain less than the gain × rank².
STALLED_STEPS, WORTHWHILE_GAIN = 10, 4e-5
LEAST_KEPT = 0.3  # of a signature's value under momentum, which must not carry it to zero
LEAST_LUCK = 0.3  # a start may pick any sample whose squared residual is this share of the largest
START_FILLING = 0.01  # of the mean, since an interior method cannot start from zeros


@dataclass(frozen=True, eq=False)
class Factorisation:
    values: np.ndarray  # samples × features, as shares
    batch: np.ndarray  # each sample's row of `filters`
    person: np.ndarray  # a code per sample, shared by the draws of one donor
    filters: np.ndarray  # batches × features: fixed, or where the search starts
    new_rule: Callable[[], FilterRule] | None = None  # free filters; a rule may keep a state
    min_volume: float = 0.0

    @cached_property
    def unfiltered(self) -> np.ndarray:
        return shares(self.values / self.filters[self.batch])

    @cached_property
    def mean(self) -> np.ndarray:
        return self.unfiltered.mean(axis=0) + TINY_SHARE

    @cached_property
    def membership(self) -> np.ndarray:
        return np.equal.outer(np.arange(len(self.filters)), self.batch).astype(float)

    @cached_property
    def totals(self) -> np.ndarray:
        return self.membership @ self.values

    def rows(self, chosen: np.ndarray) -> Factorisation:
        return replace(
            self, values=self.values[chosen], batch=self.batch[chosen], person=self.person[chosen]
        )

    def subset(self, most: int, rng: np.random.Generator) -> Factorisation:
        """At most `most` random rows, to which small batches give as many as large ones."""
        if len(self.values) <= most:
            return self
        chance = shares(1 / np.bincount(self.batch)[self.batch])
        return self.rows(rng.choice(len(chance), most, replace=False, p=chance))


@dataclass(frozen=True, eq=False)
class Solution:
    signatures: np.ndarray  # rows sum to 1
    filters: np.ndarray
    loss: float  # mean KL per sample
    objective: float


class Descent:
    """One start of the search, which can be paused, compared and resumed."""

    def __init__(
        self,
        problem: Factorisation,
        signatures: np.ndarray,
        filters: np.ndarray,
        rule: FilterRule | None,
        slack: float = 1.0,
    ) -> None:
        self.problem, self.rule = problem, rule
        self.losses: list[float] = []
        weights = regress(problem.values, filters[problem.batch], signatures, ROUGH)
        filters = self._refitted(filters, weights, signatures)  # the start may be of another shape
        self.best = self._now = self._before = self._assess(weights, signatures, filters)
        self._slack = slack  # the barriers' height, as a share of the loss
        self._streak = 0  # steps since the objective last rose
        self._bests: list[float] = []
        for_weights, for_signatures = self._barriers()
        self._weights = Point.at(weights, for_weights)
        self._signature_duals = for_signatures / signatures.T

    def run(self, steps: int) -> Descent:
        for done in range(steps):
            progress.tell(done / steps, "Learning the signatures")
            self._step()
            if self._has_converged():
                break
        return self

    def _step(self) -> None:
        problem = self.problem
        for_weights, for_signatures = self._barriers()
        signatures, filters = self._extrapolated()
        self._weights = newton_step(
            problem.values, filters[problem.batch], signatures, self._weights, for_weights
        )
        weights = self._weights.values
        filters = self._refitted(filters, weights, signatures)
        columns, duals = newton_step(
            problem.values.T,
            filters[problem.batch].T,
            weights.T,
            Point(signatures.T, self._signature_duals),
            for_signatures,
            self._volume_penalty(signatures),
        )
        sums = columns.sum(axis=0)
        self._weights = Point(weights * sums, self._weights.duals / sums)
        self._signature_duals = duals * sums
        self._record(self._assess(self._weights.values, (columns / sums).T, filters))

    def _refitted(
        self, filters: np.ndarray, weights: np.ndarray, signatures: np.ndarray
    ) -> np.ndarray:
        if self.rule is None:
            return filters
        expected = self.problem.membership @ weights @ signatures
        return self.rule(self.problem.totals, expected, filters)

    def _record(self, solution: Solution) -> None:
        self._streak = self._streak + 1 if solution.objective < self._now.objective else 0
        self._before, self._now = self._now, solution
        if solution.objective < self.best.objective:
            self.best = solution
        self._bests.append(self.best.objective)
        self.losses.append(self.best.loss)
        self._slack = max(SLACK_DECAY * self._slack, LEAST_SLACK)

    def _has_converged(self) -> bool:
        worthwhile = WORTHWHILE_GAIN * len(self.best.signatures) ** 2
        settled = self._slack < SETTLED_SLACK and len(self._bests) > STALLED_STEPS
        return settled and self._bests[-1 - STALLED_STEPS] - self._bests[-1] < worthwhile

    def _barriers(self) -> tuple[float, float]:
        """High at first, which keeps the search off the bounds, where alternation jams."""
        samples, features = self.problem.values.shape
        height = self._slack * max(self.best.loss, PERFECT) / len(self.best.signatures)
        return height, height * samples / features

    def _extrapolated(self) -> tuple[np.ndarray, np.ndarray]:
        now, before = self._now, self._before
        momentum = self._streak / (self._streak + 3)
        signatures = now.signatures + momentum * (now.signatures - before.signatures)
        filters = now.filters * (now.filters / before.filters) ** momentum
        return shares(np.maximum(signatures, LEAST_KEPT * now.signatures)), filters

    def _gram(self, signatures: np.ndarray) -> np.ndarray:
        ridge = VOLUME_RIDGE * np.eye(len(signatures))
        return (signatures / self.problem.mean) @ signatures.T + ridge

    def _volume_penalty(self, signatures: np.ndarray) -> Penalty | None:
        """The log determinant's tangent majoriser, which separates over features."""
        problem = self.problem
        if not problem.min_volume:
            return None
        strength = 2 * problem.min_volume * self.best.loss * len(problem.values)
        curvature = strength * np.linalg.inv(self._gram(signatures))
        gradient = curvature @ (signatures / problem.mean)
        gradient -= (gradient * signatures).sum(axis=1, keepdims=True)  # rows keep their sum
        return Penalty(gradient.T, curvature / problem.mean[:, None, None])

    def _assess(self, weights: np.ndarray, signatures: np.ndarray, filters: np.ndarray) -> Solution:
        problem = self.problem
        model = weights @ signatures * filters[problem.batch]
        loss = max(float(divergence(problem.values, model).mean()), 0.0)
        volume = np.linalg.slogdet(self._gram(signatures))[1]
        objective = np.log(loss + PERFECT) + problem.min_volume * volume
        return Solution(signatures, filters, loss, float(objective))


def start(problem: Factorisation, rank: int, rng: np.random.Generator) -> Descent:
    """Start from extreme samples, picked by successive projection with some chance in it."""
    residuals = problem.unfiltered / np.sqrt(problem.mean)
    picks = []
    for _ in range(rank):
        lengths = np.einsum("ij,ij->i", residuals, residuals)
        pick = (lengths * rng.uniform(LEAST_LUCK, 1, len(lengths))).argmax()
        residuals -= np.outer(residuals @ residuals[pick] / (lengths[pick] + TINY), residuals[pick])
        picks.append(pick)
    signatures = shares(problem.unfiltered[picks] + START_FILLING * problem.mean)
    rule = problem.new_rule() if problem.new_rule else None
    return Descent(problem, signatures, problem.filters, rule)


def factorise(
    problem: Factorisation, rank: int, starts: int, rng: np.random.Generator
) -> tuple[Solution, np.ndarray]:
    """Screen short starts and finish the best one. Also returns its loss, step by step.

    A simplex that is too small grows quickly, but one that is too large hardly shrinks. So a
    search with a penalty first overdoes it, and then lets the data push the signatures back.
    """
    sample = problem.subset(SEARCH_ROWS, rng)
    search = replace(sample, min_volume=SQUEEZE) if problem.min_volume else sample
    screening = progress.steps(range(starts), "Learning the signatures")
    descents = (start(search, rank, rng).run(SCREENING_STEPS) for _ in screening)
    descent = min(descents, key=lambda candidate: candidate.best.objective)
    descent.run(SQUEEZING_STEPS if problem.min_volume else MOST_STEPS)
    losses = descent.losses
    stages = [(sample, RELAXING_STEPS)] if search is not sample else []
    stages += [(problem, POLISHING_STEPS)] if sample is not problem else []
    for stage, steps in stages:
        best = descent.best
        descent = Descent(stage, best.signatures, best.filters, descent.rule, RESUMING_SLACK)
        losses += descent.run(steps).losses
    return descent.best, np.array(losses)
