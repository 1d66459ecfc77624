"""What is written is safe to open, and reads back the same."""

import csv
import io
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cfdna_core import InputError, read_profiles, read_record
from cfdna_core.data.profiles import Layout
from cfdna_core.frontend import csv_bytes
from cfdna_core.io.readers import collect
from cfdna_core.io.writers import (
    bed_bytes,
    excel,
    excel_bytes,
    extension_of,
    file_names,
    layout_bytes,
    wig_bytes,
    zip_bytes,
)
from cfdna_core.readers import InputFile

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

AWKWARD = ["001", "NA", "1e5", "=A1", "'=A1", "-1", "@x", "S*1*", "#7", "a,b;c", 'a"b', "a\nb"]
IDS = st.sampled_from(AWKWARD) | st.text("aZ09 ,;\t\"'=+-@#<>/é中", min_size=1, max_size=6).map(
    lambda text: unicodedata.normalize("NFC", text).strip() or "x"
)
FEATURES = [
    ["chr1:1-1000", "chr1:1001-2000", "chrX:1-1000"],
    ["length_100", "length_101", "length_102"],
    ["100", "101", "102"],
    ["AA", "AC", "TT"],
    ["=score", "a, b", "CTCF"],
]
NUMBERS = st.floats(allow_infinity=False) | st.integers(0, 10**6).map(float)


@st.composite
def tables(draw, numbers=NUMBERS):
    ids = draw(st.lists(IDS, min_size=2, max_size=5, unique=True))
    values = [draw(st.lists(numbers, min_size=3, max_size=3)) for _ in ids]
    features = draw(st.sampled_from(FEATURES))
    return pd.DataFrame(values, pd.Index(ids, name="sample_id"), features, dtype=float)


def read_back(data, **options):
    return read_profiles(InputFile("s.txt", data), **options)


@seeded
@given(tables())
def test_csv_reads_back_exactly(table):
    pd.testing.assert_frame_equal(read_back(csv_bytes(table)), table, check_exact=True)


@seeded
@given(tables(), st.booleans(), st.sampled_from(",;\t"), st.sampled_from(".,"))
def test_every_layout_reads_back_exactly(table, turned, separator, decimal):
    layout = Layout(turned, separator, decimal, corner="feature" if turned else "sample_id")
    data = layout_bytes(table, layout)
    assert extension_of(layout) == ("tsv" if separator == "\t" else "csv")
    pd.testing.assert_frame_equal(read_back(data, decimal=decimal), table, check_exact=True)


@seeded
@given(tables(st.floats(-1e9, 1e9) | st.just(np.nan)))
def test_excel_reads_back_to_its_own_precision(table):
    pd.testing.assert_frame_equal(read_back(excel_bytes(table)), table, rtol=1e-15)


@pytest.mark.parametrize(
    "text",
    [
        "Patient;AA;AC\nS1;1,5;\nS2;3;4\n",
        "CHROM\tStart\tStop\ta\tb\nchr2\t0\t10\t1.5\t2\n1\t0\t10\t3\t4\n",
        ",a,b\nlength_100,1,2\nlength_101,3,4\n",
    ],
)
def test_a_file_goes_out_as_it_came_in(text):
    record = read_record(InputFile("in", text.encode()))
    assert layout_bytes(record.table, record.layout).decode() == text


def test_no_text_runs_as_a_formula_and_numbers_stay_numbers():
    frame = pd.DataFrame(
        {"=head": ["+1+1", " @x", None], "z": [-1.5, np.nan, 2], "n": [-1, 2, 3]},
        pd.Index(["-2+3", "\tx", "a;=1"], name="@id"),
    )
    assert list(csv.reader(io.StringIO(csv_bytes(frame).decode()))) == [
        ["'@id", "'=head", "z", "n"],
        ["'-2+3", "'+1+1", "-1.5", "-1"],
        ["'\tx", "' @x", "", "2"],
        ["a;=1", "", "2", "3"],
    ]


def test_chunks_without_a_header_continue_a_csv():
    frame = pd.DataFrame({"a": [0.1, 0.2], "ok": [True, False]}, [["u", "v"], ["x", "y"]])
    assert csv_bytes(frame[:1]) + csv_bytes(frame[1:], header=False) == csv_bytes(frame)
    assert csv_bytes(frame) == b",,a,ok\nu,x,0.1,True\nv,y,0.2,False\n"
    assert csv_bytes(frame[:0], index=False) == b"a,ok\n"


def test_excel_has_no_formulas_links_or_clock():
    data = excel_bytes(pd.DataFrame({"=1+1": ["https://example.org", np.inf]}, ["=A1", "b"]))
    parts = zipfile.ZipFile(io.BytesIO(data))
    sheet = parts.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet and b"hyperlink" not in sheet
    assert b"2000-01-01" in parts.read("docProps/core.xml")
    assert {entry.date_time[0] for entry in parts.infolist()} == {1980}


def test_a_table_too_wide_for_excel_is_turned_or_refused(monkeypatch):
    monkeypatch.setattr(excel, "MOST_COLUMNS", 3)
    table = pd.DataFrame(np.eye(3), pd.Index(list("xyz"), name="sample_id"), FEATURES[0])
    record = read_record(InputFile("wide.xlsx", excel_bytes(table[:2])))
    assert record.layout.features_in_rows and record.table.equals(table[:2])
    with pytest.raises(InputError, match="Download it as CSV"):
        excel_bytes(table)


@seeded
@given(
    st.dictionaries(
        st.tuples(st.sampled_from(["1", "2", "X"]), st.integers(0, 5)), NUMBERS.map(abs), min_size=1
    )
)
def test_wig_and_bed_read_back_on_any_part_of_a_grid(bins):
    def series(first):
        return pd.Series(
            {f"chr{c}:{n * 100 + first}-{n * 100 + 100}": v for (c, n), v in bins.items()}
        )

    for written in (series(0), series(1)):
        for data, expected in ((wig_bytes(written), series(1)), (bed_bytes(written), series(0))):
            found = read_back(data).iloc[0].rename(None)
            pd.testing.assert_series_equal(
                found.sort_index(), expected.sort_index(), check_exact=True
            )


def test_wig_is_written_as_readcounter_writes_it():
    series = pd.Series({"21:48000000-48129895": 7.0, "21:47000000-48000000": 500.0})
    assert (
        wig_bytes(series)
        == b"fixedStep chrom=21 start=47000001 step=1000000 span=1000000\n500\n7\n"
    )
    with pytest.raises(InputError, match="named as bins"):
        bed_bytes(pd.Series({"AA": 1.0}))


def test_file_names_are_safe_and_distinct():
    assert file_names(["a/b", "a_b", "old", "OLD", "lab A", "../x", "nul", "x.", ""]) == {
        "a/b": "a_b_2",
        "a_b": "a_b",
        "old": "old",
        "OLD": "OLD_2",
        "lab A": "lab A",
        "../x": "_._x",
        "nul": "_nul",
        "x.": "x_",
        "": "_",
    }
    assert len(file_names(["中" * 300])["中" * 300].encode()) < 200


def test_zips_carry_no_clock_and_read_back():
    contents = {"a/x.csv": b"1", "é.csv": b""}
    data = zip_bytes(contents)
    assert {file.name: file.data for file in collect(InputFile("z", data))} == contents
    assert {entry.date_time[0] for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()} == {1980}
