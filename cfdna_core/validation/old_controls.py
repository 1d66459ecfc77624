"""The corrected table as a lab's pipeline would use it: plain z-scores against the old controls.

Our caller centres each protocol on its own controls and removes each library's bias, so its calls
agree even without a correction. These z-scores have no such help.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..correction.corrector import corrected_held_out
from ..numerics.agreement import bland_altman
from ..numerics.intervals import Estimate
from ..numerics.robust import positive_or_nan
from ..numerics.roc import resamples
from ..scoring.copy_number.regions import Z_LIMIT
from .agreement import DECISION_RANGE, with_both_results
from .bench import Bench
from .criteria import FEWEST_PEOPLE, Measured
from .ways import BRIDGED, OLD, UNCORRECTED, screened_controls


def figures(bench: Bench, option: str) -> Iterator[tuple[str, Measured]]:
    """Of the new protocol's table, with its correction or without."""
    if option not in (BRIDGED, UNCORRECTED):
        return
    reference = bench.model.reference
    old, new = _regions(bench, OLD), _regions(bench, option)
    panel = old[old.index.isin(bench.ids(reference, screened_controls(bench.model, reference)))]
    donors = bench.people(reference, panel.index)

    def z_scores(table: pd.DataFrame, domain: str) -> np.ndarray:
        """Each against the controls who are other people."""
        others = (bench.people(domain, table.index)[:, None] != donors).astype(float)
        return _z_scores(table.to_numpy(), panel.to_numpy(), others)

    if len(np.unique(donors)) < FEWEST_PEOPLE:
        for name in ("plain_z_agreement", "false_calls_added"):
            yield name, Measured(Estimate(), len(np.unique(donors)), "control")
        return

    pairs = with_both_results(bench, bench.pairs(option))
    was = z_scores(old.loc[pairs["old_sample"]], reference)
    now = z_scores(new.loc[pairs["new_sample"]], bench.domain)
    is_near = np.minimum(np.abs(was), np.abs(now)) < DECISION_RANGE
    people = pairs["person"].to_numpy()[np.nonzero(is_near)[0]]
    reach = bland_altman((now - was)[is_near], people).reach
    yield "plain_z_agreement", Measured(reach, len(np.unique(people)), "pair")

    shares, people_of = [], []
    for name, table in ((OLD, old), (option, new)):
        domain = bench.options[name].domain
        ids = bench.ids(domain, bench.blanks(name))
        z = np.abs(z_scores(table.loc[ids], domain))
        shares.append((z > Z_LIMIT).sum(axis=1) / np.maximum(np.isfinite(z).sum(axis=1), 1))
        people_of.append(bench.people(domain, ids))
    count = min(len(np.unique(each)) for each in people_of)
    added = _difference(shares, people_of) if count >= FEWEST_PEOPLE else Estimate()
    yield "false_calls_added", Measured(added, count, "control")


def _regions(bench: Bench, option: str) -> pd.DataFrame:
    """Held-out profiles: by feature, or for coverage each autosome's share of the whole."""
    scores, features = bench.scores[option], bench.model.preparation.features
    assert scores.corrected is not None
    table = scores.corrected
    if option == BRIDGED and bench.model.corrector.corrects(bench.domain):
        table = _as_the_model_corrects(bench, table.index)
    if scores.copy_number is None:
        return table
    autosomes = table.loc[:, features.autosomal]
    chromosomes = features.chromosomes[features.autosomal]
    return autosomes.T.groupby(chromosomes).mean().T.div(autosomes.mean(axis=1), axis=0)


def _as_the_model_corrects(bench: Bench, ids: pd.Index) -> pd.DataFrame:
    """Held out, but from many folds. Bias that varies by library takes some 30 people to learn, so
    a fit on two thirds of a small study would leave far more of it than the model does."""
    model, domain, trial = bench.model, bench.domain, bench.model.trial
    fits = trial.close_cross_fit(model.recipe).for_people(
        trial.study.people, {domain: bench.people(domain, ids)}
    )
    own = fits.then(lambda fit, _: model.corrector.with_corrections_of(fit))
    return corrected_held_out(own, {domain: bench.study.tables[domain].loc[ids]})[domain]


def _z_scores(values: np.ndarray, controls: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row of `weights` marks the controls that a row of `values` is measured against."""
    centre = np.nanmedian(controls, axis=0)
    known = np.nan_to_num(controls - centre)
    with np.errstate(divide="ignore", invalid="ignore"):
        count = weights @ np.isfinite(controls)
        mean = weights @ known / count
        spread = np.sqrt((weights @ known**2 - count * mean**2) / (count - 1))
        return (values - centre - mean) / positive_or_nan(spread)


def _difference(values: list[np.ndarray], people: list[np.ndarray]) -> Estimate:
    """The second mean less the first. People are resampled whole, so twins stay together."""
    draws = np.split(resamples(np.concatenate(people), 0), [len(people[0])], axis=1)
    old, new = (each @ own / np.maximum(each.sum(axis=1), 1) for each, own in zip(draws, values))
    return Estimate.of_draws(new - old)
