"""Independent steps on several cores. NumPy lets other threads run while it computes."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from . import progress

MOST_THREADS = 4  # each has working copies of its own, and a study has five folds
MOST_DEPTH = 2  # so that the longer of two steps still gets every core once the other has ended

Item = TypeVar("Item")
Found = TypeVar("Found")

_depth = ContextVar("depth", default=0)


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
    with ExitStack() as stack:
        if not depth:
            # These matrices are too small for BLAS to share out, and its idle threads would spin.
            stack.enter_context(_libraries().limit(limits=1, user_api="blas"))
            # Libraries swap the warning filters for a moment, and two could leave the wrong ones.
            stack.enter_context(warnings.catch_warnings())
        inner = depth + 1 if len(items) <= threads else MOST_DEPTH
        pool = ThreadPoolExecutor(threads, initializer=_depth.set, initargs=(inner,))
        stack.callback(pool.shutdown, cancel_futures=True)
        futures = [pool.submit(progress.quietly(work), item) for item in items]
        return [future.result() for future in progress.steps(futures, message)]


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes longer than a small fit. NumPy's, which matters, is loaded by now."""
    return ThreadpoolController()
