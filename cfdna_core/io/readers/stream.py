"""Reading more profiles than memory holds, a chunk at a time."""

from __future__ import annotations

import gzip
import hashlib
import io
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from ... import limits
from ...data.profiles import Profiles
from . import delimited
from .base import Head
from .by_sample import read_by_sample
from .combine import claim_ids, combine
from .files import GZIP, InputFile, Sources, folder_entries, refuse, refusing_damage
from .formats import reader_for
from .options import Options, UnreadFile
from .orientation import has_samples_in_rows
from .records import Reading, read_files
from .scale import with_scale
from .table_formats import TABLE, open_table, refuse_summary
from .text import decode, encoding_of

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
        chunks = _folder(path, options, skip_unreadable) if path.is_dir() else _table(path, options)
        if (first := next(chunks, None)) is not None:
            yield from chain([first], chunks)
            return
    yield read_files(source, options).record(skip_unreadable)


def _table(path: Path, options: Options) -> Iterator[Profiles]:
    """Nothing, unless the file is a table that can be read block by block."""
    name = path.as_posix()
    if not path.is_file():  # a pipe can be read only once
        return
    with refusing_damage(name), path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
        pieces = _lines(stream)
        first = next(pieces, b"")
        encoding = options.encoding or encoding_of(first)
        head = Head.of(name, first, encoding)
        # Cutting at the byte for a line end would split the characters of UTF-16.
        if reader_for(head) is not TABLE or b"\0" in first[:100] or b"\n" not in first:
            return
        text = decode(name, first, encoding)
        refuse_summary(name, head)
        rest = (decode(name, piece, options.encoding) for piece in pieces)
        blocks = delimited.split_pieces(name, chain([text], rest))
        table = open_table(name, blocks)
        if has_samples_in_rows(table, options):
            with path.open("rb") as whole:
                digest = hashlib.file_digest(whole, "sha256").hexdigest()
            for profiles in read_by_sample(table, blocks, options):
                block = with_scale(
                    replace(profiles, sha256=digest, encoding=encoding), options.scale
                )
                # One block of a narrow table can hold more samples than a record may.
                for start in range(0, len(block.ids), limits.MAX_SAMPLES):
                    yield combine([block.rows(slice(start, start + limits.MAX_SAMPLES))], refuse)


def _lines(stream: io.BufferedIOBase) -> Iterator[bytes]:
    while piece := stream.read(delimited.BLOCK):
        yield piece + stream.readline(limits.MAX_FILE_BYTES)


def _folder(folder: Path, options: Options, skip_unreadable: bool) -> Iterator[Profiles]:
    files: dict[str, str] = {}  # by sample
    problems: list[UnreadFile] = []
    held: Profiles | None = None  # kept back, to carry the notes on files that fail after it
    for batch in _batches(folder):
        reading = read_files(batch, options)
        problems += reading.problems
        if problems and not skip_unreadable:
            Reading(held or reading.profiles, problems).record()
        if reading.profiles is None:
            continue
        for source in reading.profiles.sources:
            claim_ids(source.samples, source.name, files)
        if held is not None:
            yield held
        held = reading.profiles
    yield Reading(held, problems).record(skip_unreadable)


def _batches(folder: Path) -> Iterator[list[InputFile]]:
    batch: list[InputFile] = []
    size = 0
    for entry in folder_entries(folder, is_limited=False):
        size += entry.size
        batch.append(entry.load())
        if size >= FOLDER_CHUNK_BYTES or len(batch) == limits.MAX_FILES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
