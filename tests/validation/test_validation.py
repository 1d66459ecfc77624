"""The validation record, and a model's weeks after it."""

import hashlib
from itertools import combinations
from threading import Event

import numpy as np
import pandas as pd
import pytest
from support import (
    HOSTILE,
    SHARED,
    hostile_files,
    made,
    needs_shared,
    project_of,
    real,
    saved,
    small_study,
)

import cfdna_core
from cfdna_core import Cancelled, Form, InputError, Population, Site, run_project, simulate
from cfdna_core.cli import main
from cfdna_core.data.screening import screen
from cfdna_core.frontend import CRITERIA, checked_limits, project_bytes, project_from_bytes
from cfdna_core.numerics.intervals import Estimate
from cfdna_core.project.analyses.validation import words
from cfdna_core.scoring.copy_number.z_scores import aneuploidy_score
from cfdna_core.validation.criteria import Measured


def results(record):
    return record.criteria.set_index("criterion")["result"]


def sequencers():
    hiseq, novaseq, sheet = real("coverage-two-sequencers", "hiseq", "novaseq", "samples")
    return {"hiseq": hiseq, "novaseq": novaseq}, sheet


def swapped(sheet, one, other):
    sheet = sheet.copy()
    sheet.loc[[one, other], "specimen"] = sheet.loc[[other, one], "specimen"].to_numpy()
    return sheet


@needs_shared
@pytest.mark.parametrize(("method", "status"), [("auto", 0), ("none", 1)])
def test_two_real_sequencers_fail_only_without_a_correction(tmp_path, method, status):
    folder = SHARED / "coverage-two-sequencers"
    tables = [f"{name}={folder / name}.csv" for name in ("hiseq", "novaseq")]
    options = ["--samples", str(folder / "samples.csv"), "--method", method, "--out", str(tmp_path)]
    assert main(["validate", *tables, *options]) == status
    criteria, pairs = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("criteria", "pairs"))
    assert list(criteria)[:6] == ["criterion", "limit", "value", "low", "high", "result"]
    assert (criteria["result"] == "fail").any() == (method == "none")
    assert len(pairs) == 10 and not pairs["suspect"].any()
    checksum = hashlib.sha256((tmp_path / "model.cfdna").read_bytes()).hexdigest()
    assert checksum in (tmp_path / "validation.html").read_text("utf-8")


@needs_shared
def test_any_two_swapped_real_specimens_are_both_named():
    tables, sheet = sequencers()
    for two in combinations(tables["novaseq"].index, 2):
        study = cfdna_core.make_study(tables, samples=swapped(sheet, *two))
        assert set(screen(study).table(study).index.get_level_values("sample_id")) == set(two)
    pairs = cfdna_core.validate(tables, samples=swapped(sheet, *two)).pairs
    assert set(pairs["specimen"][pairs["suspect"]]) == set(sheet["specimen"][list(two)])


@pytest.mark.slow_unless(kind="positive")
@pytest.mark.parametrize("kind", ["lengths", "motifs", "fraction", "positive", "real"])
def test_every_kind_is_validated_and_fails_uncorrected(kind):
    study = small_study(kind, 36, 12, population=Population(28, 12))
    record = cfdna_core.validate(study.tables, samples=study.samples, kind=kind)
    assert results(record)[["remaining_offset", "signal_kept"]].eq("pass").all()
    assert results(record)["z_agreement"] != "fail"
    limits = record.figures.query("figure == 'detection_limit'")
    assert list(limits["option"]) == ["old", "uncorrected", "own_controls", "bridged"]
    assert (
        cfdna_core.validate(study.tables, "old", "none", samples=study.samples, kind=kind).result
        == "fail"
    )


@pytest.fixture(scope="module")
def large():
    sites = {"old": Site(260, 20, 0), "new": Site(260, 20)}
    study = simulate("coverage", sites, Population(40, 20), bin_size=20_000_000)
    seen = {name: table.iloc[np.r_[:60, 260:280]] for name, table in study.tables.items()}
    sheet = study.samples.copy()
    sheet.loc[seen["new"].index[[50, 51]], "specimen"] = "repeated"
    return study, cfdna_core.validate(seen, samples=sheet)


