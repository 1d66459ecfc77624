"""Reporting progress and noticing a cancellation, from wherever the work is.

Whoever starts a job wraps it in `watched`. Code at any depth then loops over `steps`, or calls
`tell`, and is handed nothing. Outside a job, both cost nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event
from typing import Any, TypeVar

from .errors import Cancelled

Report = Callable[[float, str], None]
Item = TypeVar("Item")
Work = TypeVar("Work", bound=Callable[..., Any])

# No loop knows what will follow it, so each takes this share of what is left of the bar.
SHARE = 0.5


@dataclass
class _Job:
    report: Report | None = None
    cancel: Event | None = None
    start: float = 0.0  # the stretch of the bar that is left to the step at work
    end: float = 1.0
    shown: float = 0.0


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


@contextmanager
def watched(report: Report | None, cancel: Event | None) -> Iterator[None]:
    """Within it, `report` gets a rising fraction and a message, and `cancel` raises `Cancelled`.
    With neither, the work stays part of any job that it was called from."""
    token = _job.set(_Job(report, cancel) if report or cancel else _job.get())
    try:
        yield
    finally:
        _job.reset(token)
    if report:
        report(1.0, "Done")


def tell(fraction: float, message: str) -> None:
    """Report `fraction` of a long step as done; raise `Cancelled` if asked to stop."""
    job = _current()
    if job.cancel and job.cancel.is_set():
        raise Cancelled
    if job.report:
        job.shown = max(job.shown, job.start + SHARE * min(fraction, 1) * (job.end - job.start))
        job.report(job.shown, message)


def steps(items: Collection[Item], message: str) -> Iterator[Item]:
    """Yield the items, each with an equal stretch of the bar for the steps within it."""
    job = _current()
    start, end = job.start, job.end
    width = (end - start) * (SHARE / len(items) if len(items) > 1 else 1)
    try:
        for done, item in enumerate(items):
            job.start, job.end = start + done * width, start + (done + 1) * width
            tell(0, message)
            yield item
    finally:
        job.end = end


def quietly(work: Work) -> Work:
    """For another thread, whose reports would jump to and fro. It can still be cancelled."""
    return watched(None, _current().cancel)(work)


def _current() -> _Job:
    return _job.get() or _Job()
