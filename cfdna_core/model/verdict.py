"""What a model's check on unseen samples concluded, as a row for each domain. It is saved with the
model. The headline, the answers and the table that people read all come from these rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import capitalised
from ..numerics.intervals import CONFIDENCE, Estimate

Grade = Literal["good", "caution", "bad"]
Bias = Literal[
    "absent",
    "removed",
    "reduced",
    "slightly reduced",
    "unclear",
    "unchecked",
    "unchanged",
    "reshaped",
    "over-corrected",
    "worse",
]
Biology = Literal["kept", "unclear", "unchecked", "distorted", "lost"]

GRADES: tuple[Grade, ...] = ("good", "caution", "bad")
MORE_DATA = "Add controls or replicate pairs, and run again."
OTHER_METHOD = "Do not use this correction. Use auto, or compare the methods."


@dataclass(frozen=True)
class Outcome:
    """One word of a verdict: in the headline, as an answer, and what follows from it."""

    headline: str
    answer: str
    grade: Grade = "caution"
    advice: str = ""


# Each runs from the best outcome to the worst.
BIAS: dict[Bias, Outcome] = {
    "absent": Outcome(
        "no bias found",
        "There was none to remove: the domains differ no more than chance explains.",
        "good",
    ),
    "removed": Outcome(
        "bias removed",
        "Yes: what is left of the difference between the domains is within chance.",
        "good",
    ),
    "reduced": Outcome(
        "bias reduced", "Most of it is, but what is left may still tell the domains apart.", "good"
    ),
    "slightly reduced": Outcome(
        "bias slightly reduced",
        "No: it is smaller, but over half of it is left.",
        advice="Allow for the domain when you pool. Compare the methods, or add pairs.",
    ),
    "unclear": Outcome(
        "cannot tell whether the bias is smaller",
        "These samples cannot show whether the difference between the domains is smaller.",
        advice=MORE_DATA,
    ),
    "unchecked": Outcome(
        "cannot tell: not checked on unseen samples",
        "There are too few comparable samples to check this on people the fit never saw.",
        advice=MORE_DATA,
    ),
    "unchanged": Outcome(
        "bias unchanged",
        "No: the domains differ as much as before.",
        advice="Do not pool these domains as they are. Compare the methods, or add pairs.",
    ),
    "reshaped": Outcome(
        "bias reshaped",
        "Not cleanly: the correction adds a difference of its own, of a kind that people hardly "
        "show. By that, a detector can tell the domains apart.",
        "bad",
        OTHER_METHOD,
    ),
    "over-corrected": Outcome(
        "bias over-corrected",
        "It is over-corrected: more was taken out than the protocol put in.",
        "bad",
        "Do not use this correction. Use auto, which leaves alone what needs none.",
    ),
    "worse": Outcome(
        "bias worse",
        "No: the correction moved the domains, or most replicate pairs, further apart.",
        "bad",
        "Do not use this correction. Check the pairs' and controls' labels, or use auto.",
    ),
}
BIOLOGY: dict[Biology, Outcome] = {
    "kept": Outcome(
        "biology kept",
        "Yes: a known change, planted in healthy samples, comes through the correction.",
        "good",
    ),
    "unclear": Outcome(
        "cannot tell whether the biology is kept",
        "These samples cannot show whether a planted change comes through intact.",
        advice=MORE_DATA,
    ),
    "unchecked": Outcome(
        "biology unchecked",
        "This could not be checked, so a real signal may have gone with the bias.",
        advice=MORE_DATA,
    ),
    "distorted": Outcome(
        "biology distorted",
        "Not quite: the correction alters the size or the shape of a planted change.",
        advice="Compare the methods, and prefer one that keeps the planted change.",
    ),
    "lost": Outcome(
        "biology lost",
        "No: the correction shrinks a planted change, or buries it in noise.",
        "bad",
        OTHER_METHOD,
    ),
}
DOUBTED_PAIRS = Outcome(
    "but some pairs look mislabelled",
    "",
    advice="Check the specimen labels of the pairs that were set aside, and run again.",
)


@dataclass(frozen=True)
class DomainVerdict:
    """One row. A figure is a value and the ends of its interval, or empty if it is unknown."""

    bias: Bias
    biology: Biology
    details: tuple[str, ...]
    is_corrected: bool = True
    doubts_pairs: bool = False  # some contradict their labels
    removed: tuple[float, ...] = ()  # the share of the difference from the reference that is gone
    kept: tuple[float, ...] = ()  # the share that survives of the planted change that fares worst
    confidence: float = CONFIDENCE

    @property
    def outcomes(self) -> list[Outcome]:
        biology = [BIOLOGY[self.biology]] * self.is_corrected
        return [BIAS[self.bias], *biology, *[DOUBTED_PAIRS] * self.doubts_pairs]

    @property
    def grade(self) -> Grade:
        return max((each.grade for each in self.outcomes), key=GRADES.index)

    @property
    def headline(self) -> str:
        if not self.is_corrected:
            why = "" if self.bias == "unchecked" else f"{BIAS[self.bias].headline}: "
            return capitalised(f"{why}left uncorrected")
        outcomes = self.outcomes[:1] if self.bias == "unchecked" else self.outcomes
        return capitalised(", ".join(each.headline for each in outcomes))

    @property
    def advice(self) -> str:
        """For its worst outcome, unless all is well."""
        return max(self.outcomes, key=lambda each: GRADES.index(each.grade)).advice

    def cells(self) -> dict[str, str]:
        bias, biology = self.headline, "Untouched"
        if self.is_corrected:
            bias = _with_share(BIAS[self.bias].headline.removeprefix("bias "), self.removed, "gone")
            biology = _with_share(
                BIOLOGY[self.biology].headline.removeprefix("biology "), self.kept, "survives"
            )
        bias += ", the rest within chance" if self.bias == "removed" else ""
        return {"bias": bias, "biology": biology, "what_to_do": self.advice or "Nothing"}


@dataclass(frozen=True)
class Verdict:
    by_domain: dict[str, DomainVerdict]
    remarks: tuple[str, ...] = ()

    @property
    def grade(self) -> Grade:
        grades = (each.grade for each in self.by_domain.values())
        return max(grades, key=GRADES.index, default="caution")

    @property
    def corrected(self) -> dict[str, DomainVerdict]:
        return {domain: row for domain, row in self.by_domain.items() if row.is_corrected}

    @property
    def worst_bias(self) -> str:
        """Of the corrected domains, or else of all."""
        rows = self.corrected or self.by_domain
        return max(rows, key=lambda d: (list(BIAS).index(rows[d].bias), -_value(rows[d].removed)))

    @property
    def worst_biology(self) -> str:
        rows = self.corrected or self.by_domain
        return max(
            rows,
            key=lambda d: (list(BIOLOGY).index(rows[d].biology), abs(_value(rows[d].kept) - 1)),
        )

    @property
    def headline(self) -> str:
        """The worst bias and the worst biology, wherever each is, and what was left alone."""
        rows = self.by_domain
        if len(headlines := {row.headline for row in rows.values()}) < 2:
            return next(iter(headlines), "Nothing was corrected")
        if not self.corrected:
            return f"Left uncorrected; {self._where(BIAS[rows[self.worst_bias].bias])}"
        worst = [BIAS[rows[self.worst_bias].bias], BIOLOGY[rows[self.worst_biology].biology]]
        if self.worst_bias == self.worst_biology and rows[self.worst_bias].bias == "unchecked":
            worst.pop()
        doubts = [DOUBTED_PAIRS] * any(row.doubts_pairs for row in rows.values())
        said = capitalised(", ".join(map(self._where, worst + doubts)))
        left = len(rows) - len(self.corrected)
        return f"{said}; {left} of {len(rows)} domains left uncorrected" if left else said

    def table(self) -> pd.DataFrame:
        cells = {domain: row.cells() for domain, row in self.by_domain.items()}
        return pd.DataFrame.from_dict(cells, orient="index").rename_axis("domain")

    @property
    def details(self) -> list[str]:
        """What each domain's verdict rests on."""
        if len(self.by_domain) == 1:
            return [line for row in self.by_domain.values() for line in row.details]
        return [f"{d}: {f.headline}. {' '.join(f.details)}" for d, f in self.by_domain.items()]

    @property
    def next_steps(self) -> list[str]:
        steps = dict.fromkeys(each.advice for each in self.by_domain.values() if each.advice)
        return [f"What to do next: {step}" for step in steps]

    @property
    def lines(self) -> list[str]:
        return [*self.details, *self.remarks, *self.next_steps]

    def _where(self, outcome: Outcome) -> str:
        rows = self.corrected or self.by_domain
        alike = [domain for domain, row in rows.items() if outcome in row.outcomes]
        if len(alike) == len(rows):
            return outcome.headline
        where = f"'{alike[0]}'" if len(alike) == 1 else f"{len(alike)} domains"
        return f"{outcome.headline} in {where}"

    def __str__(self) -> str:
        return "\n".join([f"{self.headline}.", *self.lines])


def unchecked(reason: str, is_corrected: bool) -> DomainVerdict:
    return DomainVerdict("unchecked", "unchecked", (reason,), is_corrected)


def interval_in_words(estimate: Estimate, form: str, confidence: float = CONFIDENCE) -> str:
    """Nothing for a figure that cannot vary."""
    if not np.isfinite([estimate.low, estimate.high]).all():
        return "Too uncertain for an interval"
    low, high = format(estimate.low, form), format(estimate.high, form)
    return f"{confidence:.0%} interval: {low} to {high}" if low != high else ""


def _value(figure: tuple[float, ...]) -> float:
    return figure[0] if figure else 1.0


def _with_share(words: str, figure: tuple[float, ...], verb: str) -> str:
    if words.startswith("cannot tell"):
        return "Cannot tell"
    return capitalised(f"{words}: {figure[0]:z.0%} {verb}" if figure else words)
