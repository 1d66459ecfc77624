"""Which segments are gains and losses, and which of those make up an arm or a chromosome.

The table has a row per segment, in genome order within each sample. Its `ratio` is to what is
normal there for this person.
"""

from __future__ import annotations

from itertools import product

import numpy as np
import pandas as pd

from .bins import begins_run
from .regions import NAMED_Z, Z_LIMIT

SUPPORTED_Z = 2.0  # is enough where the tumour's own levels say that a segment is altered
LEAST_FOCAL = 0.1  # of the coverage: most healthy people have a smaller variant in some wide bin
MOST_OF_REGION = 0.9  # a change of this much of an arm or chromosome takes its name


def stretches(segments: pd.DataFrame, longest_focal: float) -> pd.DataFrame:
    """The segments with their calls, and joined where neighbours have the same."""
    table = segments.assign(side=_sides(segments))
    is_short = ~table["broad"]
    # The bin that a mother's variant ends in shows only a part of it.
    for step in (1, -1):
        table["maternal"] |= (
            is_short & (_beside(table, "maternal", step) == 1) & (table["side"] != 0)
        )
    run = _runs(table, "side", "maternal")
    length, weight, total, broad = (
        np.bincount(run, table[x])[run] for x in ("length", "weight", "total", "broad")
    )
    is_short_run = (length <= longest_focal) & (broad == 0)
    table["side"] *= ~is_short_run | (np.abs(total / weight - 1) >= LEAST_FOCAL)
    # Within a longer change, a focal one stands out from both its neighbours.
    rises = [
        table["side"] * (table["ratio"] / _beside(table, "ratio", step) - 1) for step in (1, -1)
    ]
    stands_out = is_short & (np.fmin(*rises) >= LEAST_FOCAL)
    table["focal"] = (table["side"] != 0) & (is_short_run | stands_out)
    table["maternal"] &= table["side"] != 0
    table["copies"] = table["copies"].where((table["side"] != 0) & ~table["focal"], 2)
    table["region"] = _regions(table)

    groups = table.groupby(_runs(table, "side", "maternal", "focal", "copies", "region"))
    joined = groups.first()
    sums = ["bins", "length", "weight", "total", "pull", "precision"]
    joined[sums], joined["last"] = groups[sums].sum(), groups["last"].last()
    # A piece that only followed its chromosome may lie on the other side.
    joined["side"] *= joined["side"] * joined["pull"] > 0
    return joined.assign(
        ratio=joined["total"] / joined["weight"], z=joined["pull"] / np.sqrt(joined["precision"])
    )


def _sides(table: pd.DataFrame) -> np.ndarray:
    """1 for a gain, −1 for a loss, and 0. A segment is called on its own evidence, or on its whole
    chromosome's where all of that agrees."""
    z, direction = table["z"], np.sign(table["z"])
    is_supported = (np.sign(table["copies"] - 2) == direction) & (z.abs() > SUPPORTED_Z)
    own = direction.where(is_supported | (z.abs() > NAMED_Z), 0)
    chromosome, counts = _runs(table), table["counts"]
    disagrees = counts & ((table["ratio"] - table["whole_ratio"]).abs() > Z_LIMIT * table["unit"])
    disagreeing, called = (
        np.bincount(chromosome, x)[chromosome] for x in (disagrees, counts & (own != 0))
    )
    follows = counts & (table["whole_side"] != 0) & ((disagreeing == 0) | (called == 0))
    return np.where(follows & (own == 0), table["whole_side"], own).astype(int)


def _regions(table: pd.DataFrame) -> np.ndarray:
    """The chromosome or arm that a broad change takes its name from, or ""."""
    names = np.full(len(table), "", object)
    is_broad = (table["side"] != 0) & ~table["focal"]
    for level in ("arm", "chromosome"):
        region = _runs(table, level)
        # A variant of the mother's, or a short one, takes nothing from a trisomy.
        length = table["length"] * (table["counts"] | is_broad)
        for maternal, side in product((False, True), (-1, 1)):
            alike = is_broad & (table["side"] == side) & (table["maternal"] == maternal)
            among = length * (maternal | ~table["maternal"])
            covered, whole = (np.bincount(region, x)[region] for x in (length * alike, among))
            names = np.where(alike & (covered >= MOST_OF_REGION * whole), table[level], names)
    return names


def _runs(table: pd.DataFrame, *columns: str) -> np.ndarray:
    """Numbers each run of rows that share a sample, a chromosome and these columns."""
    return begins_run(*(table[name] for name in ("sample", "chromosome", *columns))).cumsum() - 1


def _beside(table: pd.DataFrame, column: str, step: int) -> pd.Series:
    """The neighbour's value on the same chromosome, or NaN."""
    return table[column].astype(float).groupby(_runs(table)).shift(step)
