"""`apply`: a chunk at a time, so that the table may be larger than memory."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from ..data.features import Features
from ..data.profiles import Profiles
from ..data.sheet import filled_in, is_used, rows_for, standardise
from ..errors import InputError, counted, listing
from ..io.readers import InputFile, read_record, read_sheet, stream_records
from ..model.history import History
from ..model.model import Model, load_model
from ..project.analyses.samples.recurrence import artefact_remarks, with_recurrence
from ..project.analyses.samples.tables import for_drift, sample_tables
from ..project.history import doubts, drift_warning, runs_of
from ..project.project import SOLE, Choices, Project, ProjectPart, Upload, as_history, side_file
from ..project.result import WeeklyResult
from ..project.run import Run
from ..report.corrected import Corrected
from ..scoring.qc import FAIL
from .arguments import reading_of
from .console import say, tell
from .counting import as_tables
from .destination import Destination
from .outputs import Outputs

READOUTS = (
    *("qc", "z_scores", "cancer_score", "weights"),
    *("copy_number", "segments", "focal_events", "denoised"),
)


def apply(options: Namespace) -> bool:
    """Returns whether a sample failed QC, if that was asked."""
    reading = reading_of(options)
    twins = dict(argument.partition("=")[::2] for argument in options.twins)
    if (twins or options.save_model) and not options.new_batch:
        raise InputError("--twins and --save-model are for a new protocol. Add --new-batch.")
    inputs = [options.model, *options.paths, options.samples, *options.history, *twins.values()]
    with Outputs(inputs, options.overwrite) as outputs:
        destination = Destination(outputs, options.out, options.layout)
        readouts = {x: options.readouts / f"{x}.csv" for x in READOUTS if options.readouts}
        for path in filter(None, [*readouts.values(), options.report, options.save_model]):
            outputs.reserve(path)
        model, domain = load_model(options.model), options.domain
        options.paths = as_tables(options.paths, options)
        history = History.read(options.history, model)
        sheet = read_sheet(options.samples) if options.samples else None
        read = reading if sheet is None else reading | {"sample_ids": tuple(sheet.index)}
        chunks: Iterable[Profiles] = stream_records(options.paths, **read)
        if options.new_batch or options.report:  # both need all samples at once
            chunks = [read_record(options.paths, **read)]
        weeks: Iterable[tuple[Profiles, pd.DataFrame]] = _in_use(chunks, sheet, domain, model)
        if options.new_batch:
            weeks = list(weeks)
            learned = {domain: weeks[0][0]}
            for name, path in twins.items():
                learned[name], _ = next(
                    _in_use([read_record(as_tables([path], options), **read)], sheet, name, model)
                )
            model = model.with_domain(learned, domain, sheet)
            tell(model.notes[-1:])
        if options.save_model:
            outputs.write(options.save_model, model.to_bytes())
        if not readouts:
            model.require_corrected(domain)

        columns, checked = FirstColumns(model), []
        focal, sheets = [], []  # what recurs is only known after the last chunk
        scoring = model.for_pregnancies() if options.pregnancies else model
        for chunk, rows in weeks:
            week = WeeklyResult.of(scoring, {domain: chunk}, rows, history)
            is_whole = readouts or options.report
            scores = (
                week.readouts(options.subclones)[domain]
                if is_whole
                else week.score(domain, only="qc")
            )
            if scores.corrected is not None:
                corrected = columns.of(scores.as_given(scores.corrected))
                destination.add(Corrected(model, chunk, domain, corrected.copy, destination.layout))
            if readouts:
                tables = sample_tables(week, domain, scores)
                tables.pop("focal_events", None)
                tables["qc"] = tables["qc"].assign(domain=domain)
                if scores.feature_z is not None:
                    tables["z_scores"] = scores.with_qc(columns.of(scores.z_scores))
                for name, table in tables.items():
                    destination.add_readout(readouts[name], table)
            if scores.copy_number:
                focal.append(scores.with_qc(scores.copy_number.focal))
                sheets.append(week.study.samples[domain])
            if options.report:
                outputs.write(options.report, _report(week, model, options))
            assert scores.qc is not None
            checked.append(scores.qc.assign(**for_drift(week, domain, scores)))
            doubted = scores.qc[~scores.qc["passed"]].itertuples()
            tell(f"QC {row.status}: '{row.Index}': {row.finding}" for row in doubted)
        if focal:
            events = with_recurrence(pd.concat(focal), pd.concat(sheets).fillna(""))
            tell(artefact_remarks(events, domain))
            if readouts:
                destination.add_readout(readouts["focal_events"], events)
        destination.close()
        outputs.finish()
    tell([*model.remarks_on(domain), *destination.remarks, " ".join(model.provenance)])
    qc = pd.concat(checked)
    if domain in model.calibration.qc_domains:
        runs = runs_of(model, domain, [*history.qc, qc])
        said = drift_warning(domain, runs) + doubts(domain, runs)
        judged = counted(runs["distance"].count(), "run")
        tell(said or [f"No drift over the {judged} that could be judged, of {len(runs):,}."])
    elif history.qc:
        tell([f"Drift was not checked: the model has too few controls of '{domain}'."])
    written = dict.fromkeys(options.out if x.parent == options.out else x for x in outputs.drafts)
    say(f"Wrote {counted(len(qc), 'sample')} to {', '.join(map(str, written))}.")
    return bool(options.fail_on_qc and (qc["status"] == FAIL).any())


def _in_use(
    chunks: Iterable[Profiles], sheet: pd.DataFrame | None, domain: str, model: Model
) -> Iterator[tuple[Profiles, pd.DataFrame]]:
    """Each chunk and its rows of the sheet, without the samples that are left out, as in the app.
    The rows have all of the sheet's columns, so that every chunk's tables have the same."""
    listed, is_any_used = standardise(pd.DataFrame() if sheet is None else sheet), False
    for chunk in chunks:
        tell([*chunk.notes, *model.preparation.counting_notes({domain: chunk})])
        ids = chunk.table.index
        rows = rows_for(listed, domain, ids, model.domains)
        if len(others := ids[ids.isin(listed.index) & rows.isna().any(axis=1)]):
            tell([f"In the sheet only under another domain, so without a row: {listing(others)}."])
        rows = standardise(filled_in(rows, chunk.info))
        used = is_used(rows)
        tell(f"Left out, as the sheet says: '{sample}'." for sample in ids[~used])
        if used.any():
            is_any_used = True
            yield chunk if used.all() else chunk.rows(used), rows[used]
    if not is_any_used:
        raise InputError(f"The sheet leaves out every sample of '{domain}'. Use at least one.")


def _report(week: WeeklyResult, model: Model, options: Namespace) -> bytes:
    """The app's own. Its project only says which files went in."""
    from ..report.page import report_html  # plotly is slow to import

    files = {"model": side_file(options.model)} | as_history(options.history)
    if options.new_batch:
        files["model"] = InputFile(Path(options.save_model or options.model).name, model.to_bytes())
    if options.samples:
        files["samples"] = side_file(options.samples)
    part = ProjectPart((Upload.of(options.domain, options.paths, **reading_of(options)),))
    run = Run(Project({SOLE: part}, files, Choices(pregnancies=options.pregnancies)), {SOLE: week})
    run.analyse_all(["subclones"] if options.subclones and "subclones" in run.available else [])
    run.complete()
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
