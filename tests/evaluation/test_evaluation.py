import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from support import SHARED, error, needs_shared, small_study

import cfdna_core
from cfdna_core import Population, Site, make_study, simulate
from cfdna_core.evaluation import two_sample
from cfdna_core.evaluation.pairs import pairing
from cfdna_core.evaluation.qq import FeatureRanks, is_too_similar, qq
from cfdna_core.frontend import KINDS
from cfdna_core.methods import METHODS, methods_for
from cfdna_core.methods.base import Fitted, Method

RNG = np.random.default_rng
IS_SOURCE, ALONE = np.arange(70) < 30, np.arange(70)


def test_ks_equals_scipy_with_ties():
    values = (RNG(0).normal(size=(70, 50)) + 0.4 * IS_SOURCE[:, None]).round(1)
    expected, ranks = ks_2samp(values[:30], values[30:]), FeatureRanks(values)
    np.testing.assert_allclose(ranks.statistics(IS_SOURCE), expected.statistic)
    np.testing.assert_allclose(
        ranks.sorted_p_values(IS_SOURCE), np.sort(expected.pvalue), atol=0.035
    )


def test_auc_equals_scikit_learn():
    scores = RNG(0).integers(0, 5, 70)
    assert two_sample.auc(scores, IS_SOURCE) == pytest.approx(roc_auc_score(IS_SOURCE, scores))


def test_the_classifier_equals_refitting_without_each_group():
    values, group = RNG(0).normal(size=(70, 5)), ALONE // 2
    found = two_sample.held_out_classifier(values @ values.T, group) @ IS_SOURCE
    gamma = 1 / (2 * np.median(((values[:, None] - values) ** 2).sum(axis=2)))
    model = KernelRidge(two_sample.RIDGE, kernel="rbf", gamma=gamma).fit(values[2:], IS_SOURCE[2:])
    np.testing.assert_allclose(found[:2], model.predict(values[:2]), atol=1e-8)


def test_scores_are_unbiased():
    aucs, offsets = [], []
    for seed in range(100):
        values = RNG(seed).normal(size=(70, 40))
        aucs.append(two_sample.domain_auc(values @ values.T, IS_SOURCE, ALONE))
        values[IS_SOURCE] += 0.25
        offsets.append(
            two_sample.squared_offset(values @ values.T, IS_SOURCE, ALONE, np.ones((1, 70)))
        )
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.03)
    assert np.mean(offsets) == pytest.approx(40 * 0.25**2, rel=0.1)


def test_the_qq_band_holds_chance_and_shows_both_faults():
    values = RNG(0).normal(size=(70, 400))
    fair, biased = (
        qq(v, IS_SOURCE, ALONE, 100, RNG(1)) for v in (values, values + IS_SOURCE[:, None] / 2)
    )
    values[IS_SOURCE] += values[~IS_SOURCE].mean(axis=0) - values[IS_SOURCE].mean(axis=0)
    assert fair.error < 0.03 < 0.2 < biased.error
    assert not is_too_similar([fair])
    assert is_too_similar([qq(values, IS_SOURCE, ALONE, 100, RNG(1))])


def test_pairing_counts_mutual_nearest_neighbours():
    people = RNG(0).normal(size=(12, 30))
    assert pairing(people + 0.01, people).r2 == pytest.approx(1, abs=0.001)
    assert list(pairing(people[[1, 0, *range(2, 12)]], people).found) == [False] * 2 + [True] * 10


@pytest.mark.parametrize(
    ("apply", "headline"),
    [
        (lambda a, values, s: values * np.exp(0.1 * np.sin(1e6 * values)), "biology lost"),
        (lambda a, values, s: np.tile(a["mean"], (len(values), 1)), "over-corrected, biology lost"),
    ],
    ids=["noise", "mean"],
)
@pytest.mark.parametrize("kind", ["coverage", "positive"])
def test_destructive_methods_get_a_bad_verdict(monkeypatch, kind, apply, headline):
    def fit(training, settings):
        return Fitted({"new": {"mean": training.comparable("new")[1].mean(axis=0)}})

    monkeypatch.setitem(METHODS, "vandal", Method("vandal", "", fit, apply))
    verdict = cfdna_core.fit(small_study(kind, 30, 0).tables, method="vandal").verdict
    assert verdict.grade == "bad"
    assert headline in verdict.headline


