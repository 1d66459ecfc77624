"""Refusals that the user settles with one choice."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..errors import InputError, listing

LOG2, LINEAR = SCALES = ("log2", "linear")
REMEDIES = {
    "orientation": "Choose the orientation.",
    "column": "Choose the column to read.",
    "worksheet": "Choose the worksheet to read.",
    "decimal": "Choose the decimal mark.",
    "encoding": "Choose the encoding.",
    "scale": "Choose the scale, log2 or linear.",
    "labels": "Choose the labels' meaning: information about the samples, or features.",
    "kind": "Choose the kind.",
    "dates": "Choose the order of the dates.",
}


class Question(InputError):
    """A refusal that is settled by setting `option` to one of `choices`."""

    code = "question"

    def __init__(self, message: str, in_scripts: str, option: str, choices: Iterable[str]) -> None:
        super().__init__(message, in_scripts)
        self.option, self.choices = option, tuple(choices)


def question(doubt: str, option: str, choices: Sequence[str], otherwise: str = "") -> Question:
    """`otherwise` tells a script of a second way to settle it."""
    in_scripts = f"Set {option}= (--{option}) to one of {listing(choices, 25)}. {otherwise}"
    return Question(f"{doubt} {REMEDIES[option]}", in_scripts.strip(), option, choices)
