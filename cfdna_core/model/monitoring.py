"""Every donor's course: this run's draws and earlier weeks', joined by the sheet."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import progress
from ..data.dates import timeline
from ..errors import InputError, listing
from ..scoring.copy_number.calls import NO_CALL
from ..scoring.following.course import Reading, follow
from ..scoring.following.draws import draws_of
from ..scoring.scores import Scores
from .earlier_draws import about, are_of, earlier_draws, folded_donors, with_draws
from .history import History

if TYPE_CHECKING:
    from .model import Model


HIDDEN = "an event"
ON_PATTERN, ALONE = "the earlier tumour", "this draw alone"


@dataclass(frozen=True, eq=False)
class Courses:
    """`draws` has the sheet's rows by sample id, in order of donor and day, with a `reading` each.
    `others` has those donors' further rows: events, and draws that came without a profile."""

    draws: pd.DataFrame
    others: pd.DataFrame

    @classmethod
    def followed(cls, draws: pd.DataFrame, others: pd.DataFrame) -> Courses:
        """From rows that are in order, with a `draw` each."""
        donors = progress.steps(list(draws.groupby("donor", sort=False)), "Following donors")
        return cls(draws.assign(reading=[x for _, own in donors for x in _readings(own)]), others)

    def measured_as(self, model: Model, scores: Mapping[str, Scores]) -> Courses:
        """The same draws with other scores, such as those before correction."""
        found = {
            (d, x.sample): x for d in scores for x in draws_of(scores[d], d, model.known_panel(d))
        }
        draws = [found[key] for key in zip(self.draws["domain"], self.draws.index)]
        return Courses.followed(self.draws.assign(draw=draws), self.others)

    def table(self) -> pd.DataFrame:
        """What `Model.monitor` returns."""
        draws = self.draws
        times = ["date", "day"] if draws["date"].notna().any() else ["day"]
        results = pd.DataFrame(list(map(_row, draws["reading"])), draws.index)
        return pd.concat([draws[["donor", "domain", *times]], results], axis=1)

    def coded(self, samples: pd.Series, donors: pd.Series) -> Courses:
        """Under these codes, by domain and id and by donor, and with days from each first draw."""
        origin = self.draws.groupby("donor")["day"].min()
        names = [*donors.index, *self.draws.index, *self.others.index]
        telling = re.compile("|".join([r"\d", *(rf"\b{re.escape(str(x))}\b" for x in names)]), re.I)

        def coded(rows: pd.DataFrame) -> pd.DataFrame:
            day = rows["day"] - origin.reindex(rows["donor"]).to_numpy()
            # Free text may hold a date, an id or a name.
            events = [HIDDEN if telling.search(event) else event for event in rows["event"]]
            rows = rows.assign(day=day, date=pd.NaT, event=events)
            rows["donor"] = rows["donor"].map(donors).fillna("")
            return rows.sort_values("donor", kind="stable")

        ids = samples.loc[list(zip(self.draws["domain"], self.draws.index))].to_numpy()
        draws = self.draws.set_axis(pd.Index(ids, name="sample_id"))
        # Readings name the draw that they were measured against, so they are made again.
        draws["draw"] = [replace(draw, sample=code) for code, draw in draws["draw"].items()]
        return Courses.followed(coded(draws), coded(self.others))


def courses(
    model: Model,
    scores: Mapping[str, Scores],
    sheets: Mapping[str, pd.DataFrame],
    history: History,
) -> Courses:
    """`scores` and `sheets` are this run's, by domain. Only its donors' earlier draws join them."""
    listed = history.listed
    now = [with_draws(sheets[d], history, scores[d], d, model.known_panel(d)) for d in scores]
    donors = set(folded_donors(pd.concat(now)["donor"])) - {""}
    drawn = pd.concat([*now, *earlier_draws(model, history, scores, donors)])
    # Draws in a week's qc.csv alone are counted, but cannot be placed.
    unlisted = (qc[~qc.index.isin(listed.index)].filter(["donor"]) for qc in history.qc)
    known = pd.concat([listed, *unlisted])
    known = known[~known.index.isin(drawn.index)]
    others = about(known).assign(domain=known.get("domain", "")).fillna("")
    others = history.dated(others[are_of(others, donors)])
    rows = timeline(pd.concat([drawn, others]))
    _require_one_spelling(rows["donor"].drop_duplicates())
    drawn = rows[: len(drawn)].rename_axis("sample_id").reset_index()
    # A draw that was run again counts as it was measured last.
    drawn = drawn.drop_duplicates(["sample_id", "domain", "donor", "day"])
    drawn = drawn.sort_values(["donor", "day", "sample_id", "domain"]).set_index("sample_id")
    return Courses.followed(drawn, rows[len(rows) - len(others) :])


def is_dated(rows: pd.DataFrame) -> pd.Series:
    """Which rows of a sheet have a donor, and a date or a day."""
    is_given = about(rows) != ""
    return is_given["donor"] & (is_given["date"] | is_given["day"])


def require_dated(sheets: Iterable[pd.DataFrame]) -> None:
    if not any(is_dated(rows).any() for rows in sheets):
        raise InputError(
            "The sample sheet gives no sample both a 'donor' and a 'date' or 'day'. Add these "
            "columns, under these names."
        )


def _readings(rows: pd.DataFrame) -> list[Reading]:
    """Of one donor's rows, where those without a day come last. These can only stand alone."""
    draws, days = rows["draw"].tolist(), rows["day"].dropna().tolist()
    days = days if rows["donor"].iloc[0] else []
    return [*follow(draws, days), *map(Reading.alone, draws[len(days) :])]


def _require_one_spelling(donors: pd.Series) -> None:
    if len(alike := donors[folded_donors(donors).duplicated(keep=False).to_numpy()]):
        raise InputError(
            f"The donors {listing(alike)} differ only in letter case or spacing. In the sheet, "
            "spell one person's name in one way, for earlier weeks' draws too."
        )


def _row(reading: Reading) -> dict[str, Any]:
    draw, against, last = reading.draw, reading.against, reading.last
    numbers = {
        "tumour_fraction": reading.fraction,
        "tumour_fraction_low": reading.low,
        "tumour_fraction_high": reading.high,
        "detection_limit": reading.limit,
        "detected": reading.detected,
    }
    result = "detected" if reading.detected else "not detected"
    result += ", but it has gains or losses" * bool(reading.unexplained)
    result += ", but unlike the first tumour" * reading.is_other
    return {
        **(dict.fromkeys(numbers) if draw.failed else numbers),
        "change": reading.change_since(last),
        "change_since_first": reading.change_since(reading.first),
        "protocol_changed": last is not None and last.draw.domain != draw.domain,
        "result": NO_CALL if draw.failed else result,
        "measured_by": ON_PATTERN if against else ALONE,
        "pattern_from": against.sample if against else "",
        "new_changes": reading.new_changes,
        "flag": reading.doubt,
        "ordinary_fraction": np.nan if draw.failed else draw.fraction,
        "ordinary_finding": draw.finding,
        "qc_status": draw.qc_status,
        "qc_finding": draw.qc_finding,
    }
