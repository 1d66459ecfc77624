"""A study: prepared tables by domain, joined to their sample sheet."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import limits
from ..errors import InputError, counted, listing
from ..numerics import TINY
from ..numerics.influence import headcount
from ..options import FitOptions
from . import sheet
from .cross_fit import Folds, Rows
from .folds import balanced, by_domain, can_be_dealt, pooled_rows
from .joining import chosen_covariates, has_conditions, in_use, join_sheet, with_conditions
from .planning import Tracks, plan_preparation
from .preparation import Preparation
from .profiles import Profiles, TableLike, require_within_limits

# A profile's weighted sum follows its sex and library bias. The remainder of its logarithm by this
# does not, so the first rows in `content_order` are a fair sample.
ORDER_PERIOD = 0.01

Correct = Callable[[pd.DataFrame, str], pd.DataFrame]  # prepared profiles, their domain
Refit = Callable[["Study"], Correct]


@dataclass(frozen=True, eq=False)
class Study:
    """`tables` are prepared, on `preparation.features`, and may have missing cells.

    `samples[domain]` has a row of text for each row of `tables[domain]`; "" is unknown.
    """

    preparation: Preparation
    tables: dict[str, pd.DataFrame]
    samples: dict[str, pd.DataFrame]
    people: dict[str, np.ndarray]  # a code per sample, shared by one donor's or specimen's samples
    reference: str
    options: FitOptions
    has_conditions: bool = False
    notes: tuple[str, ...] = ()
    inputs: dict[str, Profiles] = field(
        default_factory=dict
    )  # as they came in, before any `subset`
    covariates: tuple[str, ...] = ()  # columns of the sheet whose effect is not the protocol's

    # Screening sets these three, in the study that a fit learns from.
    controls: Rows | None = None  # those of the labelled controls that passed
    apart: dict[str, tuple[str, ...]] = field(default_factory=dict)  # covariates without overlap
    links: dict[str, str] = field(default_factory=dict)  # domain -> the one whose twins correct it

    @property
    def domains(self) -> list[str]:
        return list(self.tables)

    @property
    def sources(self) -> list[str]:
        """The domains other than the reference."""
        return [domain for domain in self.tables if domain != self.reference]

    @property
    def size(self) -> int:
        """How many samples it has."""
        return sum(map(len, self.tables.values()))

    @property
    def control_name(self) -> str:
        """For messages: `'healthy' or 'control'`."""
        return " or ".join(f"'{label}'" for label in self.options.control)

    @property
    def is_gc_corrected(self) -> bool:
        return any(map(self.preparation.corrects_gc, self.inputs.values()))

    def column(self, domain: str, name: str) -> np.ndarray:
        rows = self.samples[domain]
        return rows[name].to_numpy(object) if name in rows else np.full(len(rows), "", object)

    def is_control(self, domain: str) -> np.ndarray:
        return self.is_labelled_control(domain) if self.controls is None else self.controls[domain]

    def is_labelled_control(self, domain: str) -> np.ndarray:
        """Without conditions, everybody counts as a control."""
        if not self.has_conditions:
            return np.ones(len(self.tables[domain]), bool)
        condition = self.samples[domain]["condition"]
        labels = [each.casefold() for each in self.options.control]
        return condition.str.casefold().isin(labels).to_numpy()

    def controls_or_all(self, domain: str) -> np.ndarray:
        controls = self.is_control(domain)
        return controls if controls.any() else ~controls

    def pooled(self, of_domain: Callable[[str], np.ndarray]) -> np.ndarray:
        """A value per sample, one domain after the other, from a method such as `is_case`."""
        return np.concatenate([of_domain(domain) for domain in self.tables])

    def headcount(self, domain: str, rows: np.ndarray | list[int] | slice = slice(None)) -> int:
        """How many different people these rows come from."""
        return headcount(self.people[domain][rows])

    def is_case(self, domain: str) -> np.ndarray:
        """Samples with a known condition that is no control label."""
        return ~self.is_labelled_control(domain) & (self.column(domain, "condition") != "")

    def pairs(self, domain: str, other: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Row positions in `domain` and in the reference, or `other`, that hold one specimen.
        Of several rows of one specimen, the first counts."""
        own, theirs = (
            self.column(name, "specimen").astype(str)
            for name in (domain, self.reference if other is None else other)
        )
        specimens, here, there = np.intersect1d(own, theirs, return_indices=True)
        in_order = [each for each in here.argsort() if specimens[each]]
        return here[in_order], there[in_order]

    def cross_table(self) -> pd.DataFrame:
        """Sample counts by domain and condition."""
        counts = {
            domain: pd.Series(self.column(domain, "condition"))
            .replace("", "unknown")
            .value_counts()
            for domain in self.tables
        }
        return pd.DataFrame(counts).T.fillna(0).astype(int).rename_axis("domain")

    def subset(self, rows: Mapping[str, np.ndarray]) -> Study:
        """These rows, given as masks or as positions, of the domains named in `rows`."""
        controls = self.controls
        return replace(
            self,
            tables={domain: self.tables[domain].iloc[some] for domain, some in rows.items()},
            samples={domain: self.samples[domain].iloc[some] for domain, some in rows.items()},
            people={domain: self.people[domain][some] for domain, some in rows.items()},
            controls=controls and {domain: controls[domain][some] for domain, some in rows.items()},
        )

    def as_given(self, domain: str, rows: np.ndarray) -> Profiles:
        """These rows as they came in."""
        profiles = self.inputs[domain]
        return profiles.rows(profiles.table.index.get_indexer(self.tables[domain].index[rows]))

    def renamed(self, codes: Mapping[str, pd.Series]) -> Study:
        """The same study under other ids. `codes` maps each domain's ids to the new ones. A
        specimen is named after its first sample."""
        samples = {d: rows.rename(index=codes[d]) for d, rows in self.samples.items()}
        names = {"": ""}
        for rows in samples.values():
            if "specimen" in rows:
                rows["specimen"] = list(map(names.setdefault, rows["specimen"], rows.index))
        return replace(
            self,
            tables={d: table.rename(index=codes[d]) for d, table in self.tables.items()},
            samples=samples,
            inputs={d: profiles.renamed(codes[d]) for d, profiles in self.inputs.items()},
            notes=(),
        )

    def with_options(self, **changes: Any) -> Study:
        """For those that play no part in preparing it, such as the seed."""
        return replace(self, options=replace(self.options, **changes))

    def folds(self, count: int, seed: int) -> Folds:
        """Balanced by domain and condition. A donor is never split, and nor is a run, where each
        domain has enough of them."""
        groups = related(self.samples, self.tables, ("specimen", "donor", "run"))
        if not all(can_be_dealt(groups[d][self.controls_or_all(d)], count) for d in self.tables):
            groups = self.people
        strata = [2 * n + self.is_control(domain) for n, domain in enumerate(self.tables)]
        return by_domain(
            balanced(pooled_rows(groups), np.concatenate(strata), count, seed), self.tables
        )


