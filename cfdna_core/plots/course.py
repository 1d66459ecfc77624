"""Static SVG figures of donors over time, alike in the app and on the printed page."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..scoring.following.course import Point, Reading
from .genome import CALL_COLOURS, GenomeAxis
from .sketch import LINE, WIDTH, path, svg, text
from .theme import BAND, INK, NEUTRAL, Colours

LEFT, RIGHT = 130, WIDTH - 40  # room for a date or a donor's name
TREND_TOP, TREND_BOTTOM = 50, 270
LOWEST = 0.001  # of the log axis, unless a limit is lower
MOST_DATES = 10  # along an axis
DONOR_ROW = 24
# In pixels: what a page leaves for a donor's table and genomes, a row of the table, and a genome.
ROOM, TABLE_ROW, LOWEST_STRIP, HIGHEST_STRIP = 640, 19, 30, 80
LEAST_REACH = 0.1  # in log2


def trend(points: Sequence[Point], events: Iterable[tuple[float, str]], colours: Colours) -> str:
    """Tumour fractions on a log axis, with their intervals and limits."""
    events = sorted(events)
    days = [*(each.day for each in points), *(day for day, _ in events)]
    limits = [each.reading.limit for each in points if not each.reading.draw.failed]
    floor = np.floor(np.log10(min([LOWEST, *limits])))

    def x(day: float) -> float:
        return _along(day, min(days), max(days))

    def y(fraction: float) -> float:
        return TREND_TOP + (TREND_BOTTOM - TREND_TOP) * np.log10(max(fraction, 10**floor)) / floor

    marks = [text(2, TREND_TOP - 2 * LINE, "Tumour fraction", "start")]
    for fraction in np.logspace(floor, 0, 1 - int(floor)).tolist():
        marks.append(path(f"M{LEFT - 30} {y(fraction):.0f}H{WIDTH}", BAND, 1))
        marks.append(text(LEFT - 35, y(fraction), f"{100 * fraction:g}%", "end"))
    for number, (day, event) in enumerate(events):
        top, side = 8 + LINE * (number % 3), "start" if x(day) < WIDTH * 0.7 else "end"
        marks.append(path(f"M{x(day):.0f} {top + 7}V{TREND_BOTTOM}", NEUTRAL, 1))
        marks.append(text(x(day), top, html.escape(event), side))

    joined, labelled = [], -np.inf
    for day, when, reading in points:
        across, up, colour = x(day), float(TREND_BOTTOM), colours[reading.draw.domain]
        if not reading.draw.failed:
            up = y(reading.fraction if reading.detected else reading.limit)
            marks.append(path(f"M{across - 9:.0f} {y(reading.limit):.0f}h18", NEUTRAL, 2))
            if reading.detected:
                interval = f"M{across:.0f} {y(reading.low):.0f}V{y(reading.high):.0f}"
                marks.append(path(interval, colour, 2))
            if not reading.doubt:
                joined.append(f"{across:.0f} {up:.0f}")
        marks.append(_mark(across, up, reading, colour, 22 if reading.detected else 15))
        if across - labelled > WIDTH / MOST_DATES:
            marks.append(path(f"M{across:.0f} {TREND_BOTTOM}v8", INK, 1))
            marks.append(text(across, TREND_BOTTOM + 18, when))
            labelled = across
    line = path(f"M{'L'.join(joined)}" * bool(joined), NEUTRAL, 1)
    return svg([line, *marks, _legend(points, colours, TREND_BOTTOM + 40)], TREND_BOTTOM + 50)


def genomes(points: Sequence[Point], axis: GenomeAxis) -> str:
    """A strip for each draw, all on one scale. Of too many for a page, the last and the highest."""
    room = max(ROOM - TABLE_ROW * len(points), 2 * LOWEST_STRIP)
    ranked = sorted(points[:-1], key=lambda x: 0 if x.reading.draw.failed else -x.reading.fraction)
    points = [*sorted(ranked[: room // LOWEST_STRIP - 1], key=lambda x: x.day), points[-1]]
    height = min(room / len(points), HIGHEST_STRIP)
    scale, bottom = (WIDTH - LEFT) / axis.lengths.sum(), height * len(points)
    draws = [each.reading.draw for each in points]
    ratios = axis.averaged(np.log2(1 + np.array([draw.change for draw in draws])))
    sizes = np.abs(np.nan_to_num(ratios[[not draw.failed for draw in draws]]))
    reach = 1.1 * np.quantile(sizes, 0.99, axis=1).max(initial=LEAST_REACH)
    dots = "".join(f"M{x:.0f} %dh0" for x in LEFT + scale * axis.x)
    edges = "".join(f"M{x:.0f} 0V{bottom:.0f}" for x in LEFT + scale * axis.offsets)
    marks = [path(edges, BAND, 1)]
    for row, (point, draw) in enumerate(zip(points, draws)):
        middle, unit = (row + 0.5) * height, height / 2 / reach
        # A bin without data is drawn outside the picture.
        heights = np.nan_to_num(middle - unit * ratios[row].clip(-reach, reach), nan=-9)
        marks.append(text(LEFT - 8, middle, point.when, "end"))
        marks.append(path(dots % tuple(heights.round()), NEUTRAL, 2, "round"))
        for side in () if draw.failed else (-1, 1):
            called = draw.stretches[draw.stretches["side"] == side]
            left = LEFT + scale * axis.bin_starts[called["first"]]
            right = LEFT + scale * axis.bin_ends[called["last"]]
            level = middle - unit * np.log2(called["ratio"]).clip(-reach, reach)
            levels = "".join(map("M{:.0f} {:.0f}H{:.0f}".format, left, level, right))
            marks.append(path(levels, CALL_COLOURS[side], 2.5))
    for middle, name, is_lower in axis.labels():
        marks.append(text(LEFT + scale * middle, bottom + 10 + LINE * is_lower, name))
    marks.append(text(LEFT - 8, bottom + 10, f"log₂ ±{reach:.2f}", "end"))
    return svg(marks, bottom + 2 * LINE + 6)


def cohort(courses: Mapping[str, Sequence[Point]], colours: Colours) -> str:
    """A row per donor, in days from her first draw. A mark grows with its fraction's logarithm."""
    longest = max(points[-1].day - points[0].day for points in courses.values())
    marks, bottom = [], DONOR_ROW * (len(courses) + 0.5)
    for row, (donor, points) in enumerate(courses.items()):
        y, xs = DONOR_ROW * (row + 0.5), [_along(x.day - points[0].day, 0, longest) for x in points]
        marks += [text(LEFT - 16, y, html.escape(donor), "end")]
        marks += [path(f"M{xs[0]:.0f} {y:.0f}H{xs[-1]:.0f}", BAND, 2)]
        for x, (_, _, reading) in zip(xs, points):
            size = 10 + 7 * np.log10(max(reading.fraction / LOWEST, 1)) if reading.detected else 12
            marks.append(_mark(x, y, reading, colours[reading.draw.domain], size))
    for day in np.unique(np.linspace(0, longest, 6).round()):
        marks.append(text(_along(day, 0, longest), bottom, f"day {day:.0f}"))
    everybody = [point for points in courses.values() for point in points]
    return svg([*marks, _legend(everybody, colours, bottom + 22)], bottom + 32)


def _along(day: float, first: float, last: float) -> float:
    return LEFT + (RIGHT - LEFT) * ((day - first) / (last - first) if last > first else 0.5)


def _mark(x: float, y: float, reading: Reading, colour: str, size: float) -> str:
    glyph = "✕" if reading.draw.failed else "?" if reading.doubt else "▽●"[reading.detected]
    look = f'fill="{colour}" font-size="{size:.0f}" font-weight="bold" dominant-baseline="central"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {look}>{glyph}</text>'


def _legend(points: Iterable[Point], colours: Colours, y: float) -> str:
    domains = {each.reading.draw.domain for each in points}
    keys = [
        f'<tspan fill="{colours[x]}">■</tspan> {html.escape(x)}' for x in colours if x in domains
    ]
    keys += ["● detected", "▽ not detected", "✕ failed QC", "? may be somebody else's"]
    return text(LEFT - 30, y, " \u2003 ".join(keys), "start")
