"""A type checker sees the public names, though they load on first use."""

import re
import subprocess
import sys

import pytest
from support import ROOT

SCRIPT = """\
import cfdna_core

table = cfdna_core.read_profiles("old.csv")
model: cfdna_core.Model = cfdna_core.fit({"old": table, "new": table}, reference="old", seed=1)
cfdna_core.fitt(1)
cfdna_core.fit({"old": table, "new": table}, reference=1)
"""


@pytest.mark.slow
def test_mypy_rejects_a_wrong_name_and_a_wrong_type_and_accepts_a_right_call(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    # Libraries' own types have no bearing on this, and would take most of the time.
    command = [sys.executable, "-m", "mypy", "--no-site-packages", "--follow-imports=silent"]
    options = ["--cache-dir", tmp_path / "cache", script]
    checked = subprocess.run([*command, *options], cwd=ROOT, capture_output=True, text=True)
    errors = re.findall(r"script\.py:(\d+): error: .*\[([\w-]+)\]$", checked.stdout, re.M)
    assert errors == [("5", "attr-defined"), ("6", "arg-type")], checked.stdout + checked.stderr
