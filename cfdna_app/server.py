"""What the server process does once, for all sessions."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib import import_module
from threading import Thread
from typing import Any

from starlette.formparsers import MultiPartParser
from streamlit import net_util, runtime

from .keeping import Keeper

# POT imports torch too, where that is installed.
SLOW_LIBRARIES = ("scipy.special", "scipy.optimize", "sklearn.ensemble", "openTSNE", "ot")
SWEEP_SECONDS = 2  # tabs that close within this time of each other count as closed together


def _patch(owner: Any, name: str, value: object) -> None:
    """Setting a name that a library no longer has would protect nothing, and nobody would know."""
    if not hasattr(owner, name):
        raise RuntimeError(
            f"{owner.__name__}.{name} is gone from the installed library, and the app cannot keep "
            "data private without changing it. Install the versions in requirements-lock.txt."
        )
    setattr(owner, name, value)


def keep_uploads_in_memory() -> None:
    """Starlette would spool every upload over 1 MiB to a temporary file. 0 means never."""
    _patch(MultiPartParser, "spool_max_size", 0)


def is_connected(tab: str) -> bool:
    return runtime.get_instance().is_active_session(tab)


@asynccontextmanager
async def sweeping(keeper: Keeper, app: object) -> AsyncIterator[None]:
    """Free what the keeper forgets. Streamlit frees a session only when a later one ends."""

    async def sweep() -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            released = await asyncio.to_thread(keeper.sweep)
            for tab in released:
                if not is_connected(tab):
                    runtime.get_instance().close_session(tab)
            if released:
                gc.collect()

    task = asyncio.create_task(sweep())
    yield
    task.cancel()


def never_look_up_own_address() -> None:
    """To judge a WebSocket from another origin, Streamlit would ask public services for this
    machine's addresses. With none known, it refuses every origin that is not configured.

    Its start-up banner comes before any code of ours: see serverAddress in config.toml.
    """
    for lookup in ("get_internal_ip", "get_external_ip"):
        _patch(net_util, lookup, lambda: None)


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
