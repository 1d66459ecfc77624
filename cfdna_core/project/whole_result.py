"""A sample's whole result, as the lines that the Patient tab and its printed page show."""

from __future__ import annotations

import pandas as pd

from ..model.readouts import Readouts
from ..readouts.copy_number.regions import Z_LIMIT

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
    "beyond": (f"Features beyond |z| = {Z_LIMIT:g} (0.3% by chance)", "{:.1%}"),
}


def whole_results(
    readouts: Readouts, samples: pd.Index, stage: str = "after"
) -> dict[object, dict[str, str]]:
    """By sample, then by label."""
    table = pd.DataFrame(index=samples)
    if readouts.calls is not None:
        table = readouts.stages[stage].summary().loc[samples]
    elif readouts.z_scores is not None:
        z_scores = readouts.z_scores.loc[samples]
        table["beyond"] = (
            (z_scores.abs() > Z_LIMIT).where(z_scores.notna()).astype(float).mean(axis=1)
        )
    if readouts.weights is not None and "case_score" in readouts.weights:
        table["case_score"] = readouts.weights["case_score"].where(readouts.weights["verified"])
    return {
        sample: {"QC": readouts.qc_words(sample)}
        | {
            label: form.format(value)
            for name, (label, form) in LINES.items()
            if pd.notna(value := row.get(name)) and value != ""
        }
        for sample, row in zip(samples, table.to_dict("records") or [{}] * len(samples))
    }


def result_table(readouts: Readouts, sample: object) -> pd.DataFrame:
    """With a column from before the correction, where that was worked out and differs."""
    one = pd.Index([sample])
    columns = {"finding": whole_results(readouts, one)[sample]}
    if len(readouts.distinct_stages) > 1:
        before = whole_results(readouts, one, "before")[sample]
        columns = {"after_correction": columns["finding"], "before_correction": before | {"QC": ""}}
    return pd.DataFrame(columns).fillna("").rename_axis("item")
