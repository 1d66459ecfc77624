import numpy as np
import pandas as pd
import pytest
from planted import called, calls_of, two_protocols
from support import on_tab, run_of, run_of_kinds

from cfdna_core import Population, Site, simulate
from cfdna_core.frontend import SOLE
from cfdna_core.plots import detection, genome
from cfdna_core.plots.theme import GAIN, LOSS, NEUTRAL, colours_for
from cfdna_core.scoring.copy_number.findings import Change

MARKUP = "<a href=x>"
CONTROL, CASE = f"{MARKUP}sim-new-010", f"{MARKUP}sim-new-035"
COLOURS = colours_for(["old", MARKUP])


def with_markup():
    """The tables and the sheet, with markup in the new domain's name and ids."""
    old, new = two_protocols().tables.values()
    sheet = two_protocols().samples.drop(columns="domain")
    sheet = sheet.rename(index={sample: MARKUP + sample for sample in new.index})
    return {"old": old, MARKUP: new.add_prefix(MARKUP, axis=0)}, sheet


@pytest.fixture(scope="module")
def run():
    return called(*with_markup())


def figure_of(run, key, sample, domain=MARKUP):
    return on_tab(run, "Patient", domain, sample)[key].build()


def results_of(run, domain=MARKUP):
    return run.results[SOLE].readouts()[domain].tables


def titles(figure):
    return [note.text for note in figure.layout.annotations]


def test_the_profile_states_each_stages_finding(run):
    before, after = titles(figure_of(run, "genome", CONTROL))
    assert "tumour fraction" in before and "no finding (detection limit" in after
    fraction = results_of(run)["copy_number"].at[CASE, "tumour_fraction"]
    assert f"{fraction:.1%}" in titles(figure_of(run, "genome", CASE))[1]
    assert figure_of(run, "tumour_fraction", CASE).data[0].x[1] == fraction
    (title,) = titles(figure_of(run, "genome", "sim-old-035", "old"))  # the reference has one stage
    assert (
        f"{results_of(run, 'old')['copy_number'].at['sim-old-035', 'tumour_fraction']:.1%}" in title
    )


def test_z_bars_are_cut_but_keep_their_values(run):
    bars = figure_of(run, "chromosomes", CASE).data[1]
    chromosomes = [*map(str, range(1, 23)), "X", "Y"]
    np.testing.assert_allclose(bars.customdata, results_of(run)["z_scores"][chromosomes].loc[CASE])
    assert np.abs(bars.y).max() == genome.MAX_Z_SHOWN


def test_the_bars_and_the_profile_give_one_detection_limit(run):
    limits = calls_of(run)["detection_limit"]
    assert limits[MARKUP, "after", CONTROL] != limits[MARKUP, "before", CONTROL]
    limit = results_of(run)["copy_number"].at[CONTROL, "detection_limit"]
    assert figure_of(run, "tumour_fraction", CONTROL).layout.shapes[0].x1 == limit


def test_a_trisomy_is_marked_and_stands_above_a_boys_y():
    sites = {"lab": Site(30, 6, bias=0, depth=1)}
    study = simulate(sites=sites, population=Population(pregnancies=True))
    sheet = study.samples.assign(pregnant="yes")
    run = called(study.tables, sheet, "none")
    table = results_of(run, "lab")["copy_number"]
    boy = table.query("finding == 'trisomy 21' and fetal_sex == 'male'").index[0]
    figure = figure_of(run, "chromosomes", boy, "lab")
    (bars,) = figure.data
    drawn, real = (dict(zip(bars.x, values)) for values in (bars.y, bars.customdata))
    assert real["Y"] > real["21"] and drawn["Y"] < drawn["21"]
    assert titles(figure)[0].startswith("<b>Result:</b> trisomy 21 (detection limit of a trisomy")
    assert {x: c for x, c in zip(bars.x, bars.marker.color) if c != NEUTRAL} == {"21": GAIN}
    healthy = table.query("finding == 'no finding' and fetal_sex == 'male'").index[0]
    assert set(figure_of(run, "chromosomes", healthy, "lab").data[0].marker.color) == {NEUTRAL}


