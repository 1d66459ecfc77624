"""What a model's check on unseen samples concluded. It is saved with the model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..errors import listing

Grade = Literal["good", "caution", "bad"]
Bias = Literal[
    "removed", "reduced", "unchanged", "worse", "over-corrected", "absent", "unclear", "unchecked"
]
Biology = Literal["kept", "distorted", "lost", "unclear", "unchecked"]

GRADES: tuple[Grade, ...] = ("good", "caution", "bad")

MORE_DATA = "Add controls or replicate pairs, and run again."
ADVICE = {
    "worse": "Do not use this correction. Check the pairs' and controls' labels, or use auto.",
    "over-corrected": "Do not use this correction. Use auto, which leaves alone what needs none.",
    "lost": "Do not use this correction for patients. Use auto, or compare the methods.",
    "distorted": "Compare the methods, and prefer one that keeps the planted change.",
    "unchanged": "Do not pool these domains as they are. Compare the methods, or add pairs.",
    "unclear": MORE_DATA,
    "unchecked": MORE_DATA,
}


@dataclass(frozen=True)
class DomainVerdict:
    """The verdict on one domain."""

    bias: Bias
    biology: Biology
    details: tuple[str, ...]
    is_corrected: bool = True
    doubts_pairs: bool = False  # some contradict their labels

    @property
    def grade(self) -> Grade:
        if self.biology == "lost" or self.bias in ("over-corrected", "worse"):
            return "bad"
        fine = self.biology == "kept" and self.bias in ("removed", "reduced", "absent")
        return "good" if fine and not self.doubts_pairs else "caution"

    @property
    def headline(self) -> str:
        if not self.is_corrected:
            why = {"absent": "No bias found: left", "unchanged": "Bias unchanged: left"}
            return f"{why.get(self.bias, 'Left')} uncorrected"
        if self.bias == "unchecked":
            return "Cannot tell: not checked on unseen samples"
        unusual = {"absent": "No bias found", "unclear": "Cannot tell whether the bias is smaller"}
        bias = unusual.get(self.bias, f"Bias {self.bias}")
        biology = (
            "cannot tell whether the biology is kept"
            if self.biology == "unclear"
            else f"biology {self.biology}"
        )
        return f"{bias}, {biology}" + (
            ", but some pairs look mislabelled" if self.doubts_pairs else ""
        )

    @property
    def advice(self) -> str:
        """What to do next, unless all is well."""
        if self.grade == "good":
            return ""
        step = next(
            (step for word, step in ADVICE.items() if word in (self.bias, self.biology)), ""
        )
        return step or "Check the specimen labels of the pairs that were set aside, and run again."


@dataclass(frozen=True)
class Verdict:
    by_domain: dict[str, DomainVerdict]
    remarks: tuple[str, ...] = ()

    @property
    def grade(self) -> Grade:
        return self._worst.grade if self.by_domain else "caution"

    @property
    def headline(self) -> str:
        """The worst domain's. It is named if others did better."""
        if not self.by_domain:
            return "Nothing was corrected"
        headline = self._worst.headline
        alike = [domain for domain, each in self.by_domain.items() if each.headline == headline]
        return (
            headline if len(alike) == len(self.by_domain) else f"{headline} in {listing(alike, 3)}"
        )

    @property
    def details(self) -> list[str]:
        """What each domain's verdict rests on."""
        if len(self.by_domain) == 1:
            return list(self._worst.details)
        return [f"{d}: {f.headline}. {' '.join(f.details)}" for d, f in self.by_domain.items()]

    @property
    def next_steps(self) -> list[str]:
        steps = dict.fromkeys(each.advice for each in self.by_domain.values() if each.advice)
        return [f"What to do next: {step}" for step in steps]

    @property
    def lines(self) -> list[str]:
        return [*self.details, *self.remarks, *self.next_steps]

    @property
    def _worst(self) -> DomainVerdict:
        ranks = {"absent": 0, "removed": 1}  # within a grade, the least that was achieved
        return max(
            self.by_domain.values(), key=lambda f: (GRADES.index(f.grade), ranks.get(f.bias, 2))
        )

    def __str__(self) -> str:
        return "\n".join([f"{self.headline}.", *self.lines])


def unchecked(reason: str, is_corrected: bool) -> DomainVerdict:
    return DomainVerdict("unchecked", "unchecked", (reason,), is_corrected)
