"""Figures of a validation, and of the runs after it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..scoring import drift
from ..validation.agreement import MEASURES, within_range
from ..validation.dilution import SENSITIVITY
from ..validation.options import BRIDGED, OLD, OWN_CONTROLS, TITLES, UNCORRECTED
from .theme import GAIN, INK, NEUTRAL, plain, styled

GUIDE = {"color": NEUTRAL, "dash": "dash", "width": 1}
HALVES = {
    "xaxis": {"domain": [0, 0.43]},
    "xaxis2": {"domain": [0.57, 1]},
    "yaxis2": {"anchor": "x2"},
}


def agreement(
    measure: str, pairs: pd.DataFrame, figures: Mapping[str, float], colour: str
) -> go.Figure:
    """Bland-Altman's plot beside Passing and Bablok's. `figures` holds the lines of both."""
    near, name = within_range(measure, pairs), MEASURES[measure]
    marker = {"color": colour, "size": 8 if len(pairs) < 100 else 4, "opacity": 0.7}
    mean, ends = (near["old"] + near["new"]) / 2, np.array([pairs["old"].min(), pairs["old"].max()])
    traces = [
        go.Scatter(
            x=mean, y=near["new"] - near["old"], mode="markers", marker=marker, showlegend=False
        ),
        go.Scatter(
            x=pairs["old"],
            y=pairs["new"],
            mode="markers",
            marker=marker,
            showlegend=False,
            xaxis="x2",
            yaxis="y2",
        ),
        _line(ends, ends, "Equal", GUIDE, xaxis="x2", yaxis="y2"),
    ]
    span = [mean.min(), mean.max()]
    if np.isfinite(bias := figures[f"{measure}_bias"]):
        limits = [*[figures[f"{measure}_lower"]] * 2, None, *[figures[f"{measure}_upper"]] * 2]
        traces.append(_line(span, [bias, bias], "Mean difference", {"color": INK}))
        traces.append(
            _line(
                [*span, None, *span], limits, "Limits of agreement", {"color": INK, "dash": "dot"}
            )
        )
    if np.isfinite(slope := figures[f"{measure}_slope"]):
        fitted = figures[f"{measure}_intercept"] + (1 + slope) * ends
        traces.append(
            _line(ends, fitted, "Passing-Bablok", {"color": GAIN}, xaxis="x2", yaxis="y2")
        )
    figure = styled(go.Figure(traces, HALVES), height=370)
    figure.update_layout(
        xaxis_title=f"{name}, mean of both",
        yaxis_title="New less old",
        xaxis2_title=f"{name}, old protocol",
        yaxis2_title="New protocol",
    )
    if measure == "tumour_fraction":
        figure.update_xaxes(tickformat="~%").update_yaxes(tickformat="~%")
    return figure


def dilution(curves: pd.DataFrame, old_colour: str, colour: str) -> go.Figure:
    """Points are the mixtures found, and lines the sensitivity that their scores imply."""
    looks: dict[str, dict[str, Any]] = {
        OLD: {"color": old_colour},
        UNCORRECTED: {"color": NEUTRAL, "dash": "dot"},
        OWN_CONTROLS: {"color": INK, "dash": "dash", "width": 1.5},
        BRIDGED: {"color": colour, "width": 3},
    }
    traces, steps = [], curves["fraction"].unique()
    for option, curve in curves.groupby("option", sort=False):
        marker = {"color": looks[option]["color"], "size": 7}
        traces.append(_line(curve["fraction"], curve["sensitivity"], TITLES[option], looks[option]))
        traces.append(
            go.Scatter(
                x=curve["fraction"],
                y=curve["found"],
                mode="markers",
                marker=marker,
                showlegend=False,
            )
        )
    traces.append(_line(steps[[0, -1]], [SENSITIVITY] * 2, f"{SENSITIVITY:.0%} found", GUIDE))
    figure = styled(go.Figure(traces), curves["amount"].iloc[0].capitalize(), "Sensitivity", 380)
    figure.update_xaxes(
        type="log", tickvals=steps, ticktext=[f"{100 * step:.3g}%" for step in steps]
    )
    return figure.update_yaxes(tickformat=".0%", range=[-0.03, 1.03])


def learning(curve: pd.DataFrame, colour: str) -> go.Figure:
    look: dict[str, Any] = {
        "x": curve["count"],
        "mode": "lines+markers",
        "line": {"color": colour},
        "showlegend": False,
    }
    traces = [
        go.Scatter(y=curve["error"], **look),
        go.Scatter(y=curve["sensitivity"], xaxis="x2", yaxis="y2", **look),
    ]
    figure = styled(
        go.Figure(traces, HALVES), f"{curve['unit'].iloc[0].capitalize()}s learned from", height=310
    )
    figure.update_xaxes(type="log", tickvals=curve["count"].tolist(), minorloglabels="complete")
    if curve["sensitivity"].isna().all():
        middle = {"xref": "x2 domain", "yref": "y2 domain", "x": 0.5, "y": 0.5}
        figure.add_annotation(text="No detection limit<br>was reached", showarrow=False, **middle)
    return figure.update_layout(
        yaxis={"title": "Error of z-scores", "range": [0, 1.15 * curve["error"].max()]},
        yaxis2={"title": "Sensitivity", "tickformat": ".0%", "range": [0, 1.05]},
    )


def control_chart(runs: pd.DataFrame, colour: str) -> go.Figure:
    names = [plain(run) for run in runs.index]
    looks = [{"color": colour}, {"color": INK, "dash": "dot"}]
    figure = go.Figure(
        [
            go.Scatter(
                x=names,
                y=runs[name],
                mode="lines+markers",
                line=look,
                marker_size=10,
                name=title,
                showlegend=True,
            )
            for (name, title), look in zip(drift.MEASURES.items(), looks)
            if runs[name].notna().any()
        ]
    )
    for sds, line in ((drift.WARNING_SDS, GUIDE), (drift.ACTION_SDS, {"color": GAIN, "width": 1})):
        for side in (-1, 1):
            figure.add_hline(side * sds, line=line, opacity=1)
    reach = 1.15 * max(runs[list(drift.MEASURES)].abs().max(axis=None), drift.ACTION_SDS)
    styled(figure, "Run", "SDs from the validation", 380).update_xaxes(type="category")
    return figure.update_yaxes(range=[-reach, reach], zeroline=True)


def _line(x: Any, y: Any, name: str, line: Mapping[str, Any], **axes: str) -> go.Scatter:
    return go.Scatter(x=x, y=y, mode="lines", name=name, line=line, **axes)
