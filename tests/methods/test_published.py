"""The papers' methods as published, against plain transcriptions; and saying which variant ran."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from nmf_support import all_weights, cohort, fitted, people, sequenced, sigmoid_filter, training
from scipy.optimize import least_squares, linear_sum_assignment, minimize
from scipy.spatial.distance import cdist
from support import needs_shared, project_of, real, saved, small_study, study_files
from torch import nn

import cfdna_core
from cfdna_core import InputError, Population, run_project
from cfdna_core.data.space import Space
from cfdna_core.frontend import KINDS, SOLE
from cfdna_core.methods import METHODS, nmf
from cfdna_core.methods.dagip import DAGIP, published_network, published_training
from cfdna_core.methods.nmf.newton import divergence, shares
from cfdna_core.numerics.transport import exact_plan
from cfdna_core.report import record
from cfdna_core.simulation.biology import LENGTHS

FEATURES, HIDDEN = 31, 8
ONTO = {
    "positive": torch.exp,
    "lengths": lambda free: free.softmax(1),
    "coverage": lambda free: free.exp() / free.exp().median(1, keepdim=True).values,
    "fraction": torch.sigmoid,
    "real": lambda free: free,
}


class Package(nn.Module):
    """What the authors' package computes, sentence by sentence."""

    def __init__(self):
        super().__init__()
        layers = [nn.LayerNorm(FEATURES)]
        for width in (FEATURES, HIDDEN):
            layers += [nn.Linear(width, HIDDEN), nn.LayerNorm(HIDDEN), nn.PReLU(HIDDEN)]
        self.mlp = nn.Sequential(*layers, nn.Linear(HIDDEN, FEATURES, bias=False))
        self.across_powers, self.across_features = nn.LayerNorm(9), nn.LayerNorm(FEATURES)
        self.b, self.c = nn.Parameter(torch.zeros(FEATURES)), nn.Parameter(torch.zeros(FEATURES))

    def forward(self, x):
        powers = (self.c / self.c.std())[:, None] ** torch.arange(1, 10)
        columns = torch.cat([self.across_powers(powers), torch.ones(FEATURES, 1)], dim=1)
        fit = (columns @ torch.linalg.pinv(columns, rtol=1e-10) @ x.T).T
        return self.b + 0.01 * self.mlp(x) + 0.01 * self.across_features(-fit)

    def penalty(self):
        weights = [*self.mlp.parameters(), *self.across_features.parameters()]
        return 2e-7 * sum(each.square().sum() for each in weights)

    def under_our_names(self):
        mlp = self.mlp
        norms = {"in": mlp[0], "1": mlp[2], "2": mlp[5], "fit": self.across_features}
        named = {"bias": self.b, "covariate": self.c, "weight_out": mlp[7].weight.T}
        for name, norm in norms.items():
            named |= {f"scale_{name}": norm.weight, f"shift_{name}": norm.bias}
        for layer, at in ((1, 1), (2, 4)):
            named |= {f"weight_{layer}": mlp[at].weight, f"offset_{layer}": mlp[at].bias}
            named[f"slope_{layer}"] = mlp[at + 2].weight
        return named


def median_and_iqr(rows):
    low, middle, high = rows.quantile(torch.tensor([0.25, 0.5, 0.75], dtype=rows.dtype), dim=0)
    return middle, high - low


def packages_loss(corrected, rows, x, y, plan):
    (own_median, own_iqr), (median, iqr) = median_and_iqr(x), median_and_iqr(y)
    mapped_median, mapped_iqr = median_and_iqr(plan @ y)
    factor = (iqr.square().mean() / mapped_iqr.square().mean()).sqrt()
    targets = mapped_median + factor * (plan @ y - mapped_median)
    batch_median, batch_iqr = median_and_iqr(corrected)
    univariate = ((batch_median - median) / iqr) ** 2 + ((batch_iqr - iqr) / iqr) ** 2
    after, before = (corrected - median) / iqr, (x[rows] - own_median) / own_iqr
    return (
        ((corrected - targets[rows]) ** 2 / iqr).mean()
        + 0.001 * univariate.mean()
        + 0.002 * ((after - before) ** 2 / iqr).mean()
    )


