"""The files that a run gives, the same for the app, the command and the API."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cache, partial

import pandas as pd

from ..data.profiles import Profiles
from ..errors import InputError
from ..io import writers as export
from ..model.counts import is_counts
from ..model.model import Model
from ..parameters import Parameter
from ..project.project_file import Outcome
from ..project.run import Result, Run
from ..project.screening import Screening
from .record import run_json

Make = Callable[[], bytes]
Files = Iterator[tuple[str, Make]]

LAYOUT = Parameter(
    "layout",
    str,
    "csv",
    "Corrected profiles as tidy CSV, laid out as they came in (input), as Excel, or for coverage "
    "as counts in a wig or BED file per sample.",
    choices=("csv", "input", "excel", "wig", "bed"),
)
TRACKS = {"wig": export.wig_bytes, "bed": export.bed_bytes}
RECORD = "run.json"


@dataclass(frozen=True)
class Form:
    """How the files are written."""

    layout: str = LAYOUT.default
    report: bool = True
    coded_ids: bool = False  # in the report


def downloads(outcome: Outcome, form: Form | None = None) -> dict[str, Make]:
    """Each file's path, and a function that makes its bytes."""
    form = form or Form()
    if LAYOUT.checked(form.layout) not in layouts(outcome):
        raise InputError(
            f"The layout '{form.layout}' is for coverage that came in as counts per bin. "
            "Choose csv, input or excel."
        )
    files = dict(
        _of_run(outcome, form) if isinstance(outcome, Run) else _of_screening(outcome, form)
    )
    if form.report:
        files["report.html"] = partial(
            _report, outcome, form.coded_ids and isinstance(outcome, Run)
        )
    files[RECORD] = partial(run_json, outcome, asdict(form), [*files, RECORD])
    return files


def layouts(outcome: Outcome) -> list[str]:
    if isinstance(outcome, Run):
        tables = [(r.model, t) for r in outcome.results.values() for t in r.study.inputs.values()]
    else:
        tables = [(outcome.model, batch.profiles) for batch in outcome.batches.values()]
    has_tracks = any(is_counts(model.preparation, profiles) for model, profiles in tables)
    return [layout for layout in LAYOUT.choices if has_tracks or layout not in TRACKS]


def zipped(files: dict[str, Make]) -> bytes:
    return export.zip_bytes({path: make() for path, make in files.items()})


def result_folders(run: Run) -> dict[str, str]:
    """Each kind's files go into a folder of their own, if there are several kinds."""
    stems = export.file_names(run.results)
    return {label: f"{stem}/" * (len(stems) > 1) for label, stem in stems.items()}


def _of_run(run: Run, form: Form) -> Files:
    folders = result_folders(run)
    for label, result in run.results.items():
        for path, make in _of_result(result, form):
            yield folders[label] + path, make
    if (detection := run.detection) is not None:
        for name in ("metrics", "by_domain", "false_positives", "scores"):
            yield (
                f"detection_{name}.csv",
                partial(export.csv_bytes, getattr(detection, name), index=False),
            )
    if form.report and form.coded_ids:
        yield "id_codes.csv", _csv(lambda: run.codes().to_frame())


def _of_result(result: Result, form: Form) -> Files:
    model, stems = result.model, export.file_names(result.study.domains)
    for domain, profiles in result.study.inputs.items():
        corrected = partial(result.corrected, domain)
        yield from _corrected(model, profiles, domain, stems[domain], corrected, form.layout)
    yield "model.cfdna", model.to_bytes
    yield "domains.csv", _csv(result.status)
    if result.comparison is not None:
        yield "scores.csv", partial(export.csv_bytes, result.comparison)
    if not result.check.scores.empty:
        yield "verdict_scores.csv", partial(export.csv_bytes, result.check.scores, index=False)
    if model.dropped:
        dropped = pd.Series(model.dropped, name="reason").rename_axis("feature")
        yield "dropped_features.csv", _csv(dropped.to_frame)
    if (signatures := result.signature_model) is not None:
        yield "signatures.csv", _csv(lambda: signatures.signatures)
        yield "weights.csv", _csv(lambda: result.weights)
        if signatures.corrector.method.corrects:
            yield "filters.csv", _csv(lambda: signatures.filters)
    if (transfer := result.transfer) is not None:
        for name in ("by_rank", "by_batch_size"):
            yield (
                f"transfer_{name}.csv",
                partial(export.csv_bytes, getattr(transfer, name), index=False),
            )
    if (calls := result.calls) is not None and (consistency := result.consistency) is not None:

        def stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
            return pd.concat(tables, names=["domain", "sample_id"])

        after = calls.after.items()
        yield "copy_number.csv", _csv(calls.summary, index=False)
        yield (
            "segments.csv",
            _csv(
                lambda: stacked(
                    {d: c.copy_number.segments.set_index("sample_id") for d, c in after}
                )
            ),
        )
        if all(each.z_scores for _, each in after):
            yield (
                "z_scores.csv",
                _csv(lambda: stacked({d: c.all_z_scores() for d, c in after})),
            )
        yield "consistency.csv", _csv(consistency.summary, index=False)


def _of_screening(screening: Screening, form: Form) -> Files:
    stems = export.file_names(screening.batches)
    for domain, batch in screening.batches.items():
        if batch.corrected is not None:
            yield from _corrected(
                screening.model,
                batch.profiles,
                domain,
                stems[domain],
                batch.corrected.copy,
                form.layout,
            )
    for name, table in screening.readouts().items():
        yield f"{name}.csv", partial(export.csv_bytes, table)
    yield "model.cfdna", screening.model.to_bytes


def _corrected(
    model: Model,
    profiles: Profiles,
    domain: str,
    stem: str,
    table: Callable[[], pd.DataFrame],
    layout: str,
) -> Files:
    if layout in TRACKS and is_counts(model.preparation, profiles):
        counts = cache(partial(model.as_counts, profiles, domain))

        def track(sample: str) -> bytes:
            return TRACKS[layout](counts().loc[sample])

        for sample, name in export.file_names(profiles.table.index).items():
            yield f"corrected/{stem}/{name}.{layout}", partial(track, sample)
    elif layout == "input":
        extension = export.layout_bytes(profiles.table.iloc[:1, :1], profiles.layout)[1]
        yield (
            f"corrected/{stem}.{extension}",
            lambda: export.layout_bytes(table(), profiles.layout)[0],
        )
    elif layout == "excel":
        yield f"corrected/{stem}.xlsx", lambda: export.excel_bytes(table().rename_axis("sample_id"))
    else:
        yield f"corrected/{stem}.csv", _csv(lambda: table().rename_axis("sample_id"))


def _csv(table: Callable[[], pd.DataFrame], index: bool = True) -> Make:
    return lambda: export.csv_bytes(table(), index=index)


def _report(outcome: Outcome, coded: bool) -> bytes:
    from .page import report_html  # plotly is slow to import, and `correct` needs none

    return report_html(outcome, coded)
