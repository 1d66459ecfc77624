"""Every public function has Parameters, Returns and an example, and the examples run."""

import doctest
import inspect

import pandas as pd
import pytest
from support import ROOT

import cfdna_core
from cfdna_core import Model, Project

PUBLIC = [getattr(cfdna_core, name) for name in cfdna_core.__all__]
METHODS = "score apply prepare as_counts qc copy_number z_scores weights scores with_domain save"
FUNCTIONS = [
    *filter(inspect.isfunction, PUBLIC),
    *(getattr(Model, name) for name in METHODS.split()),
    cfdna_core.readers.stream_records,
    Project.from_paths,
]


def run_examples(documented, names):
    test = doctest.DocTestParser().get_doctest(documented.__doc__, names, "example", None, 0)
    outcome = doctest.DocTestRunner().run(test, clear_globs=False)
    assert outcome.attempted and not outcome.failed
    return test.globs


@pytest.fixture(scope="module")
def names():
    return run_examples(Model, {"cfdna_core": cfdna_core, "pd": pd})


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda each: each.__qualname__)
def test_a_public_function_explains_its_parameters_and_its_result(function):
    text = inspect.getdoc(function)
    described = text.partition("Parameters\n---")[2].partition("Returns\n---")[0]
    assert "Returns\n---" in text and "Examples\n---" in text
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.name in ("self", "keywords") or parameter.name in described


@pytest.mark.slow
@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda each: each.__qualname__)
def test_its_example_runs(function, names, tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    run_examples(function, names)
