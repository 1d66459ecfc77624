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
from ..fitting.auto import method_title
from ..scoring.copy_number.bins import evenly
from .profiles import MOST_NAMED, FeatureAxis, log_scale
from .theme import (
    DIVERGING,
    GAIN,
    LOSS,
    NEUTRAL,
    OKABE_ITO,
    TOL_MUTED,
    Colours,
    colour_bar,
    legend_key,
    plain,
    styled,
    wrapped,
)

MOST_BARS = 200  # in a group's row; more would be thinner than two pixels
ROW_FILLED = 0.85  # of a group's row; the rest parts it from the next
PANEL_LETTERS, LABEL_LETTERS = 18, 28  # on a line of a panel's title, and of a name beside an axis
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
    axis, figure = FeatureAxis(Features(signatures.columns)), go.Figure()
    for (name, shares), colour in zip(signatures.iterrows(), signature_colours(len(signatures))):
        width = 2
        if association is not None and association[name]:
            width += 2 * abs(association[name]) / association.abs().max()
        figure.add_trace(axis.line(shares, _labelled(name, association), colour, width))
    return axis.finish(figure, "Share of the signature")


def signature_map(signatures: pd.DataFrame, association: pd.Series | None = None) -> go.Figure:
    """A row per signature, against their average. Motifs have no order that would make a curve,
    and as lines the signatures would tangle."""
    axis = FeatureAxis(Features(signatures.columns))
    ratios = signatures / signatures.mean()
    cells = np.array([axis.y(row) for _, row in ratios.iterrows()])
    heatmap = go.Heatmap(
        x=axis.x,
        y=[wrapped(_labelled(name, association), LABEL_LETTERS) for name in signatures.index],
        z=cells,
        text=[axis.text] * len(cells),
        zmin=0,
        zmax=2,
        ygap=2,
        colorscale=DIVERGING,
        colorbar=colour_bar("Times the average"),
        hovertemplate="%{text}: ×%{z:.2f}<extra></extra>",
    )
    figure = axis.finish(go.Figure(heatmap), "")
    if len(cells[0]) > MOST_NAMED // 2:  # the rows' names take the room of every other motif's
        ticks = figure.layout.xaxis
        ticks.update(tickvals=ticks.tickvals[::2], ticktext=ticks.ticktext[::2], overwrite=True)
    figure.update_yaxes(type="category", autorange="reversed", ticks="")
    return figure.update_layout(height=max(figure.layout.height, 120 + 36 * len(cells)))


def _labelled(name: object, association: pd.Series | None) -> str:
    if association is None or not (leaning := association[name]):
        return str(name)
    return f"{name} ({'cases' if leaning > 0 else 'controls'}, {leaning:+.2f})"


def filter_curves(filters: pd.DataFrame, colours: Colours) -> go.Figure:
    """Domains by features: each domain's yield relative to the reference's."""
    axis = FeatureAxis(Features(filters.columns))
    lines = [axis.line(row, d, colours.get(d, NEUTRAL)) for d, row in filters.iterrows()]
    return axis.finish(log_scale(go.Figure(lines)), "Yield relative to the reference")


