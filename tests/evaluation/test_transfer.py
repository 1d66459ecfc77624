"""The cancer score, the Mouliere features and leave-one-dataset-out validation."""

import subprocess
import sys

import numpy as np
import pytest
from support import ROOT

import cfdna_core
from cfdna_core import InputError, Population, Site, make_study, simulate, validate_transfer
from cfdna_core.evaluation.transfer.lasso import fit_score, log_odds
from cfdna_core.evaluation.transfer.mouliere import AMPLITUDE, mouliere_features
from cfdna_core.evaluation.transfer.validation import MOULIERE, splits_of
from cfdna_core.numerics import roc

LABS = {"a": Site(15, 15, bias=0), "b": Site(12, 18), "c": Site(18, 12)}


def score(arrays, weights):
    return 1 / (1 + np.exp(-log_odds(arrays, weights)))


def study_of(sites, kind="lengths", population=None, columns=slice(None)):
    simulation = simulate(kind, sites, population)
    tables = {domain: table.iloc[:, columns] for domain, table in simulation.tables.items()}
    return make_study(tables, kind=kind, samples=simulation.samples)


@pytest.mark.parametrize("effect", [0, 9])
def test_the_saved_arrays_minimise_the_penalised_loss(effect):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        weights = rng.dirichlet(np.ones(6), 300)
        is_case = rng.logistic(size=300) < effect * (weights[:, 0] - weights[:, 1] / 2) - 2
        arrays = fit_score(weights, is_case, np.arange(300), seed=0)
        association, spread = arrays["association"], weights.std(axis=0)
        np.testing.assert_allclose(association, arrays["coefficients"] * spread)
        # At the minimum, the loss pulls on each kept weight as hard as the penalty pulls back.
        residuals = is_case - score(arrays, weights)
        pull, penalty = (
            residuals @ ((weights - weights.mean(axis=0)) / spread) / 300,
            arrays["penalty"],
        )
        kept = association != 0
        assert residuals.mean() == pytest.approx(0, abs=1e-4)
        np.testing.assert_allclose(pull[kept], penalty * np.sign(association[kept]), atol=1e-4)
        assert (np.abs(pull) <= penalty + 1e-4).all()


def test_two_signatures_share_their_effect_even_where_the_classes_separate():
    tumour = np.linspace(0, 1, 40)
    arrays = fit_score(np.column_stack([tumour, 1 - tumour]), tumour > 0.7, np.arange(40), 0)
    assert arrays["association"][0] == pytest.approx(-arrays["association"][1])
    assert arrays["association"][0] > 1


@pytest.mark.parametrize("donors", [1, 2, 12])
def test_weights_that_never_vary_score_everybody_at_the_share_of_cases(donors):
    weights = np.full((12, 3), 1 / 3)
    arrays = fit_score(weights, np.arange(12) < 3, np.arange(12) % donors, 0)
    np.testing.assert_allclose(score(arrays, weights), 0.25)


def test_a_saved_score_is_read_without_scikit_learn(tmp_path):
    labs = simulate("lengths", LABS)
    model = cfdna_core.fit(labs.tables, method="bnmf", samples=labs.samples, signatures=3)
    model.save(tmp_path / "model.cfdna")
    labs.tables["b"].to_csv(tmp_path / "b.csv")
    code = (
        "import sys; from cfdna_core.cli import main; main(sys.argv[1:]);"
        "sys.exit(bool({'sklearn', 'scipy.stats', 'scipy.optimize'} & set(sys.modules)))"
    )
    apply = ["apply", tmp_path / "model.cfdna", tmp_path / "b.csv", "--domain", "b"]
    outputs = ["--out", tmp_path / "corrected.csv", "--readouts", tmp_path / "readouts"]
    subprocess.run([sys.executable, "-c", code, *apply, *outputs], cwd=ROOT, check=True)
    assert any("case_score" in file.read_text() for file in tmp_path.glob("readouts/*.csv"))


def test_copies_of_one_donor_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    donor = np.repeat(np.arange(20), 6)
    weights, is_case = rng.dirichlet(np.ones(15), 20)[donor], donor % 2 == 0
    grouped, leaky = (fit_score(weights, is_case, g, 0) for g in (donor, np.arange(120)))
    assert grouped["penalty"] > 10 * leaky["penalty"]


