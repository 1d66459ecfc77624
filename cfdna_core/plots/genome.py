"""Figures of copy number and z-scores: one patient's, and the cohort's.

A patient's figures take `Scores` with calls, and show each of their stages.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..scoring.copy_number.bins import evenly, run_starts
from ..scoring.copy_number.calls import NO_CALL, CopyNumber, row_of
from ..scoring.copy_number.findings import changes_of
from ..scoring.copy_number.regions import Z_LIMIT
from ..scoring.scores import Scores, Tables
from .panels import (
    Panel,
    diagonal,
    legend_key,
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
    INK,
    LOSS,
    NEUTRAL,
    SHADE,
    TITLE_LINE,
    TOOLBAR,
    Colours,
    colour_bar,
    plain,
    stage_title,
    thinned,
    translucent,
    with_notes,
)

MAX_POINTS = 3_000  # the autosomes at 1 Mb are drawn whole; more would slow the browser
MAX_ROWS, MAX_COLUMNS = 200, 700  # of the heatmap: about as many as its pixels can show
MAX_NAMED_ROWS = 30  # more names would overlap
MAX_Z_SHOWN = 12.0  # a taller bar would flatten the band of the controls
MAX_SEX_Z_SHOWN = 2 * Z_LIMIT  # a boy puts Y in the hundreds, which is no finding
LABEL_SHARE = 1 / 32  # of the genome's axis: the room that two digits need on a narrow screen
CONTROL_RANGE = f"Range of controls (|z| ≤ {Z_LIMIT:g})"
CALL_COLOURS = {"Loss": LOSS, "Two copies": NEUTRAL, "Gain": GAIN}


class GenomeAxis:
    """The chromosomes end to end, in Mb, with neighbouring bins averaged if they are too many."""

    def __init__(self, bins: pd.DataFrame, most: int) -> None:
        chromosome = bins["chromosome"]
        self.lengths = bins["end"].groupby(chromosome, sort=False).max() / 1e6
        self.offsets = self.lengths.cumsum() - self.lengths
        self.merged = math.ceil(len(bins) / most)
        self.starts = run_starts(chromosome, bins.groupby("chromosome").cumcount() // self.merged)
        middle = (bins["start"] + bins["end"]) / 2
        self.x = self.averaged(self.position(chromosome, middle)).round(2)
        places = zip(chromosome.iloc[self.starts], self.averaged(middle.to_numpy()) / 1e6)
        self.places = np.array([f"chr{name}, {mb:.0f} Mb" for name, mb in places])

    def position(self, chromosome: pd.Series, base: pd.Series) -> np.ndarray:
        return chromosome.map(self.offsets).to_numpy(float) + base.to_numpy(float) / 1e6

    def averaged(self, cells: np.ndarray) -> np.ndarray:
        known = np.add.reduceat(~np.isnan(cells), self.starts, axis=-1, dtype=float)
        total = np.add.reduceat(np.nan_to_num(cells), self.starts, axis=-1, dtype=float)
        return total / np.where(known > 0, known, np.nan)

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


class GenomePoints:
    """One sample's log ratios along an axis: which points have each call, and their reach."""

    def __init__(self, calls: CopyNumber, axis: GenomeAxis) -> None:
        self.ratios = axis.averaged(calls.log_ratios.to_numpy()[0])
        self.reach = max(0.1, 1.25 * np.quantile(np.abs(np.nan_to_num(self.ratios)), 0.99))
        copies = np.where(np.isnan(self.ratios), np.nan, calls.states.to_numpy()[0, axis.starts])
        self.by_call = {"Loss": copies < 2, "Two copies": copies == 2, "Gain": copies > 2}


