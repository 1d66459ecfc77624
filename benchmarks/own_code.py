"""The routines that stand in for a library's, each timed beside it on the same input.

python -m benchmarks.own_code

Times are CPU seconds on one thread. A library that is not installed is skipped.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cfdna_core.evaluation.qq import FeatureRanks
from cfdna_core.io.writers.delimited import csv_bytes
from cfdna_core.numerics import lowess, robust

from .common import show

BINS = 2_800  # the autosomes at 1 Mb
REPEATS = 3


class Race(NamedTuple):
    work: str
    ours: Callable[[], object]
    theirs: Callable[[], object]


def gc_correction(rng: np.random.Generator) -> Race:
    """statsmodels is allowed to interpolate too, which is its fast setting."""
    from statsmodels.nonparametric.smoothers_lowess import lowess as library

    gc = rng.normal(0.42, 0.04, BINS)
    coverage = 1 - 20 * (gc - 0.42) ** 2 + rng.normal(0, 0.03, (100, BINS))
    options = {"frac": lowess.SPAN, "delta": 0.01 * np.ptp(gc), "return_sorted": False}
    return Race(
        "100 samples",
        lambda: lowess.gc_curves(coverage, gc, np.ones(BINS, bool)),
        lambda: [library(row, gc, **options) for row in coverage],
    )


def quartiles(rng: np.random.Generator) -> Race:
    values, shares = rng.normal(size=(500, BINS)), [0.25, 0.5, 0.75]
    values[rng.random(values.shape) < 0.01] = np.nan
    return Race(
        "500 samples, with gaps",
        lambda: robust.quantiles(values, shares),
        lambda: np.nanquantile(values, shares, axis=0),
    )


def ks_tests(rng: np.random.Generator) -> Race:
    from scipy.stats import ks_2samp

    values = rng.normal(size=(200, 1_000))
    labellings = [rng.permutation(200) < 100 for _ in range(20)]

    def ours() -> object:
        ranks = FeatureRanks(values)
        return [ranks.sorted_p_values(labels) for labels in labellings]

    return Race(
        "200 samples × 1,000 features, 20 labellings",
        ours,
        lambda: [ks_2samp(values[rows], values[~rows]) for rows in labellings],
    )


def csv_writing(rng: np.random.Generator) -> Race:
    table = pd.DataFrame(rng.lognormal(0, 0.05, (200, BINS)))
    return Race("200 samples", lambda: csv_bytes(table), lambda: table.to_csv().encode())


RACES = {
    ("LOWESS", "statsmodels"): gc_correction,
    ("quantiles", "numpy.nanquantile"): quartiles,
    ("KS test", "scipy.stats.ks_2samp"): ks_tests,
    ("CSV writer", "DataFrame.to_csv"): csv_writing,
}


def cpu_seconds(work: Callable[[], object]) -> float:
    """The best of a few runs, which leaves out imports and other programs' interference."""
    times = []
    with threadpool_limits(1):
        for _ in range(REPEATS):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    rows = []
    for (routine, library), prepare in RACES.items():
        try:
            race = prepare(np.random.default_rng(0))
        except ModuleNotFoundError as error:
            print(f"{routine} is skipped: {error}.")
            continue
        ours, theirs = cpu_seconds(race.ours), cpu_seconds(race.theirs)
        rows.append((routine, library, race.work, ours, theirs, theirs / ours))
    columns = ["routine", "library", "work", "ours", "theirs", "times faster"]
    table = pd.DataFrame(rows, columns=columns).set_index("routine")
    show(f"CPU seconds, on {BINS:,} bins unless stated", table)


if __name__ == "__main__":
    main()
