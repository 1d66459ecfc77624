"""`dagip` and `auto` at 250 + 250 × 2,700, beside the cost of DAGIP's published schedule."""

from __future__ import annotations

import pandas as pd

import cfdna_core

from .common import coverage, in_fresh_process, peak_gigabytes, published_seconds, seconds, show

SAMPLES, FEATURES = 250, 2700


def measure() -> dict[str, tuple[float, float]]:
    tables = coverage(SAMPLES, FEATURES)

    def dagip() -> cfdna_core.Model:
        return cfdna_core.fit(tables, "old", "dagip")

    work = {
        "dagip, first fit (imports torch and POT)": (dagip, 1),
        "dagip": (dagip, 7),
        "dagip, and saving (five more fits)": (lambda: dagip().to_bytes(), 3),
        "auto with its verdict": (lambda: cfdna_core.fit(tables, "old").verdict, 3),
    }
    return {name: (seconds(*each), peak_gigabytes()) for name, each in work.items()}


def main() -> None:
    published = published_seconds("dagip", SAMPLES, FEATURES)
    table = pd.DataFrame(in_fresh_process(measure), ["seconds", "peak GB"]).T
    table["times faster"] = published / table["seconds"]
    show(f"Against the published schedule, which takes {published:.1f} s", table)


if __name__ == "__main__":
    main()
