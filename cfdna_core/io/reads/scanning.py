"""From a BAM, CRAM or fragment file to batches of fragments, with why each read does not count."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...errors import Cancelled, InputError
from ..readers.files import opened
from .genome import Genome

BATCH = 2**17  # reads
# How whole files end: in BGZF's empty block, and in the last bytes of CRAM's empty container.
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
CRAM_ENDS = bytes.fromhex("0100ee63014b"), bytes.fromhex("0606010001000100")
PAIRED, PROPER, REVERSE, MATE_REVERSE = 0x1, 0x2, 0x10, 0x20
# By SAM's flags. A read is dropped for the first reason that it has.
FLAGGED = {"unmapped": 0x4, "secondary": 0x900, "failed": 0x200, "duplicate": 0x400}
NO_QUALITY = 255  # as SAM writes an unknown one


class Batch(NamedTuple):
    """A value per read. Spans start at 0, and leave out their end."""

    contigs: list[str]
    contig: np.ndarray  # its position among them
    start: np.ndarray
    end: np.ndarray  # of its fragment; in the second of a pair, not after the start
    quality: np.ndarray
    dropped: dict[str, np.ndarray]
    is_reverse: np.ndarray | None = None  # set for single reads, whose other end is unknown


@contextmanager
def refusing_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, Cancelled, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # oxbow raises a bare Exception, or a panic, which is none
        raise InputError(
            f"'{path}' cannot be read as BAM, CRAM 3 or fragments ({str(error)[:120]}). If it is "
            "damaged, copy it again. If samtools reads it, make a BAM of it whose header keeps to "
            "the SAM standard. A CRAM needs the very genome that it was made with."
        ) from error


def contig_lengths(path: Path) -> dict[str, int] | None:
    """From the header of a file that is whole. A fragment file has none."""
    with path.open("rb") as file:
        start = file.read(16)
        file.seek(max(file.seek(0, os.SEEK_END) - len(BGZF_END), 0))
        is_blocked = start.startswith(b"CRAM") or start[12:14] == b"BC"
        if is_blocked and not file.read().endswith((BGZF_END, *CRAM_ENDS)):
            raise InputError(f"'{path}' is cut short: it lacks its closing block. Copy it again.")
    scanner = _scanner(path)
    return dict(scanner(str(path)).chrom_sizes()) if scanner else None


def batches(path: Path, genome: Genome | None) -> Iterator[Batch]:
    if _scanner(path) is None:
        yield from intervals(path)
        return
    # Working out where reads end takes time, and pairs do not need it.
    first = next(iter(_scanned(path, genome, ["flag"], 1000)), None)
    is_paired = first is None or (first["flag"].to_numpy() & PAIRED).any()
    fields = ["flag", "rname", "pos", "mapq", "tlen" if is_paired else "end"]
    for rows in _scanned(path, genome, fields, BATCH):
        flag, start, reach = (_filled(rows[name], 0) for name in ("flag", "pos", fields[-1]))
        dropped = {reason: flag & bits > 0 for reason, bits in FLAGGED.items()}
        if is_paired:
            is_reverse = flag & REVERSE > 0
            dropped["unpaired"] = flag & PAIRED == 0
            dropped["improper_pair"] = (
                (flag & PROPER == 0) | (reach == 0) | (is_reverse == (flag & MATE_REVERSE > 0))
            )
            # By the strand, since oxbow can give the length the wrong sign in an unsorted CRAM.
            reach = np.where(is_reverse, 0, np.abs(reach))
        elif (flag & PAIRED).any():
            raise InputError(
                f"'{path}' has single reads first, and then pairs. Keep one kind of them, as "
                "'samtools view -f 1' keeps the pairs."
            )
        yield Batch(
            rows["rname"].dictionary.to_pylist(),
            _filled(rows["rname"].indices, 0),
            start,
            start + reach if is_paired else reach,
            _filled(rows["mapq"], NO_QUALITY),
            dropped,
            None if is_paired else flag & REVERSE > 0,
        )


def intervals(path: Path) -> Iterator[Batch]:
    """The rows of a BED file. A mapping quality stands before the strand."""
    with opened(path) as stream:
        lines = enumerate(iter(lambda: stream.readline(2**16), b""))
        data = dropwhile(lambda line: line[1].startswith((b"#", b"track", b"chrom")), lines)
        titles, first = next(data, (0, b""))
        cells = first.rstrip().split(b"\t")
        quality = [
            f"f{n}"
            for n in range(3, len(cells) - 1)
            if cells[n + 1] in (b"+", b"-", b".") and cells[n].isdigit()
        ]
        types = {"f0": pa.dictionary(pa.int32(), pa.string())} | dict.fromkeys(
            ["f1", "f2", *quality[:1]], pa.int64()
        )
        stream.seek(0)
        for rows in pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(
                use_threads=False, skip_rows=titles, autogenerate_column_names=True
            ),
            pyarrow.csv.ParseOptions(delimiter="\t"),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
        ):
            start, end, *mapq = (column.to_numpy() for column in rows.columns[1:])
            yield Batch(
                rows["f0"].dictionary.to_pylist(),
                rows["f0"].indices.to_numpy(),
                start,
                end,
                mapq[0] if mapq else np.full(len(start), NO_QUALITY),
                {"improper_pair": (end <= start) | (start < 0)},
            )


def _scanner(path: Path) -> Any:
    """oxbow's class for this format; None for a fragment file."""
    from oxbow import oxbow  # only reads need it

    with opened(path) as stream:
        return {b"BAM\x01": oxbow.PyBamScanner, b"CRAM": oxbow.PyCramScanner}.get(stream.read(4))


def _scanned(path: Path, genome: Genome | None, fields: list[str], size: int) -> Any:
    """Through Arrow's own reader, which lets other threads run meanwhile."""
    scanner, reference = _scanner(path), {}
    if scanner.__name__ == "PyCramScanner":
        if genome is None:
            raise InputError(
                f"'{path}' is a CRAM, which cannot be read without its genome. Give that too.",
                "Set genome= (--genome).",
            )
        index = io.BytesIO(genome.index(scanner(str(path)).chrom_names()))
        reference = {"reference": str(genome.path), "reference_index": index}
    reads = scanner(str(path), fields=fields, coords="01", **reference)
    return pa.RecordBatchReader.from_stream(reads.scan(batch_size=size))


def _filled(column: pa.Array, missing: int) -> np.ndarray:
    return column.fill_null(missing).to_numpy()
