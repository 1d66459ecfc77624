"""What the server process does once, for all sessions."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from threading import Thread

from starlette.formparsers import MultiPartParser
from streamlit import net_util

# POT imports torch too, where that is installed.
SLOW_LIBRARIES = ("scipy.special", "scipy.optimize", "sklearn.ensemble", "openTSNE", "ot")


def keep_uploads_in_memory() -> None:
    """Starlette would spool every upload over 1 MiB to a temporary file. 0 means never."""
    MultiPartParser.spool_max_size = 0


def never_look_up_own_address() -> None:
    """To judge a WebSocket from another origin, Streamlit would ask public services for this
    machine's addresses. With none known, it refuses every origin that is not configured.

    Its start-up banner comes before any code of ours: see serverAddress in config.toml.
    """
    for lookup in ("get_internal_ip", "get_external_ip"):
        setattr(net_util, lookup, lambda: None)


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
