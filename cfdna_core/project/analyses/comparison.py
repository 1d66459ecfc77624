"""The held-out scores of every suitable method."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ... import plots
from ...evaluation.evidence import VERDICT_CONFIDENCE
from ...evaluation.metrics import MEANINGS
from ...evaluation.trial import Trial
from ...fitting.auto import method_title
from ...fitting.fit import compare_on
from ...io.schema import FRAME
from ...model.verdict import Verdict
from ...progress import Report
from ..analysis import Analysis, Exhibit, Exhibits
from ..headings import heading
from ..result import StudyResult

if TYPE_CHECKING:
    import plotly.graph_objects as go

# As the answers and the plots' titles write them. Other scores have two decimals.
FORMS = {
    **dict.fromkeys(["bias_removed", "signal_kept", "signal_error", "pairing_accuracy"], "z.0%"),
    **dict.fromkeys(["qq_error", "qq_error_chance"], "z.3f"),
}


def compare(result: StudyResult, progress: Report) -> pd.DataFrame:
    model, trial = result.model, result.model.trial
    if not model.recipe.method.corrects and result.study.options.confounded == "stop":
        trial = Trial.of(result.study.with_options(confounded="keep"))  # it was never asked
    return with_own_row(result, compare_on(trial, None, {result.asked_for: model.recipe}))


def with_own_row(result: StudyResult, table: pd.DataFrame) -> pd.DataFrame:
    """The method in use shows its verdict's figures, on whichever folds the others were scored."""
    check, table = result.check, table.copy()
    if result.asked_for in table.index:
        after = check.scores[check.scores["stage"] == "after"]
        verdict = Verdict({domain: check.verdict.by_domain[domain] for domain in after["domain"]})
        words = {"grade": verdict.grade, "verdict": verdict.headline}
        table.loc[result.asked_for] = pd.Series(after.mean(numeric_only=True).to_dict() | words)
    return table


def exhibits(result: StudyResult, table: pd.DataFrame) -> Exhibits:
    def figure() -> go.Figure:
        drawn = plots.scores.comparison(table)
        return drawn.for_each_trace(lambda trace: trace.update(name=method_title(trace.name)))

    mean = " Each is the mean over the domains." if len(result.study.sources) > 1 else ""
    yield Exhibit(
        "comparison",
        "Methods compared",
        f"Held-out scores with standard errors.{mean} The best methods lie far right, inside the "
        "grey band.",
        figure,
    )
    titled = table.rename(index=method_title)
    yield score_table("comparison_scores", "Held-out scores of each method", titled)


def score_table(key: str, title: str, table: pd.DataFrame) -> Exhibit:
    names = [name for name in MEANINGS if name in table and table[name].notna().any()]

    def build() -> pd.DataFrame:
        rows = [row for _, row in table.iterrows()]
        columns = {name: [_score(row, name) for row in rows] for name in names}
        return table.filter(["verdict"]).assign(**columns)

    meanings = [f"{heading(name)}: {MEANINGS[name]}" for name in names]
    notation = "± is a standard error."
    if "signal_kept_low" in table:
        notation += f" Brackets hold {VERDICT_CONFIDENCE:.0%} intervals."
    return Exhibit(key, title, " ".join([notation, *meanings]), build)


def _score(row: pd.Series, name: str) -> str:
    value, low, high, error = (row.get(name + part) for part in ("", "_low", "_high", "_se"))
    form = FORMS.get(name, "z.2f")
    if pd.isna(value):
        return ""
    if pd.notna(low) and pd.notna(high) and low < high:
        return f"{value:{form}} ({low:{form}}\u00a0to\u00a0{high:{form}})"
    return (
        f"{value:{form}}\u00a0±\u00a0{error:{form}}"
        if pd.notna(error) and error
        else f"{value:{form}}"
    )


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
