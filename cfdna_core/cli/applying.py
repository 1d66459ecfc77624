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
from ..io.readers import InputFile, collect, read_record, read_sheet, stream_records
from ..io.writers import csv_bytes, zip_bytes
from ..model.model import OWNER, Model, load_model
from ..project.history import drift_warning, earlier_weeks, runs_of
from ..report.corrected import Corrected
from ..scoring import drift
from ..scoring.qc import FAIL
from .console import say, tell
from .destination import Destination
from .outputs import Outputs

READOUTS = ("qc", "z_scores", "weights", "copy_number", "segments", "focal_events", "denoised")


def apply(options: Namespace, reading: dict[str, Any]) -> int:
    twins = dict(argument.partition("=")[::2] for argument in options.twins)
    if (twins or options.save_model) and not options.new_batch:
        raise InputError("--twins and --save-model are for a new protocol. Add --new-batch.")
    inputs = [options.model, *options.paths, options.samples, *options.history, *twins.values()]
    with Outputs(inputs, options.overwrite) as outputs:
        destination = Destination(outputs, options.out, options.layout)
        readouts = ReadoutFiles(outputs, Path(options.readouts)) if options.readouts else None
        extras = [Path(path) for path in (options.report, options.save_model) if path]
        for path in extras:
            outputs.reserve(path)
        model, domain = load_model(options.model), options.domain
        weeks = [week for path in options.history for week in earlier_weeks(path, model)]
        sheet = read_sheet(options.samples) if options.samples else None
        if sheet is not None:
            reading = reading | {"sample_ids": tuple(sheet.index)}
        chunks: Iterable[Profiles] = stream_records(options.paths, **reading)
        if options.new_batch:
            chunks = [batch := read_record(options.paths, **reading)]
            tables = {name: read_record(path, **reading) for name, path in twins.items()}
            model = model.with_domain({domain: batch} | tables, domain, sheet)
            tell(model.notes[-1:])
        if options.save_model:
            outputs.write(Path(options.save_model), model.to_bytes())
        if options.report:
            outputs.write(Path(options.report), _report(options, model, reading))
        if options.pregnancies:
            model = model.for_pregnancies()
        if options.fail_on_qc and domain not in model.calibration().qc_domains:
            model.require_domain(domain)
            raise InputError(
                f"The model has no QC limits for '{domain}'. Drop --fail-on-qc, or fit again with "
                "more controls."
            )
        columns, samples, written, checked = FirstColumns(model), 0, [], []
        for chunk in chunks:
            corrected, qc, tables = _scored(model, chunk, sheet, options, columns)
            if corrected is not None:
                destination.add(Corrected(model, chunk, domain, corrected.copy))
                written = [destination.path]
            if readouts is not None:
                readouts.add(tables)
            checked += [] if qc is None else [qc.filter(["status", "run", *drift.MEASURES])]
            samples += len(chunk.table)
        destination.close()
        outputs.finish()
    tell([*model.remarks_on(domain), *destination.remarks, " ".join(model.provenance)])
    if checked and weeks:
        runs = runs_of(model, domain, [*weeks, pd.concat(checked)])
        tell(drift_warning(domain, runs) or [f"No drift over {counted(len(runs), 'run')}."])
    written += [*(readouts.headers if readouts else []), *extras]
    say(f"Wrote {counted(samples, 'sample')} to {', '.join(map(str, written))}.")
    return int(options.fail_on_qc and any((qc["status"] == FAIL).any() for qc in checked))


def _report(options: Namespace, model: Model, reading: dict[str, Any]) -> bytes:
    """The app's own, for which the samples must fit in memory."""
    from ..project.project import SOLE, Choices, Project, ProjectPart, Upload, side_file
    from ..project.run import run_project
    from ..report.page import report_html

    files = {"model": side_file(options.model)}
    if options.new_batch:
        files["model"] = InputFile(Path(options.save_model or options.model).name, model.to_bytes())
    if options.samples:
        files["samples"] = side_file(options.samples)
    if weeks := [file for path in options.history for file in collect(path)]:
        numbered = ((f"{number}/{Path(x.name).name}", x.data) for number, x in enumerate(weeks, 1))
        files["history"] = InputFile("history.zip", zip_bytes(numbered))
    upload = Upload.of(options.domain, options.paths, **reading | {"sample_ids": None})
    run = run_project(
        Project({SOLE: ProjectPart((upload,))}, files, Choices(pregnancies=options.pregnancies))
    )
    run.analyse_all(["subclones"] if options.subclones and "subclones" in run.available else [])
    return report_html(run)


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
) -> tuple[pd.DataFrame | None, pd.DataFrame | None, dict[str, pd.DataFrame]]:
    """The corrected profiles and their QC, if the model gives any, and the readouts by name."""
    domain, tables = options.domain, {}
    if options.readouts:
        readouts = model.score(chunk, domain, sheet, subclones=options.subclones)
        corrected, qc, tables = readouts.corrected, readouts.tables.get("qc"), dict(readouts.tables)
        if corrected is not None:
            corrected = model.preparation.restore(corrected, chunk, OWNER)
        if readouts.z_scores is not None and readouts.calls is None:  # so they are by feature
            tables["z_scores"] = readouts.with_qc(columns.of(readouts.z_scores))
    else:
        corrected = model.apply(chunk, domain)
        qc = model.qc(chunk, domain) if domain in model.calibration().qc_domains else None
    tell(chunk.notes)
    if qc is not None:
        if sheet is not None and "run" in sheet:
            qc = qc.assign(run=rows_for(standardise(sheet), domain, qc.index, model.domains)["run"])
            tables["qc"] = qc
        tell(
            f"QC {row.status}: '{sample}': {row.finding}"
            for sample, row in qc[~qc["passed"]].iterrows()
        )
    return None if corrected is None else columns.of(corrected), qc, tables
