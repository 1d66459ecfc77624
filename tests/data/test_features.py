"""Bins' names as people and programs write them, and the genomes that they are on."""

import pandas as pd
import pytest
from support import small_study

import cfdna_core
from cfdna_core import InputError
from cfdna_core.data.features import Features
from cfdna_core.frontend import csv_bytes
from cfdna_core.readers import InputFile

SPELLINGS = {
    "commas": lambda c, s, e: f"chr{c}:{s:,}-{e:,}",
    "a dash and spaces": lambda c, s, e: f"chr{c}: {s} – {e}",
    "a strand": lambda c, s, e: f"hg38:chr{c}:{s}.0-{e}.0:+",
    "R": lambda c, s, e: f"{'X' * c.isdigit()}{c}.{s}.{e}",
    "R, from commas": lambda c, s, e: f"chr{c}.{s:,}.{e:,}".replace(",", "."),
    "R, from exponents": lambda c, s, e: f"chr{c}.{s}.{e if e != 10**8 else '1e.08'}",
    "RefSeq": lambda c, s, e: f"NC_{int({'X': 23, 'Y': 24}.get(c, c)):06d}.10:{s}-{e}",
    "numbered X and Y": lambda c, s, e: f"{ {'X': 23, 'Y': 24}.get(c, c) }_{s}_{e}",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_bins_and_results(spelling):
    table = small_study("coverage").tables["old"]
    bins = Features(table.columns).bins
    names = [SPELLINGS[spelling](*row) for row in bins.itertuples(index=False)]
    record = cfdna_core.read_record(InputFile("a.csv", csv_bytes(table.set_axis(names, axis=1))))
    assert record.features.bins.values.tolist() == bins.values.tolist()
    model = cfdna_core.fit({"lab": table})
    pd.testing.assert_frame_equal(model.z_scores(record, "lab"), model.z_scores(table, "lab"))


def test_another_genomes_chromosomes_23_and_24_are_not_x_and_y():
    dog = Features(f"chr{n}:1-1000000" for n in range(1, 39))
    assert dog.autosomal.all() and dog.build[0] == "neither hg19 nor hg38"


def test_bins_that_fit_neither_human_build_are_not_joined_to_those_that_do():
    tables = small_study("coverage").tables
    t2t = {d: table.assign(**{"chr9:145000001-150617247": 50.0}) for d, table in tables.items()}
    with pytest.raises(InputError, match="neither hg19 nor hg38"):
        cfdna_core.fit({"old": tables["old"], "new": t2t["new"]})
    with pytest.raises(InputError, match="neither hg19 nor hg38"):
        cfdna_core.fit(tables).apply(t2t["new"], "new")
    files = [InputFile(f"{n}.csv", csv_bytes(t)) for n, t in enumerate([tables["old"], t2t["new"]])]
    with pytest.raises(InputError, match="neither hg19 nor hg38"):
        cfdna_core.read_profiles(files)
    assert len(cfdna_core.fit(t2t).apply(t2t["new"], "new")) == len(t2t["new"])


def test_dates_are_no_bins_and_counts_at_other_places_are_asked_about():
    assert Features(["01.03.2024", "02.03.2024"]).bins is None
    table = small_study("coverage").tables["old"].rename(columns=lambda x: x.partition("-")[0])
    with pytest.raises(InputError, match="If those are bins, spell each"):
        cfdna_core.fit({"lab": table})
