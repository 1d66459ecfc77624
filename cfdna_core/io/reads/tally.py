"""Counting one file's fragments, in memory that does not grow with them.

A place is one number: its chromosome's rank times `SPAN`, plus its position.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ... import progress
from ...data.genome import chromosome_names
from ...errors import InputError
from .genome import Genome
from .scanning import NO_QUALITY, Batch, batches, refusing_failure
from .settings import LONGEST, Counting

SPAN = 2**31  # longer than any chromosome in a BAM
LONG_FROM = 167  # bp, as in DAGIP
HALF_REPEAT = 94  # bp: half the usual distance between nucleosomes in plasma
# Fragments that are counted at once, and the bases read at once. Unsorted reads read the whole
# genome for each such lot.
LOT, WINDOW = 2**20, 2**23
BASES = np.full(256, 4, np.uint16)  # A, C, G and T are 0 to 3
BASES[list(b"ACGT")] = range(4)


@dataclass(frozen=True, eq=False)
class Plan:
    """All that counting a file takes. It can be sent to another machine."""

    counting: Counting
    lengths: dict[str, int]  # of the chromosomes that count, by their plain names
    genome: Genome | None
    blacklist: np.ndarray  # a row of the regions' starts and one of their ends, each sorted
    peaks: np.ndarray | None  # the places of nucleosomes, in order

    @property
    def first_bins(self) -> np.ndarray:
        """Of each chromosome, and lastly their number."""
        return np.cumsum([0, *(-(-x // self.counting.bin_size) for x in self.lengths.values())])


class Tally:
    def __init__(self, bins: int) -> None:
        self.reads: Counter[str] = Counter()  # by what became of them
        self.by_bin = np.zeros((bins, 2), np.int64)  # short fragments, and long ones
        self.scores = np.zeros(bins)  # the sum of their nucleosome scores
        self.by_length = np.zeros(LONGEST + 2, np.int64)  # the last holds all longer ones
        self.ends = np.zeros((2, 5**4), np.int64)  # left and right, by their bases on the genome
        self.is_paired = True
        self.has_flags = self.has_qualities = False

    @property
    def motifs(self) -> np.ndarray:
        """In alphabetical order. A fragment's right end is read from the other strand."""
        left, right = self.ends.reshape(2, 5, 5, 5, 5)[:, :4, :4, :4, :4]
        return (left + np.flip(right).T).ravel()


def count_file(path: Path, plan: Plan) -> Tally | InputError:
    """A refusal is returned, so that it costs no other file."""
    tally, lot = Tally(plan.first_bins[-1]), []
    try:
        with refusing_failure(path):
            for batch in batches(path, plan.genome):
                progress.tell(0, "Counting reads")
                lot.append(_fragments(path, batch, plan, tally))
                if sum(part.shape[1] for part in lot) >= LOT:
                    _count(np.hstack(lot), plan, tally)
                    lot = []
            _count(np.hstack([np.empty((3, 0), int), *lot]), plan, tally)
        _require_fragments(path, tally)
    except InputError as refusal:
        return refusal
    return tally


