"""What is known beside a run's own samples: earlier weeks' outputs, and the whole sample sheet."""

from __future__ import annotations

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ..data.dates import read_dates
from ..data.sheet import standardise
from ..errors import InputError, listing
from ..io.readers import InputFile, collect, read_sheet
from ..io.readers.delimited import FORMULA
from ..io.readers.files import Sources
from ..lazy import cached_property
from ..scoring import drift

if TYPE_CHECKING:
    from .model import Model

QC, DENOISED = "qc", "denoised"  # in the names of a week's two files
OUTPUTS = (f"{QC}.csv", f"{DENOISED}.csv", "run.json")  # any of them marks a run's outputs
ABOUT_A_DRAW = ["donor", "date", "day", "event"]
AS_WRITTEN = "Use the file as it was written."


class Week(NamedTuple):
    """A run's `denoised.csv`, which is large and seldom needed, and the `qc.csv` beside it."""

    file: InputFile
    qc: pd.DataFrame | None

    def rows(self, model: Model) -> pd.DataFrame:
        """By sample id: the bins as numbers, and what else the two files say as text."""
        bins = model.known_panel(model.reference).grid.bins.index
        labels = dict.fromkeys(("domain", "sample_id", "qc_status", "model"), str)
        try:
            table = pd.read_csv(
                io.BytesIO(self.file.data),
                dtype=dict.fromkeys(bins, "float32"),
                converters=labels,
                index_col=False,
            )
            said = table.drop(columns=bins).assign(status=table["qc_status"], finding="")
            said = said.replace(f"^'({FORMULA})", r"\1", regex=True).set_index("sample_id")
        except (ValueError, KeyError) as error:
            raise InputError(
                f"'{self.file.name}' is no denoised.csv on this model's bins. {AS_WRITTEN}"
            ) from error
        _require_own(said, self.file.name, model)
        if self.qc is not None and self.qc.index.equals(said.index):
            said = said.assign(**self.qc)
        return pd.concat([said, table[bins].set_axis(said.index)], axis=1)


@dataclass(frozen=True, eq=False)
class History:
    qc: Sequence[pd.DataFrame] = ()  # each earlier week's, from the oldest
    weeks: Sequence[Week] = ()
    sheet: pd.DataFrame | None = None  # with its rows about other samples, and about events
    dates: str | None = None  # their order of day and month

    @cached_property
    def listed(self) -> pd.DataFrame:
        return standardise(pd.DataFrame() if self.sheet is None else self.sheet)

    def dated(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows of the sheet with their dates read. The rest of it helps to settle their order."""
        texts = pd.concat([rows["date"], self.listed.get("date")])
        is_needed = pd.Series(np.arange(len(texts)) < len(rows), texts.index)
        return rows.assign(date=read_dates(texts, self.dates, is_needed)[: len(rows)])

    def for_later(self, rows: pd.DataFrame) -> pd.DataFrame:
        """What a later week needs of these rows of the sheet. It may write dates another way."""
        rows = rows.filter(ABOUT_A_DRAW)
        with suppress(InputError, KeyError):  # a week that follows nobody needs no dates
            return rows.assign(date=self.dated(rows)["date"].dt.strftime("%Y-%m-%d"))
        return rows

    @classmethod
    def read(
        cls,
        sources: Sequence[Sources],
        model: Model,
        sheet: pd.DataFrame | None = None,
        dates: str | None = None,
    ) -> History:
        """Each source is a file, a folder or a zip, of one week or of many."""
        tables, weeks = list[pd.DataFrame](), []
        for files in map(history_files, sources):
            qc = {x.name: _qc_table(x, model) for x in files if DENOISED not in _base_name(x)}
            for file in (each for each in files if each.name not in qc):
                weeks.append(Week(file, qc.get(QC.join(file.name.rsplit(DENOISED, 1)))))
            tables += qc.values()
        return cls(tables, weeks, sheet, dates)


def history_files(source: Sources) -> list[InputFile]:
    """Among a run's outputs, only its QC and its denoised coverage."""
    files = collect(source)
    if not any(_base_name(file) in OUTPUTS for file in files):
        return files
    records = (x for x in files if _base_name(x) == "run.json" and b'"coded_ids": true' in x.data)
    if coded := next(records, None):
        raise InputError(
            f"The outputs with '{coded.name}' have codes for ids, which match nobody in a later "
            "week. Give those of the same run without codes."
        )
    outputs = [x for x in files if "corrected" not in PurePosixPath(x.name).parts]
    if wanted := [x for x in outputs if QC in _base_name(x) or DENOISED in _base_name(x)]:
        return wanted
    raise InputError(
        f"The outputs with '{outputs[0].name}' have no qc.csv or denoised.csv. Add every sample's "
        "results to that run, or leave it out."
    )


def _base_name(file: InputFile) -> str:
    return PurePosixPath(file.name).name


def _qc_table(file: InputFile, model: Model) -> pd.DataFrame:
    table = read_sheet(file)
    if lacking := [name for name in ("status", *drift.MEASURES) if name not in table]:
        raise InputError(
            f"'{file.name}' has no column {listing(lacking)}. Give each week's output folder, or "
            "its qc.csv or denoised.csv under that name."
        )
    _require_own(table, file.name, model)
    numbers = table[list(drift.MEASURES)].apply(pd.to_numeric, errors="coerce")
    if (bad := numbers.isna() & (table[numbers.columns] != "")).any(axis=None):
        raise InputError(
            f"'{file.name}' has text in place of a number for '{bad.any(axis=1).idxmax()}'. "
            f"{AS_WRITTEN}"
        )
    return table.assign(**numbers)


def _require_own(table: pd.DataFrame, name: str, model: Model) -> None:
    if others := set(table.get("model", ())) - model.short_checksums:
        raise InputError(
            f"'{name}' was made by the model {listing(others)}, whose controls and limits are not "
            "this one's. Leave it out, or apply this model to those samples."
        )
