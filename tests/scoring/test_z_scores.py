import numpy as np
import pandas as pd
import pytest
from planted import AUTOSOMAL, BINS, CHROMOSOME, boy, counts, on
from scipy import stats

from cfdna_core import InputError, fetal_fraction, z_scores

NORMALS = counts(60, seed=1, prefix="n")


def false_rate(scores):
    return (scores.drop(columns=["X", "Y"]).abs() > 3).to_numpy().mean()


def test_z_is_the_textbook_score_of_a_chromosome_share():
    table = counts(100, on(chr21=1.02))
    own, controls = (
        rows.loc[:, CHROMOSOME == "21"].sum(axis=1) / rows.loc[:, AUTOSOMAL].sum(axis=1)
        for rows in (table, NORMALS)
    )
    t = (own - controls.mean()) / controls.std() / np.sqrt(1 + 1 / 60)
    expected = t * 3 / stats.t.isf(stats.norm.sf(3), 59)
    found = z_scores(table, NORMALS)["21"]
    assert found.mean() == pytest.approx(expected.mean(), rel=0.04)
    assert found.corr(expected) > 0.9


@pytest.mark.slow_unless(size=30)
@pytest.mark.parametrize("size", [3, 6, 30])
def test_false_calls_are_at_the_nominal_rate_for_any_size_of_panel(size):
    panels = [counts(size, seed=seed, prefix="n") for seed in range(300 // size)]
    scores = [z_scores(counts(40, seed=100 + n), panel) for n, panel in enumerate(panels)]
    assert 0.001 < false_rate(pd.concat(scores)) < 0.006


def test_a_shallower_sample_gets_a_wider_spread():
    scores = z_scores(counts(400, reads=4_000), NORMALS)
    assert false_rate(scores) < 0.01
    assert scores.iloc[:, :22].std().mean() == pytest.approx(1, abs=0.15)


def test_a_large_trisomy_does_not_sink_the_other_chromosomes():
    scores = z_scores(counts(40, on(chr13=1.15)), NORMALS)
    assert (scores["13"] > 20).all()
    assert false_rate(scores.drop(columns="13")) < 0.015


def test_arms_are_scored_apart():
    scores = z_scores(counts(20, np.where(BINS["arm"] == "8q", 1.03, 1)), NORMALS, level="arm")
    assert (scores["8q"] > 6).all()
    assert abs(scores["8p"].mean()) < 1


def test_a_control_is_scored_without_itself_and_its_donor():
    normals = NORMALS[:8]
    sheet = pd.DataFrame({"donor": ["anna", "anna"]}, ["n0", "n1"])
    inside = z_scores(normals, normals, samples=sheet).loc["n0"]
    np.testing.assert_allclose(inside, z_scores(normals[:1], normals[2:]).iloc[0], atol=0.15)


def test_trisomies_among_the_controls_do_not_hide_a_patients():
    patient = counts(1, on(chr21=1.03))
    spoiled = pd.concat([NORMALS, counts(4, on(chr21=1.08), seed=3, prefix="t")])
    expected = z_scores(patient, NORMALS).at["s0", "21"]
    assert z_scores(patient, spoiled).at["s0", "21"] == pytest.approx(expected, rel=0.05)


def test_one_wild_or_empty_bin_makes_no_call():
    table = counts(3)
    first = np.flatnonzero(CHROMOSOME == "18")[8]
    table.iloc[:, first] *= [3, 0, np.nan]
    assert (z_scores(table, NORMALS)["18"].abs() < 3).all()


def test_x_and_y_are_scored_against_the_same_sex():
    men = counts(30, boy(1.0), seed=2, prefix="m")
    table = pd.concat([counts(20), counts(20, boy(1.0), seed=4, prefix="p")])
    assert z_scores(table, pd.concat([NORMALS, men]))[["X", "Y"]].std().between(0.6, 1.4).all()
    assert z_scores(men, NORMALS)[["X", "Y"]].abs().max(axis=None) < 4  # no man in the panel


def test_a_male_fetus_shows_even_if_half_the_controls_carry_one():
    pregnancies = pd.concat([NORMALS[:30], counts(30, boy(0.1), seed=2, prefix="b")])
    table = pd.concat([counts(10, boy(0.06), seed=3, prefix="p"), counts(3)])
    scores = z_scores(table, pregnancies)
    assert (scores["X"][:10] < -10).all() and (scores["Y"][:10] > 10).all()
    fractions = fetal_fraction(table, pregnancies)
    np.testing.assert_allclose(fractions["from_x"][:10], 0.06, atol=0.012)
    np.testing.assert_allclose(fractions["from_y"][:10], 0.06, atol=0.005)
    assert fractions[10:].isna().all(axis=None)
    with_men = pd.concat([pregnancies, counts(4, boy(1.0), seed=5, prefix="m")])
    np.testing.assert_allclose(fetal_fraction(table, with_men)["from_y"][:10], 0.06, atol=0.005)


def test_refusals():
    with pytest.raises(InputError, match="no level 'band'"):
        z_scores(NORMALS, NORMALS, level="band")
    with pytest.raises(InputError, match="need a panel"):
        z_scores(NORMALS, None)
    with pytest.raises(InputError, match="bins on X and on Y"):
        fetal_fraction(NORMALS.loc[:, AUTOSOMAL], NORMALS)
