"""Whether a protocol still behaves as it did when its model was validated.

Each run is one point on a Levey-Jennings chart, in SDs of which one sample's QC limit is four. A
run of many samples gets no narrower limits, because runs differ more than their samples suggest.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..data.space import Arrays
from .qc import PASS
from .ruler import LIMIT_IN_SDS

MEASURES = {
    "distance": "Distance from the controls",
    "toward_other_domain": "Toward another protocol",
}
WARNING_SDS, ACTION_SDS = 2, 3
# Westgard's rules 1-3s, 2-2s and 4-1s: so many runs in a row, beyond so many SDs on one side.
RULES = {1: ACTION_SDS, 2: WARNING_SDS, 4: 1}


def run_levels(qc: pd.DataFrame, limits: Arrays, own: int) -> pd.DataFrame:
    """By `run`, in order: its samples, and its median of each measure in SDs. `own` is the
    domain's number in `limits`."""
    # A sample that passes beyond the limit does so as a tumour, which says nothing of the run.
    qc = qc[~((qc["status"] == PASS) & (qc["distance"] > limits["distance_limit"][own]))]
    per_sd = np.log(limits["distance_limit"][own]) / LIMIT_IN_SDS
    in_sds = pd.DataFrame(
        {
            # A quieter run than the validation's is no fault.
            "distance": (np.log(qc["distance"].clip(lower=1e-9)) / per_sd).clip(lower=-1),
            "toward_other_domain": qc["toward_other_domain"]
            / (limits["toward_limit"][own].max() / LIMIT_IN_SDS),
        }
    )
    by_run = in_sds.groupby(qc["run"].to_numpy(), sort=False)
    return by_run.median().assign(samples=by_run.size()).rename_axis("run")


def alarm(levels: pd.DataFrame) -> str:
    """Why the protocol must be validated again, as of the last run; or "" if it need not."""
    for name, title in MEASURES.items():
        for runs, sds in RULES.items():
            last = levels[name].tail(runs)
            if len(last) == runs and ((last > sds).all() or (last < -sds).all()):
                which = "the last run lies" if runs == 1 else f"the last {runs} runs lie"
                return f"{which} over {sds} SD from the validation ({title.lower()})"
    return ""
