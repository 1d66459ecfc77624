"""The files in tests/released still open. Earlier releases saved them, from simulated data, and
they are never written again."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from lone_patient import CONTROLS, population
from support import ROOT, made, rewritten

import cfdna_core
from cfdna_core import load_model
from cfdna_core.cli import main
from cfdna_core.compat.models import current_model
from cfdna_core.frontend import SOLE, project_from_bytes
from cfdna_core.model import model_file
from cfdna_core.readers import InputFile

RELEASED = ROOT / "tests" / "released"


def format_1_model(model, sample, saved):
    assert model.apply(sample, "new").iloc[0].tolist() == pytest.approx(
        saved["corrected"], rel=1e-9
    )
    assert model.qc(sample, "new")["distance"].iloc[0] == pytest.approx(saved["distance"], rel=1e-6)
    if model.kind == "coverage":
        is_scored_with_caution(model, sample, "new")
    else:
        assert model.z_scores(sample, "new").iloc[0, 0] == pytest.approx(saved["z"], rel=1e-5)


def is_scored_with_caution(model, sample, domain):
    """Its panel serves today's caller, whose z-scores are not those of its own release."""
    gained = sample * np.where(sample.columns.str.startswith("chr8:"), 1.5, 1)
    plain, found = (model.score(each, domain).dosage for each in (sample, gained))

    assert abs(plain.z["8"].item()) < 3 < found.z["8"].item()
    assert "Cautious defaults" in model.remarks_on(domain)[0]


