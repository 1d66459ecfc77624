"""The report and the validation record: each one HTML file that works offline and prints."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from datetime import date
from importlib.resources import files
from itertools import count, starmap
from typing import Any, NamedTuple

import jinja2
import pandas as pd
import plotly.io
from plotly.offline import get_plotlyjs

from ..errors import counted
from ..io.writers import csv_bytes
from ..model.model import Model
from ..plots.theme import CONFIG
from ..project.analyses import ANALYSES, VALIDATION
from ..project.analyses.samples.cohort import sample_lists
from ..project.analyses.validation.plan_page import plan_document
from ..project.analysis import Analysis, Document, Exhibit, Exhibits
from ..project.coding import Codes
from ..project.headings import has_labels, headed, heading, table_html
from ..project.project import CHOICES, SIMULATED_PREFIX, Choices
from ..project.result import Result, StudyResult
from ..project.run import Run
from ..validation.plan import ValidationPlan
from ..validation.record import TABLES, Validation
from . import record
from .downloads import is_large
from .patient_pages import patient_pages
from .tabs import examples, statistics, tabs

MOST_ROWS = 200  # about five printed pages; lists of samples are never cut
FIGURE_WIDTH = 940  # that of page.html's body
SCORING = ("copy_number", "subclones", "samples")  # the analyses that score every sample
UNLISTED = (
    "This study is large, so its samples are listed only on request. Add every sample's results "
    "at the Download step, or give --analysis copy_number (for other kinds, --analysis samples)."
)
CODED_REASON = "Unreadable. The reason may quote ids, so only the uncoded report has it."

SVG_TEXT = re.compile(r">[^<]+")

Hide = Callable[[Any], Any]
Rows = list[tuple[str, str]]


class Section(NamedTuple):
    heading: str
    exhibits: Exhibits
    is_patient: bool = False  # printed on pages of its own


def report_html(run: Run, coded: bool = False) -> bytes:
    """With `coded`, sample ids become codes, and file names and notes, which may hold ids, go."""
    run, hide, origin = coded_run(run, coded)
    results = run.results.values()
    weeks = results if run.project.is_weekly else ()
    patients = [page for each in weeks for page in patient_pages(each, "subclones" in run.found)]
    return _page(
        hide,
        sections(run),
        {
            "title": "cfDNA Bridge report",
            "verdicts": [
                *(each._asdict() for each in [run.overall()] if each),
                *(_opening(run, label) for label in run.results),
            ],
            "unlisted": UNLISTED if not all(_lists_all(run, x) for x in run.results) else "",
            "methods": record.methods_paragraphs(run),
            "model": " ".join(each.model.provenance[0] for each in results if patients),
            "notes": list(dict.fromkeys(note for each in results for note in each.model.notes)),
        },
        verdict_table=_table(table, hide, False) if len(table := run.verdict_table()) else "",
        citations=record.citations(run),
        patients=[page._replace(lines=hide(page.lines)) for page in patients],
        **origin,
    )


def document_html(run: Run, name: str, label: str, coded: bool = False) -> bytes:
    """The page of an analysis that has one of its own."""
    checksum = run.results[label].model.checksum
    run, hide, origin = coded_run(run, coded)
    found = run.found[name][label]
    return _document_page(
        ANALYSES[name], run.results[label], found, hide, checksum=checksum, **origin
    )


def validation_html(validation: Validation) -> bytes:
    """The record of a validation, as one offline page to print and sign.

    Parameters
    ----------
    validation : Validation
        From `validate`.

    Returns
    -------
    bytes
        HTML. It names samples, and so is patient data.

    Examples
    --------
    >>> simulated = cfdna_core.simulate("positive")
    >>> validation = cfdna_core.validate(simulated.tables, samples=simulated.samples)
    >>> b"Validation record" in cfdna_core.validation_html(validation)
    True
    """
    model, found = validation.model, {name: getattr(validation, name) for name in TABLES}
    inputs = model.study.inputs
    checksums = [
        (f"{domain}, as a table", hashlib.sha256(csv_bytes(each.table)).hexdigest())
        for domain, each in inputs.items()
    ]
    ids = (str(sample) for each in inputs.values() for sample in each.table.index)
    return _document_page(
        VALIDATION,
        StudyResult(model, validation.terms),
        found,
        _as_it_is,
        checksum=model.checksum,
        records=_records([_model_settings(model)], checksums),
        simulated=any(sample.startswith(SIMULATED_PREFIX) for sample in ids),
    )


def plan_html(plan: ValidationPlan) -> bytes:
    """A validation's plan, as one offline page to print and sign.

    Parameters
    ----------
    plan : ValidationPlan
        From `make_plan`.

    Returns
    -------
    bytes
        HTML.

    Examples
    --------
    >>> b"20 positive pairs" in cfdna_core.plan_html(cfdna_core.make_plan("Following tumours"))
    True
    """
    return _to_sign(plan_document(plan), _as_it_is, {}, records={}, date=plan.date)


def _document_page(
    analysis: Analysis, result: Result, found: Any, hide: Hide, **given: Any
) -> bytes:
    assert analysis.document is not None
    document = analysis.document(result, found)
    words = {
        "model": result.model.provenance[0] if document.pages else "",
        "methods": [" ".join(record.fit_sentences(result)), document.methods],
    }
    citations = filter(None, [result.model.corrector.method.citation, analysis.citation])
    return _to_sign(document, hide, words, citations=list(citations), **given)


def _to_sign(document: Document, hide: Hide, words: dict[str, Any], **given: Any) -> bytes:
    own = {
        "title": document.title,
        "purpose": document.purpose,
        "verdicts": [document.banner._asdict()] if document.banner else [],
        "conclusion": document.conclusion,
        "signatures": document.signatures,
    }
    sections = starmap(Section, document.sections.items())
    return _page(hide, sections, words | own, document.first_page, document.pages, **given)


def _page(
    hide: Hide,
    sections: Iterable[Section],
    words: dict[str, Any],
    first_page: Exhibits = (),
    donors: Mapping[str, Exhibits] | None = None,
    **as_given: Any,
) -> bytes:
    numbers = count(1)

    def rendered(exhibits: Exhibits) -> list[dict[str, str]]:
        return [_rendered(exhibit, numbers, hide) for exhibit in exhibits]

    template = jinja2.Template(
        files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True
    )
    return template.render(
        donors=[(donor, rendered(own)) for donor, own in (donors or {}).items()],
        first_page=rendered(first_page),
        sections=[
            (hide(each.heading), own, each.is_patient)
            for each in sections
            if (own := rendered(each.exhibits))
        ],
        plotly=get_plotlyjs() if next(numbers) > 1 else "",
        **hide(words),
        **{"date": date.today().isoformat()} | as_given,
    ).encode()


def coded_run(run: Run, coded: bool) -> tuple[Run, Hide, dict[str, Any]]:
    """The run to show, what hides its ids, and what every page of it says about its origin."""
    hide: Hide = _as_it_is
    if coded:
        codes = Codes(run)
        run, hide = codes.coded_run(), codes.hide
    records = _records(hide(_settings(run)), _checksums(run, coded))
    if left_out := run.project.left_out:
        records["Files that were left out, and why"] = [
            ("A file", CODED_REASON) if coded else (file.name, file.message) for file in left_out
        ]
    return run, hide, {"simulated": run.project.is_simulated, "coded": coded, "records": records}


def _records(settings: Rows, checksums: Rows) -> dict[str, Rows]:
    return {
        "Settings": settings,
        "Versions": [("Software", ", ".join(map(" ".join, record.versions().items())))],
        "Inputs and their SHA-256 checksums": checksums,
    }


def _as_it_is(content: Any) -> Any:
    return content


def sections(run: Run) -> Iterator[Section]:
    """A study's patients come last: the examples, and then the long lists of everybody."""
    shared, patients, lists = {}, [], []
    for label, result in run.results.items():
        suffix = f" ({label})" if len(run.results) > 1 else ""
        if not run.project.is_weekly:
            yield Section(f"The statistics{suffix}", statistics(result))
            for title, shown in examples(run, label).items():
                patients.append(
                    Section(f"Example{suffix}: {title[:1].lower()}{title[1:]}", shown, True)
                )
            if _lists_all(run, label):
                everybody = sample_lists(result, "subclones" in run.found)
                lists.append(Section(f"Samples{suffix}", everybody))
        for tab in tabs(run, label):
            if tab.is_for_all_kinds:
                shared[tab.title] = tab.exhibits()
            elif tab.asks != "patient":
                own = (x for x in tab.exhibits() if run.project.is_weekly or not x.lists_samples)
                yield Section(tab.title + suffix, own)
    yield from (*starmap(Section, shared.items()), *patients, *lists)


