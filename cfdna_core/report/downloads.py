"""The files that a run gives, the same for the app, the command and the API."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from .. import progress, report
from ..correction.counts import is_counts
from ..errors import capitalised
from ..io import writers
from ..io.schema import schema_of
from ..parameters import Parameter
from ..project.analyses import ANALYSES
from ..project.analysis import OWN_TABLES
from ..project.coding import Codes
from ..project.headings import has_labels
from ..project.result import Result, StudyResult
from ..project.run import ALL_KINDS, Run
from .corrected import TRACKS, Corrected, needs_counts
from .record import run_record

LAYOUT = Parameter(
    "layout",
    str,
    "csv",
    "Corrected profiles as tidy CSV, laid out as they came in (input), as Excel, or for coverage "
    "as counts in a wig or BED file per sample.",
    choices=("csv", "input", "excel", "wig", "bed"),
)
RECORD, REPORT, MODEL, CORRECTED = "run.json", "report.html", "model.cfdna", "corrected"
MANUSCRIPT = "manuscript.zip"
STATUS, SCORES, SET_ASIDE, DROPPED, KEY = (f"{name}.csv" for name in OWN_TABLES)
ABOUT = {
    STATUS: "Which domains were corrected.",
    SCORES: "The held-out scores behind the verdict.",
    SET_ASIDE: "The controls and pairs that the fit did not learn from, and why.",
    DROPPED: "The features that the output lacks, and why.",
}
# All that a coded run.json keeps. The rest names files and samples.
IMPERSONAL = ("format", "format_version", "analyses", "form", "simulated", "outputs", "versions")
# A browser waits 180 s for a download. Below these, a workbook and a report's plots, which are
# the slowest files, stay well within that.
MANY_CELLS, MANY_SAMPLES = 1_000_000, 500


Make = Callable[[], bytes]
Hide = Callable[[Any], Any]


@dataclass(frozen=True)
class Form:
    """How the files are written."""

    layout: str = LAYOUT.default
    report: bool = True
    coded_ids: bool = False  # in every file
    manuscript: bool = False


FORM = schema_of(Form)


class Download(NamedTuple):
    path: str
    make: Make
    about: str
    is_per_sample: bool = False  # one of a folder of files
    is_quick: bool = False  # it can be made while a browser waits


def downloads(run: Run, form: Form | None = None) -> dict[str, Make]:
    """The files of a run. Nothing is made until it is asked for.

    Parameters
    ----------
    run : Run
    form : Form, optional
        The layout of the corrected profiles, whether there is a report or a `manuscript` zip, and
        whether ids are coded. Coded files come with their key, `id_codes.csv`, and no model.

    Returns
    -------
    dict
        By each file's path, a function that makes its bytes.

    Examples
    --------
    >>> paths = {"lab": "sample_data/three_labs_lengths/lab_a.csv"}
    >>> project = cfdna_core.Project.from_paths({"lengths": paths})
    >>> files = cfdna_core.downloads(cfdna_core.run_project(project))
    >>> files["domains.csv"]().decode().splitlines()
    ['domain,samples,status', 'lab,45,reference']
    """
    return {file.path: file.make for file in described_downloads(run, form or Form())}


def described_downloads(run: Run, form: Form) -> list[Download]:
    if LAYOUT.checked(form.layout) not in layouts(run):
        raise needs_counts(form.layout)
    codes = Codes(run) if form.coded_ids else None
    files, results = [], (codes or run).results
    hide: Hide = codes.hide if codes else lambda content: content

    def of_analyses(label: str) -> Iterator[Download]:
        for analysis, subject, found in run.outputs(label):
            for name, table in analysis.tables(subject, found).items():
                # The app lists the files at every click, so analyses on codes wait to be asked for.
                get = (
                    partial(codes.table, analysis.name, label, hide(name)) if codes else table.copy
                )
                about = analysis.about.get(name, "")
                yield Download(f"{hide(name)}.csv", partial(_csv, get, hide), about)
            if analysis.document is not None:
                yield document_download(run, analysis.name, label, form)

    for label, stem in writers.file_names(results, shown=hide).items():
        folder = f"{stem}/" if len(results) > 1 else ""
        own = [*_of_result(results[label], form, hide), *of_analyses(label)]
        files += [file._replace(path=folder + file.path) for file in own]
    files += of_analyses(ALL_KINDS)
    if form.report:
        about = "The verdict, the plots and the methods. It works offline and prints."
        files.append(Download(REPORT, lambda: report.page.report_html(run, form.coded_ids), about))
    if form.manuscript:
        files.append(manuscript_download(run, form))
    make = partial(_record, run, form, [*(file.path for file in files), RECORD])
    if codes:
        about = "The key to the codes. It is not in the zip: keep it apart from the coded files."
        files.append(
            Download(KEY, lambda: writers.csv_bytes(codes.key_table()), about, is_quick=True)
        )
    about = "The record of this run. Unless it is coded, 'cfdna-bridge repeat' takes it."
    files.append(Download(RECORD, make, about, is_quick=True))
    return files if is_large(run) else [file._replace(is_quick=True) for file in files]


def document_download(run: Run, name: str, label: str, form: Form) -> Download:
    """The page of an analysis that has one of its own."""
    return Download(
        f"{name}.html",
        lambda: report.page.document_html(run, name, label, form.coded_ids),
        f"{ANALYSES[name].title}: the pages to print.",
        is_quick=not is_large(run),
    )


def manuscript_download(run: Run, form: Form) -> Download:
    about = "Every figure as SVG with its numbers, the legends, the methods, and their references."
    return Download(
        MANUSCRIPT, lambda: report.manuscript.manuscript_zip(run, form.coded_ids), about
    )


def usual_paths(form: Form, analyses: Iterable[str]) -> list[str]:
    """The files that a run of one kind may give beside its profiles, as known before it starts."""
    paths = [path for name in analyses if name in ANALYSES for path in analysis_paths(name)]
    return [RECORD, MODEL, *ABOUT, *paths, *[REPORT] * form.report, *[MANUSCRIPT] * form.manuscript]


def analysis_paths(name: str) -> list[str]:
    tables = [f"{table}.csv" for table in ANALYSES[name].about]
    return [*tables, f"{name}.html"] if ANALYSES[name].document else tables


def is_large(run: Run) -> bool:
    """Whether a browser might give up on a file that is made only once it is asked for."""
    tables = [each.table for x in run.results.values() for each in x.study.inputs.values()]
    return sum(t.size for t in tables) > MANY_CELLS or sum(map(len, tables)) > MANY_SAMPLES


def layouts(run: Run) -> list[str]:
    studies = (result.study for result in run.results.values())
    has_tracks = any(is_counts(s.preparation, each) for s in studies for each in s.inputs.values())
    return [layout for layout in LAYOUT.choices if has_tracks or layout not in TRACKS]


def zipped(files: Mapping[str, Make]) -> bytes:
    """A zip is what gets passed on, so the key to its codes is never in it."""
    paths = progress.steps([path for path in files if path != KEY], "Making the files")
    return writers.zip_bytes((path, files[path]()) for path in paths)


def _of_result(result: Result, form: Form, hide: Hide) -> Iterator[Download]:
    model, status = result.model, result.status()
    for domain, stem in writers.file_names(status.index, shown=hide).items():
        if domain not in model.description.unverified:
            profiles, correct = result.study.inputs[domain], partial(result.corrected, domain)
            corrected = Corrected(model, profiles, domain, correct, form.layout)
            about = f"{capitalised(status.loc[domain, 'status'])}."
            yield from _of_profiles(corrected, f"{CORRECTED}/{stem}", about)
    if not form.coded_ids:
        about = "Corrects next week's samples. It has no id and no profile, but is patient data."
        yield Download(MODEL, model.to_bytes, about, is_quick=True)
    tables = {STATUS: status}
    if isinstance(result, StudyResult):
        tables |= {SCORES: result.check.scores, SET_ASIDE: result.model.set_aside}
    tables[DROPPED] = pd.DataFrame({"reason": model.dropped}).rename_axis("feature")
    for path, table in tables.items():
        if len(table):
            yield Download(path, partial(_csv, table.copy, hide), ABOUT[path], is_quick=True)


def _of_profiles(corrected: Corrected, stem: str, about: str) -> Iterator[Download]:
    if not corrected.is_per_sample:
        yield Download(f"{stem}.{corrected.extension()}", corrected.table_bytes, about)
        return
    about = " ".join([about, *corrected.remarks()])
    for sample, name in writers.file_names(corrected.profiles.table.index).items():
        path = f"{stem}/{name}.{corrected.extension(sample)}"
        yield Download(path, partial(corrected.sample_bytes, sample), about, is_per_sample=True)


def _csv(get: Callable[[], pd.DataFrame], hide: Hide) -> bytes:
    table = hide(get())
    return writers.csv_bytes(table, index=has_labels(table))


def _record(run: Run, form: Form, paths: list[str]) -> bytes:
    record = run_record(run, FORM.dump(form), paths)
    if form.coded_ids:
        record = {name: record[name] for name in IMPERSONAL}
    return json.dumps(record, indent=2, ensure_ascii=False).encode() + b"\n"
