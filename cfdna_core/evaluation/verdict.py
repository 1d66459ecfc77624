"""Held-out scores in plain words."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..data.space import Space
from ..errors import counted
from . import planting
from .scores import scores_of
from .trial import Evidence

Grade = Literal["good", "caution", "bad"]
GRADES: tuple[Grade, ...] = ("good", "caution", "bad")
MOST_NOISE_ADDED = 1.2
LEAST_SPREAD_KEPT = 0.6
STILL_SEPARABLE = 0.95  # in a tiny cohort even this AUC is "chance"


@dataclass(frozen=True)
class Finding:
    """The verdict on one domain."""

    bias: Literal["removed", "reduced", "unchanged", "over-corrected", "absent", "unchecked"]
    biology: Literal["kept", "distorted", "lost", "unchecked"]
    details: tuple[str, ...]
    is_corrected: bool = True

    @property
    def grade(self) -> Grade:
        if self.biology == "lost" or self.bias == "over-corrected":
            return "bad"
        fine = self.biology == "kept" and self.bias in ("removed", "reduced", "absent")
        return "good" if fine else "caution"

    @property
    def headline(self) -> str:
        if not self.is_corrected:
            why = {"absent": "No bias found: left", "unchanged": "Bias unchanged: left"}
            return f"{why.get(self.bias, 'Left')} uncorrected"
        if self.bias == "unchecked":
            return "Not checked on unseen samples"
        bias = "No bias found" if self.bias == "absent" else f"Bias {self.bias}"
        return f"{bias}, biology {self.biology}"


@dataclass(frozen=True)
class Verdict:
    findings: dict[str, Finding]  # by domain
    remarks: tuple[str, ...] = ()

    @property
    def grade(self) -> Grade:
        grades = (finding.grade for finding in self.findings.values())
        return max(grades, key=GRADES.index, default="caution")

    @property
    def headline(self) -> str:
        counts = Counter(finding.headline for finding in self.findings.values())
        if len(counts) > 1:
            return "; ".join(
                f"{counted(n, 'domain')}: {text.lower().replace(':', ',')}"
                for text, n in counts.items()
            )
        return next(iter(counts), "Nothing was corrected")

    @property
    def lines(self) -> list[str]:
        if len(self.findings) == 1:
            return [*next(iter(self.findings.values())).details, *self.remarks]
        each = (
            f"{domain}: {f.headline}. {' '.join(f.details)}" for domain, f in self.findings.items()
        )
        return [*each, *self.remarks]

    def __str__(self) -> str:
        return "\n".join([f"{self.headline}.", *self.lines])


def biology_of(evidence: Evidence, space: Space) -> Literal["kept", "distorted", "lost"]:
    folds = evidence.folds.mean()
    # A gain or a length shift has a true size; other scores may rightly be rescaled a little.
    tolerance = 0.1 if space.kind.name in ("coverage", "lengths") else 0.2
    if folds["signal_kept"] < 0.6 or folds["noise_added"] > MOST_NOISE_ADDED:
        return "lost"
    faithful = abs(folds["signal_kept"] - 1) <= tolerance and folds["signal_error"] <= 3 * tolerance
    return "kept" if faithful else "distorted"


def unchecked(reason: str, is_corrected: bool) -> Finding:
    return Finding("unchecked", "unchecked", (reason,), is_corrected)


def judge(evidence: Evidence, baseline: Evidence, differs: bool, space: Space) -> Finding:
    """`baseline` is the same folds without correction; `differs` is whether there was a bias."""
    after, before, folds = scores_of(evidence), scores_of(baseline), evidence.folds.mean()
    removed, left_alone = after["bias_removed"], after["bias_removed"] == 0
    at_chance = all(after[name] <= limit for name, limit in evidence.chance.items())
    flattened = folds["spread_kept"] < LEAST_SPREAD_KEPT
    too_similar = evidence.qq is not None and evidence.qq.is_too_similar and not left_alone

    bias: Literal["removed", "reduced", "unchanged", "over-corrected", "absent"]
    if flattened or too_similar:
        bias, said = "over-corrected", "The corrected samples are more alike than real ones are."
    elif not differs and left_alone:
        bias, said = "absent", "The domains differ no more than chance explains"
        said += ", but few people give chance a wide margin." if evidence.people < 20 else "."
    elif not differs:
        bias = "over-corrected"
        said = "The domains differed no more than chance explains, so correcting only adds error."
    elif not removed > max(0.1, np.nan_to_num(after["bias_removed_se"])):
        bias, said = "unchanged", "The offset between the domains is not clearly smaller."
    elif removed < 0.5 and after["domain_auc"] >= before["domain_auc"] and not at_chance:
        bias, said = "unchanged", "The offset is a little smaller, but the domains mix no better."
    else:
        bias = (
            "removed"
            if at_chance and removed > 0.5 and after["domain_auc"] < STILL_SEPARABLE
            else "reduced"
        )
        share = "Over 99%" if removed > 0.99 else f"About {removed:.0%}"
        said = f"{share} of the offset between the domains is gone."
    details = [
        f"{said} A classifier tells them apart with AUC {after['domain_auc']:.2f}"
        + ("." if left_alone else _compared_with(before["domain_auc"], after["domain_auc_chance"])),
        _biology_sentence(after, before, folds["noise_added"], space),
        _evidence_sentence(evidence, after, before),
    ]
    return Finding(bias, biology_of(evidence, space), tuple(details), not left_alone)


def _compared_with(before: float, chance: float) -> str:
    flawless = f"; with this many samples, a flawless method scores up to {chance:.2f} by chance"
    return f" (before: {before:.2f}{flawless if np.isfinite(chance) else ''})."


def _biology_sentence(
    after: dict[str, float], before: dict[str, float], noise_added: float, space: Space
) -> str:
    text = f"A planted {planting.description(space)} keeps {after['signal_kept']:.0%} of its size"
    distortion = after["signal_error"]
    text += f", with a distortion of {distortion:.0%}." if distortion >= 0.05 else "."
    if noise_added > MOST_NOISE_ADDED:
        text += f" The correction adds noise: controls scatter {noise_added:.1f} times as much."
    if np.isfinite(after["case_auc"]):
        text += (
            f" Cases are told from controls with AUC {after['case_auc']:.2f} "
            f"(before: {before['case_auc']:.2f})."
        )
    return text


def _evidence_sentence(
    evidence: Evidence, after: dict[str, float], before: dict[str, float]
) -> str:
    if evidence.pairing is None:
        return (
            f"Indirect evidence only: samples of {evidence.people:,} people, each scored by a fit "
            "that never saw it. Replicate pairs would check the result directly."
        )
    return (
        f"Checked on {counted(evidence.pairs, 'replicate pair')}, each scored by a fit that never "
        f"saw it: {after['pairing_accuracy']:.0%} find their twin (before: "
        f"{before['pairing_accuracy']:.0%}), R² {after['pair_r2']:.2f} (before: "
        f"{before['pair_r2']:.2f})."
    )