def _lists_all(run: Run, label: str) -> bool:
    """Scoring a large study takes longer than all the rest, so that waits to be asked for."""
    is_scored = any(label in run.found.get(name, ()) for name in SCORING)
    return run.project.is_weekly or is_scored or not is_large(run)


def _opening(run: Run, label: str) -> dict[str, Any]:
    result, opening = run.results[label], run.banner(label)._asdict()
    if len(run.results) > 1:
        opening["headline"] = f"{label}: {opening['headline']}"
    if run.project.is_weekly:
        return opening
    answers = [asdict(each) | {"small_print": each.small_print} for each in result.answers]
    return opening | {"answers": answers, "details": result.check.verdict.details}


def _rendered(exhibit: Exhibit, numbers: Iterator[int], hide: Hide) -> dict[str, str]:
    built, caption, style = exhibit.build(), exhibit.caption, "plot"
    if isinstance(built, pd.DataFrame):
        style = "table samples" if exhibit.lists_samples else "table"
        if len(built) > MOST_ROWS and not exhibit.lists_samples:
            rows = counted(len(built), "row")
            caption += f" The first {MOST_ROWS} of {rows}; the downloads hold all."
            built = built.head(MOST_ROWS)
        markup = _table(built, hide, exhibit.lists_samples) if len(built) else ""
    elif isinstance(built, str):
        markup = SVG_TEXT.sub(lambda found: hide(found[0]), built)
    else:
        markup = plotly.io.to_html(
            hide(built.update_layout(width=FIGURE_WIDTH).to_dict()),
            config=CONFIG | {"responsive": False},
            include_plotlyjs=False,
            full_html=False,
            validate=False,
            div_id=f"figure-{next(numbers)}",
        )
    return {
        "title": hide(exhibit.title),
        "caption": hide(caption),
        "markup": markup,
        "style": style,
    }


