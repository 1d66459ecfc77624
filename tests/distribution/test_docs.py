"""The manual's examples run, its links lead somewhere, and its settings are the code's."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import ROOT

from cfdna_core import load_model
from cfdna_core.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


RELEASED = "fb7b05a"


def blocks(text, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S))


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(p, each, id=f"{p.stem}-{each}")
        for p in PAGES
        for each in ("python", "sh")
        if blocks(p.read_text("utf-8"), each)
    ],
)
def test_the_examples_run(page, language, tmp_path):
    run(blocks(page.read_text("utf-8"), language), language, tmp_path)


@pytest.mark.parametrize("page", ["api", "extending"])
def test_the_released_manuals_examples_run_unchanged(page, tmp_path):
    shown = subprocess.run(
        ["git", "show", f"{RELEASED}:docs/{page}.md"], cwd=ROOT, capture_output=True
    )
    if shown.returncode:
        pytest.skip("the repository's history is not available")
    run(blocks(shown.stdout.decode(), "python"), "python", tmp_path)


def test_a_released_run_is_repeated(tmp_path):
    """It did not state its kind, which today would be asked about."""
    paths = ROOT / "tests/released/format_1/run.json", ROOT / "sample_data/four_kinds"
    assert main(["repeat", *map(str, paths), "--out", str(tmp_path)]) == 0
    model = load_model(tmp_path / "model.cfdna")
    assert (model.kind, model.method) == ("fraction", "combat")


def run(code, language, tmp_path):
    assert code
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    command = [sys.executable, "-W", "error", "-c", code]
    if language == "sh":
        alias = f'cfdna-bridge() {{ {shlex.quote(sys.executable)} -m cfdna_app.launch "$@"; }}'
        command = ["bash", "-ec", f"{alias}\n{code}"]
    result = subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_settings_page_is_current(capsys):
    main(["methods"])
    assert capsys.readouterr().out == (ROOT / "docs/settings.md").read_text("utf-8")
