"""The signals that ask a command to stop."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Ctrl-C, `kill`, and a closed terminal. Windows lacks the last.
STOPS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def on_stop(handler: Callable[..., None]) -> Iterator[None]:
    """What the caller ignores, as `nohup` does, stays ignored."""
    heeded = [each for each in STOPS if signal.getsignal(each) != signal.SIG_IGN]
    previous = {each: signal.signal(each, handler) for each in heeded}
    try:
        yield
    finally:
        for each, earlier in previous.items():
            signal.signal(each, earlier)


def carry_on(*_: object) -> None:
    pass


def interrupt(*_: object) -> None:
    """End like Ctrl-C, which removes the drafts. A second signal must not cut that short."""
    for each in STOPS:
        if signal.getsignal(each) is interrupt:
            signal.signal(each, carry_on)
    raise KeyboardInterrupt
