"""Projects, their downloads and their report."""

import html
import io
import json
import re
from dataclasses import replace
from functools import cache

import openpyxl
import pandas as pd
import pytest
from planted import calls_of
from support import hostile_files, made, on_tab, project_of, small_study, study_files

import cfdna_core
from cfdna_app.examples import EXAMPLES, FOLDER
from cfdna_core import Form, InputError, Population, Project, downloads, run_project
from cfdna_core.frontend import (
    SOLE,
    ProjectPart,
    Upload,
    advice,
    csv_bytes,
    headed,
    project_bytes,
    project_from_bytes,
    slides,
    statistics,
    table_html,
)
from cfdna_core.readers import InputFile


@cache
def example_run(number):
    run = run_project(EXAMPLES[number].load())
    run.analyse_all(x for x in run.available if x in ("copy_number", "signatures", "samples"))
    return run


@cache
def example_files(number):
    return made(example_run(number))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_sample_data_is_what_the_simulator_writes(example):
    for name, data in example.files().items():
        stored, fresh = pd.read_csv(FOLDER / example.name / name), pd.read_csv(io.BytesIO(data))
        pd.testing.assert_frame_equal(stored, fresh, rtol=1e-3)


@pytest.mark.slow_unless(number=0)
@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_every_example_is_corrected_and_offers_the_four_plots(number):
    run = example_run(number)
    report = example_files(number)["report.html"].decode()
    assert all(result.check.verdict.grade == "good" for result in run.results.values())
    assert "Simulated data" in report
    titles = re.findall("<h3>(.*?)[:<]", report)
    assert {"t-SNE", "Q-Q plot", "Transport plan"} <= set(titles)
    with_signatures = sum(r.model.kind in ("lengths", "motifs") for r in run.results.values())
    assert titles.count("Signatures") == with_signatures


def test_in_the_demo_a_false_call_vanishes_and_a_tumour_survives():
    run = example_run(0)
    _, control, patient = (slide.title.split()[-1] for (slide,) in slides(run, SOLE).values())
    before, after = (calls_of(run).loc["new_kit", stage] for stage in ("before", "after"))
    assert before.at[control, "result"] != "below detection" == after.at[control, "result"]
    planted = float(run.project.sheet.at[patient, "simulated_tumour_fraction"])
    assert after.at[patient, "tumour_fraction"] == pytest.approx(planted, abs=0.02)


