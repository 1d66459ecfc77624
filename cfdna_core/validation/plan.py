"""What is fixed before a validation is run, and how the run departed from it."""

from __future__ import annotations

import datetime
import hashlib
import json
import os
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

import pandas as pd

from ..data.kinds import KINDS
from ..errors import InputError, listing
from ..io.container import DAMAGE, require_format
from ..io.drafts import replacing
from ..io.readers import InputFile
from ..io.schema import schema_of
from ..numerics.roc import wilson
from .criteria import Limits, checked_limits, default_limits

FORMAT, VERSION = "cfDNA Bridge plan", 1
PARTICULARS = {
    "intended_use": "Intended use",
    "laboratory": "Laboratory",
    "document_number": "Document number",
    "instruments": "Instruments",
    "reagent_lots": "Reagent lots",
    "deviations": "Deviations",
}
PAIRS = 20  # of each call: the defaults' rates of passing were measured with so many
# Without copy number, the call is the cancer score's, which calls 1 healthy person in 20 by design.
# Among 40 it then meets the defaults 19 times in 20, and among 20 only three times in four.
PAIRS_FOR_A_SCORE = 40
REPEATS = 10  # the SD between repeats is then known to within 0.7 and 1.8 times
# The criterion that counts each of the things to run.
COUNTED_BY = {
    "positive pair": "positive_agreement",
    "negative pair": "negative_agreement",
    "control": "specificity",
}
REPEAT = "repeated specimen"
MOST_PLANNED = 10**9  # only so that the search ends


@dataclass(frozen=True)
class ValidationPlan:
    """The intended use, the criteria and the numbers to run, as they stood on a date."""

    date: str
    particulars: dict[str, str]
    limits: dict[str, dict[str, float | None]]  # by kind of profile, the defaults too
    to_run: dict[str, int]

    @property
    def checksum(self) -> str:
        """The SHA-256 of what it says, which its file, its page and the record all give."""
        return hashlib.sha256(json.dumps(asdict(self)).encode()).hexdigest()

    def to_bytes(self) -> bytes:
        header = {"format": FORMAT, "format_version": VERSION, "checksum": self.checksum}
        return json.dumps(header | asdict(self), indent=2).encode()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the plan, for `validate` to take later."""
        with replacing(path) as file:
            file.write(self.to_bytes())


@dataclass(frozen=True)
class Terms:
    """What a lab says about its validation, beside the data."""

    criteria: Limits = field(default_factory=dict)  # they win over the plan's
    plan: ValidationPlan | None = None
    particulars: Mapping[str, str] = field(default_factory=dict)
    left_out: Sequence[str] = ()  # the ids of samples that were loaded, and then not used

    def limits(self, kind: str) -> dict[str, float | None]:
        planned = self.plan.limits.get(kind, {}) if self.plan else {}
        return default_limits(kind) | planned | dict(self.criteria)

    @property
    def stated(self) -> dict[str, str]:
        """The particulars, with the plan's where none is given."""
        planned = self.plan.particulars if self.plan else {}
        return planned | checked_particulars(self.particulars)


def make_plan(
    intended_use: str,
    kind: str | Sequence[str] = "coverage",
    *,
    criteria: Limits | pd.DataFrame | None = None,
    particulars: Mapping[str, str] | None = None,
) -> ValidationPlan:
    """Fix a validation's purpose and criteria before any sample is run.

    Parameters
    ----------
    intended_use : str
    kind : str or list of str
        Of the profiles that will be validated.
    criteria : dict or DataFrame, optional
        The limits that differ from the defaults, by name. None turns a criterion off.
    particulars : dict, optional
        Any of `laboratory`, `document_number`, `instruments` and `reagent_lots`.

    Returns
    -------
    ValidationPlan
        `to_run` has the numbers of pairs, controls and repeats. `plan_html` gives its page.

    Examples
    --------
    >>> cfdna_core.make_plan("Following tumours on the new kit").to_run["positive pair"]
    20
    """
    given = {**(particulars or {}), "intended_use": intended_use, "deviations": ""}
    stated = checked_particulars(given)
    if "intended_use" not in stated:
        raise InputError("A plan needs the intended use. Say what the results will be used for.")
    kinds = [kind] if isinstance(kind, str) else kind
    if not kinds or set(kinds) - set(KINDS):
        raise InputError(f"A plan needs the kind of profile. Choose from {listing(KINDS, 9)}.")
    own = checked_limits({} if criteria is None else criteria)
    limits = {each: default_limits(each) | own for each in kinds}
    least = PAIRS if set(kinds) == {"coverage"} else PAIRS_FOR_A_SCORE
    to_run = {
        unit: _with_one_miss(limits[kinds[0]][name], least) for unit, name in COUNTED_BY.items()
    }
    return ValidationPlan(
        datetime.date.today().isoformat(), stated, limits, to_run | {REPEAT: REPEATS}
    )


def read_plan(file: InputFile) -> ValidationPlan:
    try:
        content = json.loads(file.data)
        require_format(content, file.name, FORMAT, VERSION)
        plan: ValidationPlan = schema_of(ValidationPlan).load(content)
        # One that was edited by hand would not be the one that was signed.
        if content["checksum"] != plan.checksum:
            raise ValueError("The checksum differs.")
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"'{file.name}' was changed, or is not a plan. Choose the plan.json that came with the "
            "page that was signed."
        ) from error
    return plan


def checked_particulars(given: Mapping[str, str]) -> dict[str, str]:
    """Without those that are blank."""
    if unknown := given.keys() - PARTICULARS:
        raise InputError(
            f"There is no particular {listing(unknown)}. Choose from {listing(PARTICULARS, 9)}."
        )
    return {name: text for name in PARTICULARS if (text := str(given.get(name) or "").strip())}


def _with_one_miss(limit: float | None, least: int) -> int:
    """The fewest people among whom one miss still shows this share."""
    if limit is None:
        return least
    counts = range(least, MOST_PLANNED + 1)
    return least + bisect_left(counts, limit, key=lambda n: wilson(n - 1, n)["low"])
