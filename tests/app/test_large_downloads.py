"""A large study's files are prepared, with progress, before the browser is offered them."""

import io
import zipfile
from threading import Event

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest
from support import made, project_of, small_study, study_files

from cfdna_app.delivery import Preparing
from cfdna_app.state import Session
from cfdna_core import ANALYSES, Analysis, Exhibit, InputError, run_project
from cfdna_core.report import downloads

PROJECT = project_of(study_files(small_study("coverage", 8, 2)), "none")
EVERYTHING = "Everything, as one zip"


def page():
    from cfdna_app import delivery
    from cfdna_app.state import session

    run = session().outcome
    form = delivery.form(run)
    delivery.bundles(run, form)
    delivery.single_files(run, form)


@pytest.fixture
def app_with(monkeypatch):
    """The page, for a run whose report calls `step` while it is being made."""

    def start(step):
        exhibit = Exhibit("step", "A step", "", lambda: pd.DataFrame({"done": [step()]}))
        analysis = Analysis("step", "A step", lambda *_: {}, exhibits=lambda *_: [exhibit])
        monkeypatch.setitem(ANALYSES, "step", analysis)
        run = run_project(PROJECT)
        run.analyse("step")
        app = AppTest.from_function(page, default_timeout=60)
        app.session_state["session"] = Session(run.project, outcome=run)
        return app.run()

    monkeypatch.setattr(downloads, "MANY_SAMPLES", 10)
    return start


def click(app, label):
    next(button for button in app.run().button if label in button.label).click().run()
    assert not app.exception
    return app.session_state["session"].remember(Preparing, Preparing).job


def offered(app):
    return [button.label for button in app.run().get("download_button")]


@pytest.mark.slow
def test_a_large_zip_is_offered_only_once_it_is_made(app_with):
    may_finish = Event()
    app = app_with(lambda: may_finish.wait(60))
    assert len(offered(app)) >= 3 and EVERYTHING not in offered(app)  # the small files are
    job = click(app, EVERYTHING)
    assert EVERYTHING not in offered(app) and app.get("progress")
    may_finish.set()
    job.join()
    assert EVERYTHING in offered(app) and job.fraction > 0.5
    packed = zipfile.ZipFile(io.BytesIO(job.result))
    assert {name: packed.read(name) for name in packed.namelist()} == made(
        app.session_state["session"].outcome
    )

    app.selectbox("layout").set_value("wig")
    assert EVERYTHING not in offered(app)


def test_preparing_can_be_cancelled(app_with):
    may_finish = Event()
    app = app_with(lambda: may_finish.wait(60))
    job = click(app, EVERYTHING)
    click(app, "Cancel")
    may_finish.set()
    job.join()
    assert job.result is None and EVERYTHING not in offered(app)


def test_a_file_that_cannot_be_made_says_why(app_with):
    def refuse():
        raise InputError("Too wide")

    app = app_with(refuse)
    click(app, EVERYTHING).join()
    assert EVERYTHING not in offered(app)
    assert "Too wide" in app.error[0].value
