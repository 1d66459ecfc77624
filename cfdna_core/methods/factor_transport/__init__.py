"""Factor transport: remove an offset, and the few directions that vary more under this protocol.

corrected = x - offset - strengths(x) · loadings, in free coordinates.

1. Detail. Bins are replaced by the differences of neighbours, where a copy-number segment leaves
   only its two edges. Other features are used as they are; non-negative ones relative to their
   domain's mean, since a logarithm would magnify the noise of values near zero.
2. Components. The pooled, noise-scaled detail gives up to `factors` principal components above the
   Marchenko-Pastur edge. For bins, a sample's scores on them minimise a Cauchy loss, which passes
   over the edges.
3. Directions. The generalised eigenvectors of the two domains' score covariances give variance
   ratios λ. Those are kept whose λ exceeds the 97th percentile of the largest under relabelling.
   Directions that vary *less* are never amplified: that improves mixing and harms tumours. For each
   that is kept, the model saves only the direction that reads it and the one along which it shows.
4. Loadings. The profiles are regressed on the kept strengths, and the loadings multiplied by 1 −
   λ^−½, which is the Gaussian transport map. Where at least half the samples are paired, the paired
   differences are regressed instead. Off bins, strengths are clipped at 2 SD, so that what lies
   beyond the controls' range is left alone.
5. Scale. Off bins and lengths, each feature's spread is matched, with the log ratios drawn to their
   mean by empirical Bayes. That mean counts only beyond three standard errors.
6. Offset. Without pairs, it is the posterior mean of the gap between the controls, under a prior of
   a little bias in every feature and, rarely, a step along a direction in which people differ. A
   gap that chance explains is thus left alone, and the verdict says how much. With three pairs or
   more, it is their mean difference, mixed with the unpaired estimate direction by direction, by
   inverse variance and as far as they agree. One or two pairs give their mean difference, less its
   share of noise; the controls, if there are enough, correct what that leaves.

Means and regressions weight each sample by a Student t with 4 degrees of freedom, so an odd library
or a hidden tumour counts for little.
"""

from __future__ import annotations

import numpy as np

from ... import progress
from ...errors import listing
from ...numerics import TINY
from ...numerics.factors import excess_directions, factor_model, robust_fit, robust_mean
from ...numerics.influence import MIN_PEOPLE, drawn, headcount
from ...numerics.robust import at_least_typical
from ...numerics.shrinkage import believed
from ...parameters import Parameter, Settings
from ..base import Arrays, Candidate, Diagnostic, Fitted, Method, Space, Training, Variant
from .few_pairs import few_pairs_offset
from .moments import MOST_FOR_DIRECTIONS, pooled_offset, shrunken_scale, within_domains
from .strengths import strengths

CONTROL_RANGE_IN_SDS = 2.0  # holds 95% of Gaussian controls
UNLIMITED_SDS = 100.0  # no library gets this far, and the saved limit stays finite
MIN_FOR_DIRECTIONS = 6  # per side; relabelling cannot show an excess of variance in many fewer
MIN_FOR_SCALE = 10  # per side; the SD of ten samples is still uncertain by a quarter
WORTH_A_REMARK = 0.1  # of the gap: less changes nothing that a user would do


def fit(training: Training, settings: Settings) -> Fitted:
    corrections, remarks = {}, []
    for domain in progress.steps(training.matches, "Fitting factor transport"):
        is_few = min(map(headcount, training.people(domain))) < MIN_PEOPLE
        has_pairs = len(training.matches[domain].paired_source) > 0
        fit_domain = _from_few_pairs if is_few and has_pairs else _fit_domain
        corrections[domain], remark = fit_domain(training, domain, settings)
        remarks += [remark] if remark else []
    directions = {domain: len(arrays["loadings"]) for domain, arrays in corrections.items()}
    return Fitted(corrections, diagnostics={"directions": directions}, remarks=tuple(remarks))


def apply(arrays: Arrays, values: np.ndarray, space: Space) -> np.ndarray:
    free = _coordinates(values, arrays["level"], arrays["reference_level"], space)
    moved = (free - _varying_bias(arrays, free, space)) * arrays["slope"] + arrays["intercept"]
    if _is_relative(space):
        return moved * arrays["reference_level"]
    return space.kind.shift(values, moved - free)


def _about_fit(fitted: Fitted) -> str:
    varying = [d for d, arrays in fitted.corrections.items() if len(arrays.get("loadings", ()))]
    if not varying:
        return ""
    return (
        f"In {listing(varying, len(varying))}, it also shrank the directions that vary more than "
        "in the reference."
    )


