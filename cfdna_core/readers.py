"""The public names for reading files a chunk at a time, and for adding a reader."""

from .io.readers import READERS, Head, InputFile, Options, Reader, stream_records

__all__ = ["READERS", "Head", "InputFile", "Options", "Reader", "stream_records"]
