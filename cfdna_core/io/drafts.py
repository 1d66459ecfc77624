"""Writing files whole or not at all: each is a draft until it takes its place."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock

from ..errors import InputError

PREFIX = ".partial-cfdna-"  # hidden, so that a folder of inputs is read without it
LOCKED = f"{PREFIX}{'?' * 16}/"  # the folders of drafts whose owner took a lock


class Drafts(ExitStack):
    """`open` each file, and `finish` to put them all in place. No draft outlasts the block."""

    def __init__(self) -> None:
        super().__init__()
        self.drafts: dict[Path, Path] = {}  # by the place that each is to take
        self._stages: dict[Path, Path] = {}  # by folder, since a move cannot cross file systems

    @contextmanager
    def open(self, path: Path) -> Iterator[IO[bytes]]:
        """To add to the draft of a file."""
        with refusing_failure(path):
            draft = self.drafts.setdefault(path, self.stage(path) / str(len(self.drafts)))
            with draft.open("ab") as file:
                yield file

    def finish(self) -> None:
        for path in self.drafts:
            with refusing_failure(path):
                path.parent.mkdir(parents=True, exist_ok=True)
        for path, draft in self.drafts.items():
            with refusing_failure(path):
                draft.replace(path)

    def stage(self, path: Path) -> Path:
        """The folder for this file's draft. Making it also shows that the file can be written."""
        folder = next(place for place in path.absolute().parents if os.path.lexists(place))
        if not folder.is_dir():
            raise InputError(f"'{folder}' is not a folder, so nothing can go in it. Name another.")
        if folder not in self._stages:
            self._stages[folder] = self._new_stage(folder)
        return self._stages[folder]

    def _new_stage(self, folder: Path) -> Path:
        # A killed process cannot remove its own, but it loses its lock.
        for other in folder.glob(LOCKED):
            with suppress(OSError), _lock(other):  # unless it is in use
                _discard(other)
        stage = folder / f"{PREFIX}{secrets.token_hex(8)}"
        try:
            self.enter_context(_lock(stage))
        except OSError:  # without locks nobody can tell if it is in use, so no other may remove it
            stage = stage.with_suffix(".unlocked")
        self.callback(_discard, stage)
        # With mode 0o700, Windows would keep the files from all others, even once they are moved.
        stage.mkdir()
        return stage


@contextmanager
def refusing_failure(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"'{target}' cannot be written: {error.strerror}. Choose another place."
        ) from error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole."""
    with Drafts() as drafts:
        with drafts.open(Path(path)) as file:
            yield file
        drafts.finish()


def _lock(stage: Path) -> FileLock:
    return FileLock(stage.with_suffix(".lock"), blocking=False, fallback_to_soft=False)


def _discard(stage: Path) -> None:
    shutil.rmtree(stage, ignore_errors=True)
    with suppress(OSError):  # on Windows, releasing the lock removes it
        stage.with_suffix(".lock").unlink()
