"""The figures of signatures: what they encode, their size, and users' text."""

import numpy as np
import pandas as pd
import pytest

from cfdna_core.plots import signatures as plots
from cfdna_core.plots.theme import colours_for

MARKUP = "<a href='x'>lab</a>"
COLOURS = colours_for([MARKUP, "old"])


def cohort(count, rank=3):
    rng = np.random.default_rng(0)
    ids = [f"{MARKUP}{number}" for number in range(count)]
    weights = pd.DataFrame(rng.dirichlet(np.ones(rank), count), ids).add_prefix("Signature ")
    columns = {"domain": list(COLOURS), "condition": ["control", MARKUP, ""]}
    return weights, pd.DataFrame({k: rng.choice(v, count) for k, v in columns.items()}, ids)


def test_signatures_are_in_bp_and_say_whom_they_go_with():
    table = pd.DataFrame(np.eye(3), list("abc"), ["length_100", "length_101", "length_102"])
    figure = plots.signature_curves(table, pd.Series([2.0, -1.0, 0.0], table.index))
    assert list(figure.data[0].x) == [100, 101, 102]
    assert [trace.name for trace in figure.data] == ["a (cases, +2.00)", "b (controls, -1.00)", "c"]


def test_motif_signatures_are_mapped_against_their_average():
    table = pd.DataFrame([[0.75, 0.25], [0.25, 0.75]], ["a", "b"], ["AAC", "ACC"])
    (cells,) = plots.signature_map(table, pd.Series([2.0, 0.0], table.index)).data
    assert cells.z.tolist() == [[1.5, 0.5], [0.5, 1.5]] and cells.y == ("a (cases, +2.00)", "b")


def test_names_say_what_a_signature_is():
    shares = [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]
    lengths = plots.signature_names(pd.DataFrame(shares, columns=["140", "149", "167"]))
    assert lengths == ["1: peak 140 bp, 80% short", "2: peak 167 bp, 30% short"]
    motifs = plots.signature_names(pd.DataFrame(shares, columns=["AAA", "CCA", "TGG"]))
    assert motifs == ["1: rich in AAA, CCA", "2: rich in TGG, CCA"]


@pytest.mark.parametrize("rank", [3, 20])
def test_a_signature_has_one_colour_of_its_own_in_every_plot(rank):
    weights, samples = cohort(30, rank)
    table = pd.DataFrame(1.0, weights.columns, ["100", "101"])
    curves = plots.signature_curves(table, weights.iloc[0] - 1 / rank)
    colours = [trace.line.color for trace in curves.data]
    assert len(set(colours)) == rank
    assert [bar.marker.color for bar in plots.weights_by_sample(weights, samples).data] == colours
    titles = plots.weights_by_group(weights, samples, COLOURS).layout.annotations
    assert all(colour in title.text for colour, title in zip(colours, titles, strict=True))


def test_filters_keep_their_domains_colours_and_motif_names():
    figure = plots.filter_curves(pd.DataFrame(1.0, list(COLOURS), ["AAC", "ACC"]), COLOURS)
    assert [trace.line.color for trace in figure.data] == list(COLOURS.values())
    assert figure.layout.xaxis.ticktext == ("AAC", "ACC") and "<a" not in figure.data[0].name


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


def test_a_small_group_gets_a_whole_row_and_its_weights_stack():
    weights, samples = cohort(2000)
    samples = samples.assign(domain=["small"] * 2 + ["large"] * 1998, condition="control")
    figure = plots.weights_by_sample(weights, samples)
    small, large = figure.layout.yaxis.ticktext
    assert "small" in small and "control (2)" in small and "control (1,998)" in large
    first, second, _ = figure.data
    np.testing.assert_allclose(first.customdata[:2], sorted(weights.iloc[:2, 0]), rtol=1e-6)
    assert first.width[:2].sum() == 1
    np.testing.assert_allclose((second.base - first.base).astype(float), first.y, atol=1e-6)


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
