import numpy as np
import pandas as pd
import pytest
from planted import boy, counts, on, two_protocols

from benchmarks.clinical import pregnancies
from cfdna_core.data.study import make_study
from cfdna_core.errors import InputError
from cfdna_core.readouts.copy_number.calling import copy_number
from cfdna_core.readouts.copy_number.calls import StudyCaller, call_study, call_table
from cfdna_core.simulation import simulate


@pytest.fixture(scope="module")
def calls():
    return call_study(*two_protocols())


def test_false_calls_vanish_and_tumours_survive(calls):
    false = calls.false_calls().set_index(["domain", "stage"]).loc["new"]
    assert false.at["before", "tumour_calls"] > 15 and false.at["before", "z_rate"] > 0.2
    assert false.at["after", "tumour_calls"] == 0 and false.at["after", "z_rate"] < 0.01
    planted = two_protocols()[0].column("new", "tumour_fraction").astype(float)
    np.testing.assert_allclose(calls.after["new"].copy_number.tumour_fraction, planted, atol=0.01)
    assert calls.changed == ["new"]
    assert len(calls.summary()) == 2 * 80


def test_one_patient_gets_what_the_cohort_gives(calls):
    caller = StudyCaller(*two_protocols())
    for sample in ("sim-new-002", "sim-new-035"):
        for stage, alone in caller.patient("new", sample).stages("new").items():
            together = calls.stages("new")[stage]
            pd.testing.assert_frame_equal(alone.summary(), together.summary().loc[[sample]])
            np.testing.assert_allclose(
                alone.z_scores["arm"], together.z_scores["arm"].loc[[sample]]
            )
    with pytest.raises(InputError, match="no sample 'nobody'"):
        caller.patient("new", "nobody")


def test_a_replicate_is_scored_without_its_twin(calls):
    study, _ = two_protocols()
    others = study.tables["old"][study.is_control("old")][1:]
    expected = copy_number(study.tables["new"][:1], others).log_ratios
    np.testing.assert_allclose(calls.before["new"].copy_number.log_ratios[:1], expected, atol=1e-6)


def test_a_protocol_with_more_variation_gets_its_own_spread():
    wobble = np.random.default_rng(0).lognormal(0, 0.01, 200)
    new = counts(200, np.array([on(chr19=each, chrX=0.9) for each in wobble]), prefix="new")
    study = make_study({"old": counts(40, seed=1), "new": new})
    scores = call_study(study, {"new": study.tables["new"] * (1 + 1e-9)}).stages("new")
    before, after = (scores[stage].z_scores["chromosome"] for stage in ("before", "after"))
    assert before["19"].std() > 2.5
    assert after["19"].std() == pytest.approx(1, abs=0.15)
    assert before["X"].mean() < -20 and abs(after["X"].mean()) < 0.3


def test_a_single_domain_without_controls_needs_no_panel():
    table = counts(4, on(chr1=1.1, chr4=0.9)) / counts(1, reads=1e9).iloc[0]
    sheet = pd.DataFrame({"condition": "cancer"}, table.index)
    calls = call_study(make_study({"lab": table}, kind="coverage", samples=sheet), {})
    np.testing.assert_allclose(calls.summary()["tumour_fraction"], 0.2, atol=0.01)
    assert calls.after["lab"].z_scores == {} and calls.changed == []
    assert calls.false_calls()["controls"].tolist() == [0, 0]


def test_a_new_sample_is_called_from_the_panel_alone():
    panel = StudyCaller(make_study({"lab": counts(30)}), {}).panel
    summary = call_table(counts(1, on(chr21=1.04) * boy(0.08), seed=7), panel).summary()
    assert summary[["result", "chromosomes_beyond_3"]].to_numpy().tolist() == [
        ["below detection", "21"]
    ]


def test_other_kinds_are_refused():
    with pytest.raises(InputError, match="'lengths'"):
        call_study(make_study(simulate("lengths").tables), {})


def test_a_trisomy_and_a_male_fetus_survive_auto():
    figures = pregnancies("auto", seed=3)
    unbiased, corrected = figures.loc["without the bias"], figures.loc["corrected"]
    assert unbiased["trisomy 21 z"] > 3
    for signal in ("trisomy 21 z", "boys' Y z", "fetal fraction, %"):
        assert corrected[signal] == pytest.approx(unbiased[signal], rel=0.1)
    assert corrected["boys' X z"] < -3
    assert corrected["false calls, %"] < 0.6 < 20 < figures.at["uncorrected", "false calls, %"]
