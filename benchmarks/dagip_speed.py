"""Both variants of `dagip` at 250 + 250 × 2,700, beside the cost of the published schedule."""

from __future__ import annotations

from functools import partial

import pandas as pd

import cfdna_core

from .common import coverage, in_fresh_process, peak_gigabytes, published_seconds, seconds, show

SAMPLES, FEATURES = 250, 2700


def measure() -> dict[str, tuple[float, float]]:
    tables = coverage(SAMPLES, FEATURES)
    adapted = partial(cfdna_core.fit, tables, "old", "dagip")
    work = {
        "adapted, first fit (imports torch and POT)": (adapted, 1),
        "adapted": (adapted, 5),
        "adapted, and saving (more fits)": (lambda: adapted().to_bytes(), 1),
        "as published": (partial(adapted, as_published=True), 3),
        "auto with its verdict": (lambda: cfdna_core.fit(tables, "old").verdict, 1),
    }
    return {name: (seconds(*each), peak_gigabytes()) for name, each in work.items()}


def main() -> None:
    published = published_seconds("dagip", SAMPLES, FEATURES)
    table = pd.DataFrame(in_fresh_process(measure), ["seconds", "peak GB"]).T
    table["times faster"] = published / table["seconds"]
    show(f"dagip on simulated coverage; the published schedule takes {published:.1f} s", table)


if __name__ == "__main__":
    main()
