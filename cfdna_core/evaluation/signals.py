"""Planting known changes in healthy profiles, and measuring how much of them a correction keeps.

A method can be blind to one sort of change and erase another, so several are planted, and the
worst counts. The study's own cases make the most telling one.

From the cases come each tumour's own gains and losses, or for other kinds the mean signal and that
of the most affected. Simulated along the genome are many segments, focal gains and a 2% gain of a
chromosome; and in lengths, more short fragments. Off the genome, where no cases show a signal,
there is also a step in every feature, and steps along which people differ.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..data.space import SHORT_BP, Space
from ..numerics import TINY
from ..numerics.linalg import components_above_noise
from ..numerics.robust import at_least_typical, median

COPIES = 22  # of each change: one for each autosome
GAIN = 0.02  # a trisomy at 4% fetal fraction
SEGMENTS, SEGMENT_STEP = 60, 0.15  # a typical carcinoma, at 30% of the plasma
FOCAL_EVENTS, FOCAL_BINS, FOCAL_STEP = 3, 2, 0.4  # a germline duplication, in logs
SHORT_EXCESS, SHORT_EDGE_BP = 0.1, 10  # a tumour of about 10% adds this many short fragments
STEP_IN_SDS = 0.25  # small enough for a method that saturates to be linear
LEADING_DIRECTIONS = 3  # along which people differ, and disease is most likely to lie
MIN_CASES = 5  # the mean of fewer is their own variation as much as their disease
CLEAR_OF_NOISE = 2.0  # the cases' mean signal must have this many times the energy of its error
STRONG_CASES = 0.9  # the quantile of the cases whose signal is planted as well as the mean one
STRETCH_BINS, STRETCHES = 4, 100  # of about 30 Mb, so that most lie within one segment
ALTERED_SDS = 5.0  # of a stretch among the controls: beyond what library bias gives


@dataclass(frozen=True, eq=False)
class Signal:
    """What is planted, for the verdict and for a validation's dilution alike.

    `changes` has a row per copy, in free values; for scores, in shares of their mean.
    """

    name: str
    changes: np.ndarray
    is_from_cases: bool = False

    def planted_in(self, space: Space, plain: np.ndarray, first: int = 0) -> np.ndarray:
        """Valid profiles, each with one of the copies, taken in turn from the `first`."""
        return space.kind.project(self.added_to(space, plain, first))

    def added_to(self, space: Space, plain: np.ndarray, first: int = 0) -> np.ndarray:
        """The same before they are renormalised, as the reads of a tumour add to the plasma's."""
        changes = np.resize(np.roll(self.changes, -first, axis=0), plain.shape)
        if _is_linear(space):
            return plain + changes * plain.mean(axis=0)
        return space.kind.shift(plain, changes)


def signals_for(
    space: Space,
    controls: np.ndarray,
    cases: list[tuple[np.ndarray, np.ndarray]],
    reference: np.ndarray,
) -> list[Signal]:
    """What to plant in `controls`. `cases` holds sets of cases, each with its own controls."""
    rng = np.random.default_rng(0)
    own = next(filter(None, (_from_cases(space, *each) for each in cases)), [])
    spread = at_least_typical(_coordinates(space, controls, controls).std(axis=0))
    if space.is_ordered:
        return [*own, *_along_genome(space, spread, rng)]
    made = []
    if space.lengths is not None:
        short = min(SHORT_BP, np.median(space.lengths))
        shift = SHORT_EXCESS / 2 * (1 - np.tanh((space.lengths - short) / SHORT_EDGE_BP))
        made.append(Signal("shift to short fragments", shift[None]))
    if not own:
        step = rng.normal(size=(COPIES, len(spread))) * spread * STEP_IN_SDS
        made += [Signal("change in every feature", step), *_as_people_differ(space, reference)]
    return [*own, *made]


def survival(
    space: Space,
    before: tuple[np.ndarray, np.ndarray],
    after: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
) -> tuple[float, float]:
    """The share of the change that is kept, and the relative error in it.

    `before` and `after` the correction each hold the profiles without and with the change.
    """
    changes = []
    for plain, changed in (before, after):
        change = _coordinates(space, changed, plain) - _coordinates(space, plain, plain)
        changes.append(change - (change @ weights)[:, None] if space.kind.level else change)
    planted, found = changes
    size = max(float((planted**2 @ weights).sum()), TINY)
    kept = (planted * found @ weights).sum() / size
    return float(kept), float(np.sqrt(((found - planted) ** 2 @ weights).sum() / size))


def feature_weights(space: Space, controls: np.ndarray) -> np.ndarray:
    """How much each feature counts: by its fragments, equally for bins, or by its precision."""
    if space.kind.level == "sum":
        weights = controls.mean(axis=0)
    elif space.is_ordered:
        weights = np.ones(controls.shape[1])
    else:
        weights = at_least_typical(_coordinates(space, controls, controls).std(axis=0)) ** -2.0
    return weights / weights.sum()


