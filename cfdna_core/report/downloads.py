"""The files that a run gives, the same for the app, the command and the API."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import pandas as pd

from ..data.profiles import Profiles
from ..errors import InputError
from ..io import writers
from ..io.schema import FLAG, TEXT, record
from ..model.counts import is_counts
from ..parameters import Parameter
from ..project.coding import Codes
from ..project.headings import has_labels
from ..project.result import Result, StudyResult
from ..project.run import ALL_KINDS, Run
from .record import run_json

Make = Callable[[], bytes]

LAYOUT = Parameter(
    "layout",
    str,
    "csv",
    "Corrected profiles as tidy CSV, laid out as they came in (input), as Excel, or for coverage "
    "as counts in a wig or BED file per sample.",
    choices=("csv", "input", "excel", "wig", "bed"),
)
TRACKS = {"wig": writers.wig_bytes, "bed": writers.bed_bytes}
RECORD, KEY = "run.json", "id_codes.csv"


@dataclass(frozen=True)
class Form:
    """How the files are written."""

    layout: str = LAYOUT.default
    report: bool = True
    coded_ids: bool = False  # in the report


FORM = record(Form, layout=TEXT, report=FLAG, coded_ids=FLAG)


class Download(NamedTuple):
    path: str
    make: Make
    about: str
    is_track: bool = False  # one of a folder of files, one per sample


def downloads(run: Run, form: Form | None = None) -> dict[str, Make]:
    """Each file's path, and a function that makes its bytes."""
    return {file.path: file.make for file in described_downloads(run, form or Form())}


def described_downloads(run: Run, form: Form) -> list[Download]:
    if LAYOUT.checked(form.layout) not in layouts(run):
        raise InputError(
            f"The layout '{form.layout}' is for coverage that came in as counts per bin. "
            "Choose csv, input or excel."
        )
    files, stems = [], writers.file_names(run.results)
    for label, result in run.results.items():
        folder = f"{stems[label]}/" if len(stems) > 1 else ""
        own = [*_of_result(result, form), *_of_findings(run, label)]
        files += [file._replace(path=folder + file.path) for file in own]
    files += _of_findings(run, ALL_KINDS)
    if form.report:
        about = "The verdict, the plots and the methods. It works offline and prints."
        files.append(Download("report.html", partial(_report, run, form.coded_ids), about))
    if form.report and form.coded_ids:
        about = (
            "The key to the report's codes. It is not in the zip: keep it apart from the report."
        )
        files.append(Download(KEY, _csv(lambda: Codes(run).key.to_frame()), about))
    paths = [*(file.path for file in files), RECORD]
    about = "The record of this run, for 'cfdna-bridge repeat'."
    return [*files, Download(RECORD, partial(run_json, run, FORM.dump(form), paths), about)]


def layouts(run: Run) -> list[str]:
    studies = (result.study for result in run.results.values())
    has_tracks = any(is_counts(s.preparation, each) for s in studies for each in s.inputs.values())
    return [layout for layout in LAYOUT.choices if has_tracks or layout not in TRACKS]


def zipped(files: Mapping[str, Make]) -> bytes:
    """A zip is what gets passed on, so the key to a coded report is never in it."""
    return writers.zip_bytes({path: make() for path, make in files.items() if path != KEY})


def _of_result(result: Result, form: Form) -> Iterator[Download]:
    model, stems = result.model, writers.file_names(result.study.domains)
    for domain, status in result.status()["status"].items():
        if domain not in model.description.unverified:
            about = f"{status[0].upper()}{status[1:]}."
            yield from _corrected(result, domain, f"corrected/{stems[domain]}", form.layout, about)
    about = "Corrects next week's samples. It holds no profile and no id."
    yield Download("model.cfdna", model.to_bytes, about)
    yield Download("domains.csv", _csv(result.status), "Which domains were corrected.")
    if isinstance(result, StudyResult) and not result.check.scores.empty:
        about = "The held-out scores behind the verdict."
        yield Download("verdict_scores.csv", _csv(result.check.scores.copy), about)
    if isinstance(result, StudyResult) and len(result.model.set_aside):
        about = "The controls and pairs that the fit did not learn from, and why."
        yield Download("set_aside.csv", _csv(result.model.set_aside.copy), about)
    if model.dropped:
        dropped = pd.Series(model.dropped, name="reason").rename_axis("feature")
        about = "The features that the output lacks, and why."
        yield Download("dropped_features.csv", _csv(dropped.to_frame), about)


def _of_findings(run: Run, label: str) -> Iterator[Download]:
    for analysis, subject, found in run.findings(label):
        for name, table in analysis.tables(subject, found).items():
            yield Download(f"{name}.csv", _csv(table.copy), analysis.about.get(name, ""))


def _corrected(
    result: Result, domain: str, stem: str, layout: str, about: str
) -> Iterator[Download]:
    profiles: Profiles = result.study.inputs[domain]

    def table() -> pd.DataFrame:
        return result.corrected(domain).rename_axis("sample_id")

    if layout in TRACKS and is_counts(result.model.preparation, profiles):
        counts = cache(partial(result.model.as_counts, profiles, domain))

        def track(sample: str) -> bytes:
            return TRACKS[layout](counts().loc[sample])

        for sample, name in writers.file_names(profiles.table.index).items():
            yield Download(f"{stem}/{name}.{layout}", partial(track, sample), about, is_track=True)
    elif layout == "input":
        extension = writers.layout_bytes(profiles.table.iloc[:1, :1], profiles.layout)[1]
        yield Download(
            f"{stem}.{extension}", lambda: writers.layout_bytes(table(), profiles.layout)[0], about
        )
    elif layout == "excel":
        yield Download(f"{stem}.xlsx", lambda: writers.excel_bytes(table()), about)
    else:
        yield Download(f"{stem}.csv", _csv(table), about)


def _csv(make_table: Callable[[], pd.DataFrame]) -> Make:
    def make() -> bytes:
        table = make_table()
        return writers.csv_bytes(table, index=has_labels(table))

    return make


def _report(run: Run, coded: bool) -> bytes:
    from .page import report_html  # plotly is slow to import, and `correct` needs none

    return report_html(run, coded)
