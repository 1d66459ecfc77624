"""Where torch has no wheel, the rest installs and runs, and what needs it says so."""

import os
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from support import ROOT, small_study

from cfdna_core import InputError, Model, fit
from cfdna_core.methods import METHODS, base

STUDY = small_study("coverage", 8, 2)


@pytest.mark.parametrize(
    ("system", "machine", "release", "has_wheel"),
    [
        ("darwin", "x86_64", "24.1.0", False),
        ("darwin", "arm64", "22.6.0", False),  # macOS 13
        ("darwin", "arm64", "23.0.0", True),
        ("linux", "x86_64", "6.1.22.1-13-amd64", True),
        ("win32", "AMD64", "11", True),
    ],
)
def test_torch_is_asked_for_only_where_it_has_a_wheel(system, machine, release, has_wheel):
    computer = {"sys_platform": system, "platform_machine": machine, "platform_release": release}
    ranges = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for lines in (ranges, (ROOT / "requirements.txt").read_text().splitlines()):
        (torch,) = (Requirement(line) for line in lines if line.startswith("torch"))
        assert (torch.marker is None or torch.marker.evaluate(computer)) == has_wheel


def test_a_saved_model_that_needs_a_missing_library_is_refused(monkeypatch):
    data = fit(STUDY.tables, "old", "center_scale").to_bytes()
    monkeypatch.setitem(METHODS, "center_scale", base.needing("absent", METHODS["center_scale"]))
    with pytest.raises(InputError) as refusal:
        Model.from_bytes(data, "kit").apply(STUDY.tables["new"], "new")
    assert refusal.value.code == "missing_library"


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_the_command_runs_without_torch_and_dagip_says_why_not(tmp_path):
    libraries = tmp_path / "libraries"
    libraries.mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if not each.name.startswith("torch"):
            (libraries / each.name).symlink_to(each)
    for name, table in STUDY.tables.items():
        table.to_csv(tmp_path / f"{name}.csv")

    def command(line):
        return subprocess.run(
            [
                sys.executable,
                "-S",
                "-m",
                "cfdna_app.launch",
                *line.split(),
                "a=old.csv",
                "b=new.csv",
            ],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": f"{ROOT}:{libraries}"},
            capture_output=True,
            text=True,
        )

    assert command("compare --out all").returncode == 0
    refused = command("correct --method dagip --out dagip")
    assert refused.returncode == 2
    assert "torch" in refused.stderr
