from threading import Event

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics
from support import run_of_kinds

from cfdna_core import Cancelled, InputError, make_study
from cfdna_core.evaluation.detection import participants
from cfdna_core.evaluation.detection.participants import BOTH_DOMAINS, ONE_DOMAIN, TRANSFER
from cfdna_core.evaluation.detection.reweighting import matching_weights
from cfdna_core.evaluation.detection.trials import available_schemes, detect
from cfdna_core.frontend import watched
from cfdna_core.methods import METHODS
from cfdna_core.methods.base import Fitted, Method
from cfdna_core.numerics import roc

LINEAR = ["logistic regression"]


def simulated(old=(40, 40), new=(40, 40), *, effect=0.06, features=30, seed=0, **columns):
    """Tables and a sheet, from (controls, cases) per domain. The new bias mimics the disease."""
    rng, tables, conditions = np.random.default_rng(seed), {}, []
    direction = rng.choice([-1, 1], features)
    for domain, sizes, bias in (("old", old, 0), ("new", new, 0.12)):
        if sum(sizes):
            is_case = np.repeat([0, 1], sizes)
            free = rng.normal(0, 0.1, (len(is_case), features))
            free += (bias + effect * is_case[:, None]) * direction
            ids = [f"{domain}{n}" for n in range(len(is_case))]
            tables[domain] = pd.DataFrame(np.exp(free), ids).add_prefix("site_")
            conditions.append(pd.Series(np.where(is_case, "cancer", "control"), ids))
    sheet = pd.concat(conditions).to_frame("condition").assign(**columns)
    return tables, sheet


def study_of(*sizes, **options):
    tables, sheet = simulated(*sizes, **options)
    return make_study(tables, kind="positive", samples=sheet)


@pytest.fixture(autouse=True)
def fits(monkeypatch):
    """Registers the simplest method, which makes the controls' medians agree. The list gets the
    profiles that each of its fits was given."""
    seen = []

    def fit(training, settings):
        seen.append(np.vstack([cohort.values for cohort in training.cohorts.values()]))
        medians = {
            d: [np.median(x, axis=0) for x in training.comparable(d)] for d in training.matches
        }
        return Fitted({d: {"factor": theirs / own} for d, (own, theirs) in medians.items()})

    def apply(arrays, values, space):
        return values * arrays["factor"]

    monkeypatch.setitem(METHODS, "median_shift", Method("median_shift", "", fit, apply))
    return seen


def detected(tables, sheet):
    return detected_in({"scores": tables}, sheet)


def detected_in(kinds, sheet):
    has_sources = any(len(tables) > 1 for tables in kinds.values())
    run = run_of_kinds(kinds, sheet, "median_shift" if has_sources else "none", "positive")
    run.analyse("detection")
    return run.detection


def with_options(study, **options):
    """For what no public function takes."""
    refits = {"scores": lambda study: lambda table, domain: table}
    return detect({"scores": study}, refits, **{"classifiers": LINEAR} | options)


def linear(table):
    return table[table["classifier"].isin(LINEAR)]


def aurocs(table, *by):
    return table.query("metric == 'AUROC'").set_index(list(by))["value"]


