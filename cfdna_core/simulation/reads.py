"""A small set of simulated fragment files, with their genome, to try counting on."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.genome import AUTOSOMES
from . import biology, protocols
from .people import Population, Site, draw_samples

CHROMOSOME, FRAGMENTS, REPEAT = 2_000_000, 40_000, 187  # bp; in a sample; bp between nucleosomes
SITES = {"old_kit": Site(10, 3, bias=0), "new_kit": Site(10, 3)}


def simulate_reads(folder: str | os.PathLike[str]) -> Path:
    """Write simulated reads of two kits, on an invented genome of 44 Mb.

    Parameters
    ----------
    folder : path
        It gets a folder for each kit, `samples.csv`, `genome.fa` and `nucleosomes.bed`.

    Returns
    -------
    Path
        That folder.

    Examples
    --------
    >>> (cfdna_core.simulate_reads("simulated_reads") / "samples.csv").exists()
    True
    """
    folder, rng = Path(folder), np.random.default_rng(0)
    sheet = draw_samples(SITES, Population(tumour_fraction=(0.25, 0.5)), seed=0)
    names = np.array([f"chr{name}" for name in AUTOSOMES])
    copies = 2 + rng.choice([-1, 0, 0, 1], len(names))
    biases = {"length": protocols.length_bias(rng), "place": rng.normal(0, 0.15, len(names))}
    for (sample, row), by_length in zip(sheet.iterrows(), biology.lengths(rng, sheet)):
        strength = SITES[row["domain"]].bias
        by_length *= np.exp(strength * biases["length"])
        by_place = (1 + row["tumour_fraction"] * (copies / 2 - 1)) * np.exp(
            strength * biases["place"]
        )
        length = rng.choice(biology.LENGTHS, FRAGMENTS, p=by_length / by_length.sum())
        middle = REPEAT * rng.integers(3, CHROMOSOME // REPEAT - 3, FRAGMENTS)
        start = middle + rng.integers(-40, 40, FRAGMENTS) - length // 2
        chromosome = rng.choice(names, FRAGMENTS, p=by_place / by_place.sum())
        rows = pd.DataFrame({0: chromosome, 1: start, 2: start + length, 3: 60, 4: "+"})
        _write(folder / row["domain"] / f"{sample}.frag.tsv", rows)
    peaks = pd.MultiIndex.from_product([names, range(0, CHROMOSOME, REPEAT)]).to_frame()
    _write(folder / "nucleosomes.bed", peaks.assign(end=peaks[1] + 1))
    bases = np.frombuffer(b"ACGT", np.uint8)[
        rng.integers(4, size=(len(names), CHROMOSOME), dtype=np.uint8)
    ]
    lines = (
        f">{name} simulated\n".encode() + own.tobytes() + b"\n" for name, own in zip(names, bases)
    )
    (folder / "genome.fa").write_bytes(b"".join(lines))
    sheet[["domain", "condition"]].to_csv(folder / "samples.csv")
    return folder


def _write(path: Path, rows: pd.DataFrame) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    rows.to_csv(path, sep="\t", header=False, index=False)
