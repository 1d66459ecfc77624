"""Wiggle files, as readCounter, gcCounter and mapCounter write them."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ...data.profiles import Layout, Profiles
from ...errors import InputError
from .base import Head, Reader, file_profiles
from .bins import bin_names
from .delimited import split_text
from .headers import BED_HEADER
from .naming import sample_name
from .numeric import NumberReader
from .options import Options
from .table import Table
from .text import OpenFile

DECLARED = r"(fixed|variable)Step\b"
NOT_VALUES = r"^(fixedStep|variableStep|track|browser|#|```)"  # the last is a code fence
SETTING = re.compile(r"(\w+)=(\S+)")


def is_wig(head: Head) -> bool:
    # The plain search is much the quicker, and rules out nearly every other file.
    return "Step" in head.text and bool(re.search(rf"(?m)^[ \t]*{DECLARED}", head.text))


def is_annotation(values: np.ndarray) -> bool:
    """Shares with -1 for unknown, as gcCounter and mapCounter write them."""
    is_unknown = values == -1
    return is_unknown.any() and (is_unknown | ((values >= 0) & (values <= 1))).all()


def read_wig(file: OpenFile, options: Options) -> Profiles:
    names, values = wig_track(file, options.decimal)
    if is_annotation(values):
        raise InputError(
            f"'{file.name}' is a GC or mappability track, not a sample: its values are shares, "
            "with -1 for unknown. Load it as annotation.",
            "Use read_annotation, and gc= (--gc) or mappability= (--mappability).",
        )
    are_counts = bool((values == np.abs(np.floor(values))).all())
    return file_profiles(
        file.name,
        "readCounter wig" if are_counts else "wig",
        [sample_name(file.name)],
        names,
        values[None],
        Layout(features_in_rows=True, separator="\t", coordinate_columns=BED_HEADER),
        kind="coverage" if are_counts else None,
    )


WIG = Reader("wig", is_wig, read_wig)


def wig_track(file: OpenFile, decimal: str | None = None) -> tuple[list[str], np.ndarray]:
    """The names of the bins, 1-based, with their values."""
    text = file.table_text().replace("\t", " ")
    width = 1 + ("variableStep" in text)  # such a row has a position before its value
    cells = split_text(file.name, text, " " if width == 2 else "\t")
    firsts = pd.Index(cells.block([0]), dtype=str)
    heads = np.flatnonzero(firsts.str.match(DECLARED))
    section = np.searchsorted(heads, np.arange(len(cells)), "right") - 1
    is_value = ~firsts.str.match(NOT_VALUES) & (section >= 0)  # before the first are titles
    body, section = replace(cells.rows(is_value), header=["value"] * width), section[is_value]
    if not len(body):
        raise InputError(f"'{file.name}' is a wig file with no values. Count the reads again.")
    body.require_width(width, width)
    numbers = NumberReader(decimal)
    chromosomes, starts, step, span = (
        np.array(x)[section] for x in zip(*(_declared(cells, row) for row in heads.tolist()))
    )
    if width == 2:
        (starts,) = numbers.whole(body, [0], "position")
    else:
        starts += step * (np.arange(len(body)) - np.searchsorted(section, section))
    body.require_unique(names := bin_names(chromosomes.tolist(), starts, starts + span - 1), "bin")
    return names, numbers.read(body, [width - 1])[:, 0]


def _declared(cells: Table, row: int) -> tuple[str, int, int, int]:
    """Chromosome, start, step and span."""
    line = " ".join(cells.row(row))
    given = dict(SETTING.findall("start=1 step=1 " * line.startswith("variable") + line))
    with suppress(KeyError, ValueError, OverflowError):
        # R writes a million as 1e+06. Without a span, the bins are taken to touch.
        given.setdefault("span", given["step"])
        start, step, span = (int(float(given[name])) for name in ("start", "step", "span"))
        if start >= 0 and min(step, span) >= 1 and start + step + span < 1e10:
            return given["chrom"], start, step, span
    raise cells.refusal(
        row,
        "is not a valid wig declaration. Write it as "
        "'fixedStep chrom=1 start=1 step=1000000 span=1000000'.",
    )
