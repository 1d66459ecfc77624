"""In real Chromium, the Upload page loses no file and no work, and shows them to nobody else."""

import io
import json
import time
from contextlib import contextmanager

import pandas as pd
import pytest
from browser import PATIENCE, Analyst
from playwright.sync_api import expect
from support import small_study, study_files

import cfdna_core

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
    analyst.page.route("**/upload_file/**", lambda route: held.append(route), times=1)
    with analyst.page.expect_request("**/upload_file/**"):
        analyst.start_upload(zone, file)
    yield
    held[0].continue_()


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


def test_a_slow_upload_survives_whatever_the_other_zones_take(analyst):
    with slow_upload(analyst, 1, NEW):
        analyst.drop(0, OLD)
        analyst.drop("Sample sheet", SHEET)
        analyst.click("Add a domain")
        analyst.see("6 of 6 samples in use")
    analyst.see("11 of 11 samples in use")


def test_a_slow_sheet_survives_the_first_profiles(analyst):
    with slow_upload(analyst, "Sample sheet", SHEET):
        analyst.drop(0, OLD)
    analyst.see("Sample sheet: samples.csv")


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
