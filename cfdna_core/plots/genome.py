"""Figures of copy number and z-scores: one patient's, and the cohort's.

A patient's figures have a panel for each of their `stages`, under its key as the title. The printed
page draws the same traces, in `sketch`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..numerics.robust import positive_or_nan
from ..scoring.copy_number.bins import evenly, run_starts
from ..scoring.copy_number.calls import CopyNumber
from ..scoring.copy_number.findings import Change, changes_of
from ..scoring.copy_number.regions import Z_LIMIT
from ..scoring.scores import Scores, Tables
from .panels import (
    Panel,
    diagonal,
    line,
    panelled,
    points,
    single,
    with_gaps,
)
from .theme import (
    BAND,
    DIVERGING,
    GAIN,
    GUIDE,
    INK,
    LOSS,
    NEUTRAL,
    SHADE,
    Colours,
    colour_bar,
    plain,
    stage_title,
    thinned,
    with_notes,
)

MAX_POINTS = 3_000  # the autosomes at 1 Mb are drawn whole; more would slow the browser
MAX_ROWS, MAX_COLUMNS = 200, 700  # of the heatmap: about as many as its pixels can show
MAX_NAMED_ROWS = 30  # more names would overlap
MAX_Z_SHOWN = 12.0  # a taller bar would flatten the band of the controls
MAX_SEX_Z_SHOWN = 2 * Z_LIMIT  # a boy puts Y in the hundreds, which is no finding
LABEL_SHARE = 1 / 32  # of the genome's axis: the room that two digits need on a narrow screen
CONTROL_RANGE = f"Range of controls (|z| ≤ {Z_LIMIT:g})"
# By the side of a call.
CALL_NAMES = {-1: "Loss", 0: "No change called", 1: "Gain"}
CALL_COLOURS = {-1: LOSS, 0: NEUTRAL, 1: GAIN}
FOCAL_SYMBOLS = {-1: "triangle-down", 1: "triangle-up"}


class GenomeAxis:
    """The chromosomes end to end, in Mb, with neighbouring bins averaged if they are too many."""

    def __init__(self, bins: pd.DataFrame, most: int) -> None:
        chromosome = bins["chromosome"]
        self.lengths = bins["end"].groupby(chromosome, sort=False).max() / 1e6
        self.offsets = self.lengths.cumsum() - self.lengths
        self.merged = math.ceil(len(bins) / most)
        self.starts = run_starts(chromosome, bins.groupby("chromosome").cumcount() // self.merged)
        self.bin_starts, self.bin_ends = (
            self.position(chromosome, bins[x]) for x in ("start", "end")
        )
        middle = (bins["start"] + bins["end"]) / 2
        self.x = self.averaged(self.position(chromosome, middle)).round(2)
        places = zip(chromosome.iloc[self.starts], self.averaged(middle.to_numpy()) / 1e6)
        self.places = np.array([f"chr{name}, {mb:.0f} Mb" for name, mb in places])

    def position(self, chromosome: pd.Series, base: pd.Series) -> np.ndarray:
        return chromosome.map(self.offsets).to_numpy(float) + base.to_numpy(float) / 1e6

    def averaged(self, cells: np.ndarray) -> np.ndarray:
        known = np.add.reduceat(~np.isnan(cells), self.starts, axis=-1, dtype=float)
        total = np.add.reduceat(np.nan_to_num(cells), self.starts, axis=-1, dtype=float)
        return total / positive_or_nan(known)

    def title(self, *notes: str) -> str:
        means = f"means of {self.merged} bins" if self.merged > 1 else ""
        return with_notes("Chromosome", *notes, means)

    def labels(self) -> list[tuple[float, str, bool]]:
        """Each chromosome's middle and name, and whether it must step down to a second line."""
        labels, last = [], -np.inf
        for name, middle in (self.offsets + self.lengths / 2).items():
            is_lower = middle - last < LABEL_SHARE * self.lengths.sum()
            last = last if is_lower else middle
            labels.append((middle, name, is_lower))
        return labels

    def draw(self, figure: go.Figure) -> go.Figure:
        labels = self.labels()
        figure.update_xaxes(
            range=[0, self.lengths.sum()],
            tickvals=[middle for middle, _, _ in labels],
            ticktext=[f" <br>{name}" if is_lower else name for _, name, is_lower in labels],
            tickangle=0,
            tickfont_size=12,
            ticks="",
        )
        edge = {
            "type": "line",
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "line": {"color": BAND, "width": 1},
        }
        edges = [{**edge, "x0": x, "x1": x} for x in self.offsets.iloc[1:]]
        return figure.update_layout(shapes=[*figure.layout.shapes, *edges])


