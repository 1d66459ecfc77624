"""The overlays and the profiles: what they encode, and that their text stays clear in a browser."""

import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from browser import chromium
from plotly.offline import get_plotlyjs
from support import on_tab, run_of, small_study

from cfdna_core import Site
from cfdna_core.data.features import Features
from cfdna_core.fitting.views import Embedding
from cfdna_core.frontend import CONFIG, KINDS, SOLE
from cfdna_core.plots import mixing, profiles, signatures
from cfdna_core.plots.theme import colours_for, wrapped

SITES = [f"Clinical Institute {letter} (Bucharest, Romania)" for letter in "ABCDEFG"]
TEXT_BOXES = """async ([figure, config]) => {
    const plot = document.querySelector("div");
    await Plotly.newPlot(plot, figure.data, figure.layout, config);
    const parts = [...plot.querySelectorAll("text, .modebar-group")].flatMap(part => {
        const lines = [...part.querySelectorAll("tspan.line")];
        return lines.length ? lines : [part];
    });
    return parts.filter(part => part.textContent.trim() || part.matches(".modebar-group"))
        .map(part => [part.textContent || "toolbar", part.getBoundingClientRect().toJSON()]);
}"""


def overlay(colour_by, domains=("old", "new"), **columns):
    count = 100 * len(domains)
    samples = pd.DataFrame({"domain": np.repeat(domains, 100)})
    samples = samples.assign(**{k: np.resize(v, count) for k, v in columns.items()})
    points = np.column_stack([np.arange(count), np.arange(count) % 7])
    stages = ("before", "after")
    view = Embedding(dict.fromkeys(stages, points), dict.fromkeys(stages, ("PC1", "PC2")))
    return mixing.embedding(view, samples, colours_for(domains), colour_by)


def preview(names):
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (2, len(names))), columns=names)
    return profiles.preview({"lab": table}, Features(names), KINDS["real"], colours_for(["lab"]))


def fitted(study, method):
    return run_of(study.tables, study.samples, method)


def test_no_domain_is_drawn_over_the_other():
    points = overlay("domain").data[0]
    is_new = points.x >= 100
    assert 0.3 < is_new[-50:].mean() < 0.7
    assert list(points.marker.color) == [colours_for([False, True])[each] for each in is_new]


def test_the_legend_has_each_of_twenty_colours_and_seven_shapes():
    runs = [f"run_{number}" for number in range(20)]
    points, _, *keys = overlay("run", SITES, run=runs).data
    assert [key.name for key in keys] == runs + SITES
    colours = [key.marker.color for key in keys[:20]]
    shapes = [key.marker.symbol.removesuffix("-open") for key in keys[20:]]
    assert len(set(colours)) == 20 and len(set(shapes)) == 7
    rows = points.x.astype(int)
    assert list(points.marker.color) == [colours[row % 20] for row in rows]
    assert list(points.marker.symbol) == [shapes[row // 100] for row in rows]


def test_very_many_categories_are_put_in_order_on_a_scale():
    figure = overlay("run", run=["", *(f"run_{number}" for number in range(99))])
    unknown, known = figure.data[:2]
    assert sorted(unknown.x) == [0, 100]
    np.testing.assert_array_equal(known.marker.color, known.x % 100 - 1)
    assert figure.layout.coloraxis.colorbar.ticktext[-1] == "run_98"


def test_a_long_name_is_never_broken_inside_an_id():
    assert (
        wrapped("relapse of Smith-17 <MRN45000000>", 6)
        == "relapse<br>of<br>Smith-17<br>&lt;MRN45000000&gt;"
    )


def test_axes_name_motifs_and_families_of_features():
    motifs = ["".join(letters) for letters in product("ACGT", repeat=4)]
    assert list(preview(motifs).layout.xaxis.ticktext) == motifs[::4]
    names = [f"{family}_TF{number}" for family in ("height", "width") for number in range(50)]
    axis = preview(names).layout.xaxis
    assert dict(zip(axis.ticktext, axis.tickvals)) == {"height": 25.5, "width": 75.5}


def test_the_difference_is_in_the_references_sds_and_falls():
    study = small_study("positive")
    before, after = fitted(study, "center_scale").results[SOLE].views.differences.values()
    is_control = study.samples["condition"] == "control"
    old, new = (table[is_control[table.index]] for table in study.tables.values())
    expected = (new.mean() - old.mean()) / old.std()
    np.testing.assert_allclose(before["new"], expected[before.index], rtol=1e-4, atol=1e-5)
    assert after["new"].abs().mean() < before["new"].abs().mean() / 3


def test_without_bias_the_chance_band_holds_most_differences():
    sites = {"old": Site(40, 0, bias=0), "new": Site(15, 0, bias=0)}
    study = small_study("real", **sites)
    rng = np.random.default_rng(0)
    for name, table in study.tables.items():
        study.tables[name] = pd.DataFrame(
            rng.normal(size=(len(table), 2000)), table.index
        ).add_prefix("f")
    figure = on_tab(fitted(study, "none"), "Profiles")["difference"].build()
    band, line = figure.data[:2]
    assert (np.abs(line.y) < max(band.y)).mean() == pytest.approx(0.95, abs=0.02)


def test_a_patients_profile_shows_her_reported_z_scores_whatever_the_order_of_the_file():
    study = small_study("positive")
    study.tables["new"] = study.tables["new"].iloc[:, ::-1]
    run, sample = fitted(study, "center_scale"), study.tables["new"].index[-1]
    line = on_tab(run, "Patient", "new", sample)["profile"].build().data[-1]
    reported = run.results[SOLE].readouts()["new"].z_scores.loc[sample]
    np.testing.assert_allclose(line.y, reported[list(line.text)], rtol=1e-5)


@pytest.mark.needs_chromium
def test_on_a_narrow_screen_no_text_is_cut_off_or_touches_another():
    weights = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(3), 140))
    weights = weights.add_suffix(": peak 165 bp, 35% short")
    samples = pd.DataFrame(
        {"domain": [*SITES[:4] * 2, *SITES[4:] * 44], "condition": "No Known Liver Disease"}
    )
    genome = preview(list(small_study("coverage", 1, 0).tables["old"]))
    assert len([name for name in genome.layout.xaxis.ticktext if name]) == 24
    figures = [
        genome,
        overlay("condition", SITES, condition=["cirrhosis", "control"]),
        signatures.weights_by_sample(weights, samples),
        signatures.weights_by_group(weights, samples, colours_for(SITES)),
    ]
    with chromium() as browser:
        page = browser.new_page()
        page.set_content('<body style="margin: 0"><div></div></body>')
        page.add_script_tag(content=get_plotlyjs())
        config = CONFIG | {"displayModeBar": True, "responsive": False}
        for figure in figures:
            drawn = json.loads(figure.update_layout(width=700).to_json())
            boxes = page.evaluate(TEXT_BOXES, [drawn, config])
            assert len(boxes) > 20
            for text, box in boxes:
                assert box["left"] >= 0 and box["right"] <= 700, text
                assert box["top"] >= 0 and box["bottom"] <= figure.layout.height, text
            for (text, one), (other_text, other) in combinations(boxes, 2):
                across = min(one["right"], other["right"]) - max(one["left"], other["left"])
                down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
                assert across <= 0 or down <= 2, (text, other_text)  # a line's box is padded
