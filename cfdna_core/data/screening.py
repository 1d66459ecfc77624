"""What a fit may learn from: the study, less the controls, pairs and cells that would mislead it.

Whoever is set aside is still corrected and reported. The rest are put in an order of their own, so
that nothing learned depends on their ids, or on the order in which they came.

Patients are not taken for controls. Coverage looks like a tumour if its arms scatter more than its
own noise and library bias explain: the middle 80% of its genome spans over 11 standard errors of an
arm, where real healthy libraries stay under 10. This needs no healthy majority. Empty bins are
ignored.

Labelled controls who look so are set aside, though two always stay. With nobody labelled, many of
them stop the fit, and pairs do not lift that, since the panel would still learn from them.
Smoothing that adds over 2.5 Mb to a bin turns the check off.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, counted, listing
from ..numerics.robust import at_least_typical, median, median_and_iqr
from . import genome, oddities
from .covariates import apart
from .matching import MOST_MISSING, links
from .preparation import Preparation
from .space import Arrays
from .study import Study, content_order

LEAST_COVERAGE = 0.2  # of the median; under it a bin is mostly gap or repeat
MIN_ARMS = 10  # with fewer, a tumour need not touch any, and the bins are judged alone
BLOCK = 5_000_000  # bp; in finer bins, counting noise hides how rough a library's bias is
# Of unlabelled people. Screening deals with a few; where more show plain tumours, the others are
# patients too, with tumours too faint to set aside.
FEW_TUMOURS, MOST_TUMOURS = 2, 0.2
FAILED, TUMOUR, UNLIKE, MIX_UP, PAIR = "failed", "tumour", "unlike", "mix_up", "pair"
EMPTY = "it is empty, or mostly missing"


class SetAside(NamedTuple):
    domain: str
    row: int  # in the whole study
    code: str
    reason: str


@dataclass(frozen=True, eq=False)
class Screening:
    study: Study  # to learn from
    rows: Arrays  # where each of its samples stands in the whole study
    set_aside: tuple[SetAside, ...]
    wild: tuple[tuple[str, int, str], ...]  # each cell's domain, row and feature

    def table(self, whole: Study) -> pd.DataFrame:
        """A row for each sample or pair that was set aside."""
        rows = [(d, whole.tables[d].index[row], code, why) for d, row, code, why in self.set_aside]
        table = pd.DataFrame(rows, columns=["domain", "sample_id", "code", "reason"])
        return table.set_index(["domain", "sample_id"])

    def remarks(self, whole: Study, most: int = 8) -> list[str]:
        lines = [
            f"'{whole.tables[each.domain].index[each.row]}' in '{each.domain}' was not learned "
            f"from{' as a pair' if each.code == PAIR else ''}: {each.reason}."
            for each in self.set_aside[:most]
        ]
        if len(self.set_aside) > most:
            lines.append(f"{len(self.set_aside) - most:,} more were set aside: see set_aside.csv.")
        if self.wild:
            cells = (f"{whole.tables[d].index[row]}: {name}" for d, row, name in self.wild)
            lines.append(
                f"The fit passed over {counted(len(self.wild), 'value')} far from all others, such "
                f"as {listing(cells, 2)}."
            )
        return lines


def screen(whole: Study) -> Screening:
    order = {domain: content_order(table.to_numpy()) for domain, table in whole.tables.items()}
    study, preparation = whole.subset(order), whole.preparation
    values = {domain: table.to_numpy(copy=True) for domain, table in study.tables.items()}
    wild = {domain: np.zeros(cells.shape, bool) for domain, cells in values.items()}
    codes = {domain: np.full(len(cells), "", object) for domain, cells in values.items()}
    found: dict[tuple[str, int], SetAside] = {}

    def controls_left(domain: str) -> np.ndarray:
        return np.flatnonzero(study.is_control(domain) & (codes[domain] == ""))

    def note(domain: str, row: int, code: str, reason: str) -> None:
        """The first finding stands. Trust outweighs any, but that there is nothing to learn."""
        is_trusted = reason != EMPTY and str(study.tables[domain].index[row]) in study.options.trust
        if not is_trusted and not codes[domain][row]:
            codes[domain][row] = code
            found[domain, row] = SetAside(domain, int(order[domain][row]), code, reason)

    for domain, cells in values.items():
        is_used = study.is_control(domain) | _is_paired(study, domain)
        for row in np.flatnonzero(is_used & is_empty(cells, preparation)).tolist():
            note(domain, row, FAILED, EMPTY)
        rows = controls_left(domain)
        wild[domain][rows] = wild_cells(cells[rows], preparation)
        cells[wild[domain]] = np.nan

    controls = {domain: controls_left(domain) for domain in values}
    for domain, row, other in _mixed_up(values, controls, study):
        note(domain, row, MIX_UP, f"it looks like a sample of '{other}', so it may be mislabelled")
    for domain, cells in values.items():
        rows = controls_left(domain)
        for row, code, reason in odd_controls(cells[rows], study.people[domain][rows], preparation):
            note(domain, rows[row], code, reason)

    # A tumour is still a good measurement, for its pair and for the signatures. These are not.
    is_sound = {domain: ~np.isin(own, (FAILED, MIX_UP)) for domain, own in codes.items()}
    for domain in study.sources:
        own, theirs = study.pairs(domain)
        both = is_sound[domain][own] & is_sound[study.reference][theirs]
        for row, reason in _odd_pairs(values, study, domain, own[both], theirs[both], wild):
            note(domain, row, PAIR, reason)

    set_aside = tuple(found[place] for place in sorted(found))
    names = preparation.features.names
    cells_passed = tuple(
        (domain, int(order[domain][row]), names[column])
        for domain, mask in wild.items()
        for row, column in zip(*np.nonzero(mask))
    )
    # An empty sample teaches nothing, whatever its condition.
    kept = {d: is_sound[d] & ~is_empty(cells, preparation) for d, cells in values.items()}
    learning = _without(study, values, codes).subset(kept)
    learning = replace(learning, apart=apart(learning))
    if len(learning.sources) > 1:
        learning = replace(learning, links=links(learning))
    return Screening(learning, {d: order[d][kept[d]] for d in kept}, set_aside, cells_passed)


def screen_or_refuse(study: Study, domains: Iterable[str]) -> Screening:
    """`screen`, unless nobody is labelled and one of these domains looks like patients."""
    for domain in () if study.has_conditions else domains:
        table = study.tables[domain]
        rows = _tumours(_centred(_even(table.to_numpy(), study.preparation)), study.preparation)
        if study.headcount(domain, rows) > max(FEW_TUMOURS, MOST_TUMOURS * study.headcount(domain)):
            raise InputError(
                "Nobody is labelled, so everybody would be taken for a control. But many samples "
                f"of '{domain}' look like tumours: {listing(table.index[rows], 3)}. Learning from "
                "patients hides their tumours. In the sample sheet or the table of samples, give "
                f"the controls the condition {study.control_name}, and the patients their own. If "
                "they are all controls, label them all so."
            )
    return screen(study)


def is_empty(values: np.ndarray, preparation: Preparation) -> np.ndarray:
    return np.isnan(preparation.on_anchors(values)).mean(axis=1) >= MOST_MISSING


def wild_cells(values: np.ndarray, preparation: Preparation) -> np.ndarray:
    """Among the features that are fitted: X and Y differ between healthy people."""
    kind, cells, wild = (
        preparation.kind,
        preparation.on_anchors(values),
        np.zeros(values.shape, bool),
    )
    if kind.level == "sum":  # rare lengths are a few counts, which only their roots make even
        scales = [np.sqrt(cells)]
    elif kind.level == "median" or kind.link == "identity":
        scales = [cells]
    else:
        scales = [cells, kind.to_free(cells, cells[cells > 0].min(initial=1) / 2)]
    wild[:, : cells.shape[1]] = oddities.wild_cells(*scales)
    return wild


def odd_controls(
    values: np.ndarray, people: np.ndarray, preparation: Preparation
) -> Iterator[tuple[int, str, str]]:
    """The row, code and reason of each of one domain's controls that is unlike the others."""
    if len(values) < oddities.FEWEST:
        return
    even = _centred(_even(values, preparation))
    if preparation.kind.level is None:
        even /= at_least_typical(np.maximum(median_and_iqr(even)[1], even.std(axis=0) / 2))
    odd = np.flatnonzero(oddities.odd_rows(even, people)).tolist()
    if odd and preparation.kind.name == "coverage":
        # A healthy library with a strong GC bias is rough too, so this only says why one is odd.
        noise = oddities.roughness(even)
        for row in (row for row in odd if noise[row] > oddities.ROUGH_RATIO):
            yield row, FAILED, f"it is {noise[row]:.1f} times as noisy as the other controls"
    # Two always stay, so that screening never leaves a fit without controls.
    tumours = _tumours(even, preparation)[: len(values) - 2]
    for row, changes in _gains_and_losses(even, people, preparation, tumours):
        yield row, TUMOUR, f"it has gains or losses, as with a tumour ({changes})"
    reason = "it is far from all the other controls, as after a failure or with a tumour"
    yield from ((row, UNLIKE, reason) for row in odd)


