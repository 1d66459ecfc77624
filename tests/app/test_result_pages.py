"""The answers, the comparison, the slides, validation and drift, through AppTest."""

import io

import pandas as pd
import pytest
from app_tester import App, zone_at
from streamlit.testing.v1 import AppTest
from support import small_study

import cfdna_core
from cfdna_app import editing
from cfdna_app.state import APPLY
from cfdna_core import Site, downloads
from cfdna_core.frontend import SOLE, InputFile, csv_bytes
from cfdna_core.methods import METHODS


def results(study):
    return App().load(study).go("method").click("Run")


@pytest.mark.slow
def test_use_this_method_reruns_and_keeps_the_comparison(monkeypatch):
    for slow in ("dagip", "mapping_transport", "robust_pca"):
        monkeypatch.delitem(METHODS, slow)
    app = results(small_study("positive"))
    app.tab("Compare methods").click("comparison of")
    table = app.state.outcome.found["comparison"][SOLE]
    app.tab("Compare methods").test.button(key="use-center_scale").click()
    run = app.tab("Compare methods").state.fresh_outcome
    assert run.results[SOLE].model.method == "center_scale"
    assert "Method: Centre and scale." in app.said()
    assert app.tab("Compare methods").test.button(key="use-center_scale").label == "In use"
    pd.testing.assert_frame_equal(run.found["comparison"][SOLE], table)
    bias, biology, _ = run.results[SOLE].answers
    row = table.loc["center_scale"]
    assert [row["bias_removed"], row["signal_kept"]] == pytest.approx([bias.value, biology.value])
    assert app.go("method").widget("radio", "Method").value == "center_scale"


@pytest.mark.slow
def test_the_slides_move_by_next_and_back_and_any_patient_can_be_chosen():
    study = small_study("positive")
    app = results(study).click("Presentation view")
    assert "Is the biology kept?" in app.said() and app.widget("button", "Back").disabled
    app.click("Next").click("Next")
    assert "3 of 3" in app.said() and app.widget("button", "Next").disabled
    assert len(app.click("Back").test.get("plotly_chart")) == 1 and "2 of 3" in app.said()
    chooser = app.click("Close").tab("Patient").widget("selectbox", "Sample")
    assert len(chooser.options) == len(study.samples)
    chooser.set_value(("new", last := study.tables["new"].index[-1]))
    assert f"Result of {last}" in app.tab("Patient").said()
    assert "Before correction" in app.tables() and "After correction" in app.tables()


@pytest.mark.slow
def test_a_plan_is_made_before_any_data_and_the_record_departs_from_it():
    app = App().click("Make the plan")
    assert "needs the intended use" in app.said()
    app.set("text_input", "Intended use", "Screening").set(
        "selectbox", "Kind of profile", "positive"
    )
    assert "Download the plan" in app.click("Make the plan").labels("download_button")
    app.load(small_study("positive", 12, 0)).go("method")
    assert app.widget("text_input", "Planted change kept").value == "80%"
    app.set("text_input", "Planted change kept", "70").click("Run")
    app.tab("Validation").click("validation").tab("Validation")
    assert "planned as at least 80%, and used as at least 70%" in app.tables()
    assert app.state.project.plan.checksum in app.said()


def test_criteria_set_before_the_run_are_judged_and_the_record_is_on_its_tab():
    app = App().load(small_study("positive")).go("method")
    assert app.widget("text_input", "Planted change kept").value == "80%"
    assert "'most'" in app.set("text_input", "Planted change kept", "most").said()
    app.set("text_input", "Planted change kept", "82.5%").set("text_input", "Offset left", "off")
    app.click("Run").tab("Validation").click("validation").tab("Validation")
    assert "The pages to print" in app.labels("download_button")
    criteria = pd.read_csv(io.BytesIO(downloads(app.state.outcome)["criteria.csv"]()))
    limits = criteria.set_index("criterion")["limit"]
    assert limits["signal_kept"] == 0.825 and pd.isna(limits["remaining_offset"])
    assert "switched off" in app.tables()
    assert "Planted change kept" in app.tables() and "criteria met" in app.said()


def weekly(domain):
    """A model of two protocols, and a week's samples from `domain`."""
    study = small_study("positive", old=Site(20, 0, 0), new=Site(40), third=Site(20))
    known = {"old": study.tables["old"], "new": study.tables["new"][:20]}
    app = App()
    editing.switch_task(app.state, APPLY)
    app.drop("model", InputFile("kit.cfdna", cfdna_core.fit(known).to_bytes()))
    app.drop(0, InputFile("week.csv", csv_bytes(study.tables[domain][-20:])))
    editing.rename_domain(app.state, zone_at(app.state, 0), domain)
    return app.go("method")


def test_the_drift_tab_draws_the_weeks_run():
    app = weekly("new").click("Run").tab("Drift")
    assert "Drift of new: none so far" in app.said() and app.test.get("plotly_chart")


def test_any_model_learns_a_new_protocol_once_she_says_that_it_is_one():
    app = weekly("third")
    assert "Factor transport for positive" in app.said()
    assert app.widget("selectbox", "Which protocol").value == "third"
    assert app.widget("button", "Run").disabled
    app.set("checkbox", "is a new protocol", True).click("Run")
    assert app.state.outcome.results[SOLE].model.domains == ["old", "new", "third"]


def test_a_number_that_is_chosen_from_the_data_has_an_empty_field():
    def page():
        from cfdna_app import widgets
        from cfdna_core.frontend import Parameter

        widgets.parameter(Parameter("rate", float, None, "", 0, 1), None, print, "rate")

    (field,) = AppTest.from_function(page, default_timeout=60).run().number_input
    assert (field.value, field.placeholder) == (None, "auto")
