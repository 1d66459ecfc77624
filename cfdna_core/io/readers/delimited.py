"""From delimited text to cells, a block of rows at a time."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ... import limits
from ...errors import InputError
from .cells import ROWS, TEXT, Cells
from .numeric import is_number

BLOCK = 2**24  # characters split at once, which bounds the memory for a table of any size
FEWEST_LINES = 8  # in a block, so that the first shows the table's shape
SEPARATORS = "\t;,|"  # in order of preference; see `_separator`
# A spreadsheet runs text that starts like this, unless an apostrophe stands before it.
# Text that already has apostrophes there gets one more, so that the step can be undone.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
QUOTED = re.compile(r'"[^"]*"')
ROW = re.compile(rf'(?:[^\n"]+|{QUOTED.pattern}|")++')  # a line, or several within quotes
NOT_DATA = re.compile(r'^(?:```\w*|"?sep=.?"?)[ \t]*$', re.M)  # code fences; Excel's hint


def split_text(file: str, text: str) -> Iterator[Cells]:
    return split_pieces(file, (text[at : at + BLOCK] for at in range(0, len(text), BLOCK)))


def split_pieces(file: str, pieces: Iterable[str]) -> Iterator[Cells]:
    """The blocks of cells in a text that comes in pieces, cut anywhere. No block is empty."""
    separator, line = "", 1
    for block in _whole_rows(file, pieces):
        if "`" in block or "sep=" in block[:10]:
            block = NOT_DATA.sub("", block)
        separator = separator or _separator(block)
        cells = split_block(file, block, separator, line)
        line += block.count("\n")
        if len(cells):
            yield cells


def split_block(file: str, text: str, separator: str, first_line: int = 1) -> Cells:
    if '"' in text and separator != " ":
        text = _without_needless_quotes(text, separator)
    if '"' in text or separator == " ":
        rows, lines = _split_quoted(file, text, separator, first_line)
    else:
        rows = pc.split_pattern(pc.split_pattern(pa.array([text], TEXT), "\n").values, separator)
        lines = first_line + np.arange(len(rows))
    cells = Cells.of(file, separator, rows, lines)
    if "'" in text:
        cells = replace(
            cells, texts=pc.replace_substring_regex(cells.texts, f"^'({FORMULA})", r"\1")
        )
    return cells


def _without_needless_quotes(text: str, separator: str) -> str:
    """R quotes every name. Where no quote protects anything, the quick split still works."""
    runs = f"\n{text}\n".split('"')
    edges = (separator, "\n")
    protects = any(edge in "".join(runs[1::2]) for edge in edges)
    at_edges = all(run.startswith(edges) and run.endswith(edges) for run in runs[::2])
    return "".join(runs)[1:-1] if at_edges and not protects else text


def _split_quoted(
    file: str, text: str, separator: str, first_line: int
) -> tuple[pa.Array, np.ndarray]:
    # The extra line comes back as an empty row, unless an open quote swallows it.
    source = chain(io.StringIO(text), ["\n"])
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    rows, lines = [], [first_line]
    try:
        for row in reader:
            rows.append(row)
            lines.append(first_line + reader.line_num)
    except csv.Error as error:
        raise _open_quote(file, lines[-1]) from error
    if rows[-1]:
        raise _open_quote(file, lines[-2])
    return pa.array(rows, ROWS), np.array(lines[:-1])


def _open_quote(file: str, line: int) -> InputError:
    return InputError(f"'{file}', line {line}, opens a quote that is never closed. Remove it.")


def _whole_rows(file: str, pieces: Iterable[str]) -> Iterator[str]:
    held = ""
    for piece in pieces:
        if len(held) >= BLOCK and held.count("\n") >= FEWEST_LINES:
            end = _last_row_end(held)
            yield held[:end]
            held = held[end:]
        held += piece
        if len(held) > limits.MAX_FILE_BYTES:
            raise InputError(f"'{file}' has lines too long for a table. Use fewer features.")
    yield held


def _last_row_end(text: str) -> int:
    """Just past the last line end that is not inside quotes."""
    end = text.rfind("\n") + 1
    quote = text.rfind('"', max(0, end - csv.field_size_limit()), end)
    if quote >= 0 and text.count('"', 0, end) % 2:
        return text.rfind("\n", 0, quote) + 1
    return end


def _separator(text: str) -> str:
    """The mark that the longest run of the first lines has.

    A tie goes to the tab or the semicolon, since commas may be decimal ones.
    """
    lines = list(islice(_lines_with_content(text), 40))
    lines = [line for line in lines if not line.startswith("#")] or lines

    def longest_run(mark: str) -> int:
        runs = groupby(mark in line for line in lines)
        return max((len(list(run)) for has_mark, run in runs if has_mark), default=0)

    best = max(SEPARATORS, key=longest_run)
    # Spaces also stand within ids and numbers, so they are the last resort.
    if 2 * longest_run(best) < longest_run(" ") and is_number(lines[-1].split()[-1]):
        return " "
    return best if longest_run(best) else ","


def _lines_with_content(text: str) -> Iterator[str]:
    for found in ROW.finditer(text):
        if found[0].strip(SEPARATORS).strip():
            yield QUOTED.sub("0", found[0].strip(" "))
