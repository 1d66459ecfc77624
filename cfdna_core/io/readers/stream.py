"""Reading more profiles than memory holds, a chunk at a time."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ... import limits
from ...data.counting import RECORD_FILE
from ...data.profiles import Profiles
from ...errors import InputError, listing
from .combine import with_new_ids
from .files import (
    InputFile,
    Sources,
    folder_files,
    loaded,
    opened,
    record_beside,
    refusing_damage,
    require_size,
)
from .formats import TABLE, open_table, reader_for
from .options import SAMPLES_IN_ROWS, Options, UnreadFile
from .orientation import has_samples_in_rows
from .records import Reading, read_files
from .table import FEWEST_PROBED_ROWS, PROBED_ROWS
from .text import OpenFile
from .tools import NO_TOOL

PIECE_BYTES = 2**24  # of a table that are read at once
PROBE_BYTES = 2**20  # of the first rows, which are read again with every piece

FOLDER_CHUNK_BYTES = 2**26  # files read at once: hundreds of samples, in little memory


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
    options = Options(**answers)
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        chunks = (
            _of_folder(path, options, skip_unreadable)
            if path.is_dir()
            else _of_table(path, options)
        )
        if first := next(chunks, None):
            yield from chain([first], chunks)
            return
    yield read_files(source, options).record(skip_unreadable)


def _of_table(path: Path, options: Options) -> Iterator[Profiles]:
    """Nothing, unless it is a long table of samples. Each piece is read below the table's first
    rows, so that it is understood as they are."""
    name, pieces = path.as_posix(), _pieces(path) if path.is_file() else iter(())
    first, second = OpenFile(name, next(pieces, b""), options.encoding), next(pieces, b"")
    # Cutting at the byte for a line end would split the characters of UTF-16.
    if not second or b"\0" in first.data[:100] or reader_for(first) is not TABLE:
        return
    table, tool = open_table(first, options)
    if tool is not NO_TOOL or not has_samples_in_rows(table, options):
        return
    # Plain ASCII fits every encoding, so the first piece that has more settles it for all.
    telling = next((piece for piece in _pieces(path) if not piece.isascii()), b"")
    encoding = OpenFile(name, telling, options.encoding).encoding
    options = replace(options, orientation=SAMPLES_IN_ROWS, encoding=encoding)
    owners, record = dict[str, str](), record_beside(path)
    yield (usual := read_files([first, *record], options, owners).record())

    rows = PROBE_BYTES * len(table) // len(first.data)
    rows = min(np.clip(rows, FEWEST_PROBED_ROWS, PROBED_ROWS), len(table) - 1)
    probe = b"".join(first.data.splitlines(keepends=True)[: table.lines[rows] - 1])
    passed = first.data.count(b"\n") - probe.count(b"\n")
    probed = read_files(InputFile(name, probe), options).record().table.index
    has_fractions = (usual.values % 1 > 0).any()
    options = replace(options, decimal=usual.layout.decimal if has_fractions else options.decimal)
    for piece in chain([second], pieces):
        # Blank lines stand in for the rows between, so that a refusal names the right line.
        file = InputFile(name, probe + b"\n" * passed + piece)
        chunk = read_files([file, *record], options).record()
        passed += piece.count(b"\n")
        if len(odd := usual.table.columns.symmetric_difference(chunk.table.columns)):
            raise InputError(
                f"In '{name}', only some rows hold numbers of a profile under {listing(odd)}. "
                "Remove that column, or move it to the sample sheet."
            )
        if len((chunk := chunk.rows(~chunk.table.index.isin(probed))).table):
            yield with_new_ids(chunk, owners)


def _pieces(path: Path) -> Iterator[bytes]:
    """Whole rows, although a quoted cell may span lines."""
    with refusing_damage(path.as_posix()), opened(path) as stream:
        lines, size, quotes = list[bytes](), 0, 0
        while line := stream.readline(limits.MAX_FILE_BYTES + 1):
            is_full = size >= PIECE_BYTES or len(lines) >= limits.MAX_SAMPLES // 2
            if is_full and len(lines) > FEWEST_PROBED_ROWS + 1 and not quotes % 2:
                yield b"".join(lines)
                lines, size = [], 0
            lines.append(line)
            size, quotes = size + len(line), quotes + line.count(b'"')
            require_size(path.as_posix(), size)
        yield b"".join(lines)


def _of_folder(folder: Path, options: Options, skip_unreadable: bool) -> Iterator[Profiles]:
    owners, problems = dict[str, str](), list[UnreadFile]()
    held = None  # kept back, to carry the notes on files that fail after it
    for batch in _batches(folder):
        reading = read_files(batch, options, owners)
        problems += reading.problems
        if problems and not skip_unreadable:
            Reading(held or reading.profiles, problems).record()
        if held and reading.profiles:
            yield held
        held = reading.profiles or held
    yield Reading(held, problems).record(skip_unreadable)


def _batches(folder: Path) -> Iterator[list[InputFile]]:
    batch, size = list[InputFile](), 0
    for name, path in folder_files(folder).items():
        if path.name == RECORD_FILE:
            continue
        if size >= FOLDER_CHUNK_BYTES or len(batch) >= limits.MAX_FILES - 1:
            yield batch
            batch, size = [], 0
        batch.append(loaded(name, path))
        size += len(batch[-1].data)
        for record in record_beside(path):
            batch.append(loaded(Path(name).with_name(RECORD_FILE).as_posix(), record))
    yield batch
