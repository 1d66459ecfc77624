"""Quality and speed of DAGIP and the NMFs, adapted and as published. Use an idle machine.

python -m benchmarks.variants [quality agreement fits jobs]
"""

from __future__ import annotations

import subprocess
import sys
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from . import dagip_speed, nmf_speed
from .common import ROOT, SHARED, published_seconds, seconds, show
from .nmf_speed import VARIANTS

METHODS = {"nucleosome": ["dagip"], "coverage": ["dagip"], "lengths": ["dagip", "bnmf", "sfnmf"]}
SIGNATURES = 5


def yardstick(name: str) -> ModuleType:
    sys.path.append(str(SHARED / "yardstick"))
    return import_module(name)


def scores(case: str, method: str, variant: str) -> pd.Series:
    score = yardstick("score")
    fit = score.product(method, as_published=VARIANTS[variant])
    return score.average(score.CASES[case], fit, score.SPLITS[case])


def quality() -> None:
    """Nothing is timed here, so it runs on every core."""
    runs = [(case, *each) for case in METHODS for each in product(METHODS[case], VARIANTS)]
    found = Parallel(n_jobs=-1)(delayed(scores)(*run) for run in runs)
    table = pd.DataFrame(found, pd.MultiIndex.from_tuples(runs))
    for case in METHODS:
        show(f"Quality on unseen real samples: {case}", table.loc[case].dropna(axis=1, how="all"))


def agreement() -> None:
    measure = yardstick("agreement").agreement
    tables = {variant: measure(as_published=choice) for variant, choice in VARIANTS.items()}
    rows = {variant: table.iloc[1] for variant, table in tables.items()}
    rows["the package, seed against seed"] = tables["adapted"].iloc[0]
    show("Agreement of dagip with the authors' package", pd.DataFrame(rows).T)


def fits() -> None:
    dagip_speed.main()
    nmf_speed.main()


def jobs() -> None:
    """Cold commands that read, fit, check on held-out samples, save the model and write tables."""
    studies, sites = (
        SHARED / "data" / n for n in ("nucleosome-two-studies", "lengths-seven-sites")
    )
    nucleosome = [f"{name}={studies / name}.csv" for name in ("delfi", "lucas")]
    nucleosome += [f"--samples={studies / 'samples.csv'}"]
    with TemporaryDirectory() as folder:
        sheet = Path(folder, "sites.csv")
        pd.read_csv(sites / "samples.csv", index_col=0)["domain"].to_csv(sheet)
        lengths = [
            str(sites / "lengths.csv"),
            f"--samples={sheet}",
            f"--set=signatures={SIGNATURES}",
        ]
        studies_by_method = {
            "dagip": (nucleosome, published_seconds("dagip", 158, 810)),  # LUCAS's controls
            "bnmf": (lengths, published_seconds("bnmf", 553, 116, SIGNATURES)),
        }
        rows = {}
        for method, variant in product(studies_by_method, VARIANTS):
            inputs, published = studies_by_method[method]
            command = [sys.executable, "-m", "cfdna_app.launch", "correct", *inputs]
            command += [f"--method={method}", f"--out={Path(folder, f'{method} {variant}')}"]
            command += [f"--set=as_published={str(VARIANTS[variant]).lower()}"]
            taken = seconds(
                partial(subprocess.run, command, cwd=ROOT, check=True, capture_output=True)
            )
            rows[method, variant] = taken, round(published), published / taken
    columns = ["seconds", "one published fit", "times faster"]
    table = pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows), columns)
    show("Whole `correct` commands on real data", table)


PARTS = {part.__name__: part for part in (quality, agreement, fits, jobs)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no part {unknown.pop()}. Choose from {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
