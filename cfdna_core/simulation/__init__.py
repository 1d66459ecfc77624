"""A seeded simulator of cfDNA studies whose truth is known."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.kinds import KINDS, Kind, kind_named
from . import biology, protocols
from .people import Population, Site, draw_samples

__all__ = ["Population", "Simulation", "Site", "simulate"]

READ_LENGTH = 150
FRAGMENTS_PER_DEPTH = 4e6
SCORES = 300
VARIATION = {"motifs": 0.04, "fraction": 0.03, "positive": 0.02, "real": 1.0}


@dataclass(frozen=True, eq=False)
class Simulation:
    """`truth` is `tables` with the protocol's effect taken out exactly, normalised for its kind.

    It keeps the counting noise, so it is the best that a correction could return.
    """

    tables: dict[str, pd.DataFrame]
    truth: dict[str, pd.DataFrame]
    samples: pd.DataFrame
    bins: pd.DataFrame | None = None  # chromosome, start, end, arm and gc
    copy_number: pd.DataFrame | None = None  # the tumour's, for every sample and bin


def simulate(
    kind: str = "coverage",
    sites: dict[str, Site] | None = None,
    population: Population | None = None,
    *,
    bin_size: int = 5_000_000,
    seed: int = 0,
) -> Simulation:
    """Simulate one kind of profile.

    Parameters
    ----------
    kind : str
        `fraction` is the long-fragment share per bin, and `positive` is nucleosome scores.
    sites : dict of Site, optional
        By domain. By default there are 40 controls each in `old` and in a biased `new`.
    population : Population, optional
        Adds replicates or pregnancies, or sets the tumours' fractions.
    bin_size, seed : int

    Returns
    -------
    Simulation
        Its `tables` by domain, a sheet as `samples`, and a `truth` without the protocol's effect.

    Examples
    --------
    >>> simulated = cfdna_core.simulate("lengths", {"lab": cfdna_core.Site(controls=10, cases=2)})
    >>> len(simulated.tables["lab"])
    12
    """
    manifold = kind_named(kind)
    sites = sites or {"old": Site(bias=0), "new": Site()}
    sheet = draw_samples(sites, population or Population(), seed)
    rng = np.random.default_rng([seed, 1 + list(KINDS).index(kind)])
    bins = biology.genome_bins(bin_size) if kind in ("coverage", "fraction") else None
    copies = None
    if kind == "coverage":
        assert bins is not None
        copies = pd.DataFrame(biology.copy_numbers(rng, sheet, bins), sheet.index, bins.index)
        names, expected = list(bins.index), biology.coverage(rng, sheet, bins, copies.to_numpy())
    else:
        names, expected = _expected(rng, kind, sheet, bins)

    tables, truth = {}, {}
    for domain, site in sites.items():
        rows = (sheet["domain"] == domain).to_numpy()
        bias = site.bias * _bias(rng, kind, (rows.sum(), len(names)), bins)
        depth = site.depth * rng.lognormal(0, 0.15, (rows.sum(), 1))
        measured = _measure(rng, manifold, manifold.shift(expected[rows], bias), depth, bin_size)
        unbiased = manifold.shift(measured, -bias)
        level_from = bins["chromosome"].str.isdigit() if bins is not None else slice(None)
        tables[domain] = pd.DataFrame(measured, sheet.index[rows], names)
        truth[domain] = pd.DataFrame(
            unbiased / manifold.levels(unbiased[:, level_from]), sheet.index[rows], names
        )
    return Simulation(tables, truth, sheet.drop(columns="person"), bins, copies)


def _expected(
    rng: np.random.Generator, kind: str, sheet: pd.DataFrame, bins: pd.DataFrame | None
) -> tuple[list[str], np.ndarray]:
    if kind == "lengths":
        return [str(length) for length in biology.LENGTHS], biology.lengths(rng, sheet)
    if bins is not None:
        names, centre = list(bins.index), 0.1 * rng.normal(size=len(bins))
    elif kind == "motifs":
        names = biology.MOTIFS
        centre = np.array([0.5 * m[:2].count("C") - 1.2 * m.count("CG") for m in names])
    else:
        names = [f"site_{number + 1:03d}" for number in range(SCORES)]
        centre = 0.15 * rng.normal(size=SCORES)
    free = biology.scores(rng, sheet, centre, VARIATION[kind])
    origin = {"real": 0.0, "fraction": 0.55}.get(kind, 1.0)
    return names, KINDS[kind].shift(np.full(free.shape, origin), free)


def _bias(
    rng: np.random.Generator, kind: str, shape: tuple[int, int], bins: pd.DataFrame | None
) -> np.ndarray:
    if kind == "lengths":
        return protocols.length_bias(rng)
    if bins is not None:
        return protocols.genomic_bias(rng, shape[0], bins["gc"].to_numpy())
    return protocols.general_bias(rng, *shape, VARIATION[kind])


def _measure(
    rng: np.random.Generator, kind: Kind, expected: np.ndarray, depth: np.ndarray, bin_size: int
) -> np.ndarray:
    reads_per_bin = depth * bin_size / READ_LENGTH
    if kind.name == "coverage":
        return rng.poisson(expected * reads_per_bin).astype(float)
    if kind.level == "sum":
        return rng.poisson(kind.project(expected) * depth * FRAGMENTS_PER_DEPTH).astype(float)
    if kind.name == "fraction":
        reads = np.maximum(reads_per_bin, 1).astype(int)
        return (rng.binomial(reads, expected) / reads).round(4)
    noise = rng.normal(size=expected.shape) * VARIATION[kind.name] * np.sqrt(0.25 / depth)
    return kind.shift(expected, noise).round(4)