def _require_fragments(path: Path, tally: Tally) -> None:
    if not (counted := tally.reads["counted"]):
        why = ", ".join(
            f"{count:,} {fate.replace('_', ' ')}" for fate, count in (+tally.reads).items()
        )
        raise InputError(
            f"'{path}' has no usable reads ({why or 'it is empty'}). Check its alignment."
        )
    if not tally.has_flags and tally.by_length[LONGEST // 10 :].sum() > counted / 2:
        raise InputError(f"'{path}' lists regions, not single fragments. Load it as a table.")


def places(batch: Batch, lengths: dict[str, int]) -> np.ndarray:
    """Where each row's chromosome starts; negative for one that does not count."""
    ranks = {name: rank for rank, name in enumerate(lengths)}
    plain = chromosome_names(batch.contigs)
    return (
        SPAN * np.array([*(ranks.get(plain[name], -1) for name in batch.contigs), -1])[batch.contig]
    )


def _fragments(path: Path, batch: Batch, plan: Plan, tally: Tally) -> np.ndarray:
    """The start, the end and the known ends (1 left, 2 right) of those that count."""
    origin, kept = places(batch, plan.lengths), np.ones(len(batch.start), bool)
    for reason, is_dropped in (
        batch.dropped
        | {
            "other_chromosome": origin < 0,
            "low_quality": batch.quality < plan.counting.min_mapq,
            "second_of_pair": batch.end <= batch.start,
        }
    ).items():
        tally.reads[reason] += int(np.count_nonzero(kept & is_dropped))
        kept &= ~is_dropped
    rows = np.flatnonzero(kept)
    origin, end = origin[rows], batch.end[rows]
    tally.is_paired, tally.has_flags = batch.is_reverse is None, "duplicate" in batch.dropped
    tally.has_qualities |= bool((batch.quality != NO_QUALITY).any())
    # An aligner may let a read hang over the end, by less than its length.
    last = np.array(list(plan.lengths.values()))[origin // SPAN]
    if (batch.start[rows] >= last).any():
        raise InputError(
            f"'{path}' has fragments beyond a chromosome's end, so it is on another genome build. "
            "Count it on its own, with its genome."
        )
    sides = np.full(len(rows), 3) if batch.is_reverse is None else 1 + batch.is_reverse[rows]
    found = np.array([origin + batch.start[rows], origin + np.minimum(end, last), sides])
    if len(plan.blacklist):
        # A fragment overlaps no region if all that start before its end are over by its start.
        starts, ends = plan.blacklist
        found = found[:, starts.searchsorted(found[1]) == ends.searchsorted(found[0], "right")]
    tally.reads.update(blacklisted=len(rows) - found.shape[1], counted=found.shape[1])
    return found


def _count(fragments: np.ndarray, plan: Plan, tally: Tally) -> None:
    start, end, sides = fragments
    middle, length = (start + end) // 2, end - start
    bins = plan.first_bins[middle // SPAN] + middle % SPAN // plan.counting.bin_size
    cells = np.bincount(2 * bins + (length >= LONG_FROM), minlength=tally.by_bin.size)
    tally.by_bin += cells.reshape(-1, 2)
    tally.by_length += np.bincount(np.minimum(length, LONGEST + 1), minlength=LONGEST + 2)
    if plan.peaks is not None:
        after = np.searchsorted(plan.peaks, middle)
        distance = np.minimum(middle - plan.peaks[after - 1], plan.peaks[after] - middle)
        scores = 1 - np.minimum(distance, HALF_REPEAT) / HALF_REPEAT
        tally.scores += np.bincount(bins, scores, len(tally.scores))
    if plan.genome is not None:
        tally.ends[0] += _four_bases(start[sides & 1 > 0], plan.genome, list(plan.lengths))
        tally.ends[1] += _four_bases(
            end[(sides & 2 > 0) & (length >= 4)] - 4, plan.genome, list(plan.lengths)
        )


def _four_bases(starts: np.ndarray, genome: Genome, chromosomes: list[str]) -> np.ndarray:
    """How often each four bases follow these places, counting in fives."""
    counts, starts = np.zeros(5**4, np.int64), np.sort(starts)
    for own in (
        np.split(starts, np.flatnonzero(np.diff(starts // WINDOW)) + 1) if len(starts) else ()
    ):
        rank, first = divmod(int(own[0]), SPAN)
        own = own - own[0]
        bases = np.frombuffer(genome.bases(chromosomes[rank], first, first + own[-1] + 4), np.uint8)
        codes = sum(BASES[bases[step:][own]] * 5 ** (3 - step) for step in range(4))
        counts += np.bincount(codes, minlength=5**4)
    return counts
