"""A third protocol joins a saved model, or is linked in a fit through a second one."""

import numpy as np
import pandas as pd
import pytest
from support import error, needs_shared, real, saved, small_study

import cfdna_core
from cfdna_core import InputError, Population, Site

KINDS = ["coverage", "lengths", "motifs", "fraction", "positive", "real"]


def three_sites(kind, third, seed=0, **population):
    sites = {"old": Site(30, 6, 0), "new": Site(30, 6), "third": third}
    study = small_study(kind, seed=seed, population=Population(**population), **sites)
    known = {name: study.tables[name] for name in ("old", "new")}
    return study, saved(cfdna_core.fit(known, samples=study.samples, kind=kind))


def left_of(model, table, truth):
    """The share of the mean offset that is left."""
    before, after = (
        each.mean().to_frame("mean").T
        for each in (model.prepare(table), model.apply(table, "third"))
    )
    wanted = truth.loc[table.index].mean().to_frame("mean").T
    return error(after, wanted) / error(before, wanted)


@needs_shared
def test_seven_real_controls_remove_most_of_a_three_percent_offset():
    people, left = real("coverage-two-sequencers", "hiseq"), []
    for seed in range(10):
        order = people.sample(frac=1, random_state=seed)
        offset = np.random.default_rng(seed).lognormal(0, 0.03, people.shape[1])
        model = saved(cfdna_core.fit({"old": order[:25]}, method="none"))
        third = (order[25:] * offset).round()
        wider = saved(model.with_domain(third[:7], "third"))
        left.append(left_of(wider, third[7:], model.prepare(order[25:])))
        z_scores = wider.z_scores(third[7:], "third").to_numpy()
        assert 0.5 < np.sqrt(np.mean(z_scores**2)) < 1.4
        assert (wider.qc(third[7:], "third")["status"] == "fail").sum() <= 1
        assert not wider.qc(order[:25], "third")["passed"].any()
    assert max(left) <= 0.35


@pytest.mark.slow_unless(kind="coverage")
@pytest.mark.parametrize("kind", KINDS)
def test_controls_give_a_correction_qc_and_z_scores(kind):
    study, model = three_sites(kind, Site(60, 0, 2))
    third, old = study.tables["third"], study.tables["old"]
    wider = saved(model.with_domain(third[:20], "third", study.samples))
    assert left_of(wider, third[20:], study.truth["third"]) < 0.5
    assert wider.qc(third[20:], "third")["passed"].mean() >= 0.85
    assert wider.qc(old, "third")["passed"].mean() <= 0.2
    assert 0.7 < np.sqrt(np.nanmean(wider.z_scores(third[20:], "third") ** 2)) < 1.4
    pd.testing.assert_frame_equal(wider.apply(old, "new"), model.apply(old, "new"))
    assert "third" not in model.domains


@pytest.mark.slow_unless(kind="coverage")
@pytest.mark.parametrize("kind", KINDS)
def test_pairs_of_patients_with_any_known_domain_do_too(kind):
    study, model = three_sites(kind, Site(30, 6, 2), case_replicates=6)
    third, new = study.tables["third"], study.tables["new"]
    wider = saved(model.with_domain({"third": third[30:], "new": new[30:]}, "third", study.samples))
    assert left_of(wider, third[:30], study.truth["third"]) < 0.5
    assert wider.qc(third[:30], "third")["passed"].mean() >= 0.8
    assert 0.5 < np.sqrt(np.nanmean(wider.z_scores(third[:30], "third") ** 2)) < 1.5
    together = model.with_domain(pd.concat([third[30:], new[30:]]), "third", study.samples)
    assert together.to_bytes() == wider.to_bytes()


def test_patients_alone_are_refused():
    study, model = three_sites("coverage", Site(2, 8))
    with pytest.raises(InputError, match="under 3 controls"):
        model.with_domain(study.tables["third"], "third", study.samples)
    with pytest.raises(InputError, match="domains of the model"):
        model.with_domain({"third": study.tables["third"], "nwe": study.tables["new"]}, "third")


@pytest.mark.slow_unless(kind="real")
@pytest.mark.parametrize("kind", ["coverage", "lengths", "real"])
@pytest.mark.parametrize("second_bias", [0, 1])
def test_in_a_fit_pairs_with_a_second_domain_link_the_third(kind, second_bias):
    sites = {"old": Site(30, 6, 0), "new": Site(30, 6, second_bias), "third": Site(30, 6, 2)}
    study = small_study(kind, population=Population(case_replicates=6), **sites)
    tables = study.tables | {"old": study.tables["old"][:30], "third": study.tables["third"][30:]}
    model = cfdna_core.fit(tables, samples=study.samples, kind=kind)
    assert left_of(saved(model), study.tables["third"][:30], study.truth["third"]) < 0.5
    assert "6 replicate pairs with 'new'" in str(model.verdict)
    assert model.verdict.grade != "good"


def test_a_new_domain_does_not_learn_from_what_the_sheet_leaves_out():
    study, model = three_sites("positive", Site(20, 0, 2))
    third = study.tables["third"]
    sheet = pd.DataFrame({"use": ["no"] * 5 + ["yes"] * 15}, third.index)
    with_sheet, without = (
        model.with_domain(third, "third", sheet),
        model.with_domain(third[5:], "third"),
    )
    pd.testing.assert_frame_equal(with_sheet.apply(third, "third"), without.apply(third, "third"))
