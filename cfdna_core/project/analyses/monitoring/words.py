"""A donor's course as an oncologist would say it."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from ....errors import capitalised, counted
from ....model.monitoring import Courses
from ....scoring.copy_number.findings import Change
from ....scoring.following.course import DOWN, STEADY, UP, Point, Reading
from ....scoring.qc import UNCLEAR
from ...result import first_few
from ..samples.lines import in_megabases

# By the state of the latest draw, in the order of the headline. `then` is the draw before it.
STATES = {
    "back": "Tumour DNA is back: {level} on {when}, after none was detected on {then}",
    "rising": "Tumour DNA is rising: {level} on {when}, up from {was} on {then}",
    "steady": "Tumour DNA is steady: {level} on {when}, within the noise of {was} on {then}",
    "falling": "Tumour DNA is falling: {level} on {when}, down from {was} on {then}",
    "newly detected": "Tumour DNA is detected for the first time: {level} on {when}",
    "with other changes": "No tumour is detected on {when} (limit {limit}), but there are gains or "
    "losses, which may be the patient's own or a changed tumour's",
    "under the limit": "Tumour DNA is not detected on {when}, but may be unchanged: the limit of "
    "{limit} is above the level of {seen}",
    "no longer detected": "Tumour DNA is no longer detected on {when} (limit {limit}); it was last "
    "seen on {seen}",
    "never detected": "No tumour DNA is detected on {when} (limit {limit}), or in any draw here",
    "in doubt": "The draw of {when} needs checking before it is read, as {doubt}",
    "with no call": "The draw of {when} failed QC, and says nothing about the tumour",
}
UNDETECTED = {"no longer detected", "never detected"}
TABLE = (
    "Changes are since the draw before, and since the first. A draw marked * was read alone, as it "
    "had no earlier tumour to match, so its limit is higher."
)
MOST_CHANGES = 3  # named on a page; monitoring.csv has all


def when(date: pd.Timestamp, day: float) -> str:
    if pd.isna(day):
        return ""
    return f"day {day:g}" if pd.isna(date) else f"{date.day} {date:%b %Y}"


def state(points: Sequence[Point]) -> str:
    latest = points[-1].reading
    if latest.draw.failed or latest.doubt:
        return "in doubt" if latest.doubt else "with no call"
    seen = [each.reading for each in points[:-1] if _shows_tumour(each)]
    if latest.unexplained:
        return "with other changes"
    if not latest.detected and seen:
        is_lower = latest.limit < seen[-1].fraction or latest.change_since(seen[-1]) == DOWN
        return "no longer detected" if is_lower else "under the limit"
    if not latest.detected:
        return "never detected"
    if latest.last is None or not seen:
        return "newly detected"
    if not latest.last.detected:
        return "back"
    return {UP: "rising", DOWN: "falling"}.get(latest.change_since(latest.last), "steady")


def sentence(points: Sequence[Point], unplaced: list[bool]) -> str:
    """The latest draw, and whatever keeps it from being taken at its word."""
    latest, times = points[-1].reading, {each.reading: each.when for each in points}
    words = STATES[state(points)].format(
        when=points[-1].when,
        level=_percent(latest.fraction),
        limit=_percent(latest.limit),
        doubt=latest.doubt,
        then=latest.last and times[latest.last],
        was=latest.last and _percent(latest.last.fraction),
        seen=next((each.when for each in points[::-1] if _shows_tumour(each)), ""),
    )
    remarks = [] if latest.draw.failed or latest.doubt else _remarks(latest)
    if state(points) in UNDETECTED and not latest.against:
        remarks.append("there is no clear earlier tumour to look for, so the limit is high")
    same_day = [
        x.reading for x in points[:-1] if x.day == points[-1].day and not x.reading.draw.failed
    ]
    if any(latest.change_since(each) != STEADY for each in same_day):
        remarks.append("the draws of that day disagree, and this is the highest")
    if unplaced:
        lacking = f"not shown, for lack of a date or a profile: {counted(len(unplaced), 'draw')}"
        remarks.append(lacking + f", {sum(unplaced)} with tumour" * any(unplaced))
    return " ".join(f"{capitalised(each)}." for each in (words, *remarks))


def table(points: Sequence[Point]) -> pd.DataFrame:
    return pd.DataFrame([{"drawn": each.when} | _row(each.reading) for each in points])


def doubts(courses: Courses) -> list[str]:
    readings = courses.draws["reading"].items()
    return first_few(
        "Check whose draw it is", [f"{id_}: {x.doubt}" for id_, x in readings if x.doubt]
    )


def _shows_tumour(point: Point) -> bool:
    return point.reading.detected and not (point.reading.draw.failed or point.reading.doubt)


def _row(reading: Reading) -> dict[str, str]:
    draw = reading.draw
    if draw.failed:
        return {"protocol": draw.domain, "result": "failed QC", "remarks": draw.qc_finding}
    interval = f"{_percent(reading.fraction)} ({_percent(reading.low)} to {_percent(reading.high)})"
    return {
        "protocol": draw.domain,
        "result": (interval if reading.detected else "not detected") + " *" * (not reading.against),
        "limit": _percent(reading.limit),
        "change": reading.change_since(reading.last),
        "since_first": reading.change_since(reading.first),
        "read_alone": _percent(draw.fraction) if draw.fraction else "no tumour",
        "remarks": "; ".join(filter(None, [reading.doubt, *_remarks(reading)])),
    }


def _remarks(reading: Reading) -> list[str]:
    draw, remarks = reading.draw, []
    if reading.new:
        remarks.append(f"new: {_few(reading.new)}")
    if reading.is_other:
        remarks.append("this signal is unlike the first tumour")
    if others := [change for change in reading.unexplained if change not in reading.new]:
        remarks.append(f"unexplained: {_few(others)}")
    if draw.qc_status == UNCLEAR:
        remarks.append("QC is unclear")
    return remarks


def _few(changes: list[Change]) -> str:
    names = list(dict.fromkeys(map(str, changes)))
    more = len(names) - MOST_CHANGES
    return ", ".join(map(in_megabases, names[:MOST_CHANGES])) + f" and {more} more" * (more > 0)


def _percent(fraction: float) -> str:
    return f"{fraction:.2%}" if fraction < 0.01 else f"{fraction:.1%}"
