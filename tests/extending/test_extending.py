"""A method and an analysis from outside the package: one definition and one registry line each."""

import io
import zipfile
from dataclasses import replace

import pandas as pd
import plotly.graph_objects as go
import pytest
from app_tester import App
from support import made, project_of, small_study, study_files

import cfdna_core
from cfdna_core import (
    ANALYSES,
    Analysis,
    Exhibit,
    Form,
    InputError,
    open_project,
    run_project,
    save_project,
)
from cfdna_core.cli import main
from cfdna_core.methods import METHODS
from cfdna_core.methods.base import Candidate, Diagnostic, Fitted, Method
from cfdna_core.parameters import Parameter
from cfdna_core.report import manuscript
from cfdna_core.report.page import Section

STUDY = small_study("positive", 16, 5)


def fit(training, settings):
    shifts = {}
    for domain in training.matches:
        source, reference = map(training.space.to_free, training.comparable(domain))
        shifts[domain] = reference.mean(0) - source.mean(0)
    largest = {domain: float(abs(shift).max()) for domain, shift in shifts.items()}
    return Fitted(
        {d: {"shift": shift} for d, shift in shifts.items()}, diagnostics={"most": largest}
    )


MEAN_SHIFT = Method(
    "mean_shift",
    "Match the means.",
    fit,
    lambda arrays, values, space: space.kind.shift(values, arrays["shift"]),
    diagnostics=(Diagnostic("most", "Largest shift", "In log units."),),
)


def test_an_added_method_is_run_shown_and_saved(monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, "mean_shift", MEAN_SHIFT)
    run = run_project(project_of(study_files(STUDY), "mean_shift"))
    save_project(run, tmp_path / "kept")
    files = made(open_project(tmp_path / "kept"))
    assert b"Largest shift" in files["report.html"] and b"In log units." in files["report.html"]
    assert cfdna_core.Model.from_bytes(files["model.cfdna"], "kit").method == "mean_shift"
    assert cfdna_core.fit(STUDY.tables, samples=STUDY.samples).method != "mean_shift"


def test_an_added_method_takes_the_place_in_auto_that_it_declares(monkeypatch):
    first = replace(MEAN_SHIFT, candidates=(Candidate(0, is_safe_untried=True),))
    monkeypatch.setitem(METHODS, "mean_shift", first)
    assert cfdna_core.fit(small_study("positive", 10, 0).tables).method == "mean_shift"


@pytest.mark.parametrize("name", ["smooth", "bin_size", "gc", "seed", "control"])
def test_a_setting_that_clashes_with_an_option_of_fit_is_refused(name):
    with pytest.raises(InputError, match=f"'{name}'.*Rename"):
        replace(MEAN_SHIFT, parameters=(Parameter(name, int, 1, "", 0, 9),))


def highest(result, progress):
    peaks = {domain: result.corrected(domain).max(axis=1) for domain in result.study.domains}
    return {"highest": pd.concat(peaks, names=["domain", "patient"]).to_frame("value")}


@pytest.fixture(params=[None, ("patient",)], ids=["run again on codes", "id columns declared"])
def added(request, monkeypatch):
    analysis = Analysis("highest", "Highest scores", highest, id_columns=request.param)
    monkeypatch.setitem(ANALYSES, "highest", analysis)


def test_an_added_analysis_has_its_download_section_codes_and_place_in_a_project(
    added, monkeypatch, tmp_path
):
    # Ids this short are not searched for in text, so the tables themselves must be coded.
    ids = {sample: str(number) for number, sample in enumerate(STUDY.samples.index, 10)}
    run = run_project(project_of(study_files(STUDY, ids), "combat"))
    run.analyse("highest")
    files = made(run, Form(coded_ids=True))
    table = pd.read_csv(io.BytesIO(files["highest.csv"]), dtype=str)

    section = files["report.html"].decode().partition("<h2>Highest scores</h2>")[2]
    key = pd.read_csv(io.BytesIO(files["id_codes.csv"]), dtype=str).set_index("sample_id")["code"]
    assert table["patient"].tolist() == key[list(ids.values())].tolist()
    cells = " ".join(section.split())
    for row in table.itertuples():
        assert f"<td>{row.patient}</td> <td>{float(row.value):.3g}</td>" in cells

    save_project(run, tmp_path / "kept")
    monkeypatch.setitem(ANALYSES, "highest", replace(ANALYSES["highest"], run=None))
    assert made(open_project(tmp_path / "kept"))["highest.csv"] == made(run)["highest.csv"]
    monkeypatch.delitem(ANALYSES, "highest")
    with pytest.raises(InputError, match="kept' holds the analysis 'highest'"):
        open_project(tmp_path / "kept")


def test_an_added_analysis_has_its_tab_and_its_flag(added, tmp_path):
    app = App().load(STUDY).go("method").click("Run").tab("Highest scores")
    app.widget("button", "highest scores").click()
    app.tab("Highest scores").tab("Highest scores")
    assert len(app.test.dataframe[0].value) == len(STUDY.samples)
    run = app.state.outcome
    assert run.analyses == ["highest"] and list(run.found["highest"]) == list(run.results)

    for domain, table in STUDY.tables.items():
        table.to_csv(tmp_path / f"{domain}.csv")
    tables = [f"{domain}={tmp_path / domain}.csv" for domain in STUDY.tables]
    assert main(["correct", *tables, "--analysis", "highest", "--out", str(tmp_path / "out")]) == 0
    assert (tmp_path / "out" / "highest.csv").exists()


def test_an_added_figure_of_any_sort_is_shown_and_goes_into_the_manuscript(monkeypatch):
    figure = Exhibit("pie", "A pie", "", lambda: go.Figure(go.Pie(values=[1, 2])))
    analysis = Analysis("highest", "Highest scores", highest, exhibits=lambda *_: [figure])
    monkeypatch.setitem(ANALYSES, "highest", analysis)
    app = App().load(STUDY).go("method").click("Run").tab("Highest scores")
    assert app.click("highest scores").tab("Highest scores").test.get("plotly_chart")
    monkeypatch.setattr(manuscript, "sections", lambda run: [Section("Added", [figure])])
    files = zipfile.ZipFile(io.BytesIO(manuscript.manuscript_zip(app.state.outcome)))
    assert b'"pie"' in files.read("figures/01_pie.json")
