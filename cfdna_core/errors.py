"""The exceptions that callers are expected to handle."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class InputError(ValueError):
    """A refusal. The message names the culprit and the remedy."""


class ConfoundingError(InputError):
    """A domain has neither controls nor replicate pairs, so bias and biology look alike."""

    def __init__(self, message: str, cross_table: pd.DataFrame) -> None:
        super().__init__(f"{message}\n\n{cross_table.to_string()}")
        self.summary = message
        self.cross_table = cross_table


class Cancelled(Exception):
    """The caller's `cancel` event was set."""


def listing(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few names for a message: `'a', 'b' and 7 more`."""
    texts = [f"'{name}'" for name in names]
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(number: int, noun: str) -> str:
    """`1 sample`, `1,200 samples`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
