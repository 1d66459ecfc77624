"""An offset from one or two replicate pairs, as far as they can be trusted."""

from __future__ import annotations

import numpy as np

from ...errors import counted
from ...numerics.robust import MAD_PER_SD
from ...numerics.shrinkage import pair_evidence
from ..base import Training

MOST_IN_SDS = 8.0  # of the features' offsets: with no third pair to outvote it, more is a typo


def few_pairs_offset(training: Training, domain: str) -> tuple[np.ndarray, str]:
    """The offset in free values, and how far to trust it."""
    to_free = training.space.to_centred_free
    source, reference = map(to_free, training.replicates(domain))
    differences = source - reference
    deviations = np.abs(differences - np.median(differences))
    reach = MOST_IN_SDS * np.median(deviations) / MAD_PER_SD
    differences = np.where(deviations > reach, 0, differences)
    cohorts = (training.cohorts[name] for name in (domain, training.reference))
    others = [to_free(each.values[each.is_control]) for each in cohorts]
    noise = pair_evidence(differences, others).noise_share
    remark = (
        f"'{domain}' is corrected from {counted(len(differences), 'replicate pair')}. Their noise "
        f"leaves about {np.sqrt(noise):.0%} of the bias, and whatever is peculiar to those "
        "libraries is taken for the protocol. With 8 pairs the result could be checked."
    )
    return (1 - noise) * differences.mean(axis=0), remark
