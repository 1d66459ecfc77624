"""Tables for honest cross-validation in other software: one correction for each fold."""

from __future__ import annotations

import pandas as pd

from ...data.cross_fit import OWN_FOLDS, CrossFit, Rows
from ...data.screening import screen
from ...data.study import Correct
from ...progress import Report
from ...scoring.scores import Tables
from ..analysis import Analysis, Exhibit, Exhibits
from ..result import StudyResult

ABOUT = {
    f"fold_{number}": f"Everybody, corrected by a fit that never saw fold {number}. Train on the "
    "rows where held_out is false, and test on the others."
    for number in range(1, OWN_FOLDS + 1)
}


def run(result: StudyResult, progress: Report) -> Tables:
    study, recipe = result.study, result.model.recipe

    def fit(seen: Rows) -> Correct:
        """Screened anew, since who is set aside depends on the labels too."""
        return recipe.refit(screen(study.subset({d: x for d, x in seen.items() if x.any()})).study)

    def table(correct: Correct, held_out: Rows) -> pd.DataFrame:
        parts = {
            domain: correct(rows, domain).set_index(
                pd.Index(held_out[domain], name="held_out"), append=True
            )
            for domain, rows in study.tables.items()
        }
        return pd.concat(parts, names=["domain", "sample_id", "held_out"])

    fold_of = study.folds(OWN_FOLDS, study.options.seed)
    fits = CrossFit.of(fold_of, fit, recipe.method.is_thread_safe)
    return dict(zip(ABOUT, fits.map(table, "Correcting without each fold")))


def exhibits(result: StudyResult, found: Tables) -> Exhibits:
    sizes = {
        name: table.index.to_frame(index=False).groupby("domain", sort=False)["held_out"].sum()
        for name, table in found.items()
    }
    yield Exhibit(
        "folds",
        "Folds for your own detector",
        "The samples held out in each; the tables are at the Download step. Cross-validating on "
        "the one corrected table would find a signal where there is none, since its correction "
        "has seen every control's label.",
        lambda: pd.DataFrame(sizes),
    )


FOLDS = Analysis(
    "folds",
    "Folds for cross-validation",
    run,
    suits=lambda result: (
        bool(result.model.corrector.fitted.corrections)
        and result.study.has_conditions
        and result.study.headcount(result.study.reference) >= OWN_FOLDS
    ),
    about=ABOUT,
    exhibits=exhibits,
    schema=None,
    id_columns=("sample_id",),
    tab="Folds",
    takes="a correction, and a sheet with conditions",
)
