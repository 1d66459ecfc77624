"""A genome from FASTA or 2bit, copied once into a plain file that any reader can dip into.

Unsorted reads need every part of it at any time, and it is too large to hold in memory.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import IO

import numpy as np

from ... import progress
from ...data.genome import chromosome_names
from ...errors import InputError
from ..readers.files import opened, refusing_damage

PIECE = 2**22  # bytes read at once
UPPER = bytes(range(256)).upper()
TWO_BIT = b"\x43\x27\x41\x1a"
# The four bases that each byte of a 2bit file holds.
UNPACKED = np.frombuffer(b"TCAG", np.uint8)[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3]

Pieces = Iterator[tuple[str, bytes]]  # a contig's name, and its next bases


@dataclass(frozen=True)
class Genome:
    name: str  # of the user's file
    path: Path  # FASTA, in capitals, with one line for each contig
    places: dict[str, tuple[int, int]]  # by plain name: where its bases start, and how many

    @classmethod
    def prepared(cls, source: Path, folder: Path) -> Genome:
        places, path = {}, folder / "genome.fa"
        with refusing_damage(str(source)), opened(source) as stream, path.open("wb") as copy:
            pieces = _two_bit(stream) if stream.peek(4).startswith(TWO_BIT) else _fasta(stream)
            for contig, own in groupby(pieces, itemgetter(0)):
                progress.tell(0, f"Reading the genome: {contig}")
                copy.write(f">{contig}\n".encode())
                places[contig] = copy.tell(), sum(copy.write(bases) for _, bases in own)
                copy.write(b"\n")
        if not places:
            raise InputError(f"'{source}' is no genome. Give it as FASTA, gzipped or not, or 2bit.")
        plain = chromosome_names(places)
        return cls(source.name, path, {plain[contig]: place for contig, place in places.items()})

    def bases(self, contig: str, start: int, end: int) -> bytes:
        """With N beyond the contig's end."""
        offset, length = self.places[contig]
        with self.path.open("rb") as file:
            file.seek(offset + start)
            return file.read(max(min(end, length) - start, 0)).ljust(end - start, b"N")

    def gc(self, contig: str, start: int, end: int) -> float:
        """Of the known bases."""
        bases = np.frombuffer(self.bases(contig, start, end), np.uint8)
        g, c, unknown = (np.count_nonzero(bases == base) for base in b"GCN")
        return (g + c) / (len(bases) - unknown) if unknown < len(bases) else np.nan

    def index(self, contigs: list[str]) -> bytes:
        """A .fai file, under the names that a CRAM has for the contigs."""
        known = {
            x: self.places[y] for x, y in chromosome_names(contigs).items() if y in self.places
        }
        lines = (f"{x}\t{size}\t{at}\t{size}\t{size + 1}\n" for x, (at, size) in known.items())
        return "".join(lines).encode()


def _fasta(stream: IO[bytes]) -> Pieces:
    contig = ""
    while piece := stream.read(PIECE) + stream.readline(PIECE):
        parts = re.split(rb">(\S+).*", piece)
        names = [contig, *(name.decode() for name in parts[1::2])]
        for contig, lines in zip(names, parts[::2]):
            if contig:
                yield contig, lines.translate(UPPER, b"\r\n ")


def _two_bit(stream: IO[bytes]) -> Pieces:
    """As UCSC describes the format. Its masks only mark repeats."""

    def numbers(count: int) -> list[int]:
        return np.frombuffer(stream.read(4 * count), "<u4", count).tolist()

    _, version, count, _ = numbers(4)
    offsets = {
        stream.read(ord(stream.read(1))).decode(): int.from_bytes(
            stream.read(4 << version), "little"
        )
        for _ in range(count)
    }
    for contig, offset in offsets.items():
        stream.seek(offset)
        length, gaps = numbers(2)
        unknown = list(zip(numbers(gaps), numbers(gaps)))
        stream.seek(8 * numbers(1)[0] + 4, 1)
        for first in range(0, length, PIECE):
            size = min(PIECE, length - first)
            packed = np.frombuffer(stream.read(-(-size // 4)), np.uint8, -(-size // 4))
            bases = UNPACKED.take(packed, axis=0).ravel()[:size]
            for start, width in unknown:
                bases[max(start - first, 0) : max(start + width - first, 0)] = ord("N")
            yield contig, bases.tobytes()
