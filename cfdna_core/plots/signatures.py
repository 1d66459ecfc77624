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

from ..data.features import Features
from ..data.space import SHORT_BP
from ..fitting.auto import method_title
from ..fitting.views import Embedding
from ..numerics import TINY
from ..scoring.copy_number.bins import evenly
from .mixing import embedding
from .panels import (
    PANELS_PER_ROW,
    Panel,
    columns_for,
    panelled,
    single,
)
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
    plain,
    thinned,
    with_notes,
    wrapped,
)

MOST_BARS = 200  # in a group's row; more would be thinner than two pixels
ROW_FILLED = 0.85  # of a group's row; the rest parts it from the next
PANEL_LETTERS, LABEL_LETTERS = 18, 28  # on a line of a panel's title, and of a name beside an axis
MOST_POINTS = 5000  # more would slow the browser
OWN_PALETTE = TOL_MUTED + OKABE_ITO[::-1]  # last come the colours of the first domains
SYMBOLS = ("circle", "square-open", "diamond", "x")
BOX = {"lowerfence": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "upperfence": 0.95}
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
    axis, lines = FeatureAxis(Features(signatures.columns)), []
    for (name, shares), colour in zip(signatures.iterrows(), signature_colours(len(signatures))):
        width = 2
        if association is not None and association[name]:
            width += 2 * abs(association[name]) / association.abs().max()
        lines.append(axis.line(shares, _labelled(name, association), colour, width))
    return axis.figure({"": lines}, "Share of the signature")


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
    figure = axis.figure({"": [heatmap]}, "")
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
    return log_scale(axis.figure({"": lines}, "Yield relative to the reference"))


