"""Profiles along their features: the preview, before and after, differences, one patient."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..data.features import Features
from ..data.kinds import Kind
from ..scoring.copy_number.regions import Z_LIMIT
from .genome import CONTROL_RANGE, GenomeAxis
from .panels import (
    Panel,
    grey_area,
    line,
    panelled,
)
from .theme import GUIDE, NEUTRAL, Colours, plain, stage_title, translucent, wrapped

MOST_POINTS = 700  # along the genome: about one per pixel
MOST_FEATURES = 4 * MOST_POINTS  # unrelated features cannot be averaged, so more of them are drawn
MOST_NAMED = 64  # every three-base motif; more names would overlap
MOST_LETTERS = 14  # of a name on the axis; longer ones would leave no room for the plot
MOST_FAMILIES = 8  # of features that share the start of their name; more would not fit side by side
# Spans of a log axis: up to the first, plotly's even steps do; then three ticks a decade, then one.
LINEAR_DECADES, FEW_DECADES, MOST_DECADES = 0.8, 2.5, 6
PREVIEW_SAMPLES = 5  # per domain; more lines would hide one another
BAND_EDGE = {"showlegend": False, "hoverinfo": "skip", "connectgaps": True}


class FeatureAxis:
    """Chromosomes for bins, bp for lengths, and otherwise names. Many features are averaged."""

    def __init__(self, features: Features) -> None:
        self._genome = None if features.bins is None else GenomeAxis(features.bins, MOST_POINTS)
        self._step = 1 if features.lengths is not None else math.ceil(len(features) / MOST_FEATURES)
        self._ticks: dict[str, Any] = {}
        self.text: np.ndarray | None
        if self._genome is not None:
            self.x, self.text, self.title = (
                self._genome.x,
                self._genome.places,
                self._genome.title(),
            )
        elif features.lengths is not None:
            self.x, self.text, self.title = features.lengths, None, "Fragment length (bp)"
        else:
            names = pd.Series(features.names[:: self._step])
            self.x, self.text = np.arange(len(names)) * self._step + 1, names.map(plain).to_numpy()
            self._ticks = _name_ticks(names, self.x, bool(features.motifs))
            self.title = "End motif" if features.motifs else "Feature, in order of name"
            self.title += f" (one in {self._step} shown)" if self._step > 1 else ""

    def y(self, values: pd.Series) -> np.ndarray:
        cells = values.to_numpy(float)
        shown = self._genome.averaged(cells) if self._genome else cells[:: self._step]
        return shown.astype(np.float32)

    def line(
        self, values: pd.Series, name: str, colour: str, width: float = 2, **style: object
    ) -> go.Scatter:
        look = {"color": colour, "width": width}
        return line(self.x, self.y(values), plain(name), look, text=self.text, **style)

    def bands(self, by_domain: Mapping[str, pd.DataFrame], colours: Colours) -> list[go.Scatter]:
        """Each domain's mean as a line, inside the shaded middle 90%."""
        traces = []
        for domain, band in by_domain.items():
            colour = colours[domain]
            shade = translucent(colour, 0.18)
            traces += [
                self.line(band["low"], domain, colour, 0, meta="5th percentile", **BAND_EDGE),
                self.line(
                    band["high"],
                    domain,
                    colour,
                    0,
                    fill="tonexty",
                    fillcolor=shade,
                    meta="95th percentile",
                    **BAND_EDGE,
                ),
                self.line(band["mean"], domain, colour, 1.5),
            ]
        return traces

    def figure(self, stages: Mapping[str, list[Any]], y: str) -> go.Figure:
        """Each stage's traces in a panel, stacked over this axis. The stage "" has no title."""
        panels = [Panel(stage_title(stage), traces) for stage, traces in stages.items()]
        figure = panelled(panels, self.title, y, 190, 190, stacked=True, shared_y=True)
        if self._genome is not None:
            self._genome.draw(figure)
        elif self._ticks:
            figure.update_xaxes(range=[0.5, self.x[-1] + 0.5], **self._ticks)
        return figure


def _name_ticks(names: pd.Series, x: np.ndarray, are_motifs: bool) -> dict[str, Any]:
    """Every name, if they fit. Otherwise the families of names, such as `amplitude_…`; or names at
    even steps, which for motifs fall where a new run of letters starts."""
    families = names.str.rpartition("_")[0]
    middles = pd.Series(x).groupby(families, sort=False).mean()
    if len(names) > MOST_NAMED and families.all() and 1 < len(middles) <= MOST_FAMILIES:
        labels = [wrapped(name.replace("_", " "), MOST_LETTERS) for name in middles.index]
        return {"tickvals": middles.to_numpy(), "ticktext": labels, "ticks": ""}
    most = MOST_NAMED if are_motifs or len(names) <= MOST_NAMED else MOST_NAMED // 4
    step = math.ceil(len(names) / most)
    labels = [plain(_elided(name)) for name in names[::step]]
    return {"tickvals": x[::step], "ticktext": labels, "tickangle": -90, "tickfont_size": 10}


