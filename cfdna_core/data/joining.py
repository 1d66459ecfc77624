"""Joining a sample sheet to tables, and splitting one table by it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from . import sheet
from .profiles import Profiles, TableLike, as_profiles

COVARIATES = ("age", "sex")
CONDITION_HEADERS = re.compile(
    r"diagnos|disease|phenotype|^(is_?)?(case|cancer|class)$|(cancer|tumou?r|patient)[ _]?type",
    re.I,
)
CONTROL_WORDS = re.compile(
    r"(healthy|control|ctrl|normal|non?[ _-]?cancer|no known|euploid)\b.*", re.I
)


class ConditionQuestion(InputError):
    """Which column of the sheet holds the conditions, if any?"""

    code = "condition"

    def __init__(self, doubt: str, columns: list[str]) -> None:
        super().__init__(
            f"{doubt} Choose the column that holds the conditions, or say that none does.",
            f"Set condition= (--condition) to {listing(columns, 20)}, or to ''.",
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
            absent = ~ids.astype(str).isin(listed.index)
            if absent.any():
                notes.append(f"In '{domain}' but not in the sample sheet: {listing(ids[absent])}.")
            if (elsewhere := rows.isna().any(axis=1).to_numpy() & ~absent).any():
                notes.append(
                    f"In '{domain}', but in the sample sheet only under another domain, so their "
                    f"rows are not used: {listing(ids[elsewhere])}."
                )
        joined[domain] = sheet.filled_in(rows, profiles.info)
    if listed is not None:
        known = np.concatenate([rows.index.astype(str) for rows in joined.values()])
        strays = listed.index[~listed.index.isin(known)]
        if len(strays) == len(listed):
            raise InputError(
                f"No id of the sample sheet is in the tables: it has {listing(strays, 2)}, and "
                f"they have {listing(known, 2)}. Spell the ids alike, or remove the sheet."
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


def partial_ids(listed: pd.Index, loaded: set[str]) -> pd.DataFrame:
    """Where a sheet calls a sample such as `P1/sizes` by only its folder or its file: the `listed`
    id, the `loaded` one, and whether that `is_sure`, since neither has another match."""
    parts = [(x, part) for x in sorted(loaded - set(listed)) for part in x.split("/")]
    links = pd.DataFrame(parts, columns=["loaded", "listed"]).drop_duplicates()
    links = links[links["listed"].isin(set(listed) - loaded)]
    has_rival = links.duplicated("loaded", keep=False) | links.duplicated("listed", keep=False)
    return links.assign(is_sure=~has_rival)


def in_use(
    tables: Mapping[str, TableLike], samples: pd.DataFrame | None
) -> tuple[dict[str, Profiles], pd.DataFrame | None]:
    """The checked tables and the sheet, without the samples that the sheet's `use` leaves out."""
    inputs = {domain: as_profiles(table, f"Domain '{domain}'") for domain, table in tables.items()}
    if samples is None or "use" not in (listed := sheet.standardise(samples)):
        return inputs, samples
    kept = {}
    for domain, profiles in inputs.items():
        used = sheet.is_used(sheet.rows_for(listed, domain, profiles.table.index, list(inputs)))
        if not used.any():
            raise InputError(f"The sheet leaves out every sample of '{domain}'. Remove that table.")
        kept[domain] = profiles if used.all() else profiles.rows(used)
    listed = listed[sheet.is_used(listed)].drop(columns="use")
    return kept, listed if len(listed) else None


def has_conditions(joined: dict[str, pd.DataFrame]) -> bool:
    return any("condition" in rows and (rows["condition"] != "").any() for rows in joined.values())


def chosen_covariates(
    samples: dict[str, pd.DataFrame], asked: Sequence[str] | None
) -> tuple[str, ...]:
    """Age and sex where the sheet has them, and those asked for. An empty list asks for none."""
    columns = {str(name).casefold(): name for name in next(iter(samples.values()))}
    names = COVARIATES if asked is None else asked
    keys = [sheet.standard_name(name).casefold() for name in names]
    if unknown := [name for name, key in zip(names, keys) if key not in (*columns, *COVARIATES)]:
        raise InputError(
            f"The sample sheet has no column {listing(unknown)} to use as a covariate. Choose "
            f"from {listing(columns.values(), 20) or 'a sheet that has it'}."
        )
    return tuple(
        columns[key]
        for key in dict.fromkeys([*COVARIATES, *keys] if keys else [])
        if key in columns
    )


def with_conditions(joined: dict[str, pd.DataFrame], column: str | None) -> dict[str, pd.DataFrame]:
    """The sheets with `column` as their conditions. "" says that they have none. With None, a
    column that looks like conditions under another header is asked about."""
    pooled = pd.concat(joined.values())
    if column:
        if (name := sheet.standard_name(column)) not in pooled:
            raise ConditionQuestion(f"The sample sheet has no column '{column}'.", list(pooled))
        return {domain: rows.assign(condition=rows[name]) for domain, rows in joined.items()}
    if column is None and not has_conditions(joined):
        for name, texts in pooled.items():
            labels = pd.Series(texts[texts != ""].unique(), dtype=str)
            is_control = labels.str.fullmatch(CONTROL_WORDS)
            if len(labels) > 1 and (is_control.any() or CONDITION_HEADERS.search(str(name))):
                raise ConditionQuestion(
                    f"The sheet has no 'condition', but '{name}' holds {listing(labels, 3)}. "
                    "If those are diagnoses, the disease would be learned as protocol.",
                    [name],
                )
    return joined


def domain_labels(profiles: Profiles, samples: pd.DataFrame | None) -> set[str]:
    """The domains that the sheet, or the table itself, gives these samples. An id that is listed
    under several domains says nothing."""
    listed = listed_domains(profiles, samples)
    if listed is None:
        return set()
    once = listed[~listed.index.duplicated(keep=False)]
    return set(once["label"][once.index.isin(profiles.table.index.astype(str))])


def split_by_domain(table: TableLike, samples: pd.DataFrame | None = None) -> dict[str, Profiles]:
    """Split one table by the `domain` column of the sheet, or of the table itself.

    Parameters
    ----------
    table : DataFrame or Profiles
    samples : DataFrame, optional
        The sheet, indexed by id.

    Returns
    -------
    dict of Profiles
        By domain, as `fit` takes them.

    Examples
    --------
    >>> simulated = cfdna_core.simulate("positive")
    >>> list(cfdna_core.split_by_domain(pd.concat(simulated.tables.values()), simulated.samples))
    ['old', 'new']
    """
    profiles = as_profiles(table, "The table")
    if (listed := listed_domains(profiles, samples)) is None:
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


def listed_domains(profiles: Profiles, samples: pd.DataFrame | None) -> pd.DataFrame | None:
    """The `domain` column of the sheet, or else of the table itself, under the name `label`."""
    sheets = (sheet.standardise(rows) for rows in (samples, profiles.info) if rows is not None)
    return next((rows["domain"].to_frame("label") for rows in sheets if "domain" in rows), None)
