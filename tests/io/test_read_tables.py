"""Tables of profiles, as people and programs save them."""

import gzip
import hashlib
import io

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from cfdna_core import InputError, read_profiles, read_record
from cfdna_core.data.profiles import Layout
from cfdna_core.io.readers import read_files
from cfdna_core.readers import InputFile

BINS = ["chr1:1-1000", "chr1:1001-2000", "chr2:1-1000"]
CLEAN = f"sample_id,{','.join(BINS)}\nJosé,1.5,2,1234.5\n001,0.25,,-6\nNA,7,8,9\n"
EXPECTED = pd.DataFrame(
    [[1.5, 2, 1234.5], [0.25, np.nan, -6], [7, 8, 9]],
    pd.Index(["José", "001", "NA"], name="sample_id"),
    BINS,
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def file(content, name="table.csv"):
    return InputFile(name, content.encode() if isinstance(content, str) else content)


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file(buffer.getvalue(), "book.xlsx")


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "typeset minus": CLEAN.replace("-6", "−6"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "title": "Coverage, run 7\n\n" + CLEAN,
    "title as wide as the table": "Run,7,by,Ann\n\n" + CLEAN,
    "comments": "# made by a script\n# on Monday\n" + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "blank rows": CLEAN.replace("\n", "\n  \n,,,\n"),
    "trailing separator": each_line(lambda line: line + ","),
    "trailing separator on data": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "blank first column": each_line(lambda line: "," + line),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "R write.table": CLEAN.replace("sample_id,", "").replace(",,", ",NA,").replace(",", " "),
    "R row numbers": each_line(lambda line: ("," if "chr" in line else f"{len(line)},") + line),
    "totals": CLEAN + "Total,8.75,10,1237.5\n",
    "features in rows": EXPECTED.T.to_csv(),
    "turned, under the same corner": EXPECTED.T.to_csv(index_label="sample_id"),
    "coordinates": "Chrom,Start,End,José,001,NA\nchr1,1,1e3,1.5,.25,7\n"
    "chr1,1001,2000,2,n/a,8\nchr2,1,1000,1234.5,-6,9\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_clean_table(form):
    pd.testing.assert_frame_equal(read_profiles(file(SAVED_AS[form])), EXPECTED)


@pytest.mark.parametrize("name", ["Müller", "Дуде Себазо", "猾毫榴剐", "5 µm, 10 ℃ ✅", '5" a\nb'])
def test_ids_in_any_script_survive_in_a_short_file(name):
    quoted = name.replace('"', '""')
    assert list(read_profiles(file(f'id,100,101\n"{quoted}",1,2\n')).index) == [name]


def test_the_record_says_how_the_file_was_written():
    record = read_record(file(GERMAN))
    assert record.layout == Layout(separator=";", decimal=",")
    (source,) = record.sources
    assert source.format == "table with samples in rows"
    assert source.sha256 == hashlib.sha256(GERMAN.encode()).hexdigest()
    assert source.samples == ("José", "001", "NA")
    turned = read_record(file(SAVED_AS["coordinates"])).layout
    assert turned.features_in_rows and turned.coordinate_columns == ("Chrom", "Start", "End")


def test_label_columns_become_sample_information():
    record = read_record(file("id,Age,a,site,b\nx,61,1,Oslo,2\ny,NA,3,Rome,4\n"))
    assert record.table.to_dict("list") == {"a": [1, 3], "b": [2, 4]}
    assert record.info.to_dict("list") == {"age": ["61", ""], "site": ["Oslo", "Rome"]}


def test_a_numeric_column_beside_bins_is_information_too():
    record = read_record(file(each_line(lambda line: line + (",total" if "chr" in line else ",5"))))
    pd.testing.assert_frame_equal(record.table, EXPECTED)
    assert list(record.info) == ["total"]


def test_a_label_row_describes_samples_in_columns():
    record = read_record(file("motif,x,y\ncondition,control,cancer\nAA,1,2\nAC,3,4\n"))
    assert record.table.to_dict("list") == {"AA": [1, 2], "AC": [3, 4]}
    assert record.info["condition"].tolist() == ["control", "cancer"]


@pytest.mark.parametrize("names", ["a,b,c", "-10,0,10", "gene,other"])
def test_free_names_are_all_features(names):
    row = ",1" * (names.count(",") + 1)
    assert list(read_profiles(file(f"id,{names}\nx{row}\ny{row}\n"))) == names.split(",")


def test_a_long_table_is_pivoted():
    table = read_profiles(file("sample,motif,count\nx,AA,1\nx,AC,2\ny,AC,4\ny,AA,3\n"))
    assert table.to_dict("index") == {"x": {"AA": 1, "AC": 2}, "y": {"AA": 3, "AC": 4}}


def test_numbers_down_the_side_are_lengths_only_if_they_form_a_histogram():
    numbers = np.arange(100, 200)
    peak = np.exp(-(((numbers - 166) / 20) ** 2))
    noise = np.random.default_rng(0).random(100)
    for values, shape in ((peak, (2, 100)), (noise, (100, 2))):
        frame = pd.DataFrame({"alpha": values, "beta": values}, numbers)
        assert read_profiles(file(frame.to_csv(index_label="sample_id"))).shape == shape


def test_lengths_that_a_spreadsheet_respelled_are_restored():
    table = read_profiles(file("sample_id,1.05E+02,106.0,107\nx,1,2,3\n"))
    assert list(table) == ["105", "106", "107"]


@pytest.mark.parametrize(
    ("source", "option", "answers"),
    [
        (
            file(",a,b\nx,1,2\ny,3,4\n"),
            "orientation",
            {"samples_in_rows": 2, "features_in_rows": 3},
        ),
        (file("id;a;b\nx;1.234;2.345\n"), "decimal", {".": 2.345, ",": 2345}),
        (file("length\tcount\n1\t1.234\n2\t2.345\n"), "decimal", {".": 2.345, ",": 2345}),
        (
            workbook(a=[["id", "u", "v"], ["x", "1.234", "2.345"]]),
            "decimal",
            {".": 2.345, ",": 2345},
        ),
        (file("motif,count,share\nAA,1,0.25\nAC,3,0.75\n"), "column", {"count": 3, "share": 0.75}),
        (
            workbook(old=[["id", "a", "b"], ["x", 1, 2]], new=[["id", "a", "b"], ["x", 3, 4]]),
            "worksheet",
            {"old": 2, "new": 4},
        ),
    ],
)
def test_what_is_ambiguous_is_asked_and_the_answer_settles_it(source, option, answers):
    (problem,) = read_files([source]).problems
    assert (problem.name, problem.option, problem.choices) == (source.name, option, tuple(answers))
    assert f"Choose the {option}" in problem.message
    with pytest.raises(InputError, match=rf"{option}= \(--{option}\)") as refusal:
        read_profiles(source)
    asked = refusal.value
    assert (asked.code, asked.option, asked.choices) == ("question", option, tuple(answers))
    assert asked.message == problem.message
    assert not any(mark in asked.message for mark in ("=", "--", "_in_rows"))
    for answer, second_value in answers.items():
        assert read_profiles(source, **{option: answer}).iat[0, 1] == second_value


def test_an_unknown_answer_is_refused():
    with pytest.raises(InputError, match=r"no orientation 'rows'.*samples_in_rows"):
        read_profiles(file(CLEAN), orientation="rows")


def test_a_workbook_is_read_past_its_notes_and_title():
    rows = [["Run 7"], [], [None, "sample_id", 100, 101], [None, 7, 1.5, 2], [None, "007", 3, None]]
    record = read_record(workbook(notes=[["Made on Monday"]], data=rows))
    assert list(record.table.index) == ["7", "007"] and list(record.table) == ["100", "101"]
    np.testing.assert_array_equal(record.values, [[1.5, 2], [3, np.nan]])
    assert record.layout.excel


def test_an_empty_sample_is_named():
    assert "'blank'" in read_record(file(CLEAN + "blank,,,\n")).notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",8,", ",low,"), r"line 4 \('NA'\), column 'chr1:1001-2000', has 'low'"),
        (CLEAN.replace(",8,", ",inf,"), "line 4.*has 'inf'"),
        (GERMAN.replace(";8;", ";8.5;"), r"line 4.*has '8\.5'"),
        ("id,a,b\nx,1,2\ny,oops,4\nz,5,6\n", "line 3.*column 'a', has 'oops'"),
        (CLEAN + "001,1,2,3\n", "line 5, repeats the sample id '001' of line 3"),
        (CLEAN.replace(BINS[2], BINS[0]), "repeats the header 'chr1:1-1000', in columns 2 and 4"),
        ("motif,x,y\nAA,1,2\nAC,1,2\nAA,3,4\n", "line 4, repeats the feature 'AA' of line 2"),
        (CLEAN + "cut,1", "line 5.*has 2 cells where the table has 4"),
        (CLEAN.replace("0.25", "0,25"), "line 3.*has 5 cells"),
        (CLEAN.replace("001,", ","), "line 3, has no sample id"),
        (CLEAN.replace("001,", '"001,'), "line 3, opens a quote"),
        (CLEAN.replace(BINS[1], "chr1:1001-2OOO"), "column 3, has 'chr1:1001-2OOO'"),
        (CLEAN.replace(BINS[1], ""), "column 3, has values but no header"),
        ("length,x,y\n100,1,2\nmean,3,4\n101,5,6\n", "line 3, has 'mean' among lengths"),
        ("id,100,101\nx,1,2\n\nid,100,101\ny,3,4\n", "line 4, repeats the header"),
        ("start,end,x\n0,10,3\n", "none for the chromosome"),
        ("S1,0.53,0.21\nS2,0.44,0.31\n", "has no header"),
        ("A?,0.25\nAC,0.5\nAG,0.25\n", "neither a header nor like the rows"),
        ("AA,AC,AG\n1,2,3\n4,5,6\n", "no column of sample ids"),
        ("chr,start,end,x\n1,0,10.5,3\n", "line 2, has no valid start or end"),
        ("sample_id,domain\nx,old\n", "If it is a sample sheet"),
        (CLEAN.splitlines()[0], "no rows of data"),
        ("\n \n", "is empty"),
        ("<!DOCTYPE html><html>", "is a web page"),
        (b"%PDF-1.7", "is a PDF"),
        (gzip.compress(b"BAM\x01\x00", mtime=0), "is a BAM file"),
        (bytes(range(256)), "is not a table"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or cut short"),
        (b"\xd0\xcf\x11\xe0 and no more", "not a workbook that can be opened"),
    ],
)
def test_a_refusal_names_the_file_and_the_place(content, message):
    with pytest.raises(InputError, match=f"^'table.csv'.*{message}"):
        read_profiles(file(content))