def _elided(name: str) -> str:
    half = MOST_LETTERS // 2
    return name if len(name) <= MOST_LETTERS else f"{name[:half]}…{name[1 - half :]}"


def log_scale(figure: go.Figure) -> go.Figure:
    """Left to itself, plotly labels 0.002 as 2, or crowds nine ticks into a decade."""
    values = np.concatenate([trace.y for trace in figure.data])
    logs = np.log10(values[values > 0])
    decades = np.ptp(logs) if logs.size else 0
    step = math.ceil(decades / MOST_DECADES) if decades > FEW_DECADES else "D2"  # at 1, 2 and 5
    return figure.update_yaxes(
        type="log",
        dtick=step if decades > LINEAR_DECADES else None,
        minorloglabels="complete",
        tickformat="~g",
    )


def preview(
    tables: Mapping[str, pd.DataFrame], features: Features, kind: Kind, colours: Colours
) -> go.Figure:
    """The first few prepared profiles of each domain."""
    axis = FeatureAxis(features)
    shown = {domain: table.iloc[:PREVIEW_SAMPLES] for domain, table in tables.items()}
    lines = [
        axis.line(profile, domain, colours[domain], 1, opacity=0.7)
        for domain, table in shown.items()
        for _, profile in table.iterrows()
    ]
    figure = axis.figure({"": lines}, kind.unit)
    if kind.name == "coverage":
        _fit_to_autosomes(figure, np.vstack(list(shown.values()))[:, features.autosomal])
    return figure


def _fit_to_autosomes(figure: go.Figure, autosomes: np.ndarray) -> None:
    """X and Y would squeeze them into a line."""
    low, high = np.nanquantile(autosomes, [0.002, 0.998])
    figure.update_yaxes(range=[low - 0.05, high + 0.05])


def differences(
    stages: dict[str, pd.DataFrame], chance: float, features: Features, colours: Colours
) -> go.Figure:
    """By stage, features by domains: the distance from the reference, in SDs."""
    return _about_zero(stages, features, colours, chance, "Chance (95%)", "Difference (SDs)")


def before_and_after(
    bands: dict[str, dict[str, pd.DataFrame]],
    features: Features,
    kind: Kind,
    colours: Colours,
    log: bool = False,
) -> go.Figure:
    axis, stages = FeatureAxis(features), {}
    for stage, by_domain in bands.items():
        shown = {
            domain: band.where(band > 0) if log else band for domain, band in by_domain.items()
        }
        stages[stage] = axis.bands(shown, colours)
    figure = axis.figure(stages, kind.unit)
    if kind.name == "coverage":
        _fit_to_autosomes(figure, np.hstack(list(bands["before"].values()))[features.autosomal])
    return log_scale(figure) if log else figure


def learned_bias(
    bands: dict[str, pd.DataFrame], features: Features, kind: Kind, colours: Colours
) -> go.Figure:
    axis = FeatureAxis(features)
    no_bias, y = (1, "Before ÷ after") if kind.link == "log" else (0, "Before − after")
    return axis.figure({"": axis.bands(bands, colours)}, y).add_hline(no_bias, line=GUIDE)


def patient_profile(stages: Mapping[str, pd.Series], features: Features, colour: str) -> go.Figure:
    """One patient's z-scores. Features differ among themselves so much more than between people
    that, as measured, the controls' band would be thinner than the line."""
    name = "This patient"
    tables = {stage: scores.to_frame(name) for stage, scores in stages.items()}
    return _about_zero(tables, features, {name: colour}, Z_LIMIT, CONTROL_RANGE, "z-score")


def _about_zero(
    stages: dict[str, pd.DataFrame],
    features: Features,
    colours: Colours,
    reach: float,
    band: str,
    y: str,
) -> go.Figure:
    """A panel per stage and a line per column, over a band of this `reach`."""
    axis = FeatureAxis(features)
    area = grey_area(axis.x[[0, -1, -1, 0]], [reach, reach, -reach, -reach], band)
    traces = {
        stage: [area, *(axis.line(table[name], name, colours[name], 1.5) for name in table)]
        for stage, table in stages.items()
    }
    return axis.figure(traces, y).update_yaxes(zeroline=True, zerolinecolor=NEUTRAL)
