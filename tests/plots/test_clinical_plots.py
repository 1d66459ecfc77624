import numpy as np
import pandas as pd
import pytest
from planted import called, median_shift, two_protocols

from cfdna_core.errors import InputError
from cfdna_core.evaluation.detection.trials import detect
from cfdna_core.plots import detection, genome
from cfdna_core.plots.theme import colours_for
from cfdna_core.scoring.copy_number.calls import Calls
from cfdna_core.scoring.copy_number.standalone import copy_number
from cfdna_core.simulation import Population, Site, simulate

MARKUP = "<a href=x>"
CONTROL, CASE = f"{MARKUP}sim-new-010", f"{MARKUP}sim-new-035"
COLOURS = colours_for(["old", MARKUP])


@pytest.fixture(scope="module")
def results():
    """The study, with markup in the new domain's name and ids; its calls; their consistency."""
    old, new = two_protocols().tables.values()
    sheet = two_protocols().samples.drop(columns="domain")
    sheet = sheet.rename(index={sample: MARKUP + sample for sample in new.index})
    result, found = called({"old": old, MARKUP: new.add_prefix(MARKUP, axis=0)}, sheet)
    return result.study, found.study, found.agreement


def titles(figure):
    return [note.text for note in figure.layout.annotations]


def test_the_profile_states_each_stages_finding(results):
    stages = results[1].stages(MARKUP)
    before, after = titles(genome.genome_profile(stages, CONTROL))
    assert "tumour fraction" in before and "below detection" in after
    fraction = stages["after"].copy_number.tumour_fraction[CASE]
    (title,) = titles(genome.genome_profile({"after": stages["after"]}, CASE))
    assert f"{fraction:.1%}" in title
    assert genome.tumour_fraction_bars(stages, CASE, "red").data[0].x[1] == fraction


def test_z_bars_are_cut_but_keep_their_values(results):
    stages = results[1].stages(MARKUP)
    bars = genome.z_score_bars(stages, CASE, "red").data[1]
    np.testing.assert_allclose(bars.customdata, stages["after"].z_scores["chromosome"].loc[CASE])
    assert np.abs(bars.y).max() == genome.MAX_Z_SHOWN


def test_the_bars_and_the_profile_give_one_detection_limit(results):
    stages = results[1].stages(MARKUP)
    limit = stages["after"].copy_number.of(CONTROL).detection_limit
    assert limit != stages["before"].copy_number.of(CONTROL).detection_limit
    assert genome.tumour_fraction_bars(stages, CONTROL, "red").layout.shapes[0].x1 == limit


def test_a_trisomy_is_marked_and_stands_above_a_boys_y():
    sites = {"lab": Site(30, 6, bias=0, depth=1)}
    study = simulate(sites=sites, population=Population(pregnancies=True))
    sheet = study.samples.assign(pregnant="yes")
    calls = called(study.tables, sheet, "none")[1].readouts["lab"].calls
    table = calls.summary()
    boy = table.query("finding == 'trisomy 21' and fetal_sex == 'male'").index[0]
    figure = genome.z_score_bars({"only": calls}, boy, "red")
    (bars,), (_, tint) = figure.data, figure.layout.shapes
    shown, real = (dict(zip(bars.x, values)) for values in (bars.y, bars.customdata))
    assert real["Y"] > real["21"] and shown["Y"] < shown["21"]
    assert titles(figure) == ["<b>trisomy 21</b>"] and bars.x[int(tint.x0 + 0.5)] == "21"
    healthy = table.index[~calls.has_finding()][0]
    assert not titles(genome.z_score_bars({"only": calls}, healthy, "red"))


@pytest.mark.parametrize(
    ("finding", "marked"),
    [
        ("gain of 1q; loss of 12; 47,XXY", ["1", "12", "X"]),
        ("no finding, if the fetal fraction is at least 2.1%", []),
        ("tumour fraction 12.0%; focal gain of chr1:1-5000000 (×2.00)", []),
    ],
)
def test_only_the_changes_in_a_finding_are_marked(finding, marked):
    assert list(genome._named_changes(finding, pd.Index(["1", "2", "12", "X", "Y"]))) == marked


def test_fine_bins_are_averaged_and_the_figure_says_so():
    table = simulate(sites={"lab": Site(1, bias=0)}, bin_size=250_000).tables["lab"]
    stages = {"after": Calls(copy_number(table))}
    figure = genome.genome_profile(stages, table.index[0])
    assert sum(len(trace.x) for trace in figure.data[:3]) < 1.05 * genome.MAX_POINTS
    assert "mean of 4 bins" in figure.layout.xaxis.title.text
    with pytest.raises(InputError, match="need a panel"):
        genome.z_score_bars(stages, table.index[0], "red")


def test_cohort_figures_thin_their_samples_and_escape_users_text(results, monkeypatch):
    monkeypatch.setattr(genome, "MAX_ROWS", 20)
    heatmap = genome.changed_calls(results[2])
    assert np.shape(heatmap.data[0].z)[0] == 20
    assert "20 of 40 samples" in heatmap.layout.xaxis.title.text
    kept = genome.tumour_fraction_kept(results[2], COLOURS)
    assert sum(len(trace.x) for trace in kept.data[1:]) == 40
    for figure in (heatmap, kept, genome.tumour_fraction_pairs(results[2], COLOURS)):
        text = str(figure.to_dict())
        assert MARKUP not in text and "&lt;a href=x&gt;" in text


def test_an_unchanged_study_gets_a_notice():
    unchanged = called({"old": two_protocols().tables["old"][:5]}, method="none")[1].agreement
    assert "no call changed" in titles(genome.changed_calls(unchanged))[0]
    assert "no replicate pairs" in titles(genome.tumour_fraction_pairs(unchanged, COLOURS))[0]


def test_detection_figures_show_the_tables_numbers(results):
    kinds = (MARKUP, "coverage")
    result = detect(
        dict.fromkeys(kinds, results[0]),
        dict.fromkeys(kinds, median_shift),
        classifiers=["SVM"],
        folds=2,
    )
    assert f"{result.metrics['value'].iloc[0]:.2f}" in titles(detection.roc_curves(result))[1]
    assert detection.roc_curves(result, kinds="coverage").layout.title.text == (
        f"Kinds: coverage<br>Scheme: {result.schemes[0]}"
    )
    alarms = detection.false_positives(result, COLOURS, "coverage")
    expected = result.false_positives.query("kinds == 'coverage' and domain != 'old'")["value"]
    np.testing.assert_allclose(alarms.data[0].y, expected)
    by_kind = detection.roc_curves_by_kind(result)
    assert len(by_kind.data) == 3 * 4
    assert by_kind.layout.title.text.startswith("Classifier: SVM<br>Scheme: ")
    assert MARKUP not in str(by_kind.to_dict()) + str(alarms.to_dict())
    with pytest.raises(InputError, match="no result for 'other'"):
        detection.roc_curves(result, "other")
