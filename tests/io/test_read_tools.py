"""The output of each tool, on tiny files."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from cfdna_core import InputError, read_annotation, read_profiles, read_record
from cfdna_core.io.readers import read_files
from cfdna_core.readers import InputFile

NAN = np.nan


def tsv(name, *lines):
    """Spaces stand for tabs, and underscores between spaces for spaces."""
    text = "".join(line.replace(" ", "\t").replace("\t_\t", " ") + "\n" for line in lines)
    return InputFile(name, gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


def picard(name, *rows, median=100, longest=9000, columns="All_Reads.fr_count", arguments=""):
    return tsv(
        name,
        f"# CollectInsertSizeMetrics {arguments}",
        "## _ METRICS _ CLASS picard.analysis.InsertSizeMetrics",
        "MEDIAN_INSERT_SIZE MEDIAN_ABSOLUTE_DEVIATION MAX_INSERT_SIZE",
        f"{median} 0,2 {longest}",
        "",
        "## _ HISTOGRAM java.lang.Integer",
        f"insert_size {columns}",
        *rows,
        "",
    )


def test_picard_is_zero_up_to_its_cut_and_unknown_past_it():
    record = read_record(
        [
            picard("a.insert_size_metrics.txt", "99 5", "101 7"),
            picard("b.txt", "100 1", "104 2", arguments="HISTOGRAM_WIDTH=1000"),
            picard("c.txt", "100 3", longest=100),
        ]
    )
    assert list(record.table.index) == ["a", "b", "c"]
    assert list(record.table) == ["99", "100", "101", "102", "103", "104"]
    expected = [[5, 0, 7, 0, NAN, NAN], [0, 1, 0, 0, 0, 2], [0, 3, 0, 0, 0, 0]]
    assert_array_equal(record.values, expected)
    assert record.truncated and record.kind == "lengths"
    assert "102 bp, in 'a.insert_size_metrics.txt'" in record.notes[-1]


def test_picard_columns_are_chosen_by_name_and_never_added():
    report = picard(
        "a.txt", "100 1 2 3", columns="rg1.fr_count All_Reads.fr_count All_Reads.rf_count"
    )
    assert read_profiles(report).iat[0, 0] == 2
    assert read_profiles(report, column="rg1.fr_count").iat[0, 0] == 1


def test_samtools_is_cut_at_its_last_row():
    head = ["SN raw _ total _ sequences: 9", "# Insert sizes"]
    short = tsv("a.stats", *head, "IS 0 0 0 0 0", "IS 1 4 3 1 0", "RL 100 9")
    longer = tsv("b.stats", *head, "IS 0 0 0 0 0", "IS 1 2 2 0 0", "IS 2 5 5 0 0")
    record = read_record([short, longer])
    assert_array_equal(record.values, [[0, 4, NAN], [0, 2, 5]])
    assert record.truncated and read_profiles(short, column="inward").iat[0, 1] == 3


def test_deeptools_lengths_hold_several_samples_and_drop_mapping_errors():
    rows = ["150 2 bams/a.bam", "152 3 bams/a.bam", "151 4 bams/b.bam", "9000000 1 bams/b.bam"]
    record = read_record(tsv("x.txt", "#bamPEFragmentSize", "Size Occurrences Sample", *rows))
    assert list(record.table.index) == ["a", "b"] and not record.truncated
    assert_array_equal(record.values, [[2, 0, 3], [0, 4, 0]])
    assert "over 10,000 bp" in record.notes[0]


def test_finaletoolkit_lengths_are_zero_beyond_each_sample():
    one = tsv("a.frag_length.tsv", "min max count", "50 50 2", "51 51 1")
    other = tsv("b.frag_length.tsv", "min max count", "51 51 3", "52 52 4")
    record = read_record([one, other])
    assert_array_equal(record.values, [[2, 1, 0], [0, 3, 4]])
    assert list(record.table.index) == ["a", "b"] and not record.truncated


def test_finaletoolkit_ranges_must_line_up():
    one = tsv("a.tsv", "min max count", "50 54 2", "55 59 1")
    assert list(read_profiles(one)) == ["50-54", "55-59"]
    with pytest.raises(InputError, match=r"'b.tsv' holds ranges of 5 bp from 2.*bin size of 1"):
        read_profiles([one, tsv("b.tsv", "min max count", "52 56 3", "57 61 4")])


def test_two_columns_are_cut_only_where_fragments_had_not_run_out():
    ran_out = tsv("a.tsv", "Length Counts", "100 900", "101 1")
    cut = tsv("b.tsv", "100 900", "101 800")
    longer = InputFile("c.txt", b"100 900\n102 1\n")
    table = read_profiles([ran_out, cut, longer])
    assert_array_equal(table, [[900, 1, 0], [900, 800, NAN], [900, 0, 1]])


def test_readcounter_contigs_have_their_own_step():
    text = "fixedStep chrom=1 start=1 step=1000 span=1000\n5\n7\n"
    text += "fixedStep chrom=MT start=1 step=160 span=160\n9\n"
    record = read_record(InputFile("S1.reads.wig", text.encode()))
    assert record.table.loc["S1"].to_dict() == {"1:1-1000": 5, "1:1001-2000": 7, "MT:1-160": 9}
    assert record.kind == "coverage"


def test_a_variable_step_wig_is_read():
    wig = InputFile("a.wig", b"track name=a\nvariableStep chrom=chr1 span=10\n1 2.5\n21\t3\n")
    assert read_profiles(wig).loc["a"].to_dict() == {"chr1:1-10": 2.5, "chr1:21-30": 3}


@pytest.mark.parametrize("name", ["", "TP53 ", "17 "])
def test_mosdepth_has_its_value_last(name):
    rows = [f"1 0 500 {name}3.25", f"HLA-A*01:01 0 500 {name}4.00"]
    record = read_record(tsv("S1.regions.bed.gz", *rows))
    assert record.table.loc["S1"].to_dict() == {"1:0-500": 3.25, "HLA-A*01:01:0-500": 4}
    assert record.kind == "coverage" and record.features.bins is not None


def test_deeptools_counts_are_aligned_whatever_their_order():
    one = tsv("1.tab", "#'chr' 'start' 'end' 'a.bam' 'b.bam'", "2 0 10 1 2", "1 0 10 3 4")
    other = tsv("2.tab", "#'chr' 'start' 'end' 'c.bam'", "1 0 10 5", "2 0 10 6")
    table = read_profiles([one, other])
    assert list(table.index) == ["a", "b", "c"]
    assert table.to_dict("list") == {"2:0-10": [1, 2, 6], "1:0-10": [3, 4, 5]}


def test_qdnaseq_stays_on_its_own_scale():
    header = "feature chromosome start end a b"
    logs = read_record(tsv("q.txt", header, "1:1-10 1 1 10 0.1 -1022", "1:11-20 1 11 20 -0.2 0"))
    assert_array_equal(logs.values, [[0.1, -0.2], [-1022, 0]])
    assert logs.log2 and logs.gc_corrected and logs.kind == "coverage"
    counts = read_record(tsv("q.txt", header, "1:1-10 1 1 10 50 60"))
    assert counts.log2 is False and not counts.gc_corrected


def test_ichorcna_depth_is_log2_and_corrected():
    rows = ["chr start end log2_TNratio_corrected", "1 1 10 NA", "1 11 20 0.05"]
    record = read_record(tsv("S1.correctedDepth.txt", *rows))
    assert_array_equal(record.table.loc["S1"], [NAN, 0.05])
    assert record.log2 and record.gc_corrected and record.kind == "coverage"


def test_dagip_has_its_value_last():
    table = read_profiles(InputFile("S1.csv", b"CHR,START,END,N,MEAN\nchr1,0,10,7,0.9\n"))
    assert table.to_dict("index") == {"S1": {"chr1:0-10": 0.9}}


def test_delfi_asks_for_its_column_and_brings_its_gc():
    text = b"contig,start,stop,arm,short,long,gc,ratio,short_corrected\n1,0,99,1p,5,20,0.4,0.25,6\n"
    delfi = InputFile("S1.csv", text)
    (problem,) = read_files([delfi]).problems
    assert problem.choices == ("short", "long", "ratio", "short_corrected")
    ratio, short = (read_record(delfi, column=name) for name in ("ratio", "short_corrected"))
    assert (ratio.values[0, 0], ratio.kind, ratio.gc_corrected) == (0.25, "positive", False)
    assert (short.values[0, 0], short.kind, short.gc_corrected) == (6, "coverage", True)
    assert ratio.annotation.loc["1:0-99"].to_dict() == {"gc": 0.4, "arm": "1p"}


def test_end_motifs_are_aligned_by_name():
    table = read_profiles([tsv("a.tsv", "AA 0.25", "AC 0.75"), tsv("b.tsv", "ac 0.6", "aa 0.4")])
    assert table.to_dict("list") == {"AA": [0.25, 0.4], "AC": [0.75, 0.6]}


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (picard("a"), "no paired reads"),
        (tsv("a", "SN raw _ total _ sequences: 9"), "no paired reads"),
        (tsv("a", "Sample Tumor _ Fraction Ploidy", "S1 0.1 2"), "ichorCNA's summary"),
        (tsv("a", "ID chrom start end num.mark logR", "S1 1 1 90 9 0.1"), "segments, not bins"),
        (tsv("a", "chr start end gc", "1 1 90 0.4"), "load it as annotation"),
        (tsv("a", "fixedStep chrom=1 start=1 step=9", "-1", "0.4"), "GC or mappability track"),
        (tsv("a", "fixedStep chrom=1 start=1", "4"), "line 1, is not a valid wig declaration"),
        (tsv("a", "fixedStep chrom=1 start=1 step=9", "4", "x"), "line 3.*has 'x'"),
    ],
)
def test_output_without_a_profile_is_called_what_it_is(file, message):
    with pytest.raises(InputError, match=message):
        read_profiles(file)


def test_a_gc_track_is_no_sample_after_log2_ratios_on_its_bins():
    declared = "fixedStep chrom=1 start=1 step=9"
    reading = read_files(
        [tsv("a.wig", declared, "-0.2", "0.1"), tsv("gc.wig", declared, "-1", "0.4")]
    )
    assert list(reading.profiles.table.index) == ["a"]
    assert "GC or mappability track" in reading.problems[0].message


def whole_picard(groups, width=None):
    """The lines of a simulated report. Each group of inserts is cut as Picard cuts it."""
    metrics, columns = [], {}
    for (level, orientation), sizes in groups.items():
        median = np.median(sizes)
        deviation = np.median(np.abs(sizes - median))
        group = "" if level == "All_Reads" else level
        metrics.append(f"{median} {deviation} {sizes.max()} {len(sizes)} {orientation} {group}")
        kept = sizes[sizes <= (width or median + 10 * deviation)]
        columns[f"{level}.{orientation.lower()}_count"] = pd.Series(kept).value_counts()
    rows = pd.DataFrame(columns).fillna(0).astype(int).sort_index().rename_axis("insert_size")
    return [
        f"# CollectInsertSizeMetrics HISTOGRAM_WIDTH={width or 'null'}",
        "MEDIAN_INSERT_SIZE MEDIAN_ABSOLUTE_DEVIATION MAX_INSERT_SIZE READ_PAIRS "
        "PAIR_ORIENTATION READ_GROUP",
        *metrics,
        "",
        *rows.to_csv(sep=" ").splitlines(),
    ]


def inserts(first_peak, second_peak):
    rng = np.random.default_rng(0)
    peaks = [rng.normal(166, 12, first_peak), rng.normal(340, 25, second_peak), [9e6]]
    return np.concatenate(peaks).astype(int)


@pytest.mark.parametrize("other", [("All_Reads", "RF"), ("lane2", "FR")])
def test_each_picard_column_is_unknown_past_its_own_cut(other):
    sizes, wide = inserts(8400, 1600), inserts(1000, 1000)
    report = tsv("a.txt", *whole_picard({other: wide, ("All_Reads", "FR"): sizes}))
    cut = np.median(sizes) + 10 * np.median(np.abs(sizes - np.median(sizes)))
    profile = read_profiles(report).iloc[0].rename(int)
    assert_array_equal(profile.isna(), profile.index > cut)
    assert profile.sum() == (sizes <= cut).sum() and profile.index[-1] > 400
    assert read_profiles(report, column=f"{other[0]}.{other[1].lower()}_count")["340"].item() > 0


@pytest.mark.parametrize("rows", [0, 3, 50, 150])
def test_a_picard_report_that_lost_its_end_is_refused(rows):
    lines = whole_picard({("All_Reads", "FR"): inserts(8400, 1600)}, width=1000)
    assert read_profiles(tsv("a.txt", *lines)).sum(axis=None) == 10_000
    for half_a_line in ([], ["3"]):
        with pytest.raises(InputError, match="cut short"):
            read_profiles(tsv("a.txt", *lines[: 5 + rows], *half_a_line))


def test_a_whole_picard_report_may_lack_a_sixth_of_its_pairs():
    lines = whole_picard({("All_Reads", "FR"): inserts(8400, 1600)})
    assert 8400 <= read_profiles(tsv("a.txt", *lines)).sum(axis=None) < 8450


def test_samtools_rows_are_lengths_without_their_mark():
    rows = ["0 0 0 0 0", "1 0 0 0 0", "2 900 890 9 1"]
    record = read_record(
        [tsv("a.txt", *rows, "3 1 1 0 0"), tsv("b.txt", *rows, "3 7 7 0 0", "4 5 5 0 0")]
    )
    assert_array_equal(record.values, [[0, 0, 900, 1, NAN], [0, 0, 900, 7, 5]])
    assert record.kind == "lengths"


def test_finaletoolkit_statistics_are_passed_over():
    notes = ["#mean: _ 50.3", "#median: _ 50.0", "#min: _ 50", "#total _ count: _ 3"]
    table = read_profiles(tsv("a.tsv", "min max count", "50 50 2", "51 51 1", *notes))
    assert table.loc["a"].to_dict() == {"50": 2, "51": 1}


def qdnaseq(values):
    rows = [f"1:{n}1-{n + 1}0 1 {n}1 {n + 1}0 {value:.3f}" for n, value in enumerate(values, 1)]
    return tsv("q.txt", "feature chromosome start end a", *rows)


@pytest.mark.parametrize("empty", [0, 3])
def test_qdnaseq_log2_of_counts_comes_back_as_counts(empty):
    counts = np.random.default_rng(0).poisson([3000] * 80 + [4500] * 20)
    record = read_record(qdnaseq([*np.log2(counts), *[-1022] * empty]))
    np.testing.assert_allclose(record.values[0], [*counts, *[0] * empty], rtol=1e-3)
    assert record.log2 is False and not record.gc_corrected


def test_qdnaseq_linear_values_stay_and_doubtful_ones_are_asked_about():
    counts = np.random.default_rng(0).poisson(12, 100)
    for values in (counts, counts / 12, counts * 10.5):
        np.testing.assert_allclose(read_record(qdnaseq(values)).values[0], values, atol=1e-3)
    (problem,) = read_files(qdnaseq(counts * 1.01)).problems
    assert problem.option == "scale"
    assert read_profiles(qdnaseq(counts * 1.01), scale="linear").iat[0, 0] == counts[0] * 1.01


def test_dagip_masked_bins_are_missing():
    form = "CHR,START,END,MEAN\nchr1,0,10,{}\nchr1,10,20,{}\n"
    values = [(0.9, -1), (-1, 1.1), (1, 1.2)]
    given = [InputFile(f"{n}.csv", form.format(*pair).encode()) for n, pair in enumerate(values)]
    assert_array_equal(read_profiles(given), [[0.9, NAN], [NAN, 1.1], [1, 1.2]])


def test_merged_bedgraph_bins_are_split_onto_one_grid():
    one = tsv("a.bedgraph", "1 0 2000 5", "1 2000 3000 6", "1 3000 3400 7", "2 0 1000 8")
    other = tsv("b.bedgraph", "1 0 1000 1", "1 1000 3400 2", "2 0 1000 3")
    table = read_profiles([one, other])
    assert list(table) == ["1:0-1000", "1:1000-2000", "1:2000-3000", "1:3000-3400", "2:0-1000"]
    assert_array_equal(table, [[5, 5, 6, 7, 8], [1, 2, 2, 2, 3]])


def test_target_regions_are_neither_split_nor_taken_for_fragments():
    rows = ["1 100 260 31", "1 900 1020 58", "1 2000 2300 44", "1 5000 5180 12"]
    assert_array_equal(read_profiles(tsv("a.bed", *rows)), [[31, 58, 44, 12]])


@pytest.mark.parametrize(
    ("suffix", "header", "row", "other", "kind"),
    [
        ("_bins.bed", "chr start end id ratio zscore", "1 {0} {1} b{0} {2} 3", "zscore", "real"),
        (
            ".cnr",
            "chromosome start end gene depth log2 weight",
            "1 {0} {1} - 3 {2} 1",
            "depth",
            "coverage",
        ),
    ],
)
def test_wisecondorx_and_cnvkit_give_one_sample_of_log2_ratios(suffix, header, row, other, kind):
    given = [
        tsv(f"P{n}{suffix}", header, row.format(1, 10, n / 10), row.format(11, 20, "nan"))
        for n in (1, 2)
    ]
    record = read_record(given)
    assert list(record.table.index) == ["P1", "P2"] and record.log2 and record.kind == "coverage"
    assert_array_equal(record.values, [[0.1, NAN], [0.2, NAN]])
    chosen = read_record(given, column=other)
    assert (chosen.values[0, 0], chosen.log2, chosen.kind) == (3, False, kind)


def test_griffin_gives_the_chosen_measure_of_each_site_list():
    header = "-30 -15 0 15 mean_coverage central_coverage amplitude site_name sample step"
    given = [
        tsv(
            f"x{n}.GC_corrected.coverage.tsv",
            header,
            f"1 1 1 1 0.99 0.{n} 0.02 CTCF P{n} 15",
            f"1 1 1 1 0.98 0.{n} 0.03 MAX P{n} 15",
        )
        for n in (1, 2)
    ]
    assert read_files(given).problems[0].choices == (
        "mean_coverage",
        "central_coverage",
        "amplitude",
    )
    record = read_record(given, column="central_coverage")
    assert record.table.to_dict() == {site: {"P1": 0.1, "P2": 0.2} for site in ("CTCF", "MAX")}
    assert record.kind == "positive"


@pytest.mark.parametrize(
    "header",
    [
        "sample chr start end event copy.number bins median",
        "gene chromosome start end log2 depth probes weight",
        "ID chrom loc.start loc.end num.mark seg.mean",
        "chr start end ratio zscore",
    ],
)
def test_segments_are_called_what_they_are(header):
    with pytest.raises(InputError, match="segments, not bins"):
        read_profiles(tsv("a.seg", header, " ".join("1" * len(header.split()))))


@pytest.mark.parametrize(("spacing", "rest"), [(500, "{}"), (500, "read {} +"), (20, "")])
def test_fragments_are_called_what_they_are(spacing, rest):
    rows = [
        f"chr1 {n * spacing} {n * spacing + 150 + n} {rest.format(60 if n % 3 else 42)}"
        for n in range(30)
    ]
    with pytest.raises(InputError, match="single fragments.*FinaleToolkit"):
        read_profiles(tsv("a.bed", *rows))


GATK = ("@HD VN:1.6", *(f"@SQ SN:{n} LN:1000" for n in range(3000)), "@RG ID:GATKCopyNumber SM:S1")
FREEC = "Chromosome Start Ratio MedianRatio CopyNumber"


@pytest.mark.parametrize(
    ("file", "values", "log2"),
    [
        (tsv("S1.bed", "1 0 10 7 9 10 0.9000000", "1 10 20 8 5 10 0.5000000"), [7, 8], False),
        (tsv("S1.bed", "1 0 10 a 0 7 9 10 0.9", "1 10 20 b 0 8 5 10 0.5"), [7, 8], False),
        (
            tsv("S1.counts.tsv", *GATK, "CONTIG START END COUNT", "1 1 10 7", "1 11 20 8"),
            [7, 8],
            False,
        ),
        (
            tsv(
                "S1.denoisedCR.tsv",
                *GATK,
                "CONTIG START END LOG2_COPY_RATIO",
                "1 1 10 0.1",
                "1 11 20 0",
            ),
            [0.1, 0],
            True,
        ),
        (tsv("S1.bam_ratio.txt", FREEC, "1 1 1.02 1 2", "1 11 -1 -1 2"), [1.02, NAN], False),
        (tsv("S1.bam_sample.cpn", "1 0 7", "1 10 8"), [7, 8], False),
    ],
    ids=["bedtools", "bedtools with names", "GATK", "GATK ratios", "FREEC", "FREEC counts"],
)
def test_a_tools_row_gives_the_sample_its_bins_and_its_values(file, values, log2):
    record = read_record(file)
    assert_array_equal(record.table.loc["S1"], values)
    assert (record.kind, record.log2) == ("coverage", log2)
    assert record.features.bins["end"].tolist() == [10, 20]


def test_gatks_gc_is_annotation_and_its_reads_are_still_reads():
    rows = "CONTIG START END GC_CONTENT", "1 1 10 0.4"
    assert read_annotation(tsv("gc.tsv", *GATK, *rows)).to_dict() == {"1:1-10": 0.4}
    with pytest.raises(InputError, match="a SAM file"):
        read_profiles(tsv("a.sam", *GATK, "read 0 1 100 60 4M * 0 0 ACGT IIII"))


@pytest.mark.parametrize("header", ["count_30 count_31 count_32", "AA AC AG", "f1 f2 f3"])
def test_one_row_without_an_id_is_named_by_its_file(header):
    table = read_profiles([tsv(f"S{n}.length_counts.tsv", header, f"30{n} 5 6") for n in (1, 2)])
    assert list(table.index) == ["S1", "S2"] and table.iloc[:, 0].tolist() == [301, 302]


@pytest.mark.parametrize("levels", [[0, -1, 2, 1], [0.013, -0.214, 0.4, 0.013], [0, 0, 0, 0]])
def test_qdnaseq_calls_and_segments_are_refused(levels):
    with pytest.raises(InputError, match="calls or segments.*copynumber"):
        read_profiles(qdnaseq(np.repeat(levels, 20)))


def measures(header, *columns):
    rows = (f"1 {n}0 {n + 1}0 {' '.join(map(str, row))}" for n, row in enumerate(zip(*columns)))
    return tsv("S1.tsv", *header, *rows)


COUNTS, SHARES = np.arange(500, 530), np.linspace(0.1, 0.9, 30).round(3)


@pytest.mark.parametrize(
    "file",
    [
        measures([], COUNTS, COUNTS + 3),
        measures(["chr start end fwd rev"], COUNTS, COUNTS + 3),
        measures(["chr start end x1 q25"], COUNTS, SHARES),
        measures(["chr start end S1 depth"], COUNTS, COUNTS + 3),
        measures(["contig start stop mean median stdev min max count"], *[COUNTS] * 6),
    ],
    ids=range(5),
)
def test_several_measures_are_asked_about_with_the_files_first_lines(file):
    (problem,) = read_files(file).problems
    assert problem.option == "column" and "'1 00 10 500" in problem.message
    assert read_profiles(file, column=problem.choices[0]).values.tolist() == [COUNTS.tolist()]


def test_samples_in_columns_need_no_question_or_one_answer():
    assert len(read_profiles(measures(["chr start end T1 N1"], COUNTS, COUNTS * 3))) == 2
    named = measures(["chr start end Anna Bert"], COUNTS, COUNTS * 3)
    assert read_files(named).problems[0].choices == ("Anna", "Bert", "all")
    for answer in ({"column": "all"}, {"sample_ids": ["Anna"]}):
        assert list(read_profiles(named, **answer).index) == ["Anna", "Bert"]


def test_cnvkits_reference_is_called_what_it_is():
    header = "chromosome start end gene log2 depth gc rmask spread"
    with pytest.raises(InputError, match="CNVkit's reference"):
        read_profiles(tsv("reference.cnn", header, "1 0 10 - 0.1 5 0.4 0.2 0.1"))


def test_only_a_tools_own_layout_is_taken_for_it():
    ratios = measures(["chr start end S1_logR S2_logR S3"], *[SHARES] * 3)
    assert len(read_profiles(ratios)) == 3
    labelled = measures(["#'chr' 'start' 'end' 'ctrlA' 'ctrlB'"], COUNTS, COUNTS)
    assert list(read_profiles(labelled).index) == ["ctrlA", "ctrlB"]
    assert len(read_profiles(measures([], COUNTS, COUNTS), column="all")) == 2
    with pytest.raises(InputError, match="none for the end"):
        read_profiles(measures(["chr start to S1"], COUNTS))
