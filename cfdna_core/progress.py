"""One object for reporting progress and for noticing a cancellation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from threading import Event
from typing import TypeVar

from .errors import Cancelled

Report = Callable[[float, str], None]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Progress:
    """A stretch of a job, from `start` to `end` of the whole."""

    report: Report | None = None
    cancel: Event | None = None
    start: float = 0.0
    end: float = 1.0

    def __call__(self, fraction: float, message: str) -> None:
        """Report `fraction` of this stretch as done; raise `Cancelled` if asked to stop."""
        if self.cancel is not None and self.cancel.is_set():
            raise Cancelled
        if self.report is not None:
            self.report(self._overall(fraction), message)

    @property
    def quiet(self) -> Progress:
        """For steps that run at once, whose reports would jump to and fro. It still cancels."""
        return Progress(cancel=self.cancel)

    def part(self, start: float, end: float) -> Progress:
        return replace(self, start=self._overall(start), end=self._overall(end))

    def each(self, items: Sequence[Item], message: str) -> Iterator[tuple[Item, Progress]]:
        """Yield every item with an equal part of this stretch."""
        for done, item in enumerate(items):
            self(done / len(items), message)
            yield item, self.part(done / len(items), (done + 1) / len(items))

    def _overall(self, fraction: float) -> float:
        return self.start + (self.end - self.start) * min(max(fraction, 0.0), 1.0)


SILENT = Progress()