def test_the_predicted_detection_limit_is_what_fresh_samples_show(large):
    """Fresh controls get tumours by multiplication, and the limit by counting hits."""
    study, record = large
    fresh, tumours = (
        study.tables["new"][60:260],
        study.copy_number.loc[study.tables["old"].index[260:]],
    )
    changes = np.resize(tumours.to_numpy() / 2 - 1, fresh.shape)

    def scores(fraction):
        return aneuploidy_score(
            record.model.z_scores(fresh * (1 + fraction * changes), "new", "arm")
        )

    threshold = scores(0).quantile(0.95)
    shown = next(
        f for f in np.arange(0.004, 0.03, 0.0005) if (scores(f) > threshold).mean() >= 0.95
    )
    limits = record.figures.query("figure == 'detection_limit'").set_index("option")["value"]
    assert limits["bridged"] == pytest.approx(shown, rel=0.25)
    assert limits["uncorrected"] > 2 * limits["bridged"]


def test_a_sound_study_meets_what_it_has_the_samples_for(large):
    _, record = large
    assert results(record).eq("pass").all()
    assert "z_score_precision" in set(record.figures["figure"])
    error, sensitivity = (record.learning[name].to_numpy() for name in ("error", "sensitivity"))
    assert error[0] > 1.1 * error[-1]
    assert 1 - sensitivity[0] > 5 * (1 - sensitivity[-1]) and sensitivity[-1] > 0.95


def test_the_model_carries_its_verdict_and_criteria_and_nobodys_id(large):
    _, record = large
    model = saved(record.model)
    assert model.verdict.headline == record.model.verdict.headline
    pd.testing.assert_frame_equal(model.criteria, record.criteria, check_dtype=False)
    assert model.checksum == record.model.checksum
    assert "sim-" not in str(model.verdict) + model.criteria.to_csv()
    assert b"Simulated data" in cfdna_core.validation_html(record)


@pytest.mark.parametrize("controls", [3, 4])
def test_too_little_data_never_passes(controls):
    study = small_study("coverage", controls, 0, population=Population(2))
    record = cfdna_core.validate(study.tables, samples=study.samples)
    assert set(results(record)) == {"inconclusive", "not assessed"} and not record.passed
    assert b"Validation inconclusive" in cfdna_core.validation_html(record)


def test_pregnancies_are_diluted_with_a_trisomy():
    # As a plan asks, the positives are clear. Near its limit, a new kit rightly loses some.
    population = Population(10, 5, pregnancies=True, fetal_fraction=(0.1, 0.16))
    study = small_study("coverage", 30, 5, population=population)
    record = cfdna_core.validate(study.tables, samples=study.samples)
    assert set(record.dilution["amount"]) == {"fetal fraction"}
    assert results(record)["tumour_fraction_bias"] == "not assessed" and record.result != "fail"


@pytest.mark.parametrize(
    ("name", "low", "high", "people", "result"),
    [
        ("z_agreement", 2, 3.4, 20, "pass"),
        ("z_agreement", 2, 3.4, 4, "inconclusive"),
        ("z_agreement", 2, 3.6, 20, "inconclusive"),
        ("z_agreement", 3.6, 5, 20, "fail"),
        ("z_agreement", np.nan, np.nan, 20, "inconclusive"),
        ("specificity", 0.76, 1, 40, "pass"),
        ("specificity", 0.5, 0.74, 40, "fail"),
        ("tumour_fraction_bias", -0.04, 0.01, 20, "inconclusive"),
        ("tumour_fraction_bias", -0.05, -0.04, 20, "fail"),
    ],
)
def test_a_criterion_is_judged_by_its_interval(name, low, high, people, result):
    found = Measured(Estimate((low + high) / 2, low, high), people, "pair")
    assert CRITERIA[name].result(found, CRITERIA[name].limit) == result


def test_limits_are_read_as_people_write_them_or_refused():
    given = {"specificity": "95%", "z_agreement": "3,2", "reportable": "Off"}
    assert checked_limits(given) == {"specificity": 0.95, "z_agreement": 3.2, "reportable": None}
    for bad in ({"specificty": 0.9}, {"specificity": 95}, {"specificity": ""}, {"z_agreement": -1}):
        with pytest.raises(InputError, match=next(iter(bad))):
            checked_limits(bad)


def test_the_record_says_when_bridging_is_not_the_best():
    rows = [("own_controls", 0.01, 0.008, 0.012), ("bridged", 0.02, 0.016, 0.025)]
    figures = pd.DataFrame(rows, columns=["option", "value", "low", "high"]).assign(
        figure="detection_limit"
    )
    assert words.best_option(figures) == [
        "Bridging is not the best on detection limit: 'New, own controls only' gives 1% against 2%."
    ]


