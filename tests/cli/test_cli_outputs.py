"""The command harms no input, checks its paths first, and survives what befalls its terminal."""

import errno
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT, small_study

import cfdna_core
from cfdna_core.cli import main
from cfdna_core.io.drafts import replacing
from cfdna_core.methods import METHODS

STUDY = small_study("coverage", 8, 2)
MODEL = cfdna_core.fit(STUDY.tables, "old", "center_scale", samples=STUDY.samples)
CORRECT = "correct old=old.csv new=new.csv --samples samples.csv --method center_scale"
APPLY = "apply kit.cfdna new.csv --domain new"
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX links, pipes and signals")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in (STUDY.tables | {"samples": STUDY.samples}).items():
        table.to_csv(f"{name}.csv")
    MODEL.save("kit.cfdna")
    return tmp_path


def run(line):
    return main(line.split())


def start(line):
    return subprocess.Popen(
        [sys.executable, "-m", "cfdna_app.launch", *line.split()],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@posix
@pytest.mark.parametrize(
    "line",
    [
        f"{APPLY} --out new.csv",
        f"{APPLY} --out kit.cfdna",
        f"{APPLY} --out soft.csv",
        f"{APPLY} --out hard.csv",
        f"{APPLY} --out mirror/new.csv",
        f"{APPLY} --out samples.csv --samples samples.csv",
        f"{APPLY} --out week/qc.csv --readouts week",
        f"{APPLY} --out mirror/week/qc.csv --readouts week",
        f"{APPLY} --out week --readouts week",
        "apply kit.cfdna soft.csv --domain new --out new.csv",
        "apply kit.cfdna raw/corrected --domain new --out raw/corrected/new.csv",
        "correct old=old.csv new=raw/corrected/new.csv --method none --out raw",
        f"{CORRECT} --out out --project old.csv",
        f"{CORRECT} --out out --project out/model.cfdna",
    ],
)
def test_no_output_replaces_an_input_or_another_output(line):
    Path("soft.csv").symlink_to("new.csv")
    Path("hard.csv").hardlink_to("new.csv")
    Path("mirror").symlink_to(".")
    Path("raw/corrected").mkdir(parents=True)
    STUDY.tables["new"].to_csv("raw/corrected/new.csv")
    before = everything()
    assert run(f"{line} --overwrite") == 2
    assert everything() == before


@pytest.mark.parametrize(
    "paths",
    [
        "--out old.csv/out",
        f"--out {'x' * 300}",
        "--out out --project old.csv/kept",
        "--out out --project taken --overwrite",
        "--out taken",
        "--out out --project out/corrected/new.csv",
    ],
    ids=lambda paths: paths[:50],
)
def test_paths_are_refused_before_the_fit(paths, monkeypatch):
    Path("taken").mkdir()
    Path("taken/model.cfdna").write_text("last week's")
    failing = replace(METHODS["center_scale"], fit=lambda *_: pytest.fail("it was fitted"))
    monkeypatch.setitem(METHODS, "center_scale", failing)
    before = everything()
    assert run(f"{CORRECT} {paths}") == 2
    assert everything() == before


@posix
def test_drafts_go_on_a_hangup_and_after_a_kill_but_not_while_in_use():
    def waiting(out):
        """A command that has begun, and waits for its table."""
        earlier = set(Path().glob(".partial-*/"))
        process = start(f"apply kit.cfdna slow --domain new --out {out}")
        deadline = time.monotonic() + 60
        while not set(Path().glob(".partial-*/")) - earlier:
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                pytest.fail("the command made no place for its drafts")
            time.sleep(0.01)
        return process

    os.mkfifo("slow")
    before = set(Path().iterdir())
    with waiting("a.csv") as hung_up:
        drafts = set(Path().glob(".partial-*"))
        status, is_kept = run(f"{APPLY} --out other.csv"), all(map(Path.exists, drafts))
        hung_up.send_signal(signal.SIGHUP)
    assert (status, is_kept, hung_up.returncode) == (0, True, 130)
    assert set(Path().iterdir()) - before == {Path("other.csv")}

    with waiting("b.csv") as killed:
        killed.kill()
    assert list(Path().glob(".partial-*"))
    assert run(f"{APPLY} --out other.csv --overwrite") == 0
    assert set(Path().iterdir()) - before == {Path("other.csv")}


def test_a_cp1252_terminal_gets_escapes(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert run("methods") == 0
    assert rb"\u03bb" in sys.stdout.buffer.getvalue()


@posix
@pytest.mark.parametrize("line", [f"{APPLY} --out week.csv", "read new.csv"])
def test_a_reader_that_has_left_is_no_failure(line, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert run(line) == 0
    assert Path("week.csv").exists() == line.startswith("apply")


def test_a_closed_stdout_is_no_failure(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)  # as Python has it after `>&-`
    assert run("read new.csv") == run(f"{APPLY} --out week.csv") == 0
    assert Path("week.csv").exists()


@pytest.mark.slow
def test_the_key_to_a_coded_report_goes_only_where_asked(capsys):
    assert run(f"{CORRECT} --coded-ids --out out") == 0
    assert "--key" in capsys.readouterr().err
    written = {p.relative_to("out").as_posix() for p in Path("out").rglob("*") if p.is_file()}
    assert written == set(json.loads(Path("out/run.json").read_text())["outputs"])
    assert "id_codes.csv" not in written

    assert run("repeat out/run.json . --out again --key key.csv") == 2
    assert "run the first command again with --key" in capsys.readouterr().err

    assert run(f"{CORRECT} --out private --project kept") == 0
    for line in (CORRECT, "repeat private/run.json .", "repeat kept"):
        assert run(f"{line} --out again --key private/key.csv --overwrite") == 0
        for name in ("report.html", "corrected/new.csv"):
            assert Path("again", name).read_bytes() == Path("out", name).read_bytes()
        assert set(pd.read_csv("private/key.csv")["sample_id"]) == set(STUDY.samples.index)


def test_coded_files_share_their_folder_with_nothing():
    assert run(f"{CORRECT} --out out --key out/key.csv") == 2
    assert run(f"{CORRECT} --out out --coded-ids --project out/kept") == 2
    assert run(f"{CORRECT} --out . --coded-ids") == 2
    assert run(f"{CORRECT} --out out --layout wig") == 0
    assert run(f"{CORRECT} --out out --coded-ids --overwrite") == 0
    assert not [*Path("out").rglob("*sim-*"), *Path("out").glob("*.cfdna")]
    assert {path.name for path in Path("out/corrected").iterdir()} == {"new.csv", "old.csv"}


def test_overwriting_names_what_it_removes_and_keeps_a_validation_record(capsys):
    validate = CORRECT.replace("correct", "validate")
    assert run(f"{validate} --out out --analysis copy_number") < 2
    before = everything()
    assert run(f"{CORRECT} --out out --coded-ids --overwrite") == 2
    assert everything() == before
    capsys.readouterr()

    assert run(f"{CORRECT} --out out --overwrite") == 0
    said, after = capsys.readouterr().err, everything()
    removed = before.keys() - after.keys()
    assert Path("out/segments.csv") in removed
    assert set(map(Path, re.findall("Removed '(.*?)'", said))) == removed
    for path in map(Path, ("out/validation.html", "out/criteria.csv", "out/pairs.csv")):
        assert after[path] == before[path]
        assert re.search(f"Kept .*{path.name}", said)

    assert run(f"{validate} --out out --overwrite --seed 1") < 2
    assert everything()[Path("out/validation.html")] != before[Path("out/validation.html")]
    assert "Kept" not in capsys.readouterr().err


@posix
@pytest.mark.parametrize("failure", ["ENOLCK", "ENOTSUP", "ENOSYS"])
def test_files_are_written_where_locks_fail(failure, monkeypatch):
    def flock(*_):
        raise OSError(getattr(errno, failure), "No locks available")

    monkeypatch.setattr("fcntl.flock", flock)
    before = set(Path().iterdir())
    with replacing("slow.csv") as unfinished:
        unfinished.write(b"whole")
        assert run(f"{APPLY} --out week.csv") == 0
        monkeypatch.setattr("fcntl.flock", lambda *_: None)  # as from a host that has locks
        MODEL.save("again.cfdna")
    assert Path("slow.csv").read_bytes() == b"whole"
    assert set(Path().iterdir()) - before == set(map(Path, ["slow.csv", "week.csv", "again.cfdna"]))


def test_no_folder_is_made_for_its_owner_alone(monkeypatch):
    """On Windows, files that are moved out of one stay closed to the rest of the lab."""
    modes, mkdir = set(), os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode: (modes.add(mode), mkdir(path, mode)))
    assert run(f"{CORRECT} --out out --project kept") == 0
    MODEL.save("new/kit.cfdna")
    assert modes == {0o777}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("--control well", ["well"]), ("--control well --control control", ["well", "control"])],
)
def test_control_may_be_repeated(flags, expected):
    sheet = STUDY.samples.copy()
    sheet.loc[sheet.groupby("domain").head(6).index, "condition"] = "well"
    sheet.to_csv("samples.csv")
    assert run(f"{CORRECT} --out out --project kept {flags}") == 0
    assert list(cfdna_core.open_project("kept").project.choices.control) == expected
