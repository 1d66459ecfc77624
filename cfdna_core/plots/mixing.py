"""Before beside after: embeddings, Q-Q plots, transport plans and replicate distances."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..data.sheet import stage_numbers
from ..evaluation.pairs import Pairing
from ..evaluation.qq import QQ
from ..fitting.views import MOST_IN_PLAN, Embedding, Plan
from ..io.readers.files import natural_key
from ..numerics.robust import positive_or_nan
from .panels import (
    Panel,
    diagonal,
    grey_area,
    legend_key,
    line,
    panelled,
    points,
    with_gaps,
)
from .theme import (
    GAIN,
    INK,
    NEUTRAL,
    Colours,
    colour_at,
    colour_bar,
    plain,
    stage_title,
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
QQ_NOTES = (
    {"text": "over-corrected", "x": 0.26, "y": 0.95},
    {"text": "bias left", "x": 0.72, "y": 0.08},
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
    stages = (
        stage_numbers(samples["stage"].to_numpy()) if size_by_stage and "stage" in samples else 0
    )
    sizes = np.full(len(samples), 8 if len(samples) < CROWD else 5.5) * (1 + STAGE_GROWTH * stages)
    shapes = dict(zip(colours, cycle(SYMBOLS))) if colour_by != "domain" else {}
    about = samples.filter(list(dict.fromkeys([colour_by, "domain", "condition", "stage"])))
    about = about.assign(id=samples.index.astype(str))
    hover = np.array([plain(", ".join(filter(None, row[::-1]))) for row in about.to_numpy()])
    values, named, scale = _colouring(samples[colour_by], colours)
    is_known = values.notna().to_numpy()
    # In random order, so that no domain lies on top of the others.
    order = np.random.default_rng(0).permutation(len(samples))
    unknown, known = order[~is_known[order]], order[is_known[order]]
    colouring = {"color": values.to_numpy()[known], "coloraxis": "coloraxis" if scale else None}
    keys = [legend_key(plain(name), color=colour) for name, colour in named.items()]
    layers = [(known, colouring)]
    if len(unknown):
        layers.insert(0, (unknown, {"color": NEUTRAL}))
        keys.append(legend_key("unknown", color=NEUTRAL))
    if len(shapes) > 1:
        keys += [legend_key(plain(d), color=INK, symbol=f"{s}-open") for d, s in shapes.items()]
    panels = []
    for stage, places in view.points.items():
        traces = []
        for rows, marker in layers:
            look = {
                "size": sizes[rows],
                "symbol": samples["domain"].iloc[rows].map(shapes) if shapes else None,
                "opacity": 0.8,
                "line": {"width": 0.5, "color": "white"},
            }
            x, y = places[rows, :2].astype(np.float32).T
            traces.append(points(x, y, look | marker, hovertext=hover[rows], hoverinfo="text"))
        panels.append(Panel(stage_title(stage), traces, *view.axes[stage]))
    panels[-1].traces.extend(keys)
    return panelled(panels, height=450).update_layout(
        coloraxis=scale, legend={"itemclick": False, "itemdoubleclick": False}
    )


def qq_plot(curves: dict[str, QQ], colour: str) -> go.Figure:
    panels = []
    for stage, curve in curves.items():
        some = np.unique(np.linspace(0, len(curve.observed) - 1, MOST_QQ_POINTS).astype(int))
        x, (low, high) = curve.expected[some], curve.band[:, some]
        traces = [
            grey_area(np.r_[x, x[::-1]], np.r_[low, high[::-1]], "Chance (95% of relabellings)"),
            diagonal(),
            line(x, curve.observed[some], "Observed", {"color": colour, "width": 3}),
        ]
        title = f"{stage_title(stage)}: mean error {curve.error:.3f}"
        panels.append(Panel(title, traces, notes=QQ_NOTES))
    figure = panelled(panels, "p-value expected by chance", "p-value observed", 450)
    return figure.update_xaxes(range=[0, 1.01]).update_yaxes(range=[-0.02, 1.02])


def transport_plans(plans: dict[str, Plan], domain: str, reference: str, colour: str) -> go.Figure:
    conditions = pd.Series(np.concatenate([side for p in plans.values() for side in p.conditions]))
    has_strips, panels = conditions.nunique() > 1, []
    for stage, plan in plans.items():
        rows, columns = (
            np.array([plain(f"{name} ({its})" if its else name) for name, its in zip(*side)])
            for side in zip(plan.mass.axes, plan.conditions)
        )
        mass = plan.mass.to_numpy()
        cells = _heatmap(
            positive_or_nan(mass),
            text=np.where(mass > 0, np.char.add(rows[:, None], np.char.add(" → ", columns)), ""),
            hovertemplate="%{text}: %{z:.0%}<extra></extra>",
            hoverongaps=False,
        )
        traces = [cells, _pair_marks(plan.twins, "Replicate pair", INK)]
        if has_strips:
            traces += _strips(plan, _category_colours(conditions))
        used = "<br>The plan that the method used" if plan.is_used else ""
        panels.append(Panel(f"{stage_title(stage)}: distance {plan.distance:.3g}{used}", traces))
    scale = {"colorscale": [[0, translucent(colour, 0.6)], [1, colour]], "cmax": 1}
    return _heatmaps(
        panels, domain, reference, scale, "Share of the sample", 2 * STRIP * has_strips
    )


def _strips(plan: Plan, colours: Colours) -> Iterator[go.Scatter]:
    """Each condition's part of a strip left of the rows, and of one above the columns."""
    top, left = 0.5 - STRIP * np.array(plan.mass.shape)
    for name, colour in colours.items():
        down, across = (_runs(side == name) for side in plan.conditions)
        x, y = np.r_[np.full_like(down, left), across], np.r_[down, np.full_like(across, top)]
        yield line(x, y, plain(name), {"color": colour, "width": 8}, hoverinfo="name")


