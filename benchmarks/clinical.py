"""The figures in docs/benchmarks.md.

python -m benchmarks.clinical [agreement planted prenatal detection] [--method auto]
"""

from __future__ import annotations

import argparse

import numpy as np
import pandas as pd

import cfdna_core
from cfdna_core.evaluation.detection.trials import detect
from cfdna_core.scoring.standalone import copy_number, fetal_fraction
from cfdna_core.simulation import Population, Site, simulate

from .common import SHARED

MEGABASE = 1_000_000
SEEDS = range(3)


def real_data(folder: str, *names: str) -> list[pd.DataFrame]:
    return [pd.read_csv(SHARED / "data" / folder / f"{n}.csv", index_col=0) for n in names]


def agreement(options: argparse.Namespace) -> pd.DataFrame:
    """Tumour fraction against the published ichorCNA values."""
    table, sheet, bins = real_data("coverage-pancreatic", "coverage", "samples", "bins")
    published = sheet["tumour_fraction"].dropna()
    normals, gc, rows = table.loc[published.index[published < 0.03]], bins["gc"], {}
    for name, inputs in {
        "panel and GC": (normals, gc),
        "panel only": (normals, None),
        "GC only": (None, gc),
    }.items():
        found = copy_number(table, *inputs, samples=sheet).tumour_fraction[published.index]
        error = (found - published).abs().mean()
        rows[name] = {"samples": len(found), "r": found.corr(published), "mean error": error}
    return pd.DataFrame(rows).T


def planted(options: argparse.Namespace) -> pd.DataFrame:
    """Simulated: 100 tumours at 10% and 100 flat profiles at 0.5×, against 30 other controls."""
    rows = {}
    for bin_size in (MEGABASE, 5 * MEGABASE):
        population = Population(tumour_fraction=(0.1, 0.1))
        truth = simulate("coverage", {"lab": Site(130, 100, 0)}, population, bin_size=bin_size)
        calls = copy_number(truth.tables["lab"][30:], truth.tables["lab"][:30])
        states, fractions = calls.states[100:], calls.tumour_fraction
        right = (states == truth.copy_number.loc[states.index, states.columns]).mean(axis=1)
        rows[f"{bin_size // MEGABASE} Mb"] = {
            "bins right": right.mean(),
            "in the worst sample": right.min(),
            "mean fraction": fractions[100:].mean(),
            "flat profiles at 0": (fractions[:100] == 0).mean(),
        }
    return pd.DataFrame(rows).T


def prenatal(options: argparse.Namespace) -> pd.DataFrame:
    """Simulated: trisomy 21 at a fetal fraction of 4%, in pregnancies that the fit never saw."""
    runs = [pregnancies(options.method, seed) for seed in SEEDS]
    return pd.concat(runs).groupby(level=0, sort=False).mean()


def pregnancies(method: str, seed: int) -> pd.DataFrame:
    sites = {"old": Site(100, bias=0), "new": Site(400, 100)}
    population = Population(pregnancies=True, fetal_fraction=(0.04, 0.04))
    simulation = simulate("coverage", sites, population, bin_size=MEGABASE, seed=seed)
    sheet = simulation.samples.copy()
    truth = sheet.loc[simulation.tables["new"].index[100:]]
    sheet.loc[truth.index, "condition"] = ""
    model = cfdna_core.fit(simulation.tables, method=method, samples=sheet, seed=seed)
    unbiased = cfdna_core.fit(simulation.truth, method="none", samples=sheet, seed=seed)
    patients = simulation.tables["new"].loc[truth.index]
    corrected = model.apply(simulation.tables["new"], "new")
    scores = {
        "without the bias": unbiased.z_scores(simulation.truth["new"].loc[truth.index], "new"),
        "uncorrected": model.z_scores(patients, "old"),
        "corrected": model.z_scores(patients, "new"),
    }
    healthy, boys = (
        truth.index[truth["condition"] == "control"],
        truth.index[truth["fetal_sex"] == "male"],
    )
    rows = {
        name: {
            "trisomy 21 z": z.loc[truth.index.difference(healthy), "21"].mean(),
            "false calls, %": 100 * np.mean(z.loc[healthy].drop(columns=["X", "Y"]).abs() > 3),
            "boys' X z": z.loc[boys, "X"].mean(),
            "boys' Y z": z.loc[boys, "Y"].mean(),
        }
        for name, z in scores.items()
    }
    for name, table in (("without the bias", simulation.truth["new"]), ("corrected", corrected)):
        fractions = fetal_fraction(table.loc[boys], table[:100])["from_x"]
        rows[name] |= {"fetal fraction, %": 100 * fractions.mean(), "its SD": 100 * fractions.std()}
    return pd.DataFrame(rows).T


def detection(options: argparse.Namespace) -> pd.DataFrame:
    """Cancer detection on two real nucleosome studies, with each as the reference in turn."""
    *tables, sheet = real_data("nucleosome-two-studies", "delfi", "lucas", "samples")
    tables, parts = dict(zip(("delfi", "lucas"), tables)), {}
    for reference in tables:
        model = cfdna_core.fit(tables, reference, options.method, samples=sheet)
        print(f"Toward {reference}, corrected by {model.method}.")
        result = detect({"scores": model.study}, {"scores": model.recipe.refit})
        keys = ["scheme", "classifier", "treatment"]
        metrics = result.metrics.set_index([*keys, "metric"])
        cells = metrics.apply("{0.value:.3f} ({0.low:.3f} to {0.high:.3f})".format, axis=1)
        alarms = result.false_positives.query("domain != @reference").set_index(keys)
        parts[reference] = cells.unstack()[["AUROC", "AUROC gain", "MCC"]].assign(
            controls_positive=alarms.apply("{0.positives} of {0.controls}".format, axis=1),
            cases_found=alarms.apply("{0.cases_found} of {0.cases}".format, axis=1),
        )
    return pd.concat(parts, names=["reference"]).fillna("")


def main() -> None:
    parts = {part.__name__: part for part in (agreement, planted, prenatal, detection)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--method", default="auto")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")
    for name in options.parts or parts:
        print(f"\n{parts[name].__doc__}\n{parts[name](options).round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
