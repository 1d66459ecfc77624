"""An added analysis cannot replace another output."""

import pandas as pd
import pytest
from support import made, project_of, small_study, study_files

from cfdna_core import ANALYSES, Analysis, Form, InputError, run_project


def add(monkeypatch, name, table):
    found = {table: pd.DataFrame({"value": [1]})}
    monkeypatch.setitem(ANALYSES, name, Analysis(name, name, lambda result, progress: found))


@pytest.fixture
def run():
    return run_project(project_of(study_files(small_study("positive", 8, 0)), "combat"))


@pytest.mark.parametrize(
    "table", ["domains", "Domains", "id_codes", "qc", "criteria", "corrected/old"]
)
def test_a_table_named_like_one_of_ours_is_refused(table, run, monkeypatch):
    add(monkeypatch, "mine", table)
    with pytest.raises(InputError, match=f"'mine'.*'{table}'.*Rename"):
        run.analyse("mine")
    assert not run.analyses


def test_two_added_analyses_cannot_share_a_table(run, monkeypatch):
    add(monkeypatch, "first", "peaks")
    add(monkeypatch, "second", "peaks")
    run.analyse("first")
    run.analyse("first")
    with pytest.raises(InputError, match="'second'.*'peaks'"):
        run.analyse("second")
    assert run.analyses == ["first"] and "peaks.csv" in made(run, Form(report=False))
