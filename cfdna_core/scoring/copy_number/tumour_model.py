"""Whether a sample's segments show a tumour, how much of it, and which level has two copies.

At tumour fraction f, a segment with c copies lies at level × (1 + f (c − 2) / 2), with Student t
noise. That is weighed against a flat profile, which may be noisier than the controls by as much as
they differ from each other. Either may have a few lone events.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...numerics import TINY

# A state's copies, and its share of an altered genome: a judgement, that one copy more or less is
# commonest. The last two stand for a loss and a gain in part of the tumour.
COPIES = np.array([0, 1, 3, 4, 5, 6, 1.5, 2.5])
SHARES = np.array([0.005, 0.44, 0.4, 0.1, 0.035, 0.02, 0.2, 0.2])
CLONAL_STATES = 6
# In copies. Real tumours scatter so about whole numbers; without it, a fit halves its fraction to
# explain the scatter.
COPY_SCATTER = 0.1
# Two kinds of tumour: the share of the genome that is altered, and the share of the rest that
# scatters. With only the second, a tumour of a few arms is not called.
KINDS = ((0.15, 0.0), (0.45, 0.5))
LONE_SHARE, LONE_SCALE = 0.02, 0.1  # of segments, and their Cauchy scale: inherited, or a fetus's
DEGREES = 6  # of the noise: real arms have longer tails than the normal curve
T_PEAK = 0.3827  # the density of that t at 0
FULL_SAY = 50e6  # bp; a shorter segment counts for less, so that many small ones cannot rule
MIN_EVIDENCE = 3.0  # nats, or odds of 20 to 1; tests/scoring/test_sweep.py measures the false calls
INTERVAL_NATS = 2.5  # 1.92 gives 95% where the model is exact; this does on real tumours
FRACTIONS = 72  # steps of about 7%, which `COPY_SCATTER` bridges
LEVELS = np.linspace(0.04, 0.96, 17)  # the quantiles of the genome that are tried for two copies
# Of a flat profile: 1 to 4 times the controls'. Without an end, it would explain any tumour.
LOG_ROUGHNESS = np.arange(0, 1.45, 0.1)
ROUNDS = 4  # of reweighting a level


class Tumours(NamedTuple):
    """A value per sample. Where no tumour is called, `fraction` and `low` are 0."""

    fraction: np.ndarray
    low: np.ndarray
    high: np.ndarray
    level: np.ndarray  # of two copies
    level_variance: np.ndarray  # 0 without a tumour, since the controls' spread then includes it


def fit_tumour(
    ratio: np.ndarray,
    variance: np.ndarray,
    length: np.ndarray,
    least: float,
    roughness: np.ndarray,
    subclones: bool,
) -> tuple[tuple, np.ndarray]:
    """From one sample's autosomal segments, its values for `Tumours` and each segment's likeliest
    copies. `least` is the smallest fraction to call. `roughness` comes from `roughness_prior`."""
    say = np.minimum(length / FULL_SAY, 1).astype(np.float32)
    order = np.argsort(ratio)
    levels = ratio[order][np.searchsorted(length[order].cumsum(), LEVELS * length.sum())]
    offsets = (ratio - levels[:, None]).astype(np.float32)
    lone = LONE_SHARE / (np.pi * LONE_SCALE * (1 + (offsets / LONE_SCALE) ** 2))
    spread = np.sqrt(variance).astype(np.float32)

    scales = np.exp(LOG_ROUGHNESS, dtype=np.float32)[:, None, None] * spread
    by_roughness = np.log((1 - LONE_SHARE) * _density(offsets, scales) + lone) @ say
    flat = np.logaddexp.reduce(by_roughness + roughness[:, None], axis=0)

    fractions = np.geomspace(min(least, 0.5), 1, FRACTIONS + 1)[1:]
    steps = (np.outer(fractions, levels) / 2).astype(np.float32)[..., None]
    scattered = np.sqrt(spread**2 + (COPY_SCATTER * steps) ** 2)
    copies, by_state = _altered_densities(offsets, scattered, steps, subclones)
    altered = by_state.sum(axis=0)
    tight, loose = _density(offsets, spread), _density(offsets, scattered)
    neutral = [(1 - share) * ((1 - stray) * tight + stray * loose) for share, stray in KINDS]
    by_kind = [share * altered + own for (share, _), own in zip(KINDS, neutral)]
    scores = np.array([np.log((1 - LONE_SHARE) * each + lone) @ say for each in by_kind])
    evidence = np.logaddexp.reduce(scores, axis=0) - np.log(len(KINDS)) - flat.max()
    by_fraction = evidence.max(axis=1)
    plausible = fractions[by_fraction >= max(by_fraction.max(), 0) - INTERVAL_NATS]
    half_step = np.sqrt(fractions[1] / fractions[0])
    high = min(plausible.max(initial=0) * half_step, 1)
    if by_fraction.max() < MIN_EVIDENCE:
        flat_level, _ = two_copy_level(ratio, variance, levels[flat.argmax()])
        return (0, 0, high, flat_level, 0), np.full(len(ratio), 2.0)

    kind, step, start = np.unravel_index(scores.argmax(), scores.shape)
    share, _ = KINDS[kind]
    odds = np.vstack([share * by_state[:, step, start], neutral[kind][step, start]], dtype=float)
    states = copies[odds.argmax(axis=0)]
    level = two_copy_level(np.where(states == 2, ratio, np.nan), variance, levels[start])
    # One step of EM takes the fraction off the grid.
    pull = odds / (odds.sum(axis=0) + lone[start]) * say
    pull /= variance + (COPY_SCATTER * steps[step, start]) ** 2
    doses = np.where(copies % 1 == 0, copies / 2 - 1, 0)
    fraction = doses @ pull @ (ratio / level[0] - 1) / max((doses**2 @ pull).sum(), TINY)
    low = plausible.min() / half_step
    return (np.clip(fraction, low, high), low, high, *level), states


def roughness_prior(scatter: float, controls: float) -> np.ndarray:
    """Log weights for `LOG_ROUGHNESS`: Student's t, as the controls predict a new library."""
    degrees = max(controls - 1, 1)
    weights = (1 + (LOG_ROUGHNESS / scatter) ** 2 / degrees) ** (-(degrees + 1) / 2)
    weights[0] = weights.sum()  # for all that are smoother than the controls
    return np.log(np.maximum(weights / weights.sum(), TINY))


