"""The look that every figure shares, and the one place where users' text is made safe for it."""

from __future__ import annotations

import colorsys
import html
import textwrap
from collections.abc import Iterable
from typing import Any

import plotly.graph_objects as go

# Okabe and Ito's colour-blind-safe palette, then Paul Tol's muted one.
OKABE_ITO = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
TOL_MUTED = ("#332288", "#999933", "#882255", "#44AA99", "#DDCC77")
PALETTE = OKABE_ITO + TOL_MUTED
GAIN, LOSS, NEUTRAL, BAND = "#D55E00", "#0072B2", "#8C939D", "rgba(140, 147, 157, 0.25)"
INK, VEIL = "#333333", "rgba(255, 255, 255, 0.75)"  # text, and its ground where lines may cross it
DIVERGING = [[0, LOSS], [0.5, "#F4F4F4"], [1, GAIN]]
STAGES = {"before": "Before correction", "after": "After correction", "only": "Result"}

CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "responsive": True,
    "modeBarButtonsToRemove": ["select2d", "lasso2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
    "toImageButtonOptions": {"format": "svg"},
}

GOLDEN_TURN = 0.382  # of the colour wheel: however many steps are taken, the hues stay spread out

# In pixels. The toolbar has the top edge to itself, and the legend the bottom edge.
TOOLBAR, TITLE_LINE, LEGEND_LINE = 32, 22, 20
NARROWEST_PLOT = 600  # on a screen 768 wide, between the margins
LEGEND_LETTER, LEGEND_SWATCH = 7, 45
MOST_LEGEND_LINES = 12  # a longer legend scrolls

_AXIS = {
    "automargin": True,
    "showgrid": False,
    "showline": True,
    "linecolor": INK,
    "ticks": "outside",
    "tickfont": {"size": 13},
    "title": {"standoff": 8, "font": {"size": 15}},
    "zeroline": False,
}
# One of plotly's own would be checked for every type of trace, in every figure.
TEMPLATE = {"layout": {"xaxis": _AXIS, "yaxis": _AXIS, "hovermode": "closest"}}

Colours = dict[str, str]


def colour_at(position: int) -> str:
    """The palette, and after it ever new hues, dark and light in turn."""
    if position < len(PALETTE):
        return PALETTE[position]
    shares = colorsys.hls_to_rgb(position * GOLDEN_TURN % 1, (0.35, 0.62)[position % 2], 0.85)
    return "#" + bytes(round(255 * share) for share in shares).hex()


def colours_for(names: Iterable[str]) -> Colours:
    """One colour per name, by position. Pass the study's domains to get their fixed colours."""
    return {name: colour_at(position) for position, name in enumerate(names)}


def plain(text: object) -> str:
    """Users' text for a legend, title, tick or hover label, which would otherwise render HTML."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;")


def wrapped(text: object, letters: int) -> str:
    """`plain`, on lines of about this many letters. Words stay whole, so that a coded report still
    finds an id in a name."""
    lines = textwrap.wrap(str(text), letters, break_long_words=False, break_on_hyphens=False)
    return "<br>".join(map(plain, lines))


def legend_key(name: str, **marker: Any) -> go.Scatter:
    """A legend entry without points of its own."""
    return go.Scatter(x=[None], y=[None], mode="markers", marker={"size": 10} | marker, name=name)


def colour_bar(title: str) -> dict[str, Any]:
    heading = {"text": title, "side": "right", "font": {"size": 14}}
    return {"title": heading, "thickness": 12, "outlinewidth": 0, "tickfont": {"size": 13}}


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red}, {green}, {blue}, {opacity})"


def styled(figure: go.Figure, x: str = "", y: str = "", height: int = 420) -> go.Figure:
    """Apply the shared look, once the traces are in. `x` titles every x axis, and `y` the first
    column's y axes. A legend of several lines adds to the `height`."""
    titles = [note.text for note in figure.layout.annotations if note.yref == "paper"]
    title_lines = max((title.count("<br>") + 1 for title in titles), default=0)
    entries = [trace for trace in figure.data if trace.name and trace.showlegend is not False]
    for trace in entries:  # groups flow like words; single entries all get the longest one's width
        trace.legendgroup = trace.legendgroup or trace.name
    figure.layout.template = TEMPLATE
    figure.update_layout(
        height=height + LEGEND_LINE * (_legend_lines([trace.name for trace in entries]) - 1),
        paper_bgcolor="white",
        plot_bgcolor="white",
        font={
            "family": "Source Sans Pro, Source Sans, Helvetica, Arial, sans-serif",
            "size": 15,
            "color": INK,
        },
        margin={"l": 70, "r": 20, "t": TOOLBAR + TITLE_LINE * title_lines, "b": 30},
        legend={
            "orientation": "h",
            "yref": "container",
            "y": 0,
            "yanchor": "bottom",
            "x": 0,
            "font": {"size": 14},
            "tracegroupgap": 0,
            "traceorder": "grouped",
            "maxheight": LEGEND_LINE * (MOST_LEGEND_LINES + 1),
        },
        hoverlabel={"namelength": -1},
    )
    if x:
        figure.update_xaxes(title_text=x)
    if y:
        figure.update_yaxes(title_text=y, selector=lambda axis: _starts_at_left(figure, axis))
    return figure


def _legend_lines(names: list[str]) -> int:
    """On the narrowest screen."""
    lines, used = 1, 0
    for width in (LEGEND_SWATCH + LEGEND_LETTER * len(name) for name in names):
        if used and used + width > NARROWEST_PLOT:
            lines, used = lines + 1, 0
        used += width
    return min(lines, MOST_LEGEND_LINES)


def _starts_at_left(figure: go.Figure, y_axis: go.layout.YAxis) -> bool:
    x_axis = figure.layout["xaxis" + (y_axis.anchor or "x").removeprefix("x")]
    return not x_axis.domain or x_axis.domain[0] == 0
