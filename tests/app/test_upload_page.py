"""The Upload page loses nothing, decides nothing for the analyst, and has no dead ends."""

import io
import re
import zipfile
from functools import cache

import pandas as pd
import pytest
from app_tester import App, drop, zone_at
from support import small_study, study_files

import cfdna_core
from cfdna_app import dropping, editing, removing
from cfdna_app.examples import EXAMPLES
from cfdna_app.state import APPLY, Session
from cfdna_core import Site
from cfdna_core.frontend import SOLE, InputFile, csv_bytes, work_bytes


def histogram(name, count=5):
    return InputFile(name, f"length\tcount\n100\t{count}\n101\t70\n102\t1\n".encode())


def zipped(name, *files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for file in files:
            archive.writestr(file.name, file.data)
    return InputFile(name, data.getvalue())


def three_samples(name, count):
    return zipped(name, *(histogram(f"S{n}.txt", count + n) for n in range(3)))


def workbook(name, **tables):
    with pd.ExcelWriter(data := io.BytesIO()) as writer:
        for title, table in tables.items():
            table.to_excel(writer, sheet_name=title)
    return InputFile(name, data.getvalue())


def holding(*arrivals):
    state = Session()
    for files in arrivals:
        drop(state, 0, *files)
    return state


def upload(state):
    return state.project.parts[SOLE].uploads[0]


@cache
def tiny(kind="positive"):
    return small_study(kind, 6, 2)


@pytest.mark.parametrize("together", [True, False])
def test_two_zips_with_the_same_file_names_give_all_their_samples(together):
    first, second = three_samples("a.zip", 10), three_samples("b.zip", 20)
    state = holding([first, second]) if together else holding([first], [second])
    assert sorted(upload(state).record.values[:, 0]) == [10, 11, 12, 20, 21, 22]


@pytest.mark.parametrize(("answer", "counts"), [("Keep both", [1, 2]), ("Replace", [2])])
def test_a_file_replaces_its_namesake_only_on_request(answer, counts):
    app = App().drop(0, histogram("S0.txt", 1)).drop(0, histogram("S0.txt", 2)).click(answer)
    assert sorted(upload(app.state).record.values[:, 0]) == counts


def test_a_file_that_comes_while_she_decides_is_asked_about_too():
    state = holding([histogram("S1.txt", 1)], [histogram("S1.txt", 2), histogram("S2.txt", 3)])
    drop(state, 0, histogram("S2.txt", 4))
    for _ in range(2):
        state.prompts.pop().answers["Keep both"]()
    assert sorted(upload(state).record.values[:, 0]) == [1, 2, 3, 4]


def test_a_sheet_may_name_samples_by_their_folders_but_not_two_at_once():
    state = holding([histogram("P1/sizes.txt"), histogram("P2/sizes.txt")])
    sheet = InputFile("s.csv", b"sample_id,condition\nP2,cancer\nP1,control\n")
    dropping.take(state, "samples", [sheet])
    assert state.project.samples.rows["condition"].tolist() == ["control", "cancer"]
    app = App().drop(0, histogram("a/S1.txt"), histogram("a/S2.txt"))
    app.drop("samples", InputFile("s.csv", b"sample_id,use\nS1,no\nS2,yes\n"))
    app.drop(0, histogram("b/S1.txt", 9))
    assert "cannot be matched one to one" in app.test.error[0].value


def test_answers_about_the_people_and_a_files_name_go_with_the_files():
    state = holding([three_samples("a.zip", 10)])
    drop(state, 1, three_samples("b.zip", 20))
    state.choose(confounded="override", pair_by_id=True)
    removing.remove_files(state, zone_at(state, 0), upload(state).file_names)
    drop(state, 0, three_samples("c.zip", 30))
    assert state.project.choices == Session().project.choices
    assert state.project.samples.domains == ["c", "b"]


def test_edits_stay_with_a_sample_whose_id_changes():
    state = holding([three_samples("a.zip", 10)])
    editing.set_samples(state, [("a", "S1")], "condition", "control")
    drop(state, 0, three_samples("b.zip", 20))
    assert list(state.project.samples.matching(search="control").index) == [("a", "a/S1")]
    removing.remove_files(state, zone_at(state, 0), ["a/S1.txt"])
    assert state.project.samples.labels("condition") == []


def test_the_next_files_in_an_emptied_zone_get_none_of_its_edits():
    app = App().drop(0, three_samples("a.zip", 10))
    app.set("selectbox", "To the value", "control").click("Set for 3 samples")
    assert app.state.project.samples.labels("condition") == ["control"]
    app.click("Remove all files").click("Yes, remove").drop(0, three_samples("b.zip", 20))
    assert app.state.project.samples.labels("condition") == []


@pytest.mark.parametrize("how", ["removed", "replaced"])
def test_a_samples_labels_go_with_its_file(how):
    app = App().drop(0, histogram("S0.txt"), histogram("S1.txt"))
    editing.set_samples(app.state, app.state.project.samples.rows.index, "condition", "control")
    app.state.choose(trust=["S0", "S1"])
    if how == "removed":
        removing.remove_files(app.state, zone_at(app.state, 0), ["S1.txt"])
    app.drop(0, histogram("S1.txt", 9))
    if how == "replaced":
        app.click("Replace")
    assert app.state.project.samples.rows["condition"].tolist() == ["control", ""]
    assert list(app.state.project.choices.trust) == ["S0"]


def test_labels_outlast_a_wrong_drop_that_makes_their_file_the_odd_one():
    state = holding([histogram("S0.txt")])
    editing.set_samples(state, state.project.samples.rows.index, "condition", "control")
    wrong = [InputFile(f"{n}.csv", f"sample_id,a,b\n{n},1,2\n".encode()) for n in "AB"]
    drop(state, 0, *wrong)
    removing.remove_files(state, zone_at(state, 0), ["A.csv", "B.csv"])
    assert state.project.samples.labels("condition") == ["control"]


def test_a_new_file_takes_over_no_orientation_unasked():
    app = App().drop(0, InputFile("t.csv", b",ann,bea\nc,1,2\nd,3,4\n"))
    app.set("selectbox", "Orientation", "features_in_rows")
    app.drop(0, InputFile("u.csv", b",cy,di\nc,1,2\nd,3,4\n")).click("Read them alike")
    assert app.state.project.sample_ids == ["ann", "bea", "cy", "di"]
    removing.remove_files(app.state, zone_at(app.state, 0), ["u.csv"])
    app.drop(0, InputFile("t.csv", b"sample_id,c,d\nann,1,3\nbea,2,4\n")).click("Replace")
    assert app.state.project.sample_ids == ["ann", "bea"]


def test_a_new_sheet_takes_over_no_answer():
    app = App().load(tiny())
    app.state.choose(condition="", dates="day_first", worksheets={"samples": "final"})
    assert app.drop("samples", None).state.project.choices == Session().project.choices


def test_two_zones_files_may_share_a_name():
    app = App()
    for position, table in enumerate(tiny().tables.values()):
        app.drop(position, InputFile("counts.csv", csv_bytes(table)))
    assert not app.test.error
    assert app.state.project.samples.domains == ["counts", "Domain 2"]


def test_several_patients_folders_do_not_name_the_domain():
    state = holding([histogram("P1/sizes.txt"), histogram("P2/sizes.txt")])
    assert state.project.samples.domains == ["Domain 1"]


@pytest.mark.parametrize(
    ("zone", "names", "words"),
    [
        ("gc", ["kept.cfdnaproject"], "Open a project"),
        ("model", ["kept.cfdnaproject"], "Open a project"),
        ("project", ["kit.cfdna"], "Apply a saved model"),
        ("gc", ["a.wig", "b.wig"], "takes one file"),
        ("samples", ["second.csv"], "'first.csv' came first"),
    ],
)
def test_a_zone_says_why_it_turns_a_drop_away(zone, names, words):
    state = Session()
    dropping.take(state, "samples", [InputFile("first.csv", b"")])
    with pytest.raises(cfdna_core.InputError, match=words):
        dropping.take(state, zone, [InputFile(name, b"") for name in names])


def test_a_file_that_arrives_just_after_a_click_is_not_forgotten_with_the_others():
    app = App().drop(0, histogram("S0.txt")).click("Remove all files")
    assert app.drop(0, histogram("S1.txt")).click("Yes, remove").state.project.sample_ids == ["S1"]
    removing.open_example(app.state, EXAMPLES[0])
    assert app.rerun().click("Cancel").state.project.sample_ids == ["S1"]


def test_a_folder_comes_in_order_and_without_its_hidden_files():
    files = [histogram("run/S10.txt"), InputFile("run/.DS_Store", b"\0\1"), histogram("run/S2.txt")]
    assert list(upload(holding(files)).record.table.index) == ["S2", "S10"]


@pytest.mark.parametrize(
    ("damaged", "sound"),
    [
        (InputFile("a.zip", three_samples("a.zip", 1).data[:60]), three_samples("a.zip", 1)),
        (InputFile("S1.txt", b"%PDF-1.7"), histogram("S1.txt")),
    ],
)
def test_a_damaged_files_error_goes_with_its_replacement(damaged, sound):
    state = holding([damaged])
    assert upload(state).reading.problems
    drop(state, 0, sound)
    assert upload(state).reading.problems == state.prompts == []


def test_single_files_domains_and_kinds_can_be_removed():
    app = App().drop(0, three_samples("a.zip", 10)).drop(1, three_samples("b.zip", 20))
    app.set("multiselect", "Files to remove", ["a/S1.txt"]).click("Remove the chosen files")
    assert list(upload(app.state).record.table.index) == ["S0", "S2"]
    app.click("Remove domain").click("Cancel")
    assert app.state.project.samples.domains == ["a", "b"]
    app.click("Remove domain").click("Yes, remove")
    assert app.state.project.samples.domains == ["b"]
    app.click("Add a kind").click("Remove kind").click("Yes, remove")
    assert list(app.state.project.parts) == ["Kind 2"]


@pytest.mark.parametrize("step", ["upload", "method"])
def test_a_project_is_saved_before_its_run_and_opening_it_asks_first(step):
    before = holding([three_samples("a.zip", 10), InputFile("scan.pdf", b"%PDF-1.7")])
    editing.set_samples(before, [("Domain 1", "S1")], "sex", "male")
    saved = InputFile("kept.cfdnaproject", work_bytes(before.work(step)))
    app = App().drop(0, histogram("other.txt"))
    assert "Save project" in app.labels("download_button")
    removing.open_project(app.state, saved)
    assert app.rerun().state.project.sample_ids == ["other"]
    project = app.click("Forget and open").state.project
    assert (project.key, app.test.session_state["step"]) == (before.project.key, step)
    assert len(project.parts[SOLE].uploads) == 2  # the empty zone too


def test_running_none_confirms_nothing():
    app = App().load(tiny(), sheet=False).go("method").set("radio", "Method", "none")
    assert app.click("Run").state.fresh_outcome is not None
    app.go("method").set("radio", "Method", "auto")
    assert not app.widget("checkbox", "I confirm").value
    assert app.widget("button", "Run").disabled


def test_a_picked_reference_stays_when_a_sheet_comes_and_keep_is_not_offered_for_it():
    study = small_study("positive", old=Site(0, 6, 0), new=Site(6, 2))
    app = App().load(study, sheet=False).set("selectbox", "Reference domain", "old")
    app.drop("samples", study_files(study)[-1])
    assert app.state.project.studies[SOLE].reference == "old"
    assert not any("Keep" in each for each in app.widget("radio", "neither comparable").options)
    assert not re.search(r"--\w|\w=", app.said())
    app.set("selectbox", "Reference domain", "new")
    assert any("Keep" in each for each in app.widget("radio", "neither comparable").options)


def test_several_labels_mark_controls():
    app = App().load(tiny())
    app.set("multiselect", "mark controls", ["control", "cancer"])
    assert app.state.project.studies[SOLE].is_control("new").all()


def test_a_sheet_with_two_tabs_has_a_chooser():
    sheet = tiny().samples
    app = App().load(tiny(), sheet=False)
    app.drop("samples", workbook("sheet.xlsx", draft=sheet.assign(condition="x"), final=sheet))
    assert len(app.test.error) == 1
    assert not app.set("selectbox", "Worksheet", "final").test.error
    assert app.state.project.samples.labels("condition") == ["control", "cancer"]


def applying(kind, method):
    study, app = tiny(kind), App()
    model = cfdna_core.fit(study.tables, method=method, samples=study.samples)
    editing.switch_task(app.state, APPLY)
    app.drop("model", InputFile("kit.cfdna", model.to_bytes()))
    return app.drop(0, InputFile("week.csv", csv_bytes(pd.concat(study.tables.values()))))


def test_a_sheet_with_other_domain_names_than_the_models_is_asked_about():
    sheet = tiny().samples.replace({"domain": {"new": "Kit B"}})
    app = applying("positive", "center_scale").drop("samples", InputFile("s.csv", csv_bytes(sheet)))
    assert "no domain 'Kit B'" in app.go("method").said()
    assert app.widget("button", "Run").disabled
    app.set("selectbox", "Which of the model", "new").click("Run")
    assert app.state.outcome.results[SOLE].study.domains == ["old", "new"]


@pytest.mark.parametrize("page", ["upload", "method"])
def test_whatever_stops_a_saved_model_is_said(page):
    sheet = tiny().samples.iloc[1:]
    app = applying("positive", "center_scale").drop("samples", InputFile("s.csv", csv_bytes(sheet)))
    assert tiny().samples.index[0] in app.go(page).said()


def test_a_mistyped_domain_is_no_new_batch_until_she_says_so():
    app = applying("lengths", "bnmf")
    editing.rename_domain(app.state, zone_at(app.state, 0), "nwe")
    assert "no domain 'nwe'" in app.go("method").said()
    assert app.widget("button", "Run").disabled
    with pytest.raises(cfdna_core.InputError, match="no domain 'nwe'"):
        cfdna_core.run_project(app.state.project)
    assert (
        "nwe"
        in app.set("checkbox", "new protocol", True)
        .click("Run")
        .state.outcome.results[SOLE]
        .model.domains
    )


def test_the_tick_for_a_new_protocol_does_not_outlast_its_files():
    app = applying("lengths", "bnmf")
    editing.rename_domain(app.state, zone_at(app.state, 0), "third")
    app.rerun().set("checkbox", "new protocol", True)
    app.drop(0, InputFile("week.csv", csv_bytes(tiny("lengths").tables["new"]))).click("Replace")
    assert not app.widget("checkbox", "new protocol").value


def test_the_sheets_ids_turn_a_table_the_right_way_up():
    turned = InputFile("t.csv", b"sample_id,ann,bea\nalpha,1,2\nbeta,3,4\ngamma,5,6\n")
    app = App().drop(0, turned)
    assert app.state.project.sample_ids == ["alpha", "beta", "gamma"]
    app.drop("samples", InputFile("s.csv", b"sample_id,sex\nann,f\nbea,f\n"))
    assert "2 samples × 3 features" in app.said()
    assert app.state.project.studies[SOLE].tables["t"].loc["bea"].tolist() == [2, 4, 6]
    assert app.drop("samples", None).state.project.sample_ids == ["alpha", "beta", "gamma"]


def test_the_encodings_of_a_table_and_of_the_sheet_are_shown_and_can_be_changed():
    app = App().drop(0, InputFile("t.csv", "sample_id,a,b\nDvořák,1,2\nx,3,4\n".encode("cp1250")))
    app.drop("samples", InputFile("s.csv", "sample_id,donor\nDvořák,Jiří\n".encode("cp1250")))
    for position in range(2):
        chooser = [each for each in app.test.selectbox if each.label == "Encoding"][position]
        assert chooser.placeholder == "automatic: cp1252"
        chooser.set_value("cp1250")
        app.rerun()
    assert app.state.project.samples.rows.loc[("t", "Dvořák"), "donor"] == "Jiří"


def on_bins(*rows):
    bins = [f"chr1:{start}000001-{start + 1}000000" for start in range(1, len(rows[0]) + 1)]
    table = pd.DataFrame(rows, pd.Index(["S1", "S2"], name="sample_id"), bins)
    return InputFile("bins.csv", csv_bytes(table))


@pytest.mark.parametrize(
    ("file", "label", "answer", "kind"),
    [
        (on_bins([-0.9, 0.5, 0], [1.3, -0.6, 0.8]), "Scale", "log2", "coverage"),
        (on_bins([-0.9, 0.5, 0], [1.3, -0.6, 0.8]), "Scale", "linear", "real"),
        (on_bins([0.2, 0.1, 0.3], [0.3, 0.1, 0.4]), "Kind of", "fraction", "fraction"),
        (InputFile("t.csv", b",a,b\nc,1,2\nd,3,4\n"), "Orientation", "samples_in_rows", "positive"),
        (InputFile("t.csv", b"sample_id;a;b\nS1;1,234;2,345\n"), "Decimal", ",", "positive"),
        (
            InputFile("t.csv", "sample_id,a,b\nS1,1,2\n".encode("utf-16-le")),
            "Encoding",
            "utf-16-le",
            "positive",
        ),
    ],
)
def test_each_question_of_a_reader_has_its_chooser(file, label, answer, kind):
    app = App().drop(0, file)
    assert "Choose the" in app.test.error[0].value
    assert not re.search(r"--\w|\w=", app.said())
    assert not app.set("selectbox", label, answer).test.error
    assert app.state.project.studies[SOLE].preparation.kind.name == kind


def test_a_sample_of_a_stated_kind_moves_without_the_kind_being_asked_again():
    state = holding([on_bins([0.2, 0.1, 0.3], [0.3, 0.1, 0.4])])
    drop(state, 1, on_bins([0.2, 0.2, 0.3], [0.3, 0.2, 0.4]))
    editing.set_kind(state, SOLE, "fraction")
    editing.set_samples(state, [("bins", "S1")], "use", "no")
    editing.set_samples(state, [("Domain 2", "S1")], "domain", "bins")
    assert state.project.studies[SOLE].tables["bins"].loc["S1"].tolist() == [0.2, 0.2, 0.3]
