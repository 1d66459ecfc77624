"""Figures of NMF signatures, their weights, the batches' filters, and their validation.

`weights` is samples by signatures. `samples` has the same rows in the same order, with a
`domain` column and perhaps a `condition` column.
"""

from __future__ import annotations

from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import sample_colorscale
from plotly.subplots import make_subplots

from ..data.features import Features
from ..data.space import SHORT_BP
from ..readouts.copy_number.bins import evenly
from .theme import GAIN, LOSS, NEUTRAL, OKABE_ITO, TOL_MUTED, Colours, plain, styled

MOST_BARS = 600  # more would be thinner than a pixel
MOST_POINTS = 5000  # more would slow the browser
PANELS_PER_ROW = 3  # more would leave no room for their titles
OWN_PALETTE = TOL_MUTED + OKABE_ITO[::-1]  # last come the colours of the first domains
SYMBOLS = ("circle", "square-open", "diamond", "x")
NAMED_MOTIFS = 2  # more would not fit a panel's title


def signature_names(signatures: pd.DataFrame) -> list[str]:
    """Each signature's number, and what sets it apart from the others' average."""
    shares, lengths = signatures.to_numpy(), Features(signatures.columns).lengths
    if lengths is None:
        excess = (shares - shares.mean(axis=0)) / np.sqrt(shares.mean(axis=0) + 1e-12)
        motifs = (signatures.columns[np.argsort(-row)[:NAMED_MOTIFS]] for row in excess)
        traits = [f"rich in {', '.join(map(str, each))}" for each in motifs]
    else:
        peaks, short = lengths[shares.argmax(axis=1)], shares[:, lengths < SHORT_BP].sum(axis=1)
        traits = [f"peak {at:g} bp, {share:.0%} short" for at, share in zip(peaks, short)]
    return [f"{number}: {trait}" for number, trait in enumerate(traits, 1)]


def signature_colours(count: int) -> list[str]:
    """One each, by position, in every figure."""
    if count <= len(OWN_PALETTE):
        return list(OWN_PALETTE[:count])
    return list(sample_colorscale("Turbo", count))


def signature_curves(signatures: pd.DataFrame, association: pd.Series | None = None) -> go.Figure:
    """Signatures by features. With `association`, the legend says which go with cases and which
    with controls; the stronger that is, the bolder the line."""
    x, title = _feature_axis(signatures.columns)
    figure = go.Figure()
    for (name, shares), colour in zip(signatures.iterrows(), signature_colours(len(signatures))):
        label, line = plain(name), {"color": colour, "width": 2}
        if association is not None and (leaning := association[name]):
            line["width"] = 2 + 2 * abs(leaning) / association.abs().max()
            label += f" ({'cases' if leaning > 0 else 'controls'}, {leaning:+.2f})"
        figure.add_scatter(x=x, y=shares.to_numpy(), name=label, line=line, mode="lines")
    return _with_side_legend(styled(figure, title, "Share of the signature"))


def filter_curves(filters: pd.DataFrame, colours: Colours) -> go.Figure:
    """Domains by features: each domain's yield relative to the reference's."""
    x, title = _feature_axis(filters.columns)
    figure = go.Figure()
    for domain, values in filters.iterrows():
        line = {"color": colours.get(domain, NEUTRAL)}
        figure.add_scatter(x=x, y=values.to_numpy(), name=plain(domain), line=line, mode="lines")
    figure.update_yaxes(type="log", minorloglabels="complete")
    return _with_side_legend(styled(figure, title, "Yield relative to the reference"))


