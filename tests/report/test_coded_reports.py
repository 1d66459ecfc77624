"""No real id is in a coded report, whichever way it came in."""

import io
import re
import zipfile
from dataclasses import replace

import pytest
from app_tester import drop
from support import made, project_of, small_study, study_files

from cfdna_app.state import Session
from cfdna_core import Form, Project, downloads, run_project
from cfdna_core.frontend import SOLE, ProjectPart, Upload, csv_bytes, zipped
from cfdna_core.io.writers import wig_bytes
from cfdna_core.readers import InputFile

CODED = Form(coded_ids=True)
STUDY = small_study("coverage", 12, 6)
IDS = {sample: f"MRN{number}" for number, sample in enumerate(STUDY.samples.index, 4500)}


def body(run):
    return downloads(run, CODED)["report.html"]().decode().partition("<body>")[2]


def run_with(domain="old", ids=IDS, **columns):
    study = replace(STUDY, samples=STUDY.samples.drop(columns="domain").assign(**columns))
    old, *others = study_files(study, ids)
    return run_project(project_of([InputFile(f"{domain}.csv", old.data), *others], "combat"))


@pytest.mark.slow
@pytest.mark.parametrize("domain", ["MRN4500", "run_MRN4500_b", "<MRN4500>"])
def test_a_domain_named_after_a_patient_is_coded_too(domain):
    run = run_with(domain)
    run.analyse_all(["copy_number", "detection"])
    assert b"MRN4500" in made(run)["report.html"]
    assert "MRN45" not in body(run) and "Domain 1" in body(run)


def test_so_is_one_named_by_the_first_part_of_an_id():
    run = run_with("MRN4500", {sample: f"{name}.reads" for sample, name in IDS.items()})
    assert "MRN45" not in body(run)


@pytest.mark.slow
def test_donors_and_ids_in_labels_are_hidden():
    condition = STUDY.samples["condition"].replace("cancer", "relapse of Smith-17 (MRN4500)")
    run = run_with(condition=condition, donor=[f"Smith-{n}" for n in range(len(condition))])
    run.analyse("copy_number")
    assert "relapse of" in body(run)
    assert not re.search("MRN45|Smith", body(run))


def test_short_ids_leave_the_reports_numbers_alone():
    run = run_with(ids={sample: str(number) for number, sample in enumerate(IDS, 1)})
    assert "18 samples in old" in body(run)


def test_the_weekly_report_can_be_coded():
    model = InputFile("kit.cfdna", downloads(run_with("MRN4500"))["model.cfdna"]())
    week = STUDY.tables["new"][-4:].rename(index=IDS)
    week.iloc[0] //= 20  # so that the banner names her
    upload = Upload("new", (InputFile("MRN4535.csv", csv_bytes(week)),))
    run = run_project(Project({SOLE: ProjectPart((upload,))}, {"model": model}))
    assert re.search(r"S000\d: too shallow", body(run)) and re.search(r"<h2>S000\d</h2>", body(run))
    assert not any(sample in body(run) for sample in week.index)


@pytest.mark.slow
def test_the_key_is_a_download_of_its_own_and_not_in_the_zip():
    files = downloads(run_with(), CODED)
    packed = zipfile.ZipFile(io.BytesIO(zipped(files))).namelist()
    assert set(files) - set(packed) == {"id_codes.csv"}


def test_a_domain_is_never_named_after_one_samples_file():
    state, counts = Session(), STUDY.tables["old"]
    drop(state, 0, InputFile("MRN4500.wig", wig_bytes(counts.iloc[0])))
    drop(state, 0, InputFile("MRN4501.wig", wig_bytes(counts.iloc[1])))
    drop(state, 1, InputFile("new_kit.csv", csv_bytes(counts)))
    assert [upload.domain for upload in state.project.uploads(SOLE)] == ["Domain 1", "new_kit"]
