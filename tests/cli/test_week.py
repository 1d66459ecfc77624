"""The command's week is the app's."""

import io

import pandas as pd
import pytest
from support import small_study

import cfdna_core
from cfdna_core import Project, downloads, run_project
from cfdna_core.cli import main
from cfdna_core.io.readers import stream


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
        written = pd.read_csv(tmp_path / f"{name}.csv")
        assert name != "qc" or (written.pop("domain") == "new").all()
        pd.testing.assert_frame_equal(written, expected)
    results = pd.read_csv(tmp_path / "copy_number.csv")
    assert len(results) == 4 and results["fetal_sex"].count() == 1


def test_a_sheet_that_leaves_everybody_out_is_refused(folder, tmp_path, capsys):
    pd.read_csv(folder / "sheet.csv").assign(use="no").to_csv(tmp_path / "none.csv", index=False)
    assert apply(folder, tmp_path, "--samples", tmp_path / "none.csv") == 2
    assert "leaves out every sample" in capsys.readouterr().err
    assert not (tmp_path / "corrected.csv").exists()


def test_use_in_the_table_itself_leaves_a_sample_out(folder, tmp_path):
    week = pd.read_csv(folder / "week.csv", index_col=0)
    pd.concat([week, pd.Series(["no", *["yes"] * 4], week.index, name="use")], axis=1).to_csv(
        tmp_path / "week.csv"
    )
    (tmp_path / "kit.cfdna").write_bytes((folder / "kit.cfdna").read_bytes())
    assert apply(tmp_path, tmp_path) == 0
    assert list(pd.read_csv(tmp_path / "corrected.csv", index_col=0).index) == list(week.index[1:])


def test_a_row_about_another_of_the_models_domains_is_not_this_samples(folder, tmp_path, capsys):
    ids = pd.read_csv(folder / "week.csv", index_col=0).index[1:3]
    rows = {"domain": "old", "use": ["no", "yes"], "fetal_fraction": 0.1}
    pd.DataFrame(rows, ids).to_csv(tmp_path / "sheet.csv")
    assert apply(folder, tmp_path, "--samples", tmp_path / "sheet.csv", "--readouts", tmp_path) == 0
    assert "only under another domain" in capsys.readouterr().err
    results = pd.read_csv(tmp_path / "copy_number.csv", index_col=0)
    assert len(results) == 5 and results["fetal_fraction"][ids].isna().all()


def test_a_sheet_may_name_the_runs_of_later_chunks_only(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "FOLDER_CHUNK_BYTES", 1)
    week = pd.read_csv(folder / "week.csv", index_col=0).drop(columns="pregnant")
    (files := tmp_path / "week").mkdir()
    week[:2].to_csv(files / "first.csv")
    week[2:].to_csv(files / "second.csv")
    pd.DataFrame({"run": "r1"}, week.index[2:]).to_csv(tmp_path / "sheet.csv")
    inputs = [folder / "kit.cfdna", files, "--domain", "new", "--samples", tmp_path / "sheet.csv"]
    outputs = ["--out", tmp_path / "corrected.csv", "--readouts", tmp_path]
    assert main(list(map(str, ["apply", *inputs, *outputs]))) == 0
    assert pd.read_csv(tmp_path / "qc.csv")["run"].fillna("").tolist() == ["", "", *["r1"] * 3]


def test_a_new_batch_is_not_learned_from_whoever_is_left_out(folder, tmp_path):
    third = small_study("coverage", third=cfdna_core.Site(12))
    third.tables["third"].to_csv(tmp_path / "third.csv")
    sheet = third.samples[["condition"]].assign(use=["no"] * 3 + ["yes"] * 9)
    sheet.to_csv(tmp_path / "sheet.csv")
    files = {"model": folder / "kit.cfdna", "samples": tmp_path / "sheet.csv"}
    inputs = [files["model"], tmp_path / "third.csv", "--samples", files["samples"]]
    flags = ["--domain", "third", "--new-batch", "--out", tmp_path / "corrected.csv"]
    assert main(list(map(str, ["apply", *inputs, *flags]))) == 0
    paths = {"x": {"third": tmp_path / "third.csv"}}
    app = downloads(run_project(Project.from_paths(paths, new_batches=["third"], **files)))
    expected = pd.read_csv(io.BytesIO(app["corrected/third.csv"]()))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "corrected.csv"), expected)
