"""Reading a finished figure: its panels, its words, and the numbers that it draws."""

from __future__ import annotations

import html
import re
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

BOX = {"lowerfence": "whislo", "q1": "q1", "median": "med", "q3": "q3", "upperfence": "whishi"}


def source_data(figure: go.Figure) -> pd.DataFrame:
    """A row for each point, bar, box or cell that is drawn."""
    titles, parts = {name: title_of(figure, *name) for name in panels_of(figure)}, []
    for trace in figure.data:
        if trace.type == "heatmap":
            x, y = (edges_of(trace, side, size) for side, size in zip("yx", np.shape(trace.z)))
            cells = pd.DataFrame(trace.z, _labels(trace.y, x), _labels(trace.x, y))
            table = cells.rename_axis(index="y", columns="x").stack().reset_index(name="value")
        else:
            names = [name for name in ("x", "y", "base", *BOX) if name in trace]
            table = pd.DataFrame({x: list(trace[x]) for x in names if trace[x] is not None})
            if trace.type == "bar" and trace.customdata is not None:  # a bar may be cut or scaled
                table["value"] = [np.ravel(each)[0] for each in trace.customdata]
            labels = given_or(trace.hovertext, trace.text)  # a point's sample, or its feature
            if np.shape(labels) == (len(table),):
                table["label"] = list(labels)
            for side in (x for x in "xy" if f"error_{x}" in trace):
                if (errors := errors_of(trace, side)) is not None:
                    table[[f"{side}_below", f"{side}_above"]] = errors.T
        table = table.dropna(subset=table.columns.intersection(["x", "y", "value"]))
        table = table.map(lambda cell: plain_words(cell) if isinstance(cell, str) else cell)
        series = plain_words(", ".join(filter(None, [trace.name, trace.meta])))
        parts.append(table.assign(panel=titles[axes_of(trace)], series=series))
    return pd.concat(parts).set_index(["panel", "series"])


def panels_of(figure: go.Figure) -> list[tuple[str, str]]:
    return list(dict.fromkeys(map(axes_of, figure.data)))


def axes_of(trace: Any) -> tuple[str, str]:
    return trace.xaxis or "x", trace.yaxis or "y"


def axis_of(figure: go.Figure, name: str) -> Any:
    return figure.layout[f"{name[0]}axis{name[1:]}"]


def title_of(figure: go.Figure, x: str, y: str) -> str:
    """Plotly keeps a panel's title as a note along its top."""
    (left, right), top = axis_of(figure, x).domain, axis_of(figure, y).domain[1]
    notes = (each for each in figure.layout.annotations if each.xref == each.yref == "paper")
    return next(
        (plain_words(x.text) for x in notes if left <= x.x <= right and np.isclose(x.y, top)), ""
    )


def edges_of(trace: go.Heatmap, side: str, count: int) -> np.ndarray:
    """Of a heatmap's cells, which plotly takes as edges, as centres, as names or not at all."""
    given = trace[side]
    if given is None or isinstance(given[0], str):
        return np.arange(count + 1) - 0.5 + (trace[f"{side}0"] or 0)
    if len(given) > count:
        return np.asarray(given, float)
    return np.append(given, given[-1] + 1) - 0.5


def _labels(given: Any, edges: np.ndarray) -> Any:
    is_named = given is not None and isinstance(given[0], str)
    return given if is_named else (edges[1:] + edges[:-1]) / 2


def errors_of(trace: Any, side: str) -> np.ndarray | None:
    """Below and above."""
    errors = trace[f"error_{side}"]
    if errors.array is None:
        return None
    return np.array([given_or(errors.arrayminus, errors.array), errors.array], float).clip(0)


def given_or(value: Any, default: Any) -> Any:
    return default if value is None else value


def plain_words(text: object) -> str:
    """Plain, from the HTML that plotly renders."""
    return html.unescape(re.sub("<[^>]*>", "", str(text or "").replace("<br>", "\n")))