def two_copy_level(
    ratio: np.ndarray, variance: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean along the last axis under t noise, passing over NaN, and its variance."""
    level = np.asarray(start)
    for _ in range(ROUNDS):
        offsets = ratio - level[..., None]
        weights = np.nan_to_num((DEGREES + 1) / (DEGREES * variance + offsets**2))
        total = np.maximum(weights.sum(axis=-1), 1)
        level = level + np.nansum(weights * offsets, axis=-1) / total
    return level, 1 / total


def _altered_densities(
    offsets: np.ndarray, scales: np.ndarray, steps: np.ndarray, subclones: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The states' copies, ending in two; and the density of each altered state, times its share.
    `steps` is what one copy adds."""
    count = len(COPIES) if subclones else CLONAL_STATES
    shares = SHARES[:count] / SHARES[:count].sum()
    densities = [
        share * _density(offsets - (copies - 2) * steps, scales)
        for copies, share in zip(COPIES.tolist(), shares.tolist())
    ]
    return np.append(COPIES[:count], 2), np.array(densities)


def _density(offsets: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Of Student's t with 6 degrees of freedom, without the slow power of 3.5."""
    inverse = DEGREES / (DEGREES + np.square(offsets / scales))
    return T_PEAK / scales * np.sqrt(inverse) * inverse * np.square(inverse)
