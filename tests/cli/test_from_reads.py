"""From folders of reads to a model, and on to next week's reads."""

import shutil

import pandas as pd
import pytest
from app_tester import App

import cfdna_core
from cfdna_app.launch import READS_VARIABLE
from cfdna_core.cli import main
from cfdna_core.io.readers import stream

pytestmark = pytest.mark.slow


def run(line):
    return main(line.split())


@pytest.fixture(scope="module")
def reads(tmp_path_factory):
    return cfdna_core.simulate_reads(tmp_path_factory.mktemp("reads"))


@pytest.fixture
def lab(reads, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(reads, tmp_path, dirs_exist_ok=True)
    return tmp_path


def test_two_commands_give_a_model_that_counts_new_reads_its_own_way(lab, capsys, monkeypatch):
    (lab / "mask.bed").write_text("chr1\t0\t50000\n")
    assert (
        run(
            "extract old_kit new_kit --genome genome.fa --bin-size 500000 --blacklist mask.bed "
            "--out t"
        )
        == 0
    )
    assert run("correct t/coverage.csv --samples samples.csv --out kit") == 0
    apply = "apply kit/model.cfdna {} --domain new_kit --out w.csv --overwrite"
    assert run(apply.format("new_kit --genome genome.fa")) == 0
    assert (lab / "w.csv").read_bytes() == (lab / "kit/corrected/new_kit.csv").read_bytes()
    assert run("repeat kit/run.json t samples.csv --out again") == 0

    (lab / "new_kit/bad.bam").write_bytes(b"BAM")
    pd.read_csv("samples.csv").assign(donor="A", day=range(26)).to_csv("days.csv", index=False)
    assert (
        run("monitor kit/model.cfdna new_kit=new_kit --genome genome.fa --samples days.csv --out m")
        == 1
    )
    assert "bad.bam" in capsys.readouterr().err and len(pd.read_csv("m/monitoring.csv")) == 13

    run("extract old_kit --genome genome.fa --bin-size 500000 --out other")
    monkeypatch.setattr(stream, "PIECE_BYTES", 100)
    for line in (
        apply.format("other/coverage.csv"),
        "correct a=t/coverage.csv b=other/coverage.csv --out x",
    ):
        assert run(line) == 2 and "counted differently: blacklist" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["lengths", "motifs", "long_fraction", "nucleosome"])
def test_separate_runs_load_together_and_every_profile_fits_without_a_question(lab, name, capsys):
    sides = "--genome genome.fa --nucleosomes nucleosomes.bed"
    for kit in ("old_kit", "new_kit"):
        assert run(f"extract {kit} {sides} --min-mapq 20 --out {kit}_tables") == 0
    tables = f"old_kit_tables/{name}.csv new_kit_tables/{name}.csv"
    assert run(f"correct {tables} --samples samples.csv --method center_scale --out kit") == 0
    assert cfdna_core.load_model("kit/model.cfdna").preparation.counting["min_mapq"] == 20
    apply = "apply kit/model.cfdna new_kit --domain new_kit --out w.csv"
    if name in ("motifs", "nucleosome"):
        assert run(apply) == 2 and "so it needs the" in capsys.readouterr().err
    assert run(f"{apply} {sides}") == 0


def test_a_model_of_another_tools_tables_does_not_count_reads(lab, capsys):
    cfdna_core.fit(cfdna_core.simulate("lengths").tables).save("kit.cfdna")
    assert run("apply kit.cfdna new_kit --domain new --out w.csv") == 2
    assert "another tool counted" in capsys.readouterr().err


def test_the_app_offers_nothing_outside_its_folder(lab, reads, monkeypatch):
    (lab / "elsewhere").symlink_to(reads / "old_kit")
    (lab / "old_kit/linked.frag.tsv").symlink_to(reads / "old_kit/sim-old_kit-001.frag.tsv")
    (lab / "old_kit/loop.bam").symlink_to("loop.bam")
    shutil.copytree(reads / "old_kit", lab / "old_kit/.snapshot")
    (lab / "linked.fa").symlink_to(reads / "genome.fa")
    monkeypatch.setenv(READS_VARIABLE, str(lab))
    app = App()
    app.test.session_state["from-reads"] = True
    folders = app.rerun().widget("multiselect", "A folder for each domain")
    assert sorted(folders.options) == [lab.name, f"{lab.name}/new_kit", f"{lab.name}/old_kit"]
    assert app.widget("selectbox", "Genome").options == ["genome.fa"]
    folders.set_value([f"{lab.name}/old_kit"])
    app.test.session_state["from-reads"] = True
    app.rerun().test.session_state["from-reads"] = True
    app.click("Count the reads")
    assert len(app.state.project.tables("coverage")["old_kit"].table) == 13