@pytest.mark.parametrize(
    ("changes", "colours"),
    [
        ([Change(1, "1q", "1"), Change(-1, "12", "12")], [GAIN, LOSS, NEUTRAL]),
        ([Change(1, "12p", "12"), Change(-1, "12q", "12")], [NEUTRAL, LOSS, NEUTRAL]),
        ([Change(1, "X", "X")], [NEUTRAL, NEUTRAL, GAIN]),  # a boy with XXY
        ([Change(1, "chr1:1-5000000", "1", focal=True)], [NEUTRAL] * 3),
    ],
)
def test_bars_take_their_colours_from_the_calls_alone(changes, colours):
    z_scores = pd.Series({"1": 4.0, "12": -8.0, "X": -0.2})
    assert list(genome.chromosome_bars(z_scores, changes).marker.color) == colours


def test_fine_bins_are_averaged_and_the_figure_says_so():
    table = simulate(sites={"lab": Site(1, bias=0)}, bin_size=250_000).tables["lab"]
    run, sample = run_of({"lab": table}, method="none"), table.index[0]
    figure = figure_of(run, "genome", sample, "lab")
    assert (
        sum(len(trace.x) for trace in figure.data if trace.mode == "markers")
        < 1.05 * genome.MAX_POINTS
    )
    assert "means of 4 bins" in figure.layout.xaxis.title.text
    assert "chromosomes" not in on_tab(run, "Patient", "lab", sample)


def test_cohort_figures_thin_their_samples_and_escape_users_text(run, monkeypatch):
    monkeypatch.setattr(genome, "MAX_ROWS", 20)
    keys = ("changed_calls", "fraction_kept", "fraction_pairs")
    heatmap, kept, pairs = (on_tab(run, "Copy number")[key].build() for key in keys)
    assert np.shape(heatmap.data[0].z)[0] == 20
    assert "20 of 40 samples" in heatmap.layout.xaxis.title.text
    assert sum(len(trace.x) for trace in kept.data[1:]) == 40
    for figure in (heatmap, kept, pairs):
        text = str(figure.to_dict())
        assert MARKUP not in text and "&lt;a href=x&gt;" in text


def test_an_unchanged_study_has_no_figure_of_changes():
    run = called({"old": two_protocols().tables["old"][:5]}, method="none")
    assert list(on_tab(run, "Copy number")) == ["calls", "z_scores"]


@pytest.mark.slow
def test_detection_figures_show_the_tables_numbers():
    tables, sheet = with_markup()
    run = run_of_kinds(dict.fromkeys((MARKUP, "coverage"), tables), sheet, "center_scale")
    run.analyse("detection")
    result = run.detection
    curves = detection.roc_curves(result, result.schemes[0], "coverage")
    assert f"{result.metrics['value'].iloc[0]:.2f}" in titles(curves)[4]  # after 4 detectors
    assert curves.layout.title.text == f"Kinds: coverage<br>Scheme: {result.schemes[0]}"
    alarms = detection.false_positives(result, COLOURS, "coverage")
    together = result.false_positives[result.false_positives["kinds"] == result.kinds[0]]
    expected = together.query("domain != 'old'")["value"]
    np.testing.assert_allclose(
        np.concatenate([bars.y for bars in alarms.data if bars.type == "bar"]), expected
    )
    by_kind = detection.roc_curves_by_kind(result)
    assert len(by_kind.data) == 3 * 3  # the cancer score is not reweighted
    assert by_kind.layout.title.text.startswith("Classifier: cancer score<br>Scheme: ")
    assert MARKUP not in str(by_kind.to_dict()) + str(alarms.to_dict())
