"""Figures of scores: the methods compared, and the training loss."""

from __future__ import annotations

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from .theme import BAND, INK, NEUTRAL, PALETTE, Colours, plain, styled

SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "pentagon")


def comparison(table: pd.DataFrame) -> go.Figure:
    """Bias removed against signal kept, with standard errors."""
    figure = go.Figure()
    for number, (method, row) in enumerate(table.iterrows()):
        marker = {
            "color": PALETTE[(number + 2) % len(PALETTE)],
            "symbol": SYMBOLS[number % len(SYMBOLS)],
            "size": 13,
        }
        if method == "auto":
            marker = {"color": INK, "symbol": "circle-open", "size": 26, "line": {"width": 2}}
        x, y = (
            {"array": [row.get(f"{name}_se")], "thickness": 1, "width": 0}
            for name in ("bias_removed", "signal_kept")
        )
        figure.add_scatter(
            x=[row.get("bias_removed")],
            y=[row["signal_kept"]],
            error_x=x,
            error_y=y,
            mode="markers",
            marker=marker,
            name=str(method),
            text=[plain(row["verdict"])],
        )
    figure.add_hrect(0.9, 1.1, fillcolor=BAND, opacity=0.6, line_width=0, layer="below")
    figure.add_annotation(x=1, y=1, text="ideal", ax=28, ay=-28, arrowcolor=NEUTRAL)
    styled(figure, "Offset between the domains removed", "Planted change kept", 480)
    # With white above and below it, the band reads as one.
    return figure.update_xaxes(tickformat=".0%").update_yaxes(
        tickformat=".0%", autorangeoptions_include=[0.85, 1.12]
    )


def losses(by_domain: dict[str, pd.DataFrame], colours: Colours) -> go.Figure:
    """A panel per term of the loss, and a line per domain."""
    terms = list(next(iter(by_domain.values())).columns)
    figure = make_subplots(1, len(terms), subplot_titles=terms)
    for domain, table in by_domain.items():
        for column, term in enumerate(terms, 1):
            line = {"color": colours.get(domain, INK)}
            figure.add_scatter(
                y=table[term],
                mode="lines",
                line=line,
                name=plain(domain),
                showlegend=column == 1,
                row=1,
                col=column,
            )
    return styled(figure.update_yaxes(exponentformat="power"), "Step", "Loss", 360)