def weights_by_sample(weights: pd.DataFrame, samples: pd.DataFrame) -> go.Figure:
    """A stacked bar per sample, in groups by domain and condition."""
    group = (samples["domain"].map(plain) + "<br>" + _conditions(samples).map(plain)).to_numpy()
    code, names = pd.factorize(group)
    order = np.lexsort((weights.iloc[:, 0], code, pd.factorize(samples["domain"])[0]))
    order = order[evenly(len(order), MOST_BARS)]
    gaps = np.cumsum(np.diff(code[order], prepend=code[order[0]]) != 0)
    x = np.arange(len(order)) + gaps * max(len(order) / 50, 1)
    ids = [plain(name) for name in weights.index[order]]
    figure = go.Figure()
    for name, colour in zip(weights.columns, signature_colours(weights.shape[1])):
        figure.add_bar(
            x=x,
            y=weights[name].to_numpy()[order],
            width=1,
            name=plain(name),
            marker={"color": colour, "line_width": 0},
            hovertext=ids,
            hovertemplate="%{hovertext}: %{y:.3f}",
        )
    middles = pd.Series(x).groupby(code[order]).mean()
    figure.update_xaxes(tickvals=middles.to_numpy(), ticktext=names[middles.index], ticks="")
    figure.update_layout(barmode="stack", yaxis_range=[0, 1])
    return _with_side_legend(styled(figure, _shown(len(order), len(weights), "sample"), "Weight"))


def weights_by_group(weights: pd.DataFrame, samples: pd.DataFrame, colours: Colours) -> go.Figure:
    """A panel per signature, with a box per condition and domain. Whiskers span 5 to 95%."""
    figure, cells = _panels(list(weights.columns))
    for title, colour in zip(figure.layout.annotations, signature_colours(weights.shape[1])):
        title.text = f'<span style="color:{colour}">■</span> {title.text}'
    conditions = _conditions(samples).map(plain).to_numpy()
    boxes, places = [], []
    for domain in samples["domain"].unique():
        rows = (samples["domain"] == domain).to_numpy()
        summary = weights[rows].groupby(conditions[rows]).quantile([0.05, 0.25, 0.5, 0.75, 0.95])
        for name, cell in zip(weights.columns, cells):
            table = summary[name].unstack()
            box = go.Box(
                x=list(table.index),
                **dict(zip(("lowerfence", "q1", "median", "q3", "upperfence"), table.T.to_numpy())),
                name=plain(domain),
                marker_color=colours.get(domain, NEUTRAL),
                legendgroup=plain(domain),
                offsetgroup=plain(domain),
                showlegend=cell == cells[0],
            )
            boxes.append(box)
            places.append(cell)
    figure.add_traces(boxes, *map(list, zip(*places)))
    figure.update_layout(boxmode="group")
    return _with_side_legend(styled(figure, y="Weight", height=120 + 260 * cells[-1][0]))


def control_weights_pca(
    weights: pd.DataFrame, samples: pd.DataFrame, colours: Colours
) -> go.Figure:
    """Pass the controls alone: their domains overlap if the weights are free of the protocol."""
    centred = weights.to_numpy() - weights.to_numpy().mean(axis=0)
    centred = np.pad(centred, ((0, 0), (0, 1)))  # one signature still gives two axes
    variances, axes = np.linalg.eigh(centred.T @ centred)
    leading = [-1, -2]  # `eigh` puts the largest last
    explained = variances[leading].clip(0) / max(variances.sum(), 1e-300)
    shown = evenly(len(weights), MOST_POINTS)
    points, domains = centred[shown] @ axes[:, leading], samples["domain"].to_numpy()[shown]
    figure = go.Figure()
    for domain in pd.unique(domains):
        rows = domains == domain
        figure.add_scatter(
            x=points[rows, 0],
            y=points[rows, 1],
            mode="markers",
            name=plain(domain),
            marker={"color": colours.get(domain, NEUTRAL), "size": 8, "opacity": 0.75},
            hovertext=[plain(name) for name in weights.index[shown][rows]],
            hoverinfo="text+name",
        )
    x, y = (f"Component {n + 1} ({share:.0%})" for n, share in enumerate(explained))
    subset = _shown(len(shown), len(weights), "control")
    return _with_side_legend(styled(figure, f"{x}<br>{subset}" if subset else x, y))


