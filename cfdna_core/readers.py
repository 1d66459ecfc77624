"""The public names for reading files a chunk at a time, and for adding a reader."""

from .io.readers import InputFile, stream_records

__all__ = ["InputFile", "stream_records"]