def _is_relative(space: Space) -> bool:
    """Unordered non-negative features can lie near zero, where a logarithm magnifies their noise.
    They are measured against their domain's mean, which removes a constant factor just as well."""
    return space.kind.link == "log" and space.kind.name != "coverage" and not space.is_ordered


def _coordinates(
    values: np.ndarray, level: np.ndarray, reference_level: np.ndarray, space: Space
) -> np.ndarray:
    if _is_relative(space):
        relative = values / level
        if space.kind.level:
            relative /= np.maximum(relative @ reference_level, 1e-12)[:, None]
        return relative
    return space.to_centred_free(values)


def _level_offset(
    level: np.ndarray, reference_level: np.ndarray, space: Space
) -> np.ndarray | float:
    """What relative coordinates have already taken out of the offset."""
    if not _is_relative(space):
        return 0.0
    ratio = np.log(level / reference_level)
    return ratio - np.average(ratio, weights=reference_level) if space.kind.level else ratio


def _varying_bias(arrays: Arrays, free: np.ndarray, space: Space) -> np.ndarray | float:
    if not len(arrays["loadings"]):
        return 0.0
    return _bias_strengths(arrays, free, space) @ arrays["loadings"]


def _bias_strengths(arrays: Arrays, free: np.ndarray, space: Space) -> np.ndarray:
    standardised = (space.detail(free) - arrays["centre"]) / arrays["scale"]
    found = strengths(standardised, arrays["directions"], space) @ arrays["combinations"]
    return found.clip(-arrays["limit"], arrays["limit"])


def _from_few_pairs(training: Training, domain: str, settings: Settings) -> tuple[Arrays, str]:
    offset, remark = few_pairs_offset(training, domain)
    ones = np.ones(len(offset))
    nothing = {"level": ones, "reference_level": ones, "loadings": np.empty((0, 0))}
    nothing |= {"slope": ones, "intercept": np.zeros(len(offset))}
    return _shifted(nothing, -offset, training.space), remark


def _shifted(arrays: Arrays, change: np.ndarray, space: Space) -> Arrays:
    """The same correction, followed by this change in free values."""
    if _is_relative(space):
        return arrays | {name: arrays[name] * np.exp(change) for name in ("slope", "intercept")}
    return arrays | {"intercept": arrays["intercept"] + change}


def _fit_domain(training: Training, domain: str, settings: Settings) -> tuple[Arrays, str]:
    space, match = training.space, training.matches[domain]
    comparable = training.comparable(domain)
    level = reference_level = np.ones(len(space.floor))
    if _is_relative(space):  # other coordinates do not need the mean profiles, so none is saved
        level, reference_level = (np.maximum(rows.mean(axis=0), space.floor) for rows in comparable)

    def in_coordinates(sides: tuple[np.ndarray, np.ndarray]) -> list[np.ndarray]:
        levels = level, reference_level
        return [_coordinates(rows, own, reference_level, space) for rows, own in zip(sides, levels)]

    source, reference = in_coordinates(comparable)
    paired_source, paired_reference = in_coordinates(training.replicates(domain))
    fewest = min(len(source), len(reference))
    arrays = {"level": level, "reference_level": reference_level, "loadings": np.empty((0, 0))}
    if settings["factors"] and fewest >= MIN_FOR_DIRECTIONS:
        rng = np.random.default_rng(training.seed)
        found, ratios = _find_directions(
            (source, reference), training.people(domain)[0], space, settings["factors"], rng
        )
        scores = _bias_strengths(found, source, space)
        coefficients = len(ratios) + 1
        if len(paired_source) >= max(len(source) / 2, 2 * coefficients):
            differences = paired_source - paired_reference
            design = _bias_strengths(found, paired_source, space)
            loadings = robust_fit(design, differences)[0][1:]
        else:
            # The Gaussian transport map divides a direction by the root of its variance ratio.
            loadings = robust_fit(scores, source)[0][1:] * (1 - ratios**-0.5)[:, None]
        arrays |= found | {"loadings": loadings}
        source = source - scores @ loadings

    slope = np.ones(source.shape[1])
    if _rescales(settings["rescale"], space) and fewest >= MIN_FOR_SCALE:
        slope = shrunken_scale(source, reference)
    arrays["slope"] = slope
    if len(paired_source) >= MIN_PEOPLE:
        paired_source = (paired_source - _varying_bias(arrays, paired_source, space)) * slope
        offset = pooled_offset(
            paired_source - paired_reference,
            source[~np.isin(match.source, match.paired_source)] * slope,
            reference[~np.isin(match.reference, match.paired_reference)],
        )
        return arrays | {"intercept": -offset}, ""

    centre, target = robust_mean(source)[0], robust_mean(reference)[0]
    arrays["intercept"] = target - centre * slope
    gap = centre - target + _level_offset(level, reference_level, space)
    chance, remark = _chance_part(gap, [source, reference], training, domain)
    return _shifted(arrays, chance, space), remark


