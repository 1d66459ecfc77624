"""The three answers that results open with, for the page, the report and the command.

The first two are the worst rows of the verdict, and the third reads the model's controls.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..data.matching import summarised_controls
from ..data.sheet import pregnancies
from ..errors import counted
from ..fitting.study_model import StudyModel
from ..model.calibration import has_copy_number
from ..model.verdict import BIAS, BIOLOGY, Verdict, interval_in_words
from ..numerics import TINY
from ..numerics.intervals import Estimate
from ..scoring.copy_number.panel import TYPICAL_TUMOUR, Panel
from ..scoring.copy_number.regions import SHOWS_Z, TRISOMIES, Z_LIMIT

IS_GONE = "Is the bias gone?"
IS_KEPT = "Is the biology kept?"
SMALLEST = "What is the smallest change that I can now see?"
CANNOT_TELL = "Cannot tell"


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
            Answer(IS_GONE, "There is only one domain, so there is no bias to remove."),
            _untouched(),
            _smallest_change(model, study.reference),
        ]
    found = [_worst_bias(model.verdict), _worst_biology(model.verdict), _least_sensitive(model)]
    return found if len(study.sources) > 1 else [replace(each, domain="") for each in found]


def _worst_bias(verdict: Verdict) -> Answer:
    row = verdict.by_domain[verdict.worst_bias]
    answer = Answer(IS_GONE, BIAS[row.bias].answer, domain=verdict.worst_bias)
    if row.bias == "absent":
        return replace(answer, figure="None found")
    if not row.is_corrected:
        return replace(answer, figure="0%", unit="removed", uncertainty="Left uncorrected", value=0)
    if left := sum(not x.is_corrected and x.bias != "absent" for x in verdict.by_domain.values()):
        others = f"Any bias is still in the {counted(left, 'domain')} left uncorrected."
        answer = replace(answer, sentence=f"{answer.sentence} {others}")
    return _with_share(answer, row.removed, "removed", row.confidence, row.bias == "unclear")


def _worst_biology(verdict: Verdict) -> Answer:
    if not verdict.corrected:
        return _untouched()
    row = verdict.by_domain[verdict.worst_biology]
    answer = Answer(IS_KEPT, BIOLOGY[row.biology].answer, domain=verdict.worst_biology)
    if row.biology == "unchecked":
        return replace(answer, sentence=f"{answer.sentence} {row.details[0]}")
    return _with_share(answer, row.kept, "kept", row.confidence, row.biology == "unclear")


def _untouched() -> Answer:
    return Answer(IS_KEPT, "Yes: no profile was changed.", "100%", "kept", value=1.0)


def _with_share(
    answer: Answer, figure: tuple[float, ...], unit: str, confidence: float, is_unclear: bool
) -> Answer:
    if not figure:
        return answer
    share = Estimate(*figure)
    interval = interval_in_words(share, "z.0%", confidence)
    if is_unclear:
        has_ends = interval and np.isfinite(share).all()
        return replace(answer, uncertainty=f"{interval} {unit}" if has_ends else interval)
    words = f"{share.value:z.0%}"
    return replace(answer, figure=words, unit=unit, uncertainty=interval, value=share.value)


def _least_sensitive(model: StudyModel) -> Answer:
    """Of the domains that the other answers are about."""
    domains = model.verdict.corrected or model.study.sources
    found = [replace(_smallest_change(model, domain), domain=domain) for domain in domains]
    return max(found, key=lambda each: np.nan_to_num(each.value, nan=np.inf))


def _smallest_change(model: StudyModel, domain: str) -> Answer:
    """Uncorrected, and against the reference's controls, the bias would add to their scatter."""
    calibration, panel = model.calibration, model.panel(domain)
    has_before = model.corrector.corrects(domain) and model.reference in calibration.centre
    own, theirs = (model.corrector.centres[each] for each in (domain, model.reference))
    if not has_copy_number(model.preparation):
        if domain not in calibration.spread:
            return _no_controls(domain)
        after, before = (_in_a_feature(model, domain, bias) for bias in (0, own - theirs))
    else:
        # The reference's panel stands in only for a domain that was brought to its level.
        owner = domain if domain in calibration.panels else model.reference
        if panel is None or (owner != domain and domain in model.uncorrected):
            return _no_controls(domain)
        rows = model.study.samples[domain]
        is_prenatal = len(pregnancies(rows, model.study.options.pregnancies)) > len(rows) / 2
        answer = _fetal_fraction if is_prenatal else _tumour_fraction
        bias = _bias_by_region(model.panel(model.reference) or panel, own, theirs)
        after, before = (answer(panel, owner, panel.usual_variance + x**2) for x in (0, bias))
    if not has_before or np.isnan(before.value):
        return after
    earlier = f"Before correction: about {before.figure}"
    return replace(after, uncertainty=". ".join(filter(None, [after.uncertainty, earlier])))


def _bias_by_region(panel: Panel, own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """How one typical profile differs from another, less what the panel takes for library bias."""
    ratios = panel.baseline.denoise(panel.grid.values(pd.DataFrame([own, theirs]))).ratios
    weights = panel.baseline.precision * np.isfinite(ratios).all(axis=0)
    total = panel.regions.over_bins(weights * np.nan_to_num(ratios[0] - ratios[1]))
    return total / np.maximum(panel.regions.over_bins(weights), TINY)


def _no_controls(domain: str) -> Answer:
    return Answer(
        SMALLEST, f"'{domain}' has too few controls to show how much healthy people vary."
    )


def _controls(model: StudyModel, domain: str) -> int:
    return model.screened.headcount(domain, summarised_controls(model.screened, domain))


def _tumour_fraction(panel: Panel, domain: str, variance: np.ndarray) -> Answer:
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


def _fetal_fraction(panel: Panel, domain: str, variance: np.ndarray) -> Answer:
    norms, regions = panel.norms, panel.regions
    copies_per_z = 2 * np.sqrt(variance)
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
        interval_in_words(least, ".1%"),
        least.value,
    )


def _in_a_feature(model: StudyModel, domain: str, bias: np.ndarray | float) -> Answer:
    """As a share of the feature's level, unless values can be negative and so have none."""
    calibration, kind = model.calibration, model.preparation.kind
    spread, centre = calibration.spread[domain], calibration.centre[domain]
    is_relative, varies = kind.link != "identity", spread > 0
    if not varies.any():
        return Answer(SMALLEST, f"The controls of '{domain}' do not vary at all.")
    spreads = np.hypot(spread, bias)[varies] / (centre[varies] if is_relative else 1)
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
        interval_in_words(least, form),
        least.value,
    )


def _shows_from(spread: float, freedom: float) -> Estimate:
    return Estimate.of_spread(spread**2, freedom).times(SHOWS_Z)
