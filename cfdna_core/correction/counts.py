"""Corrected coverage as counts again, for pipelines that do their own normalisation."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..data.preparation import Preparation, is_log2
from ..data.profiles import Profiles
from ..io.writers.tracks import rounded


def is_counts(preparation: Preparation, profiles: Profiles) -> bool:
    """Whether these profiles came in as counts, or depth, per bin."""
    on_bins = preparation.kind.name == "coverage" and profiles.features.bins is not None
    return on_bins and not is_log2(profiles, preparation.kind)


def as_counts(
    preparation: Preparation, profiles: Profiles, corrected: np.ndarray, gc_curve: np.ndarray | None
) -> pd.DataFrame:
    """The input, with each bin scaled as its correction was, and with `gc_curve` put back in."""
    measured = preparation.measured(profiles, "The table")
    if gc_curve is not None and preparation.corrects_gc(profiles):
        corrected = preparation.normalise(corrected * gc_curve)
    factors = np.divide(corrected, measured, out=np.ones_like(corrected), where=measured > 0)
    if preparation.merged_into is not None:
        factors = factors[:, preparation.merged_into]
    counts = profiles.values.copy()
    whole = ~(counts % 1 > 0).any(axis=1)
    counts[:, preparation.positions(profiles, "The table")] *= factors
    counts[whole] = rounded(counts[whole])
    return pd.DataFrame(counts, profiles.table.index, profiles.table.columns)
