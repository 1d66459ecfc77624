"""Dates as labs type them."""

import pandas as pd
import pytest

from cfdna_core import InputError
from cfdna_core.data.dates import read_dates, timeline

DATES = pd.to_datetime(["2026-03-04", "2026-09-25", "2027-01-02"])


def column(*texts):
    return pd.Series(texts, [f"s{n}" for n in range(len(texts))], str)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m-%d 00:00:00", "%Y-%m-%dT08:30:00Z"),
        *("%d/%m/%Y", "%d.%m.%y", "%d. %m. %Y", "%m/%d/%Y", "%m/%d/%y 8:30 AM"),
        *("%d-%b-%y", "%d %B %Y", "%B %d, %Y", "%d%b%Y", "%b. %dth %Y"),
    ],
)
def test_every_usual_form_gives_the_same_dates(form):
    assert read_dates(column(*DATES.strftime(form), "", "NA")).dropna().tolist() == DATES.tolist()


def test_an_open_order_is_asked_about_and_the_answer_holds():
    texts = column("2026-12-24", "03/04/2026", "05/05/2026")
    with pytest.raises(InputError, match="'03/04/2026' can be read in several orders"):
        read_dates(texts)
    assert read_dates(texts, "day_first").dt.month.tolist() == [12, 4, 5]
    assert read_dates(texts, "month_first").dt.month.tolist() == [12, 3, 5]
    assert read_dates(texts[["s0", "s2"]]).dt.month.tolist() == [12, 5]


@pytest.mark.parametrize(
    "bad", ["03/25/2026", "46085", "March 2026", "31/02/2026", "4/3/0226", "x"]
)
def test_what_is_no_date_like_the_others_is_refused_by_its_sample(bad):
    with pytest.raises(InputError, match=f"'{bad}' under 'date' for 's2'"):
        read_dates(column("25/03/2026", "26/03/2026", bad))


def test_a_short_year_between_dashes_may_stand_first():
    with pytest.raises(InputError, match="several orders"):
        read_dates(texts := column("25-12-20", "26-01-15"))
    assert read_dates(texts, "year_first").dt.year.tolist() == [2025, 2026]


def test_days_are_the_sheets_own_or_count_from_each_donors_first_date():
    rows = pd.DataFrame(
        {
            "donor": ["a", "a", "b", "b", "b"],
            "date": read_dates(column("2026-03-11", "2026-03-01", "", "", "")).to_numpy(),
            "day": ["", "", "Day 10", "-2", ""],
        }
    )
    assert timeline(rows)["day"].fillna(99).tolist() == [10, 0, 10, -2, 99]
    with pytest.raises(InputError, match="under 'day'"):
        timeline(rows.assign(donor="a"))
