"""A sample's whole result, as the lines that the Patient tab and its printed page show."""

from __future__ import annotations

import pandas as pd

from ..scoring.copy_number.regions import Z_LIMIT
from .result import Scored

MOST_FEATURES = 5  # of each stage: a glance, since the downloads have all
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


def figures(scored: Scored, stage: str) -> pd.DataFrame:
    """A row per sample that has any, at one of `scored.stage_names`."""
    if scored.calls is not None:
        return scored.distinct_stages[stage].summary()
    columns = {}
    if (z_scores := scored.z_stages.get(stage)) is not None:
        sizes = z_scores.abs()
        columns["features_beyond_3"] = (sizes > Z_LIMIT).sum(axis=1) / sizes.count(axis=1)
        furthest = sizes.dropna(how="all").idxmax(axis=1)
        words = {x: f"{name} (z = {z_scores.at[x, name]:.1f})" for x, name in furthest.items()}
        columns["furthest_feature"] = pd.Series(words, dtype=str).reindex(z_scores.index)
    if stage != "before" and scored.weights is not None and "case_score" in scored.weights:
        columns["case_score"] = scored.weights["case_score"].where(scored.weights["verified"])
    return pd.DataFrame(columns, None if scored.corrected is None else scored.corrected.index)


def whole_results(
    scored: Scored, samples: pd.Index, stage: str | None = None
) -> dict[object, dict[str, str]]:
    """By sample, then by label. By default, at the last stage."""
    table = figures(scored, stage or scored.stage_names[-1]).reindex(samples)
    return {
        sample: {"QC": scored.qc_words(sample)}
        | {
            label: form.format(value)
            for name, (label, form) in LINES.items()
            if pd.notna(value := row.get(name)) and value != ""
        }
        for sample, row in zip(samples, table.to_dict("records") or [{}] * len(samples))
    }


def result_table(scored: Scored, sample: object) -> pd.DataFrame:
    """With a column from before the correction, where that was worked out and differs."""
    headings = {"before": "before_correction", "after": "after_correction", "only": "finding"}
    columns = {
        headings[stage]: whole_results(scored, pd.Index([sample]), stage)[sample]
        for stage in scored.stage_names
    }
    return pd.DataFrame(columns).fillna("").rename_axis("item")


def furthest_features(scored: Scored) -> pd.DataFrame:
    """One sample's z-scores, in the features where they are largest at any stage."""
    names = {"before": "z_before_correction", "after": "z_after_correction", "only": "z"}
    table = pd.DataFrame({names[stage]: z.iloc[0] for stage, z in scored.z_stages.items()})
    largest = [table[name].abs().nlargest(MOST_FEATURES).index for name in reversed(table.columns)]
    return table.loc[largest[0].append(largest[1:]).unique()].round(1).rename_axis("feature")
