"""The command's week is the app's."""

import io

import pandas as pd
import pytest
from support import small_study

import cfdna_core
from cfdna_core import Project, downloads, run_project
from cfdna_core.cli import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A week whose table marks a pregnancy, and whose sheet leaves a sample out."""
    folder, study = tmp_path_factory.mktemp("week"), small_study("coverage", 12, 3)
    cfdna_core.fit(study.tables, samples=study.samples).save(folder / "kit.cfdna")
    week = study.tables["new"].tail(5)
    week.assign(pregnant=["yes", *["no"] * 4]).to_csv(folder / "week.csv")
    sheet = pd.DataFrame({"use": ["yes", "no", "yes", "yes", "yes"], "run": "r1"}, week.index)
    sheet.to_csv(folder / "sheet.csv")
    return folder


def apply(folder, out, *more):
    inputs = [folder / "kit.cfdna", folder / "week.csv", "--domain", "new"]
    return main(list(map(str, ["apply", *inputs, "--out", out / "corrected.csv", *more])))


@pytest.mark.parametrize("with_report", [False, True])
def test_the_command_writes_the_apps_tables(folder, tmp_path, capsys, with_report):
    more = ["--report", tmp_path / "report.html"] if with_report else []
    assert (
        apply(folder, tmp_path, "--samples", folder / "sheet.csv", "--readouts", tmp_path, *more)
        == 0
    )
    assert "Left out, as the sheet says: 'sim-new-012'" in capsys.readouterr().err
    files = {"model": folder / "kit.cfdna", "samples": folder / "sheet.csv"}
    app = downloads(run_project(Project.from_paths({"x": {"new": folder / "week.csv"}}, **files)))
    for name in ("qc", "copy_number", "z_scores", "segments", "focal_events", "denoised"):
        expected = pd.read_csv(io.BytesIO(app[f"{name}.csv"]())).drop(columns="domain")
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / f"{name}.csv"), expected)
    results = pd.read_csv(tmp_path / "copy_number.csv")
    assert len(results) == 4 and results["fetal_sex"].count() == 1


def test_a_sheet_that_leaves_everybody_out_is_refused(folder, tmp_path, capsys):
    pd.read_csv(folder / "sheet.csv").assign(use="no").to_csv(tmp_path / "none.csv", index=False)
    assert apply(folder, tmp_path, "--samples", tmp_path / "none.csv") == 2
    assert "leaves out every sample" in capsys.readouterr().err
    assert not (tmp_path / "corrected.csv").exists()
