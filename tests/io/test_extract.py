"""Counting made-up reads, against a plain count in Python."""

import gzip
import shutil
import subprocess
import sys
import tracemalloc
import types
from collections import Counter
from threading import Event

import numpy as np
import pandas as pd
import pytest
from made_up_reads import blocks, records, write_bam, write_fasta, write_two_bit
from support import SHARED, needs_shared

import cfdna_core
from cfdna_core import InputError, extract
from cfdna_core.io.reads import genome, scanning, tally

LENGTHS = {"chr1": 45_001, "chr2": 30_000, "chrX": 20_000, "chrUn_1": 5_000}
NAMES, BIN = list(LENGTHS), 10_000
rng = np.random.default_rng(0)
GENOME = {
    x: "".join(rng.choice(list("ACGTacgtN"), size, p=[0.124] * 8 + [0.008]))
    for x, size in LENGTHS.items()
}
FRAGMENTS = pd.DataFrame(
    {"contig": rng.integers(4, size=3000), "length": rng.integers(35, 450, 3000)}
)
FRAGMENTS["start"] = rng.integers(
    np.array(list(LENGTHS.values()))[FRAGMENTS["contig"]] - FRAGMENTS["length"] + 1
)
FRAGMENTS["end"] = FRAGMENTS["start"] + FRAGMENTS["length"]
FRAGMENTS["mapq"] = rng.choice([0, 29, 30, 60], 3000)
USABLE = FRAGMENTS.query("contig < 3 and mapq >= 30")
PEAKS = np.arange(50, 29_000, 190)


def reads_of(rows, **options):
    return records(
        *(rows[name].to_numpy() for name in ("contig", "start", "end", "mapq")), **options
    )


def motif(row, side):
    bases = GENOME[NAMES[row.contig]].upper()
    if side == "left":
        return bases[row.start : row.start + 4]
    return bases[row.end - 4 : row.end][::-1].translate(str.maketrans("ACGT", "TGCA"))


def bins_of(rows):
    starts = (rows["start"] + rows["end"]) // 2 // BIN * BIN
    names = (NAMES[contig] for contig in rows["contig"])
    return pd.Series(
        [f"{x}:{at + 1}-{min(at + BIN, LENGTHS[x])}" for x, at in zip(names, starts)], rows.index
    )


def counts(found, name):
    row = found[name].table.iloc[0]
    return row[row > 0].to_dict()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """With batches and windows so small that every boundary is crossed."""
    monkeypatch.chdir(tmp_path)
    for module, name, size in (
        (scanning, "BATCH", 500),
        (tally, "LOT", 700),
        (tally, "WINDOW", 2**12),
        (genome, "PIECE", 2**12),
    ):
        monkeypatch.setattr(module, name, size)
    write_fasta(tmp_path / "genome.fa", GENOME)
    write_bam(tmp_path / "S1.bam", LENGTHS, reads_of(FRAGMENTS))
    (tmp_path / "peaks.bed").write_text(
        "".join(f"{c}\t{at}\t{at + 1}\n" for c in "12" for at in PEAKS)
    )
    return tmp_path


def as_format(folder, form):
    if form == "bam":
        return "S1.bam"
    if form.endswith("cram"):
        if not shutil.which("samtools"):
            pytest.skip("samtools is not installed")
        command = "samtools sort -O cram --reference genome.fa -o S1.cram S1.bam"
        if form != "cram":  # the right-hand read of each pair comes first
            write_bam(folder / "S1.bam", LENGTHS, reads_of(FRAGMENTS)[::-1])
            command = command.replace("sort", "view")
        subprocess.run(command.split(), check=True)
        return "S1.cram"
    columns = {"frag": ["mapq", "strand"], "bed6": ["name", "mapq", "strand"]}[form]
    rows = FRAGMENTS.assign(
        contig=[NAMES[x][3:] for x in FRAGMENTS["contig"]], strand="-", name="r"
    )
    text = "# made up\n" + rows[["contig", "start", "end", *columns]].to_csv(
        sep="\t", header=False, index=False
    )
    (folder / "S1.frag.gz").write_bytes(gzip.compress(text.encode()))
    return "S1.frag.gz"