def _chance_part(
    gap: np.ndarray, sides: list[np.ndarray], training: Training, domain: str
) -> tuple[np.ndarray, str]:
    """What of the gap between unpaired controls is down to who they were. It stays uncorrected."""
    unexplained = gap
    if len(training.matches[domain].paired_source):  # one or two, which know nothing of chance
        unexplained = gap - few_pairs_offset(training, domain)[0]
    within = within_domains(sides, training.people(domain))
    error = training.offset_error(domain)
    chance = unexplained - believed(unexplained, within, len(within) - len(sides), error)
    scale = at_least_typical(within.std(axis=0))
    share = float(np.linalg.norm(chance / scale) / (np.linalg.norm(gap / scale) + TINY))
    remark = (
        f"About {min(share, 1):.0%} of the difference between '{domain}' and the reference "
        "was left alone, since groups of this size differ that much by chance. Replicate pairs or "
        "more controls would settle it."
    )
    return chance, remark if share > WORTH_A_REMARK else ""


def _find_directions(
    sides: tuple[np.ndarray, np.ndarray],
    people: np.ndarray,
    space: Space,
    most: int,
    rng: np.random.Generator,
) -> tuple[Arrays, np.ndarray]:
    """How to measure the bias's strengths, and the variance ratio of each."""
    chosen = [drawn(len(rows), MOST_FOR_DIRECTIONS, rng) for rows in sides]
    details = [space.detail(rows[some]) for rows, some in zip(sides, chosen)]
    (centre, weights), (target, target_weights) = map(robust_mean, details)
    centred = np.vstack([details[0] - centre, details[1] - target])
    scale, directions, noise = factor_model(centred, most)
    scores = strengths(centred / scale, directions, space)
    is_source = np.arange(len(scores)) < len(details[0])
    combinations, ratios = excess_directions(
        scores, np.append(weights, target_weights), is_source, people[chosen[0]], noise, rng
    )
    # All the components together would span much of each person. What is saved spans only how the
    # bias is read and how it shows.
    patterns = scores[is_source].T @ scores[is_source] @ combinations
    basis = np.linalg.qr(np.hstack([combinations, patterns]))[0]
    directions, combinations = basis.T @ directions, basis.T @ combinations
    # Only bins tell a tumour from a strong bias. Elsewhere, whatever lies beyond the controls'
    # range may be disease, and is left alone.
    limit = np.sqrt(ratios) * (UNLIMITED_SDS if space.is_ordered else CONTROL_RANGE_IN_SDS)
    found = {"centre": centre, "scale": scale, "directions": directions, "limit": limit}
    return found | {"combinations": combinations}, ratios


def _rescales(choice: str, space: Space) -> bool:
    if choice == "auto":
        return space.kind.name not in ("coverage", "lengths") and not space.is_ordered
    return choice == "yes"


FACTOR_TRANSPORT = Method(
    name="factor_transport",
    title="Factor transport",
    default=Variant("Factor transport, cfDNA Bridge's own method, removes a domain's offset."),
    about_fit=_about_fit,
    summary="Remove the protocol's offset and its few variable directions, and leave the rest, "
    "tumour signal included, alone. Uses replicate pairs where there are any.",
    fit=fit,
    apply=apply,
    uses_few_pairs=True,
    candidates=(
        Candidate(30, suits=lambda space: space.lengths is None),
        Candidate(
            40,
            {"rescale": "no"},
            "without rescaling",
            suits=lambda space: space.lengths is None and _rescales("auto", space),
        ),
        Candidate(
            50, {"factors": 0, "rescale": "no"}, "with the offset only", is_safe_untried=True
        ),
    ),
    diagnostics=(
        Diagnostic(
            "directions",
            "Directions of variable bias",
            "How many patterns vary more from library to library than in the reference.",
        ),
    ),
    parameters=(
        Parameter(
            "factors",
            int,
            12,
            "The most principal components searched for variable bias; 0 removes only the offset.",
            0,
            50,
            advanced=False,
        ),
        Parameter(
            "rescale",
            str,
            "auto",
            "Also match each feature's spread. Auto does so except for bins and lengths, where "
            "it would rescale a tumour.",
            choices=("auto", "yes", "no"),
        ),
    ),
)
