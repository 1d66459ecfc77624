"""The held-out scores of every suitable method."""

from __future__ import annotations

import json

import pandas as pd

from ... import plots
from ...data.matching import find_matches
from ...errors import ConfoundingError
from ...evaluation.checking import comparison_row
from ...evaluation.metrics import MEANINGS
from ...evaluation.trial import Trial
from ...fitting.auto import method_title
from ...fitting.fit import compare_on
from ...io.schema import FRAME
from ...numerics.intervals import CONFIDENCE
from ...parameters import Settings, settings_in_words
from ...progress import Report
from ..analysis import Analysis, Exhibit, Exhibits
from ..headings import heading
from ..result import StudyResult

# As the answers and the plots' titles write them. Other scores have two decimals.
FORMS = {
    **dict.fromkeys(["bias_removed", "signal_kept", "signal_error", "pairing_accuracy"], "z.0%"),
    **dict.fromkeys(["qq_error", "qq_error_chance"], "z.3f"),
}


def compare(result: StudyResult, progress: Report) -> pd.DataFrame:
    model, trial = result.model, result.model.trial
    if (confounded := confounded_in_comparison(result)) != result.study.options.confounded:
        trial = Trial.of(result.study.with_options(confounded=confounded))
    return with_own_row(result, compare_on(trial, None, {result.asked_for: model.recipe}))


def confounded_in_comparison(result: StudyResult) -> str:
    """A method that corrects nothing was never stopped, so she was never asked."""
    try:
        find_matches(result.model.screened)
    except ConfoundingError:
        return "keep"
    return result.study.options.confounded


def with_own_row(result: StudyResult, table: pd.DataFrame) -> pd.DataFrame:
    """The method in use shows its verdict's figures, on whichever folds the others were scored."""
    check, table = result.check, table.copy()
    if result.asked_for in table.index:
        after = check.scores[check.scores["stage"] == "after"].set_index("domain")
        row = comparison_row(result.model.recipe, check.verdict, after)
        table.loc[result.asked_for] = pd.Series(row)
    return table


def settings_of(table: pd.DataFrame, method: str) -> Settings:
    """What a row ran with, beside the defaults. Auto chooses its own."""
    saved = table["settings"][method] if "settings" in table else "{}"
    return {} if method == "auto" else json.loads(saved)


def row_titles(table: pd.DataFrame) -> dict[str, str]:
    """Such as "DAGIP (adapted), rounds = 5", or "Auto: ComBat"."""
    titles = {}
    for method, row in table.iterrows():
        settings = json.loads(row.get("settings", "{}"))
        settings.pop("as_published", None)
        variant = row.get("variant", method_title(method))
        title = ", ".join(filter(None, [variant, settings_in_words(settings)]))
        titles[method] = f"Auto: {title}" if method == "auto" and "variant" in row else title
    return titles


def exhibits(result: StudyResult, table: pd.DataFrame) -> Exhibits:
    titles = row_titles(table)
    worst = " Each is that of the worst corrected domain." if len(result.study.sources) > 1 else ""
    yield Exhibit(
        "comparison",
        "Methods compared",
        f"Held-out scores with 95% intervals.{worst} The best methods lie far right, inside the "
        "grey band.",
        lambda: plots.scores.comparison(table, titles),
    )
    titled = table.rename(index=titles)
    yield score_table("comparison_scores", "Held-out scores of each method", titled)


def score_table(key: str, title: str, table: pd.DataFrame) -> Exhibit:
    names = [name for name in MEANINGS if name in table and table[name].notna().any()]

    def build() -> pd.DataFrame:
        columns = {name: table.apply(_score, axis=1, name=name) for name in names}
        return table.filter(["verdict"]).assign(**columns)

    meanings = [f"{heading(name)}: {MEANINGS[name]}" for name in names]
    confidence = table["confidence"].min() if "confidence" in table else CONFIDENCE
    notation = f"Brackets hold {confidence:.0%} intervals, and ± is a standard error."
    return Exhibit(key, title, " ".join([notation, *meanings]), build)


def _score(row: pd.Series, name: str) -> str:
    value, low, high, error = (row.get(name + part) for part in ("", "_low", "_high", "_se"))
    form = FORMS.get(name, "z.2f")
    if pd.isna(value):
        return ""
    if pd.notna(low) and pd.notna(high) and format(low, form) != format(high, form):
        return f"{value:{form}} ({low:{form}}\u00a0to\u00a0{high:{form}})"
    if pd.notna(error) and format(error, form) != format(0, form):
        return f"{value:{form}}\u00a0±\u00a0{error:{form}}"
    return f"{value:{form}}"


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
