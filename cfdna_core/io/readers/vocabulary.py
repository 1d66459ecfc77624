"""The words that people and tools put in headers and cells."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from ...data.features import BIN, LENGTH, MOTIF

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
DESCRIPTION = re.compile(
    rf"{FEATURE.pattern}|id|name|strand|width|bases|blacklist|residual|use|segmentalduplicationcontent"
)
MEASURE = re.compile(
    r"(n|num|raw|read|frag|fragment|mean|normali[sz]ed)?"
    r"(counts?|reads|frags|fragments|occurrences|freq|frequency|depth|coverage|values?|score"
    r"|share|proportion|fraction|density|ratio)|n|mean|forward|reverse|log2\w*|column\d+"
)
COUNT = re.compile(r"counts?|occurrences|reads|fragments")
# Among features of any name, these may describe the samples instead.
LABEL = re.compile(
    r"(seq|sequencing|lib|library)?"
    r"((batch|run|plate|lane|flowcell|group|class|label|cohort|lab|kit|protocol)(id|no)?|batch\d|site)"
)

# These are matched against names as written.
CHROMOSOME = re.compile(r"(chr)?(\d{1,2}[LR]?|[XYM]|MT)|chr(?!om)\w+|(NC_|CM)\d{6}\.\d+", re.I)
SAMPLE_NAME = re.compile(
    r"(s|p|sample|patient|donor|control|ctrl|case|cancer|healthy)[\W_]?\d.*", re.I
)
FEATURE_NAME = re.compile(r"(f|feat|feature|bin|region|window|gene|site|cg|cpg)[\W_]?\d+", re.I)
# As pandas and R head them.
ROW_NUMBERS = re.compile(r"|X|\.\.\.1|(?i:unnamed[: _]*0(\.\d)?|index|level_0)")
FAMILIES = {"bins": BIN, "motifs": MOTIF, "lengths": LENGTH}

# How R, pandas, Excel and databases write a missing value.
MISSING = ("", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null")
THOUSANDS = {".": "[, '’]", ",": "[. '’]"}  # by decimal mark
NUMBER = {
    mark: rf"^[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][+-]?\d+| ?%)?$"
    for mark, thousands in THOUSANDS.items()
}
ANY_NUMBER = re.compile("|".join(NUMBER.values()))
# As spreadsheets respell one: 105.0, 1.05E+02, or in full-width digits.
WHOLE_NUMBER = re.compile(r"\d{1,15}\.0+|\d(\.\d+)?[eE]\+?0?\d|[０-９]{1,15}")


def is_number(cell: str) -> bool:
    return ANY_NUMBER.match(unicodedata.normalize("NFKC", cell).replace("−", "-")) is not None


def is_text(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def plain_name(name: str) -> str:
    """A length or a chromosome that a spreadsheet respelled, such as `1.05E+02`, as `105`."""
    return f"{float(name):.15g}" if WHOLE_NUMBER.fullmatch(name) else name


def is_mostly_text(cells: Sequence[str]) -> bool:
    some = list(filter(None, cells))[:200]
    return sum(map(is_text, some)) > sum(map(is_number, some))


def folded(header: str) -> str:
    """`Sample ID` and `#'sample_id'` both become `sampleid`."""
    return re.sub(r"[\W_]+", "", header).lower()


def says(word: re.Pattern[str], header: str) -> bool:
    return word.fullmatch(folded(header)) is not None


def find(word: re.Pattern[str], words: Sequence[str]) -> int | None:
    """The position of the first folded header that is this word."""
    return next((number for number, text in enumerate(words) if word.fullmatch(text)), None)


def annotation_columns(words: Sequence[str]) -> dict[str, int]:
    found = {name: find(word, words) for name, word in ANNOTATION.items()}
    return {name: column for name, column in found.items() if column is not None}


def mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    some = names[:: len(names) // 30 + 1]
    return sum(pattern.fullmatch(name) is not None for name in some) > len(some) / 2


def family(names: Sequence[str]) -> str | None:
    """`bins`, `motifs` or `lengths`, if that is what most of these names are."""
    found = next((name for name, pattern in FAMILIES.items() if mostly(pattern, names)), None)
    if found == "motifs" and max(map(len, names)) == 1 and set(names) != set("ACGT"):
        return None  # such as a, b and c
    return found


def is_corner(header: str) -> bool:
    return says(ID, header) or says(FEATURE, header)
