"""Sample sheets and annotation."""

import numpy as np
import pandas as pd
import pytest
from support import small_study

from cfdna_core import (
    InputError,
    Population,
    fit,
    make_study,
    read_annotation,
    read_blacklist,
    read_sheet,
)
from cfdna_core.frontend import sheet_headers
from cfdna_core.io.writers import excel_bytes
from cfdna_core.readers import InputFile

SHEET = pd.DataFrame(
    {"domain": ["old", "old", "new"], "donor": ["7", "", "8"], "age": ["61.5", "40", ""]},
    pd.Index(["001", "NA", "=A1"], name="sample_id"),
)
CLEAN = SHEET.to_csv(lineterminator="\n")


def file(content):
    return InputFile("sheet.csv", content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("sample_id,domain", "Sample Name,DOMAIN "),
        CLEAN.replace("sample_id", "tube"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",,40", ",NA,40").replace("8,\n", "8\n"),
        CLEAN.replace("NA,old", "NA,Old."),
        "Study,7\nwho,,what,\n" + CLEAN,
        SHEET.reset_index()[["domain", "donor", "sample_id", "age"]].to_csv(),
        excel_bytes(SHEET),
    ],
    ids=range(9),
)
def test_sheets_as_people_save_them(content):
    pd.testing.assert_frame_equal(read_sheet(file(content)), SHEET)


def test_columns_can_be_mapped_over_the_standard_ones():
    sheet = file("row,Tube,Kit,domain\n1,x,v2,liver\n2,x,v3,lung\n")
    assert sheet_headers(sheet) == ["row", "Tube", "Kit", "domain"]
    mapped = read_sheet(sheet, {"sample_id": "Tube", "domain": "Kit"})
    assert list(mapped.index) == ["x", "x"] and list(mapped["domain"]) == ["v2", "v3"]
    with pytest.raises(InputError, match=r"no column 'Lab'. Choose from 'row'"):
        read_sheet(sheet, {"domain": "Lab"})


def test_a_batch_file_has_no_header():
    batches = read_sheet(file("sample_1\tdataset_1\nsample_2\tdataset_2\n"))
    assert batches["domain"].to_dict() == {"sample_1": "dataset_1", "sample_2": "dataset_2"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + ",old,9,50\n", "line 5, has no sample id"),
        (CLEAN + "x,old, really,9,50\n", "line 5.*5 cells"),
        (CLEAN.replace("donor", "Domain"), "the column 'domain' twice"),
        ("domain,condition\nold,control\n", "no column of sample ids"),
        ("sample_id,domain\n", "no samples below it"),
    ],
)
def test_faulty_sheets_are_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_sheet(file(content))


@pytest.mark.parametrize(
    "content",
    [
        "fixedStep chrom=chr1 start=1 step=10 span=10\n-1\n0.5\n",
        "track type=bedGraph\nchr1\t1\t10\t-1\nchr1\t11\t20\t0.5\n",
        "bin,chr,start,end,gc,map\na,chr1,1,10,NA,1\nb,chr1,11,20,0.5,1\n",
        "bin,GC content\nchr1:1-10,\nchr1:11-20,50\n",
    ],
)
def test_annotation_in_each_form(content):
    expected = pd.Series([np.nan, 0.5], ["chr1:1-10", "chr1:11-20"], name="gc")
    pd.testing.assert_series_equal(read_annotation(file(content)), expected)


def test_the_wrong_track_is_refused():
    with pytest.raises(InputError, match=r"no column 'map'"):
        read_annotation(file("chr,start,end,gc\n1,1,10,0.4\n"), "map")
    with pytest.raises(InputError, match=r"435 for the bin '1:1-10'"):
        read_annotation(file("fixedStep chrom=1 start=1 step=10\n435\n"))


def test_a_blacklist_is_its_first_three_columns():
    regions = read_blacklist(file("chr1\t0\t50\tLow Mappability\nchrX\t10\t20\n"))
    assert regions.to_dict("list") == {
        "chromosome": ["chr1", "chrX"],
        "start": [0, 10],
        "end": [50, 20],
    }
    with pytest.raises(InputError, match=r"does not list regions"):
        read_blacklist(file(CLEAN))


def test_a_sequencers_row_for_each_lane_is_one_sample():
    study = small_study("positive")
    rows = [f"{lane},{x},AC{lane}\n" for lane in (1, 2) for x in study.samples.index]
    text = (
        "[Header]\nVersion,4\n\n[Data]\nLane,Sample_ID,index\n" + "".join(rows) + "[Cloud]\na,b\n"
    )
    assert make_study(study.tables, samples=read_sheet(file(text))).size == len(study.samples)


def test_a_fetal_fraction_under_a_bound_is_no_call_and_closing_comments_are_no_samples():
    study = small_study("coverage", population=Population(pregnancies=True))
    table = study.tables["new"][:2].set_axis(["P1", "P2"])
    sheet = read_sheet(file('"SampleID","fetal_fraction"\n"P1",">20%"\n"P2","<9%"\n# the end\n'))
    found = fit(study.tables, samples=study.samples).score(table, "new", sheet).summary["finding"]
    assert list(sheet.index) == ["P1", "P2"]
    assert found.str.startswith("no call").tolist() == [False, True]
