"""Focal events that several of a run's donors share. No sample's own finding depends on this."""

from __future__ import annotations

from functools import cache

import numpy as np
import pandas as pd

from ....data.sheet import related
from ....scoring.qc import FAIL
from ...result import first_few

# Two people may share an inherited variant, and tumours of one type their drivers: the commonest
# focal event of 40 real donors with pancreatic cancer is in an eighth of them.
ARTEFACT_FROM_DONORS, ARTEFACT_FROM_SHARE = 3, 0.2


def with_recurrence(events: pd.DataFrame, sheet: pd.DataFrame) -> pd.DataFrame:
    """One domain's focal events, with the `donors` who have one like each: overlapping, and in
    the same direction. `sheet` has a row for each of its samples. Failed ones are no evidence."""
    links = sheet.filter(["specimen", "donor"])
    people = related(list(links.to_numpy(object).T), len(sheet))
    owners = events.index.map(dict(zip(sheet.index, people))).to_numpy()
    kind = (events["chromosome"] + events["call"]).factorize()[0]
    start, end, status = (events[name].to_numpy() for name in ("start", "end", "qc_status"))
    counts = status != FAIL

    @cache  # a common variant is in thousands of samples
    def sharing(own: int, first: int, last: int) -> int:
        return len(set(owners[counts & (kind == own) & (start <= last) & (end >= first)]))

    donors = list(map(sharing, kind, start, end))
    least = max(ARTEFACT_FROM_DONORS, ARTEFACT_FROM_SHARE * len(set(people)))
    return events.assign(donors=donors, likely_artefact=np.greater_equal(donors, least))


def artefact_remarks(events: pd.DataFrame, domain: str) -> list[str]:
    """Of a table from `with_recurrence`."""
    places = events[events["likely_artefact"]].drop_duplicates(["chromosome", "call", "donors"])
    form = "{call} of chr{chromosome}:{start}-{end}, in {donors} donors"
    return first_few(
        f"Likely artefacts of '{domain}', since unrelated people share them",
        list(map(form.format_map, places.to_dict("records"))),
    )