def test_the_verdict_names_its_evidence():
    paired = small_study("coverage", 30, population=Population(replicates=12))
    verdict = cfdna_core.fit(paired.tables, samples=paired.samples).verdict
    assert verdict.grade == "good"
    assert "Checked on 12 replicate pairs" in str(verdict)
    unpaired = str(cfdna_core.fit(paired.tables).verdict)
    assert "Indirect evidence only" in unpaired
    assert "comparable people" in unpaired
    assert cfdna_core.fit(paired.tables, method="none").verdict.headline.startswith(
        "Bias unchanged"
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["coverage", "lengths"])
def test_no_method_invents_a_case_control_effect(kind):
    tables = []
    for seed in range(3):
        study = small_study(kind, 80, 0, seed)
        labels = ["control"] * 60 + ["case"] * 20 + ["control"] * 25 + ["case"] * 55
        sheet = pd.DataFrame({"condition": labels}, study.samples.index)
        tables.append(cfdna_core.compare(study.tables, samples=sheet)["case_auc"])
    means = pd.concat(tables, axis=1).mean(axis=1)
    assert {method.name for method in methods_for(kind)} - set(means.index) <= {"nmf"}
    assert (means - 0.5).abs().max() < 0.12


def test_compare_shows_what_rescaling_costs():
    study = simulate(
        "coverage", {"old": Site(40, 10, 0), "new": Site(40, 10)}, Population(replicates=10)
    )
    table = cfdna_core.compare(
        study.tables, samples=study.samples, methods=["none", "auto", "combat"]
    )
    assert table.loc["none", ["bias_removed", "signal_kept"]].tolist() == pytest.approx([0, 1])
    assert table.loc["auto", "bias_removed"] > 0.85
    assert table.loc["auto", "signal_kept"] == pytest.approx(1, abs=0.02)
    assert table.loc["combat", "signal_kept"] < 0.8
    assert table.loc["auto", "pair_r2"] > table.loc["none", "pair_r2"]
    assert (table.filter(like="_se").loc["combat"] >= 0).all()


@pytest.mark.slow_unless(kind="coverage")
@pytest.mark.parametrize("kind", KINDS)
def test_auto_corrects_from_fifteen_samples_and_says_why(kind):
    study = small_study(kind, old=Site(15, 0, 0), new=Site(15, 15))
    model, new, truth = (
        cfdna_core.fit(study.tables, samples=study.samples, kind=kind),
        study.tables["new"],
        study.truth["new"][15:],
    )
    assert "held-out" in model.reason
    assert error(model.apply(new, "new"), truth) < 0.65 * error(model.prepare(new), truth)


@pytest.mark.parametrize(
    ("size", "method"), [(2, "none"), (4, "factor_transport"), (10, "factor_transport")]
)
def test_auto_tells_a_small_cohort_so(size, method):
    model = cfdna_core.fit(small_study("coverage", size, 0).tables)
    assert model.method == method
    assert model.settings.get("factors", 0) == 0
    assert ("too small" if size > 2 else "cannot show a bias") in model.reason
    assert (model.verdict.by_domain["new"].bias == "unchecked") == (size < 8)


def test_auto_leaves_an_unbiased_domain_alone_beside_a_biased_one():
    study = small_study("positive", seed=1, old=Site(30, 0, 0), same=Site(30, 0, 0), new=Site(30))
    model = cfdna_core.fit(study.tables)
    assert list(model.uncorrected) == ["same"]
    assert [f.bias for f in model.verdict.by_domain.values()] in (
        ["absent", "removed"],
        ["absent", "reduced"],
    )


def halves_left_alone(controls, samples=None, tries=20, kind=None):
    choices = []
    for seed in range(tries):
        shuffled, half = controls.sample(frac=1, random_state=seed), len(controls) // 2
        choices.append(
            cfdna_core.fit(
                {"a": shuffled[:half], "b": shuffled[half:]}, samples=samples, kind=kind
            ).method
        )
    return choices.count("none") / tries


@pytest.mark.slow_unless(kind="real")
@pytest.mark.parametrize("kind", KINDS)
def test_auto_leaves_random_halves_alone(kind):
    assert halves_left_alone(small_study(kind, only=Site(60)).tables["only"], kind=kind) >= 0.9


@needs_shared
@pytest.mark.parametrize(
    ("folder", "file", "query"),
    [
        ("nucleosome-two-studies", "delfi", "domain == 'delfi' and condition != 'cancer'"),
        ("lengths-seven-sites", "lengths", "domain == 'COCOS Trial (Netherlands)'"),
        ("motifs-three-sources", "motifs", "domain == 'Denmark'"),
        ("coverage-pancreatic", "coverage", "tumour_fraction < 0.03"),
    ],
)
def test_auto_leaves_halves_of_real_controls_alone(folder, file, query):
    table, sheet = (
        pd.read_csv(SHARED / folder / f"{name}.csv", index_col=0) for name in (file, "samples")
    )
    assert halves_left_alone(table.loc[sheet.query(query).index], sheet.filter(["donor"])) >= 0.9


def test_a_large_study_is_checked_on_a_stated_subset():
    study = small_study("real", 700, 0, population=Population(replicates=20))
    model = cfdna_core.fit(study.tables, method="combat", samples=study.samples)
    assert "at most 300 controls" in str(model.verdict)
    assert "20 replicate pairs" in str(model.verdict)
    assert len(make_study(study.tables).tables["new"]) == 700
