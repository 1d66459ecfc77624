"""The verdict can fail, holds still, and says what to do next."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support import (
    SHARED,
    downloaded,
    needs_shared,
    project_of,
    real,
    run_of,
    small_study,
    study_files,
)

import cfdna_core
from cfdna_core import Population, Site, simulate
from cfdna_core.frontend import SOLE
from cfdna_core.methods import METHODS
from cfdna_core.methods.base import Fitted, Method


@pytest.fixture
def shift_and(monkeypatch):
    """Registers a method that removes `share` of the offset, and then does `spoil`."""

    def register(spoil=lambda deviations: deviations, share=1.0):
        def fit(training, settings):
            sides = {
                d: map(training.space.to_free, training.comparable(d)) for d in training.matches
            }
            return Fitted(
                {d: {"own": own.mean(0), "target": ref.mean(0)} for d, (own, ref) in sides.items()}
            )

        def apply(arrays, values, space):
            deviations = space.to_free(values) - arrays["own"]
            change = spoil(deviations) - deviations + share * (arrays["target"] - arrays["own"])
            return space.kind.shift(values, change)

        monkeypatch.setitem(METHODS, "shift", Method("shift", "", fit, apply))
        return "shift"

    return register


def test_a_correction_that_damages_only_the_real_tumours_fails(shift_and):
    study = simulate(
        "positive",
        {"old": Site(60, 30, 0), "new": Site(60, 30)},
        Population(tumour_fraction=(0.2, 0.4)),
    )
    logs = np.log(study.truth["new"].to_numpy())
    tumour = logs[60:].mean(axis=0) - logs[:60].mean(axis=0)
    people = np.linalg.svd(logs[:60] - logs[:60].mean(axis=0), full_matrices=False)[2][:3]
    tumour -= people @ tumour @ people
    tumour /= np.linalg.norm(tumour)
    method = shift_and(lambda deviations: deviations - np.outer(deviations @ tumour, tumour))
    verdict = cfdna_core.fit(study.tables, method=method, samples=study.samples).verdict
    assert verdict.grade == "bad" and "biology lost" in verdict.headline
    assert re.search("The (cases' mean signal|signal of the most affected cases)", str(verdict))
    controls = {domain: table[:60] for domain, table in study.tables.items()}
    blind = cfdna_core.fit(controls, method=method).verdict
    assert blind.grade == "good" and "rests on simulated changes" in str(blind)


@pytest.mark.parametrize("cases", [0, 8])
def test_so_does_one_that_keeps_a_small_gain_and_flattens_large_ones(shift_and, cases):
    sites = {"old": Site(30, 0, 0), "new": Site(30, cases)}
    study = simulate("coverage", sites, Population(tumour_fraction=(0.3, 0.5)))
    method = shift_and(lambda deviations: deviations.clip(-0.07, 0.07))
    verdict = cfdna_core.fit(study.tables, method=method, samples=study.samples).verdict
    assert "biology lost" in verdict.headline
    assert ("cases' own pattern" in str(verdict)) == bool(cases)
    assert "What to do next" in verdict.lines[-1]


@pytest.mark.parametrize(
    ("share", "bias", "grade"),
    [(-0.5, "worse", "bad"), (0.02, "unchanged", "caution"), (0.6, "reduced", "good")],
)
def test_the_offset_can_grow_stay_or_shrink(shift_and, share, bias, grade):
    verdict = cfdna_core.fit(
        small_study("real", 60, 0).tables, method=shift_and(share=share)
    ).verdict
    assert (verdict.by_domain["new"].bias, verdict.grade) == (bias, grade)
    assert ("What to do next" in str(verdict)) == (grade != "good")
    assert not re.search(r"\d", verdict.headline)


def test_it_cannot_tell_a_small_gain_from_few_people(shift_and):
    tables = small_study("real", 9, 0).tables
    verdict = cfdna_core.fit(tables, method=shift_and(share=0.1)).verdict
    assert verdict.headline.startswith("Cannot tell") and "Add controls" in verdict.lines[-1]


def test_the_headline_is_the_worst_domains_and_names_it():
    study = small_study("positive", old=Site(30, 0, 0), good=Site(30), tiny=Site(5))
    verdict = cfdna_core.fit(study.tables, method="factor_transport").verdict
    assert verdict.by_domain["good"].grade == "good"
    assert verdict.headline == "Cannot tell: not checked on unseen samples in 'tiny'"


def test_with_several_kinds_it_is_the_worst_kinds():
    good = project_of(study_files(small_study("positive")))
    parts = {"fine": good.parts[SOLE], "raw": replace(good.parts[SOLE], method="none")}
    overall = cfdna_core.run_project(replace(good, parts=parts)).overall()
    assert (overall.grade, overall.headline) == ("caution", "raw: Bias unchanged: left uncorrected")


@needs_shared
@pytest.mark.parametrize("method", ["auto", "sfnmf"])
def test_it_holds_still_whatever_the_seed_or_the_folds(method):
    folder = SHARED / "lengths-two-datasets"
    tables = cfdna_core.split_by_domain(
        cfdna_core.read_profiles(folder / "length_data.tsv"),
        cfdna_core.read_sheet(folder / "batch_file.tsv"),
    )
    models = [cfdna_core.fit(tables, method=method, seed=seed) for seed in range(3)]
    assert len({model.verdict.headline for model in models}) == 1
    model = models[0]
    for dealing in range(10, 70, 10):  # people are dealt in the order of their ids
        rng = np.random.default_rng(dealing)
        renamed = {
            domain: each.table.set_axis([f"{domain}-{n}" for n in rng.permutation(len(each.table))])
            for domain, each in tables.items()
        }
        assert cfdna_core.fit(renamed, method=model.method).verdict.grade == "good"


@needs_shared
def test_the_claim_is_what_real_cancers_keep():
    delfi, lucas, sheet = real("nucleosome-two-studies", "delfi", "lucas", "samples")
    tables, is_control = (
        {"delfi": delfi, "lucas": lucas},
        sheet["condition"][lucas.index] == "control",
    )
    run = run_of(tables, sheet, "mapping_transport")
    model = run.results[SOLE].model
    before, after = (
        (t[~is_control].mean() - t[is_control].mean()) / lucas[is_control].std()
        for t in (lucas, model.apply(lucas, "lucas"))
    )
    claimed = downloaded(run, "verdict_scores.csv").set_index("stage").at["after", "signal_kept"]
    assert claimed == pytest.approx(after @ before / (before @ before), abs=0.05)
    assert "biology lost" in model.verdict.headline
