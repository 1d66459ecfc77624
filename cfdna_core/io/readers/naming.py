"""Sample ids for files that hold one sample and do not name it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

from .file_profiles import FileProfiles

# Extensions, and what tools and pipelines append to a sample's name.
TOOL_SUFFIXES = re.compile(
    r"(?<=.)(\.(gz|txt|tsv|csv|tab|tabular|xlsx?|ods|wig|bed|bedgraph|bg|seg|cna|cn[rn]|bam|cram|reads)"
    r"|[._-](regions|correctedDepth|readcounts?|(samtools[._-])?stats|frag_lengths?(_bins)?|lenDist"
    r"|end[_-]motifs|delfi|(collect)?insert[_-]?sizes?([._-]?metrics)?|metrics"
    r"|bins(?=\.bed)|targetcoverage|(GC_|un)corrected\.coverage))+$",
    re.I,
)
RENAMED = "Samples whose ids clashed are named by their files or folders."


def sample_name(file: str) -> str:
    """`run1/S7.regions.bed.gz` holds the sample `S7`."""
    return _without_suffixes(file.replace("\\", "/").rpartition("/")[2])


def tool_suffix(file: str) -> str:
    found = TOOL_SUFFIXES.search(file.rpartition("/")[2])
    return found[0] if found else ""


def resolve_clashes(files: list[FileProfiles]) -> list[FileProfiles]:
    """Name one-sample files that share an id by their file, and then by their folder too."""
    for rename in (sample_name, _with_folder, _without_suffixes):
        uses = Counter(sample for file in files for sample in file.ids)
        wanted = {f: rename(f.name) for f in files if f.named_by_file and uses[f.ids[0]] > 1}
        rivals = Counter(wanted.values())
        files = [
            replace(file, ids=[wanted[file]], notes=(*file.notes, RENAMED))
            if file in wanted and rivals[wanted[file]] == 1
            else file
            for file in files
        ]
    return files


def _with_folder(file: str) -> str:
    return _without_suffixes("/".join(PurePosixPath(file).parts[-2:]))


def _without_suffixes(name: str) -> str:
    return unicodedata.normalize("NFC", TOOL_SUFFIXES.sub("", name))


def bam_names(labels: list[str]) -> list[str]:
    """deepTools labels samples by their BAM files. They are shortened if they stay distinct."""
    short = [sample_name(name) if name.endswith((".bam", ".cram")) else name for name in labels]
    return short if len(set(short)) == len(short) else labels