@pytest.mark.parametrize("form", ["bam", "cram", "unsorted cram", "frag", "bed6"])
@pytest.mark.parametrize("sequences", ["genome.fa", "genome.fa.gz", "genome.2bit"])
def test_every_format_gives_the_exact_counts(folder, form, sequences):
    (write_two_bit if sequences.endswith("2bit") else write_fasta)(folder / sequences, GENOME)
    found = extract(as_format(folder, form), sequences, BIN, nucleosomes="peaks.bed")
    bins, lengths = bins_of(USABLE), USABLE["length"]
    assert list(found["coverage"].table.index) == ["S1"]
    assert counts(found, "coverage") == Counter(bins)
    assert counts(found, "lengths") == Counter(map(str, lengths[lengths.between(50, 400)]))
    ends = Counter(motif(row, side) for row in USABLE.itertuples() for side in ("left", "right"))
    assert counts(found, "motifs") == {name: n for name, n in ends.items() if "N" not in name}
    middles = ((USABLE["start"] + USABLE["end"]) // 2).to_numpy()
    scores = (1 - np.abs(middles[:, None] - PEAKS).min(axis=1) / 94).clip(0) * (
        USABLE["contig"] < 2
    )
    for name, values in (("long_fraction", lengths > 166), ("nucleosome", scores)):
        expected = values.groupby(bins).mean().to_dict()
        assert found[name].table.iloc[0].dropna().to_dict() == pytest.approx(expected)
    bases = GENOME["chr2"][BIN : 2 * BIN].upper().replace("N", "")
    assert found.bins.loc["chr2:10001-20000", "gc"] == (bases.count("G") + bases.count("C")) / len(
        bases
    )


def test_single_reads_give_coverage_and_the_motif_of_their_own_strand(folder):
    is_reverse = np.arange(len(USABLE)) % 2
    write_bam(folder / "S2.bam", LENGTHS, reads_of(USABLE, flag=16 * is_reverse, paired=False))
    found = extract("S2.bam", "genome.fa", BIN)
    ends = Counter(
        motif(row, ("left", "right")[side]) for row, side in zip(USABLE.itertuples(), is_reverse)
    )
    assert counts(found, "motifs") == {name: n for name, n in ends.items() if "N" not in name}
    assert list(found) == ["coverage", "motifs"] and sum(counts(found, "coverage").values()) == len(
        USABLE
    )
    assert any("Single reads give no lengths" in note for note in found.notes)
    assert list(extract(["S1.bam", "S2.bam"])["lengths"].table.index) == ["S1"]


def test_each_read_is_counted_or_dropped_for_one_reason(folder):
    flags = np.resize([0, 0x4, 0x100, 0x800, 0x200, 0x400, 0x2, 0], 800)
    rows = USABLE[:800]
    write_bam(folder / "S2.bam", LENGTHS, reads_of(rows, flag=flags))
    (folder / "mask.bed").write_text("1\t100\t9000\n1\t5000\t20000\n1\t20000\t20500\nX\t0\t3\n")
    found = extract(["S1.bam", "S2.bam"], blacklist="mask.bed")
    is_masked = rows.eval(
        "contig == 0 and start < 20500 and end > 100 or contig == 2 and start < 3"
    )
    blacklisted = (is_masked & (flags == 0)).sum()
    expected = {
        "reads": 1600,
        "counted": 200 - blacklisted,
        "blacklisted": blacklisted,
        "second_of_pair": 200,
        "secondary": 400,
    }
    expected |= dict.fromkeys(["unmapped", "failed", "duplicate", "improper_pair"], 200)
    assert found.reads.loc["S2", list(expected)].to_dict() == expected
    assert found.reads.loc["S1", "other_chromosome"] == 2 * (FRAGMENTS["contig"] == 3).sum()
    assert found.cautions == [
        "No read is marked as a duplicate, so any duplicates were counted: 'S1'.",
        "Most reads were dropped, as reads.csv explains: 'S1', 'S2'.",
    ]


def test_presets_yield_to_settings_and_thinning_gives_one_depth():
    found = extract("S1.bam", preset="batch_nmf", max_length=200, bin_size=BIN)
    assert found.reads.loc["S1", "counted"] == len(FRAGMENTS.query("contig < 2 and mapq == 60"))
    assert list(found["lengths"].table)[-1] == "200"
    whole, thin = (extract("S1.bam", bin_size=BIN, depth=x)["coverage"].values for x in (None, 300))
    assert thin.sum() == 300 and (thin <= whole).all()
    assert "not thinned: 'S1'" in extract("S1.bam", depth=10**6).notes[-1]


BAD = {
    "cut within a block": (lambda whole: whole[:-900], "cut short"),
    "cut at a block's end": (lambda whole: whole[:-28], "cut short"),
    "damaged within": (lambda whole: whole[:3000] + bytes(50) + whole[3050:], "cannot be read"),
    "empty": (lambda whole: b"", "cannot be read"),
    "text": (lambda whole: b"sample_id,100\nS1,3\n", "cannot be read"),
    "fragments, cut": (lambda whole: blocks(b"1\t5\t170\t60\t+\n"), "cut short"),
    "regions": (lambda whole: b"1\t0\t10000\t7\n", "lists regions"),
    "fragments of another build": (lambda whole: b"2\t40000\t40100\n", "another genome build"),
    "a CRAM's start": (lambda whole: b"CRAM\3\0" + bytes(99), "cut short"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_is_named_and_costs_no_other(folder, fault):
    spoil, words = BAD[fault]
    (folder / "bad.bam").write_bytes(spoil((folder / "S1.bam").read_bytes()))
    found = extract(folder)
    assert list(found["coverage"].table.index) == ["S1"]
    assert words in found.reads.loc["bad", "problem"] and "bad.bam" in found.problems["bad"]


def test_other_builds_and_unusable_reads_are_named(folder):
    shutil.copy("S1.bam", "S2.bam")
    write_bam(folder / "other.bam", LENGTHS | {"chr1": 46_000}, reads_of(FRAGMENTS))
    write_bam(folder / "poor.bam", LENGTHS, reads_of(FRAGMENTS.assign(mapq=3)))
    problems = extract(folder).problems
    assert "one genome build" in problems["other"] and "low quality" in problems["poor"]
    with pytest.raises(InputError, match="Chromosome 1 has 46,000 bp in 'other.bam', and 45,001"):
        extract("other.bam", "genome.fa")
    with pytest.raises(InputError, match="is no genome"):
        extract("S1.bam", "peaks.bed")


def test_single_reads_are_never_counted_as_if_they_were_pairs(folder):
    pairs, singles = reads_of(USABLE), reads_of(USABLE, paired=False)
    write_bam(folder / "S2.bam", LENGTHS, singles)
    write_bam(folder / "S3.bam", LENGTHS, np.concatenate([singles, pairs]))
    write_bam(folder / "S4.bam", LENGTHS, np.concatenate([singles[:600], pairs]))
    found = extract(folder, bin_size=BIN)
    assert list(found.problems) == ["S3", "S2"]
    assert found.reads.loc["S4", ["counted", "unpaired"]].tolist() == [len(USABLE), 600]
    tables = {"a": found["coverage"], "b": extract("S2.bam", bin_size=BIN)["coverage"]}
    with pytest.raises(InputError, match="reads is single in one, and paired in the other"):
        cfdna_core.make_study(tables)


def test_a_table_keeps_its_record_under_another_name_and_through_python(folder):
    for name, regions in zip("abc", ["1\t0\t9\n2\t0\t9", "chr2\t0\t9\nchr1\t0\t9", "1\t0\t9"]):
        (folder / name).mkdir()
        (folder / "mask.bed").write_text(regions)
        for file, data in extract("S1.bam", bin_size=BIN, blacklist="mask.bed").files().items():
            (folder / name / file.replace("coverage", "week")).write_bytes(data)
    a, b, c = (cfdna_core.read_profiles(f"{name}/week.csv") for name in "abc")
    assert not any("counted" in x for x in cfdna_core.make_study({"a": a, "b": b}).notes)
    with pytest.raises(InputError, match="counted differently"):
        cfdna_core.make_study({"a": a, "c": c})
    moved = cfdna_core.read_profiles(shutil.copy("c/week.csv", "moved.csv"))
    assert "unknown whether 'c'" in cfdna_core.make_study({"a": a, "c": moved}).notes[-1]
    (folder / "a/counting.json").write_text('{"week.csv": {}}')
    with pytest.raises(InputError, match=r"counting\.json"):
        cfdna_core.read_profiles("a/week.csv")


def test_a_cram_needs_its_own_genome(folder):
    cram = as_format(folder, "cram")
    with pytest.raises(InputError, match="cannot be read without its genome"):
        extract(cram)
    with pytest.raises(InputError, match="the very genome"):
        extract(cram, write_fasta(folder / "b.fa", {x: y[::-1] for x, y in GENOME.items()}))


def test_it_can_be_cancelled():
    (cancel := Event()).set()
    with pytest.raises(cfdna_core.Cancelled):
        extract("S1.bam", cancel=cancel)


def test_memory_does_not_grow_with_the_reads(folder):
    peaks = []
    for times in (4, 40):
        write_bam(folder / "S2.bam", LENGTHS, np.tile(reads_of(FRAGMENTS), times))
        tracemalloc.start()
        extract("S2.bam", "genome.fa")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_tables(folder, monkeypatch):
    from distributed import Client

    # A worker imports the main module, and Streamlit's tests leave a page in its place.
    monkeypatch.setitem(sys.modules, "__main__", types.ModuleType("__main__"))
    shutil.copy("S1.bam", "S2.bam")
    (folder / "bad.bam").write_bytes(b"")
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(**options) as client:
        found = extract(folder, "genome.fa", executor=client.get_executor(pure=False))
    assert found.files() == extract(folder, "genome.fa").files()


@needs_shared
def test_real_reads_agree_with_finaletoolkits_fragments():
    bam, fragments = (SHARED / "reads" / f"12.3444.b37.{x}" for x in ("bam", "frag.gz"))
    lengths = extract([bam, fragments], min_mapq=0)["lengths"].values
    assert lengths[0].sum() > 10 and (lengths[0] == lengths[1]).all()
