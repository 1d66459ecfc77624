"""`apply`: a chunk at a time, so that the table may be larger than memory."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.features import Features
from ..data.profiles import Profiles
from ..data.sheet import rows_for, standardise
from ..errors import InputError, counted, listing
from ..io.readers import read_record, read_sheet, stream_records
from ..io.writers import csv_bytes
from ..model.model import OWNER, Model, load_model
from ..report.corrected import Corrected
from .console import say, tell
from .destination import Destination
from .outputs import Outputs

READOUTS = ("qc", "z_scores", "weights", "copy_number", "segments", "focal_events", "denoised")


def apply(options: Namespace, reading: dict[str, Any]) -> None:
    with Outputs([options.model, *options.paths, options.samples], options.overwrite) as outputs:
        destination = Destination(outputs, options.out, options.layout)
        readouts = ReadoutFiles(outputs, Path(options.readouts)) if options.readouts else None
        model, domain = load_model(options.model), options.domain
        sheet = read_sheet(options.samples) if options.samples else None
        chunks: Iterable[Profiles] = stream_records(options.paths, **reading)
        if options.pregnancies:
            model = model.for_pregnancies()
        if options.new_batch:
            chunks = [batch := read_record(options.paths, **reading)]
            model = model.with_domain(batch, domain, sheet)
            tell(model.notes[-1:])
        columns, samples, written = FirstColumns(model), 0, []
        for chunk in chunks:
            corrected, tables = _scored(model, chunk, sheet, options, columns)
            if corrected is not None:
                destination.add(Corrected(model, chunk, domain, corrected.copy))
                written = [destination.path]
            if readouts is not None:
                readouts.add(tables)
            samples += len(chunk.table)
        destination.close()
        outputs.finish()
    tell([*model.remarks_on(domain), *destination.remarks])
    written += readouts.headers if readouts else []
    say(f"Wrote {counted(samples, 'sample')} to {', '.join(map(str, written))}.")


class FirstColumns:
    """The first chunk's order and spelling of the features, which later files need not share."""

    def __init__(self, model: Model) -> None:
        self.preparation = model.preparation
        self.header: Features | None = None

    def of(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.header is None:
            # In a folder, later histograms may reach past the first ones.
            features = self.preparation.features
            lacking = features.locate(Features(table.columns), "The model", "the table") < 0
            self.header = Features([*table.columns, *pd.Index(features.names)[lacking]])
        positions = self.header.locate(Features(table.columns), "The first file", "a later one")
        by_position = table.set_axis(range(table.shape[1]), axis=1)
        return by_position.reindex(columns=positions).set_axis(self.header.names, axis=1)


class ReadoutFiles:
    def __init__(self, outputs: Outputs, folder: Path) -> None:
        self.outputs = outputs
        self.paths = {name: folder / f"{name}.csv" for name in READOUTS}
        self.headers: dict[Path, pd.Index] = {}
        for path in self.paths.values():
            outputs.reserve(path)

    def add(self, tables: dict[str, pd.DataFrame]) -> None:
        for name, table in tables.items():
            path = self.paths[name]
            is_first = path not in self.headers
            header = self.headers.setdefault(path, table.columns)
            if len(new := table.columns.difference(header)):
                raise InputError(
                    f"In '{path}', only later samples have {listing(new)}. Apply the model to "
                    "those samples on their own."
                )
            rows = table.reindex(columns=header).rename_axis("sample_id")
            self.outputs.write(path, csv_bytes(rows, header=is_first))


def _scored(
    model: Model,
    chunk: Profiles,
    sheet: pd.DataFrame | None,
    options: Namespace,
    columns: FirstColumns,
) -> tuple[pd.DataFrame | None, dict[str, pd.DataFrame]]:
    """The corrected profiles, if the model gives any, and the readouts by name."""
    domain, tables = options.domain, {}
    if options.readouts:
        readouts = model.score(chunk, domain, sheet, subclones=options.subclones)
        corrected, qc, tables = readouts.corrected, readouts.qc, dict(readouts.tables)
        if corrected is not None:
            corrected = model.preparation.restore(corrected, chunk, OWNER)
        if readouts.z_scores is not None and readouts.calls is None:  # so they are by feature
            tables["z_scores"] = readouts.with_qc(columns.of(readouts.z_scores))
        if qc is not None and sheet is not None and "run" in sheet:
            rows = rows_for(standardise(sheet), domain, qc.index, model.domains)
            tables["qc"] = qc.assign(run=rows["run"])
    else:
        corrected = model.apply(chunk, domain)
        qc = model.qc(chunk, domain) if domain in model.calibration().qc_domains else None
    tell(chunk.notes)
    if qc is not None:
        tell(
            f"QC {row.status}: '{sample}': {row.finding}"
            for sample, row in qc[~qc["passed"]].iterrows()
        )
    return None if corrected is None else columns.of(corrected), tables
