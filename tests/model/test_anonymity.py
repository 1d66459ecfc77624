"""A lone patient cannot be rebuilt from a saved model, whatever the method and kind.

The attempt is generous: it knows her profile, and picks the combination of all the saved arrays
that comes closest. Any model explains some of any patient. So the yardstick is the same attempt on
models that had the same controls and a similar patient, and never saw her.
"""

import numpy as np
import pandas as pd
import pytest
from lone_patient import CONTROLS, LEAST_LEFT, PLACES, fit, study_with_patient, unexplained
from support import small_study

import cfdna_core
from cfdna_core import Population, Site
from cfdna_core.data.matching import match_for, summarised
from cfdna_core.methods import METHODS


def shares_left(method, kind, places, **options):
    """For each place, what her own model leaves of the patient, against what the others leave."""
    files = {place: fit(method, kind, place, **options).to_bytes() for place in places}
    shares = {}
    for place in places:
        left = {other: unexplained(data, kind, place) for other, data in files.items()}
        shares[place] = (left.pop(place) / np.min(list(left.values()), axis=0)).min()
    return pd.Series(shares)


@pytest.mark.slow_unless(method="factor_transport")
@pytest.mark.parametrize(
    ("method", "kind"), [(each.name, kind) for each in METHODS.values() for kind in each.kinds]
)
def test_a_lone_patient_cannot_be_rebuilt(method, kind):
    shares = shares_left(method, kind, PLACES[:3])
    assert (shares > LEAST_LEFT).all(), shares


@pytest.mark.parametrize(
    ("method", "kind"),
    [("factor_transport", "coverage"), ("robust_pca", "coverage"), ("bnmf", "motifs")],
)
def test_nor_can_one_who_stands_out_among_the_controls_or_gave_many_draws(method, kind):
    shares = shares_left(method, kind, PLACES[3:])
    assert (shares > LEAST_LEFT).all(), shares


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "kind"),
    [("dagip", "positive"), ("nmf", "motifs"), ("bnmf", "motifs"), ("sfnmf", "lengths")],
)
def test_nor_from_a_method_as_published(method, kind):
    briefly = {"epochs": 25} if method == "dagip" else {}
    shares = shares_left(method, kind, PLACES[:3], as_published=True, **briefly)
    assert (shares > LEAST_LEFT).all(), shares


def nearest_signature(model, table):
    """Each sample's distance from the nearest signature, as a share of that from the mean."""
    roots = np.sqrt(model.prepare(table).to_numpy())
    apart = np.linalg.norm(roots[:, None] - np.sqrt(model.signatures.to_numpy()), axis=2)
    return apart.min(axis=1) / np.linalg.norm(roots - roots.mean(axis=0), axis=1)


@pytest.mark.parametrize("place", ["old", "controls", "draws"])
def test_no_signature_sits_on_a_lone_patient(place):
    table = study_with_patient("lengths", place)[0]["old"][: CONTROLS + 1]
    assert nearest_signature(fit("nmf", "lengths", place), table)[-1] > 0.3


def test_no_signature_sits_on_the_most_extreme_of_several_patients():
    study = small_study("lengths", old=Site(20, 8, 0))
    table, fraction = study.tables["old"], study.samples["tumour_fraction"]
    model = cfdna_core.fit(study.tables, method="nmf", samples=study.samples, signatures=2)
    assert nearest_signature(model, table)[fraction.argmax()] > 0.1
    assert model.weights(table, "old")["signature_1"].corr(fraction) > 0.9


@pytest.mark.parametrize(
    ("paired_controls", "paired_cases", "comparable", "controls"),
    [
        (12, 1, 12, 12),  # the case would be the difference between the pairs and the controls
        (12, 3, 15, 12),
        (11, 3, 14, 11),  # and so would the one control who has no replicate
        (9, 5, 14, 12),
    ],
)
def test_saved_sets_differ_by_nobody_or_by_three(
    paired_controls, paired_cases, comparable, controls
):
    simulated = small_study("real", 12, 5, population=Population(paired_controls, paired_cases))
    study = cfdna_core.make_study(simulated.tables, samples=simulated.samples)
    match = match_for(study, "new")
    assert len(match.reference) == len(match.source) == comparable
    assert summarised(study, "old").sum() == controls
    assert len(match.paired_source) == paired_controls + paired_cases


def test_two_domains_pairs_do_not_differ_by_one_person():
    sites = {"old": Site(10, 8, 0), "new": Site(0, 8), "third": Site(0, 7)}
    simulated = small_study("real", population=Population(case_replicates=7), **sites)
    sheet, (old, new, _) = simulated.samples.copy(), simulated.tables.values()
    sheet.loc[new.index[-1], "specimen"] = sheet.loc[old.index[-1], "specimen"]
    study = cfdna_core.make_study(simulated.tables, samples=sheet)
    one, other = (match_for(study, domain).reference for domain in ("new", "third"))
    assert one.tolist() == other.tolist() == list(range(10, 17))


def test_a_new_batch_does_not_bring_its_lone_patient_along():
    model, files = fit("bnmf", "motifs", "old"), {}
    for place in ("new", "pair"):
        tables, sheet = study_with_patient("motifs", place)
        files[place] = model.with_domain(tables["new"], "third", sheet).to_bytes()
    own, other = (unexplained(data, "motifs", "new") for data in files.values())
    assert (own > LEAST_LEFT * other).all()
