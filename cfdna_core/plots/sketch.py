"""Small static SVG figures for patients' pages. A browser draws and prints a thousand of these at
once, where plotly would take a third of a second for each."""

from __future__ import annotations

import html
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..scoring.copy_number.calls import CopyNumber
from ..scoring.copy_number.regions import Z_LIMIT
from .genome import CALL_COLOURS, MAX_Z_SHOWN, GenomeAxis, GenomePoints
from .theme import BAND, GAIN, LOSS, NEUTRAL

WIDTH, HEIGHT, LEFT, BOTTOM = 940, 250, 60, 30
LINE = 13  # of text
MOST_POINTS = 900  # one for each pixel
MOST_LABELS = 30  # along the axis, if each is short


def genome(calls: CopyNumber, axis: GenomeAxis) -> str:
    """One sample's log2 ratios."""
    bins, total = GenomePoints(calls, axis), axis.lengths.sum()
    x, y = _x(axis.x / total), _y(bins.ratios / bins.reach)
    marks = [
        f'<path d="M{_x(edge):.0f} 0V{HEIGHT - BOTTOM}" stroke="{BAND}"/>'
        for edge in axis.offsets / total
    ]
    for call, shown in bins.by_call.items():
        dots = "".join(f"M{a:.0f} {b:.0f}h0" for a, b in zip(x[shown], y[shown]))
        marks.append(
            f'<path d="{dots}" stroke="{CALL_COLOURS[call]}" stroke-width="3" '
            'stroke-linecap="round"/>'
        )
    labels = [(middle / total, name, is_lower) for middle, name, is_lower in axis.labels()]
    return _svg(marks, labels, "Coverage (log₂ ratio)", bins.reach, round(0.8 * bins.reach, 2))


def z_bars(scores: pd.Series) -> str:
    """One sample's z-scores, against the band of the controls. Of very many, each bar is the
    furthest of its neighbours."""
    values = np.nan_to_num(scores.to_numpy(float))
    step = -(-len(values) // MOST_POINTS)
    groups = np.pad(values, (0, -len(values) % step)).reshape(-1, step)
    values = groups[np.arange(len(groups)), np.abs(groups).argmax(axis=1)]
    reach = np.clip(1.1 * np.abs(values).max(), 2 * Z_LIMIT, MAX_Z_SHOWN)
    x, width = (np.arange(len(values)) + 0.5) / len(values), 0.7 * (WIDTH - LEFT) / len(values)
    top, bottom = _y(np.array([Z_LIMIT, -Z_LIMIT]) / reach)
    marks = [f'<path d="M{LEFT} {top:.0f}H{WIDTH}V{bottom:.0f}H{LEFT}" fill="{BAND}"/>']
    sides = {GAIN: values > Z_LIMIT, LOSS: values < -Z_LIMIT, NEUTRAL: np.abs(values) <= Z_LIMIT}
    for colour, shown in sides.items():
        ends = zip(_x(x[shown]), _y(values[shown] / reach))
        bars = "".join(f"M{a:.1f} {_y(0):.0f}V{b:.0f}" for a, b in ends)
        marks.append(f'<path d="{bars}" stroke="{colour}" stroke-width="{width:.1f}"/>')
    names = scores.index[::step].astype(str)
    most = min(MOST_LABELS, 3 * MOST_LABELS // names.str.len().max() or 1)
    labels = [(at, name, False) for at, name in zip(x, names)][:: -(-len(names) // most)]
    return _svg(marks, labels, "z-score", reach, Z_LIMIT)


def _x(share: np.ndarray | float) -> np.ndarray:
    return LEFT + np.asarray(share) * (WIDTH - LEFT)


def _y(share: np.ndarray | float) -> np.ndarray:
    """From -1 at the bottom to 1 at the top. What lies beyond stays at the edge."""
    return (1 - 0.98 * np.clip(share, -1, 1)) * (HEIGHT - BOTTOM) / 2


def _svg(
    marks: list[str],
    labels: Iterable[tuple[float, str, bool]],
    title: str,
    reach: float,
    tick: float,
) -> str:
    texts = [
        f'<text x="{_x(x):.0f}" y="{HEIGHT - 3 - (0 if is_lower else LINE)}">'
        f"{html.escape(name)}</text>"
        for x, name, is_lower in labels
    ]
    texts += [
        f'<text x="{LEFT - 20}" y="{_y(y / reach) + 4:.0f}">{y:g}</text>' for y in (-tick, 0, tick)
    ]
    texts.append(f'<text transform="translate(12 {_y(0):.0f}) rotate(-90)">{title}</text>')
    return (
        f'<svg width="{WIDTH}" height="{HEIGHT}" font-size="12" text-anchor="middle">'
        f'<path d="M{LEFT} {_y(0):.0f}H{WIDTH}" stroke="{NEUTRAL}"/>{"".join(marks + texts)}</svg>'
    )
