"""The cancer score: its cut-off, what it gives away, and how it travels between real studies."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import SHARED, needs_shared, small_study

import cfdna_core
from cfdna_core import InputError, Model, Population, Site
from cfdna_core.project.result import StudyResult
from cfdna_core.report.record import fit_sentences
from cfdna_core.scoring.cancer_score import FEWEST_FOR_CUT_OFF, cut_off


def reloaded(model):
    return Model.from_bytes(model.to_bytes(), "kit")


@pytest.mark.parametrize("count", [FEWEST_FOR_CUT_OFF, 10, 18, 19, 20, 39, 40, 200])
def test_one_further_control_in_twenty_exceeds_the_cut_off(count):
    from scipy.stats import norm

    draws = np.random.default_rng(count).normal(size=(1500, count))
    assert 0.025 < norm.sf([cut_off(row, count) for row in draws]).mean() < 0.055


@pytest.mark.parametrize(
    ("kind", "method"),
    [("coverage", "auto"), ("lengths", "bnmf"), ("motifs", "combat"), ("real", "none")],
)
def test_every_kind_and_method_has_it_and_saves_no_square_matrix(kind, method):
    study = small_study(kind, old=Site(20, 10, 0), new=Site(40, 10))
    tables = {"old": study.tables["old"], "new": study.tables["new"][:20]}
    model = reloaded(cfdna_core.fit(tables, method=method, samples=study.samples))
    scores = model.scores(study.tables["new"][20:], "new")
    parts = scores["along_cases"] + scores["unlike_controls"]
    np.testing.assert_allclose(scores["case_score"], parts)
    assert roc_auc_score(np.arange(30) >= 20, scores["case_score"].fillna(-99)) > 0.8
    assert scores["positive"][:20].sum() <= 4
    assert len(model.calibration.cancer_score.ruler.directions) <= 12


def test_it_takes_cases_from_five_people():
    study = small_study("real", old=Site(12, 6, 0), new=Site(12, 0))
    sheet = study.samples.assign(donor=study.samples.index)
    cases = sheet.index[sheet["condition"] != "control"]
    sheet.loc[cases[:2], "donor"] = "one"
    assert cfdna_core.fit(study.tables, samples=sheet).calibration.cancer_score
    sheet.loc[cases[:3], "donor"] = "one"
    with pytest.raises(InputError, match="cases from 5 people"):
        cfdna_core.fit(study.tables, samples=sheet).scores(study.tables["new"], "new")


def test_a_sample_that_fails_qc_has_none():
    study = small_study("lengths", 20, 8)
    model, table = (
        cfdna_core.fit(study.tables, samples=study.samples),
        study.tables["new"][:3].copy(),
    )
    table.iloc[0] = (table.iloc[0] / 2000).round()
    assert model.qc(table, "new")["status"].tolist() == ["fail", "pass", "pass"]
    scores = model.scores(table, "new")
    assert scores[["case_score", "positive"]].isna().sum(axis=1).tolist() == [2, 0, 0]


def test_a_domain_without_controls_gets_no_call_until_it_has_some():
    sites = {"old": Site(20, 10, 0), "new": Site(0, 10), "third": Site(30, 10)}
    study = small_study("positive", population=Population(case_replicates=10), **sites)
    old, new, third = study.tables.values()
    model = reloaded(cfdna_core.fit({"old": old, "new": new}, samples=study.samples))
    scores = model.scores(new, "new")
    assert scores["case_score"].notna().all() and scores["positive"].isna().all()
    wider = reloaded(model.with_domain(third[:15], "third", study.samples))
    calls = wider.scores(third[15:], "third")["positive"]
    assert calls[:15].sum() <= 3 and calls[15:].sum() >= 5


def test_many_draws_of_a_few_controls_set_no_cut_off():
    study = small_study("real", old=Site(20, 6, 0), new=Site(20, 0))
    sheet = study.samples.assign(donor=study.samples.index)
    sheet.loc[study.tables["new"].index, "donor"] = list("abcd") * 5
    scores = cfdna_core.fit(study.tables, samples=sheet).scores(study.tables["new"], "new")
    assert scores["positive"].isna().all()


def test_an_overridden_domain_neither_teaches_nor_gets_a_score():
    study = small_study("real", old=Site(20, 6, 0), new=Site(0, 20))
    model = cfdna_core.fit(study.tables, samples=study.samples, confounded="override")
    alone = cfdna_core.fit({"old": study.tables["old"]}, samples=study.samples)
    ours, theirs = (x.calibration.cancer_score.signal for x in (model, alone))
    assert ours @ theirs > 0.99
    assert model.score(study.tables["new"], "new").cancer is None
    assert "confounding was overridden" in " ".join(fit_sentences(StudyResult(model)))


@needs_shared
@pytest.mark.parametrize("gaps", ["150", "167", 0.01, 0.1])
def test_missing_cells_make_no_real_control_positive(gaps):
    sheet = cfdna_core.read_sheet(SHARED / "lengths-seven-sites/samples.csv")
    table = cfdna_core.read_profiles(SHARED / "lengths-seven-sites/lengths.csv")
    domains = cfdna_core.split_by_domain(table, sheet)
    controls = domains["COCOS Trial (Netherlands)"].table
    tables = {"a": controls[:100], "b": domains["INCAP (Guatemala City, Guatemala)"]}
    sheet = sheet[["condition"]]
    model = cfdna_core.fit(tables, method="none", samples=sheet, control="No Known Liver Disease")
    whole = controls[100:]
    if isinstance(gaps, str):
        gappy = whole.assign(**{gaps: np.nan})
    else:
        gappy = whole.mask(np.random.default_rng(0).random(whole.shape) < gaps)
    before, after = (model.scores(each, "a") for each in (whole, gappy))
    assert after["case_score"].isna().equals(model.qc(gappy, "a")["status"] == "fail")
    assert after["positive"].sum() <= before["positive"].sum() + 1
    assert (after["case_score"] - before["case_score"]).abs().median() < 0.5


def test_one_large_tumour_cannot_be_read_from_the_signal():
    study = small_study("real", old=Site(20, 5, 0), new=Site(20, 0))
    old = study.tables["old"].copy()
    own = np.random.default_rng(0).normal(size=old.shape[1]) * old.std().to_numpy()
    old.iloc[-1] += 100 * own
    model = cfdna_core.fit(study.tables | {"old": old}, samples=study.samples)
    score = model.calibration.cancer_score
    hers = score.ruler.whitened(own[None])[0]
    assert score.signal @ hers / np.linalg.norm(hers) < 0.55  # one of five equals has 0.45


@pytest.mark.parametrize("seed", range(3))
def test_the_studys_own_cases_are_held_out(seed):
    """Controls that are called cases would otherwise lie far along their own mean."""
    study = small_study("coverage", 30, 0, seed=seed)
    sheet, labelled = study.samples.copy(), study.tables["new"].index[:8]
    sheet.loc[labelled, "condition"] = "cancer"
    model = cfdna_core.fit(study.tables, method="factor_transport", samples=sheet)
    held_out = StudyResult(model).readouts()["new"].cancer.loc[labelled, "along_cases"]
    seen = model.scores(study.tables["new"].loc[labelled], "new")["along_cases"]
    assert held_out.mean() < 3 / np.sqrt(len(labelled))  # three standard errors
    assert seen.mean() > held_out.mean() + 1


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("reference", "lab"), [("delfi", "lucas"), ("lucas", "delfi")])
def test_it_finds_another_studys_cancers_from_that_studys_controls_alone(reference, lab, seed):
    folder = SHARED / "nucleosome-two-studies"
    sheet = cfdna_core.read_sheet(folder / "samples.csv")[["condition"]]
    known, own = (pd.read_csv(folder / f"{name}.csv", index_col=0) for name in (reference, lab))
    is_case = sheet["condition"][own.index] != "control"
    seen = own[~is_case].sample(frac=0.6, random_state=seed)
    model = reloaded(cfdna_core.fit({"known": known, "lab": seen}, samples=sheet))
    scores = model.scores(own.drop(seen.index), "lab")
    is_case = is_case[scores.index]
    assert roc_auc_score(is_case, scores["case_score"].fillna(-99)) > 0.7
    assert scores["positive"][~is_case].mean() < 0.13  # 5%, and three errors of 63 controls
