"""The methods' numerics, against closed forms, other libraries and planted truths."""

from threading import Event

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import iqr
from support import error, small_study

import cfdna_core
from cfdna_core import Population, Site, simulate
from cfdna_core.frontend import KINDS
from cfdna_core.methods.combat import posterior
from cfdna_core.methods.dagip.targets import barycentres
from cfdna_core.methods.robust_pca import low_rank_part
from cfdna_core.numerics.transport import DISTANCES, block_plan, exact_plan

RNG = np.random.default_rng


def error_left(study, method, seen, **options):
    """On unseen samples, as a share of the error before correction."""
    new, truth = study.tables["new"], study.truth["new"][seen:]
    model = cfdna_core.fit(
        study.tables | {"new": new[:seen]}, "old", method, samples=study.samples, **options
    )
    return error(model.apply(new, "new"), truth) / error(model.prepare(new), truth)


@pytest.mark.slow_unless(kind="coverage")
@pytest.mark.parametrize(
    "method", ["center_scale", "combat", "dagip", "factor_transport", "mapping_transport"]
)
@pytest.mark.parametrize("kind", KINDS)
def test_most_of_a_planted_bias_goes_on_unseen_samples(method, kind):
    study = small_study(kind, old=Site(60, 0, 0), new=Site(80))
    assert error_left(study, method, 60, kind=kind) < 0.65


def test_center_scale_matches_medians_and_iqrs():
    old, new = small_study("real", cases=0).tables.values()
    out = cfdna_core.fit({"old": old, "new": new}, method="center_scale").apply(new, "new")
    np.testing.assert_allclose(out.median(), old.median(), atol=1e-12)
    np.testing.assert_allclose(iqr(out, axis=0), iqr(old, axis=0))


def test_combat_beats_the_plain_estimates_under_its_own_priors():
    rng = RNG(0)
    shift, variance = rng.normal(1, 0.2, 3000), 30 / rng.gamma(21, size=3000)
    sample = rng.normal(shift, np.sqrt(variance), (12, 3000))
    found_shift, found_variance = posterior(sample)
    assert np.std(found_shift - shift) < 0.75 * np.std(sample.mean(axis=0) - shift)
    assert np.std(found_variance - variance) < 0.75 * np.std(sample.var(axis=0, ddof=1) - variance)
    assert found_shift.mean() == pytest.approx(1, abs=0.02)


def test_the_plan_equals_scipys_assignment_and_refuses_nan():
    cost = RNG(0).random((30, 30))
    assert (exact_plan(cost) * cost).sum() == pytest.approx(
        cost[linear_sum_assignment(cost)].mean()
    )
    cost[0, 0] = np.nan
    with pytest.raises(FloatingPointError):
        exact_plan(cost)


def test_blocks_never_mix():
    rows, columns = np.array([0, 1, 0, 1, 2]), np.array([1, 1, 0, 1])
    plan = block_plan(RNG(0).random((5, 4)), rows, columns)
    assert not plan[rows[:, None] != columns].any()
    np.testing.assert_allclose(plan.sum(axis=1), [1, 1, 1, 1, 0])


def test_barycentres_keep_the_references_spread():
    source, reference = RNG(0).normal(size=(20, 50)), RNG(1).normal(size=(90, 50))
    np.testing.assert_allclose(
        DISTANCES["euclidean"](source, reference), cdist(source, reference) ** 2
    )
    mapped = barycentres(20 * exact_plan(cdist(source, reference)), reference)
    assert (iqr(mapped, axis=0) ** 2).sum() == pytest.approx((iqr(reference, axis=0) ** 2).sum())


@pytest.mark.parametrize("distance", DISTANCES)
def test_dagip_learns_more_than_a_shift_with_every_distance(distance):
    study = small_study("coverage", old=Site(80, 0, 0), new=Site(100))
    shift = error_left(study, "factor_transport", 80, factors=0)
    assert error_left(study, "dagip", 80, distance=distance) < 0.9 * shift


