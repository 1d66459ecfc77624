"""From paths, folders and archives to bytes in memory, within the size limits."""

from __future__ import annotations

import gzip
import hashlib
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ... import limits
from ...data.counting import RECORD_FILE
from ...errors import InputError
from ...lazy import cached_property
from .options import UnreadFile

# How these files start. An empty zip starts in the second way.
GZIP, BAM, ZIP = b"\x1f\x8b", b"BAM\x01", (b"PK\x03\x04", b"PK\x05\x06")
OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}  # a zip with one is an xlsx or an ods
# Hidden files, Office lock files, desktop leftovers and the indexes that tools write.
CLUTTER = re.compile(
    r"(^|/)(\.(?!\.?/)|~\$|__MACOSX/|(eh)?thumbs\.db$|desktop\.ini$|icon(\r|%0d)$)"
    r"|\.(csi|tbi|bai)$",
    re.I,
)
# What the standard library raises on a broken archive.
DAMAGE = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    ValueError,
    NotImplementedError,
)
GZIP_PIECE = 2**22  # bytes unpacked between checks of the size limit
SMALLER = "Split it, or use wider bins."


@dataclass(frozen=True)
class InputFile:
    """A file's name and its bytes, which may be gzipped."""

    name: str
    data: bytes = field(repr=False)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


Location = str | os.PathLike[str] | InputFile
Sources = Location | Sequence[Location]


Reject = Callable[[UnreadFile], None]


def refuse(problem: UnreadFile) -> None:
    raise problem.refusal()


def unpack(
    source: Sources,
    reject: Reject = refuse,
    keep_whole: Callable[[InputFile], bool] = lambda file: False,
    among_others: bool = False,
) -> list[InputFile]:
    """The files in these paths, folders and zips. Nothing is written to disk.

    Input that is over the limits as a whole is always refused; single bad files go to `reject`.
    A workbook is not unpacked, nor is a zip that `keep_whole` accepts. Beside other input, or
    with `among_others`, a zip's files go under its name, since two zips may hold the same names.
    """
    locations = [source] if isinstance(source, str) or not isinstance(source, Sequence) else source
    for location in locations:
        if not isinstance(location, str | os.PathLike | InputFile):
            raise InputError(
                f"A {type(location).__name__} cannot be read. Give a file, a folder or a zip.",
                "Pass a path or an InputFile.",
            )
    named = [entry for each in locations for entry in _named(each, len(locations) > 1, reject)]
    sizes = [each.stat().st_size for _, each in named if isinstance(each, Path) and each.is_file()]
    _require_room([size for size in sizes if size <= limits.MAX_FILE_BYTES], "The input")
    files: list[InputFile] = []
    for name, origin in named:
        with rejecting(name, reject):
            is_alone = len(named) == 1 and not among_others
            folder = "" if is_alone else re.sub(r"(?i)\.zip$", "", name) + "/"
            files += _members(loaded(name, origin), keep_whole, folder, already=files)
    _require_room([len(file.data) for file in files], "The input")
    return files


@contextmanager
def rejecting(name: str, reject: Reject) -> Iterator[None]:
    try:
        yield
    except InputError as refusal:
        reject(UnreadFile.of(name, refusal))


