"""Profiles along their features: the preview, before and after, the learned bias, one patient."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ..data.features import Features
from ..data.kinds import Kind
from .genome import GenomeAxis
from .theme import NEUTRAL, STAGES, Colours, plain, styled, translucent

MOST_POINTS = 700  # along the genome: about one per pixel
MOST_FEATURES = 4 * MOST_POINTS  # unrelated features cannot be averaged, so more of them are drawn
MOST_NAMED = 64  # every three-base motif; more names would overlap
PREVIEW_SAMPLES = 5  # per domain; more lines would hide one another


class FeatureAxis:
    """Chromosomes for bins, bp for lengths, and otherwise names. Many features are averaged."""

    def __init__(self, features: Features) -> None:
        self._genome = None if features.bins is None else GenomeAxis(features.bins, MOST_POINTS)
        self._step = 1 if features.lengths is not None else math.ceil(len(features) / MOST_FEATURES)
        self._names = None
        self.text: np.ndarray | None
        if self._genome is not None:
            merged = self._genome.merged
            self.x, self.text = self._genome.x, self._genome.places
            self.title = "Chromosome" + (f" (means of {merged} bins)" if merged > 1 else "")
        elif features.lengths is not None:
            self.x, self.text, self.title = features.lengths, None, "Fragment length (bp)"
        else:
            self._names = self.text = np.array(
                [plain(name) for name in features.names[:: self._step]]
            )
            self.x = np.arange(len(self._names)) * self._step + 1
            self.title = "End motif" if features.motifs else "Feature, in order of name"
            self.title += f" (one in {self._step} shown)" if self._step > 1 else ""

    def y(self, values: pd.Series) -> np.ndarray:
        cells = values.to_numpy(float)
        shown = self._genome.averaged(cells) if self._genome else cells[:: self._step]
        return shown.astype(np.float32)

    def line(
        self, values: pd.Series, name: str, colour: str, width: float = 2, **style: object
    ) -> go.Scatter:
        return go.Scatter(
            x=self.x,
            y=self.y(values),
            text=self.text,
            name=plain(name),
            legendgroup=plain(name),
            mode="lines",
            line={"color": colour, "width": width},
            **style,
        )

    def band(
        self, band: pd.DataFrame, name: str, colour: str, in_legend: bool = True
    ) -> list[go.Scatter]:
        """The mean as a line, inside the shaded middle 90%."""
        edge: dict[str, Any] = {
            "width": 0,
            "showlegend": False,
            "hoverinfo": "skip",
            "connectgaps": True,
        }
        return [
            self.line(band["low"], name, colour, **edge),
            self.line(
                band["high"],
                name,
                colour,
                fill="tonexty",
                fillcolor=translucent(colour, 0.18),
                **edge,
            ),
            self.line(band["mean"], name, colour, 1.5, showlegend=in_legend),
        ]

    def finish(self, figure: go.Figure, y: str, rows: int = 1) -> go.Figure:
        styled(figure, y=y, height=170 + 220 * rows).update_layout(showlegend=True)
        figure.update_xaxes(title_text=self.title, selector=-1)
        if self._genome is not None:
            self._genome.draw(figure)
        elif self._names is not None and len(self._names) <= MOST_NAMED:
            figure.update_xaxes(tickvals=self.x, ticktext=self._names, tickfont_size=11)
        return figure


def preview(
    tables: Mapping[str, pd.DataFrame], features: Features, kind: Kind, colours: Colours
) -> go.Figure:
    """The first few prepared profiles of each domain."""
    axis, figure = FeatureAxis(features), go.Figure()
    for domain, table in tables.items():
        for number in range(min(len(table), PREVIEW_SAMPLES)):
            line = axis.line(
                table.iloc[number], domain, colours[domain], 1, opacity=0.7, showlegend=number == 0
            )
            figure.add_trace(line)
    return axis.finish(figure, kind.unit).update_layout(height=330, margin_t=40)


def before_and_after(
    bands: dict[str, dict[str, pd.DataFrame]],
    features: Features,
    kind: Kind,
    colours: Colours,
    log: bool = False,
) -> go.Figure:
    axis, figure = FeatureAxis(features), _stacked(list(bands))
    for row, by_domain in enumerate(bands.values(), 1):
        for domain, band in by_domain.items():
            shown = band.where(band > 0) if log else band
            figure.add_traces(axis.band(shown, domain, colours[domain], row == 1), row, 1)
    figure.update_yaxes(type="log" if log else "linear", matches="y", exponentformat="power")
    if kind.name == "coverage":  # X and Y would squeeze the autosomes into a line
        autosomes = pd.concat([band[features.autosomal] for band in bands["before"].values()])
        figure.update_yaxes(
            range=[autosomes["low"].quantile(0.01) - 0.05, autosomes["high"].quantile(0.99) + 0.05]
        )
    return axis.finish(figure, kind.unit, len(bands))


def learned_bias(
    bands: dict[str, pd.DataFrame], features: Features, kind: Kind, colours: Colours
) -> go.Figure:
    axis, figure, is_ratio = FeatureAxis(features), go.Figure(), kind.link == "log"
    for domain, band in bands.items():
        figure.add_traces(axis.band(band, domain, colours[domain]))
    figure.add_hline(
        1 if is_ratio else 0, line={"color": NEUTRAL, "width": 1, "dash": "dash"}, opacity=1
    )
    return axis.finish(figure, "Before ÷ after" if is_ratio else "Before − after")


def patient_profile(
    stages: Mapping[str, pd.Series],
    controls: pd.DataFrame,
    features: Features,
    kind: Kind,
    colour: str,
) -> go.Figure:
    """One patient against the band of the reference's controls; a panel per stage."""
    axis, figure = FeatureAxis(features), _stacked(list(stages))
    for row, values in enumerate(stages.values(), 1):
        figure.add_traces(axis.band(controls, "Reference controls", NEUTRAL, row == 1), row, 1)
        figure.add_trace(axis.line(values, "This patient", colour, showlegend=row == 1), row, 1)
    return axis.finish(figure.update_yaxes(matches="y"), kind.unit, len(stages))


def _stacked(stages: list[str]) -> go.Figure:
    titles = [STAGES[stage] for stage in stages]
    return make_subplots(
        len(stages), 1, shared_xaxes=True, subplot_titles=titles, vertical_spacing=0.1
    )
