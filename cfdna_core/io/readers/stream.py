"""Reading more profiles than memory holds, a chunk at a time."""

from __future__ import annotations

import gzip
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from ... import limits
from ...data.counting import RECORD_FILE
from ...data.profiles import Profiles
from .files import (
    GZIP,
    InputFile,
    Sources,
    folder_files,
    loaded,
    record_beside,
    refusing_damage,
    require_size,
)
from .formats import TABLE, open_table, reader_for
from .options import SAMPLES_IN_ROWS, Options, UnreadFile
from .orientation import has_samples_in_rows
from .records import Reading, read_files
from .text import OpenFile

PIECE_BYTES = 2**24  # of a table that are read at once
FEWEST_LINES = 8  # in a piece, so that the first shows the table's shape
FOLDER_CHUNK_BYTES = 2**26  # files read at once: hundreds of samples, in little memory

Batches = Iterator[tuple[Sources, Options]]


def stream_records(
    source: Sources, *, skip_unreadable: bool = False, **answers: Any
) -> Iterator[Profiles]:
    """Read profiles in chunks of samples.

    Parameters
    ----------
    source : path, InputFile, or a list of them
        A delimited table with samples in rows, gzipped or not, and a folder may be of any size.
        Anything else comes as one chunk.
    skip_unreadable, **answers
        As for `read_record`.

    Returns
    -------
    iterator of Profiles

    Examples
    --------
    >>> chunks = cfdna_core.readers.stream_records("sample_data/three_labs_lengths/lab_a.csv")
    >>> sum(len(chunk.table) for chunk in chunks)
    45
    """
    options, owners, problems = Options(**answers), dict[str, str](), list[UnreadFile]()
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    batches, is_folder = iter([(source, options)]), False
    if isinstance(source, str | os.PathLike):
        is_folder = Path(source).is_dir()
        batches = (_of_folder if is_folder else _of_table)(Path(source), options)
    held = None  # kept back, to carry the notes on files that fail after it
    for batch in batches:
        reading = read_files(*batch, owners)
        problems += reading.problems
        is_piece = held and not is_folder  # a table is read whole or not at all
        if problems and (is_piece or not skip_unreadable):
            Reading(None if is_piece else held or reading.profiles, problems).record()
        if held and reading.profiles:
            yield held
        held = reading.profiles or held
    yield Reading(held, problems).record(skip_unreadable)


def _of_table(path: Path, options: Options) -> Batches:
    """Each piece of a long table of samples as a file of its own, under the same header."""
    name, pieces = path.as_posix(), _pieces(path) if path.is_file() else iter(())
    first, second = OpenFile(name, next(pieces, b""), options.encoding), next(pieces, b"")
    # Cutting at the byte for a line end would split the characters of UTF-16.
    is_text = second and b"\0" not in first.data[:100] and reader_for(first) is TABLE
    table, tool = open_table(first, options) if is_text else (None, None)
    if table is None or tool or not has_samples_in_rows(table, options):
        yield path, options
        return
    # Plain ASCII fits every encoding, so the first piece that has more settles it for all.
    telling = next((piece for piece in _pieces(path) if not piece.isascii()), b"")
    encoding = OpenFile(name, telling, options.encoding).encoding
    options = replace(options, orientation=SAMPLES_IN_ROWS, encoding=encoding)
    record = record_beside(path)
    yield [first, *record], options
    header = b"".join(first.data.splitlines(keepends=True)[: table.lines[0] - 1])
    passed = first.data.count(b"\n") - header.count(b"\n")
    for piece in chain([second], pieces):
        # Blank lines stand in for the earlier rows, so that a refusal names the right line.
        yield [InputFile(name, header + b"\n" * passed + piece), *record], options
        passed += piece.count(b"\n")


def _pieces(path: Path) -> Iterator[bytes]:
    """Whole rows, although a quoted cell may span lines."""
    with refusing_damage(path.as_posix()), path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
        lines, size, quotes = list[bytes](), 0, 0
        while line := stream.readline(limits.MAX_FILE_BYTES + 1):
            is_full = size >= PIECE_BYTES or len(lines) >= limits.MAX_SAMPLES // 2
            if is_full and len(lines) >= FEWEST_LINES and not quotes % 2:
                yield b"".join(lines)
                lines, size = [], 0
            lines.append(line)
            size, quotes = size + len(line), quotes + line.count(b'"')
            require_size(path.as_posix(), size)
        yield b"".join(lines)


def _of_folder(folder: Path, options: Options) -> Batches:
    batch, size = list[InputFile](), 0
    for name, path in folder_files(folder).items():
        if path.name == RECORD_FILE:
            continue
        if size >= FOLDER_CHUNK_BYTES or len(batch) >= limits.MAX_FILES - 1:
            yield batch, options
            batch, size = [], 0
        batch += [
            loaded(name, path),
            *(loaded(Path(name).with_name(x.name).as_posix(), x) for x in record_beside(path)),
        ]
        size += path.stat().st_size
    yield batch, options