def genome_traces(calls: CopyNumber, axis: GenomeAxis) -> tuple[list[go.Scatter], float]:
    """One sample's log ratios in the colours of its calls, and how far from 0 they need room.
    A sample that failed has only grey points."""
    is_called = not calls.failed.item()
    ratios = axis.averaged(calls.log_ratios.to_numpy()[0])
    sides = np.sign(calls.states.to_numpy()[0, axis.starts] - 2) * is_called
    segments = calls.stretches[(calls.stretches["chromosome"] != "X") & is_called]
    segments = segments.assign(
        level=np.log2(segments["ratio"]),
        left=axis.bin_starts[segments["first"]],
        right=axis.bin_ends[segments["last"]],
    )
    wide = segments["level"][~segments["focal"] & (segments["bins"] >= 3)]
    reach = max(0.1, 1.25 * np.quantile(np.abs(np.nan_to_num(ratios)), 0.99), *1.15 * wide.abs())
    traces = []
    for side in np.unique(sides):
        shown = (sides == side) & ~np.isnan(ratios)
        marker = {"color": CALL_COLOURS[side], "size": 4, "opacity": 0.7}
        labels = {
            "name": CALL_NAMES[side],
            "text": axis.places[shown],
            "hovertemplate": "%{text}: %{y:.3f}",
        }
        traces.append(points(axis.x[shown], ratios[shown].round(4), marker, **labels))
    focal = segments[segments["focal"]].groupby("side")
    marks = [_focal_marks(events, side, reach) for side, events in focal]
    return [*traces, _segment_lines(segments), *marks], reach


def genome_profile(stages: Mapping[str, CopyNumber]) -> go.Figure:
    """One patient's log ratios along the genome, with the segments."""
    axis = GenomeAxis(next(iter(stages.values())).bins, MAX_POINTS)
    traces, reaches = zip(*(genome_traces(calls, axis) for calls in stages.values()))
    figure = _stacked(map(Panel, stages, traces), axis.title(), "log₂ coverage", max(reaches))
    return axis.draw(figure.update_layout(legend_itemsizing="constant"))


def chromosome_bars(z_scores: pd.Series, changes: list[Change]) -> go.Bar:
    """One sample's, in the colours of its calls. Where a chromosome has both a gain and a loss,
    the bar has the colour of its own direction."""
    sides = []
    for name, z in z_scores.items():
        called = {each.side for each in changes if each.chromosome == name and not each.focal}
        sides.append(np.sign(z) if len(called) > 1 else sum(called))
    is_normal_sex = z_scores.index.isin(["X", "Y"]) & np.equal(sides, 0)
    limits = np.where(is_normal_sex, MAX_SEX_Z_SHOWN, MAX_Z_SHOWN)
    return go.Bar(
        x=z_scores.index,
        y=z_scores.clip(-limits, limits),
        customdata=z_scores,
        text=z_scores.map("{:.0f}".format).where(z_scores.abs() > limits, ""),
        textposition="outside",
        textfont_size=11,
        constraintext="none",
        marker_color=[CALL_COLOURS[side] for side in sides],
        hovertemplate="%{x}: z = %{customdata:.1f}<extra></extra>",
    )


def z_reach(heights: Any) -> float:
    """With room for the number on a bar that is cut."""
    return 1.25 * np.abs(np.nan_to_num(heights)).max(initial=2 * Z_LIMIT)


def z_score_bars(stages: Mapping[str, Scores], sample: str) -> go.Figure:
    """One patient's z-scores against the band that holds the controls."""
    bars = {
        title: chromosome_bars(
            each.dosage.at("chromosome").loc[sample],
            changes_of(each.copy_number.of(sample))[sample],
        )
        for title, each in stages.items()
        if each.dosage and each.copy_number  # the reference may have no panel
    }
    panels = [Panel(title, [each]) for title, each in bars.items()]
    figure = _stacked(panels, "Chromosome", "z-score", z_reach([x.y for x in bars.values()]))
    figure.add_hrect(-Z_LIMIT, Z_LIMIT, **SHADE)
    return figure.update_xaxes(type="category", dtick=1, tickangle=0)


def _stacked(panels: Iterable[Panel], x: str, y: str, reach: float) -> go.Figure:
    figure = panelled(list(panels), x, y, 150, 230, stacked=True)
    figure.update_yaxes(range=[-reach, reach], zeroline=True, zerolinecolor=BAND)
    return figure.update_annotations(x=0, xanchor="left", bgcolor="white")


def tumour_fractions(stages: Mapping[str, CopyNumber], colour: str) -> go.Figure:
    """One patient's, with their intervals, and the detection limit of the last stage."""
    rows = pd.concat([calls.estimates for calls in stages.values()])
    fraction, high = rows["tumour_fraction"], rows["tumour_fraction_high"]
    limit = rows["detection_limit"].iloc[-1]
    estimates = points(
        fraction,
        list(stages),
        {"color": colour, "size": 13},
        error_x={"array": high - fraction, "arrayminus": fraction - rows["tumour_fraction_low"]},
        hovertemplate="%{x:.1%}<extra></extra>",
    )
    figure = single([estimates], "Tumour fraction", height=130 + 50 * len(stages))
    figure.add_vline(limit, name=f"Detection limit ({limit:.1%})", showlegend=True, line=GUIDE)
    figure.update_xaxes(tickformat=".0%", rangemode="tozero")
    return figure.update_yaxes(autorange="reversed", ticks="", tickfont_size=15)


