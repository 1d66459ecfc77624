"""Earlier weeks' QC tables, and this week's, as one series of runs."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from ..errors import listing
from ..model.model import Model
from ..scoring import drift

WHEN = (
    "Validate again when one run lies beyond 3 SD, two in a row beyond 2, or four in a row beyond "
    "1 on the same side; when several of a run's controls have a finding; and after any change of "
    "kit, instrument or pipeline."
)


def runs_of(model: Model, domain: str, weeks: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The domain's points on the control charts. The last of the `weeks` is the new one. Samples
    with no `run` take their week's number, since a file's name may hold an id."""
    tables = []
    for number, week in enumerate(weeks, 1):
        week = week[week["domain"] == domain] if "domain" in week else week
        said = week.reindex(columns=["run", "date", "is_control", "has_finding"])
        said = said.astype(str).fillna("")
        tables.append(
            week.assign(
                run=f"Week {number}" + (": " + said["run"]).where(said["run"] != "", ""),
                date=pd.to_datetime(said["date"], format="%Y-%m-%d", errors="coerce"),
                is_control=said["is_control"] == "True",
                has_finding=said["has_finding"] == "True",
                is_new=number == len(weeks),
            )
        )
    samples = pd.concat(tables)
    # A week that is given twice counts once.
    measured = pd.DataFrame({"id": samples.index, "distance": samples["distance"].round(4).array})
    samples = samples[~measured.duplicated(keep="last").to_numpy()]
    calibration = model.calibration
    levels = drift.run_levels(samples, calibration.qc_limits, calibration.qc_domains.index(domain))
    runs = levels.join(samples.groupby("run")[["date", "is_new"]].max())
    return runs.sort_values("date", kind="stable") if runs["date"].notna().all() else runs


def doubts(domain: str, runs: pd.DataFrame) -> list[str]:
    """What keeps a week without an alarm from being free of drift."""
    lines = []
    if len(names := runs.index[runs["is_new"] & runs["distance"].isna()]):
        lines.append(
            f"Drift in '{domain}' cannot be judged from {listing(names)}: that takes four whole "
            "libraries, or two with a labelled control."
        )
    if len(names := runs.index[runs["is_new"] & (2 * runs["failed"] > runs["samples"])]):
        lines.append(f"Most samples of {listing(names)} in '{domain}' failed QC. Find the cause.")
    if why := drift.alarm(runs.assign(is_new=~runs["is_new"])):
        lines.append(f"Another week of '{domain}' drifted: {why}.")
    return lines


def drift_warning(domain: str, runs: pd.DataFrame) -> list[str]:
    if why := drift.alarm(runs):
        return [
            f"Drift in '{domain}': {why}. Find the cause, and validate again before reporting. "
            "In a run without two labelled controls, many large tumours can look the same."
        ]
    return []
