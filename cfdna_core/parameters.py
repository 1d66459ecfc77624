"""Hyperparameters, declared once for the widgets, the command, validation and the docs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from .errors import InputError, listing

Settings = dict[str, Any]


@dataclass(frozen=True)
class Parameter:
    """A hyperparameter. A default of None means "chosen from the data", spelled `auto`."""

    name: str
    type: type
    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    advanced: bool = True

    @property
    def allowed(self) -> str:
        if self.type is bool:
            return "true or false"
        if self.choices:
            return "one of " + ", ".join(self.choices)
        number = "a whole number" if self.type is int else "a number"
        automatic = ", or auto" if self.default is None else ""
        return f"{number} from {self.low:g} to {self.high:g}{automatic}"

    @property
    def shown_default(self) -> str:
        return "auto" if self.default is None else str(self.default).lower()

    def checked(self, value: Any) -> Any:
        if self.default is None and value in (None, "auto"):
            return None
        if self.type is bool:
            valid = isinstance(value, bool)
        elif self.choices:
            valid = value in self.choices
        else:
            number = isinstance(value, Integral if self.type is int else Real)
            valid = number and not isinstance(value, bool) and self.low <= value <= self.high
        if not valid:
            raise InputError(f"The setting '{self.name}' is {value!r}. Give {self.allowed}.")
        return self.type(value)


def settings_in_words(settings: Settings) -> str:
    """Such as "factors = 0, rescale = no"."""

    def in_words(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "auto" if value is None else str(value)

    return ", ".join(f"{name.replace('_', ' ')} = {in_words(x)}" for name, x in settings.items())


def resolve(parameters: Sequence[Parameter], given: Mapping[str, Any], owner: str) -> Settings:
    """Check the given values and fill in the defaults."""
    names = [parameter.name for parameter in parameters]
    if unknown := [name for name in given if name not in names]:
        remedy = f"Its settings are {listing(names, 30)}." if names else "It takes none."
        raise InputError(f"'{owner}' has no setting {listing(unknown)}. {remedy}")
    return {p.name: p.checked(given.get(p.name, p.default)) for p in parameters}
