"""The package installs from a wheel and from a git URL, and runs outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from browser import Analyst, chromium, served
from support import ROOT

pytestmark = pytest.mark.slow


def python(*arguments):
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """The command and its environment. The libraries come from the tests' own environment."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        python("build", "--outdir", folder / "dist", ROOT)
        (source,) = (folder / "dist").glob("*.whl")
    elif (ROOT / ".git").exists() and shutil.which("git"):
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    python("pip", "install", "--no-deps", "--target", folder / "site", source)
    return folder, [folder / "site" / "bin" / "cfdna-bridge"], {"PYTHONPATH": str(folder / "site")}


def test_the_stub_is_installed(installed):
    """lazy_loader reads the public names from it at run time, and py.typed shows it to mypy."""
    folder, _, _ = installed
    for name in ("__init__.pyi", "py.typed"):
        assert (folder / "site/cfdna_core" / name).is_file()


def test_the_command_runs_elsewhere(installed):
    folder, command, environment = installed
    data = folder / "site/cfdna_app/site/sample_data/tumour_coverage"
    arguments = [
        "correct",
        f"a={data}/old_kit.csv",
        f"b={data}/new_kit.csv",
        f"--samples={data}/samples.csv",
        "--out",
        "out",
        "--report",
    ]
    subprocess.run([*command, *arguments], cwd=folder, env=os.environ | environment, check=True)
    assert b"Simulated data" in (folder / "out/report.html").read_bytes()


@pytest.mark.needs_chromium
@pytest.mark.parametrize("installed", ["wheel"], indirect=True)  # pip builds one from git too
def test_the_app_and_its_examples_run_elsewhere(installed):
    folder, command, environment = installed
    with served(command, folder, **environment) as (address, _), chromium() as browser:
        analyst = Analyst(browser, address)
        analyst.click("Three labs' lengths")
        analyst.click("Choose a method")
        analyst.run()
        analyst.see("biology kept")
        assert analyst.outside == []
