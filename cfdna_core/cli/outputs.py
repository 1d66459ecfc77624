"""A command's files: all of them or none, never over an input, and over nothing else unasked."""

from __future__ import annotations

import os
from collections.abc import Iterable, Set
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..io.drafts import PREFIX, Drafts, refusing_failure
from .console import tell
from .signals import carry_on, on_stop

FileId = tuple[int, int]  # device and inode: the same under every name and link


class Outputs(Drafts):
    """`reserve` each path before the work, `write` drafts, and `finish` to put them in place."""

    def __init__(self, inputs: Iterable[str | None], overwrite: bool) -> None:
        super().__init__()
        self.overwrite = overwrite
        self._inputs: dict[FileId | None, Path] = {}
        self._reserved: dict[Path, Path] = {}  # by `_spelling`
        self._folders: set[Path] = set()  # those that the reserved files lie in
        self.protect(file for path in filter(None, inputs) for file in files_at(Path(path)))

    def protect(self, inputs: Iterable[Path]) -> None:
        self._inputs |= {found: path for path in inputs if (found := _file_id(path))}

    def reserve(self, path: Path) -> None:
        """Refuse a place that cannot take one more file."""
        with refusing_failure(path):
            self._require_no_output(path)
            if path.exists() and not path.is_file():
                raise InputError(f"'{path}' is a folder or a device. Name a file to write.")
            self.require_replaceable(files_at(path))
            stage = self.stage(path)
            for name in path.parts:
                with suppress(FileNotFoundError):
                    (stage / name).lstat()  # fails on a name that is too long

    def reserve_folder(self, folder: Path) -> None:
        """For files whose names are not known yet."""
        self.reserve(folder / "FILE")
        self.require_replaceable(files_at(folder))

    def require_replaceable(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if source := self._inputs.get(_file_id(path)):
                what = "an input" if source == path else f"the input '{source}'"
                raise InputError(
                    f"The output '{path}' is {what}, and an input is never replaced. Write "
                    "elsewhere, or move the input."
                )
            if not self.overwrite:
                raise InputError(f"'{path}' already exists. Write elsewhere, or add --overwrite.")

    def write(self, path: Path, data: bytes) -> None:
        """Add to the draft of a reserved file."""
        with self.open(path) as file:
            file.write(data)

    def finish(self, stale: Set[Path] = frozenset()) -> None:
        """The `stale` files go, unless they are written again."""
        with on_stop(carry_on):  # stopping now would mix new results with old ones
            for path in sorted(stale - self.drafts.keys()):
                with refusing_failure(path):
                    path.unlink()
                tell([f"Removed '{path}', which only the earlier run wrote."])
                with suppress(OSError):  # only an empty folder goes
                    path.parent.rmdir()
            super().finish()

    def _require_no_output(self, path: Path) -> None:
        name = _spelling(path)
        if other := next(filter(None, map(self._reserved.get, [name, *name.parents])), None):
            raise InputError(f"The outputs '{other}' and '{path}' need the same place. Rename one.")
        if name in self._folders:
            raise InputError(f"'{path}' is the folder of other outputs. Name a file to write.")
        self._reserved[name] = path
        self._folders.update(name.parents)


def files_at(path: Path) -> list[Path]:
    """The files under a folder, but for drafts; any other path that exists stands for itself."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return [path] if os.path.lexists(path) else []
    found = (each for each in path.rglob("*") if PREFIX not in str(each.relative_to(path)))
    return sorted(each for each in found if each.is_file())


def _file_id(path: Path) -> FileId | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _spelling(path: Path) -> Path:
    """Through links, and in one case, since macOS and Windows tell none apart."""
    return Path(os.path.realpath(path).casefold())
