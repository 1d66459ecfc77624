"""Drop zones. Their files move into the session, so that leaving the page loses nothing.

A browser abandons an upload when its zone gets a new key or a new place on the page. So each zone
has a key of its own, and whatever comes and goes above a zone stands in a container.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from cfdna_core.frontend import InputFile

from . import server

Take = Callable[[list[InputFile]], None]


@dataclass
class Zones:
    drawn: dict[Hashable, tuple[str, Take]] = field(default_factory=dict)  # name -> key, taker
    lock: Lock = field(default_factory=Lock)


def drop_zone(label: str, name: Hashable, take: Take, **options: Any) -> None:
    drawn = _zones().drawn
    key = drawn[name][0] if name in drawn else f"drop-{secrets.token_hex(8)}"
    drawn[name] = key, take
    st.file_uploader(label, key=key, **options)


def take_files() -> None:
    """Hand over whatever has arrived, and empty those zones.

    A callback would not do: it is called once, and the next upload can cut its run short.
    """
    zones = _zones()
    with zones.lock:  # a run that was cut short may still be unpacking its files
        for name, (key, take) in list(zones.drawn.items()):
            found = st.session_state.get(key)
            arrived = found if isinstance(found, list) else [found]
            if files := [file for file in arrived if isinstance(file, UploadedFile)]:
                zones.drawn.pop(name, None)
                take([InputFile(file.name, file.getvalue()) for file in files])
                server.release_uploads(file.file_id for file in files)


def close_zones(is_closed: Callable[[Any], bool] = lambda name: True) -> None:
    """For zones that come to mean something else, so that no upload lands in the wrong domain."""
    drawn = _zones().drawn
    for name in list(filter(is_closed, drawn)):
        del drawn[name]


def _zones() -> Zones:
    return st.session_state.setdefault("zones", Zones())
