"""One donor's draws in order. Each is read from itself and those of earlier days alone."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ...numerics import TINY
from ..copy_number.findings import Change
from .draws import Draw
from .pattern import Pattern, Slope

DETECTED_Z = 2.33  # passed by 1 in 100 draws without tumour
FOUND_Z = DETECTED_Z + 1.645  # a tumour this large is detected 95% of the time
INTERVAL_Z = 1.96
# Times the panel's usual detection limit. In a fainter tumour's pattern the panel's own error
# would count, and every later draw shares that.
CLEAR_FROM = 1.5
# Of real tumours, one donor's correlate by over 0.8, and 99 in 100 strangers' by under this.
LEAST_LIKENESS = 0.7
# A misread ploidy halves or doubles a fraction. Beyond this factor, the pattern misses a tumour.
MOST_MISREAD = 3.0
# A judgement, since controls cannot show it: the SD of how two protocols differ in the share of a
# tumour's short fragments that they keep.
PROTOCOL_SD = 0.1
UP, DOWN, STEADY = "up", "down", "within the noise"
OTHER_SEX = "the plasma is {}, unlike the sheet or the earlier draws: it may be somebody else's"
OTHER_TUMOUR = "its tumour is unlike the earlier one: it may have changed, or be somebody else's"


@dataclass(frozen=True, eq=False)
class Reading:
    """A draw's result. Those of one `tumour` share a scale, and so the error of that scale."""

    draw: Draw
    fraction: float
    low: float
    high: float
    limit: float
    detected: bool
    error: float = 0.0  # on that scale
    tumour: Draw | None = None  # the clear draw that first showed it
    against: Draw | None = None  # the one whose pattern measured this one
    new: list[Change] = field(default_factory=list)
    doubt: str = ""  # about whose it is
    is_other: bool = False  # what it shows is not her first tumour

    pattern: Pattern | None = None  # its own, if it is clear
    last: Reading | None = None  # what its change is counted from
    first: Reading | None = None

    @classmethod
    def alone(cls, draw: Draw) -> Reading:
        """The ordinary result."""
        return cls(draw, draw.fraction, draw.low, draw.high, draw.limit, bool(draw.fraction > 0))

    @property
    def new_changes(self) -> str:
        return "; ".join(dict.fromkeys(map(str, self.new)))

    @property
    def unexplained(self) -> list[Change]:
        """Broad changes where no tumour is detected: her own, or all that is left of one."""
        stretches = self.draw.stretches[: 0 if self.detected or self.draw.failed else None]
        return list(map(Change.of, stretches[(stretches["side"] != 0) & ~stretches["focal"]]))

    @property
    def rank(self) -> float:
        """Of one day's draws, the one with the most tumour speaks for the day."""
        return -1 if self.draw.failed else self.fraction * self.detected

    def change_since(self, then: Reading | None) -> str:
        if then is None:
            return ""
        lower, higher = sorted((then, self), key=lambda each: each.fraction)
        margin = np.hypot(lower.high - lower.fraction, higher.fraction - higher.low)
        if self.tumour is not None and self.tumour is then.tumour:
            margin = INTERVAL_Z * np.hypot(self.error, then.error)
        if self.draw.domain != then.draw.domain:
            level = (self.fraction + then.fraction) / 2
            margin = np.hypot(margin, INTERVAL_Z * PROTOCOL_SD * level)
        if higher.detected and higher.fraction - lower.fraction > margin:
            return UP if higher is self else DOWN
        return STEADY


class Point(NamedTuple):
    """A reading in time."""

    day: float
    when: str  # in words
    reading: Reading


def follow(draws: list[Draw], days: list[float]) -> list[Reading]:
    """`draws` are in the order of their `days`."""
    readings: list[Reading] = []
    earlier: list[Reading] = []
    for _, same_day in groupby(zip(days, draws), itemgetter(0)):
        new = [_read(draw, earlier) for _, draw in same_day]
        earlier += sorted((each for each in new if not each.draw.failed), key=lambda x: x.rank)
        readings += new
    return readings


def _read(draw: Draw, earlier: list[Reading]) -> Reading:
    if draw.failed:
        return Reading.alone(draw)
    hers = [each for each in earlier if not _differ(each.draw.sex, draw.sex)]
    reading = _measured(draw, hers)
    is_outvoted = 2 * len(hers) <= len(earlier) and len(hers) < len(earlier)
    if _differ(draw.stated_sex, draw.sex) if draw.stated_sex else is_outvoted:
        reading = replace(reading, doubt=OTHER_SEX.format(draw.sex))
    if _is_clear(draw):
        pattern = Pattern(draw, max(reading.fraction, TINY))
        error, tumour = reading.error or pattern.error, reading.tumour or draw
        reading = replace(reading, pattern=pattern, error=error, tumour=tumour)
    # A draw that may be a stranger's is nothing to count from, until another shows its tumour.
    trusted = [
        each
        for each in hers
        if each.doubt != OTHER_TUMOUR or (reading.detected and each.tumour is reading.tumour)
    ]
    return replace(reading, first=trusted[0], last=trusted[-1]) if trusted else reading


def _measured(draw: Draw, earlier: list[Reading]) -> Reading:
    """Against whichever earlier tumour it shows best. If it holds another, the ordinary result."""
    slopes = [
        (slope, pattern, tumour)
        for tumour, pattern in _clearest(earlier).items()
        if (slope := pattern.measure(draw))
    ]
    if not slopes:
        return Reading.alone(draw)
    slope, pattern, tumour = max(slopes, key=lambda each: each[0].fraction / each[0].error)
    reading = replace(_on_scale(draw, slope, tumour), against=pattern.source)
    is_unlike = slope.likeness < LEAST_LIKENESS and (_is_clear(draw) or reading.high < draw.low)
    if is_unlike or MOST_MISREAD * reading.high < draw.fraction:
        reading = replace(Reading.alone(draw), doubt=OTHER_TUMOUR if _is_clear(draw) else "")
    first = next(each.tumour for each in earlier if each.tumour)
    is_other = reading.detected and reading.tumour is not first
    return replace(reading, is_other=is_other, new=pattern.lacks(draw, slope.level))


def _on_scale(draw: Draw, slope: Slope, tumour: Draw) -> Reading:
    detected = bool(slope.fraction > DETECTED_Z * slope.error or draw.fraction > 0)
    fraction, noise = min(max(slope.fraction, 0), 1), INTERVAL_Z * slope.error
    below, above = (
        np.hypot(noise, fraction * (end / tumour.fraction - 1)) for end in (tumour.low, tumour.high)
    )
    low, high = max(fraction - below, 0) * detected, min(fraction + above, 1)
    limit = FOUND_Z * slope.blank_error
    return Reading(draw, fraction, low, high, limit, detected, slope.error, tumour)


def _clearest(readings: list[Reading]) -> dict[Draw, Pattern]:
    """The best pattern of each distinct tumour."""
    ranked = sorted(readings, key=lambda each: each.fraction / each.draw.noise)
    return {each.tumour: each.pattern for each in ranked if each.pattern and each.tumour}


def _is_clear(draw: Draw) -> bool:
    return draw.fraction >= CLEAR_FROM * draw.panel.usual_limit


def _differ(sex: str, other: str) -> bool:
    return {sex, other} == {"female", "male"}
