"""The look that every figure shares, and the one place where users' text is made safe for it."""

from __future__ import annotations

import html
from collections.abc import Iterable

import plotly.graph_objects as go

# Okabe and Ito's colour-blind-safe palette, then Paul Tol's muted one.
OKABE_ITO = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
TOL_MUTED = ("#332288", "#999933", "#882255", "#44AA99", "#DDCC77")
PALETTE = OKABE_ITO + TOL_MUTED
GAIN, LOSS, NEUTRAL, BAND = "#D55E00", "#0072B2", "#8C939D", "rgba(140, 147, 157, 0.25)"
INK = "#333333"
DIVERGING = [[0, LOSS], [0.5, "#F4F4F4"], [1, GAIN]]
STAGES = {"before": "Before correction", "after": "After correction", "only": "Result"}

CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "responsive": True,
    "toImageButtonOptions": {"format": "svg"},
}

Colours = dict[str, str]


def colours_for(names: Iterable[str]) -> Colours:
    """One colour per name, by position. Pass the study's domains to get their fixed colours."""
    return {name: PALETTE[position % len(PALETTE)] for position, name in enumerate(names)}


def plain(text: object) -> str:
    """Users' text for a legend, title, tick or hover label, which would otherwise render HTML."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red}, {green}, {blue}, {opacity})"


def styled(figure: go.Figure, x: str = "", y: str = "", height: int = 420) -> go.Figure:
    """Apply the shared look. `x` titles every x axis, and `y` the first column's y axes."""
    figure.update_layout(
        template="simple_white",
        height=height,
        font={"family": "Source Sans Pro, Source Sans, Helvetica, Arial, sans-serif", "size": 15},
        margin={"l": 70, "r": 20, "t": 70, "b": 60},
        legend={"orientation": "h", "yref": "container", "y": 1, "yanchor": "top", "x": 0},
        hoverlabel={"namelength": -1},
    )
    if x:
        figure.update_xaxes(title_text=x)
    if y:
        figure.update_yaxes(title_text=y, selector=lambda axis: _starts_at_left(figure, axis))
    return figure


def _starts_at_left(figure: go.Figure, y_axis: go.layout.YAxis) -> bool:
    x_axis = figure.layout["xaxis" + (y_axis.anchor or "x").removeprefix("x")]
    return not x_axis.domain or x_axis.domain[0] == 0
