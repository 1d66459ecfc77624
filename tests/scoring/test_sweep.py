"""Seeded sweeps over size, dose, depth, noise and the number of controls. All are simulated."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from planted import AUTOSOMAL, BINS, CHROMOSOME, boy, counts, on

import cfdna_core

RNG = np.random.default_rng
START = BINS["start"].to_numpy() / 1e6
ARM, ARMS = pd.factorize(BINS["arm"])
GC = ((BINS["gc"] - BINS["gc"].mean()) / BINS["gc"].std()).to_numpy()


def libraries(count, dosage=1.0, *, reads=16_000, rough=0.0, waves=0.0, seed=0, prefix="s"):
    """Each with its own GC bias; `rough` is noise by bin, and `waves` by arm."""
    rng = RNG([seed, 9])
    logs = np.outer(rng.normal(0, 0.02, count), GC) + rng.normal(0, rough, (count, len(GC)))
    logs += (rng.normal(0, waves, (count, len(ARMS))) * rng.lognormal(0, 0.3, (count, 1)))[:, ARM]
    return counts(count, dosage * np.exp(logs), reads=reads, seed=seed, prefix=prefix)


@cache
def model_of(controls, waves=0.0, seed=1):
    table = libraries(controls, waves=waves, seed=seed, prefix="c")
    sheet = pd.DataFrame({"condition": "control"}, table.index)
    return cfdna_core.fit({"lab": table}, method="none", samples=sheet)


def typical_tumours(count, seed):
    changes = np.resize([-1, 0, 0, 0, 1], ARM[AUTOSOMAL].max() + 1)
    by_arm = RNG(seed).permuted(np.tile(changes, (count, 1)), axis=1)
    return np.pad(by_arm, ((0, 0), (0, len(ARMS) - len(changes))))[:, ARM]


def span(chromosome, start, size):
    return (chromosome == CHROMOSOME) & (start <= START) & (start + size > START)


@pytest.mark.slow_unless(controls=12)
@pytest.mark.parametrize("controls", [4, 12, 50])
@pytest.mark.parametrize("reads", [10_000, 64_000])
def test_a_change_of_any_size_and_dose_is_named_where_it_lies(controls, reads):
    # Four controls cannot show the library bias, which then leaves 2% of noise in every bin.
    least = 0.15 if controls > 4 else 0.3
    cases = [
        (size, ratio)
        for size in range(5, 95, 5)
        for ratio in (0.05, 0.5, 1 - least, 1 + least, 1.5, 3)
    ]
    dosage = np.array([np.where(span("2", 120, size), ratio, 1) for size, ratio in cases])
    scores = model_of(controls).score(libraries(len(cases), dosage, reads=reads), "lab")
    segments = scores.tables["segments"].query("chromosome == '2' and call != 'neutral'")
    for sample, (size, ratio) in zip(scores.ids, cases):
        own, words = segments.loc[[sample]], scores.summary.loc[sample]
        place = f"{'gain' if ratio > 1 else 'loss'} of chr2:120000001-{(120 + size) * 10**6}"
        assert place in words["gains_and_losses"] + words["focal_events"], (size, ratio)
        assert (place in words["focal_events"]) == (size <= 10)
        assert not words["finding"].startswith("no")
        np.testing.assert_allclose(2 ** own["log2_ratio"], ratio, rtol=0.1)


@pytest.mark.slow_unless(controls=12, waves=0.002)
@pytest.mark.parametrize("controls", [4, 12, 50])
@pytest.mark.parametrize("waves", [0, 0.002, 0.005])
def test_a_typical_tumour_is_found_at_each_librarys_own_limit(controls, waves):
    model = model_of(controls, waves)
    for reads, rough in ((64_000, 0), (16_000, 0), (9000, 0), (16_000, 0.012)):
        noise = {"reads": reads, "rough": rough, "waves": waves, "seed": 5}
        healthy = model.score(libraries(100, **noise), "lab").summary
        assert (healthy["tumour_fraction"] > 0).mean() <= 0.04
        limit = healthy[["detection_limit"]].to_numpy()
        dosages = (1 + k * limit * typical_tumours(100, 6) / 2 for k in (0.3, 1))
        under, at = (model.copy_number(libraries(100, x, **noise), "lab") for x in dosages)
        assert under.below_detection.mean() >= 0.8  # or the limit would say little
        assert at.below_detection.mean() <= 0.1, (reads, rough)
        called = at.summary()[~at.below_detection]
        assert (called["tumour_fraction"] > called["calling_threshold"]).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_holds_the_fraction_and_normal_chromosomes_score_as_such(seed):
    truth, changes = np.geomspace(0.03, 0.9, 60), typical_tumours(60, seed)
    table = libraries(60, 1 + truth[:, None] * changes / 2, waves=0.002, seed=seed + 10)
    scores = model_of(30, 0.002).score(table, "lab")
    found = scores.summary
    assert (
        (found["tumour_fraction_low"] <= truth) & (truth <= found["tumour_fraction_high"])
    ).mean() >= 0.9
    is_normal = pd.DataFrame(changes.T == 0).groupby(BINS["arm"].to_numpy()).all().T
    arms = scores.dosage.at("arm").filter(regex=r"\d")
    assert (arms.abs().to_numpy() > 3)[is_normal[arms.columns].to_numpy()].mean() <= 0.03


def test_a_tumour_whose_levels_fit_no_whole_copies_is_still_a_tumour():
    dosage = 1 + RNG(0).normal(0, 0.06, (20, len(ARMS)))[:, ARM] * AUTOSOMAL
    assert not model_of(30).copy_number(libraries(20, dosage), "lab").below_detection.any()


@pytest.mark.parametrize("tip", [5, 10, 20])
@pytest.mark.parametrize("ratio", [0.6, 0.85, 1.4])
def test_the_normal_tip_of_a_changed_arm_is_normal(tip, ratio):
    dosage = np.where(span("3", tip, 90 - tip), ratio, 1)
    tables = model_of(30).score(libraries(5, dosage), "lab").tables
    assert tables["focal_events"].empty
    assert (tables["segments"].query("chromosome == '3' and start == 1")["call"] == "neutral").all()


@pytest.mark.parametrize("carriers", [3, 5])
@pytest.mark.parametrize(("size", "ratio"), [(5, 1.3), (20, 1.15), (40, 1.5), (250, 1.05)])
def test_a_few_controls_with_one_gain_do_not_hide_it(carriers, size, ratio):
    gain = np.where(span("8", 0 if size > 100 else 60, size), ratio, 1)
    controls = libraries(30, np.where(np.arange(30)[:, None] < carriers, gain, 1), prefix="c")
    calls = cfdna_core.copy_number(
        libraries(10, gain, seed=3), controls, trust=list(controls.index)
    )
    seen = 2 ** calls.log_ratios.loc[:, (gain > 1)[AUTOSOMAL]].mean(axis=1)
    np.testing.assert_allclose(seen - 1, ratio - 1, rtol=0.2)
    assert (calls.states.loc[:, (gain > 1)[AUTOSOMAL]] > 2).mean(axis=1).min() > 0.8


def test_men_have_two_copies_of_the_pseudo_autosomal_regions():
    man = boy(1.0) * np.where(span("X", 0, 5), 1.55, 1)
    found = model_of(30).score(libraries(20, man), "lab").summary
    assert (found["finding"] == "no finding").all()
    assert found["not_assessed"].str.contains("chrX:1-5000000").all()


def test_a_result_names_what_it_could_not_assess():
    table = libraries(2)
    table.loc["s1", span("5", 100, 25) | (CHROMOSOME == "Y")] = np.nan
    whole, partial = model_of(30).score(table, "lab").summary["not_assessed"].str.split("; ")
    assert set(partial) - set(whole) == {"chr5:100000001-125000000", "Y"}


@pytest.mark.parametrize("fraction", [0.2, 0.4, 0.55, 0.7, 0.85])
def test_a_tumour_does_not_change_the_sex(fraction):
    tumour = (1 + typical_tumours(1, 0)[0] / 2) * on(chrX=1, chrY=1)  # two X and no Y
    table = libraries(3, (1 - fraction) * boy(1.0) + fraction * tumour)
    found = model_of(30).score(table, "lab", pd.DataFrame({"sex": "M"}, table.index))
    assert (found.summary["sex"] == "male").all() and (found.qc["status"] == "pass").all()
    assert found.summary["gains_and_losses"].str.contains("gain of X").all()


def test_a_sex_that_contradicts_the_sheet_does_not_pass():
    table = libraries(4, np.array([on(), boy(1.0)] * 2))
    sheet = pd.DataFrame({"sex": ["F", "M", "M", "F"]}, table.index)
    qc = model_of(30).score(table, "lab", sheet).qc
    assert qc["status"].tolist() == ["pass", "pass", "unclear", "unclear"]
    assert qc["finding"][2:].str.contains("swapped").all()


def test_no_karyotype_is_named_without_y_and_no_sex_from_log2_ratios():
    without_y = CHROMOSOME != "Y"
    model = cfdna_core.fit({"lab": libraries(30, prefix="c").loc[:, without_y]})
    table = libraries(2, np.array([on(chrX=0.55), on(chrX=1.5)]), seed=4)
    assert (
        model.score(table.loc[:, without_y], "lab").summary["finding"].tolist() == ["gain of X"] * 2
    )
    rescaled = libraries(2, on(chrY=500), seed=4)  # as WisecondorX writes a man
    ratios = cfdna_core.Profiles(np.log2(rescaled / 16_000), log2=True)
    found = model_of(30).score(ratios, "lab").summary
    assert (found["finding"] == "no finding").all() and (found["sex"] == "").all()
    assert found["not_assessed"].str.endswith("X; Y").all()


def in_fine_bins(count, seed):
    """100-kb bins of 250 reads on the autosomes, with waves of GC that are faint beside that."""
    starts = np.arange(0, 48_000_000, 100_000)
    names = [f"chr{name}:{x + 1}-{x + 100_000}" for name in range(1, 23) for x in starts]
    waves = np.repeat(RNG(0).normal(0, 0.02, len(names) // 120), 120)
    bias = np.exp(np.outer(np.linspace(-1.7, 1.7, count), waves))
    return pd.DataFrame(RNG(seed).poisson(250 * bias), columns=names).rename(f"s{seed}-{{}}".format)


@pytest.mark.parametrize(("smooth", "bin_size"), [(1, None), (5, None), (5, 200_000)])
def test_fine_bins_give_healthy_people_no_findings_smoothed_or_not(smooth, bin_size):
    controls = in_fine_bins(12, 1)
    sheet = pd.DataFrame({"condition": "control"}, controls.index)
    model = cfdna_core.fit(
        {"lab": controls}, method="none", samples=sheet, smooth=smooth, bin_size=bin_size
    )
    table = model.score(in_fine_bins(20, 2), "lab").summary
    assert (table["finding"] == "no finding").mean() >= 0.95
    # Counting alone gives about 3%.
    assert table["detection_limit"].median() < 0.04


def test_no_reads_are_a_deletion_on_a_mans_x_and_a_dropout_on_a_womans():
    table = libraries(2, np.array([boy(1.0), on()]) * ~span("X", 30, 5))
    man, woman = model_of(30).score(table, "lab").summary.itertuples()
    assert man.finding.startswith("focal loss of chrX:30000001-35000000")
    assert woman.finding == "no finding" and "chrX:30000001-35000000" in woman.not_assessed


def test_a_piece_that_follows_its_chromosome_is_never_called_against_its_level():
    dosage = np.where(span("18", 0, 20), 1.0, on(chr18=1.015)) * np.where(span("18", 20, 5), 0.5, 1)
    segments = model_of(30).score(libraries(200, dosage), "lab").copy_number.segments
    assert (segments["log2_ratio"][segments["call"] == "gain"] > 0).all()
