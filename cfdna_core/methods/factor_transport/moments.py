"""The offset and the scale that remain once the variable directions are removed."""

from __future__ import annotations

import numpy as np

from ...factors import factor_model, robust_mean
from ...robust import at_least_typical


def pooled_offset(differences: np.ndarray, source: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The offset from replicate pairs, helped by unpaired controls as far as the two agree.

    People cancel out of paired differences, so pairs win along the directions in which people
    differ; many unpaired controls can still average away more of the counting noise.
    """
    paired, _ = robust_mean(differences)
    if min(len(source), len(reference)) < 3:
        return paired
    (own, _), (theirs, _) = robust_mean(source), robust_mean(reference)
    scale, directions, _ = factor_model(np.vstack([source - own, reference - theirs]), 10)
    gap = (own - theirs - paired) / scale

    def energies(rows: np.ndarray) -> np.ndarray:
        """Mean squares along each direction, and lastly in all that is left."""
        along = ((rows @ directions.T) ** 2).mean(axis=0)
        return np.append(along, (rows**2).sum(axis=1).mean() - along.sum())

    def error(rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
        return energies((rows - centre) / scale) / (len(rows) - 1)

    paired_error = error(differences, paired)
    expected = paired_error + error(source, own) + error(reference, theirs)
    trust = paired_error / np.maximum(np.maximum(expected, energies(gap[None])), 1e-300)
    along = directions @ gap
    return paired + scale * (trust[-1] * gap + ((trust[:-1] - trust[-1]) * along) @ directions)


def shrunken_scale(source: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Ratios of the reference's spread to the source's, drawn to their mean by empirical Bayes."""
    variances = []
    for rows in (source, reference):
        centre, weights = robust_mean(rows)
        variances.append(at_least_typical(weights @ (rows - centre) ** 2 / (len(rows) - 1), 1e-6))
    log_ratio = np.log(variances[1] / variances[0]) / 2
    chance = 0.5 / (len(source) - 1) + 0.5 / (len(reference) - 1)
    real_share = max(0.0, 1 - chance / max(log_ratio.var(), 1e-12))
    return np.exp(log_ratio.mean() + real_share * (log_ratio - log_ratio.mean()))
