"""Following each donor from draw to draw, in a study or a week."""

from __future__ import annotations

import pandas as pd

from ....model.monitoring import Courses, courses, is_dated
from ....progress import Report
from ....scoring.following.course import DETECTED_Z
from ....scoring.scores import Scores
from ...analysis import Analysis, Document, Exhibits
from ...result import Result
from . import words
from .donors import Donors

METHODS = (
    "Each draw was measured against the gains and losses of the donor's clearest earlier tumour, "
    "by weighted least squares under the controls' noise, and counts as detected from "
    f"{DETECTED_Z} standard errors. Without an earlier tumour, it has its ordinary result."
)


def suits(result: Result) -> bool:
    has_panels = all(map(result.model.panel, result.study.domains))
    return has_panels and any(is_dated(rows).any() for rows in result.study.samples.values())


def run(result: Result, progress: Report) -> Courses:
    return courses(result.model, result.readouts(), result.study.samples, result.history)


def document(result: Result, found: Courses) -> Document:
    donors = Donors(found, result.colours)
    return Document(
        "Patients over time",
        "To show whether each patient's tumour DNA is falling, gone or back.",
        donors.banner(),
        first_page=[],
        signatures=(),
        sections={"Everybody": donors.overview()},
        methods=METHODS,
        pages={donor: donors.page(donor) for donor in donors.points},
    )


def examples(result: Result, found: Courses) -> dict[str, Exhibits]:
    """The donor in whom the uncorrected protocol invents a tumour most often, if there is one."""
    readouts = result.readouts()
    uncorrected: dict[str, Scores] = {d: each.before or each for d, each in readouts.items()}
    if uncorrected == readouts:
        return {}
    before = found.measured_as(result.model, uncorrected)
    table = found.table().query("donor != '' and day == day")
    was_seen = before.table().query("donor != '' and day == day")["detected"].eq(True)
    invented = (was_seen & table["detected"].eq(False)).groupby(table["donor"]).sum()
    if not invented.any():
        return {}
    stages = {
        "Uncorrected, the new protocol looks like a relapse": before,
        "Corrected, the same patient's own course": found,
    }
    return {
        heading: [Donors(each, result.colours).trend(invented.idxmax(), heading)]
        for heading, each in stages.items()
    }


def _as_csv(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(date=table["date"].dt.date) if "date" in table else table


MONITORING = Analysis(
    "monitoring",
    "Patients over time",
    run,
    suits=suits,
    takes="coverage, a model with controls, and a sheet with 'donor' and 'date' or 'day'",
    tables=lambda result, found: {"monitoring": _as_csv(found.table())},
    about={"monitoring": "Each draw against the donor's earlier tumour, and how it has changed."},
    exhibits=lambda result, found: Donors(found, result.colours).overview(),
    schema=None,
    for_new_samples=True,
    is_quick=True,
    tab="Monitoring",
    methods=METHODS,
    remarks=lambda result, found: words.doubts(found),
    document=document,
    examples=examples,
)
