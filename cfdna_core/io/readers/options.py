"""What a reader may have to ask, and the answers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...errors import InputError, listing

SAMPLES_IN_ROWS, FEATURES_IN_ROWS = ORIENTATIONS = ("samples_in_rows", "features_in_rows")
DECIMALS = (".", ",")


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
                raise Question(f"There is no {option} '{answer}'.", option, choices)


class Question(InputError):
    """A refusal that one of the options would settle."""

    def __init__(self, doubt: str, option: str, choices: Iterable[str]) -> None:
        self.option, self.choices = option, tuple(choices)
        super().__init__(
            f"{doubt} Set {option}= (--{option}) to one of {listing(self.choices, 25)}."
        )


@dataclass(frozen=True)
class UnreadFile:
    """Why a file was not read. Setting `option` to one of `choices` settles it, where given."""

    name: str
    message: str
    option: str | None = None
    choices: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, refusal: InputError) -> UnreadFile:
        if isinstance(refusal, Question):
            return cls(name, str(refusal), refusal.option, refusal.choices)
        return cls(name, str(refusal))
