"""The report: one HTML file that works offline and prints."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib.resources import files
from itertools import count
from typing import Any

import jinja2
import pandas as pd
import plotly.io
from plotly.offline import get_plotlyjs

from ..errors import counted
from ..plots.theme import CONFIG
from ..project.analysis import Exhibit, Exhibits
from ..project.coding import Codes
from ..project.headings import has_labels, headed
from ..project.project import CHOICES
from ..project.run import Run
from . import record
from .tabs import examples, patient_exhibits, tabs

MOST_ROWS = 200  # about five printed pages
MOST_PATIENTS = 12  # each has three figures, and a browser draws them all on opening
FIGURE_WIDTH = 940  # that of page.html's body

Hide = Callable[[Any], Any]


def report_html(run: Run, coded: bool = False) -> bytes:
    """With `coded`, sample ids become codes, and file names and notes, which may hold ids, go."""
    hide: Hide = _as_it_is
    if coded:
        codes = Codes(run)
        run, hide = codes.coded_run(), codes.hide
    numbers = count(1)
    sections = [
        (hide(heading), [_rendered(exhibit, next(numbers), hide) for exhibit in shown])
        for heading, shown in _sections(run)
    ]
    results = run.results.values()
    words = {
        "verdicts": [
            *(each._asdict() for each in [run.overall()] if each),
            *(_banner(run, label) for label in run.results),
        ],
        "methods": record.methods_paragraphs(run),
        "notes": list(dict.fromkeys(note for each in results for note in each.model.notes)),
    }
    template = jinja2.Template(
        files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True
    )
    return template.render(
        plotly=get_plotlyjs(),
        simulated=run.project.is_simulated,
        coded=coded,
        sections=[section for section in sections if section[1]],
        citations=record.citations(run),
        records={
            "Settings": hide(_settings(run)),
            "Versions": [("Software", ", ".join(map(" ".join, record.versions().items())))],
            "Inputs and their SHA-256 checksums": _checksums(run, coded),
        },
        **hide(words),
    ).encode()


def _as_it_is(content: Any) -> Any:
    return content


def _sections(run: Run) -> Iterator[tuple[str, Exhibits]]:
    shared = {}
    for label, result in run.results.items():
        suffix = f" ({label})" if len(run.results) > 1 else ""
        for tab in tabs(run, label):
            if tab.is_for_all_kinds:
                shared[tab.title] = tab.exhibits()
            elif tab.asks != "patient":
                yield tab.title + suffix, tab.exhibits()
        if run.project.is_weekly:
            for domain, table in result.study.tables.items():
                for sample in table.index if len(table) <= MOST_PATIENTS else ():
                    yield sample, patient_exhibits(run, label, domain, sample)
        else:
            for heading, shown in examples(run, label).items():
                yield f"Example{suffix}: {heading[:1].lower()}{heading[1:]}", shown
    yield from shared.items()


def _banner(run: Run, label: str) -> dict[str, Any]:
    grade, headline, lines = run.banner(label)
    prefix = f"{label}: " if len(run.results) > 1 else ""
    return {"grade": grade, "headline": prefix + headline, "lines": lines}


def _rendered(exhibit: Exhibit, number: int, hide: Hide) -> dict[str, str]:
    built, caption = exhibit.build(), exhibit.caption
    if isinstance(built, pd.DataFrame):
        if len(built) > MOST_ROWS:
            rows = counted(len(built), "row")
            caption += f" The first {MOST_ROWS} of {rows}; the downloads hold all."
        table = headed(built.head(MOST_ROWS))
        table = hide(table.reset_index(drop=not has_labels(table), allow_duplicates=True))
        markup = table.to_html(index=False, float_format=_number, na_rep="", border=0)
    else:
        markup = plotly.io.to_html(
            hide(built.update_layout(width=FIGURE_WIDTH).to_dict()),
            config=CONFIG | {"responsive": False},
            include_plotlyjs=False,
            full_html=False,
            validate=False,
            div_id=f"figure-{number}",
        )
    style = "table" if isinstance(built, pd.DataFrame) else "plot"
    return {
        "title": hide(exhibit.title),
        "caption": hide(caption),
        "markup": markup,
        "style": style,
    }


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def _settings(run: Run) -> list[tuple[str, str]]:
    def listed(settings: dict[str, Any]) -> str:
        return ", ".join(
            f"{name}={'auto' if value is None else value}" for name, value in settings.items()
        )

    choices = CHOICES.dump(run.project.choices)
    choices["samples_left_out"] = len(choices.pop("exclude"))
    choices["samples_put_back"] = len(choices.pop("trust"))
    given = {name: value for name, value in choices.items() if value not in (None, [], {})}
    models = (result.model for result in run.results.values())
    own = [(f"{m.method} on {m.kind}", listed(m.settings) or "no settings") for m in models]
    return [("Study", listed(given)), *own]


def _checksums(run: Run, coded: bool) -> list[tuple[str, str]]:
    inputs = run.project.every_file
    rows = [
        (f"file {number}" if coded else file.name, file.sha256)
        for number, file in enumerate(inputs[:MOST_ROWS], 1)
    ]
    if len(inputs) > MOST_ROWS:
        rows.append(("…", f"and {len(inputs) - MOST_ROWS:,} more, listed in run.json"))
    return rows