def _table(built: pd.DataFrame, hide: Hide, lists_samples: bool) -> str:
    table = headed(built)
    table = table.reset_index(drop=not has_labels(table), allow_duplicates=True)
    if lists_samples:  # page.html keeps their first column on one line, and searches it
        table.insert(0, heading("sample_id"), table.pop(heading("sample_id")))
    return table_html(hide(table))


def _settings(run: Run) -> Rows:
    choices = CHOICES.dump(run.project.choices)
    del choices["exclude"], choices["particulars"]
    choices["samples_left_out"] = int((~run.project.samples.used).sum())
    choices["samples_put_back"] = len(choices.pop("trust"))
    usual = CHOICES.dump(Choices())
    given = {name: value for name, value in choices.items() if value != usual.get(name, 0)}
    return [
        ("Study", _listed(given) or "the defaults"),
        *(_model_settings(x.model) for x in run.results.values()),
    ]


def _model_settings(model: Model) -> tuple[str, str]:
    settings = model.corrector.method.in_effect(model.settings)
    return f"{model.variant} on {model.kind}", _listed(settings) or "no settings"


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={'auto' if value is None else value}" for name, value in settings.items()
    )


def _checksums(run: Run, coded: bool) -> Rows:
    inputs = run.project.every_file
    rows = [
        (f"file {number}" if coded else file.name, file.sha256)
        for number, file in enumerate(inputs[:MOST_ROWS], 1)
    ]
    if len(inputs) > MOST_ROWS:
        rows.append(("…", f"and {len(inputs) - MOST_ROWS:,} more, listed in run.json"))
    return rows
