"""The whole flow, in real Chromium."""

import io
import socket
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from browser import Analyst
from playwright.sync_api import expect
from support import HOSTILE, SHARED, example_paths, hostile_files, needs_shared, small_study

import cfdna_core
from cfdna_core.cli import main

pytestmark = pytest.mark.needs_chromium

FOUR_KINDS = ("lengths", "motifs", "long_share", "nucleosome")


def table_in(data):
    return pd.read_csv(io.BytesIO(data), index_col=0)


def members(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def payload(name, data):
    return {"name": name, "mimeType": "text/csv", "buffer": data}


def test_three_clicks_lead_to_plots_and_the_demo(analyst):
    analyst.click("A new library kit")
    analyst.click("Choose a method")
    analyst.run()
    analyst.see("biology kept")
    analyst.plots(2)
    analyst.page.set_viewport_size({"width": 1280, "height": 720})
    analyst.click("Presentation view")
    for heading, result in (("A false call", "detection limit"), ("A real finding", "ploidy")):
        analyst.next_slide(heading)
        analyst.see(result)
        assert analyst.overflow() == [0, 0]
    analyst.click("Back")
    analyst.see("A false call vanishes")
    analyst.click("Close")
    analyst.page.set_viewport_size({"width": 768, "height": 1024})
    analyst.see("Is the bias gone?")
    assert analyst.overflow()[0] == 0


@pytest.mark.parametrize(
    "paths",
    [
        pytest.param(
            example_paths(
                "four_kinds", "nucleosome_old_kit.csv", "nucleosome_new_kit.csv", "samples.csv"
            ),
            id="simulated",
        ),
        pytest.param(
            [SHARED / "nucleosome-two-studies" / f"{n}.csv" for n in ("delfi", "lucas", "samples")],
            id="real",
            marks=needs_shared,
        ),
    ],
)
def test_dagip_from_upload_to_downloads_that_equal_the_api(analyst, paths):
    for zone, path in zip((0, 1, "Sample sheet"), paths):
        analyst.drop(zone, path)
    analyst.choose_method("dagip")
    analyst.run()
    for name, plots in (
        ("t-SNE", 1),
        ("Profiles", 3),
        ("Transport plan", 1),
        ("Patient", 1),
        ("Overview", 2),
    ):
        analyst.tab(name, plots)
    analyst.click("Download")
    tables = {path.stem: cfdna_core.read_profiles(path) for path in paths[:2]}
    model = cfdna_core.fit(tables, method="dagip", samples=cfdna_core.read_sheet(paths[2]))
    for domain, table in tables.items():
        found = table_in(analyst.download(f"corrected/{domain}.csv"))
        pd.testing.assert_frame_equal(found, model.apply(table, domain), rtol=1e-6)


@needs_shared
def test_batch_nmfs_own_files_give_signatures(analyst):
    analyst.drop(0, SHARED / "lengths-two-datasets/length_data.tsv")
    analyst.drop("Sample sheet", SHARED / "lengths-two-datasets/batch_file.tsv")
    analyst.choose_method("bnmf")
    analyst.tick("I confirm")
    analyst.run()
    analyst.tab("Signatures", 6)
    analyst.click("Download")
    assert (table_in(analyst.download("signatures.csv")).sum(axis=1).round(6) == 1).all()
    assert table_in(analyst.download("corrected/dataset_2.csv")).shape[1] == 131


@needs_shared
def test_four_picard_folders_go_to_sfnmf(analyst):
    analyst.tick("Choose folders")
    analyst.click("Add a domain")
    analyst.click("Add a domain")
    for position in range(4):
        analyst.drop(position, SHARED / f"tool-outputs/picard-cohorts/cohort_{position + 1}")
    analyst.see("Picard")
    # One of the second cohort's three looks like the first's, and two are too few to learn from.
    analyst.select("Learn from these all the same", "sample8")
    analyst.page.keyboard.press("Escape")
    analyst.choose_method("sfnmf")
    analyst.tick("I confirm")
    analyst.run()
    analyst.tab("Signatures", 4)
    analyst.click("Download")
    assert table_in(analyst.download("corrected/cohort_2.csv")).sum(
        axis=1
    ).tolist() == pytest.approx([1] * 3)


def test_four_kinds_go_to_a_joint_roc_curve(analyst):
    for number, kind in enumerate(FOUR_KINDS):
        if number:
            analyst.click("Add a kind")
        for position, path in enumerate(
            example_paths("four_kinds", f"{kind}_old_kit.csv", f"{kind}_new_kit.csv")
        ):
            analyst.drop((number, position), path)
    analyst.drop("Sample sheet", example_paths("four_kinds", "samples.csv"))
    analyst.see("In 'Kind 3'")
    analyst.select("Kind of Kind 3", "fraction")
    analyst.click("Choose a method")
    analyst.run()
    analyst.click("Detection", "tab")
    analyst.click("Run: cancer detection")
    analyst.see("All kinds together, and each alone")
    analyst.plots(3)


def test_run_json_the_project_file_and_the_model_all_carry_on(analyst, browser, server, tmp_path):
    analyst.click("Prenatal screening")
    analyst.click("Choose a method")
    analyst.run()
    analyst.click("Download")
    analyst.click("Copy number of every sample")
    files, project = members(analyst.download("Everything")), analyst.download("Project file")
    (tmp_path / "run.json").write_bytes(files["run.json"])
    folder, out = example_paths("prenatal_coverage", ".")[0], tmp_path / "again"
    assert main(["repeat", str(tmp_path / "run.json"), str(folder), "--out", str(out)]) == 0
    assert {name: (out / name).read_bytes() for name in files} == files

    colleague = Analyst(browser, server[0])
    colleague.click("Open a project", "radio")
    colleague.drop("Project file", payload("kept.cfdnaproject", project))
    colleague.see("biology kept")
    colleague.click("Download")
    assert members(colleague.download("Everything")) == files

    next_week = Analyst(browser, server[0])
    next_week.click("Apply a saved model", "radio")
    next_week.drop("Saved model", payload("model.cfdna", files["model.cfdna"]))
    next_week.drop(0, folder / "new_sequencer.csv")
    next_week.select("Which protocol", "new_sequencer")
    next_week.click("Choose a method")
    next_week.run()
    next_week.see("passed QC")
    next_week.see("trisomy 21")  # the model remembers the pregnancies that the sheet marked
    next_week.tab("Patient", 2)
    next_week.click("Download")
    assert next_week.download("corrected/new_sequencer.csv") == files["corrected/new_sequencer.csv"]
    for user in (colleague, next_week):
        user.context.close()


@pytest.mark.parametrize("kind", ["coverage", "lengths"])
def test_hostile_names_stay_text_on_every_page_and_in_the_offline_report(analyst, tmp_path, kind):
    def assert_inert(page):
        assert not page.locator(
            "img[src*='localhost:9'], img[src=x], img[src=b], #out, a[href*='a.b']"
        ).count()

    for zone, file in zip((0, 1, "Sample sheet"), hostile_files(kind)):
        analyst.drop(zone, payload(file.name, file.data))
    assert_inert(analyst.page)
    analyst.choose_method("combat")  # auto may leave so few uncorrected, and so draw fewer plots
    analyst.run()
    for name in (
        "t-SNE",
        "Profiles",
        "Transport plan",
        "Copy number" if kind == "coverage" else "Signatures",
        "Patient",
    ):
        analyst.tab(name, 1)
        assert_inert(analyst.page)
    for row, name in enumerate(HOSTILE, 18):
        analyst.type("Sample", f"{name} {row}")
        title = analyst.page.get_by_role("tabpanel").locator("strong >> visible=true").first
        assert f"of {name} {row}" in title.inner_text().replace("\u2060", "")
        assert_inert(analyst.page)
    analyst.click("Download")
    assert_inert(analyst.page)
    (tmp_path / "report.html").write_bytes(analyst.download("report.html"))

    report, requests, errors = analyst.context.new_page(), [], []
    analyst.context.unroute_all()
    analyst.context.set_offline(True)
    report.on("request", lambda request: requests.append(request.url))
    report.on("pageerror", errors.append)
    report.goto((tmp_path / "report.html").as_uri())
    expect(report.locator(".js-plotly-plot")).to_have_count(report.locator("figure.plot").count())
    assert_inert(report)
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [report.url]
    assert not errors
    report.get_by_role("searchbox").fill(f"{HOSTILE[0]} 18")
    expect(report.get_by_role("cell", name=f"{HOSTILE[0]} 18").first).to_be_in_viewport()
    assert report.pdf().startswith(b"%PDF")


def test_five_sessions_each_get_their_own_result(browser, server):
    studies = [small_study("positive", 12, 0, seed) for seed in range(5)]
    users = [Analyst(browser, server[0]) for _ in studies]
    for user, study in zip(users, studies):
        for position, (domain, table) in enumerate(study.tables.items()):
            user.drop(position, payload(f"{domain}.csv", table.to_csv().encode()))
        user.choose_method("dagip")
        user.tick("I confirm")
    for user in users:
        user.page.get_by_role("button", name="Run", exact=True).dispatch_event("click")
    for user, study in zip(users, studies):
        user.see("Presentation view")
        user.click("Download")
        expected = cfdna_core.fit(study.tables, method="dagip").apply(study.tables["new"], "new")
        pd.testing.assert_frame_equal(
            table_in(user.download("corrected/new.csv")), expected, rtol=1e-6
        )
        user.context.close()


def test_double_click_cancel_back_and_refresh_are_harmless(analyst):
    analyst.click("A new library kit")
    analyst.choose_method("dagip")
    analyst.tick("Rarely needed")
    for label in ("Rounds", "Steps"):
        analyst.page.get_by_role("spinbutton", name=label).fill("1000")
        analyst.page.keyboard.press("Enter")
        analyst.settle()
    analyst.page.get_by_role("button", name="Run", exact=True).dblclick()
    expect(analyst.page.get_by_text("Fitting DAGIP")).to_be_visible()
    analyst.click("Cancel")
    analyst.see("no results yet")
    analyst.page.go_back()
    analyst.see("Settings: DAGIP")
    analyst.page.reload()
    analyst.see("Settings: DAGIP")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_server_is_on_loopback_and_writes_no_upload_to_disk(analyst, server):
    address, process = server
    port = f":{int(address.rpartition(':')[2]):04X}"
    rows = [
        line.split()
        for name in ("tcp", "tcp6")
        for path in Path("/proc/net").glob(name)
        for line in path.read_text().splitlines()
    ]
    listening = [row[1] for row in rows if row[1].endswith(port) and row[3] == "0A"]
    assert listening == [socket.inet_aton("127.0.0.1")[::-1].hex().upper() + port]

    def bytes_written():
        return int(
            Path(f"/proc/{process.pid}/io").read_text().split("\nwrite_bytes: ")[1].split()[0]
        )

    large = small_study("real", 2000, 0).tables["old"].to_csv().encode()
    before = bytes_written()
    analyst.drop(0, payload("large.csv", large))
    analyst.see("2,000 samples")
    assert len(large) > 4 * 1024**2
    assert bytes_written() - before < 1024**2


def test_a_patient_is_followed_in_a_tab_on_paper_and_in_slides(analyst):
    analyst.click("Following a patient")
    analyst.click("Choose a method")
    analyst.run()
    analyst.tab("Monitoring", 3)
    analyst.see("3 patients: 1 rising, 1 steady, 1 no longer detected")
    analyst.select("Patient", "sim-patient-2")
    analyst.see("Tumour DNA is rising")
    assert analyst.download("The pages to print").count(b'class="patient donor"') == 3
    analyst.page.set_viewport_size({"width": 1280, "height": 720})
    analyst.click("Presentation view")
    for heading in ("Uncorrected, the new protocol", "Corrected, the same patient"):
        analyst.next_slide(heading)
        assert analyst.overflow() == [0, 0]


def test_a_newcomer_goes_from_simulated_reads_to_results(analyst):
    analyst.tick("Start from reads")
    analyst.see("Start the app with")
    analyst.click("Make simulated reads")
    analyst.click("Count the reads")
    analyst.see("13 samples × 44 features")
    assert "new_kit/nucleosome.csv" in members(analyst.download("Download the tables"))
    analyst.click("Choose a method")
    analyst.run()
    analyst.see("Simulated data")
