"""Before beside after: embeddings, Q-Q plots, transport plans and replicate distances."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ..data.sheet import stage_numbers
from ..evaluation.qq import QQ
from ..evaluation.replicates import Pairing
from ..fitting.views import MOST_IN_PLAN, Embedding, Plan
from .theme import (
    BAND,
    GAIN,
    INK,
    NEUTRAL,
    STAGES,
    VEIL,
    Colours,
    colour_at,
    colour_bar,
    legend_key,
    plain,
    styled,
    translucent,
    wrapped,
)

SYMBOLS = (
    "circle",
    "diamond",
    "square",
    "triangle-up",
    "x",
    "cross",
    "triangle-down",
    "star",
    "hourglass",
    "bowtie",
    "triangle-left",
    "triangle-right",
)
STRIP = 0.015  # half the room for the strip of conditions, as a share of a heatmap's side
CROWD = 400  # samples, from which points are drawn smaller
STAGE_GROWTH = 0.2  # of a point's width per stage; with more, late stages hide the controls
MOST_QQ_POINTS = 200  # the curves only rise, so more points would look the same
MOST_NUMBERED_GROUPS = 8  # a column with more distinct numbers is a measurement, such as age
MOST_CATEGORIES = 24  # more colours cannot be told apart, so they are put in order on a scale
NAMED_ON_SCALE = 8  # more names would crowd the colour bar
SCALE_SHARES = (0.05, 0.95)  # a few extreme values would leave all the others one colour
TITLE_LETTERS = 32  # fit under one of two panels on a narrow screen


def embedding(
    view: Embedding,
    samples: pd.DataFrame,
    colours: Colours,
    colour_by: str = "domain",
    size_by_stage: bool = True,
) -> go.Figure:
    """Any column of `samples` sets the colour; if it is not `domain`, shapes show that."""
    figure = _side_by_side(STAGES[stage] for stage in view.points)
    stages = (
        stage_numbers(samples["stage"].to_numpy()) if size_by_stage and "stage" in samples else 0
    )
    sizes = np.full(len(samples), 8 if len(samples) < CROWD else 5.5) * (1 + STAGE_GROWTH * stages)
    shapes = dict(zip(colours, cycle(SYMBOLS if colour_by != "domain" else SYMBOLS[:1])))
    about = samples.filter(list(dict.fromkeys([colour_by, "domain", "condition", "stage"])))
    about = about.assign(id=samples.index.astype(str))
    hover = np.array([plain(", ".join(filter(None, row[::-1]))) for row in about.to_numpy()])
    values, named, scale = _colouring(samples[colour_by], colours)
    is_known = values.notna().to_numpy()
    # In random order, so that no domain lies on top of the others.
    order = np.random.default_rng(0).permutation(len(samples))
    unknown, known = order[~is_known[order]], order[is_known[order]]
    colouring = {"color": values.to_numpy()[known], "coloraxis": "coloraxis" if scale else None}
    layers = [(unknown, {"color": NEUTRAL})] if len(unknown) else []
    for column, (stage, points) in enumerate(view.points.items(), 1):
        for rows, marker in [*layers, (known, colouring)]:
            symbols = samples["domain"].iloc[rows].map(shapes) if colour_by != "domain" else None
            look = {"size": sizes[rows], "symbol": symbols, "opacity": 0.8}
            scatter = go.Scatter(
                x=points[rows, 0].astype(np.float32),
                y=points[rows, 1].astype(np.float32),
                mode="markers",
                marker=look | marker | {"line": {"width": 0.5, "color": "white"}},
                text=hover[rows],
                hoverinfo="text",
                showlegend=False,
            )
            figure.add_trace(scatter, 1, column)
        figure.update_xaxes(title_text=view.axes[stage][0], col=column)
        figure.update_yaxes(title_text=view.axes[stage][1], title_standoff=2, col=column)
    keys = [legend_key(plain(name), color=colour) for name, colour in named.items()]
    if len(unknown):
        keys.append(legend_key("unknown", color=NEUTRAL))
    if colour_by != "domain" and len(shapes) > 1:
        keys += [legend_key(plain(d), color=INK, symbol=f"{s}-open") for d, s in shapes.items()]
    return styled(figure.add_traces(keys), height=450).update_layout(
        coloraxis=scale, showlegend=True, legend={"itemclick": False, "itemdoubleclick": False}
    )


def qq_plot(curves: dict[str, QQ], colour: str) -> go.Figure:
    figure = _side_by_side(
        f"{STAGES[stage]}: mean error {curve.error:.3f}" for stage, curve in curves.items()
    )
    for column, curve in enumerate(curves.values(), 1):
        some = np.unique(np.linspace(0, len(curve.observed) - 1, MOST_QQ_POINTS).astype(int))
        x, (low, high), first = curve.expected[some], curve.band[:, some], column == 1
        band = {"fill": "toself", "fillcolor": BAND, "line_width": 0, "hoverinfo": "skip"}
        line = {"mode": "lines", "showlegend": first}
        traces = [
            go.Scatter(
                x=np.r_[x, x[::-1]],
                y=np.r_[low, high[::-1]],
                name="Chance (95% of relabellings)",
                **band,
                **line,
            ),
            go.Scatter(
                x=[0, 1],
                y=[0, 1],
                mode="lines",
                line={"color": NEUTRAL, "dash": "dash", "width": 1},
                showlegend=False,
            ),
            go.Scatter(
                x=x,
                y=curve.observed[some],
                name="Observed",
                line={"color": colour, "width": 3},
                **line,
            ),
        ]
        figure.add_traces(traces, 1, column)
        for text, x_at, y_at in (("over-corrected", 0.26, 0.95), ("bias left", 0.72, 0.08)):
            figure.add_annotation(
                text=text, x=x_at, y=y_at, showarrow=False, bgcolor=VEIL, row=1, col=column
            )
    figure.update_xaxes(range=[0, 1.01]).update_yaxes(range=[-0.02, 1.02])
    return styled(figure, "p-value expected by chance", "p-value observed", 450)


def transport_plans(plans: dict[str, Plan], domain: str, reference: str, colour: str) -> go.Figure:
    figure = _side_by_side(
        f"{STAGES[stage]}: distance {plan.distance:.3g}"
        + ("<br>The plan that the method used" if plan.is_used else "")
        for stage, plan in plans.items()
    )
    conditions = np.concatenate([side for plan in plans.values() for side in plan.conditions])
    for column, plan in enumerate(plans.values(), 1):
        rows, columns = (
            np.array([plain(f"{name} ({its})" if its else name) for name, its in zip(*side)])
            for side in zip(plan.mass.axes, plan.conditions)
        )
        mass = plan.mass.to_numpy()
        text = np.where(mass > 0, np.char.add(rows[:, None], np.char.add(" → ", columns)), "")
        hover = {"text": text, "hovertemplate": "%{text}: %{z:.0%}<extra></extra>"}
        figure.add_trace(
            _heatmap(np.where(mass > 0, mass, np.nan), hoverongaps=False, **hover), 1, column
        )
        figure.add_trace(_pair_marks(plan.twins, "Replicate pair", INK, column == 1), 1, column)
    scale = [[0, translucent(colour, 0.6)], [1, colour]]
    _finish_heatmaps(figure, domain, reference, scale, "Share of the sample")
    if len(set(conditions)) > 1:
        _mark_conditions(figure, list(plans.values()), _category_colours(pd.Series(conditions)))
    return figure.update_layout(coloraxis={"cmin": 0, "cmax": 1})


def _mark_conditions(figure: go.Figure, plans: list[Plan], colours: Colours) -> None:
    """A strip left of the rows, and one above the columns."""
    rows, columns = plans[0].mass.shape
    left, top = (0.5 - STRIP * count for count in (columns, rows))
    for panel, plan in enumerate(plans, 1):
        for name, colour in colours.items():
            x: list[float | None] = []
            y: list[float | None] = []
            for start, end in _runs(plan.conditions[0] == name):
                x, y = [*x, left, left, None], [*y, start, end, None]
            for start, end in _runs(plan.conditions[1] == name):
                x, y = [*x, start, end, None], [*y, top, top, None]
            strip = go.Scatter(
                x=x,
                y=y,
                mode="lines",
                line={"color": colour, "width": 8},
                name=plain(name),
                hoverinfo="name",
                legendgroup=plain(name),
                showlegend=panel == 1,
            )
            figure.add_trace(strip, 1, panel)
    figure.update_xaxes(range=[left - STRIP * columns, columns + 0.5])
    figure.update_yaxes(range=[rows + 0.5, top - STRIP * rows])


def _runs(mask: np.ndarray) -> np.ndarray:
    """Where each run of true cells starts and ends, on a heatmap's axis."""
    return np.flatnonzero(np.diff(np.r_[False, mask, False])).reshape(-1, 2) + 0.5


