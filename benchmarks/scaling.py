"""Time and memory as samples and features grow tenfold, and minibatch against exact transport."""

from __future__ import annotations

import tracemalloc

import numpy as np
import pandas as pd

import cfdna_core

from .common import coverage, in_fresh_process, peak_gigabytes, seconds, show

SIZES = [(100, 2700), (1000, 2700), (10_000, 2700), (100, 6000), (100, 60_000)]
METHODS = ("auto", "dagip", "combat", "mapping_transport", "robust_pca")


def measure(samples: int, features: int) -> dict[str, float]:
    """Each time is a fit and the correction of the whole new domain."""
    small, tables, row = coverage(20, 300), coverage(samples, features), {}

    def work(method: str, tables: dict[str, pd.DataFrame]) -> None:
        cfdna_core.fit(tables, "old", method).apply(tables["new"], "new")

    for method in METHODS:
        work(method, small)
        row[f"{method}, s"] = seconds(lambda: work(method, tables))  # noqa: B023
    tracemalloc.start()
    work("auto", tables)
    return row | {
        "auto, GB": tracemalloc.get_traced_memory()[1] / 1e9,
        "process, GB": peak_gigabytes(),
    }


def agreement() -> pd.DataFrame:
    """Distances between corrections of 1,000 simulated samples, as shares of the bias."""
    sites = {"old": cfdna_core.Site(1000, bias=0), "new": cfdna_core.Site(1000)}
    study = cfdna_core.simulate("coverage", sites, bin_size=1_000_000, seed=7)
    autosomes, new = study.bins["chromosome"].str.isdigit().to_numpy(), study.tables["new"]
    models = {
        size: cfdna_core.fit(study.tables, "old", "dagip", plan_size=size) for size in (300, 1000)
    }
    minibatch, exact = (model.apply(new, "new") for model in models.values())

    def distance(one: pd.DataFrame, other: pd.DataFrame) -> float:
        return float(np.linalg.norm((one - other).to_numpy()[:, autosomes]))

    truth = study.truth["new"]
    distances = {
        "minibatch to exact": distance(minibatch, exact),
        "minibatch to truth": distance(minibatch, truth),
        "exact to truth": distance(exact, truth),
    }
    return (pd.Series(distances) / distance(models[300].prepare(new), truth)).to_frame("share")


def main() -> None:
    rows = {f"{n:,} + {n:,} × {p:,}": in_fresh_process(measure, n, p) for n, p in SIZES}
    show("Scaling", pd.DataFrame(rows).T)
    show("Minibatch transport", agreement())


if __name__ == "__main__":
    main()
