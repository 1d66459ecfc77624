"""Wiggle files, as readCounter, gcCounter and mapCounter write them."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.profiles import Layout
from ...errors import InputError
from .base import Head, Reader
from .cells import TEXT, Cells, as_mask
from .delimited import split_block
from .file_profiles import FileProfiles, bin_names, require_unique, whole_numbers
from .files import InputFile
from .naming import sample_name
from .numeric import NumberReader
from .options import Options
from .table import BED_HEADER, misfit
from .text import decode

DECLARATION = re.compile(r"^[ \t]*(fixed|variable)Step[ \t]", re.M)
NOT_VALUES = r"^(fixedStep|variableStep|track|browser|#|```)"  # the last is a code fence
SETTING = re.compile(r"(\w+)=(\S+)")


def is_wig(head: Head) -> bool:
    # The plain search is much the quicker, and rules out nearly every other file.
    return "Step" in head.text and DECLARATION.search(head.text) is not None


def read_wig(file: InputFile, options: Options) -> FileProfiles:
    text = decode(file.name, file.data, options.encoding)
    names, values, lines = wig_track(file.name, text, options.decimal)
    if (values == -1).any() and ((values == -1) | ((values >= 0) & (values <= 1))).all():
        raise InputError(
            f"'{file.name}' is a GC or mappability track, not a sample: its values are shares, "
            "with -1 for unknown. Load it as annotation.",
            "Use read_annotation, and gc= (--gc) or mappability= (--mappability).",
        )
    are_counts = bool((values == np.abs(np.floor(values))).all())
    return FileProfiles(
        file.name,
        "readCounter wig" if are_counts else "wig",
        [sample_name(file.name)],
        names,
        values[None],
        Layout(features_in_rows=True, separator="\t", coordinate_columns=BED_HEADER),
        kind="coverage" if are_counts else None,
        named_by_file=True,
        value_lines=lines,
    )


WIG = Reader("wig", is_wig, read_wig)


def wig_track(
    file: str, text: str, decimal: str | None = None
) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The names of the bins, 1-based, with their values and line numbers."""
    is_variable = "variableStep" in text
    width = 2 if is_variable else 1  # a variableStep row has a position before its value
    cells = split_block(file, text.replace("\t", " "), " " if is_variable else "\t")
    is_value = ~as_mask(pc.match_substring_regex(cells.column(0), NOT_VALUES))
    heads = [
        row for row in np.flatnonzero(~is_value).tolist() if "Step" in cells.row(row, 1)[0][:12]
    ]
    is_value[: heads[0] if heads else None] = False  # titles
    body = cells.rows(is_value)
    if not len(body):
        raise InputError(f"'{file}' is a wig file with no values. Count the reads again.")
    if (misfits := body.reach != width).any():
        raise misfit(body, int(misfits.argmax()), width)
    numbers = NumberReader(decimal).read(body, range(width), ["value", "value"])

    chromosomes, *settings = zip(*(_declared(cells, row) for row in heads))
    counts = np.diff(np.cumsum(is_value)[heads], append=len(body))
    section = np.repeat(np.arange(len(heads)), counts)
    start, step, span = np.array(settings)[:, section]
    if is_variable:
        starts = whole_numbers(numbers[:, 0], body, "position")
    else:
        starts = start + step * (np.arange(len(body)) - (np.cumsum(counts) - counts)[section])
    names = bin_names(pa.array(chromosomes, TEXT).take(section), starts, starts + span - 1)
    if len(set(chromosomes)) < len(chromosomes) or is_variable:
        require_unique(names.to_pylist(), body, "bin")
    return names, numbers[:, -1], body.lines


def _declared(cells: Cells, row: int) -> tuple[str, int, int, int]:
    """Chromosome, start, step and span."""
    line = " ".join(cells.row(row))
    given = dict(SETTING.findall(line))
    if line.startswith("variable"):
        given |= {"start": "1", "step": "1"}
    try:
        # R writes a million as 1e+06. Without a span, the bins are taken to touch.
        sizes = [
            float(given[name]) for name in ("start", "step", "span" if "span" in given else "step")
        ]
        if not all(0 <= size < 1e10 for size in sizes) or min(sizes[1:]) < 1:
            raise ValueError(line)
        return given["chrom"], int(sizes[0]), int(sizes[1]), int(sizes[2])
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{cells.place(row)}, is not a valid wig declaration. Write it as "
            "'fixedStep chrom=1 start=1 step=1000000 span=1000000'."
        ) from error
