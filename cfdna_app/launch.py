"""The entry point: the app, or one of the commands."""

from __future__ import annotations

import os
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries app.py, the pages and the examples inside this package; a checkout, beside it.
HOME = PACKAGE / "site" if (PACKAGE / "site").is_dir() else PACKAGE.parent
APP_FLAGS = ("--port", "--server.", "--browser.")


def main() -> int:
    # Torch takes its number of threads from this. Folds already share the cores, and its own idle
    # threads would spin on them.
    os.environ.setdefault("MKL_NUM_THREADS", "1")
    arguments = sys.argv[1:]
    if arguments and not arguments[0].startswith(APP_FLAGS):
        from cfdna_core.cli import main as command

        return command(arguments)
    from streamlit.web.cli import main as streamlit

    flags = [flag.replace("--port", "--server.port") for flag in arguments]
    return streamlit(["run", str(HOME / "app.py"), *flags], prog_name="streamlit")


if __name__ == "__main__":
    sys.exit(main())
