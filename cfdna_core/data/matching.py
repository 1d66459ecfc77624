"""Which samples stand for a domain, and for comparable people in it and in the reference.

A model saves summaries of these sets, and the difference of two summaries describes the people
who are in only one of them. So every set is chosen here, under two rules:

1. Nobody in a set stands out from the rest of it. Among controls, screening sees to that.
2. Whoever is in a set shares her exact memberships with at least two other people.

In full, with the rules that other modules keep:

- One set per domain: centres, spreads, panels, QC and corrections all rest on the same controls. A
  domain with under three is represented by its comparable pairs, or else by everybody.
- Sets differ by nobody, or by three people: where replicate pairs take the controls' place, whoever
  shares her memberships with fewer than two others is in no set. Her paired difference is still
  used, since she cancels out of it.
- No loners: controls are screened. From any other set, a person is left out when her squared
  Mahalanobis distance from the others exceeds 4n² / (n − 5)² times the median, among n people. That
  cuts no set below six people.
- No donor outweighs the rest: a set takes at most three times as many draws of her as of the median
  person.
- No direction is one person's: a direction is dropped when somebody holds over half of its
  variance, and more than chance gives to anyone in 99% of Gaussian groups.
- No signature is one person's: cases count toward signatures only if three or more are not loners.
  A signature that lies within half the distance from someone to her second-nearest neighbour is
  moved off her, outward where it can be.
"""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..errors import ConfoundingError, listing
from ..numerics.influence import MIN_PEOPLE, stands_alone
from ..numerics.robust import at_least_typical
from .covariates import make_up
from .cross_fit import Rows
from .kinds import Kind
from .study import Study

MIN_TO_CHECK = 8  # comparable samples per domain, below which no fold is worth scoring
MOST_DRAWS = 3  # times the median person's: more would use more samples, and weigh one donor more
MOST_MISSING = 0.5  # beyond this, a profile is more filling than measurement


@dataclass(frozen=True, eq=False)
class Match:
    """The rows of a domain and of the reference that stand for comparable people.

    `source` and `reference` are the controls, or the replicate pairs where controls are scarce.
    `paired_source[i]` and `paired_reference[i]` are the same specimen. Pairs may hold people whom
    the other two leave out, so a method may save only what it learns from their differences.
    """

    source: np.ndarray
    reference: np.ndarray
    paired_source: np.ndarray
    paired_reference: np.ndarray


@dataclass(frozen=True, eq=False)
class _Sets:
    summarised: Rows
    pairs: dict[str, tuple[np.ndarray, np.ndarray]]  # where pairs take the controls' place


_SETS: WeakKeyDictionary[Study, _Sets] = WeakKeyDictionary()


def summarised(study: Study, domain: str) -> np.ndarray:
    """A mask of the rows from which every saved summary of the domain must be made: its controls,
    or where they are under three people its comparable pairs, or else everybody."""
    return _sets(study).summarised[domain]


def is_ordinary(values: np.ndarray, people: np.ndarray, kind: Kind) -> np.ndarray:
    """A mask that leaves out mostly missing profiles, one donor's surplus draws, and loners."""
    kept = np.isnan(values).mean(axis=1) < MOST_MISSING
    if not kept.any():
        return kept
    kept[kept.copy()] = ~_is_surplus(people[kept])
    values = values[kept]
    if (gaps := np.isnan(values)).any():
        values = np.where(gaps, np.nansum(values, axis=0) / (~gaps).sum(axis=0).clip(1), values)
    # The root of a share has about the same counting noise in every feature.
    even = np.sqrt(values) if kind.level == "sum" else values / at_least_typical(values.std(axis=0))
    kept[kept.copy()] = ~stands_alone(even, people[kept])
    return kept


