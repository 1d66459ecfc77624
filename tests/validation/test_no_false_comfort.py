"""A validation cannot pass by leaving things out, and the drift alarm rings when it should."""

import numpy as np
import pandas as pd
import pytest
from support import needs_shared, real, saved, small_study

import cfdna_core
from cfdna_core import InputError, Population, Site
from cfdna_core.cli import main
from cfdna_core.frontend import CRITERIA, checked_limits, typed_limit
from cfdna_core.project.history import doubts, runs_of
from cfdna_core.scoring.drift import alarm


@needs_shared
@pytest.mark.slow
def test_controls_that_were_set_aside_for_a_false_gain_count_against_the_kit():
    people = real("coverage-two-sequencers", "hiseq")
    rng, counts = np.random.default_rng(0), people.fillna(0).round().astype(int)
    old = rng.binomial(counts, 0.5)
    new = (counts - old).astype(float)
    for row, name in enumerate(["1", "4", "6", "9", "10", "11", "14", "17"]):
        new.iloc[row, new.columns.str.match(f"(chr)?{name}:")] *= 1.15
    tables = {"old": pd.DataFrame(old, "old-" + new.index, new.columns), "new": new.round()}
    sheet = pd.DataFrame({"condition": "control"}, pd.concat(tables.values()).index)
    record = cfdna_core.validate(tables, samples=sheet)
    found = record.criteria.set_index("criterion").loc["specificity"]
    assert found["count"] >= 43 and 0.7 < found["value"] < 0.84 and not record.passed


def test_the_record_lists_every_criterion_and_prints_its_limit_exactly():
    study = small_study("positive", 12, 0, population=Population(8))
    limits = {"remaining_offset": None, "reportable": 0.995}
    unvalidated = cfdna_core.fit(study.tables, samples=study.samples).checksum
    record = cfdna_core.validate(study.tables, samples=study.samples, criteria=limits)
    results = record.criteria.set_index("criterion")["result"]
    assert list(results.index) == list(CRITERIA)
    assert results["remaining_offset"] == "switched off"
    assert results["tumour_fraction_bias"] == "not assessed"
    page = cfdna_core.validation_html(record).decode()
    assert (
        "1 switched off" in page and "at least 99.5%" in page and "takes tumour fractions" in page
    )
    assert checked_limits(record.criteria).items() >= limits.items()
    assert checked_limits(record.criteria.fillna({"limit": 0.4}))["remaining_offset"] == 0.4
    model = saved(record.model)
    assert "Validation inconclusive" in model.provenance[0]
    assert unvalidated[:12] in model.short_checksums  # so its earlier weeks stay its own


@pytest.mark.parametrize(
    ("name", "typed", "limit"),
    [
        ("tumour_fraction_bias", "3", 0.03),
        ("tumour_fraction_bias", "0,5", 0.005),
        ("specificity", " 95 ", 0.95),
        ("specificity", "0.95", 0.95),
        ("specificity", "99.5%", 0.995),
        ("z_agreement", "3", 3),
        ("specificity", "off", None),
    ],
)
def test_the_form_takes_percentages_as_they_are_typed(name, typed, limit):
    assert checked_limits({name: typed_limit(typed, name)})[name] == pytest.approx(limit)


def test_a_file_cannot_allow_a_bias_of_300_percent():
    with pytest.raises(InputError, match="between 0 and 1"):
        checked_limits({"tumour_fraction_bias": 3})


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_real_run_with_a_gc_tilt_rings_first_or_last_and_not_without(seed, tmp_path, capsys):
    people, bins = real("coverage-two-sequencers", "hiseq", "bins")
    people = people.sample(frac=1, random_state=seed)
    known, week = people[:28], people[28:]
    sheet = pd.DataFrame({"condition": "control"}, known.index)
    cfdna_core.fit({"lab": known}, samples=sheet).save(tmp_path / "kit")
    gc = bins["gc"].reindex(people.columns)
    tilt = np.exp(0.15 * ((gc - gc.mean()) / gc.std()).fillna(0))
    pd.DataFrame({"run": ["A"] * 8 + ["B"] * 8}, week.index).to_csv(tmp_path / "sheet.csv")
    for tilted, name in ((slice(0), None), (slice(8), "A"), (slice(8, 16), "B")):
        table = week.astype(float)
        table.iloc[tilted] = (table.iloc[tilted] * tilt).round()
        table.to_csv(tmp_path / "week.csv")
        line = "apply {0}/kit {0}/week.csv --domain lab --samples {0}/sheet.csv --out {0}/out.csv"
        assert main([*line.format(tmp_path).split(), "--overwrite"]) == 0
        said = capsys.readouterr().err
        assert ("validate again" in said) == bool(name) and (not name or f": {name}' lies" in said)


