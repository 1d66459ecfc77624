"""The entry point: the app, or one of the commands."""

from __future__ import annotations

import argparse
import atexit
import ctypes
import gc
import os
import platform
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries app.py, the pages and the examples inside this package; a checkout, beside it.
HOME = PACKAGE / "site" if (PACKAGE / "site").is_dir() else PACKAGE.parent
APP_FLAGS = ("--port", "--server.", "--browser.", "--reads")
READS_VARIABLE = "CFDNA_BRIDGE_READS"
OBJECTS_PER_COLLECTION = 50_000  # Python's default is 700
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # as malloc.h numbers them
LARGEST_REUSED, MOST_KEPT_FREE = 2**25, 2**27  # bytes; the first is the most that glibc allows


def main() -> int:
    # Torch takes its number of threads from this. Folds already share the cores, and its own idle
    # threads would spin on them.
    os.environ.setdefault("MKL_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # its least: NumPy's would spin too
    arguments = sys.argv[1:]
    if arguments and not arguments[0].startswith(APP_FLAGS):
        _tune_for_a_short_life()
        from cfdna_core.cli import main as command

        return command(arguments)
    from streamlit.web.cli import main as streamlit

    parser = argparse.ArgumentParser("cfdna-bridge", add_help=False, allow_abbrev=False)
    parser.add_argument("--reads", type=Path)
    own, arguments = parser.parse_known_args(arguments)
    if own.reads and not own.reads.is_dir():
        parser.error(f"'{own.reads}' is no folder. Give --reads the one that holds the reads.")
    os.environ[READS_VARIABLE] = str(own.reads.resolve()) if own.reads else ""
    flags = [flag.replace("--port", "--server.port") for flag in arguments]
    return streamlit(["run", str(HOME / "app.py"), *flags], prog_name="streamlit")


def _tune_for_a_short_life() -> None:
    """Each of these two saves about a tenth of a command's time."""
    # The libraries' objects last to the end, so collecting them, also at exit, finds nothing.
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # glibc would hand each of NumPy's working arrays back to the system, and ask for the next anew.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, MOST_KEPT_FREE)


if __name__ == "__main__":
    sys.exit(main())