def _tumours(logs: np.ndarray, preparation: Preparation) -> list[int]:
    """The rows that look like tumours whatever the others are, the plainest first."""
    bins = _along_arms(logs, preparation)
    if bins is None:
        return []
    starts = bins.index.get_level_values("start")
    # Smoothing over much of a block takes away the steps by which library bias is known.
    if (preparation.smooth - 1) * np.median(np.diff(starts)) > BLOCK / 2:
        return []
    return oddities.tumours(bins.groupby(["arm", starts // BLOCK]).mean())


def _gains_and_losses(
    logs: np.ndarray, people: np.ndarray, preparation: Preparation, tumours: Sequence[int] = ()
) -> Iterator[tuple[int, str]]:
    """The `tumours`, and the rows whose arms stand out from the rest, with the largest changes."""
    if (bins := _along_arms(logs, preparation)) is None:
        return
    by_arm = bins.groupby("arm", sort=False)
    levels = by_arm.median().T
    levels = levels.sub(levels.median(axis=1), axis=0)
    weighted = levels * np.sqrt(by_arm.size())
    rest = weighted.drop(list(tumours))
    cells = rest.to_numpy()
    is_odd = oddities.odd_rows(cells, people[rest.index]) | oddities.far_cells(cells).any(axis=1)
    for row in (*tumours, *rest.index[is_odd]):
        largest = weighted.iloc[row].abs().nlargest(3).index
        yield row, ", ".join(f"{arm} {np.expm1(levels.at[row, arm]):+.1%}" for arm in largest)


def _along_arms(logs: np.ndarray, preparation: Preparation) -> pd.DataFrame | None:
    """Centred coverage as bins by samples, by `arm` and `start`, given enough arms."""
    bins = preparation.features.bins
    if preparation.kind.name != "coverage" or bins is None:
        return None
    bins = bins.iloc[: logs.shape[1]]
    places = [genome.arms(bins, preparation.build_name).rename("arm"), bins["start"]]
    # An empty bin is zero in everybody, and would pin its arm's median and spread there.
    measured = pd.DataFrame(logs.T, places)[logs.any(axis=0)]
    return measured if len(measured.index.unique("arm")) >= MIN_ARMS else None


def _even(values: np.ndarray, preparation: Preparation) -> np.ndarray:
    """The fitted features, on a scale on which counting noise is about the same in all."""
    cells = preparation.on_anchors(values)
    if preparation.kind.level == "sum":
        return np.sqrt(cells)
    if preparation.kind.level == "median":
        # Nearly empty bins would be all noise.
        return np.log(np.where((cells > 0) & (median(cells) > LEAST_COVERAGE), cells, np.nan))
    return cells


def _centred(even: np.ndarray) -> np.ndarray:
    """About each feature's median, where the gaps lie too."""
    return np.nan_to_num(even - median(even))


def _mixed_up(values: Arrays, controls: Arrays, study: Study) -> Iterator[tuple[str, int, str]]:
    even = {}
    for domain, rows in controls.items():
        if len(rows) >= oddities.FEWEST and study.sources:
            cells = _even(values[domain][rows], study.preparation)
            even[domain] = np.where(np.isnan(cells), np.nan_to_num(median(cells)), cells)
    for source in even.keys() - {study.reference} if study.reference in even else ():
        for domain, other in ((source, study.reference), (study.reference, source)):
            for row in controls[domain][oddities.crossed_rows(even[domain], even[other])]:
                yield domain, row, other


def _odd_pairs(
    values: Arrays,
    study: Study,
    domain: str,
    own: np.ndarray,
    theirs: np.ndarray,
    wild: Arrays,
) -> Iterator[tuple[int, str]]:
    """It also blanks, on both sides, the cells in which a pair of cases has a gap or a typo."""
    if len(own) < oddities.FEWEST:
        return
    reference, preparation = study.reference, study.preparation
    ours, all_theirs = (
        _even(values[domain][own], preparation),
        _even(values[reference], preparation),
    )
    differences = ours - all_theirs[theirs]
    is_case = ~study.is_control(domain)[own, None]
    spoiled = oddities.wild_cells(differences) & is_case
    preparation.on_anchors(wild[domain])[own] |= spoiled
    blank = (spoiled | np.isnan(differences)) & is_case
    for name, rows in ((domain, own), (reference, theirs)):
        fitted = preparation.on_anchors(values[name])
        fitted[rows] = np.where(blank, np.nan, fitted[rows])

    centred = [_centred(ours), _centred(all_theirs)]
    if preparation.kind.level is None:
        centred = [cells / at_least_typical(centred[1].std(axis=0)) for cells in centred]
    twins = oddities.other_twins(centred[0], centred[1], theirs, study.is_control(reference))
    for row, twin in zip(own, twins):
        if twin >= 0 and study.people[reference][twin] != study.people[domain][row]:
            yield row, f"it is much more like another sample of '{reference}' than like its twin"
    differences = np.nan_to_num(np.where(spoiled, np.nan, differences - median(differences)))
    if preparation.kind.level is None:
        differences /= at_least_typical(differences.std(axis=0))
    for row, changes in _gains_and_losses(differences, np.arange(len(own)), preparation):
        yield own[row], f"it differs from its twin by gains or losses ({changes})"
    for row in own[oddities.odd_rows(differences, np.arange(len(own)))]:
        yield row, "it differs from its twin far more than the other pairs do"


def _is_paired(study: Study, domain: str) -> np.ndarray:
    is_paired = np.zeros(len(study.tables[domain]), bool)
    for source in study.sources:
        if domain in (source, study.reference):
            is_paired[study.pairs(source)[domain != source]] = True
    return is_paired


def _without(study: Study, values: Arrays, codes: Arrays) -> Study:
    """The study with these values, in which whoever was found is no control, or has no twin."""
    tables = {
        d: pd.DataFrame(values[d], t.index, t.columns, copy=False) for d, t in study.tables.items()
    }
    controls = {d: study.is_control(d) & np.isin(codes[d], ("", PAIR)) for d in tables}
    samples = {
        d: rows.assign(
            specimen=np.where(np.isin(codes[d], ("", TUMOUR)), study.column(d, "specimen"), "")
        )
        for d, rows in study.samples.items()
    }
    return replace(study, tables=tables, samples=samples, controls=controls)
