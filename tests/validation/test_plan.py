"""The plan, the defaults that it rests on, and what the record says of both."""

import html
import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, linregress
from support import example_paths, made, needs_shared, real, run_of, small_study

import cfdna_core
from cfdna_core import Form, InputError, Population, Site
from cfdna_core.cli import main
from cfdna_core.data.sheet import expected_fractions, standardise
from cfdna_core.model.validated import overall
from cfdna_core.numerics.intervals import Estimate
from cfdna_core.numerics.roc import wilson
from cfdna_core.validation import record as recording
from cfdna_core.validation import ways
from cfdna_core.validation.advice import what_next
from cfdna_core.validation.criteria import Measured, default_limits, judged

COHORTS = 10


def split_in_two(seed, lost=0.0):
    """20 healthy people's and 20 patients' real libraries. One half of the reads is the old kit's,
    and the other gets a bias by bin and by GC. A `lost` tumour gives a healthy person's reads."""
    healthy, bins = real("coverage-two-sequencers", "hiseq", "bins")
    draws, about = real("coverage-pancreatic", "coverage", "samples")
    clear = about.query("tumour_fraction > 0.05").sort_values("tumour_fraction")
    patients = clear.groupby("donor").tail(1).sample(20, random_state=seed).index
    healthy, rng = healthy.sample(frac=1, random_state=seed), np.random.default_rng(seed)
    counts = pd.concat([healthy[:20], draws.loc[patients, healthy.columns]]).round().astype(int)
    old = rng.binomial(counts, 0.5)
    new = counts.to_numpy() - old
    missed = 20 + np.flatnonzero(rng.random(20) < lost)
    new[missed] = rng.binomial(healthy[20:][: len(missed)].to_numpy(int), 0.5)
    gc = bins["gc"][counts.columns]
    bias = np.exp(rng.normal(0, 0.03, len(gc)) + 0.03 * (gc - gc.mean()) / gc.std())
    halves = {"old": old, "new": rng.binomial(new, bias / bias.max())}
    tables = {d: pd.DataFrame(x, d + counts.index, counts.columns) for d, x in halves.items()}
    sheet = {"condition": np.tile(np.repeat(["control", "cancer"], 20), 2)}
    sheet["specimen"] = np.tile(counts.index, 2)
    return tables, pd.DataFrame(sheet, pd.concat(tables.values()).index)


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "lost", "least", "most"),
    [("auto", 0, 8, 10), ("auto", 0.2, 0, 1), ("none", 0, 0, 1)],
)
def test_how_often_the_defaults_pass_real_libraries(method, lost, least, most, monkeypatch):
    # For speed, without the two parts that no criterion rests on.
    monkeypatch.setattr(recording, "learning_curve", lambda bench: pd.DataFrame())
    monkeypatch.setattr(ways, "MIN_ANONYMOUS", np.inf)
    records = [
        cfdna_core.validate(tables, "old", method, samples=sheet)
        for tables, sheet in (split_in_two(seed, lost) for seed in range(COHORTS))
    ]
    assert least <= sum(each.passed for each in records) <= most
    if method == "none":
        for each in records:
            results = each.criteria.set_index("criterion")["result"]
            assert "pass" not in set(results[["plain_z_agreement", "false_calls_added"]])


@needs_shared
@pytest.mark.slow
def test_lost_libraries_a_gain_in_patients_alone_and_a_lost_chromosome_all_show():
    tables, sheet = split_in_two(0)
    new = tables["new"].astype(float)
    new.iloc[20:24] = np.random.default_rng(0).binomial(tables["new"][20:24], 0.0005)
    new.iloc[24:, new.columns.str.startswith("chr19:")] *= 1.15
    new.loc[:, new.columns.str.startswith("chr21:")] = np.nan
    record = cfdna_core.validate(tables | {"new": new.round()}, samples=sheet)
    criteria = record.criteria.set_index("criterion")
    assert criteria.at["positive_agreement", "value"] < 0.85
    assert criteria.at["dosage_bias", "value"] == pytest.approx(0.15, abs=0.03)
    assert record.result == "fail" and not record.pairs["suspect"].any()
    page = cfdna_core.validation_html(record).decode()
    assert "No result is given for chromosome 21." in page and "In 4 pairs, a library" in page


