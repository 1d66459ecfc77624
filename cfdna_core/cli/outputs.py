"""A command's files: all of them or none, never over an input, and over nothing else unasked."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from ..errors import InputError
from ..io.drafts import PREFIX, nearest_existing, refusing_failure, staging
from .signals import carry_on, on_stop

FileId = tuple[int, int]  # device and inode: the same under every name and link


class Outputs(ExitStack):
    """`reserve` each path before the work, `write` drafts, and `finish` to put them in place."""

    def __init__(self, inputs: Iterable[str | None], overwrite: bool) -> None:
        super().__init__()
        self.overwrite = overwrite
        self._inputs: dict[FileId, Path] = {}
        self._reserved: dict[FileId | str, Path] = {}
        self._folders: set[str] = set()  # those that the reserved files lie in
        self._stages: dict[Path, Path] = {}  # by folder, since a move cannot cross file systems
        self._drafts: dict[Path, Path] = {}
        self._stale: list[Path] = []
        self.protect(file for path in filter(None, inputs) for file in files_at(Path(path)))

    def protect(self, inputs: Iterable[Path]) -> None:
        self._inputs |= {found: path for path in inputs if (found := _file_id(path))}

    def reserve(self, path: Path) -> None:
        """Refuse a place that cannot take one more file."""
        with refusing_failure(path):
            self._require_no_input(path)
            self._require_no_output(path)
            if path.exists() and not path.is_file():
                raise InputError(f"'{path}' is a folder or a device. Name a file to write.")
            if os.path.lexists(path):
                self._require_overwrite(path)
            self._stage(path)

    def reserve_folder(self, folder: Path) -> None:
        """For files whose names are not known yet."""
        with refusing_failure(folder):
            if _spelling(folder) in self._reserved:
                raise _clash(folder, self._reserved[_spelling(folder)])
            self._folders.add(_spelling(folder))
            self._stage(folder / "file")
            for file in (files := files_at(folder)):
                self._require_no_input(file)
            if files:
                self._require_overwrite(folder)

    def remove(self, stale: Iterable[Path]) -> None:
        """These go when the new files come."""
        for path in stale:
            self._require_no_input(path)
            self._stale.append(path)

    def write(self, path: Path, data: bytes) -> None:
        """Add to the draft of a reserved file."""
        with refusing_failure(path):
            if path not in self._drafts:
                self._drafts[path] = self._stage(path) / str(len(self._drafts))
            with self._drafts[path].open("ab") as file:
                file.write(data)

    def finish(self) -> None:
        with on_stop(carry_on):  # stopping now would mix new results with old ones
            for folder in {path.parent for path in self._drafts}:
                with refusing_failure(folder):
                    folder.mkdir(parents=True, exist_ok=True)
            for path in self._stale:
                with refusing_failure(path):
                    path.unlink(missing_ok=True)
            for path, draft in self._drafts.items():
                with refusing_failure(path):
                    draft.replace(path)

    def _require_no_input(self, path: Path) -> None:
        if (found := _file_id(path)) and (source := self._inputs.get(found)):
            what = "an input" if source == path else f"the input '{source}'"
            raise InputError(
                f"The output '{path}' is {what}, and an input is never replaced. Write elsewhere, "
                "or move the input."
            )

    def _require_no_output(self, path: Path) -> None:
        name = _spelling(path)
        above = [str(folder) for folder in Path(name).parents]
        names: list[FileId | str] = [name, found] if (found := _file_id(path)) else [name]
        if other := next(filter(None, map(self._reserved.get, [*names, *above])), None):
            raise _clash(path, other)
        if name in self._folders:
            raise InputError(f"'{path}' is the folder of other outputs. Name a file to write.")
        self._reserved |= dict.fromkeys(names, path)
        self._folders.update(above)

    def _require_overwrite(self, path: Path) -> None:
        if not self.overwrite:
            raise InputError(f"'{path}' already exists. Write elsewhere, or add --overwrite.")

    def _stage(self, path: Path) -> Path:
        """Making the place for a draft also shows that its folder can be written."""
        folder = nearest_existing(path)
        if not folder.is_dir():
            raise InputError(f"'{folder}' is not a folder, so nothing can go in it. Name another.")
        for name in path.absolute().relative_to(folder).parts:
            with suppress(FileNotFoundError):
                (folder / name).lstat()  # fails on a name that is too long
        if folder not in self._stages:
            self._stages[folder] = self.enter_context(staging(folder))
        return self._stages[folder]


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


def _spelling(path: Path) -> str:
    """Through links, and in one case, since macOS and Windows tell none apart."""
    return os.path.realpath(path).casefold()


def _clash(path: Path, other: Path) -> InputError:
    return InputError(f"The outputs '{other}' and '{path}' need the same place. Rename one.")
