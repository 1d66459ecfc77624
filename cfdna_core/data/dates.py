"""When each row of a sheet happened: its date as a lab types it, or its day."""

from __future__ import annotations

import pandas as pd

from .questions import question
from .sheet import UNKNOWN, require_understood

# With a dash wherever the text has spaces or punctuation.
PLAIN_FORMATS = (
    *("%Y-%m-%d", "%Y%m%d", "%Y-%b-%d", "%d%b%Y", "%d%b%y"),
    *("%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y", "%d-%B-%y", "%b-%d-%Y", "%B-%d-%Y"),
)
DATE_ORDERS = {
    "day_first": ("%d-%m-%y", "%d-%m-%Y"),
    "month_first": ("%m-%d-%y", "%m-%d-%Y"),
    "year_first": ("%y-%m-%d",),
}
TIME_OR_ORDINAL = r"(?i)[ T,]+\d\d?:\d\d.*|(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b"
YEARS = (1990, 2099)  # outside them, a year is mistyped


def read_dates(
    texts: pd.Series, order: str | None = None, needed: pd.Series | bool = True
) -> pd.Series:
    """A column by sample id, with NaT where it is empty. One order of day and month holds for all
    of it, and is asked about unless the dates allow only one. Those that are not `needed` only
    help to settle that."""
    if order not in (None, *DATE_ORDERS):
        raise question(f"'{order}' is no order of a date.", "dates", list(DATE_ORDERS))
    is_given = needed & ~texts.str.casefold().isin(UNKNOWN)
    dashed = texts.str.replace(TIME_OR_ORDINAL, "", regex=True)
    dashed = dashed.str.replace(r"\W+", "-", regex=True).str.strip("-")
    # A short year stands first only between dashes.
    usual = list(DATE_ORDERS)[: 2 + texts.str.match(r"\d\d-").any()]
    readings = [
        _parsed(dashed, DATE_ORDERS[x] + PLAIN_FORMATS) for x in ([order] if order else usual)
    ]
    fullest = max(readings, key=pd.Series.count)
    require_understood(
        texts.to_frame("date"), "date", is_given & fullest.isna(), "2026-03-25, and all dates alike"
    )
    for other in readings:
        if other.count() == fullest.count() and (differs := is_given & (other != fullest)).any():
            raise question(
                f"In the sample sheet, the date '{texts[differs].iloc[0]}' can be read in "
                "several orders.",
                "dates",
                list(DATE_ORDERS),
            )
    return fullest


def timeline(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows with a `donor`, a `date` that is read and a `day` as text, with that day as a number.

    A donor's days are the sheet's own, unless it leaves out one that has a date. They then count
    from her first date.
    """
    dates, donors = rows["date"], rows["donor"].to_numpy()
    texts = rows["day"].str.replace(r"(?i)^d(ay)?\s*", "", regex=True).str.replace("−", "-")
    days = pd.to_numeric(texts, errors="coerce").astype(float)
    is_given = ~texts.str.casefold().isin(UNKNOWN)
    require_understood(rows, "day", is_given & ~(days.abs() < 366 * 100), "a number, such as 28")
    by_date = (dates.notna() & days.isna()).groupby(donors).transform("any")
    require_understood(
        rows, "day", by_date & is_given & dates.isna(), "its date, as for her others"
    )
    counted = (dates - dates.groupby(donors).transform("min")).dt.days
    return rows.assign(day=days.mask(by_date, counted))


def _parsed(texts: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    dates = pd.Series(pd.NaT, texts.index, "datetime64[s]")
    for form in formats:
        found = pd.to_datetime(texts, format=form, errors="coerce")
        # A short number would pass for a date without dashes.
        is_whole = found.dt.year.between(*YEARS) & ~texts.str.fullmatch(r"\d{0,7}")
        dates = dates.mask(dates.isna() & is_whole, found)
    return dates
