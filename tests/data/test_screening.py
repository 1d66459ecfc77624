"""Controls, pairs and cells that would mislead the fit are named, and not learned from."""

import numpy as np
import pandas as pd
import pytest
from support import error, needs_shared, real, result_of, saved, small_study

import cfdna_core
from cfdna_core import Population, Site, make_study, simulate
from cfdna_core.cli import main
from cfdna_core.data import genome
from cfdna_core.data.screening import screen
from cfdna_core.frontend import KINDS
from cfdna_core.methods import METHODS

RNG = np.random.default_rng


def named(model):
    return model.set_aside["code"].droplevel("domain").to_dict()


@pytest.mark.slow_unless(seed=0)
@pytest.mark.parametrize("controls", [5, 30])
@pytest.mark.parametrize("seed", range(3))
def test_a_tumour_among_the_controls_is_named_and_her_next_draw_is_called(seed, controls):
    sites = {"old": Site(controls, 0, 0), "new": Site(controls, 1)}
    study = simulate("coverage", sites, Population(tumour_fraction=(0.3, 0.3)), seed=seed)
    her = study.tables["new"][-1:]
    model = cfdna_core.fit(study.tables, samples=study.samples[[]].assign(condition="control"))
    assert named(model)[her.index[0]] == "tumour"
    assert f"'{her.index[0]}' in 'new' was not learned from" in str(model.verdict)
    later = her * 0 + RNG(0).poisson(her)
    calls = saved(model).copy_number(later, "new")
    assert calls.tumour_fraction.iloc[0] == pytest.approx(0.3, abs=0.04)
    assert calls.detection_limit.item() < 0.1


def test_she_is_still_reported_and_can_be_put_back(tmp_path, capsys):
    study = small_study("coverage", old=Site(20, 0, 0), new=Site(20, 1))
    her = study.tables["new"].index[-1]
    for domain, table in study.tables.items():
        table.to_csv(tmp_path / f"{domain}.csv")
    command = [
        "correct",
        *(f"{d}={tmp_path / d}.csv" for d in study.tables),
        "--analysis",
        "copy_number",
    ]
    assert main([*command, "--out", str(tmp_path / "a")]) == 0
    assert f"'{her}' in 'new' was not learned from" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "a/set_aside.csv")["sample_id"].tolist() == [her]
    calls = pd.read_csv(tmp_path / "a/copy_number.csv").set_index(["sample_id", "stage"])
    assert calls.loc[(her, "after"), "finding"].startswith("tumour fraction")
    assert main([*command, "--trust", her, "--out", str(tmp_path / "b")]) == 0
    assert not (tmp_path / "b/set_aside.csv").exists()


@pytest.mark.parametrize("kind", KINDS)
def test_a_mislabelled_control_and_an_empty_one_are_named(kind):
    study = small_study(kind, old=Site(25, 0, 0), new=Site(25, 0, 2))
    old, new = study.tables.values()
    spoiled = pd.concat([new, old[:2], new[:1].rename(lambda _: "blank") * np.nan])
    model = cfdna_core.fit({"old": old[2:], "new": spoiled}, kind=kind)
    assert named(model) == {old.index[0]: "mix_up", old.index[1]: "mix_up", "blank": "failed"}
    assert model.apply(spoiled, "new").isna().all(axis=1).tolist() == [False] * 27 + [True]


def test_a_shallow_library_is_named():
    study = simulate("coverage", {"old": Site(20, 0, 0), "new": Site(20)})
    new = study.tables["new"].copy()
    new.iloc[3] = RNG(0).binomial(new.iloc[3].astype(int), 0.01)
    assert named(cfdna_core.fit(study.tables | {"new": new})) == {new.index[3]: "failed"}


CASES = [(m.name, kind) for m in METHODS.values() if m.corrects for kind in m.kinds]


@pytest.mark.slow_unless(method="auto", kind="coverage")
@pytest.mark.parametrize(("method", "kind"), [("auto", kind) for kind in KINDS] + CASES)
def test_one_bad_cell_moves_nobody_else(method, kind):
    study = small_study(kind, 24, 0)
    new, truth = study.tables["new"], study.truth["new"].drop(study.tables["new"].index[3])
    column = new.mean().argmax() if KINDS[kind].level == "sum" else 7

    def error_with(rows):
        tables = study.tables | {"new": rows}
        out = cfdna_core.fit(tables, method=method, kind=kind).apply(new, "new")
        return error(out, truth)

    whole, bias = (
        error_with(new),
        error(cfdna_core.fit(study.tables, method="none", kind=kind).prepare(new), truth),
    )
    for value in (0, min(abs(new.iloc[3, column]) * 1000, KINDS[kind].bounds[1])):
        spoiled = new.copy()
        spoiled.iloc[3, column] = value
        assert error_with(spoiled) < 1.15 * whole + 0.01 * bias


