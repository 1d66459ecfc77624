"""Which tool wrote a table with one row per feature, and what that says about its values."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError, listing
from . import vocabulary
from .naming import bam_names, sample_name
from .options import question
from .table import HeadedTable

# DELFI's columns that count fragments, and so are coverage. The others are ratios.
DELFI_COUNTS = re.compile(r"(short|long|ultrashort|multinucs|n(um)?frags)(cor|corrected)?")


@dataclass(frozen=True)
class Tool:
    format: str
    columns: list[int]  # those that hold profiles
    ids: list[str]
    kind: str | None = None
    log2: bool | None = None
    log2_if_negative: bool = False
    gc_corrected: bool = False
    notes: tuple[str, ...] = ()

    def is_log2(self, values: np.ndarray) -> bool | None:
        return bool((values < 0).any()) if self.log2_if_negative else self.log2


def recognise(table: HeadedTable, columns: list[int], wanted: str | None) -> Tool:
    """`columns` are those that might hold values; `wanted` is the user's choice among them."""
    words, header = table.words, table.header
    own = [sample_name(table.file)]
    if "nummark" in words:
        raise InputError(
            f"'{table.file}' lists copy-number segments, not bins. From ichorCNA, load the "
            "sample's .correctedDepth.txt."
        )
    if table.ranges:
        return Tool("FinaleToolkit fragment lengths", [words.index("count")], own)
    if table.coordinates:
        if "log2tnratiocorrected" in words:
            depth = [words.index("log2tnratiocorrected")]
            return Tool("ichorCNA corrected depth", depth, own, "coverage", log2=True)
        if ratios := [column for column in columns if header[column].endswith(".logR")]:
            ids = [header[column].removesuffix(".logR") for column in ratios]
            return Tool("ichorCNA bins (cna.seg)", ratios, ids, "coverage", log2=True)
        if header[0] == "CHR" and header[-1] == "MEAN":
            return Tool("DAGIP per-sample table", columns[-1:], own)

    text = table.text_columns(columns)
    if table.headless or len(text) == len(columns):
        text = [column for column in text if column != columns[-1] or len(text) > 1]
    columns = [column for column in columns if column not in text]
    if not columns:
        raise InputError(
            f"'{table.file}' describes features ({listing(header, 7)}) but holds no profile. If it "
            "is a table of bins or a blacklist, load it as annotation.",
            "Use read_annotation and gc= (--gc), or read_blacklist and blacklist= (--blacklist).",
        )
    if table.headless:
        return _headless(table, columns, wanted)
    if "short" in words and "long" in words:
        return _delfi(table, columns, wanted)
    are_measures = all(vocabulary.MEASURE.fullmatch(words[column]) for column in columns)
    if are_measures or (wanted is not None and len(columns) > 1):
        columns = [_chosen(table, columns, wanted)]
    ids = own if are_measures else bam_names([header[column] for column in columns])
    notes = (f"Columns of text were left out: {listing(header[c] for c in text)}.",) if text else ()
    tool = Tool(_plain_format(table, len(ids)), columns, ids, notes=notes)
    if words[:4] == ["feature", "chromosome", "start", "end"]:
        return replace(tool, format="QDNAseq bins", kind="coverage", log2_if_negative=True)
    if table.coordinates and all(header[column].endswith(".bam") for column in columns):
        return replace(tool, format="deepTools read counts", kind="coverage", log2=False)
    return tool


def chosen_column(file: str, names: list[str], wanted: str | None) -> int:
    """The position of the user's choice among a file's value columns."""
    if len(names) == 1:
        return 0
    for spell in (str, vocabulary.folded):
        if wanted is not None and spell(wanted) in (spelled := [spell(name) for name in names]):
            return spelled.index(spell(wanted))
    doubt = "has several columns of values" if wanted is None else f"has no column '{wanted}'"
    raise question(f"'{file}' {doubt}.", "column", names)


def _chosen(table: HeadedTable, columns: list[int], wanted: str | None) -> int:
    return columns[chosen_column(table.file, [table.header[c] for c in columns], wanted)]


def _plain_format(table: HeadedTable, samples: int) -> str:
    if table.words == ["size", "occurrences", "sample"]:
        return "deepTools bamPEFragmentSize"
    if len(table.header) == 2 and samples == 1:
        return "two columns, feature and value"
    return "table with features in rows"


def _headless(table: HeadedTable, columns: list[int], wanted: str | None) -> Tool:
    own = [sample_name(table.file)]
    if not table.coordinates:
        if len(columns) > 1 and wanted is None:
            raise InputError(
                f"'{table.file}' has no header: its first row holds values. Add a row that names "
                "the columns."
            )
        return Tool(_plain_format(table, 1), [_chosen(table, columns, wanted)], own)
    column = _chosen(table, columns, wanted or table.header[columns[-1]])
    notes = (f"Of the BED columns with numbers, {table.header[column]} was read.",)
    tool = Tool(
        "BED with a value per region", [column], own, notes=notes if len(columns) > 1 else ()
    )
    if ".regions.bed" in table.file:
        return replace(tool, format="mosdepth regions", kind="coverage", log2=False)
    return tool


def _delfi(table: HeadedTable, columns: list[int], wanted: str | None) -> Tool:
    column = _chosen(table, columns, wanted)
    word = table.words[column]
    return Tool(
        f"DELFI bins, column '{table.header[column]}'",
        [column],
        [sample_name(table.file)],
        kind="coverage" if DELFI_COUNTS.fullmatch(word) else "positive",
        gc_corrected=word.endswith(("cor", "corrected")),
    )
