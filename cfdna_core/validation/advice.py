"""What to run next: one answer from the open criteria and the learning curve together."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import counted
from ..model.validated import FAIL, INCONCLUSIVE
from .criteria import CRITERIA, FEWEST_PEOPLE
from .learning import enough
from .plan import PAIRS, ValidationPlan

HOPELESS = 1000  # people: a figure that needs more lies on its limit
POSITIVE = ("positive pair", "tumour pair")  # for the other units, healthy people will do


def what_next(
    criteria: pd.DataFrame, learning: pd.DataFrame, plan: ValidationPlan | None = None
) -> str:
    """From the tables of one new protocol."""
    by_curve = enough(learning) - learning["available"].iloc[0] if len(learning) > 1 else 0
    if (criteria["result"] == FAIL).any():
        if by_curve > 0:
            return (
                "Next: find the cause of the failure. It may be too few samples, since the "
                "correction's error still falls as it gets more."
            )
        return "Next: find the cause of the failure. More samples are unlikely to mend it."
    unsettled = criteria[criteria["result"] == INCONCLUSIVE]
    if unsettled.empty:
        return "The criteria that were judged need no more samples."

    # A figure from too few people, or none, says nothing of how many it takes.
    is_unknown = (unsettled["count"] < FEWEST_PEOPLE) | unsettled["value"].isna()
    needed = unsettled["count_needed"].mask(is_unknown, PAIRS)
    if plan:  # stopping as soon as a figure passes would flatter it
        needed = needed.clip(lower=unsettled["unit"].map(plan.to_run))
    more = (needed - unsettled["count"]).clip(lower=1)[needed < HOPELESS]
    is_positive = unsettled["unit"].isin(POSITIVE)
    healthy = max([*more[~is_positive], by_curve if by_curve < HOPELESS else 0, 0])
    counts = {"more positive pair": max(more[is_positive], default=0), "more healthy pair": healthy}
    runs = " and ".join(counted(int(count), unit) for unit, count in counts.items() if count)
    advice = [f"Next, run about {runs}."] if runs else []
    for name, count in zip(unsettled["criterion"], needed):
        title = f"'{CRITERIA[name].title}'"
        if np.isnan(count):
            advice.append(f"{title} is outside its limit, so more samples may well fail it.")
        elif count >= HOPELESS:
            advice.append(f"{title} lies so near its limit that it would take {count:,.0f}.")
    return " ".join(advice)
