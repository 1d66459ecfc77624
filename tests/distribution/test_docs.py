"""The manual's examples run, its links lead somewhere, and its settings are the code's."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import ROOT

from cfdna_core.cli import main
from cfdna_core.methods import METHODS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


RELEASED = "9949dbd"  # 0.2.0
RELEASED_EXAMPLES = [
    ("api", "python"),
    ("extending", "python"),
    ("validation", "sh"),
    ("weekly", "sh"),
]


def blocks(text, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S))


@pytest.mark.slow_unless(language="python")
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


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    re.findall(
        r"^```python\n(.*?)^```", (ROOT / "docs/extending.md").read_text("utf-8"), re.M | re.S
    ),
    ids=lambda code: str(len(code)),
)
def test_each_example_of_extending_runs_alone(code, tmp_path):
    run(code, "python", tmp_path)


def released(*arguments):
    shown = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True)
    if shown.returncode:
        pytest.skip("the repository's history is not available")
    return shown.stdout.decode()


@pytest.mark.slow
@pytest.mark.parametrize(("page", "language"), RELEASED_EXAMPLES)
def test_the_released_manuals_examples_run_unchanged(page, language, tmp_path):
    run(blocks(released("show", f"{RELEASED}:docs/{page}.md"), language), language, tmp_path)


@pytest.mark.parametrize("language", ["python", "sh"])
def test_no_example_of_the_released_manual_is_left_out(language):
    paths = released("grep", "-l", f"^```{language}$", RELEASED, "--", "docs", "README.md").split()
    assert paths == [f"{RELEASED}:docs/{p}.md" for p, each in RELEASED_EXAMPLES if each == language]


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


def test_the_command_lists_every_setting(capsys):
    main(["methods"])
    listed = capsys.readouterr().out
    for method in METHODS.values():
        own = listed.split(f"## {method.name}\n")[1].split("## ")[0]
        assert all(f"`{each.name}`" in own and each.help in own for each in method.parameters)
