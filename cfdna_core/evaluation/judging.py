"""Held-out scores in plain words. A claim is made only where its interval supports it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..data.space import Space
from ..errors import counted
from ..model.verdict import Bias, Biology, DomainVerdict
from .evidence import SHAPE_OVER_SIZE, Evidence, Survival, over_folds
from .metrics import scores_of
from .qq import is_too_similar

SAME_OFFSET = 0.1  # a change of under a tenth is not worth a word either way
MOSTLY_GONE = 0.5  # of the offset
STILL_SEPARABLE = 0.95  # in a tiny cohort even this AUC is "chance"
MOST_NOISE_ADDED = 1.2  # as much as losing 30% of the reads
LEAST_SPREAD_KEPT = 0.6  # of the narrower domain's: less, and people have been made alike
# How far a planted change's size may be off. A gain or a length shift has a true size, and 10%
# of it is ichorCNA's own error; other scores may rightly be rescaled with the protocol's spread.
TRUE_SIZE_TOLERANCE, SCORE_TOLERANCE = 0.1, 0.2
LEAST_KEPT = 2 / 3  # with less, finding the change takes over twice the reads
FEW_PEOPLE = 20  # under this, the test for bias misses an offset of a third of an SD
MIN_PAIRS = 5  # by chance, most of fewer can be further apart
TWINS_FOUND = 0.5  # under this share, nearness says more about the people than about the correction
WORTH_SAYING = 0.05  # a smaller distortion is rounding


def size_tolerance(kind: str) -> float:
    return TRUE_SIZE_TOLERANCE if kind in ("coverage", "lengths") else SCORE_TOLERANCE


def biology_of(evidence: Evidence, space: Space) -> Biology:
    """That of the planted change that fares worst, or of the noise if that is worse."""
    tolerance = size_tolerance(space.kind.name)
    noise = over_folds(evidence.folds["noise_added"])
    words = {_fate(each, tolerance) for each in evidence.survivals}
    if noise.value > MOST_NOISE_ADDED:
        words.add("lost" if noise.low > MOST_NOISE_ADDED else "unclear")
    order: tuple[Biology, ...] = ("lost", "distorted", "unclear", "kept")
    return next(word for word in order if word in words)


def _fate(survival: Survival, tolerance: float) -> Biology:
    kept, error = over_folds(survival.kept), over_folds(survival.error)
    if kept.high < LEAST_KEPT:
        return "lost"
    if (
        kept.high < 1 - tolerance
        or kept.low > 1 + tolerance
        or error.low > SHAPE_OVER_SIZE * tolerance
    ):
        return "distorted"
    is_within = 1 - tolerance <= kept.low and kept.high <= 1 + tolerance
    return "kept" if is_within and error.high <= SHAPE_OVER_SIZE * tolerance else "unclear"


def judge(evidence: Evidence, baseline: Evidence, differs: bool, space: Space) -> DomainVerdict:
    """`baseline` is the same folds without correction; `differs` is whether there was a bias."""
    bias, said = _bias_of(evidence, scores_of(evidence), differs)
    details: tuple[str, ...] = (said,)
    if not evidence.is_unchanged:
        details += (_biology_sentence(evidence), _evidence_sentence(evidence, baseline))
    verdict = DomainVerdict(bias, biology_of(evidence, space), details, not evidence.is_unchanged)
    if evidence.is_unchanged:
        return verdict
    return replace(
        verdict,
        removed=tuple(evidence.removed) if np.isfinite(evidence.removed.value) else (),
        kept=tuple(over_folds(evidence.worst.kept)),
    )


def _bias_of(evidence: Evidence, scores: dict[str, float], differs: bool) -> tuple[Bias, str]:
    left = evidence.offset_left
    if evidence.is_unchanged:
        if differs:
            return "unchanged", "The domains differ, and were left as they are."
        margin = (
            ", but few people give chance a wide margin" if evidence.people < FEW_PEOPLE else ""
        )
        return "absent", f"The domains differ no more than chance explains{margin}."
    is_flattened = over_folds(evidence.folds["spread_kept"]).high < LEAST_SPREAD_KEPT
    if is_flattened or is_too_similar(evidence.curves):
        return "over-corrected", "The corrected samples are more alike than real ones are."
    if not differs:
        said = "The domains differed no more than chance explains, so correcting only adds error."
        return "over-corrected", said
    if left.low > 1 + SAME_OFFSET and np.isfinite(left.value):
        return (
            "worse",
            f"The difference between the domains has grown to {left.value:.1f} times its size.",
        )
    further = evidence.pair_ratios > 1 + SAME_OFFSET
    if len(further) >= MIN_PAIRS and further.mean() > 0.5:
        return "worse", "Most replicate pairs are further apart than before."
    share, low, high = evidence.removed
    gone = (
        f"About {share:z.0%} of the average difference between the domains is gone "
        f"({low:z.0%} to {high:z.0%})"
    )
    telling = evidence.telling_offset_left
    if telling.low > 1 + SAME_OFFSET and np.isfinite(telling.value):
        return "reshaped", (
            f"{gone}. Away from the few ways in which people differ most, the difference has "
            f"grown to {telling.value:.1f} times its size."
        )
    # The surer measure may show that a clear fall is worth a word.
    if left.high < 1 and min(left.high, max(telling.high, left.value)) < 1 - SAME_OFFSET:
        at_chance = all(scores[name] <= limit for name, limit in evidence.chance.items())
        if at_chance and left.high < MOSTLY_GONE and scores["domain_auc"] < STILL_SEPARABLE:
            return "removed", f"{gone}."
        return "reduced" if left.value < MOSTLY_GONE else "slightly reduced", f"{gone}."
    if left.low >= 1 - SAME_OFFSET and left.high <= 1 + SAME_OFFSET:
        return "unchanged", "The difference between the domains is as large as before."
    return "unclear", "These samples cannot show whether the domains differ less than before."


def _biology_sentence(evidence: Evidence) -> str:
    own = [each for each in evidence.survivals if each.is_from_cases]
    shown = [max(own, key=lambda each: each.damage)] if own else []
    if not evidence.worst.is_from_cases:
        shown.append(evidence.worst)
    sentences = [_survival_sentence(each) for each in shown]
    if not own:
        sentences.append("No cases showed a signal to plant, so this rests on simulated changes.")
    if (noise := evidence.folds["noise_added"].mean()) > MOST_NOISE_ADDED:
        sentences.append(f"After correction, controls scatter {noise:.1f} times as much.")
    return " ".join(sentences)


def _survival_sentence(survival: Survival) -> str:
    what = (
        f"The {survival.name}, planted in controls,"
        if survival.is_from_cases
        else f"The hardest simulated change, a {survival.name},"
    )
    error = survival.error.mean()
    distortion = f", with a distortion of {error:.0%}" if error >= WORTH_SAYING else ""
    return f"{what} keeps {survival.kept.mean():.0%} of its size{distortion}."


def _evidence_sentence(evidence: Evidence, baseline: Evidence) -> str:
    if evidence.pairing is None or baseline.pairing is None:
        return (
            f"Indirect evidence only: samples of {evidence.people:,} people, each scored by a fit "
            "that never saw it. Replicate pairs would check the result directly."
        )
    checked = (
        f"Checked on {counted(evidence.pairs, 'replicate pair')}, each scored by a fit that never "
        f"saw it: twins lie {np.median(evidence.pair_ratios):.0%} as far apart as before"
    )
    after, before = evidence.pairing.found.mean(), baseline.pairing.found.mean()
    if after < TWINS_FOUND:
        return f"{checked}. These people are too alike for a sample to pick out its own twin."
    return f"{checked}, and {after:.0%} are each other's nearest profile (before: {before:.0%})."
