"""The options of a fit: one record, which the API, the command, the app and saved files share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields

from .parameters import Parameter

CONTROL = "control"  # the condition that marks controls, unless others are named

PAIR_BY_ID = Parameter("pair_by_id", bool, False, "Equal ids in two domains are replicates.")
PREGNANCIES = Parameter("pregnancies", bool, False, "The samples are from pregnant women.")
CONFOUNDED = Parameter(
    "confounded",
    str,
    "stop",
    "What to do with a domain that has neither comparable controls nor replicate pairs: stop, "
    "keep it uncorrected, or override and treat its samples as comparable with the controls.",
    choices=("stop", "keep", "override"),
)
SEED = Parameter("seed", int, 0, "The same seed gives the same result.", 0, 2**32 - 1)
# The default is the DAGIP paper's.
MIN_MAPPABILITY = Parameter(
    "min_mappability", float, 0.8, "Bins with a lower mappability are dropped.", 0, 1
)
SMOOTH = Parameter("smooth", int, 1, "Average each bin over this many neighbours.", 1, 10_001)
BIN_SIZE = Parameter("bin_size", int, None, "Merge into bins of this many bp.", 1_000, 250_000_000)
PARAMETERS = (PAIR_BY_ID, PREGNANCIES, CONFOUNDED, SEED, MIN_MAPPABILITY, SMOOTH, BIN_SIZE)


@dataclass(frozen=True)
class FitOptions:
    """Each is a keyword of `fit`, which explains them, and a flag of the command."""

    control: tuple[str, ...] = (CONTROL,)
    condition: str | None = None
    covariates: tuple[str, ...] | None = None
    trust: tuple[str, ...] = ()
    pair_by_id: bool = PAIR_BY_ID.default
    pregnancies: bool = PREGNANCIES.default
    confounded: str = CONFOUNDED.default
    seed: int = SEED.default
    min_mappability: float = MIN_MAPPABILITY.default
    smooth: int = SMOOTH.default
    bin_size: int | None = BIN_SIZE.default

    def __post_init__(self) -> None:
        checked = {each.name: each.checked(getattr(self, each.name)) for each in PARAMETERS}
        checked["control"] = _texts(str(label).strip() for label in _texts(self.control))
        checked["trust"] = _texts(self.trust)
        checked["covariates"] = None if self.covariates is None else _texts(self.covariates)
        for name, value in checked.items():
            object.__setattr__(self, name, value)  # how a frozen dataclass sets its own fields

    @property
    def overrides(self) -> bool:
        """Whether anybody may stand in for the controls that a domain lacks."""
        return self.confounded == "override"


OPTIONS = tuple(each.name for each in fields(FitOptions))
# What `fit` hands to `make_study`. A method's settings share their namespace.
STUDY_KEYWORDS = ("kind", "samples", "gc", "mappability", "blacklist", *OPTIONS)


def _texts(given: object) -> tuple[str, ...]:
    """One value or several, as several. Sheets hold text, so the number 0 is "0"."""
    values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(dict.fromkeys(map(str, values)))
