"""Many files at once: folders, archives, limits, alignment and streaming."""

import gzip
import io
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest

from cfdna_core import InputError, limits, read_profiles, read_record
from cfdna_core.frontend import csv_bytes
from cfdna_core.io.readers import collect, read_files, stream
from cfdna_core.io.writers import zip_bytes
from cfdna_core.readers import InputFile, stream_records


def bed(*values, prefix="chr", first=0, width=1000):
    rows = [
        f"{prefix}1\t{n * width + first}\t{(n + 1) * width}\t{v}\n" for n, v in enumerate(values)
    ]
    return "".join(rows).encode()


def files(**contents):
    return [InputFile(f"{name}.bed", data) for name, data in contents.items()]


def test_folders_and_zips_give_the_same_samples_without_clutter(tmp_path):
    contents = {
        "s10.bed": bed(3, 4),
        "sub/s2.bed.gz": gzip.compress(bed(5, 6)),
        "s2b.bed": bed(1, 2),
    }
    contents |= dict.fromkeys([".DS_Store", "__MACOSX/s1.bed", "s10.bed.gz.csi"], b"\x01")
    for name, data in contents.items():
        (path := tmp_path / "run" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(data)
    (tmp_path / "run.zip").write_bytes(zip_bytes(contents))
    before = sorted(tmp_path.rglob("*"))
    for source in (tmp_path / "run", str(tmp_path / "run.zip")):
        assert [file.name for file in collect(source)] == ["s2b.bed", "s10.bed", "sub/s2.bed.gz"]
        assert read_profiles(source).iloc[:, 0].to_dict() == {"s2b": 1, "s10": 3, "s2": 5}
    assert sorted(tmp_path.rglob("*")) == before


def test_a_missing_path_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"absent.csv' cannot be opened"):
        read_profiles(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"holds no files"):
        read_profiles(tmp_path)


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_FILE_BYTES", "MAX_UNPACKED_BYTES"])
def test_an_archive_past_a_limit_is_refused_before_it_is_unpacked(monkeypatch, limit):
    archive = InputFile("big.zip", zip_bytes(dict.fromkeys("abc", b"0" * 10_000)))
    monkeypatch.setattr(limits, limit, 2 if limit == "MAX_FILES" else 5_000)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(InputError, match=r"big.zip.*limit"):
        collect(archive)


def test_archives_that_understate_their_size_are_stopped(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 5_000)
    true, false = struct.pack("<I", 10_000), struct.pack("<I", 10)
    with pytest.raises(InputError, match=r"damaged"):
        collect(InputFile("a.zip", zip_bytes({"a": b"0" * 10_000}).replace(true, false)))
    with pytest.raises(InputError, match=r"limit"):
        read_profiles(InputFile("a.gz", gzip.compress(b"0" * 10_000) + gzip.compress(b"0")))


def test_bad_files_are_named_and_the_rest_stay_loaded():
    given = files(
        motifs=b"AA\t1\nAC\t2\n",
        grid=bed(1, 2, width=700),
        a=bed(1, 2),
        text=bed(1, "x"),
        archive=b"PK\x03\x04 cut short",
        logs=b"chr\tstart\tend\tlog2_TNratio_corrected\n1\t1\t1000\t0.1\n",
        b=bed(3, 4),
    )
    reading = read_files(given)
    assert list(reading.profiles.table.index) == ["a", "b"]
    problems = {problem.name: problem.message for problem in reading.problems}
    assert len(problems) == 5 and all(name in message for name, message in problems.items())
    assert "different bin grids" in problems["grid.bed"] and "log2" in problems["logs.bed"]
    with pytest.raises(InputError, match=r"4 more files.*--skip-unreadable"):
        read_record(given)
    assert len(read_record(given, skip_unreadable=True).notes) == 5


def test_files_are_aligned_by_meaning_in_the_commonest_spelling():
    record = read_record(files(odd=bed(7, 8, 9, prefix="", first=1), a=bed(1, 2), b=bed(3, 4)))
    assert list(record.table) == ["chr1:0-1000", "chr1:1000-2000", "1:2001-3000"]
    np.testing.assert_array_equal(record.values, [[7, 8, 9], [1, 2, np.nan], [3, 4, np.nan]])
    assert "'a.bed', 'b.bed'" in record.notes[0]


def test_clashing_names_are_told_apart_by_folder_or_refused():
    apart = [InputFile(f"lab/{folder}/depth.bed", bed(1, 2)) for folder in ("p1", "p2")]
    assert list(read_profiles(apart).index) == ["p1/depth", "p2/depth"]
    tables = [InputFile(name, b"id,100,101\nx,1,2\n") for name in ("a.csv", "b.csv")]
    with pytest.raises(InputError, match=r"'b.csv' repeats the sample id 'x' of 'a.csv'"):
        read_profiles(tables)


@pytest.mark.parametrize(
    "form",
    [
        "fixedStep chrom=1 start=1 step=10 span=10\n{1}\n{2}\n",
        "1\t0\t10\t{1}\r\n1\t10\t20\t{2}\r\n",
        "CHR,START,END,MEAN\n1,0,10,{1}\n1,10,20,{2}",
        "chr,start,end,{0}\n1,0,10,{1}\n1,10,20,{2}\n",
        "bin,s0\n1:0-10,{1}\n1:10-20,{2}\n",
    ],
)
def test_files_of_one_shape_read_together_as_they_do_alone(form):
    values = [(1, 2), (3, 4), (0.5, "NA"), (1.5, 2), ("1 000", 2), (5, 6)]
    given = [
        InputFile(f"s{n}.txt", form.format(f"s{n}", *v).encode()) for n, v in enumerate(values)
    ]
    alone = [read_record(file) for file in given]
    together = read_record(given)
    np.testing.assert_array_equal(together.values, np.vstack([record.values for record in alone]))
    assert list(together.table.index) == [f"s{n}" for n in range(6)]
    assert [(s.format, s.sha256) for s in together.sources] == [
        (record.sources[0].format, record.sources[0].sha256) for record in alone
    ]


