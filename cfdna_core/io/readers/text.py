"""From bytes to text, and saying what a file is when it cannot be a table."""

from __future__ import annotations

import re
import unicodedata

import charset_normalizer

from ...errors import InputError

# In order of preference. charset-normalizer's own ranking is made for prose: it takes short
# tables of numbers for Chinese, and valid UTF-8 for Windows text.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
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


def decode(name: str, data: bytes) -> str:
    """The text, with plain line ends and composed accents."""
    for signature, what, remedy in SIGNATURES:
        if signature.match(data):
            raise InputError(f"'{name}' is {what}, not a table. {remedy}")
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or len(CONTROL_CHARACTERS.findall(str(match), 0, 1000)) > 2:
        raise InputError(
            f"'{name}' is not a table, or not text in a known encoding. Save it as CSV UTF-8."
        )
    text = str(match).replace("\0", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)
