"""bNMF on seven real sites, beside the cost of the published Adam schedule. Use an idle machine.

python -m benchmarks.nmf_speed
"""

from __future__ import annotations

import time
from statistics import median

import pandas as pd

import cfdna_core

from .common import SHARED, published_seconds

ADAM_LOSS = {5: 1.075e-4, 20: 3.31e-6}  # after 40,000 steps, from the yardstick's README
PLAIN = {"anchor": False, "min_volume": 0}
SEEDS = range(3)


def seven_sites() -> dict[str, pd.DataFrame]:
    folder = SHARED / "data" / "lengths-seven-sites"
    counts = pd.read_csv(folder / "lengths.csv", index_col=0) + 1  # as for Adam's losses
    return dict(list(counts.groupby(pd.read_csv(folder / "samples.csv", index_col=0)["domain"])))


def timed(tables: dict[str, pd.DataFrame], **settings: object) -> tuple[float, float]:
    """The median seconds of a whole `fit`, and the worst loss, over the seeds."""
    seconds, losses = [], []
    for seed in SEEDS:
        start = time.perf_counter()
        model = cfdna_core.fit(tables, method="bnmf", kind="lengths", seed=seed, **settings)
        seconds.append(time.perf_counter() - start)
        losses.append(model.diagnostics["kl"])
    return median(seconds), max(losses)


def main() -> None:
    tables = seven_sites()
    shape = pd.concat(tables).shape
    rows = []
    for rank, adam_loss in ADAM_LOSS.items():
        published = published_seconds("bnmf", *shape, rank)
        for name, settings in (("no anchor, no penalty", PLAIN), ("defaults", {})):
            seconds, loss = timed(tables, signatures=rank, **settings)
            rows.append(
                {
                    "signatures": rank,
                    "settings": name,
                    "seconds": f"{seconds:.2f}",
                    "published": f"{published:.0f}",
                    "times faster": f"{published / seconds:.0f}",
                    "loss": f"{loss:.3e}",
                    "loss / Adam's": f"{loss / adam_loss:.3f}",
                }
            )
    print(pd.DataFrame(rows).to_string(index=False))
    print(f"With the number of signatures chosen from the data: {timed(tables)[0]:.2f} s")


if __name__ == "__main__":
    main()
