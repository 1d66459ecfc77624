"""The tools that write a row per feature. A new one is a row of `TOOLS`, and a test."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...data.profiles import Profiles
from ...errors import InputError
from .numeric import NumberReader
from .scale import qdnaseq_scale, unmasked
from .table import PROBED_ROWS, Table

# What a column's values are, as fields of `Profiles`.
Scale = Mapping[str, Any]
COUNTS: Scale = {"kind": "coverage", "log2": False}
CORRECTED: Scale = {**COUNTS, "gc_corrected": True}
LOG2_RATIOS: Scale = {**CORRECTED, "log2": True}
POSITIVE: Scale = {"kind": "positive"}
CORRECTED_POSITIVE: Scale = {**POSITIVE, "gc_corrected": True}
DELFI_COUNTS = "(short|long|ultrashort|multinucs|n(um)?frags)"
SEGMENTS = (
    "lists copy-number segments, not bins. Load the sample's bins: ichorCNA's .correctedDepth.txt, "
    "CNVkit's .cnr, WisecondorX's _bins.bed or GATK's counts."
)


@dataclass(frozen=True)
class Tool:
    """Words are patterns for a whole header, in lower case and without punctuation."""

    name: str

    # How it is known: by all of these.
    has: str = ""  # words, with spaces between them
    file: str = ""  # a pattern in the file's name
    header: Sequence[str] = ()  # it writes none, and these name its last columns
    test: Callable[[Table], bool] = lambda table: True

    # What is read.
    place: str = ""  # the words that name a feature; by default chromosome, start and end
    has_ends: bool = True  # without them, bins are as wide as their step
    values: Mapping[str, Scale] = field(default_factory=dict)  # by word, with the usual one first
    asks: bool = False  # none of them is the usual one
    samples: str = ""  # each value column is a sample, whose header ends in this pattern
    suffix: str = ""  # a pattern for what it adds to a sample's name, in the file's
    settle: Callable[[Profiles], Profiles] = lambda profiles: profiles  # what only values show
    refusal: str = ""  # it holds no profile

    def claims(self, table: Table) -> Table | None:
        """The table under this tool's header, if it wrote it."""
        if self.header:
            if not table.headless or len(table.header) < len(self.header):
                return None
            table = replace(table, header=[*table.header[: -len(self.header)], *self.header])
        words = " ".join(table.words)
        has_all = all(re.search(rf"\b({word})\b", words) for word in self.has.split())
        is_placed = self.place or table.coordinates
        is_own = has_all and is_placed and re.search(self.file, table.file) and self.test(table)
        return table if is_own else None


def _last_columns(table: Table, count: int) -> np.ndarray:
    """The first rows' numbers; NaN throughout if some are text."""
    columns = range(len(table.header) - count, len(table.header))
    return NumberReader().probe(table.rows(slice(PROBED_ROWS)), columns).T


def _adds_up(table: Table) -> bool:
    """samtools halves each count and rounds down, so the parts may fall short by a little."""
    sizes, totals, *parts = _last_columns(table, 5)
    is_sum = (abs(totals - sum(parts)) <= 2).all()
    return len(table.header) == 5 and is_sum and (np.diff(sizes) > 0).all()


def _is_share_covered(table: Table) -> bool:
    covered, length, share = _last_columns(table, 3)
    return len(table.header) >= 7 and np.allclose(share * length, covered, 1e-4, 1)


def _has_only(words: str) -> Callable[[Table], bool]:
    """Beside the coordinates and annotation."""
    return lambda table: all(
        re.fullmatch(f"{words}|gc|map|", word)
        for column, word in enumerate(table.words)
        if column not in table.coordinates
    )