@pytest.fixture
def table(monkeypatch):
    """A table that spans many blocks."""
    monkeypatch.setattr(stream, "PIECE_BYTES", 500)
    ids = pd.Index([f"é {n},\n{n}" if n % 3 else f"s{n}" for n in range(150)], name="sample_id")
    values = np.random.default_rng(0).random((150, 3))
    return pd.DataFrame(values, ids, ["100", "101", "102"])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_past_the_file_limit_streams_in_chunks(table, tmp_path, monkeypatch, pack):
    path = tmp_path / "big.csv"
    path.write_bytes(
        pack(b"A title\n\n" + csv_bytes(table.assign(sex="f"), separator=";", decimal=","))
    )
    whole = read_record(path)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 3_000)
    chunks = list(stream_records(path))
    assert len(chunks) > 5 and chunks[-1].layout == whole.layout
    pd.testing.assert_frame_equal(whole.table, table)
    pd.testing.assert_frame_equal(pd.concat(chunk.table for chunk in chunks), table)
    pd.testing.assert_frame_equal(pd.concat(chunk.info for chunk in chunks), whole.info)


@pytest.mark.parametrize("row", [b"last,1,x,3\n", b"last,1\n"])
def test_a_late_fault_gets_the_same_refusal_when_streamed(table, tmp_path, row):
    (path := tmp_path / "big.csv").write_bytes(csv_bytes(table) + row)
    with pytest.raises(InputError, match=r"line 252") as whole:
        read_record(path)
    with pytest.raises(InputError) as streamed:
        list(stream_records(path))
    assert str(streamed.value) == str(whole.value)


@pytest.mark.parametrize(("name", "where"), [("s0", "line 2"), ("s75", "an earlier row")])
def test_an_id_is_not_repeated_across_chunks(table, tmp_path, name, where):
    (path := tmp_path / "big.csv").write_bytes(csv_bytes(table) + f"{name},1,2,3\n".encode())
    with pytest.raises(InputError, match=f"repeats the sample id '{name}' of {where}"):
        list(stream_records(path, skip_unreadable=True))


def test_one_encoding_holds_for_every_chunk(table, tmp_path):
    table.index = [*(f"s{n}" for n in range(148)), "Müller", "Ã©"]
    (path := tmp_path / "big.csv").write_bytes(table.to_csv(index_label="id").encode("cp1252"))
    chunks = list(stream_records(path))
    assert len(chunks) > 5 and {chunk.encoding for chunk in chunks} == {"cp1252"}
    assert pd.concat(chunk.table for chunk in chunks).index.tolist() == table.index.tolist()


def test_what_cannot_be_streamed_comes_as_one_chunk(table, tmp_path):
    turned = table.set_axis([f"bin{n}" for n in range(150)]).T.rename_axis("sample_id")
    workbook = io.BytesIO()
    table.to_excel(workbook, engine="xlsxwriter")
    for data, expected in (
        (csv_bytes(turned.T), turned),
        (csv_bytes(table).decode().encode("utf-16"), table),
        (workbook.getvalue(), table),
    ):
        (tmp_path / "input").write_bytes(data)
        (chunk,) = stream_records(tmp_path / "input")
        pd.testing.assert_frame_equal(chunk.table, expected)


def test_a_folder_streams_and_minds_ids_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "FOLDER_CHUNK_BYTES", 60)
    for number in range(6):
        (tmp_path / f"s{number}.bed").write_bytes(bed(number, 1))
    chunks = [chunk.table for chunk in stream_records(tmp_path)]
    assert len(chunks) == 3
    pd.testing.assert_frame_equal(pd.concat(chunks), read_profiles(tmp_path))
    (tmp_path / "z.pdf").write_bytes(b"%PDF")
    assert "z.pdf" in list(stream_records(tmp_path, skip_unreadable=True))[-1].notes[-1]
    with pytest.raises(InputError, match=r"is a PDF.*--skip-unreadable"):
        list(stream_records(tmp_path))
    (tmp_path / "z.pdf").write_bytes(b"id,chr1:0-1000,chr1:1000-2000\ns0,1,2\n")
    with pytest.raises(InputError, match=r"repeats the sample id 's0'"):
        list(stream_records(tmp_path))


ROWS = "".join(f"s{n}\t{1000 + n}\t2\t\n" for n in range(120))


@pytest.mark.parametrize(
    "text",
    [
        "id\ta\tb\tnote\ns\t1.234,5\t2\tx\n" + ROWS + "last\t1.234\t2\t\n",
        "id\ta\tb\tnote\ns\t1\t2\tx\n" + ROWS + "Total\t1\t2\t\n",
        "id\ta\tb\tnote\ns\t1\t2\tx\n" + ROWS + "\n" * 600 + "# the end\n",
        "X\tid\ta\tb\n" + "".join(f"{n + 1}\ts{n}\t1\t2\n" for n in range(150)),
    ],
    ids=["decimal mark", "total", "blank end", "row numbers"],
)
@pytest.mark.parametrize("size", [1, 90, 500])
def test_every_piece_is_understood_as_the_whole_is(text, size, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "PIECE_BYTES", size)
    (path := tmp_path / "big.tsv").write_text(text)
    chunks = [chunk.table for chunk in stream_records(path)]
    assert len(chunks) > 1
    pd.testing.assert_frame_equal(pd.concat(chunks), read_profiles(path))
