"""What a reader may have to ask, and the answers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...errors import InputError, listing

SAMPLES_IN_ROWS, FEATURES_IN_ROWS = ORIENTATIONS = ("samples_in_rows", "features_in_rows")
DECIMALS = (".", ",")
REMEDIES = {
    "orientation": "Choose the orientation.",
    "column": "Choose the column to read.",
    "worksheet": "Choose the worksheet to read.",
    "decimal": "Choose the decimal mark.",
}


@dataclass(frozen=True)
class Options:
    """None leaves the matter to the file."""

    orientation: str | None = None
    column: str | None = None
    worksheet: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for option, choices in (("orientation", ORIENTATIONS), ("decimal", DECIMALS)):
            if (answer := getattr(self, option)) not in (None, *choices):
                raise question(f"There is no {option} '{answer}'.", option, choices)


class Question(InputError):
    """A refusal that is settled by setting `option` to one of `choices`."""

    code = "question"

    def __init__(self, message: str, in_scripts: str, option: str, choices: Iterable[str]) -> None:
        super().__init__(message, in_scripts)
        self.option, self.choices = option, tuple(choices)


def question(doubt: str, option: str, choices: Sequence[str]) -> Question:
    in_scripts = f"Set {option}= (--{option}) to one of {listing(choices, 25)}."
    return Question(f"{doubt} {REMEDIES[option]}", in_scripts, option, choices)


@dataclass(frozen=True)
class UnreadFile:
    """Why a file was not read. Setting `option` to one of `choices` settles it, where given.

    `message` and `in_scripts` are those of its `InputError`.
    """

    name: str
    message: str
    option: str | None = None
    choices: tuple[str, ...] = ()
    in_scripts: str = ""

    @classmethod
    def of(cls, name: str, refusal: InputError) -> UnreadFile:
        if isinstance(refusal, Question):
            return cls(name, refusal.message, refusal.option, refusal.choices, refusal.in_scripts)
        return cls(name, refusal.message, in_scripts=refusal.in_scripts)

    def refusal(self) -> InputError:
        if self.option is None:
            return InputError(self.message, self.in_scripts)
        return Question(self.message, self.in_scripts, self.option, self.choices)