def test_a_validation_can_be_cancelled_part_way():
    study, cancel = small_study("positive"), Event()
    with pytest.raises(Cancelled):
        cfdna_core.validate(
            study.tables, cancel=cancel, progress=lambda done, _: done > 0.5 and cancel.set()
        )


def test_a_record_is_coded_escaped_and_kept_in_its_project():
    run = run_project(project_of(hostile_files("positive")))
    run.analyse("validation")
    form = Form(report=False)
    files = made(run, form)
    assert HOSTILE[1].encode() not in files["validation.html"]
    assert made(project_from_bytes(project_bytes(run), "saved"), form) == files


@pytest.fixture(scope="module")
def lab(large, tmp_path_factory):
    study, record = large
    folder = tmp_path_factory.mktemp("lab")
    record.model.save(folder / "model.cfdna")

    def week(name, table, *options, domain="new"):
        table.to_csv(folder / f"{name}.csv")
        paths = [
            folder / "model.cfdna",
            folder / f"{name}.csv",
            "--out",
            folder / name / "corrected.csv",
        ]
        arguments = ["apply", *paths, "--domain", domain, "--readouts", folder / name, *options]
        return main(list(map(str, arguments)))

    return folder, week, study.tables


def test_a_week_has_a_page_for_each_patient_and_counts_failures_apart_from_findings(lab):
    folder, week, tables = lab
    table = pd.concat([tables["new"][100:120], tables["new"][260:267], tables["old"][100:106]])
    assert week("mixed", table, "--report", folder / "mixed.html", "--fail-on-qc") == 1
    page = (folder / "mixed.html").read_text("utf-8")
    assert page.count('<section class="patient">') == 33
    assert "33 samples: 27 passed QC, 6 failed QC; 6 with no call; 7 with a finding" in page
    assert "Failed QC (6)" in page and "Findings (7)" in page
    name = cfdna_core.load_model(folder / "model.cfdna").checksum[:12]
    assert page.count(f"Model {name}") == 33 + 1
    for path in set((folder / "mixed").iterdir()) - {folder / "mixed/corrected.csv"}:
        assert set(pd.read_csv(path, dtype=str)["model"]) <= {name}
    assert week("clean", tables["new"][100:120], "--fail-on-qc") == 0


def test_the_reference_is_never_called_corrected(lab):
    folder, week, tables = lab
    week("old", tables["old"][100:103], "--report", folder / "old.html", domain="old")
    body = (folder / "old.html").read_text("utf-8").partition("<body>")[2].lower()
    assert "corrected" not in body and "after correction" not in body


def test_drift_is_seen_over_earlier_weeks_before_any_sample_fails(lab, capsys):
    folder, week, tables = lab
    old, new = (
        tables[name].div(tables[name].median(axis=1), axis=0).mean() for name in ("old", "new")
    )
    history, alarms = [], []
    for number, share in enumerate([0, 0, 0.2, 0.2, 0.2, 0.2]):
        table = (tables["new"][120 + 10 * number :][:10] * (old / new).fillna(1) ** share).round()
        options = ["--history", *history] if history else []
        assert week(f"week{number}", table, "--fail-on-qc", *options) == 0
        alarms.append("validate again" in capsys.readouterr().err)
        history.append(folder / f"week{number}/qc.csv")
    assert not any(alarms[:3]) and alarms[-1]  # one such run alone is not enough
    pd.read_csv(history[0]).assign(model="another").to_csv(folder / "other.csv", index=False)
    assert week("foreign", table, "--history", folder / "other.csv") == 2


def test_the_command_adds_a_third_kit_from_pairs(lab):
    folder, week, tables = lab
    twins = tables["new"][200:210]
    offset = np.random.default_rng(0).lognormal(0, 0.03, twins.shape[1])
    third = (twins * offset).round().rename(index="third-{}".format)
    twins.to_csv(folder / "twins.csv")
    sheet = pd.DataFrame({"specimen": [*twins.index] * 2}, [*twins.index, *third.index])
    sheet.rename_axis("sample_id").to_csv(folder / "sheet.csv")
    options = [
        "--new-batch",
        "--twins",
        f"new={folder / 'twins.csv'}",
        "--samples",
        folder / "sheet.csv",
    ]
    assert (
        week("third", third, *options, "--save-model", folder / "wider.cfdna", domain="third") == 0
    )
    wider = cfdna_core.load_model(folder / "wider.cfdna")
    assert set(pd.read_csv(folder / "third/qc.csv", dtype=str)["model"]) == {wider.checksum[:12]}
    assert "not validated" in wider.provenance[-1] and "10 replicate pairs" in wider.notes[-1]
