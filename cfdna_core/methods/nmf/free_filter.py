"""A filter of any shape: the posterior mean under a Gaussian prior that the data choose.

The prior is a sum of parts, each with a variance that maximises the marginal likelihood: smooth
curves at several scales (for lengths), the directions in which samples vary anyway, and
independent values per feature. A smooth filter is thereby freed of sampling error, and a ragged
one comes out as the plain ratio of means.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .contrast import Contrast

# How many widths of a smooth bump fit into the range of lengths: a tilt, a shoulder and a ripple.
# Anything finer is left to the independent part.
BUMPS = (2, 5, 12)
ROUNDS = 15  # of updating the variances; fixed, which trades their last digits for speed
SCEPTICISM = 1.5  # a filter that mimics biology must stand about 3 SD above sampling error
LEAST_VARIANCE = 1e-14  # the updates multiply, so a variance of exactly 0 could never recover
FIRST_RAGGED = 1e-3  # where the independent part's variance starts: about 3% per feature


class FreeFilter(NamedTuple):
    log_filter: np.ndarray
    surprise: float  # −2 log marginal likelihood, up to a constant


def free_filter(contrast: Contrast, position: np.ndarray | None) -> FreeFilter:
    """MacKay's fixed-point updates, through the Woodbury identity: linear in the features."""
    parts = [contrast.factors, *([] if position is None else _smooth_parts(position))]
    basis = np.vstack([*parts, contrast.nuisance])
    owner = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    prior = slice(len(owner))
    # The search starts from the belief that finer bumps are lower.
    variances = np.array([1.0, *(1 / count**3 for count in BUMPS)])[: len(parts)]
    ragged, scale = FIRST_RAGGED, np.ones(len(basis))
    for _ in range(ROUNDS):
        scale[prior] = np.sqrt(variances[owner])
        scaled, noise = basis * scale[:, None], contrast.noise + ragged
        weighted = scaled / noise
        precision = weighted @ scaled.T + np.eye(len(basis))
        covariance = np.linalg.inv(precision)
        gain = covariance @ weighted
        amounts = gain @ contrast.log_ratio
        pull = (contrast.log_ratio - amounts @ scaled) / noise
        log_filter = amounts[prior] @ scaled[prior] + ragged * pull

        used = np.bincount(owner, 1 - covariance.diagonal()[prior], len(parts))
        used[0] += SCEPTICISM
        needed = np.bincount(owner, amounts[prior] ** 2, len(parts))
        variances = np.maximum(variances * needed / np.maximum(used, 1e-9), LEAST_VARIANCE)
        expected_pull = (1 / noise).sum() - (gain * weighted).sum()
        ragged = max(ragged * (pull @ pull) / max(expected_pull, 1e-9), LEAST_VARIANCE)
    misfit = pull**2 @ noise + amounts @ amounts
    return FreeFilter(log_filter, misfit + np.log(noise).sum() + np.linalg.slogdet(precision)[1])


def _smooth_parts(position: np.ndarray) -> list[np.ndarray]:
    """Overlapping Gaussian bumps, which add up to a squared-exponential kernel."""
    unit = (position - position.min()) / max(np.ptp(position), 1e-9)
    return [
        np.exp(-((count * unit - np.arange(-1, count + 2)[:, None]) ** 2) / 2) for count in BUMPS
    ]