def match_for(study: Study, domain: str, override: bool = False) -> Match:
    """Controls stand for comparable people, unless replicate pairs are more plentiful."""
    if domain in study.links:
        return Match(*[np.empty(0, int)] * 4)
    pairs = study.pairs(domain)
    if comparable := _sets(study).pairs.get(domain):
        return Match(*comparable, *pairs)
    own, theirs = (
        np.flatnonzero(summarised(study, name) if override else summarised_controls(study, name))
        for name in (domain, study.reference)
    )
    if domain in study.apart and not override:  # its controls are other people
        own = theirs = np.empty(0, int)
    if min(len(own), len(theirs)) < min(len(pairs[0]), MIN_PEOPLE):
        few = pairs[0][: MIN_PEOPLE - 1], pairs[1][: MIN_PEOPLE - 1]
        return Match(*few, *pairs)  # too few to summarise, so only their differences may be used
    return Match(own, theirs, *pairs)


def match_size(match: Match) -> int:
    return min(len(match.source), len(match.reference))


def match_people(study: Study, domain: str, match: Match) -> int:
    """As `match_size`, but serial draws of one donor count once."""
    return min(
        study.headcount(domain, match.source), study.headcount(study.reference, match.reference)
    )


def links(study: Study) -> dict[str, str]:
    """For each domain that has too little in common with the reference to be checked against it,
    the better placed domain with which it has more replicate pairs than that."""
    sizes = {d: match_people(study, d, match_for(study, d)) for d in study.sources}
    placed, found = [d for d in sizes if sizes[d] >= MIN_TO_CHECK], {}
    for _ in range(len(sizes) - len(placed)):
        waiting = [domain for domain in sizes if domain not in placed]
        pairs = {
            (d, via): study.headcount(d, study.pairs(d, via)[0]) for d in waiting for via in placed
        }
        better = [
            link for link, count in pairs.items() if count >= max(MIN_PEOPLE, sizes[link[0]] + 1)
        ]
        if better:
            domain, via = max(better, key=pairs.__getitem__)
            found[domain] = via
        elif sizes[domain := max(waiting, key=sizes.__getitem__)] < MIN_PEOPLE:
            break
        placed.append(domain)
    return found


def is_overridden(study: Study, domain: str, match: Match) -> bool:
    """Whether people who are neither controls nor replicates stand in for controls."""
    return match_size(match) > match_size(match_for(study, domain))


def overridden_domains(study: Study) -> list[str]:
    sources = study.sources if study.options.overrides else []
    return [d for d in sources if is_overridden(study, d, match_for(study, d, True))]


def find_matches(study: Study) -> tuple[dict[str, Match], dict[str, str]]:
    """The domains that can be corrected, and why each of the others cannot."""
    confounded, override = study.options.confounded, study.options.overrides
    matches = {d: match_for(study, d, override) for d in study.sources if d not in study.links}
    unmatched = [domain for domain, match in matches.items() if not match_size(match)]
    lacking = [domain for domain in unmatched if domain not in study.apart]
    if lacking and not study.is_control(study.reference).any():
        raise ConfoundingError(
            f"The reference '{study.reference}' has no samples labelled {study.control_name} and "
            f"no replicate pairs with {listing(lacking)}, so a difference between domains could "
            "be disease as well as protocol. Name the control label, choose another reference, or "
            "override.",
            "Set control=LABEL, reference=DOMAIN or confounded='override'.",
            study.cross_table(),
        )
    if lacking and confounded == "stop":
        raise ConfoundingError(
            f"There are no samples labelled {study.control_name} and no replicate pairs in "
            f"{listing(lacking, 10)}, so a difference from the reference could be disease as well "
            "as protocol. Name the control label, keep those domains uncorrected, or override.",
            "Set control=LABEL, confounded='keep' or confounded='override'.",
            study.cross_table(),
        )
    reasons = dict.fromkeys(lacking, "it has neither controls nor replicate pairs")
    for domain in (domain for domain in unmatched if domain in study.apart):
        names = " and ".join(f"'{name}'" for name in study.apart[domain])
        if confounded == "stop":
            raise ConfoundingError(
                f"The controls of '{domain}' and '{study.reference}' do not overlap in {names}, "
                "and no replicate pairs link them, so a difference could be the people as well as "
                "the protocol. Add pairs or matching controls, keep that domain uncorrected, or "
                "override.",
                "Set confounded='keep' or confounded='override'.",
                make_up(study, study.apart[domain]),
            )
        reasons[domain] = f"its controls and the reference's do not overlap in {names}"
    return {domain: match for domain, match in matches.items() if domain not in reasons}, reasons


