"""What is shown of samples and domains that lack something."""

from support import on_tab, small_study

from cfdna_core import Project, Site, run_project


def run_on(study, folder, method, **options):
    for domain, table in study.tables.items():
        table.to_csv(folder / f"{domain}.csv")
    study.samples.to_csv(sheet := folder / "sheet.csv")
    paths = {"x": {domain: folder / f"{domain}.csv" for domain in study.tables}}
    return run_project(Project.from_paths(paths, method, samples=sheet, **options))


def test_an_empty_control_is_left_out_of_the_components_of_the_weights(tmp_path):
    study = small_study("lengths", 12, 0)
    study.tables["new"].iloc[0] = 0
    run = run_on(study, tmp_path, "bnmf")
    run.analyse("signatures")
    figure = on_tab(run, "Signatures", label="x")["weights_pca"].build()
    assert sum(len(trace.x) for trace in figure.data if trace.x[0] is not None) == 23


def test_a_domain_without_z_scores_gets_none_before_correction_either(tmp_path):
    study = small_study("lengths", old=Site(12, bias=0), new=Site(0, 12))
    result = run_on(study, tmp_path, "combat", confounded="override").results["x"]
    scores = result.readouts()["new"]
    assert scores.z_scores is None and list(scores.stages) == ["only"]
