from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import pytest
from planted import median_shift
from scipy import stats
from sklearn import metrics

from cfdna_core.data.study import make_study
from cfdna_core.errors import Cancelled, InputError
from cfdna_core.evaluation.detection import participants
from cfdna_core.evaluation.detection.participants import BOTH_DOMAINS, ONE_DOMAIN, TRANSFER
from cfdna_core.evaluation.detection.reweighting import matching_weights
from cfdna_core.evaluation.detection.trials import available_schemes, detect
from cfdna_core.numerics import roc
from cfdna_core.progress import Progress

LINEAR = ["logistic regression"]


def study_of(old=(40, 40), new=(40, 40), *, effect=0.06, features=30, seed=0, **columns):
    """(controls, cases) per domain. The new protocol's bias mimics the disease."""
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
    return make_study(tables, kind="positive", samples=sheet)


def run(study, refit=median_shift, classifiers=LINEAR, **options):
    return detect({"scores": study}, {"scores": refit}, classifiers=classifiers, **options)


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
    result = run(study_of(), classifiers=["logistic regression", "random forest", "SVM"], folds=3)
    assert result.schemes == (BOTH_DOMAINS, TRANSFER)
    alarms = result.false_positives.set_index(["domain", "treatment"]).sort_index()
    assert (alarms.loc["old", "value"] <= 0.05).all()
    assert (alarms.loc[("new", "uncorrected"), "value"] > 0.6).all()
    assert (alarms.loc[("new", "corrected"), "value"] < 0.25).all()
    assert (alarms.loc[("new", "corrected"), "cases_found"] > 25).all()
    assert (result.metrics["low"] <= result.metrics["high"]).all()
    gains = result.metrics.query("metric == 'AUROC gain' and treatment == 'corrected'")
    assert gains.set_index(["scheme", "classifier"]).at[(BOTH_DOMAINS, LINEAR[0]), "low"] > 0


def test_without_a_true_effect_only_the_pooled_uncorrected_auroc_is_fooled():
    results = [
        run(study_of((60, 12), (12, 60), effect=0, features=200, seed=seed), schemes=[BOTH_DOMAINS])
        for seed in range(4)
    ]
    pooled = aurocs(pd.concat(result.metrics for result in results), "treatment")
    within = aurocs(pd.concat(result.by_domain for result in results), "treatment")
    assert pooled["uncorrected"].mean() > 0.75
    np.testing.assert_allclose(within.groupby("treatment").mean(), 0.5, atol=0.08)


def test_the_correction_is_refitted_once_per_fold_and_never_sees_half_a_donor():
    seen = []

    def spy(study):
        seen.append(pd.concat(study.samples.values()))
        return median_shift(study)

    run(study_of(donor=np.arange(160) % 80), spy, ["logistic regression", "SVM"], folds=4)
    assert len(seen) == 4
    assert all((rows["donor"].value_counts() == 2).all() for rows in seen)
    assert (pd.concat(seen).index.value_counts() == 3).all()


def test_schemes_follow_the_data():
    assert available_schemes({"k": study_of()}) == [ONE_DOMAIN, BOTH_DOMAINS, TRANSFER]
    assert available_schemes({"k": study_of(old=(40, 0))}) == [ONE_DOMAIN]
    result = run(study_of(new=(40, 0)))
    assert result.schemes == (ONE_DOMAIN,)
    assert set(result.false_positives["domain"]) == {"old", "new"}
    single = aurocs(
        detect({"k": study_of(new=(0, 0))}, {}, classifiers=LINEAR).metrics, "treatment"
    )
    assert single.index.tolist() == ["uncorrected"] and single.iloc[0] > 0.9


def test_a_narrow_kind_is_not_drowned_and_samples_that_lack_one_are_named():
    narrow = study_of(new=(0, 0), effect=0.25, features=3)
    wide = study_of(new=(0, 0), effect=0, features=1500, seed=1).subset({"old": np.arange(80) > 1})
    wide = replace(
        wide, tables={"old": wide.tables["old"][::-1]}, samples={"old": wide.samples["old"][::-1]}
    )
    result = detect({"noise": wide, "signal": narrow}, {}, folds=2)
    assert result.kinds == ("noise + signal", "noise", "signal")
    assert result.notes == ("Left out of 'old' for lack of noise: 'old0', 'old1'.",)
    found = aurocs(result.metrics, "kinds")
    assert found["noise + signal"].min() > 0.95 and found["noise"].max() < 0.7


def test_a_large_study_is_thinned_but_keeps_its_few_cases(monkeypatch):
    monkeypatch.setattr(participants, "MAX_SAMPLES", 100)
    result = run(study_of((300, 12), (300, 0)), schemes=[ONE_DOMAIN])
    scored = result.scores.query("treatment == 'corrected'")
    assert len(scored) == 100 and scored["is_case"].sum() == 12
    assert "100 of the 612 samples" in result.notes[0]


def test_cases_of_one_run_are_still_split():
    runs = [*(np.arange(40) // 5), *["cases"] * 20]
    assert aurocs(run(study_of((40, 20), (0, 0), run=runs)).metrics, "treatment").iloc[0] > 0.9


def test_the_seed_fixes_the_result_and_cancel_stops_it():
    options = {"classifiers": ["random forest"], "folds": 2}
    study, cancel = study_of(new=(0, 0)), Event()
    pd.testing.assert_frame_equal(run(study, **options).metrics, run(study, **options).metrics)
    with pytest.raises(Cancelled):
        run(study, progress=Progress(lambda *_: cancel.set(), cancel))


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
        (study_of(), {"classifiers": ["oracle"]}, "'oracle'.*'SVM'"),
        (study_of(old=(20, 0)), {"schemes": [TRANSFER]}, "'cross-study transfer' is not available"),
        (study_of(), {"folds": 1}, "folds"),
    ],
)
def test_refusals(study, options, message):
    with pytest.raises(InputError, match=message):
        run(study, **options)
