"""The report: one HTML file that works offline and prints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.resources import files
from itertools import chain, count
from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

from ..errors import counted
from ..evaluation.verdict import Verdict
from ..plots.theme import CONFIG
from ..project.project_file import Outcome
from ..project.run import Run
from ..project.screening import Screening
from . import clinical, exhibits, patients, record, weekly
from .exhibits import Exhibit

MOST_ROWS = 200
MOST_PATIENTS = 12
FIGURE_WIDTH = 940

Section = tuple[str, Iterable[Exhibit]]


def report_html(outcome: Outcome, coded: bool = False) -> bytes:
    """With `coded`, sample ids become codes, and file names and notes, which may hold ids, go."""
    content = _of_run(outcome, coded) if isinstance(outcome, Run) else _of_screening(outcome)
    numbers = count(1)
    rendered = [
        (heading, [_rendered(exhibit, next(numbers)) for exhibit in shown])
        for heading, shown in content.pop("sections")
    ]
    template = jinja2.Template(
        files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True
    )
    return template.render(
        plotly=get_plotlyjs(),
        simulated=outcome.project.is_simulated,
        coded=coded,
        sections=[section for section in rendered if section[1]],
        records={
            "Settings": _settings(outcome),
            "Versions": [("Software", ", ".join(map(" ".join, record.versions().items())))],
            "Inputs and their SHA-256 checksums": _checksums(outcome, coded),
        },
        **content,
    ).encode()


def _of_run(run: Run, coded: bool) -> dict[str, Any]:
    shown = run.coded() if coded else run
    several = len(run.results) > 1
    return {
        "verdicts": [
            _verdict(result.check.verdict, f"{label}: " * several, result.model.reason)
            for label, result in run.results.items()
        ],
        "sections": _run_sections(shown),
        "methods": [record.methods_paragraph(result) for result in run.results.values()],
        "citations": record.citations(run),
        "notes": list(
            dict.fromkeys(note for result in shown.results.values() for note in result.model.notes)
        ),
    }


def _run_sections(run: Run) -> Iterator[Section]:
    for label, result in run.results.items():
        suffix = f" ({label})" * (len(run.results) > 1)
        status = Exhibit("Domains", "", result.status)
        evidence = (exhibits.own_scores, exhibits.qq, exhibits.comparison)
        views = (exhibits.tsne, exhibits.pca, exhibits.profile_plots, exhibits.transport)
        yield f"Did the bias go?{suffix}", chain([status], *(each(result) for each in evidence))
        yield f"Before and after{suffix}", chain(*(each(result) for each in views))
        yield f"Signatures{suffix}", chain(clinical.signatures(result), clinical.transfer(result))
        yield f"Copy number{suffix}", clinical.copy_number(result)
        for heading, patient in patients.telling_patients(result).items():
            yield f"Example{suffix}: {heading.lower()}", patients.telling_exhibits(result, *patient)
    yield "Cancer detection", clinical.detection(run)


def _of_screening(screening: Screening) -> dict[str, Any]:
    model, sections = screening.model, []
    for domain, batch in screening.batches.items():
        sections.append((f"New samples: {domain}", weekly.screened_domain(screening, domain)))
        if len(batch.sheet) <= MOST_PATIENTS:
            sections += [
                (s, weekly.screened_patient(screening, domain, s)) for s in batch.sheet.index
            ]
    paragraph = (
        f"The profiles were corrected toward {model.reference} by a saved {model.method} model, "
        "without a refit, and compared with the controls that it summarises."
    )
    summary = {"grade": screening.grade, "headline": screening.headline, "lines": screening.remarks}
    return {"verdicts": [summary], "sections": sections, "methods": [paragraph]}


def _verdict(verdict: Verdict, prefix: str, reason: str) -> dict[str, Any]:
    lines = [*verdict.lines, *filter(None, [reason])]
    return {"grade": verdict.grade, "headline": prefix + verdict.headline, "lines": lines}


def _rendered(exhibit: Exhibit, number: int) -> dict[str, str]:
    built, caption = exhibit.build(), exhibit.caption
    if isinstance(built, pd.DataFrame):
        if len(built) > MOST_ROWS:
            caption += (
                f" The first {MOST_ROWS} of {counted(len(built), 'row')}; the downloads hold all."
            )
        table = exhibits.headed(built.head(MOST_ROWS)).reset_index()
        markup, style = (
            table.to_html(index=False, float_format=_number, na_rep="", border=0),
            "table",
        )
    else:
        built.update_layout(width=FIGURE_WIDTH)
        config = CONFIG | {"responsive": False}
        markup = built.to_html(
            config=config, include_plotlyjs=False, full_html=False, div_id=f"figure-{number}"
        )
        style = "plot"
    return {"title": exhibit.title, "caption": caption, "markup": markup, "style": style}


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def _settings(outcome: Outcome) -> list[tuple[str, str]]:
    def listed(settings: dict[str, Any]) -> str:
        return ", ".join(
            f"{name}={'auto' if value is None else value}" for name, value in settings.items()
        )

    choices = outcome.project.choices
    general = {
        k: v for k, v in vars(replace(choices, exclude=[])).items() if v not in (None, [], {})
    }
    rows = [("Study", listed(general | {"samples_left_out": len(choices.exclude)}))]
    models = (
        [r.model for r in outcome.results.values()] if isinstance(outcome, Run) else [outcome.model]
    )
    return rows + [(f"{m.method} on {m.kind}", listed(m.settings) or "no settings") for m in models]


def _checksums(outcome: Outcome, coded: bool) -> list[tuple[str, str]]:
    described = outcome.project.describe()
    uploads = [upload for part in described["parts"].values() for upload in part["uploads"]]
    entries = [
        *(file for upload in uploads for file in upload["files"]),
        *described["files"].values(),
    ]
    rows = [
        (f"file {n}" if coded else file["name"], file["sha256"])
        for n, file in enumerate(entries, 1)
    ]
    more = [("…", f"and {len(rows) - MOST_ROWS:,} more, listed in run.json")] * (
        len(rows) > MOST_ROWS
    )
    return rows[:MOST_ROWS] + more
