"""Projects, their downloads and their report."""

import io
import json
import re
from dataclasses import replace
from functools import cache

import openpyxl
import pandas as pd
import pytest
from support import ROOT, hostile_files, made, project_of, small_study, study_files

import cfdna_core
from cfdna_app.examples import EXAMPLES, FOLDER
from cfdna_core import Form, InputError, Population, Project, downloads, run_project
from cfdna_core.io.readers import InputFile
from cfdna_core.io.writers import csv_bytes
from cfdna_core.project import advice
from cfdna_core.project.analyses.copy_number import patients
from cfdna_core.project.project import SOLE, ProjectPart, Upload
from cfdna_core.project.project_file import project_bytes, project_from_bytes


@cache
def example_run(number):
    run = run_project(EXAMPLES[number].load())
    run.analyse_all(name for name in run.available if name in ("copy_number", "signatures"))
    return run


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_sample_data_is_what_the_simulator_writes(example):
    for name, data in example.files().items():
        stored, fresh = pd.read_csv(FOLDER / example.name / name), pd.read_csv(io.BytesIO(data))
        pd.testing.assert_frame_equal(stored, fresh, rtol=1e-3)


@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_every_example_is_corrected_and_offers_the_four_plots(number):
    run = example_run(number)
    report = made(run)["report.html"].decode()
    assert all(result.check.verdict.grade == "good" for result in run.results.values())
    assert "Simulated data" in report
    titles = re.findall("<h3>(.*?)[:<]", report)
    assert {"t-SNE", "Q-Q plot", "Transport plan"} <= set(titles)
    with_signatures = sum(r.model.kind in ("lengths", "motifs") for r in run.results.values())
    assert titles.count("Signatures") == with_signatures