def genome_profile(scores: Scores, sample: object) -> go.Figure:
    """One patient's log ratios along the genome, with the segments; a panel per stage."""
    patient = _calls_of(scores, sample)
    axis, reach, panels = GenomeAxis(next(iter(patient.values())).bins, MAX_POINTS), 0.0, []
    for stage, calls in patient.items():
        bins, segments = GenomePoints(calls, axis), _autosomal_segments(calls)
        traces = [
            points(
                axis.x[shown],
                bins.ratios[shown].round(4),
                {
                    "color": CALL_COLOURS[call],
                    "size": 4 if len(shown) > 1000 else 5,
                    "opacity": 0.7,
                },
                text=axis.places[shown],
                hovertemplate="%{text}: %{y:.3f}",
                name=call,
                showlegend=False,
            )
            for call, shown in bins.by_call.items()
        ]
        title = f"<b>{stage_title(stage)}:</b> {_finding(calls)}"
        panels.append(Panel(title, [*traces, _segment_lines(segments, axis)]))
        is_wide = ~segments["call"].str.startswith("focal") & (segments["bins"] >= 3)
        reach = max(reach, bins.reach, *1.15 * segments.loc[is_wide, "log2_ratio"].abs())
    for panel, calls in zip(panels, patient.values()):
        panel.traces.append(_focal_marks(calls, axis, reach))
    panels[0].traces.extend(legend_key(call, color=colour) for call, colour in CALL_COLOURS.items())
    note = f"each point is the mean of {axis.merged} bins" if axis.merged > 1 else ""
    figure = panelled(
        panels, with_notes("Chromosome", note), "log₂ coverage", 150, 230, stacked=True
    )
    figure.update_yaxes(range=[-reach, reach], zeroline=True, zerolinecolor=BAND)
    return axis.draw(figure.update_annotations(x=0, xanchor="left", bgcolor="white"))


def z_score_bars(scores: Scores, sample: object, colour: str) -> go.Figure:
    """One patient's z-scores against the band that holds the controls. What the last stage's
    finding names is marked; X and Y are pale and kept short where a boy explains them."""
    assert scores.dosage is not None and scores.copy_number is not None
    regions, row = scores.dosage.at("chromosome").columns, row_of(scores.ids, sample)
    calls = scores.copy_number.of(sample)
    (found,) = changes_of(calls).values()
    changes = {x.chromosome: str(x) for x in found if not (x.focal or calls.failed.iloc[0])}
    has_boy = calls.sex["male_dna"].notna().iloc[0]
    is_sex = regions.str.startswith(("X", "Y"))
    is_aside = is_sex & has_boy & ~regions[is_sex].isin(list(changes)).any()
    limits = np.where(is_aside, MAX_SEX_Z_SHOWN, MAX_Z_SHOWN)
    bars, reach, is_any_cut = [], 2 * Z_LIMIT, False
    for stage, dosage in ((stage, each.dosage) for stage, each in scores.stages.items()):
        if dosage is None:  # the reference has no panel
            continue
        z = dosage.z[regions].iloc[row]
        shown, is_cut = z.clip(-limits, limits), z.abs() > limits
        reach, is_any_cut = max(reach, shown.abs().max()), is_any_cut or is_cut.any()
        bar = go.Bar(
            x=regions,
            y=shown,
            customdata=z,
            text=np.where(is_cut, z.map("{:.0f}".format), ""),
            textangle=-90,
            textposition="outside",
            textfont_size=11,
            constraintext="none",
            marker={
                "color": NEUTRAL if stage == "before" else colour,
                "opacity": np.where(is_aside, 0.35, 1),
            },
            name=stage_title(stage),
            hovertemplate="%{x}: z = %{customdata:.1f}",
        )
        bars.append(bar)
    cut = " (a number marks a cut bar)" if is_any_cut else ""
    boy = " (pale: X and Y, as with a boy)" if is_aside.any() else ""
    figure = single(bars, "Chromosome" + boy, "z-score" + cut, 400)
    figure.add_hrect(-Z_LIMIT, Z_LIMIT, name=CONTROL_RANGE, showlegend=True, **SHADE)
    _mark_changes(figure, changes, regions)
    figure.update_xaxes(
        type="category",
        tickvals=regions,
        ticktext=[f"<b>{name}</b>" if name in changes else name for name in regions],
        tickangle=0,
    )
    return figure.update_yaxes(range=[-1.35 * reach, 1.35 * reach], zeroline=True)


def _calls_of(scores: Scores, sample: object) -> dict[str, CopyNumber]:
    stages = {stage: each.copy_number for stage, each in scores.stages.items()}
    return {stage: calls.of(sample) for stage, calls in stages.items() if calls}