def files_under(folder: Path) -> dict[str, Path]:
    """By their names from there, `s2` before `s10`. Hidden ones do not count."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    names = [name for name, path in paths.items() if not CLUTTER.search(name) and path.is_file()]
    return {name: paths[name] for name in sorted(names, key=natural_key)}


def folder_files(folder: Path) -> dict[str, Path]:
    if not (files := files_under(folder)):
        raise InputError(f"The folder '{folder}' holds no files. Choose the one with the profiles.")
    return files


def record_beside(path: Path) -> list[Path]:
    """Where `extract` wrote its tables, the file that says how their reads were counted."""
    record = path.with_name(RECORD_FILE)
    return [record] if record != path and record.is_file() else []


def loaded(name: str, origin: Path | bytes) -> InputFile:
    with refusing_damage(name := os.fsencode(name).decode(errors="replace")):
        require_size(name, origin.stat().st_size if isinstance(origin, Path) else len(origin))
        return InputFile(name, origin.read_bytes() if isinstance(origin, Path) else origin)


def opened(path: Path) -> Any:
    """For reading bytes, out of gzip if need be."""
    with path.open("rb") as file:
        return gzip.open(path) if file.read(2) == GZIP else path.open("rb")


def contents(file: InputFile, whole_bam: bool = False) -> bytes:
    """The file's bytes, out of gzip if need be. A BAM's start is enough to say what it is."""
    if not file.data.startswith(GZIP):
        return file.data
    with refusing_damage(file.name), gzip.open(io.BytesIO(file.data)) as stream:
        head = stream.read(GZIP_PIECE)
        require_size(file.name, size := len(head))
        if size < GZIP_PIECE or (head.startswith(BAM) and not whole_bam):
            return head
        # The size that gzip states can lie, so measure a large file before keeping it.
        while piece := stream.read(GZIP_PIECE):
            size += len(piece)
            require_size(file.name, size)
        stream.seek(0)
        return stream.read()


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"'{name}' is damaged or cut short ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(
            f"'{name}' cannot be opened: {error.strerror or error}. Check the path and the file."
        ) from error


def _named(
    location: Location, among_others: bool, reject: Reject
) -> list[tuple[str, Path | bytes]]:
    if isinstance(location, InputFile):
        return [(location.name, location.data)]
    with rejecting(str(path := Path(location)), reject), refusing_damage(str(path)):
        if not path.is_dir():
            return [(each.as_posix(), each) for each in (path, *record_beside(path))]
        return [(f"{path.name}/" * among_others + x, y) for x, y in folder_files(path).items()]
    return []


def _members(
    file: InputFile, keep_whole: Callable[[InputFile], bool], folder: str, already: list[InputFile]
) -> list[InputFile]:
    """The files in a zip; any other file, workbooks included, stands for itself."""
    if not file.data.startswith(ZIP):
        return [file]
    with refusing_damage(file.name), zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        entries = [e for e in archive.infolist() if not (e.is_dir() or CLUTTER.search(e.filename))]
        sizes = [entry.file_size for entry in entries] + [len(other.data) for other in already]
        _require_room(sizes, f"Once '{file.name}' is unpacked, the input")
        for entry in entries:
            require_size(f"{file.name}/{entry.filename}", entry.file_size)
        if OFFICE_MEMBERS.intersection(archive.namelist()) or keep_whole(file):
            return [file]
        if not entries:
            raise InputError(f"The zip '{file.name}' holds no files. Zip the profiles again.")
        entries.sort(key=lambda entry: natural_key(entry.filename))
        return [_member(archive, entry, file.name, folder) for entry in entries]


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, owner: str, folder: str) -> InputFile:
    try:
        with archive.open(entry) as stream:
            # Reading no more than the stated size keeps a lying header within the limits.
            data = stream.read(entry.file_size + 1)
    except RuntimeError as error:
        raise InputError(
            f"'{entry.filename}' in '{owner}' is encrypted, or packed in a rare way. "
            "Unpack the zip and load its files."
        ) from error
    return InputFile(folder + entry.filename.replace("\\", "/"), data)


def _require_room(sizes: list[int], owner: str) -> None:
    if len(sizes) > limits.MAX_FILES:
        raise InputError(
            f"{owner} has more than the limit of {limits.MAX_FILES:,} files. Split it."
        )
    if sum(sizes) > limits.MAX_UNPACKED_BYTES:
        raise InputError(
            f"{owner} is over the limit of {_mb(limits.MAX_UNPACKED_BYTES)}. {SMALLER}"
        )


def require_size(name: str, size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise InputError(
            f"'{name}' holds more than the limit of {_mb(limits.MAX_FILE_BYTES)} a file. {SMALLER}"
        )


def _mb(size: int) -> str:
    return f"{size / 2**20:,.0f} MB"


def natural_key(name: str) -> list[str]:
    """A sort key that puts `s2` before `s10`."""
    return [run.zfill(20) if run.isdecimal() else run for run in re.split(r"(\d+)", name)]
