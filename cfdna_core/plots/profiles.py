"""Profiles along their features: the preview, before and after, differences, one patient."""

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
from ..scoring.copy_number.regions import Z_LIMIT
from .genome import GenomeAxis
from .theme import BAND, NEUTRAL, STAGES, Colours, plain, styled, translucent, wrapped

MOST_POINTS = 700  # along the genome: about one per pixel
MOST_FEATURES = 4 * MOST_POINTS  # unrelated features cannot be averaged, so more of them are drawn
MOST_NAMED = 64  # every three-base motif; more names would overlap
MOST_LETTERS = 14  # of a name on the axis; longer ones would leave no room for the plot
MOST_FAMILIES = 8  # of features that share the start of their name; more would not fit side by side
# Spans of a log axis: up to the first, plotly's even steps do; then three ticks a decade, then one.
LINEAR_DECADES, FEW_DECADES, MOST_DECADES = 0.8, 2.5, 6
PREVIEW_SAMPLES = 5  # per domain; more lines would hide one another


class FeatureAxis:
    """Chromosomes for bins, bp for lengths, and otherwise names. Many features are averaged."""

    def __init__(self, features: Features) -> None:
        self._genome = None if features.bins is None else GenomeAxis(features.bins, MOST_POINTS)
        self._step = 1 if features.lengths is not None else math.ceil(len(features) / MOST_FEATURES)
        self._ticks: dict[str, Any] = {}
        self.text: np.ndarray | None
        if self._genome is not None:
            merged = self._genome.merged
            self.x, self.text = self._genome.x, self._genome.places
            self.title = "Chromosome" + (f" (means of {merged} bins)" if merged > 1 else "")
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
        styled(figure, y=y, height=190 + 190 * rows).update_layout(showlegend=True)
        figure.update_xaxes(title_text=self.title, selector=-1)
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
    axis, figure = FeatureAxis(features), go.Figure()
    for domain, table in tables.items():
        for number in range(min(len(table), PREVIEW_SAMPLES)):
            line = axis.line(
                table.iloc[number], domain, colours[domain], 1, opacity=0.7, showlegend=number == 0
            )
            figure.add_trace(line)
    if kind.name == "coverage":
        shown = [table.iloc[:PREVIEW_SAMPLES, features.autosomal] for table in tables.values()]
        figure.update_yaxes(range=_coverage_range(np.vstack(shown)))
    return axis.finish(figure, kind.unit)


def _coverage_range(autosomes: np.ndarray) -> list[float]:
    """X and Y would squeeze the autosomes into a line."""
    low, high = np.nanquantile(autosomes, [0.002, 0.998])
    return [low - 0.05, high + 0.05]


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
    axis, figure = FeatureAxis(features), _stacked(list(bands))
    for row, by_domain in enumerate(bands.values(), 1):
        for domain, band in by_domain.items():
            shown = band.where(band > 0) if log else band
            figure.add_traces(axis.band(shown, domain, colours[domain], row == 1), row, 1)
    (log_scale(figure) if log else figure).update_yaxes(matches="y")
    if kind.name == "coverage":
        autosomes = np.vstack([band[features.autosomal] for band in bands["before"].values()])
        figure.update_yaxes(range=_coverage_range(autosomes))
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


def patient_profile(stages: Mapping[str, pd.Series], features: Features, colour: str) -> go.Figure:
    """One patient's z-scores. Features differ among themselves so much more than between people
    that, as measured, the controls' band would be thinner than the line."""
    name, band = "This patient", f"Range of controls (|z| ≤ {Z_LIMIT:g})"
    tables = {stage: scores.to_frame(name) for stage, scores in stages.items()}
    return _about_zero(tables, features, {name: colour}, Z_LIMIT, band, "z-score")


def _about_zero(
    stages: dict[str, pd.DataFrame],
    features: Features,
    colours: Colours,
    reach: float,
    band: str,
    y: str,
) -> go.Figure:
    """A panel per stage and a line per column, over a band of this `reach`."""
    axis, figure = FeatureAxis(features), _stacked(list(stages))
    for row, table in enumerate(stages.values(), 1):
        area = go.Scatter(
            x=axis.x[[0, -1, -1, 0]],
            y=[reach, reach, -reach, -reach],
            mode="none",
            fill="toself",
            fillcolor=BAND,
            name=band,
            legendgroup=band,
            hoverinfo="skip",
            showlegend=row == 1,
        )
        lines = [axis.line(table[x], x, colours[x], 1.5, showlegend=row == 1) for x in table]
        figure.add_traces([area, *lines], row, 1)
    figure.update_yaxes(matches="y", zeroline=True, zerolinecolor=NEUTRAL)
    return axis.finish(figure, y, len(stages))


def _stacked(stages: list[str]) -> go.Figure:
    titles = [STAGES[stage] for stage in stages]
    return make_subplots(
        len(stages), 1, shared_xaxes=True, subplot_titles=titles, vertical_spacing=0.12
    )
