"""The held-out scores of every suitable method."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from ... import plots
from ...evaluation.scores import MEANINGS
from ...io.schema import FRAME
from ...model.fit import compare_study
from ...progress import Progress
from ..analysis import Analysis, Exhibit, Exhibits
from ..headings import heading
from ..result import StudyResult


def compare(result: StudyResult, progress: Progress) -> pd.DataFrame:
    model, fits = result.model, result.model.fits
    if fits.confounded == "stop":  # a method that corrects nothing was never asked
        fits = replace(fits, confounded="keep")
    own = {"auto" if model.reason else model.method: model.recipe}
    return compare_study(result.study, fits, None, model.recipe.seed, progress, own)


def exhibits(result: StudyResult, table: pd.DataFrame) -> Exhibits:
    yield Exhibit(
        "comparison",
        "Methods compared",
        "Held-out scores with standard errors. The best methods lie far right, inside the grey "
        "band.",
        lambda: plots.scores.comparison(table),
    )
    yield score_table("comparison_scores", "Held-out scores of each method", table)


def score_table(key: str, title: str, table: pd.DataFrame) -> Exhibit:
    names = [name for name in MEANINGS if name in table and table[name].notna().any()]

    def text(value: float, error: float | None) -> str:
        if pd.isna(value):
            return ""
        return f"{value:z.2f}" if pd.isna(error) else f"{value:z.2f}\u00a0±\u00a0{error:.2f}"

    def build() -> pd.DataFrame:
        errors = table.reindex(columns=[f"{name}_se" for name in names])
        columns = {name: list(map(text, table[name], errors[f"{name}_se"])) for name in names}
        return table.filter(["verdict"]).assign(**columns)

    caption = " ".join(f"{heading(name)}: {MEANINGS[name]}" for name in names)
    return Exhibit(key, title, caption, build)


COMPARISON = Analysis(
    "comparison",
    "Comparison of the methods",
    compare,
    suits=lambda result: not result.check.scores.empty,
    tables=lambda result, table: {"scores": table},
    about={"scores": "Held-out scores of every method."},
    exhibits=exhibits,
    schema=FRAME,
    id_columns=(),
    tab="Compare methods",
)
