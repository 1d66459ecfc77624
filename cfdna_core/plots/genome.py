"""Figures of copy number and z-scores: one patient's, and the cohort's.

A patient's figures take `stages`: before and after, or `{"only": calls}` for a single panel.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ..errors import InputError
from ..scoring.copy_number.bins import evenly, run_starts
from ..scoring.copy_number.calling import NO_CALL, CopyNumber, row_of
from ..scoring.copy_number.calls import Calls
from ..scoring.copy_number.consistency import Consistency
from ..scoring.copy_number.findings import fetal_fractions
from ..scoring.copy_number.regions import Z_LIMIT
from ..scoring.copy_number.z_scores import Level
from .theme import (
    BAND,
    DIVERGING,
    GAIN,
    INK,
    LOSS,
    NEUTRAL,
    STAGES,
    TITLE_LINE,
    TOOLBAR,
    Colours,
    colour_bar,
    legend_key,
    plain,
    styled,
    translucent,
)

MAX_POINTS = 3_000  # the autosomes at 1 Mb are drawn whole; more would slow the browser
MAX_ROWS, MAX_COLUMNS = 200, 700  # of the heatmap: about as many as its pixels can show
MAX_NAMED_ROWS = 30  # more names would overlap
MAX_Z_SHOWN = 12.0  # a taller bar would flatten the band of the controls
MAX_SEX_Z_SHOWN = 2 * Z_LIMIT  # a boy puts Y in the hundreds, which is no finding
LABEL_SHARE = 1 / 32  # of the genome's axis: the room that two digits need on a narrow screen
# A change in a finding, with its region; a karyotype stands at X.
NAMED_CHANGE = re.compile(r"(?:trisomy|gain of|loss of) ((?:\d+|X|Y)[pq]?)\b|4[57],(X)[XY]*")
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

    def labels(self) -> list[tuple[float, str, bool]]:
        """Each chromosome's middle and name, and whether it must step down to a second line."""
        labels, last = [], -np.inf
        for name, middle in (self.offsets + self.lengths / 2).items():
            is_lower = middle - last < LABEL_SHARE * self.lengths.sum()
            last = last if is_lower else middle
            labels.append((middle, name, is_lower))
        return labels

    def draw(self, figure: go.Figure) -> None:
        labels = self.labels()
        figure.update_xaxes(
            range=[0, self.lengths.sum()],
            tickvals=[middle for middle, _, _ in labels],
            ticktext=[f" <br>{name}" if is_lower else name for _, name, is_lower in labels],
            tickangle=0,
            tickfont_size=12,
            ticks="",
        )
        edge = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "opacity": 1}
        line = {"color": BAND, "width": 1}
        edges = [{**edge, "x0": x, "x1": x, "line": line} for x in self.offsets.iloc[1:]]
        figure.update_layout(shapes=[*figure.layout.shapes, *edges])


def genome_profile(stages: Mapping[str, Calls], sample: object) -> go.Figure:
    """One patient's log ratios along the genome, with the segments; a panel per stage."""
    patient = {stage: calls.copy_number.of(sample) for stage, calls in stages.items()}
    titles = [f"<b>{_title(stage)}:</b> {_finding(calls)}" for stage, calls in patient.items()]
    figure = make_subplots(
        len(patient), 1, shared_xaxes=True, subplot_titles=titles, vertical_spacing=0.12
    )
    axis, reach = GenomeAxis(next(iter(patient.values())).bins, MAX_POINTS), 0.1
    for row, calls in enumerate(patient.values(), start=1):
        ratios, segments = axis.averaged(calls.log_ratios.to_numpy()[0]), calls.segments
        direction = np.sign(calls.states.to_numpy()[0, axis.starts] - 2) + 1
        for code, (name, colour) in enumerate(CALL_COLOURS.items()):
            shown = (direction == code) & ~np.isnan(ratios)
            points = go.Scatter(
                x=axis.x[shown],
                y=ratios[shown].round(4),
                text=axis.places[shown],
                mode="markers",
                marker={"color": colour, "size": 4 if len(ratios) > 1000 else 5, "opacity": 0.7},
                hovertemplate="%{text}: %{y:.3f}",
                name=name,
                showlegend=False,
            )
            figure.add_trace(points, row, 1)
        figure.add_trace(_segment_lines(segments, axis, in_legend=row == 1), row, 1)
        segments = segments[~segments["call"].str.startswith("focal")]
        widest = segments.loc[segments["bins"] >= 3, "log2_ratio"].abs().to_numpy().max(initial=0)
        reach = max(reach, 1.25 * np.quantile(np.abs(np.nan_to_num(ratios)), 0.99), 1.15 * widest)
    for row, calls in enumerate(patient.values(), start=1):
        figure.add_trace(_focal_marks(calls, axis, reach), row, 1)
    figure.add_traces([legend_key(name, color=colour) for name, colour in CALL_COLOURS.items()])
    styled(figure, y="log₂ coverage", height=150 + 230 * len(patient))
    figure.update_yaxes(range=[-reach, reach], zeroline=True, zerolinecolor=BAND)
    figure.update_annotations(x=0, xanchor="left", bgcolor="white")
    note = f" (each point is the mean of {axis.merged} bins)" if axis.merged > 1 else ""
    figure.update_xaxes(title_text="Chromosome" + note, row=len(patient), col=1)
    axis.draw(figure)
    return figure


