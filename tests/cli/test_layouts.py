"""Every layout that the command writes, read back by readers that share no code with it."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import small_study

import cfdna_core
from cfdna_core import limits
from cfdna_core.cli import main

STUDY = small_study("coverage", 8, 2)
OLD, NEW = STUDY.tables.values()
MODEL = cfdna_core.fit(STUDY.tables, "old", "center_scale", samples=STUDY.samples)
EXPECTED = MODEL.apply(NEW, "new")
STEP = 20_000_000


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    NEW.to_csv("new.csv")
    MODEL.save("kit.cfdna")


def apply(line):
    return main(["apply", "kit.cfdna", "--domain", "new", *line.split()])


def by_chromosome(counts):
    """In the order of a BAM file whose header is sorted as text: chr1, chr10, chr11."""
    return dict(list(counts.groupby(lambda name: name.partition(":")[0], sort=True)))


def write_wigs(table, folder):
    Path(folder).mkdir()
    for sample, counts in table.iterrows():
        lines = []
        for chromosome, values in by_chromosome(counts).items():
            lines += [f"fixedStep chrom={chromosome} start=1 step={STEP} span={STEP}", *values]
        lines += ["fixedStep chrom=chrM start=1 step=16569 span=16569", counts.max()]
        Path(folder, f"{sample}.wig").write_text("".join(f"{line}\n" for line in lines))


def as_hmmcopy_reads(path):
    """The declarations, each with its line, and the values without their decimals."""
    lines = Path(path).read_text().splitlines()
    heads = [(number, line) for number, line in enumerate(lines) if line.startswith("fixedStep")]
    return heads, np.array([int(float(x)) for x in lines if not x.startswith("fixedStep")])


def worksheet(path):
    header, *rows = openpyxl.load_workbook(path).active.values
    return pd.DataFrame(rows, columns=header).set_index(header[0])


def assert_corrected(found):
    pd.testing.assert_frame_equal(found, EXPECTED, check_names=False, rtol=1e-12)


@pytest.mark.parametrize(
    ("out", "read"),
    [
        ("x.tsv", lambda path: pd.read_csv(path, sep="\t", index_col=0)),
        ("x.csv.gz", lambda path: pd.read_csv(path, compression="gzip", index_col=0)),
        ("x.XLSX", worksheet),
    ],
)
def test_a_table_is_what_its_suffix_says(out, read):
    assert apply(f"new.csv --out {out}") == 0
    assert_corrected(read(out))


def test_a_track_is_what_its_suffix_says():
    NEW[:1].to_csv("one.csv")
    assert apply("one.csv --out x.wig") == apply("one.csv --out x.bed") == 0
    counts = MODEL.as_counts(NEW[:1], "new").iloc[0].tolist()
    assert as_hmmcopy_reads("x.wig")[1].tolist() == counts
    bed = pd.read_csv("x.bed", sep="\t", header=None)
    assert bed.iloc[0, :3].tolist() == ["chr1", 0, STEP]
    assert bed[3].tolist() == counts


@pytest.mark.parametrize("options", ["x.wig", "x.csv --layout excel", "x.parquet"])
def test_no_file_gets_a_suffix_that_misleads(options):
    assert apply(f"new.csv --out {options}") == 2
    assert not list(Path().glob("x.*"))


@pytest.mark.parametrize(
    ("layout", "scale"),
    [("input", 1), ("wig", 0.3 / NEW.median(axis=None))],
    ids=["counts", "depths"],
)
def test_a_wig_lines_up_with_its_input_and_no_depth_reads_as_zero(layout, scale):
    write_wigs(OLD[:6] * scale, "old")
    write_wigs(NEW[:6] * scale, "new")
    fit = f"correct old=old new=new --kind coverage --method center_scale --layout {layout}"
    assert main(f"{fit} --out out".split()) == 0
    assert main(f"apply out/model.cfdna new --domain new --layout {layout} --out week".split()) == 0
    model = cfdna_core.load_model("out/model.cfdna")
    corrected = model.as_counts(cfdna_core.read_record("new"), "new")
    for sample in NEW.index[:6]:
        written = Path("out/corrected/new", f"{sample}.wig")
        assert Path("week", written.name).read_bytes() == written.read_bytes()
        heads, values = as_hmmcopy_reads(written)
        assert heads == as_hmmcopy_reads(f"new/{sample}.wig")[0]
        exact = corrected.loc[sample].to_numpy()
        assert ((values > 0) == (exact > 0)).all()
        np.testing.assert_allclose(values, exact * values.sum() / exact.sum(), rtol=1e-3, atol=1)


@pytest.mark.parametrize("name", ["labelled.tsv", "labelled.xlsx"])
def test_label_columns_come_back(name):
    labelled = NEW.rename_axis("Patient")
    labelled.insert(0, "condition", STUDY.samples["condition"])
    if name.endswith("xlsx"):
        labelled.to_excel(name, engine="openpyxl")
    else:
        labelled.to_csv(name, sep="\t")
    assert apply(f"{name} --layout input --out new_{name}") == 0
    out = f"new_{name}"
    found = worksheet(out) if name.endswith("xlsx") else pd.read_csv(out, sep="\t", index_col=0)
    assert found.index.name == "Patient"
    assert found.pop("condition").tolist() == labelled["condition"].tolist()
    assert_corrected(found)


def test_files_of_one_sample_come_back_singly():
    Path("each").mkdir()
    for sample, counts in NEW.iterrows():
        counts.rename_axis("bin").to_csv(f"each/{sample}.tsv", sep="\t")
    assert apply("each --layout input --out week") == 0
    found = [pd.read_csv(f"week/{sample}.tsv", sep="\t", index_col=0) for sample in NEW.index]
    assert_corrected(pd.concat(found, axis=1).T)


def test_a_runs_workbook_reads_back_with_text_as_text():
    ids = ["=1+1", "007", *NEW.index[2:]]
    OLD.to_csv("old.csv")
    NEW.set_axis(ids).rename_axis("sample_id").to_csv("new.csv")
    line = "correct old=old.csv new=new.csv --method none --layout excel --out o"
    assert main(line.split()) == 0
    assert openpyxl.load_workbook("o/corrected/new.xlsx").active["A2"].data_type == "s"
    found = worksheet("o/corrected/new.xlsx")
    assert found.index.tolist() == ids
    autosomes = NEW.filter(regex=r"^chr\d")
    np.testing.assert_allclose(found, NEW[found.columns].div(autosomes.median(axis=1), axis=0))


def test_apply_streams_past_the_limit_on_samples():
    random = np.random.default_rng(0)

    def scores(count, name):
        ids = pd.Index([f"{name}{n}" for n in range(count)], name="sample_id")
        return pd.DataFrame(random.integers(1, 9, (count, 3)), ids, ["a", "b", "c"], dtype=float)

    tables = {"old": scores(10, "o"), "new": scores(10, "n") + 1}
    model = cfdna_core.fit(tables, "old", "center_scale", kind="real")
    model.save("kit.cfdna")
    many = scores(limits.MAX_SAMPLES + 5, "s")
    many.to_csv("many.csv")
    assert apply("many.csv --out all.csv") == 0
    found = pd.read_csv("all.csv", index_col=0)
    assert found.index.equals(many.index)
    np.testing.assert_allclose(found[-10:], model.apply(many[-10:], "new"))
