"""Quality control of new samples against what a model was fitted on, before correction.

A tumour explains an unusual profile within twice the limit, or with up to 35% of the fragments
moved to shorter lengths.

For coverage with copy number, distance serves only mix-ups and drift, and the panel judges the
rest:

- The noise per bin, s: 2.25 √(s₀² + (0.04 f)²), for the controls' s₀ and the tumour fraction f.
- Library bias along any of the three strongest patterns: 4.5 of the controls' SDs.
- Rounding: an SD between bins of step / √3. By Sheppard's correction, counting noise is then half a
  step.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data.space import SHORT_BP, Arrays
from .copy_number.calls import CopyNumber
from .libraries import Libraries
from .ruler import Ruler, details_of

# These trade faults that pass against patients who are flagged.
MOST_FRAGMENTS_MOVED = 0.35  # the share of a histogram that a tumour is allowed to move
MOST_TUMOUR_STRAIN = 2.0  # times the distance limit, where nothing else marks a tumour

PASS, NOT_CHECKED, UNCLEAR, FAIL = "pass", "not checked", "unclear", "fail"
# By measure: the limit, and the finding. tests/scoring/test_real_people.py measures how many real
# patients pass these, and how few libraries from a changed pipeline do.
UNEXPLAINED = {
    "noise": (2.25, "{:.1f} times as noisy, or from another protocol"),
    "library_bias": (4.5, "its library bias is {:.1f} SDs out, as after a change of pipeline"),
}
FAILS_FROM = 2.0  # times a limit; under that, the call stands with its doubt
SEVERITY = {PASS: 0, NOT_CHECKED: 0, UNCLEAR: 1, FAIL: 2}
MEASURES = ("distance", "distance_limit", "toward_other_domain", "mix_up_detectable")

Judgement = tuple[str, str]  # a status, and the finding that says why


def doubts_about(calls: CopyNumber, stated: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """What the panel sees that no tumour explains, as tables for `with_doubts`."""
    for measure, (limit, words) in UNEXPLAINED.items():
        beyond = calls.estimates[measure][calls.estimates[measure] > limit]
        status = np.where(beyond > FAILS_FROM * limit, FAIL, UNCLEAR)
        finding = beyond.map(f"unlike the fitted samples: {words}".format)
        yield pd.DataFrame({"status": status, "finding": finding})
    # For a pregnancy, a sheet may give the fetus's sex.
    said, seen = stated["sex"].mask(stated["is_pregnant"], ""), calls.sex["sex"]
    wrong = seen[(said != seen) & (said != "") & (seen != "")]
    words = "the plasma is {}, and the sheet says otherwise: samples may be swapped"
    yield pd.DataFrame({"status": UNCLEAR, "finding": wrong.map(words.format)})


def with_doubts(table: pd.DataFrame, doubts: pd.DataFrame) -> pd.DataFrame:
    """A QC table, with a further `status` and `finding` for some of its samples. The worse status
    stands, and both findings."""
    doubts = doubts.astype(str).reindex(table.index).fillna({"status": PASS, "finding": ""})
    is_worse = doubts["status"].map(SEVERITY) > table["status"].map(SEVERITY)
    status = table["status"].mask(is_worse, doubts["status"])
    findings = ["; ".join(filter(None, both)) for both in zip(table["finding"], doubts["finding"])]
    return table.assign(status=status, finding=findings, passed=status == PASS)


@dataclass(frozen=True, eq=False)
class Inspector:
    """`limits` come from `fit_limits`, for `domains` in that order. Other domains have no ruler."""

    libraries: Libraries
    limits: Arrays
    domains: list[str]
    reference: str
    has_copy_number: bool  # then the panel judges noise, since it can tell that from a tumour

    def inspect(self, domain: str) -> pd.DataFrame:
        """A row per sample: its `status`, a `finding` that says why, and the ruler's measures."""
        reads = self.libraries.reads
        if domain in self.domains:
            judgements, measures = self._on_ruler(self.domains.index(domain))
        else:
            judgements = list(map(self._without_ruler, reads))
            measures = dict.fromkeys(MEASURES, np.nan)
        faults = self.libraries.faults()
        rows = [(FAIL, fault) if fault else other for fault, other in zip(faults, judgements)]
        table = pd.DataFrame(rows, columns=["status", "finding"])
        table = table.assign(passed=table["status"] == PASS, reads=reads, **measures)
        # An empty library lies at the very centre, and would vouch for its run.
        table.loc[list(map(bool, faults)), ["distance", "toward_other_domain"]] = np.nan
        return table

    def _without_ruler(self, reads: float) -> Judgement:
        if reads >= self.libraries.least_reads > 0:
            return NOT_CHECKED, "too few controls like it: only completeness and depth were checked"
        return NOT_CHECKED, "too few controls like it: completeness was checked, but depth was not"

    def _on_ruler(self, own: int) -> tuple[list[Judgement], dict[str, Any]]:
        """What the ruler makes of each sample, and the `MEASURES`."""
        limits, ruler = self.limits, Ruler.of(self.limits)
        details = details_of(self.libraries.view, self.libraries.lens.space)
        measured = [ruler.measure(details, each) for each in range(len(self.domains))]
        apart, toward = np.column_stack([each[0] for each in measured]), measured[own][1]
        distances = apart / limits["typical_distance"]
        # Where the other domain's own controls would not cross the limit, only tumours would.
        crossed = (toward > limits["toward_limit"][own]) & (limits["toward_limit"][own] < 1)
        # Lying toward one domain often means lying toward a third as well.
        nearest = np.where(crossed, apart, np.inf).argmin(axis=1)
        judgements = [
            self._mix_up(row, self.domains[other], strain[other])
            if crossed[row, other]
            else self._unlike(row, own, strain[own])
            for row, (other, strain) in enumerate(
                zip(nearest, distances / limits["distance_limit"])
            )
        ]
        lean = np.delete(toward, own, axis=1)
        return judgements, {
            "distance": distances[:, own],
            "distance_limit": limits["distance_limit"][own],
            "toward_other_domain": lean.max(axis=1) if lean.size else np.nan,
            "mix_up_detectable": limits["toward_limit"][own].max() < 1,
        }

    def _mix_up(self, row: int, other: str, strain: float) -> Judgement:
        """Of a sample that lies toward the `other` domain, at `strain` times that one's limit."""
        if strain > 1 and not self.has_copy_number:
            return UNCLEAR, f"leans toward '{other}': a mix-up and a tumour cannot be told apart"
        if other == self.reference:
            if not self.libraries.least_reads:
                return FAIL, f"more like '{other}': a mix-up, or already corrected"
            if np.isnan(self.libraries.reads[row]):
                return FAIL, "already corrected: it looks like the reference and holds no counts"
        return FAIL, f"more like '{other}': a mix-up"

    def _unlike(self, row: int, own: int, strain: float) -> Judgement:
        """Of a sample that lies toward no other domain, at `strain` times its own one's limit."""
        if strain <= 1 or self.has_copy_number:
            return PASS, ""
        if strain < MOST_TUMOUR_STRAIN or self._is_shortened(row, own):
            return PASS, "unusual, as a tumour would be; a technical cause cannot be told apart"
        return (
            UNCLEAR,
            "unlike the fitted samples: a fault and advanced disease cannot be told apart",
        )

    def _is_shortened(self, row: int, own: int) -> bool:
        """Whether a histogram has moved to shorter lengths, and no further than in a tumour."""
        if (lengths := self.libraries.lens.space.lengths) is None:
            return False
        change = self.libraries.view[row] - self.limits["typical_profile"][own]
        return change @ (lengths < SHORT_BP) > 0 and np.abs(change).sum() / 2 < MOST_FRAGMENTS_MOVED
