"""Every figure is a list of panels: one, or one for each stage, domain or classifier.

A figure's function says what each panel holds. The layout, the titles and the legend are made here.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from .theme import (
    BAND,
    GUIDE,
    LEGEND_LINE,
    MOST_LEGEND_LINES,
    PAGE,
    TEMPLATE,
    TITLE_LINE,
    TOOLBAR,
    VEIL,
)

PANELS_PER_ROW = 3  # more would leave no room for their titles
# Between panels, as shares of the figure. A wide gap has room for an axis's ticks and title.
NARROW_GAP, WIDE_GAP = 0.08, 0.13
STACKED_GAP, GAPS_OF_A_GRID = 0.12, 0.45
NARROWEST_PLOT = 600  # pixels on a screen 768 wide, between the margins
LEGEND_LETTER, LEGEND_SWATCH = 7, 45


class Panel(NamedTuple):
    """`x` and `y` title its axes, where they differ from the other panels'."""

    title: str
    traces: list[Any]
    x: str = ""
    y: str = ""
    notes: Sequence[dict[str, Any]] = ()


def panelled(
    panels: Sequence[Panel],
    x: str = "",
    y: str = "",
    height: int = 420,
    row_height: int = 0,
    stacked: bool = False,
    shared_y: bool = False,
) -> go.Figure:
    """The panels side by side, in as many rows as they need; or `stacked` over one x axis.

    `y` titles the first panel of each row. Each row adds `row_height` to the `height`, and a legend
    of several lines adds some too. Traces of one name share an entry in the legend.
    """
    columns = 1 if stacked else columns_for(len(panels))
    rows = math.ceil(len(panels) / columns) or 1
    figure = make_subplots(
        rows,
        columns,
        subplot_titles=[panel.title for panel in panels],
        shared_xaxes=stacked,
        shared_yaxes=shared_y,
        horizontal_spacing=NARROW_GAP if shared_y else WIDE_GAP,
        vertical_spacing=STACKED_GAP if stacked else GAPS_OF_A_GRID / rows,
    )
    # Even an empty title would take room.
    figure.update_xaxes(title_text=x or None, row=rows if stacked else None)
    figure.update_yaxes(title_text=y or None, col=1).update_yaxes(matches="y" if shared_y else None)
    for number, panel in enumerate(panels):
        row, column = number // columns + 1, number % columns + 1
        figure.add_traces(panel.traces, row, column)
        for note in panel.notes:
            figure.add_annotation(note, showarrow=False, bgcolor=VEIL, row=row, col=column)
        if panel.x:
            figure.update_xaxes(title_text=panel.x, row=row, col=column)
        if panel.y:
            figure.update_yaxes(title_text=panel.y, row=row, col=column)
    title_lines = max((p.title.count("<br>") + 1 for p in panels if p.title), default=0)
    figure.layout.template = TEMPLATE
    return figure.update_layout(
        PAGE,
        height=height + row_height * rows + LEGEND_LINE * (_legend_lines(_fill_legend(figure)) - 1),
        margin_t=TOOLBAR + TITLE_LINE * title_lines,
    )


def single(traces: list[Any], x: str = "", y: str = "", height: int = 420) -> go.Figure:
    """A figure of one panel."""
    return panelled([Panel("", traces)], x, y, height)


def columns_for(panels: int) -> int:
    """Four panels make a square."""
    return 2 if panels == 4 else min(panels, PANELS_PER_ROW) or 1


def _fill_legend(figure: go.Figure) -> list[str]:
    """Give the first trace of each name an entry, unless it decides that itself. Returns them."""
    entries: list[str] = []
    for trace in figure.data:
        if trace.showlegend is None:
            trace.showlegend = bool(trace.name) and trace.name not in entries
        if trace.showlegend:
            entries.append(trace.name)
        # Groups flow like words; single entries would all get the longest one's width.
        trace.legendgroup = trace.name
    return entries


def _legend_lines(names: list[str]) -> int:
    """On the narrowest screen."""
    lines, used = 1, 0
    for width in (LEGEND_SWATCH + LEGEND_LETTER * len(name) for name in names):
        if used and used + width > NARROWEST_PLOT:
            lines, used = lines + 1, 0
        used += width
    return min(lines, MOST_LEGEND_LINES)


def line(x: Any, y: Any, name: str | None, look: dict[str, Any], **style: Any) -> go.Scatter:
    return go.Scatter(x=x, y=y, mode="lines", name=name, line=look, **style)


def points(x: Any, y: Any, marker: dict[str, Any], **style: Any) -> go.Scatter:
    return go.Scatter(x=x, y=y, mode="markers", marker=marker, **style)


def with_gaps(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """One coordinate of a line in separate pieces."""
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()


def diagonal(end: float = 1) -> go.Scatter:
    return line([0, end], [0, end], None, GUIDE, hoverinfo="skip")


def grey_area(x: Any, y: Any, name: str) -> go.Scatter:
    """What lies within this outline."""
    return line(x, y, name, {"width": 0}, fill="toself", fillcolor=BAND, hoverinfo="skip")


def legend_key(name: str, **marker: Any) -> go.Scatter:
    """A legend entry without points of its own."""
    return points([None], [None], {"size": 10} | marker, name=name, showlegend=True)
