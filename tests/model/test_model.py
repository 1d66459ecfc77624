"""What a saved model does next week: QC, readouts, new batches and counts; and bad model files."""

from functools import cache

import numpy as np
import pytest
from support import error, npy, rewritten, small_study

import cfdna_core
from cfdna_core import InputError, Model, Site, limits, simulate
from cfdna_core.frontend import KINDS


@cache
def weekly(kind, method="auto", cases=0):
    """A saved model fitted on 50 controls per domain, and samples that it never saw."""
    study = simulate(
        kind, {"old": Site(110, 40, 0), "new": Site(110, 40), "third": Site(30, 30)}, seed=3
    )
    seen = {d: study.tables[d].iloc[np.r_[:50, 150 - cases : 150]] for d in ("old", "new")}
    model = cfdna_core.fit(seen, "old", method, samples=study.samples, kind=kind)
    unseen = {domain: study.tables[domain][50:140] for domain in seen}
    return Model.from_bytes(model.to_bytes(), "kit"), unseen, study


@pytest.mark.slow_unless(kind="coverage")
@pytest.mark.parametrize("kind", KINDS)
def test_qc_passes_good_samples_and_tumours_and_flags_the_wrong_protocol(kind):
    model, unseen, _ = weekly(kind)
    for domain, other in (("new", "old"), ("old", "new")):
        passed = model.qc(unseen[domain], domain)["passed"]
        assert passed.mean() >= 0.95
        assert passed[60:].mean() >= 0.9  # the tumours
        assert model.qc(unseen[other], domain)["passed"].mean() <= 0.1


def test_qc_names_each_fault():
    model, unseen, _ = weekly("coverage")
    new = unseen["new"][:10]
    faults = {
        "too shallow": new * 0 + np.random.default_rng(0).binomial(new.astype(int), 0.1),
        "already corrected": model.apply(new, "new"),
        "more like 'old': a mix-up": unseen["old"][:10],
        "unlike the fitted samples": (
            new * np.random.default_rng(0).lognormal(0, 0.03, new.shape[1])
        ).round(),
    }
    for finding, table in faults.items():
        assert model.qc(table, "new")["finding"].str.startswith(finding).all()


def test_qc_says_when_a_tumour_and_a_fault_look_alike():
    model, unseen, _ = weekly("lengths")
    findings = model.qc(unseen["new"][60:], "new")["finding"]
    assert findings.str.contains("cannot be told apart").any()


def test_copy_number_and_z_scores_need_only_the_model():
    model, unseen, study = weekly("coverage")
    truth = study.samples.loc[unseen["new"].index, "tumour_fraction"]
    assert (model.copy_number(unseen["new"], "new").tumour_fraction - truth).abs().mean() < 0.015
    z = model.z_scores(unseen["new"][:60], "new").drop(columns=["X", "Y"])
    assert (z.abs() > 3).mean(axis=None) < 0.01


def test_a_new_batch_with_controls_is_corrected_and_the_model_is_unchanged():
    model, _, study = weekly("lengths", "sfnmf", 10)
    third, truth = study.tables["third"], study.truth["third"][30:]
    wider = Model.from_bytes(
        model.with_domain(third[20:], "third", study.samples).to_bytes(), "kit"
    )
    assert model.domains == ["old", "new"]
    assert wider.signatures.equals(model.signatures)
    assert error(wider.apply(third, "third"), truth) < 0.2 * error(wider.prepare(third), truth)
    scores = wider.scores(third, "third")
    assert scores["verified"].all()
    assert scores["case_score"][30:].mean() > scores["case_score"][:30].mean() + 0.3


def test_one_sample_gets_unverified_weights_and_no_histogram():
    model, _, study = weekly("lengths", "sfnmf", 10)
    one = study.tables["third"][-1:]
    wider = model.with_domain(one, "third")
    assert not wider.scores(one, "third")["verified"].iloc[0]
    assert wider.weights(one, "third").sum(axis=None) == pytest.approx(1)
    with pytest.raises(InputError, match="unverified"):
        wider.apply(one, "third")
    with pytest.raises(InputError, match="'sfnmf'"):
        weekly("lengths", "bnmf")[0].with_domain(one, "third")


def test_unknown_domains_and_missing_features_are_named():
    model, unseen, _ = weekly("positive")
    with pytest.raises(InputError, match="no domain 'other'.*'old', 'new'"):
        model.apply(unseen["new"], "other")
    with pytest.raises(InputError, match="lacks features.*'site_007'"):
        model.apply(unseen["new"].drop(columns="site_007"), "new")
    with pytest.raises(InputError, match="no signatures"):
        model.weights(unseen["new"], "new")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(format_version=4), "newer"),
        (lambda header, _: header["corrector"].update(method="future"), "'future'.*plug-in"),
        (lambda header, _: header["corrector"].pop("centres"), "damaged"),
        (
            lambda header, _: header["corrector"]["lens"]["preparation"]["features"]["names"].pop(),
            "damaged",
        ),
        (lambda _, members: members.update({"arrays/1.npy": npy(np.array([{}]))}), "damaged"),
        (
            lambda _, members: members.update(
                {"arrays/1.npy": npy(np.ones(3)).replace(b"(3,), }     ", b"(9999999,),}")}
            ),
            "damaged",
        ),
    ],
)
def test_altered_model_files_are_refused(change, message):
    with pytest.raises(InputError, match=f"'kit'.*{message}"):
        Model.from_bytes(rewritten(weekly("positive")[0].to_bytes(), change), "kit")


def test_truncated_flipped_and_oversized_files_are_refused(monkeypatch, tmp_path):
    data = cfdna_core.fit(small_study("real").tables, method="combat").to_bytes()
    middle = len(data) // 2
    for spoiled in (
        b"",
        b"id,a\n",
        data[:middle],
        data[:-30],
        data[:middle] + b"\0" * 8 + data[middle + 8 :],
    ):
        with pytest.raises(InputError, match="'kit' is damaged"):
            Model.from_bytes(spoiled, "kit")
    with pytest.raises(InputError, match="cannot be opened"):
        cfdna_core.load_model(tmp_path / "absent.cfdna")
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        Model.from_bytes(data, "kit")
