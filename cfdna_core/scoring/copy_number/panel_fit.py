"""Fitting every domain's panel, and measuring it on controls that it never saw.

- The fixed part only: the panel removes library bias more exactly than a method does, so it takes
  only the fixed part of a correction, unless pairs outnumber the controls.
- Pooled: all domains share the patterns, and the others build on the reference's spreads. Each
  keeps its own centre and level of noise.
- Size: at least 3 donors, after screening. A domain with fewer is scored against the reference's.
  With none, an arm is taken to stray by 0.75%, or more in a rough profile, and X and Y are not
  read.
- Carriers: each half of a control's chromosomes is predicted from the other half. A bin or arm that
  stands far from its prediction is her own, and is taken out.
- Unusable bins: those where the controls have little coverage, mostly no data, or twice the
  variance that their reads explain. On X, those that touch a pseudo-autosomal region. On Y, those
  that attract stray reads.
- Gaps: a missing cell, or a bin without reads, is passed over. On Y, a zero counts.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...data.cross_fit import UNSEEN, CrossFit, Rows
from ...data.study import Correct
from ...numerics.robust import positive_or_nan
from .baseline import Baseline, fit_baselines
from .bins import GenomeBins
from .norms import Measured, Norms, fit_norms
from .panel import Panel
from .regions import Regions
from .sex import SexLine, fit_sex_line, usable_y_bins

ByDomain = dict[str, np.ndarray]
Panels = dict[str, Panel]
Tried = tuple[dict[str, Baseline], dict[str, Measured]]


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
    bias = lender.baseline.bias if lender else None
    fit = partial(fit_baselines, usable_y=usable_y, grid=grid, bias=bias)
    lines, male, baselines = _with_sex_lines(values, usable_y, partial(fit, people=people), grid)

    def in_fold(correct: Correct, held: Rows) -> Tried:
        two_x = _with_two_x(values_of(correct), male, grid)
        seen = {domain: ~rows for domain, rows in held.items() if not rows.all()}
        own = fit(*({d: x[d][seen[d]] for d in seen} for x in (two_x, people))) if seen else {}
        return own, {
            d: Measured.of(two_x[d][held[d]], people[d][held[d]], own[d])
            for d in own
            if held[d].any()
        }

    tried = dict(zip(corrections.folds, corrections.map(in_fold, "Measuring the panel")))

    def norms_without(fold: int) -> dict[str, Norms]:
        """The first domain's are the prior of the others."""
        norms, prior = {}, lender.norms if lender else None
        others = [found for number, (_, found) in tried.items() if number != fold]
        for domain in controls:
            if parts := [found[domain] for found in others if domain in found]:
                pooled = Measured(*map(np.concatenate, zip(*parts)))
                norms[domain] = fit_norms(pooled, regions, prior)
                prior = prior or norms[domain]
        return norms

    whole = {d: Panel(baselines[d], own, lines[d]) for d, own in norms_without(UNSEEN).items()}

    def without(fold: int) -> Panels:
        panels = dict(whole)
        for domain, own in norms_without(fold).items() if fold in tried else ():
            panels[domain] = replace(whole[domain], baseline=tried[fold][0][domain], norms=own)
        return panels

    return CrossFit(fold_of, without)


def widened(panel: Panel, own: np.ndarray, twins: np.ndarray, people: np.ndarray) -> Panel:
    """The panel for another protocol, whose samples were corrected toward these twins. All that the
    pairs disagree on is put down to that protocol."""
    new, old = (Measured.of(values, people, panel.baseline) for values in (own, twins))
    apart = new._replace(change=new.change - old.change, noise=np.hypot(new.noise, old.noise))
    norms, theirs = panel.norms, fit_norms(apart, panel.regions, panel.norms)
    # The correction was fitted on these pairs, and carries their error.
    excess = theirs.excess * (theirs.controls + 1) / max(theirs.controls - 1, 1)
    norms = replace(
        norms,
        excess=norms.excess + np.nan_to_num(excess),
        noise=max(norms.noise, float(np.median(new.noise))),
        strength=max(norms.strength, theirs.strength),
    )
    return replace(panel, norms=norms)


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
    return {d: np.where(grid.on_x, x / (1 - male[d][:, None] / 2), x) for d, x in values.items()}


def _mean(values: np.ndarray) -> np.ndarray:
    """Of each row's known cells; NaN if it has none."""
    return np.nansum(values, axis=1) / positive_or_nan((~np.isnan(values)).sum(axis=1))
