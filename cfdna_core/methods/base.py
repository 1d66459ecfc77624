"""What a correction method is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, Literal, NoReturn

import numpy as np

from .. import progress
from ..data.kinds import KINDS
from ..data.matching import Match
from ..data.space import Arrays, Space
from ..errors import InputError, listing
from ..numerics.influence import headcount
from ..options import STUDY_KEYWORDS
from ..parameters import Parameter, Settings
from ..references import Reference

# The keywords of `fit`, with which a method's settings share one namespace.
RESERVED = ("tables", "reference", "method", "progress", "cancel", *STUDY_KEYWORDS)


@dataclass(frozen=True, eq=False)
class DomainProfiles:
    """One domain's profiles: prepared, valid for their kind, with no missing cells."""

    values: np.ndarray
    is_control: np.ndarray  # all true where the sheet has no conditions
    condition: np.ndarray  # text; "" where unknown
    group: np.ndarray  # samples with one code are related, and never split across folds
    covariates: np.ndarray | None = None  # a row per sample; their effect is already taken out


@dataclass(frozen=True, eq=False)
class Training:
    space: Space
    cohorts: dict[str, DomainProfiles]  # every domain, also those that stay uncorrected
    reference: str
    matches: dict[str, Match]  # the domains to correct
    has_conditions: bool = False
    corrections_only: bool = False  # a refit inside a fold: nobody will look at anything else
    seed: int = 0

    def progress(self, fraction: float, message: str) -> None:
        """A long fit calls this often. It raises `Cancelled` if the user has asked to stop."""
        progress.tell(fraction, message)

    def comparable(self, domain: str) -> tuple[np.ndarray, np.ndarray]:
        """The profiles of comparable people in `domain` and in the reference."""
        match = self.matches[domain]
        return self._rows(domain, match.source, match.reference)

    def people(self, domain: str) -> tuple[np.ndarray, np.ndarray]:
        """Whose the comparable profiles are, as codes."""
        match, cohorts = self.matches[domain], self.cohorts
        return cohorts[domain].group[match.source], cohorts[self.reference].group[match.reference]

    def replicates(self, domain: str) -> tuple[np.ndarray, np.ndarray]:
        """The replicate pairs, row by row; possibly none."""
        match = self.matches[domain]
        return self._rows(domain, match.paired_source, match.paired_reference)

    def offset_error(self, domain: str) -> float:
        """The variance of the difference of the comparable means, as a share of one person's. It
        grows where the two differ in a covariate, whose effect is only an estimate."""
        match = self.matches[domain]
        error = sum(1 / headcount(codes) for codes in self.people(domain))
        own, theirs = (self.cohorts[name].covariates for name in (domain, self.reference))
        if own is None or theirs is None or not own.size:
            return error
        own, theirs = own[match.source], theirs[match.reference]
        gap = own.mean(axis=0) - theirs.mean(axis=0)
        within = np.vstack([own - own.mean(axis=0), theirs - theirs.mean(axis=0)])
        return error + float(gap @ np.linalg.pinv(within.T @ within) @ gap)

    def _rows(
        self, domain: str, own: np.ndarray, reference: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.cohorts[domain].values[own], self.cohorts[self.reference].values[reference]


@dataclass(frozen=True, eq=False)
class Fitted:
    """`corrections` and `shared` are saved with the model, so neither may hold a profile."""

    corrections: dict[str, Arrays]  # a domain that is absent here comes back unchanged
    shared: Arrays = field(default_factory=dict)
    diagnostics: dict[str, Any] = field(default_factory=dict)  # never saved
    notes: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # for the verdict: what was left alone, or is uncertain


@dataclass(frozen=True)
class Candidate:
    """A place for the method, at these settings, among those that `auto` tries."""

    place: int  # a later place must clearly beat an earlier one; the built-in ones use 10 to 70
    settings: Settings = field(default_factory=dict)
    label: str = ""  # follows the method's name, as in "with the offset only"
    suits: Callable[[Space], bool] = lambda space: True
    is_safe_untried: bool = False  # may be taken where the cohort is too small to compare


@dataclass(frozen=True)
class Diagnostic:
    """What an entry of `Fitted.diagnostics` means, and how the app and the report show it.

    A `trace` is drawn step by step: an array, or a table of terms for each domain. A `table` is a
    DataFrame, or a number for each domain. With `shown_as=None`, only scripts see it.
    """

    name: str
    title: str
    meaning: str
    shown_as: Literal["trace", "table"] | None = "table"


@dataclass(frozen=True, eq=False)
class Variant:
    """One side of the setting `as_published`, or a method's only form."""

    account: str = ""  # what it does, for a methods section; {name} stands for a setting
    automatic: Settings = field(default_factory=dict)  # what `auto` stands for
    fixed: Settings = field(default_factory=dict)  # what it runs with, in place of the defaults
    unused: tuple[str, ...] = ()  # the other variant's settings
    uses_pairs: bool = True  # or it takes their samples for unrelated ones


def as_published(difference: str) -> Parameter:
    """The setting of a method that has a `published` variant."""
    meaning = f"Run the method as its paper describes it, to follow or cite that. {difference}"
    return Parameter("as_published", bool, False, meaning, advanced=False)


@dataclass(frozen=True)
class Method:
    """A way to correct. `apply` treats each row on its own, and its caller clips and renormalises
    the result. The widgets, `--set`, saving and `compare` follow from this declaration.

    Attributes
    ----------
    title, about_fit, citation
        Its name for people, a sentence on what one fit did, and the work to cite.
    default, published
        Each `Variant`, with its account for a methods section. The second runs under the setting
        `as_published`.
    candidates
        Its places in `auto`; the built-in ones use 10 to 70. Without one, `auto` never tries it.
    diagnostics
        A `Diagnostic` for each entry of `Fitted.diagnostics` to show in the app and the report.
    uses_few_pairs
        It can learn from one or two pairs, and saves nothing of them.
    learns_from_cases
        The settings under which it does, beside their pairs. A study then holds its cases out too.
    is_thread_safe, is_baseline
        Its folds may be fitted at once; it is there for comparison, so the app folds it away.
    """

    name: str
    summary: str
    fit: Callable[[Training, Settings], Fitted]
    apply: Callable[[Arrays, np.ndarray, Space], np.ndarray]
    parameters: tuple[Parameter, ...] = ()
    kinds: tuple[str, ...] = tuple(KINDS)
    min_samples: int = 3  # comparable samples that each domain needs
    corrects: bool = True
    has_signatures: bool = False
    citation: Reference | str = ""
    candidates: tuple[Candidate, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    uses_few_pairs: bool = False
    learns_from_cases: Callable[[Settings], bool] = lambda settings: False
    is_installed: bool = True  # see `needing`
    is_thread_safe: bool = False
    title: str = ""
    is_baseline: bool = False
    about_fit: Callable[[Fitted], str] = lambda fitted: ""
    default: Variant = Variant()
    published: Variant | None = None

    def variant(self, settings: Settings) -> Variant:
        return self.published if self.published and settings.get("as_published") else self.default

    def variant_name(self, settings: Settings) -> str:
        """Such as "ComBat", "DAGIP (as published)" or "DAGIP (adapted)"."""
        title = self.title or self.name
        if self.published is None:
            return title
        return (
            f"{title} ({'adapted' if self.variant(settings) is self.default else 'as published'})"
        )

    def in_effect(self, settings: Settings) -> Settings:
        """The settings that the variant runs with. One that it would pass over is refused."""
        variant, effective = self.variant(settings), {}
        for each in self.parameters:
            value = settings.get(each.name, each.default)
            is_open = each.name not in (*variant.fixed, *variant.unused)
            if not is_open and value not in (each.default, variant.fixed.get(each.name)):
                raise InputError(
                    f"The setting '{each.name}' has no effect on {self.variant_name(settings)}. "
                    f"Leave it at {each.shown_default}, or change 'as_published'."
                )
            if each.name not in variant.unused:
                value = variant.automatic.get(each.name) if value is None else value
                effective[each.name] = variant.fixed.get(each.name, value)
        return effective

    def changed(self, settings: Settings) -> Settings:
        """Those that differ from the defaults."""

        given = ((each, settings.get(each.name, each.default)) for each in self.parameters)
        return {each.name: value for each, value in given if value != each.default}

    def takes_pairs(self, match: Match) -> bool:
        """Whether it learns from this match's pairs, however few they are."""
        return self.uses_few_pairs and len(match.paired_source) > 0

    def __post_init__(self) -> None:
        if taken := [each.name for each in self.parameters if each.name in RESERVED]:
            raise InputError(
                f"The method '{self.name}' has the setting {listing(taken)}, which is already an "
                "option of every fit, and would never reach the method. Rename the setting."
            )


def needing(library: str, method: Method) -> Method:
    """The method, which says what it lacks where `library` is not installed."""
    if find_spec(library) is not None:
        return method
    lack = f"needs the library {library}, which is not installed on this computer"

    def refuse(*_: object) -> NoReturn:
        refusal = InputError(
            f"The method '{method.name}' {lack}. Fit with another method, or work on a computer "
            f"where {library} can be installed."
        )
        refusal.code = "missing_library"
        raise refusal

    summary = f"{method.summary} It {lack}."
    return replace(method, summary=summary, fit=refuse, apply=refuse, is_installed=False)
