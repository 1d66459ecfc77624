"""The page of a plan, to sign before the run."""

from __future__ import annotations

from functools import partial

import pandas as pd

from ....errors import counted
from ....validation.criteria import CRITERIA
from ....validation.plan import PARTICULARS, REPEAT, ValidationPlan
from ...analysis import Document, Exhibit
from . import words

TO_RUN = {
    "positive pair": "A specimen with a clear finding, run on both protocols. Choose them at twice "
    "the detection limit or more: nearer to it, even the old protocol does not repeat its calls.",
    "negative pair": "A healthy person's specimen, run on both protocols.",
    "control": "A healthy person on the new protocol. The negative pairs count.",
    REPEAT: "A specimen run twice on the new protocol, for the precision. A pair's will do.",
}


def plan_document(plan: ValidationPlan) -> Document:
    to_run = pd.DataFrame(
        [(counted(count, unit), TO_RUN[unit]) for unit, count in plan.to_run.items()],
        columns=["at_least", "what_one_is"],
    )
    return Document(
        "Validation plan",
        plan.particulars["intended_use"],
        None,
        first_page=[
            Exhibit("particulars", "", "", partial(particulars, plan.particulars)),
            Exhibit(
                "to_run",
                "What to run",
                "For each new protocol, and each from another person. In the sample sheet, give "
                "the libraries of a specimen one 'specimen', and healthy people the condition "
                "'control'.",
                to_run.copy,
            ),
            Exhibit("limits", "Acceptance criteria", words.JUDGING, partial(limits, plan.limits)),
        ],
        signatures=("Written by", "Approved by"),
        sections={"The criteria": [meanings(list(CRITERIA))]},
        methods="",
        conclusion=f"This plan was made on {plan.date}. Keep its file, plan.json, for the "
        f"validation. Its SHA-256 checksum is {plan.checksum}.",
    )


def particulars(stated: dict[str, str]) -> pd.DataFrame:
    """Those that stand above everything else."""
    names = [name for name in PARTICULARS if name not in ("intended_use", "deviations")]
    return pd.DataFrame([{name: stated.get(name, "not stated") for name in names}])


def limits(by_kind: dict[str, dict[str, float | None]]) -> pd.DataFrame:
    columns = {
        f"limit for {kind}": [words.rule(own[name], name) for name in CRITERIA]
        for kind, own in by_kind.items()
    }
    titles = pd.Index([each.title for each in CRITERIA.values()], name="criterion")
    takes = [each.takes for each in CRITERIA.values()]
    return pd.DataFrame(columns | {"assessed only with": takes}, titles)


def meanings(names: list[str]) -> Exhibit:
    texts = pd.Series({CRITERIA[name].title: CRITERIA[name].meaning for name in names})
    table = texts.rename_axis("criterion").to_frame("meaning")
    return Exhibit("meanings", "What the criteria mean", "", table.copy)
