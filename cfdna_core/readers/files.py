"""From paths, folders and archives to bytes in memory, within the size limits."""

from __future__ import annotations

import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .. import limits
from ..errors import InputError, listing

GZIP, ZIP = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06")
OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}
# Hidden files, Office lock files, desktop leftovers and the indexes that tools write.
CLUTTER = re.compile(
    r"(^|/)(\.(?!\.?/)|~\$|__MACOSX/|thumbs\.db$|desktop\.ini$)|\.(csi|tbi|bai)$", re.I
)
DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError)
SMALLER = "Split it, or use wider bins."


@dataclass(frozen=True)
class InputFile:
    """A file's name and its bytes, which may be gzipped."""

    name: str
    data: bytes = field(repr=False)


Location = str | os.PathLike[str] | InputFile
Sources = Location | Sequence[Location]


def collect(source: Sources) -> list[InputFile]:
    """The files in these paths, folders and zips. Nothing is written to disk."""
    files: list[InputFile] = []
    for file in load(source):
        files += members(file, already=files)
    return files


def load(source: Sources) -> list[InputFile]:
    """The files in these paths and folders, with zips still closed."""
    found = [entry for location in _as_list(source) for entry in _entries(location)]
    sizes = [len(e.data) if isinstance(e, InputFile) else size_on_disk(e[1]) for e in found]
    names = [e.name if isinstance(e, InputFile) else e[0] for e in found]
    _require_room(list(zip(names, sizes)), "The input")
    return [entry if isinstance(entry, InputFile) else from_disk(*entry) for entry in found]


def only_file(source: Sources, what: str) -> InputFile:
    files = collect(source)
    if len(files) != 1:
        names = listing(file.name for file in files) or "none"
        raise InputError(f"{what} is one file, but the input has {names}. Give exactly one.")
    return files[0]


def folder_files(folder: Path) -> list[tuple[str, Path]]:
    """Each file under a folder with its name from there, `s2` before `s10`."""
    found = []
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if not CLUTTER.search(name) and path.is_file():
            found.append((name, path))
            _require_count(len(found), f"The folder '{folder}'")
    if not found:
        raise InputError(f"The folder '{folder}' holds no files. Choose the one with the profiles.")
    return sorted(found, key=lambda entry: _natural(entry[0]))


def members(file: InputFile, already: Sequence[InputFile] = ()) -> list[InputFile]:
    """The files in a zip; any other file, workbooks included, stands for itself."""
    if not file.data.startswith(ZIP):
        return [file]
    with refusing_damage(file.name), zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        entries = [e for e in archive.infolist() if not (e.is_dir() or CLUTTER.search(e.filename))]
        sizes = [(entry.filename, entry.file_size) for entry in entries]
        held = [(other.name, len(other.data)) for other in already]
        _require_room(held + sizes, f"Once '{file.name}' is unpacked, the input")
        if OFFICE_MEMBERS.intersection(archive.namelist()):
            return [file]
        if not entries:
            raise InputError(f"The zip '{file.name}' holds no files. Zip the profiles again.")
        entries.sort(key=lambda entry: _natural(entry.filename))
        return [_member(archive, entry, file.name) for entry in entries]


def contents(file: InputFile) -> bytes:
    """The file's bytes, out of gzip if need be."""
    if not file.data.startswith(GZIP):
        return file.data
    with refusing_damage(file.name), gzip.open(io.BytesIO(file.data)) as stream:
        # The size that gzip states can lie, so measure without keeping anything.
        size = 0
        while piece := stream.read(2**22):
            if not size and piece.startswith(b"BAM\x01"):
                return piece  # enough to say what the file is
            size += len(piece)
            _require_size(file.name, size)
        stream.seek(0)
        return stream.read()


def from_disk(name: str, path: Path) -> InputFile:
    _require_size(name, size_on_disk(path))
    with refusing_damage(str(path)):
        return InputFile(name, path.read_bytes())


def size_on_disk(path: Path) -> int:
    with refusing_damage(str(path)):
        return path.stat().st_size


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise InputError(f"'{name}' is damaged or cut short ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(
            f"'{name}' cannot be opened: {error.strerror or error}. Check the path and the file."
        ) from error


def _as_list(source: Sources) -> Sequence[Location]:
    locations = [source] if isinstance(source, str) or not isinstance(source, Sequence) else source
    for location in locations:
        if not isinstance(location, str | os.PathLike | InputFile):
            raise InputError(
                f"A {type(location).__name__} cannot be read. Pass a path or an InputFile."
            )
    return locations


def _entries(location: Location) -> Sequence[InputFile | tuple[str, Path]]:
    if isinstance(location, InputFile):
        return [location]
    path = Path(location)
    with refusing_damage(str(path)):
        return folder_files(path) if path.is_dir() else [(path.as_posix(), path)]


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, owner: str) -> InputFile:
    try:
        with archive.open(entry) as stream:
            # Reading no more than the stated size keeps a lying header within the limits.
            data = stream.read(entry.file_size + 1)
    except RuntimeError as error:
        raise InputError(
            f"'{entry.filename}' in '{owner}' is encrypted, or packed in a rare way. "
            "Unpack the zip and load its files."
        ) from error
    return InputFile(entry.filename.replace("\\", "/"), data)


def _require_room(sizes: list[tuple[str, int]], owner: str) -> None:
    _require_count(len(sizes), owner)
    for name, size in sizes:
        _require_size(name, size)
    if sum(size for _, size in sizes) > limits.MAX_UNPACKED_BYTES:
        raise InputError(
            f"{owner} is over the limit of {_mb(limits.MAX_UNPACKED_BYTES)}. {SMALLER}"
        )


def _require_count(count: int, owner: str) -> None:
    if count > limits.MAX_FILES:
        raise InputError(
            f"{owner} has more than the limit of {limits.MAX_FILES:,} files. Split it."
        )


def _require_size(name: str, size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise InputError(
            f"'{name}' holds more than the limit of {_mb(limits.MAX_FILE_BYTES)} a file. {SMALLER}"
        )


def _mb(size: int) -> str:
    return f"{size / 2**20:,.0f} MB"


def _natural(name: str) -> list[str]:
    return [run.zfill(20) if run.isdecimal() else run for run in re.split(r"(\d+)", name)]
