"""Headings for people, in place of the downloads' column names."""

from __future__ import annotations

import pandas as pd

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
    "z_rate": "z rate",
    "chromosomes_beyond_3": "Chromosomes beyond |z| = 3",
}


def heading(name: object) -> str:
    words = str(name or "").replace("_", " ")
    return HEADINGS.get(str(name), words[:1].upper() + words[1:])


def headed(table: pd.DataFrame) -> pd.DataFrame:
    """An exhibit's table with headings for people, in place of the downloads' column names."""
    return table.rename(columns=heading).rename_axis([heading(name) for name in table.index.names])


def has_labels(table: pd.DataFrame) -> bool:
    """Whether its index says more than the rows' positions."""
    return any(table.index.names) or bool(
        len(table) and not pd.api.types.is_integer_dtype(table.index)
    )
