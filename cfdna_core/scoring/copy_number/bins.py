"""The bins of a coverage table, laid along the genome."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...data import genome
from ...data.features import Features
from ...errors import InputError


class GenomeBins:
    """The bins on the numbered chromosomes, then X and Y, in order. Other contigs are left out."""

    def __init__(
        self, features: Features, build: str | None, smooth: int = 1, merged: float = 1
    ) -> None:
        """Each bin holds `merged` of those that came in, after a running mean over `smooth`."""
        bins = require_bins(features, "The table")
        order = features.natural_order()
        kept = features.autosomal | bins["chromosome"].isin(["X", "Y"]).to_numpy()
        self.columns = order[kept[order]]  # where each bin stands in `features`
        self.features = features.take(self.columns)
        self.bins = bins = bins.iloc[self.columns]
        self.build = build
        # That shrinks the steps between neighbours by this factor, but not the noise of a stretch.
        self.smoothing = np.sqrt(1 + (smooth**2 - 1) / merged**2)
        self.autosomes = slice(0, int(features.autosomal.sum()))
        self.autosomal_bins = bins.iloc[self.autosomes]

        self.arms = genome.arms(bins, build)
        self.arm_starts, self.arm_numbers = run_starts(self.arms), pd.factorize(self.arms)[0]

        start, end = bins["start"].to_numpy(), bins["end"].to_numpy()
        self.lengths = end - start + 1.0
        self.width = float(np.median(self.lengths))  # of the typical bin, in bp
        self.fill = np.minimum(self.lengths / self.width, 1)  # the share of that which each has

        self.on_x, self.on_y = ((bins["chromosome"] == name).to_numpy() for name in "XY")
        # The bins at the ends of X, in which men have more than one copy.
        first_ends, second_starts = genome.PSEUDO_AUTOSOMAL
        self.pseudo_autosomal = self.on_x & ((start <= first_ends) | (end >= second_starts))

    def values(self, table: pd.DataFrame) -> np.ndarray:
        """The profiles of a table that has the columns this grid was made from."""
        return np.take(table.to_numpy(float), self.columns, axis=1)


def require_bins(features: Features, owner: str) -> pd.DataFrame:
    if features.bins is None or not features.bins["chromosome"].str.isdigit().any():
        raise InputError(
            f"{owner} has features such as '{features.names[0]}'. Copy number and z-scores need "
            "coverage in bins of the autosomes, named like chr1:1-1000000."
        )
    return features.bins


def run_starts(*labels: np.ndarray | pd.Series) -> np.ndarray:
    """The positions where any of the labels differs from the one before, and position 0."""
    return np.flatnonzero(begins_run(*labels))


def begins_run(*labels: np.ndarray | pd.Series) -> np.ndarray:
    """`run_starts`, as a mask."""
    return np.any([np.diff(pd.factorize(label)[0], prepend=-1) for label in labels], axis=0)


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions out of `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