@needs_shared
@pytest.mark.parametrize(("with_gain", "rings"), [(1, False), (3, True), (6, True)])
def test_controls_with_findings_ring(with_gain, rings, tmp_path, capsys):
    people = real("coverage-two-sequencers", "hiseq").astype(float)
    sheet = pd.DataFrame({"condition": "control"}, people.index)
    cfdna_core.fit({"lab": people[:30]}, samples=sheet).save(tmp_path / "kit")
    people.iloc[30 : 30 + with_gain, people.columns.str.startswith("chr8:")] *= 1.06
    people[30:36].round().to_csv(tmp_path / "week.csv")
    sheet.to_csv(tmp_path / "sheet.csv")
    line = "apply {0}/kit {0}/week.csv --domain lab --samples {0}/sheet.csv --out {0}/out.csv"
    assert main(line.format(tmp_path).split()) == 0
    assert ("validate again" in capsys.readouterr().err) == rings


@needs_shared
def test_real_tumours_are_no_mix_ups_between_protocols_that_are_alike():
    healthy = real("coverage-two-sequencers", "hiseq").round().astype(int)[:12]
    patients = real("coverage-pancreatic", "coverage")[healthy.columns][::4]
    rng = np.random.default_rng(0)
    tables = {
        name: pd.DataFrame(rng.binomial(healthy, share), name + healthy.index, healthy.columns)
        for name, share in {"old": 0.9, "new": 0.8}.items()
    }
    qc = cfdna_core.fit(tables, method="none").qc(patients, "new")
    assert not qc["mix_up_detectable"].any() and not qc["finding"].str.contains("mix-up").any()


@pytest.fixture(scope="module")
def lengths():
    study = small_study("lengths", old=Site(30, 0, 0), new=Site(630, 30))
    old, new = study.tables.values()
    model = cfdna_core.fit({"old": old, "new": new[:30]}, method="combat", samples=study.samples)
    return model, model.qc(new[30:630], "new"), model.qc(new[630:], "new")


@pytest.mark.parametrize("size", [1, 2, 4, 6, 12, 30])
@pytest.mark.parametrize("is_control", [True, False])
def test_runs_in_control_ring_at_most_once_in_fifty(lengths, size, is_control):
    model, healthy, _ = lengths
    week = healthy.assign(run=np.arange(600) // size, is_control=is_control)[: 100 * size]
    runs = runs_of(model, "new", [week])
    rings = [bool(alarm(runs.assign(is_new=runs.index == run))) for run in runs.index]
    assert np.mean(rings) <= 0.02


@pytest.mark.parametrize("healthy_ones", range(5))
def test_three_large_tumours_do_not_ring(lengths, healthy_ones):
    model, healthy, patients = lengths
    week = pd.concat([healthy[:healthy_ones], patients.nlargest(3, "distance")])
    assert not alarm(runs_of(model, "new", [week]))


@pytest.mark.parametrize("are_controls_off", [True, False])
def test_two_controls_decide_against_any_number_of_patients(lengths, are_controls_off):
    model, healthy, _ = lengths
    is_control = np.arange(40) < 2
    distance = healthy["distance"][:40].mask(is_control == are_controls_off, 100)
    week = healthy[:40].assign(is_control=is_control, distance=distance)
    assert bool(alarm(runs_of(model, "new", [week]))) == are_controls_off


def test_empty_libraries_do_not_vouch_for_a_run_and_an_old_alarm_is_told_apart(lengths):
    model, healthy, _ = lengths
    empty = model.qc(pd.DataFrame(0, range(8), model.preparation.features.names), "new")
    bad = healthy[:4].assign(distance=100)
    assert alarm(runs_of(model, "new", [pd.concat([bad, empty])]))
    runs = runs_of(model, "new", [bad, pd.concat([healthy[4:5], empty])])
    unjudged, failed, earlier = doubts("new", runs)
    assert "Most samples" in failed
    assert not alarm(runs) and "cannot be judged" in unjudged and "'Week 1'" in earlier


def test_weeks_are_ordered_by_their_dates_and_count_once(lengths):
    model, healthy, _ = lengths
    dates = ["2026-03-01", "2026-01-01", "2026-04-01"]
    march, january, april = (healthy[n::60].assign(date=date) for n, date in enumerate(dates))
    runs = runs_of(model, "new", [march, january, march, april])
    assert runs["date"].dt.month.tolist() == [1, 3, 4]
