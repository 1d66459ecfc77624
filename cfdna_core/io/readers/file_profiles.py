"""What one file holds, before it is aligned with the others."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ... import limits
from ...data.profiles import Layout, Profiles, TableLike, as_profiles
from ...errors import InputError
from .cells import TEXT, Cells


@dataclass(frozen=True, eq=False)
class Histogram:
    """The lengths that a sparse histogram lists. The others up to `cut` had no fragment."""

    lengths: np.ndarray
    cut: float = np.inf
    step: int = 1
    ranges: bool = False  # each length opens a range of `step` lengths

    def names(self, lengths: np.ndarray) -> pa.Array:
        names = [f"{low}-{low + self.step - 1}" if self.ranges else str(low) for low in lengths]
        return pa.array(names, TEXT)


@dataclass(frozen=True, eq=False)
class FileProfiles:
    """Lighter than a DataFrame, because a study may come as thousands of files."""

    name: str  # the file's
    format: str
    ids: list[str]
    features: pa.Array
    values: np.ndarray  # samples by features
    layout: Layout
    kind: str | None = None
    log2: bool | None = None
    gc_corrected: bool = False
    truncated: bool = False  # stated by the reader; a `histogram` shows it by its cut
    named_by_file: bool = False  # or could be, if its id clashes with another file's
    histogram: Histogram | None = None
    annotation: dict[str, np.ndarray] = field(default_factory=dict)
    info: dict[str, list[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    sha256: str = ""
    encoding: str | None = None
    value_lines: np.ndarray | None = None  # set if each value ends its line; see twins.py

    @classmethod
    def of(cls, name: str, format: str, table: TableLike) -> FileProfiles:
        """From a DataFrame or `Profiles`, checked like any table that a caller passes."""
        record = _labelled_with_text(as_profiles(table, f"'{name}'"))
        ids, features = record.table.index, record.table.columns
        annotation = {} if record.annotation is None else record.annotation.reindex(features)
        info = {} if record.info is None else record.info.reindex(ids).astype(str).fillna("")
        return cls(
            name,
            format,
            ids.tolist(),
            pa.array(features.tolist(), TEXT),
            record.values,
            record.layout,
            kind=record.kind,
            log2=record.log2,
            gc_corrected=record.gc_corrected,
            truncated=record.truncated,
            annotation={str(track): column.to_numpy() for track, column in annotation.items()},
            info={str(label): column.tolist() for label, column in info.items()},
            notes=record.notes,
        )

    def rows(self, chosen: np.ndarray | slice) -> FileProfiles:
        """The same for these samples."""
        ids, *labels = np.array([self.ids, *self.info.values()], object)[:, chosen].tolist()
        return replace(self, ids=ids, values=self.values[chosen], info=dict(zip(self.info, labels)))


def _labelled_with_text(record: Profiles) -> Profiles:
    """Ids and features are text in every other file, so the length 100 must become "100"."""
    return replace(
        record,
        table=record.table.rename(index=str, columns=str),
        annotation=None if record.annotation is None else record.annotation.rename(index=str),
        info=None if record.info is None else record.info.rename(index=str),
    )


def bin_names(chromosomes: pa.Array, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """`features.bin_name` for whole columns."""
    colon, dash, nothing = (pa.scalar(mark, TEXT) for mark in (":", "-", ""))
    start, end = (pa.array(edge).cast(TEXT) for edge in (starts, ends))
    return pc.binary_join_element_wise(chromosomes, colon, start, dash, end, nothing)


def whole_numbers(values: np.ndarray, cells: Cells, what: str) -> np.ndarray:
    """`values` has a row for each row of `cells`."""
    valid = (values >= 0) & (values < 1e15) & (values == np.floor(values))
    if not valid.all():
        row = int(valid.reshape(len(values), -1).all(axis=1).argmin())
        raise InputError(
            f"{cells.place(row)}, has no valid {what}: it must be a whole number, 0 or more. "
            "Correct or remove the line."
        )
    return values.astype(np.int64)


def fragment_lengths(values: np.ndarray, cells: Cells) -> np.ndarray:
    lengths = whole_numbers(values, cells, "fragment length")
    if np.median(lengths) > limits.MAX_FRAGMENT_LENGTH:
        raise InputError(
            f"'{cells.file}' lists lengths that are mostly over the limit of "
            f"{limits.MAX_FRAGMENT_LENGTH:,} bp. Put the length first and the count second."
        )
    return lengths


def require_filled(names: pa.Array, cells: Cells, what: str) -> None:
    if not (lengths := pc.binary_length(names).to_numpy()).all():
        raise InputError(
            f"{cells.place(int(lengths.argmin()))}, has no {what}. Fill it in or remove the line."
        )


def require_unique(
    names: list[str], cells: Cells, what: str, seen: dict[str, int] | None = None
) -> None:
    """`seen` holds the line of each name in the file's earlier blocks, and is added to."""
    seen = {} if seen is None else seen
    for row, (name, line) in enumerate(zip(names, cells.lines.tolist())):
        if seen.setdefault(name, line) != line:
            raise InputError(
                f"{cells.place(row)}, repeats the {what} '{name}' of line {seen[name]}. "
                "Keep one, or rename one."
            )