@pytest.mark.slow_unless(kind="positive")
@pytest.mark.parametrize("bias", [0, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_dagip_does_not_overfit_fifteen_samples(kind, bias):
    manifold, dagip, shifted = KINDS[kind], [], []
    for seed in range(10):
        study = small_study(
            kind, seed=seed, old=Site(15 if seed % 2 else 60, 0, 0), new=Site(45, 0, bias)
        )
        model = cfdna_core.fit(
            study.tables | {"new": study.tables["new"][:15]}, "old", "dagip", kind=kind
        )
        old, new = (model.prepare(table) for table in study.tables.values())
        old_median, new_median = (
            manifold.to_free(t.median().to_numpy(), 1e-9) for t in (old, new[:15])
        )
        plain = model.prepare(new * 0 + manifold.shift(new.to_numpy(), old_median - new_median))
        dagip.append(error(model.apply(new, "new"), study.truth["new"][15:]))
        shifted.append(error(plain, study.truth["new"][15:]))
    assert np.mean(dagip) <= 1.05 * np.mean(shifted)
    # In one cohort, either estimate can be the lucky one.
    assert max(np.divide(dagip, shifted)) <= 1.35


def test_dagip_reports_every_term_and_matches_conditions_on_request():
    study = small_study("positive", cases=8, population=Population(replicates=5))
    plain, matched = (
        cfdna_core.fit(study.tables, "old", "dagip", samples=study.samples, match_conditions=choice)
        for choice in (False, True)
    )
    rows, plain, matched = matched.screened, plain.diagnostics, matched.diagnostics
    losses = plain["losses"]["new"]
    assert list(losses) == ["transport", "regularisation", "univariate", "l2"]
    assert (losses > 0).all(axis=None)
    assert losses["transport"].iloc[-1] < losses["transport"].iloc[0]
    assert plain["plans"]["new"].shape == (20, 20)
    plan = matched["plans"]["new"].to_numpy()
    assert plan[np.ix_(rows.is_case("new"), rows.is_case("old"))].sum() == pytest.approx(8 / 28)
    np.testing.assert_allclose(plan[rows.pairs("new")], [1 / 28] * 5)


def test_minibatch_transport_agrees_with_the_exact_plan():
    study = small_study("coverage", old=Site(300, 0, 0), new=Site(300))
    new, truth = study.tables["new"], study.truth["new"]
    models = [cfdna_core.fit(study.tables, "old", "dagip", plan_size=size) for size in (100, 300)]
    assert error(*(model.apply(new, "new") for model in models)) < 0.05 * error(
        models[0].prepare(new), truth
    )


@pytest.mark.parametrize("method", ["factor_transport", "dagip"])
def test_a_chromosome_gain_and_a_tumour_come_through(method):
    study = simulate("coverage", {"old": Site(50, 0, 0), "new": Site(50, 20)})
    model, new = (
        cfdna_core.fit(study.tables, "old", method, samples=study.samples),
        study.tables["new"],
    )
    gained = new.columns.str.startswith("chr19:")
    change = (model.apply(new * (1 + 0.02 * gained), "new") / model.apply(new, "new")).to_numpy()
    assert change[:, gained].mean() / change[:, ~gained].mean() == pytest.approx(1.02, abs=0.0004)
    tumours = study.truth["new"][50:]
    assert error(model.apply(new, "new"), tumours) < 0.2 * error(model.prepare(new), tumours)


def test_factor_transport_is_the_gaussian_map_on_a_planted_direction():
    rng, direction = RNG(0), np.ones(40) / np.sqrt(40)
    old, new = (
        pd.DataFrame(rng.normal(0, s, (900, 1)) * direction + rng.normal(0, 0.01, (900, 40)))
        for s in (1, 3)
    )
    new = new.add_prefix("f") + 5
    model = cfdna_core.fit(
        {"old": old.add_prefix("f"), "new": new}, method="factor_transport", rescale="no"
    )
    probes = pd.DataFrame([5 + 0 * direction, 5 + direction], columns=new.columns)
    assert model.apply(probes, "new").diff().iloc[1] @ direction == pytest.approx(1 / 3, abs=0.05)


@pytest.mark.parametrize("method", ["factor_transport", "mapping_transport"])
def test_replicate_pairs_are_worth_more_than_unpaired_controls(method):
    errors = {0: [], 15: []}
    for seed in range(4):
        for pairs, found in errors.items():
            study = small_study(
                "positive",
                seed=seed,
                population=Population(pairs),
                old=Site(15, 0, 0, 20),
                new=Site(45, 0, 1, 20),
            )
            found.append(error_left(study, method, 15))
    assert np.mean(errors[15]) < 0.8 * np.mean(errors[0])
    assert max(errors[15]) < 0.8 * max(errors[0])


def test_pairs_of_tumours_correct_a_domain_without_controls():
    study = small_study(
        "coverage", population=Population(case_replicates=12), old=Site(10, 12, 0), new=Site(0, 30)
    )
    assert error_left(study, "factor_transport", 12) < 0.35


def test_mapping_transport_returns_nobody_elses_profile():
    study = simulate("coverage", {"old": Site(10, 0, 0), "new": Site(10)})
    model = cfdna_core.fit(study.tables, "old", "mapping_transport")
    out, old = (model.apply(study.tables[d], d).filter(regex=r"chr\d") for d in ("new", "old"))
    assert cdist(out, old).min() > 0.7 * np.partition(cdist(old, old), 1)[:, 1].min()


def test_robust_pca_separates_planted_low_rank_from_sparse():
    rng = RNG(0)
    low_rank = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 200))
    spoiled = low_rank + 10 * (rng.random(low_rank.shape) < 0.05)
    assert np.linalg.norm(low_rank_part(spoiled) - low_rank) < 0.01 * np.linalg.norm(low_rank)


