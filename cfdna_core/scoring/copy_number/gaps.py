"""The stretches of a genome that could not be assessed."""

from __future__ import annotations

from functools import cache

import numpy as np

from ...data import genome
from .bins import GenomeBins

LEAST_GAP = 5_000_000  # bp; every genome has dozens of shorter ones, at its centromeres


def not_assessed(has_data: np.ndarray, grid: GenomeBins) -> list[str]:
    """For each row of bins, such as "chr9:40000001-70000000; Y". Y is only ever read whole."""
    chromosome, start, end = (grid.bins[name].to_numpy() for name in ("chromosome", "start", "end"))
    lengths, on = (
        genome.LENGTHS[grid.build or "hg38"],
        {x: chromosome == x for x in genome.CHROMOSOMES},
    )

    @cache  # most samples have the same gaps
    def in_words(mask: bytes) -> str:
        words = []
        for name, length in lengths.items():
            own = np.frombuffer(mask, bool) & on[name]
            if not own.any():
                words.append(name)
            elif name != "Y":
                after, before = np.append(0, end[own]), np.append(start[own] - 1, length)
                gaps = np.column_stack([after + 1, before])[before - after >= LEAST_GAP]
                words += [f"chr{name}:{first}-{last}" for first, last in gaps]
        return "; ".join(words)

    return [in_words(row.tobytes()) for row in has_data]
