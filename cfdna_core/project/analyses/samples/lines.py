"""What people read of a sample: on the Patient tab, on its printed page and in the list of all."""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

from ....data.features import Features
from ....model.held_out import ALL
from ....scoring.cancer_score import PARTS
from ....scoring.copy_number.panel import TYPICAL_TUMOUR
from ....scoring.copy_number.regions import Z_LIMIT
from ....scoring.qc import FAIL
from ....scoring.scores import Scores

LIMIT_MEANS = f"{TYPICAL_TUMOUR} is found 95% of the time"
GENOME_CAPTION = (
    "Each point is a stretch of an autosome: orange where a gain is called, blue where a loss is, "
    "and otherwise grey. A triangle marks a focal event."
)
CHROMOSOMES_CAPTION = (
    f"The grey band is |z| ≤ {Z_LIMIT:g}, where nearly all of the controls' chromosomes lie. A bar "
    "is orange where a gain is called on that chromosome, blue where a loss is, and otherwise "
    "grey. A number marks a bar that is cut. With a boy's DNA in a woman, a low X and a high Y are "
    "normal."
)
# By the column without which the line is left out. The words may use any column.
LINES = {
    "qc": ("QC", "{qc}"),
    "finding": ("Result", "{finding}"),
    "tumour_fraction": (
        "Tumour fraction",
        "{tumour_fraction:.1%} (95% interval {tumour_fraction_low:.1%} to "
        "{tumour_fraction_high:.1%})",
    ),
    "detection_limit": (
        "Detection limit",
        f"{{detection_limit:.1%}}: from this fraction, {LIMIT_MEANS} in this library",
    ),
    "calling_threshold": ("Calling threshold", "{calling_threshold:.1%}: none is called under it"),
    "smallest_fetal_fraction": (
        "Detection limit of a trisomy",
        "{smallest_fetal_fraction:.1%}: from this fetal fraction, a trisomy 13, 18 or 21 is found "
        "95% of the time in this library",
    ),
    "fetal_fraction": ("Fetal fraction", "{fetal_fraction:.1%}"),
    "fetal_sex": ("Fetal sex", "{fetal_sex}"),
    "sex": ("Sex", "{sex}"),
    "gains_and_losses": ("Gains and losses", "{gains_and_losses}"),
    "focal_events": ("Focal events", "{focal_events}"),
    "aneuploidy_score": ("Aneuploidy score", "{aneuploidy_score:.1f} (about 1 when healthy)"),
    "gaps": ("Not assessed (Mb)", "{gaps}"),
    "case_score": ("Cancer score", "{case_score}"),
    "along_cases": (
        "Its parts, in SDs of the controls",
        "{along_cases:z.1f} along the cases' signal, and {unlike_controls:z.1f} for being unlike "
        "the controls, which a poor library raises too",
    ),
    "features_beyond_3": (
        f"Features beyond |z| = {Z_LIMIT:g} (0.3% by chance)",
        "{features_beyond_3:.1%}",
    ),
    "furthest_feature": ("Furthest feature", "{furthest_feature}"),
}
# Beside a finding, the first that is known.
NOTES = {
    "ploidy": " (ploidy {ploidy:.1f})",
    "detection_limit": " (detection limit {detection_limit:.1%})",
    "smallest_fetal_fraction": " (detection limit of a trisomy {smallest_fetal_fraction:.1%})",
}
OF_A_FAILED_SAMPLE = ["qc_status", "qc", "failed", "finding"]
OF_A_TUMOUR = ["tumour_fraction", "tumour_fraction_low", "tumour_fraction_high", "ploidy"]
NOT_OF_A_PREGNANCY = [*OF_A_TUMOUR, "detection_limit", "calling_threshold", "sex"]
SPAN = re.compile(r"(\d+)-(\d+)")


def shown_results(scores: Scores, samples: list[str] | slice = ALL) -> pd.DataFrame:
    """The summary, empty wherever it would mean nothing for that sample."""
    assert scores.qc is not None
    status, calls = scores.qc["status"], scores.copy_number
    table = scores.summary.loc[samples].assign(
        qc_status=status,
        qc=(status + ": " + scores.qc["finding"]).str.removesuffix(": "),
        failed=calls.failed if calls else status == FAIL,
    )
    if scores.cancer is not None:
        cancer = scores.cancer.loc[samples].dropna(subset="case_score")
        if scores.weights is not None:
            cancer = cancer[scores.weights["verified"][cancer.index]]
        words = pd.Series(map(_score_in_words, cancer.to_dict("records")), cancer.index, str)
        table = table.join(cancer.filter(PARTS)).assign(case_score=words)
    if scores.stated is not None:
        table.loc[table["tumour_fraction"] == 0, OF_A_TUMOUR] = None
        table.loc[scores.stated["is_pregnant"], NOT_OF_A_PREGNANCY] = None
        table["changes"] = table["gains_and_losses"].str.count("gain|loss")
        table["gaps"] = table["not_assessed"].map(in_megabases)
        table["not_assessed"] = table["not_assessed"].map(_in_total)
    table.loc[table["failed"], table.columns.difference(OF_A_FAILED_SAMPLE)] = None
    return table.mask(table == "")


def _score_in_words(row: dict[Any, Any]) -> str:
    score = f"{row['case_score']:z.2f}"
    if "cut_off" not in row:  # an older model's
        return score
    if pd.isna(row["cut_off"]):
        return f"{score}: no call, since too few controls of this protocol set a cut-off"
    call = "positive" if row["positive"] else "negative"
    return f"{score}: {call} (5% of controls exceed {row['cut_off']:z.2f})"


def result_lines(row: pd.Series) -> dict[str, str]:
    """One row of `shown_results`, by label."""
    known = row.dropna()
    return {label: form.format_map(row) for x, (label, form) in LINES.items() if x in known}


def headline(row: pd.Series) -> str:
    """One row of `shown_results` in a few words, however many events it has."""
    note = next((form.format_map(row) for x, form in NOTES.items() if x in row.dropna()), "")
    return in_short(row["finding"]) + note


def in_short(finding: str) -> str:
    return re.sub(";.*", ", among other findings", finding)


def profile_caption(features: Features) -> str:
    short = " Tumours raise the short lengths." if features.lengths is not None else ""
    return (
        f"How far the patient lies from the controls at each {features.noun}. What leaves the "
        f"grey band is the patient's own, unless the protocol's bias is still in.{short}"
    )


def in_megabases(gaps: str) -> str:
    """As in "chr1:0–5, 120–150; chr2:0–5; Y"."""
    gaps = SPAN.sub(lambda span: f"{int(span[1]) / 1e6:.0f}–{int(span[2]) / 1e6:.0f}", gaps)
    return re.sub(r"(chr\w+:)[^;]+(; \1[^;]+)+", lambda x: x[0].replace(f"; {x[1]}", ", "), gaps)


def _in_total(gaps: str) -> str:
    """As in "40 Mb; Y"."""
    size = sum(int(end) - int(start) for start, end in SPAN.findall(gaps)) / 1e6
    return "; ".join([f"{size:.0f} Mb", *re.findall(r"(?:^|; )(\w+)(?=;|$)", gaps)])
