"""Real files, against what pandas or a plain split finds in them."""

import re

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared

from cfdna_core import InputError, read_annotation, read_profiles, read_record, read_sheet

pytestmark = needs_shared
TOOLS = SHARED / "tool-outputs"
WITHOUT_PROFILE = {
    "picard/zero_reads*": "no paired reads",
    "samtools-stats/SRR*": "no paired reads",
    "ichorcna/*.params.txt": "ichorCNA's summary",
    "ichorcna/*.seg.txt": "segments, not bins",
    "MANIFEST.tsv": "not profiles",
}


def matching(folder, pattern):
    paths = sorted(folder.glob(pattern))
    assert paths
    return paths


def by_pandas(path, **options):
    separator = "," if path.suffix == ".csv" else "\t"
    return pd.read_csv(path, sep=separator, **options)


def wig_values(path):
    return np.array([line for line in path.read_text().splitlines() if "=" not in line], float)


def test_tables_and_sheets():
    for path in matching(SHARED, "[clmn]*/*.?sv"):
        if path.name in ("samples.csv", "draws.csv"):
            expected = by_pandas(path, index_col=0, dtype=str, keep_default_na=False)
            pd.testing.assert_frame_equal(read_sheet(path), expected.replace("NA", ""))
        elif path.name == "bins.csv":
            assert read_annotation(path).to_dict() == by_pandas(path, index_col=0)["gc"].to_dict()
        elif path.name == "batch_file.tsv":
            assert (
                read_sheet(path).reset_index().values.tolist()
                == by_pandas(path, header=None).values.tolist()
            )
        else:
            expected = by_pandas(path, index_col=0).astype(float)
            assert read_profiles(path).equals(expected)


def test_wigs():
    for path in matching(SHARED, "annotation/*.wig"):
        np.testing.assert_array_equal(read_annotation(path).fillna(-1), wig_values(path))
    for path in matching(TOOLS, "hmmcopy-readcounter/*"):
        np.testing.assert_array_equal(read_profiles(path).iloc[0], wig_values(path))


@pytest.mark.parametrize(
    ("pattern", "row"),
    [
        ("picard/[!z]*", r"^(\d+)\t(\d+)(?:\t\d+)*$"),
        ("picard-cohorts/*/*", r"^(\d+)\t(\d+)$"),
        ("samtools-stats/filtered*", r"^IS\t(\d+)\t(\d+)"),
        ("finaletoolkit/*.frag_length.tsv", r"^(\d+)\t\d+\t(\d+)"),
        ("two-column-lengths/*", r"^(\d+)\t(\d+)"),
        ("deeptools/*_lengths1.txt", r"^(\d+)\t(\d+)"),
    ],
)
def test_histograms(pattern, row):
    for path in matching(TOOLS, pattern):
        listed = {length: int(count) for length, count in re.findall(row, path.read_text(), re.M)}
        profile = read_profiles(path).iloc[0]
        assert profile[list(listed)].to_dict() == listed and profile.sum() == sum(listed.values())


def test_deeptools_histograms_of_ten_samples():
    (path,) = matching(TOOLS, "deeptools/*DistributionData.txt")
    rows = by_pandas(path, skiprows=1).query("Size <= 10000")
    assert (
        read_profiles(path).sum(axis=1).tolist()
        == rows.groupby("Sample")["Occurrences"].sum().tolist()
    )


@pytest.mark.parametrize(
    ("pattern", "options", "columns"),
    [
        ("mosdepth/*", {"header": None, "dtype": {0: str}}, [4]),
        ("deeptools/*.tabular", {"skiprows": 1}, ["'test1.bam'", "'test2.bam'"]),
        ("ichorcna/*.correctedDepth.txt", {}, ["log2_TNratio_corrected"]),
        ("ichorcna/*.cna.seg", {}, ["TEST_sample1.logR"]),
        ("delfi/*", {}, ["ratio"]),
        ("finaletoolkit/*delfi*", {}, ["ratio"]),
        ("finaletoolkit/end_motifs_dif.tsv", {"header": None}, [1]),
        ("finaletoolkit/*f_profiles.tsv", {"index_col": 0}, slice(None)),
    ],
)
def test_values_by_feature(pattern, options, columns):
    for path in matching(TOOLS, pattern):
        table = read_profiles(path, column="ratio" if columns == ["ratio"] else None)
        np.testing.assert_array_equal(table.T, by_pandas(path, **options).loc[:, columns])


def test_the_picard_cohorts_are_complete_up_to_their_stated_width():
    record = read_record(TOOLS / "picard-cohorts")
    assert record.table.shape == (18, 999) and not np.isnan(record.values).any()


@pytest.mark.parametrize("pattern", WITHOUT_PROFILE)
def test_the_others_are_called_what_they_are(pattern):
    for path in matching(TOOLS, pattern):
        with pytest.raises(InputError, match=WITHOUT_PROFILE[pattern]):
            read_profiles(path)
