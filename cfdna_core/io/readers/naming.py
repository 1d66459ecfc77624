"""Sample ids for files that hold one sample and do not name it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

from ...data.profiles import Profiles

# Extensions, and what tools and pipelines append to a sample's name.
TOOL_SUFFIXES = re.compile(
    r"(?<=.)(\.(gz|txt|tsv|csv|tab|tabular|xlsx?|ods|wig|bed|bedgraph|bg|seg|cna|cn[rn]|bam|cram|reads)"
    r"|[._-](regions|correctedDepth|readcounts?|(samtools[._-])?stats|frag_lengths?(_bins)?|lenDist"
    r"|end[_-]motifs|delfi|(collect)?insert[_-]?sizes?([._-]?metrics)?|metrics"
    r"|bins(?=\.bed)|targetcoverage|(GC_|un)corrected\.coverage))+$",
    re.I,
)
RENAMED = "Samples whose ids clashed are named by their files or folders."


def sample_name(file: str, suffix: str = "") -> str:
    """`run1/S7.regions.bed.gz` holds the sample `S7`. `suffix` is a pattern for its tool's own."""
    name = _without_suffixes(file.replace("\\", "/").rpartition("/")[2])
    return re.sub(f"(?<=.)({suffix})$", "", name)


def resolve_clashes(files: list[Profiles]) -> list[Profiles]:
    """Name one-sample files that share an id by their file, and then by their folder too."""
    for rename in (sample_name, _with_folder, _without_suffixes):
        uses = Counter(sample for file in files for sample in file.table.index)
        clashing = (f for f in files if _may_be_renamed(f) and uses[f.table.index[0]] > 1)
        wanted = {file: rename(file.source.name) for file in clashing}
        rivals = Counter(wanted.values())
        files = [_renamed(f, wanted[f]) if rivals[wanted.get(f, "")] == 1 else f for f in files]
    return files


def _may_be_renamed(file: Profiles) -> bool:
    """An id in a column of ids is meant as it stands."""
    return len(file.table) == 1 and (file.layout.features_in_rows or not file.layout.corner)


def _renamed(file: Profiles, name: str) -> Profiles:
    return replace(file.renamed({file.table.index[0]: name}), notes=(*file.notes, RENAMED))


def _with_folder(file: str) -> str:
    return _without_suffixes("/".join(PurePosixPath(file).parts[-2:]))


def _without_suffixes(name: str) -> str:
    return unicodedata.normalize("NFC", TOOL_SUFFIXES.sub("", name))


def bam_names(labels: list[str]) -> list[str]:
    """deepTools labels samples by their BAM files. They are shortened if they stay distinct."""
    short = [sample_name(name) if name.endswith((".bam", ".cram")) else name for name in labels]
    return short if len(set(short)) == len(short) else labels