def summarised_controls(study: Study, domain: str) -> np.ndarray:
    return summarised(study, domain) & study.is_control(domain)


def _sets(study: Study) -> _Sets:
    if study not in _SETS:
        _SETS[study] = _choose_sets(study)
    return _SETS[study]


def _choose_sets(study: Study) -> _Sets:
    controls = {domain: study.is_control(domain).copy() for domain in study.tables}
    for domain, rows in controls.items():
        rows[rows.copy()] = ~_is_surplus(study.people[domain][rows])
    pairs = _comparable_pairs(study, controls)
    chosen = {}
    for domain, rows in controls.items():
        paired = _paired_sets(study, domain, pairs)
        if study.headcount(domain, rows) >= MIN_PEOPLE:
            chosen[domain] = rows & ~_is_rare(study.people[domain], [rows, *paired])
        elif paired:
            chosen[domain] = np.any(paired, axis=0)
        else:
            chosen[domain] = _ordinary(study, domain, np.arange(len(rows)))
    return _Sets(chosen, pairs)


def _comparable_pairs(study: Study, controls: Rows) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The pairs of each domain in which they outnumber the controls, even under the two rules."""
    reference = study.reference

    def plentiful(domain: str, rows: np.ndarray) -> bool:
        fewest = (
            0 if domain in study.apart else min(controls[domain].sum(), controls[reference].sum())
        )
        return bool(len(rows) > fewest)

    pairs = {}
    for domain in study.sources:
        own, theirs = study.pairs(domain)
        if plentiful(domain, own):
            kept = _ordinary(study, domain, own)[own] & _ordinary(study, reference, theirs)[theirs]
            pairs[domain] = own[kept], theirs[kept]
    if not pairs:
        return pairs
    saved = {d: rows & (study.headcount(d, rows) >= MIN_PEOPLE) for d, rows in controls.items()}
    while True:  # a pair that leaves changes the memberships on its other side
        pairs = {domain: rows for domain, rows in pairs.items() if plentiful(domain, rows[0])}
        rare = {
            name: _is_rare(study.people[name], [saved[name], *_paired_sets(study, name, pairs)])
            for name in (reference, *pairs)
        }
        leaving = {d: rare[d][own] | rare[reference][theirs] for d, (own, theirs) in pairs.items()}
        if not any(mask.any() for mask in leaving.values()):
            return pairs
        pairs = {d: (own[~leaving[d]], theirs[~leaving[d]]) for d, (own, theirs) in pairs.items()}


def _paired_sets(
    study: Study, domain: str, pairs: dict[str, tuple[np.ndarray, np.ndarray]]
) -> list[np.ndarray]:
    """A mask over the domain's rows for each set of comparable pairs that it takes part in."""
    if domain == study.reference:
        sets = [theirs for _, theirs in pairs.values()]
    else:
        sets = [pairs[domain][0]] if domain in pairs else []
    return [np.isin(np.arange(len(study.tables[domain])), rows) for rows in sets]


def _is_rare(people: np.ndarray, sets: list[np.ndarray]) -> np.ndarray:
    """A mask of the rows whose memberships in `sets` are those of fewer than three people."""
    pattern = np.unique(sets, axis=1, return_inverse=True)[1].ravel()
    patterns_by_person = np.unique([pattern, people], axis=1)[0]
    return np.bincount(patterns_by_person)[pattern] < MIN_PEOPLE


def _is_surplus(people: np.ndarray) -> np.ndarray:
    """A mask of each donor's rows beyond the most that she may give."""
    draws = pd.Series(people).groupby(people)
    return draws.cumcount().to_numpy() + 1 > MOST_DRAWS * draws.size().median()


def _ordinary(study: Study, domain: str, rows: np.ndarray) -> np.ndarray:
    """Those of `rows` that are ordinary among them, as a mask over the domain."""
    table, preparation = study.tables[domain].to_numpy(), study.preparation
    values = table[np.ix_(rows, preparation.anchors)]
    kept = np.zeros(len(table), bool)
    kept[rows] = is_ordinary(values, study.people[domain][rows], preparation.kind)
    return kept
