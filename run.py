#!/usr/bin/env python3
"""Set up .venv on first use, then open the app, run the tests, or run a command.

python3 run.py                  the app
python3 run.py test [ARGS]      the tests; ARGS go to pytest
python3 run.py correct ...      any command of cfdna-bridge
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)
# Given as constraints, which install nothing themselves: a CPU build of torch brings no CUDA.
LOCK = "requirements-lock.txt"


def set_up(requirements: str) -> None:
    """Install the requirements, unless these very ones are installed."""
    listed = b"".join(path.read_bytes() for path in sorted(ROOT.glob("requirements*.txt")))
    stamp, digest = VENV / f"{requirements}.sha256", hashlib.sha256(listed).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    print("Setting up .venv. The first time, this takes a few minutes.", file=sys.stderr)
    steps = (
        [sys.executable, "-m", "venv", str(VENV)],
        [str(PYTHON), "-m", "pip", "install", "--quiet", "-r", requirements, "-c", LOCK],
        # As pip does for what it installs, so that no command waits for the compiler.
        [str(PYTHON), "-m", "compileall", "-q", str(ROOT / "cfdna_core"), str(ROOT / "cfdna_app")],
    )
    for step in steps:
        if subprocess.run(step, cwd=ROOT, stdout=sys.stderr).returncode:
            sys.exit(
                "Set-up failed; the reason is above. It needs a network connection and Python's "
                "venv module (on Debian and Ubuntu: apt install python3-venv). Then run this again."
            )
    stamp.write_text(digest)


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"cfDNA Bridge needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if arguments[:1] == ["test"]:
        set_up("requirements-dev.txt")
        return subprocess.call([str(PYTHON), "-m", "pytest", *arguments[1:]], cwd=ROOT)
    set_up("requirements.txt")
    command = [str(PYTHON), "-m", "cfdna_app.launch", *arguments]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    if os.name != "nt":
        os.execve(PYTHON, command, environment)  # so that ending this process ends the app
    return subprocess.call(command, env=environment)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
