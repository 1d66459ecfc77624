"""With coded ids, no file or file name holds a real id, donor or date."""

import io
import re
import zipfile

import pandas as pd
import pytest
from support import example_paths, made, project_of, small_study, study_files

from cfdna_core import Form, Population, Project, downloads, run_project
from cfdna_core.frontend import csv_bytes, zipped
from cfdna_core.io.writers import wig_bytes
from cfdna_core.readers import InputFile

STUDY = small_study("coverage", 12, 6, population=Population(replicates=5))
IDS = {sample: f"MRN{number}" for number, sample in enumerate(STUDY.samples.index, 4500)}
TELLING = re.compile(rb"MRN45|Smith|sim-|2026-0|260301_|surgery")


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def anonymous_zip(run, layout="csv", report=False):
    files = members(zipped(downloads(run, Form(layout, report, coded_ids=True))))
    for name, data in files.items():
        text = b"".join(members(data).values()) if name.endswith(".xlsx") else data
        text = re.sub(rb"(?s)^.*?<body>|<p class=\"quiet\">[\d-]+\.", b"", text, count=2)
        assert not TELLING.findall(name.encode() + text), name
        assert not name.endswith((".cfdna", ".cfdnaproject", "id_codes.csv"))
    return files


def table(data, **options):
    return pd.read_csv(io.BytesIO(data), dtype={"sample_id": str, "pattern_from": str}, **options)


def key_of(run):
    return table(downloads(run, Form(coded_ids=True))["id_codes.csv"]())


@pytest.fixture(scope="module")
def run():
    """A file per sample in one domain, and in the other a table with label columns."""
    sheet = STUDY.samples.drop(columns="domain").rename(index=IDS)
    people = sheet["specimen"].replace("", None).fillna(sheet.index.to_series())
    sheet = sheet.assign(
        donor=[f"Smith-{number}" for number in people.factorize()[0]],
        condition=sheet["condition"].replace("cancer", "ill on 2026-03-01"),
        date="2026-03-01",
        event="surgery of Smith-0",
        run="260301_NB501",
    )
    old, new = (each.rename(index=IDS) for each in STUDY.tables.values())
    singles = [InputFile(f"{name}.wig", wig_bytes(counts)) for name, counts in old.iterrows()]
    labelled = InputFile("Smith.csv", csv_bytes(sheet.loc[new.index, ["donor", "date"]].join(new)))
    domains = {"MRN4500": singles, "new": labelled}
    project = Project.from_paths({"bins": domains}, "combat", exclude=["MRN4501"])
    project.files["samples"] = InputFile("sheet.csv", csv_bytes(sheet))
    return run_project(project)


@pytest.mark.parametrize("layout", ["csv", "input", "excel", "wig", "bed"])
def test_no_layout_holds_an_id(run, layout):
    coded, plain = anonymous_zip(run, layout), made(run, Form(layout, report=False))
    assert len(coded) == len(plain) - 1  # the model
    if layout == "input":
        code = key_of(run).set_index("sample_id").loc["MRN4502", "code"]
        assert coded[f"corrected/Domain 1/{code}.wig"] == plain["corrected/MRN4500/MRN4502.wig"]


@pytest.mark.slow
def test_no_analysis_holds_an_id(run):
    run.analyse_all(["copy_number", "monitoring", "validation", "detection"])
    files = anonymous_zip(run, report=True)
    assert {"qc.csv", "pairs.csv", "monitoring.csv", "detection_scores.csv"} <= set(files)


@pytest.mark.parametrize("form", ["S{:04d}", "2000000{}", "{}"], ids=["codes", "bins", "short"])
def test_the_key_gives_back_every_table_whatever_the_ids_look_like(form):
    ids = {sample: form.format(number) for number, sample in enumerate(IDS, 1)}
    run = run_project(project_of(study_files(STUDY, ids), "combat"))
    run.analyse("copy_number")
    coded, plain = anonymous_zip(run), made(run, Form(report=False))
    key = key_of(run).set_index("code")["sample_id"]
    assert key.index.intersection(key).empty
    for name in ("corrected/new.csv", "copy_number.csv", "denoised.csv", "segments.csv"):
        decoded = table(coded[name]).assign(sample_id=lambda x: x["sample_id"].map(key))
        pd.testing.assert_frame_equal(decoded, table(plain[name]))


@pytest.mark.slow
def test_a_weeks_courses_have_codes_and_days():
    old, new, sheet = example_paths(
        "following_a_patient", "old_kit.csv", "new_kit.csv", "samples.csv"
    )
    fitted = run_project(
        Project.from_paths({"bins": {"old_kit": old, "new_kit": new}}, samples=sheet)
    )
    draws, rows = (pd.read_csv(x, index_col=0).filter(like="patient", axis=0) for x in (old, sheet))
    ids = {sample: str(number) for number, sample in enumerate(rows.index)}  # too short to find
    files = {"old_kit": InputFile("week.csv", csv_bytes(draws.rename(index=ids)))}
    project = Project.from_paths({"bins": files})
    project.files["samples"] = InputFile(
        "sheet.csv", csv_bytes(rows.rename(index=ids).assign(run="260301_NB501"))
    )
    project.files["model"] = InputFile("kit.cfdna", downloads(fitted)["model.cfdna"]())
    week = run_project(project)
    week.analyse("monitoring")

    coded = anonymous_zip(week, report=True)
    assert not {"donor", "date", "day", "event"} & set(table(coded["qc.csv"]))
    key = key_of(week).set_index("code")["sample_id"]
    found = table(coded["monitoring.csv"], index_col=0).rename(index=key).sort_index()
    real = table(downloads(week)["monitoring.csv"](), index_col=0).sort_index()
    assert found["donor"].str.fullmatch(r"D000\d").all() and "date" not in found
    found["pattern_from"] = found["pattern_from"].map(key)
    pd.testing.assert_frame_equal(found.drop(columns="donor"), real.drop(columns=["donor", "date"]))
