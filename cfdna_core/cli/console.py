"""Printing that never costs a command its work, whatever became of the terminal."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterable
from typing import TextIO

from ..errors import InputError


def prepare() -> None:
    """What the terminal's encoding lacks is printed as an escape, such as \\u03bb."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(*lines: str) -> None:
    _print(lines, sys.stdout)


def tell(notes: Iterable[str]) -> None:
    _print(notes, sys.stderr)


def pipe(data: bytes) -> None:
    """The command's result itself, so a failure counts."""
    if sys.stdout is None:
        return
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except OSError as error:
        _silence(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            raise InputError(
                f"The table cannot be printed: {error.strerror}. Send it elsewhere."
            ) from error


def _print(lines: Iterable[str], stream: TextIO | None) -> None:
    if stream is None:  # closed from the start
        return
    for line in lines:
        try:
            print(line, file=stream, flush=True)
        except OSError:
            _silence(stream)


def _silence(stream: TextIO) -> None:
    """Or Python would fail again, on what is left in the buffer, as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
