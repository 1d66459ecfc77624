"""Each sample's whole result: tumours, sex chromosomes, focal events and pregnancies."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from planted import BINS, CHROMOSOME, boy, counts, on
from support import needs_shared, real, saved

import cfdna_core
from cfdna_core import Site, simulate
from cfdna_core.cli import main
from cfdna_core.data import sheet

RNG = np.random.default_rng
GC = ((BINS["gc"] - BINS["gc"].mean()) / BINS["gc"].std()).to_numpy()
TEN_MILLION = 10_000_000 / len(BINS)
MAN = boy(1.0)


def libraries(dosages, seed, prefix="s"):
    """Simulated: ten million reads each, with a GC bias of its own."""
    strengths = RNG([seed, 1]).normal(0, [0.03, 0.008], (len(dosages), 2))
    bias = np.exp(strengths @ [GC, GC**2 - 1])
    return counts(len(dosages), bias * dosages, reads=TEN_MILLION, seed=seed, prefix=prefix)


def fetus(fraction, x=2, y=0, **autosomes):
    extra = {name: 1 + fraction * (copies - 2) / 2 for name, copies in autosomes.items()}
    return on(chrX=1 + fraction * (x - 2) / 2, chrY=1 + fraction * y / 2 / 0.002, **extra)


def healthy(count, seed, boys=0.5):
    fractions, are_boys = RNG(seed).uniform(0.04, 0.16, count), RNG([seed, 2]).random(count) < boys
    return [boy(each * is_boy) for each, is_boy in zip(fractions, are_boys)]


@cache
def prenatal_model(seed=0, boys=0.5):
    controls = libraries(healthy(80, seed, boys), seed, "c")
    return saved(cfdna_core.fit({"lab": controls}, pregnancies=True))


@cache
def adult_model():
    return saved(cfdna_core.fit({"lab": libraries([on(), MAN] * 20, 0, "c")}))


def summary(model, table, samples=None):
    return model.score(table, "lab", samples).tables["copy_number"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_fetal_aneuploidies_are_named_with_no_annotation(seed):
    model, fractions = prenatal_model(seed), RNG(seed).uniform(0.04, 0.16, 100)
    trisomies = {f"trisomy {name}": {f"chr{name}": 3} for name in (13, 18, 21)}
    karyotypes = {
        "45,X": {"x": 1},
        "47,XXX": {"x": 3},
        "47,XXY": {"y": 1},
        "47,XYY": {"x": 1, "y": 2},
    }
    for number, (name, copies) in enumerate((trisomies | karyotypes).items()):
        table = libraries([fetus(each, **copies) for each in fractions], 100 * seed + number + 10)
        named = summary(model, table)["finding"].str.contains(name).mean()
        assert named >= (0.98 if name in trisomies else 0.95), name
    findings = summary(model, libraries(healthy(500, seed + 50), seed + 50))["finding"]
    assert findings.str.contains("|".join(trisomies | karyotypes)).mean() <= 0.02


def test_a_normal_boy_is_normal_and_gives_the_fetal_fraction():
    found = summary(prenatal_model(), libraries([boy(0.05), boy(0.12)], 7))
    assert found["finding"].tolist() == ["no finding"] * 2
    assert found["fetal_sex"].tolist() == ["male"] * 2
    np.testing.assert_allclose(found["fetal_fraction"], [0.05, 0.12], atol=0.006)


def test_a_panel_of_boys_does_not_call_girls():
    found = summary(prenatal_model(boys=1), libraries([on()] * 50, 7))
    assert (found["fetal_sex"] == "female").all()
    assert found["finding"].str.startswith("no finding").mean() >= 0.95


def test_a_trisomy_that_is_too_small_to_see_never_comes_back_clean():
    table = libraries([fetus(0.012, chr21=3)] * 40, 7)
    stated = summary(prenatal_model(), table, pd.DataFrame({"fetal_fraction": "1.2%"}, table.index))
    assert stated["finding"].str.contains("no call|trisomy 21").all()
    unknown = summary(prenatal_model(), table)
    assert unknown["finding"].str.contains("if the fetal fraction is at least|trisomy 21").all()
    assert unknown["smallest_fetal_fraction"].between(0.012, 0.04).all()


def test_a_fetal_fraction_means_the_same_in_any_selection_of_rows():
    rows = sheet.standardise(pd.DataFrame({"fetal_fraction": [0.4, 8]}, ["low", "high"]))
    assert sheet.pregnancies(sheet.standardise(rows[:1])).tolist() == [0.004]


def test_the_command_reads_a_week_as_pregnancies(tmp_path):
    adult_model().save(tmp_path / "kit.cfdna")
    libraries([fetus(0.1, chr21=3)], 7).to_csv(tmp_path / "week.csv")
    command = ["apply", tmp_path / "kit.cfdna", tmp_path / "week.csv", "--domain", "lab"]
    command += ["--out", tmp_path / "out.csv", "--readouts", tmp_path / "out", "--pregnancies"]
    assert main(list(map(str, command))) == 0
    assert pd.read_csv(tmp_path / "out/copy_number.csv")["finding"].tolist() == ["trisomy 21"]


@pytest.mark.parametrize(
    ("dosage", "sex", "words"),
    [
        (on(chrX=0.5), "female", "loss of X (45,X)"),
        (on(chrX=0.85), "female", "loss of X"),
        (on(chrX=1.5), "female", "gain of X (47,XXX)"),
        (MAN * on(chrX=2), "male", "gain of X (47,XXY)"),
        (MAN * on(chrY=2), "male", "gain of Y (47,XYY)"),
        (MAN, "male", "no finding"),
    ],
)
def test_sex_chromosomes_are_named_with_their_direction(dosage, sex, words):
    found = summary(adult_model(), libraries([dosage], 7)).iloc[0]
    assert (found["sex"], found["finding"]) == (sex, words)


def test_one_amplified_bin_is_a_focal_event_and_leaves_its_chromosome_alone():
    dosage, where = on(), np.flatnonzero(CHROMOSOME == "21")[3]
    dosage[where] = 2.5
    table = libraries([dosage] * 10, 7)
    found = summary(adult_model(), table)
    assert found["focal_events"].str.startswith(f"gain of {BINS.index[where]} (×2.").all()
    assert adult_model().z_scores(table, "lab")["21"].abs().max() < 3.5


def test_a_failed_sample_gets_no_reassuring_call_and_stops_nobody():
    table = libraries([on(), on(chr3=0, chr4=0), on() * 0], 7)
    readouts = adult_model().score(table, "lab")
    assert readouts.qc["status"].tolist() == ["pass", "fail", "fail"]
    found = readouts.tables["copy_number"]
    assert found["finding"].iloc[0] == "no finding"
    assert (found[["finding", "result", "gains_and_losses"]][1:] == "no call: failed QC").all(
        axis=None
    )
    assert all("qc_status" in each for name, each in readouts.tables.items() if name != "qc")


def test_a_mix_up_names_the_nearest_of_three_domains():
    study = simulate("coverage", {"a": Site(20, 0, 0), "b": Site(20, 0, 1), "c": Site(25, 0, 2)})
    model = cfdna_core.fit({domain: table[:20] for domain, table in study.tables.items()})
    assert model.qc(study.tables["c"][20:], "a")["finding"].str.startswith("more like 'c'").all()


def test_an_odd_normal_is_named_and_can_be_trusted(caplog):
    normals = libraries([on()] * 15 + [on(chr1=1.15, chr8=1.15, chr4=0.85)], 0, "n")
    patient = libraries([on(chr8=1.02)], 7)
    without = cfdna_core.z_scores(patient, normals)
    assert "'n15' is left out of the panel: it has gains or losses" in caplog.text
    pd.testing.assert_frame_equal(without, cfdna_core.z_scores(patient, normals[:15]))
    assert not without.equals(cfdna_core.z_scores(patient, normals, trust=["n15"]))


@needs_shared
@pytest.mark.parametrize("seed", range(3))
def test_the_old_reference_set_helps_ten_new_controls(seed):
    people = real("coverage-two-sequencers", "hiseq")
    table, sheet = real("coverage-pancreatic", "coverage", "samples")
    clean = sheet[sheet["tumour_fraction"] < 0.02].drop_duplicates("donor").index
    new = table.loc[clean, people.columns].sample(frac=1, random_state=seed)
    unseen, arms = new[10:], ["1", "7", "8", "13", "18", "20"]

    def separation(model):
        plain, found = model.z_scores(unseen, "new"), []
        for name in arms:
            gained = unseen * np.where(unseen.columns.str.startswith(f"chr{name}:"), 1.01, 1)
            found.append(
                (model.z_scores(gained, "new")[name] - plain[name]).mean() / plain[name].std()
            )
        return np.mean(found)

    alone, helped = ({"new": new[:10]}, {"old": people, "new": new[:10]})
    assert separation(cfdna_core.fit(helped)) > separation(cfdna_core.fit(alone))


@needs_shared
def test_real_tumours_agree_with_ichorcna_and_large_ones_keep_their_segments():
    table, sheet, bins = real("coverage-pancreatic", "coverage", "samples", "bins")
    published = sheet["tumour_fraction"].dropna()
    table, normals = table.loc[published.index], table.loc[published.index[published < 0.03]]
    calls = cfdna_core.copy_number(table, normals, samples=sheet)
    assert calls.tumour_fraction.corr(published) >= 0.96

    # Another way to the same segments: GC alone, with no panel that could absorb them.
    large = table[published.between(0.3, 0.6)]
    model = cfdna_core.fit({"lab": normals}, samples=sheet[["donor"]])
    denoised = np.log(model.score(large, "lab").tables["denoised"].filter(regex="^chr"))
    plain = cfdna_core.fit({"lab": normals}, gc=bins["gc"], method="none")
    ratios = np.log(plain.prepare(large) / plain.prepare(normals).median())
    denoised = denoised.dropna(axis=1, how="all")
    chromosome = denoised.columns.str.partition(":").get_level_values(0)
    ours, theirs = (
        t.reindex(columns=denoised.columns).T.groupby(chromosome).mean().drop("chrX")
        for t in (denoised, ratios)
    )
    assert len(large) >= 5
    assert ours.corrwith(theirs).min() > 0.9 and (ours.std() / theirs.std()).min() > 0.9


def prenatal_findings(dosages, stated=None, model=None):
    table = libraries(dosages, 7)
    sheet = None if stated is None else pd.DataFrame({"fetal_fraction": stated}, table.index)
    return summary(model or prenatal_model(), table, sheet)["finding"]


def maternal(chromosome, start, size, copies=3):
    inside = (chromosome == CHROMOSOME) & BINS["start"].between(start * 1e6, (start + size) * 1e6)
    return np.where(inside, 1 + 0.9 * (copies - 2) / 2, 1)


@pytest.mark.parametrize("size", [5, 10, 15, 25, 40, 60])
@pytest.mark.parametrize(("chromosome", "copies"), [("13", 3), ("X", 1), ("X", 3)])
def test_a_change_too_large_for_a_fetus_is_the_mothers_at_any_length(size, chromosome, copies):
    own = maternal(chromosome, 30, size, copies)
    normal, affected = prenatal_findings([own * boy(0.1), own * fetus(0.1, chr13=3)], 0.1)
    assert f"of chr{chromosome}:" in normal or f"of {chromosome}p" in normal
    assert "in the mother" in normal and "in the mother" in affected
    assert "trisomy" not in normal and ",X" not in normal
    assert affected.startswith("trisomy 13")


@pytest.mark.parametrize("boys", [0, 0.5, 1])
def test_the_fetal_sexes_of_the_panel_do_not_matter(boys):
    dosages = [on(), boy(0.03), boy(0.15), fetus(0.1, y=1), fetus(0.1, 1, 2), fetus(0.1, x=1)]
    found = prenatal_findings(dosages, model=prenatal_model(boys=boys))
    assert found[:3].str.startswith("no ").all()
    assert found[3:].tolist() == ["47,XXY", "47,XYY", "45,X"]


def test_the_lower_fetal_fraction_is_trusted_and_a_no_call_stands_beside_other_findings():
    alone, beside = prenatal_findings([boy(0.01), boy(0.01) * maternal("5", 80, 20)], 0.1)
    assert alone.startswith("no call: the fetal fraction is 1.0%")
    assert "the sheet's fetal fraction is 10.0%, but Y shows 1.0%" in alone
    assert beside.startswith("no call") and "gain of chr5:" in beside


def test_no_finding_needs_the_screened_chromosomes():
    table = libraries(healthy(41, 0), 0).loc[:, CHROMOSOME != "21"]
    model = cfdna_core.fit({"lab": table[:40]}, pregnancies=True)
    assert (
        summary(model, table[40:])["finding"].item()
        == "no call: chromosome 21 could not be assessed"
    )


@pytest.mark.parametrize("fraction", [0.06, 0.1, 0.25])
def test_a_trisomy_is_the_fetuss_however_the_mothers_variants_cut_it_up(fraction):
    own = maternal("21", 20, 5) * maternal("21", 35, 5)
    normal, affected = prenatal_findings([own, own + fetus(fraction, chr21=3) - 1], fraction)
    assert "trisomy" not in normal
    assert affected.startswith("trisomy 21; focal gain of chr21:20000001-25000000")


def test_a_chromosome_of_one_wide_bin_can_still_be_a_trisomy():
    kept = (CHROMOSOME != "21") | BINS["start"].between(20e6, 40e6)
    table = libraries([*healthy(40, 0), fetus(0.1, chr21=3)], 0).loc[:, kept]
    model = cfdna_core.fit({"lab": table[:40]}, pregnancies=True, bin_size=20_000_000)
    assert summary(model, table[40:])["finding"].item() == "trisomy 21"


def test_a_mothers_tumour_or_mosaic_is_no_fetal_aneuploidy():
    tumour = on(chr13=1.04, chr1=1.04, chr8=1.04, chr4=0.96, chr17=0.96)
    with_tumour, mosaic = prenatal_findings([tumour, on(chrX=0.85)], 0.05)
    assert with_tumour.startswith("no call: many gains and losses") and "gain of 13" in with_tumour
    assert mosaic.startswith("loss of X, in the mother")
