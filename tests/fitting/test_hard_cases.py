"""Cohorts in which a correction, a verdict or QC could mislead."""

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared, small_study

import cfdna_core
from cfdna_core import InputError, Population, Site, simulate


def pancreatic(*names):
    return [
        pd.read_csv(SHARED / "coverage-pancreatic" / f"{name}.csv", index_col=0) for name in names
    ]


def test_one_donors_tumour_is_never_taken_for_a_protocol_or_saved():
    study = small_study("coverage", old=Site(30, 0, 0), new=Site(0, 1, 0))
    patient = study.tables["new"].to_numpy()
    draws = pd.DataFrame(
        np.random.default_rng(0).poisson(patient.repeat(10, axis=0)), columns=study.bins.index
    )
    tables, sheet = study.tables | {"new": draws}, pd.DataFrame({"donor": "one"}, draws.index)
    model = cfdna_core.fit(tables, samples=sheet)
    assert "1 donor" in model.uncorrected["new"]
    assert model.verdict.grade == "caution"
    np.testing.assert_array_equal(*model.corrector.centres.values())
    assert model.calibration.qc_domains == list(model.calibration.centre) == ["old"]
    with pytest.raises(InputError, match="1 donor"):
        cfdna_core.fit(tables, method="combat", samples=sheet)


def test_an_override_never_gets_a_good_verdict():
    study = small_study("coverage", old=Site(30, 0, 0), new=Site(1, 29))
    model = cfdna_core.fit(
        study.tables, method="factor_transport", samples=study.samples, confounded="override"
    )
    assert model.verdict.grade != "good"
    assert "overridden" in str(model.verdict)


def test_a_one_sample_domain_does_not_stop_the_others():
    study = small_study("coverage", old=Site(10, 0, 0), new=Site(10), lone=Site(1))
    model = cfdna_core.Model.from_bytes(cfdna_core.fit(study.tables).to_bytes(), "kit")
    assert list(model.uncorrected) == ["lone"]


def test_the_default_reference_has_controls():
    study = small_study("real", sick=Site(0, 10), old=Site(20, 0, 0), new=Site(10))
    assert cfdna_core.fit(study.tables, samples=study.samples, confounded="keep").reference == "old"


@pytest.mark.parametrize("with_y", [True, False])
def test_mothers_listed_as_female_do_not_cost_the_fetal_fraction(with_y):
    population = Population(pregnancies=True, fetal_fraction=(0.08, 0.12))
    study = simulate("coverage", {"old": Site(60, 0, 0), "new": Site(60, 0, 0)}, population)
    columns = [name for name in study.bins.index if with_y or not name.startswith("chrY")]
    boys = study.tables["new"].loc[study.samples["fetal_sex"] == "male", columns]
    tables = {"old": study.tables["old"][columns], "new": boys}
    model = cfdna_core.fit(
        tables, method="factor_transport", samples=study.samples[[]].assign(sex="F")
    )
    before, after = (
        t.filter(like="chrX").mean(axis=None)
        for t in (model.prepare(boys), model.apply(boys, "new"))
    )
    assert after == pytest.approx(before, abs=0.002)


@pytest.mark.parametrize(
    "scale", [lambda t: t / 2e5, lambda t: t.div(t.sum(axis=1), axis=0)], ids=["depth", "shares"]
)
def test_low_values_are_still_coverage(scale):
    tables = {domain: scale(table) for domain, table in small_study("coverage").tables.items()}
    assert cfdna_core.fit(tables, method="none").kind == "coverage"


@pytest.mark.parametrize("method", ["auto", "factor_transport", "dagip", "combat"])
def test_a_reference_of_identical_rows_does_not_crash(method):
    old, new = small_study("positive", 16, 0).tables.values()
    model = cfdna_core.fit({"old": old * 0 + old.iloc[0], "new": new}, method=method)
    assert np.isfinite(cfdna_core.Model.from_bytes(model.to_bytes(), "kit").apply(new, "new")).all(
        axis=None
    )


def test_qc_does_not_pass_rubbish():
    study = small_study("lengths", 30, 0)
    model, new = cfdna_core.fit(study.tables, method="none"), study.tables["new"]
    flat, gappy = new * 0 + 10_000, new.copy()
    gappy.iloc[:, 100:130] = np.nan
    assert not model.qc(flat, "new")["passed"].any()
    assert model.qc(gappy, "new")["finding"].str.startswith("incomplete").all()


def test_z_scores_never_borrow_another_protocols_spread():
    study = small_study(
        "positive", population=Population(case_replicates=10), old=Site(20, 10, 0), new=Site(0, 10)
    )
    model = cfdna_core.fit(study.tables, method="factor_transport", samples=study.samples)
    with pytest.raises(InputError, match="spread"):
        model.z_scores(study.tables["new"], "new")


@needs_shared
def test_real_tumours_pass_qc_and_real_noise_does_not():
    table, sheet = pancreatic("coverage", "samples")
    low, high = table[sheet["tumour_fraction"] < 0.03], table[sheet["tumour_fraction"] >= 0.03]
    model = cfdna_core.fit({"lab": low}, method="none")
    assert model.qc(high, "lab")["passed"].mean() >= 0.95
    other_protocol = (low * np.random.default_rng(0).lognormal(0, 0.03, low.shape[1])).round()
    assert model.qc(other_protocol, "lab")["passed"].mean() <= 0.1
