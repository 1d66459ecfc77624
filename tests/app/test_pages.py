"""The four pages, through AppTest."""

import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import openTSNE
import pytest
from app_tester import ENTRY, App, drop
from support import ROOT, project_of, small_study, study_files

import cfdna_core
from cfdna_app import editing, state
from cfdna_app.job import Job
from cfdna_core import Site
from cfdna_core.frontend import csv_bytes
from cfdna_core.methods import METHODS
from cfdna_core.methods.base import Method
from cfdna_core.progress import tell
from cfdna_core.readers import InputFile


@pytest.mark.parametrize("page", ["method", "results", "download"])
def test_a_page_opened_early_says_what_to_do(page):
    assert "Nothing is loaded yet" in App().go(page).said()


def test_the_first_page_imports_no_slow_library():
    code = (
        "import sys; from streamlit.testing.v1 import AppTest;"
        f"assert not AppTest.from_file({ENTRY!r}, default_timeout=60).run().exception;"
        "assert not {'torch', 'ot', 'sklearn', 'openTSNE'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_choices_survive_and_stale_results_cannot_be_downloaded():
    app = App().load(small_study("coverage")).go("method")
    app.set("radio", "Method", "factor_transport").set("number_input", "Factors", 3)
    app.go("upload").go("method")
    assert app.widget("number_input", "Factors").value == 3
    assert "biology kept" in app.click("Run").said()
    offered = app.go("download").labels("download_button")
    assert len(offered) > 1
    app.go("upload").set("selectbox", "Reference domain", "new")
    assert "stale" in app.go("results").said()
    assert app.go("download").labels("download_button") == ["Save project"]
    app.go("upload").set("selectbox", "Reference domain", None)
    assert app.go("download").labels("download_button") == offered


@pytest.mark.slow_unless(method="combat")
@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_and_every_tab_draws(method):
    kind = "lengths" if method.endswith("nmf") else "coverage"
    app = (
        App()
        .load(small_study(kind, 10, 5))
        .go("method")
        .set("radio", "Method", method)
        .click("Run")
    )
    names = [tab.label for tab in app.test.tabs]
    assert {"t-SNE", "Transport plan", "Patient"} <= set(names)
    for name in set(names) - {"Detection", "Compare methods", "Validation"}:
        assert app.tab(name).test.get(
            "dataframe" if name in ("Copy number", "Samples") else "plotly_chart"
        )
        assert not app.test.error or "biology" in app.test.error[0].value


@pytest.mark.slow
def test_a_colour_or_a_tab_recomputes_nothing(monkeypatch):
    calls, real = [], openTSNE.TSNE
    monkeypatch.setattr(openTSNE, "TSNE", lambda **options: calls.append(1) or real(**options))
    app = App().load(small_study("positive")).go("method").click("Run").tab("t-SNE")
    for column in ("condition", "age", "specimen"):
        app.widget("selectbox", "Colour by").set_value(column)
        app.tab("t-SNE").tab("Profiles").tab("t-SNE")
    assert len(calls) == 2  # before and after


@pytest.mark.slow
def test_switching_subclones_off_again_takes_them_out_of_the_results():
    app = App().load(small_study("coverage")).go("method").click("Run").tab("Copy number")
    for on, expected in ((True, "subclones"), (False, "copy_number")):
        app.tab("Copy number").widget("toggle", "subclonal").set_value(on)
        assert app.tab("Copy number").state.outcome.analyses == [expected]


def test_without_conditions_the_user_confirms_comparable_people():
    app = App().load(small_study("positive"), sheet=False).go("method")
    assert app.widget("button", "Run").disabled
    assert "comparable people" in app.set("checkbox", "I confirm", True).click("Run").said()


def test_unlabelled_patients_are_asked_about_and_stay_loaded():
    study = small_study("coverage", old=Site(12, 0, 0), new=Site(6, 10))
    app = App().load(study, sheet=False)
    assert "look like tumours" in app.said() and "16 samples" in app.said()
    assert "look like tumours" in app.go("method").said()
    assert app.widget("button", "Run").disabled
    app.go("upload").drop("samples", study_files(study)[-1])
    assert not app.go("method").widget("button", "Run").disabled


@pytest.mark.slow
def test_a_confounded_domain_stops_until_the_user_decides():
    app = (
        App()
        .load(small_study("positive", old=Site(20, 0, 0), new=Site(20), sick=Site(0, 10)))
        .go("method")
    )
    assert "'sick'" in app.said() and "confounded=" not in app.said()
    assert app.widget("button", "Run").disabled
    app.set("radio", "neither comparable controls", "keep").click("Run")
    assert "Uncorrected" in app.go("download").said()


def test_one_bad_file_is_named_and_the_rest_stay():
    study, app = small_study("positive"), App()
    app.load(study)
    drop(app.state, 1, InputFile("scan.pdf", b"%PDF-1.7 ..."))
    assert "scan.pdf" in app.rerun().said()
    assert "24 samples" in app.said()
    assert not app.set("checkbox", "Leave out the 1 file", True).test.error


def test_one_domain_still_gets_signatures():
    app = App().load(small_study("lengths", only=Site(15, 10, 0))).go("method").click("Run")
    assert "only one domain" in app.said()
    assert app.tab("Signatures").test.get("plotly_chart")


def test_the_weekly_path():
    study, app = small_study("coverage"), App()
    model = cfdna_core.fit(study.tables, samples=study.samples).to_bytes()
    editing.switch_task(app.state, state.APPLY)
    editing.set_file(app.state, "model", InputFile("kit.cfdna", model))
    drop(app.state, 0, InputFile("week.csv", csv_bytes(study.tables["new"][-1:])))
    assert app.rerun().go("method").widget("button", "Run").disabled
    assert (
        "1 sample: 1 passed QC" in app.set("selectbox", "Which protocol", "new").click("Run").said()
    )


def test_replacing_an_upload_cancels_the_fit_and_a_second_click_does_nothing(monkeypatch):
    started = Event()

    def endless(training, settings):
        started.set()
        while True:
            training.progress(0, "Waiting")

    monkeypatch.setitem(METHODS, "endless", Method("endless", "", endless, apply=None))
    session = state.Session(project_of(study_files(small_study("positive")), "endless"))
    session.run()
    first = session.job
    session.run()
    assert session.job is first
    assert started.wait(60)
    drop(session, 0, InputFile("other.csv", b"sample_id,a\nx,1\n"))
    first.join(10)
    session.collect()
    assert not first.is_alive()
    assert session.outcome is None


def test_an_abandoned_job_stops_and_frees_its_memory():
    held = []

    def work():
        data = np.ones(10)
        held.append(weakref.ref(data))
        while True:
            tell(0, "Waiting")

    abandoned = Job("Fitting", work)
    abandoned.cancel()
    abandoned.join(10)
    gc.collect()
    assert not abandoned.is_alive()
    assert held[0]() is None


def test_fits_in_five_threads_equal_fits_alone():
    def corrected(job):
        seed, (kind, method) = job
        study = small_study(kind, seed=seed)
        return cfdna_core.fit(study.tables, "old", method, seed=seed).apply(
            study.tables["new"], "new"
        )

    jobs = list(
        enumerate(
            [
                ("coverage", "dagip"),
                ("positive", "dagip"),
                ("lengths", "bnmf"),
                ("motifs", "auto"),
                ("real", "mapping_transport"),
            ]
        )
    )
    alone = list(map(corrected, jobs))
    with ThreadPoolExecutor(5) as pool:
        assert all(one.equals(other) for one, other in zip(pool.map(corrected, jobs), alone))


def test_a_setting_that_is_out_of_range_or_does_not_apply_holds_the_run_back():
    app = App().load(small_study("lengths", 8, 3)).go("method")
    assert not any("ComBat" in each for each in app.widget("radio", "Method").options)
    app.set("radio", "Method", "bnmf").set("number_input", "Signatures", 400)
    assert "cannot be 400" in app.said() and app.widget("button", "Run").disabled
    app.set("number_input", "Signatures", 4)
    assert not app.widget("button", "Run").disabled
    app.set("number_input", "Min volume", 0.05).set("checkbox", "As published", True)
    assert "has no effect" in app.said() and app.widget("button", "Run").disabled
