"""Reading profiles, sample sheets and annotation from the files that labs hold.

`files` turns paths, folders and zips into `InputFile`s. `formats` hands each to the reader that
recognises it, which gives its `Profiles`, and `combine` aligns those into one record. A file that
is refused on the way becomes an `UnreadFile`.

A table takes four steps: `delimited` or `excel` splits it into cells, `headers` finds the `Table`
among them, `tools` says who wrote it, and `by_sample` or `by_feature` reads its numbers.
"""

from ...data.questions import SCALES, Question
from .base import Head, Reader
from .files import InputFile
from .formats import READERS, collect
from .options import ENCODINGS, ORIENTATIONS, Options, UnreadFile
from .records import Reading, read_files, read_profiles, read_record
from .sheets import read_sheet, sheet_headers
from .stream import stream_records
from .tracks import read_annotation, read_blacklist

__all__ = [
    "ENCODINGS",
    "ORIENTATIONS",
    "READERS",
    "SCALES",
    "Head",
    "InputFile",
    "Options",
    "Question",
    "Reader",
    "Reading",
    "UnreadFile",
    "collect",
    "read_annotation",
    "read_blacklist",
    "read_files",
    "read_profiles",
    "read_record",
    "read_sheet",
    "sheet_headers",
    "stream_records",
]
