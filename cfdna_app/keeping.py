"""Keeping each browser's work in memory, also while it is away."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from .state import Session

KEPT_HOURS = 24  # a laptop that is closed in the afternoon is opened again the next day
KEPT_BYTES = 4 * 1024**3  # for all absent browsers together: twice the largest input
GRACE_SECONDS = 60  # work of any size outlasts a refresh


@dataclass(eq=False)
class Kept:
    work: Session
    tabs: set[str] = field(default_factory=set)
    left: float | None = None  # when its last tab was first missed
    size: int = 0  # in bytes, measured once it is left and idle


class Keeper:
    """A browser has one piece of work, which its tabs share and no other browser gets.

    A tab is a Streamlit session, which a refresh ends. `browser` is a secret that outlasts it.
    """

    def __init__(
        self,
        blank: Callable[[], Session],
        is_connected: Callable[[str], bool],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._blank, self._is_connected, self._clock = blank, is_connected, clock
        self._kept: dict[tuple[str, str], Kept] = {}  # by browser, or by a tab with none
        self._lock = Lock()

    def work(self, tab: str, browser: str | None) -> Session:
        with self._lock:
            kept = self._kept.setdefault(
                (browser, "") if browser else ("", tab), Kept(self._blank())
            )
            kept.tabs.add(tab)
            kept.left, kept.size = None, 0
            return kept.work

    def addressed(self, secret: str) -> Session | None:
        """The work whose page holds this secret."""
        with self._lock:
            return next((k.work for k in self._kept.values() if k.work.secret == secret), None)

    def sweep(self) -> set[str]:
        """Forget what is too old or too much. Returns the tabs that are of no more use."""
        now, released, away = self._clock(), set(), []
        with self._lock:
            for owner, kept in self._kept.items():
                if present := set(filter(self._is_connected, kept.tabs)):
                    released |= kept.tabs - present
                    kept.tabs, kept.left = present, None
                else:
                    kept.left = now if kept.left is None else kept.left
                    away.append((now - kept.left, owner, kept))
        room = KEPT_BYTES
        for seconds, owner, kept in sorted(away):
            if not kept.size and seconds >= GRACE_SECONDS and not kept.work.is_busy:
                kept.size = bytes_held(kept.work)  # slow, so outside the lock
            if seconds < KEPT_HOURS * 3600 and kept.size <= room:
                room -= kept.size
                continue
            with self._lock:
                if kept.left is None:  # its browser came back meanwhile
                    continue
                released |= self._kept.pop(owner).tabs
            kept.work.cancel()  # outside the lock, for which an upload may wait in the work's own
        return released


def bytes_held(root: object) -> int:
    """The size of an object and of all that it refers to, short of code."""
    seen, waiting, total = dict[int, object](), [root], 0
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen[id(item)] = item
        total += sys.getsizeof(item)
        if isinstance(item, np.ndarray):
            waiting.append(item.base)  # a view's size leaves out its data
        elif not isinstance(item, pd.DataFrame | pd.Series | pd.Index):  # theirs is complete
            waiting += gc.get_referents(item)
    return total
