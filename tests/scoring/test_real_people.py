"""The caller and its QC, on real healthy people and real patients, and on reported inputs."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared, real

import cfdna_core
from cfdna_core.cli import main

pytestmark = needs_shared


def healthy():
    return real("coverage-two-sequencers", "hiseq")


def panel_of(controls):
    sheet = pd.DataFrame({"condition": "control"}, controls.index)
    return cfdna_core.fit({"lab": controls}, method="none", samples=sheet)


@cache
def patients():
    table, sheet = real("coverage-pancreatic", "coverage", "samples")
    model = panel_of(real("coverage-two-sequencers", "novaseq"))
    return model.score(table[healthy().columns], "lab"), sheet


def test_patients_pass_qc_and_every_clear_tumour_has_a_finding():
    scores, sheet = patients()
    assert (scores.qc["status"] == "pass").mean() >= 0.9
    assert scores.has_finding(focal=False)[
        scores.has_call() & (sheet["tumour_fraction"] > 0.08)
    ].all()
    assert not scores.copy_number.below_detection[sheet["tumour_fraction"] > 0.1].any()
    assert scores.copy_number.tumour_fraction.corr(sheet["tumour_fraction"]) >= 0.96


def test_the_segments_the_z_scores_and_the_words_agree():
    scores, _ = patients()
    segments = scores.tables["segments"].query("call != 'neutral' and qc_status != 'fail'")
    is_loss = segments["call"].str.contains("loss")
    assert (is_loss == (segments["log2_ratio"] < 0)).all() and (
        is_loss == (segments["z"] < 0)
    ).all()
    words = scores.summary["gains_and_losses"] + "; " + scores.summary["focal_events"]
    for sample, chromosome, loss in zip(segments.index, segments["chromosome"], is_loss):
        pattern = rf"{'loss' if loss else 'gain'} of (?:chr)?{chromosome}[pq:;]"
        assert words[[sample]].str.contains(pattern).item()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("controls", [4, 8, 24])
def test_healthy_people_are_rarely_called_whatever_the_size_of_the_panel(controls, seed):
    people = healthy().sample(frac=1, random_state=seed)
    scores = panel_of(people[:controls]).score(people[controls:], "lab")
    assert (scores.copy_number.tumour_fraction > 0).mean() <= 0.05


@pytest.mark.parametrize("tilt", [-0.2, -0.1, -0.05, 0.05, 0.1, 0.2, None])
def test_a_changed_pipeline_does_not_pass_with_a_finding(tilt):
    gc, week = real("coverage-two-sequencers", "bins")["gc"][healthy().columns], healthy()[34:]
    gc = ((gc - gc.mean()) / gc.std()).to_numpy()
    if tilt is None:  # the counts arrive corrected for GC
        curves = np.vander(gc, 4) @ np.polyfit(gc, np.log(week).T, 3)
        logs = curves.mean(axis=0)[:, None] - curves.T
    else:
        logs = tilt * gc
    scores = panel_of(healthy()[:34]).score((week * np.exp(logs)).round(), "lab")
    assert (scores.qc["passed"] & scores.has_finding()).mean() <= 0.1


def reported(name, folder, fitting=(), applying=()):
    (inputs,) = (SHARED.parent / "faults").glob(f"*/{name}")
    (controls,), (week,) = inputs.glob("controls*"), inputs.glob("patients*")
    assert main(["correct", f"lab={controls}", "--out", str(folder / "m"), *fitting]) == 0
    sheet = [f"--samples={path}" for path in inputs.glob("samples.csv")]
    command = ["apply", folder / "m/model.cfdna", week, "--domain", "lab", *sheet, *applying]
    assert (
        main(list(map(str, [*command, "--out", folder / "w.csv", "--readouts", folder / "r"]))) == 0
    )
    return pd.read_csv(folder / "r/copy_number.csv", index_col="sample_id", keep_default_na=False)


def test_reported_maternal_variants(tmp_path):
    found = reported("large-maternal-cnv", tmp_path, ["--pregnancies"])["finding"]
    assert found.pop("fetal-T21") == "trisomy 21"
    assert found.str.contains("too large for a fetus").all()
    assert not found.str.contains("trisomy|45,X").any()


def test_reported_normal_tips(tmp_path):
    assert (reported("normal-stretch-as-focal", tmp_path)["focal_events"] == "").all()


def test_reported_short_last_bins(tmp_path):
    found = reported("depth-short-last-bin", tmp_path, ["--kind", "coverage"])
    assert (found["finding"] == "no finding").all()


def test_reported_swaps_and_a_tumour_without_y(tmp_path):
    found = reported("sheet-sex-ignored", tmp_path)
    assert found["qc_status"].tolist() == ["pass", "unclear", "unclear"]
    assert found["sex"].iloc[0] == "male"
    assert found["gains_and_losses"].iloc[0].endswith("gain of X; loss of Y")


def test_raw_counts_without_a_panel_are_not_taken_for_tumours():
    calls = cfdna_core.copy_number(healthy())
    assert calls.below_detection.all() and (calls.detection_limit > 0.05).all()


def test_reported_short_maternal_duplications(tmp_path):
    found = reported("maternal-duplication", tmp_path, ["--pregnancies"])
    has_trisomy = found["finding"].str.contains("trisomy 21")
    assert has_trisomy.sum() == 10
    assert found["focal_events"][~has_trisomy].str.startswith("gain of chr21:").all()
