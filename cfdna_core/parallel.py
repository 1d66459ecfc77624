"""Independent steps on several cores. NumPy lets other threads run while it computes."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import threadpool_limits

from .progress import SILENT, Progress

MOST_THREADS = 4  # each has working copies of its own, and a study has five folds

Item = TypeVar("Item")
Found = TypeVar("Found")

_is_worker = ContextVar("is_worker", default=False)


def each(
    work: Callable[[Item], Found],
    items: Sequence[Item],
    progress: Progress = SILENT,
    message: str = "",
    at_once: bool = True,
) -> list[Found]:
    """`work` on every item, in order. Within such work, further work takes no more threads."""
    threads = min(MOST_THREADS, os.cpu_count() or 1, len(items))
    if threads < 2 or not at_once or _is_worker.get():
        return [work(item) for item, _ in progress.each(items, message)]
    # These matrices are too small for BLAS to share out, and its idle threads would spin.
    # Libraries swap the warning filters for a moment, and two at once could leave the wrong ones.
    with threadpool_limits(1, "blas"), warnings.catch_warnings():
        pool = ThreadPoolExecutor(threads, initializer=_is_worker.set, initargs=(True,))
        try:
            futures = [pool.submit(work, item) for item in items]
            return [future.result() for future, _ in progress.each(futures, message)]
        finally:
            pool.shutdown(cancel_futures=True)
