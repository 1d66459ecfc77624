"""`monitor` beside `apply` with its readouts, on 1,000 simulated draws, from a cold start."""

from __future__ import annotations

import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

import pandas as pd

from cfdna_core import Population, Site, fit, simulate

from .common import ROOT, seconds, show

COURSE, DONORS = (0.2, 0.05, 0.005, 0, 0.03), 200
COMMANDS = {
    "apply": "apply kit.cfdna draws.csv --domain lab --out a.csv --readouts a",
    "monitor": "monitor kit.cfdna lab=draws.csv --out m",
}


def main() -> None:
    times = {}
    for size in (5_000_000, 1_000_000):
        population = Population(courses=(COURSE,) * DONORS)
        study = simulate("coverage", {"lab": Site()}, population, bin_size=size, seed=11)
        table, is_draw = study.tables["lab"], study.samples["donor"].notna()
        with TemporaryDirectory() as folder:
            fit({"lab": table[~is_draw]}).save(f"{folder}/kit.cfdna")
            table[is_draw].to_csv(f"{folder}/draws.csv")
            study.samples[is_draw].to_csv(f"{folder}/sheet.csv")
            run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
            start, end = [sys.executable, ROOT / "run.py"], ["--samples=sheet.csv", "--overwrite"]
            times[table.shape[1]] = {
                name: seconds(partial(run, [*start, *line.split(), *end]), repeats=3)
                for name, line in COMMANDS.items()
            }
    table = pd.DataFrame(times).T.rename_axis("bins")
    show("Seconds for 1,000 draws", table.assign(ratio=table["monitor"] / table["apply"]))
