"""The table of samples: what the files and the sheet say, and what the analyst changes."""

import io
import json
from dataclasses import replace

import pandas as pd
import pytest
from support import made, project_of, small_study, study_files

import cfdna_core
from cfdna_core import Form, InputError, Project, downloads, run_project
from cfdna_core.compat.projects import CHOICES_OF_FORMAT_3
from cfdna_core.frontend import (
    SOLE,
    Change,
    InputFile,
    ProjectPart,
    Upload,
    csv_bytes,
    project_bytes,
    project_from_bytes,
    with_upload,
)
from cfdna_core.report.page import report_html

TWINS = {
    "old": b"sample_id,a,b\nS1,1,2\nS2,3,5\nS3,2,9\n",
    "new": b"sample_id,b,a\nS1,20,10\nS2,50,30\nS4,90,20\n",
}


def twins(sheet=None):
    uploads = tuple(Upload(name, (InputFile(f"{name}.csv", data),)) for name, data in TWINS.items())
    files = {"samples": InputFile("sheet.csv", sheet)} if sheet else {}
    return Project({SOLE: ProjectPart(uploads)}, files)


def edited(project, *changes):
    return replace(project, edits=project.samples.with_changes(Change(*each) for each in changes))


def ids(project):
    return {domain: list(table.index) for domain, table in project.studies[SOLE].tables.items()}


def test_leaving_out_an_id_in_one_domain_leaves_its_twin():
    project = edited(twins(), ("new", "S1", "use", "no"))
    assert ids(project) == {"old": ["S1", "S2", "S3"], "new": ["S2", "S4"]}


def test_a_sample_moves_to_another_domain_with_its_own_values():
    table = edited(twins(), ("new", "S4", "domain", "OLD")).studies[SOLE].tables["old"]
    assert table.loc["S4"].to_dict() == {"a": 20, "b": 90}


def test_a_sample_cannot_move_in_beside_its_twin():
    with pytest.raises(InputError, match="'old' would hold 'S1' twice"):
        ids(edited(twins(), ("new", "S1", "domain", "old")))


def test_an_edit_wins_over_the_sheet_and_taking_it_back_gives_the_same_project():
    project = twins(b"sample_id,condition,age\nS1,control,50\nS2,control,60\n")
    changed = edited(project, ("old", "S1", "condition", "cancer"))
    samples = changed.studies[SOLE].samples
    assert samples["old"].loc["S1"].to_dict() == {"condition": "cancer", "age": "50"}
    assert samples["new"].loc["S1", "condition"] == "control"
    assert edited(changed, ("old", "S1", "condition", "control")).key == project.key != changed.key


@pytest.mark.parametrize("by_edit", [True, False])
def test_a_sample_that_is_left_out_is_not_in_no_table(by_edit):
    project = twins(b"sample_id,condition\nS1,control\nS2,control\nS3,control\nS4,x\nS9,x\n")
    if by_edit:
        project = edited(project, ("old", "S3", "use", "no"))
    else:
        project = replace(project, choices=replace(project.choices, exclude=["S3"]))
    notes = [note for note in project.studies[SOLE].notes if "sheet" in note]
    assert notes == ["In the sample sheet but in no table: 'S9'."]


def test_the_downloaded_sheet_gives_the_same_study():
    project = edited(
        twins(),
        ("new", "S1", "use", "no"),
        *(("old", sample, "condition", "control") for sample in ("S1", "S2")),
        ("new", "S2", "donor", "=ann"),
    )
    again = twins(csv_bytes(project.samples.as_sheet()))
    assert ids(again) == ids(project) == {"old": ["S1", "S2", "S3"], "new": ["S2", "S4"]}
    pd.testing.assert_frame_equal(again.samples.rows, project.samples.rows)


def test_a_sheet_that_puts_a_sample_in_another_zones_domain_is_not_silently_passed_over():
    moved = edited(twins(), ("new", "S4", "domain", "old"), ("new", "S4", "sex", "male"))
    notes = twins(csv_bytes(moved.samples.as_sheet())).studies[SOLE].notes
    assert any("only under another domain" in note and "'S4'" in note for note in notes)


def three_labs_and_one_more(last):
    tables = {"all": b"sample_id,a,b\nA,1,2\nB,3,5\nC,2,9\n", "more": b"sample_id,a,b\nD,4,4\n"}
    uploads = tuple(Upload(name, (InputFile("t.csv", data),)) for name, data in tables.items())
    sheet = b"sample_id,domain\nA,lab1\nB,lab2\nC,lab3\n" + last
    return Project({SOLE: ProjectPart(uploads)}, {"samples": InputFile("sheet.csv", sheet)})


@pytest.mark.parametrize(
    ("row", "domain"), [(b"", "more"), (b"D,lab4", "lab4"), (b"D,lab1", "lab1")]
)
def test_a_second_table_leaves_the_first_ones_domains_apart(row, domain):
    rows = three_labs_and_one_more(row).samples.rows
    assert rows["domain"].tolist() == ["lab1", "lab2", "lab3", domain]


def test_an_older_project_keeps_the_domains_that_it_was_fitted_on():
    project = three_labs_and_one_more(b"")
    older = replace(project, choices=replace(project.choices, **CHOICES_OF_FORMAT_3))
    assert older.samples.domains == ["all", "more"]


def test_a_sheet_with_other_domain_names_is_not_asked_for_a_domain_column():
    project = twins(b"sample_id,domain,sex\nS1,Kit A,f\nS1,Kit B,m\n")
    with pytest.raises(InputError, match="'Kit A'.*'Kit B', but their table is loaded as 'old'"):
        ids(project)


def test_the_report_says_which_files_were_left_out_and_why():
    project = project_of(study_files(small_study("positive", 8, 0)), "center_scale")
    new = project.parts[SOLE].uploads[1]
    files = (*new.files, InputFile("<b>MRN77.pdf", b"%PDF-1.7"))
    new = replace(new, files=files, options={"skip_unreadable": True})
    run = run_project(replace(project, parts=with_upload(project, new)))
    plain, coded = (
        report_html(run, coded).decode().partition("Files that were left out")[2]
        for coded in (False, True)
    )
    assert "<th>&lt;b&gt;MRN77.pdf</th>" in plain and "PDF" in plain
    assert "Unreadable" in coded and "MRN77" not in coded


def test_two_control_labels_fit_as_one_does():
    study = small_study("positive", 12, 4)
    sheet = study.samples.copy()
    sheet.loc[sheet.index[sheet["condition"] == "control"][::2], "condition"] = "Healthy"

    def corrected(**options):
        model = cfdna_core.fit(study.tables, method="center_scale", **options)
        return model.apply(study.tables["new"], "new")

    expected = corrected(samples=study.samples)
    assert corrected(samples=sheet, control=["healthy", "control"]).equals(expected)
    assert not corrected(samples=sheet).equals(expected)


def test_edits_are_in_run_json_and_the_project_file_but_in_no_coded_file():
    study = small_study("positive", 8, 0)
    sample = study.tables["new"].index[0]
    project = project_of(study_files(study), "center_scale")
    run = run_project(edited(project, ("new", sample, "donor", "Ann Smith")))
    edits = {"new": {sample: {"donor": "Ann Smith"}}}
    assert project_from_bytes(project_bytes(run), "kept").project.edits == edits
    assert json.load(io.BytesIO(downloads(run)["run.json"]()))["project"]["edits"] == edits
    assert not any(b"Ann Smith" in data for data in made(run, Form(coded_ids=True)).values())
