"""Where `apply` writes, a chunk at a time: corrected profiles in any layout, and readouts."""

from __future__ import annotations

import gzip
from pathlib import Path

import pandas as pd

from ..data.profiles import Layout, require_within_limits
from ..errors import InputError, listing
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

    def __init__(self, outputs: Outputs, path: Path, layout: str | None) -> None:
        self.outputs, self.path = outputs, path
        self.is_gzipped = path.suffix.lower() == ".gz"
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix in NOT_WRITTEN:
            raise InputError(
                f"'{path}' ends in {suffix}, which is not written. Use .csv, .tsv, .xlsx, .wig or "
                ".bed, each with or without .gz."
            )
        self.named = BY_SUFFIX.get(suffix)  # the layout that the name promises
        self.layout = layout or self.named or "csv"
        self.remarks: list[str] = []
        self._names_a_file = bool(self.named) or self.is_gzipped
        self._is_per_sample: bool | None = None
        self._table_layout: Layout | None = None
        self._held: list[tuple[pd.DataFrame, pd.DataFrame | None]] = []
        self._headers: dict[Path, pd.Index] = {}
        self._stems: set[str] = set()
        if self._names_a_file:
            outputs.reserve(path)
        if self.layout != "input":  # which only the first chunk settles
            self._require_as_named(self.layout)
            self._settle(self.layout in TRACKS)

    def add(self, chunk: Corrected) -> None:
        if self.layout in TRACKS and not chunk.has_counts:
            raise needs_counts(self.layout)
        if self._is_per_sample is None:
            self._settle(chunk.is_per_sample)
        if self._is_per_sample:
            self._add_samples(chunk)
        else:
            self._add_rows(chunk)

    def add_readout(self, path: Path, table: pd.DataFrame) -> None:
        rows = self._under_header(path, table).rename_axis("sample_id")
        self.outputs.write(path, writers.csv_bytes(rows, header=path not in self.outputs.drafts))

    def close(self) -> None:
        if self._held and self._table_layout:
            tables, labels = zip(*self._held)
            joined = None if labels[0] is None else pd.concat(labels)
            self._write(writers.layout_bytes(pd.concat(tables), self._table_layout, joined))

    def _settle(self, is_per_sample: bool) -> None:
        self._is_per_sample = is_per_sample
        if not self._names_a_file:
            (self.outputs.reserve_folder if is_per_sample else self.outputs.reserve)(self.path)

    def _add_samples(self, chunk: Corrected) -> None:
        self.remarks = self.remarks or chunk.remarks()
        for sample, stem in writers.file_names(chunk.profiles.table.index, self._stems).items():
            if not self._names_a_file:
                self.outputs.reserve(path := self.path / f"{stem}.{chunk.extension(sample)}")
                self.outputs.write(path, chunk.sample_bytes(sample))
            elif len(self._stems) > 1:
                raise InputError(
                    f"'{self.path}' can hold one sample, and there are more. For a file each, give "
                    f"--layout {self.layout}, and a folder as --out."
                )
            else:
                self._require_extension(chunk.extension(sample))
                self._write(chunk.sample_bytes(sample))

    def _add_rows(self, chunk: Corrected) -> None:
        if is_first := self._table_layout is None:
            self._table_layout = chunk.table_layout
            self._require_extension(chunk.extension())
        table, layout = chunk.correct(), self._table_layout
        labels = self._under_header(self.path, pd.DataFrame(chunk.labels, table.index))
        labels = None if labels.empty else labels
        if layout.excel or layout.features_in_rows:  # these cannot be written row by row
            self._held.append((table, labels))
            samples = sum(len(each) for each, _ in self._held)
            require_within_limits(samples, table.shape[1], "The workbook or turned table")
        else:
            self._write(writers.layout_bytes(table, layout, labels, header=is_first))

    def _under_header(self, path: Path, table: pd.DataFrame) -> pd.DataFrame:
        """With the columns that the first chunk gave this file."""
        header = self._headers.setdefault(path, table.columns)
        if len(new := table.columns.difference(header)):
            raise InputError(
                f"In '{path}', only later samples have {listing(new)}. Apply the model to those "
                "samples on their own."
            )
        return table.reindex(columns=header)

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
