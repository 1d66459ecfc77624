"""Which samples of a domain and of the reference stand for comparable people."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import ConfoundingError, listing
from ..parameters import Parameter
from .study import Study

CONFOUNDED = Parameter(
    "confounded",
    str,
    "stop",
    "What to do with a domain that has neither controls nor replicate pairs: stop, keep it "
    "uncorrected, or override and treat all its samples as comparable with the controls.",
    choices=("stop", "keep", "override"),
)

MIN_PEOPLE = 3  # an offset from fewer is their own profile as much as the protocol's


@dataclass(frozen=True, eq=False)
class Match:
    """The rows of a domain and of the reference that stand for comparable people.

    `source` and `reference` are the controls, or the replicate pairs where controls are scarce.
    `paired_source[i]` and `paired_reference[i]` are the same specimen.
    """

    source: np.ndarray
    reference: np.ndarray
    paired_source: np.ndarray
    paired_reference: np.ndarray


def match_for(study: Study, domain: str, override: bool = False) -> Match:
    """Controls stand for comparable people, unless replicate pairs are more plentiful."""
    own, theirs = (np.flatnonzero(study.is_control(name)) for name in (domain, study.reference))
    pairs = study.pairs(domain)
    if len(pairs[0]) > min(len(own), len(theirs)):
        return Match(*pairs, *pairs)
    if override:
        own, theirs = (
            rows if len(rows) >= MIN_PEOPLE else np.arange(len(study.tables[name]))
            for rows, name in ((own, domain), (theirs, study.reference))
        )
    return Match(own, theirs, *pairs)


def match_size(match: Match) -> int:
    return min(len(match.source), len(match.reference))


def match_people(study: Study, domain: str, match: Match) -> int:
    """As `match_size`, but serial draws of one donor count once."""
    return min(
        study.headcount(domain, match.source), study.headcount(study.reference, match.reference)
    )


def is_overridden(study: Study, domain: str, match: Match) -> bool:
    """Whether people who are neither controls nor replicates stand in for controls."""
    return match_size(match) > match_size(match_for(study, domain))


def find_matches(study: Study, confounded: str) -> tuple[dict[str, Match], dict[str, str]]:
    """The domains that can be corrected, and why each of the others cannot."""
    override = CONFOUNDED.checked(confounded) == "override"
    matches = {domain: match_for(study, domain, override) for domain in study.sources}
    lacking = [domain for domain, match in matches.items() if not match_size(match)]
    if lacking and not study.is_control(study.reference).any():
        raise ConfoundingError(
            f"The reference '{study.reference}' has no samples labelled '{study.control}' and no "
            f"replicate pairs with {listing(lacking)}, so a difference between domains could be "
            "disease as well as protocol. Name the control label, choose another "
            "reference, or override.",
            "Set control=LABEL, reference=DOMAIN or confounded='override'.",
            study.cross_table(),
        )
    if lacking and confounded == "stop":
        raise ConfoundingError(
            f"There are no samples labelled '{study.control}' and no replicate pairs in "
            f"{listing(lacking, 10)}, so a difference from the reference could be disease as well "
            "as protocol. Name the control label, keep those domains uncorrected, or override.",
            "Set control=LABEL, confounded='keep' or confounded='override'.",
            study.cross_table(),
        )
    usable = {domain: match for domain, match in matches.items() if domain not in lacking}
    return usable, dict.fromkeys(lacking, "it has neither controls nor replicate pairs")
