"""200 simulated tumours in 1-Mb bins against 50 controls, beside DAGIP's published schedule."""

from __future__ import annotations

import pandas as pd

from cfdna_core import Site, copy_number, simulate

from .common import published_seconds, seconds, show


def main() -> None:
    table = simulate("coverage", {"lab": Site(50, 200, 0)}, bin_size=1_000_000).tables["lab"]
    ours = seconds(lambda: copy_number(table[50:], table[:50]), 5)
    published = published_seconds("dagip", 250, 2700)
    row = {"seconds": ours, "published": published, "times faster": published / ours}
    show("Copy number", pd.DataFrame(row, [f"200 × {table.shape[1]:,}"]))


if __name__ == "__main__":
    main()