def test_an_all_zero_sample_of_fractions_moves_nobody_else():
    study = small_study("fraction", 24, 0)
    new = study.tables["new"]
    spoiled = pd.concat([new, new[:1].rename(lambda _: "zero") * 0])
    clean, dirty = (
        cfdna_core.fit(study.tables | {"new": rows}, kind="fraction") for rows in (new, spoiled)
    )
    assert list(named(dirty)) == ["zero"]
    pd.testing.assert_frame_equal(dirty.apply(new, "new"), clean.apply(new, "new"), rtol=1e-3)


def test_a_typo_in_a_pair_of_tumours_moves_nobody_else():
    population = Population(case_replicates=10)
    study = small_study("coverage", population=population, old=Site(10, 10, 0), new=Site(0, 20))
    new, truth = study.tables["new"], study.truth["new"][10:]
    spoiled = new.copy()
    spoiled.iloc[2, 7] *= 1000
    clean, dirty = (
        cfdna_core.fit(study.tables | {"new": t}, samples=study.samples) for t in (new, spoiled)
    )
    assert error(dirty.apply(new, "new"), truth) < 1.05 * error(clean.apply(new, "new"), truth)


def swapped(sheet, one, other):
    sheet = sheet.copy()
    sheet.loc[[one, other], "specimen"] = sheet.loc[[other, one], "specimen"].to_numpy()
    return sheet


def test_swapped_pairs_are_named_and_count_against_the_verdict():
    sites = {"old": Site(20, 6, 0), "new": Site(20, 6)}
    study = simulate("coverage", sites, Population(10, 6))
    ids = study.tables["new"].index[[20, 21]]
    model = cfdna_core.fit(study.tables, samples=swapped(study.samples, *ids))
    assert named(model) == dict.fromkeys(ids, "pair")
    assert model.verdict.grade == "caution" and "mislabelled" in model.verdict.headline
    assert cfdna_core.fit(study.tables, samples=study.samples).verdict.grade == "good"


@needs_shared
def test_real_healthy_twins_are_told_from_strangers():
    hiseq, novaseq, sheet = real("coverage-two-sequencers", "hiseq", "novaseq", "samples")
    tables = {"hiseq": hiseq, "novaseq": novaseq}
    assert not screen(make_study(tables, samples=sheet)).set_aside
    for first in range(0, 10, 2):
        ids = novaseq.index[first : first + 2]
        study = make_study(tables, samples=swapped(sheet, *ids))
        assert set(screen(study).table(study).index.get_level_values(1)) == set(ids)


@needs_shared
@pytest.mark.parametrize(
    ("folder", "file", "query"),
    [
        ("coverage-two-sequencers", "hiseq", "domain == 'hiseq'"),
        ("nucleosome-two-studies", "delfi", "domain == 'delfi' and condition == 'control'"),
        ("nucleosome-two-studies", "lucas", "domain == 'lucas' and condition == 'control'"),
        ("lengths-seven-sites", "lengths", "domain.str.startswith('COCOS')"),
        ("lengths-seven-sites", "lengths", "domain.str.startswith('Endoscopy')"),
        ("lengths-seven-sites", "lengths", "domain.str.startswith('LUCAS')"),
        ("motifs-three-sources", "motifs", "domain == 'Denmark'"),
        ("motifs-three-sources", "motifs", "domain == 'Netherlands'"),
        ("motifs-three-sources", "motifs", "domain == 'lucas'"),
    ],
)
def test_few_real_healthy_controls_are_set_aside(folder, file, query):
    table, sheet = real(folder, file, "samples")
    table = table.loc[sheet.query(query).index]
    assert len(screen(make_study({"lab": table})).set_aside) <= 0.05 * len(table)
    tens = (table.sample(10, random_state=seed) for seed in range(30))
    assert sum(len(screen(make_study({"lab": rows})).set_aside) for rows in tens) <= 0.05 * 300


@pytest.mark.slow_unless(kind="coverage")
@pytest.mark.parametrize("kind", ["coverage", "lengths", "positive"])
def test_nothing_depends_on_the_order_of_rows(kind):
    study = small_study(kind, 20, 5, population=Population(6))
    shuffled = {d: table.sample(frac=1, random_state=1) for d, table in study.tables.items()}
    results = result_of(study.tables, study.samples), result_of(shuffled, study.samples[::-1])
    one, other = (result.model for result in results)
    assert one.to_bytes() == other.to_bytes()
    assert str(one.verdict) == str(other.verdict)
    inside = [result.readouts()["new"].z_scores.sort_index() for result in results]
    pd.testing.assert_frame_equal(*inside)


