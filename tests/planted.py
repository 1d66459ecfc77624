"""Simulated coverage with a planted truth, for the tests of the clinical readouts."""

from functools import cache

import numpy as np
import pandas as pd
from support import downloaded, run_of

from cfdna_core import Population, Site, simulate
from cfdna_core.frontend import SOLE
from cfdna_core.simulation.biology import genome_bins

BINS = genome_bins(5_000_000)
CHROMOSOME = BINS["chromosome"].to_numpy()
AUTOSOMAL = BINS["chromosome"].str.isdigit().to_numpy()
EFFICIENCY = np.random.default_rng(0).lognormal(0, 0.1, len(BINS))


def counts(samples, dosage=1.0, *, reads=16_000, seed=0, prefix="s"):
    """Poisson counts of women, times `dosage`. 16,000 reads in 5 Mb is a depth of 0.5."""
    expected = reads * EFFICIENCY * np.where(CHROMOSOME == "Y", 0.002, 1) * dosage
    drawn = np.random.default_rng(seed).poisson(expected, (samples, len(BINS)))
    return pd.DataFrame(drawn.astype(float), [f"{prefix}{n}" for n in range(samples)], BINS.index)


def on(**dosages):
    """A dosage per bin, from `chr21=1.02`; 1 elsewhere."""
    return np.array([dosages.get(f"chr{name}", 1.0) for name in CHROMOSOME])


def boy(fraction):
    return on(chrX=1 - fraction / 2, chrY=1 + fraction / 2 / 0.002)


@cache
def two_protocols():
    """Cases, controls and replicates on two protocols."""
    sites = {"old": Site(30, 10, bias=0), "new": Site(30, 10)}
    return simulate("coverage", sites, Population(4, 6, tumour_fraction=(0.1, 0.3)))


def called(tables, samples=None, method="factor_transport", **options):
    """A run, with the copy number of every sample."""
    run = run_of(tables, samples, method, **options)
    run.analyse("copy_number")
    return run


def calls_of(run):
    """Every sample's result, by domain, stage and id."""
    return (
        downloaded(run, "copy_number.csv").set_index(["domain", "stage", "sample_id"]).sort_index()
    )


def agreement_of(run):
    """The rows behind consistency.csv, which have no public name."""
    return run.found["copy_number"][SOLE].pairs
