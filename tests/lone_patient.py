"""Studies with a lone patient, and the attempt to rebuild her from a saved model."""

import io
import zipfile
from functools import cache

import numpy as np
import pandas as pd

import cfdna_core
from cfdna_core import Population, Site, simulate

CONTROLS, TUMOUR_FRACTION = 18, 0.6
BIN_SIZE = 10_000_000  # with fewer bins, the saved rows span much of anybody by chance
# Her own model must leave this share of what the others leave unexplained. A leak leaves nothing.
LEAST_LEFT = 0.7
# Each place has a patient of its own: a case in either domain or in both, a case who is labelled
# as a control, and a case with five draws.
PLACES = ("old", "new", "pair", "controls", "draws")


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
