"""Our figures as SVG files.

Plotly can export only through a browser, so the same traces are drawn again with Matplotlib.
"""

from __future__ import annotations

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import blended_transform_factory

from .contents import (
    BOX,
    axes_of,
    axis_of,
    edges_of,
    errors_of,
    given_or,
    panels_of,
    plain_words,
    title_of,
)
from .theme import INK

WIDTH, PIXELS_PER_INCH, POINTS_PER_PIXEL = 9.4, 100, 0.72  # as in the report
GROUP_WIDTH = 0.8  # of a category, shared by its bars or boxes
MOST_CELLS = 20_000  # a heatmap with more is embedded as a picture, or no editor would open it
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False, "font.size": 10}
LEGEND_PLACE: Any = "outside lower left"
MARKERS = {"square": "s", "diamond": "D", "triangle-up": "^", "triangle-down": "v"}
MARKERS |= {"cross": "P", "x": "X", "pentagon": "p"}
ANCHORS = {"middle": "center", "auto": "center", None: "center"}


def svg(figure: go.Figure, hide: Callable[[str], str], stamp: str = "") -> bytes:
    """`hide` gets every text. A `stamp` stands above the figure."""
    panels, layout = panels_of(figure), figure.layout
    with matplotlib.rc_context(STYLE):
        page = Figure((WIDTH, layout.height / PIXELS_PER_INCH), layout="constrained")
        lefts = sorted({axis_of(figure, x).domain[0] for x, _ in panels})
        tops = sorted({axis_of(figure, y).domain[1] for _, y in panels}, reverse=True)
        grid = page.add_gridspec(len(tops), len(lefts))
        entries: dict[str, Any] = {}
        first: dict[str, Axes] = {}
        for x, y in panels:
            across, up = axis_of(figure, x), axis_of(figure, y)
            axes = page.add_subplot(
                grid[tops.index(up.domain[1]), lefts.index(across.domain[0])],
                sharex=first.get(across.matches or x),
                sharey=first.get(up.matches or y),
            )
            first = {across.matches or x: axes, up.matches or y: axes} | first
            entries |= _Panel(figure, (x, y), axes, hide).drawn()
        if entries:
            columns = max(90 // (max(map(len, entries)) + 6), 1)
            page.legend(entries.values(), entries, loc=LEGEND_PLACE, ncols=columns, frameon=False)
        if title := "\n".join(filter(None, [stamp, hide(plain_words(layout.title.text))])):
            page.suptitle(title, x=0, ha="left", size="medium")
        page.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return file.getvalue()


class _Panel:
    def __init__(
        self, figure: go.Figure, names: tuple[str, str], axes: Axes, hide: Callable[[str], str]
    ) -> None:
        self.figure, self.names, self.axes, self.hide = figure, names, axes, hide
        self.traces = [trace for trace in figure.data if axes_of(trace) == names]
        self.categories: dict[str, dict[str, int]] = defaultdict(dict)
        groups = (trace.offsetgroup for trace in self.traces if "offsetgroup" in trace)
        self.groups = list(dict.fromkeys(filter(None, groups)))
        self.last_y = np.empty(0)

    def drawn(self) -> dict[str, Any]:
        """Returns the legend's entries."""
        entries = {}
        draw = {"scatter": self._scatter, "bar": self._bar, "box": self._box, "heatmap": self._map}
        for trace in self.traces:
            if (artist := draw[trace.type](trace)) and trace.showlegend:
                entries[self._text(trace.name)] = artist
        for side, name in zip("xy", self.names):
            self._axis(side, axis_of(self.figure, name))
        for shape, transform in self._own(self.figure.layout.shapes):
            if (artist := self._shape(shape, transform)) and shape.showlegend:
                entries[self._text(shape.name)] = artist
        for note, transform in self._own(self.figure.layout.annotations):
            across, up = (ANCHORS.get(each, each) for each in (note.xanchor, note.yanchor))
            self.axes.text(
                note.x,
                note.y,
                self._text(note.text),
                transform=transform,
                ha=across,
                va=up,
                size="small",
            )
        self.axes.set_title(self.hide(title_of(self.figure, *self.names)), size="medium")
        self.axes.spines[["top", "right"]].set_visible(False)
        return entries

    def _scatter(self, trace: go.Scatter) -> Any:
        x, y = self._places(trace, "x") + self._offset(trace), self._places(trace, "y")
        before, self.last_y = self.last_y, y
        artist: Any = None
        if "lines" in trace.mode:
            known = np.isfinite(y) if trace.connectgaps else slice(None)
            (artist,) = self.axes.plot(x[known], y[known], **_line(trace.line))
        if trace.fill == "toself":
            (artist,) = self.axes.fill(x, y, color=_colour(trace.fillcolor), lw=0)
        elif trace.fill:
            self.axes.fill_between(x, before, y, color=_colour(trace.fillcolor), lw=0)
        if "markers" in trace.mode:
            artist = self._markers(trace.marker, x, y)
        if "text" in trace.mode:
            for across, up, text in zip(x, y, trace.text):
                self.axes.text(across, up, self._text(text), ha="center", va="bottom")
        self._error_bars(trace, x, y)
        return artist

    def _markers(self, marker: Any, x: np.ndarray, y: np.ndarray) -> Any:
        colours = [_colour(each) for each in np.resize(given_or(marker.color, INK), len(x))]
        sizes = (np.resize(given_or(marker.size, 6), len(x)) * POINTS_PER_PIXEL) ** 2
        symbol = str(np.ravel(given_or(marker.symbol, "circle"))[0])
        is_open, shape = symbol.endswith("-open"), MARKERS.get(symbol.removesuffix("-open"), "o")
        look: Any = (
            {"edgecolors": colours, "facecolors": "none"}
            if is_open
            else {"color": colours, "lw": 0}
        )
        return self.axes.scatter(x, y, sizes, marker=shape, alpha=marker.opacity, **look)

    def _bar(self, trace: go.Bar) -> Any:
        x, y = self._places(trace, "x") + self._offset(trace), self._places(trace, "y")
        width = given_or(trace.width, GROUP_WIDTH / max(len(self.groups), 1))
        colours = [_colour(each) for each in np.ravel(given_or(trace.marker.color, INK))]
        bars = self.axes.bar(x, y, width, given_or(trace.base, 0), color=colours, lw=0)
        if trace.text is not None:
            self.axes.bar_label(bars, list(map(self._text, trace.text)), size="small")
        self._error_bars(trace, x, y)
        return bars

    def _box(self, trace: go.Box) -> Any:
        boxes = pd.DataFrame({name: trace[part] for part, name in BOX.items()}).to_dict("records")
        parts = ["boxprops", "whiskerprops", "capprops", "medianprops"]
        look: Any = {part: {"color": _colour(trace.marker.color)} for part in parts}
        return self.axes.bxp(
            boxes,
            self._places(trace, "y") + self._offset(trace),
            widths=GROUP_WIDTH**2 / max(len(self.groups), 1),
            orientation="horizontal",
            showfliers=False,
            manage_ticks=False,
            **look,
        )["boxes"][0]

    def _map(self, trace: go.Heatmap) -> None:
        cells = np.asarray(trace.z, float)
        scale = self.figure.layout.coloraxis if trace.coloraxis else trace
        low, high = (scale.cmin, scale.cmax) if trace.coloraxis else (trace.zmin, trace.zmax)
        if trace.y is not None:
            self._places(trace, "y")  # which notes its categories
        colours = [(at, _colour(colour)) for at, colour in scale.colorscale]
        mesh = self.axes.pcolormesh(
            edges_of(trace, "x", cells.shape[1]),
            edges_of(trace, "y", len(cells)),
            cells,
            cmap=LinearSegmentedColormap.from_list("", colours),
            vmin=low,
            vmax=high,
            rasterized=cells.size > MOST_CELLS,
        )
        if scale.showscale is not False:
            self.axes.figure.colorbar(mesh, label=self._text(scale.colorbar.title.text))

    def _error_bars(self, trace: Any, x: np.ndarray, y: np.ndarray) -> None:
        across, up = (errors_of(trace, side) for side in "xy")
        self.axes.errorbar(x, y, up, across, fmt="none", color=INK, lw=0.8)

    def _shape(self, shape: Any, transform: Any) -> Any:
        x, y = (shape.x0, shape.x1), (shape.y0, shape.y1)
        if shape.type == "line":
            return self.axes.plot(x, y, transform=transform, **_line(shape.line))[0]
        area = Rectangle(
            (x[0], y[0]), x[1] - x[0], y[1] - y[0], color=_colour(shape.fillcolor), lw=0, zorder=0
        )
        area.set_transform(transform)
        return self.axes.add_patch(area)

    def _axis(self, side: str, given: Any) -> None:
        axis = getattr(self.axes, f"{side}axis")
        axis.set_label_text(self._text(given.title.text))
        if given.type == "log":
            self.axes.set(**{f"{side}scale": "log"})
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
        if "%" in (given.tickformat or ""):
            axis.set_major_formatter(PercentFormatter(1))
        labels = dict(enumerate(self.categories[side]))
        if given.ticktext is not None:
            labels = dict(zip(given.tickvals, given.ticktext))
        if labels:
            turn = -(given.tickangle or 0)
            axis.set_ticks(
                list(labels), list(map(self._text, labels.values())), rotation=turn, size="small"
            )
        if given.range:
            ends = np.power(10.0, given.range) if given.type == "log" else given.range
            self.axes.set(**{f"{side}lim": ends})
        if given.autorange == "reversed":
            axis.set_inverted(True)
        if given.showticklabels is False:
            axis.set_tick_params(label1On=False)

    def _own(self, things: Any) -> Iterator[tuple[Any, Any]]:
        """The panel's shapes or notes, each with the coordinates in which it is placed."""
        for each in things:
            refs = each.xref or "x", each.yref or "y"
            is_own = [ref.split()[0] in (name, "paper") for ref, name in zip(refs, self.names)]
            if all(is_own) and refs != ("paper", "paper"):
                systems = (
                    self.axes.transData if ref in self.names else self.axes.transAxes
                    for ref in refs
                )
                yield each, blended_transform_factory(*systems)

    def _places(self, trace: Any, side: str) -> np.ndarray:
        values = np.arange(len(trace.y)) if trace[side] is None else trace[side]
        known = self.categories[side]
        places = [known.setdefault(x, len(known)) if isinstance(x, str) else x for x in values]
        return np.array(places, float)

    def _offset(self, trace: Any) -> float:
        if not trace.offsetgroup:
            return 0.0
        return GROUP_WIDTH * ((self.groups.index(trace.offsetgroup) + 0.5) / len(self.groups) - 0.5)

    def _text(self, text: object) -> str:
        return self.hide(plain_words(text))


def _line(line: Any) -> dict[str, Any]:
    return {
        "color": _colour(line.color or INK),
        "lw": given_or(line.width, 2) * POINTS_PER_PIXEL,
        "ls": {"dash": "--", "dot": ":"}.get(line.dash, "-"),
    }


def _colour(colour: str) -> Any:
    if not colour.startswith("rgb"):
        return colour
    red, green, blue, *opacity = map(float, re.findall(r"[\d.]+", colour))
    return red / 255, green / 255, blue / 255, *(opacity or [1])
