"""Small static SVG figures for patients' pages. A browser draws and prints a thousand of these at
once, where plotly would take a third of a second for each."""

from __future__ import annotations

import html
from collections.abc import Iterable

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..scoring.copy_number.calls import CopyNumber
from ..scoring.copy_number.regions import Z_LIMIT
from .genome import MAX_Z_SHOWN, GenomeAxis, genome_traces, z_reach
from .theme import BAND, NEUTRAL

WIDTH, HEIGHT, LEFT, BOTTOM = 940, 250, 60, 30
LINE = 13  # of text
MOST_POINTS = 900  # one for each pixel
MOST_LABELS = 30  # along the axis, if each is short
GLYPHS = {"triangle-up": "▲", "triangle-down": "▼"}


def genome(calls: CopyNumber, axis: GenomeAxis) -> str:
    """One sample's log2 ratios."""
    (traces, reach), total = genome_traces(calls, axis), axis.lengths.sum()
    edges = "".join(f"M{x:.0f} 0V{HEIGHT - BOTTOM}" for x in _x(axis.offsets / total))
    marks = [path(edges, BAND, 1)]
    for trace in traces:
        x, y = _x(trace.x / total), _y(trace.y / reach)
        if trace.mode == "markers":
            dots = "".join(map("M{:.0f} {:.0f}h0".format, x, y))
            marks.append(path(dots, trace.marker.color, 3, "round"))
        elif trace.mode == "lines":
            levels = "".join(map("M{:.0f} {:.0f}H{:.0f}".format, x[::3], y[::3], x[1::3]))
            marks.append(path(levels, trace.line.color, 1.5))
        else:
            form = f'<tspan fill="{trace.marker.color}">{GLYPHS[trace.marker.symbol]}</tspan>{{}}'
            marks += map(text, x - 6, y, map(form.format, trace.text), ["start"] * len(x))
    labels = [(middle / total, name, is_lower) for middle, name, is_lower in axis.labels()]
    return _with_axes(marks, labels, "log₂ coverage", reach, round(0.8 * reach, 2))


def feature_bars(z_scores: pd.Series, colour: str) -> go.Bar:
    """Of very many features, each bar is the furthest of its neighbours."""
    step = -(-len(z_scores) // MOST_POINTS)
    sizes = z_scores.abs().fillna(0)
    shown = z_scores[sizes.groupby(np.arange(len(sizes)) // step).idxmax()]
    heights = shown.clip(-MAX_Z_SHOWN, MAX_Z_SHOWN)
    return go.Bar(x=shown.index.astype(str), y=heights, marker_color=[colour] * len(shown))


def z_bars(bars: go.Bar) -> str:
    """Against the band of the controls."""
    count, reach, heights = len(bars.x), z_reach(bars.y), np.nan_to_num(bars.y)
    x, width = (np.arange(count) + 0.5) / count, 0.7 * (WIDTH - LEFT) / count
    band = _y(-Z_LIMIT / reach) - _y(Z_LIMIT / reach)
    marks = [path(f"M{LEFT} {_y(0):.0f}H{WIDTH}", BAND, band)]
    for at, end, colour in zip(_x(x), _y(heights / reach), bars.marker.color):
        marks.append(path(f"M{at:.1f} {_y(0):.0f}V{end:.0f}", colour, width))
    if bars.text is not None:
        marks += map(text, _x(x), _y(heights / reach + 0.1 * np.sign(heights)), bars.text)
    most = min(MOST_LABELS, 3 * MOST_LABELS // max(map(len, bars.x)) or 1)
    labels = [(at, name, False) for at, name in zip(x, bars.x)][:: -(-count // most)]
    return _with_axes(marks, labels, "z-score", reach, Z_LIMIT)


def path(steps: str, colour: str, width: float | np.ndarray, ends: str = "butt") -> str:
    return (
        f'<path d="{steps}" stroke="{colour}" stroke-width="{width:.1f}" stroke-linecap="{ends}" '
        'fill="none"/>'
    )


def text(x: float | np.ndarray, y: float | np.ndarray, markup: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" dy="4" text-anchor="{anchor}">{markup}</text>'


def _x(share: np.ndarray | float) -> np.ndarray:
    return LEFT + np.asarray(share) * (WIDTH - LEFT)


def _y(share: np.ndarray | float) -> np.ndarray:
    """From -1 at the bottom to 1 at the top. What lies beyond stays at the edge."""
    return (1 - 0.98 * np.clip(share, -1, 1)) * (HEIGHT - BOTTOM) / 2


def _with_axes(
    marks: list[str],
    labels: Iterable[tuple[float, str, bool]],
    title: str,
    reach: float,
    tick: float,
) -> str:
    texts = [
        text(_x(x), HEIGHT - 7 - LINE * (not is_lower), html.escape(name))
        for x, name, is_lower in labels
    ]
    texts += [text(LEFT - 20, _y(y / reach), f"{y:g}") for y in (-tick, 0, tick)]
    texts.append(f'<text transform="translate(12 {_y(0):.0f}) rotate(-90)">{title}</text>')
    return svg([path(f"M{LEFT} {_y(0):.0f}H{WIDTH}", NEUTRAL, 1), *marks, *texts], HEIGHT)


def svg(marks: list[str], height: float) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height:.0f}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="12" text-anchor="middle">'
        f"{''.join(marks)}</svg>"
    )