def weights_by_sample(weights: pd.DataFrame, samples: pd.DataFrame) -> go.Figure:
    """A row per domain and condition, filled with a stacked bar per sample. The rows are equally
    large, so that the name of a small group has as much room as any."""
    # The domains stay in their order, and the conditions are sorted.
    domains = pd.Categorical(samples["domain"], samples["domain"].unique())
    firsts, labels, rows = pd.Series(weights.iloc[:, 0].to_numpy()), [], []
    for (domain, condition), first in firsts.groupby([domains, _conditions(samples).to_numpy()]):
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
    ids = [plain(name) for name in weights.index[order]]
    bars = [
        go.Bar(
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
        for at, (name, colour) in enumerate(zip(weights, signature_colours(weights.shape[1])))
    ]
    whose = thinned(len(order), len(weights)) or "Samples"
    title = f"{whose}, by the weight of the first signature"
    return single(bars, title, height=120 + 62 * max(len(rows), 4)).update_layout(
        barmode="overlay",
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
    conditions = _conditions(samples).map(lambda name: wrapped(name, PANEL_LETTERS)).to_numpy()
    domains = samples["domain"].unique()
    summary = weights.groupby([samples["domain"].to_numpy(), conditions]).quantile(
        list(BOX.values())
    )
    panels = []
    for name, colour in zip(weights, signature_colours(weights.shape[1])):
        boxes = []
        for domain in domains:
            table = summary.loc[domain, name].unstack()
            box = go.Box(
                y=list(table.index),
                orientation="h",
                **{part: table[share] for part, share in BOX.items()},
                name=plain(domain),
                marker_color=colours.get(domain, NEUTRAL),
                offsetgroup=plain(domain),
            )
            boxes.append(box)
        title = f'<span style="color:{colour}">■</span> {_panel_title(name, weights.shape[1])}'
        panels.append(Panel(title, boxes))
    row_height = 110 + int(np.clip(18 * len(set(conditions)) * len(domains), 140, 500))
    figure = panelled(panels, "Weight", "", 90, row_height, shared_y=True)
    figure.update_yaxes(type="category", autorange="reversed", ticks="")
    figure.update_xaxes(nticks=4, tickangle=0).update_annotations(font_size=14)
    return figure.update_layout(boxmode="group", boxgap=0.15)


def control_weights_pca(
    weights: pd.DataFrame, samples: pd.DataFrame, colours: Colours
) -> go.Figure:
    """Pass the controls alone: their domains overlap if the weights are free of the protocol."""
    centred = weights.to_numpy() - weights.to_numpy().mean(axis=0)
    centred = np.pad(centred, ((0, 0), (0, 1)))  # one signature still gives two axes
    variances, axes = np.linalg.eigh(centred.T @ centred)
    leading = [-1, -2]  # `eigh` puts the largest last
    explained = variances[leading].clip(0) / max(variances.sum(), TINY)
    shown = evenly(len(weights), MOST_POINTS)
    x = with_notes(
        "Component 1", f"{explained[0]:.0%}", thinned(len(shown), len(weights), "control")
    )
    y = f"Component 2 ({explained[1]:.0%})"
    view = Embedding({"": centred[shown] @ axes[:, leading]}, {"": (x, y)})
    colours = {domain: colours.get(domain, NEUTRAL) for domain in samples["domain"].unique()}
    return embedding(view, samples[["domain"]].iloc[shown], colours)


def rank_curve(curve: pd.DataFrame, chosen: int) -> go.Figure:
    """Held-out loss and stability by the number of signatures."""
    look = {"x": curve.index, "mode": "lines+markers", "line_color": LOSS, "showlegend": False}
    errors = {"array": curve["standard_error"], "thickness": 1}
    loss = go.Scatter(y=curve["held_out_loss"], error_y=errors, name="Loss", **look)
    stability = go.Scatter(y=curve["stability"], name="Stability", **look)
    panels = [Panel("Held-out loss", [loss]), Panel("Stability across folds", [stability])]
    figure = panelled(panels, f"Signatures (chosen: {chosen})", "Nats per sample (lower is better)")
    figure.add_vline(chosen, line={"color": GAIN, "dash": "dash", "width": 2})
    figure.update_yaxes(type="log", dtick="D2", tickformat=".0e", col=1)
    figure.update_yaxes(range=[0, 1.05], col=2)
    return figure.update_xaxes(dtick=1 + len(curve) // 10, tick0=chosen, tickangle=0)


def transfer_by_rank(table: pd.DataFrame) -> go.Figure:
    """A panel per held-out domain. A method without signatures is a level line."""
    return _transfer(table, "signatures", "Signatures")


def transfer_by_batch_size(table: pd.DataFrame) -> go.Figure:
    """The same when the held-out domain arrives in small batches; a refusal leaves a gap."""
    return _transfer(table, "batch_size", "Samples per batch").update_xaxes(type="log")


def _transfer(table: pd.DataFrame, column: str, title: str) -> go.Figure:
    ticks, methods = sorted(table[column].dropna().unique()), table["method"].unique()
    colours = dict(zip(methods, cycle((NEUTRAL, *OWN_PALETTE))))
    symbols = dict(zip(methods, cycle(SYMBOLS)))  # methods often coincide
    panels, by_domain = [], table.groupby("held_out", sort=False)
    for domain, results in by_domain:
        traces = []
        for method, rows in results.groupby("method", sort=False):
            data = {"x": rows[column], "y": rows["auc"], "mode": "lines+markers"}
            data["error_y"] = {"array": rows["standard_error"], "thickness": 1}
            if rows[column].isna().all():
                data = {"x": ticks, "y": [*rows["auc"]] * len(ticks), "line_dash": "dash"}
                data["mode"] = "lines" if len(ticks) > 1 else "markers"
            marker = {"symbol": symbols[method], "size": 10}
            name = plain(method_title(method))
            traces.append(go.Scatter(**data, name=name, line_color=colours[method], marker=marker))
        panels.append(Panel(_panel_title(f"Held out: {domain}", len(by_domain)), traces))
    figure = panelled(panels, title, "AUC", 120, 300, shared_y=True)
    return figure.update_xaxes(tickvals=ticks).update_annotations(font_size=14)


def _panel_title(text: str, panels: int) -> str:
    return wrapped(text, PANEL_LETTERS * PANELS_PER_ROW // columns_for(panels))


def _conditions(samples: pd.DataFrame) -> pd.Series:
    if "condition" not in samples:
        return pd.Series("all", samples.index)
    return samples["condition"].fillna("").replace("", "unknown")
