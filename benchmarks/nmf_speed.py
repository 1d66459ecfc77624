"""Both variants of each NMF on seven real sites, beside the cost of bNMF's published schedule."""

from __future__ import annotations

import time
from itertools import product
from statistics import median

import pandas as pd

import cfdna_core

from .common import SHARED, published_seconds, show

ADAM_LOSS = {5: 1.075e-4, 20: 3.31e-6}  # bNMF's after 40,000 steps, from the yardstick's README
VARIANTS = {"adapted": False, "as published": True}
SEEDS = range(3)


def seven_sites() -> dict[str, pd.DataFrame]:
    folder = SHARED / "data" / "lengths-seven-sites"
    counts = pd.read_csv(folder / "lengths.csv", index_col=0) + 1  # as for Adam's losses
    return dict(list(counts.groupby(pd.read_csv(folder / "samples.csv", index_col=0)["domain"])))


def timed(tables: dict[str, pd.DataFrame], method: str, **settings: object) -> tuple[float, float]:
    """The median seconds of a whole `fit`, and the worst loss, over the seeds."""
    everybody = list(pd.concat(tables.values()).index)  # Adam's losses are of unscreened samples
    seconds, losses = [], []
    for seed in SEEDS:
        start = time.perf_counter()
        model = cfdna_core.fit(tables, method=method, trust=everybody, seed=seed, **settings)
        seconds.append(time.perf_counter() - start)
        losses.append(model.diagnostics["kl"])
    return median(seconds), max(losses)


def main() -> None:
    tables, rows = seven_sites(), {}
    for rank, adam_loss in ADAM_LOSS.items():
        published = published_seconds("bnmf", *pd.concat(tables).shape, rank)
        for method, variant in product(("nmf", "bnmf", "sfnmf"), VARIANTS):
            seconds, loss = timed(tables, method, signatures=rank, as_published=VARIANTS[variant])
            rows[rank, method, variant] = {
                "seconds": seconds,
                "bNMF's schedule": round(published),
                "times faster": round(published / seconds),
                "loss": loss,
                "loss / Adam's bNMF": loss / adam_loss,
            }
    table = pd.DataFrame.from_dict(rows, orient="index")
    show("The NMFs on 553 real histograms", table.rename_axis(["signatures", "method", "variant"]))


if __name__ == "__main__":
    main()