def z_score_bars(
    stages: Mapping[str, Calls], sample: object, colour: str, level: Level = "chromosome"
) -> go.Figure:
    """One patient's z-scores against the band that holds the controls. What the last stage's
    finding names is marked; X and Y are pale and kept short where a boy explains them."""
    if not all(calls.z_scores for calls in stages.values()):
        raise InputError("Z-scores need a panel. Mark at least 3 reference samples as controls.")
    last = list(stages.values())[-1]
    regions, findings = last.z_scores[level].columns, last.summary()["finding"]
    row = row_of(findings.index, sample)
    changes = _named_changes(findings.iloc[row], regions)
    is_sex = regions.str.startswith(("X", "Y"))
    is_aside = is_sex & _has_boy(last, row) & ~regions[is_sex].isin(list(changes)).any()
    limits = np.where(is_aside, MAX_SEX_Z_SHOWN, MAX_Z_SHOWN)
    figure, reach, is_any_cut = go.Figure(), 2 * Z_LIMIT, False
    for stage, calls in stages.items():
        table = calls.z_scores[level]
        scores = table.iloc[row_of(table.index, sample)]
        shown, is_cut = scores.clip(-limits, limits), scores.abs() > limits
        reach, is_any_cut = max(reach, shown.abs().max()), is_any_cut or is_cut.any()
        figure.add_bar(
            x=regions,
            y=shown,
            customdata=scores,
            text=np.where(is_cut, scores.map("{:.0f}".format), ""),
            textangle=-90,
            textposition="outside",
            textfont_size=11,
            constraintext="none",
            marker={
                "color": NEUTRAL if stage == "before" else colour,
                "opacity": np.where(is_aside, 0.35, 1),
            },
            name=_title(stage),
            showlegend=True,
            hovertemplate="%{x}: z = %{customdata:.1f}",
        )
    _band(figure, "y", -Z_LIMIT, Z_LIMIT, f"Range of controls (|z| ≤ {Z_LIMIT:g})")
    cut = " (a number marks a cut bar)" if is_any_cut else ""
    boy = " (pale: X and Y, as with a boy)" if is_aside.any() else ""
    styled(
        figure, ("Chromosome arm" if level == "arm" else "Chromosome") + boy, "z-score" + cut, 400
    )
    _mark_changes(figure, changes, regions)
    figure.update_xaxes(
        type="category",
        tickvals=regions,
        ticktext=[f"<b>{name}</b>" if name in changes else name for name in regions],
        tickangle=-90 if level == "arm" else 0,
    )
    return figure.update_yaxes(range=[-1.35 * reach, 1.35 * reach], zeroline=True)


def _has_boy(calls: Calls, row: int) -> bool:
    assert calls.dosage is not None
    return bool(fetal_fractions(calls.dosage)["from_y"].notna().iloc[row])


def _named_changes(finding: str, regions: pd.Index) -> dict[str, str]:
    """The finding's words for each of these chromosomes, or arms, that it names."""
    return {
        region: change[0]
        for change in NAMED_CHANGE.finditer(finding)
        for named in [change[1] or change[2]]
        for region in regions
        if named in (region, region.rstrip("pq")) or region == named.rstrip("pq")
    }


