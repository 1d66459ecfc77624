"""Filters: anchored in a fit, and estimated later for a new batch."""

from dataclasses import replace

import numpy as np
import pytest
from nmf_support import (
    LENGTHS,
    cohort,
    error_left,
    fitted,
    people,
    sequenced,
    shares,
    sigmoid_filter,
    training,
)
from support import SHARED, needs_shared

import cfdna_core
from cfdna_core import InputError
from cfdna_core.methods import nmf
from cfdna_core.methods.nmf import hill
from cfdna_core.methods.nmf.contrast import between, summarise

both_methods = pytest.mark.parametrize("method", [nmf.BNMF, nmf.SFNMF], ids=lambda m: m.name)
TUMOURS = people(np.random.default_rng(99), 20, (0.1, 0.4))


def batch(rng, controls, cases, through=1.0):
    expected = np.vstack([people(rng, controls), people(rng, cases, (0.05, 0.5))])
    return cohort(sequenced(rng, expected * through), controls)


def errors(method, make_filter):
    """Errors per seed of the method and of a ratio of control means, with mostly cases in 'b'."""
    rows = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        truth = make_filter(rng)
        a, b = batch(rng, 40, 5), batch(rng, 20, 60, truth)
        factor = fitted(method, training(a, b, corrections_only=True)).corrections["b"]["factor"]
        ratio = a.values[:40].mean(axis=0) / b.values[:20].mean(axis=0)
        rows.append([error_left(f, truth, TUMOURS) for f in (factor, ratio)])
    return np.transpose(rows)


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    data = training(batch(rng, 40, 30), batch(rng, 40, 30, sigmoid_filter(rng)))
    return fitted(nmf.SFNMF, data).shared, data.space


@both_methods
@pytest.mark.parametrize("side", [1, -1], ids=["batch filters", "reference filters"])
def test_a_sigmoid_filter_is_found_whatever_the_case_mix(method, side):
    mine, ratio = errors(method, lambda rng: sigmoid_filter(rng) ** side)
    assert mine.max() < 0.02
    assert (mine < ratio / 3).all()


@pytest.mark.parametrize(
    ("make_filter", "most"),
    [
        pytest.param(
            lambda rng: np.exp(0.3 * np.sin(LENGTHS / 25 + rng.random())), 0.14, id="smooth"
        ),
        pytest.param(lambda rng: rng.lognormal(0, 0.1, len(LENGTHS)), 0.17, id="ragged"),
    ],
)
def test_bnmf_follows_filters_of_other_shapes(make_filter, most):
    mine, ratio = errors(nmf.BNMF, make_filter)
    assert mine.max() < min(most, ratio.max() / 2)
    # The ratio wins where the two groups of controls happen to be alike.
    assert (mine < 1.3 * ratio).all()


@needs_shared
def test_the_batch_nmf_authors_example_is_corrected_by_a_filter_that_is_no_sigmoid():
    folder = SHARED / "lengths-two-datasets"
    table = cfdna_core.read_profiles(folder / "length_data.tsv")
    tables = cfdna_core.split_by_domain(table, cfdna_core.read_sheet(folder / "batch_file.tsv"))
    model = cfdna_core.fit(tables)
    assert (model.method, model.verdict.grade) == ("bnmf", "good") and len(model.signatures) <= 4
    assert any("'bnmf'" in note for note in cfdna_core.fit(tables, method="sfnmf").notes)


def test_sfnmf_says_when_sigmoids_do_not_fit():
    rng = np.random.default_rng(0)
    data = training(batch(rng, 20, 1), batch(rng, 20, 1, 2 + np.sin(LENGTHS / 4)))
    assert "'bnmf'" in fitted(nmf.SFNMF, replace(data, corrections_only=True)).notes[0]


@pytest.mark.parametrize("seed", range(10))
def test_bnmf_corrects_motifs(seed):
    rng = np.random.default_rng(seed)
    profiles = rng.dirichlet(np.full(3, 5), 60) @ rng.dirichlet(np.full(64, 20), 3)
    truth = rng.lognormal(0, 0.05, 64)
    a, b = sequenced(rng, profiles[:30]), sequenced(rng, profiles[30:] * truth)
    fit = fitted(nmf.BNMF, training(cohort(a), cohort(b), lengths=None, corrections_only=True))
    ratio = a.mean(axis=0) / b.mean(axis=0)
    mine = error_left(fit.corrections["b"]["factor"], truth, profiles)
    assert mine < min(0.22, 1.3 * error_left(ratio, truth, profiles))
    assert "anchored on everybody" in fit.notes[0]


def test_replicate_pairs_are_used_in_place_of_controls():
    rng = np.random.default_rng(0)
    plasmas, truth = people(rng, 4, (0, 0.6)), np.exp(0.5 * np.sin(LENGTHS / 30))
    # The other controls are not comparable at all, so only the pairs can give the filter.
    a, b = (
        cohort(sequenced(rng, np.vstack([plasmas, people(rng, 20, tumour)]) * through, 1e8))
        for tumour, through in (((0, 0), 1), ((0.3, 0.3), truth))
    )
    fits = [fitted(nmf.BNMF, training(a, b, pairs=n, corrections_only=True)) for n in (4, 0)]
    with_pairs, without = (error_left(f.corrections["b"]["factor"], truth, TUMOURS) for f in fits)
    assert with_pairs < 0.005 < 0.1 < without
    assert not fits[0].notes