def test_metrics_equal_scikit_learns_with_ties_and_weights():
    rng = np.random.default_rng(0)
    is_case = rng.random(150) < 0.4
    scores, draws = (rng.normal(size=150) + is_case).round(1), roc.resamples(np.arange(150) // 2, 0)
    assert (draws[:, ::2] == draws[:, 1::2]).all()
    found = np.array(list(roc.metrics(scores, is_case, draws).values()))
    for row in range(4):
        weights = {"sample_weight": draws[row]}
        fallout, recall, _ = metrics.roc_curve(is_case, scores, drop_intermediate=False, **weights)
        expected = [
            metrics.roc_auc_score(is_case, scores, **weights),
            metrics.average_precision_score(is_case, scores, **weights),
            metrics.matthews_corrcoef(is_case, scores > 0, **weights),
            recall[fallout <= 0.05].max(),
        ]
        np.testing.assert_allclose(found[:, row], expected)
    assert metrics.auc(*roc.curve(scores, is_case).to_numpy().T) == pytest.approx(found[0, 0])


def test_a_resample_without_cases_or_controls_has_no_sensitivity_or_auroc():
    is_case = np.arange(6) < 3
    found = roc.metrics(np.arange(6.0), is_case, np.array([is_case, ~is_case], float))
    assert np.isnan([found["AUROC"], found["sensitivity at 95% specificity"]]).all()
    assert np.isnan(roc.auc(np.arange(3.0), is_case[:3]))


def test_no_false_positive_in_forty_still_has_an_upper_limit():
    z = stats.norm.ppf(0.975)
    expected = {"value": 0, "low": 0, "high": z**2 / (40 + z**2)}
    assert roc.wilson(0, 40) == pytest.approx(expected)


def test_kernel_mean_matching_recovers_the_density_ratio():
    rng = np.random.default_rng(0)
    source, target = rng.normal(0, 1, (500, 1)), rng.normal(0.5, 0.7, (500, 1))
    weights = matching_weights(source, target)
    ratio = (stats.norm.pdf(source, 0.5, 0.7) / stats.norm.pdf(source))[:, 0]
    assert np.corrcoef(weights, ratio)[0, 1] > 0.9
    assert np.average(source[:, 0], weights=weights) == pytest.approx(target.mean(), abs=0.05)


def test_correction_removes_the_old_detectors_false_positives():
    result = detected(*simulated())
    assert result.schemes == (BOTH_DOMAINS, TRANSFER)
    alarms = result.false_positives.set_index(["domain", "treatment"]).sort_index()
    assert (alarms.loc["old", "value"] <= 0.05).all()
    uncorrected = alarms.loc["new", "uncorrected"].set_index("classifier")["value"]
    assert uncorrected.pop("cancer score") < 0.15  # which centres on the domain's own controls
    assert (uncorrected > 0.6).all()
    assert (alarms.loc[("new", "corrected"), "value"] < 0.25).all()
    assert (alarms.loc[("new", "corrected"), "cases_found"] > 25).all()
    assert (result.metrics["low"] <= result.metrics["high"]).all()
    gains = result.metrics.query("metric == 'AUROC gain' and treatment == 'corrected'")
    assert gains.set_index(["scheme", "classifier"]).at[(BOTH_DOMAINS, LINEAR[0]), "low"] > 0


@pytest.mark.slow
def test_without_a_true_effect_only_the_pooled_uncorrected_auroc_is_fooled():
    results = [
        detected(*simulated((60, 12), (12, 60), effect=0, features=200, seed=seed))
        for seed in range(4)
    ]
    pooled, within = (
        aurocs(linear(pd.concat(tables)), "scheme", "treatment")[BOTH_DOMAINS]
        for tables in zip(*((result.metrics, result.by_domain) for result in results))
    )
    assert pooled["uncorrected"].mean() > 0.75
    np.testing.assert_allclose(within.groupby("treatment").mean(), 0.5, atol=0.08)


def test_the_correction_is_refitted_once_per_fold_and_never_sees_half_a_donor(fits):
    tables, sheet = simulated(donor=np.arange(160) % 80)
    run = run_of_kinds(
        {"scores": tables}, sheet, "median_shift", "positive", trust=list(sheet.index)
    )
    fits.clear()
    run.analyse("detection")
    profiles = np.sort(pd.concat(tables.values()))  # a method has its own order of features
    seen = [sheet.iloc[cdist(np.sort(values), profiles).argmin(axis=1)] for values in fits]
    assert len(seen) == 5
    assert all((rows["donor"].value_counts() == 2).all() for rows in seen)
    assert (pd.concat(seen).index.value_counts() == 4).all()


@pytest.mark.slow
def test_schemes_follow_the_data():
    assert available_schemes({"k": study_of()}) == [ONE_DOMAIN, BOTH_DOMAINS, TRANSFER]
    assert available_schemes({"k": study_of(old=(40, 0))}) == [ONE_DOMAIN]
    result = detected(*simulated(new=(40, 0)))
    assert result.schemes == (ONE_DOMAIN,)
    assert set(result.false_positives["domain"]) == {"old", "new"}
    single = aurocs(linear(detected(*simulated(new=(0, 0))).metrics), "treatment")
    assert single.index.tolist() == ["uncorrected"] and single.iloc[0] > 0.9


@pytest.mark.slow
def test_a_narrow_kind_is_not_drowned_and_samples_that_lack_one_are_named():
    narrow, sheet = simulated(new=(0, 0), effect=0.25, features=3)
    wide = simulated(new=(0, 0), effect=0, features=1500, seed=1)[0]["old"]
    result = detected_in({"noise": {"old": wide[2:][::-1]}, "signal": narrow}, sheet)
    assert result.kinds == ("noise + signal", "noise", "signal")
    assert result.notes == ("Left out of 'old' for lack of noise: 'old0', 'old1'.",)
    found = aurocs(result.metrics, "kinds")
    assert found["noise + signal"].min() > 0.95 and found["noise"].max() < 0.7


@pytest.mark.slow
def test_a_large_study_is_thinned_but_keeps_its_few_cases(monkeypatch):
    monkeypatch.setattr(participants, "MAX_SAMPLES", 100)
    result = detected(*simulated((300, 12), (300, 0)))
    scored = linear(result.scores).query("treatment == 'corrected' and scheme == @ONE_DOMAIN")
    assert len(scored) == 100 and scored["is_case"].sum() == 12
    assert "100 of the 612 samples" in result.notes[0]


def test_cases_of_one_run_are_still_split():
    runs = [*(np.arange(40) // 5), *["cases"] * 20]
    assert (
        aurocs(linear(detected(*simulated((40, 20), (0, 0), run=runs)).metrics), "treatment").iloc[
            0
        ]
        > 0.9
    )


@pytest.mark.slow
def test_the_seed_fixes_the_result():
    one, other = (detected(*simulated(new=(0, 0))).metrics for _ in range(2))
    assert "random forest" in set(one["classifier"])
    pd.testing.assert_frame_equal(one, other)


def test_cancel_stops_it():
    cancel = Event()
    with pytest.raises(Cancelled), watched(lambda *_: cancel.set(), cancel):
        with_options(study_of(new=(0, 0)))


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        (study_of((20, 1), (20, 2)), {}, "3 cases and 40 controls"),
        (study_of(condition=""), {}, "'condition' column"),
        (
            study_of((9, 9), (0, 0), donor=[*range(9), *[9] * 9], specimen=[*range(9), *[9] * 9]),
            {},
            "one donor",
        ),
    ],
)
def test_refusals(study, options, message):
    with pytest.raises(InputError, match=message):
        with_options(study, **options)
