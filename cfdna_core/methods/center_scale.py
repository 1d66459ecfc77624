"""Match each feature's median and interquartile range (the DAGIP paper's Eq. 1)."""

from __future__ import annotations

import numpy as np

from ..numerics.robust import median_and_iqr
from ..parameters import Settings
from .base import Arrays, Candidate, Fitted, Method, Space, Training, Variant


def fit(training: Training, settings: Settings) -> Fitted:
    return Fitted({domain: _line(*training.comparable(domain)) for domain in training.matches})


def _line(source: np.ndarray, reference: np.ndarray) -> Arrays:
    (centre, spread), (target, target_spread) = median_and_iqr(source), median_and_iqr(reference)
    both_vary = (spread > 0) & (target_spread > 0)
    slope = np.divide(target_spread, spread, out=np.ones_like(spread), where=both_vary)
    return {"slope": slope, "intercept": target - slope * centre}


def apply_line(arrays: Arrays, values: np.ndarray, space: Space) -> np.ndarray:
    return values * arrays["slope"] + arrays["intercept"]


CENTER_SCALE = Method(
    name="center_scale",
    title="Centre and scale",
    default=Variant(
        "Each feature's median and interquartile range were matched.", uses_pairs=False
    ),
    summary="Match each feature's median and spread. Simple, but it also rescales tumour signal.",
    fit=fit,
    apply=apply_line,
    min_samples=5,  # the fewest whose quartiles leave out the extremes
    candidates=(Candidate(70, suits=lambda space: space.lengths is None),),
)