def pair_distances(pairings: dict[str, Pairing], domain: str, reference: str) -> go.Figure:
    figure = _side_by_side(
        f"{STAGES[stage]}: {p.found.sum()} of {len(p.found)} found" for stage, p in pairings.items()
    )
    for column, pairing in enumerate(pairings.values(), 1):
        figure.add_trace(_heatmap(pairing.distances[:MOST_IN_PLAN, :MOST_IN_PLAN]), 1, column)
        found = np.flatnonzero(pairing.found[:MOST_IN_PLAN])
        figure.add_trace(
            _pair_marks((found, found), "Each other's nearest", GAIN, column == 2), 1, column
        )
    most = np.quantile(np.concatenate([p.distances.ravel() for p in pairings.values()]), 0.9)
    figure.update_layout(coloraxis={"cmin": 0, "cmax": most})
    return _finish_heatmaps(figure, domain, reference, "Blues_r", "Bray-Curtis distance")


def _side_by_side(titles: Iterable[str]) -> go.Figure:
    names = list(titles)
    return make_subplots(1, len(names), subplot_titles=names, horizontal_spacing=0.11)


def _colouring(labels: pd.Series, domains: Colours) -> tuple[pd.Series, Colours, dict[str, Any]]:
    """Each sample's colour, with the legend; or its number, with the colour axis."""
    if labels.name == "domain":
        return labels.map(domains), domains, {}
    numbers, names = pd.to_numeric(labels, errors="coerce"), _in_order(labels)
    bar = colour_bar(plain(labels.name))
    if numbers.nunique() > MOST_NUMBERED_GROUPS and numbers[labels != ""].notna().all():
        low, high = numbers.quantile(list(SCALE_SHARES))
        return numbers, {}, {"colorscale": "Viridis", "colorbar": bar, "cmin": low, "cmax": high}
    if len(names) <= MOST_CATEGORIES:
        colours = _category_colours(labels)
        return labels.map(colours), colours, {}
    ticks = np.linspace(0, len(names) - 1, NAMED_ON_SCALE).astype(int)
    bar |= {"tickvals": ticks, "ticktext": [plain(names[tick]) for tick in ticks]}
    ranks = labels.map({name: rank for rank, name in enumerate(names)})
    return ranks, {}, {"colorscale": "Turbo", "colorbar": bar}


