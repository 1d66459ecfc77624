"""Figures of cancer detection."""

from __future__ import annotations

import math
from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ..errors import InputError, listing
from ..evaluation.detection.trials import CORRECTED, REWEIGHTED, UNCORRECTED, Detection
from ..numerics.roc import SPECIFICITY
from .theme import NEUTRAL, TITLE_LINE, VEIL, Colours, plain, styled, wrapped

# Line styles and not the palette, whose colours stand for domains.
LINES = {
    UNCORRECTED: {"color": "#737B86", "width": 3},
    CORRECTED: {"color": "#111111", "width": 3},
    REWEIGHTED: {"color": "#882255", "width": 2, "dash": "dash"},
}
SHARES = {"range": [-0.02, 1.02], "tickformat": ".0%", "dtick": 0.5}
HEADING_LETTERS = 70  # on a narrow screen, more would run under the toolbar


def roc_curves(
    detection: Detection, scheme: str | None = None, kinds: str | None = None, kinds_name: str = ""
) -> go.Figure:
    """A panel per classifier. By default, of the first scheme and of all kinds together.
    `kinds_name` stands in the heading in place of their labels."""
    curves = _chosen(_chosen(detection.curves, "scheme", scheme), "kinds", kinds)
    about = {"Kinds": kinds_name or curves["kinds"].iloc[0], "Scheme": curves["scheme"].iloc[0]}
    return _headed(_roc_panels(detection, curves, "classifier"), about)


def roc_curves_by_kind(
    detection: Detection, scheme: str | None = None, classifier: str | None = None
) -> go.Figure:
    """All kinds together, beside each kind alone."""
    curves = _chosen(_chosen(detection.curves, "scheme", scheme), "classifier", classifier)
    about = {"Classifier": curves["classifier"].iloc[0], "Scheme": curves["scheme"].iloc[0]}
    return _headed(_roc_panels(detection, curves, "kinds"), about)


def false_positives(
    detection: Detection, colours: Colours, kinds: str | None = None, kinds_name: str = ""
) -> go.Figure:
    """The share of each other domain's controls that the reference's detector calls positive."""
    table = detection.false_positives
    table = table[table["domain"] != detection.reference]
    if table.empty:
        raise InputError(
            f"False positives need cases and controls in '{detection.reference}', and controls in "
            "another domain. Add them, and run the cross-study scheme."
        )
    table = _chosen(table, "kinds", kinds)
    panels = table.groupby("classifier", sort=False)
    titles = [_capitalised(name) for name, _ in panels]
    figure = make_subplots(1, len(titles), shared_yaxes=True, subplot_titles=titles)
    for column, (_, panel) in enumerate(panels, start=1):
        for domain, rows in panel.groupby("domain", sort=False):
            name = f"Controls of {plain(domain)} ({rows['controls'].iloc[0]:,})"
            above, below = rows["high"] - rows["value"], rows["value"] - rows["low"]
            bars = go.Bar(
                x=rows["treatment"].map(_capitalised),
                y=rows["value"],
                error_y={"array": above, "arrayminus": below, "thickness": 1.5},
                customdata=rows[["positives", "controls"]],
                hovertemplate="%{customdata[0]} of %{customdata[1]} (%{y:.0%})",
                marker_color=colours[domain],
                offsetgroup=name,
                name=name,
                legendgroup=name,
                showlegend=column == 1,
            )
            figure.add_trace(bars, 1, column)
            counts = {"mode": "text", "textposition": "top center", "hoverinfo": "skip"}
            figure.add_scatter(
                x=bars.x,
                y=rows["high"],
                text=rows["positives"].astype(str),
                offsetgroup=name,
                showlegend=False,
                row=1,
                col=column,
                **counts,
            )
        figure.add_hline(
            1 - SPECIFICITY,
            line={"color": "#111111", "dash": "dot", "width": 1.5},
            opacity=1,
            name=f"Controls of {plain(detection.reference)}, by design",
            showlegend=column == 1,
            row=1,
            col=column,
        )
    styled(figure, y="Controls called positive<br>(95% interval)")
    figure.update_xaxes(tickangle=-30)
    figure.update_yaxes(tickformat=".0%", range=[0, 1.12 * max(panels["high"].max())])
    figure.update_layout(showlegend=True, scattermode="group")
    about = {"Kinds": kinds_name or table["kinds"].iloc[0], "Trained on": detection.reference}
    return _headed(figure, about)


