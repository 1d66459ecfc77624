"""The look that every figure shares, and the one place where users' text is made safe for it."""

from __future__ import annotations

import colorsys
import html
import textwrap
from collections.abc import Iterable
from typing import Any

# Okabe and Ito's colour-blind-safe palette, then Paul Tol's muted one.
OKABE_ITO = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
TOL_MUTED = ("#332288", "#999933", "#882255", "#44AA99", "#DDCC77")
PALETTE = OKABE_ITO + TOL_MUTED
GAIN, LOSS, NEUTRAL, BAND = "#D55E00", "#0072B2", "#8C939D", "rgba(140, 147, 157, 0.25)"
INK, VEIL = "#333333", "rgba(255, 255, 255, 0.75)"  # text, and its ground where lines may cross it
DIVERGING = [[0, LOSS], [0.5, "#F4F4F4"], [1, GAIN]]
STAGES = {"before": "Before correction", "after": "After correction", "only": "Result"}
GUIDE = {"color": NEUTRAL, "dash": "dash", "width": 1}  # a line to compare the data with
SHADE = {"fillcolor": BAND, "line_width": 0, "layer": "below"}  # a range to compare them with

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
TEMPLATE = {
    "layout": {
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "hovermode": "closest",
        "hoverlabel": {"namelength": -1},
        "showlegend": True,
        "legend": {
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
        "margin": {"l": 70, "r": 20, "b": 30},
    }
}
# Streamlit would put its own font and backgrounds over a template's.
PAGE = {
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "font": {
        "family": "Source Sans Pro, Source Sans, Helvetica, Arial, sans-serif",
        "size": 15,
        "color": INK,
    },
}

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


def stage_title(stage: str) -> str:
    return STAGES.get(stage, plain(stage))


def with_notes(title: str, *notes: str) -> str:
    """An axis's title, and in brackets the notes that are not empty."""
    said = "; ".join(filter(None, notes))
    return f"{title} ({said})" if said else title


def thinned(shown: int, count: int, noun: str = "sample") -> str:
    """A note, if some are left out."""
    return f"{shown:,} of {count:,} {noun}s shown" if shown < count else ""


def colour_bar(title: str) -> dict[str, Any]:
    heading = {"text": title, "side": "right", "font": {"size": 14}}
    return {"title": heading, "thickness": 12, "outlinewidth": 0, "tickfont": {"size": 13}}


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red}, {green}, {blue}, {opacity})"
