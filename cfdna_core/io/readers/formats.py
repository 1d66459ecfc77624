"""Recognising a file by its content, and handing it to its reader."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...data.profiles import require_within_limits
from ...errors import InputError
from . import insert_sizes, wig
from .by_feature import read_by_feature
from .by_sample import read_by_sample
from .cells import Cells
from .delimited import split_text
from .excel import is_workbook, worksheet_cells
from .file_profiles import FileProfiles
from .files import InputFile, contents
from .options import Options
from .orientation import has_samples_in_rows
from .table import HeadedTable, find_table, first_block
from .text import decode
from .twins import Template

HEAD = 20_000  # characters that show what a file is
MARKS = {
    "picard": ("MEDIAN_INSERT_SIZE\t", "insert_size\tAll_Reads."),
    "samtools": ("produced by samtools stats", "SN\traw total sequences"),
}
NOT_PROFILES = {
    "Tumor Fraction\tPloidy": "ichorCNA's summary of a sample. Load its .correctedDepth.txt",
    "Tumor Fraction:\t": "ichorCNA's summary of a sample. Load its .correctedDepth.txt",
    "## METRICS CLASS": "a Picard report without insert sizes. Run CollectInsertSizeMetrics",
    "chrom\tlength\tbases\tmean": "mosdepth's summary. Load the sample's .regions.bed.gz",
}
MOSDEPTH_DISTRIBUTION = re.compile(r"\.mosdepth\.\w+\.dist\.txt")


class FileReader:
    """Reads one file after another, and remembers the last one's shape to read its twins."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.template: Template | None = None

    def read(self, file: InputFile) -> FileProfiles:
        data = contents(file)
        profiles = self.template.read(file.name, data) if self.template else None
        if profiles is None:
            profiles = _read(file.name, data, self.options)
            require_within_limits(len(profiles.ids), len(profiles.features), f"'{file.name}'")
            self.template = Template.of(profiles, data)
        return replace(profiles, sha256=hashlib.sha256(file.data).hexdigest())


def report_format(name: str, text: str) -> str | None:
    """`wig`, `picard` or `samtools`; None for what may be a table."""
    head = text[:HEAD]
    if "Step" in head and wig.DECLARATION.search(head):
        return "wig"
    for format, marks in MARKS.items():
        if any(mark in head for mark in marks):
            return format
    if head.startswith("IS\t0\t"):  # grep ^IS
        return "samtools"
    for mark, what in NOT_PROFILES.items():
        if mark in head:
            raise InputError(f"'{name}' holds no profile: it is {what}.")
    if MOSDEPTH_DISTRIBUTION.search(name):
        raise InputError(
            f"'{name}' holds no profile: it is mosdepth's distribution of depths. Load the "
            "sample's .regions.bed.gz."
        )
    return None


def open_table(name: str, blocks: Iterator[Cells]) -> HeadedTable:
    """The table as far as the first block goes; `blocks` keeps the rest."""
    table = find_table(first_block(name, blocks))
    return table.holding(table.body)


def _read(name: str, data: bytes, options: Options) -> FileProfiles:
    if is_workbook(data):
        return _read_table(name, iter([worksheet_cells(name, data, options.worksheet)]), options)
    text = decode(name, data)
    match report_format(name, text):
        case "wig":
            return wig.read_wig(name, text, options.decimal)
        case "picard":
            return insert_sizes.read_picard(name, text, options.column)
        case "samtools":
            return insert_sizes.read_samtools(name, text, options.column)
    return _read_table(name, split_text(name, text), options)


def _read_table(name: str, blocks: Iterator[Cells], options: Options) -> FileProfiles:
    table = open_table(name, blocks)
    if not has_samples_in_rows(table, options):
        tables = [table, *table.continued(blocks)]
        body = Cells.joined([block.body for block in tables])
        return read_by_feature(replace(tables[-1], body=body), options)
    chunks, samples = [], 0
    for block in read_by_sample(table, blocks, options):
        chunks.append(block)
        samples += len(block.ids)
        require_within_limits(samples, len(block.features), f"'{name}'")
    if len(chunks) == 1:
        return chunks[0]
    return replace(
        chunks[-1],
        ids=[sample for block in chunks for sample in block.ids],
        values=np.concatenate([block.values for block in chunks]),
        info={key: [cell for b in chunks for cell in b.info[key]] for key in chunks[0].info},
    )