def rank_curve(curve: pd.DataFrame, chosen: int) -> go.Figure:
    """Held-out loss and stability by the number of signatures."""
    figure, _ = _panels(["Held-out loss (lower is better)", "Stability across folds"])
    line = {"x": curve.index, "mode": "lines+markers", "line_color": LOSS, "showlegend": False}
    errors = {"array": curve["standard_error"], "thickness": 1}
    figure.add_scatter(y=curve["held_out_loss"], error_y=errors, name="Loss", **line, row=1, col=1)
    figure.add_scatter(y=curve["stability"], name="Stability", **line, row=1, col=2)
    figure.add_vline(chosen, line={"color": GAIN, "dash": "dash", "width": 2}, opacity=1)
    figure.update_yaxes(type="log", dtick="D2", tickformat=".0e", col=1)
    figure.update_yaxes(range=[0, 1.05], col=2)
    figure.update_xaxes(dtick=1)
    return styled(figure, f"Signatures (chosen: {chosen})", "Nats per sample")


def transfer_by_rank(table: pd.DataFrame) -> go.Figure:
    """A panel per held-out domain. A method without signatures is a level line."""
    return _transfer(table, "signatures", "Signatures")


def transfer_by_batch_size(table: pd.DataFrame) -> go.Figure:
    """The same when the held-out domain arrives in small batches; a refusal leaves a gap."""
    return _transfer(table, "batch_size", "Samples per batch").update_xaxes(type="log")


def _transfer(table: pd.DataFrame, column: str, title: str) -> go.Figure:
    domains, ticks = list(table["held_out"].unique()), sorted(table[column].dropna().unique())
    figure, cells = _panels([f"Held out: {domain}" for domain in domains])
    methods = table["method"].unique()
    colours = dict(zip(methods, cycle((NEUTRAL, *OWN_PALETTE))))
    symbols = dict(zip(methods, cycle(SYMBOLS)))  # methods often coincide
    for (domain, method), rows in table.groupby(["held_out", "method"], sort=False):
        row, col = cells[domains.index(domain)]
        data = {"x": rows[column], "y": rows["auc"], "mode": "lines+markers"}
        data["error_y"] = {"array": rows["standard_error"], "thickness": 1}
        if rows[column].isna().all():
            data = {"x": ticks, "y": [*rows["auc"]] * len(ticks), "line_dash": "dash"}
            data["mode"] = "lines" if len(ticks) > 1 else "markers"
        figure.add_scatter(
            **data,
            name=plain(method),
            line_color=colours[method],
            marker={"symbol": symbols[method], "size": 10},
            legendgroup=method,
            showlegend=domain == domains[0],
            row=row,
            col=col,
        )
    figure.update_xaxes(tickvals=ticks).update_yaxes(matches="y")
    return styled(figure, title, "AUC", height=120 + 300 * cells[-1][0])


def _panels(titles: list[str]) -> tuple[go.Figure, list[tuple[int, int]]]:
    """A grid with a panel per title, and each panel's row and column."""
    count = max(len(titles), 1)
    columns = 2 if count == 4 else min(count, PANELS_PER_ROW)
    cells = [(1 + number // columns, 1 + number % columns) for number in range(count)]
    rows = cells[-1][0]
    figure = make_subplots(
        rows,
        columns,
        subplot_titles=[plain(title) for title in titles],
        vertical_spacing=0.4 / rows,
        horizontal_spacing=0.08,
    )
    return figure, cells


def _feature_axis(columns: pd.Index) -> tuple[np.ndarray | list[str], str]:
    if (lengths := Features(columns).lengths) is not None:
        return lengths, "Fragment length (bp)"
    return [plain(name) for name in columns], "End motif"


def _conditions(samples: pd.DataFrame) -> pd.Series:
    if "condition" not in samples:
        return pd.Series("all", samples.index)
    return samples["condition"].fillna("").replace("", "unknown")


def _shown(shown: int, count: int, noun: str) -> str:
    return f"Showing {shown:,} of {count:,} {noun}s" if shown < count else ""


def _with_side_legend(figure: go.Figure) -> go.Figure:
    """Twenty signatures, or long site names, would not fit above the plot."""
    return figure.update_layout(
        legend={"orientation": "v", "yref": "paper", "x": 1.02}, margin_t=40, showlegend=True
    )