def _headed(figure: go.Figure, about: Mapping[str, str]) -> go.Figure:
    """Say what was tested in the figure itself, which may be saved without its caption."""
    text = "<br>".join(
        wrapped(f"{name}: {value}", HEADING_LETTERS) for name, value in about.items()
    )
    heading = {"text": text, "x": 0, "y": 1, "yanchor": "top", "pad": {"l": 8, "t": 18}}
    top = figure.layout.margin.t + TITLE_LINE * text.count("<br>") - TITLE_LINE // 2
    return figure.update_layout(title=heading, title_font_size=14, margin_t=top)


def _roc_panels(detection: Detection, curves: pd.DataFrame, by: str) -> go.Figure:
    panels = curves.groupby(by, sort=False)
    columns = min(panels.ngroups, 3)
    rows = math.ceil(panels.ngroups / columns)
    titles = [_capitalised(name) for name, _ in panels]
    if by == "kinds" and len(titles) > 1:
        titles[0] = "<b>All kinds together</b>"
    figure = make_subplots(
        rows,
        columns,
        shared_yaxes=True,
        subplot_titles=titles,
        horizontal_spacing=0.06,
        vertical_spacing=0.34 / rows,
    )
    aurocs = detection.metrics.query("metric == 'AUROC'")
    aurocs = aurocs.set_index(["scheme", "kinds", "classifier", "treatment"])
    for number, (_, panel) in enumerate(panels):
        place = {"row": number // columns + 1, "col": number % columns + 1}
        chance = {"color": NEUTRAL, "dash": "dot", "width": 1}
        figure.add_scatter(
            x=[0, 1],
            y=[0, 1],
            mode="lines",
            line=chance,
            showlegend=False,
            hoverinfo="skip",
            **place,
        )
        lines = ["AUROC (95% interval)"]
        for key, curve in panel.groupby(aurocs.index.names, sort=False):
            treatment, auroc = key[-1], aurocs.loc[key]
            figure.add_scatter(
                x=curve["false_positive_rate"],
                y=curve["sensitivity"],
                mode="lines",
                line=LINES[treatment],
                name=_capitalised(treatment),
                legendgroup=treatment,
                showlegend=number == 0,
                hovertemplate="Finds %{y:.0%} at %{x:.0%} false positives",
                **place,
            )
            text = f"{auroc['value']:.2f} ({auroc['low']:.2f}–{auroc['high']:.2f})"
            lines.append(f'<span style="color:{LINES[treatment]["color"]}"><b>{text}</b></span>')
        corner = {"x": 1, "y": 0, "xanchor": "right", "yanchor": "bottom", "align": "right"}
        figure.add_annotation(
            text="<br>".join(lines), showarrow=False, font_size=13, bgcolor=VEIL, **corner, **place
        )
    styled(figure, "Controls called positive", "Cases found", 110 + 310 * rows)
    return figure.update_xaxes(tickangle=0, **SHARES).update_yaxes(**SHARES)


def _chosen(table: pd.DataFrame, column: str, value: str | None) -> pd.DataFrame:
    """The rows with this value; without one, those with the first."""
    offered = table[column].unique()
    if not len(offered):
        raise InputError("No scheme tested both cases and controls. Add cases to another domain.")
    if value is not None and value not in offered:
        raise InputError(f"There is no result for '{value}'. Choose from {listing(offered)}.")
    return table[table[column] == (offered[0] if value is None else value)]


def _capitalised(name: object) -> str:
    text = str(name)
    return plain(text[:1].upper() + text[1:])
