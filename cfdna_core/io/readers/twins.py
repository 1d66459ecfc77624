"""A short cut through hundreds of one-sample files that differ only in their values."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...data.profiles import Profiles
from .naming import sample_name
from .numeric import plain_numbers
from .table import TEXT
from .text import OpenFile
from .wig import is_annotation

VALUE = r"^\s*(-?[\d.]+([eE][-+]?\d+)?|NA|NaN|nan)\s*$"


class Template:
    """A file that was read in full. Its twins have the same text, but for the values that end
    its lines. Comparing is several times quicker than parsing the coordinates again."""

    def __init__(self, profiles: Profiles, file: OpenFile) -> None:
        self.profiles, pieces = profiles, _pieces(file, profiles)
        ends = pieces.offsets.to_numpy()[1:] - 1
        is_value = np.array(pc.match_substring_regex(pieces.values.take(ends), VALUE))
        self.is_value = pa.array(np.isin(np.arange(len(pieces.values)), ends[is_value]))
        self.others = pieces.values.filter(pc.invert(self.is_value))
        self.traits = _traits(file, profiles.values)

    @classmethod
    def of(cls, profiles: Profiles, file: OpenFile) -> Template | None:
        """None unless the short cut gives this very file the profile that it was read to."""
        name = sample_name(file.name)
        if profiles.source.samples != (name,) or re.search(
            rf"\W{re.escape(name)}\W*$", file.text.partition("\n")[0]
        ):
            return None  # its header names the sample
        if profiles.source.histogram or profiles.layout.separator not in ",\t":
            return None
        template = cls(profiles, file)
        itself = template.read(file)
        return template if itself and itself.table.equals(profiles.table) else None

    def read(self, file: OpenFile) -> Profiles | None:
        """The profile of a twin with plain numbers; None if the file needs reading in full."""
        pieces, model = _pieces(file, self.profiles).values, self.profiles
        if (
            len(pieces) != len(self.is_value)
            or pieces.filter(pc.invert(self.is_value)) != self.others
        ):
            return None
        try:
            values = plain_numbers(pc.ascii_trim_whitespace(pieces.filter(self.is_value)))[None]
        except pa.ArrowInvalid:
            return None
        if _traits(file, values) != self.traits:
            return None
        table = pd.DataFrame(values, [sample_name(file.name)], model.table.columns)
        return replace(model, table=table, sources=(replace(model.source, name=file.name),))


def _pieces(file: OpenFile, profiles: Profiles) -> pa.Array:
    """Each line as its last cell and all that stands before."""
    lines = pc.split_pattern(pa.array([file.text], TEXT), "\n").values
    return pc.split_pattern(lines, profiles.layout.separator, max_splits=1, reverse=True)


def _traits(file: OpenFile, values: np.ndarray) -> tuple[object, ...]:
    """All else that the format, the kind and the scale of a file are told from."""
    suffix = file.name.rpartition(sample_name(file.name))[2]
    return (
        suffix,
        values.size,
        (values < 0).any(),
        np.isinf(values).any(),
        (values % 1 == 0).all(),
        is_annotation(values),
    )