def chance_of_passing(people, truth):
    def passes(right):
        found = {"specificity": Measured(Estimate(**wilson(right, people)), people, "control")}
        return overall(judged(found, default_limits("coverage"))["result"]) == "pass"

    least = next(right for right in range(people * 3 // 4, people + 1) if passes(right))
    return binom.sf(least - 1, people, truth)


@pytest.mark.parametrize("people", [20, 25, 30, 35, 40, 50, 60, 100, 300])
def test_no_number_of_people_lets_a_kit_pass_that_gets_a_fifth_wrong(people):
    assert chance_of_passing(people, 0.8) <= 0.1
    assert chance_of_passing(people, 0.98) >= 0.9


def test_a_plan_asks_for_what_its_limits_and_its_kind_take():
    assert list(cfdna_core.make_plan("x").to_run.values()) == [20, 20, 20, 10]
    assert chance_of_passing(cfdna_core.make_plan("x", "lengths").to_run["control"], 0.95) > 0.95
    strict = cfdna_core.make_plan("x", criteria={"specificity": "90%"}).to_run["control"]
    assert wilson(strict - 1, strict)["low"] >= 0.9 > wilson(strict - 2, strict - 1)["low"]
    for bad, says in [({"intended_use": " "}, "intended use"), ({"kind": "bins"}, "kind")]:
        with pytest.raises(InputError, match=says):
            cfdna_core.make_plan(**{"intended_use": "x"} | bad)


def test_the_record_gives_its_plan_and_every_departure(tmp_path, capsys):
    plan = ["plan", "Following <tumours>", "--particulars", "reagent_lots=A1", "--out"]
    assert main([*plan, str(tmp_path / "plan")]) == 0
    file = tmp_path / "plan" / "plan.json"
    checksum = json.loads(file.read_text())["checksum"]
    assert checksum in (tmp_path / "plan" / "plan.html").read_text("utf-8")

    old, new, sheet = example_paths("tumour_coverage", "old_kit.csv", "new_kit.csv", "samples.csv")
    ids = pd.read_csv(new, index_col=0).index
    (tmp_path / "criteria.csv").write_text("criterion,limit\nspecificity,60%\nreportable,off\n")
    line = f"validate old={old} new={new} --samples {sheet} --plan {file} --out {tmp_path}/out"
    line += f" --criteria {tmp_path}/criteria.csv --particulars reagent_lots=B2 --exclude {ids[-1]}"
    assert main(line.split()) == 0
    page = html.unescape((tmp_path / "out" / "validation.html").read_text("utf-8"))
    for said in [
        f"(checksum {checksum}), with 6 departures",
        "Following <tumours>",
        "planned as at least 75%, and used as at least 60%",
        "and used as switched off",
        "planned as 'A1', and now 'B2'",
        "has 8 positive pairs, and the plan asks for 20",
        "Next, run about 12 more positive pairs",
        f"which no figure counts: {ids[-1]}",
        *(f"<td>{sample}</td>" for sample in ids[:-1]),
    ]:
        assert said in page

    file.write_text(file.read_text().replace("0.75", "0.5"))
    assert main([*line.split(), "--overwrite"]) == 2
    assert "was changed" in capsys.readouterr().err


def test_without_a_plan_the_record_says_so_and_few_pairs_still_get_a_curve():
    study = small_study("coverage", population=Population(6), old=Site(6, 0, 0), new=Site(6, 0, 0))
    numbers = {sample: n for n, sample in enumerate(study.samples.index)}  # ids need not be text
    tables = {domain: table.rename(numbers) for domain, table in study.tables.items()}
    sheet = study.samples.rename(numbers)
    record = cfdna_core.validate(tables, "old", "factor_transport", samples=sheet)
    page = cfdna_core.validation_html(record).decode()
    assert "There was no plan" in page and ">0 controls" not in page
    assert len(record.learning) > 1
    assert "Next, run about 20 more positive pairs and " in page


def test_a_coded_record_names_suspect_pairs_by_their_codes():
    study = small_study("positive", 14, 0, population=Population(12))
    sheet, ids = study.samples.copy(), study.tables["new"].index
    sheet["specimen"] = pd.factorize(sheet["specimen"])[0].astype(str)  # too short to hide in text
    sheet.loc[ids[0], "sex"] = {"female": "male"}.get(sheet.at[ids[0], "sex"], "female")
    run = run_of(study.tables, sheet)
    run.analyse("validation")
    files = made(run, Form(report=False, coded_ids=True))
    key = pd.read_csv(io.BytesIO(files["id_codes.csv"]), index_col="sample_id")["code"]
    suspects = html.unescape(files["validation.html"].decode()).split("mislabelled:")[1][:60]
    assert f"with {key[ids[0]]}" in suspects
    assert pd.read_csv(io.BytesIO(files["pairs.csv"]))["specimen"].isin(key).all()


def test_controls_that_were_set_aside_count_in_the_offset():
    study = small_study("coverage", 30, 0, old=Site(30, 0, 0), new=Site(30, 0, 0))
    new = study.tables["new"].copy()
    new.iloc[:5, new.columns.str.startswith(("chr1:", "chr2:"))] *= 1.2
    records = [
        cfdna_core.validate(study.tables | {"new": table}, "old", "none", samples=study.samples)
        for table in (new.round(), new[5:])
    ]
    assert set(records[0].model.set_aside.index.unique("sample_id")) >= set(new.index[:5])
    everybody, others = (x.criteria.set_index("criterion").loc["remaining_offset"] for x in records)
    assert everybody["count"] == 30 and everybody["value"] > others["high"]


def test_a_patient_among_the_old_controls_does_not_lower_the_standard():
    study = small_study("positive", 16, 0, population=Population(10))
    old = study.tables["old"]
    odd = (old[-1:] * np.resize([1.5, 0.7], old.shape[1])).rename(lambda _: "patient")
    sheet = pd.concat([study.samples, pd.DataFrame({"condition": "control"}, odd.index)])
    plain, found = (
        cfdna_core.validate(study.tables | {"old": table}, "old", "combat", samples=sheet)
        for table in (old, pd.concat([old, odd]))
    )
    assert ("old", "patient") in found.model.set_aside.index
    blanks = found.figures.query("option == 'old' and figure == 'detection_limit'")["count"]
    assert blanks.item() == len(old)
    plain, found = (each.criteria.set_index("criterion")["value"] for each in (plain, found))
    assert found["false_calls_added"] == pytest.approx(plain["false_calls_added"], abs=0.001)


def test_a_bench_dilution_gives_linearity_and_a_limit():
    study = small_study("coverage", population=Population(10), old=Site(30, 0, 0), new=Site(45, 1))
    levels, healthy = np.repeat([0, 0.001, 0.05, 0.1, 0.2], 3), study.tables["new"][30:45]
    change = study.copy_number.loc[study.tables["new"].index[-1]].to_numpy() / 2 - 1
    series = (healthy * (1 + levels[:, None] * change)).round()
    sheet = study.samples.assign(expected_fraction=pd.Series(100 * levels, series.index))
    sheet.loc[series.index, "condition"] = "dilution"
    tables = study.tables | {"new": pd.concat([study.tables["new"][:30], series])}
    record = cfdna_core.validate(tables, samples=sheet)
    assert record.known_truth["detected"].tolist() == [0, 0, 3, 3, 3]
    figures = record.figures.query("option == 'bridged'").set_index("figure")
    assert figures.loc["measured_limit", ["low", "value"]].tolist() == [0.001, 0.05]
    found = record.model.score(series[6:], "new").summary["tumour_fraction"]
    slope = figures.at["linearity_slope", "value"]
    assert slope == pytest.approx(linregress(levels[6:], found).slope) == pytest.approx(1, abs=0.1)
    assert b"the measured limit, 5% (0.1% to 5%)" in cfdna_core.validation_html(record)


def test_expected_fractions_are_read_in_their_columns_unit_or_refused():
    def read(*cells):
        return expected_fractions(standardise(pd.DataFrame({"Expected fraction": cells}))).tolist()

    assert read("0.5%", "2%") == read(0.5, 2) == read("0,005", "0,02") == [0.005, 0.02]
    for cells in [(0.1, 1), ("some", 0.1), (-1, 5)]:
        with pytest.raises(InputError, match="expected_fraction"):
            read(*cells)


def test_there_is_one_piece_of_advice_and_it_leaves_nothing_out():
    def advice(**found):
        measured = {name: Measured(Estimate(*x[:3]), *x[3:]) for name, x in found.items()}
        curve = pd.DataFrame({"count": [3, 10], "error": [1.0, 1.0], "available": 15})
        return what_next(judged(measured, default_limits("coverage")), curve)

    flawless = (1, 0.7, 1, 8)
    assert advice(
        positive_agreement=(*flawless, "positive pair"),
        negative_agreement=(*flawless, "negative pair"),
        specificity=(*flawless, "control"),
        z_agreement=(3.45, 3, 4, 15, "pair"),
        remaining_offset=(0.8, 0.5, 1, 15, "pair"),
    ) == (
        "Next, run about 4 more positive pairs and 4 more healthy pairs. 'Offset left, in SDs of "
        "the controls' is outside its limit, so more samples may well fail it. 'Twins' z-scores "
        "differ by' lies so near its limit that it would take 1,816."
    )
    assert (
        advice(z_agreement=(2, 1, 3, 15, "pair"))
        == "The criteria that were judged need no more samples."
    )
    assert "unlikely to mend" in advice(z_agreement=(5, 4, 6, 15, "pair"))
