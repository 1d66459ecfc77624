"""Results as bytes, to download or to write: tables, genome tracks and zips."""

from .archive import file_names, zip_bytes
from .delimited import csv_bytes
from .excel import excel_bytes
from .layout import extension_of, layout_bytes
from .tracks import as_whole_counts, bed_bytes, wig_bytes

__all__ = [
    "as_whole_counts",
    "bed_bytes",
    "csv_bytes",
    "excel_bytes",
    "extension_of",
    "file_names",
    "layout_bytes",
    "wig_bytes",
    "zip_bytes",
]
