"""What a reader declares."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from ...data.profiles import Profiles
from .file_profiles import FileProfiles
from .files import InputFile
from .options import Options
from .text import as_text, encoding_of

HEAD_BYTES = 2**15  # enough to get past the command line and comments at the top of a report


@dataclass(frozen=True)
class Head:
    """The start of a file, out of gzip. Recognising takes no more, so that tables can stream."""

    name: str  # without a final .gz
    data: bytes = field(repr=False)
    text: str = field(repr=False)  # what is legible of `data`, with plain line ends

    @classmethod
    def of(cls, name: str, data: bytes, encoding: str | None = None) -> Head:
        data = data[:HEAD_BYTES]
        text = as_text(data, encoding or encoding_of(data) or "utf-8", errors="ignore")
        return cls(name.removesuffix(".gz"), data, text)


@dataclass(frozen=True)
class Reader:
    """A file format. `name` is what the user is told that a file was read as.

    `recognises` is asked about every file, so it must be quick and never raise.

    `read` gets the whole file, out of gzip, and the user's answers. It returns a DataFrame of
    samples by features, or `Profiles` to state the kind, scale or annotation too. To refuse a
    file, it raises an `InputError` that names the file and the remedy.
    """

    name: str
    recognises: Callable[[Head], bool]
    read: Callable[[InputFile, Options], pd.DataFrame | Profiles | FileProfiles]
