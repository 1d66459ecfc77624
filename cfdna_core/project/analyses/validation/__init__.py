"""The validation record of each new protocol."""

from __future__ import annotations

from ....model.validated import FAIL, headline, overall
from ....progress import Report
from ....scoring.scores import Tables
from ....validation.record import TABLES, validation_of
from ...analysis import Analysis
from ...result import StudyResult
from . import document, words

ABOUT = {
    "criteria": "Each acceptance criterion, with its interval and result.",
    "pairs": "Each replicate pair's results on both protocols.",
    "validation_figures": "Every figure of every option, with its interval.",
    "dilution": "Sensitivity at each step of the dilution in silico.",
    "learning_curve": "Error and sensitivity with fewer pairs or controls.",
    "known_truth": "What was found at each expected fraction.",
}


def run(result: StudyResult, progress: Report) -> Tables:
    record = validation_of(result.model, result.terms)
    return {name: getattr(record, name) for name in TABLES}


VALIDATION = Analysis(
    "validation",
    "Validation",
    run,
    suits=lambda result: bool(result.study.sources),
    tables=lambda result, found: {
        file: found[name]
        for file, name in zip(ABOUT, TABLES)
        if name != "known_truth" or len(found[name])
    },
    about=ABOUT,
    exhibits=document.exhibits,
    document=document.record,
    remarks=lambda result, found: [
        f"{headline(found['criteria']['result'])}.",
        *[words.OUTDATED] * words.is_outdated(found["criteria"]),
    ],
    tally=lambda result, found: (
        "validation failed" * (overall(found["criteria"]["result"]) == FAIL)
    ),
)
