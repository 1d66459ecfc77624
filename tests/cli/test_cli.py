import io
import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from support import ROOT, small_study

import cfdna_core
from cfdna_core import Site
from cfdna_core.cli import main
from cfdna_core.frontend import csv_bytes
from cfdna_core.io.readers import stream

STUDY = small_study("coverage", 16, 6)
COMMAND = [sys.executable, "-m", "cfdna_app.launch"]
CORRECT = "correct old=old.csv new=new.csv --reference old --samples samples.csv --out out"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in (STUDY.tables | {"samples": STUDY.samples, "bins": STUDY.bins}).items():
        table.to_csv(f"{name}.csv")
    return tmp_path


def run(line):
    return main(line.split())


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_correct_and_apply_equal_the_api(capsys):
    assert run(f"{CORRECT} --method dagip --gc bins.csv --set rounds=2 --seed 3") == 0
    assert "biology kept" in capsys.readouterr().out
    model = cfdna_core.fit(
        STUDY.tables, "old", "dagip", samples=STUDY.samples, gc=STUDY.bins["gc"], rounds=2, seed=3
    )
    assert run("apply out/model.cfdna new.csv --domain new --out again.csv --readouts weekly") == 0
    for path in ("out/corrected/new.csv", "again.csv"):
        pd.testing.assert_frame_equal(
            cfdna_core.read_profiles(path), model.apply(STUDY.tables["new"], "new"), rtol=1e-9
        )
    assert pd.read_csv("weekly/qc.csv")["passed"].all()
    assert (pd.read_csv("weekly/copy_number.csv")["result"] == "below detection").sum() == 16
    assert {"21", "8q"} <= set(pd.read_csv("weekly/z_scores.csv"))


def test_one_table_is_split_by_the_sheet_or_stands_alone(here):
    pd.concat(STUDY.tables.values()).to_csv("all.csv")
    assert run("correct all.csv --samples samples.csv --method combat --out split") == 0
    assert run(f"{CORRECT} --method combat") == 0
    assert contents(here / "split/corrected") == contents(here / "out/corrected")
    STUDY.tables["old"][:18].to_csv("old.csv")  # without a sheet, few may be patients
    assert run("correct old.csv --out alone --analysis copy_number") == 0
    assert {"corrected/old.csv", "copy_number.csv"} <= set(contents(here / "alone"))


@pytest.mark.slow
def test_compare_writes_scores_and_a_report_that_repeat(here):
    assert run(CORRECT.replace("correct", "compare") + " --project kept.cfdnaproject") == 0
    assert {"auto", "none", "dagip"} <= set(pd.read_csv("out/scores.csv")["method"])
    assert run("repeat out/run.json old.csv new.csv samples.csv --out again") == 0
    assert run("repeat kept.cfdnaproject --out reopened") == 0
    assert "report.html" in contents(here / "out")
    assert contents(here / "out") == contents(here / "again") == contents(here / "reopened")


def test_repeat_names_a_changed_input(capsys):
    run(f"{CORRECT} --method none")
    STUDY.tables["new"][1:].to_csv("new.csv")
    assert run("repeat out/run.json . --out again") == 2
    assert "'new.csv'" in capsys.readouterr().err
    assert run("repeat old.csv --out again") == 2


def test_read_prints_the_table(capsysbinary):
    STUDY.tables["old"].T.to_csv("turned.csv", sep=";")
    assert run("read turned.csv") == 0
    assert capsysbinary.readouterr().out == csv_bytes(STUDY.tables["old"])


def test_nothing_is_overwritten_unasked_and_nothing_stale_stays(here, capsys):
    run(f"{CORRECT} --method none --layout wig")
    first = contents(here / "out")
    assert run(f"{CORRECT} --method combat") == 2
    assert run("apply out/model.cfdna new.csv --domain new --out old.csv") == 2
    assert capsys.readouterr().err.count("--overwrite") == 2
    assert contents(here / "out") == first
    assert run(f"{CORRECT} --method combat --overwrite") == 0
    assert set(contents(here / "out")) == set(
        json.loads((here / "out/run.json").read_text())["outputs"]
    )


def test_domain_names_cannot_leave_the_folder(here):
    STUDY.samples[["condition"]].to_csv("labels.csv")
    assert (
        run("correct ../up=old.csv a/b=new.csv --samples labels.csv --method none --out out") == 0
    )
    assert len(list((here / "out/corrected").glob("*.csv"))) == 2


def test_apply_streams_and_leaves_nothing_after_a_bad_row(here, monkeypatch, capsys):
    run(f"{CORRECT} --method combat")
    many = pd.concat([STUDY.tables["new"]] * 20).set_axis([f"s{n}" for n in range(440)])
    many.rename_axis("sample_id").to_csv("many.csv")
    monkeypatch.setattr(stream, "PIECE_BYTES", 40_000)
    assert len(list(stream.stream_records("many.csv"))) > 3
    assert run("apply out/model.cfdna many.csv --domain new --out all.csv") == 0
    expected = cfdna_core.load_model("out/model.cfdna").apply(many, "new")
    pd.testing.assert_frame_equal(pd.read_csv("all.csv", index_col=0), expected, check_names=False)
    many.iloc[-1, 3] = -1
    many.rename_axis("sample_id").to_csv("many.csv")
    before = set(here.iterdir())
    assert run("apply out/model.cfdna many.csv --domain new --out broken.csv") == 2
    assert "'s439'" in capsys.readouterr().err
    assert set(here.iterdir()) == before


def test_a_new_batch_gets_weights(here):
    study = small_study("lengths", old=Site(20, 10, 0), new=Site(20, 10), third=Site(0, 1))
    for name, table in (study.tables | {"samples": study.samples}).items():
        table.to_csv(f"{name}.csv")
    assert run(f"{CORRECT} --method sfnmf --set signatures=3") == 0
    assert {"signatures.csv", "weights.csv", "filters.csv"} <= set(contents(here / "out"))
    apply = "apply out/model.cfdna third.csv --domain third --out third_out.csv"
    assert run(apply) == run(f"{apply} --new-batch") == 2
    assert run(f"{apply} --new-batch --readouts weekly") == 0
    assert not pd.read_csv("weekly/weights.csv")["verified"].any()
    assert not (here / "third_out.csv").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_an_interrupted_command_leaves_no_output(here):
    before = set(here.iterdir())
    process = subprocess.Popen(
        [*COMMAND, *CORRECT.split(), "--report"], env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    while not list(here.glob(".partial-*/*")) and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 130
    assert set(here.iterdir()) == before


def test_help_imports_no_heavy_library():
    listing = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert "correct" in listing.stdout
    imported = {line.split("|")[-1].strip() for line in io.StringIO(listing.stderr)}
    assert "argparse" in imported
    assert not imported & {"torch", "ot", "sklearn", "pandas", "streamlit"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
@pytest.mark.parametrize(
    "command", ["read huge", "apply huge new.csv --domain new --out x", "repeat huge --out x"]
)
def test_oversized_files_are_refused_under_a_memory_cap(here, command):
    with (here / "huge").open("wb") as sparse:
        sparse.truncate(3 * 1024**3)
    capped = ["bash", "-c", 'ulimit -d 900000 && exec "$@"', "-", *COMMAND, *command.split()]
    result = subprocess.run(
        capped, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert result.returncode == 2
    assert "limit" in result.stderr
