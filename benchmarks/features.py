"""Every feature through the Python API, the command and the app, on a small and a large study.

The API's times are the feature alone. The command's are a whole process: start, read, fit, check
and write. The app's run from the click until the page is at rest, in Chromium.
"""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import cfdna_core
from cfdna_core import Form, Project, Site, downloads, run_project
from cfdna_core.io.writers import csv_bytes
from cfdna_core.methods import METHODS
from cfdna_core.report.downloads import zipped
from cfdna_core.report.tabs import tabs

from .common import ROOT, seconds, show

SIZES = {"small": (30, 10, 5_000_000), "large": (400, 100, 1_000_000)}  # controls, cases, bin size
SEED = 11
DOMAINS = ("old", "new")
FITS = ("auto", *METHODS)
TABS = ("Overview", "t-SNE", "Profiles", "Transport plan", "Patient")
ANALYSES = {
    "copy number": ("copy_number", "Copy number"),
    "detection": ("detection", "Detection"),
    "validate": ("validation", "Validation"),
    "compare": ("comparison", "Compare methods"),
}

Timings = Iterator[tuple[str, float]]


def kind_for(method: str) -> str:
    return "lengths" if method.endswith("nmf") else "coverage"


def write_inputs(folder: Path, controls: int, cases: int, bin_size: int) -> None:
    sites = {"old": Site(controls, cases, bias=0), "new": Site(controls, cases)}
    for kind in ("lengths", "coverage"):
        study = cfdna_core.simulate(kind, sites, bin_size=bin_size, seed=SEED)
        for domain, table in study.tables.items():
            (folder / f"{kind}_{domain}.csv").write_bytes(csv_bytes(table))
    (folder / "samples.csv").write_bytes(csv_bytes(study.samples))
    (folder / "bins.csv").write_bytes(csv_bytes(study.bins))


def through_api(folder: Path) -> Timings:
    def paths(kind: str) -> dict[str, Path]:
        return {domain: folder / f"{kind}_{domain}.csv" for domain in DOMAINS}

    def read(kind: str) -> dict[str, pd.DataFrame]:
        return {domain: cfdna_core.read_profiles(path) for domain, path in paths(kind).items()}

    def fitted(method: str) -> Any:
        return run_project(
            Project.from_paths(
                {"profiles": paths(kind_for(method))}, method, samples=folder / "samples.csv"
            )
        )

    sheet, gc = (
        cfdna_core.read_sheet(folder / "samples.csv"),
        cfdna_core.read_annotation(folder / "bins.csv"),
    )
    tables, run = {kind: read(kind) for kind in ("coverage", "lengths")}, fitted("auto")
    result = run.results["profiles"]
    yield "reading", seconds(partial(read, "coverage"))
    yield (
        "GC correction",
        seconds(partial(cfdna_core.make_study, tables["coverage"], gc=gc)),
    )
    for method in FITS:
        yield (
            f"fit: {method}",
            seconds(
                partial(cfdna_core.fit, tables[kind_for(method)], "old", method, samples=sheet), 3
            ),
        )
    yield "apply", seconds(partial(result.model.apply, tables["coverage"]["new"], "new"))
    for title in TABS:
        yield f"tab: {title}", seconds(partial(draw, run, title))
    yield "tab: Signatures", seconds(partial(draw, fitted("sfnmf"), "Signatures"))
    yield "downloads", seconds(partial(zipped, downloads(run, Form(report=False))))
    yield "report", seconds(downloads(fitted("auto"))["report.html"])
    for name, (analysis, _) in ANALYSES.items():
        yield name, seconds(partial(run.analyse, analysis))


def draw(run: Any, title: str) -> None:
    (tab,) = (each for each in tabs(run, "profiles") if each.title == title)
    for exhibit in tab.exhibits(*(("new", "sim-new-001") if tab.asks == "patient" else ())):
        exhibit.build().to_dict()


def through_command(folder: Path) -> Timings:
    def command(line: str) -> float:
        arguments = [
            sys.executable,
            "-m",
            "cfdna_app.launch",
            *line.replace("@", f"{folder}/").split(),
        ]

        def run() -> None:
            done = subprocess.run(arguments, cwd=ROOT, capture_output=True)
            assert b"Error" not in done.stderr, done.stderr  # a failed criterion also exits with 1

        return seconds(run)

    def correct(options: str, kind: str = "coverage", verb: str = "correct") -> float:
        tables = " ".join(f"{domain}=@{kind}_{domain}.csv" for domain in DOMAINS)
        return command(f"{verb} {tables} --samples @samples.csv --out @out --overwrite {options}")

    yield "first page, or --help", command("--help")
    yield "reading", command("read @coverage_old.csv @coverage_new.csv")
    yield "GC correction", correct("--method none --gc @bins.csv")
    for method in FITS:
        yield f"fit: {method}", correct(f"--method {method}", kind_for(method))
    yield "report", correct("--report")
    yield "apply", command("apply @out/model.cfdna @coverage_new.csv --domain new --out @new.csv")
    yield "copy number", correct("--analysis copy_number")
    yield "detection", correct("--analysis detection")
    yield "validate", correct("", verb="validate")
    yield "compare", correct("", verb="compare")


def through_app(folder: Path) -> Timings:
    sys.path.insert(0, str(ROOT / "tests"))
    from browser import Analyst, chromium, served

    def load(user: Analyst, kind: str) -> None:
        for position, domain in enumerate(DOMAINS):
            user.drop(position, folder / f"{kind}_{domain}.csv")

    def fit(user: Analyst, method: str) -> tuple[str, float]:
        user.click("1 Upload", "link")
        user.choose_method(method)
        return f"fit: {method}", seconds(user.run)

    def analyse(user: Analyst, tab: str, analysis: cfdna_core.Analysis) -> None:
        user.click(tab, "tab")
        if not analysis.is_quick:
            user.click(f"Run: {analysis.title.lower()}")
        user.plots(1)

    with served() as (address, _), chromium() as browser:
        yield "first page, or --help", seconds(lambda: Analyst(browser, address).context.close())
        user = Analyst(browser, address)
        load(user, "lengths")
        user.drop("Sample sheet", folder / "samples.csv")
        yield from (fit(user, method) for method in FITS if kind_for(method) == "lengths")
        yield "tab: Signatures", seconds(partial(user.tab, "Signatures", 1))

        user = Analyst(browser, address)
        yield "reading", seconds(partial(load, user, "coverage"))
        user.drop("Sample sheet", folder / "samples.csv")
        yield from (fit(user, method) for method in FITS[::-1] if kind_for(method) == "coverage")
        for title in reversed(TABS):
            yield f"tab: {title}", seconds(partial(user.tab, title, 1))
        for name, (analysis, tab) in ANALYSES.items():
            yield name, seconds(partial(analyse, user, tab, cfdna_core.ANALYSES[analysis]))
        user.click("Download")
        yield "report", seconds(partial(user.download, "report.html"))
        yield "downloads", seconds(partial(user.download, "Everything"))
        user.click("1 Upload", "link")
        user.tick("For coverage")
        yield "GC correction", seconds(partial(user.drop, "GC content", folder / "bins.csv"))


def main() -> None:
    columns = {}
    for size, shape in SIZES.items():
        with TemporaryDirectory() as folder:
            write_inputs(Path(folder), *shape)
            for way, measure in (
                ("API", through_api),
                ("command", through_command),
                ("app", through_app),
            ):
                columns[size, way] = pd.Series(dict(measure(Path(folder))))
    show("Seconds", pd.concat(columns, axis=1))


if __name__ == "__main__":
    main()
