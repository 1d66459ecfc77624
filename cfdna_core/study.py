"""A study: prepared tables by domain, joined to their sample sheet."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from . import limits, sheet
from .dataset import Profiles, Table, as_profiles, require_within_limits
from .errors import InputError, counted, listing
from .lazy import cached_property
from .planning import CoverageOptions, plan_preparation
from .preparation import Preparation

Rows = dict[str, np.ndarray]  # a boolean mask per domain
Correct = Callable[[pd.DataFrame, str], pd.DataFrame]  # prepared profiles, their domain
Refit = Callable[["Study"], Correct]  # what evaluation and readouts are handed to refit with


@dataclass(frozen=True, eq=False)
class Study:
    """`tables` are prepared, on `preparation.features`, and may have missing cells.

    `samples[domain]` has a row of text for each row of `tables[domain]`; "" is unknown.
    """

    preparation: Preparation
    tables: dict[str, pd.DataFrame]
    samples: dict[str, pd.DataFrame]
    reference: str
    control: str = "control"
    has_conditions: bool = False
    notes: tuple[str, ...] = ()
    inputs: dict[str, Profiles] = field(default_factory=dict)  # as they came in

    @property
    def domains(self) -> list[str]:
        return list(self.tables)

    @property
    def sources(self) -> list[str]:
        """The domains other than the reference."""
        return [domain for domain in self.tables if domain != self.reference]

    def column(self, domain: str, name: str) -> np.ndarray:
        rows = self.samples[domain]
        return rows[name].to_numpy(object) if name in rows else np.full(len(rows), "", object)

    def is_control(self, domain: str) -> np.ndarray:
        """Without conditions, everybody counts as a control."""
        if not self.has_conditions:
            return np.ones(len(self.tables[domain]), bool)
        condition = self.samples[domain]["condition"]
        return (condition.str.casefold() == self.control.strip().casefold()).to_numpy(bool)

    def is_case(self, domain: str) -> np.ndarray:
        """Samples with a known condition other than the control label."""
        return ~self.is_control(domain) & (self.column(domain, "condition") != "")

    def pairs(self, domain: str) -> tuple[np.ndarray, np.ndarray]:
        """Row positions in `domain` and in the reference that hold the same specimen."""
        own, theirs = (
            pd.Series(self.column(name, "specimen")).loc[lambda s: s != ""].drop_duplicates()
            for name in (domain, self.reference)
        )
        found = pd.Index(theirs).get_indexer(own)
        return own.index.to_numpy(int)[found >= 0], theirs.index.to_numpy(int)[found[found >= 0]]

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
        """The masked rows of the domains named in `rows`."""
        return replace(
            self,
            tables={domain: self.tables[domain][mask] for domain, mask in rows.items()},
            samples={domain: self.samples[domain][mask] for domain, mask in rows.items()},
            inputs={},
        )

    @cached_property
    def people(self) -> dict[str, np.ndarray]:
        """A code per sample, shared across domains by samples of one donor or specimen."""
        return self._related("specimen", "donor")

    def folds(self, count: int, seed: int) -> list[Rows]:
        """Held-out masks, balanced by domain and condition. Pairs are never split, and donors
        and runs are kept together where each domain has enough of them."""
        groups = self._related("specimen")
        for links in (("specimen", "donor"), ("specimen", "donor", "run")):
            wider = self._related(*links)
            if all(self._enough(wider[domain], domain, count) for domain in self.tables):
                groups = wider
        strata = [2 * n + self.is_control(domain) for n, domain in enumerate(self.tables)]
        fold = _balanced(np.concatenate(list(groups.values())), np.concatenate(strata), count, seed)
        by_domain = self._by_domain(fold)
        return [{d: by_domain[d] == number for d in self.tables} for number in range(count)]

    def _enough(self, groups: np.ndarray, domain: str, count: int) -> bool:
        controls = self.is_control(domain)
        relevant = groups[controls] if controls.any() else groups
        sizes = np.unique(relevant, return_counts=True)[1]
        return sizes.max() == 1 or (
            len(sizes) >= min(count, 4) and sizes.max() <= len(relevant) / 2
        )

    def _related(self, *columns: str) -> dict[str, np.ndarray]:
        links = [np.concatenate([self.column(d, name) for d in self.tables]) for name in columns]
        return self._by_domain(sheet.related(links, len(links[0])))

    def _by_domain(self, pooled: np.ndarray) -> dict[str, np.ndarray]:
        ends = np.cumsum([len(table) for table in self.tables.values()])
        return dict(zip(self.tables, np.split(pooled, ends[:-1])))


def outside(rows: Rows) -> Rows:
    return {domain: ~mask for domain, mask in rows.items()}


def make_study(
    tables: Mapping[str, Table],
    reference: str | None = None,
    *,
    kind: str | None = None,
    samples: pd.DataFrame | None = None,
    control: str = "control",
    pair_by_id: bool = False,
    coverage: CoverageOptions | None = None,
) -> Study:
    """Check, align and prepare the tables, and join them to the sheet."""
    if not isinstance(tables, Mapping) or not tables or not all(isinstance(d, str) for d in tables):
        raise InputError("Pass the tables as a dict by domain name: {'old': table, 'new': table}.")
    if len(tables) > limits.MAX_DOMAINS:
        raise InputError(
            f"There are {len(tables):,} domains; the limit is {limits.MAX_DOMAINS}. "
            "Check that the domain column names protocols and not samples."
        )
    reference = next(iter(tables)) if reference is None else reference
    if reference not in tables:
        raise InputError(
            f"The reference '{reference}' is not a domain. Choose from {listing(tables)}."
        )
    inputs = {domain: as_profiles(table, f"Domain '{domain}'") for domain, table in tables.items()}
    total = sum(len(profiles.table) for profiles in inputs.values())
    require_within_limits(total, len(inputs[reference].features), "The study")
    preparation = plan_preparation(inputs, reference, kind, coverage or CoverageOptions())
    joined, notes = join_sheet(inputs, samples, pair_by_id)
    return Study(
        preparation=preparation,
        tables={d: preparation.prepare(table, f"Domain '{d}'") for d, table in inputs.items()},
        samples=joined,
        reference=reference,
        control=str(control),
        has_conditions=has_conditions(joined),
        notes=(*_dropped_notes(preparation, inputs), *notes),
        inputs=inputs,
    )


def join_sheet(
    inputs: dict[str, Profiles], samples: pd.DataFrame | None, pair_by_id: bool = False
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Each domain's rows of the sheet, filled in from its own label columns; and the strays."""
    listed = None if samples is None else sheet.standardise(samples)
    joined, notes = {}, []
    for domain, profiles in inputs.items():
        ids = profiles.table.index
        rows = pd.DataFrame(index=ids)
        if listed is not None:
            rows = sheet.rows_for(listed, domain, ids, list(inputs))
            absent = ~ids.astype(str).isin(listed.index) | (rows.isna().any(axis=1).to_numpy())
            if absent.any():
                notes.append(f"In '{domain}' but not in the sample sheet: {listing(ids[absent])}.")
        if profiles.info is not None:
            labels = sheet.standardise(profiles.info).drop(columns="domain", errors="ignore")
            rows = rows.combine_first(labels.set_axis(ids)).reindex(ids)
        joined[domain] = rows
    if listed is not None:
        known = np.concatenate([rows.index.astype(str) for rows in joined.values()])
        strays = listed.index[~listed.index.isin(known)]
        if len(strays) == len(listed):
            raise InputError(
                f"No id of the sample sheet is in the tables: it has {listing(strays, 2)}, and "
                f"they have {listing(known, 2)}. Spell the ids alike, in the column 'sample_id'."
            )
        if len(strays):
            notes.append(f"In the sample sheet but in no table: {listing(strays)}.")
    columns = list(dict.fromkeys(column for rows in joined.values() for column in rows))
    joined = {d: rows.reindex(columns=columns).astype(str).fillna("") for d, rows in joined.items()}
    if pair_by_id:
        for rows in joined.values():
            given = rows.get("specimen", pd.Series("", rows.index))
            rows["specimen"] = given.where(given != "", rows.index.astype(str))
    return joined, notes


