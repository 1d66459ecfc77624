"""The batch-NMF paper's Figures 6 and 7, on three simulated labs.

python -m benchmarks.nmf_transfer [--repeats 5]
"""

from __future__ import annotations

import argparse

import pandas as pd

from cfdna_core.data.study import Study, make_study
from cfdna_core.evaluation.transfer.validation import validate_transfer
from cfdna_core.simulation import Population, Site, simulate

RANKS, BATCH_SIZES = (2, 5, 10, 20), (1, 5, 10, 20, 30, 60)
# The labs differ in protocol and in case mix, and tumour fractions are low enough to be missed.
LABS = {
    "lab A": Site(controls=30, cases=90, bias=0),
    "lab B": Site(controls=80, cases=60),
    "lab C": Site(controls=50, cases=40),
}
POPULATION = Population(tumour_fraction=(0.0, 0.15))


def three_labs(seed: int) -> Study:
    simulation = simulate("lengths", LABS, POPULATION, seed=seed)
    return make_study(simulation.tables, kind="lengths", samples=simulation.samples)


def summary(tables: list[pd.DataFrame], column: str, measure: str) -> pd.DataFrame:
    """The mean over the held-out labs, ± its standard error over the repeats."""
    rows = pd.concat(tables, keys=range(len(tables)), names=["repeat"]).reset_index("repeat")
    rows[column] = rows[column].map("{:g}".format).replace("nan", "none")
    means = rows.groupby(["method", column, "repeat"], sort=False)[measure].mean()
    cells = means.groupby(["method", column], sort=False).agg(
        lambda runs: "refused" if runs.isna().all() else f"{runs.mean():.3f} ± {runs.sem():.3f}"
    )
    return cells.unstack(sort=False).fillna("")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    results = [
        validate_transfer(three_labs(seed), RANKS, BATCH_SIZES, seed)
        for seed in range(parser.parse_args().repeats)
    ]
    for measure in ("auc", "accuracy"):
        print(f"\nSimulated {measure} in the held-out lab, by number of signatures")
        print(summary([result.by_rank for result in results], "signatures", measure).to_string())
        print(f"\nThe same at {RANKS[-1]} signatures, by samples per batch")
        print(summary([r.by_batch_size for r in results], "batch_size", measure).to_string())


if __name__ == "__main__":
    main()
