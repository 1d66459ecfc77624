"""The time and memory of `extract` on made-up, unsorted reads over a genome of a human's size.

It writes about 7 GB to the temporary folder.
"""

from __future__ import annotations

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from cfdna_core import extract
from cfdna_core.data.genome import LENGTHS

from .common import ROOT, in_fresh_process, peak_gigabytes, seconds, show

PAIRS = 500_000  # that are made up, and then repeated


def measure(folder: Path) -> dict[str, float]:
    spent = seconds(lambda: extract(folder / "reads.bam", folder / "genome.fa"))
    return {"seconds": spent, "GB": peak_gigabytes()}


def main() -> None:
    sys.path.append(str(ROOT / "tests"))
    from made_up_reads import bam_header, block, blocks, records

    rng, lengths = np.random.default_rng(0), LENGTHS["hg38"]
    contig = rng.integers(len(lengths), size=PAIRS)
    start = rng.integers(np.array(list(lengths.values()))[contig] - 400)
    million = blocks(records(contig, start, start + rng.integers(100, 300, PAIRS)).tobytes())
    bases, found = rng.choice(np.frombuffer(b"ACGT", np.uint8), 10**6).tobytes() + b"\n", {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "genome.fa").open("wb") as file:
            for chromosome, length in lengths.items():
                file.writelines([f">{chromosome}\n".encode(), *[bases] * (length // 10**6)])
                file.write(bases[: length % 10**6] + b"\n")
        for millions in (10, 100):
            with (folder / "reads.bam").open("wb") as file:
                file.writelines([bam_header(lengths), *[million] * millions, block(b"")])
            found[millions] = in_fresh_process(measure, folder)
    show("By millions of reads", pd.DataFrame(found).T)