def _in_order(labels: pd.Series) -> list[str]:
    """The categories, with run_2 before run_10."""
    return sorted(
        labels[labels != ""].unique(),
        key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name),
    )


def _category_colours(labels: pd.Series) -> Colours:
    # The first two colours stay with the first two domains.
    return {name: colour_at(position) for position, name in enumerate(_in_order(labels), 2)}


def _heatmap(cells: np.ndarray, **style: object) -> go.Heatmap:
    return go.Heatmap(z=cells.astype(np.float32), x0=1, y0=1, coloraxis="coloraxis", **style)


def _pair_marks(
    cells: tuple[np.ndarray, ...], name: str, colour: str, in_legend: bool
) -> go.Scatter:
    marker = {"symbol": "square-open", "color": colour, "size": 8, "line": {"width": 1.5}}
    return go.Scatter(
        x=cells[1] + 1,
        y=cells[0] + 1,
        mode="markers",
        marker=marker,
        name=name,
        hoverinfo="skip",
        showlegend=in_legend and bool(len(cells[0])),
    )


def _finish_heatmaps(
    figure: go.Figure, domain: str, reference: str, scale: object, unit: str
) -> go.Figure:
    rows, columns = figure.data[0].z.shape
    figure.update_xaxes(range=[0.5, columns + 0.5], mirror=True).update_yaxes(
        range=[rows + 0.5, 0.5], mirror=True
    )
    figure.update_layout(coloraxis={"colorscale": scale, "colorbar": colour_bar(unit)})
    x, y = (wrapped(f"Samples of {name}", TITLE_LETTERS) for name in (reference, domain))
    return styled(figure, x, y, 500)
