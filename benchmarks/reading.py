"""500 files of 2,700 bins, beside a bare `pandas.read_csv` loop over them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from cfdna_core import read_profiles
from cfdna_core.data.features import Features
from cfdna_core.io.writers import wig_bytes

from .common import coverage, seconds, show

Write = Callable[[pd.DataFrame, Path], object]
# Each format: the file's ending, how it is written, and the options that pandas needs for it.
FORMATS: dict[str, tuple[str, Write, dict[str, object]]] = {
    "DAGIP CSV": ("csv", lambda bins, path: bins.to_csv(path, index=False), {}),
    "DAGIP CSV, rows in any order": (
        "csv",
        lambda bins, path: bins.sample(frac=1).to_csv(path, index=False),
        {},
    ),
    "mosdepth": (
        "regions.bed.gz",
        lambda bins, path: bins.to_csv(path, sep="\t", index=False, header=False),
        {"sep": "\t", "header": None},
    ),
    "readCounter wig": (
        "wig",
        lambda bins, path: path.write_bytes(wig_bytes(bins["MEAN"])),
        {"comment": "f", "header": None},
    ),
}


def measure(
    table: pd.DataFrame, ending: str, write: Write, options: dict[str, object]
) -> dict[str, float]:
    bins = Features(table.columns).bins.set_axis(["CHR", "START", "END"], axis=1)
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{sample}.{ending}") for sample in table.index]
        for path, values in zip(paths, table.to_numpy()):
            write(bins.assign(MEAN=values if ending == "wig" else (values / 1e3).round(2)), path)
        bare = seconds(lambda: [pd.read_csv(path, **options) for path in paths], 3)
        ours = seconds(lambda: read_profiles(folder), 3)
    return {"seconds": ours, "pandas": bare, "ratio": ours / bare}


def main() -> None:
    table = pd.concat(coverage(250, 2700).values())
    show(
        "Reading 500 files",
        pd.DataFrame({name: measure(table, *how) for name, how in FORMATS.items()}).T,
    )


if __name__ == "__main__":
    main()
