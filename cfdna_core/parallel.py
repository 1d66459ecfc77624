"""Independent steps on several cores. NumPy lets other threads run while it computes."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from . import progress

MOST_THREADS = 4  # each has working copies of its own, and a study has five folds
MOST_DEPTH = 2  # so that the longer of two steps still gets every core once the other has ended

Item = TypeVar("Item")
Found = TypeVar("Found")

_depth = ContextVar("depth", default=0)
_lock, _settings, _users = Lock(), ExitStack(), 0


def each(
    work: Callable[[Item], Found],
    items: Sequence[Item],
    message: str,
    at_once: bool = True,
) -> list[Found]:
    """`work` on every item, in order."""
    threads = min(MOST_THREADS, os.cpu_count() or 1, len(items))
    if threads < 2 or not at_once or (depth := _depth.get()) >= MOST_DEPTH:
        return [work(item) for item in progress.steps(items, message)]
    inner = depth + 1 if len(items) <= threads else MOST_DEPTH
    pool = ThreadPoolExecutor(threads, initializer=_depth.set, initargs=(inner,))
    with sharing_cores():
        try:
            futures = [pool.submit(progress.quietly(work), item) for item in items]
            return [future.result() for future in progress.steps(futures, message)]
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def sharing_cores() -> Iterator[None]:
    """One thread for BLAS. Such settings are the whole process's, so of jobs that overlap, the
    first saves them and the last puts them back."""
    global _users
    with _lock:
        if not _users:
            # threadpoolctl lets only the thread that set a limit lift it.
            owner, limit = _settings.enter_context(ThreadPoolExecutor(1)), ExitStack()
            _settings.callback(owner.submit, limit.close)
            owner.submit(_limit_blas, limit).result()
            # Libraries swap the warning filters for a moment, and two could leave the wrong ones.
            _settings.enter_context(warnings.catch_warnings())
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _settings.close()


def _limit_blas(stack: ExitStack) -> None:
    """These matrices are too small for BLAS to share out, and its idle threads would spin."""
    stack.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))


@lru_cache(1)
def _libraries(modules_imported: int) -> ThreadpoolController:
    """Finding them takes longer than a small fit, and only an import can add one."""
    return ThreadpoolController()