def _runs(mask: np.ndarray) -> np.ndarray:
    """Where each run of true cells starts and ends on a heatmap's axis, with a gap after each."""
    ends = np.flatnonzero(np.diff(np.r_[False, mask, False])) + 0.5
    return with_gaps(ends[::2], ends[1::2])


def pair_distances(pairings: dict[str, Pairing], domain: str, reference: str) -> go.Figure:
    panels = []
    for stage, pairing in pairings.items():
        found = np.flatnonzero(pairing.found[:MOST_IN_PLAN])
        traces = [
            _heatmap(pairing.distances[:MOST_IN_PLAN, :MOST_IN_PLAN]),
            _pair_marks((found, found), "Each other's nearest", GAIN),
        ]
        title = f"{stage_title(stage)}: {pairing.found.sum()} of {len(pairing.found)} found"
        panels.append(Panel(title, traces))
    most = np.quantile([pairing.distances for pairing in pairings.values()], 0.9)
    scale = {"colorscale": "Blues_r", "cmax": most}
    return _heatmaps(panels, domain, reference, scale, "Bray-Curtis distance")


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
    return sorted(labels[labels != ""].unique(), key=natural_key)


def _category_colours(labels: pd.Series) -> Colours:
    # The first two colours stay with the first two domains.
    return {name: colour_at(position) for position, name in enumerate(_in_order(labels), 2)}


def _heatmap(cells: np.ndarray, **style: object) -> go.Heatmap:
    return go.Heatmap(z=cells.astype(np.float32), x0=1, y0=1, coloraxis="coloraxis", **style)


def _pair_marks(cells: tuple[np.ndarray, ...], name: str, colour: str) -> go.Scatter:
    marker = {"symbol": "square-open", "color": colour, "size": 8, "line": {"width": 1.5}}
    rows, columns = cells
    return points(columns + 1, rows + 1, marker, name=name if len(rows) else None, hoverinfo="skip")


def _heatmaps(
    panels: list[Panel],
    domain: str,
    reference: str,
    scale: dict[str, Any],
    unit: str,
    room: float = 0,
) -> go.Figure:
    """`room` is left free above the cells and to their left, as a share of their side."""
    x, y = (wrapped(f"Samples of {name}", TITLE_LETTERS) for name in (reference, domain))
    figure = panelled(panels, x, y, 500)
    rows, columns = figure.data[0].z.shape
    figure.update_xaxes(range=[0.5 - room * columns, columns + 0.5], mirror=True)
    figure.update_yaxes(range=[rows + 0.5, 0.5 - room * rows], mirror=True)
    return figure.update_layout(coloraxis=scale | {"cmin": 0, "colorbar": colour_bar(unit)})
