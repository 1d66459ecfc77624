"""The statistics of a validation, against independent ones and against a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols

from cfdna_core.numerics.agreement import bland_altman, passing_bablok, repeatability
from cfdna_core.validation.dilution import Dilution, limit_ratio
from cfdna_core.validation.series import recounted

RNG = np.random.default_rng
TRIES = 500


def assert_covers(estimates, truth):
    share = np.mean([each.low <= truth <= each.high for each in estimates])
    assert 0.90 <= share <= 0.99


def test_bland_altman_matches_students_t_and_the_exact_limits():
    differences = RNG(0).normal(2, 3, 17)
    found = bland_altman(differences, np.arange(17))
    assert found.bias[1:] == pytest.approx(
        tuple(stats.ttest_1samp(differences, 0).confidence_interval())
    )
    mean, spread = differences.mean(), differences.std(ddof=1)
    assert found.upper.value == pytest.approx(mean + 1.96 * spread, abs=1e-3)
    exact = mean + spread * stats.nct.ppf([0.025, 0.975], 16, 1.96 * np.sqrt(17)) / np.sqrt(17)
    assert found.upper[1:] == pytest.approx(exact, abs=1e-3)


def test_passing_bablok_is_theil_and_sen_where_no_slope_is_under_minus_one():
    old = np.arange(1.0, 21)
    new = 1 + 1.1 * old + RNG(0).uniform(-0.4, 0.4, 20)
    line, theirs = passing_bablok(old, new), stats.theilslopes(new, old, method="joint")
    assert (line.slope.value, line.intercept.value) == pytest.approx(theirs[:2])
    assert line.slope[1:] == pytest.approx(theirs[2:], abs=0.002)  # they round a rank otherwise


def test_passing_bablok_treats_both_protocols_alike():
    rng = RNG(1)
    old, new = rng.uniform(1, 10, 30) + rng.normal(0, 0.7, (2, 30))
    assert stats.theilslopes(new, old)[0] * stats.theilslopes(old, new)[0] < 0.95
    assert passing_bablok(old, new).slope.value * passing_bablok(
        new, old
    ).slope.value == pytest.approx(1)
    assert np.isnan(passing_bablok(old, rng.permutation(new)).slope.value)


def test_repeatability_is_the_residual_of_an_analysis_of_variance():
    specimens = np.array(list("aabbbccd"))
    table = pd.DataFrame({"value": RNG(0).normal(size=8), "specimen": specimens})
    fit = ols("value ~ specimen", table).fit()
    found = repeatability(table[["value"]], specimens)
    assert found.value == pytest.approx(np.sqrt(fit.mse_resid))
    assert found.high == pytest.approx(np.sqrt(fit.ssr / stats.chi2.ppf(0.025, fit.df_resid)))


@pytest.mark.parametrize(("people", "each"), [(8, 1), (40, 1), (10, 22), (40, 22)])
def test_intervals_of_differences_cover_the_truth(people, each):
    person, found = np.arange(people).repeat(each), []
    for rng in map(RNG, range(TRIES)):
        found.append(
            bland_altman(
                rng.normal(0.5, 0.6, people)[person] + rng.normal(0, 0.8, len(person)), person
            )
        )
    assert_covers([x.bias for x in found], 0.5)
    assert_covers([x.upper for x in found], 0.5 + 1.96)
    assert_covers([x.lower for x in found], 0.5 - 1.96)


@pytest.mark.parametrize(("people", "lowest"), [(12, 0.05), (40, 0.05), (40, -0.5)])
def test_intervals_of_a_line_cover_the_truth(people, lowest):
    lines = []
    for rng in map(RNG, range(TRIES)):
        old, new = rng.uniform(lowest, 0.5, people) + rng.normal(0, 0.015, (2, people))
        lines.append(passing_bablok(old, 0.01 + 1.1 * new))
    assert_covers([x.slope for x in lines], 1.1)
    assert_covers([x.intercept for x in lines], 0.01)


@pytest.mark.parametrize("people", [10, 60])
def test_intervals_of_a_detection_limit_cover_the_truth(people):
    """Scores rise by one SD for each percent, so the limit is 3.29%."""
    steps, made_from = 0.32 / 2.0 ** np.arange(8, -1, -1), np.resize(np.arange(people), 30)

    def limit(rng):
        blanks = rng.normal(size=people)
        mixtures = blanks[made_from] + 100 * steps[:, None]
        return Dilution(blanks, np.arange(people), steps, mixtures, made_from).limit

    limits = [limit(RNG(seed)) for seed in range(TRIES)]
    assert_covers(limits, 0.0329)
    assert_covers([limit_ratio(*two) for two in zip(limits[1:], limits)], 1)


def test_a_mixture_has_the_counting_noise_of_a_real_one():
    rng, factors = RNG(0), np.tile(np.repeat([0.6, 1, 1.5], 100), (400, 1))
    mixed = recounted(rng.poisson(1000, factors.shape).astype(float), factors, rng)
    for part, factor in zip(np.split(mixed, 3, axis=1), (0.6, 1, 1.5)):
        assert part.mean() == pytest.approx(1000 * factor, rel=0.002)
        assert part.var() == pytest.approx(1000 * factor, rel=0.03)
