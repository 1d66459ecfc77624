import numpy as np
import pandas as pd
import pytest
from planted import boy, called, calls_of, counts, on, two_protocols
from support import downloaded, on_tab, result_of

import cfdna_core
from benchmarks.clinical import pregnancies
from cfdna_core import InputError, simulate
from cfdna_core.frontend import SOLE


@pytest.fixture(scope="module")
def run():
    return called(two_protocols().tables, two_protocols().samples)


def test_false_calls_vanish_and_tumours_survive(run):
    false = on_tab(run, "Copy number")["false_calls"].build().loc["new"]
    assert false.at["before", "tumour_calls"] > 15 and false.at["before", "z_rate"] > 0.2
    assert false.at["after", "tumour_calls"] == 0 and false.at["after", "z_rate"] < 0.01
    fractions = calls_of(run).loc["new", "after"]["tumour_fraction"]
    planted = two_protocols().samples.query("domain == 'new'")["tumour_fraction"]
    np.testing.assert_allclose(fractions[planted.index], planted, atol=0.01)
    assert set(downloaded(run, "z_scores_before.csv")["domain"]) == {"new"}
    assert len(calls_of(run)) == 2 * 80


def test_one_patient_gets_what_the_cohort_gives(run):
    result = run.results[SOLE]
    for sample in ("sim-new-002", "sim-new-035", "sim-new-040"):
        for stage, alone in result.patient("new", sample).stages.items():
            together = result.readouts()["new"].stages[stage]
            pd.testing.assert_frame_equal(alone.summary, together.summary.loc[[sample]])
            np.testing.assert_allclose(alone.z_scores, together.z_scores.loc[[sample]])
    with pytest.raises(InputError, match="no sample 'nobody'"):
        result.patient("new", "nobody")


def test_a_sample_is_scored_without_its_own_donor(monkeypatch):
    """Whether her twin in the reference has a gain too changes nothing for her."""
    for module in ("study", "screening"):  # or the gain would deal the others into other folds
        monkeypatch.setattr(f"cfdna_core.data.{module}.content_order", lambda x: np.arange(len(x)))
    simulation = two_protocols()
    gain = on(chr8=1.006)
    shifts = {}
    for changed in (["sim-new-001"], ["sim-new-001", "sim-old-001"]):
        tables = {d: table.copy() for d, table in simulation.tables.items()}
        for sample in changed:
            tables[simulation.samples.at[sample, "domain"]].loc[sample] *= gain
        result = result_of(tables, simulation.samples, "combat", covariates=[])
        shifts[len(changed)] = result.patient("new", "sim-new-001").corrected
    pd.testing.assert_frame_equal(*shifts.values())


@pytest.mark.slow
def test_a_protocol_with_more_variation_gets_its_own_spread():
    wobble = np.random.default_rng(0).lognormal(0, 0.01, 200)
    new = counts(200, np.array([on(chr19=each, chrX=0.9) for each in wobble]), prefix="new")
    run = called({"old": counts(40, seed=1), "new": new})
    before, after = (
        downloaded(run, name).query("domain == 'new'")
        for name in ("z_scores_before.csv", "z_scores.csv")
    )
    assert before["19"].std() > 1.5
    assert after["19"].std() == pytest.approx(1, abs=0.15)
    assert before["X"].mean() < -20 and abs(after["X"].mean()) < 0.3


def test_a_single_domain_without_controls_needs_no_panel():
    table = counts(4, on(chr1=1.1, chr4=0.9)) / counts(1, reads=1e9).iloc[0]
    sheet = pd.DataFrame({"condition": "cancer"}, table.index)
    run = called({"lab": table}, sheet, "none", kind="coverage")
    np.testing.assert_allclose(calls_of(run)["tumour_fraction"], 0.2, atol=0.01)
    assert "z_scores.csv" not in cfdna_core.downloads(run)
    assert "changed_calls" not in on_tab(run, "Copy number")
    assert on_tab(run, "Copy number")["false_calls"].build()["controls"].tolist() == [0, 0]


@pytest.mark.parametrize("controls", [3, 4, 6])
def test_every_control_of_a_tiny_panel_is_scored(controls):
    result = result_of({"lab": counts(controls)}, method="none")
    assert np.isfinite(result.readouts()["lab"].z_scores["21"]).all()


def test_a_new_sample_is_called_from_the_model_alone():
    model = cfdna_core.Model.from_bytes(cfdna_core.fit({"lab": counts(30)}).to_bytes(), "kit")
    summary = model.score(counts(1, on(chr21=1.04) * boy(0.08), seed=7), "lab").tables[
        "copy_number"
    ]
    assert summary[["result", "chromosomes_beyond_3"]].to_numpy().tolist() == [
        ["below detection", "21"]
    ]


def test_other_kinds_are_refused():
    tables = simulate("lengths").tables
    with pytest.raises(InputError, match="'lengths'"):
        cfdna_core.fit(tables, method="none").copy_number(tables["new"], "new")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3, 4, 5])
def test_a_trisomy_and_a_male_fetus_survive_auto(seed):
    figures = pregnancies("auto", seed)
    unbiased, corrected = figures.loc["without the bias"], figures.loc["corrected"]
    assert unbiased["trisomy 21 z"] > 3
    for signal in ("trisomy 21 z", "boys' X z", "boys' Y z", "fetal fraction, %"):
        assert corrected[signal] == pytest.approx(unbiased[signal], rel=0.1)
    assert corrected["false calls, %"] < 0.6 < 20 < figures.at["uncorrected", "false calls, %"]
