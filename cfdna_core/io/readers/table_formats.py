"""The readers of tables: delimited text and workbooks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...data.profiles import require_within_limits
from ...errors import InputError
from .base import Head, Reader
from .by_feature import read_by_feature
from .by_sample import read_by_sample
from .cells import Cells
from .documents import cell_blocks
from .excel import is_workbook
from .file_profiles import FileProfiles
from .files import InputFile
from .options import Options
from .orientation import has_samples_in_rows
from .table import HeadedTable, find_table, first_block
from .tools import refuse_segments

# Tables that tools write beside their profiles, by a mark that each holds.
NOT_PROFILES = {
    "Tumor Fraction\tPloidy": "ichorCNA's summary of a sample. Load its .correctedDepth.txt",
    "Tumor Fraction:\t": "ichorCNA's summary of a sample. Load its .correctedDepth.txt",
    "## METRICS CLASS": "a Picard report without insert sizes. Run CollectInsertSizeMetrics",
    "chrom\tlength\tbases\tmean": "mosdepth's summary. Load the sample's .regions.bed.gz",
    "chr\tratio.mean\tratio.median": "WisecondorX's summary. Load the sample's _bins.bed",
}
MOSDEPTH_DISTRIBUTION = re.compile(r"\.mosdepth\.\w+\.dist\.txt")


def refuse_summary(name: str, head: Head) -> None:
    for mark, what in NOT_PROFILES.items():
        if mark in head.text:
            raise InputError(f"'{name}' holds no profile: it is {what}.")
    if MOSDEPTH_DISTRIBUTION.search(name):
        raise InputError(
            f"'{name}' holds no profile: it is mosdepth's distribution of depths. Load the "
            "sample's .regions.bed.gz."
        )


def open_table(name: str, blocks: Iterator[Cells]) -> HeadedTable:
    """The table as far as the first block goes; `blocks` keeps the rest."""
    table = find_table(first_block(name, blocks))
    refuse_segments(table)
    return table.holding(table.body)


def read_table(file: InputFile, options: Options) -> FileProfiles:
    blocks = cell_blocks(file.name, file.data, options.worksheet, options.encoding)
    if not is_workbook(file.data):
        refuse_summary(file.name, Head.of(file.name, file.data, options.encoding))
    table = open_table(file.name, blocks)
    if not has_samples_in_rows(table, options):
        tables = [table, *table.continued(blocks)]
        body = Cells.joined([block.body for block in tables])
        return read_by_feature(replace(tables[-1], body=body), options)
    chunks, samples = [], 0
    for chunk in read_by_sample(table, blocks, options):
        chunks.append(chunk)
        samples += len(chunk.ids)
        require_within_limits(samples, len(chunk.features), f"'{file.name}'")
    if len(chunks) == 1:
        return chunks[0]
    return replace(
        chunks[-1],
        ids=[sample for chunk in chunks for sample in chunk.ids],
        values=np.concatenate([chunk.values for chunk in chunks]),
        info={
            key: [cell for chunk in chunks for cell in chunk.info[key]] for key in chunks[0].info
        },
    )


TABLE = Reader("delimited table", lambda head: True, read_table)
WORKBOOK = Reader("workbook", lambda head: is_workbook(head.data), read_table)