def content_order(values: np.ndarray) -> np.ndarray:
    """An order of prepared profiles that owes nothing to their ids or rows.

    Each has a key of its own, so the order of two owes nothing to a third. Unlike a hash, the key
    hardly moves when a library is scaled or its values are rounded.
    """
    weights = np.random.default_rng(0).normal(size=values.shape[1])
    size = np.log(np.abs(np.nan_to_num(values) @ weights) + TINY)
    return np.argsort(size % ORDER_PERIOD, kind="stable")


def related(
    samples: dict[str, pd.DataFrame],
    tables: dict[str, pd.DataFrame],
    columns: tuple[str, ...] = ("specimen", "donor"),
) -> dict[str, np.ndarray]:
    """A code per sample, shared across domains by samples that any of the columns links."""
    pooled = pd.concat(samples.values()).reindex(columns=columns, fill_value="")
    order = content_order(pooled_rows(tables))
    codes = np.empty(len(pooled), int)
    codes[order] = sheet.related(
        [pooled[name].to_numpy(object)[order] for name in columns], len(order)
    )
    return by_domain(codes, samples)


def unchanged(prepared: pd.DataFrame, domain: str) -> pd.DataFrame:
    """The `Correct` that corrects nothing."""
    return prepared


def make_study(
    tables: Mapping[str, TableLike],
    reference: str | None = None,
    *,
    kind: str | None = None,
    samples: pd.DataFrame | None = None,
    gc: pd.Series | None = None,
    mappability: pd.Series | None = None,
    blacklist: pd.DataFrame | None = None,
    **keywords: Any,
) -> Study:
    """Check, align and prepare the tables, and join them to the sheet.

    Parameters
    ----------
    tables, reference, kind, samples, gc, mappability, blacklist, **keywords
        As for `fit`, but without a method's settings.

    Returns
    -------
    Study
        What `validate_transfer` takes. It holds patient data.

    Examples
    --------
    >>> simulated = cfdna_core.simulate("lengths")
    >>> study = cfdna_core.make_study(simulated.tables, samples=simulated.samples)
    >>> study.reference
    'old'
    """
    options = FitOptions(**keywords)
    if not isinstance(tables, Mapping) or not tables or not all(isinstance(d, str) for d in tables):
        raise InputError("Pass the tables as a dict by domain name: {'old': table, 'new': table}.")
    if len(tables) > limits.MAX_DOMAINS:
        raise InputError(
            f"There are {len(tables):,} domains; the limit is {limits.MAX_DOMAINS}. "
            "Check that the domain column names protocols and not samples."
        )
    is_chosen, reference = (
        reference is not None,
        next(iter(tables)) if reference is None else reference,
    )
    if reference not in tables:
        raise InputError(
            f"The reference '{reference}' is not a domain. Choose from {listing(tables)}."
        )
    inputs, samples = in_use(tables, samples)
    total = sum(len(profiles.table) for profiles in inputs.values())
    require_within_limits(total, len(inputs[reference].features), "The study")
    preparation = plan_preparation(
        inputs, reference, kind, Tracks(gc, mappability, blacklist), options
    )
    joined, notes = join_sheet(inputs, samples, options.pair_by_id)
    joined = with_conditions(joined, options.condition)
    if not options.control and has_conditions(joined):
        raise InputError("No condition marks controls. Name at least one.")
    if preparation.kind.name == "coverage" and not options.pregnancies:
        joined, options = _with_marked_pregnancies(joined, options)
    study = _prepared(preparation, inputs, joined, reference, options)
    notes += _empty_notes(study.tables) + _shared_id_notes(joined, reference)
    notes += preparation.counting_notes(inputs)
    if unknown := set(options.trust).difference(
        *(table.index.astype(str) for table in study.tables.values())
    ):
        raise InputError(
            f"There is no sample {listing(sorted(unknown))} to trust. Check the spelling."
        )
    study = replace(
        study,
        notes=(*_dropped_notes(preparation, inputs), *notes),
        covariates=chosen_covariates(joined, options.covariates),
    )
    has_pairs = (len(study.pairs(domain)[0]) for domain in study.sources)
    if is_chosen or study.is_control(reference).any() or any(has_pairs):
        return study
    return replace(study, reference=max(tables, key=lambda domain: study.is_control(domain).sum()))


