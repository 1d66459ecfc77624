"""Whether a protocol still behaves as it did when its model was validated.

Each run is one point on a Levey-Jennings chart, in SDs of which one sample's QC limit is four. A
run of many samples gets no narrower limits, because runs differ more than their samples suggest.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..data.space import Arrays
from .qc import FAIL
from .ruler import LIMIT_IN_SDS

MEASURES = {
    "distance": "Distance from the controls",
    "toward_other_domain": "Toward another protocol",
}
WARNING_SDS, ACTION_SDS = 2, 3
# Westgard's rules 1-3s, 2-2s and 4-1s: so many runs in a row, beyond so many SDs on one side.
RULES = {1: ACTION_SDS, 2: WARNING_SDS, 4: 1}
# In a run's median, a labelled control counts for this many other samples. A run is presumed to
# be in control with a little more weight, so one odd control, or three tumours, cannot ring alone.
CONTROL_WEIGHT, PRESUMED_WEIGHT = 3, 3.5
BESIDE_CONTROLS = 2  # the weight of all patients together, where two controls or more can decide
# How often a healthy person gets a gain or loss named, at worst: see docs/benchmarks.md. A run
# rings if that would give as many among its controls under once in a hundred.
FALSE_FINDINGS, UNLIKELY = 0.06, 0.01


def run_levels(qc: pd.DataFrame, limits: Arrays, own: int) -> pd.DataFrame:
    """By `run`, in order: its samples, and its median of each measure in SDs. `own` is the
    domain's number in `limits`."""
    per_sd = np.log(limits["distance_limit"][own]) / LIMIT_IN_SDS
    in_sds = pd.DataFrame(
        {
            # A quieter run than the validation's is no fault.
            "distance": (np.log(qc["distance"].clip(lower=1e-9)) / per_sd).clip(lower=-1),
            "toward_other_domain": qc["toward_other_domain"]
            / (limits["toward_limit"][own].max() / LIMIT_IN_SDS),
        }
    )
    is_control = qc["is_control"].to_numpy(bool)
    by_run = in_sds.assign(is_control=is_control).groupby(qc["run"].to_numpy(), sort=False)
    levels = by_run.apply(lambda run: run[list(MEASURES)].apply(_median, args=(run["is_control"],)))
    counted = {
        "failed": qc["status"] == FAIL,
        "controls": is_control,
        "controls_with_a_finding": is_control & qc["has_finding"],
    }
    counts = pd.DataFrame(counted).groupby(qc["run"].to_numpy()).sum()
    return levels.assign(samples=by_run.size()).join(counts).rename_axis("run")


def _median(values: pd.Series, is_control: pd.Series) -> float:
    """Unknown where the run is too small to outweigh the presumption."""
    known = values.notna().to_numpy()
    controls = is_control.to_numpy()[known]
    patient = min(1, BESIDE_CONTROLS / max((~controls).sum(), 1)) if controls.sum() > 1 else 1
    weights = np.append(np.where(controls, CONTROL_WEIGHT, patient), PRESUMED_WEIGHT)
    if weights.sum() < 2 * PRESUMED_WEIGHT:
        return np.nan
    return float(
        np.quantile(np.append(values[known], 0), 0.5, weights=weights, method="inverted_cdf")
    )


def alarm(levels: pd.DataFrame) -> str:
    """Why the protocol must be validated again, as of any run that `is_new`; or "" if not."""
    for end in np.flatnonzero(levels["is_new"] & levels["distance"].notna()):
        if why := _broken_rule(levels[: end + 1]):
            return why
    return ""


def _broken_rule(levels: pd.DataFrame) -> str:
    # The charts' measures pass over whole chromosomes, so that tumours do not move them.
    found, controls = levels[["controls_with_a_finding", "controls"]].iloc[-1]
    if found > 1 and _chance_of_at_least(found, controls) < UNLIKELY:
        return f"{found} of the {controls} controls of '{levels.index[-1]}' have a finding"
    for name, title in MEASURES.items():
        for runs, sds in RULES.items():
            last = levels[name].dropna().tail(runs)
            if len(last) == runs and ((last > sds).all() or (last < -sds).all()):
                run = f"'{last.index[-1]}'"
                which = f"{run} lies" if runs == 1 else f"{runs} runs in a row, up to {run}, lie"
                return f"{which} over {sds} SD from the validation ({title.lower()})"
    return ""


def _chance_of_at_least(found: int, controls: int) -> float:
    from scipy.special import bdtrc

    return float(bdtrc(found - 1, controls, FALSE_FINDINGS))