@pytest.mark.parametrize("kind", ONTO)
def test_dagips_loss_and_gradient_are_the_packages(kind):
    rng, package = np.random.default_rng(0), Package().double()
    for each in package.parameters():  # away from the start, where much is 0 or 1
        each.data = torch.tensor(rng.normal(0, 0.1 if each is package.b else 1, each.shape))
    x, y = (KINDS[kind].project(rng.uniform(0.2, 0.8, (count, FEATURES))) for count in (9, 7))
    plan, rows = 9 * exact_plan(cdist(x, y, "sqeuclidean")), torch.tensor([7, 0, 3, 4, 8, 2])

    batch, free = torch.tensor(x)[rows], torch.tensor(KINDS[kind].to_free(x, 0))[rows]
    corrected = ONTO[kind](free + package(batch))
    expected = packages_loss(corrected, rows, *map(torch.tensor, (x, y, plan))), package.penalty()

    settings, network = DAGIP.in_effect({"as_published": True}), package.under_our_names()
    objective = published_training.Objective(KINDS[kind], x, y, plan, settings, torch.tensor)
    found = objective.terms(network, rows, torch.arange(FEATURES)).sum(), objective.penalty(network)

    assert network.keys() == published_network.initial_parameters(FEATURES, HIDDEN, rng).keys()
    for ours, theirs in zip(found, expected):
        assert ours.item() == pytest.approx(theirs.item(), rel=1e-7)
        gradients = (
            torch.autograd.grad(loss, list(package.parameters()), materialize_grads=True)
            for loss in (ours, theirs)
        )
        for one, other in zip(*gradients):
            torch.testing.assert_close(one, other, rtol=0, atol=1e-5 * other.abs().max() + 1e-10)

    arrays = {name: each.detach().numpy() for name, each in network.items()}
    applied = KINDS[kind].project(DAGIP.apply(arrays, x[rows], Space(KINDS[kind], 0)))
    np.testing.assert_allclose(applied, corrected.detach(), rtol=1e-7)


def test_dagip_starts_at_the_references_medians():
    rng, space = np.random.default_rng(0), Space(KINDS["positive"], np.zeros(5000))
    x, y = rng.uniform(1, 2, (9, 5000)), rng.uniform(2, 5, (7, 5000))
    network = published_training.initial_network(x, y, space, None, rng)
    arrays = {name: each.detach().numpy() for name, each in network.items()}
    assert arrays["weight_2"].shape == (10, 10)
    corrected = DAGIP.apply(arrays, x, space)
    np.testing.assert_allclose(np.median(corrected, axis=0), np.median(y, axis=0), rtol=1e-5)


def test_dagip_has_one_plan_of_raw_profiles_and_scales_its_loss_by_the_first():
    study = small_study("positive", cases=0, population=Population(replicates=5))
    options = {"as_published": True, "schedule": "original", "epochs": 60, "batch_size": 20}
    model = cfdna_core.fit(
        study.tables, "old", "dagip", samples=study.samples, covariates=[], **options
    )
    tables = model.screened.tables  # in the order that the fit took them
    partners = linear_sum_assignment(cdist(tables["new"], tables["old"], "sqeuclidean"))
    assert model.diagnostics["plans"]["new"].idxmax(axis=1).tolist() == partners[1].tolist()
    losses = model.diagnostics["losses"]["new"].drop(columns="l2").sum(axis=1)
    assert len(losses) == 60 and losses[0] == pytest.approx(1) and losses.iloc[-1] < 0.99


@pytest.mark.parametrize("features", [1, 2, 9])
def test_dagip_takes_fewer_features_than_it_has_powers(features):
    tables = {d: t.iloc[:, :features] for d, t in small_study("real", cases=0).tables.items()}
    model = cfdna_core.fit(tables, "old", "dagip", kind="real", as_published=True, epochs=20)
    assert np.isfinite(saved(model).apply(tables["new"], "new")).all(axis=None)


def test_a_plan_too_large_to_solve_is_refused(monkeypatch):
    monkeypatch.setattr(published_training, "MOST_PLAN_CELLS", 100)
    with pytest.raises(InputError, match="at most 10 of each"):
        cfdna_core.fit(small_study("real").tables, "old", "dagip", as_published=True)


@needs_shared
def test_dagip_agrees_with_the_authors_package_on_unseen_samples():
    sheet, *tables = real("nucleosome-two-studies", "samples", "lucas", "delfi")
    lucas, delfi = (table[sheet["condition"][table.index] == "control"] for table in tables)
    unseen, tables = lucas[60:90], {"delfi": delfi[:60], "lucas": lucas[:60]}
    model = cfdna_core.fit(tables, method="dagip", kind="positive", as_published=True)
    ours, theirs = (
        (table - unseen) / unseen.std()
        for table in (model.apply(unseen, "lucas"), real("dagip-package-outputs", "seed_0"))
    )
    assert ours.mean().corr(theirs.mean()) > 0.99
    ours, theirs = ((change - change.mean()).stack() for change in (ours, theirs))
    assert ours.corr(theirs) > 0.7 and 0.75 < ours.std() / theirs.std() < 1.3


def three_batches(controls=None):
    rng, some = np.random.default_rng(0), slice(40, 260, 8)
    expected = (people(rng, 10, (0, 0.3)) * sigmoid_filter(rng) for _ in range(3))
    cohorts = [cohort(sequenced(rng, each[:, some]), controls) for each in expected]
    return training(*cohorts, lengths=LENGTHS[some])


