"""The promises, for every method and every kind that it accepts; and that each can be broken."""

import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
import pandas as pd
import pytest
from support import ROOT, small_study

import cfdna_core
from cfdna_core import InputError, Model, check_method
from cfdna_core.methods import METHODS
from cfdna_core.methods.base import Fitted, Method

KINDS = METHODS["none"].kinds
CASES = [("auto", kind) for kind in KINDS]
CASES += [(method.name, kind) for method in METHODS.values() for kind in method.kinds]
CASES += [("dagip as published", "coverage"), ("bnmf as published", "lengths")]
every_case = pytest.mark.parametrize(("method", "kind"), CASES)

SHARES = ("lengths", "motifs")
BOUNDS = {"fraction": (0, 1), "real": (-np.inf, np.inf)}
CONSTANT, ONLY_IN_NEW, GAP, DROPOUT = 3, 5, (2, 7), (4, 9)


@cache
def inputs(kind):
    """The tables that `check_method` fits on."""
    old, new = (table.copy() for table in small_study(kind).tables.values())
    old.iloc[:, CONSTANT] = new.iloc[:, CONSTANT] = 0 if kind in ("coverage", *SHARES) else 0.25
    new.iloc[GAP] = np.nan
    new.iloc[DROPOUT] = 0
    return {"old": old.drop(columns=old.columns[ONLY_IN_NEW]), "new": new}


@cache
def checked(method, kind):
    method, *variant = method.split()
    settings = {"signatures": 3} if method.endswith("nmf") else {}
    if variant:
        settings |= {"as_published": True} | (
            {"epochs": 25} if method == "dagip" else {"starts": 1}
        )
    return check_method(method, [kind], settings)[kind]


@every_case
def test_every_method_keeps_the_promises(method, kind):
    model = checked(method, kind)
    # A method that declares this is excused from one promise.
    learns_from_cases = METHODS[model.method].learns_from_cases(model.settings)
    assert learns_from_cases == (method == "bnmf as published")


@every_case
def test_the_reference_is_only_scaled_or_by_robust_pca_denoised(method, kind):
    old = inputs(kind)["old"]
    level = old.sum(axis=1) if kind in SHARES else 1
    if kind == "coverage":
        level = old.filter(regex=r"chr\d").median(axis=1)
    found, expected = checked(method, kind).apply(old, "old"), old.div(level, axis=0)
    if method == "robust_pca":
        assert found.std().mean() < expected.std().mean()
    else:
        pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=1e-12)


@every_case
def test_the_output_is_valid_for_its_kind(method, kind):
    out = checked(method, kind).apply(inputs(kind)["new"].iloc[::-1, ::-1], "new")
    low, high = BOUNDS.get(kind, (0, np.inf))
    assert low <= out.min(axis=None) <= out.max(axis=None) <= high
    if kind in SHARES:
        np.testing.assert_allclose(out.sum(axis=1), 1)
    if kind == "coverage":
        np.testing.assert_allclose(out.filter(regex=r"chr\d").median(axis=1), 1)


@every_case
def test_a_model_comes_back_whole_from_its_file(method, kind, tmp_path):
    model, new = checked(method, kind), inputs(kind)["new"]
    model.save(tmp_path / "kit.cfdna")
    loaded = cfdna_core.load_model(tmp_path / "kit.cfdna")
    assert loaded.apply(new, "new").equals(model.apply(new, "new"))
    assert loaded.to_bytes() == model.to_bytes()
    z = loaded.z_scores(new.iloc[:20], "new", level="feature").to_numpy(copy=True)
    z[DROPOUT[0]] = np.nan  # her empty feature is far out, since the spread passed over it
    assert 0.6 < np.nanstd(z) < 1.15
    assert loaded.qc(new, "new")["passed"].mean() > 0.8


@every_case
def test_a_saved_model_holds_no_id_and_no_profile(method, kind):
    model, tables = checked(method, kind), inputs(kind)
    archive = zipfile.ZipFile(io.BytesIO(model.to_bytes()))
    header = archive.read("header.json").decode()
    assert json.loads(header)["format_version"] == 3
    assert "sim-" not in header
    stages = (model.prepare, lambda table: model.apply(table, "new"))
    people = np.vstack([stage(table) for stage in stages for table in tables.values()])
    for name in set(archive.namelist()) - {"header.json"}:
        array = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        assert array.dtype.kind in "fib"
        for row in np.atleast_2d(array) if array.shape[-1:] == people.shape[-1:] else []:
            assert np.isclose(people, row, rtol=1e-9).mean(axis=1).max() < 0.5


def fit_shift(training, settings):
    shifts = {}
    for domain in training.matches:
        source, reference = map(training.space.to_free, training.comparable(domain))
        shifts[domain] = {"shift": reference.mean(0) - source.mean(0)}
    return Fitted(shifts)


