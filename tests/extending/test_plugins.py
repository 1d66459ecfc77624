"""An installed package adds a method, a reader and an analysis through its entry points."""

import os
import subprocess
import sys

import pytest
from support import ROOT, small_study

STUDY = small_study("positive", 12, 3)
TABLES = ("old=old.parquet", "new=new.parquet")

MODULE = """
import io
from dataclasses import replace

import pandas as pd

from cfdna_core import Analysis
from cfdna_core.methods import METHODS
from cfdna_core.readers import Reader


def highest(result, progress):
    peaks = {domain: result.corrected(domain).max(axis=1) for domain in result.study.domains}
    return {"highest": pd.concat(peaks, names=["domain", "sample_id"]).to_frame("value")}


def read(file, options):
    return pd.read_parquet(io.BytesIO(file.data))


METHOD = replace(METHODS["center_scale"], name="lab_scale", title="Lab scale", candidates=())
READER = Reader("parquet", lambda head: head.data.startswith(b"PAR1"), read)
ANALYSIS = Analysis("highest", "Highest scores", highest)
"""
ENTRY_POINTS = """
[cfdna_bridge.methods]
lab_scale = lab_tools:METHOD
[cfdna_bridge.readers]
parquet = lab_tools:READER
[cfdna_bridge.analyses]
highest = lab_tools:ANALYSIS
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python beside a study's files, with the package `lab-tools` installed."""
    information = tmp_path / "site" / "lab_tools-1.0.dist-info"
    information.mkdir(parents=True)
    (information / "METADATA").write_text("Metadata-Version: 2.1\nName: lab-tools\nVersion: 1.0\n")
    (information / "entry_points.txt").write_text(ENTRY_POINTS)
    for domain, table in STUDY.tables.items():
        table.to_parquet(tmp_path / f"{domain}.parquet")
    STUDY.samples.to_csv(tmp_path / "samples.csv")
    paths = os.pathsep.join(map(str, (tmp_path / "site", ROOT, ROOT / "tests")))

    def run(*arguments, fault="", status=0):
        (tmp_path / "site" / "lab_tools.py").write_text(MODULE + fault)
        ended = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": paths},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert ended.returncode == status, ended.stderr
        return ended.stdout + ended.stderr

    return run


COMMAND = ("-m", "cfdna_app.launch")


def test_the_command_uses_them_and_a_script_opens_what_it_saved(python, tmp_path):
    flags = "--method lab_scale --analysis highest --out out --project kept.cfdnaproject"
    python(*COMMAND, "correct", *TABLES, *flags.split())
    assert (tmp_path / "out" / "highest.csv").exists()
    script = (
        "import cfdna_core;"
        "assert cfdna_core.load_model('out/model.cfdna').method == 'lab_scale';"
        "assert 'highest' in cfdna_core.open_project('kept.cfdnaproject').analyses"
    )
    python("-c", script)


@pytest.mark.slow
def test_a_script_may_import_the_package_first_and_may_still_assign(python):
    script = (
        "import lab_tools, cfdna_core;"
        "tables = {d: cfdna_core.read_profiles(d + '.parquet') for d in ('old', 'new')};"
        "assert cfdna_core.fit(tables, method='lab_scale').variant == 'Lab scale';"
        "cfdna_core.ANALYSES['highest'] = mine = cfdna_core.Analysis('highest', 'Mine', print);"
        "assert dict(cfdna_core.ANALYSES)['highest'] is mine"
    )
    python("-c", script)


IN_THE_APP = """
from pathlib import Path

import app
from app_tester import App
from cfdna_core.readers import InputFile

user = App()
for position, name in enumerate(["old.parquet", "new.parquet"]):
    user.drop(position, InputFile(name, Path(name).read_bytes()))
user.drop("samples", InputFile("samples.csv", Path("samples.csv").read_bytes()))
user.go("method").set("radio", "Method", "lab_scale").click("Run")
assert [result.model.method for result in user.state.outcome.results.values()] == ["lab_scale"]
assert "Highest scores" in [tab.label for tab in user.test.tabs]
"""


def test_the_app_offers_them(python):
    python("-c", IN_THE_APP)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("METHOD = replace(METHOD, name='combat')", "the name 'combat', which is already taken"),
        ("METHOD = replace(METHOD, name='auto')", "the name 'auto', which is already taken"),
        ("READER = replace(READER, name='wig')", "the name 'wig', which is already taken"),
        ("ANALYSIS = replace(ANALYSIS, name='drift')", "the name 'drift', which is already taken"),
        ("ANALYSIS = highest", "is no Analysis"),
        ("import absent", "cannot be imported: ModuleNotFoundError(\"No module named 'absent'"),
    ],
)
@pytest.mark.slow
def test_the_command_refuses_a_faulty_one_by_name(python, fault, complaint):
    said = python(*COMMAND, "correct", *TABLES, "--out", "out", fault=fault, status=2)
    assert said.startswith("Error: The plug-in") and "the package 'lab-tools'" in said
    assert complaint in said


@pytest.mark.slow
def test_the_app_does_not_start_with_a_faulty_one(python):
    said = python(*COMMAND, "--server.headless", "true", fault="import absent", status=1)
    assert "the package 'lab-tools' cannot be imported" in said and "Traceback" not in said


TWICE = """
from cfdna_core import InputError
from cfdna_core.methods import METHODS

for _ in range(2):
    try:
        list(METHODS)
    except InputError as refusal:
        print(refusal)
"""


@pytest.mark.slow
def test_a_script_is_refused_every_time(python):
    assert python("-c", TWICE, fault="import absent").count("'lab-tools' cannot be imported") == 2


def test_help_loads_none(python):
    assert "usage" in python(*COMMAND, "--help", fault="import absent")
