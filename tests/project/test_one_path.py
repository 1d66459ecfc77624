"""A patient gets the same numbers wherever they are shown, in the study and next week."""

import io
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared

import cfdna_core
from cfdna_core import Population, Project, Site, downloads, run_project, simulate
from cfdna_core.cli import main
from cfdna_core.correction.corrector import Recipe
from cfdna_core.fitting import auto
from cfdna_core.project.project import SOLE
from cfdna_core.report import tabs

NUMBERS = ["tumour_fraction", "detection_limit", "ploidy", "genome_altered"]


@cache
def study():
    """Tumours in which half of the altered arms are carried by a subclone only."""
    sites = {"old": Site(24, 4, bias=0), "new": Site(24, 6)}
    simulation = simulate("coverage", sites, Population(tumour_fraction=(0.3, 0.5)), seed=2)
    fraction = simulation.samples[["tumour_fraction"]].to_numpy()
    dose = fraction * (simulation.copy_number / 2 - 1)
    is_subclonal = pd.factorize(simulation.bins["arm"])[0] % 2 == 0
    diluted = (1 + dose * np.where(is_subclonal, 0.45, 1)) / (1 + dose)
    return {
        d: (t * diluted.loc[t.index]).round() for d, t in simulation.tables.items()
    }, simulation.samples


def table_in(files, name, **where):
    table = pd.read_csv(io.BytesIO(files[name]()), dtype={"chromosome": str})
    for column, value in where.items():
        table = table[table.pop(column) == value] if column in table else table
    return table.set_index("sample_id")


def figures(exhibits):
    return {exhibit.key: exhibit.build() for exhibit in exhibits}


def test_a_patient_has_one_result_everywhere_with_subclones_on_and_off_again(tmp_path):
    tables, sheet = study()
    for name, table in (tables | {"sheet": sheet}).items():
        table.to_csv(tmp_path / f"{name}.csv")
    paths = {SOLE: {domain: tmp_path / f"{domain}.csv" for domain in tables}}
    run = run_project(Project.from_paths(paths, samples=tmp_path / "sheet.csv"))
    (tmp_path / "kit.cfdna").write_bytes(downloads(run)["model.cfdna"]())
    saved = cfdna_core.load_model(tmp_path / "kit.cfdna")
    patients = tables["new"][sheet["condition"][tables["new"].index] != "control"]
    patients.to_csv(tmp_path / "week.csv")
    week = run_project(
        Project.from_paths({SOLE: {"new": tmp_path / "week.csv"}}, model=tmp_path / "kit.cfdna")
    )

    fractions = []
    for step, analysis in enumerate([None, "subclones", "copy_number"]):
        subclones, out = analysis == "subclones", tmp_path / str(step)
        expected = saved.score(patients, "new", subclones=subclones).calls.summary()
        fractions.append(expected["tumour_fraction"])
        arguments = ["apply", tmp_path / "kit.cfdna", tmp_path / "week.csv", "--domain", "new"]
        arguments += ["--out", out / "corrected.csv", "--readouts", out]
        assert main([*map(str, arguments), *(["--subclones"] if subclones else [])]) == 0
        applied = {path.name: path.read_bytes for path in out.iterdir()}

        for each in (run, week):
            if analysis:
                each.analyse(analysis)
            for sample in patients.index:
                shown = figures(tabs.patient_exhibits(each, SOLE, "new", sample))
                fraction = shown["tumour_fraction"].data[0].x[-1]
                assert fraction == pytest.approx(expected.at[sample, "tumour_fraction"], rel=1e-5)
                z = saved.z_scores(patients.loc[[sample]], "new").iloc[0]
                np.testing.assert_allclose(shown["chromosomes"].data[-1].customdata, z, rtol=1e-5)
            if not analysis:
                continue
            files = downloads(each)
            for name in ("copy_number.csv", "z_scores.csv", "segments.csv"):
                found = table_in(files, name, domain="new", stage="after").loc[patients.index]
                command = table_in(applied, name).drop(columns="model")  # a study has no checksum
                pd.testing.assert_frame_equal(
                    found[command.columns], command, rtol=1e-5, check_dtype=False
                )
            listed = table_in(files, "copy_number.csv", domain="new", stage="after")
            assert ("genome_subclonal" in listed) == subclones
            np.testing.assert_allclose(
                listed.loc[patients.index, NUMBERS], expected[NUMBERS], rtol=1e-5
            )
            report = files["report.html"]().decode()
            for sample, result in expected["finding"].items():
                cells = [sample, "new", *(["after"] if each is run else []), "pass", result]
                assert " ".join(f"<td>{cell}</td>" for cell in cells) in " ".join(report.split())

        if analysis:
            *_, (slide,) = tabs.slides(run, SOLE).values()
            said = f"tumour fraction {expected.at[slide.title.split()[-1], 'tumour_fraction']:.1%}"
            assert f"After: {said}" in slide.caption
            assert said in slide.build().layout.annotations[1].text
    assert (fractions[1] - fractions[0]).abs().max() > 0.02  # the switch matters here


