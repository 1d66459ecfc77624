"""What a model keeps about each domain's controls, so that new samples need no reference data."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..correction.corrector import Corrector, corrected_held_out
from ..data.cross_fit import UNSEEN, CrossFit, Rows
from ..data.lens import MIN_ANONYMOUS, widely_measured
from ..data.matching import summarised, summarised_controls
from ..data.preparation import Preparation
from ..data.space import Arrays
from ..data.study import Correct, Study
from ..numerics.influence import drawn
from ..numerics.robust import median
from ..scoring import ruler
from ..scoring.cancer_score import (
    CancerScore,
    comparable_cases,
    domains_with_controls,
    fit_cancer_scores,
)
from ..scoring.copy_number.baseline import MIN_BINS
from ..scoring.copy_number.bins import GenomeBins
from ..scoring.copy_number.panel_fit import Panels, fit_panels
from ..scoring.libraries import least_reads

PANEL_CONTROLS = 500  # of a domain: more would move its centre by under a twentieth of its spread
GC_SAMPLES = 100  # their median curve errs by an eighth of one library's spread
MIN_FOR_SPREAD = 2  # people


@dataclass(frozen=True, eq=False)
class Calibration:
    """The first three summarise each domain's corrected controls. Spreads are held out."""

    centre: Arrays = field(default_factory=dict)
    spread: Arrays = field(default_factory=dict)
    panels: Panels = field(default_factory=dict)
    steady_domains: list[str] = field(default_factory=list)  # see `_steady_domains`
    least_reads: dict[str, float] = field(default_factory=dict)  # however few the controls
    qc_domains: list[str] = field(default_factory=list)  # those with enough controls for a ruler
    qc_limits: Arrays = field(default_factory=dict)
    gc_curve: np.ndarray | None = None  # the reference protocol's typical GC bias
    cancer_score: CancerScore | None = None
    older_score: Arrays = field(default_factory=dict)  # in its place, in an older file


def calibrate(
    study: Study, corrections: CrossFit[Corrector], saved: Calibration | None = None
) -> CrossFit[Calibration]:
    """The summaries of a screened study's controls, and the same without each fold. Where the
    whole was `saved`, only the folds' are worked out."""
    with_controls = domains_with_controls(study)
    controls = {d: summarised_controls(study, d) for d in study.domains if d in with_controls}
    own = study.subset(controls)
    unseen = corrected_held_out(corrections.among(controls), own.tables) if controls else {}
    known = {d: widely_measured(table.to_numpy(), own.people[d]) for d, table in own.tables.items()}
    has_panels = bool(controls) and has_copy_number(study.preparation)
    steady = _steady_domains(study, controls, corrections.whole) if has_panels else []
    for_panels = corrections.then(lambda fit, _: for_panel(fit, steady))
    panels = _panels(study, controls, for_panels) if has_panels else None
    scores = None
    if saved is None or saved.cancer_score:
        cases = cases_for_score(study, corrections.whole)
        scores = fit_cancer_scores(study, corrections, cases)

    def without(corrector: Corrector, fold: int, whole: Calibration) -> Calibration:
        """What too few are left for stays as in the `whole`."""
        seen = {d: rows & (corrections.fold_of[d] != fold) for d, rows in controls.items()}
        centre, spread = dict(whole.centre), dict(whole.spread)
        for domain, rows in seen.items():
            if study.headcount(domain, rows) >= MIN_FOR_SPREAD:
                # Not of held-out profiles: the folds' errors cancel in a mean, and what is left of
                # them would be the profile of whoever the folds' fits counted differently.
                mean = corrector(study.tables[domain][rows], domain).mean()
                scatter = unseen[domain][rows[controls[domain]]].std()
                centre[domain], spread[domain] = np.where(known[domain], [mean, scatter], np.nan)
        limits = _qc_limits(study, corrector, seen, whole.qc_domains) or whole.qc_limits
        least = whole.least_reads | {
            domain: least_reads(study, domain, rows)
            for domain, folds in corrections.fold_of.items()
            if (rows := summarised(study, domain) & (folds != fold)).any()
        }
        return replace(
            whole,
            centre=centre,
            spread=spread,
            panels=whole.panels | (panels.without(fold) if panels else {}),
            steady_domains=steady,
            least_reads=least,
            qc_limits=limits,
            cancer_score=scores.without(fold) if scores else None,
        )

    if saved is None:
        rest = Calibration(
            qc_domains=[
                domain for domain, rows in controls.items() if rows.sum() >= ruler.MIN_SAMPLES
            ],
            gc_curve=_gc_curve(study),
        )
        saved = without(corrections.whole, UNSEEN, rest)
    return corrections.then(
        lambda fit, fold: saved if fold == UNSEEN else without(fit, fold, saved)
    )


def for_panel(corrector: Corrector, steady_domains: list[str]) -> Correct:
    """The correction as a panel takes it."""

    def correct(prepared: pd.DataFrame, domain: str) -> pd.DataFrame:
        is_steady = domain in steady_domains
        return (corrector.by_fixed_factors if is_steady else corrector)(prepared, domain)

    return correct


def has_copy_number(preparation: Preparation) -> bool:
    features = preparation.features
    is_coverage = preparation.kind.name == "coverage" and features.bins is not None
    return is_coverage and features.autosomal.sum() >= MIN_BINS


def genome_bins(preparation: Preparation) -> GenomeBins:
    merged = preparation.inputs_per_feature
    return GenomeBins(preparation.features, preparation.build_name, preparation.smooth, merged)


def _steady_domains(study: Study, controls: Rows, corrector: Corrector) -> list[str]:
    """The domains whose panel takes only the fixed part of the correction.

    A panel removes the bias that varies by library more exactly than a method does, and from X
    too, so it does best with all of it. Only where pairs outnumber the controls does the method
    know more.
    """
    return [
        domain
        for domain, rows in controls.items()
        if corrector.corrects(domain) and len(study.pairs(domain)[0]) <= rows.sum()
    ]


def _panels(study: Study, controls: Rows, corrections: CrossFit[Correct]) -> CrossFit[Panels]:
    rng, chosen = np.random.default_rng(0), {}
    for domain in sorted(controls, key=lambda domain: domain != study.reference):
        rows = np.flatnonzero(controls[domain])
        chosen[domain] = np.sort(rows[drawn(len(rows), PANEL_CONTROLS, rng)])
    some, grid = study.subset(chosen), genome_bins(study.preparation)
    return fit_panels(corrections.among(chosen), some.tables, some.people, grid)


def _qc_limits(study: Study, corrector: Corrector, controls: Rows, domains: list[str]) -> Arrays:
    counts = [study.headcount(d, controls[d]) if d in controls else 0 for d in domains]
    if min(counts, default=0) < ruler.FOLDS:
        return {}
    views = [corrector.view(study.tables[d][controls[d]], d) for d in domains]
    people = [study.people[d][controls[d]] for d in domains]
    return ruler.fit_limits(views, people, corrector.lens.space)


def _gc_curve(study: Study) -> np.ndarray | None:
    rows, preparation = summarised(study, study.reference), study.preparation
    if preparation.gc is None or study.headcount(study.reference, rows) < MIN_ANONYMOUS:
        return None
    some = study.as_given(study.reference, rows & (rows.cumsum() <= GC_SAMPLES))
    if not preparation.corrects_gc(some):
        return None
    return median(preparation.gc_curves(preparation.measured(some, "")))


def cases_for_score(study: Study, corrector: Corrector) -> Rows:
    return comparable_cases(study, list(filter(corrector.corrects, study.sources)))
