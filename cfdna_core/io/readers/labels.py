"""Telling a table's features from the labels that describe its samples, on either side."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from ...data import sheet
from ...data.questions import question
from ...errors import InputError, listing
from . import vocabulary
from .options import LABELS, Options
from .sheets import label_values

BROKEN = r"(?i)#.*|n/?a|nan|null|-?inf(inity)?"  # what a spreadsheet's formula leaves of a name


def label_lines(
    names: dict[int, str],
    hold_text: Callable[[list[int]], list[int]],
    place: Callable[[int], str],
    options: Options,
) -> list[int]:
    """Of the named rows or columns, the labels. `hold_text` picks those that are mostly text.

    Among bins, lengths or motifs, any other name is a label, unless it has numbers and stands
    between them. Among free names, only a sheet's names and text are sure to be.
    """
    others = [n for n, name in names.items() if sheet.standard_name(name) not in sheet.COLUMNS]
    if family := vocabulary.family([names[n] for n in others]):
        # With numbers such as -10 among them, the others are not lengths.
        features = [
            n
            for n in others
            if vocabulary.FAMILIES[family].fullmatch(names[n]) or vocabulary.is_number(names[n])
        ]
        odd = sorted(set(others).difference(features))
        among = [n for n in odd if features[0] < n < features[-1] or re.fullmatch(BROKEN, names[n])]
        if misspelt := set(among).difference(hold_text(among)):
            raise InputError(
                f"{place(min(misspelt))}, has '{names[min(misspelt)]}' among {family} such as "
                f"'{names[features[0]]}'. Correct the name, or remove it with its values."
            )
    else:
        features = sorted(set(others).difference(hold_text(others)))
        doubtful = [n for n in features if vocabulary.says(vocabulary.LABEL, names[n])]
        if doubtful and not options.labels:
            doubt = f"has numbers under '{names[doubtful[0]]}', which may describe the samples."
            raise question(f"{place(doubtful[0])}, {doubt}", "labels", LABELS)
        features = [n for n in features if n not in doubtful or options.labels == "features"]
    return sorted(names.keys() - features)


def labelled(labels: dict[str, list[str]], ids: Sequence[str]) -> dict[str, Any]:
    """The `info` and the `notes` of a record, from each label's cells."""
    named = {sheet.standard_name(name): cells for name, cells in labels.items()}
    info = pd.DataFrame({x: label_values(x, cells) for x, cells in named.items()}, ids, dtype=str)
    return (
        {"info": info, "notes": (f"Taken as sample information: {listing(labels)}.",)}
        if labels
        else {}
    )
