"""Small groups differ by chance. The default must not learn that, and must use what is real."""

import numpy as np
import pandas as pd
import pytest
from support import error, needs_shared, real, small_study

import cfdna_core
from cfdna_core import Population, Site
from cfdna_core.evaluation.bias_test import domains_differ
from cfdna_core.numerics.shrinkage import pair_evidence

RNG = np.random.default_rng


def one_level_per_person(rng, count):
    values = rng.normal(0, 1, (count, 1)) + rng.normal(0, 0.02, (count, 200))
    return pd.DataFrame(values).add_prefix("f")


@pytest.mark.slow
def test_chance_differences_between_people_are_not_learned():
    """Nearly all variation is one level per person, and the protocol has nothing to do with it."""
    errors = {"auto": [], "combat": []}
    for seed in range(40):
        truth = one_level_per_person(rng := RNG(seed), 40)
        new = truth[20:] + rng.normal(0, 0.1, 200)
        for method, found in errors.items():
            model = cfdna_core.fit({"old": truth[:20], "new": new}, method=method)
            found.append(error(model.apply(new, "new"), truth[20:]) / error(new, truth[20:]))
    assert max(errors["auto"]) < 0.75
    assert np.median(errors["combat"]) > 1


def test_the_verdict_says_what_was_left_to_chance():
    truth = one_level_per_person(rng := RNG(0), 40)
    new = truth[20:] - truth[20:].mean(axis=None) + truth[:20].mean(axis=None) + 0.4
    model = cfdna_core.fit({"old": truth[:20], "new": new + rng.normal(0, 0.1, 200)})
    assert "was left alone, since groups of this size differ" in str(model.verdict)


def false_rate(draw, size, tries=300):
    is_source, people = np.arange(2 * size) < size, np.arange(2 * size)
    nothing = np.empty((2 * size, 0))
    return np.mean(
        [domains_differ(draw(RNG(s), 2 * size), is_source, people, nothing) for s in range(tries)]
    )


@pytest.mark.slow
@pytest.mark.parametrize("size", [3, 5, 7])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(size=(n, 300)),
        lambda rng, n: one_level_per_person(rng, n).to_numpy(),
    ],
    ids=["noise", "one direction"],
)
def test_identical_domains_are_rarely_taken_for_different(draw, size):
    assert false_rate(draw, size) <= 0.055  # 3%, and 2.5 standard errors of 300 tries


@needs_shared
@pytest.mark.parametrize("size", [3, 5, 10])
def test_nor_are_real_ones(size):
    table = real("coverage-two-sequencers", "hiseq")
    values = table.div(table.median(axis=1), axis=0).to_numpy()
    assert false_rate(lambda rng, n: rng.permutation(values)[:n], size) <= 0.055


@needs_shared
@pytest.mark.parametrize("size", [5, 10])
def test_no_real_cohort_is_harmed(size):
    people, left = real("coverage-two-sequencers", "hiseq"), []
    for seed in range(100, 120):
        order = people.sample(frac=1, random_state=seed)
        offset = RNG(seed).lognormal(0, np.log(order.div(order.median(axis=1), axis=0)).std() / 2)
        model = cfdna_core.fit({"old": order[:size], "new": order[size : 2 * size] * offset})
        unseen, truth = order[2 * size :] * offset, model.prepare(order[2 * size :])
        left.append(error(model.apply(unseen, "new"), truth) / error(model.prepare(unseen), truth))
    assert max(left) <= 1.25 and np.median(left) < 0.65


@needs_shared
@pytest.mark.parametrize("pairs", [1, 2, 3])
def test_even_one_real_pair_removes_most_of_the_bias(pairs):
    hiseq, novaseq, sheet = real("coverage-two-sequencers", "hiseq", "novaseq", "samples")
    twin_of = pd.Series(hiseq.index, sheet["specimen"][hiseq.index])
    for first in range(0, 10 - pairs, 2):
        used = novaseq.iloc[first : first + pairs]
        model = cfdna_core.fit({"hiseq": hiseq, "novaseq": used}, samples=sheet)
        unseen = novaseq.drop(used.index)
        twins = model.prepare(hiseq.loc[twin_of[sheet["specimen"][unseen.index]]]).mean()
        before, after = (
            t.mean() - twins for t in (model.prepare(unseen), model.apply(unseen, "novaseq"))
        )
        assert np.linalg.norm(after) < 0.35 * np.linalg.norm(before)
        assert pairs == 3 or f"corrected from {pairs} replicate pair" in str(model.verdict)
        assert model.verdict.grade == "caution"


@pytest.mark.slow_unless(kind="real")
@pytest.mark.parametrize("kind", ["coverage", "lengths", "motifs", "real"])
@pytest.mark.parametrize("pairs", [1, 2])
def test_few_pairs_without_a_bias_change_nothing_and_with_one_do_no_harm(kind, pairs):
    left = []
    for seed in range(4):
        for bias in (0, 2):
            sites = {"old": Site(30, 0, 0), "new": Site(20, 0, bias)}
            study = small_study(kind, seed=seed, population=Population(pairs), **sites)
            new, truth = study.tables["new"], study.truth["new"][pairs:]
            tables = study.tables | {"new": new[:pairs]}
            model = cfdna_core.fit(tables, samples=study.samples, kind=kind)
            assert bias or "new" in model.uncorrected
        left.append(error(model.apply(new, "new"), truth) / error(model.prepare(new), truth))
    # A lone library's own bias is taken for the protocol's, so it need not help everybody.
    assert max(left) <= (1.25 if pairs == 1 else 1) and np.median(left) < 1


@needs_shared
@pytest.mark.parametrize("pairs", [1, 2, 3])
def test_real_libraries_from_one_sequencer_show_no_bias_as_pairs(pairs):
    table = real("coverage-two-sequencers", "hiseq")
    logs = np.log(table.div(table.median(axis=1), axis=0)).to_numpy()
    orders = (RNG(seed).permutation(logs) for seed in range(200))
    shown = [pair_evidence(x[:pairs] - x[pairs : 2 * pairs], [x[pairs:]]).is_clear for x in orders]
    assert np.mean(shown) <= 0.05
