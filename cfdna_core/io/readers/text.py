"""From bytes to text, and saying what a file is when it cannot be a table."""

from __future__ import annotations

import codecs
import re
import unicodedata

import charset_normalizer

from ...data.questions import question
from ...errors import InputError
from .options import ENCODINGS

COUNT_READS = "Count its reads first, with readCounter, mosdepth or Picard, and load their output."
UNPACK = "Unpack it, and load the files as they are, gzipped or in one zip."
LOAD_TABLE = "Load the table itself, as CSV, TSV or Excel."
# Files that get loaded by mistake: how each starts, what it is, and the remedy.
FOREIGN = {
    rb"%PDF": ("a PDF", LOAD_TABLE),
    rb"(?i)\W{0,20}<(!doctype html|html|head|body|table|!--)": ("a web page", LOAD_TABLE),
    rb"\W{0,20}<\?xml": ("an XML document", LOAD_TABLE),
    rb'\s*(\[\s*)?\{\s*"': ("a JSON document", LOAD_TABLE),
    rb"\{\\rtf": ("a rich-text document", LOAD_TABLE),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("an image", LOAD_TABLE),
    rb"BAM\x01": ("a BAM file of aligned reads", COUNT_READS),
    rb"CRAM[\x01-\x04]": ("a CRAM file of aligned reads", COUNT_READS),
    rb"@(HD\tVN|SQ\tSN):": ("a SAM file of aligned reads", COUNT_READS),
    rb"@.*\r?\n[ACGTN]+\r?\n\+": ("a FASTQ file of reads", f"Align it. {COUNT_READS}"),
    rb">.*\r?\n[ACGTNacgtn]{10}": ("a FASTA file of sequences", LOAD_TABLE),
    rb"##fileformat=VCF": ("a VCF file of variants", LOAD_TABLE),
    rb"\x26\xfc\x8f\x88": ("a bigWig file", "Convert it with bigWigToBedGraph."),
    rb"PAR1\x15": ("a Parquet file", LOAD_TABLE),
    rb"\x89HDF": ("an HDF5 file", LOAD_TABLE),
    rb"(RD[X2-3]+\n)?X\n\x00": ("an R data file", "Write the table out with write.csv."),
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": ("an archive, but no zip", UNPACK),
    rb"(?s).{257}ustar[\x00 ]": ("a tar archive", UNPACK),
    rb"version https://git-lfs": ("a Git LFS pointer", "Fetch the file with `git lfs pull`."),
}
SIGNATURES = [(re.compile(pattern), *rest) for pattern, rest in FOREIGN.items()]
CONTROL_CHARACTERS = re.compile(r"[\x01-\x08\x0e-\x19]")  # common in binary files only


def encoding_of(data: bytes) -> str | None:
    """The one that a byte-order mark names, else the first that fits; None if there is none."""
    # The library also scores a sample of the text as prose, which tables are not: it would take
    # some valid UTF-8 for Windows text. A sample of one character leaves validity to decide.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    return None if match is None else codecs.lookup(match.encoding).name


def decode(name: str, data: bytes, encoding: str | None = None) -> str:
    """The text, with plain line ends and composed accents."""
    for signature, what, remedy in SIGNATURES:
        if signature.match(data):
            raise InputError(f"'{name}' is {what}, not a table. {remedy}")
    if (encoding := encoding or encoding_of(data)) is None:
        doubt = f"'{name}' is not a table, or is text in a rare encoding."
        raise question(doubt, "encoding", ENCODINGS)
    try:
        text = as_text(data, encoding)
    except UnicodeError as error:
        raise question(f"'{name}' is not {encoding} text.", "encoding", ENCODINGS) from error
    if len(CONTROL_CHARACTERS.findall(text, 0, 1000)) > 2:
        raise InputError(f"'{name}' is not a table, nor any other text. {LOAD_TABLE}")
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        doubt = (
            f"'{name}', line {line}, has a zero byte. If the file is damaged, copy it again. "
            f"If not, it is not {encoding} text."
        )
        raise question(doubt, "encoding", ENCODINGS)
    return unicodedata.normalize("NFC", text)


def as_text(data: bytes, encoding: str, errors: str = "strict") -> str:
    try:
        text = data.decode(encoding, errors).removeprefix("\ufeff")
    except LookupError as error:
        raise question(f"There is no encoding '{encoding}'.", "encoding", ENCODINGS) from error
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
