import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from statsmodels.nonparametric.smoothers_lowess import lowess
from support import SHARED, needs_shared, small_study

import cfdna_core
from cfdna_core import InputError, Profiles
from cfdna_core.data import genome
from cfdna_core.data.features import Features
from cfdna_core.frontend import KINDS
from cfdna_core.numerics import robust
from cfdna_core.numerics.linalg import components_above_noise, principal_directions
from cfdna_core.numerics.lowess import gc_curves


def bins(count, size=1000, chromosome="chr1", first=1):
    return [f"{chromosome}:{n * size + first}-{(n + 1) * size}" for n in range(count)]


def counts(names, samples=4, seed=0):
    values = np.random.default_rng(seed).integers(50, 150, (samples, len(names))).astype(float)
    return pd.DataFrame(values, [f"s{seed}-{n}" for n in range(samples)], names)


def prepared(table, **options):
    model = cfdna_core.fit({"a": table}, method="none", **options)
    return model.apply(table, "a"), model


@settings(derandomize=True, database=None, max_examples=50, deadline=None)
@given(arrays(float, (7, 5), elements=st.floats(-1e6, 1e6) | st.just(np.nan)))
def test_quantiles_equal_pandas(values):
    expected = pd.DataFrame(values).quantile([0.25, 0.5, 0.9])
    np.testing.assert_allclose(robust.quantiles(values, [0.25, 0.5, 0.9]), expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(40, 500), (500, 40), (600, 400), (1050, 1010)])
def test_principal_directions_equal_the_svd(shape):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(shape[0], 3)) * [9, 6, 3] @ rng.normal(
        size=(3, shape[1])
    ) + rng.normal(size=shape)
    singular, directions = principal_directions(matrix, 3)
    _, expected, vectors = np.linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(singular, expected[:3], rtol=1e-6)
    np.testing.assert_allclose(np.abs(directions @ vectors[:3].T), np.eye(3), atol=1e-5)


@pytest.mark.parametrize("shape", [(20, 30), (1050, 1010)])
def test_directions_beyond_the_rank_are_left_out(shape):
    matrix = np.outer(*(np.arange(size, dtype=np.float32) for size in shape))
    assert principal_directions(matrix, 4)[1].shape == (1, shape[1])
    assert principal_directions(matrix, 0)[1].shape == (0, shape[1])
    assert principal_directions(np.zeros(shape), 4)[1].shape == (0, shape[1])


def test_pure_noise_seldom_has_a_component():
    noise = np.random.default_rng(0).normal(size=(200, 40, 500))
    assert np.mean([len(components_above_noise(matrix, 10)[0]) > 0 for matrix in noise]) <= 0.01


@pytest.mark.parametrize("kind", KINDS.values(), ids=list(KINDS))
def test_a_shift_is_addition_in_free_values(kind):
    values, change = np.array([[0.2, 0.5, 0.7]]), np.array([0.3, -1.0, 0.1])
    moved = kind.to_free(kind.shift(values, change), 1e-9)
    np.testing.assert_allclose(moved, kind.to_free(values, 1e-9) + change)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "fraction"])  # which is asked
def test_the_kind_is_inferred(kind):
    assert cfdna_core.fit(small_study(kind).tables, method="none").kind == kind


def test_gc_curves_equal_statsmodels_lowess():
    rng = np.random.default_rng(0)
    gc = rng.normal(0.42, 0.04, 2000)
    coverage = 1 + 2 * (gc - 0.42) - 20 * (gc - 0.42) ** 2 + rng.normal(0, 0.03, (3, 2000))
    coverage[:, :100] *= 1.5
    expected = [lowess(row, gc, frac=0.3, return_sorted=False) for row in coverage]
    np.testing.assert_allclose(gc_curves(coverage, gc, np.ones(2000, bool)), expected, atol=1e-3)


