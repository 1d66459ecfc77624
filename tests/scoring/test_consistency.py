from itertools import groupby

import numpy as np
import pytest
from planted import agreement_of, called, two_protocols
from support import downloaded

from cfdna_core.evaluation.pairs import sov_refine
from cfdna_core.frontend import SOLE


@pytest.mark.parametrize(
    ("reference", "predicted", "score"),
    [
        ("2222233333", "2222223333", 1.0),
        ("2222222222", "2222322222", 0.495),
        ("CHHHHHHHHHHC", "CCCHHHHHHCCC", 0.6776),
        ("2222", "3333", 0.0),
    ],
)
def test_sov_refine_on_known_examples(reference, predicted, score):
    found = sov_refine(np.array(list(reference)), np.array(list(predicted)))
    assert found == pytest.approx(score, abs=5e-5)


def sov_by_definition(reference, predicted, chromosome):
    def segments(states):
        runs = groupby(range(len(states)), lambda n: (states[n], chromosome[n]))
        return [(state, set(run)) for (state, _), run in runs]

    size = len(reference)
    overall = len(set(reference)) / sum((len(r) / size) ** 2 for _, r in segments(reference))
    score = total = 0
    for state, r in segments(reference):
        partners = [p for theirs, p in segments(predicted) if theirs == state and p & r]
        total += len(r) * max(len(partners), 1)
        for i, u in ((len(r & p), len(r | p)) for p in partners):
            score += len(r) * (i + min(overall * len(r) / size * i / u, u - i)) / u
    return score / total


@pytest.mark.parametrize("seed", range(5))
def test_sov_refine_follows_its_definition_across_chromosomes(seed):
    reference, predicted = np.random.default_rng(seed).integers(1, 4, (2, 20)).repeat(3, axis=1)
    predicted = np.roll(predicted, 1)
    expected = sov_by_definition(reference, predicted, np.arange(60) // 25)
    assert sov_refine(reference, predicted, np.array([0, 25, 50])) == pytest.approx(expected)


@pytest.fixture(scope="module")
def run():
    return called(two_protocols().tables, two_protocols().samples)


def test_correction_brings_replicates_together(run):
    summary = downloaded(run, "consistency.csv").set_index("comparison")
    before, after = summary.loc["replicate pairs, before"], summary.loc["replicate pairs, after"]
    assert after["samples"] == 10
    assert after["copy_number_agreement"] > 0.99 > 0.9 > before["copy_number_agreement"]
    assert after["sov_refine"] > 0.98 > before["sov_refine"]
    assert after["tumour_fraction_difference"] < 0.005 < before["tumour_fraction_difference"]


def test_each_samples_agreement_is_that_of_its_calls_before_and_after(run):
    result, stages = agreement_of(run), run.results[SOLE].readouts()["new"].stages
    result = result[result["comparison"] == "after and before"]
    before, after = (stage.copy_number for stage in stages.values())
    has_data = (before.log_ratios + after.log_ratios).notna()
    unchanged = (before.states == after.states).astype(float).where(has_data).mean(axis=1)
    np.testing.assert_allclose(result["copy_number_agreement"], unchanged)
    one, other = (stage.copy_number.log_ratios for stage in stages.values())
    correlation = one.corrwith(other, axis=1)
    np.testing.assert_allclose(result["log_ratio_correlation"], correlation, atol=1e-5)


def test_with_nothing_to_compare_the_tables_are_empty():
    run = called({"old": two_protocols().tables["old"][:8]}, method="none")
    result, summary = agreement_of(run), downloaded(run, "consistency.csv")
    assert result.empty
    assert summary.empty and "sov_refine" in summary
