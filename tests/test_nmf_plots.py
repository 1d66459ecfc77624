"""The figures of signatures: what they encode, their size, and users' text."""

import numpy as np
import pandas as pd
import pytest

from cfdna_core.plots import signatures as plots
from cfdna_core.plots.theme import GAIN, LOSS, NEUTRAL, colours_for, translucent

MARKUP = "<a href='x'>lab</a>"
COLOURS = colours_for([MARKUP, "old"])


def cohort(count, rank=3):
    rng = np.random.default_rng(0)
    ids = [f"{MARKUP}{number}" for number in range(count)]
    weights = pd.DataFrame(rng.dirichlet(np.ones(rank), count), ids).add_prefix("Signature ")
    columns = {"domain": list(COLOURS), "condition": ["control", MARKUP, ""]}
    return weights, pd.DataFrame({k: rng.choice(v, count) for k, v in columns.items()}, ids)


def test_signatures_are_in_bp_and_coloured_by_association():
    table = pd.DataFrame(np.eye(3), list("abc"), ["length_100", "length_101", "length_102"])
    figure = plots.signature_curves(table, pd.Series([2.0, -2.0, 0.0], table.index))
    assert list(figure.data[0].x) == [100, 101, 102]
    expected = [translucent(GAIN, 1.0), translucent(LOSS, 1.0), translucent(NEUTRAL, 0.55)]
    assert [trace.line.color for trace in figure.data] == expected


def test_filters_keep_their_domains_colours_and_motif_names():
    figure = plots.filter_curves(pd.DataFrame(1.0, list(COLOURS), ["AAC", "ACC"]), COLOURS)
    assert [trace.line.color for trace in figure.data] == list(COLOURS.values())
    assert figure.data[0].x == ("AAC", "ACC") and "<a" not in figure.data[0].name


@pytest.mark.parametrize(("count", "rank"), [(1, 1), (20_000, 5)])
def test_weight_figures_stay_small_and_escape_text(count, rank):
    weights, samples = cohort(count, rank)
    bars = plots.weights_by_sample(weights, samples)
    points = plots.control_weights_pca(weights, samples, COLOURS)
    for figure in (bars, points, plots.weights_by_group(weights, samples, COLOURS)):
        assert len(figure.to_json()) < 1e6
        assert "u003ca href" not in figure.to_json()
    for figure in (bars, points):
        assert figure.data[0].hovertext[0].startswith("&lt;a href")
        assert ("of 20,000" in (figure.layout.xaxis.title.text or "")) == (count > 1)


def test_boxes_show_each_groups_median():
    weights, samples = cohort(200)
    box = plots.weights_by_group(weights, samples[["domain"]], COLOURS).data[0]
    rows = samples["domain"] == samples["domain"].iloc[0]
    assert box.median[0] == pytest.approx(weights[rows].iloc[:, 0].median())


def test_rank_curve_marks_the_choice():
    columns = ["held_out_loss", "standard_error", "stability"]
    figure = plots.rank_curve(pd.DataFrame(0.5, [2, 3, 4], columns), 3)
    assert [shape.x0 for shape in figure.layout.shapes] == [3, 3]


def test_a_method_without_signatures_is_a_level_line():
    columns = {
        "method": ["nmf", "nmf", "other"],
        "signatures": [2, 5, np.nan],
        "auc": [0.6, 1, 0.7],
    }
    table = pd.DataFrame(columns).assign(held_out=MARKUP, standard_error=0.1)
    figure = plots.transfer_by_rank(table)
    assert figure.data[1].y == (0.7, 0.7) and "<a" not in figure.layout.annotations[0].text
    assert not plots.transfer_by_batch_size(table[:0].assign(batch_size=1)).data
