"""`monitor`: its pages, earlier weeks' folders, and coded ids."""

import re
import shutil

import pandas as pd
import pytest
from support import HOSTILE, example_paths

import cfdna_core
from cfdna_core.cli import main
from cfdna_core.frontend import slides

OLD, NEW, SHEET = example_paths("following_a_patient", "old_kit.csv", "new_kit.csv", "samples.csv")


def run(*arguments):
    return main(list(map(str, arguments)))


def read(path):
    return pd.read_csv(path, index_col=0)


@pytest.fixture(scope="module")
def study():
    paths = {"bins": {"old_kit": OLD, "new_kit": NEW}}
    return cfdna_core.run_project(cfdna_core.Project.from_paths(paths, samples=SHEET))


@pytest.fixture
def lab(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study.results["bins"].model.save("kit.cfdna")
    for name, path in (("old.csv", OLD), ("new.csv", NEW)):
        read(path).filter(like="patient", axis=0).to_csv(name)
    read(SHEET).filter(like="patient", axis=0).to_csv("sheet.csv")
    return tmp_path


def monitor(*arguments, out="out", sheet="sheet.csv"):
    return run("monitor", "kit.cfdna", *arguments, "--samples", sheet, "--out", out)


def test_each_donor_has_a_page_that_says_where_she_stands(lab):
    assert monitor("old_kit=old.csv", "new_kit=new.csv") == 0
    page, trend = (lab / "out/monitoring.html").read_text(), read("out/monitoring.csv")
    pages = page.split('<section class="patient donor">')[1:]
    for own, words in zip(
        pages, ["no longer detected on 2 Nov 2026", "rising", "steady"], strict=True
    ):
        assert f"Tumour DNA is {words}" in own and "treatment starts" in own and "Simulated" in own
    truth = read("sheet.csv")["simulated_tumour_fraction"]
    assert trend["detected"].to_dict() == (truth > 0).to_dict()
    tables = {"old_kit": read("old.csv"), "new_kit": read("new.csv")}
    direct = cfdna_core.load_model("kit.cfdna").monitor(tables, read("sheet.csv"))
    assert direct["tumour_fraction"].tolist() == pytest.approx(trend["tumour_fraction"].tolist())


def apply_to_old_week(out):
    run("apply", "kit.cfdna", "old.csv", "--domain", "old_kit", "--out", out, "--readouts", "week")


@pytest.mark.parametrize("way", ["apply", "monitor", "zip", "this week's sheet"])
def test_earlier_weeks_stand_in_for_the_old_files(lab, way):
    monitor("old_kit=old.csv", "new_kit=new.csv", out="direct")
    history, sheet = "week", "sheet.csv"
    if way == "apply":
        apply_to_old_week("week/c.csv")
    else:
        monitor("old_kit=old.csv", out="week")
    if way == "zip":
        history = shutil.make_archive("week", "zip", "week")
    if way == "this week's sheet":
        read(sheet).query("domain == 'new_kit'").to_csv(sheet := "short.csv")
    assert monitor("new_kit=new.csv", "--history", history, history, sheet=sheet) == 0
    pd.testing.assert_frame_equal(
        read("out/monitoring.csv"), read("direct/monitoring.csv"), atol=1e-5
    )
    assert run("repeat", "out/run.json", ".", "--out", "again") == 0
    assert (lab / "again/monitoring.csv").read_bytes() == (lab / "out/monitoring.csv").read_bytes()


def test_a_lone_denoised_file_takes_its_protocol_from_the_sheet(lab, capsys):
    apply_to_old_week("c.csv")
    assert monitor("new_kit=new.csv", "--history", "week/denoised.csv") == 0
    assert read("out/monitoring.csv")["detected"].sum() == 15
    read("sheet.csv").drop(columns="domain").to_csv("sheet.csv")
    assert monitor("new_kit=new.csv", "--history", "week/denoised.csv", out="other") == 2
    assert "which of the model's protocols" in capsys.readouterr().err


def test_draws_that_the_sheet_lists_without_a_profile_are_counted_on_the_page(lab):
    monitor("new_kit=new.csv")
    page = (lab / "out/monitoring.html").read_text()
    assert "for lack of a date or a profile: 4 draws" in page and "no clear earlier tumour" in page


def test_an_open_order_of_dates_is_asked_about(lab, capsys):
    sheet = read("sheet.csv")
    sheet["date"] = [f"0{name[-1]}/0{9 - int(name[-1])}/2026" for name in sheet.index]
    sheet.to_csv("sheet.csv")
    assert monitor("old_kit=old.csv") == 2 and "--dates" in capsys.readouterr().err
    assert monitor("old_kit=old.csv", "--dates", "day_first") == 0
    assert read("out/monitoring.csv").index[0] == "sim-patient-1-4"


def test_coded_pages_hold_no_donor_id_or_date(lab):
    monitor("old_kit=old.csv", out="week")
    with (lab / "sheet.csv").open("a") as sheet:
        cells = {
            "donor": "sim-patient-2",
            "date": "2026-02-01",
            "event": "sim-patient-2 has surgery",
        }
        sheet.write("," + ",".join(cells.get(name, "") for name in read("sheet.csv")) + "\n")
    assert monitor("new_kit=new.csv", "--history", "week", "--key", "key.csv") == 0
    for name in ("monitoring.html", "report.html"):
        page = re.sub(r"(?s)<script>.*?</script>", "", (lab / "out" / name).read_text())
        assert not re.search(r"sim-patient|\w{3} 2026|2026-\d\d", page)
        assert "day 294" in page and "D0003" in page
    assert "Day 20: an event" in (lab / "out/monitoring.html").read_text()
    key = pd.read_csv("key.csv")
    assert len(key) == 24 and key.groupby("donor")["donor_code"].nunique().tolist() == [1, 1, 1]


def test_users_text_stays_text(lab):
    read("sheet.csv").assign(donor=HOSTILE[1], event=HOSTILE[5]).to_csv("sheet.csv")
    assert monitor("old_kit=old.csv") == 0
    page = (lab / "out/monitoring.html").read_text()
    assert "<img" not in page and "<b id" not in page and "&lt;img" in page


@pytest.mark.slow
def test_uncorrected_the_examples_new_kit_looks_like_a_relapse(study):
    study.analyse("monitoring")
    before, after = (x[0].title for name, x in slides(study, "bins").items() if "orrected," in name)
    assert "no longer detected" in after and "no longer" not in before


def week(lab, name, draws, *arguments):
    """`draws` is by id: the example's draw, and the donor and date that the sheet gives it."""
    rows = pd.DataFrame(draws, ["source", "donor", "date"]).T.rename_axis("sample_id")
    rows[["donor", "date"]].to_csv("s.csv")
    loaded = rows["source"].dropna()
    read("old.csv").loc["sim-patient-" + loaded].set_axis(loaded.index).to_csv("w.csv")
    if monitor("old_kit=w.csv", *arguments, out=name, sheet="s.csv") == 0:
        return read(f"{name}/monitoring.csv"), (lab / name / "monitoring.html").read_text()
    return None, ""


def test_an_id_that_two_weeks_used_stays_with_each_weeks_donor(lab):
    week(lab, "one", {"S1": ("1-1", "Ann", "2026-01-05")})
    week(lab, "two", {"S1": ("2-1", "Bob", "2026-01-12")})
    for donor in ("Ann", "Bob"):
        draws = {"S1": (None, donor, "2026-01-05"), "S2": ("1-3", "Ann", "2026-03-01")}
        trend, _ = week(lab, donor, draws, "--history", "one", "two")
        assert trend["tumour_fraction"].tolist() == pytest.approx([0.22, 0.009], rel=0.25)


def test_a_corrected_sheet_moves_a_draw_and_a_weeks_dates_keep_their_order(lab):
    draws = {"A": ("1-1", "Ann", "03/04/2026"), "B": ("1-2", "Ann", "02/05/2026")}
    week(lab, "one", draws, "--dates", "day_first")
    trend, _ = week(lab, "two", {"C": ("1-3", "Ann", "06/25/2026")}, "--history", "one")
    assert trend["date"].tolist() == ["2026-04-03", "2026-05-02", "2026-06-25"]
    trend, _ = week(lab, "again", {"B": ("1-2", "Ann", "2026-05-20")}, "--history", "one")
    assert trend["date"].tolist() == ["2026-04-03", "2026-05-20"]


def test_nothing_that_is_known_of_a_donor_is_passed_over(lab, capsys):
    first = {"A": ("1-1", "Ann", "2026-01-05")}
    week(lab, "one", first)
    assert week(lab, "x", {"B": ("1-4", "ANN", "2026-03-05")}, "--history", "one")[0] is None
    assert "differ only in letter case" in capsys.readouterr().err
    blank = {"Z": ("1-4", "Ann", "2026-03-05"), "other": (None, "Eve", "pending")}
    assert "a profile: 1 draw" in week(lab, "qc", blank, "--history", "one/qc.csv")[1]
    page = week(lab, "day", first | blank | {"B": ("1-2", "Ann", "2026-03-05")})[1]
    assert "falling" in page and "The draws of that day disagree" in page
    assert "1 with tumour" in week(lab, "undated", first | blank | {"B": ("1-2", "Ann", "")})[1]


@pytest.mark.slow
def test_a_studys_coded_report_shows_the_example_without_dates(study):
    study.analyse("monitoring")
    page = cfdna_core.downloads(study, cfdna_core.Form(coded_ids=True))["report.html"]().decode()
    assert "looks like a relapse" in page and not re.search(r"sim-patient|(Jan|Nov) 2026", page)
