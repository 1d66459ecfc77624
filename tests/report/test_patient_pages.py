"""A printed page says what the Patient tab says, and neither says what means nothing."""

import pandas as pd
import pytest
from planted import BINS, CHROMOSOME, boy, counts, on
from support import downloaded, made, on_tab, small_study

import cfdna_core
from cfdna_core import Project, run_project
from cfdna_core.cli import main
from cfdna_core.io.readers import stream
from cfdna_core.plots.theme import GAIN, LOSS
from cfdna_core.report.patient_pages import patient_pages

TUMOUR = on(chr1=1.1, chr3=1.1, chr8=1.1, chr4=0.9, chr9=0.9, chr13=0.9)
SHARED_BIN, DRAWN_BIN = (BINS.index[name == CHROMOSOME][5] for name in ("16", "2"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three donors share one gain, and one donor's three draws another."""
    folder = tmp_path_factory.mktemp("pages")
    cfdna_core.fit({"lab": counts(30)}, method="none").save(folder / "kit.cfdna")
    dosages = {
        "healthy": (1, 1.0),
        "tumour": (1, TUMOUR),
        "boy": (1, boy(0.1)),
        "sharing": (3, 1 + 0.5 * (BINS.index == SHARED_BIN)),
        "draw": (3, 1 + 0.5 * (BINS.index == DRAWN_BIN)),
    }
    parts = [counts(*x, seed=n, prefix=name) for n, (name, x) in enumerate(dosages.items(), 1)]
    week = pd.concat([*parts, counts(1, TUMOUR**3, reads=100, seed=9, prefix="shallow")])
    (folder / "week").mkdir()
    for number in range(2):
        week[number::2].to_csv(folder / "week" / f"{number}.csv")
    sheet = pd.DataFrame({"pregnant": "no", "donor": ""}, week.index.rename("sample_id"))
    sheet.loc["boy0", "pregnant"] = "yes"
    sheet.loc[sheet.index.str.startswith("draw"), "donor"] = "Ann"
    sheet.to_csv(folder / "sheet.csv")
    return folder


@pytest.fixture(scope="module")
def run(folder):
    files = {"model": folder / "kit.cfdna", "samples": folder / "sheet.csv"}
    return run_project(Project.from_paths({"x": {"lab": folder / "week"}}, **files))


@pytest.fixture(scope="module")
def pages(run):
    return {page.sample: page for page in patient_pages(run.results["x"], False)}


@pytest.mark.parametrize("sample", ["healthy0", "tumour0", "boy0", "sharing0", "shallow0"])
def test_paper_has_the_lines_captions_and_colours_of_the_screen(run, pages, sample):
    shown, page = on_tab(run, "Patient", "lab", sample, label="x"), pages[sample]
    protocol = {"Protocol": "lab (reference)"}
    assert shown["result"].build()["finding"].to_dict() | protocol == page.lines
    exhibits = [shown[key] for key in ("genome", "chromosomes") if key in shown]
    for exhibit, (svg, caption) in zip(exhibits, page.figures, strict=True):
        drawn = str([trace.marker.color for trace in exhibit.build().data if len(trace.x)])
        assert caption == exhibit.caption
        assert all((colour in svg) == (colour in drawn) for colour in (GAIN, LOSS))


def test_a_failed_sample_has_no_colour_and_no_number(run, pages):
    ((svg, _),) = pages["shallow0"].figures
    assert GAIN not in svg and LOSS not in svg
    assert list(pages["shallow0"].lines) == ["QC", "Result", "Protocol"]
    assert list(on_tab(run, "Patient", "lab", "shallow0", label="x")) == ["result", "genome"]
    lists = on_tab(run, "Copy number", label="x")
    row = lists["calls"].build().loc["lab", "shallow0"]
    assert list(row.dropna().index) == ["qc_status", "finding"]
    assert ("lab", "shallow0") not in lists["z_scores"].build().index


def test_each_sample_has_the_lines_that_bear_on_it(pages):
    healthy, tumour, pregnancy = (pages[x].lines for x in ("healthy0", "tumour0", "boy0"))
    assert "95% of the time" in healthy["Detection limit"] and "Tumour fraction" not in healthy
    assert "95% interval" in tumour["Tumour fraction"]
    assert "Detection limit of a trisomy" in pregnancy
    assert not {"Detection limit", "Calling threshold", "Tumour fraction"} & pregnancy.keys()
    assert not any(GAIN in svg or LOSS in svg for svg, _ in pages["boy0"].figures)
    assert "▲" in pages["sharing0"].figures[0][0]


def test_gaps_are_given_in_megabases(folder):
    table = counts(1, seed=20)
    table[BINS.index[CHROMOSOME == "5"][[2, 3, 20]]] = float("nan")
    table.to_csv(folder / "gaps.csv")
    paths = {"x": {"lab": folder / "gaps.csv"}}
    run = run_project(Project.from_paths(paths, model=folder / "kit.cfdna"))
    (page,) = patient_pages(run.results["x"], False)
    assert "chr5:10–20, 45–50, 105–110" in page.lines["Not assessed (Mb)"]
    assert " Mb" in on_tab(run, "Copy number", label="x")["calls"].build()["not_assessed"].item()


def test_an_event_recurs_by_donors_and_not_by_draws(run):
    events = downloaded(run, "focal_events.csv").query("qc_status != 'fail'")
    counted = events.groupby("chromosome")[["donors", "likely_artefact"]].max()
    assert counted.T.to_dict("list") == {"16": [3, True], "2": [1, False]}
    (remark,) = (line for line in run.banner("x").lines if "artefact" in line)
    assert "(1). gain of chr16:" in remark and remark.endswith("in 3 donors.")
    assert b"Likely artefacts" in made(run)["report.html"]


def test_the_command_counts_donors_across_its_chunks(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(stream, "FOLDER_CHUNK_BYTES", 1)
    inputs = [folder / "kit.cfdna", folder / "week", "--samples", folder / "sheet.csv"]
    outputs = ["--domain", "lab", "--out", tmp_path / "corrected.csv", "--readouts", tmp_path]
    assert main(list(map(str, ["apply", *inputs, *outputs]))) == 0
    assert "in 3 donors" in capsys.readouterr().err
    events = pd.read_csv(tmp_path / "focal_events.csv", index_col=0)
    assert sorted(events.index[events["likely_artefact"]]) == [f"sharing{n}" for n in range(3)]


def test_other_kinds_print_no_z_scores_of_a_failed_sample(tmp_path):
    table = small_study("lengths", lab=cfdna_core.Site(22)).tables["lab"]
    cfdna_core.fit({"lab": table[:20]}, method="none").save(tmp_path / "kit.cfdna")
    table[20:].mul([1, 0], axis=0).to_csv(tmp_path / "week.csv")
    paths = {"x": {"lab": tmp_path / "week.csv"}}
    run = run_project(Project.from_paths(paths, model=tmp_path / "kit.cfdna"))
    whole, empty = patient_pages(run.results["x"], False)
    profile = on_tab(run, "Patient", "lab", whole.sample, label="x")["profile"]
    assert [caption for _, caption in whole.figures] == [profile.caption]
    assert not empty.figures and list(empty.lines) == ["QC", "Protocol"]
    assert list(on_tab(run, "Patient", "lab", empty.sample, label="x")) == ["result"]
