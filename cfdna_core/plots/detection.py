"""Figures of cancer detection."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from ..errors import InputError, capitalised
from ..evaluation.detection.trials import CORRECTED, KEYS, REWEIGHTED, UNCORRECTED, Detection
from ..numerics.roc import SPECIFICITY
from .panels import (
    Panel,
    diagonal,
    line,
    panelled,
    single,
)
from .theme import TITLE_LINE, Colours, colour_at, plain, wrapped

# Line styles and not the palette, whose colours stand for domains.
LINES: dict[str, dict[str, Any]] = {
    UNCORRECTED: {"color": "#737B86", "width": 3},
    CORRECTED: {"color": "#111111", "width": 3},
    REWEIGHTED: {"color": "#882255", "width": 2, "dash": "dash"},
}
SHARES = {"range": [-0.02, 1.02], "tickformat": ".0%", "dtick": 0.5}
CORNER = {"x": 1, "y": 0, "xanchor": "right", "yanchor": "bottom", "align": "right"}
HEADING_LETTERS = 70  # on a narrow screen, more would run under the toolbar


def roc_by_condition(detection: Detection) -> go.Figure:
    """Within domains: all cases, and each condition."""
    traces = [diagonal()]
    for number, (name, curve) in enumerate(detection.by_condition.groupby("condition", sort=False)):
        about = "{} ({cases:,}): {value:.2f} ({low:.2f}–{high:.2f})"
        look = {"color": colour_at(number + 1), "width": 2} if number else LINES[CORRECTED]
        traces.append(_roc_line(curve, plain(about.format(name, **curve.iloc[0])), look))
    figure = single(traces, "Controls called positive", "Cases found")
    return figure.update_xaxes(**SHARES).update_yaxes(**SHARES)


def _roc_line(curve: pd.DataFrame, name: str, look: dict[str, Any]) -> go.Scatter:
    hover = "Finds %{y:.0%} at %{x:.0%} false positives"
    return line(curve["false_positive_rate"], curve["sensitivity"], name, look, hovertemplate=hover)


def roc_curves(detection: Detection, scheme: str, kinds_name: str) -> go.Figure:
    """A panel per classifier, of all kinds together. The heading calls those `kinds_name`."""
    curves = _with_first(detection.curves[detection.curves["scheme"] == scheme], "kinds")
    about = {"Kinds": kinds_name, "Scheme": scheme}
    return _headed(_roc_panels(detection, curves, "classifier"), about)


def roc_curves_by_kind(detection: Detection) -> go.Figure:
    """All kinds together, beside each kind alone, for the first scheme and classifier."""
    curves = _with_first(_with_first(detection.curves, "scheme"), "classifier")
    about = {"Classifier": curves["classifier"].iloc[0], "Scheme": curves["scheme"].iloc[0]}
    return _headed(_roc_panels(detection, curves, "kinds"), about)


def false_positives(detection: Detection, colours: Colours, kinds_name: str) -> go.Figure:
    """The share of each other domain's controls that the reference's detector calls positive."""
    table = detection.false_positives
    table = table[table["domain"] != detection.reference]
    if table.empty:
        raise InputError(
            f"False positives need cases and controls in '{detection.reference}', and controls in "
            "another domain. Add them, and run the cross-study scheme."
        )
    table = _with_first(table, "kinds")
    panels = [
        Panel(capitalised(classifier), list(_alarm_bars(rows, colours)))
        for classifier, rows in table.groupby("classifier", sort=False)
    ]
    figure = panelled(
        panels, "", "Controls called positive<br>(95% interval)", 110, 310, shared_y=True
    )
    figure.add_hline(
        1 - SPECIFICITY,
        line={"color": "#111111", "dash": "dot", "width": 1.5},
        name=f"Controls of {plain(detection.reference)}, by design",
    )
    figure.update_shapes(showlegend=True, selector=0).update_layout(scattermode="group")
    figure.update_xaxes(tickangle=-30)
    figure.update_yaxes(tickformat=".0%", range=[0, 1.12 * table["high"].max()])
    return _headed(figure, {"Kinds": kinds_name, "Trained on": detection.reference})


def _alarm_bars(table: pd.DataFrame, colours: Colours) -> Iterator[go.Bar | go.Scatter]:
    """Each domain's bars, and above them their counts."""
    for domain, rows in table.groupby("domain", sort=False):
        name = f"Controls of {plain(domain)} ({rows['controls'].iloc[0]:,})"
        treatments = rows["treatment"].map(capitalised)
        above, below = rows["high"] - rows["value"], rows["value"] - rows["low"]
        yield go.Bar(
            x=treatments,
            y=rows["value"],
            error_y={"array": above, "arrayminus": below, "thickness": 1.5},
            customdata=rows[["positives", "controls"]],
            hovertemplate="%{customdata[0]} of %{customdata[1]} (%{y:.0%})",
            marker_color=colours[domain],
            offsetgroup=name,
            name=name,
        )
        yield go.Scatter(
            x=treatments,
            y=rows["high"],
            text=rows["positives"].astype(str),
            mode="text",
            textposition="top center",
            hoverinfo="skip",
            offsetgroup=name,
        )


def _headed(figure: go.Figure, about: Mapping[str, str]) -> go.Figure:
    """Say what was tested in the figure itself, which may be saved without its caption."""
    text = "<br>".join(
        wrapped(f"{name}: {value}", HEADING_LETTERS) for name, value in about.items()
    )
    heading = {"text": text, "x": 0, "y": 1, "yanchor": "top", "pad": {"l": 8, "t": 18}}
    top = figure.layout.margin.t + TITLE_LINE * text.count("<br>") - TITLE_LINE // 2
    return figure.update_layout(title=heading, title_font_size=14, margin_t=top)


def _roc_panels(detection: Detection, curves: pd.DataFrame, by: str) -> go.Figure:
    aurocs = detection.metrics.query("metric == 'AUROC'").set_index(KEYS)
    panels = []
    for name, rows in curves.groupby(by, sort=False):
        traces, texts = [diagonal()], ["AUROC (95% interval)"]
        for key, curve in rows.groupby(KEYS, sort=False):
            treatment, auroc = key[-1], aurocs.loc[key]
            traces.append(_roc_line(curve, capitalised(treatment), LINES[treatment]))
            text = f"{auroc['value']:.2f} ({auroc['low']:.2f}–{auroc['high']:.2f})"
            colour = LINES[treatment]["color"]
            texts.append(f'<span style="color:{colour}">{treatment} <b>{text}</b></span>')
        note = CORNER | {"text": "<br>".join(texts), "font": {"size": 13}}
        panels.append(Panel(plain(capitalised(name)), traces, notes=[note]))
    if by == "kinds" and len(panels) > 1:
        panels[0] = panels[0]._replace(title="<b>All kinds together</b>")
    figure = panelled(panels, "Controls called positive", "Cases found", 110, 310, shared_y=True)
    return figure.update_xaxes(tickangle=0, **SHARES).update_yaxes(**SHARES)


def _with_first(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rows that have the first row's value in this column."""
    return table[table[column] == table[column].iloc[0]]