def _is_linear(space: Space) -> bool:
    """A logarithm would make the scores that lie near zero count most."""
    return space.kind.link == "log" and space.kind.level is None and not space.is_ordered


def _coordinates(space: Space, values: np.ndarray, healthy: np.ndarray) -> np.ndarray:
    if _is_linear(space):
        return values / np.maximum(healthy.mean(axis=0), space.floor)
    return space.to_free(values)


def _from_cases(space: Space, cases: np.ndarray, controls: np.ndarray) -> list[Signal]:
    if not len(cases) or len(controls) < MIN_CASES:
        return []
    ill, healthy = (_coordinates(space, rows, controls) for rows in (cases, controls))
    if space.is_ordered and space.kind.name == "coverage":
        return _tumours(space, ill - median(healthy), healthy - median(healthy))
    if len(cases) < MIN_CASES:
        return []
    ordered = np.sort(ill, axis=0)
    ill = ill.clip(ordered[1], ordered[-2])  # so that one typo is not the signal
    weights, deviations = feature_weights(space, controls), ill - healthy.mean(axis=0)
    signal = deviations.mean(axis=0)
    error = healthy.var(axis=0) @ weights * (1 / len(ill) + 1 / len(healthy))
    if (energy := signal**2 @ weights) < CLEAR_OF_NOISE * error:
        return []
    strong = max(np.quantile(deviations @ (signal * weights) / energy, STRONG_CASES), 1)
    return [
        Signal("cases' mean signal", signal[None], True),
        Signal("signal of the most affected cases", strong * signal[None], True),
    ]


def _tumours(space: Space, ill: np.ndarray, healthy: np.ndarray) -> list[Signal]:
    """Each tumour's own segments: a mean over cases would cancel gains against losses."""
    assert space.chromosome is not None
    width = max(STRETCH_BINS, len(space.chromosome) // STRETCHES)
    place = np.arange(len(space.chromosome)) - np.searchsorted(space.chromosome, space.chromosome)
    starts = np.flatnonzero(place % width == 0)
    cases, controls = (
        np.column_stack([median(part, axis=1) for part in np.split(rows, starts[1:], axis=1)])
        for rows in (ill, healthy)
    )
    segments = cases * (np.abs(cases) > ALTERED_SDS * controls.std(axis=0))
    sizes = np.abs(segments).sum(axis=1)
    strongest = np.argsort(-sizes)[: min(COPIES, np.count_nonzero(sizes))]
    changes = np.repeat(segments[strongest], np.diff(starts, append=len(place)), axis=1)
    return [Signal("cases' own pattern of gains and losses", changes, True)] if len(changes) else []


def _along_genome(space: Space, spread: np.ndarray, rng: np.random.Generator) -> list[Signal]:
    assert space.chromosome is not None
    bins, codes = len(spread), np.unique(space.chromosome)
    # Other scores have no true size, so the smallest change is half an SD.
    unit = 1.0 if space.kind.name == "coverage" else float(np.median(spread)) / 2 / GAIN
    starts = rng.random((COPIES, bins)) < min(SEGMENTS / bins, 1 / STRETCH_BINS)
    levels = rng.choice([-1, 0, 0, 1], (COPIES, bins + 1))
    segments = np.take_along_axis(levels, starts.cumsum(axis=1), axis=1)
    first = rng.integers(bins, size=(COPIES, FOCAL_EVENTS, 1))
    focal = ((np.arange(bins) >= first) & (np.arange(bins) < first + FOCAL_BINS)).any(axis=1)
    made = [
        Signal("tumour of many segments", unit * SEGMENT_STEP * segments),
        Signal("set of focal gains", np.where(focal, unit * FOCAL_STEP, 0)),
    ]
    if len(codes) > 1:
        gained = space.chromosome == np.resize(rng.permutation(codes), COPIES)[:, None]
        made.append(
            Signal(
                "2% gain of a chromosome" if unit == 1 else "chromosome-wide change",
                unit * GAIN * gained,
            )
        )
    return made


def _as_people_differ(space: Space, reference: np.ndarray) -> list[Signal]:
    """A step of one SD along each of the directions in which the reference's controls vary most."""
    values = _coordinates(space, reference, reference)
    root = np.sqrt(feature_weights(space, reference))
    centred = (values - values.mean(axis=0)) * root
    directions, _ = components_above_noise(centred, LEADING_DIRECTIONS)
    steps = (centred @ directions.T).std(axis=0)[:, None] * directions / np.maximum(root, TINY)
    return [Signal("change of the sort in which people differ", steps)] if len(steps) else []