def format_2_model(model, sample, saved):
    assert model.verdict.headline == saved["verdict"]
    for domain in ("new", "third"):
        corrected, z_scores = (
            table.iloc[0, table.shape[1] // 3]
            for table in (model.apply(sample, domain), model.z_scores(sample, domain))
        )
        distance = model.qc(sample, domain)["distance"].item()
        assert [corrected, distance] == pytest.approx(saved[domain][:2], rel=1e-5)
        if model.kind == "coverage":
            is_scored_with_caution(model, sample, domain)
        else:
            assert z_scores == pytest.approx(saved[domain][2], rel=1e-5)


def format_3_model(model, sample, saved):
    assert model.verdict.headline == saved["verdict"]
    for domain in ("new", "third"):
        scores, corrected = model.score(sample, domain), model.apply(sample, domain)
        assert [
            corrected.iloc[0, corrected.shape[1] // 3],
            scores.qc["distance"].item(),
            scores.z_scores.iloc[0, 0],
            scores.cancer["case_score"].fillna(0).item(),
        ] == pytest.approx(saved[domain], rel=1e-4)


def format_3_project(run, expected):
    assert list(run.banner("profiles"))[:2] == expected["banner"][:2]
    assert run.project.plan.checksum == expected["plan"]
    assert run.project.terms.stated["reagent_lots"] == "41"


def format_1_project(run, expected):
    assert run.results[SOLE].check.verdict.lines == expected["verdict"].splitlines()[1:]
    bias, biology, _ = run.results[SOLE].answers
    assert f"About {bias.figure} of the offset" in expected["verdict"]
    assert "90% interval" in bias.uncertainty and biology.figure == "100%"


def format_2_project(run, expected):
    assert b"An earlier release judged this" in cfdna_core.downloads(run)["validation.html"]()
    assert len(run.results[SOLE].model.short_checksums) == 2  # its own file's, and 0.2.0's
    assert list(run.banner("profiles"))[:2] == expected["banner"][:2]


def expected_of(folder):
    return json.loads((RELEASED / folder / "expected.json").read_text())


@pytest.mark.parametrize(
    ("folder", "name", "check"),
    [
        pytest.param(folder, name, check, id=f"{folder}-{name}")
        for folder, check in (
            ("format_1", format_1_model),
            ("format_2", format_2_model),
            ("format_3", format_3_model),
        )
        for name in expected_of(folder)["models"]
    ],
)
def test_a_released_model_gives_what_it_gave(folder, name, check):
    saved = expected_of(folder)["models"][name]
    sample = pd.DataFrame([saved["sample"]], columns=saved["features"])
    check(load_model(RELEASED / folder / f"{name}.cfdna"), sample, saved)


@pytest.mark.parametrize(
    ("folder", "name", "check"),
    [
        ("format_1", "project", format_1_project),
        ("format_2", "simulated", format_2_project),
        ("format_3", "simulated", format_3_project),
    ],
    ids=["format_1", "format_2", "format_3"],
)
def test_a_released_project_opens_whole(folder, name, check):
    run = cfdna_core.open_project(RELEASED / folder / f"{name}.cfdnaproject")
    check(run, expected_of(folder))
    assert set(made(run)) >= set(expected_of(folder)["downloads"])


def test_a_released_project_opens_although_its_scale_would_be_asked_about_now():
    run = cfdna_core.open_project(RELEASED / "format_1/simulated_log2.cfdnaproject")
    ratios = 2 ** run.project.uploads(SOLE)[0].record.table
    expected = ratios.div(ratios.median(axis=1), axis=0)
    assert run.results[SOLE].study.tables["old"].to_numpy() == pytest.approx(expected.to_numpy())


def test_a_released_run_is_repeated(tmp_path):
    """It did not state its kind, which today would be asked about."""
    paths = RELEASED / "format_1/run.json", ROOT / "sample_data/four_kinds"
    assert main(["repeat", *map(str, paths), "--out", str(tmp_path)]) == 0
    model = load_model(tmp_path / "model.cfdna")
    assert (model.kind, model.method) == ("fraction", "combat")


def test_a_released_week_opens_although_its_analyses_were_merged():
    files = made(cfdna_core.open_project(RELEASED / "format_2_week/simulated.cfdnaproject"))
    assert {"qc.csv", "copy_number.csv", "z_scores.csv", "drift.csv"} <= set(files)
    expected = pd.read_csv(RELEASED / "format_2_week/corrected.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(files["corrected/new.csv"])), expected)


@pytest.mark.parametrize(
    ("method", "kind"),
    [("factor_transport", "coverage"), ("combat", "fraction"), ("sfnmf", "lengths")],
)
def test_the_qc_of_format_1_passes_unseen_controls_only_in_their_own_domain(method, kind):
    """The first release saved these from `lone_patient.fit(method, kind, "old")`."""
    model = load_model(RELEASED / "format_1_lone_case" / f"{method}_{kind}.cfdna")
    for domain, other in (("new", "old"), ("old", "new")):
        unseen = population(kind).tables[domain][CONTROLS : 2 * CONTROLS]
        assert model.qc(unseen, domain)["passed"].mean() >= 0.9
        assert model.qc(unseen, other)["passed"].mean() <= 0.1


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.cfdna")), ids=lambda path: path.stem)
def test_a_released_model_is_the_same_once_saved_again(path):
    """Format 1 clips where today's models bend, which shows in a feature that is nearly empty."""
    model = load_model(path)
    again, domain = cfdna_core.Model.from_bytes(model.to_bytes(), "again"), model.domains[1]
    sample = pd.DataFrame(
        [model.corrector.centres[domain]], columns=model.preparation.features.names
    )
    sample.iloc[0, ::7] *= 1e-4
    assert again.apply(sample, domain).equals(model.apply(sample, domain))
    assert again.qc(sample, domain).equals(model.qc(sample, domain))
    assert again.verdict == model.verdict


def test_a_model_of_format_1_still_clips_and_claims_no_verdict():
    model = load_model(RELEASED / "format_1/center_scale_coverage.cfdna")
    sample = pd.DataFrame(
        [model.corrector.centres["new"]], columns=model.preparation.features.names
    )
    sample.iloc[0, ::3] *= 1e-4
    assert (model.apply(sample, "new") == 0).any(axis=None)
    assert model.verdict.grade == "caution" and "kept no verdict" in str(model.verdict)


def test_a_released_panel_does_not_read_a_bin_in_which_its_controls_differ():
    data = (RELEASED / "format_2/simulated_coverage.cfdna").read_bytes()
    with model_file.unpacked(data, "old", model_file.FORMAT, model_file.VERSION) as content:
        old = content["calibration"]["panels"]["new"]["baseline"]
        old["spread"] = old["spread"] * np.where(np.arange(len(old["spread"])) == 10, 2, 1)
        centre = current_model(content)["calibration"]["panels"]["new"]["baseline"]["centre"]
    assert np.isnan(centre[9:11]).tolist() == [False, True]


def test_a_released_project_opens_although_its_columns_would_be_asked_about_now():
    def change(header, members):
        project = header["project"]
        (sheet,) = project["files"]["samples"]["data"]["$bytes"]
        rows = pd.read_csv(io.BytesIO(members[sheet]), dtype=str)
        members[sheet] = rows.assign(use="include").to_csv(index=False).encode()

    path = ROOT / "tests/released/format_2/simulated.cfdnaproject"
    run = project_from_bytes(rewritten(path.read_bytes(), change), "old")
    assert run.project.samples.used.all()
    bed = InputFile("a.bed", b"1\t0\t10\t5\t7\n1\t10\t20\t6\t8\n")
    answers = run.project.uploads(run.project.labels[0])[0].options
    assert cfdna_core.read_profiles(bed, **answers).values.tolist() == [[7, 8]]
    table = InputFile("a.csv", b"id,Batch,u\nx,1,2\n")
    assert "Batch" in cfdna_core.read_profiles(table, **answers)
