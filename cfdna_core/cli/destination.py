"""Where `apply` writes corrected profiles, a chunk at a time, in any layout."""

from __future__ import annotations

import gzip
from pathlib import Path

import pandas as pd

from ..data.profiles import Layout, require_within_limits
from ..errors import InputError
from ..io import writers
from ..report.corrected import TRACKS, Corrected, needs_counts
from .outputs import Outputs

BY_SUFFIX = {
    **{".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".xlsx": "excel"},
    **{".wig": "wig", ".bed": "bed", ".bedgraph": "bed", ".bg": "bed"},
}
# A program would open these as something that they are not.
NOT_WRITTEN = (".xls", ".ods", ".zip", ".bw", ".bigwig", ".parquet", ".json", ".bz2", ".xz")
DELIMITED = {"csv", "tsv"}


class Destination:
    """One file; or a folder, if samples go out singly and the path has no suffix of a layout."""

    def __init__(self, outputs: Outputs, out: str, layout: str | None) -> None:
        self.outputs, self.path = outputs, Path(out)
        self.is_gzipped = self.path.suffix.lower() == ".gz"
        suffix = Path(self.path.stem if self.is_gzipped else self.path).suffix.lower()
        if suffix in NOT_WRITTEN:
            raise InputError(
                f"'{out}' ends in {suffix}, which is not written. Use .csv, .tsv, .xlsx, .wig or "
                ".bed, each with or without .gz."
            )
        self.named = BY_SUFFIX.get(suffix)  # the layout that the name promises
        self.layout = layout or self.named or "csv"
        self.is_folder: bool | None = None
        self.is_per_sample = False
        self.remarks: list[str] = []
        self._table_layout: Layout | None = None
        self._held: list[tuple[pd.DataFrame, pd.DataFrame | None]] = []
        self._label_names: pd.Index | None = None
        self._stems: set[str] = set()
        self._samples = 0
        if self.layout != "input":  # which only the first chunk settles
            self._require_as_named(self.layout)
        if self.layout != "input" or self._names_a_file:
            self._reserve(self.layout in TRACKS)

    def add(self, chunk: Corrected) -> None:
        if self.layout in TRACKS and not chunk.has_counts:
            raise needs_counts(self.layout)
        if not self._samples:
            self.is_per_sample = chunk.is_per_sample(self.layout)
            if self.is_folder is None:
                self._reserve(self.is_per_sample)
        self._samples += len(chunk.profiles.table)
        if self.is_per_sample:
            self._add_samples(chunk)
        else:
            self._add_rows(chunk)

    def close(self) -> None:
        if self._held and self._table_layout:
            tables, labels = zip(*self._held)
            joined = None if labels[0] is None else pd.concat(labels)
            self._write(writers.layout_bytes(pd.concat(tables), self._table_layout, joined))

    @property
    def _names_a_file(self) -> bool:
        return self.named is not None or self.is_gzipped

    def _reserve(self, is_per_sample: bool) -> None:
        self.is_folder = is_per_sample and not self._names_a_file
        (self.outputs.reserve_folder if self.is_folder else self.outputs.reserve)(self.path)

    def _add_samples(self, chunk: Corrected) -> None:
        if not self.is_folder and self._samples > 1:
            raise InputError(
                f"'{self.path}' can hold one sample, and there are more. For a file each, give "
                f"--layout {self.layout}, and a folder as --out."
            )
        self.remarks = self.remarks or chunk.remarks(self.layout)
        for sample, stem in writers.file_names(chunk.profiles.table.index, self._stems).items():
            extension, make = chunk.sample(sample, self.layout)
            if self.is_folder:
                self.outputs.reserve(path := self.path / f"{stem}.{extension}")
                self.outputs.write(path, make())
            else:
                self._require_extension(extension)
                self._write(make())

    def _add_rows(self, chunk: Corrected) -> None:
        table, labels = chunk.correct(), chunk.labels(self.layout)
        labels = pd.DataFrame(index=table.index) if labels is None else labels
        if is_first := self._table_layout is None:
            self._table_layout, self._label_names = chunk.table_layout(self.layout), labels.columns
            self._require_extension(writers.extension_of(self._table_layout))
        if len(new := labels.columns.difference(self._label_names)):
            raise InputError(
                f"Only later files have the column '{new[0]}', so one table cannot keep it. Give "
                "every file the same columns, or use --layout csv."
            )
        labels = labels.reindex(columns=self._label_names)
        labels, layout = None if labels.empty else labels, self._table_layout
        if layout.excel or layout.features_in_rows:  # these cannot be written row by row
            require_within_limits(self._samples, table.shape[1], "The workbook or turned table")
            self._held.append((table, labels))
        else:
            self._write(writers.layout_bytes(table, layout, labels, header=is_first))

    def _write(self, data: bytes) -> None:
        # Pieces of gzip that follow each other read as one file.
        self.outputs.write(self.path, gzip.compress(data, 1, mtime=0) if self.is_gzipped else data)

    def _require_extension(self, extension: str) -> None:
        self._require_as_named(BY_SUFFIX.get(f".{extension}", "csv"))

    def _require_as_named(self, layout: str) -> None:
        as_it_came = self.layout == "input" and {layout, self.named} <= DELIMITED
        if self.named not in (None, layout) and not as_it_came:
            raise InputError(
                f"'{self.path}' is named as {self.named}, and --layout {self.layout} would write "
                f"{layout} there. Change the suffix, or leave out --layout."
            )