@pytest.mark.parametrize("kind", ["lengths", "positive"])
def test_other_kinds_have_one_result_too(kind):
    simulation = simulate(kind, {"old": Site(20, 5, bias=0), "new": Site(20, 5)})
    model = cfdna_core.fit(simulation.tables, samples=simulation.samples)
    new = simulation.tables["new"]
    inside = model.score_study("new", np.ones(len(new), bool)).tables
    outside = cfdna_core.Model.from_bytes(model.to_bytes(), "kit").score(new, "new").tables
    assert inside.keys() == outside.keys()
    for name in inside:
        del outside[name]["model"]  # only a saved one has a checksum
        pd.testing.assert_frame_equal(inside[name][20:], outside[name][20:])
    # A control is left out of her own baseline, so she stands further from it.
    own, saved = (each["z_scores"][:20].select_dtypes("number") for each in (inside, outside))
    assert own.std(axis=None) > saved.std(axis=None)


@needs_shared
def test_real_patients_get_the_same_calls_in_the_study_and_next_week():
    table, sheet = (
        pd.read_csv(SHARED / "coverage-pancreatic" / f"{name}.csv", index_col=0)
        for name in ("coverage", "samples")
    )
    is_control = sheet.groupby("donor")["tumour_fraction"].transform("max") < 0.03
    sheet = sheet[["donor"]].assign(condition=np.where(is_control, "control", "cancer"))
    model = cfdna_core.fit({"lab": table}, samples=sheet)
    patients = ~is_control[table.index].to_numpy()
    inside = model.score_study("lab", np.ones(len(table), bool)).calls.summary()[patients]
    saved = cfdna_core.Model.from_bytes(model.to_bytes(), "kit")
    outside = saved.score(table[patients], "lab").calls.summary()
    pd.testing.assert_frame_equal(inside, outside, rtol=1e-5)


def test_a_run_fits_once_per_fold(monkeypatch):
    fits, real = [], Recipe._fit
    monkeypatch.setattr(Recipe, "_fit", lambda *a, **k: fits.append(1) or real(*a, **k))
    simulation = simulate("coverage", {"old": Site(80, 10, bias=0), "new": Site(80, 10)})
    model = cfdna_core.fit(simulation.tables, samples=simulation.samples)
    assert model.verdict.grade == "good" and model.to_bytes()
    model.score_study("new", np.ones(90, bool))
    assert len(fits) == 5 + 2  # on everybody: with and without the effects of age and sex


def test_a_method_that_won_on_some_folds_is_judged_on_others(monkeypatch):
    monkeypatch.setattr(auto, "_is_unbeatable", lambda evidence: False)
    simulation = simulate("positive")
    by_default = cfdna_core.fit(simulation.tables)
    monkeypatch.setattr(auto, "_clearly_better", lambda rival, leader: True)
    assert cfdna_core.fit(simulation.tables).fits.seed != by_default.fits.seed