def weights_by_sample(weights: pd.DataFrame, samples: pd.DataFrame) -> go.Figure:
    """A row per domain and condition, filled with a stacked bar per sample. The rows are equally
    large, so that the name of a small group has as much room as any."""
    keys = [samples["domain"].to_numpy(), _conditions(samples).to_numpy()]
    groups = pd.Series(weights.iloc[:, 0].to_numpy()).groupby(keys, sort=False)
    domains, labels, rows = list(pd.unique(keys[0])), [], []
    for (domain, condition), first in sorted(
        groups, key=lambda g: (domains.index(g[0][0]), g[0][1])
    ):
        count = f"{condition} ({len(first):,})"
        labels.append(
            f"<b>{wrapped(domain, LABEL_LETTERS)}</b><br>{wrapped(count, LABEL_LETTERS + 8)}"
        )
        rows.append(first.sort_values().index.to_numpy()[evenly(len(first), MOST_BARS)])
    order, sizes = np.concatenate(rows), [len(row) for row in rows]
    floors = -np.arange(len(rows))
    x = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    shares = weights.to_numpy(np.float32)[order]
    bases = np.repeat(floors, sizes)[:, None] + ROW_FILLED * (shares.cumsum(axis=1) - shares)
    ids, figure = [plain(name) for name in weights.index[order]], go.Figure()
    for at, (name, colour) in enumerate(zip(weights, signature_colours(weights.shape[1]))):
        figure.add_bar(
            x=x.astype(np.float32),
            y=ROW_FILLED * shares[:, at],
            base=bases[:, at].astype(np.float32),
            width=(1 / np.repeat(sizes, sizes)).astype(np.float32),
            name=plain(name),
            marker={"color": colour, "line_width": 0},
            customdata=shares[:, at],
            hovertext=ids,
            hovertemplate="%{hovertext}: %{customdata:.3f}",
        )
    title = _shown(len(order), len(weights), "sample") or "Samples"
    styled(
        figure,
        f"{title}, by the weight of the first signature",
        height=120 + 62 * max(len(rows), 4),
    )
    return figure.update_layout(
        barmode="overlay",
        showlegend=True,
        xaxis={"range": [0, 1], "showticklabels": False, "ticks": "", "showline": False},
        yaxis={
            "range": [floors[-1], ROW_FILLED],
            "tickvals": floors + ROW_FILLED / 2,
            "ticktext": labels,
            "ticks": "",
            "showline": False,
        },
    )


