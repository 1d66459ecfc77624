"""A sample's whole result, as the lines that the Patient tab and its printed page show."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from ....scoring.copy_number.regions import Z_LIMIT
from ....scoring.scores import Scores

LINES = {
    "finding": ("Result", "{}"),
    "sex": ("Sex", "{}"),
    "fetal_sex": ("Fetal sex", "{}"),
    "fetal_fraction": ("Fetal fraction", "{:.1%}"),
    "smallest_fetal_fraction": ("A trisomy shows from a fetal fraction of", "{:.1%}"),
    "result": ("Tumour fraction", "{}"),
    "detection_limit": ("Its detection limit", "{:.1%}"),
    "gains_and_losses": ("Gains and losses", "{}"),
    "focal_events": ("Focal events", "{}"),
    "aneuploidy_score": ("Aneuploidy score (about 1 when healthy)", "{:.1f}"),
    "case_score": ("Cancer score", "{:.2f}"),
    "features_beyond_3": (f"Features beyond |z| = {Z_LIMIT:g} (0.3% by chance)", "{:.1%}"),
    "furthest_feature": ("Furthest feature", "{}"),
}


def result_lines(scores: Scores, samples: Sequence[object]) -> dict[object, dict[str, str]]:
    """By sample, then by label."""
    rows = scores.with_qc(scores.summary).loc[samples].to_dict("index")
    return {
        sample: {"QC": _qc_words(scores, sample)}
        | {
            label: form.format(value)
            for name, (label, form) in LINES.items()
            if pd.notna(value := row.get(name)) and value != ""
        }
        for sample, row in rows.items()
    }


def result_table(scores: Scores, sample: object) -> pd.DataFrame:
    """With a column from before the correction, where there was one."""
    headings = {"before": "before_correction", "after": "after_correction", "only": "finding"}
    columns = {
        headings[x]: result_lines(each, [sample])[sample] for x, each in scores.stages.items()
    }
    return pd.DataFrame(columns).fillna("").rename_axis("item")


def _qc_words(scores: Scores, sample: object) -> str:
    if scores.qc is None:
        return "not checked, for lack of controls like it"
    status, finding = scores.qc.loc[sample, ["status", "finding"]]
    return f"{status}: {finding}" if finding else status
