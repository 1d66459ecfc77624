"""Corrected coverage, turned back into counts."""

import numpy as np
import pytest
from support import error

import cfdna_core
from cfdna_core import Site, simulate


@pytest.mark.parametrize("with_gc", [False, True])
def test_counts_look_as_the_reference_would_have_measured_them(with_gc):
    study = simulate("coverage", {"old": Site(40, 0, 1), "new": Site(40, 0, 2)})
    old, new = study.tables.values()
    masks = {"gc": study.bins["gc"]} if with_gc else {}
    blacklist = study.bins[["chromosome", "start", "end"]][:1]
    model = cfdna_core.fit(study.tables, "old", "factor_transport", blacklist=blacklist, **masks)
    counts = model.as_counts(new, "new")
    assert counts.columns.equals(new.columns)
    assert (counts % 1 == 0).all(axis=None)
    assert counts.iloc[:, 0].equals(new.iloc[:, 0])
    np.testing.assert_allclose(counts.median(axis=1), new.median(axis=1), rtol=0.02)
    assert model.as_counts(old, "old").equals(old)

    def mean_profile(table):
        return (table.mean() / table.mean().median()).to_frame().T.iloc[:, 1:]

    assert error(mean_profile(counts), mean_profile(old)) < 0.1 * error(
        mean_profile(new), mean_profile(old)
    )
