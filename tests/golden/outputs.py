"""What every example in sample_data gives, through the public API and through the command.

To record all cases again, or only those named, from the code in CHECKOUT:

    PYTHONPATH=CHECKOUT .venv/bin/python tests/golden/outputs.py [CASE ...]

Explain each change to the files in recorded/ in the changelog.
"""

import gzip
import hashlib
import io
import json
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import cfdna_core
from cfdna_app.examples import EXAMPLES
from cfdna_core.cli import main

RECORDED = Path(__file__).resolve().parent / "recorded"
SAMPLE_DATA = RECORDED.parents[2] / "sample_data"
WIDE = 40  # a table with more columns has one for each feature, and is condensed
WEEK = 12  # the last samples of a domain, which are scored as if they were new
DIGITS = 8


@dataclass(frozen=True)
class Dataset:
    """One kind of profile of one example."""

    example: str
    domains: tuple[str, ...]
    analyses: tuple[str, ...]
    slow_analyses: tuple[str, ...] = ("detection",)
    prefix: str = ""
    kind: str | None = None
    has_gc: bool = False

    def path(self, name):
        return SAMPLE_DATA / self.example / f"{name}.csv"

    @property
    def paths(self):
        return {domain: self.path(self.prefix + domain) for domain in self.domains}

    @property
    def tables(self):
        return {domain: cfdna_core.read_profiles(path) for domain, path in self.paths.items()}

    @property
    def sheet(self):
        return cfdna_core.read_sheet(self.path("samples"))

    @property
    def gc(self):
        return cfdna_core.read_annotation(self.path("bins")) if self.has_gc else None

    @property
    def arguments(self):
        return [
            *(f"{domain}={path}" for domain, path in self.paths.items()),
            *("--samples", self.path("samples")),
            *(("--kind", self.kind) if self.kind else ()),
            *(("--gc", self.path("bins")) if self.has_gc else ()),
        ]

    def fit(self, tables):
        return cfdna_core.fit(tables, samples=self.sheet, kind=self.kind, gc=self.gc)


KITS = ("old_kit", "new_kit")
DATASETS = {
    "tumour_coverage": Dataset(
        "tumour_coverage", KITS, ("copy_number",), ("detection", "subclones")
    ),
    "following_a_patient": Dataset("following_a_patient", KITS, ("monitoring", "copy_number"), ()),
    "prenatal_coverage": Dataset(
        "prenatal_coverage", ("old_sequencer", "new_sequencer"), ("copy_number",), (), has_gc=True
    ),
    "three_labs_lengths": Dataset(
        "three_labs_lengths", ("lab_a", "lab_b", "lab_c"), ("samples",), ("detection", "transfer")
    ),
    "lengths": Dataset("four_kinds", KITS, ("samples", "signatures"), (), "lengths_"),
    "motifs": Dataset("four_kinds", KITS, ("samples", "signatures"), (), "motifs_"),
    "long_share": Dataset("four_kinds", KITS, ("samples",), (), "long_share_", "fraction"),
    "nucleosome": Dataset("four_kinds", KITS, ("samples",), prefix="nucleosome_"),
}


def facts(**values):
    return pd.DataFrame({"fact": list(values), "is": [str(each) for each in values.values()]})


def with_ids(table):
    return table.rename_axis("sample_id").reset_index()


def table_in(data):
    return pd.read_csv(io.BytesIO(data), dtype={"chromosome": str, "model": str})


def tables_of(files, sheet=None):
    """The names of the files, and the CSVs. With a `sheet`, they are a study's own results, and
    its controls' rows become tables of their own, since those are held-out figures."""
    found = {"files": pd.DataFrame({"name": sorted(files)})}
    for name in sorted(name for name in files if name.endswith(".csv")):
        found[name] = table = table_in(files[name]())
        if sheet is not None and "sample_id" in table and "corrected/" not in name:
            is_control = table["sample_id"].map(sheet["condition"]) == "control"
            found[name] = table[~is_control]
            if not name.endswith(("segments.csv", "focal_events.csv")):  # their rows come and go
                found[f"{name} of controls"] = table[is_control]
    return found


def command(folder, *arguments, sheet=None):
    status = main([str(each) for each in arguments])
    paths = (path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_bytes for path in paths}
    return {"exit": facts(status=status)} | tables_of(files, sheet)


def under(folder, tables):
    return {f"{folder}/{name}": table for name, table in tables.items()}


def next_week(model, table, domain, sheet):
    """From the model as it is saved and loaded."""
    model, week = cfdna_core.Model.from_bytes(model.to_bytes(), "kit"), table.tail(WEEK)
    tables = {
        "corrected/all": model.apply(table, domain),
        **model.score(week, domain, sheet).tables,
    }
    return under(domain, {name: with_ids(each) for name, each in tables.items()})


def by_api(data, folder):
    tables = data.tables
    model = data.fit(tables)
    found = {
        "model": facts(
            kind=model.kind,
            method=model.method,
            settings=dict(model.settings),
            domains=model.domains,
            uncorrected=list(model.uncorrected),
            dropped=len(model.dropped),
            set_aside=len(model.set_aside),
            grade=model.verdict.grade,
        )
    }
    for domain, table in tables.items():
        found |= next_week(model, table, domain, data.sheet)
    return found


def analysed(data, folder, analyses):
    flags = [word for name in analyses for word in ("--analysis", name)]
    return command(folder, "correct", *data.arguments, *flags, "--out", folder, sheet=data.sheet)


def by_correct_and_apply(data, folder):
    study, week, domain = folder / "study", folder / "week", data.domains[-1]
    found = under("study", analysed(data, study, data.analyses))
    inputs = [study / "model.cfdna", data.paths[domain], "--samples", data.path("samples")]
    outputs = ["--out", week / "corrected" / "all.csv", "--readouts", week]
    return found | under("week", command(week, "apply", *inputs, "--domain", domain, *outputs))