def test_in_the_demo_a_false_call_vanishes_and_a_tumour_survives():
    result = example_run(0).results[SOLE]
    calls = example_run(0).found["copy_number"][SOLE].study
    (_, control), (_, patient) = patients.telling_patients(result, calls).values()
    before, after = (stage.copy_number for stage in calls.stages("new_kit").values())
    assert (before.below_detection[control], after.below_detection[control]) == (False, True)
    planted = float(result.study.samples["new_kit"].loc[patient, "simulated_tumour_fraction"])
    assert after.tumour_fraction[patient] == pytest.approx(planted, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "method", "analysis"),
    [
        ("coverage", "dagip", "subclones"),
        ("motifs", "combat", "signatures"),
        ("lengths", "bnmf", "detection"),
    ],
)
def test_a_reopened_project_gives_the_same_downloads(kind, method, analysis):
    study = small_study(kind, 12, 8, population=Population(replicates=5))
    run = run_project(project_of(study_files(study), method))
    run.analyse(analysis)
    data, form = project_bytes(run), Form("input", coded_ids=True)
    assert made(project_from_bytes(data, "kept"), form) == made(run, form)
    with pytest.raises(InputError, match="'kept' is damaged"):
        project_from_bytes(data[: len(data) // 2], "kept")
    with pytest.raises(InputError, match="is a cfDNA Bridge project file"):
        cfdna_core.Model.from_bytes(data, "kept")


def test_the_weekly_path_as_a_project():
    fitted = example_run(0)
    new = fitted.project.parts[SOLE].uploads[1]
    files = {"model": InputFile("kit", made(fitted, Form(report=False))["model.cfdna"])}
    screening = run_project(Project({SOLE: ProjectPart((new,))}, files | fitted.project.files))
    found = made(screening)
    assert found["corrected/new_kit.csv"] == downloads(fitted)["corrected/new_kit.csv"]()
    assert {"qc.csv", "z_scores.csv", "copy_number.csv", "segments.csv"} <= set(found)
    assert b"Drift: new_kit" in found["report.html"]
    assert made(project_from_bytes(project_bytes(screening), "kept")) == found


def test_codes_replace_every_id_in_the_report():
    files = made(example_run(0), Form(coded_ids=True))
    assert b"sim-" not in files["report.html"]
    key = pd.read_csv(io.BytesIO(files["id_codes.csv"]))
    assert key["code"].is_unique
    assert len(key) == 110
    assert re.search(rb"Genome of S\d{4}", files["report.html"])


@pytest.mark.parametrize("layout", ["input", "excel", "wig", "bed"])
def test_every_layout_reads_back(layout):
    study = small_study("coverage")
    files = [InputFile(f"{d}.csv", t.T.to_csv(sep=";").encode()) for d, t in study.tables.items()]
    run = run_project(project_of([*files, InputFile("sheet", csv_bytes(study.samples))], "combat"))
    written = {
        p: data
        for p, data in made(run, Form(layout, report=False)).items()
        if p.startswith("corrected/new")
    }
    back = cfdna_core.read_record([InputFile(*each) for each in written.items()])
    model, new = run.results[SOLE].model, study.tables["new"]
    expected = model.as_counts(new, "new") if layout in ("wig", "bed") else model.apply(new, "new")
    pd.testing.assert_frame_equal(
        back.table.set_axis(new.columns, axis=1), expected, check_names=False
    )
    if layout == "input":
        assert (back.layout.features_in_rows, back.layout.separator) == (True, ";")


def test_hostile_names_stay_text_in_every_download():
    run = run_project(project_of(hostile_files("coverage"), "combat"))
    run.analyse_all(["copy_number", "detection"])
    for path, data in (
        made(run) | made(run, Form("excel", False)) | made(run, Form("bed", False))
    ).items():
        assert ".." not in path.split("/")
        if path.endswith(".csv"):
            cells = pd.read_csv(
                io.BytesIO(data), header=None, dtype=str, keep_default_na=False
            ).stack()
            assert not cells.str.match("[=@+]").any(), path
        elif path.endswith(".xlsx"):
            rows = openpyxl.load_workbook(io.BytesIO(data)).active.iter_rows()
            assert not any(cell.data_type == "f" for row in rows for cell in row)
        elif path.endswith(".html"):
            body = data.decode().partition("<body>")[2]
            assert "&lt;img" in body
            assert not re.search(r"(<|\\u003c)(img|b id)", body)
    ids = cfdna_core.read_profiles(
        InputFile("back.csv", next(iter(made(run, Form(report=False)).values())))
    ).index
    assert ids.equals(next(iter(run.results[SOLE].study.tables.values())).index)


def test_samples_that_lack_a_kind_are_named():
    project = EXAMPLES[3].load()
    old, new = project.parts["motifs"].uploads
    fewer = Upload("new_kit", (InputFile("fewer.csv", csv_bytes(new.record.table[1:])),))
    project = replace(project, parts=project.parts | {"motifs": ProjectPart((old, fewer))})
    assert advice.lacking_kinds(project.studies) == ["1 sample without motifs: 'sim-new_kit-001'."]


def test_files_of_format_one_still_open():
    """They were saved by the first release, from simulated data, and are never written again."""
    folder = ROOT / "tests" / "released" / "format_1"
    expected = json.loads((folder / "expected.json").read_text())
    for name, saved in expected["models"].items():
        model = cfdna_core.load_model(folder / f"{name}.cfdna")
        sample = pd.DataFrame([saved["sample"]], columns=saved["features"])
        assert model.apply(sample, "new").iloc[0].tolist() == pytest.approx(
            saved["corrected"], rel=1e-9
        )
        assert model.qc(sample, "new")["distance"].iloc[0] == pytest.approx(
            saved["distance"], rel=1e-6
        )
        assert model.z_scores(sample, "new").iloc[0, 0] == pytest.approx(saved["z"], rel=1e-5)
    reopened = cfdna_core.open_project(folder / "project.cfdnaproject")
    assert reopened.results[SOLE].check.verdict.lines == expected["verdict"].splitlines()[1:]
    assert set(made(reopened)) >= set(expected["downloads"])


def test_a_released_project_opens_although_its_scale_would_be_asked_about_now():
    run = cfdna_core.open_project(ROOT / "tests/released/format_1/simulated_log2.cfdnaproject")
    ratios = 2 ** run.project.uploads(SOLE)[0].record.table
    expected = ratios.div(ratios.median(axis=1), axis=0)
    assert run.results[SOLE].study.tables["old"].to_numpy() == pytest.approx(expected.to_numpy())
