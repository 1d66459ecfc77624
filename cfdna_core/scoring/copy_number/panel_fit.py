"""Fitting every domain's panel, and measuring it on controls that it never saw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ... import parallel
from ...data.cross_fit import UNSEEN, CrossFit, Rows
from ...data.study import Correct
from ...numerics.robust import median
from .baseline import MIN_BINS, Baseline, fit_baselines
from .bins import GenomeBins, evenly
from .norms import HeldOut, norms_of
from .panel import Panel
from .regions import FEMALE, Z_LIMIT, Norms, Regions
from .sex import SexLine, fit_sex_line, usable_y_bins
from .tumour_model import TumourModel

MOST_CALLED = 100  # controls of a domain: a new healthy sample then tops them all once in 100
HEADROOM = 1.1  # over the highest control, which one new healthy sample in n + 1 would top

ByDomain = dict[str, np.ndarray]
Panels = dict[str, Panel]


def fit_panels(
    corrections: CrossFit[Correct],
    controls: dict[str, pd.DataFrame],
    people: ByDomain,
    grid: GenomeBins,
    lender: Panel | None = None,
) -> CrossFit[Panels]:
    """Each domain's panel, and the same without each of the controls' folds.

    `controls` is prepared coverage, and `people` has a code for each. A `lender` is a saved panel,
    whose library bias and spread these controls build on.
    """
    regions, fold_of = Regions(grid), corrections.fold_of

    def values_of(correct: Correct) -> ByDomain:
        return {domain: grid.values(correct(table, domain)) for domain, table in controls.items()}

    values = values_of(corrections.whole)
    usable_y = {domain: usable_y_bins(rows[:, grid.on_y]) for domain, rows in values.items()}
    bias, lent = (lender.baseline.bias, lender.norms) if lender else (None, None)
    fit = partial(fit_baselines, usable_y=usable_y, grid=grid, bias=bias)
    lines, male, baselines = _with_sex_lines(values, usable_y, partial(fit, people=people), grid)

    def in_fold(correct: Correct, held: Rows) -> tuple[dict[str, Baseline], dict[str, HeldOut]]:
        two_x = _with_two_x(values_of(correct), male, grid)
        seen = {domain: ~rows for domain, rows in held.items() if not rows.all()}
        own = fit(*({d: x[d][seen[d]] for d in seen} for x in (two_x, people))) if seen else {}
        return own, {
            d: _held_out(two_x[d], people[d], held[d], own[d], regions)
            for d in own
            if held[d].any()
        }

    tried = dict(zip(corrections.folds, corrections.map(in_fold, "Measuring the panel")))

    def outside_of(fold: int) -> dict[str, HeldOut]:
        others = [found for number, (_, found) in tried.items() if number != fold]
        parts = {domain: [each[domain] for each in others if domain in each] for domain in controls}
        return {domain: HeldOut.pooled(each) for domain, each in parts.items() if each}

    def norms_from(held_out: dict[str, HeldOut]) -> dict[str, Norms]:
        return norms_of(held_out, lines, regions, lent) if held_out else {}

    held_out = outside_of(UNSEEN)
    norms = norms_from(held_out)
    made = parallel.each(
        lambda d: _panel(baselines[d], norms[d], held_out[d].log_ratios, regions, lender),
        list(norms),
        "Calling the controls",
    )
    whole = dict(zip(norms, made))

    def without(fold: int) -> Panels:
        """The detection limits stay."""
        panels = dict(whole)
        for domain, own in norms_from(outside_of(fold)).items() if fold in tried else ():
            # The others' levels lean away from the fold that they were scored against. Their own
            # mean is no centre, and taking it out cost their spread a degree of freedom.
            others = len(np.unique(people[domain][fold_of[domain] != fold]))
            spread = own.spread * np.sqrt(others / max(others - 1, 1))
            own = replace(own, centre=whole[domain].norms.centre, spread=spread)
            panels[domain] = replace(whole[domain], baseline=tried[fold][0][domain], norms=own)
        return panels

    return CrossFit(fold_of, without)


def _with_sex_lines(
    values: ByDomain,
    usable_y: ByDomain,
    fit: Callable[[ByDomain], dict[str, Baseline]],
    grid: GenomeBins,
) -> tuple[dict[str, SexLine], ByDomain, dict[str, Baseline]]:
    """Among pregnancies the line needs X without its library bias, and so a first baseline."""
    lines, male, first_domain = dict[str, SexLine](), ByDomain(), next(iter(values))
    strengths = {domain: np.empty((len(rows), 0)) for domain, rows in values.items()}
    for is_first in (True, False):
        for domain, rows in values.items():
            x, y = _mean(rows[:, grid.on_x]), _mean(rows[:, grid.on_y][:, usable_y[domain]])
            prior = SexLine() if domain == first_domain else lines[first_domain]
            lines[domain], male[domain] = fit_sex_line(x, y, strengths[domain], prior)
        baselines = fit(_with_two_x(values, male, grid))
        if not is_first or not any(((each > 0) & (each < 1)).any() for each in male.values()):
            break
        strengths = {d: baselines[d].denoise(rows).strengths for d, rows in values.items()}
    return lines, male, baselines


def _with_two_x(values: ByDomain, male: ByDomain, grid: GenomeBins) -> ByDomain:
    if not grid.on_x.any():
        return values
    return {d: np.where(grid.on_x, x / (1 - male[d][:, None] / 2), x) for d, x in values.items()}


def _held_out(
    values: np.ndarray, people: np.ndarray, rows: np.ndarray, baseline: Baseline, regions: Regions
) -> HeldOut:
    sample = baseline.denoise(values[rows])
    trained_on = np.full(rows.sum(), len(np.unique(people[~rows])))
    called = np.isin(np.flatnonzero(rows), evenly(len(rows), MOST_CALLED))
    measures = regions.measure(sample, baseline)
    return HeldOut(*measures, people[rows], trained_on, sample.log_ratios[called])


def _panel(
    baseline: Baseline, norms: Norms, log_ratios: np.ndarray, regions: Regions, lender: Panel | None
) -> Panel:
    """The detection limit lies above all that the controls read, and is at least the fraction
    at which one copy more or less moves the typical arm to the limit of z."""
    log_ratios = log_ratios[(~np.isnan(log_ratios)).sum(axis=1) >= MIN_BINS]
    precision = baseline.precision[None, baseline.grid.autosomes]
    found = TumourModel(baseline.grid.autosomal_bins).fit(log_ratios, precision).fraction
    resolved = 2 * Z_LIMIT * median(norms.spread[FEMALE, regions.autosomal & regions.is_arm])
    limit = float(np.fmax(HEADROOM * np.nanmax(found, initial=0), resolved))
    limit = max(limit, lender.detection_limit if lender else 0)
    return Panel(baseline, norms, limit, (float(found.min()), float(found.max())))


def _mean(values: np.ndarray) -> np.ndarray:
    """Of each row's known cells; NaN if it has none."""
    count = (~np.isnan(values)).sum(axis=1)
    return np.nansum(values, axis=1) / np.where(count > 0, count, np.nan)
