"""Our figures as SVG files, and the numbers in them.

Plotly can export only through a browser, so the same traces are drawn again with Matplotlib.
"""

from __future__ import annotations

import html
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

from .theme import INK

WIDTH, PIXELS_PER_INCH, POINTS_PER_PIXEL = 9.4, 100, 0.72  # as in the report
GROUP_WIDTH = 0.8  # of a category, shared by its bars or boxes
MOST_CELLS = 20_000  # a heatmap with more is embedded as a picture, or no editor would open it
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False, "font.size": 10}
MARKERS = {"square": "s", "diamond": "D", "triangle-up": "^", "triangle-down": "v"}
MARKERS |= {"cross": "P", "x": "X", "pentagon": "p"}
BOX = {"lowerfence": "whislo", "q1": "q1", "median": "med", "q3": "q3", "upperfence": "whishi"}
ANCHORS = {"middle": "center", "auto": "center", None: "center"}


def source_data(figure: go.Figure) -> pd.DataFrame:
    """A row for each point, bar, box or cell that is drawn."""
    titles, parts = {name: _title(figure, *name) for name in _panels(figure)}, []
    for trace in figure.data:
        if trace.type == "heatmap":
            x, y = (_edges(trace, side, size) for side, size in zip("yx", np.shape(trace.z)))
            cells = pd.DataFrame(trace.z, _labels(trace.y, x), _labels(trace.x, y))
            table = cells.rename_axis(index="y", columns="x").stack().reset_index(name="value")
        else:
            names = [name for name in ("x", "y", "base", *BOX) if name in trace]
            table = pd.DataFrame({x: list(trace[x]) for x in names if trace[x] is not None})
            if trace.type == "bar" and trace.customdata is not None:  # a bar may be cut or scaled
                table["value"] = [np.ravel(each)[0] for each in trace.customdata]
            for side in (x for x in "xy" if f"error_{x}" in trace):
                if (errors := _errors(trace, side)) is not None:
                    table[[f"{side}_below", f"{side}_above"]] = errors.T
        table = table.dropna(subset=table.columns.intersection(["x", "y", "value"]))
        table = table.map(lambda cell: _words(cell) if isinstance(cell, str) else cell)
        parts.append(table.assign(panel=titles[_axes_of(trace)], series=_words(trace.name)))
    return pd.concat(parts).set_index(["panel", "series"])