def under_other_names(table, ids):
    return table.rename(index=ids).sample(frac=1, random_state=1)


@pytest.mark.slow_unless(kind="coverage")
@pytest.mark.parametrize("kind", ["coverage", "lengths", "positive"])
def test_nothing_depends_on_the_ids(kind):
    study = small_study(kind, 20, 5, population=Population(6))
    sheet = study.samples.assign(donor=[f"donor {n // 2}" for n in range(50)])
    ids = dict(zip(sheet.index, RNG(0).permutation(50).astype(str)))
    renamed = {domain: under_other_names(table, ids) for domain, table in study.tables.items()}
    one, other = result_of(study.tables, sheet), result_of(renamed, under_other_names(sheet, ids))
    assert one.model.to_bytes() == other.model.to_bytes()
    assert one.model.verdict.headline == other.model.verdict.headline
    pd.testing.assert_frame_equal(
        one.readouts()["new"].z_scores.rename(index=ids).sort_index(),
        other.readouts()["new"].z_scores.sort_index(),
    )


def test_a_table_of_normals_gives_the_same_scores_under_other_ids():
    table = small_study("coverage", lab=Site(30, 3)).tables["lab"]
    normals = under_other_names(table[:30], dict(zip(table.index, map(str, range(30, 0, -1)))))
    one, other = (cfdna_core.z_scores(table[30:], rows) for rows in (table[:30], normals))
    pd.testing.assert_frame_equal(one, other)


def test_the_first_rows_of_a_screened_study_are_a_fair_sample():
    study = small_study("coverage", lab=Site(200))
    screened = screen(make_study(study.tables, samples=study.samples)).study
    first, last = (screened.column("lab", "sex") == "male").reshape(2, -1).mean(axis=1)
    assert abs(first - last) < 0.2


def test_scaling_and_rounding_the_libraries_keeps_their_order():
    tables = small_study("coverage", 30).tables
    scaled = {d: (t / RNG(0).uniform(1, 3, (len(t), 1))).round(2) for d, t in tables.items()}
    one, other = (screen(make_study(each)).rows for each in (tables, scaled))
    np.testing.assert_equal(one, other)


@pytest.mark.slow_unless(kind="coverage")
@pytest.mark.parametrize("share", [0.05, 0.2])
@pytest.mark.parametrize("kind", KINDS)
def test_scattered_gaps_do_not_turn_auto_off(kind, share):
    study = small_study(kind, 30, 0)
    gappy = {
        d: t.mask(RNG(len(d) + n).random(t.shape) < share)
        for n, (d, t) in enumerate(study.tables.items())
    }
    model, new, truth = cfdna_core.fit(gappy, kind=kind), study.tables["new"], study.truth["new"]
    assert error(model.apply(new, "new"), truth) < 0.65 * error(model.prepare(new), truth)


@pytest.mark.parametrize("method", ["auto", *(m for m, kind in CASES if kind == "positive")])
def test_positive_values_stay_positive_and_zeros_zero(method):
    old = pd.DataFrame(RNG(0).lognormal(-1, 2, (25, 30))).add_prefix("f")
    new = pd.DataFrame(RNG(1).lognormal(2, 0.8, (25, 30))).add_prefix("f")
    new.iloc[0, 0] = 0
    out = cfdna_core.fit({"old": old, "new": new}, method=method).apply(new, "new")
    assert (out > 0).equals(new > 0)


def test_a_feature_that_is_constant_in_each_domain_is_dropped_and_listed():
    old, new = (t.assign(f=v) for t, v in zip(small_study("real", 12, 0).tables.values(), (1, 3)))
    model = cfdna_core.fit({"old": old, "new": new})
    assert "constant" in model.dropped["f"] and "f" not in model.apply(new, "new")


@needs_shared
def test_empty_bins_get_hardly_any_real_control_set_aside():
    people = real("coverage-two-sequencers", "hiseq")
    starts = range(1, 250_000_000, 5_000_000)
    grid = [
        f"chr{name}:{start}-{start + 4_999_999}"
        for name in genome.AUTOSOMES
        for start in starts
        if start < genome.LENGTHS["hg19"][name]
    ]
    people = people.reindex(columns=grid, fill_value=0)
    panels = (people.sample(24, random_state=seed) for seed in range(20))
    assert sum(len(screen(make_study({"lab": rows})).set_aside) for rows in panels) <= 0.02 * 480


def test_empty_bins_neither_make_nor_hide_a_tumour():
    table = simulate("coverage", {"lab": Site(24, 1)}, bin_size=5_000_000).tables["lab"]
    is_gap = RNG(0).random(table.shape[1]) < 0.45
    study = make_study({"lab": table * ~is_gap})
    assert [(each.row, each.code) for each in screen(study).set_aside] == [(24, "tumour")]