def by_slow_analyses(data, folder):
    return analysed(data, folder, data.slow_analyses)


def by_command(name, data, folder):
    """Without the corrected profiles, which `correct` has recorded."""
    found = command(folder, name, *data.arguments, "--out", folder)
    return {name: table for name, table in found.items() if not name.startswith("corrected/")}


def as_a_project(folder):
    """Four kinds in one run, with their joint detection."""
    (example,) = (each for each in EXAMPLES if each.name == "four_kinds")
    run = cfdna_core.run_project(example.load())
    run.analyse("detection")
    found = tables_of(cfdna_core.downloads(run, cfdna_core.Form(report=False)))
    return {name: table for name, table in found.items() if "detection_scores" not in name}


def without_a_model(data, folder):
    table, sheet = data.tables[data.domains[-1]], data.sheet
    normals = table[sheet["condition"][table.index] == "control"]
    patients, options = table.drop(normals.index), {"gc": data.gc, "samples": sheet}
    calls = cfdna_core.copy_number(patients, normals, **options)
    found = {"copy_number": with_ids(calls.summary()), "segments": calls.segments}
    for level in ("chromosome", "arm"):
        z_scores = cfdna_core.z_scores(table, normals, level=level, **options)
        found[f"z_scores by {level}"] = with_ids(z_scores.loc[patients.index])
        found[f"z_scores by {level} of controls"] = with_ids(z_scores.loc[normals.index])
    if "pregnant" in sheet:
        # Beside the trisomies, some healthy pregnancies that the normals then lack.
        fractions = cfdna_core.fetal_fraction(table.tail(WEEK), normals[:-WEEK], **options)
        found["fetal_fraction"] = with_ids(fractions)
    return found


def third_lab(folder):
    """From its controls, by a model with signatures."""
    data = DATASETS["three_labs_lengths"]
    tables = data.tables
    third = tables.pop("lab_c")
    wider = data.fit(tables).with_domain(third, "lab_c", data.sheet)
    return next_week(wider, third, "lab_c", data.sheet)


def third_kit(source, folder):
    """The new kit's libraries once more, with a wave along the genome and other counting noise."""
    data = DATASETS["tumour_coverage"]
    tables, sheet = data.tables, data.sheet.drop(columns="domain")
    new = tables["new_kit"]
    noise = np.random.RandomState(0).normal(0, 0.005, new.shape)  # a stream that never changes
    third = (new * (1 + 0.05 * np.sin(np.arange(new.shape[1]) / 7) + noise)).round()
    third = third.rename(index="third-{}".format)
    rows = sheet.loc[new.index].set_axis(third.index)
    if source == "controls":
        wider = data.fit(tables).with_domain(third, "third", rows)
    else:
        pairs = {"third": third[:10], "new_kit": new[:10]}
        wider = data.fit(tables).with_domain(pairs, "third", pd.concat([sheet, rows])[["specimen"]])
    return next_week(wider, third, "third", rows)


# Each is a function of an empty folder, and gives tables by name.
CASES = {
    "four_kinds-project": as_a_project,
    "three_labs_lengths-third_lab": third_lab,
    "tumour_coverage-third_kit_from_controls": partial(third_kit, "controls"),
    "tumour_coverage-third_kit_from_pairs": partial(third_kit, "pairs"),
}
for label, dataset in DATASETS.items():
    CASES[f"{label}-api"] = partial(by_api, dataset)
    CASES[f"{label}-correct_and_apply"] = partial(by_correct_and_apply, dataset)
    CASES[f"{label}-validate"] = partial(by_command, "validate", dataset)
    CASES[f"{label}-compare"] = partial(by_command, "compare", dataset)
    if dataset.slow_analyses:
        CASES[f"{label}-analyses"] = partial(by_slow_analyses, dataset)
    if "copy_number" in dataset.analyses:
        CASES[f"{label}-standalone"] = partial(without_a_model, dataset)


def condensed(table):
    """A wide table's features become three of them and two weighted sums of all, so that a change
    in any cell still shows. Their names become a digest."""
    if "model" in table:  # a checksum, which changes with the version and the machine
        table = table.assign(model=table["model"].str.replace("[0-9a-f]", "x", regex=True))
    if table.shape[1] <= WIDE:
        return table
    features = table.select_dtypes("number").astype(float)
    digest = hashlib.sha256("\n".join(map(str, table)).encode()).hexdigest()[:12]
    weights = np.random.RandomState(0).choice([-1, 1], (features.shape[1], 2))
    sums = features.fillna(0).to_numpy() @ weights / np.sqrt(features.shape[1])
    shown = features.iloc[:, [features.shape[1] * quarter // 4 for quarter in (1, 2, 3)]]
    return pd.concat([table.drop(columns=features.columns), shown], axis=1).assign(
        columns=f"{table.shape[1]} columns, sha256 {digest}",
        gaps=features.isna().sum(axis=1),
        first_sum=sums[:, 0],
        second_sum=sums[:, 1],
    )


def worked_out(case, folder):
    """Each table of the case, as the text that is recorded."""
    return {
        name: condensed(table).to_csv(index=False, float_format=f"%.{DIGITS}g", lineterminator="\n")
        for name, table in CASES[case](folder).items()
    }


def recorded(case):
    return json.loads(gzip.decompress((RECORDED / f"{case}.json.gz").read_bytes()))


def record(case):
    with TemporaryDirectory() as folder:
        text = json.dumps(worked_out(case, Path(folder)), indent=0)
    RECORDED.mkdir(exist_ok=True)
    (RECORDED / f"{case}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    for each in sys.argv[1:] or CASES:
        record(each)
