"""Simulated profiles as a perfect protocol would measure them, one row per sample."""

from __future__ import annotations

from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator

from ..data import genome
from ..data.features import bin_name

BUILD = "hg38"
ACROCENTRIC = ("13", "14", "15", "21", "22", "Y")
GC_RICH = {"16": 0.03, "17": 0.04, "19": 0.07, "20": 0.03, "22": 0.06, "4": -0.03, "13": -0.025}
LENGTHS = np.arange(50, 401)
MOTIFS = ["".join(bases) for bases in product("ACGT", repeat=4)]


def drifting(rng: Generator, count: int, window: int) -> np.ndarray:
    """Noise of unit variance that changes slowly from one feature to the next."""
    kernel = np.ones(window) / np.sqrt(window)
    return np.convolve(rng.normal(size=count + window - 1), kernel, "valid")


def genome_bins(size: int) -> pd.DataFrame:
    """Whole bins of hg38 outside the centromeres, with an invented but realistic GC content."""
    rows = []
    for chromosome, length in genome.LENGTHS[BUILD].items():
        centromere = genome.CENTROMERES_MB[BUILD][chromosome] * 1e6
        for start in range(0, length - size + 1, size):
            beyond = start + size / 2 - centromere
            if abs(beyond) > 2e6 and (beyond > 0 or chromosome not in ACROCENTRIC):
                rows.append((chromosome, start + 1, start + size))
    bins = pd.DataFrame(rows, columns=["chromosome", "start", "end"])
    bins.index = pd.Index([bin_name(f"chr{c}", s, e) for c, s, e in rows], name="bin")
    rng = np.random.default_rng(size)
    local = 0.025 * drifting(rng, len(bins), 4) + 0.012 * rng.normal(size=len(bins))
    gc = 0.405 + local + bins["chromosome"].map(GC_RICH).fillna(0)
    return bins.assign(arm=genome.arms(bins, BUILD), gc=gc.round(4))


def individual(rng: Generator, person: np.ndarray, features: int, sizes: list[float]) -> np.ndarray:
    """How people differ: a few shared directions, of the given root-mean-square sizes."""
    directions = rng.normal(size=(len(sizes), features))
    return (rng.normal(size=(person.max() + 1, len(sizes))) * sizes)[person] @ directions


def copy_numbers(rng: Generator, sheet: pd.DataFrame, bins: pd.DataFrame) -> np.ndarray:
    """Each tumour gains and loses whole arms; some arms are favourites, as in real cancers."""
    arm, names = pd.factorize(bins["arm"])
    autosomal = np.array([name[0].isdigit() for name in names])
    gain_odds = rng.beta(0.6, 0.6, len(names))
    person = sheet["person"].to_numpy()
    altered, gained, twice = rng.random((3, person.max() + 1, len(names)))
    change = (altered < 0.35) * autosomal * np.where(gained < gain_odds, 1 + (twice < 0.15), -1)
    has_tumour = sheet["tumour_fraction"].to_numpy()[:, None] > 0
    return (2 + change[person] * has_tumour).astype(np.int8)[:, arm]


def coverage(
    rng: Generator, sheet: pd.DataFrame, bins: pd.DataFrame, copies: np.ndarray
) -> np.ndarray:
    x, y, chr21 = ((bins["chromosome"] == name).to_numpy() for name in ("X", "Y", "21"))
    dosage = 1 + sheet[["tumour_fraction"]].to_numpy() * (copies / 2 - 1)
    if "fetal_sex" in sheet:
        fetal = sheet[["fetal_fraction"]].to_numpy()
        male = fetal * (sheet[["fetal_sex"]] == "male").to_numpy()
        dosage[:, chr21] += fetal / 2 * (sheet[["condition"]] != "control").to_numpy()
    else:
        male = (sheet[["sex"]] == "male").to_numpy(float)
    dosage[:, x] = 1 - male / 2
    dosage[:, y] = 0.002 + male / 2  # some reads are mapped to Y in everybody
    variation = individual(rng, sheet["person"].to_numpy(), len(bins), [0.006, 0.004, 0.003])
    return dosage * np.exp(0.04 * rng.normal(size=len(bins)) + variation)


def length_signatures() -> np.ndarray:
    """Three healthy processes, then the tumour's, which is shorter and oscillates more."""

    def process(mode: float, width: float, ripple: float, dinucleosomal: float) -> np.ndarray:
        def peak(centre: float, spread: float) -> np.ndarray:
            return (1 + ((LENGTHS - centre) / spread) ** 2 / 5) ** -3 / spread

        waves = 1 + ripple * np.cos(2 * np.pi * (LENGTHS - 134) / 10.4) * (LENGTHS < 160)
        density = (peak(mode, width) + 0.12 * peak(mode - 35, 25)) * waves
        density += dinucleosomal * peak(2 * mode, 30)
        return density / density.sum()

    shapes = ((166, 10, 0.15, 0.08), (174, 15, 0.1, 0.1), (168, 12, 0.1, 0.3), (146, 15, 0.3, 0.1))
    return np.array([process(*shape) for shape in shapes])


def lengths(rng: Generator, sheet: pd.DataFrame) -> np.ndarray:
    person, tumour = sheet["person"].to_numpy(), sheet["tumour_fraction"].to_numpy()
    weights = rng.dirichlet([22, 10, 5, 1.5], person.max() + 1)[person] * (1 - tumour[:, None])
    weights[:, -1] += tumour
    return weights @ length_signatures()


def scores(rng: Generator, sheet: pd.DataFrame, centre: np.ndarray, size: float) -> np.ndarray:
    """Free values about `centre`, moved by individual variation and along a tumour direction."""
    variation = individual(rng, sheet["person"].to_numpy(), len(centre), [size, size / 2, size / 3])
    tumour = sheet[["tumour_fraction"]].to_numpy() * 2 * size * rng.normal(size=len(centre))
    return centre + variation + tumour
