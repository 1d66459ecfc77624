"""From bytes to text, and saying what a file is when it cannot be a table."""

from __future__ import annotations

import codecs
import re
import unicodedata
from dataclasses import dataclass

import charset_normalizer

from ...data.questions import question
from ...errors import InputError, listing
from ...lazy import cached_property
from .files import InputFile, Sources, contents, unpack
from .options import ENCODINGS

COUNT_READS = (
    "Count its reads first: with the command extract, or under 'Start from reads' in the app."
)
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
    rb"(?s)@(HD\tVN|SQ\tSN):(?!.*\nCONTIG\t)": ("a SAM file of aligned reads", COUNT_READS),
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
CONTROL_CHARACTERS = re.compile(r"[\x01-\x08\x0e-\x19]")  # common in binary files only


@dataclass(frozen=True)
class OpenFile(InputFile):
    """A file out of gzip. Its bytes become text here, once, and nowhere else."""

    stated_encoding: str | None = None

    @cached_property
    def encoding(self) -> str | None:
        """The stated one, else that of a byte-order mark, else the first that fits."""
        if self.stated_encoding:
            return self.stated_encoding
        # The library also scores a sample of the text as prose, which tables are not: it would take
        # some valid UTF-8 for Windows text. A sample of one character leaves validity to decide.
        match = charset_normalizer.from_bytes(
            self.data,
            cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
            steps=1,
            chunk_size=1,
            threshold=100,
            preemptive_behaviour=False,
        ).best()
        return None if match is None else codecs.lookup(match.encoding).name

    @cached_property
    def text(self) -> str:
        """With plain line ends and composed accents; empty if the bytes are no text."""
        try:
            text = self.data.decode(self.encoding or "utf-8").removeprefix("\ufeff")
        except (UnicodeError, LookupError):
            return ""
        text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        return unicodedata.normalize("NFC", text)

    def table_text(self) -> str:
        """The `text`, unless the file is plainly something other than a table."""
        name, text = self.name, self.text
        for signature, (what, remedy) in FOREIGN.items():
            if re.match(signature, self.data):
                raise InputError(f"'{name}' is {what}, not a table. {remedy}")
        if len(CONTROL_CHARACTERS.findall(text, 0, 1000)) > 2:
            raise InputError(f"'{name}' is not a table, nor any other text. {LOAD_TABLE}")
        doubt = f"is not a table, or is not {self.encoding or 'usual'} text."
        if not text and len(self.data) > len(codecs.BOM_UTF8):
            raise question(f"'{name}' {doubt}", "encoding", ENCODINGS)
        if (zero := text.find("\0")) >= 0:
            line = text.count("\n", 0, zero) + 1
            damaged = f"'{name}', line {line}, has a zero byte. It is damaged, or"
            raise question(f"{damaged} {doubt}", "encoding", ENCODINGS)
        return text


def only_file(source: Sources, what: str, encoding: str | None = None) -> OpenFile:
    files = unpack(source)
    if len(files) != 1:
        names = listing(file.name for file in files) or "none"
        raise InputError(f"{what} is one file, but the input has {names}. Give exactly one.")
    return OpenFile(files[0].name, contents(files[0]), encoding)
