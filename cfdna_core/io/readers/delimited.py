"""From delimited text to cells: the one parser. Arrow splits it, once quotes are out of the way."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from .table import TEXT, Table
from .vocabulary import is_number

SEPARATORS = "\t;,|"  # in order of preference; see `_separator`
# A spreadsheet runs text that starts like this, unless an apostrophe stands before it.
# Text that already has apostrophes there gets one more, so that the step can be undone.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
QUOTED = re.compile(r'"[^"]*"')
ROW = re.compile(rf'(?:[^\n"]+|{QUOTED.pattern}|")++')  # a line, or several within quotes
# Code fences, Excel's hint, and the SAM header that GATK puts over its tables.
NOT_DATA = re.compile(r'^(?:```\w*|"?sep=.?"?|@(?:HD|SQ|RG|PG|CO)\t.*)[ \t]*$', re.M)
# While the text is split, these stand for what quotes protected. No text has a zero byte.
A_SEPARATOR, A_LINE_END, EMPTY = "\0s", "\0n", "\0e"


def split_text(file: str, text: str, separator: str | None = None, first_line: int = 1) -> Table:
    if "`" in text or "sep=" in text[:10] or text.startswith("@"):
        text = NOT_DATA.sub("", text)
    separator = separator or _separator(text)
    text = _unquoted(file, text, separator, first_line)
    lines = pc.split_pattern(pa.array([text], TEXT), "\n").values
    if separator == " ":
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        rows = pc.split_pattern(lines, separator)
    spans = np.ones(len(lines), int)
    if "\0" in text:
        spans += pc.count_substring(lines, A_LINE_END).to_numpy()
        cells = rows.values
        for stand_in, own in ((A_SEPARATOR, separator), (A_LINE_END, "\n"), (EMPTY, "")):
            cells = pc.replace_substring(cells, stand_in, own)
        rows = pa.ListArray.from_arrays(rows.offsets, cells)
    table = Table.of(file, separator, rows, first_line + spans.cumsum() - spans)
    if "'" in text:
        return replace(
            table, texts=pc.replace_substring_regex(table.texts, f"^'({FORMULA})", r"\1")
        )
    return table


def _unquoted(file: str, text: str, separator: str, first_line: int) -> str:
    """A quote counts only where it opens a cell."""

    def content(found: re.Match[str]) -> str:
        if not found[2]:
            line = first_line + text.count("\n", 0, found.start())
            raise InputError(
                f"'{file}', line {line}, opens a quote that is never closed. Remove it."
            )
        cell = found[1].replace('""', '"').replace(separator, A_SEPARATOR)
        return cell.replace("\n", A_LINE_END) or EMPTY * (separator == " ")

    edge = rf"{re.escape(separator)}\n"
    return re.sub(
        rf'"(?:(?<![^{edge}]")|(?<=[{edge}] ")|(?<=[{edge}]  "))((?:[^"]+|"")*+)("?)', content, text
    )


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