def log_hills(parameters, lengths):
    """A rising times a falling curve for each batch, from the logs of h and |n|."""
    h_up, n_up, h_down, n_down = parameters.reshape(-1, 4, 1).exp().unbind(1)
    return -(1 + (lengths / h_up) ** -n_up).log() - (1 + (lengths / h_down) ** n_down).log()


@pytest.mark.parametrize("method", ["nmf", "bnmf", "sfnmf"])
def test_the_nmfs_end_at_a_minimum_of_the_papers_loss(method):
    """L-BFGS on the paper's own parameters, from our solution, finds little to gain."""
    data = three_batches()
    fit = fitted(METHODS[method], data, as_published=True, signatures=2)
    x, lengths = np.vstack([c.values for c in data.cohorts.values()]), data.space.lengths
    filters = np.array([nmf.filters(fit.shared, fit.corrections.get(d)) for d in data.cohorts])
    signatures, start = fit.shared["signatures"], np.log(filters).ravel()
    weights = all_weights(fit, data)
    ours = divergence(x, weights @ signatures * filters.repeat(10, axis=0)).mean()

    def log_filters(parameters):
        if method == "sfnmf":
            return log_hills(parameters, torch.tensor(lengths))
        return parameters.reshape(3, -1) * (method == "bnmf")

    if method == "sfnmf":

        def misses(parameters):
            logs = log_filters(torch.tensor(parameters)).numpy()
            gaps = logs - logs[0] - np.log(filters)
            return (gaps - gaps.mean(axis=1, keepdims=True)).ravel()

        hills = least_squares(misses, np.log([110, 5, 260, 5] * 3))
        assert np.abs(hills.fun).max() < 1e-3, "every batch has one pair of curves"
        start = hills.x
        signatures = shares(signatures / log_filters(torch.tensor(start))[0].exp().numpy())

    def loss(flat):
        flat = torch.tensor(flat, requires_grad=True)
        w, h, e = flat.split([weights.size, signatures.size, start.size])
        model = w.reshape(-1, 2).softmax(1) @ h.reshape(2, -1).softmax(1)
        model = model * log_filters(e).exp().repeat_interleave(10, dim=0)
        model = (model / model.sum(1, keepdim=True)).log()
        value = nn.functional.kl_div(model, torch.tensor(x), reduction="batchmean").log()
        return value.item(), torch.autograd.grad(value, flat)[0].numpy()

    flat = np.concatenate([np.log(weights).ravel(), np.log(signatures).ravel(), start])
    best = np.exp(minimize(loss, flat, jac=True, method="L-BFGS-B", options={"maxiter": 500}).fun)
    assert ours < 1.02 * best


@pytest.mark.parametrize("method", [nmf.BNMF, nmf.SFNMF], ids=lambda method: method.name)
def test_published_filters_owe_nothing_to_the_labels(method):
    one, other = (
        fitted(method, three_batches(controls), as_published=True, signatures=2, starts=2)
        for controls in (None, 5)
    )
    np.testing.assert_allclose(one.corrections["b"]["factor"], other.corrections["b"]["factor"])


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("dagip", {"epochs": 500}),
        ("dagip", {"as_published": True, "rounds": 9}),
        ("bnmf", {"as_published": True, "min_volume": 0.05}),
    ],
)
def test_a_setting_of_the_other_variant_is_refused(method, settings):
    with pytest.raises(InputError, match=f"'{list(settings)[-1]}' has no effect"):
        cfdna_core.fit(small_study("lengths").tables, "old", method, **settings)


@pytest.mark.slow_unless(method="center_scale")
@pytest.mark.parametrize(
    ("method", "settings", "name", "learned_from", "cited"),
    [
        ("bnmf", {"as_published": True}, "Batch NMF (as published)", "all samples", "medRxiv"),
        ("bnmf", {}, "Batch NMF (adapted)", "samples labelled 'control'", "medRxiv"),
        ("center_scale", {}, "Centre and scale", "samples labelled 'control'", ""),
    ],
)
def test_the_variant_is_named_everywhere(method, settings, name, learned_from, cited):
    project = project_of(study_files(small_study("lengths", 8, 4)), method)
    project = replace(project, parts={SOLE: replace(project.parts[SOLE], settings=settings)})
    run = run_project(project)
    assert saved(run.results[SOLE].model).variant == name
    assert f"Method: {name}." in run.banner(SOLE).lines
    assert f"with {name}, learned from {learned_from}." in record.methods_paragraphs(run)[0]
    assert [cited in str(each) for each in record.citations(run)] == ([True] if cited else [])
    result = json.loads(cfdna_core.downloads(run)["run.json"]())["results"][SOLE]
    assert (result["method"], result["variant"]) == (method, name)
    if settings:
        ran_with = pd.Series(result["settings"])[["anchor", "min_volume", "starts"]]
        assert ran_with.tolist() == [False, 0, 10]
