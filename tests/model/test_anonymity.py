"""A lone patient cannot be rebuilt from a saved model, whatever the method and kind.

The attempt is generous: it knows her profile, and picks the combination of all the saved arrays
that comes closest. Any model explains some of any patient. So the yardstick is the same attempt on
models that had the same controls and a similar patient, and never saw her.
"""

import io
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import ROOT, small_study

import cfdna_core
from cfdna_core import Model, Population, Site, simulate
from cfdna_core.data.matching import match_for, summarised
from cfdna_core.methods import METHODS

CONTROLS, TUMOUR_FRACTION = 18, 0.6
BIN_SIZE = 10_000_000  # with fewer bins, the saved rows span much of anybody by chance
# Her own model must leave this share of what the others leave unexplained. A leak leaves nothing.
LEAST_LEFT = 0.7
# Each place has a patient of its own: a case in either domain or in both, a case who is labelled
# as a control, and a case with five draws.
PLACES = ("old", "new", "pair", "controls", "draws")
FORMAT_1 = ROOT / "tests" / "released" / "format_1_lone_case"


@cache
def population(kind):
    """Everybody on both protocols: controls, as many spare ones, and a patient for each place."""
    everybody = Population(2 * CONTROLS, len(PLACES), (TUMOUR_FRACTION, TUMOUR_FRACTION))
    sites = {"old": Site(2 * CONTROLS, len(PLACES), bias=0), "new": Site(2 * CONTROLS, len(PLACES))}
    return simulate(kind, sites, everybody, bin_size=BIN_SIZE, seed=0)


def patient(kind, place, domain):
    return population(kind).tables[domain].iloc[[2 * CONTROLS + PLACES.index(place)]]


def study_with_patient(kind, place):
    """The tables and the sheet. Only for a `pair` does the sheet tell of replicates."""
    study = population(kind)
    tables = {domain: table[:CONTROLS] for domain, table in study.tables.items()}
    sheet = study.samples[["condition", "specimen"] if place == "pair" else ["condition"]].copy()
    for domain in {"new": ["new"], "pair": ["old", "new"]}.get(place, ["old"]):
        rows = patient(kind, place, domain)
        if place == "controls":
            sheet.loc[rows.index, "condition"] = "control"
        if place == "draws":
            jitter = np.random.default_rng(0).uniform(0.995, 1, (5, rows.shape[1]))
            rows = pd.DataFrame(rows.to_numpy() * jitter, list("abcde"), rows.columns)
            draws = pd.DataFrame({"condition": "cancer", "donor": "her"}, rows.index)
            sheet = pd.concat([sheet, draws])
        tables[domain] = pd.concat([tables[domain], rows])
    return tables, sheet


def fit(method, kind, place, **options):
    tables, sheet = study_with_patient(kind, place)
    settings = {"signatures": 4, "starts": 1} if method.endswith("nmf") else {}
    settings |= options
    return cfdna_core.fit(tables, "old", method, kind=kind, samples=sheet, **settings)


@cache
def uncorrected(kind):
    return fit("none", kind, "old")


def saved_rows(data, width):
    """The file's arrays that have rows or columns of that length, as rows."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = [np.atleast_2d(np.load(io.BytesIO(archive.read(name)))) for name in names]
    sides = [side for array in arrays for side in (array, array.T) if side.shape[1] == width]
    return [np.nan_to_num(side.astype(float)) for side in sides if len(side)]


def with_scaled(arrays):
    """Directions are saved in units of a scale, which is some array of one positive row."""
    directions = [rows for rows in arrays if np.allclose(rows @ rows.T, np.eye(len(rows)))]
    scales = [array for array in arrays if len(array) == 1 and (array > 0).all()]
    return arrays + [rows * scale for rows in directions for scale in scales]


def left_by(rows, departure):
    """The share of the departure's sum of squares that least squares on `rows` leaves."""
    design = np.vstack(rows)
    design /= np.maximum(np.linalg.norm(design, axis=1, keepdims=True), 1e-300)
    rebuilt = np.linalg.lstsq(design.T, departure, rcond=1e-9)[0] @ design
    return ((departure - rebuilt) ** 2).sum() / (departure**2).sum()


def unexplained(data, kind, place, ignoring=None):
    """What the file leaves of the patient's departure from the controls: in linear, root and log
    coordinates, and for bins also in the differences of neighbours."""
    model, domain = uncorrected(kind), "new" if place == "new" else "old"
    fitted, space = model.corrector.lens.fitted, model.corrector.lens.space
    her, controls = (
        model.prepare(table).to_numpy()[:, fitted]
        for table in (patient(kind, place, domain), population(kind).tables[domain][:CONTROLS])
    )
    arrays = saved_rows(data, fitted.sum())
    arrays = [rows for rows in arrays if not np.array_equal(rows, ignoring)]
    if not fitted.all():
        arrays += [rows[:, fitted] for rows in saved_rows(data, len(fitted))]
    plain = [*with_scaled(arrays), np.ones_like(her)]
    left = []
    for coordinates in [np.array] if kind == "real" else [np.array, np.sqrt, space.to_free]:
        departure = coordinates(her) - coordinates(controls).mean(axis=0)
        rows = plain + [coordinates(array) for array in arrays if (array >= 0).all()]
        left.append(left_by(rows, departure[0]))
        if space.is_ordered:
            edges = space.detail(departure)[0]
            saved = with_scaled(saved_rows(data, len(edges)))
            left.append(left_by([*map(space.detail, rows), *saved], edges))
    return np.array(left)


def shares_left(method, kind, places, **options):
    """For each place, what her own model leaves of the patient, against what the others leave."""
    files = {place: fit(method, kind, place, **options).to_bytes() for place in places}
    shares = {}
    for place in places:
        left = {other: unexplained(data, kind, place) for other, data in files.items()}
        shares[place] = (left.pop(place) / np.min(list(left.values()), axis=0)).min()
    return pd.Series(shares)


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


RELEASED = [("factor_transport", "coverage"), ("combat", "fraction"), ("sfnmf", "lengths")]


@pytest.mark.parametrize(("method", "kind"), RELEASED)
def test_a_model_of_format_one_loses_the_patient_when_saved_again(method, kind):
    """The first release saved these from `fit(method, kind, "old")`, simulated with seed 0."""
    data = (FORMAT_1 / f"{method}_{kind}.cfdna").read_bytes()
    released = Model.from_bytes(data, "kit")
    saved_again = released.to_bytes()
    assert unexplained(data, kind, "old").min() < 1e-12
    never_seen = unexplained(fit(method, kind, "new").to_bytes(), kind, "old")
    signatures = released.corrector.fitted.shared.get("signatures")  # only a refit can mend them
    assert (unexplained(saved_again, kind, "old", signatures) > LEAST_LEFT * never_seen).all()

    again, tables = Model.from_bytes(saved_again, "kit"), population(kind).tables
    assert again.to_bytes() == saved_again
    for domain, other in (("new", "old"), ("old", "new")):
        unseen = tables[domain][CONTROLS : 2 * CONTROLS]
        assert again.apply(unseen, domain).equals(released.apply(unseen, domain))
        assert again.z_scores(unseen, domain).equals(released.z_scores(unseen, domain))
        assert again.qc(unseen, domain)["passed"].mean() >= 0.9
        assert again.qc(unseen, other)["passed"].mean() <= 0.1
