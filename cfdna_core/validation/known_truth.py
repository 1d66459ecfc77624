"""Samples whose fraction is known, from a bench dilution or a reference material."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..data.sheet import expected_fractions
from ..numerics.agreement import FEWEST
from ..numerics.intervals import Estimate
from ..numerics.roc import SPECIFICITY, wilson
from .bench import Bench
from .criteria import Measured
from .dilution import SENSITIVITY


def levels(bench: Bench, option: str) -> pd.DataFrame:
    """By expected fraction: the libraries, how many were detected, and the mean fraction found."""
    by_level = _results(bench, option).groupby("expected_fraction")
    return by_level.agg(
        libraries=("detected", "size"),
        detected=("detected", "sum"),
        tumour_fraction=("tumour_fraction", "mean"),
    ).reset_index()


def figures(bench: Bench, option: str) -> dict[str, Measured]:
    everything = _results(bench, option)
    results = everything.query("expected_fraction > 0")
    if results.empty:
        return {}
    blanks = everything.query("expected_fraction == 0")["detected"]
    are_blanks_found = blanks.any() and wilson(blanks.sum(), len(blanks))["low"] > 1 - SPECIFICITY
    rates = results.groupby("expected_fraction")["detected"].mean()
    # As in CLSI EP17 without a model of the rates: it lies above the last level that falls short.
    short = max(rates.index[rates < SENSITIVITY], default=0)
    limit = min(rates.index[rates.index > short], default=np.inf)
    has_calls = "positive" in bench.results(bench.scores[option])
    measured = Estimate() if are_blanks_found or not has_calls else Estimate(limit, short, limit)
    found = {"measured_limit": Measured(measured, len(results), "library")}
    # Under the limit a fraction is not reported, and so has no line to follow.
    line = results[results["expected_fraction"] >= limit].dropna()
    if line["expected_fraction"].nunique() >= FEWEST:
        from scipy.stats import linregress

        fit = linregress(line["expected_fraction"], line["tumour_fraction"])
        estimates = {
            "linearity_slope": Estimate.about(fit.slope, fit.stderr, len(line) - 2),
            "linearity_intercept": Estimate.about(
                fit.intercept, fit.intercept_stderr, len(line) - 2
            ),
            "linearity_r2": Estimate(fit.rvalue**2),
        }
        found |= {name: Measured(each, len(line), "library") for name, each in estimates.items()}
    return found


def _results(bench: Bench, option: str) -> pd.DataFrame:
    """A library with no result counts as one that was missed."""
    expected = expected_fractions(bench.study.samples[bench.options[option].domain]).dropna()
    results = bench.results(bench.scores[option]).loc[expected.index]
    is_positive = results.get("positive", False)
    fractions = results.reindex(columns=["tumour_fraction"]).where(results["reportable"])
    return fractions.assign(
        expected_fraction=expected, detected=is_positive & results["reportable"]
    )
