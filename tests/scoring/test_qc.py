"""QC however few the controls, of rounded depths, and what a week makes of it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import ROOT, SHARED, needs_shared, small_study

import cfdna_core
from cfdna_core import Model, Population, Site
from cfdna_core.cli import main
from cfdna_core.compat.models import current_model
from cfdna_core.data.kinds import KINDS
from cfdna_core.data.profiles import as_profiles
from cfdna_core.model.calibration import Calibration
from cfdna_core.project.result import WeeklyResult
from cfdna_core.scoring.qc import with_doubts


@cache
def few_controls(kind="coverage", controls=4):
    """A saved model, and six unseen samples."""
    table = small_study(kind, lab=Site(controls + 6)).tables["lab"]
    model = cfdna_core.fit({"lab": table[:controls]}, method="none", kind=kind)
    return Model.from_bytes(model.to_bytes(), "kit"), table[controls:]


def thinned(table):
    return table * 0 + np.random.default_rng(0).binomial(table.astype(int), 0.1)


def banner(model, table, sheet=None):
    return WeeklyResult.of(model, {"lab": as_profiles(table, "The week")}, sheet).banner()


@pytest.mark.parametrize("kind", KINDS)
def test_with_few_controls_a_sound_sample_is_not_checked_and_an_incomplete_one_fails(kind):
    model, table = few_controls(kind)
    qc = model.qc(table, "lab")
    assert set(qc["status"]) == {"not checked"} and not qc["passed"].any()
    has_depth = qc["reads"].notna()
    assert qc["finding"].str.contains("completeness and depth were checked").equals(has_depth)
    assert qc["finding"].str.contains("depth was not").equals(~has_depth)
    gappy = table.astype(float)
    gappy.iloc[:, ::2] = np.nan
    assert set(model.qc(gappy, "lab")["status"]) == {"fail"}


@pytest.mark.parametrize("controls", [2, 3, 5, 6])
def test_a_faulty_library_gets_no_call_however_few_the_controls(controls):
    model, table = few_controls(controls=controls)
    faults = {
        "empty": table * 0,
        "incomplete: no reads on 1 chromosome": table * ~table.columns.str.startswith("chr7:"),
        "too shallow": thinned(table),
    }
    for finding, faulty in faults.items():
        scores = model.score(faulty, "lab")
        assert scores.qc["finding"].str.startswith(finding).all()
        assert not scores.has_call().any()
        assert scores.qc.equals(model.qc(faulty, "lab"))


@pytest.mark.parametrize("kind, method", [("coverage", "none"), ("lengths", "sfnmf")])
def test_a_further_domain_is_checked_for_its_own_depth_even_if_unverified(kind, method):
    study = small_study(kind, old=Site(5, 0, 0), new=Site(5), third=Site(8, depth=5))
    third = study.tables.pop("third")
    model = cfdna_core.fit(study.tables, method=method).with_domain(third[:3], "third")
    assert bool(model.description.unverified) == (method == "sfnmf")
    assert set(model.qc(third[3:], "third")["status"]) == {"not checked"}
    assert model.qc(thinned(third[3:]), "third")["finding"].str.startswith("too shallow").all()


def test_an_older_model_keeps_its_limit_of_depth_or_says_that_it_has_none():
    model = cfdna_core.load_model(ROOT / "tests/released/format_2/simulated_lengths.cfdna")
    shallow = (model.corrector.centres["new"] * 5000).round()
    table = pd.DataFrame([shallow], columns=model.preparation.features.names)
    assert model.qc(table, "new")["finding"].item().startswith("too shallow")

    few = {"panels": {}, "qc_domains": [], "qc_limits": {}, "case_score": {}}
    corrector = {"lens": {"preparation": {}}}
    content = {"description": {"findings": {"new": {}}}, "corrector": corrector, "calibration": few}
    converted = current_model(content | {"format_version": 2})["calibration"]
    older = Model(model.corrector, model.description, Calibration(**converted))
    assert older.qc(table, "new")["finding"].item().endswith("depth was not")


def test_a_week_with_few_controls_is_not_green_and_the_command_can_fail_on_it(tmp_path, capsys):
    model, table = few_controls()
    grade, headline, lines = banner(model, table)
    assert grade == "caution" and headline.startswith("6 samples: 6 not fully checked")
    assert not any("mix-up" in line for line in lines)
    model.save(tmp_path / "kit.cfdna")

    def apply(name, table, *more):
        table.to_csv(tmp_path / f"{name}.csv")
        paths = [
            tmp_path / "kit.cfdna",
            tmp_path / f"{name}.csv",
            "--out",
            tmp_path / name / "w.csv",
        ]
        return main(list(map(str, ["apply", *paths, "--domain", "lab", "--fail-on-qc", *more])))

    assert apply("sound", table, "--readouts", tmp_path, "--report", tmp_path / "week.html") == 0
    assert apply("shallow", thinned(table), "--history", tmp_path / "qc.csv") == 1
    assert "Drift was not checked" in capsys.readouterr().err


def test_a_banner_counts_a_pregnancy_that_passes_qc_and_gets_no_call():
    study = small_study("coverage", population=Population(pregnancies=True), lab=Site(34))
    table = study.tables["lab"]
    model = cfdna_core.fit({"lab": table[:30]}, method="none").for_pregnancies()
    girl = study.samples["fetal_sex"][30:].eq("female").idxmax()
    sheet = pd.DataFrame({"fetal_fraction": [0.001]}, [girl])
    grade, headline, lines = banner(model, table.loc[[girl]], sheet)
    assert (grade, headline) == ("caution", "1 sample: 1 passed QC; 1 with no call")
    assert f"No call: '{girl}'." in lines
    assert banner(model, table.loc[[girl]], sheet + 0.2)[:2] == ("good", "1 sample: 1 passed QC")


def depths_of(depth, bin_size=5_000_000):
    """Mean depths of 30 people, and the counting noise of one bin."""
    counts = cfdna_core.simulate(sites={"lab": Site(30, depth=depth)}, bin_size=bin_size)
    reads = np.median(table := counts.tables["lab"], axis=1)[:, None]
    return table / reads * depth * np.linspace(0.9, 1.1, 30)[:, None], depth / np.sqrt(reads.mean())


def rounded_share(table, **options):
    model = cfdna_core.fit({"lab": table[::2]}, method="none", kind="coverage", **options)
    qc = model.qc(table[1::2], "lab")
    return (qc["finding"].str.contains("rounding.*MOSDEPTH_PRECISION") & ~qc["passed"]).mean()


@pytest.mark.parametrize(
    "depth, decimals, fails",
    [
        (0.1, 2, True),
        (0.05, 2, True),
        (1, 1, True),
        (0.1, 3, False),
        (0.1, 4, False),
        (5, 2, False),
    ],
)
def test_depths_fail_where_rounding_exceeds_counting_noise(depth, decimals, fails):
    table, noise = depths_of(depth)
    assert (noise < 10**-decimals / 2) == fails
    assert rounded_share(table.round(decimals)) == fails


def test_rounding_is_seen_where_it_has_made_most_bins_constant():
    assert rounded_share(depths_of(0.1, bin_size=1_000_000)[0].round(1)) == 1


@pytest.mark.parametrize("options", [{"smooth": 5}, {"bin_size": 20_000_000}], ids=str)
def test_smoothing_and_merging_neither_hide_rounding_nor_pass_for_it(options):
    table, _ = depths_of(0.1)
    assert rounded_share(table.round(2), **options) == 1
    assert rounded_share(table.round(3), **options) == 0


@pytest.mark.parametrize("decimals", [1, 2, 3, 4])
def test_log2_ratios_need_only_two_decimals(decimals):
    table, _ = depths_of(0.5)
    ratios = np.log2(table.div(table.median(axis=1), axis=0).where(table > 0))
    assert rounded_share(ratios.round(decimals)) == (decimals == 1)


def test_corrected_files_are_not_rounded_too_coarsely(tmp_path):
    depths_of(30)[0].to_csv(tmp_path / "deep.csv")
    command = ["correct", f"lab={tmp_path / 'deep.csv'}", "--kind", "coverage"]
    assert main([*command, "--out", str(tmp_path / "out")]) == 0
    assert rounded_share(pd.read_csv(tmp_path / "out/corrected/lab.csv", index_col=0)) == 0


@needs_shared
@pytest.mark.parametrize(
    "case, ending, fails", [("mosdepth-rounded", "", 1), ("depth-short-last-bin", ".csv.gz", 0)]
)
def test_reported_depths(case, ending, fails):
    folder = SHARED.parent / "faults/reported" / case
    controls, patients = (
        cfdna_core.read_record(folder / f"{x}{ending}") for x in ("controls", "patients")
    )
    qc = cfdna_core.fit({"lab": controls}, kind="coverage").qc(patients, "lab")
    assert qc["finding"].str.contains("MOSDEPTH_PRECISION").mean() == fails


def test_doubts_never_improve_a_status_and_both_findings_are_kept():
    statuses = ["pass", "pass", "not checked", "not checked", "unclear", "fail"]
    table = pd.DataFrame({"status": statuses, "finding": ["", "", *"cdef"]}, list("ABCDEF"))
    doubts = pd.DataFrame(
        {"status": ["unclear", "fail", "unclear", "pass", "unclear"], "finding": list("zyxwv")},
        list("FEDCB"),
    )
    found = with_doubts(table, doubts)
    assert list(found["status"]) == ["pass", "unclear", "not checked", "unclear", "fail", "fail"]
    assert list(found["finding"]) == ["", "v", "c; w", "d; x", "e; y", "f; z"]
    assert list(found["passed"]) == [True, *[False] * 5]
    assert with_doubts(found, doubts[:0]).equals(found)
