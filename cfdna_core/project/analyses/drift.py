"""Control charts of this week's runs, after those of earlier weeks."""

from __future__ import annotations

from functools import partial

import pandas as pd

from ... import plots
from ...progress import Report
from ...scoring.drift import alarm
from ...scoring.scores import Tables
from ..analysis import Analysis, Exhibit, Exhibits
from ..history import WHEN, doubts, drift_warning, runs_of
from ..result import WeeklyResult
from .samples.tables import for_drift


def chart(result: WeeklyResult, progress: Report) -> Tables:
    runs = {}
    for domain, readouts in result.readouts().items():
        if domain in result.model.calibration.qc_domains:
            assert readouts.qc is not None
            this_week = readouts.qc.assign(**for_drift(result, domain, readouts))
            runs[domain] = runs_of(result.model, domain, [*result.history.qc, this_week])
    return {"drift": pd.concat(runs, names=["domain"])}


def by_domain(found: Tables) -> dict[str, pd.DataFrame]:
    groups = found["drift"].groupby(level="domain", sort=False)
    return {domain: runs.droplevel("domain") for domain, runs in groups}


def exhibits(result: WeeklyResult, found: Tables) -> Exhibits:
    alone = "" if result.history.qc else " To see a trend, add earlier weeks' qc.csv files."
    for domain, runs in by_domain(found).items():
        doubted = doubts(domain, runs)
        otherwise = "in doubt" if doubted else "none so far"
        yield Exhibit(
            f"drift/{domain}",
            f"Drift of {domain}: {'validate again' if alarm(runs) else otherwise}",
            f"Each point is a run's median, against the model's own controls. {WHEN}{alone} "
            + " ".join(doubted),
            partial(plots.validation.control_chart, runs, result.colours[domain]),
        )


DRIFT = Analysis(
    "drift",
    "Drift",
    chart,
    suits=lambda result: (
        not set(result.study.domains).isdisjoint(result.model.calibration.qc_domains)
    ),
    about={"drift": "Each run's point on the control charts, in SDs."},
    exhibits=exhibits,
    schema=None,
    for_studies=False,
    for_new_samples=True,
    is_automatic=lambda result: True,
    tally=lambda result, found: (
        "the protocol has drifted" if any(map(alarm, by_domain(found).values())) else ""
    ),
    remarks=lambda result, found: [
        line for each in by_domain(found).items() for line in drift_warning(*each)
    ],
)
