import numpy as np
import pandas as pd
import pytest
from support import SHARED, error, needs_shared, small_study

import cfdna_core
from cfdna_core import ConfoundingError, InputError, Population, Site, make_study
from cfdna_core.data.sheet import stage_numbers
from cfdna_core.frontend import advice, imbalances

STUDY = small_study("positive", population=Population(replicates=6))


def test_the_sheet_is_joined_by_id_and_strays_are_named():
    sheet = STUDY.samples.iloc[::-1].rename(columns=str.upper).drop("sim-new-001")
    sheet.loc["stranger"] = sheet.iloc[0]
    study = make_study(STUDY.tables, samples=pd.concat([sheet, sheet.iloc[:2]]))
    assert list(study.column("old", "condition")) == ["control"] * 20 + ["cancer"] * 4
    assert not study.is_control("new")[0]
    assert not study.is_case("new")[0]
    assert "'sim-new-001'" in study.notes[0]
    assert "'stranger'" in study.notes[1]


def test_conflicting_rows_and_unrelated_sheets_are_refused():
    twice = pd.concat([STUDY.samples, STUDY.samples.iloc[:1].assign(condition="cancer")])
    with pytest.raises(InputError, match="different rows.*'sim-old-001'"):
        make_study(STUDY.tables, samples=twice)
    with pytest.raises(InputError, match="No id of the sample sheet"):
        make_study(STUDY.tables, samples=STUDY.samples.rename(index=str.upper))


def test_equal_ids_are_told_apart_by_domain_and_paired_only_on_request():
    tables = {domain: table.reset_index(drop=True) for domain, table in STUDY.tables.items()}
    conditions = ["control"] * 44 + ["cancer"] * 4
    sheet = pd.DataFrame(
        {"domain": ["old"] * 24 + ["new"] * 24, "condition": conditions}, [*range(24)] * 2
    )
    study = make_study(tables, samples=sheet)
    assert [study.is_case(domain).sum() for domain in tables] == [0, 4]
    assert (len(study.pairs("new")[0]), advice.shared_ids(study)) == (0, 24)
    assert len(make_study(tables, samples=sheet, pair_by_id=True).pairs("new")[0]) == 24


def test_a_label_column_in_the_table_is_sample_information():
    tables = {d: t.assign(Condition=STUDY.samples["condition"]) for d, t in STUDY.tables.items()}
    assert make_study(tables).is_case("new").sum() == 4


def test_folds_keep_pairs_donors_and_runs_together():
    sheet = STUDY.samples.assign(donor=np.arange(48) // 2, run=np.arange(48) // 4)
    sheet["specimen"] = np.r_[:24, :2, 100:122]
    folds = make_study(STUDY.tables, samples=sheet).folds(3, seed=0)
    masks = np.concatenate(list(folds.values())) == np.arange(3)[:, None]
    assert (masks.sum(axis=0) == 1).all()
    assert masks.sum(axis=1).min() >= 12
    for link in ("specimen", "donor", "run"):
        assert (
            pd.Series(masks.argmax(axis=0)).groupby(sheet[link].to_numpy()).nunique() == 1
        ).all()


def test_one_run_per_domain_does_not_empty_the_folds():
    folds = make_study(
        STUDY.tables, samples=STUDY.samples.assign(run=STUDY.samples["domain"])
    ).folds(3, 0)
    assert min(np.bincount(own, minlength=3).min() for own in folds.values()) >= 6


def test_a_domain_without_controls_stops_stays_or_is_overridden():
    study = small_study("positive", old=Site(20, 0, 0), new=Site(20), sick=Site(0, 10))
    options = {"method": "combat", "samples": study.samples}
    with pytest.raises(ConfoundingError, match="'sick'") as stopped:
        cfdna_core.fit(study.tables, **options)
    assert stopped.value.table.loc["sick"].to_dict() == {"control": 0, "cancer": 10}
    kept, forced = (
        cfdna_core.fit(study.tables, confounded=how, **options) for how in ("keep", "override")
    )
    sick, truth = study.tables["sick"], study.truth["sick"]
    assert list(kept.uncorrected) == ["sick"]
    assert kept.apply(sick, "sick").equals(sick)
    assert error(forced.apply(sick, "sick"), truth) < error(sick, truth)
    assert "overridden" in str(forced.verdict)


def test_one_domain_and_small_domains_name_a_method_that_works():
    with pytest.raises(InputError, match="only one domain.*'none'"):
        cfdna_core.fit({"old": STUDY.tables["old"]}, method="dagip")
    with pytest.raises(InputError, match="'new' has 3 comparable.*needs 5.*factor_transport"):
        cfdna_core.fit({"old": STUDY.tables["old"], "new": STUDY.tables["new"][:3]}, method="dagip")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "other"}, "'other' is not a domain"),
        ({"method": "magic"}, "'magic' does not exist"),
        ({"method": "sfnmf"}, "does not suit the kind 'positive'"),
        ({"method": "dagip", "rounds": 0}, "'rounds' is 0.*from 1 to 1000"),
        ({"method": "dagip", "epoks": 5}, "no setting 'epoks'"),
        ({"kind": "colour"}, "no kind 'colour'"),
        ({"seed": -1}, "'seed' is -1"),
        ({"gc": pd.Series([0.4])}, "for coverage"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        cfdna_core.fit(STUDY.tables, **options)


def test_differences_in_make_up_are_pointed_out():
    sheet = STUDY.samples.assign(sex=["F"] * 24 + ["m"] * 24, age=60, stage="")
    assert imbalances(make_study(STUDY.tables, samples=sheet)) == [
        "The share of women among controls is 0% in 'new' and 100% in 'old'."
    ]
    assert list(stage_numbers(np.array(["IIIb", "Stage 2", "iv", "", "X", "IA1"]))) == [
        3,
        2,
        4,
        0,
        0,
        1,
    ]


def corrected_domains(model):
    return set(model.domains) - {model.reference, *model.uncorrected}


@needs_shared
def test_seven_sites_stop_and_then_correct_the_four_with_controls():
    folder = SHARED / "lengths-seven-sites"
    sheet = cfdna_core.read_sheet(folder / "samples.csv")
    tables = cfdna_core.split_by_domain(cfdna_core.read_record(folder / "lengths.csv"), sheet)
    options = {"reference": "COCOS Trial (Netherlands)", "samples": sheet}
    with pytest.raises(ConfoundingError, match="Advanced Fibrosis"):
        cfdna_core.fit(tables, **options)
    options["control"] = "No Known Liver Disease"
    with pytest.raises(ConfoundingError, match="Johns Hopkins"):
        cfdna_core.fit(tables, **options)
    model = cfdna_core.fit(tables, method="bnmf", confounded="keep", **options)
    assert sorted(name[:6] for name in model.uncorrected) == ["BIOIVT", "Funden", "Johns "]
    assert len(corrected_domains(model)) == 3
    # On held-out samples that filter removes 5% of one site's offset, which is not worth its error.
    by_auto = cfdna_core.fit(tables, confounded="keep", **options)
    assert sorted(name[:5] for name in corrected_domains(by_auto)) == ["INCAP", "LUCAS"]
