"""The words that people and tools put in headers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...data.features import BIN, LENGTH, MOTIF
from .numeric import is_number

# Each is matched against a whole header in its folded form.
SAMPLE = re.compile(r"samples?(ids?|names?)?")
PERSON = re.compile(
    r"(patient|subject|specimen|library|individual|donor|participant|case)(id|name)?"
)
ID = re.compile(rf"{SAMPLE.pattern}|ids?")
LENGTHS = re.compile(r"(frag|fragment|insert|read)?(lengths?|len|sizes?)(bp)?|isize|tlen|bp")
FEATURE = re.compile(
    rf"(feature|bin|region|window|(\dmer)?(end)?motif|kmer|gene|site|probe|cpg|locus)s?(id|name)?"
    rf"|{LENGTHS.pattern}"
)
COORDINATES = (
    re.compile(r"chr|chrom|chromosome|contig|seqnames?"),
    re.compile(r"(chrom|bin)?start(pos|position)?|begin"),
    re.compile(r"(chrom|bin)?(end|stop)(pos|position)?"),
)
ANNOTATION = {
    "gc": re.compile(r"gc(content|fraction|percent|pct)?"),
    "map": re.compile(r"map|mapp?ability"),
    "arm": re.compile(r"arm"),
}
DESCRIPTION = re.compile(rf"{FEATURE.pattern}|id|name|strand|width|bases|blacklist|residual|use")
MEASURE = re.compile(
    r"(n|num|raw|read|frag|fragment|mean|normali[sz]ed)?"
    r"(counts?|reads|frags|fragments|occurrences|freq|frequency|depth|coverage|values?|score"
    r"|share|proportion|fraction|density|ratio)|n|mean|log2\w*|column\d+"
)
COUNT = re.compile(r"counts?|occurrences|reads|fragments")
# The number of bins in a segment, as ichorCNA, DNAcopy, CNVkit, QDNAseq and GATK head it.
SEGMENT_SIZE = re.compile(r"num(mark|probes|points\w*)|probes|bins|datapoints")
SAMTOOLS_COLUMNS = ["size", "total", "inward", "outward", "other"]  # it writes no header
GRIFFIN_MEASURES = ("meancoverage", "centralcoverage", "amplitude")

# These are matched against names as written.
CHROMOSOME = re.compile(r"(chr)?(\d{1,2}[LR]?|[XYM]|MT)|chr(?!om)\w+", re.I)
SAMPLE_NAME = re.compile(
    r"(s|p|sample|patient|donor|control|ctrl|case|cancer|healthy)[\W_]?\d.*", re.I
)
FEATURE_NAME = re.compile(r"(f|feat|feature|bin|region|window|gene|site|cg|cpg)[\W_]?\d+", re.I)
# As pandas and R head them.
ROW_NUMBERS = re.compile(r"|X|\.\.\.1|(?i:unnamed[: _]*0(\.\d)?|index|level_0)")
FAMILIES = {"bins": BIN, "motifs": MOTIF, "lengths": LENGTH}


def folded(header: str) -> str:
    """`Sample ID` and `#'sample_id'` both become `sampleid`."""
    return re.sub(r"[\W_]+", "", header).lower()


def says(word: re.Pattern[str], header: str) -> bool:
    return word.fullmatch(folded(header)) is not None


def find(word: re.Pattern[str], words: Sequence[str]) -> int | None:
    """The position of the first folded header that is this word."""
    return next((number for number, text in enumerate(words) if word.fullmatch(text)), None)


def mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    some = names[:: len(names) // 30 + 1]
    return sum(pattern.fullmatch(name) is not None for name in some) > len(some) / 2


def family(names: Sequence[str]) -> str | None:
    """`bins`, `motifs` or `lengths`, if that is what most of these names are."""
    found = next((name for name, pattern in FAMILIES.items() if mostly(pattern, names)), None)
    if found == "motifs" and max(map(len, names)) == 1 and set(names) != set("ACGT"):
        return None  # such as a, b and c
    return found


def misfits(names: Sequence[str]) -> list[int]:
    """The positions of the few names that are not of the others' family."""
    if (found := family(names)) is None:
        return []
    odd = [number for number, name in enumerate(names) if not FAMILIES[found].fullmatch(name)]
    # With numbers such as -10 among them, the others are not lengths.
    return [] if any(is_number(names[number]) for number in odd) else odd


def is_corner(header: str) -> bool:
    return says(ID, header) or says(FEATURE, header)