def svg(figure: go.Figure, hide: Callable[[str], str], stamp: str = "") -> bytes:
    """`hide` gets every text. A `stamp` stands above the figure."""
    panels, layout = _panels(figure), figure.layout
    with matplotlib.rc_context(STYLE):
        page = Figure((WIDTH, layout.height / PIXELS_PER_INCH), layout="constrained")
        lefts = sorted({_axis(figure, x).domain[0] for x, _ in panels})
        tops = sorted({_axis(figure, y).domain[1] for _, y in panels}, reverse=True)
        grid, entries = page.add_gridspec(len(tops), len(lefts)), {}
        first: dict[str, Axes] = {}
        for x, y in panels:
            across, up = _axis(figure, x), _axis(figure, y)
            axes = page.add_subplot(
                grid[tops.index(up.domain[1]), lefts.index(across.domain[0])],
                sharex=first.get(across.matches or x),
                sharey=first.get(up.matches or y),
            )
            first = {across.matches or x: axes, up.matches or y: axes} | first
            entries |= _Panel(figure, (x, y), axes, hide).drawn()
        if entries:
            columns = max(90 // (max(map(len, entries)) + 6), 1)
            page.legend(
                entries.values(), entries, loc="outside lower left", ncols=columns, frameon=False
            )
        if title := "\n".join(filter(None, [stamp, hide(_words(layout.title.text))])):
            page.suptitle(title, x=0, ha="left", size="medium")
        page.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return file.getvalue()


class _Panel:
    def __init__(
        self, figure: go.Figure, names: tuple[str, str], axes: Axes, hide: Callable[[str], str]
    ) -> None:
        self.figure, self.names, self.axes, self.hide = figure, names, axes, hide
        self.traces = [trace for trace in figure.data if _axes_of(trace) == names]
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
            self._axis(side, _axis(self.figure, name))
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
        self.axes.set_title(self.hide(_title(self.figure, *self.names)), size="medium")
        self.axes.spines[["top", "right"]].set_visible(False)
        return entries

    def _scatter(self, trace: go.Scatter) -> Any:
        x, y = self._places(trace, "x") + self._offset(trace), self._places(trace, "y")
        before, self.last_y, artist = self.last_y, y, None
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
            for *place, text in zip(x, y, trace.text):
                self.axes.text(place[0], place[1], self._text(text), ha="center", va="bottom")
        self._error_bars(trace, x, y)
        return artist

    def _markers(self, marker: Any, x: np.ndarray, y: np.ndarray) -> Any:
        colours = [_colour(each) for each in np.resize(_given(marker.color, INK), len(x))]
        sizes = (np.resize(_given(marker.size, 6), len(x)) * POINTS_PER_PIXEL) ** 2
        symbol = str(np.ravel(_given(marker.symbol, "circle"))[0])
        is_open, shape = symbol.endswith("-open"), MARKERS.get(symbol.removesuffix("-open"), "o")
        look: Any = (
            {"edgecolors": colours, "facecolors": "none"}
            if is_open
            else {"color": colours, "lw": 0}
        )
        return self.axes.scatter(x, y, sizes, marker=shape, alpha=marker.opacity, **look)

    def _bar(self, trace: go.Bar) -> Any:
        x, y = self._places(trace, "x") + self._offset(trace), self._places(trace, "y")
        width = _given(trace.width, GROUP_WIDTH / max(len(self.groups), 1))
        colours = [_colour(each) for each in np.ravel(_given(trace.marker.color, INK))]
        bars = self.axes.bar(x, y, width, _given(trace.base, 0), color=colours, lw=0)
        if trace.text is not None:
            self.axes.bar_label(bars, list(map(self._text, trace.text)), size="small")
        self._error_bars(trace, x, y)
        return bars

    def _box(self, trace: go.Box) -> Any:
        boxes = pd.DataFrame({name: trace[part] for part, name in BOX.items()}).to_dict("records")
        look = {"color": _colour(trace.marker.color)}
        return self.axes.bxp(
            boxes,
            self._places(trace, "y") + self._offset(trace),
            widths=GROUP_WIDTH**2 / max(len(self.groups), 1),
            orientation="horizontal",
            showfliers=False,
            manage_ticks=False,
            **dict.fromkeys(["boxprops", "whiskerprops", "capprops", "medianprops"], look),
        )["boxes"][0]

    def _map(self, trace: go.Heatmap) -> None:
        cells, scale = (
            np.asarray(trace.z, float),
            self.figure.layout.coloraxis if trace.coloraxis else trace,
        )
        low, high = (scale.cmin, scale.cmax) if trace.coloraxis else (trace.zmin, trace.zmax)
        if trace.y is not None:
            self._places(trace, "y")  # which notes its categories
        colours = [(at, _colour(colour)) for at, colour in scale.colorscale]
        mesh = self.axes.pcolormesh(
            _edges(trace, "x", cells.shape[1]),
            _edges(trace, "y", len(cells)),
            cells,
            cmap=LinearSegmentedColormap.from_list("", colours),
            vmin=low,
            vmax=high,
            rasterized=cells.size > MOST_CELLS,
        )
        if scale.showscale is not False:
            self.axes.figure.colorbar(mesh, label=self._text(scale.colorbar.title.text))

    def _error_bars(self, trace: Any, x: np.ndarray, y: np.ndarray) -> None:
        across, up = (_errors(trace, side) for side in "xy")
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
        labels = dict(map(reversed, self.categories[side].items()))  # type: ignore[arg-type]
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
        return self.hide(_words(text))


def _panels(figure: go.Figure) -> list[tuple[str, str]]:
    return list(dict.fromkeys(map(_axes_of, figure.data)))


def _axes_of(trace: Any) -> tuple[str, str]:
    return trace.xaxis or "x", trace.yaxis or "y"


def _axis(figure: go.Figure, name: str) -> Any:
    return figure.layout[f"{name[0]}axis{name[1:]}"]


def _title(figure: go.Figure, x: str, y: str) -> str:
    """Plotly keeps a panel's title as a note along its top."""
    (left, right), top = _axis(figure, x).domain, _axis(figure, y).domain[1]
    notes = (each for each in figure.layout.annotations if each.xref == each.yref == "paper")
    return next(
        (_words(x.text) for x in notes if left <= x.x <= right and np.isclose(x.y, top)), ""
    )


def _edges(trace: go.Heatmap, side: str, count: int) -> np.ndarray:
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


def _errors(trace: Any, side: str) -> np.ndarray | None:
    """Below and above."""
    errors = trace[f"error_{side}"]
    if errors.array is None:
        return None
    return np.array([_given(errors.arrayminus, errors.array), errors.array], float).clip(0)


def _line(line: Any) -> dict[str, Any]:
    return {
        "color": _colour(line.color or INK),
        "lw": _given(line.width, 2) * POINTS_PER_PIXEL,
        "ls": {"dash": "--", "dot": ":"}.get(line.dash, "-"),
    }


def _colour(colour: str) -> Any:
    if not colour.startswith("rgb"):
        return colour
    red, green, blue, *opacity = map(float, re.findall(r"[\d.]+", colour))
    return red / 255, green / 255, blue / 255, *(opacity or [1])


def _given(value: Any, default: Any) -> Any:
    return default if value is None else value


def _words(text: object) -> str:
    """Plain, from the HTML that plotly renders."""
    return html.unescape(re.sub("<[^>]*>", "", str(text or "").replace("<br>", "\n")))
