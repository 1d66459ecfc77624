"""How the correction would have done with fewer of the new protocol's samples."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from ..fitting.study_model import UNSEEN
from ..model.model import Model
from ..numerics.influence import MIN_PEOPLE
from ..progress import Progress
from ..scoring.copy_number.findings import autosomal_chromosomes
from .agreement import DECISION_RANGE
from .bench import Bench
from .criteria import FEWEST_PEOPLE
from .options import BRIDGED, OLD, Option, on_old_controls

POINTS = 4  # each costs a fit per fold, and two are needed for the curve's two parameters
MOST_SCORED = 30  # held-out samples, the same at every point: as many as there are mixtures
NEAR_ITS_FLOOR = 1.05  # an error 5% over the least possible costs as much as a tenth of the reads
COLUMNS = ["count", "unit", "error", "sensitivity"]


def learning_curve(bench: Bench, progress: Progress) -> pd.DataFrame:
    """By the number of pairs or controls learned from: the root mean square of held-out z-scores
    against the old protocol, and the sensitivity at the detection limit that all of them give."""
    model, domain, scored = bench.model, bench.domain, bench.scored[BRIDGED]
    trial, old_z = model.fits.trial, bench.scored[OLD].z_scores
    is_corrected = domain in model.corrector.fitted.corrections and domain in trial.domains
    if not is_corrected or old_z is None:
        return pd.DataFrame(columns=COLUMNS)
    match, people = trial.matches[domain], trial.study.people[domain]
    is_paired = len(match.paired_source) >= len(match.source)
    order = np.random.default_rng(0).permutation(
        np.unique(people[match.paired_source if is_paired else match.source])
    )
    fold_of = (
        pd.Series(model.fold_of[domain])
        .groupby(model.study.people[domain])
        .first()[order]
        .to_numpy()
    )
    most = len(order) - np.unique(fold_of, return_counts=True)[1].max()

    def from_so_many(count: int, fitted: Model, fold: int) -> Model:
        # Each fold starts elsewhere, so that the curve is not that of the same few people.
        others = np.roll(order[fold_of != fold], count * fold)
        corrector = model.corrector_without(fold, {domain: ~np.isin(people, others[:count])})
        return on_old_controls(fitted, domain, corrector)

    # Healthy people should score 0. Where there are too few, a patient should score as her twin.
    rows, twins = bench.controls(domain), None
    if model.study.headcount(domain, rows) < FEWEST_PEOPLE:
        rows, twins = bench.pairs
    usable = scored.results["reportable"][rows].to_numpy() & (model.fold_of[domain][rows] != UNSEEN)
    # From as few folds as will do, since each costs a fit.
    by_fold = np.argsort(model.fold_of[domain][rows], kind="stable")
    usable[by_fold] &= usable[by_fold].cumsum() <= MOST_SCORED
    rows = rows[usable]
    if not rows.size:
        return pd.DataFrame(columns=COLUMNS)
    expected = (
        0
        if twins is None
        else old_z.where(old_z.abs() < DECISION_RANGE).loc[twins[usable]].to_numpy()
    )
    limit = scored.dilution.limit.value if scored.dilution else np.inf

    def point(count: int) -> tuple[int, str, float, float]:
        option = Option(model, domain, partial(from_so_many, count))
        z_scores = option.z_scores(option.profiles(rows), rows).set_axis(rows)
        dilution = (
            bench.dilution(option, z_scores, np.array([limit])) if np.isfinite(limit) else None
        )
        errors = option.z_scores(option.profiles(rows), rows, Model.errors)
        if "finding" in scored.results:
            errors = autosomal_chromosomes(errors)
        error = np.sqrt(((errors - expected) ** 2).mean(axis=None))
        sensitivity = dilution.curve()["sensitivity"].item() if dilution else np.nan
        return count, "pair" if is_paired else "control", error, sensitivity

    counts = np.unique(np.geomspace(MIN_PEOPLE, max(most, MIN_PEOPLE), POINTS).round().astype(int))
    points = bench.each(point, counts.tolist(), progress, "Learning from fewer samples")
    return pd.DataFrame(points, columns=COLUMNS).assign(available=len(order))


def enough(curve: pd.DataFrame) -> float:
    """How many bring the error near its floor, if its square is a floor plus a term in 1 / count.
    Infinite where the curve shows no floor yet."""
    term, floor = np.polyfit(1 / curve["count"].astype(float), curve["error"].astype(float) ** 2, 1)
    return float(np.ceil(max(term, 0) / floor / (NEAR_ITS_FLOOR**2 - 1))) if floor > 0 else np.inf