def _autosomal_segments(calls: CopyNumber) -> pd.DataFrame:
    return calls.segments[calls.segments["chromosome"] != "X"]


def _mark_changes(figure: go.Figure, changes: dict[str, str], regions: pd.Index) -> None:
    """A tinted column behind each, and above it the words, or how many there are."""
    places = [regions.get_loc(region) for region in changes]
    tint = SHADE | {"fillcolor": translucent(GAIN, 0.15)}
    for place in places:
        figure.add_shape(x0=place - 0.5, x1=place + 0.5, yref="paper", y0=0, y1=1, **tint)
    if words := list(dict.fromkeys(changes.values())):
        is_alone = len(words) == 1
        figure.add_annotation(
            text=f"<b>{words[0]}</b>" if is_alone else f"<b>{len(words)} changes, tinted</b>",
            x=places[0] if is_alone else len(regions) / 2,
            yref="paper",
            y=1,
            yanchor="bottom",
            showarrow=False,
            font={"color": GAIN, "size": 17},
        )
        figure.update_layout(margin_t=TOOLBAR + TITLE_LINE)


def tumour_fraction_bars(scores: Scores, sample: object, colour: str) -> go.Figure:
    """One patient's tumour fraction against the range in which controls fall at the last stage."""
    stages = _calls_of(scores, sample)
    patient = list(stages.values())
    fractions = [np.nan_to_num(calls.tumour_fraction.iloc[0]) for calls in patient]
    limit = patient[-1].detection_limit.iloc[0]
    bars = go.Bar(
        x=fractions,
        y=[stage_title(stage) for stage in stages],
        orientation="h",
        width=0.5,
        text=[calls.summary()["result"].iloc[0] for calls in patient],
        textposition="outside",
        marker_color=[NEUTRAL if stage == "before" else colour for stage in stages],
        hovertemplate="%{x:.1%}<extra></extra>",
    )
    figure = single([bars], "Tumour fraction", height=130 + 50 * len(stages))
    name = f"Under this library's detection limit ({limit:.1%})"
    figure.add_vrect(0, limit, name=name, showlegend=True, **SHADE)
    figure.update_xaxes(tickformat=".0%", range=[0, 1.3 * max(*fractions, 3 * limit)])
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


def _segment_lines(segments: pd.DataFrame, axis: GenomeAxis) -> go.Scatter:
    ends = [axis.position(segments["chromosome"], segments[edge]) for edge in ("start", "end")]
    copies = segments["copy_number"].astype(str) + np.where(
        segments["subclonal"], ", subclonal", ""
    )
    return line(
        with_gaps(*ends),
        segments["log2_ratio"].repeat(3),
        "Segment",
        {"color": INK, "width": 2.5},
        text=copies.repeat(3),
        hovertemplate="Copy number %{text}<extra></extra>",
        legendrank=1001,
    )


def _focal_marks(calls: CopyNumber, axis: GenomeAxis, reach: float) -> go.Scatter:
    segments = _autosomal_segments(calls)
    events = segments[segments["call"].str.startswith("focal")]
    is_gain = (events["call"] == "focal gain").to_numpy()
    return go.Scatter(
        x=axis.position(events["chromosome"], (events["start"] + events["end"]) / 2),
        y=events["log2_ratio"].clip(-0.92 * reach, 0.92 * reach),
        text=[f"×{2**ratio:.1f}" for ratio in events["log2_ratio"]],
        mode="markers+text",
        textposition="middle right",
        marker={
            "symbol": np.where(is_gain, "triangle-up", "triangle-down"),
            "color": np.where(is_gain, GAIN, LOSS),
            "size": 13,
        },
        hovertemplate="Focal event, %{text}<extra></extra>",
    )


def _finding(patient: CopyNumber) -> str:
    if patient.failed.iloc[0]:
        return NO_CALL
    if patient.below_detection.iloc[0]:
        return f"tumour below detection (limit {patient.detection_limit.iloc[0]:.1%})"
    fraction, ploidy = patient.tumour_fraction.iloc[0], patient.ploidy.iloc[0]
    return f"tumour fraction {fraction:.1%}, ploidy {ploidy:.1f}"
