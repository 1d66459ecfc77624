"""What a reader declares, and the record that it gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...data.profiles import Histogram, Layout, Profiles, Source, TableLike, require_within_limits
from .options import Options
from .text import OpenFile

HEAD_BYTES = 2**15  # enough to get past the command line and comments at the top of a report


@dataclass(frozen=True)
class Head:
    """The start of a file, out of gzip. Recognising takes no more, so that tables can stream."""

    name: str  # without a final .gz
    data: bytes = field(repr=False)
    text: str = field(repr=False)  # with plain line ends; empty in a binary file

    @classmethod
    def of(cls, file: OpenFile) -> Head:
        return cls(file.name.removesuffix(".gz"), file.data[:HEAD_BYTES], file.text[:HEAD_BYTES])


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
    read: Callable[[OpenFile, Options], TableLike]


def file_profiles(
    file: str,
    format: str,
    ids: Sequence[str],
    features: Sequence[str],
    values: np.ndarray,
    layout: Layout,
    histogram: Histogram | None = None,
    **stated: Any,
) -> Profiles:
    """The record of one file, with what else its format has `stated`."""
    require_within_limits(len(ids), len(features), f"'{file}'")
    index, columns = pd.Index(ids, dtype=str, name="sample_id"), pd.Index(features, dtype=str)
    source = Source(file, format, "", tuple(ids), histogram=histogram)
    table = pd.DataFrame(values, index, columns, copy=False)
    return Profiles(table, layout=layout, sources=(source,), **stated)
