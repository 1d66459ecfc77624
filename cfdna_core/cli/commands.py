"""What each command does."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import fields, replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from ..data.features import Features
from ..data.joining import domain_labels
from ..data.profiles import Profiles
from ..data.sheet import rows_for, standardise
from ..errors import InputError, counted, listing
from ..io.container import DAMAGE, read_bytes, require_format
from ..io.drafts import replacing
from ..io.readers import InputFile, collect, read_record, read_sheet, stream_records
from ..io.schema import Schema
from ..io.writers import csv_bytes
from ..methods import METHODS
from ..model import auto
from ..model.model import Model, load_model
from ..project.project import (
    ROLES,
    SOLE,
    Choices,
    Project,
    ProjectPart,
    Upload,
    digest,
    project_from_format_1,
    project_schema,
    side_file,
)
from ..project.project_file import project_from_bytes, save_project
from ..project.run import Run, run_project
from ..report import record
from ..report.downloads import FORM, RECORD, Form, downloads
from .writing import require_free, write_folder

READING = ("orientation", "column", "worksheet", "decimal", "skip_unreadable")
SETTABLE = (
    "control",
    "confounded",
    "pair_by_id",
    "min_mappability",
    "smooth",
    "bin_size",
)  # by --set too


def correct(options: Namespace, analyses: Iterable[str] = ()) -> None:
    folder = Path(options.out)
    planned = [folder / name for name in (RECORD, "model.cfdna", "corrected")]
    require_free([*planned, *map(Path, filter(None, [options.project]))], options.overwrite)
    run = run_project(_project(options))
    run.analyse_all([*analyses, *options.analysis])
    form = Form(options.layout, options.report or options.coded_ids, options.coded_ids)
    _deliver(run, form, options)
    if options.project:
        save_project(run, options.project)


def compare(options: Namespace) -> None:
    options.report = True
    correct(options, ["comparison"])


def repeat(options: Namespace) -> None:
    require_free([Path(options.out, RECORD)], options.overwrite)
    data = read_bytes(options.record)
    if data.startswith(b"PK"):
        _deliver(project_from_bytes(data, options.record), Form(), options)
        return
    known = {file.sha256: file for path in options.paths for file in _files_at(path)}

    def find(entry: dict[str, str]) -> InputFile:
        if entry["sha256"] not in known:
            raise InputError(
                f"The run used '{entry['name']}', and no file given has its checksum. Name that "
                f"file, unchanged, or its folder after '{options.record}'."
            )
        return replace(known[entry["sha256"]], name=entry["name"])

    try:
        content = json.loads(data)
        require_format(content, options.record, record.FORMAT, record.VERSION)
        if content["format_version"] == 1:
            content["project"] = project_from_format_1(content["project"])
        project = project_schema(Schema(digest, find)).load(content["project"])
        form = FORM.load(content["form"])
        analyses = list(content["analyses"])
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"'{options.record}' is damaged, or not a run.json. Use another copy."
        ) from error
    run = run_project(project)
    run.analyse_all(analyses)
    _deliver(run, form, options)


def apply(options: Namespace) -> None:
    """A chunk at a time, so that the table may be larger than memory."""
    out, model, domain = Path(options.out), load_model(options.model), options.domain
    require_free([out], options.overwrite)
    sheet = read_sheet(options.samples) if options.samples else None
    chunks: Iterable[Profiles] = stream_records(options.paths, **_reading(options))
    if options.pregnancies:
        model = model.for_pregnancies()
    if options.new_batch:
        chunks = [batch := read_record(options.paths, **_reading(options))]
        model = model.with_domain(batch, domain, sheet)
        _tell(model.notes[-1:])
    with ExitStack() as stack:
        files: dict[Path, IO[bytes]] = {}
        columns, samples = None, 0
        for chunk in chunks:
            tables = _applied(model, chunk, sheet, options)
            if out in tables:
                columns = _full_range(model, tables[out]) if columns is None else columns
                tables[out] = tables[out].reindex(columns=columns)
            for path, table in tables.items():
                if is_first := path not in files:
                    require_free([path], options.overwrite)
                    files[path] = stack.enter_context(replacing(path))
                files[path].write(csv_bytes(table.rename_axis("sample_id"), header=is_first))
            samples += len(chunk.table)
    _tell(model.remarks_on(domain))
    print(f"Wrote {counted(samples, 'sample')} to {', '.join(map(str, files))}.")


def read(options: Namespace) -> None:
    profiles = read_record(options.paths, **_reading(options))
    formats = pd.Series([source.format for source in profiles.sources]).value_counts(sort=False)
    _tell(
        [*(f"{counted(n, 'file')} read as: {name}" for name, n in formats.items()), *profiles.notes]
    )
    sys.stdout.buffer.write(csv_bytes(profiles.table.rename_axis("sample_id")))
    sys.stdout.flush()


def methods(options: Namespace) -> None:
    """As Markdown, since docs/settings.md is this very output."""
    print("# Methods and their settings\n\nThis is what `cfdna-bridge methods` prints.")
    print(f"\n## auto\n\n{auto.SUMMARY}")
    for method in METHODS.values():
        print(f"\n## {method.name}\n\n{method.summary}\n\nKinds: {', '.join(method.kinds)}.")
        if method.corrects:
            pairs = (
                "in each domain, or one pair"
                if method.uses_few_pairs
                else "or pairs in each domain"
            )
            print(f"Needs {method.min_samples} controls {pairs}.")
        if method.parameters:
            print("\n| Setting | Default | Allowed | Meaning |\n|---|---|---|---|")
        for each in method.parameters:
            print(f"| `{each.name}` | {each.shown_default} | {each.allowed} | {each.help} |")


def _project(options: Namespace) -> Project:
    paths: dict[str, list[str]] = {}
    for argument in options.tables:
        domain, equals, path = argument.partition("=")
        named = equals and not Path(argument).exists()
        paths.setdefault(domain if named else "", []).append(path if named else argument)
    if "" in paths and len(paths) > 1:
        raise InputError(
            f"'{paths[''][0]}' has no domain. Write DOMAIN=PATH for every table, or for none."
        )
    settings, given = dict(options.set), vars(options)
    choices = {f.name: given.get(f.name) for f in fields(Choices)}
    choices |= {name: settings.pop(name) for name in SETTABLE if name in settings}
    files = {role: side_file(given[role]) for role in ROLES if given.get(role)}
    uploads = tuple(Upload.of(domain, each, **_reading(options)) for domain, each in paths.items())
    project = Project(
        {SOLE: ProjectPart(uploads, options.kind, options.method, settings)},
        files,
        Choices(**{name: value for name, value in choices.items() if value is not None}),
    )
    for verb, ids in (("exclude", project.choices.exclude), ("trust", project.choices.trust)):
        if unknown := [each for each in ids if each not in project.sample_ids]:
            raise InputError(
                f"There is no sample {listing(unknown)} to {verb}. Check the spelling."
            )
    if len(paths.get("", ())) == 1 and not domain_labels(uploads[0].record, project.sheet):
        # One table and no domains: signatures, copy number and detection still work.
        named_upload = replace(
            uploads[0], domain=Path(paths[""][0]).name.partition(".")[0] or "all"
        )
        return replace(project, parts={SOLE: replace(project.parts[SOLE], uploads=(named_upload,))})
    return project


def _deliver(run: Run, form: Form, options: Namespace) -> None:
    write_folder(downloads(run, form), Path(options.out), options.overwrite)
    if run.project.is_simulated:
        print("These data are simulated.")
    if overall := run.overall():
        print(f"{overall.headline}.")
    for label, result in run.results.items():
        model, (_, headline, lines) = result.model, run.banner(label)
        _tell(note for each in result.study.inputs.values() for note in each.notes)
        _tell(model.notes)
        print(f"Kind: {model.kind}. Method: {model.method}.")
        print(f"{headline}.", *lines, sep="\n")
    print(f"Wrote {options.out}.")


def _applied(
    model: Model, chunk: Profiles, sheet: pd.DataFrame | None, options: Namespace
) -> dict[Path, pd.DataFrame]:
    domain, tables = options.domain, {}
    if options.readouts:
        readouts = model.score(chunk, domain, sheet, subclones=options.subclones)
        corrected, qc, named = readouts.corrected, readouts.qc, dict(readouts.tables)
        if corrected is not None:
            corrected = model.preparation.restore(corrected, chunk, "The table")
        if qc is not None and sheet is not None and "run" in sheet:
            rows = rows_for(standardise(sheet), domain, qc.index, model.domains)
            named["qc"] = qc.assign(run=rows["run"])
        tables = {Path(options.readouts, f"{name}.csv"): table for name, table in named.items()}
    else:
        corrected = model.apply(chunk, domain)
        qc = model.qc(chunk, domain) if domain in model.calibration().qc_domains else None
    _tell(chunk.notes)
    if qc is not None:
        _tell(
            f"QC {row.status}: '{sample}': {row.finding}"
            for sample, row in qc[~qc["passed"]].iterrows()
        )
    return tables if corrected is None else {Path(options.out): corrected} | tables


def _full_range(model: Model, first: pd.DataFrame) -> pd.Index:
    """The columns of the output. In a folder, later histograms may reach past the first ones."""
    features = model.preparation.features
    lacking = features.locate(Features(first.columns), "The model", "the table") < 0
    return first.columns.append(pd.Index(features.names)[lacking])


def _files_at(path: str) -> list[InputFile]:
    """The file itself and, since the app unpacks zips, what is in it; or all of a folder's."""
    places = (
        sorted(p for p in Path(path).rglob("*") if p.is_file())
        if Path(path).is_dir()
        else [Path(path)]
    )
    files = [side_file(place) for place in places]
    return files + collect(files, lambda name, refusal: None)


def _reading(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in READING}


def _tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)