def changed_calls(pairs: pd.DataFrame, readouts: Iterable[Scores]) -> go.Figure:
    """A row per corrected sample, cases first: where correction raised or lowered its calls.
    `pairs` holds those samples' paired results, in the order of the `readouts`."""
    samples = pairs.sort_values(
        ["is_control", "new_tumour_fraction"], ascending=[True, False], kind="stable"
    )
    shown = samples.iloc[evenly(len(samples), MAX_ROWS)]
    both: list[Any] = [(x.before.copy_number, x.copy_number) for x in readouts if x.before]
    copies, bins = np.vstack([new.states - old.states for old, new in both]), both[0][0].bins
    axis = GenomeAxis(bins, MAX_COLUMNS)
    changes = axis.averaged(copies[shown.index].astype(float))
    # Cells reach halfway to their neighbours, but never into the next chromosome.
    edges = np.concatenate([[0], (axis.x[1:] + axis.x[:-1]) / 2, [axis.lengths.sum()]])
    edges[run_starts(bins["chromosome"].iloc[axis.starts])] = axis.offsets
    key = {"tickvals": [-1, 0, 1], "ticktext": ["Lower", "Same", "Higher"]}
    cells = go.Heatmap(
        x=edges,
        z=changes.astype(np.float32),
        zmin=-1,
        zmax=1,
        colorscale=DIVERGING,
        colorbar=colour_bar("Copies after correction") | key,
        hovertemplate="%{z:+.1f} copies<extra></extra>",
    )
    title = axis.title(thinned(len(shown), len(samples)))
    figure = single([cells], title, height=int(np.clip(20 * len(shown) + 130, 300, 560)))
    cases = int((~shown["is_control"]).sum())
    ticks = dict(enumerate(map(plain, shown["new_sample"])))
    if len(shown) > MAX_NAMED_ROWS:
        groups = ((0, cases, "Cases"), (cases, len(shown), "Controls"))
        ticks = {(start + end) // 2: name for start, end, name in groups if end > start}
    if 0 < cases < len(shown):
        figure.add_hline(cases - 0.5, line={"color": INK, "width": 1})
    figure.update_yaxes(
        tickvals=list(ticks), ticktext=list(ticks.values()), ticks="", autorange="reversed"
    )
    return axis.draw(figure)


def tumour_fraction_kept(pairs: pd.DataFrame, colours: Colours) -> go.Figure:
    """After against before: tumours should stay on the diagonal, and controls fall to zero."""
    return _fractions({"": pairs}, ("before correction", "after correction"), colours)


def tumour_fraction_pairs(pairs: pd.DataFrame, colours: Colours) -> go.Figure:
    """Each replicate against its twin in the reference, before and after."""
    stages = dict(list(pairs.groupby("stage", sort=False)))
    return _fractions(stages, ("in the reference", "in the replicate"), colours)


def _fractions(stages: Tables, sides: tuple[str, str], colours: Colours) -> go.Figure:
    """Of paired results. `sides` has the words for x, and for y."""
    across, up = "old_tumour_fraction", "new_tumour_fraction"
    top = 1.08 * max(0.1, *(rows[[across, up]].to_numpy().max() for rows in stages.values()))
    panels = []
    for stage, rows in stages.items():
        shown, traces = rows.iloc[evenly(len(rows), MAX_POINTS)], [diagonal(top)]
        for (domain, is_control), group in shown.groupby(["domain", "is_control"], sort=False):
            symbol = "circle-open" if is_control else "circle"
            scatter = points(
                group[across],
                group[up],
                {"color": colours[domain], "symbol": symbol, "size": 9, "opacity": 0.85},
                text=group["new_sample"].map(plain),
                hovertemplate="%{text}: %{x:.1%}, %{y:.1%}",
                name=f"{plain(domain)}, {'controls' if is_control else 'cases'}",
            )
            traces.append(scatter)
        panels.append(Panel(stage_title(stage), traces))
    x, y = (f"Tumour fraction {words}" for words in sides)
    if note := thinned(len(shown), len(rows)):
        x += f"<br>({note})"
    scale = {"tickformat": ".0%", "range": [-0.03 * top, top]}
    return panelled(panels, x, y, 450, shared_y=True).update_xaxes(scale).update_yaxes(scale)


def _segment_lines(segments: pd.DataFrame) -> go.Scatter:
    copies = segments["copy_number"].astype(str) + np.where(
        segments["subclonal"], ", subclonal", ""
    )
    return line(
        with_gaps(segments["left"], segments["right"]),
        segments["level"].repeat(3),
        "Segment",
        {"color": INK, "width": 2.5},
        text=copies.repeat(3),
        hovertemplate="Copy number %{text}<extra></extra>",
    )


def _focal_marks(events: pd.DataFrame, side: int, reach: float) -> go.Scatter:
    return go.Scatter(
        x=(events["left"] + events["right"]) / 2,
        y=events["level"].clip(-0.92 * reach, 0.92 * reach),
        text=events["ratio"].map("×{:.2f}".format),
        mode="markers+text",
        textposition="middle right",
        marker={"symbol": FOCAL_SYMBOLS[side], "color": CALL_COLOURS[side], "size": 13},
        hovertemplate="Focal event, %{text}<extra></extra>",
    )
