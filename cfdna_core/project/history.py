"""Earlier weeks' QC tables, and this week's, as one series of runs."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from ..model.model import Model
from ..scoring import drift

WHEN = (
    "Validate again when one run lies beyond 3 SD, two in a row beyond 2, or four in a row beyond "
    "1 on the same side; and after any change of kit, instrument or pipeline."
)


def runs_of(model: Model, domain: str, weeks: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The domain's points on the control charts. Samples with no `run` take their week's number,
    since a file's name may hold an id."""
    tables = []
    for number, week in enumerate(weeks, 1):
        week = week[week["domain"] == domain] if "domain" in week else week
        run = week.get("run", pd.Series("", week.index)).fillna("")
        tables.append(week.assign(run=f"Week {number}" + (": " + run).where(run != "", "")))
    calibration = model.calibration
    own = calibration.qc_domains.index(domain)
    return drift.run_levels(pd.concat(tables), calibration.qc_limits, own)


def drift_warning(domain: str, runs: pd.DataFrame) -> list[str]:
    if why := drift.alarm(runs):
        return [f"Drift in '{domain}': {why}. Find the cause, and validate again before reporting."]
    return []