def _mark_changes(figure: go.Figure, changes: dict[str, str], regions: pd.Index) -> None:
    """A tinted column behind each, and above it the words, or how many there are."""
    places = [regions.get_loc(region) for region in changes]
    tint = {"fillcolor": translucent(GAIN, 0.15), "line_width": 0, "layer": "below"}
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


def tumour_fraction_bars(stages: Mapping[str, Calls], sample: object, colour: str) -> go.Figure:
    """One patient's tumour fraction against the range in which controls fall at the last stage."""
    patient = [calls.copy_number.of(sample) for calls in stages.values()]
    fractions = [np.nan_to_num(calls.tumour_fraction.iloc[0]) for calls in patient]
    limit = patient[-1].detection_limit
    bars = go.Bar(
        x=fractions,
        y=[_title(stage) for stage in stages],
        orientation="h",
        width=0.5,
        text=[calls.summary()["result"].iloc[0] for calls in patient],
        textposition="outside",
        marker_color=[NEUTRAL if stage == "before" else colour for stage in stages],
        hovertemplate="%{x:.1%}<extra></extra>",
        showlegend=False,
    )
    figure = go.Figure(bars)
    controls = patient[-1].control_range
    basis = f"; controls read {controls[0]:.1%} to {controls[1]:.1%}" if controls else ""
    _band(figure, "x", 0, limit, f"Below detection (up to {limit:.1%}{basis})")
    styled(figure, "Tumour fraction", height=130 + 50 * len(stages))
    figure.update_xaxes(tickformat=".0%", range=[0, 1.3 * max(*fractions, 3 * limit)])
    return figure.update_yaxes(autorange="reversed", ticks="", tickfont_size=15)


