"""A reader added from outside the package works wherever files are read."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import small_study

import cfdna_core
from cfdna_core import InputError, Profiles, read_profiles, read_record
from cfdna_core.cli import main
from cfdna_core.readers import READERS, InputFile, Reader, stream_records

TABLE = pd.DataFrame([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], ["S1", "S2"], ["100", "101", "102"])


@pytest.fixture(autouse=True)
def restored_registry():
    before = dict(READERS)
    yield
    READERS.clear()
    READERS.update(before)


def read_npz(file, options):
    arrays = np.load(io.BytesIO(file.data))
    return pd.DataFrame(arrays["values"], arrays["ids"], arrays["features"])


def write_npz(table):
    buffer = io.BytesIO()
    ids, features = (axis.to_numpy(str) for axis in table.axes)
    np.savez(buffer, values=table.to_numpy(), ids=ids, features=features)
    return buffer.getvalue()


def read_parquet(file, options):
    return pd.read_parquet(io.BytesIO(file.data))


def read_halves(file, options):
    return pd.read_csv(io.BytesIO(file.data), index_col=0, comment="#") * 2


def write_halves(table):
    return f"# in halves\n{(table / 2).to_csv(index_label='sample_id')}".encode()


# Without its reader, the first is unpacked as a zip, the second refused and the third misread.
FORMATS = {
    "npz": (Reader("npz", lambda head: head.name.endswith(".npz"), read_npz), write_npz),
    "parquet": (
        Reader("parquet", lambda head: head.data.startswith(b"PAR1"), read_parquet),
        pd.DataFrame.to_parquet,
    ),
    "halves": (
        Reader("halves", lambda head: "# in halves" in head.text, read_halves),
        write_halves,
    ),
}


@pytest.fixture(params=FORMATS)
def save(request, tmp_path):
    """Registers a reader, and gives a function that writes a table in its format."""
    reader, write = FORMATS[request.param]
    READERS[reader.name] = reader

    def save(table, stem):
        path = tmp_path / f"{stem}.{reader.name}"
        path.write_bytes(write(table))
        return path

    return save


def assert_same(found, expected=TABLE):
    pd.testing.assert_frame_equal(found, expected, check_names=False)


@pytest.mark.parametrize("gzipped", [False, True])
def test_one_file_is_read_and_streamed(save, gzipped):
    path = save(TABLE, "all")
    format = path.suffix[1:]
    if gzipped:
        path = path.rename(f"{path}.gz")
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert_same(read_profiles(path))
    for record in (read_record(path), *stream_records(path)):
        assert_same(record.table)
        assert [(s.format, s.samples) for s in record.sources] == [(format, ("S1", "S2"))]


def test_folders_and_zips_may_mix_it_with_other_formats(save, tmp_path):
    save(TABLE[:1], "a")
    TABLE[1:].to_csv(tmp_path / "b.csv", index_label="sample_id")
    assert_same(read_profiles(tmp_path))
    assert_same(pd.concat(chunk.table for chunk in stream_records(tmp_path)))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:  # not compressed, so the members' marks show
        for path in sorted(tmp_path.iterdir()):
            archive.write(path, path.name)
    assert_same(read_profiles(InputFile("both.zip", buffer.getvalue())))


def test_the_read_command_uses_it(save, capsys):
    assert main(["read", str(save(TABLE, "all"))]) == 0
    assert capsys.readouterr().out == "sample_id,100,101,102\nS1,1,2,3\nS2,4,5,6\n"


def test_a_project_uses_it_and_reopens(save, tmp_path):
    tables = small_study("positive").tables
    paths = {domain: save(table, domain) for domain, table in tables.items()}
    project = cfdna_core.Project.from_paths({"ratios": paths}, method="center_scale")
    saved = tmp_path / "saved.cfdna-project"
    cfdna_core.save_project(cfdna_core.run_project(project), saved)
    for each in (project, cfdna_core.open_project(saved).project):
        for domain, record in each.tables("ratios").items():
            assert_same(record.table, tables[domain])


def test_all_that_a_record_states_is_kept():
    table = pd.DataFrame([[1, 2], [3, 4]], [7, 8], [100, 101])
    stated = Profiles(
        table,
        kind="lengths",
        log2=False,
        gc_corrected=True,
        truncated=True,
        annotation=pd.DataFrame({"gc": [0.6, 0.4]}, [101, 100]),
        info=pd.DataFrame({"age": [61]}, [8]).astype("Int64"),
        notes=("From the instrument.",),
    )
    READERS["stated"] = Reader("stated", lambda head: True, lambda file, options: stated)
    record = read_record(InputFile("a", b"\0"))
    assert_same(record.table, pd.DataFrame([[1.0, 2.0], [3.0, 4.0]], ["7", "8"], ["100", "101"]))
    for name in ("kind", "log2", "gc_corrected", "truncated", "notes"):
        assert getattr(record, name) == getattr(stated, name)
    assert record.annotation["gc"].to_dict() == {"100": 0.4, "101": 0.6}
    assert record.info["age"].to_dict() == {"7": "", "8": "61"}


@pytest.mark.parametrize("order", ["abcd", "badc", "acbd"])
def test_the_short_cut_for_twins_neither_takes_nor_copies_its_files(order):
    def read_tenths(file, options):
        values = [[10.0 * int(line) for line in file.data.splitlines()[1:]]]
        return pd.DataFrame(values, [file.name[0]], ["1:1-10", "1:11-20"])

    # The four files differ only in their values, and only their names tell the formats apart.
    READERS["tenths"] = Reader("tenths", lambda head: head.name[0] in "bd", read_tenths)
    wig = "fixedStep chrom=1 start=1 step=10\n1\n{}\n"
    files = [InputFile(f"{name}.wig", wig.format("abcd".index(name)).encode()) for name in order]
    assert read_profiles(files)["1:11-20"].to_dict() == {"a": 0, "b": 10, "c": 2, "d": 30}


def test_a_reader_of_bam_files_gets_all_of_one():
    def read_size(file, options):
        return pd.DataFrame({"bytes": [len(file.data)]}, ["S1"])

    READERS["BAM"] = Reader("BAM", lambda head: head.data.startswith(b"BAM\1"), read_size)
    data = b"BAM\1" + bytes(5_000_000)
    assert read_profiles(InputFile("S1.bam", gzip.compress(data))).iat[0, 0] == len(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"PAR1 cut short", "cannot be read as parquet"),
        (TABLE.replace(5.0, np.inf).to_parquet(), "has the value inf for sample 'S2'"),
        (TABLE.set_axis(["S1", "S1"]).to_parquet(), "repeats the sample id 'S1'"),
    ],
    ids=["damaged", "infinite", "repeated"],
)
def test_a_bad_file_is_refused_by_name_and_can_be_left_out(data, message):
    READERS["parquet"] = FORMATS["parquet"][0]
    files = [InputFile("bad", data), InputFile("good", TABLE.to_parquet())]
    with pytest.raises(InputError, match=f"^'bad' {message}"):
        read_profiles(files)
    assert_same(read_profiles(files, skip_unreadable=True))