def test_gc_correction_removes_a_planted_curve_and_keeps_x():
    names = bins(300) + bins(30, chromosome="chrX")
    gc = pd.Series(np.random.default_rng(0).uniform(0.35, 0.55, 330), names)
    dosage = np.r_[np.ones(300), np.full(30, 0.5)]
    table = pd.DataFrame([1000 * dosage * (1 + slope * (gc - 0.45)) for slope in (2, -1)])
    np.testing.assert_allclose(prepared(table, gc=gc)[0], [dosage] * 2, atol=1e-3)


def test_embedded_gc_spares_corrected_tables_but_passed_gc_does_not():
    table = counts(bins(60))
    gc = pd.Series(np.linspace(0.3, 0.6, 60), table.columns)
    plain, corrected = prepared(table)[0], prepared(table, gc=gc)[0]
    record = Profiles(table, annotation=gc.to_frame("gc"))
    logs = Profiles(np.log2(plain), log2=True, annotation=gc.to_frame("gc"))
    assert not np.allclose(plain, corrected)
    pd.testing.assert_frame_equal(prepared(record)[0], corrected)
    pd.testing.assert_frame_equal(prepared(logs)[0], plain)
    pd.testing.assert_frame_equal(prepared(logs, gc=gc)[0], corrected)


def test_masks_drop_and_list_bins():
    table = counts(bins(10))
    mappability = pd.Series([0.9] * 8 + [0.5, -1], bins(10, chromosome="1", first=0))
    blacklist = pd.DataFrame([["1", 1000, 1001], ["chr1", 3990, 5000], ["2", 0, 9000]])
    out, model = prepared(table, mappability=mappability, blacklist=blacklist)
    assert list(out) == list(table.columns[[0, 2, 5, 6, 7]])
    assert sorted(model.dropped.values()) == ["blacklisted"] * 3 + ["mappability under 0.8"] * 2


def test_smoothing_and_merging_equal_pandas():
    table = counts(bins(20) + bins(10, chromosome="chr2"))
    parts = [
        part.T.rolling(3, center=True, min_periods=1).mean()
        for part in (table.iloc[:, :20], table.iloc[:, 20:])
    ]
    expected = pd.concat(parts).groupby(np.arange(30) // 5).mean().T
    out = prepared(table, smooth=3, bin_size=5000)[0]
    assert list(out) == bins(4, 5000) + bins(2, 5000, "chr2")
    np.testing.assert_allclose(out, expected.div(expected.median(axis=1), axis=0))


def test_finer_gc_is_averaged_onto_the_bins():
    table, fine = counts(bins(40)), np.random.default_rng(0).uniform(0.3, 0.6, 160)
    model = prepared(table, gc=pd.Series(fine, bins(160, 250)))[1]
    np.testing.assert_allclose(model.preparation.gc, fine.reshape(40, 4).mean(axis=1))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (bins(12), bins(12, chromosome="1", first=0)),
        ([str(n) for n in range(100, 112)], [f"length_{n}" for n in range(100, 112)]),
        (list(range(100, 112)), [str(n) for n in range(100, 112)]),
        (["AC", "CA", "GG", "TT"], ["ac", "ca", "gg", "tt"]),
    ],
)
def test_features_align_by_meaning_and_come_back_as_spelled(ours, theirs):
    tables = {"a": counts(ours, 6), "b": counts(ours, 6, seed=1)}
    expected = cfdna_core.fit(tables, "a", "combat").apply(tables["b"], "b")
    tables["b"] = tables["b"].set_axis(theirs, axis=1).iloc[:, ::-1]
    out = cfdna_core.fit(tables, "a", "combat").apply(tables["b"], "b")
    assert list(out) == theirs[::-1]
    np.testing.assert_allclose(out.iloc[:, ::-1], expected)


