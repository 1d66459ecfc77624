from itertools import product

import numpy as np
import pandas as pd
import pytest

from cfdna_core.data.features import Features
from cfdna_core.scoring.copy_number.baseline import Baseline, Denoised
from cfdna_core.scoring.copy_number.bins import GenomeBins
from cfdna_core.scoring.copy_number.segments import PENALTY, segment


def segmented(ratios, noise):
    """One arm: the long one of chromosome 2."""
    starts = 100_000_000 + 20_000 * np.arange(len(ratios))
    grid = GenomeBins(Features(pd.Index([f"chr2:{x + 1}-{x + 20_000}" for x in starts])), "hg19")
    block = Denoised(ratios[None], np.array([noise]), np.empty((1, 0)), np.zeros(1))
    return segment(block, Baseline.flat(grid))


@pytest.mark.parametrize("seed", range(10))
def test_the_cuts_are_the_best_of_all_possible(seed):
    rng = np.random.default_rng(seed)
    ratios = 1 + rng.choice([-0.04, 0, 0.03], 4).repeat(3) + rng.normal(0, 0.01, 12)

    def cost(cuts):
        pieces = np.split(2 * np.sqrt(ratios) / 0.01, cuts)
        return sum(len(x) * x.var() for x in pieces) + PENALTY * np.log(12) * len(cuts)

    best = min((np.flatnonzero(x) + 1 for x in product((0, 1), repeat=11)), key=cost)
    assert segmented(ratios, 0.01).first[1:].tolist() == best.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_among_thousands_of_bins_short_and_long_changes_keep_their_edges(seed):
    truth = np.ones(5000)
    truth[700], truth[701:704], truth[2000:3500], truth[2500:2520] = 3, 0.4, 1.1, 1.5
    ratios = truth + np.random.default_rng(seed).normal(0, 0.05, 5000) * np.sqrt(truth)
    ratios[4000:4200] = np.nan
    found = segmented(ratios, 0.05)
    np.testing.assert_allclose(found.first, [0, 700, 701, 704, 2000, 2500, 2520, 3500], rtol=0.003)
    assert found.bins.sum() == 4800
