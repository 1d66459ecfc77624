"""Work that runs in the background, with progress, until it ends or is cancelled."""

from __future__ import annotations

import gc
import logging
import traceback
from collections.abc import Callable
from threading import Event, Thread
from typing import Any

from cfdna_core import Cancelled, InputError
from cfdna_core.frontend import watched


class Job(Thread):
    """It starts at once."""

    def __init__(self, title: str, work: Callable[[], Any]) -> None:
        # As its target, the work is let go of when it ends, and with it the data that it holds.
        super().__init__(target=self._attempt, args=(work,), daemon=True)
        self.title = title
        self.fraction, self.message = 0.0, "Starting"
        self.result: Any = None
        self.error: InputError | None = None
        self._cancel = Event()
        self.start()

    def cancel(self) -> None:
        self._cancel.set()

    def _report(self, fraction: float, message: str) -> None:
        self.fraction, self.message = fraction, message

    def _attempt(self, work: Callable[[], Any]) -> None:
        try:
            with watched(self._report, self._cancel):
                self.result = work()
        except Cancelled:
            pass
        except InputError as refusal:
            self.error = refusal.with_traceback(None)  # the frames would keep the data alive
        except MemoryError:
            self.error = InputError("There is not enough memory. Use fewer samples or wider bins.")
        except Exception as fault:
            # The message might quote patient data, so only the place is logged.
            place = "".join(traceback.format_tb(fault.__traceback__))
            logging.getLogger(__name__).error("%s\n%s", type(fault).__name__, place)
            self.error = InputError(
                f"This failed unexpectedly ({type(fault).__name__}); the terminal shows where. "
                "Your data is still loaded: try another method, and please report it."
            )
        gc.collect()  # a fit's arrays can sit in cycles, and the server does not collect on its own
