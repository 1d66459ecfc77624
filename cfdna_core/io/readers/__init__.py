"""Reading profiles, sample sheets and annotation from the files that labs hold.

files → text or excel → grid → table → by_sample or by_feature → parts → combine → Profiles.
`formats` chooses the way through for each file, by its content.
"""

from .files import InputFile, collect
from .options import ORIENTATIONS, UnreadFile
from .records import Reading, read_files, read_profiles, read_record
from .sheets import read_sheet, sheet_headers
from .stream import stream_records
from .tracks import annotation_columns, read_annotation, read_blacklist

__all__ = [
    "ORIENTATIONS",
    "InputFile",
    "Reading",
    "UnreadFile",
    "annotation_columns",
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
