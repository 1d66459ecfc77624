"""The factorisation and the choice of rank, against other solvers and planted truth."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import pytest
from nmf_support import (
    LENGTHS,
    all_weights,
    cohort,
    fitted,
    length_signatures,
    people,
    sequenced,
    shares,
    sigmoid_filter,
    training,
)
from support import ROOT, SHARED, needs_shared

import cfdna_core
from cfdna_core import Cancelled, InputError
from cfdna_core.methods import nmf
from cfdna_core.methods.nmf import rank, solver
from cfdna_core.methods.nmf.newton import divergence, regress

COARSE = LENGTHS[::3]


def peaks(rng, count):
    """Distinct signatures that overlap their neighbours."""
    modes, widths = np.linspace(110, 300, count)[:, None], rng.uniform(12, 22, (count, 1))
    return shares(np.exp(-(((COARSE - modes) / widths) ** 2) / 2) + 0.003)


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    return cohort(sequenced(rng, people(rng, 40, (0, 0.4))))


def test_regression_matches_scipy_also_on_the_bounds():
    from scipy.optimize import minimize
    from scipy.special import kl_div

    rng = np.random.default_rng(0)
    basis, exposure = peaks(rng, 5), rng.uniform(0.3, 2, (6, len(COARSE)))
    observed = sequenced(rng, (rng.random((6, 5)) * [1, 0, 1, 0, 1]) @ basis * exposure, 2000)
    found = regress(observed, exposure, basis)
    assert (found < 1e-8).any()
    for row, scale, mine in zip(observed, exposure, found):
        best = minimize(
            lambda w, x, e: kl_div(x, w @ basis * e).sum(),
            np.full(5, 0.2),
            (row, scale),
            bounds=[(1e-12, None)] * 5,
            tol=1e-14,
        )
        np.testing.assert_allclose(mine, best.x, atol=1e-5)


@pytest.mark.parametrize("depth", [500, 2e6])
def test_loss_is_as_low_as_scikit_learns(depth):
    from scipy.stats import entropy
    from sklearn.decomposition import NMF

    rng = np.random.default_rng(1)
    values = sequenced(rng, rng.dirichlet(np.ones(5), 40) @ peaks(rng, 5), depth)
    other = NMF(3, solver="mu", beta_loss="kullback-leibler", max_iter=5000, random_state=0)
    theirs = entropy(values, other.fit_transform(values) @ other.components_, axis=1).mean()
    data = training(cohort(values), lengths=COARSE)
    fit = fitted(nmf.NMF, data, signatures=3, min_volume=0, starts=10)
    mine = entropy(values, all_weights(fit, data) @ fit.shared["signatures"], axis=1).mean()
    assert mine <= 1.005 * theirs
    assert fit.diagnostics["kl"] == pytest.approx(mine, rel=0.005)
    assert fit.diagnostics["loss"][-1] == fit.diagnostics["kl"]


@needs_shared
@pytest.mark.parametrize(("count", "adam"), [(5, 1.075e-4), (20, 3.31e-6)])
def test_reaches_adams_loss_on_seven_sites(count, adam):
    counts, sheet = (
        pd.read_csv(SHARED / "lengths-seven-sites" / f"{name}.csv", index_col=0)
        for name in ("lengths", "samples")
    )
    sites = [cohort(shares(t.to_numpy() + 1.0)) for _, t in counts.groupby(sheet["domain"])]
    data = training(*sites, lengths=counts.columns.astype(float).to_numpy())
    fit = fitted(nmf.BNMF, data, signatures=count, anchor=False, min_volume=0)
    factors = [fit.corrections.get(d, {"factor": 1})["factor"] for d in data.cohorts]
    filters = np.vstack([np.ones(s.values.shape) / f for s, f in zip(sites, factors)])
    model = all_weights(fit, data) @ fit.shared["signatures"] * filters
    assert divergence(np.vstack([s.values for s in sites]), model).mean() <= 1.01 * adam


def figure_5(method, seed, **settings):
    """Fourteen mixtures of two signatures, the last seven filtered: r with the planted weights."""
    rng = np.random.default_rng(seed)
    planted = rng.random(14)
    expected = np.column_stack([planted, 1 - planted]) @ length_signatures()[[-1, 0]]
    batches = expected[:7], expected[7:] * sigmoid_filter(rng)
    data = training(*(cohort(sequenced(rng, batch)) for batch in batches), seed=seed)
    weights = all_weights(fitted(method, data, signatures=2, **settings), data)
    return np.corrcoef(weights[:, 0], planted)[0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("anchor", [True, False])
def test_figure_5_filters_recover_the_planted_weights(anchor):
    for seed in range(10):
        worst = min(figure_5(method, seed, anchor=anchor) for method in (nmf.BNMF, nmf.SFNMF))
        assert worst >= 0.99
        assert figure_5(nmf.NMF, seed) < worst


def rank_of(method, data):
    """The number of signatures that the method chooses."""
    return len(fitted(method, data, starts=1).shared["signatures"])


@pytest.mark.slow_unless(truth=3, depth=2e6)
@pytest.mark.parametrize("depth", [2e4, 2e6])
@pytest.mark.parametrize("truth", [2, 3, 5, 8])
def test_a_planted_rank_is_found_exactly(truth, depth):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        expected = rng.dirichlet(np.ones(truth), 80) @ peaks(rng, truth)
        batches = expected[:40], expected[40:] * sigmoid_filter(rng)[::3]
        cohorts = (cohort(sequenced(rng, batch, depth)) for batch in batches)
        assert rank_of(nmf.BNMF, training(*cohorts, lengths=COARSE, seed=seed)) == truth


@pytest.mark.slow
def test_a_tumour_in_one_person_in_ten_gets_its_signature():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        expected = rng.dirichlet([22, 10, 5], 40) @ length_signatures()[:3]
        expected[:4] = 0.8 * expected[:4] + 0.2 * length_signatures()[3]
        assert rank_of(nmf.NMF, training(cohort(sequenced(rng, expected)), seed=seed)) == 4


@pytest.mark.slow
def test_an_odd_sample_adds_at_most_one_signature():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        expected = people(rng, 40, (0, 0.4))
        expected[0] *= rng.lognormal(0, 0.5, len(LENGTHS))
        data = training(cohort(sequenced(rng, expected)), seed=seed)
        assert rank_of(nmf.NMF, data) in (4, 5)


@pytest.mark.slow
def test_counting_noise_alone_gets_the_fewest_signatures():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = training(cohort(sequenced(rng, people(rng, 1).repeat(40, axis=0))), seed=seed)
        assert rank_of(nmf.NMF, data) == 2


@needs_shared
@pytest.mark.parametrize(
    ("folder", "profiles", "sheet", "method", "fewest"),
    [
        ("lengths-two-datasets", "length_data.tsv", "batch_file.tsv", "sfnmf", 3),
        ("lengths-seven-sites", "lengths.csv", "samples.csv", "nmf", 3),
        ("motifs-three-sources", "motifs.csv", "samples.csv", "bnmf", 8),
    ],
)
def test_the_rank_of_real_data_holds_still(folder, profiles, sheet, method, fewest):
    table = cfdna_core.read_profiles(SHARED / folder / profiles)
    tables = cfdna_core.split_by_domain(table, cfdna_core.read_sheet(SHARED / folder / sheet))
    found = set()
    for seed in range(10):
        shuffled = {name: t.table.sample(frac=1, random_state=seed) for name, t in tables.items()}
        found.add(len(cfdna_core.fit(tables, method=method, seed=seed, starts=1).signatures))
        found.add(len(cfdna_core.fit(shuffled, method=method, starts=1).signatures))
    assert found <= {fewest, fewest + 1}


def test_a_donors_draws_share_a_fold_when_the_rank_is_chosen():
    rng = np.random.default_rng(0)
    donor = rng.permutation(np.repeat(np.arange(12), 3))
    values = sequenced(rng, people(rng, 12)[donor])
    problem = solver.Factorisation(values, np.zeros(36, int), donor, np.ones((1, len(LENGTHS))))
    folds = [rank._folds(problem, rng) for _ in range(rank.DEALINGS)]
    dealings = [pd.crosstab(donor, fold).to_numpy() for fold in folds]
    assert np.shape(dealings) == (rank.DEALINGS, 12, rank.FOLDS)
    assert set(np.ravel(dealings)) == {0, 3}


def test_so_they_do_not_vouch_for_each_other():
    """Each donor has a pattern of her own, which her other draws would give away."""
    rng = np.random.default_rng(0)
    donor = rng.permutation(np.repeat(np.arange(12), 3))
    own = rng.lognormal(0, 0.1, (12, len(LENGTHS)))
    draws = cohort(sequenced(rng, (people(rng, 1) * own)[donor]))
    related, strangers = (
        fitted(nmf.NMF, training(each), starts=1).diagnostics["rank_curve"]["held_out_loss"].min()
        for each in (replace(draws, group=donor), draws)
    )
    assert related > 3 * strangers


@pytest.mark.parametrize("donors", [1, 3])
def test_a_rank_is_chosen_from_the_draws_of_very_few_donors(patients, donors):
    draws = replace(patients, group=patients.group % donors)
    assert np.isfinite(fitted(nmf.NMF, training(draws)).diagnostics["rank_curve"]).all(axis=None)


@pytest.mark.parametrize(
    ("losses", "expected"),
    [
        pytest.param([100, 30, 12, 5, 2.5, 1.5, 1, 0.7, 0.5], 4, id="falls for ever"),
        pytest.param([100, 30, 12, 5, 3.5, 1, 1, 1.1, 1.2], 6, id="ends sharply"),
        pytest.param([100, 30, 12, 1.3, 1.3, 1, 1, 1.1, 1.2], 4, id="ends too faintly"),
        pytest.param([100, 80, 60, 40, 20, 1], 4, id="outlasts the ranks allowed"),
    ],
)
def test_the_rank_is_read_from_the_loss(losses, expected):
    curve = pd.DataFrame({"held_out_loss": losses}, range(1, len(losses) + 1))
    assert rank.chosen_rank(curve) == expected


def test_held_out_loss_predicts_each_feature_from_the_others():
    rng = np.random.default_rng(0)
    sample, directions = rng.normal(size=9), np.linalg.qr(rng.normal(size=(9, 3))).Q
    errors = []
    for seen in ~np.eye(9, dtype=bool):
        weights = np.linalg.lstsq(directions[seen], sample[seen])[0]
        errors.append(sample[~seen] - directions[~seen] @ weights)
    found = rank._held_out_loss(sample[None], directions.T)[0, -1]
    assert found == pytest.approx(np.square(errors).sum() / 2)


@pytest.mark.parametrize("seed", range(5))
def test_minimum_volume_finds_the_planted_signatures_without_pure_samples(seed):
    rng = np.random.default_rng(seed)
    planted = shares(length_signatures()[[3, 0, 1, 2], ::3])  # in order of mean length
    weights = rng.dirichlet(np.full(4, 0.5), 400)
    data = training(cohort(sequenced(rng, weights[weights.max(1) < 0.8] @ planted)), lengths=COARSE)
    penalised, plain = (
        np.abs(fitted(nmf.NMF, data, signatures=4, **s).shared["signatures"] - planted).sum(1).max()
        for s in ({}, {"min_volume": 0})
    )
    assert penalised < min(0.06, plain / 2)


def test_a_large_cohort_is_searched_on_a_subset_at_the_same_loss(monkeypatch):
    rng = np.random.default_rng(0)
    data = training(cohort(sequenced(rng, people(rng, 300, (0, 0.4)))))
    whole = fitted(nmf.NMF, data, signatures=4).diagnostics["kl"]
    monkeypatch.setattr(solver, "SEARCH_ROWS", 100)
    assert fitted(nmf.NMF, data, signatures=4).diagnostics["kl"] < 1.05 * whole


def test_weights_sum_to_one_and_ignore_other_rows_and_gaps(patients):
    data = training(patients)
    shared = fitted(nmf.NMF, data, signatures=4).shared
    together = nmf.weights(shared, None, patients.values, data.space)
    np.testing.assert_allclose(together.sum(axis=1), 1)
    for row in (0, 17, 39):
        alone = nmf.weights(shared, None, patients.values[[row]] * (1 + 1e-9), data.space)
        np.testing.assert_allclose(alone, together[[row]], rtol=1e-6, atol=1e-12)
    gappy = np.where(LENGTHS < 90, np.nan, patients.values)
    np.testing.assert_allclose(nmf.weights(shared, None, gappy, data.space), together, atol=0.02)


def test_threads_and_seeds_give_the_same_signatures(patients):
    def signatures(_):
        return fitted(nmf.NMF, training(patients, seed=3), signatures=3).shared["signatures"]

    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(signatures, range(3)):
            np.testing.assert_allclose(result, signatures(None), rtol=1e-9)


def test_progress_rises_and_cancel_stops_the_fit(patients):
    tables = {"lab": pd.DataFrame(patients.values, columns=[f"{n:.0f}" for n in LENGTHS])}
    seen, cancel = [], Event()
    cfdna_core.fit(tables, method="nmf", progress=lambda done, _: seen.append(done))
    assert len(seen) > 100 and (np.diff(seen) > -1e-9).all()
    with pytest.raises(Cancelled):
        cfdna_core.fit(
            tables,
            method="nmf",
            cancel=cancel,
            progress=lambda done, _: done > 0.5 and cancel.set(),
        )


def test_too_many_signatures_are_refused(patients):
    with pytest.raises(InputError, match=r"'signatures' is 21.*at most 20"):
        fitted(nmf.NMF, training(patients), signatures=21)


@pytest.mark.parametrize("anchor", [True, False])
@pytest.mark.parametrize("method", [nmf.BNMF, nmf.SFNMF], ids=lambda method: method.name)
@pytest.mark.parametrize("case", ["sparse", "identical", "disjoint", "two features"])
def test_degenerate_histograms_give_valid_results(method, anchor, case):
    rng = np.random.default_rng(0)
    values = sequenced(rng, people(rng, 9), 100 if case == "sparse" else 1e5)
    if case == "identical":
        values[:] = values[0]
    if case == "disjoint":
        values[:6, :100] = values[6:, 200:] = 0
    columns = [110, 120] if case == "two features" else slice(None)
    batches = np.split(shares(values[:, columns]), [6])
    data = training(*map(cohort, batches), lengths=LENGTHS[columns])
    fit = fitted(method, data, anchor=anchor)
    assert np.isfinite(np.log(fit.corrections["b"]["factor"])).all()
    np.testing.assert_allclose(all_weights(fit, data).sum(axis=1), 1)


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, cfdna_core.methods.nmf; from cfdna_core import validate_transfer;"
        "import cfdna_core.plots.signatures;"
        "print({'torch', 'ot', 'sklearn', 'scipy.stats', 'scipy.optimize'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"set()"
