"""The API, the command and saved files share one record of a fit's options."""

import inspect
import json

import pytest
from support import small_study

import cfdna_core
from cfdna_core.cli import main
from cfdna_core.options import OPTIONS

GIVEN = {
    "control": ["control", "well"],
    "condition": "condition",
    "covariates": ["age"],
    "trust": ["sim-old-001"],
    "pair_by_id": True,
    "pregnancies": True,
    "confounded": "keep",
    "seed": 3,
    "min_mappability": 0.5,
    "smooth": 3,
    "bin_size": 40_000_000,
}


def flags(name, value):
    flag = f"--{name.replace('_', '-')}"
    values = value if isinstance(value, list) else [value]
    return [flag] if value is True else [part for each in values for part in (flag, str(each))]


def test_every_option_is_a_documented_keyword_a_flag_and_saved(tmp_path):
    assert set(GIVEN) == set(OPTIONS)
    assert all(f"\n{name} : " in inspect.getdoc(cfdna_core.fit) for name in OPTIONS)
    study = small_study("coverage", 8, 0)
    for name, table in (study.tables | {"sheet": study.samples}).items():
        table.to_csv(tmp_path / f"{name}.csv")
    arguments = [f"{domain}={tmp_path / domain}.csv" for domain in study.tables]
    arguments += ["--samples", str(tmp_path / "sheet.csv"), "--out", str(tmp_path / "out")]
    arguments += ["--project", str(tmp_path / "kept"), "--method", "combat"]
    assert main(["correct", *arguments, *(x for each in GIVEN.items() for x in flags(*each))]) == 0

    recorded = json.loads((tmp_path / "out/run.json").read_text())["project"]["choices"]
    assert {name: recorded[name] for name in OPTIONS} == GIVEN
    (reopened,) = cfdna_core.open_project(tmp_path / "kept").results.values()
    fitted = cfdna_core.fit(study.tables, method="combat", samples=study.samples, **GIVEN)
    assert reopened.study.options == fitted.study.options


def test_a_wrong_option_is_refused_before_any_work():
    with pytest.raises(cfdna_core.InputError, match="'confounded' is 'maybe'"):
        cfdna_core.Project.from_paths({}, confounded="maybe")
