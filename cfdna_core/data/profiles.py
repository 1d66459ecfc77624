"""A table of profiles together with what its reader learned about it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from .. import limits
from ..errors import InputError, listing
from ..lazy import cached_property
from .counting import Record
from .features import Features


@dataclass(frozen=True)
class Layout:
    """How a table was written, so that its correction can be written the same way."""

    features_in_rows: bool = False
    separator: str = ","
    decimal: str = "."
    excel: bool = False
    corner: str = "sample_id"  # the header of the first column
    coordinate_columns: tuple[str, ...] = ()  # the headers of chromosome, start and end, if any


@dataclass(frozen=True, eq=False)
class Histogram:
    """The lengths that a sparse histogram lists. The others up to `cut` had no fragment."""

    lengths: np.ndarray
    cut: float = np.inf
    step: int = 1
    ranges: bool = False  # each length opens a range of `step` lengths

    @property
    def noun(self) -> str:
        return "ranges" if self.ranges else "steps"

    def names(self, lengths: np.ndarray) -> list[str]:
        return [f"{low}-{low + self.step - 1}" if self.ranges else str(low) for low in lengths]


@dataclass(frozen=True)
class Source:
    """One file, and what it was read as."""

    name: str
    format: str
    sha256: str
    samples: tuple[str, ...]
    # Where its features stand in the table, in the file's own order.
    columns: np.ndarray | None = field(default=None, compare=False, repr=False)
    histogram: Histogram | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Profiles:
    """`table` is samples by features, with the values and the spelling of the file."""

    table: pd.DataFrame
    kind: str | None = None  # set where the file's format settles it
    log2: bool | None = None  # None where neither the format nor the user has said
    gc_corrected: bool = False
    truncated: bool = False  # a tool cut some histograms short; their tails are missing cells
    annotation: pd.DataFrame | None = None  # per feature: any of gc, map and arm
    info: pd.DataFrame | None = None  # per sample: label columns that stood in the table
    layout: Layout = field(default_factory=Layout)
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()
    encoding: str | None = None  # that the text was read in; None for a workbook
    counting: Record | None = None  # the settings, where `extract` counted its reads

    @property
    def source(self) -> Source:
        """Of a record that holds one file."""
        return self.sources[0]

    @cached_property
    def features(self) -> Features:
        return Features(self.table.columns)

    @cached_property
    def values(self) -> np.ndarray:
        return self.table.to_numpy(dtype=float, na_value=np.nan)

    def rows(self, chosen: np.ndarray | slice) -> Profiles:
        """The same record for these samples, given as a mask or as positions."""
        info = None if self.info is None else self.info.iloc[chosen]
        return self.with_table(self.table.iloc[chosen], info)

    def renamed(self, codes: pd.Series | dict[str, str]) -> Profiles:
        """The same record under other ids, and without the notes, which may name the old ones."""
        info = None if self.info is None else self.info.rename(index=codes)
        return replace(self, notes=()).with_table(self.table.rename(index=codes), info)

    def with_table(self, table: pd.DataFrame, info: pd.DataFrame | None = None) -> Profiles:
        """The same record for a table with the same columns, which are not parsed again."""
        twin = replace(self, table=table, info=info)
        vars(twin)["features"] = self.features
        return twin


TableLike: TypeAlias = pd.DataFrame | Profiles


def require_within_limits(samples: int, features: int, owner: str) -> None:
    for count, most, what in (
        (samples, limits.MAX_SAMPLES, "samples"),
        (features, limits.MAX_FEATURES, "features"),
        (samples * features, limits.MAX_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(
                f"{owner} has {count:,} {what}; the limit is {most:,}. "
                "Use fewer samples or wider bins."
            )


def as_profiles(table: TableLike, owner: str) -> Profiles:
    """The one gate for tables that come through the public functions."""
    if not isinstance(table, pd.DataFrame | Profiles):
        raise InputError(
            f"{owner} is a {type(table).__name__}, not a table. Pass a DataFrame of samples "
            "by features, such as read_profiles returns."
        )
    profiles = table
    if not isinstance(profiles, Profiles):  # `read_profiles` leaves a record in its attrs
        profiles = Profiles(profiles, counting=json.loads(profiles.attrs.get("counting", "null")))
    if profiles.log2 and profiles.kind is None:
        profiles = replace(profiles, kind="coverage")
    frame = profiles.table
    if frame.empty:
        raise InputError(f"{owner} is empty. It needs at least one sample and one feature.")
    require_within_limits(len(frame), frame.shape[1], owner)
    for labels, what in ((frame.index, "sample id"), (frame.columns, "feature")):
        if not labels.is_unique:
            repeated = listing(labels[labels.duplicated()].unique())
            raise InputError(f"{owner} repeats the {what} {repeated}. Make each one unique.")
    if not all(pd.api.types.is_numeric_dtype(dtype) for dtype in set(frame.dtypes)):
        profiles = _without_labels(profiles, owner)
    refuse_cells(profiles, np.isinf(profiles.values), owner, "Replace it or leave the cell empty.")
    return profiles


def refuse_cells(profiles: Profiles, bad: np.ndarray, owner: str, remedy: str) -> None:
    if bad.any():
        raise InputError(f"{first_cell(profiles, bad, owner)} {remedy}")


def first_cell(profiles: Profiles, chosen: np.ndarray, owner: str) -> str:
    row, column = np.unravel_index(chosen.argmax(), chosen.shape)
    frame = profiles.table
    return (
        f"{owner} has the value {frame.iat[row, column]} for sample '{frame.index[row]}', "
        f"feature '{frame.columns[column]}'."
    )


def _without_labels(profiles: Profiles, owner: str) -> Profiles:
    """Move columns of text to `info`; text among numbers is a mistake."""
    frame = profiles.table
    text = frame.select_dtypes(exclude=["number", "bool"])
    numbers = text.apply(pd.to_numeric, errors="coerce")
    labels = text.columns[numbers.isna().all() & text.notna().any()]
    stray = (numbers.isna() & text.notna()).drop(columns=labels)
    bad = stray.reindex(columns=frame.columns, fill_value=False).to_numpy(bool)
    refuse_cells(profiles, bad, owner, "Replace it with a number or leave the cell empty.")
    if len(labels) == frame.shape[1]:
        raise InputError(f"{owner} holds no numbers. Pass a table of samples by features.")
    info = frame[labels] if len(labels) else profiles.info
    return replace(profiles, table=frame.drop(columns=labels).astype(float), info=info)