def has_conditions(joined: dict[str, pd.DataFrame]) -> bool:
    return any("condition" in rows and (rows["condition"] != "").any() for rows in joined.values())


def domain_labels(profiles: Profiles, samples: pd.DataFrame | None) -> set[str]:
    """The domains that the sheet, or the table itself, gives these samples. An id that is listed
    under several domains says nothing."""
    listed = _listed_domains(profiles, samples)
    if listed is None:
        return set()
    once = listed[~listed.index.duplicated(keep=False)]
    return set(once["label"][once.index.isin(profiles.table.index.astype(str))])


def split_by_domain(table: Table, samples: pd.DataFrame | None = None) -> dict[str, Profiles]:
    """One table per domain, from the `domain` column of the sheet or of the table itself."""
    profiles = as_profiles(table, "The table")
    if (listed := _listed_domains(profiles, samples)) is None:
        raise InputError(
            "One table needs a sample sheet with a 'domain' column. Add that, or give one named "
            "table per domain."
        )
    ids = profiles.table.index
    labels = sheet.rows_for(listed, "", ids, [])["label"].fillna("").to_numpy(object)
    if (labels == "").any():
        raise InputError(
            f"The sample sheet gives no domain for {listing(ids[labels == ''])}. "
            "Add them to the sheet, or leave them out."
        )
    return {domain: profiles.rows(labels == domain) for domain in dict.fromkeys(labels)}


def _listed_domains(profiles: Profiles, samples: pd.DataFrame | None) -> pd.DataFrame | None:
    sheets = (sheet.standardise(rows) for rows in (samples, profiles.info) if rows is not None)
    return next((rows["domain"].to_frame("label") for rows in sheets if "domain" in rows), None)


def _dropped_notes(preparation: Preparation, inputs: dict[str, Profiles]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in preparation.dropped.items():
        by_reason.setdefault(reason, []).append(name)
    notes = [
        f"{counted(len(names), 'feature')} dropped ({reason}): {listing(names, 3)}."
        for reason, names in by_reason.items()
    ]
    if notes and preparation.kind.name == "lengths":
        first, *_, last = preparation.features.names * 2
        notes.append(f"The lengths that all samples cover are used: {first} to {last}.")
        for domain, profiles in inputs.items():
            longest = profiles.features.natural_order()[-1]
            if (cut := np.isnan(profiles.values[:, longest])).any():
                notes.append(f"Cut short in '{domain}': {listing(profiles.table.index[cut])}.")
    return notes


def _balanced(groups: np.ndarray, strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A fold per sample: each group, largest first, joins the fold that most lacks its strata."""
    groups = pd.factorize(groups)[0]
    holds = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(holds, (groups, strata), 1)
    shares = holds / np.maximum(holds.sum(axis=0), 1)
    order = np.random.default_rng(seed).permutation(len(holds))
    filled, fold = np.zeros((count, holds.shape[1])), np.empty(len(holds), int)
    for group in order[np.argsort(-holds.sum(axis=1)[order] // 4, kind="stable")]:
        fold[group] = (filled @ (shares[group] + 1e-6)).argmin()
        filled[fold[group]] += shares[group]
    return fold[groups]
