"""What a reader may have to ask, and the answers."""

from __future__ import annotations

from dataclasses import dataclass

from ...data.questions import SCALES, Question, question
from ...errors import InputError

SAMPLES_IN_ROWS, FEATURES_IN_ROWS = ORIENTATIONS = ("samples_in_rows", "features_in_rows")
DECIMALS = (".", ",")
LABELS = ("information", "features")
EVERY_COLUMN = "all"  # in place of one column's name: each is a sample
AS_BEFORE = "as in format 2"  # whose projects took a BED's last column, and others' for samples
# The ones to offer. Any other that Python knows works too.
ENCODINGS = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1250", "cp1251", "mac-roman", "cp932", "gb18030"),
)


@dataclass(frozen=True)
class Options:
    """None leaves the matter to the file."""

    orientation: str | None = None
    column: str | None = None
    worksheet: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    scale: str | None = None
    sample_ids: tuple[str, ...] = ()  # a sheet's, which show on which side a table has its samples
    labels: str | None = None

    def __post_init__(self) -> None:
        closed = {
            "orientation": ORIENTATIONS,
            "decimal": DECIMALS,
            "scale": SCALES,
            "labels": LABELS,
        }
        for option, choices in closed.items():
            if (answer := getattr(self, option)) not in (None, *choices):
                raise question(f"There is no {option} '{answer}'.", option, choices)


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