NO_TOOL = Tool("table with features in rows", values={".*": {}})  # for a table that none claims
SAMTOOLS = Tool(
    "samtools stats insert sizes",
    header=("size", "total", "inward", "outward", "other"),
    test=_adds_up,
    place="size",
    values={"total": {}, "inward|outward|other": {}},
)
# The first row that claims a table reads it.
TOOLS = (
    Tool("segments", has=r"num(mark|probes|points\w*)|probes|bins|datapoints", refusal=SEGMENTS),
    Tool("DNAcopy segments", has="locstart nummark", place="locstart", refusal=SEGMENTS),
    Tool(
        "WisecondorX bins",
        "ratio zscore",
        values={"ratio": LOG2_RATIOS, "zscore": {"kind": "real", "log2": False}},
        test=lambda table: "id" in table.words or "_bins" in table.file,
    ),
    Tool("WisecondorX segments", has="ratio zscore", refusal=SEGMENTS),
    Tool(
        "CNVkit reference",
        has="log2 spread",
        refusal="is CNVkit's reference, which pools the normals. Load each sample's .cnr or .cnn.",
    ),
    Tool(
        "CNVkit bins", has="gene log2 depth weight", values={"log2": LOG2_RATIOS, "depth": COUNTS}
    ),
    # Without weights it is a .cnn, whose log2 is that of the uncorrected depth.
    Tool("CNVkit coverage", has="gene log2 depth", values={"depth": COUNTS, "log2": LOG2_RATIOS}),
    Tool("ichorCNA corrected depth", has="log2tnratiocorrected", values={"log2.*": LOG2_RATIOS}),
    Tool(
        "ichorCNA bins (cna.seg)",
        test=lambda table: any(name.endswith(".logR") for name in table.header),
        values={".+logr": LOG2_RATIOS},
        samples=r"\.logR$",
    ),
    Tool(
        "GATK counts",
        has="contig count",
        test=_has_only("count"),
        values={"count": COUNTS},
        suffix=r"\.counts",
    ),
    Tool(
        "GATK copy ratios",
        has="log2copyratio",
        values={"log2copyratio": LOG2_RATIOS},
        suffix=r"\.(denoised|standardized)CR",
    ),
    Tool("GATK gCNV", has="linearcopyratio", values={"linearcopyratio": CORRECTED}),
    Tool(
        "mosdepth thresholds",
        has=r"region \d+x",
        refusal="holds mosdepth's thresholds. Load the sample's .regions.bed.gz.",
    ),
    Tool(
        "Control-FREEC ratios",
        has="ratio medianratio",
        has_ends=False,
        values={"ratio": CORRECTED},
        suffix=r"(\.bam|\.cram)?_(normal_)?ratio",
        settle=unmasked,
    ),
    Tool(
        "Control-FREEC counts",
        file=r"\.cpn",
        has_ends=False,
        header=("count",),
        values={"count": COUNTS},
        suffix=r"(\.bam|\.cram)?(_sample|_control)?\.cpn",
    ),
    Tool(
        "QDNAseq bins",
        has="feature chromosome start end",
        values={".*": COUNTS},
        samples="$",
        settle=qdnaseq_scale,
    ),
    Tool(
        "deepTools read counts",
        test=lambda table: (
            table.texts[0].as_py().startswith("#'")
            or ("bam" in table.words[-1] and _has_only(r"\w+bam")(table))
        ),
        values={".*": COUNTS},
        samples="$",
    ),
    Tool(
        "DAGIP per-sample table",
        has="mean",
        test=_has_only("n|mean"),
        values={"mean": {}},
        settle=unmasked,
    ),
    Tool(
        "DELFI bins",
        has="short long",
        values={
            f"{DELFI_COUNTS}cor(rected)?": CORRECTED,
            DELFI_COUNTS: COUNTS,
            ".*cor(rected)?": CORRECTED_POSITIVE,
            ".*": POSITIVE,
        },
        asks=True,
    ),
    Tool(
        "FinaleToolkit lengths by interval",
        has="mean median stdev min max count",
        values={"count": COUNTS, ".*": POSITIVE},
        asks=True,
        settle=unmasked,
    ),
    Tool(
        "FinaleToolkit fragment lengths",
        has="min max count",
        test=lambda table: not table.coordinates,
        place="min max",
        values={"count": {}},
    ),
    Tool(
        "Griffin",
        has="sitename meancoverage|centralcoverage|amplitude",
        place="sitename",
        values={"meancoverage|centralcoverage|amplitude": POSITIVE},
        asks=True,
    ),
    Tool(
        "deepTools bamPEFragmentSize",
        has="size occurrences sample",
        place="size",
        values={"occurrences": {}},
    ),
    SAMTOOLS,
    Tool(
        "bedtools coverage",
        header=("count", "covered", "length", "share"),
        test=_is_share_covered,
        values={"count": COUNTS},
    ),
    Tool(
        "mosdepth regions",
        file=r"\.regions\.bed",
        header=("depth",),
        test=lambda table: len(table.header) <= 5,
        values={"depth": COUNTS},
    ),
)
# What tools write beside their profiles, by a mark in its name or its first lines.
NOT_PROFILES = {
    'description="(calls|segments)"': "QDNAseq's calls or segments. Export its copy numbers",
    "Tumor Fraction(\tPloidy|:\t)": "ichorCNA's summary of a sample. Load its .correctedDepth.txt",
    "## METRICS CLASS": "a Picard report without insert sizes. Run CollectInsertSizeMetrics",
    "chrom\tlength\tbases\tmean": "mosdepth's summary. Load the sample's .regions.bed.gz",
    r"\.mosdepth\.\w+\.dist\.txt": "mosdepth's distribution of depths. Load its .regions.bed.gz",
    "chr\tratio.mean\tratio.median": "WisecondorX's summary. Load the sample's _bins.bed",
}


def recognise(table: Table) -> tuple[Table, Tool]:
    for tool in TOOLS:
        if (claimed := tool.claims(table)) is not None:
            if tool.refusal:
                raise InputError(f"'{table.file}' {tool.refusal}")
            return claimed, tool
    return table, NO_TOOL


def settled(profiles: Profiles) -> Profiles:
    """A file's profiles, with what its tool's row makes of the values."""
    name = profiles.source.format.partition(", column")[0]
    return next((tool.settle(profiles) for tool in TOOLS if tool.name == name), profiles)