def test_a_score_needs_both_classes():
    with pytest.raises(InputError, match="1 case and 9 controls"):
        fit_score(np.ones((10, 2)), np.arange(10) == 0, np.arange(10), 0)


def test_auc_matches_scikit_learn_and_its_error_matches_repeats():
    from sklearn.metrics import roc_auc_score

    is_case = np.arange(80) < 25
    repeats = (np.random.default_rng(0).normal(size=(500, 80)) + is_case).round(1)
    aucs = [roc.auc(scores, is_case) for scores in repeats]
    assert aucs[0] == pytest.approx(roc_auc_score(is_case, repeats[0]))
    stated = np.mean([roc.auc_error(scores, is_case) for scores in repeats])
    assert stated == pytest.approx(np.std(aucs), rel=0.1)


def test_mouliere_features_have_their_stated_values():
    lengths = np.arange(50.0, 401)
    flat, wavy = np.ones(351), 1 + 0.2 * np.sin(2 * np.pi * lengths / 10.4)
    features, missing = mouliere_features(np.array([flat, wavy]) / 351, lengths)
    assert not missing and features.shape == (2, 9)
    assert features.loc[0, "P(160–180)"] == pytest.approx(21 / 351)
    assert features.loc[0, "P(100–150) / P(163–169)"] == pytest.approx(51 / 7)
    np.testing.assert_allclose(features[AMPLITUDE], [0, 0.2 / 351], atol=1e-12)


@pytest.mark.slow
def test_filters_carry_the_cut_off_to_an_unseen_lab():
    result = validate_transfer(study_of(LABS), ranks=(2, 4), batch_sizes=(1, 10))
    assert len(result.by_rank) == 3 * (3 * 2 + 1) and not result.notes
    means = result.by_rank.groupby("method")[["auc", "accuracy"]].mean()
    assert (means.loc[["bnmf", "sfnmf"], "auc"] > 0.95).all()
    assert (means.loc[["bnmf", "sfnmf"], "accuracy"] > means.loc["nmf", "accuracy"]).all()
    small = result.by_batch_size.pivot_table("auc", "method", "batch_size", dropna=False)
    assert np.isnan(small.loc["bnmf", 1]) and small.loc["bnmf", 10] > 0.9
    assert small.loc["sfnmf", 1] > 0.9


def test_features_beyond_the_length_range_are_named_and_left_out():
    study = study_of(LABS | {"c": Site(10, 0)}, columns=slice(55, 171))  # 105 to 220 bp
    result = validate_transfer(study, ranks=(2,), batch_sizes=())
    assert "P(250–320)" in result.notes[0] and "P(20–150)" in result.notes[0]
    assert "'P(160–180)'" not in result.notes[0] and "'c'" in result.notes[1]
    assert (result.by_rank["method"] == MOULIERE).sum() == 2


def test_motifs_are_validated_without_the_length_methods():
    result = validate_transfer(study_of(LABS, "motifs"), ranks=(3,), batch_sizes=(5,))
    assert set(result.by_rank["method"]) == {"nmf", "bnmf"}


def test_nobody_in_the_held_out_lab_is_learned_from():
    study = study_of(LABS, population=Population(replicates=5, case_replicates=4))
    specimen = {id_: s for rows in study.samples.values() for id_, s in rows["specimen"].items()}
    checked = []
    for split in splits_of(study):
        seen = {specimen[id_] for table in split.training.tables.values() for id_ in table.index}
        checked.append(seen.isdisjoint(specimen[id_] for id_ in split.profiles.index))
    assert checked == [True] * 3


@pytest.mark.parametrize(
    ("sites", "kind", "options", "message"),
    [
        ({"a": Site(10, 10), "b": Site(10, 0)}, "lengths", {}, "needs two domains"),
        ({"a": Site(10, 10)}, "lengths", {}, "needs two domains"),
        (LABS, "real", {}, "kind 'real'"),
        (LABS, "lengths", {"ranks": (0,)}, "'ranks' is 0"),
        (LABS, "lengths", {"ranks": ()}, "'ranks' is empty"),
        (LABS, "lengths", {"batch_sizes": (0,)}, "'batch_sizes' is 0"),
    ],
)
def test_refusals_name_the_culprit(sites, kind, options, message):
    with pytest.raises(InputError, match=message):
        validate_transfer(study_of(sites, kind), **options)
