"""Figures of scores: the methods compared, the training loss, and QC by run."""

from __future__ import annotations

import math

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from .theme import BAND, GAIN, INK, NEUTRAL, PALETTE, Colours, plain, styled

SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "pentagon")
MOST_QC_POINTS = 3000  # more would slow the browser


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
    return figure.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")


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


def drift(qc: pd.DataFrame, colour: str) -> go.Figure:
    """QC measures by run, or by sample where the sheet names no runs."""
    by_run = "run" in qc and (qc["run"] != "").any()
    step = math.ceil(len(qc) / MOST_QC_POINTS)
    qc = qc.iloc[::step]
    order = (
        qc["run"].replace("", "unknown") if by_run else pd.Series(qc.index.astype(str), qc.index)
    )
    measures = {
        "distance": "Distance from the domain",
        "toward_other_domain": "Toward another domain",
    }
    measures = {name: title for name, title in measures.items() if qc[name].notna().any()}
    figure, x = make_subplots(len(measures), 1, shared_xaxes=True), order.map(plain)
    for row, (name, title) in enumerate(measures.items(), 1):
        for passed, label, shade, symbol in (
            (True, "Passed", colour, "circle"),
            (False, "Flagged", GAIN, "x"),
        ):
            chosen = (qc["passed"] == passed).to_numpy()
            figure.add_scatter(
                x=x[chosen],
                y=qc[name][chosen],
                text=[plain(i) for i in qc.index[chosen]],
                mode="markers",
                name=label,
                marker={"color": shade, "size": 9, "symbol": symbol, "opacity": 0.8},
                showlegend=row == 1,
                row=row,
                col=1,
            )
        if by_run:
            medians = qc[name].groupby(x).median()
            line = {"color": INK, "width": 1.5}
            figure.add_scatter(
                x=medians.index,
                y=medians,
                mode="lines",
                line=line,
                name="Median",
                showlegend=row == 1,
                row=row,
                col=1,
            )
        figure.update_yaxes(title_text=title, title_font_size=14, row=row)
        limit = qc["distance_limit"].iloc[0] if name == "distance" else 0.5
        figure.add_hline(
            limit, line={"color": NEUTRAL, "dash": "dash", "width": 1}, opacity=1, row=row, col=1
        )
    categories = sorted(set(x)) if by_run else list(x)
    figure.update_xaxes(type="category", categoryorder="array", categoryarray=categories)
    subset = f" (one sample in {step} shown)" if step > 1 else ""
    figure.update_xaxes(title_text=("Run" if by_run else "Sample") + subset, selector=-1)
    return styled(figure, height=170 + 200 * len(measures))
