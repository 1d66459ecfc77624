"""Tables for people: headings in place of the downloads' column names, and rounded numbers."""

from __future__ import annotations

import pandas as pd

from ..errors import capitalised

HEADINGS = {
    "stage": "Correction",
    "domain_auc": "Domain AUC",
    "domain_auc_chance": "Domain AUC by chance",
    "qq_error": "Q-Q error",
    "qq_error_chance": "Q-Q error by chance",
    "case_auc": "Case AUC",
    "pair_r2": "Pair R²",
    "sov_refine": "SOV_refine",
    "qc_status": "QC",
    "z_calls": "Controls beyond |z| = 3",
    "z_rate": "Their chromosomes beyond it",
    "z": "z",
    "case_score": "Cancer score",
    "z_before_correction": "z before correction",
    "z_after_correction": "z after correction",
    "features_beyond_3": "Features beyond |z| = 3",
    "smallest_fetal_fraction": "Detection limit of a trisomy",
    "changes": "Gains and losses",
    "tumour_fraction_low": "Interval from",
    "tumour_fraction_high": "Interval to",
    "chromosomes_beyond_3": "Chromosomes beyond |z| = 3",
}
# People read these as percentages, and the downloads keep them as shares of 1.
SHARES = (
    *("tumour_fraction", "detection_limit", "fetal_fraction", "smallest_fetal_fraction"),
    *("features_beyond_3", "z_rate", "tumour_fraction_difference"),
    *("tumour_fraction_low", "tumour_fraction_high", "expected_fraction"),
)


def heading(name: object) -> str:
    return HEADINGS.get(str(name), capitalised(str(name or "").replace("_", " ")))


def headed(table: pd.DataFrame) -> pd.DataFrame:
    """An exhibit's table with headings for people, in place of the downloads' column names."""
    return table.rename(columns=heading).rename_axis([heading(name) for name in table.index.names])


def share_columns(table: pd.DataFrame) -> list[str]:
    """The columns of a `headed` table that read as percentages."""
    return [name for name in map(heading, SHARES) if name in table.select_dtypes("float")]


def table_html(table: pd.DataFrame) -> str:
    """A `headed` table without its index, as the page and the report write it. Text is escaped."""
    shares = {x: table[x].map("{:z.1%}".format, na_action="ignore") for x in share_columns(table)}
    return table.assign(**shares).to_html(index=False, float_format=_number, na_rep="", border=0)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def has_labels(table: pd.DataFrame) -> bool:
    """Whether its index says more than the rows' positions."""
    return any(table.index.names) or bool(
        len(table) and not pd.api.types.is_integer_dtype(table.index)
    )