def changed_calls(consistency: Consistency) -> go.Figure:
    """A row per corrected sample, cases first: where correction raised or lowered its calls."""
    samples = consistency.within.sort_values(
        ["is_control", "tumour_fraction_after"], ascending=[True, False], kind="stable"
    )
    if samples.empty:
        return _notice("The correction changed no profile, so no call changed.")
    shown = samples.iloc[evenly(len(samples), MAX_ROWS)]
    axis = GenomeAxis(consistency.bins, MAX_COLUMNS)
    changes = axis.averaged(consistency.changes.to_numpy()[shown.index].astype(float))
    # Cells reach halfway to their neighbours, but never into the next chromosome.
    edges = np.concatenate([[0], (axis.x[1:] + axis.x[:-1]) / 2, [axis.lengths.sum()]])
    edges[run_starts(consistency.bins["chromosome"].iloc[axis.starts])] = axis.offsets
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
    notes = []
    if len(shown) < len(samples):
        notes.append(f"{len(shown):,} of {len(samples):,} samples shown")
    if axis.merged > 1:
        notes.append(f"means of {axis.merged} bins")
    title = "Chromosome" + (f" ({'; '.join(notes)})" if notes else "")
    figure = styled(go.Figure(cells), title, height=int(np.clip(20 * len(shown) + 130, 300, 560)))
    cases = int((~shown["is_control"]).sum())
    ticks = dict(enumerate(map(plain, shown["sample_id"])))
    if len(shown) > MAX_NAMED_ROWS:
        groups = ((0, cases, "Cases"), (cases, len(shown), "Controls"))
        ticks = {(start + end) // 2: name for start, end, name in groups if end > start}
    if 0 < cases < len(shown):
        figure.add_hline(cases - 0.5, line={"color": INK, "width": 1}, opacity=1)
    figure.update_yaxes(tickvals=list(ticks), ticktext=list(ticks.values()), ticks="")
    figure.update_yaxes(autorange="reversed")
    axis.draw(figure)
    return figure


def tumour_fraction_kept(consistency: Consistency, colours: Colours) -> go.Figure:
    """After against before: tumours should stay on the diagonal, and controls fall to zero."""
    if consistency.within.empty:
        return _notice("The correction changed no profile, so no tumour fraction changed.")
    panels = {"": consistency.within}
    return _fractions(panels, ("before", "after"), "before correction", "after correction", colours)


def tumour_fraction_pairs(consistency: Consistency, colours: Colours) -> go.Figure:
    """Each replicate against its twin in the reference, before and after."""
    if consistency.pairs.empty:
        return _notice("There are no replicate pairs.")
    panels = {_title(stage): rows for stage, rows in consistency.pairs.groupby("stage", sort=False)}
    return _fractions(
        panels, ("reference", "sample"), "in the reference", "in the replicate", colours
    )


def _fractions(
    panels: dict[str, pd.DataFrame], sides: tuple[str, str], x: str, y: str, colours: Colours
) -> go.Figure:
    across, up = (f"tumour_fraction_{side}" for side in sides)
    top = 1.08 * max(0.1, *(rows[[across, up]].to_numpy().max() for rows in panels.values()))
    figure = make_subplots(
        1, len(panels), shared_yaxes=True, subplot_titles=list(panels), horizontal_spacing=0.06
    )
    for column, rows in enumerate(panels.values(), start=1):
        diagonal = {"mode": "lines", "line": {"color": NEUTRAL, "dash": "dot", "width": 1}}
        figure.add_scatter(
            x=[0, top],
            y=[0, top],
            showlegend=False,
            hoverinfo="skip",
            row=1,
            col=column,
            **diagonal,
        )
        shown = rows.iloc[evenly(len(rows), MAX_POINTS)]
        for (domain, is_control), group in shown.groupby(["domain", "is_control"], sort=False):
            name = f"{plain(domain)}, {'controls' if is_control else 'cases'}"
            symbol = "circle-open" if is_control else "circle"
            points = go.Scatter(
                x=group[across],
                y=group[up],
                text=group["sample_id"].map(plain),
                mode="markers",
                marker={"color": colours[domain], "symbol": symbol, "size": 9, "opacity": 0.85},
                hovertemplate="%{text}: %{x:.1%}, %{y:.1%}",
                name=name,
                legendgroup=name,
                showlegend=column == 1,
            )
            figure.add_trace(points, 1, column)
    note = f"<br>({len(shown):,} of {len(rows):,} samples shown)" if len(shown) < len(rows) else ""
    styled(figure, f"Tumour fraction {x}{note}", f"Tumour fraction {y}", 450)
    scale = {"tickformat": ".0%", "range": [-0.03 * top, top]}
    return figure.update_xaxes(**scale).update_yaxes(**scale)


def _segment_lines(segments: pd.DataFrame, axis: GenomeAxis, in_legend: bool) -> go.Scatter:
    ends = [axis.position(segments["chromosome"], segments[edge]) for edge in ("start", "end")]
    gaps = np.full(len(segments), np.nan)
    copies = segments["copy_number"].astype(str) + np.where(
        segments["subclonal"], ", subclonal", ""
    )
    return go.Scatter(
        x=np.column_stack([*ends, gaps]).ravel(),
        y=np.repeat(segments["log2_ratio"].to_numpy(), 3),
        text=np.repeat(copies.to_numpy(), 3),
        mode="lines",
        line={"color": INK, "width": 2.5},
        hovertemplate="Copy number %{text}<extra></extra>",
        name="Segment",
        legendgroup="Segment",
        legendrank=1001,
        showlegend=in_legend,
    )


def _focal_marks(calls: CopyNumber, axis: GenomeAxis, reach: float) -> go.Scatter:
    events = calls.segments[calls.segments["call"].str.startswith("focal")]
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
        showlegend=False,
    )


def _finding(patient: CopyNumber) -> str:
    if patient.failed.iloc[0]:
        return NO_CALL
    if patient.below_detection.iloc[0]:
        return f"tumour below detection (limit {patient.detection_limit:.1%})"
    fraction, ploidy = patient.tumour_fraction.iloc[0], patient.ploidy.iloc[0]
    return f"tumour fraction {fraction:.1%}, ploidy {ploidy:.1f}"


def _title(stage: str) -> str:
    return STAGES.get(stage, plain(stage))


def _band(figure: go.Figure, axis: str, low: float, high: float, name: str) -> None:
    add = figure.add_hrect if axis == "y" else figure.add_vrect
    add(
        low,
        high,
        fillcolor=BAND,
        opacity=1,
        line_width=0,
        layer="below",
        name=name,
        showlegend=True,
    )
    figure.update_layout(showlegend=True)


def _notice(text: str) -> go.Figure:
    figure = styled(go.Figure(), height=180).update_xaxes(visible=False).update_yaxes(visible=False)
    return figure.add_annotation(text=text, xref="paper", yref="paper", showarrow=False)
