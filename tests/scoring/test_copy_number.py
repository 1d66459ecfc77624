import io
import subprocess
import sys
import zipfile
from threading import Event

import numpy as np
import pandas as pd
import pytest
from planted import AUTOSOMAL, BINS, CHROMOSOME, boy, counts, on
from support import ROOT, SHARED, needs_shared, npy, rewritten, saved

import cfdna_core
from cfdna_core import (
    Cancelled,
    InputError,
    Population,
    Profiles,
    Site,
    copy_number,
    simulate,
    z_scores,
)

NORMALS = counts(20, seed=1, prefix="n")
COPIES = 2 * on(chr1=1.5, chr4=0.5, chr7=1.5, chr8=2, chr13=0.5, chr17=0.5)


def tumours(fraction, samples=3, copies=COPIES):
    return counts(samples, 1 + fraction * (copies / 2 - 1), seed=2, prefix="t")


def prepared(table):
    return table.div(table.loc[:, AUTOSOMAL].median(axis=1), axis=0)


@pytest.mark.slow_unless(bin_size=5_000_000)
@pytest.mark.parametrize(("bin_size", "cases"), [(50_000, 2), (1_000_000, 20), (5_000_000, 20)])
def test_a_tumour_at_10_percent_gets_its_copy_number_and_flat_profiles_read_0(bin_size, cases):
    sites = {"lab": Site(controls=10 + cases, cases=cases, bias=0, depth=0.5)}
    truth = simulate("coverage", sites, Population(tumour_fraction=(0.1, 0.1)), bin_size=bin_size)
    table = truth.tables["lab"]
    calls = copy_number(table[10:], table[:10])
    planted = truth.copy_number.loc[calls.states.index, calls.states.columns]
    assert ((calls.states == planted).mean(axis=1) >= 0.95).all()
    assert (calls.tumour_fraction[:cases] == 0).all()
    np.testing.assert_allclose(calls.tumour_fraction[cases:], 0.1, atol=0.01)
    np.testing.assert_allclose(calls.ploidy, planted.mean(axis=1), atol=0.05)
    assert calls.below_detection.tolist() == [True] * cases + [False] * cases


@pytest.mark.slow_unless(fraction=0.15)
@pytest.mark.parametrize("fraction", [0.06, 0.15, 0.4, 0.7, 0.95])
@pytest.mark.parametrize(
    "copies",
    [
        COPIES,
        2 * on(chr1=1.5, chr3=1.5, chr8=1.5),
        2 * on(chr2=0.5, chr5=0.5),
        2 * on(**{f"chr{n}": (1.5, 1, 0.5, 1.5, 2)[n % 5] for n in range(1, 23)}),
    ],
    ids=["mixed", "gains only", "losses only", "mostly altered"],
)
def test_the_fraction_is_recovered(fraction, copies):
    calls = copy_number(tumours(fraction, copies=copies), NORMALS)
    np.testing.assert_allclose(calls.tumour_fraction, fraction, atol=0.01)
    assert (calls.states == copies[AUTOSOMAL]).to_numpy().mean() > 0.97


def test_segments_tile_the_chromosomes_at_the_expected_levels():
    segments = copy_number(tumours(0.3, 1), NORMALS).segments.set_index("chromosome")
    assert segments.index.tolist() == [str(n) for n in range(1, 23)] + ["X"]
    assert segments["bins"].drop("X").sum() == AUTOSOMAL.sum()
    assert segments.loc["8", "end"] == BINS.loc[CHROMOSOME == "8", "end"].max()
    assert segments.loc[["4", "2", "1", "8"], "call"].tolist() == [
        "loss",
        "neutral",
        "gain",
        "amplification",
    ]
    expected = np.log2(1 + 0.3 * (segments["copy_number"] / 2 - 1))
    np.testing.assert_allclose(segments["log2_ratio"], expected, atol=0.015)


def test_subclones_are_told_from_clonal_events():
    table = tumours(0.4, copies=COPIES + 0.4 * (CHROMOSOME == "2") - 0.4 * (CHROMOSOME == "6"))
    calls = copy_number(table, NORMALS, subclones=True)
    np.testing.assert_allclose(calls.tumour_fraction, 0.4, atol=0.01)
    np.testing.assert_allclose(calls.summary()["subclone_prevalence"], 0.4, atol=0.03)
    assert set(calls.segments.query("subclonal")["chromosome"]) == {"2", "6"}


