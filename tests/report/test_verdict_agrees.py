"""On real sites, nothing that is said or drawn of a fit contradicts anything else."""

import io
import re
import zipfile
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared, small_study

import cfdna_core
from cfdna_core import Form, Project
from cfdna_core.frontend import InputFile, ProjectPart, Upload, csv_bytes, row_titles
from cfdna_core.methods import methods_for
from cfdna_core.model.verdict import BIAS, BIOLOGY, DomainVerdict, Verdict
from cfdna_core.project.result import StudyResult
from cfdna_core.report import exhibits, record

SEVEN_SITES = {
    "reference": "COCOS Trial (Netherlands)",
    "control": "No Known Liver Disease",
    "confounded": "keep",
}
STUDIES = {"lengths": ("lengths-seven-sites", SEVEN_SITES), "motifs": ("motifs-three-sources", {})}


@cache
def real(kind):
    name, options = STUDIES[kind]
    sheet = cfdna_core.read_sheet(SHARED / name / "samples.csv")
    table = cfdna_core.read_profiles(SHARED / name / f"{kind}.csv")
    return cfdna_core.split_by_domain(table, sheet), options | {"samples": sheet}


def simulated_run(kind, method="auto", **settings):
    study = small_study(kind, 16, 6)
    uploads = tuple(
        Upload(name, (InputFile(f"{name}.csv", csv_bytes(table)),))
        for name, table in study.tables.items()
    )
    sheet = {"samples": InputFile("s.csv", csv_bytes(study.samples))}
    return cfdna_core.run_project(
        Project({kind: ProjectPart(uploads, kind, method, settings)}, sheet)
    )


@needs_shared
@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "method"),
    [(kind, name) for kind in STUDIES for name in ("auto", *(x.name for x in methods_for(kind)))],
)
def test_the_headline_answers_table_plots_and_paragraph_agree(kind, method):
    tables, options = real(kind)
    result = StudyResult(model := cfdna_core.fit(tables, method=method, **options))
    verdict, (gone, kept, smallest) = model.verdict, result.answers
    headline, table = result.banner().headline.lower(), verdict.table()
    corrected = [domain for domain in model.study.sources if model.corrector.corrects(domain)]
    left = [domain for domain in model.study.sources if domain not in corrected]
    paragraph = " ".join(record.fit_sentences(result))

    assert list(table.index[table["biology"] == "Untouched"]) == left
    assert ("uncorrected" in headline) == bool(left)
    said = re.search("The profiles of (.*) were corrected toward", paragraph)
    assert [d for d in table.index if said and f"'{d}'" in said[1]] == corrected
    has_directions = any(model.diagnostics.get("directions", {}).values())
    assert ("shrank the directions" in paragraph) == has_directions
    if corrected:
        assert not left or f"{len(left)} of {len(table)} domains" in headline
        assert all(f"'{domain}' was left uncorrected" in paragraph for domain in left)
        assert verdict.headline in paragraph and "Before correction" in smallest.uncertainty
        rows = [verdict.by_domain[domain] for domain in corrected]
        assert ("biology kept" in headline) == all(row.biology == "kept" for row in rows)
        assert ("biology kept" in headline) == kept.sentence.startswith("Yes")
        assert ("bias removed" in headline) == gone.sentence.startswith("Yes")
        for answer, column in ((gone, "bias"), (kept, "biology")):
            cell = table.loc[answer.domain, column]
            assert answer.figure in cell
            assert cell.lower().partition(":")[0] in headline
            assert not re.search(r"90% interval|\b(\S+) to \1(?!\S)", answer.uncertainty)

    drawn = {stage: np.sqrt((x**2).mean()) for stage, x in result.views.differences.items()}
    assert list(drawn.get("after", pd.Series()).index) == corrected
    for domain in corrected:
        (removed, low, _), word = verdict.by_domain[domain].removed, verdict.by_domain[domain].bias
        in_plot = 1 - drawn["after"][domain] / drawn["before"][domain]
        assert in_plot > low - 0.05, (domain, word, removed, in_plot)
        assert word != "worse" or in_plot < 0
        assert word not in ("removed", "reduced") or min(in_plot, removed) > 0.4
    for exhibit in (*exhibits.evidence(result), *exhibits.transport(result)):
        if (domain := exhibit.key.partition("/")[2]) in table.index:
            titles = " ".join(note.text for note in exhibit.build().layout.annotations)
            assert ("After correction" in titles) == (domain in corrected)


@pytest.mark.parametrize("bias", [word for word in BIAS if word != "unchecked"])
@pytest.mark.parametrize("biology", list(BIOLOGY))
def test_the_headline_has_the_worst_of_each_column_wherever_it_is(bias, biology):
    rows = {
        "a": DomainVerdict(bias, "kept", ()),
        "b": DomainVerdict("absent", biology, ()),
        "c": DomainVerdict("unchecked", "unchecked", (), is_corrected=False),
    }
    headline = Verdict(rows).headline.lower()
    assert BIAS[bias].headline in headline and BIOLOGY[biology].headline in headline
    assert headline.endswith("1 of 3 domains left uncorrected")


def test_compares_button_runs_what_its_row_shows():
    run = simulated_run("positive", "factor_transport", factors=0)
    run.analyse("comparison")
    run = run.with_method("positive", "combat")
    table = run.found["comparison"]["positive"]
    assert row_titles(table)["factor_transport"] == "Factor transport, factors = 0"
    result = run.with_method("positive", "factor_transport").results["positive"]
    assert result.model.settings["factors"] == 0
    assert result.banner().headline == table.loc["factor_transport", "verdict"]
    assert result.answers[0].value == pytest.approx(table.loc["factor_transport", "bias_removed"])


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "method"), [("coverage", "auto"), ("motifs", "bnmf")])
def test_a_manuscript_has_every_figure_as_a_vector_with_its_numbers(kind, method):
    run = simulated_run(kind, method)
    run.analyse_all(name for name in run.available if name not in ("comparison", "transfer"))
    files = cfdna_core.downloads(run, Form(coded_ids=True, manuscript=True))
    archive = zipfile.ZipFile(io.BytesIO(files["manuscript.zip"]()))
    contents = {name: archive.read(name).decode() for name in archive.namelist()}
    figures = [name for name in contents if name.endswith(".svg")]
    assert len(figures) == files["report.html"]().count(b'class="plotly-graph-div"')
    for name in figures:
        assert "Simulated data" in "".join(ElementTree.fromstring(contents[name]).itertext())
        assert len(contents[name.replace(".svg", ".csv")].splitlines()) > 1
    assert not any(re.search(r"sim-(old|new)", text) for text in contents.values())

    views = run.results[kind].views
    data = pd.read_csv(io.StringIO(next(x for n, x in contents.items() if n.endswith("_pca.csv"))))
    assert data["label"].str.contains("old|new").all()
    shown = data.query("panel == 'After correction'")["x"].abs()
    np.testing.assert_allclose(sorted(shown), sorted(abs(views.pca.points["after"][:, 0])), 1e-4)
    assert contents["references.bib"].count("@article{") == len(record.citations(run)) == 1
    cited = {"coverage": "Adalsteinsson", "motifs": "Transferable cancer detection"}[kind]
    assert cited in contents["references.bib"]
