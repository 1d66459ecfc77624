"""What a table leaves open is settled by evidence or asked, and never guessed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cfdna_core
from cfdna_core import InputError, read_profiles, read_record, read_sheet
from cfdna_core.readers import InputFile

BINS = [f"chr1:{n * 1000 + 1}-{(n + 1) * 1000}" for n in range(200)]
IDS = [f"tube-{letter}" for letter in "abcdefghijkl"]


def file(content, name="table.csv"):
    text = content.to_csv(index_label="sample_id") if isinstance(content, pd.DataFrame) else content
    return InputFile(name, text.encode() if isinstance(text, str) else text)


def on_bins(mean, spread):
    return pd.DataFrame(np.random.default_rng(0).normal(mean, spread, (12, 200)), IDS, BINS)


def prepared(table, **options):
    model = cfdna_core.fit({"a": table}, method="none", **options)
    return model.kind, model.apply(table, "a")


def asked(function, *arguments, **options):
    with pytest.raises(InputError) as raised:
        function(*arguments, **options)
    assert raised.value.code == "question"
    return raised.value


def scores(ids=IDS, site_spread=0.2):
    rng = np.random.default_rng(0)
    values = rng.normal(1, site_spread, 40) + rng.normal(0, 0.02, (len(ids), 40))
    return pd.DataFrame(values, ids, [f"TF{n}.hg38" for n in range(40)])


@pytest.mark.parametrize("ids", [IDS, [str(n) for n in range(101, 131)]])
@pytest.mark.parametrize("corner", ["sample_id", "Transcription factor", ""])
def test_a_turned_table_is_asked_about_unless_the_sheet_settles_it(ids, corner):
    turned = file(scores(ids).T.to_csv(index_label=corner))
    assert asked(read_profiles, turned).option == "orientation"
    assert_allclose(read_profiles(turned, sample_ids=ids), scores(ids))
    upright = file(scores(ids).to_csv(index_label=corner))
    assert_allclose(read_profiles(upright, sample_ids=ids), scores(ids))


def test_the_sheet_outweighs_the_corner_and_the_user_the_sheet():
    turned = file(scores(site_spread=0).T)
    assert list(read_profiles(turned, sample_ids=IDS[:2]).index) == IDS
    chosen = read_profiles(turned, sample_ids=IDS, orientation="samples_in_rows")
    assert list(chosen.columns) == IDS


def test_numbers_across_are_lengths_over_a_histogram_whatever_ids_they_equal():
    lengths = np.arange(100, 220)
    peak = np.exp(-(((lengths - 166) / 20) ** 2))
    table = file(pd.DataFrame([peak, 2 * peak], ["u", "v"], lengths).to_csv())
    assert list(read_profiles(table, sample_ids=["101", "102"]).index) == ["u", "v"]


def test_signed_values_on_bins_are_asked_about():
    logs, z_scores = on_bins(0, 0.1), on_bins(0, 1)
    for table in (on_bins(0, 0.5), z_scores):
        doubt = asked(prepared, read_record(file(table)))
        assert (doubt.option, doubt.choices) == ("scale", ("log2", "linear"))
    expected = (2**logs).div((2**logs).median(axis=1), axis=0)
    assert_allclose(prepared(read_record(file(logs), scale="log2"))[1], expected)
    assert_allclose(prepared(logs, kind="coverage")[1], expected)
    assert_allclose(prepared(logs)[1], expected)  # too narrow for z-scores, so read as ever
    kind, values = prepared(read_record(file(z_scores), scale="linear"))
    assert kind == "real"
    assert_allclose(values, z_scores)
    assert asked(prepared, z_scores, kind="coverage").option == "scale"


@pytest.mark.parametrize("kind", [None, "coverage"])
def test_one_masked_bin_does_not_turn_shares_into_logarithms(kind):
    shares = on_bins(1 / 200, 1e-4)
    shares.iat[2, 5] = -1
    doubt = asked(prepared, shares, kind=kind)
    assert doubt.option == "scale" and f"'tube-c', feature '{BINS[5]}'" in doubt.message
    expected = shares.mask(shares < 0)
    found = prepared(read_record(file(shares), scale="linear"), kind=kind)[1]
    assert_allclose(found, expected.div(expected.median(axis=1), axis=0))


def test_lengths_cannot_be_called_log2():
    with pytest.raises(InputError, match="does not hold log2 of coverage"):
        read_record(file("id,100,101\nx,1,2\n"), scale="log2")


@pytest.mark.parametrize(("spread", "other"), [(0.02, "fraction"), (0.15, "positive")])
def test_low_values_on_bins_are_asked_about(spread, other):
    table = on_bins(0.7, spread)
    doubt = asked(prepared, table)
    assert (doubt.option, doubt.choices) == ("kind", ("coverage", other))
    assert_allclose(prepared(table, kind="coverage")[1].median(axis=1), 1)
    assert_allclose(prepared(table, kind=other)[1], table)


def test_bins_as_r_prints_them_are_bins_and_a_misspelt_one_is_named():
    names = ["chr1:90000001-9.5e+07", "chr1:95000001-1e+08", "chr1:100000001-105000000"]
    table = pd.DataFrame([[51.0, 52, 49], [74, 76, 72]], ["u", "v"], names)
    record = read_record(file(table))
    assert list(record.features.bins["end"]) == [95_000_000, 100_000_000, 105_000_000]
    assert prepared(record)[0] == "coverage"
    with pytest.raises(InputError, match="'chr1:oops' among genomic bins"):
        prepared(table.rename(columns={names[0]: "chr1:oops"}))


SUMMARISED = {
    "mean": lambda table: table.assign(mean=table.mean(axis=1)),
    "rounded sums": lambda table: table.assign(rowSums=table.sum(axis=1).round(2)),
    "spread": lambda table: table.assign(SD=table.std(axis=1), CV=0.1),
    "describe": lambda table: pd.concat([table, table.describe()]),
    "footer": lambda table: pd.concat([table, table.agg(["mean", "min", "max"])]),
    "first row": lambda table: pd.concat([table.sum().to_frame("Total").T, table]),
}


@pytest.mark.parametrize("form", SUMMARISED)
@pytest.mark.parametrize("orientation", ["samples_in_rows", "features_in_rows"])
def test_summaries_are_neither_samples_nor_features(form, orientation):
    turn = (lambda table: table) if orientation == "samples_in_rows" else pd.DataFrame.transpose
    record = read_record(file(SUMMARISED[form](turn(scores()))), orientation=orientation)
    pd.testing.assert_frame_equal(record.table, scores().rename_axis("sample_id"))
    assert "summaries" in record.notes[0]


def test_what_is_only_named_like_a_summary_stays():
    table = scores(["Max", "SD", "Std_A", "u"]).rename(
        columns={"TF3.hg38": "MAX", "TF9.hg38": "mean"}
    )
    assert read_profiles(file(table)).shape == (4, 40)


def test_samples_beside_a_mean_are_not_taken_for_a_dagip_file():
    table = read_profiles(file("CHR,START,END,S1,S2,MEAN\n1,1,1000,5,7,6\n"))
    assert list(table.index) == ["S1", "S2"]


def test_the_statistics_of_one_sample_are_not_samples():
    table = file("chr,start,end,mean,sd\n1,1,1000,5,1\n1,1001,2000,8,2\n")
    assert asked(read_profiles, table).choices == ("mean", "sd")


@pytest.mark.parametrize(
    "text",
    [
        "Unnamed: 0,length,S1,S2,mean\n0,100,5,8,6.5\n1,101,6,9,7.5\n",
        '"","X","length","S1","S2"\n"1",1,100,5,8\n"2",2,101,6,9\n',
        "index,sample_id,100,101\n0,S1,5,6\n1,S2,8,9\n",
        ",Unnamed: 0,100,101\n0,S1,5,6\n1,S2,8,9\n",
        '"sample_id" "100" "101"\n"1" "S1" 5 6\n"2" "S2" 8 9\n',
        "sample_id 100 101 \n1 S1 5 6 \n2 S2 8 9 \n",
        "sample_id\t100\t101\n1\tS1\t5\t6\n2\tS2\t8\t9\n",
    ],
)
def test_row_numbers_are_passed_over(text):
    expected = {"S1": {"100": 5, "101": 6}, "S2": {"100": 8, "101": 9}}
    assert read_profiles(file(text)).to_dict("index") == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "±µ°½", "Ñandú €", "“Øre”™"])
def test_the_usual_encodings_need_no_question_and_are_recorded(encoding, name):
    record = read_record(file(f"id,100,101\n{name},1,2\n".encode(encoding)))
    assert (record.table.index[0], record.encoding) == (name, encoding)


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le", "gb18030"])
def test_another_encoding_can_be_chosen(encoding):
    record = read_record(file("id,100,101\nДуде,1,2\n".encode(encoding)), encoding=encoding)
    assert (record.table.index[0], record.encoding) == ("Дуде", encoding)
    sheet = file("sample_id,domain\nДуде,old\n".encode(encoding))
    assert list(read_sheet(sheet, encoding=encoding).index) == ["Дуде"]


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"id,100,101\nx,1\x002,3\n", None, "line 2, has a zero byte"),
        (b"id,100,101\n\xe9,1,2\n", "utf-8", "is not utf-8 text"),
        (b"id,100,101\nx,1,2\n", "runes", "is not runes text"),
    ],
)
def test_bytes_that_are_no_text_are_not_mended(data, encoding, message):
    doubt = asked(read_profiles, file(data), encoding=encoding)
    assert doubt.option == "encoding" and message in doubt.message


@pytest.mark.parametrize("row", ["x,12.3%,50%,", "x;12,3 %;0,5;"])
def test_percentages_are_read_as_shares(row):
    header = "id,u,v,w".replace(",", row[1])
    assert_array_equal(read_profiles(file(f"{header}\n{row}\n")), [[0.123, 0.5, np.nan]])


def test_a_percent_sign_on_only_some_cells_is_named():
    with pytest.raises(InputError, match="line 3, has a percent sign in '45%'.*'47'"):
        read_profiles(file("id,u,v\nx,47,12\ny,45%,13\n"))


@pytest.mark.parametrize("orientation", ["samples_in_rows", "features_in_rows"])
def test_numbers_under_batch_among_free_features_are_asked_about(orientation):
    table = scores().assign(Batch=[1, 2] * 6)
    given = file(table if orientation == "samples_in_rows" else table.T)
    assert asked(read_record, given, orientation=orientation).option == "labels"
    record = read_record(given, orientation=orientation, labels="information")
    assert record.table.shape == (12, 40) and record.info["Batch"].nunique() == 2
    assert "Batch" in read_profiles(given, orientation=orientation, labels="features")


def test_a_spreadsheets_error_in_the_header_does_not_drop_a_length():
    with pytest.raises(InputError, match="column 2, has '#DIV/0!' among lengths"):
        read_profiles(file("id,#DIV/0!,101,102,103\nx,1,2,3,4\n"))


def test_an_unknown_word_under_use_is_asked_about():
    sheet = pd.DataFrame({"use": ["exclude", *["yes"] * 11]}, IDS)
    with pytest.raises(InputError, match="'exclude' under 'use' for 'tube-a'. Write yes or no"):
        cfdna_core.fit({"a": scores()}, samples=sheet)
