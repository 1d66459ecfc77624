"""Cross-validation that a researcher can publish: Bridge, the folds to download, and Detection."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from support import SHARED, needs_shared, small_study

import cfdna_core
from cfdna_app.examples import EXAMPLES
from cfdna_core import Bridge, InputError, Site
from cfdna_core.evaluation.detection.trials import detect


def pooled(study):
    X = pd.concat(table.assign(domain=name) for name, table in study.tables.items())
    return X, (study.samples.loc[X.index, "condition"] != "control").to_numpy(int)


def detector(*steps):
    return make_pipeline(*steps, StandardScaler(), LogisticRegression(C=0.1))


def real_controls(seed, sizes=(100, 100)):
    """Forty of the second study's are called cases."""
    folder = SHARED / "nucleosome-two-studies"
    condition = pd.read_csv(folder / "samples.csv", index_col=0)["condition"]
    tables = {x: pd.read_csv(folder / f"{x}.csv", index_col=0) for x in ("delfi", "lucas")}
    tables = {
        name: table[condition[table.index] == "control"].sample(size, random_state=seed)
        for (name, table), size in zip(tables.items(), sizes)
    }
    sheet = pd.DataFrame({"condition": "control"}, pd.concat(tables.values()).index)
    sheet.loc[tables["lucas"].index[:40]] = "cancer"
    return tables, sheet


# scikit-learn's other checks pass arrays, which cannot say which column is the domain.
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
        "check_valid_tag_types",
        "check_transformers_unfitted",
    ],
)
def test_bridge_passes_scikit_learns_checks(check):
    getattr(estimator_checks, check)("Bridge", Bridge())


def test_bridge_gives_what_fit_gives_in_the_order_and_under_the_names_that_came():
    study = small_study("positive", 12, 5)
    X, y = pooled(study)
    bridge = clone(Bridge("old", method="center_scale")).fit(X, y)
    model = cfdna_core.fit(
        study.tables, "old", "center_scale", samples=study.samples[["condition"]]
    )
    expected = pd.concat(model.apply(table, name) for name, table in study.tables.items())
    drawn = X.sample(frac=1, replace=True, random_state=0)
    found = bridge.transform(drawn)
    pd.testing.assert_frame_equal(found, expected.loc[drawn.index], check_names=False)
    assert list(bridge.get_feature_names_out()) == list(found)
    assert list(bridge.feature_names_in_) == list(X)
    with pytest.raises(InputError, match="no domain 'third'"):
        bridge.transform(X.assign(domain="third"))
    with pytest.raises(InputError, match="No value of y is 'healthy'"):
        Bridge(control="healthy").fit(X, y)


def test_a_grid_search_sets_its_parameters():
    X, y = pooled(small_study("positive", 15, 6))
    grid = [
        {"bridge__method": ["none", "combat"]},
        {"bridge__method": ["factor_transport"], "bridge__settings__factors": [0, 1]},
    ]
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(detector(Bridge("old")), grid, cv=folds, error_score="raise").fit(X, y)
    assert search.best_estimator_[0].model_.method == search.best_params_["bridge__method"]


@needs_shared
@pytest.mark.slow
def test_random_labels_are_found_in_the_corrected_table_but_not_through_bridge_or_the_folds(
    tmp_path,
):
    tables, sheet = real_controls(0, (150, 100))
    X = pd.concat(table.copy().assign(domain=name) for name, table in tables.items())
    y, is_lab = (sheet["condition"] == "cancer").to_numpy(int), (X["domain"] == "lucas").to_numpy()
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, is_lab + y))

    def auc(pipeline, table):
        scores = cross_val_predict(pipeline, table, y, cv=folds, method="decision_function")
        return roc_auc_score(y[is_lab], scores[is_lab])

    bridge = Bridge("delfi", method="factor_transport")
    leaky, honest = auc(detector(), bridge.fit_transform(X, y)), auc(detector(bridge), X)
    assert honest < 0.62 < leaky  # two standard errors above chance

    for name, table in (tables | {"sheet": sheet}).items():
        table.to_csv(tmp_path / f"{name}.csv")
    paths = {name: tmp_path / f"{name}.csv" for name in tables}
    project = cfdna_core.Project.from_paths({"x": paths}, samples=tmp_path / "sheet.csv")
    run, scores = cfdna_core.run_project(project), np.zeros(len(y))
    run.analyse("folds")
    for number in range(1, 6):
        data = cfdna_core.downloads(run)[f"fold_{number}.csv"]()
        table = pd.read_csv(io.BytesIO(data), index_col=["domain", "sample_id"])
        held = table.pop("held_out").to_numpy()
        scores[held] += detector().fit(table[~held], y[~held]).decision_function(table[held])
    assert scores.all() and roc_auc_score(y[is_lab], scores[is_lab]) < 0.62


@needs_shared
@pytest.mark.slow
def test_with_random_labels_the_headline_covers_a_half_and_names_the_confounding():
    covered = 0
    for seed in range(10):
        tables, sheet = real_controls(seed)
        model = cfdna_core.fit(tables, method="factor_transport", samples=sheet)
        found = detect({"x": model.screened}, {"x": model.recipe.refit}, classifiers=[])
        covered += found.headline["low"] < 0.5 < found.headline["high"]
        assert "confounded" in found.notes[-1]
    assert covered >= 9


def test_the_headline_is_the_auroc_within_each_domain_and_each_condition_has_a_curve():
    study = small_study("real", old=Site(15, 12, 0), new=Site(20, 6))
    sheet = study.samples.copy()
    sheet.loc[study.tables["old"].index[-5:], "condition"] = "lung"
    model = cfdna_core.fit(study.tables, method="combat", samples=sheet)
    found = detect({"x": model.screened}, {"x": model.recipe.refit}, classifiers=[])
    scores = found.scores.query("scheme == @found.headline.scheme and treatment == 'corrected'")
    aurocs = [roc_auc_score(own["is_case"], own["score"]) for _, own in scores.groupby("domain")]
    assert found.headline["value"] == pytest.approx(np.average(aurocs, weights=[6, 12]))
    curves = found.by_condition.groupby("condition")
    assert curves["cases"].first().to_dict() == {"all cases": 18, "cancer": 13, "lung": 5}
    for _, curve in curves:
        area = np.trapezoid(curve["sensitivity"], curve["false_positive_rate"])
        assert area == pytest.approx(curve["value"].iloc[0])


@pytest.mark.slow
def test_several_kinds_have_a_joint_score():
    run = cfdna_core.run_project(next(x for x in EXAMPLES if x.name == "four_kinds").load())
    run.analyse("joint_score")
    table = run.found["joint_score"][""]["joint_score"]
    np.testing.assert_allclose(table["case_score"], table.filter(like="score_of_").mean(axis=1))
    condition = pd.concat(run.results["lengths"].study.samples)["condition"]
    positive = table["positive"].groupby(condition.to_numpy()).mean()
    assert positive["control"] <= 0.05 and positive["cancer"] > 0.5
