"""Keeping each tab's work in memory while its browser is away."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from types import FunctionType, ModuleType
from typing import Generic, Protocol, Self, TypeVar

import numpy as np
import pandas as pd

KEPT_HOURS = 24  # a laptop that is closed in the afternoon is opened again the next day
KEPT_BYTES = 4 * 1024**3  # for all absent tabs together: twice the largest input
GRACE_SECONDS = 60  # work of any size outlasts a refresh


class Keepable(Protocol):
    @property
    def is_busy(self) -> bool: ...

    def copy(self) -> Self: ...

    def cancel(self) -> None: ...


Work = TypeVar("Work", bound=Keepable)


@dataclass(eq=False)
class Kept(Generic[Work]):
    work: Work
    browser: str | None
    used: float
    left: float | None = None  # when its tab was first missed
    size: int | None = None  # in bytes, measured once it is left and idle


class Keeper(Generic[Work]):
    """A tab is a Streamlit session, which a refresh ends. `browser` is a secret that outlasts it.

    No two tabs hold the same work, and a tab gets only what its own browser made.
    """

    def __init__(
        self,
        blank: Callable[[], Work],
        is_connected: Callable[[str], bool],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._blank, self._is_connected, self._clock = blank, is_connected, clock
        self._kept: dict[str, Kept[Work]] = {}  # by tab
        self._released: set[str] = set()
        self._lock = Lock()

    def work(self, tab: str, browser: str | None) -> Work:
        with self._lock:
            kept = self._kept.get(tab)
            work = self._inherited(browser) if kept is None else kept.work
            self._kept[tab] = Kept(work, browser, self._clock())
            return work

    def sweep(self) -> set[str]:
        """Forget what is too old or too much. Returns the tabs that hold no work any more."""
        now = self._clock()
        with self._lock:
            for tab, kept in self._kept.items():
                if self._is_connected(tab):
                    kept.left = kept.size = None
                elif kept.left is None:
                    kept.left = now
            away = [(now - k.left, tab, k) for tab, k in self._kept.items() if k.left is not None]
        room = KEPT_BYTES
        for seconds, tab, kept in sorted(away, key=lambda each: each[0]):
            if kept.size is None and seconds >= GRACE_SECONDS and not kept.work.is_busy:
                kept.size = bytes_held(kept.work)  # slow, so outside the lock
            size = kept.size or 0
            if seconds < KEPT_HOURS * 3600 and size <= room:
                room -= size
            else:
                self._forget(tab, kept)
        with self._lock:
            released, self._released = self._released - self._kept.keys(), set()
        return released

    def _inherited(self, browser: str | None) -> Work:
        """What the browser left last, or else a copy of what it has open."""
        own = [tab for tab, kept in self._kept.items() if browser and kept.browser == browser]
        if left := [tab for tab in own if not self._is_connected(tab)]:
            # A tab that no sweep has missed yet left a moment ago.
            now = self._clock()
            last = max(left, key=lambda tab: (self._kept[tab].left or now, self._kept[tab].used))
            self._released.add(last)
            return self._kept.pop(last).work
        # After a break in the network, the tab that was refreshed can still seem to be there.
        if own:
            return max((self._kept[tab] for tab in own), key=lambda kept: kept.used).work.copy()
        return self._blank()

    def _forget(self, tab: str, kept: Kept[Work]) -> None:
        with self._lock:
            if self._kept.get(tab) is kept:  # unless its browser came back meanwhile
                del self._kept[tab]
                self._released.add(tab)
                kept.work.cancel()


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
