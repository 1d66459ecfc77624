"""Writing files whole or not at all: each is a draft until it takes its place."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock

from ..errors import InputError

PREFIX = ".partial-cfdna-"  # hidden, so that a folder of inputs is read without it


def nearest_existing(target: Path) -> Path:
    """The folder above `target` that is already there, or a file that stands in its way."""
    return next(place for place in target.absolute().parents if os.path.lexists(place))


@contextmanager
def refusing_failure(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"'{target}' cannot be written: {error.strerror}. Choose another place."
        ) from error


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A place for drafts in `folder`, removed whatever happens.

    A killed process cannot remove its own, but it loses its lock, which tells the next one to.
    """
    for other in folder.glob(f"{PREFIX}*/"):
        with suppress(OSError), _owning(other):  # in use, or another user's
            pass
    drafts = folder / f"{PREFIX}{secrets.token_hex(8)}"
    with _owning(drafts):
        drafts.mkdir(mode=0o700)
        yield drafts


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole."""
    target = Path(path)
    with refusing_failure(target), staging(nearest_existing(target)) as drafts:
        with (drafts / "draft").open("wb") as file:
            yield file
        target.parent.mkdir(parents=True, exist_ok=True)
        (drafts / "draft").replace(target)


@contextmanager
def _owning(drafts: Path) -> Iterator[None]:
    """Hold the lock on a folder of drafts, and then remove both."""
    path = drafts.with_name(f"{drafts.name}.lock")
    lock = FileLock(path, blocking=False)
    lock.acquire()
    try:
        yield
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
        lock.release()
        path.unlink(missing_ok=True)
