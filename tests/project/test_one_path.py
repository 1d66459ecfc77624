"""A patient gets the same numbers wherever they are shown, in the study and next week."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared, on_tab, result_of, saved

import cfdna_core
from cfdna_core import Population, Project, Site, downloads, run_project, simulate
from cfdna_core.cli import main
from cfdna_core.frontend import SOLE, slides
from cfdna_core.methods import METHODS
from cfdna_core.methods.base import Candidate, Fitted, Method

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


@pytest.mark.slow
def test_a_patient_has_one_result_everywhere_with_subclones_on_and_off_again(tmp_path):
    tables, sheet = study()
    for name, table in (tables | {"sheet": sheet}).items():
        table.to_csv(tmp_path / f"{name}.csv")
    paths = {SOLE: {domain: tmp_path / f"{domain}.csv" for domain in tables}}
    run = run_project(Project.from_paths(paths, samples=tmp_path / "sheet.csv"))
    (tmp_path / "kit.cfdna").write_bytes(downloads(run)["model.cfdna"]())
    model = cfdna_core.load_model(tmp_path / "kit.cfdna")
    patients = tables["new"][sheet["condition"][tables["new"].index] != "control"]
    patients.to_csv(tmp_path / "week.csv")
    week = run_project(
        Project.from_paths({SOLE: {"new": tmp_path / "week.csv"}}, model=tmp_path / "kit.cfdna")
    )

    fractions = []
    for step, analysis in enumerate([None, "subclones", "copy_number"]):
        subclones, out = analysis == "subclones", tmp_path / str(step)
        scores = model.score(patients, "new", subclones=subclones)
        expected = scores.tables["copy_number"]
        fractions.append(expected["tumour_fraction"])
        arguments = ["apply", tmp_path / "kit.cfdna", tmp_path / "week.csv", "--domain", "new"]
        arguments += ["--out", out / "corrected.csv", "--readouts", out]
        assert main([*map(str, arguments), *(["--subclones"] if subclones else [])]) == 0
        applied = {path.name: path.read_bytes for path in out.iterdir()}

        for each in (run, week):
            if analysis:
                each.analyse(analysis)
            for sample in patients.index:
                figures = {
                    key: x.build() for key, x in on_tab(each, "Patient", "new", sample).items()
                }
                fraction = figures["tumour_fraction"].data[0].x[-1]
                assert fraction == pytest.approx(expected.at[sample, "tumour_fraction"], rel=1e-5)
                z = scores.dosage.at("chromosome").loc[sample]
                np.testing.assert_allclose(figures["chromosomes"].data[-1].customdata, z, rtol=1e-5)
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
            *_, (slide,) = slides(run, SOLE).values()
            said = f"tumour fraction {expected.at[slide.title.split()[-1], 'tumour_fraction']:.1%}"
            assert f"After: {said}" in slide.caption
            assert said in slide.build().layout.annotations[1].text
    assert (fractions[1] - fractions[0]).abs().max() > 0.02  # the switch matters here


@pytest.mark.parametrize("kind", ["lengths", "positive"])
def test_other_kinds_have_one_result_too(kind):
    simulation = simulate(kind, {"old": Site(20, 5, bias=0), "new": Site(20, 5)})
    result = result_of(simulation.tables, simulation.samples)
    inside = result.readouts()["new"].tables
    outside = saved(result.model).score(simulation.tables["new"], "new").tables
    assert inside.keys() == outside.keys()
    for name in inside:
        del outside[name]["model"]  # only a saved one has a checksum
        # A case has taught the model one thing, the signal of the cancer score.
        taught = ["case_score", "along_cases", "positive"]
        ours, theirs = (
            x[name][20:].drop(columns=taught, errors="ignore") for x in (inside, outside)
        )
        pd.testing.assert_frame_equal(ours, theirs)
    # A control is left out of her own baseline, so she stands further from it.
    own, as_new = (each["z_scores"][:20].select_dtypes("number") for each in (inside, outside))
    assert own.std(axis=None) > as_new.std(axis=None)


@needs_shared
def test_real_patients_get_the_same_calls_in_the_study_and_next_week():
    table, sheet = (
        pd.read_csv(SHARED / "coverage-pancreatic" / f"{name}.csv", index_col=0)
        for name in ("coverage", "samples")
    )
    is_control = sheet.groupby("donor")["tumour_fraction"].transform("max") < 0.03
    sheet = sheet[["donor"]].assign(condition=np.where(is_control, "control", "cancer"))
    result, patients = result_of({"lab": table}, sheet), ~is_control[table.index].to_numpy()
    inside = result.readouts()["lab"].tables["copy_number"][patients]
    outside = saved(result.model).score(table[patients], "lab").tables["copy_number"]
    pd.testing.assert_frame_equal(inside, outside.drop(columns="model"), rtol=1e-5)


def test_a_run_fits_once_per_fold(monkeypatch):
    fits = []

    def counting(method):
        return replace(method, fit=lambda *given: fits.append(method.name) or method.fit(*given))

    for method in [method for method in METHODS.values() if method.corrects]:
        monkeypatch.setitem(METHODS, method.name, counting(method))
    simulation = simulate("coverage", {"old": Site(80, 10, bias=0), "new": Site(80, 10)})
    result = result_of(simulation.tables, simulation.samples)
    assert result.model.verdict.grade == "good" and result.model.to_bytes()
    result.readouts()
    assert len(fits) == 5 + 2  # on everybody: with and without the effects of age and sex


def test_a_method_that_won_on_some_folds_is_judged_on_others(monkeypatch):
    tables, learned_from = simulate("positive").tables, []

    def register(name, share, place):
        """A method that removes this share of the offset, and that `auto` tries early."""

        def fit(training, settings):
            source, reference = map(training.space.to_free, training.comparable("new"))
            learned_from.append((name, source.round(6).tobytes()))
            return Fitted({"new": {"shift": share * (reference.mean(0) - source.mean(0))}})

        def apply(arrays, values, space):
            return space.kind.shift(values, arrays["shift"])

        method = Method(name, "", fit, apply, candidates=(Candidate(place),))
        monkeypatch.setitem(METHODS, name, method)

    def folds_of_the_winner():
        learned_from.clear()
        model = cfdna_core.fit(tables)
        assert model.method == "whole" and model.verdict.grade == "good"
        return {rows for name, rows in learned_from if name == "whole"}

    register("whole", 1.0, place=2)
    by_default = folds_of_the_winner()
    register("part", 0.3, place=1)
    assert len(folds_of_the_winner() - by_default) >= 2
