"""Every donor's course: this run's draws and earlier weeks', joined by the sheet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import progress
from ..data import sheet
from ..data.dates import timeline
from ..errors import InputError, listing
from ..scoring.copy_number.calls import NO_CALL
from ..scoring.following.course import Reading, follow
from ..scoring.following.draws import Draw, draws_of
from ..scoring.scores import Scores
from .history import History, Week

if TYPE_CHECKING:
    from .model import Model

ABOUT_A_DRAW = ["donor", "date", "day", "event"]
ON_PATTERN, ALONE = "the earlier tumour", "this draw alone"
Part = tuple[list[Draw], pd.DataFrame]  # with their rows of the sheet


@dataclass(frozen=True, eq=False)
class Courses:
    """`draws` has the sheet's rows by sample id, in order of donor and day, with a `reading` each.
    `others` has those donors' further rows: events, and draws that came without a profile."""

    draws: pd.DataFrame
    others: pd.DataFrame

    def table(self) -> pd.DataFrame:
        """What `Model.monitor` returns."""
        draws = self.draws
        times = ["date", "day"] if draws["date"].notna().any() else ["day"]
        results = pd.DataFrame(list(map(_row, draws["reading"])), draws.index)
        return pd.concat([draws[["donor", "domain", *times]], results], axis=1)

    def coded(self, samples: pd.Series, donors: pd.Series) -> Courses:
        """Under these codes, by domain and id and by donor, and with days from each first draw."""
        origin = self.draws.groupby("donor")["day"].min()

        def coded(rows: pd.DataFrame) -> pd.DataFrame:
            day = rows["day"] - origin.reindex(rows["donor"]).to_numpy()
            rows = rows.assign(day=day, date=pd.NaT, donor=rows["donor"].map(donors).fillna(""))
            return rows.sort_values("donor", kind="stable")

        ids = samples.loc[list(zip(self.draws["domain"], self.draws.index))].to_numpy()
        return Courses(
            coded(self.draws.set_axis(pd.Index(ids, name="sample_id"))), coded(self.others)
        )


def courses(
    model: Model,
    scores: Mapping[str, Scores],
    sheets: Mapping[str, pd.DataFrame],
    history: History,
) -> Courses:
    """`scores` and `sheets` are this run's, by domain. Only its donors' earlier draws join them."""
    listed = sheet.standardise(pd.DataFrame() if history.sheet is None else history.sheet)
    parts = [(list(draws_of(scores[d], d, model.known_panel(d))), sheets[d]) for d in scores]
    now = _pooled(parts)
    for week in progress.steps(history.weeks[::-1], "Reading earlier weeks"):
        parts += _earlier(model, week, listed, now)
    drawn = _pooled(parts)
    unloaded = listed[~listed.index.isin(drawn.index)]
    others = _about(unloaded).assign(domain=unloaded.get("domain", ""))
    others = others[others["donor"] != ""]
    rows = timeline(pd.concat([drawn, others]), history.dates)
    drawn, others = rows[: len(drawn)], rows[len(drawn) :]
    drawn = drawn.rename_axis("sample_id").reset_index()
    # A draw that comes twice counts once, as it was measured last.
    drawn = drawn.drop_duplicates(["sample_id", "domain", "donor", "day"])
    drawn = drawn.sort_values(["donor", "day", "sample_id", "domain"]).set_index("sample_id")
    readings = [
        reading
        for _, own in progress.steps(list(drawn.groupby("donor", sort=False)), "Following donors")
        for reading in _readings(own)
    ]
    return Courses(drawn.assign(reading=readings), others[others["donor"].isin(drawn["donor"])])


def is_dated(rows: pd.DataFrame) -> pd.Series:
    """Which rows of a sheet have a donor, and a date or a day."""
    is_given = _about(rows) != ""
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


def _about(rows: pd.DataFrame) -> pd.DataFrame:
    about = rows.reindex(columns=ABOUT_A_DRAW).astype(str).fillna("")
    return about.mask(about.apply(lambda column: column.str.casefold().isin(sheet.UNKNOWN)), "")


def _pooled(parts: list[Part]) -> pd.DataFrame:
    draws = [draw for own, _ in parts for draw in own]
    rows = pd.concat(_about(rows) for _, rows in parts)
    return rows.assign(domain=[draw.domain for draw in draws], draw=draws)


def _earlier(model: Model, week: Week, listed: pd.DataFrame, now: pd.DataFrame) -> Iterator[Part]:
    """The sheet's word on a sample stands over the week's own, unless its id is in use again."""
    table = week.rows(model)
    for domain, own in table.groupby(_domains(model, table, listed, week.file.name)):
        is_reused = own.index.isin(now.index[now["domain"] == domain])
        rows = sheet.rows_for(listed, domain, own.index, model.domains).mask(lambda x: x == "")
        rows.loc[is_reused] = None
        rows = sheet.filled_in(rows, own.filter(sheet.COLUMNS)).astype(str).fillna("")
        is_wanted = rows.get("donor", pd.Series("", rows.index)).isin(set(now["donor"]) - {""})
        if (is_wanted := is_wanted.to_numpy() & sheet.is_used(rows)).any():
            own, rows, panel = own[is_wanted], rows[is_wanted], model.known_panel(domain)
            stated = sheet.stated(rows, model.description.pregnancies)
            yield list(draws_of(Scores.of_denoised(own, stated, panel), domain, panel)), rows


def _domains(model: Model, table: pd.DataFrame, listed: pd.DataFrame, name: str) -> np.ndarray:
    """Of a week's samples: as its own files say, or else the sheet."""
    domains = table.get("domain")
    if domains is None and len(model.domains) == 1:
        return np.repeat(model.domains, len(table))
    if domains is None:
        said = listed[~listed.index.duplicated(keep=False)].reindex(table.index, columns=["domain"])
        spelling = {domain.casefold(): domain for domain in model.domains}
        domains = said["domain"].astype(str).str.casefold().map(spelling)
    if len(unknown := table.index[~domains.isin(model.domains)]):
        raise InputError(
            f"'{name}' does not say which of the model's protocols measured {listing(unknown)}. "
            "Give the folder with its qc.csv, or list them in the sheet with their 'domain'."
        )
    return domains.to_numpy()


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
