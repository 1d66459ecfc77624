"""What the benchmarks share."""

from __future__ import annotations

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from cfdna_core.simulation import Site, simulate

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("CFDNA_SHARED", ROOT.parent / "shared"))


def published_seconds(*arguments: object) -> float:
    """What a paper's training schedule costs on this machine, now."""
    script = SHARED / "yardstick" / "published_cost.py"
    return float(subprocess.check_output([sys.executable, script, *map(str, arguments)]))


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def in_fresh_process(work: Callable[..., Any], *arguments: object) -> Any:
    """So that imports and peak memory are the work's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def coverage(samples: int, features: int, seed: int = 7) -> dict[str, pd.DataFrame]:
    """Two simulated domains of controls, on exactly this many autosomal bins."""
    sites = {"old": Site(samples, bias=0), "new": Site(samples)}
    study = simulate("coverage", sites, bin_size=int(2.6e9 / features), seed=seed)
    return {domain: table.iloc[:, :features].copy() for domain, table in study.tables.items()}


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:.3g}'.format, na_rep='')}", flush=True)
