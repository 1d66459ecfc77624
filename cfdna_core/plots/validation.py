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
from ..validation.ways import BRIDGED, OLD, OWN_CONTROLS, TITLES, UNCORRECTED
from .panels import (
    Panel,
    line,
    panelled,
    points,
    single,
)
from .theme import GAIN, GUIDE, INK, NEUTRAL, plain


def agreement(
    measure: str, pairs: pd.DataFrame, figures: Mapping[str, float], colour: str
) -> go.Figure:
    """Bland-Altman's plot beside Passing and Bablok's. `figures` holds the lines of both."""
    near, name = within_range(measure, pairs), MEASURES[measure]
    marker = {"color": colour, "size": 8 if len(pairs) < 100 else 4, "opacity": 0.7}
    mean, ends = (near["old"] + near["new"]) / 2, np.array([pairs["old"].min(), pairs["old"].max()])
    differences = [points(mean, near["new"] - near["old"], marker)]
    span = [mean.min(), mean.max()]
    if np.isfinite(bias := figures[f"{measure}_bias"]):
        lower, upper = figures[f"{measure}_lower"], figures[f"{measure}_upper"]
        x, y = [*span, None, *span], [lower, lower, None, upper, upper]
        differences += [
            line(span, [bias, bias], "Mean difference", {"color": INK}),
            line(x, y, "Limits of agreement", {"color": INK, "dash": "dot"}),
        ]
    regression = [points(pairs["old"], pairs["new"], marker), line(ends, ends, "Equal", GUIDE)]
    if np.isfinite(slope := figures[f"{measure}_slope"]):
        fitted = figures[f"{measure}_intercept"] + (1 + slope) * ends
        regression.append(line(ends, fitted, "Passing-Bablok", {"color": GAIN}))
    panels = [
        Panel("", differences, f"{name}, mean of both", "New less old"),
        Panel("", regression, f"{name}, old protocol", "New protocol"),
    ]
    figure = panelled(panels, height=370)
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
        traces.append(line(curve["fraction"], curve["sensitivity"], TITLES[option], looks[option]))
        traces.append(points(curve["fraction"], curve["found"], marker))
    traces.append(line(steps[[0, -1]], [SENSITIVITY] * 2, f"{SENSITIVITY:.0%} found", GUIDE))
    figure = single(traces, curves["amount"].iloc[0].capitalize(), "Sensitivity", 380)
    figure.update_xaxes(
        type="log", tickvals=steps, ticktext=[f"{100 * step:.3g}%" for step in steps]
    )
    return figure.update_yaxes(tickformat=".0%", range=[-0.03, 1.03])


def learning(curve: pd.DataFrame, colour: str) -> go.Figure:
    look = {"x": curve["count"], "mode": "lines+markers", "line": {"color": colour}}
    panels = [
        Panel("", [go.Scatter(y=curve["error"], **look)], y="Error of z-scores"),
        Panel("", [go.Scatter(y=curve["sensitivity"], **look)], y="Sensitivity"),
    ]
    figure = panelled(panels, f"{curve['unit'].iloc[0].capitalize()}s learned from", height=310)
    figure.update_xaxes(type="log", tickvals=curve["count"].tolist(), minorloglabels="complete")
    if curve["sensitivity"].isna().all():
        middle = {"xref": "x2 domain", "yref": "y2 domain", "x": 0.5, "y": 0.5}
        figure.add_annotation(text="No detection limit<br>was reached", showarrow=False, **middle)
    return figure.update_layout(
        yaxis={"range": [0, 1.15 * curve["error"].max()]},
        yaxis2={"tickformat": ".0%", "range": [0, 1.05]},
    )


def control_chart(runs: pd.DataFrame, colour: str) -> go.Figure:
    names = [plain(run) for run in runs.index]
    looks = [{"color": colour}, {"color": INK, "dash": "dot"}]
    traces = [
        go.Scatter(
            x=names, y=runs[name], mode="lines+markers", line=look, marker_size=10, name=title
        )
        for (name, title), look in zip(drift.MEASURES.items(), looks)
        if runs[name].notna().any()
    ]
    figure = single(traces, "Run", "SDs from the validation", 380).update_xaxes(type="category")
    for sds, look in ((drift.WARNING_SDS, GUIDE), (drift.ACTION_SDS, {"color": GAIN, "width": 1})):
        for side in (-1, 1):
            figure.add_hline(side * sds, line=look, exclude_empty_subplots=False)
    reach = 1.15 * max(drift.ACTION_SDS, runs[list(drift.MEASURES)].abs().max(axis=None))
    return figure.update_yaxes(range=[-reach, reach], zeroline=True)