def new_samples(
    preparation: Preparation,
    inputs: dict[str, Profiles],
    samples: pd.DataFrame | None,
    reference: str,
    control: tuple[str, ...],
) -> Study:
    """Samples that come after a fit, prepared as its own were. They need not hold the reference."""
    joined, _ = join_sheet(inputs, samples)
    return _prepared(preparation, inputs, joined, reference, FitOptions(control=control))


def _prepared(
    preparation: Preparation,
    inputs: dict[str, Profiles],
    samples: dict[str, pd.DataFrame],
    reference: str,
    options: FitOptions,
) -> Study:
    tables = {d: preparation.prepare(table, f"Domain '{d}'") for d, table in inputs.items()}
    people, labelled = related(samples, tables), has_conditions(samples)
    return Study(preparation, tables, samples, people, reference, options, labelled, inputs=inputs)


def _with_marked_pregnancies(
    samples: dict[str, pd.DataFrame], options: FitOptions
) -> tuple[dict[str, pd.DataFrame], FitOptions]:
    """A sheet that marks most samples as pregnancies sets that option, which the model remembers.
    The unmarked rows then have to say that they are none."""
    marked = {d: rows.index.isin(sheet.pregnancies(rows).index) for d, rows in samples.items()}
    if pooled_rows(marked).mean() <= 0.5:
        return samples, options
    said = {d: samples[d].assign(pregnant=np.where(marked[d], "yes", "no")) for d in samples}
    return said, replace(options, pregnancies=True)


def _empty_notes(prepared: dict[str, pd.DataFrame]) -> list[str]:
    notes = []
    for domain, table in prepared.items():
        if (is_empty := np.isnan(table.to_numpy()).all(axis=1)).all():
            raise InputError(
                f"Every sample of '{domain}' is empty, or almost so: {listing(table.index)}. Check "
                "its files, or the kind."
            )
        if is_empty.any():
            notes.append(f"Empty, or almost so, in '{domain}': {listing(table.index[is_empty])}.")
    return notes


def _shared_id_notes(samples: dict[str, pd.DataFrame], reference: str) -> list[str]:
    """Equal ids are often replicates, and sometimes only numbers that each lab gave."""
    notes = []
    for domain, rows in samples.items():
        shared = rows.index.isin(samples[reference].index) & (rows.get("specimen", "") == "")
        if domain != reference and shared.any():
            notes.append(
                f"'{domain}' and '{reference}' share {counted(shared.sum(), 'id')}, such as "
                f"'{rows.index[shared][0]}'. They are taken for different people unless you pair "
                "samples by id."
            )
    return notes


def _dropped_notes(preparation: Preparation, inputs: dict[str, Profiles]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in preparation.dropped.items():
        by_reason.setdefault(reason, []).append(name)
    notes = [
        f"{counted(len(names), 'feature')} dropped ({reason}): {listing(names, 3)}."
        for reason, names in by_reason.items()
    ]
    if notes and preparation.kind.name == "lengths":
        names = preparation.features.names
        notes.append(f"The lengths that all samples cover are used: {names[0]} to {names[-1]}.")
        for domain, profiles in inputs.items():
            longest = profiles.features.natural_order()[-1]
            if (cut := np.isnan(profiles.values[:, longest])).any():
                notes.append(f"Cut short in '{domain}': {listing(profiles.table.index[cut])}.")
    return notes
