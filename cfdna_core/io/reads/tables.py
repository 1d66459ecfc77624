"""From each sample's tally to the tables of profiles, and their files."""

from __future__ import annotations

import hashlib
import json
from itertools import product

import numpy as np
import pandas as pd

from ...data.counting import PROFILES, RECORD_FILE
from ...data.features import bin_name
from ...data.profiles import Profiles
from ...errors import listing
from ..writers import csv_bytes
from .tally import Plan, Tally

MOTIFS = ["".join(bases) for bases in product("ACGT", repeat=4)]
NO_GENOME = "There are no end motifs or GC content, since no genome was given."
NO_MAP = "There is no nucleosome score, since no map of nucleosomes was given."
FATES = (
    *("counted", "second_of_pair", "unmapped", "secondary", "failed", "duplicate"),
    *("unpaired", "improper_pair", "other_chromosome", "low_quality", "blacklisted"),
)


class Extraction(dict[str, Profiles]):
    """Profiles by name: any of coverage, lengths, motifs, long_fraction and nucleosome.

    `reads` says what became of each sample's reads, `problems` why a file was left out, and `notes`
    what else was. With a genome, `bins` has their GC content.
    """

    def __init__(self, tallies: dict[str, Tally], problems: dict[str, str], plan: Plan) -> None:
        self.problems, self.bins = problems, _bins(plan, tallies)
        reads = pd.DataFrame([each.reads for each in tallies.values()], list(tallies), FATES)
        reads = reads.fillna(0).astype("Int64")
        reads.insert(0, "reads", reads.sum(axis=1))
        left_out = pd.DataFrame({"problem": problems}, dtype=str)
        self.reads = pd.concat([reads, left_out]).rename_axis("sample_id")
        self.cautions = _cautions(tallies, plan)
        self.notes = (
            [NO_GENOME] * (not plan.genome) + [NO_MAP] * (plan.peaks is None) + self.cautions
        )

        rows = {sample: _profiles(tally, plan) for sample, tally in tallies.items()}
        counting = plan.counting
        columns = {"lengths": range(counting.min_length, counting.max_length + 1), "motifs": MOTIFS}
        for name, (kind, _) in PROFILES.items():
            if own := {sample: each[name] for sample, each in rows.items() if name in each}:
                table = pd.DataFrame(np.array(list(own.values())), pd.Index(own, name="sample_id"))
                if name in columns:
                    table.columns = list(map(str, columns[name]))
                else:
                    table = table[self.bins["number"]].set_axis(self.bins.index, axis=1)
                self[name] = Profiles(
                    table,
                    kind,
                    annotation=self.bins[["gc"]] if name == "coverage" and plan.genome else None,
                    notes=(*self.cautions, *problems.values()),
                    counting=counting.record(name),
                )

    def files(self) -> dict[str, bytes]:
        """What the command writes, by name."""
        tables = {name: each.table for name, each in self.items()} | {"reads": self.reads}
        if "gc" in self.bins:
            tables["bins"] = self.bins[["gc"]]
        files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
        record = {
            f"{name}.csv": {
                "sha256": hashlib.sha256(files[f"{name}.csv"]).hexdigest(),
                "counting": each.counting,
            }
            for name, each in self.items()
        }
        return files | {RECORD_FILE: json.dumps(record).encode()}


def _bins(plan: Plan, tallies: dict[str, Tally]) -> pd.DataFrame:
    """Where the chromosomes' lengths are unknown, up to the last bin with a fragment."""
    size, rows = plan.counting.bin_size, []
    is_used = sum(tally.by_bin.sum(axis=1) for tally in tallies.values()) > np.zeros(1)
    for first, after, (name, length) in zip(
        plan.first_bins, plan.first_bins[1:], plan.lengths.items()
    ):
        count = (
            after - first if plan.counting.genome else len(np.trim_zeros(is_used[first:after], "b"))
        )
        rows += [(first + n, name, n * size, min((n + 1) * size, length)) for n in range(count)]
    names = pd.Index([bin_name(f"chr{c}", start + 1, end) for _, c, start, end in rows], name="bin")
    bins = pd.DataFrame({"number": [row[0] for row in rows]}, names)
    return bins.assign(gc=[plan.genome.gc(*row[1:]) for row in rows]) if plan.genome else bins


def _profiles(tally: Tally, plan: Plan) -> dict[str, np.ndarray]:
    counting, fragments = plan.counting, tally.reads["counted"]
    rng = np.random.default_rng(fragments)

    def thinned(counts: np.ndarray) -> np.ndarray:
        """As if that many of the fragments had been drawn at random."""
        if not counting.depth or counting.depth >= fragments:
            return counts
        size = round(counts.sum() * counting.depth / fragments)
        return rng.multivariate_hypergeometric(counts.ravel(), size).reshape(counts.shape)

    short, long = thinned(tally.by_bin).T
    found = {"coverage": short + long}
    if plan.genome:
        found["motifs"] = thinned(tally.motifs)
    if tally.is_paired:
        found["lengths"] = thinned(tally.by_length)[counting.min_length : counting.max_length + 1]
        with np.errstate(invalid="ignore"):  # a bin without fragments has no value
            found["long_fraction"] = long / (short + long)
            if plan.peaks is not None:
                found["nucleosome"] = tally.scores / tally.by_bin.sum(axis=1)
    return found


def _cautions(tallies: dict[str, Tally], plan: Plan) -> list[str]:
    notes = []
    depth = plan.counting.depth or 0
    for words, applies in {
        "Single reads give no lengths, long fraction or nucleosome score": lambda x: (
            not x.is_paired
        ),
        "No read is marked as a duplicate, so any duplicates were counted": lambda x: (
            x.has_flags and not x.reads["duplicate"]
        ),
        "No mapping quality is given, so no fragment was dropped for it": lambda x: (
            not x.has_qualities
        ),
        "Most reads were dropped, as reads.csv explains": lambda x: (
            2 * (x.reads["counted"] + x.reads["second_of_pair"]) < x.reads.total()
        ),
        f"Under {depth:,} fragments, so not thinned": lambda x: x.reads["counted"] < depth,
    }.items():
        if samples := [sample for sample, tally in tallies.items() if applies(tally)]:
            notes.append(f"{words}: {listing(samples)}.")
    return notes
