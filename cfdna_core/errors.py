"""The exceptions that callers are expected to handle."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class InputError(ValueError):
    """A refusal. `message` names the culprit and the remedy, in words that suit any user.

    `in_scripts` adds the keyword or flag for that remedy; the app has a widget, and leaves it out.
    `code` tells a program which refusal this is, and `table` is evidence to show beside it.
    """

    code = "input"
    table: pd.DataFrame | None = None

    def __init__(self, message: str, in_scripts: str = "") -> None:
        super().__init__(message)
        self.message, self.in_scripts = message, in_scripts

    def __str__(self) -> str:
        text = f"{self.message} {self.in_scripts}".strip()
        return text if self.table is None else f"{text}\n\n{self.table.to_string()}"


class ConfoundingError(InputError):
    """Nothing tells a domain's bias from its biology. `table` shows how the domains differ."""

    code = "confounded"

    def __init__(self, message: str, in_scripts: str, table: pd.DataFrame) -> None:
        super().__init__(message, in_scripts)
        self.table = table


class Cancelled(Exception):
    """The caller's `cancel` event was set."""


def listing(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few names for a message: `'a', 'b' and 7 more`."""
    texts = [f"'{name}'" for name in names]
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are: `SVM`, `GC bias`."""
    return text[:1].upper() + text[1:]


def counted(number: int, noun: str) -> str:
    """`1 sample`, `1,200 samples`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
