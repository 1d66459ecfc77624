"""The transport-plan heatmap shows the plan that the method used, where there is one."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from support import result_of, small_study

from cfdna_core import Population
from cfdna_core.fitting import views
from cfdna_core.plots.mixing import transport_plans


def fit(study, method, covariates=None, **settings):
    return result_of(study.tables, study.samples, method, settings=settings, covariates=covariates)


def test_the_used_plan_has_its_own_distance_and_the_right_names_after_screening():
    study = small_study("positive", 21, 0)
    for table in study.tables.values():
        table.iloc[3] *= np.random.default_rng(0).uniform(0.1, 10, table.shape[1])
    result = fit(study, "dagip", as_published=True, epochs=2, distance="manhattan", covariates=[])
    assert len(result.model.set_aside) == 2
    old, new = (table.drop(table.index[3]) for table in study.tables.values())
    cost = cdist(new, old, "cityblock") ** 2
    rows, columns = linear_sum_assignment(cost)
    before, after = result.views.plans("new").values()
    assert before.is_used and not after.is_used
    assert before.mass.idxmax(axis=1).to_dict() == dict(zip(new.index[rows], old.index[columns]))
    assert before.distance == pytest.approx(np.sqrt(cost[rows, columns].mean()))


@pytest.mark.parametrize(
    ("method", "used"),
    [("dagip", [False, True]), ("mapping_transport", [False, True]), ("combat", [False, False])],
)
def test_the_distance_falls_and_only_a_methods_own_plan_is_called_so(method, used):
    plans = fit(small_study("positive"), method).views.plans("new")
    assert [plan.is_used for plan in plans.values()] == used
    assert plans["after"].distance < plans["before"].distance
    np.testing.assert_allclose(plans["after"].mass.sum(axis=1), 1, rtol=1e-5)


def test_a_part_of_a_large_plan_keeps_its_conditions_twins_and_partners(monkeypatch):
    monkeypatch.setattr(views, "MOST_IN_PLAN", 14)
    study = small_study("positive", 20, 8, population=Population(replicates=10))
    plans = fit(study, "dagip", match_conditions=True).views.plans("new")
    plan, specimen = plans["after"], study.samples["specimen"]
    assert plan.mass.shape == (14, 14)
    assert plan.conditions[0].tolist() == ["cancer"] * 4 + ["control"] * 10
    rows, columns = np.nonzero(plan.mass)
    assert len(rows) == 14 and (plan.conditions[0][rows] == plan.conditions[1][columns]).all()
    own, theirs = (specimen[ids[at]].tolist() for ids, at in zip(plan.mass.axes, plan.twins))
    assert own == theirs != []

    figure = transport_plans(plans, "new", "old", "#0072B2")
    hover = [trace for trace in figure.data if trace.type == "heatmap"][1].text[0][columns[0]]
    assert hover == f"{plan.mass.index[0]} (cancer) → {plan.mass.columns[columns[0]]} (cancer)"
    assert {"cancer", "control"} < {trace.name for trace in figure.data}
