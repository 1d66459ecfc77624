"""The three answers that results open with, for the page, the report and the command.

They read what the check and the calibration have already measured, and score no sample.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..data.matching import summarised_controls
from ..data.sheet import pregnancies
from ..evaluation.evidence import VERDICT_CONFIDENCE
from ..fitting.study_model import StudyModel
from ..model.calibration import has_copy_number
from ..model.verdict import Bias, Biology
from ..numerics.intervals import CONFIDENCE, Estimate
from ..scoring.copy_number.panel import TYPICAL_TUMOUR, Panel
from ..scoring.copy_number.regions import SHOWS_Z, TRISOMIES, Z_LIMIT

BIAS = "Is the bias gone?"
BIOLOGY = "Is the biology kept?"
SMALLEST = "What is the smallest change that I can now see?"
CANNOT_TELL = "Cannot tell"

# Each runs from the best outcome to the worst.
BIAS_WORDS: dict[Bias, str] = {
    "absent": "There was none to remove: the domains differ no more than chance explains.",
    "removed": "Yes: what is left of the difference between the domains is within chance.",
    "reduced": "It is smaller, but a trace is left that may still tell the domains apart.",
    "unclear": "These samples cannot show whether the difference between the domains is smaller.",
    "unchecked": "There are too few comparable samples to check this on people the fit never saw.",
    "unchanged": "No: the domains differ as much as before.",
    "over-corrected": "It is over-corrected: more was taken out than the protocol put in.",
    "worse": "No: the correction moved the domains further apart.",
}
BIOLOGY_WORDS: dict[Biology, str] = {
    "kept": "Yes: a known change, planted in healthy samples, comes through the correction.",
    "unclear": "These samples cannot show whether a planted change comes through intact.",
    "unchecked": "This could not be checked, so a real signal may have gone with the bias.",
    "distorted": "Not quite: the correction alters the size or the shape of a planted change.",
    "lost": "No: the correction shrinks a planted change, or buries it in noise.",
}
OVERRIDDEN = "The check for confounding was overridden, so disease may have been removed as bias."


@dataclass(frozen=True)
class Answer:
    """It reads "`figure` `unit` (`uncertainty`). `sentence`". Without a number, `value` is NaN."""

    question: str
    sentence: str
    figure: str = CANNOT_TELL
    unit: str = ""
    uncertainty: str = ""
    value: float = np.nan
    domain: str = ""  # the worst, where there are several

    @property
    def small_print(self) -> str:
        worst = f"Worst domain: {self.domain}" if self.domain else ""
        return ". ".join(filter(None, [self.uncertainty, worst]))

    def __str__(self) -> str:
        small_print = f" ({self.small_print})" if self.small_print else ""
        said = f"{self.figure} {self.unit}".strip()
        return f"{self.question} {said}{small_print}. {self.sentence}"


def answers(model: StudyModel) -> list[Answer]:
    study = model.study
    if not study.sources:
        return [
            Answer(BIAS, "There is only one domain, so there is no bias to remove."),
            _untouched(),
            _smallest_change(model, study.reference),
        ]
    found = [_worst_bias(model), _worst_biology(model), _least_sensitive(model)]
    return found if len(study.sources) > 1 else [replace(each, domain="") for each in found]


def _worst_bias(model: StudyModel) -> Answer:
    verdicts = model.verdict.by_domain
    removed = {domain: _held_out(model, domain, "bias_removed") for domain in verdicts}
    domain = max(
        verdicts, key=lambda d: (list(BIAS_WORDS).index(verdicts[d].bias), -removed[d].value)
    )
    word = verdicts[domain].bias
    answer = Answer(BIAS, BIAS_WORDS[word], domain=domain)
    if word == "absent":
        return replace(answer, figure="None found")
    if not verdicts[domain].is_corrected:
        return replace(answer, figure="0%", unit="removed", uncertainty="Left uncorrected", value=0)
    return _with_share(answer, removed[domain], "removed")


def _worst_biology(model: StudyModel) -> Answer:
    verdicts = {d: each for d, each in model.verdict.by_domain.items() if each.is_corrected}
    if not verdicts:
        return _untouched()
    kept = {domain: _held_out(model, domain, "signal_kept") for domain in verdicts}
    domain = max(
        verdicts,
        key=lambda d: (list(BIOLOGY_WORDS).index(verdicts[d].biology), abs(kept[d].value - 1)),
    )
    word = verdicts[domain].biology
    answer = Answer(BIOLOGY, BIOLOGY_WORDS[word], domain=domain)
    if word == "unchecked" and not np.isnan(kept[domain].value):
        # A planted change survives any offset, so its share would falsely reassure.
        return replace(answer, sentence=OVERRIDDEN)
    return _with_share(answer, kept[domain], "kept")


def _untouched() -> Answer:
    return Answer(BIOLOGY, "Yes: no profile was changed.", "100%", "kept", value=1.0)


def _held_out(model: StudyModel, domain: str, score: str) -> Estimate:
    scores = model.check.scores
    if scores.empty or domain not in scores["domain"].to_numpy():
        return Estimate()
    row = scores.set_index(["domain", "stage"]).loc[domain, "after"]
    return Estimate(row[score], row[f"{score}_low"], row[f"{score}_high"])


def _with_share(answer: Answer, share: Estimate, unit: str) -> Answer:
    if np.isnan(share.value):
        return answer
    interval = _interval(share, "z.0%", VERDICT_CONFIDENCE)
    figure = f"{share.value:z.0%}"
    return replace(answer, figure=figure, unit=unit, uncertainty=interval, value=share.value)


def _interval(estimate: Estimate, form: str, confidence: float) -> str:
    if not np.isfinite([estimate.low, estimate.high]).all():
        return "Too uncertain for an interval"
    low, high = format(estimate.low, form), format(estimate.high, form)
    ends = f"{low} to {high}" if low != high else f"{low} at both ends"
    return f"{confidence:.0%} interval: {ends}"


def _least_sensitive(model: StudyModel) -> Answer:
    found = [replace(_smallest_change(model, d), domain=d) for d in model.study.sources]
    return max(found, key=lambda each: np.nan_to_num(each.value, nan=np.inf))


def _smallest_change(model: StudyModel, domain: str) -> Answer:
    calibration, panel = model.calibration, model.panel(domain)
    if not has_copy_number(model.preparation):
        return (
            _in_a_feature(model, domain) if domain in calibration.spread else _no_controls(domain)
        )
    # The reference's panel stands in only for a domain that was brought to its level.
    owner = domain if domain in calibration.panels else model.reference
    if panel is None or (owner != domain and domain in model.uncorrected):
        return _no_controls(domain)
    rows = model.study.samples[domain]
    if len(pregnancies(rows, model.study.options.pregnancies)) > len(rows) / 2:
        return _fetal_fraction(panel, owner)
    return _tumour_fraction(panel, owner)


def _no_controls(domain: str) -> Answer:
    return Answer(
        SMALLEST, f"'{domain}' has too few controls to show how much healthy people vary."
    )


def _controls(model: StudyModel, domain: str) -> int:
    return model.screened.headcount(domain, summarised_controls(model.screened, domain))


def _tumour_fraction(panel: Panel, domain: str) -> Answer:
    variance = panel.usual_variance
    limit = float(panel.detection_limit(variance))
    return Answer(
        SMALLEST,
        f"The detection limit at the usual depth of '{domain}': from here, {TYPICAL_TUMOUR} is "
        "found 95% of the time. Each library has its own.",
        f"{limit:.1%}",
        "tumour fraction",
        f"Calling threshold: {panel.calling_threshold(variance):.1%}",
        limit,
    )


def _fetal_fraction(panel: Panel, domain: str) -> Answer:
    norms, regions = panel.norms, panel.regions
    copies_per_z = 2 * np.sqrt(panel.usual_variance)
    screened = np.flatnonzero(np.isin(regions.names, TRISOMIES) & np.isfinite(copies_per_z))
    if not screened.size:
        return Answer(SMALLEST, "These profiles lack chromosomes 13, 18 and 21.")
    least = _shows_from(copies_per_z[screened].max(), norms.controls - 1)
    return Answer(
        SMALLEST,
        f"The detection limit at the usual depth of '{domain}': from here, a trisomy 13, 18 or 21 "
        "is found 95% of the time.",
        f"{least.value:.1%}",
        "fetal fraction",
        _interval(least, ".1%", CONFIDENCE),
        least.value,
    )


def _in_a_feature(model: StudyModel, domain: str) -> Answer:
    """As a share of the feature's level, unless values can be negative and so have none."""
    calibration, kind = model.calibration, model.preparation.kind
    spread, centre = calibration.spread[domain], calibration.centre[domain]
    is_relative, varies = kind.link != "identity", spread > 0
    if not varies.any():
        return Answer(SMALLEST, f"The controls of '{domain}' do not vary at all.")
    spreads = spread[varies] / (centre[varies] if is_relative else 1)
    # Most lengths of a histogram are rare and noisy, so each counts by its fragments.
    weights = centre[varies] if kind.level == "sum" else None
    typical = np.quantile(spreads, 0.5, weights=weights, method="inverted_cdf")
    least = _shows_from(float(typical), _controls(model, domain) - 1)
    form = ".1%" if is_relative else ".3g"
    feature = {"lengths": "length", "motifs": "motif"}.get(kind.name, "feature")
    return Answer(
        SMALLEST,
        f"A change this large in one typical {feature} stands out from the controls of '{domain}' "
        f"(|z| > {Z_LIMIT:g}) 95% of the time.",
        f"{least.value:{form}}",
        "change" if is_relative else "in the table's units",
        _interval(least, form, CONFIDENCE),
        least.value,
    )


def _shows_from(spread: float, freedom: float) -> Estimate:
    return Estimate.of_spread(spread**2, freedom).times(SHOWS_Z)
