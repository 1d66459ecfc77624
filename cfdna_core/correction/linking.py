"""Correcting a domain by one offset: toward saved controls, or toward its corrected twins.

That needs no reference profiles, so it serves a domain that joins a saved model, and one whose
replicates were run on another protocol than the reference.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.lens import Lens
from ..data.oddities import wild_cells
from ..data.preparation import Preparation
from ..data.space import Space
from ..data.study import Correct, Study
from ..methods import sex_chromosomes
from ..methods.nmf.contrast import paired
from ..methods.nmf.filtering import anchored
from ..numerics.factors import robust_mean
from ..numerics.robust import median
from ..numerics.shrinkage import believed, pair_evidence


@dataclass(frozen=True, eq=False)
class Twins:
    """A domain's prepared profiles, and row by row their replicates after correction."""

    own: np.ndarray
    corrected: np.ndarray
    people: np.ndarray  # whose they are, as codes

    @classmethod
    def of(cls, study: Study, domain: str, others: Iterable[str], correct: Correct) -> Twins:
        table = study.tables[domain].to_numpy()
        rows, twins = np.empty(0, int), [table[:0]]
        for other in others:
            own, theirs = study.pairs(domain, other)
            if (is_new := ~np.isin(own, rows)).any():
                rows = np.append(rows, own[is_new])
                twins.append(correct(study.tables[other].iloc[theirs[is_new]], other).to_numpy())
        return cls(table[rows], np.vstack(twins), study.people[domain][rows])

    def views(self, lens: Lens, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both sides. A cell that either lacks gets the other pairs' medians."""
        gaps = np.isnan(self.own + self.corrected)
        sides = (np.where(gaps, np.nan, side) for side in (self.own, self.corrected))
        own, twins = (
            lens.view(lens.fill(side, np.where(np.isnan(median(side)), centre, median(side))))[0]
            for side in sides
        )
        return own, twins

    def sex_factors(self, preparation: Preparation) -> np.ndarray:
        columns, is_y = preparation.sex_bins, preparation.sex_chromosomes == "Y"
        pairs = np.nan_to_num(self.own[:, columns]), np.nan_to_num(self.corrected[:, columns])
        nobody, no_sexes = pairs[0][:0], np.empty(0, object)
        return sex_chromosomes.factors(is_y, pairs, (nobody, nobody), (no_sexes, no_sexes))


def offset_from_pairs(own: np.ndarray, twins: np.ndarray, space: Space) -> np.ndarray:
    """Their mean difference, less the share of it that their disagreement shows to be noise."""
    if space.kind.level == "sum":  # rare lengths are too few counts for a logarithm of each
        return np.log(anchored(paired(own, twins, space.floor), space.lengths, False).values)
    differences = space.to_centred_free(own) - space.to_centred_free(twins)
    differences = np.where(wild_cells(differences), median(differences), differences)
    return (1 - pair_evidence(differences, []).noise_share) * robust_mean(differences)[0]


def offset_from_controls(
    controls: np.ndarray, people: np.ndarray, target: np.ndarray, space: Space
) -> np.ndarray:
    """What is believed of the gap between the controls' mean profile and the `target`."""
    mean, wanted = space.to_centred_free(np.array([controls.mean(axis=0), target]))
    each = pd.DataFrame(space.to_centred_free(controls)).groupby(people).mean().to_numpy()
    return believed(mean - wanted, each - each.mean(axis=0), len(each) - 1, 1 / len(each))