def weights_by_group(weights: pd.DataFrame, samples: pd.DataFrame, colours: Colours) -> go.Figure:
    """A panel per signature, with a box per condition and domain. Whiskers span 5 to 95%."""
    figure, cells = _panels(list(weights.columns), shared_yaxes=True)
    for title, colour in zip(figure.layout.annotations, signature_colours(weights.shape[1])):
        title.text = f'<span style="color:{colour}">■</span> {title.text}'
    conditions = _conditions(samples).map(lambda name: wrapped(name, PANEL_LETTERS)).to_numpy()
    boxes, places = [], []
    for domain in samples["domain"].unique():
        rows = (samples["domain"] == domain).to_numpy()
        summary = weights[rows].groupby(conditions[rows]).quantile([0.05, 0.25, 0.5, 0.75, 0.95])
        for name, cell in zip(weights.columns, cells):
            table = summary[name].unstack()
            box = go.Box(
                y=list(table.index),
                orientation="h",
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
    slots = len(set(conditions)) * samples["domain"].nunique()
    styled(figure, "Weight", height=90 + (110 + int(np.clip(18 * slots, 140, 500))) * cells[-1][0])
    figure.update_yaxes(type="category", autorange="reversed", ticks="")
    figure.update_xaxes(nticks=4, tickangle=0)
    return figure.update_layout(boxmode="group", boxgap=0.15, showlegend=True)


def control_weights_pca(
    weights: pd.DataFrame, samples: pd.DataFrame, colours: Colours
) -> go.Figure:
    """Pass the controls alone: their domains overlap if the weights are free of the protocol."""
    centred = weights.to_numpy() - weights.to_numpy().mean(axis=0)
    centred = np.pad(centred, ((0, 0), (0, 1)))  # one signature still gives two axes
    variances, axes = np.linalg.eigh(centred.T @ centred)
    leading = [-1, -2]  # `eigh` puts the largest last
    explained = variances[leading].clip(0) / max(variances.sum(), 1e-300)
    # In random order, so that no domain lies on top of the others.
    shown = np.random.default_rng(0).permutation(len(weights))[:MOST_POINTS]
    points, domains = centred[shown] @ axes[:, leading], samples["domain"].iloc[shown]
    colours = {domain: colours.get(domain, NEUTRAL) for domain in samples["domain"].unique()}
    scatter = go.Scatter(
        x=points[:, 0],
        y=points[:, 1],
        mode="markers",
        marker={"color": domains.map(colours), "size": 7, "opacity": 0.75},
        hovertext=[plain(f"{name}, {d}") for name, d in zip(weights.index[shown], domains)],
        hoverinfo="text",
        showlegend=False,
    )
    keys = [legend_key(plain(domain), color=colour) for domain, colour in colours.items()]
    x, y = (f"Component {n + 1} ({share:.0%})" for n, share in enumerate(explained))
    subset = _shown(len(shown), len(weights), "control")
    figure = styled(go.Figure([scatter, *keys]), f"{x}<br>{subset}" if subset else x, y)
    return figure.update_layout(
        showlegend=True, legend={"itemclick": False, "itemdoubleclick": False}
    )


def rank_curve(curve: pd.DataFrame, chosen: int) -> go.Figure:
    """Held-out loss and stability by the number of signatures."""
    figure, _ = _panels(["Held-out loss", "Stability across folds"])
    line = {"x": curve.index, "mode": "lines+markers", "line_color": LOSS, "showlegend": False}
    errors = {"array": curve["standard_error"], "thickness": 1}
    figure.add_scatter(y=curve["held_out_loss"], error_y=errors, name="Loss", **line, row=1, col=1)
    figure.add_scatter(y=curve["stability"], name="Stability", **line, row=1, col=2)
    figure.add_vline(chosen, line={"color": GAIN, "dash": "dash", "width": 2}, opacity=1)
    figure.update_yaxes(type="log", dtick="D2", tickformat=".0e", col=1)
    figure.update_yaxes(range=[0, 1.05], col=2)
    figure.update_xaxes(dtick=1 + len(curve) // 10, tick0=chosen, tickangle=0)
    return styled(figure, f"Signatures (chosen: {chosen})", "Nats per sample (lower is better)")


def transfer_by_rank(table: pd.DataFrame) -> go.Figure:
    """A panel per held-out domain. A method without signatures is a level line."""
    return _transfer(table, "signatures", "Signatures")


def transfer_by_batch_size(table: pd.DataFrame) -> go.Figure:
    """The same when the held-out domain arrives in small batches; a refusal leaves a gap."""
    return _transfer(table, "batch_size", "Samples per batch").update_xaxes(type="log")


def _transfer(table: pd.DataFrame, column: str, title: str) -> go.Figure:
    domains, ticks = list(table["held_out"].unique()), sorted(table[column].dropna().unique())
    figure, cells = _panels([f"Held out: {domain}" for domain in domains], shared_yaxes=True)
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
            name=plain(method_title(method)),
            line_color=colours[method],
            marker={"symbol": symbols[method], "size": 10},
            legendgroup=method,
            showlegend=domain == domains[0],
            row=row,
            col=col,
        )
    figure.update_xaxes(tickvals=ticks).update_yaxes(matches="y")
    return styled(figure, title, "AUC", height=120 + 300 * cells[-1][0])


def _panels(
    titles: list[str], shared_yaxes: bool = False
) -> tuple[go.Figure, list[tuple[int, int]]]:
    """A grid with a panel per title, and each panel's row and column."""
    count = max(len(titles), 1)
    columns = 2 if count == 4 else min(count, PANELS_PER_ROW)
    cells = [(1 + number // columns, 1 + number % columns) for number in range(count)]
    rows = cells[-1][0]
    figure = make_subplots(
        rows,
        columns,
        shared_yaxes=shared_yaxes,
        subplot_titles=[
            wrapped(title, PANEL_LETTERS * PANELS_PER_ROW // columns) for title in titles
        ],
        vertical_spacing=0.45 / rows,
        horizontal_spacing=0.08,
    )
    return figure.update_annotations(font_size=14), cells


def _conditions(samples: pd.DataFrame) -> pd.Series:
    if "condition" not in samples:
        return pd.Series("all", samples.index)
    return samples["condition"].fillna("").replace("", "unknown")


def _shown(shown: int, count: int, noun: str) -> str:
    return f"Showing {shown:,} of {count:,} {noun}s" if shown < count else ""