def test_sex_and_a_lone_trisomy_are_not_tumours():
    assert (copy_number(counts(3, boy(1.0)), NORMALS).tumour_fraction == 0).all()
    calls = copy_number(counts(1, on(chr21=1.1)), NORMALS)
    assert calls.summary()["result"].tolist() == ["below detection"]
    assert calls.tumour_fraction.tolist() == [0]
    assert calls.segments.query("call != 'neutral'")["chromosome"].tolist() == ["21"]


def test_without_a_panel_gc_correction_is_enough():
    flat = counts(1, reads=1e9).iloc[0]
    table = tumours(0.2) / flat * 1e9 * np.exp(3 * BINS["gc"])
    calls = copy_number(table, gc=BINS["gc"])
    np.testing.assert_allclose(calls.tumour_fraction, 0.2, atol=0.03)
    assert (calls.summary()["calling_threshold"] >= 0.03).all()


def test_noise_free_profiles_are_called():
    normals = pd.DataFrame(1.0, list("abc"), BINS.index)
    table = pd.DataFrame([COPIES / 2 * 0.2 + 0.8, COPIES * 0 + 1], columns=BINS.index)
    np.testing.assert_allclose(copy_number(table, normals).tumour_fraction, [0.2, 0], atol=1e-3)


def test_scale_order_and_spelling_do_not_matter():
    table = tumours(0.2)
    expected = copy_number(table, NORMALS)
    respelled = table.iloc[:, ::-1].rename(columns=lambda name: name.removeprefix("chr"))
    for variant in (prepared(table), Profiles(np.log2(prepared(table))), respelled):
        calls = copy_number(variant, NORMALS)
        np.testing.assert_allclose(calls.tumour_fraction, expected.tumour_fraction, rtol=1e-5)
        np.testing.assert_array_equal(calls.states, expected.states)
    assert calls.states.columns[0] == "1:1-5000000"


def test_gaps_are_bridged_and_no_sample_depends_on_another():
    table, normals = tumours(0.2, 70), NORMALS.copy()
    table.iloc[0, ::7], table.iloc[1, ::9] = np.nan, 0
    table.loc["t2", CHROMOSOME == "3"] = np.nan
    normals.iloc[:, 40:44], normals.iloc[0, ::5] = 0, np.nan
    together = copy_number(table, normals)
    np.testing.assert_allclose(together.tumour_fraction, 0.2, atol=0.01)
    assert together.log_ratios.iloc[0, ::7].isna().all()
    assert together.log_ratios.iloc[:, 40:44].isna().all(axis=None)
    assert "3" not in set(together.of("t2").segments["chromosome"])
    for sample in ("t0", "t2", "t69"):
        alone = copy_number(table.loc[[sample]], normals)
        pd.testing.assert_frame_equal(alone.summary(), together.of(sample).summary(), rtol=1e-6)
        pd.testing.assert_frame_equal(alone.states, together.of(sample).states)


def test_a_sample_and_its_donor_are_left_out_of_the_panel():
    def ratios(table, normals, **options):
        """About their median, since the two-copy level also depends on the panel's spreads."""
        logs = copy_number(table, normals, **options).log_ratios.to_numpy()
        return logs - np.median(logs, axis=1, keepdims=True)

    def assert_same(one, other):
        np.testing.assert_allclose(one, other, atol=1e-7)

    first, other = NORMALS[:1], counts(1, seed=5, prefix="n")
    assert_same(ratios(NORMALS, NORMALS)[:1], ratios(first, NORMALS[1:]))
    # The same id on other values is another sample.
    assert_same(ratios(other, NORMALS), ratios(other.rename({"n0": "x"}), NORMALS))
    sheet = pd.DataFrame({"Donor": "anna"}, ["x", "n1", "n2"])
    visit = other.rename({"n0": "x"})
    expected = ratios(visit, NORMALS.drop(["n1", "n2"]))
    assert_same(ratios(visit, NORMALS, samples=sheet), expected)


def test_a_library_has_its_own_detection_limit_which_a_sick_control_does_not_raise():
    patients = pd.concat([tumours(0.025, 1), tumours(0.2)[1:]])
    clean = copy_number(patients, NORMALS)
    assert clean.detection_limit.between(0.005, 0.02, inclusive="neither").all()
    assert not clean.below_detection.any()
    deep, shallow = (copy_number(counts(5, reads=x), NORMALS) for x in (16_000, 1000))
    np.testing.assert_allclose(shallow.detection_limit, 4 * deep.detection_limit, rtol=0.2)
    sick = pd.concat([NORMALS, tumours(0.06, 1), tumours(0.5, 1).rename({"t0": "sick"})])
    pd.testing.assert_series_equal(
        copy_number(patients, sick).detection_limit, clean.detection_limit
    )