def test_robust_pca_keeps_a_small_trisomy():
    study = simulate("coverage", {"old": Site(40, 0, 0), "new": Site(40)})
    model, new = cfdna_core.fit(study.tables, "old", "robust_pca"), study.tables["new"]
    gained = new.columns.str.startswith("chr21:")
    change = (model.apply(new * (1 + 0.02 * gained), "new") / model.apply(new, "new")).to_numpy()
    assert change[:, gained].mean() == pytest.approx(1.02, abs=0.002)


@pytest.mark.parametrize(
    ("columns", "left"),
    [(["sex"], []), (["specimen"], []), ([], ["X", "Y"])],
    ids=["sex", "pairs", "neither"],
)
def test_x_and_y_are_corrected_only_from_pairs_or_matched_sex(columns, left):
    study = simulate(
        "coverage", {"old": Site(40, 0, 0), "new": Site(40)}, Population(replicates=20)
    )
    sheet, new = study.samples, study.tables["new"]
    new = new[(sheet.loc[new.index, "sex"] == "male") | (np.arange(40) < 8)]  # another sex ratio
    model = cfdna_core.fit(
        {"old": study.tables["old"], "new": new}, "old", "combat", samples=sheet[columns]
    )
    assert model.corrector.uncorrected_chromosomes("new") == left
    out, before, truth = (
        t.loc[new.index].filter(regex="chr[XY]")
        for t in (model.apply(new, "new"), model.prepare(new), study.truth["new"])
    )
    if left:
        np.testing.assert_allclose(out, before, rtol=1e-9)
        assert "X and Y stay uncorrected" in str(model.verdict)
    else:
        assert np.linalg.norm(out - truth) < 0.6 * np.linalg.norm(before - truth)


@pytest.mark.parametrize("method", ["auto", "dagip", "robust_pca"])
def test_progress_rises_to_one_and_cancel_stops(method):
    tables, seen, cancel = small_study("coverage").tables, [], Event()
    cfdna_core.fit(tables, "old", method, progress=lambda fraction, _: seen.append(fraction))
    assert len(seen) > 5
    assert seen[-1] == 1
    with pytest.raises(cfdna_core.Cancelled):
        cfdna_core.fit(
            tables,
            "old",
            method,
            cancel=cancel,
            progress=lambda done, _: done > 0.2 and cancel.set(),
        )
