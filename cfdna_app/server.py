"""What the server process does once, for all sessions."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from threading import Thread

from starlette.formparsers import MultiPartParser

SLOW_LIBRARIES = ("scipy.special", "scipy.optimize", "sklearn.ensemble", "openTSNE", "torch", "ot")


def keep_uploads_in_memory() -> None:
    """Starlette would spool every upload over 1 MiB to a temporary file. 0 means never."""
    MultiPartParser.spool_max_size = 0


@cache
def libraries() -> Thread:
    """Import the slow libraries while the user chooses a method. Whoever needs them joins this
    thread, since two threads importing one library can each see half of it."""

    def load() -> None:
        for name in SLOW_LIBRARIES:
            import_module(name)

    thread = Thread(target=load, daemon=True)
    thread.start()
    return thread