def apply_shift(arrays, values, space):
    return space.kind.shift(values, arrays["shift"])


SHIFT = Method("shift", "Match the means.", fit_shift, apply_shift, kinds=("real", "lengths"))


def test_a_method_is_checked_on_its_own_kinds_and_is_not_left_registered():
    before = dict(METHODS)
    models = check_method(SHIFT)
    assert {kind: model.kind for kind, model in models.items()} == {k: k for k in SHIFT.kinds}
    with pytest.raises(AssertionError, match="'combat' breaks"):
        check_method(replace(SHIFT, name="combat", apply=centres_each_batch))
    assert list(METHODS.items()) == list(before.items())


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match="'absent' does not exist"):
        check_method("absent")


def centres_each_batch(arrays, values, space):
    return values - values.mean(axis=0)


def moves_the_second_row(arrays, values, space):
    return values + (np.arange(len(values)) == 1)[:, None]


def loses_a_feature(arrays, values, space):
    return np.where(np.arange(values.shape[1]) == 0, np.nan, values)


def moves_the_reference(training, settings):
    shifts = fit_shift(training, settings).corrections
    return Fitted(shifts | {training.reference: {"shift": np.ones(1)}})


FITS = count()


def differs_each_time(training, settings):
    return Fitted({domain: {"shift": np.full(1, next(FITS) / 10)} for domain in training.matches})


IN_MEMORY = []


def keeps_part_in_memory(training, settings):
    fitted = fit_shift(training, settings)
    IN_MEMORY.extend(arrays["shift"] for arrays in fitted.corrections.values())
    return fitted


def needs_that_part(arrays, values, space):
    return values + any(arrays["shift"] is shift for shift in IN_MEMORY)


def learns_from_everybody(training, settings):
    means = {domain: cohort.values.mean(axis=0) for domain, cohort in training.cohorts.items()}
    return Fitted({d: {"shift": means[training.reference] - means[d]} for d in training.matches})


FAULTY_METHODS = {
    "no other row": {"apply": centres_each_batch},
    "no order": {"apply": moves_the_second_row},
    "the others finite": {"apply": loses_a_feature},
    "only prepared": {"fit": moves_the_reference},
    "the same seed": {"fit": differs_each_time},
    "a saved model": {"fit": keeps_part_in_memory, "apply": needs_that_part},
    "controls and pairs only": {"fit": learns_from_everybody},
}


@pytest.mark.parametrize("promise", FAULTY_METHODS)
def test_a_faulty_method_is_told_which_promise_it_breaks(promise):
    with pytest.raises(AssertionError, match=f"On 'real', 'shift' breaks the promise .*{promise}"):
        check_method(replace(SHIFT, **FAULTY_METHODS[promise]))
    assert "shift" not in METHODS


def test_a_method_may_declare_that_it_learns_from_cases():
    declared = replace(SHIFT, fit=learns_from_everybody, learns_from_cases=lambda settings: True)
    assert check_method(declared, ["real"])


# The model keeps these promises on a method's behalf, so only a faulty model can break them.
FAULTY_OUTPUTS = {
    "ids, spelling and order": lambda out, table: out.rename(columns=str.upper),
    "missing cells stay missing": lambda out, table: out.fillna(1),
    "constant features": lambda out, table: out * 2,
    "a zero stays zero": lambda out, table: out.replace(0, 1e-9),
    "nor its condition": lambda out, table: out * (1 + ("condition" in table)),
}


@pytest.mark.parametrize("promise", FAULTY_OUTPUTS)
def test_a_faulty_output_is_told_which_promise_it_breaks(promise, monkeypatch):
    apply, spoil = Model.apply, FAULTY_OUTPUTS[promise]
    monkeypatch.setattr(
        Model, "apply", lambda model, table, domain: spoil(apply(model, table, domain), table)
    )
    with pytest.raises(AssertionError, match=promise):
        check_method("combat", ["positive"])


def test_a_dropped_feature_must_be_listed(monkeypatch):
    monkeypatch.setattr(Model, "dropped", {})
    with pytest.raises(AssertionError, match="dropped features are listed"):
        check_method(SHIFT)


WITHOUT_PYTEST = """
import dataclasses, sys
sys.modules["pytest"] = None
import cfdna_core
combat = cfdna_core.methods.METHODS["combat"]
faulty = dataclasses.replace(combat, apply=lambda arrays, values, space: values - values.mean(0))
cfdna_core.check_method(faulty, ["real"])
"""


def test_the_check_needs_neither_pytest_nor_assert_statements():
    command = [sys.executable, "-O", "-c", WITHOUT_PYTEST]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "breaks the promise that a sample depends on no other row" in ended.stderr
