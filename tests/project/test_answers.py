"""The three answers are right, name the worst domain, and admit what they cannot tell."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import ROOT, made, project_of, result_of, small_study, study_files

from cfdna_core import Site, run_project
from cfdna_core.report import downloads, page


def test_a_change_of_the_stated_size_passes_the_limit_95_times_in_100():
    rng = np.random.default_rng(0)

    def people(count, offset):
        return pd.DataFrame(rng.normal(offset, 2, (count, 60))).add_prefix("score_").rename(str)

    result = result_of({"old": people(150, 0), "new": people(150, 3)}, method="combat")
    model, smallest = result.model, result.answers[2]
    z_scores = model.z_scores(people(500, 3) + smallest.value, "new")
    assert (z_scores > 3).mean(axis=None) == pytest.approx(0.95, abs=0.015)
    low, high = map(float, re.search(r": (\S+) to (\S+)\. Before", smallest.uncertainty).groups())
    assert low < 2 * (3 + 1.645) < high < 1.3 * low


def test_the_worst_domain_answers_and_is_named():
    study = small_study("positive", old=Site(30, 0, 0), good=Site(30), tiny=Site(5))
    bias, biology, _ = result_of(study.tables, method="factor_transport").answers
    assert [(each.figure, each.domain) for each in (bias, biology)] == [("Cannot tell", "tiny")] * 2


def test_without_controls_there_is_no_smallest_change_and_no_comfort():
    study = small_study("positive", old=Site(20, 0, 0), sick=Site(0, 20))
    result = result_of(study.tables, study.samples, "combat", confounded="override")
    _, biology, smallest = result.answers
    assert (biology.figure, smallest.figure) == ("Cannot tell", "Cannot tell")
    assert "overridden" in biology.sentence and "'sick'" in smallest.sentence


def test_what_was_left_uncorrected_claims_nothing():
    bias, biology, _ = result_of(small_study("positive").tables, method="none").answers
    assert (bias.figure, bias.sentence[:3], biology.figure) == ("0%", "No:", "100%")


@pytest.mark.slow
def test_the_report_lists_everybody_and_a_large_study_on_request(monkeypatch):
    study = small_study("positive", 12, 0)
    monkeypatch.setattr(page, "MOST_ROWS", 10)
    monkeypatch.setattr(downloads, "MANY_SAMPLES", 10)
    run = run_project(project_of(study_files(study), "combat"))
    assert b"listed only on request" in made(run)["report.html"]
    run.analyse("samples")
    report = made(run)["report.html"].decode()
    rows = [report.count(f"<td>{sample}</td>") for sample in study.samples.index]
    assert rows == [1] * 12 + [2] * 12  # the reference has no before


def test_the_command_prints_them_without_scoring_or_slow_libraries(tmp_path):
    for file in study_files(small_study("coverage")):
        (tmp_path / file.name).write_bytes(file.data)
    code = (
        "import os, sys; from cfdna_core.cli import main;"
        "from cfdna_core import Model; Model.score = None;"
        "os.chdir(sys.argv[1]);"
        "assert main('correct old=old.csv new=new.csv --samples samples.csv --out o'.split()) == 0;"
        "assert not {'plotly', 'scipy.stats'} & set(sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=ROOT, text=True)
    assert "Method: Factor transport." in said and "Is the bias gone? 9" in said
    assert "% tumour fraction (Calling threshold: " in said
