"""In real Chromium, the Upload page loses no file and no work, and shows them to nobody else."""

import io
import json
import subprocess
import sys
import time
from contextlib import contextmanager

import pandas as pd
import pytest
from browser import PATIENCE, Analyst
from playwright.sync_api import expect
from support import small_study, study_files

import cfdna_core
from cfdna_core.frontend import saved_work

pytestmark = pytest.mark.needs_chromium

OLD, NEW, SHEET = (
    {"name": file.name, "mimeType": "text/csv", "buffer": file.data}
    for file in study_files(
        small_study("positive", old=cfdna_core.Site(6, 0, 0), new=cfdna_core.Site(5, 0))
    )
)


@contextmanager
def slow_upload(analyst, zone, file):
    """The file is on its way until the block ends."""
    held = []
    analyst.page.route(
        "**/upload_file/**", lambda route: route.fallback() if held else held.append(route)
    )
    with analyst.page.expect_request("**/upload_file/**"):
        analyst.start_upload(zone, file)
    yield
    held[0].continue_()


def histogram(number):
    return f"length\tcount\n100\t{number + 1}\n101\t70\n102\t1\n".encode()


def one_sample(number):
    return OLD | {"name": f"S{number}.txt", "buffer": histogram(number)}


def see_warning(analyst, words):
    expect(analyst.page.locator("#notices [role=alert]").last).to_contain_text(words)


@pytest.fixture
def busy_machine():
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    yield
    for loop in loops:
        loop.kill()
        loop.wait()


def picard_report(counts):
    """A simulated histogram, as CollectInsertSizeMetrics writes one."""
    lengths = [int(name.removeprefix("length_")) for name in counts.index]
    lines = [
        f"# CollectInsertSizeMetrics HISTOGRAM_WIDTH={max(lengths)}",
        "## METRICS CLASS\tpicard.analysis.InsertSizeMetrics",
        "MEDIAN_INSERT_SIZE\tMEDIAN_ABSOLUTE_DEVIATION\tMAX_INSERT_SIZE\tPAIR_ORIENTATION",
        f"166\t17\t{max(lengths)}\tFR",
        "",
        "## HISTOGRAM\tjava.lang.Integer",
        "insert_size\tAll_Reads.fr_count",
        *(f"{length}\t{count:.0f}" for length, count in zip(lengths, counts)),
    ]
    return "\n".join(lines) + "\n\n"


