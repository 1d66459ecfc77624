"""A batch's filter relative to the reference: anchored on comparable people, or left free.

Signatures and a free filter can trade places at equal loss, so the adapted variants estimate the
filter first. The log ratio of two domains' mean controls is log E plus a sampling error, which lies
along the few directions in which people differ. Its covariance is counting noise plus up to 24
factors, at most one per three people. Three or more pairs take the controls' place, and their
differences give the covariance.

- Sigmoid. log E is a rising times a falling Hill curve, hⁿ / (hⁿ + lengthⁿ), for the batch, for the
  reference, or for both. It is fitted by generalised least squares.
- Free. log E is the posterior mean under a Gaussian prior with smooth parts at three scales, a part
  along the biological directions and an independent part. The marginal likelihood sets their
  variances. Motifs have no smooth parts.

Both methods take the sigmoid when its marginal likelihood is the higher. Otherwise `bnmf` takes the
free filter, and `sfnmf` takes the sigmoid nearest to it.

A batch without controls is compared with all the corrected training samples, and its expected
profile may differ from theirs as much as one person's does.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...numerics import TINY
from ..base import Training
from . import hill
from .contrast import Contrast, between, paired, summarise
from .free_filter import free_filter
from .solver import TINY_SHARE, FilterRule

ENOUGH_PAIRS = 3  # the fewest from which `paired` learns a direction of error
MOST_LOG_FILTER = np.log(1000)  # beyond this, a correction would only amplify stray fragments
SHAPE_PRECISION = 1e5  # a curve follows its target to about 0.3% before its prior has a say
NOISE_DOUBT = 2.0  # the error's variance is itself an estimate, and may be this much too low
# Hill curves are called rough if they miss over a quarter of the free filter, and over 1% of a
# typical fragment's yield. Judgements: they decide only whether the user is pointed to 'bnmf'.
ROUGH_SHARE, ROUGH_ERROR = 0.25, 0.01
# Inside the factorisation the prior should hardly count, and a few steps per update will do,
# because the next update goes on from there.
RULE_PRECISION, RULE_STEPS = 100 * SHAPE_PRECISION, 3


class Filter(NamedTuple):
    values: np.ndarray  # E[batch] / E[reference]
    is_rough: bool = False  # Hill curves were asked for, and the difference has another shape


def contrast_of(training: Training, domain: str) -> Contrast:
    floor = training.space.floor
    own, reference = training.replicates(domain)
    if len(own) >= ENOUGH_PAIRS:
        return paired(own, reference, floor)
    own, reference = training.comparable(domain)
    return between(summarise(own, floor), summarise(reference, floor))


def anchored(contrast: Contrast, lengths: np.ndarray | None, sigmoid_only: bool) -> Filter:
    """The filter under which both groups have the same expected profile.

    Hill curves win whenever they explain the contrast as well as a free shape does, because
    four parameters pin down more of what sampling error hides.
    """
    position = None if lengths is None else contrast.position(lengths)
    free = free_filter(contrast, position)
    log_filter, is_rough = free.log_filter, False
    if position is not None:
        nearest = hill.closest(free.log_filter, SHAPE_PRECISION * contrast.mean, position)
        curves = [curve.fitted(contrast.log_ratio, contrast.whiten) for curve in nearest]
        best = min(curves, key=_surprise)
        if _surprise(best) + contrast.log_determinant <= free.surprise:
            log_filter = best.log_filter
        elif sigmoid_only:
            best = min(nearest, key=lambda curve: curve.misfit + curve.complexity)
            log_filter, is_rough = best.log_filter, _is_rough(best, free.log_filter, contrast)
    return Filter(_levelled(log_filter, contrast.mean), is_rough)


def free_rule(observed: np.ndarray, expected: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """bNMF's exact update. The reference moves too, which converges faster; only ratios count."""
    ratio = np.divide(observed, expected, out=filters.copy(), where=expected > 0)
    return _bounded(np.log(np.maximum(ratio, TINY)))


def sigmoid_rule(lengths: np.ndarray, batches: int, rng: np.random.Generator) -> FilterRule:
    """sfNMF's update from a random start: scoring steps on all the batches' curves at once.

    The filters that it returns share a factor of any shape, which belongs to the signatures.
    """
    curves = hill.Protocols.random(np.log(np.maximum(lengths, 1.0)), batches, rng)

    def rule(observed: np.ndarray, expected: np.ndarray, filters: np.ndarray) -> np.ndarray:
        nonlocal curves
        model = expected * filters
        precision = np.maximum(observed, model) + TINY_SHARE  # the larger, so no step overshoots
        target = np.log(filters) + (observed - model) / precision
        steps = RULE_STEPS if np.isfinite(curves.misfit) else hill.MOST_STEPS
        whiten = hill.weighted_across(RULE_PRECISION * precision)
        curves = curves.fitted(target.ravel(), whiten, steps)
        logs = curves.log_filter.reshape(filters.shape)
        profile = precision.sum(axis=0) / precision.sum()
        ratios = np.array([_levelled(each - logs[0], profile) for each in logs])
        left = target - np.log(ratios)
        common = np.average(left, axis=0, weights=precision)
        levels = np.average(left - common, axis=1, weights=precision)
        return ratios * _bounded(common) * np.exp(levels)[:, None]

    return rule


def _is_rough(curve: hill.Hill, log_filter: np.ndarray, contrast: Contrast) -> bool:
    """Whether the curve misses much of the free filter, by fragments or by what tells the domains
    apart: people hardly differ in a histogram's fine detail, so a small miss there stands out."""
    rulers = hill.weighted(contrast.mean), contrast.whiten
    missed, whole = (
        np.array([np.linalg.norm(ruler(each)) for ruler in rulers])
        for each in (log_filter - curve.log_filter, log_filter)
    )
    return bool(missed[0] > ROUGH_ERROR and (missed > ROUGH_SHARE * whole).any())


def _surprise(curve: hill.Hill) -> float:
    features = len(curve.position)
    doubt = min(max(curve.misfit / features, 1), NOISE_DOUBT)
    return curve.misfit / doubt + features * np.log(doubt) + curve.complexity


def _levelled(log_filter: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """The filter, scaled so that `profile` sums to 1 after passing through it."""
    values = _bounded(log_filter - np.average(log_filter, weights=profile))
    return values / (values @ profile)


def _bounded(log_filter: np.ndarray) -> np.ndarray:
    return np.exp(log_filter.clip(-MOST_LOG_FILTER, MOST_LOG_FILTER))