def test_different_grids_and_builds_are_refused():
    with pytest.raises(InputError, match=r"different bin grids.*chr1:1-1000'.*chr1:1-2000'"):
        cfdna_core.fit({"a": counts(bins(20)), "b": counts(bins(10, 2000))}, method="none")
    hg19, hg38 = (
        counts(bins(count, 1_000_000) + bins(n17, 1_000_000, "chr17"))
        for count, n17 in ((250, 82), (249, 84))
    )
    with pytest.raises(InputError, match=r"hg19.*chr1:249000001.*hg38.*chr17:82000001"):
        cfdna_core.fit({"a": hg19, "b": hg38}, method="none")
    saved = cfdna_core.Model.from_bytes(prepared(hg19)[1].to_bytes(), "kit")
    with pytest.raises(InputError, match="hg38"):
        saved.apply(hg38, "a")


def test_a_last_bin_matches_whether_or_not_it_is_cut():
    whole = bins(49, 1_000_000, "chr21")
    cut = [*whole[:-1], "chr21:48000001-48129895"]
    assert list(Features(whole).locate(Features(cut), "a", "b")) == list(range(49))


def test_cut_histograms_set_the_range_and_are_missing_cells_later():
    table = counts([str(n) for n in range(100, 140)], 6)
    table.iloc[0, 35:] = np.nan
    out, model = prepared(table)
    assert list(out) == list(table.columns[:35])
    assert any("100 to 134" in note for note in model.notes)
    shorter = model.apply(table.iloc[1:, :30], "a")
    np.testing.assert_allclose(shorter.sum(axis=1), 1)
    with pytest.raises(InputError, match="lacks features.*'100'"):
        model.apply(table.iloc[:, 10:], "a")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.mask(np.eye(4, 12, dtype=bool), np.inf), "inf for sample 's0-0'"),
        (lambda t: t.mask(np.eye(4, 12, dtype=bool), -5), "-5.0 for sample 's0-0'.*non-negative"),
        (lambda t: t.astype(object).mask(np.eye(4, 12, dtype=bool), "x"), "x for sample 's0-0'"),
        (lambda t: t * 0, " is empty.*'s0-0'"),
        (lambda t: t * np.nan, "holds no values"),
        (lambda t: t.set_axis(["a", "b", "a", "c"]), "repeats the sample id 'a'"),
        (lambda t: t.iloc[:0], "is empty"),
        (lambda t: t.to_numpy(), "not a table"),
    ],
)
def test_bad_tables_are_refused_by_place(spoil, message):
    with pytest.raises(InputError, match=f"^(Domain|Every sample of) 'a'.*{message}"):
        cfdna_core.fit({"a": spoil(counts(bins(12)))}, method="none")


@needs_shared
@pytest.mark.parametrize("build", ["hg19", "hg38"])
def test_chromosome_lengths_agree_with_published_tracks(build):
    features = Features(
        cfdna_core.read_annotation(SHARED / f"annotation/gc_{build}_1000kb.wig").index
    )
    assert features.build[0] == build
    expected = {name: -(-length // 1_000_000) for name, length in genome.LENGTHS[build].items()}
    assert features.bins["chromosome"].value_counts().to_dict() == expected


@needs_shared
def test_arms_agree_with_a_published_table():
    published = pd.read_csv(SHARED / "coverage-pancreatic/bins.csv", index_col=0)
    assert list(genome.arms(Features(published.index).bins, "hg19")) == list(published["arm"])


@needs_shared
def test_readcounter_files_are_prepared_with_their_annotation():
    table = cfdna_core.read_profiles(SHARED / "tool-outputs/hmmcopy-readcounter")
    gc, mappability = (
        cfdna_core.read_annotation(SHARED / f"annotation/{name}_hg19_1000kb.wig")
        for name in ("gc", "map")
    )
    out = prepared(table, gc=gc, mappability=mappability)[0]
    assert 2500 < out.shape[1] < 3000
    assert abs(out.iloc[0].corr(gc[out.columns])) < 0.1
