"""How often the default criteria pass real libraries that were split in two, on the tests' design
and on seeds that neither the tests nor the choice of the limits used."""

from __future__ import annotations

import sys

import pandas as pd

import cfdna_core

from .common import ROOT, show

SEEDS = range(200, 230)
KITS = {"sound": ("auto", 0.0), "loses a fifth": ("auto", 0.2), "not corrected": ("none", 0.0)}


def main() -> None:
    sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests" / "validation")]
    from test_plan import split_in_two

    def result(seed: int, method: str, lost: float) -> str:
        tables, sheet = split_in_two(seed, lost)
        return cfdna_core.validate(tables, "old", method, samples=sheet).result

    results = pd.DataFrame({kit: [result(x, *how) for x in SEEDS] for kit, how in KITS.items()})
    show("Cohorts", results.apply(pd.Series.value_counts).fillna(0).astype(int))