@both_methods
def test_a_refit_skips_the_signatures_and_gives_the_same_filter(method):
    rng = np.random.default_rng(0)
    data = training(batch(rng, 15, 5), batch(rng, 15, 5, sigmoid_filter(rng)), batch(rng, 0, 9))
    full = fitted(method, data, signatures=3)
    quick = fitted(method, replace(data, corrections_only=True))
    assert not quick.shared and list(full.corrections) == list(quick.corrections) == ["b"]
    np.testing.assert_array_equal(full.corrections["b"]["factor"], quick.corrections["b"]["factor"])
    assert "no filter for 'c'" in full.notes[0]
    assert not fitted(nmf.NMF, data, signatures=3).corrections


@pytest.mark.parametrize("lengths", [LENGTHS, None], ids=["lengths", "motifs"])
@pytest.mark.parametrize("seed", range(10))
def test_a_fold_with_two_controls_a_side_still_gets_a_filter(lengths, seed):
    rng = np.random.default_rng(seed)
    truth = sigmoid_filter(rng)
    a, b = batch(rng, 2, 0), batch(rng, 2, 0, truth)
    fit = fitted(nmf.BNMF, training(a, b, lengths=lengths, corrections_only=True))
    assert error_left(fit.corrections["b"]["factor"], truth, TUMOURS) < 0.9


def test_whitening_inverts_the_stated_covariance():
    rng = np.random.default_rng(0)
    groups = (batch(rng, count, 0).values[:, 80:130] for count in (12, 20))
    contrast = between(*(summarise(values, np.full(50, 1e-7)) for values in groups))
    covariance = contrast.nuisance.T @ contrast.nuisance + np.diag(contrast.noise)
    whitener = contrast.whiten(np.eye(50))
    np.testing.assert_allclose(whitener.T @ covariance @ whitener, np.eye(50), atol=1e-6)
    assert contrast.log_determinant == pytest.approx(np.linalg.slogdet(covariance)[1])


def test_hill_fit_recovers_the_papers_four_parameters():
    truth = 130.0**-6 / (130.0**-6 + LENGTHS**-6.0) * 240.0**4 / (240.0**4 + LENGTHS**4.0)
    curve = hill.closest(np.log(truth) + 1, np.full(len(truth), 1e6), np.log(LENGTHS))[0]
    found = np.exp(hill.PRIOR_MEAN + hill.PRIOR_SD * curve.offsets)
    np.testing.assert_allclose(found, [130, 6, 240, 4], rtol=1e-3)


@both_methods
def test_ten_controls_keep_a_new_batchs_tumour_weights_within_a_fifth(method, model):
    shared, space = model
    for seed in range(1, 6):
        rng = np.random.default_rng(seed)
        truth = sigmoid_filter(rng)
        tumours = sequenced(rng, TUMOURS * truth)
        new = cohort(np.vstack([batch(rng, 10, 0, truth).values, tumours]), 10)
        found = nmf.new_batch(method.name, shared, new, space, has_conditions=True)
        assert found.verified and "10 controls" in found.note
        # Signatures are ordered by length, so the first is the tumour's.
        expected = nmf.weights(shared, None, TUMOURS, space)[:, 0]
        actual = nmf.weights(shared, found.correction, tumours, space)[:, 0]
        np.testing.assert_allclose(actual, expected, rtol=0.2)
        assert error_left(1 / nmf.filters(shared, found.correction), truth, TUMOURS) < 0.1


@pytest.mark.parametrize("has_conditions", [True, False])
def test_one_sample_gets_unverified_weights_from_sfnmf_only(model, has_conditions):
    shared, space = model
    rng = np.random.default_rng(1)
    single = cohort(sequenced(rng, TUMOURS[:1] * sigmoid_filter(rng)), int(not has_conditions))
    found = nmf.new_batch("sfnmf", shared, single, space, has_conditions)
    assert not found.verified and "unverified" in found.note
    truth = nmf.weights(shared, None, TUMOURS[:1], space)
    filtered, raw = (
        np.abs(nmf.weights(shared, correction, single.values, space) - truth).sum()
        for correction in (found.correction, None)
    )
    assert filtered < raw / 2
    with pytest.raises(InputError, match=r"1 sample\b.*'sfnmf'"):
        nmf.new_batch("bnmf", shared, single, space, has_conditions)
    assert (nmf.new_batch("nmf", shared, single, space, True).correction["factor"] == 1).all()


@both_methods
def test_a_batch_of_patients_is_never_verified(method, model):
    shared, space = model
    assert not nmf.new_batch(method.name, shared, cohort(TUMOURS, 0), space, True).verified


def test_the_saved_arrays_cannot_rebuild_a_sample():
    rng = np.random.default_rng(0)
    a, b = batch(rng, 6, 0), batch(rng, 3, 0)
    shared = fitted(nmf.SFNMF, training(a, b)).shared
    rows = [shared["signatures"]]
    for name in ("controls", "everybody"):
        rows += [shared[f"{name}_mean"], shared[f"{name}_factors"] * shared[f"{name}_mean"]]
    basis = np.vstack(rows).T
    rebuilt = shares((basis @ np.linalg.lstsq(basis, a.values.T)[0]).T)
    assert np.abs(rebuilt - a.values).sum(axis=1).min() > 1e-3
