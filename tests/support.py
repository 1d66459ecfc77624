"""What several test modules share."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cfdna_core import Model, Project, Site, downloads, run_project, simulate
from cfdna_core.frontend import SOLE, ProjectPart, Upload, csv_bytes, tabs
from cfdna_core.readers import InputFile

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared" / "data"

needs_shared = pytest.mark.needs_shared


def small_study(kind, controls=20, cases=4, seed=0, population=None, **sites):
    """Two simulated domains on few features, or the `sites` given."""
    sites = sites or {"old": Site(controls, cases, bias=0), "new": Site(controls, cases)}
    return simulate(kind, sites, population, bin_size=20_000_000, seed=seed)


def error(found, truth):
    """The distance between two tables, on the autosomes."""
    columns = [name for name in truth if not name.startswith(("chrX", "chrY"))]
    return np.linalg.norm(found.loc[truth.index, columns] - truth[columns])


def example_paths(name, *files):
    return [ROOT / "sample_data" / name / file for file in files]


# Markdown, HTML, formulas and path separators. Every address is this machine's discard port.
HOSTILE = [
    "![x](http://localhost:9/a.png)",
    "<img src=http://localhost:9/b.png>",
    "=1+1",
    "../../up",
    "**S*1*** :red[x] :material/home: $a$ :smile: -> www.a.b",
    "</script><b id=out>%{x}",
]


def hostile_files(kind):
    """Two tables and a sheet in which domains, ids, conditions and a column have hostile names."""
    study = small_study(kind, 12, 6)
    ids = {old: f"{HOSTILE[n % len(HOSTILE)]} {n}" for n, old in enumerate(study.samples.index)}
    sheet = (
        study.samples.drop(columns="domain")
        .replace("cancer", HOSTILE[1])
        .assign(**{HOSTILE[0]: HOSTILE[5]})
    )
    tables = zip(
        ("=SUM(1) **old**", "<img src=x> ![a](b)", "sheet"), [*study.tables.values(), sheet]
    )
    return [
        InputFile(f"{name}.csv", table.rename(index=ids).to_csv().encode())
        for name, table in tables
    ]


def made(run, form=None):
    return {path: make() for path, make in downloads(run, form).items()}


def project_of(files, method="auto"):
    *tables, sheet = files
    uploads = tuple(Upload(file.name.removesuffix(".csv"), (file,)) for file in tables)
    return Project({SOLE: ProjectPart(uploads, method=method)}, {"samples": sheet})


def study_files(study, ids=None):
    """A file for each domain, and lastly the sheet. `ids` renames the samples."""
    tables = study.tables | {"samples": study.samples}
    return [InputFile(f"{n}.csv", csv_bytes(t.rename(index=ids or {}))) for n, t in tables.items()]


def real(folder, *names):
    """Tables of the public data."""
    tables = [pd.read_csv(SHARED / folder / f"{name}.csv", index_col=0) for name in names]
    return tables if len(tables) > 1 else tables[0]


def saved(model):
    return Model.from_bytes(model.to_bytes(), "kit")


def rewritten(data, change):
    """A saved file after `change(header, members)`."""
    source, buffer = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    members = {name: source.read(name) for name in source.namelist()}
    header = json.loads(members["header.json"])
    change(header, members)
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (members | {"header.json": json.dumps(header)}).items():
            archive.writestr(name, content)
    return buffer.getvalue()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def run_of(tables, samples=None, method="auto", *, kind=None, settings=None, **choices):
    """What the app and the command make of these tables, with the keywords of `fit`."""
    return run_of_kinds({SOLE: tables}, samples, method, kind, settings, **choices)


def run_of_kinds(kinds, samples=None, method="auto", kind=None, settings=None, **choices):
    """The same of several kinds' tables, by label."""

    def file_of(name, table):
        return InputFile(f"{name}.csv", csv_bytes(table.rename_axis("sample_id")))

    files = {
        label: {domain: file_of(f"table_{n}", t) for n, (domain, t) in enumerate(tables.items())}
        for label, tables in kinds.items()
    }
    sheet = {} if samples is None else {"samples": file_of("samples", samples)}
    project = Project.from_paths(files, method, **choices)
    parts = {
        label: replace(part, kind=kind, settings=settings or {})
        for label, part in project.parts.items()
    }
    return run_project(replace(project, parts=parts, files=sheet))


def result_of(*arguments, **options):
    return run_of(*arguments, **options).results[SOLE]


def downloaded(run, name):
    """One of the run's CSVs."""
    return pd.read_csv(io.BytesIO(downloads(run)[name]()), dtype={"chromosome": str})


def on_tab(run, title, *answers, label=SOLE):
    """A tab's exhibits by key. The Patient tab asks for a domain and an id."""
    (tab,) = (each for each in tabs(run, label) if each.title == title)
    return {exhibit.key: exhibit for exhibit in tab.exhibits(*answers)}