def test_an_empty_sample_gets_no_call_and_stops_nobody():
    calls = copy_number(pd.concat([tumours(0.2, 1), NORMALS[:1].rename({"n0": "x"}) * 0]), NORMALS)
    assert calls.summary()["result"].tolist()[1] == "no call: failed QC"
    assert calls.tumour_fraction.iloc[0] == pytest.approx(0.2, abs=0.01)


def test_a_saved_panel_scores_as_the_controls_do_and_holds_none_of_them():
    model, table = saved(cfdna_core.fit({"lab": NORMALS.iloc[:, ::-1]})), tumours(0.2)
    with zipfile.ZipFile(io.BytesIO(model.to_bytes())) as file:
        arrays = [np.load(file.open(name)) for name in file.namelist() if name.endswith(".npy")]
    assert all(a.dtype.kind in "fib" and len(NORMALS) not in a.shape for a in arrays)
    # The two measure their limits on other folds of the same controls.
    kept, direct = model.copy_number(table, "lab").summary(), copy_number(table, NORMALS).summary()
    limits = ["detection_limit", "calling_threshold", "tumour_fraction_low", "tumour_fraction_high"]
    np.testing.assert_allclose(kept[limits], direct[limits], rtol=0.1)
    pd.testing.assert_frame_equal(kept.drop(columns=limits), direct.drop(columns=limits), rtol=1e-3)
    expected = z_scores(table, NORMALS)
    np.testing.assert_allclose(
        model.z_scores(table, "lab")[expected.columns], expected, rtol=0.1, atol=0.2
    )
    table.iloc[:, :20] = np.nan
    np.testing.assert_allclose(model.copy_number(table, "lab").tumour_fraction, 0.2, atol=0.01)

    def shorten(header, members):
        (name,) = header["calibration"]["panels"]["lab"]["baseline"]["centre"]["$array"]
        members[name] = npy(np.zeros(3))

    with pytest.raises(InputError, match="'kit' is damaged"):
        cfdna_core.Model.from_bytes(rewritten(model.to_bytes(), shorten), "kit")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"normals": NORMALS[:2]}, "2 donors, and needs 3"),
        ({"table": pd.DataFrame({"166": [1.0]})}, "'166'.*bins"),
        ({"table": Profiles(NORMALS, kind="fraction")}, "holds 'fraction'"),
        ({"table": NORMALS.iloc[:1, :5]}, "reads in fewer than 10 bins"),
        ({"samples": pd.DataFrame({"donor": ["a"]}, ["nobody"])}, "No id of the sample sheet"),
    ],
)
def test_refusals_name_the_culprit(arguments, message):
    with pytest.raises(InputError, match=message):
        copy_number(**{"table": tumours(0.1), "normals": NORMALS} | arguments)


def test_progress_rises_to_the_end_and_cancel_stops_it():
    seen, cancel = [], Event()
    copy_number(tumours(0.1), NORMALS, progress=lambda done, _: seen.append(done))
    assert seen == sorted(seen) and seen[-1] == 1
    with pytest.raises(Cancelled):
        copy_number(tumours(0.1), NORMALS, progress=lambda *_: cancel.set(), cancel=cancel)


def test_importing_the_readouts_loads_nothing_slow():
    code = (
        "import sys, cfdna_core.plots.genome, cfdna_core.plots.detection;"
        "print(*{'torch', 'sklearn', 'scipy.stats'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, check=True)
    assert result.stdout.split() == []


@needs_shared
def test_fractions_agree_with_the_published_ichorcna_values():
    table, sheet, bins = (
        pd.read_csv(SHARED / "coverage-pancreatic" / f"{name}.csv", index_col=0)
        for name in ("coverage", "samples", "bins")
    )
    published = sheet["tumour_fraction"].dropna()
    normals = table.loc[published.index[published < 0.03]]
    found = copy_number(table, normals, bins["gc"], samples=sheet).tumour_fraction[published.index]
    assert found.corr(published) >= 0.95
    assert (found - published).abs().mean() <= 0.025
