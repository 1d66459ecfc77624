"""Which tool wrote a table with one row per feature, and what that says about its values."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ...data.questions import question
from ...errors import InputError, listing
from . import summaries, vocabulary
from .naming import bam_names
from .numeric import is_number, plain_name
from .scale import DAGIP, QDNASEQ
from .table import HeadedTable

BED = "BED with a value per region"
# DELFI's columns that count fragments, and so are coverage. The others are ratios.
DELFI_COUNTS = re.compile(r"(short|long|ultrashort|multinucs|n(um)?frags)(cor|corrected)?")


@dataclass(frozen=True)
class Tool:
    format: str
    columns: list[int]  # those that hold profiles
    kind: str | None = None
    log2: bool | None = None
    gc_corrected: bool = False
    notes: tuple[str, ...] = ()
    ids: list[str] | None = None  # None for one sample, which its file names


def refuse_segments(table: HeadedTable) -> None:
    words = set(table.words)
    is_located = bool(table.coordinates) or "locstart" in words
    is_wisecondorx = (
        {"ratio", "zscore"} <= words and "id" not in words and "_bins" not in table.file
    )
    if is_located and (is_wisecondorx or any(map(vocabulary.SEGMENT_SIZE.fullmatch, words))):
        raise InputError(
            f"'{table.file}' lists copy-number segments, not bins. Load the sample's bins: "
            "ichorCNA's .correctedDepth.txt, CNVkit's .cnr or WisecondorX's _bins.bed."
        )


def recognise(table: HeadedTable, columns: list[int], wanted: str | None) -> Tool:
    """`columns` are those that might hold values; `wanted` is the user's choice among them."""
    return _one_sample_tool(table, columns, wanted) or _plain_table(table, columns, wanted)


def _one_sample_tool(table: HeadedTable, columns: list[int], wanted: str | None) -> Tool | None:
    """The tools that write several measures of a sample, which must not pass for samples."""
    words, header = table.words, table.header

    def measure(*names: str, usual: str | None = None) -> int:
        offered = [words.index(name) for name in names if name in words]
        return _chosen(table, offered, wanted or usual)

    if table.ranges:
        return Tool("FinaleToolkit fragment lengths", [words.index("count")])
    if table.is_samtools:
        return Tool("samtools stats insert sizes", [measure(*words[1:], usual="total")])
    if table.is_griffin:
        chosen = measure(*vocabulary.GRIFFIN_MEASURES)
        return Tool(f"Griffin, column '{header[chosen]}'", [chosen], "positive")
    if not table.coordinates:
        return None
    if "log2tnratiocorrected" in words:
        chosen = measure("log2tnratiocorrected")
        return Tool("ichorCNA corrected depth", [chosen], "coverage", log2=True)
    if ratios := [column for column in columns if header[column].endswith(".logR")]:
        ids = [header[column].removesuffix(".logR") for column in ratios]
        return Tool("ichorCNA bins (cna.seg)", ratios, "coverage", log2=True, ids=ids)
    if {"ratio", "zscore"}.issubset(words):
        chosen = measure("ratio", "zscore", usual="ratio")
        is_ratio = words[chosen] == "ratio"
        return Tool("WisecondorX bins", [chosen], "coverage" if is_ratio else "real", log2=is_ratio)
    if {"gene", "log2", "depth"}.issubset(words):
        # Only a .cnr has weights. In a .cnn, log2 is that of the uncorrected depth.
        chosen = measure("log2", "depth", usual="log2" if "weight" in words else "depth")
        return Tool("CNVkit bins", [chosen], "coverage", log2=words[chosen] == "log2")
    return None


def _plain_table(table: HeadedTable, columns: list[int], wanted: str | None) -> Tool:
    words, header = table.words, table.header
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
    if table.coordinates and {words[column] for column in columns} - {"n"} == {"mean"}:
        return Tool(DAGIP, [words.index("mean")])
    if len(table.header) == 2 and is_number(header[1]) and not plain_name(header[1]).isdecimal():
        raise InputError(
            f"'{table.file}' starts with '{header[0]}' and the value {header[1]}, which is neither "
            "a header nor like the rows below it. Correct the line."
        )
    are_measures = all(
        vocabulary.MEASURE.fullmatch(words[column]) or re.match(summaries.POSSIBLE, header[column])
        for column in columns
    )
    if are_measures or (wanted is not None and len(columns) > 1):
        columns = [_chosen(table, columns, wanted)]
    ids = None if are_measures else bam_names([header[column] for column in columns])
    notes = (f"Columns of text were left out: {listing(header[c] for c in text)}.",) if text else ()
    tool = Tool(_plain_format(table, len(columns)), columns, notes=notes, ids=ids)
    if {"feature", "chromosome", "start", "end"}.issubset(words):
        return replace(tool, format=QDNASEQ, kind="coverage", log2=False)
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
    if not table.coordinates:
        if len(columns) > 1 and wanted is None:
            raise InputError(
                f"'{table.file}' has no header: its first row holds values. Add a row that names "
                "the columns."
            )
        return Tool(_plain_format(table, 1), [_chosen(table, columns, wanted)])
    column = _chosen(table, columns, wanted or table.header[columns[-1]])
    notes = (f"Of the BED columns with numbers, {table.header[column]} was read.",)
    tool = Tool(BED, [column], notes=notes if len(columns) > 1 else ())
    if ".regions.bed" in table.file:
        return replace(tool, format="mosdepth regions", kind="coverage", log2=False)
    return tool


def _delfi(table: HeadedTable, columns: list[int], wanted: str | None) -> Tool:
    column = _chosen(table, columns, wanted)
    word = table.words[column]
    return Tool(
        f"DELFI bins, column '{table.header[column]}'",
        [column],
        kind="coverage" if DELFI_COUNTS.fullmatch(word) else "positive",
        gc_corrected=word.endswith(("cor", "corrected")),
    )