def test_picard_folders_with_no_sheet_go_to_a_corrected_download(analyst, tmp_path):
    study, rows = small_study("lengths", 10, 3), []
    for domain, table in study.tables.items():
        (tmp_path / domain).mkdir()
        (tmp_path / domain / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
        for number, (sample, counts) in enumerate(table.iterrows()):
            is_control = study.samples.loc[sample, "condition"] == "control"
            name = f"sim-{domain}-{'H' if is_control else 'P'}{number}"
            (tmp_path / domain / f"{name}.txt").write_text(picard_report(counts))
            rows.append((name, "control" if is_control else "cancer"))

    analyst.tick("Choose folders")
    for position, domain in enumerate(study.tables):
        analyst.drop(position, tmp_path / domain)
    analyst.see("26 of 26 samples in use")
    analyst.type("To the value", "cancer")
    analyst.click("Set for 26 samples")
    analyst.type("Find", "-H")
    analyst.select("To the value", "control")
    analyst.click("Set for 20 samples")
    sheet = pd.read_csv(io.BytesIO(analyst.download("Download as a sheet")), index_col=0)
    assert sheet["condition"].to_dict() == dict(rows)

    analyst.click("Choose a method")
    analyst.run()
    analyst.click("Download")
    found = pd.read_csv(io.BytesIO(analyst.download("corrected/new.csv")), index_col=0)
    tables = {domain: cfdna_core.read_record(tmp_path / domain) for domain in study.tables}
    expected = cfdna_core.fit(tables, samples=sheet).apply(tables["new"], "new")
    pd.testing.assert_frame_equal(found.sort_index(), expected.sort_index(), rtol=1e-6)
    edits = json.loads(analyst.download("run.json"))["project"]["edits"]
    assert edits["new"]["sim-new-H0"] == {"condition": "control"}


def test_no_drop_is_lost_however_soon_it_follows_another(analyst, busy_machine):
    pauses = (100, 100, 200, 300, 500, 700, 1000, 1500, 2500, 0)
    for number, pause in enumerate(pauses):
        analyst.start_upload(0, one_sample(number))
        analyst.page.wait_for_timeout(pause)
    analyst.see("10 of 10 samples in use")


def test_slow_uploads_survive_whatever_she_does_meanwhile(analyst):
    with slow_upload(analyst, "Sample sheet", SHEET), slow_upload(analyst, 1, NEW):
        analyst.tick("Choose folders")
        analyst.tick("Choose folders")
        analyst.click("Remove domain")  # the first, so that the second takes its place
        analyst.click("Add a domain")
        analyst.drop(1, OLD)
        analyst.click("Choose a method")
    analyst.see_uploads(0)
    analyst.click("1 Upload", "link")
    analyst.see("11 of 11 samples in use")
    analyst.see("Sample sheet: samples.csv")


def test_a_drop_that_is_not_loaded_says_so(analyst):
    analyst.drop(0, OLD | {"name": "kept.cfdnaproject"})
    see_warning(analyst, "Choose 'Open a project'")
    analyst.page.route("**/upload_file/**", lambda route: route.abort(), times=1)
    analyst.drop(0, OLD)
    see_warning(analyst, "Not loaded: old.csv. The upload was broken off")
    with slow_upload(analyst, 0, NEW):
        analyst.click("Remove domain")
    see_warning(analyst, "Not loaded: new.csv. That drop zone has been removed")

    analyst.see_uploads(0)
    analyst.page.route("**/upload_file/**", lambda route: None, times=1)
    analyst.start_upload(0, OLD)
    analyst.page.once("dialog", lambda question: question.accept())
    with analyst.page.expect_event("dialog"):
        analyst.page.reload()
    see_warning(analyst, "The page was left during an upload")


def test_a_dragged_folder_keeps_its_subfolders_names(analyst, tmp_path):
    for number in (1, 2, 3):
        (tmp_path / f"run/P{number}").mkdir(parents=True)
        (tmp_path / f"run/P{number}/insert_size.txt").write_bytes(histogram(number))
    analyst.drag(0, [tmp_path / "run"])
    analyst.see("3 of 3 samples in use")
    expect(analyst.page.get_by_text("Drag and drop files here")).to_have_count(0)
    sheet = pd.read_csv(io.BytesIO(analyst.download("Download as a sheet")))
    assert [sample.split("/")[0] for sample in sheet["sample_id"]] == ["P1", "P2", "P3"]
    assert set(sheet["domain"]) == {"run"}


def test_tabs_show_one_work_and_none_brings_it_back_after_start_over(analyst, server):
    other = analyst.context.new_page()
    other.goto(server[0])
    analyst.drop(0, OLD)
    expect(other.get_by_text("6 of 6 samples in use")).to_be_visible()
    with slow_upload(analyst, 1, NEW):
        analyst.click("Start over")
        analyst.click("Forget and start over")
    see_warning(analyst, "Not loaded: new.csv")
    expect(other.get_by_text("Try a simulated example")).to_be_visible()
    analyst.page.close()
    other.reload()
    expect(other.get_by_text("Try a simulated example")).to_be_visible()


def test_a_waiting_set_does_not_reach_samples_that_come_meanwhile(analyst):
    analyst.drop(0, OLD)
    analyst.type("To the value", "control")
    with slow_upload(analyst, 1, NEW):
        analyst.page.get_by_role("button", name="Set for 6 samples").click()
    see_warning(analyst, "that click did nothing")
    expect(analyst.page.get_by_text("edited here")).to_have_count(0)
    analyst.click("Start over")
    analyst.click("Forget and start over")
    expect(analyst.page.locator("#notices > div")).to_have_count(0)


def test_set_and_save_act_on_what_is_typed_without_enter(analyst):
    def type_into(label, words):
        analyst.page.get_by_label(label).and_(analyst.page.locator("input")).first.click()
        analyst.page.keyboard.press("ControlOrMeta+a")
        analyst.page.keyboard.type(words)

    analyst.drop(0, [one_sample(number) for number in range(3)])
    type_into("To the value", "cancer")
    analyst.page.get_by_text("Set for").click(force=True)  # it is not yet enabled
    analyst.see("3 edited here")
    type_into("To the value", "control")
    type_into("Find", "S1")
    analyst.click("Set for")
    type_into("Domain", "kit A")
    project = saved_work(analyst.download("Save project"), "kept").project
    assert project.samples.rows.loc["kit A", "condition"].to_dict() == {
        "S0": "cancer",
        "S1": "control",
        "S2": "cancer",
    }


def test_cells_are_edited_in_the_table_itself(analyst):
    analyst.drop(0, OLD)
    grid = analyst.page.locator("[class*=st-key-grid] .dvn-scroller")
    width = grid.bounding_box()["width"]
    grid.click(position={"x": 0.03 * width, "y": 52})  # the first row's tick
    analyst.page.keyboard.press("Space")
    analyst.see("5 of 6 samples in use")
    for edited, row, donor in ((2, 1, "ann"), (3, 3, "bea")):
        grid.click(position={"x": 0.66 * width, "y": 52 + 35 * row})
        analyst.settle()
        analyst.page.keyboard.press("Enter")
        analyst.page.locator(".gdg-input").fill(donor)
        analyst.page.keyboard.press("Enter")
        analyst.see(f"{edited} edited here")
    sheet = pd.read_csv(io.BytesIO(analyst.download("Download as a sheet")), keep_default_na=False)
    assert sheet["use"].tolist()[:2] == ["no", "yes"]
    assert sheet["donor"].tolist()[:4] == ["", "ann", "", "bea"]


def test_work_outlasts_a_refresh_and_a_closed_tab_for_that_browser_alone(analyst, browser, server):
    address, _ = server
    analyst.drop(0, OLD)
    analyst.page.reload()
    analyst.see("6 of 6 samples in use")

    analyst.page.close()  # so the work waits for a tab, and the next one is a stranger's
    stranger = Analyst(browser, address)
    stranger.see("Try a simulated example")
    stranger.drop(0, NEW)
    stranger.context.close()

    analyst.page = analyst.context.new_page()
    analyst.page.goto(address)
    analyst.see("6 of 6 samples in use")

    analyst.click("Start over")
    analyst.click("Cancel")
    analyst.see("6 of 6 samples in use")
    analyst.click("Start over")
    saved = analyst.download("Save the project first")
    analyst.click("Forget and start over")
    analyst.page.reload()
    analyst.see("Try a simulated example")

    analyst.click("Open a project", "radio")
    analyst.drop("Project file", OLD | {"name": "kept.cfdnaproject", "buffer": saved})
    analyst.see("6 of 6 samples in use")


def test_work_outlasts_a_dropped_connection(analyst):
    lines = []
    analyst.page.route_web_socket("**/stream", lambda tab: lines.append(tab.connect_to_server()))
    analyst.page.reload()
    analyst.drop(0, OLD)
    lines[0].close()
    deadline = time.monotonic() + PATIENCE / 1000
    while len(lines) < 2:
        assert time.monotonic() < deadline, "the page never connected again"
        analyst.settle()
    analyst.drop(1, NEW)
    expect(analyst.page.get_by_text("11 of 11 samples in use")).to_be_visible()
