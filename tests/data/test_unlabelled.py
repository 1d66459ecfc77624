"""Patients are never taken for controls, and healthy people never for patients."""

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared, real, saved, small_study

import cfdna_core
from cfdna_core import InputError, Population, Site, make_study, simulate
from cfdna_core.cli import main
from cfdna_core.data.screening import screen_or_refuse

REFUSAL = "samples of 'new' look like tumours: 'sim-new-0.*label them all so"


def with_patients(population=None):
    return small_study("coverage", population=population, old=Site(12, 10, 0), new=Site(6, 10))


def healthy_reference(study):
    return study.tables | {"old": study.tables["old"][:12]}


def is_refused(table, **options):
    try:
        screen_or_refuse(make_study({"lab": table}, kind="coverage", **options), ["lab"])
    except InputError as refusal:
        return "look like tumours" in refusal.message
    return False


@pytest.mark.parametrize("learn", [cfdna_core.fit, cfdna_core.compare, cfdna_core.validate])
def test_unlabelled_patients_stop_a_fit(learn):
    study = with_patients()
    for sheet in (None, study.samples[["sex"]]):
        with pytest.raises(InputError, match=REFUSAL):
            learn(healthy_reference(study), samples=sheet)


def test_they_stop_the_command(tmp_path, capsys):
    tables = healthy_reference(with_patients())
    for domain, table in tables.items():
        table.to_csv(tmp_path / f"{domain}.csv")
    files = [f"{domain}={tmp_path / domain}.csv" for domain in tables]
    assert main(["correct", *files, "--out", str(tmp_path / "out")]) != 0
    assert "look like tumours" in capsys.readouterr().err


def test_they_do_not_join_a_model_even_through_pairs_until_they_are_labelled():
    study = with_patients(Population(case_replicates=10))
    model = saved(cfdna_core.fit({"old": study.tables["old"]}, samples=study.samples))
    with pytest.raises(InputError, match=REFUSAL):
        model.with_domain(study.tables["new"], "new")
    with pytest.raises(InputError, match=REFUSAL):
        model.with_domain(study.tables, "new", study.samples[["specimen"]])
    joined = model.with_domain(study.tables, "new", study.samples)
    assert not joined.copy_number(study.tables["new"][6:], "new").below_detection.any()


def test_patients_of_a_known_domain_do_not_stop_a_healthy_one_from_joining():
    study = with_patients()
    model = saved(cfdna_core.fit({"old": study.tables["old"]}, samples=study.samples))
    week = study.tables | {"new": study.tables["new"][:6]}
    assert "new" in model.with_domain(week, "new").domains


@pytest.mark.parametrize("healthy", [0, 6])
def test_labelled_controls_that_are_mostly_tumours_are_named_and_stop_nothing(healthy):
    sites = {"old": Site(12, 0, 0), "new": Site(healthy, 14)}
    study = simulate("coverage", sites, bin_size=5_000_000)
    model = cfdna_core.fit(study.tables, samples=study.samples[[]].assign(condition="control"))
    aside, ids = model.set_aside.loc["new"], study.tables["new"].index
    assert set(aside["code"]) == {"tumour"} and set(aside.index) <= set(ids[healthy:])
    assert len(aside) in ([14] if healthy else [11, 12])  # somebody is left to compare with
    assert "was not learned from" in str(model.verdict)


@pytest.mark.parametrize(("healthy", "ill"), [(2, 1), (4, 2), (20, 4)])
def test_a_few_unlabelled_tumours_are_only_set_aside(healthy, ill):
    table = simulate("coverage", {"lab": Site(healthy, ill)}, bin_size=5_000_000).tables["lab"]
    aside = cfdna_core.fit({"lab": table}).set_aside.loc["lab"]
    assert set(aside.index) == set(table.index[healthy:])


def test_boys_and_trisomies_are_no_tumours():
    study = simulate("coverage", {"lab": Site(12, 12)}, Population(pregnancies=True))
    assert not is_refused(study.tables["lab"])


@pytest.mark.parametrize("bin_size", [1_000_000, 20_000_000, 100_000_000])
@pytest.mark.parametrize("smooth", [1, 3, 9])
def test_strong_library_bias_is_no_tumour_on_any_grid(bin_size, smooth):
    table = simulate("coverage", {"lab": Site(20, 0, 3, 30)}, bin_size=bin_size).tables["lab"]
    assert not is_refused(table, smooth=smooth)


@needs_shared
@pytest.mark.parametrize(
    ("folder", "file"),
    [
        ("coverage-two-sequencers", "hiseq"),
        ("coverage-two-sequencers", "novaseq"),
        ("coverage-pcr-cycles", "coverage"),
    ],
)
def test_no_real_healthy_cohort_is_refused(folder, file):
    table = real(folder, file)
    for size in range(3, len(table) + 1):
        assert not any(is_refused(table.sample(size, random_state=seed)) for seed in range(5))


@needs_shared
@pytest.mark.parametrize(
    ("query", "size", "least"),
    [
        ("mutant_allele_fraction > 0.02", 8, 0.8),
        ("mutant_allele_fraction > 0.02", 20, 1),
        ("donor == donor", 20, 0.6),
        ("donor == donor", 60, 0.9),
    ],
)
def test_real_patients_are_refused(query, size, least):
    table, sheet = real("coverage-pancreatic", "coverage", "samples")
    patients = table.loc[sheet.query(query).index]
    refused = [is_refused(patients.sample(size, random_state=seed)) for seed in range(20)]
    assert np.mean(refused) >= least


@needs_shared
def test_one_real_tumour_among_unlabelled_controls_is_set_aside():
    folder = SHARED.parent / "faults/profiles/tumour-among-controls"
    tables = {d: pd.read_csv(folder / f"{d}.csv.gz", index_col=0) for d in ("old", "new")}
    assert "control-31" in cfdna_core.fit(tables).set_aside.index.get_level_values("sample_id")
