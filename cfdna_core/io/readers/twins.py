"""A short cut through hundreds of one-sample files that differ only in their values."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import TEXT
from .file_profiles import FileProfiles
from .naming import sample_name, tool_suffix
from .numeric import plain_numbers


class Template:
    """A file that was read in full. Its twins have the same bytes, but for the values.

    Comparing is several times quicker than parsing the same header and coordinates again.
    """

    def __init__(self, profiles: FileProfiles, data: bytes) -> None:
        assert profiles.value_lines is not None
        self.profiles = profiles
        pieces = self._split(data)
        self.count = len(pieces.values)
        self.value_positions = pieces.offsets.to_numpy()[profiles.value_lines] - 1
        others = np.delete(np.arange(self.count), self.value_positions)
        # The header's last cell, just before the first row, may repeat the file's name.
        self.header_position = max(0, int(self.value_positions[0]) - 2)
        self.header_is_name = self._has_own_name(profiles.name, pieces.values)
        self.other_positions = (
            others[others != self.header_position] if self.header_is_name else others
        )
        self.others = pieces.values.take(self.other_positions)
        self.traits = _traits(profiles.name, profiles.values)

    @classmethod
    def of(cls, profiles: FileProfiles, data: bytes) -> Template | None:
        """None unless the short cut gives this very file the values that it was read to."""
        if profiles.value_lines is None or profiles.value_lines[-1] > data.count(b"\n") + 1:
            return None
        template = cls(profiles, data)
        itself = template.read(profiles.name, data)
        same = itself is not None and np.array_equal(itself.values, profiles.values, equal_nan=True)
        return template if same else None

    def read(self, file: str, data: bytes) -> FileProfiles | None:
        """The profiles of a twin with plain numbers; None if the file needs reading in full."""
        pieces = self._split(data).values
        if len(pieces) != self.count or not pieces.take(self.other_positions).equals(self.others):
            return None
        if self.header_is_name and not self._has_own_name(file, pieces):
            return None
        try:
            cells = pc.ascii_trim_whitespace(pieces.take(self.value_positions).cast(TEXT))
            values = plain_numbers(cells)[None]
        except pa.ArrowInvalid:
            return None
        if np.isinf(values).any() or _traits(file, values) != self.traits:
            return None
        return replace(self.profiles, name=file, ids=[sample_name(file)], values=values)

    def _has_own_name(self, file: str, pieces: pa.Array) -> bool:
        return bool(pieces[self.header_position].as_py().strip() == sample_name(file).encode())

    def _split(self, data: bytes) -> pa.Array:
        """Each line as its last cell and all that stands before."""
        lines = pc.split_pattern(pa.array([data], pa.large_binary()), "\n").values
        return pc.split_pattern(lines, self.profiles.layout.separator, max_splits=1, reverse=True)


def _traits(file: str, values: np.ndarray) -> tuple[str, bool, bool]:
    """All else that the format, the kind and the scale of a file are told from."""
    return tool_suffix(file), bool((values < 0).any()), bool((values == np.floor(values)).all())
