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

from ... import limits
from ...errors import InputError, listing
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


@dataclass(frozen=True)
class Entry:
    """A file that is not loaded until its size has been checked."""

    name: str
    size: int
    origin: Path | bytes = field(repr=False)

    @classmethod
    def at(cls, path: Path, name: str) -> Entry:
        with refusing_damage(str(path)):
            return cls(os.fsencode(name).decode(errors="replace"), path.stat().st_size, path)

    def load(self) -> InputFile:
        _require_size(self.name, self.size)
        if not isinstance(self.origin, Path):
            return InputFile(self.name, self.origin)
        with refusing_damage(self.name):
            return InputFile(self.name, self.origin.read_bytes())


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
    locations = _as_list(source)
    entries: list[Entry] = []
    for location in locations:
        with rejecting(location.name if isinstance(location, InputFile) else str(location), reject):
            entries += _entries(location, among_others=len(locations) > 1)
    sizes = [entry.size for entry in entries if entry.size <= limits.MAX_FILE_BYTES]
    _require_room(sizes, "The input")
    files: list[InputFile] = []
    for entry in entries:
        with rejecting(entry.name, reject):
            is_alone = len(entries) == 1 and not among_others
            folder = "" if is_alone else re.sub(r"(?i)\.zip$", "", entry.name) + "/"
            files += _members(entry.load(), keep_whole, folder, already=files)
    return files


@contextmanager
def rejecting(name: str, reject: Reject) -> Iterator[None]:
    try:
        yield
    except InputError as refusal:
        reject(UnreadFile.of(name, refusal))


def only_file(source: Sources, what: str) -> InputFile:
    files = unpack(source)
    if len(files) != 1:
        names = listing(file.name for file in files) or "none"
        raise InputError(f"{what} is one file, but the input has {names}. Give exactly one.")
    return files[0]


def folder_entries(folder: Path, prefix: str = "", is_limited: bool = True) -> list[Entry]:
    """Each file under a folder with its name from there, `s2` before `s10`."""
    found = []
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if not CLUTTER.search(name) and path.is_file():
            found.append(Entry.at(path, prefix + name))
            if is_limited:
                _require_count(len(found), f"The folder '{folder}'")
    if not found:
        raise InputError(f"The folder '{folder}' holds no files. Choose the one with the profiles.")
    return sorted(found, key=lambda entry: natural_key(entry.name))


def contents(file: InputFile, whole_bam: bool = False) -> bytes:
    """The file's bytes, out of gzip if need be. A BAM's start is enough to say what it is."""
    if not file.data.startswith(GZIP):
        return file.data
    with refusing_damage(file.name), gzip.open(io.BytesIO(file.data)) as stream:
        head = stream.read(GZIP_PIECE)
        size = len(head)
        _require_size(file.name, size)
        if size < GZIP_PIECE or (head.startswith(BAM) and not whole_bam):
            return head
        # The size that gzip states can lie, so measure a large file before keeping it.
        while piece := stream.read(GZIP_PIECE):
            size += len(piece)
            _require_size(file.name, size)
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


def _as_list(source: Sources) -> Sequence[Location]:
    locations = [source] if isinstance(source, str) or not isinstance(source, Sequence) else source
    for location in locations:
        if not isinstance(location, str | os.PathLike | InputFile):
            raise InputError(
                f"A {type(location).__name__} cannot be read. Give a file, a folder or a zip.",
                "Pass a path or an InputFile.",
            )
    return locations


def _entries(location: Location, among_others: bool) -> list[Entry]:
    if isinstance(location, InputFile):
        return [Entry(location.name, len(location.data), location.data)]
    path = Path(location)
    with refusing_damage(str(path)):
        if path.is_dir():
            return folder_entries(path, f"{path.name}/" if among_others else "")
    return [Entry.at(path, path.as_posix())]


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
            _require_size(f"{file.name}/{entry.filename}", entry.file_size)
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
    _require_count(len(sizes), owner)
    if sum(sizes) > limits.MAX_UNPACKED_BYTES:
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


def natural_key(name: str) -> list[str]:
    """A sort key that puts `s2` before `s10`."""
    return [run.zfill(20) if run.isdecimal() else run for run in re.split(r"(\d+)", name)]
