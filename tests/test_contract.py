"""The seven promises, for every method and every kind that it accepts."""

import io
import json
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import small_study

import cfdna_core
from cfdna_core.data.kinds import KINDS
from cfdna_core.methods import METHODS

CASES = [("auto", kind) for kind in KINDS]
CASES += [(method.name, kind) for method in METHODS.values() for kind in method.kinds]
CASES += [("dagip as published", "coverage"), ("bnmf as published", "lengths")]
pytestmark = pytest.mark.parametrize(("method", "kind"), CASES)

CONSTANT, ONLY_IN_NEW, GAP, DROPOUT = 3, 5, (2, 7), (4, 9)


@cache
def inputs(kind):
    study = small_study(kind)
    old, new = (table.copy() for table in study.tables.values())
    old.iloc[:, CONSTANT] = new.iloc[:, CONSTANT] = 0 if KINDS[kind].level else 0.25
    new.iloc[GAP] = np.nan
    new.iloc[DROPOUT] = 0
    return {"old": old.drop(columns=old.columns[ONLY_IN_NEW]), "new": new}, study.samples


def fit(method, kind, tables=None):
    given, sheet = inputs(kind)
    method, *variant = method.split()
    settings = {"signatures": 3} if method.endswith("nmf") else {}
    if variant:
        settings |= {"as_published": True} | (
            {"epochs": 25} if method == "dagip" else {"starts": 1}
        )
    return cfdna_core.fit(tables or given, "old", method, kind=kind, samples=sheet, **settings)


fitted = cache(fit)


def assert_same(one, other):
    pd.testing.assert_frame_equal(one, other, rtol=1e-6, atol=1e-12)


def test_a_sample_depends_on_no_other_row_and_no_order(method, kind):
    model, new = fitted(method, kind), inputs(kind)[0]["new"]
    whole = model.apply(new, "new")
    shuffled = new.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    assert_same(model.apply(shuffled, "new").loc[whole.index, whole.columns], whole)
    for row in (0, GAP[0], len(new) - 1):
        assert_same(model.apply(new.iloc[[row]], "new"), whole.iloc[[row]])


def test_apply_knows_nothing_of_ids_or_conditions(method, kind):
    model, new = fitted(method, kind), inputs(kind)[0]["new"]
    strangers = new.set_axis(new.index[::-1]).assign(condition="cancer")
    np.testing.assert_array_equal(model.apply(strangers, "new"), model.apply(new, "new"))


def test_the_reference_is_only_prepared(method, kind):
    old = inputs(kind)[0]["old"]
    autosomes = old.loc[:, ~old.columns.str.startswith(("chrX", "chrY"))]
    level = {"median": autosomes.median(axis=1), "sum": old.sum(axis=1)}.get(KINDS[kind].level, 1)
    found, expected = fitted(method, kind).apply(old, "old"), old.div(level, axis=0)
    if method == "robust_pca":
        assert found.std().mean() < expected.std().mean()
    else:
        assert_same(found, expected)


def test_the_output_keeps_ids_order_gaps_and_constants(method, kind):
    model, new = fitted(method, kind), inputs(kind)[0]["new"]
    backwards = new.iloc[::-1, ::-1]
    out = model.apply(backwards, "new")
    assert list(model.dropped) == [new.columns[ONLY_IN_NEW]]
    assert out.index.equals(backwards.index)
    assert list(out) == [name for name in backwards if name not in model.dropped]
    assert out.isna().equals(backwards[out.columns].isna())
    assert (out[new.columns[CONSTANT]] == new.iloc[0, CONSTANT]).all()
    if KINDS[kind].link == "log":
        assert (out > 0).equals(backwards[out.columns] > 0)
    low, high = KINDS[kind].bounds
    assert low <= out.min(axis=None) <= out.max(axis=None) <= high
    assert not np.isinf(out).any(axis=None)
    if KINDS[kind].level == "sum":
        np.testing.assert_allclose(out.sum(axis=1), 1)
    if kind == "coverage":
        np.testing.assert_allclose(out.filter(regex=r"chr\d").median(axis=1), 1)


def test_a_seed_repeats_and_a_saved_model_gives_the_same(method, kind, tmp_path):
    model, tables = fitted(method, kind), inputs(kind)[0]
    expected = model.apply(tables["new"], "new")
    reordered = {domain: table.iloc[:, ::-1] for domain, table in tables.items()}
    assert_same(fit(method, kind, reordered).apply(tables["new"], "new"), expected)
    model.save(tmp_path / "kit.cfdna")
    loaded = cfdna_core.load_model(tmp_path / "kit.cfdna")
    assert loaded.apply(tables["new"], "new").equals(expected)
    assert loaded.to_bytes() == model.to_bytes()


def test_a_saved_model_holds_summaries_and_nobody(method, kind):
    model, tables = fitted(method, kind), inputs(kind)[0]
    archive = zipfile.ZipFile(io.BytesIO(model.to_bytes()))
    header = archive.read("header.json").decode()
    assert json.loads(header)["format_version"] == 2
    assert "sim-" not in header
    stages = (model.prepare, lambda table: model.apply(table, "new"))
    people = np.vstack([stage(table) for stage in stages for table in tables.values()])
    for name in set(archive.namelist()) - {"header.json"}:
        array = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        assert array.dtype.kind in "fib"
        for row in np.atleast_2d(array) if array.shape[-1:] == people.shape[-1:] else []:
            assert np.isclose(people, row, rtol=1e-9).mean(axis=1).max() < 0.5
    loaded = cfdna_core.Model.from_bytes(model.to_bytes(), "kit")
    z = loaded.z_scores(tables["new"].iloc[:20], "new", level="feature").to_numpy(copy=True)
    z[DROPOUT[0]] = np.nan  # her empty feature is far out, since the spread passed over it
    assert 0.6 < np.nanstd(z) < 1.15
    assert loaded.qc(tables["new"], "new")["passed"].mean() > 0.8


def test_the_case_mix_does_not_move_the_correction(method, kind):
    if method == "bnmf as published":
        pytest.skip("the paper learns its filters from everybody")
    tables, sheet = inputs(kind)
    is_control = sheet["condition"] == "control"
    fewer = {"old": tables["old"][is_control[tables["old"].index]], "new": tables["new"]}
    expected, found = (
        m.apply(tables["new"], "new") for m in (fitted(method, kind), fit(method, kind, fewer))
    )
    pd.testing.assert_frame_equal(found, expected, rtol=1e-3, atol=1e-6)
