"""How the correction would have done with fewer of the new protocol's samples."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from .. import parallel
from ..data.cross_fit import UNSEEN, outside
from ..model.held_out import Scorer
from ..model.model import Model
from ..numerics.influence import MIN_PEOPLE
from ..scoring.copy_number.z_scores import autosomal_chromosomes
from ..scoring.scores import Scores
from .agreement import DECISION_RANGE
from .bench import Bench
from .criteria import FEWEST_PEOPLE
from .ways import BRIDGED, OLD, Way

POINTS = 4  # each costs a fit per fold, and two are needed for the curve's two parameters
MOST_SCORED = 30  # held-out samples, the same at every point: as many as there are mixtures
NEAR_ITS_FLOOR = 1.05  # an error 5% over the least possible costs as much as a tenth of the reads
COLUMNS = ["count", "unit", "error", "sensitivity"]


def learning_curve(bench: Bench) -> pd.DataFrame:
    """By the number of pairs or controls learned from: the root mean square of held-out z-scores
    against the old protocol, and the sensitivity at the detection limit that all of them give."""
    model, domain, study = bench.model, bench.domain, bench.study
    trial, old_z, folds = (
        model.trial,
        bench.scores[OLD].comparable_z,
        model.held_out.fold_of[domain],
    )
    if not model.corrector.corrects(domain) or domain not in trial.matches or old_z is None:
        return pd.DataFrame(columns=COLUMNS)
    match, people = trial.matches[domain], trial.study.people[domain]
    is_paired = len(match.paired_source) >= len(match.source)
    order = np.random.default_rng(0).permutation(
        np.unique(people[match.paired_source if is_paired else match.source])
    )
    fold_of = pd.Series(folds).groupby(study.people[domain]).first()[order].to_numpy()
    most = len(order) - np.unique(fold_of, return_counts=True)[1].max()

    def from_so_many(count: int, fitted: Model, fold: int) -> Model:
        # Each fold starts elsewhere, so that the curve is not that of the same few people.
        others = np.roll(order[fold_of != fold], count * fold)
        seen = outside(trial.cross_fit(model.recipe).fold_of, fold)
        seen[domain] &= np.isin(people, others[:count])
        corrector = model.corrector.with_corrections_of(trial.refit(model.recipe, seen))
        return fitted.on_old_controls(domain, corrector)

    # Healthy people should score 0. Where there are too few, a patient should score as her twin.
    rows, twins = bench.controls(domain), None
    if study.headcount(domain, rows) < FEWEST_PEOPLE:
        rows, twins = study.pairs(domain)
    usable = bench.with_result(BRIDGED, rows) & (folds[rows] != UNSEEN)
    # From as few folds as will do, since each costs a fit.
    by_fold = np.argsort(folds[rows], kind="stable")
    usable[by_fold] &= usable[by_fold].cumsum() <= MOST_SCORED
    rows = rows[usable]
    expected: np.ndarray | int = 0
    if not rows.size:
        return pd.DataFrame(columns=COLUMNS)
    if twins is not None:
        theirs = old_z.loc[bench.ids(model.reference, twins[usable])]
        expected = theirs.where(theirs.abs() < DECISION_RANGE).to_numpy()
    limit = dilution.limit.value if (dilution := bench.dilutions[BRIDGED]) else np.inf

    def point(count: int) -> tuple[int, str, float, float]:
        option = Way(domain, Scorer(study, model.held_out.then(partial(from_so_many, count))))
        scores = option.score(domain, rows, only="z_scores")
        at_limit = np.isfinite(limit) and bench.dilution(option, rows, scores, np.array([limit]))
        error = np.sqrt(((_errors(scores, model) - expected) ** 2).mean(axis=None))
        sensitivity = at_limit.curve()["sensitivity"].item() if at_limit else np.nan
        return count, "pair" if is_paired else "control", error, sensitivity

    counts = np.unique(np.geomspace(MIN_PEOPLE, max(most, MIN_PEOPLE), POINTS).round().astype(int))
    message = "Learning from fewer samples"
    points = parallel.each(point, counts.tolist(), message, model.held_out.at_once)
    return pd.DataFrame(points, columns=COLUMNS).assign(available=len(order))


def _errors(scores: Scores, model: Model) -> pd.DataFrame:
    """Z-scores in the old controls' spread alone. A panel's allow for each sample's noise, and so
    hide the noise that a poor correction adds."""
    if scores.dosage is None or (panel := model.panel(model.reference)) is None:
        return scores.feature_z
    return autosomal_chromosomes(scores.dosage.change / (2 * np.sqrt(panel.usual_variance)))


def enough(curve: pd.DataFrame) -> float:
    """How many bring the error near its floor, if its square is a floor plus a term in 1 / count.
    Infinite where the curve shows no floor yet."""
    term, floor = np.polyfit(1 / curve["count"].astype(float), curve["error"].astype(float) ** 2, 1)
    return float(np.ceil(max(term, 0) / floor / (NEAR_ITS_FLOOR**2 - 1))) if floor > 0 else np.inf
