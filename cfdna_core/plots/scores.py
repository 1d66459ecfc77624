"""Figures of scores: the methods compared, and the training loss."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from .panels import (
    Panel,
    line,
    panelled,
    points,
    single,
)
from .theme import INK, NEUTRAL, PALETTE, SHADE, Colours, plain

SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "pentagon")


def comparison(table: pd.DataFrame, titles: dict[str, str]) -> go.Figure:
    """Bias removed against signal kept, with their intervals. `titles` is by method."""
    traces = []
    for number, (method, row) in enumerate(table.iterrows()):
        marker = {
            "color": PALETTE[(number + 2) % len(PALETTE)],
            "symbol": SYMBOLS[number % len(SYMBOLS)],
            "size": 13,
        }
        if method == "auto":
            marker = {"color": INK, "symbol": "circle-open", "size": 26, "line": {"width": 2}}
        traces.append(
            points(
                [row.get("bias_removed")],
                [row["signal_kept"]],
                marker,
                error_x=_interval(row, "bias_removed"),
                error_y=_interval(row, "signal_kept"),
                name=str(method),
                text=[plain(row["verdict"])],
            )
        )
    figure = single(traces, "Offset between the domains removed", "Planted change kept", 480)
    figure.for_each_trace(lambda trace: trace.update(name=titles[trace.name]))
    figure.add_hrect(0.9, 1.1, opacity=0.6, **SHADE)
    figure.add_annotation(x=1, y=1, text="ideal", ax=28, ay=-28, arrowcolor=NEUTRAL)
    # With white above and below it, the band reads as one.
    return figure.update_xaxes(tickformat=".0%").update_yaxes(
        tickformat=".0%", autorangeoptions_include=[0.85, 1.12]
    )


def _interval(row: pd.Series, name: str) -> dict[str, Any]:
    low, value, high = (row.get(name + part, np.nan) for part in ("_low", "", "_high"))
    return {"array": [high - value], "arrayminus": [value - low], "thickness": 1, "width": 0}


def losses(by_domain: dict[str, pd.DataFrame], colours: Colours) -> go.Figure:
    """A panel per term of the loss, and a line per domain."""
    panels = []
    for term in next(iter(by_domain.values())):
        lines = [
            line(None, table[term], plain(domain), {"color": colours.get(domain, INK)})
            for domain, table in by_domain.items()
        ]
        panels.append(Panel(term, lines))
    return panelled(panels, "Step", "Loss", 100, 260).update_yaxes(exponentformat="power")
