"""The acceptance criteria: their default limits, a lab's own, and the result of each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..evaluation.judging import size_tolerance
from ..io.readers import InputFile, read_sheet
from ..model.validated import FAIL, INCONCLUSIVE, NOT_ASSESSED, PASS, SWITCHED_OFF
from ..numerics.agreement import NORMAL_95
from ..numerics.intervals import Estimate

FEWEST_PEOPLE = 5  # with fewer, an interval rests on its assumptions and not on the data
NOT_USED = "off"
ONE_MISS_IN_20 = 0.75  # Wilson's interval of 19 in 20 starts at 0.76, and that of 18 at 0.70
OBSERVED = "observed_share"

Limits = Mapping[str, float | None]  # None turns a criterion off
Rule = Literal["at most", "at least", "within"]


@dataclass(frozen=True)
class Criterion:
    name: str
    title: str
    rule: Rule
    limit: float
    meaning: str  # with the reason for the default
    is_share: bool = False  # of people
    takes: str = ""  # what the data must have, for it to be assessed at all

    def result(self, found: Measured, limit: float) -> str:
        _, low, high = found.estimate
        least, most = self._range(limit)
        if found.people < FEWEST_PEOPLE:
            return INCONCLUSIVE
        if least <= low and high <= most:
            return PASS
        return FAIL if high < least or low > most else INCONCLUSIVE

    def people_needed(self, found: Measured, limit: float) -> float:
        """To pass, if the figure stays as it is; NaN if it then would not."""
        (value, low, high), (least, most) = found.estimate, self._range(limit)
        if not least < value < most:
            return np.nan
        if self.is_share:  # where Wilson's interval reaches the limit
            needed = NORMAL_95**2 * limit * (1 - limit) / (value - limit) ** 2
        else:
            overshoot = max((value - low) / (value - least), (high - value) / (most - value))
            needed = found.people * overshoot**2
        return float(np.ceil(max(needed, FEWEST_PEOPLE))) if np.isfinite(needed) else np.nan

    def _range(self, limit: float) -> tuple[float, float]:
        ranges = {
            "at most": (-np.inf, limit),
            "at least": (limit, np.inf),
            "within": (-limit, limit),
        }
        return ranges[self.rule]


class Measured(NamedTuple):
    estimate: Estimate
    people: int
    unit: str  # what one of them is, such as "pair"


TUMOUR_FRACTIONS, CALLS = "tumour fractions", "copy number or a cancer score"
CRITERIA = {
    each.name: each
    for each in (
        Criterion(
            "remaining_offset",
            "Offset left, in SDs of the controls",
            "at most",
            0.75,
            "The typical feature's difference between the protocols after correction. The default "
            "raises the scatter of z-scores by a quarter.",
        ),
        Criterion(
            "signal_kept",
            "Planted change kept",
            "at least",
            0.9,
            "The share that survives of the change that fares worst. The default is the "
            "verdict's: 0.9 for coverage and lengths, and otherwise 0.8.",
        ),
        Criterion(
            "z_agreement",
            "Twins' z-scores differ by",
            "at most",
            3.5,
            "The further limit of agreement, in pairs without a tumour on the old protocol. Two "
            "flawless measurements with independent noise give 2.8; the default is a quarter more.",
        ),
        Criterion(
            "plain_z_agreement",
            "Against the old controls: twins' z-scores differ by",
            "at most",
            3.5,
            "The same for plain z-scores of the corrected table against the old protocol's "
            "controls, as a lab's own pipeline would work them out.",
        ),
        Criterion(
            "false_calls_added",
            "Against the old controls: false calls added",
            "at most",
            0.05,
            "The share of the controls' plain z-scores beyond ±3, on the new protocol less on the "
            "old. The default is one chromosome in each healthy person.",
        ),
        Criterion(
            "tumour_fraction_bias",
            "Tumour fraction, new less old",
            "within",
            0.03,
            "The mean over pairs with a tumour call. The default leaves room for one pair in 20 "
            "whose two sound fits differ in the ploidy.",
            takes=TUMOUR_FRACTIONS,
        ),
        Criterion(
            "tumour_fraction_slope",
            "Tumour fraction, slope less 1",
            "within",
            0.15,
            "By Passing-Bablok. At the default, a tumour of 20% reads within 3 points.",
            takes=TUMOUR_FRACTIONS,
        ),
        Criterion(
            "dosage_bias",
            "Patients' worst chromosome, new less old",
            "within",
            0.02,
            "Its mean change of coverage over the positive pairs, which shows a gain or loss that "
            "only one protocol gives. The default is a trisomy in 4% of the plasma.",
            takes="copy number",
        ),
        Criterion(
            "case_score_bias",
            "Cancer score, new less old",
            "within",
            2.0,
            "The mean over pairs near the cut-off or under it. The default is one SD of the "
            "controls in each of the score's two parts.",
            takes="a cancer score",
        ),
        Criterion(
            "positive_agreement",
            "Positive agreement",
            "at least",
            ONE_MISS_IN_20,
            "Of the pairs positive on the old protocol, the share positive on the new. No "
            "result counts as a miss. The default allows one in 20.",
            is_share=True,
            takes=CALLS,
        ),
        Criterion(
            "negative_agreement",
            "Negative agreement",
            "at least",
            ONE_MISS_IN_20,
            "The same for the pairs that are negative on the old protocol.",
            is_share=True,
            takes=CALLS,
        ),
        Criterion(
            "specificity",
            "Controls without a finding",
            "at least",
            ONE_MISS_IN_20,
            "Among the new protocol's controls, also those that were set aside.",
            is_share=True,
            takes=CALLS,
        ),
        Criterion(
            "reportable",
            "Samples with a result",
            "at least",
            ONE_MISS_IN_20,
            "The new protocol's samples that neither fail QC nor get no call.",
            is_share=True,
        ),
        Criterion(
            OBSERVED,
            "Lowest of those four shares, as observed",
            "at least",
            0.9,
            "Their limits suit 20 people. With hundreds, a kit that gets one in five wrong could "
            "meet them, and it cannot meet this one.",
            takes="one of those shares",
        ),
        Criterion(
            "detection_limit_ratio",
            "Detection limit, new over old",
            "at most",
            3.0,
            "By dilution in silico. With 20 controls, the interval of two equal limits reaches "
            "about 1.8, and one time in ten 2.5.",
        ),
    )
}


PERCENTAGES = {name for name, each in CRITERIA.items() if each.rule == "at least"}
PERCENTAGES |= {"tumour_fraction_bias", "tumour_fraction_slope", "dosage_bias", "false_calls_added"}


def default_limits(kind: str) -> dict[str, float | None]:
    limits: dict[str, float | None] = {name: each.limit for name, each in CRITERIA.items()}
    return limits | {"signal_kept": 1 - size_tolerance(kind)}


def checked_limits(
    given: Limits | pd.DataFrame, owner: str = "The criteria"
) -> dict[str, float | None]:
    """From a mapping, or a table with the columns `criterion` and `limit`, such as criteria.csv."""
    if isinstance(given, pd.DataFrame):
        table = given.reset_index().rename(columns=lambda name: str(name).strip().casefold())
        if not {"criterion", "limit"} <= set(table):
            raise InputError(f"{owner} needs the columns 'criterion' and 'limit'. Name them so.")
        is_off = table.reindex(columns=["result"])["result"] == SWITCHED_OFF
        is_off &= table["limit"].isna() | (table["limit"] == "")
        rows = list(zip(table["criterion"], table["limit"].astype(object).mask(is_off, NOT_USED)))
    else:
        rows = list(given.items())
    limits: dict[str, float | None] = {}
    for name, cell in rows:
        if name not in CRITERIA:
            raise InputError(f"{owner}: there is no '{name}'. Choose from {listing(CRITERIA, 20)}.")
        limit = _limit(cell, CRITERIA[name], owner)
        if limits.setdefault(name, limit) != limit:
            raise InputError(f"{owner} gives '{name}' two limits. Keep one.")
    return limits


def read_criteria(file: InputFile) -> dict[str, float | None]:
    table = read_sheet(file, {"sample_id": "criterion"}).rename_axis("criterion")
    return checked_limits(table, f"'{file.name}'")


def limits_table(limits: Limits) -> pd.DataFrame:
    """To edit and save. `checked_limits` reads it back."""
    cells = {name: NOT_USED if limit is None else f"{limit:g}" for name, limit in limits.items()}
    return pd.Series(cells, name="limit", dtype=str).rename_axis("criterion").to_frame()


def judged(found: Mapping[str, Measured], limits: Limits) -> pd.DataFrame:
    """A row for every criterion, also one that is switched off or that these data do not allow."""
    shares = [
        each
        for name, each in found.items()
        if name in CRITERIA and CRITERIA[name].is_share and limits[name] and each.people
    ]
    if shares:
        lowest = min(shares, key=lambda each: each.estimate.value)
        # It passes by the figure itself, and fails like the others, by the end of its interval.
        observed = lowest.estimate._replace(low=lowest.estimate.value)
        found = {**found, OBSERVED: lowest._replace(estimate=observed)}
    rows = []
    for name, criterion in CRITERIA.items():
        each, limit = found.get(name, Measured(Estimate(), 0, "")), limits[name]
        if limit is None or name not in found:
            result, needed = SWITCHED_OFF if limit is None else NOT_ASSESSED, np.nan
        else:
            result, needed = criterion.result(each, limit), criterion.people_needed(each, limit)
        why = f"it takes {criterion.takes}" if result == NOT_ASSESSED else ""
        rows.append((name, limit, *each.estimate, result, criterion.rule, *each[1:], needed, why))
    columns = ["criterion", "limit", "value", "low", "high", "result", "rule", "count", "unit"]
    return pd.DataFrame(rows, columns=[*columns, "count_needed", "why"]).astype({"limit": float})


def _limit(cell: object, criterion: Criterion, owner: str) -> float | None:
    text = str(cell).strip().casefold()
    if cell is None or text == NOT_USED:
        return None
    number = pd.to_numeric(text.removesuffix("%").replace(",", "."), errors="coerce")
    number /= 100 if text.endswith("%") else 1
    most = 1 if criterion.name in PERCENTAGES else np.inf
    if not 0 < number < most:
        allowed = (
            "a share between 0 and 1, or a percentage under 100%"
            if most == 1
            else "a positive number"
        )
        raise InputError(
            f"{owner} has the limit '{cell}' for '{criterion.name}'. Give {allowed}, or "
            f"'{NOT_USED}' to leave that criterion out."
        )
    return float(number)