@pytest.mark.slow_unless(kind="motifs")
@pytest.mark.parametrize(
    ("kind", "method", "analysis"),
    [
        ("coverage", "dagip", "subclones"),
        ("motifs", "combat", "signatures"),
        ("lengths", "bnmf", "detection"),
    ],
)
def test_a_reopened_project_gives_the_same_downloads(kind, method, analysis):
    study = small_study(kind, 12, 8, population=Population(replicates=5))
    run = run_project(project_of(study_files(study), method))
    run.analyse(analysis)
    data, form = project_bytes(run), Form("input", coded_ids=True)
    assert made(project_from_bytes(data, "kept"), form) == made(run, form)
    with pytest.raises(InputError, match="'kept' is damaged"):
        project_from_bytes(data[: len(data) // 2], "kept")
    with pytest.raises(InputError, match="is a cfDNA Bridge project file"):
        cfdna_core.Model.from_bytes(data, "kept")


def test_the_weekly_path_as_a_project():
    fitted = example_run(0)
    new = fitted.project.parts[SOLE].uploads[1]
    files = {"model": InputFile("kit", made(fitted, Form(report=False))["model.cfdna"])}
    screening = run_project(Project({SOLE: ProjectPart((new,))}, files | fitted.project.files))
    found = made(screening)
    assert found["corrected/new_kit.csv"] == downloads(fitted)["corrected/new_kit.csv"]()
    assert {"qc.csv", "z_scores.csv", "copy_number.csv", "segments.csv"} <= set(found)
    assert b"Drift of new_kit" in found["report.html"]
    assert made(project_from_bytes(project_bytes(screening), "kept")) == found


@pytest.mark.slow
def test_codes_replace_every_id_in_the_report():
    files = made(example_run(0), Form(coded_ids=True))
    assert b"sim-" not in files["report.html"]
    key = pd.read_csv(io.BytesIO(files["id_codes.csv"]))
    assert key["code"].is_unique
    assert len(key) == 110
    assert re.search(rb"Genome of S\d{4}", files["report.html"])


@pytest.mark.parametrize("layout", ["input", "excel", "wig", "bed"])
def test_every_layout_reads_back(layout):
    study = small_study("coverage")
    files = [InputFile(f"{d}.csv", t.T.to_csv(sep=";").encode()) for d, t in study.tables.items()]
    run = run_project(project_of([*files, InputFile("sheet", csv_bytes(study.samples))], "combat"))
    written = {
        p: data
        for p, data in made(run, Form(layout, report=False)).items()
        if p.startswith("corrected/new")
    }
    back = cfdna_core.read_record([InputFile(*each) for each in written.items()])
    model, new = run.results[SOLE].model, study.tables["new"]
    expected = model.as_counts(new, "new") if layout in ("wig", "bed") else model.apply(new, "new")
    pd.testing.assert_frame_equal(
        back.table.set_axis(new.columns, axis=1), expected, check_names=False
    )
    if layout == "input":
        assert (back.layout.features_in_rows, back.layout.separator) == (True, ";")


@pytest.mark.slow
def test_hostile_names_stay_text_in_every_download():
    run = run_project(project_of(hostile_files("coverage"), "combat"))
    run.analyse_all(["copy_number", "detection"])
    for path, data in (
        made(run) | made(run, Form("excel", False)) | made(run, Form("bed", False))
    ).items():
        assert ".." not in path.split("/")
        if path.endswith(".csv"):
            cells = pd.read_csv(
                io.BytesIO(data), header=None, dtype=str, keep_default_na=False
            ).stack()
            assert not cells.str.match("[=@+]").any(), path
        elif path.endswith(".xlsx"):
            rows = openpyxl.load_workbook(io.BytesIO(data)).active.iter_rows()
            assert not any(cell.data_type == "f" for row in rows for cell in row)
        elif path.endswith(".html"):
            body = data.decode().partition("<body>")[2]
            assert "&lt;img" in body
            assert not re.search(r"(<|\\u003c)(img|b id)", body)
    ids = cfdna_core.read_profiles(
        InputFile("back.csv", next(iter(made(run, Form(report=False)).values())))
    ).index
    assert ids.equals(next(iter(run.results[SOLE].study.tables.values())).index)


def test_samples_that_lack_a_kind_are_named():
    project = EXAMPLES[-1].load()
    old, new = project.parts["motifs"].uploads
    fewer = Upload("new_kit", (InputFile("fewer.csv", csv_bytes(new.record.table[1:])),))
    project = replace(project, parts=project.parts | {"motifs": ProjectPart((old, fewer))})
    assert advice.lacking_kinds(project.studies) == ["1 sample without motifs: 'sim-new_kit-001'."]


def csv_in(files, path):
    return pd.read_csv(io.BytesIO(files[path]), dtype={"chromosome": str})


def rows_of(exhibit):
    """A table's cells, as the page and the report write them."""
    return rows_in(table_html(headed(exhibit.build()).reset_index()))


def rows_in(markup):
    rows = re.findall(r"<tr>(.*?)</tr>", markup, re.S)
    return [[html.unescape(cell) for cell in re.findall("<td>(.*?)</td>", row)] for row in rows]


def assert_reads(text, *values):
    """The text's first numbers are these values, rounded as far as it rounds them."""
    numbers = re.findall(r"(-?\d+(?:\.(\d+))?)(%?)", text)
    assert len(numbers) >= len(values), text
    for (number, decimals, percent), value in zip(numbers, values):
        half_a_digit = 0.5001 * 10 ** -len(decimals)
        assert float(number) == pytest.approx(value * (100 if percent else 1), abs=half_a_digit)


def titles_of(exhibit):
    notes = exhibit.build().layout.annotations
    return [note.text for note in notes if "correction" in note.text]


def kinds_of(number):
    """Each kind's label, with its own files and those of the whole run."""
    run, files = example_run(number), example_files(number)
    for label in run.results:
        yield label, {path.removeprefix(f"{label}/"): data for path, data in files.items()}


@pytest.mark.slow_unless(number=0)
@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_the_answers_verdict_titles_tables_csvs_and_report_agree(number):
    run = example_run(number)
    for label, files in kinds_of(number):
        result, report = run.results[label], files["report.html"].decode().partition("<body>")[2]
        scores = csv_in(files, "verdict_scores.csv").set_index(["domain", "stage"])
        shown = {each.key: each for each in statistics(result)}
        for title in ("Overview", "Transport plan"):
            shown |= on_tab(run, title, label=label)
        table = shown["scores"].build()
        assert all(row in rows_in(report) for row in rows_of(shown["scores"]))
        for (place, name), cell in cells_of(table):
            ends = [f"{name}_low", f"{name}_high"] if "(" in cell else [f"{name}_se"]
            columns = [name, *ends] if "(" in cell or "±" in cell else [name]
            assert_reads(cell, *scores.loc[place, columns])

        verdict = json.loads(files["run.json"])["results"][label]["verdict"]
        assert verdict == str(result.check.verdict).splitlines()
        for domain, finding in result.check.verdict.by_domain.items():
            before, after = (scores.loc[domain, stage] for stage in ("before", "after"))
            bias, biology, evidence = finding.details
            assert_reads(bias, *after[["bias_removed", "bias_removed_low", "bias_removed_high"]])
            assert_reads(biology.rpartition(" keeps ")[2], after["signal_kept"])
            assert all(line in html.unescape(report) for line in finding.details)
            titles = titles_of(shown[f"qq/{domain}"])
            for title, row in zip(titles, (before, after), strict=True):
                assert_reads(title, row["qq_error"])
                assert title in report
            if f"pairs/{domain}" in shown:
                shares = [row["pairing_accuracy"] for row in (before, after)]
                if "too alike for a sample to pick out its own twin" not in evidence:
                    assert_reads(evidence.rpartition(", and ")[2], *shares[::-1])
                for title, share in zip(titles_of(shown[f"pairs/{domain}"]), shares, strict=True):
                    found, pairs = map(int, re.findall(r"\d+", title))
                    assert found / pairs == pytest.approx(share)
                    assert f"on {pairs} replicate pairs" in evidence

        after = scores.xs("after", level="stage")
        for answer, name in zip(result.answers, ("bias_removed", "signal_kept")):
            row = after.loc[answer.domain or after.index[0]]
            assert_reads(answer.figure, row[name])
            # An interval whose ends read alike is left out.
            ends = answer.uncertainty.partition(":")[2] or answer.figure
            assert_reads(ends, row[f"{name}_low"])
            assert row[name] == pytest.approx(after[name].min(), abs=0.01)
        for answer in result.answers:
            assert f'<span class="figure">{answer.figure}</span> {answer.unit}' in report
            assert answer.small_print in html.unescape(report)


def cells_of(table):
    return [((place, name), x) for place, row in table.iterrows() for name, x in row.items() if x]


@pytest.mark.slow_unless(number=0)
@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_a_patient_reads_the_same_on_her_page_in_the_lists_and_in_the_csvs(number):
    run = example_run(number)
    for label, files in kinds_of(number):
        study = run.results[label].study
        listed = rows_in(files["report.html"].decode().partition("<body>")[2])
        assert set(pd.concat(study.tables.values()).index) <= {row[0] for row in listed if row}
        domain = study.sources[-1]
        sample = study.tables[domain].index[-1]
        shown = on_tab(run, "Patient", domain, sample, label=label)
        page = shown["result"].build()
        for position, stage in enumerate(("before", "after")):
            own = page[f"{stage}_correction"]
            rows = [row for row in listed if row[:3] == [sample, domain, stage]]
            path = "z_scores_before.csv" if stage == "before" else "z_scores.csv"
            z = csv_in(files, path).set_index("sample_id").drop(columns=["domain", "qc_status"])
            z = z.loc[sample]
            if "genome" not in shown:
                assert_reads(own["Furthest feature"].partition("z =")[2], z[z.abs().idxmax()])
                assert_reads(own.filter(like="beyond").item(), (z.abs() > 3).mean())
                assert any(own["Furthest feature"] in row for row in rows)
                continue
            calls = csv_in(files, "copy_number.csv").set_index(["sample_id", "stage"])
            calls = calls.loc[sample, stage]
            assert own["Result"] == calls["finding"] == rows[0][4]
            title = titles_of(shown["genome"])[position]
            if "smallest_fetal_fraction" in calls:
                assert "Detection limit" not in own
                assert_reads(own["Detection limit of a trisomy"], calls["smallest_fetal_fraction"])
                assert_reads(title.rpartition("(")[2], calls["smallest_fetal_fraction"])
            else:
                assert_reads(own["Detection limit"], calls["detection_limit"])
                assert_reads(title, calls["tumour_fraction"] or calls["detection_limit"])
            bars = shown["chromosomes"].build().data[position]
            assert list(bars.customdata) == pytest.approx(z[list(bars.x)].tolist(), rel=1e-4)
            assert_reads(" ".join(rows[1][3:]), *z[list(bars.x)][:22])


@pytest.mark.slow
def test_the_smallest_change_is_what_the_patients_results_say():
    tumours, pregnancies = (
        csv_in(example_files(number), "copy_number.csv").query(
            "stage == 'after' and domain.str.startswith('new')"
        )
        for number in (0, 1)
    )
    limit, fetal = (example_run(number).results[SOLE].answers[2] for number in (0, 1))
    # Each library has its own, by its depth.
    assert limit.value == pytest.approx(tumours["detection_limit"].median(), rel=0.1)
    threshold = float(limit.uncertainty.removeprefix("Calling threshold: ").partition("%")[0]) / 100
    assert threshold == pytest.approx(tumours["calling_threshold"].median(), abs=0.001)
    assert fetal.value == pytest.approx(pregnancies["smallest_fetal_fraction"].median(), rel=0.1)
