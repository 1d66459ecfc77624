"""The table of samples: what the files and the sheet say of each, and what the user changed.

A sample is known here by the upload that it came in and its id, since its domain can be edited.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.joining import domain_labels, listed_domains, partial_ids
from ..data.pooling import pooled
from ..data.profiles import Profiles
from ..data.sheet import NO, UNKNOWN, filled_in, is_used, rows_about, standard_name, standardise
from ..errors import InputError, listing
from ..lazy import cached_property

EDITABLE = ("use", "domain", "condition", "donor", "specimen", "sex")
Edits = dict[str, dict[str, dict[str, str]]]  # by upload, then sample id, then column


class Change(NamedTuple):
    """One cell's new value. `use` takes yes or no, as in a sheet."""

    upload: str
    sample: str
    column: str
    value: str


@dataclass(frozen=True, eq=False)
class SampleTable:
    kinds: list[dict[str, Profiles]]  # each kind's records, by upload
    sheet: pd.DataFrame | None
    edits: Edits
    exclude: Sequence[str]  # ids that are left out of every domain
    condition: str | None  # the column that holds the conditions, if it has another name
    splits_sole_table: bool | None = None  # and no table that has another beside it

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Text, indexed by upload and sample id: the editable columns, then the sheet's others."""
        rows = self._unedited.copy()
        rows.update(self._edited_cells)
        return rows

    @property
    def edited_count(self) -> int:
        return len(self._edited_cells)

    @cached_property
    def used(self) -> pd.Series:
        return self.rows["use"] == "yes"

    @cached_property
    def domains(self) -> list[str]:
        """Those in use. They keep the order in which they came, since the first is the default
        reference."""
        came = self._unedited.sort_values("use", ascending=False, kind="stable")["domain"]
        present = set(self.rows["domain"][self.used]) - {""}
        return [name for name in pd.concat([came, self.rows["domain"]]).unique() if name in present]

    @property
    def overruled(self) -> dict[str, str]:
        """The uploads whose samples the sheet gives to one domain of another name, and that."""
        given = self._unedited["domain"].groupby(level="upload", sort=False).unique()
        return {name: own[0] for name, own in given.items() if len(own) == 1 and own[0] != name}

    def labels(self, column: str) -> list[str]:
        """The values that a column holds."""
        return [label for label in self.rows[column].unique() if label]

    def matching(self, domain: str | None = None, search: str = "") -> pd.DataFrame:
        """The rows of a domain that match any of the terms between commas. A term is part of an
        id, or a whole label: `male` must not find `female`."""
        rows = self.rows if domain is None else self.rows[self.rows["domain"] == domain]
        if not (terms := [term for part in search.split(",") if (term := part.strip().casefold())]):
            return rows
        ids = rows.index.get_level_values("sample_id").str.casefold()
        found = [ids.str.contains(term, regex=False) for term in terms]
        found += [rows[column].str.casefold().isin(terms) for column in rows if column != "use"]
        return rows[np.any(found, axis=0)]

    def with_changes(self, changes: Iterable[Change]) -> Edits:
        """The edits after these changes. A cell that is back at its first value is no edit, and
        neither is an empty domain."""
        cells = {
            (upload, sample, column): value
            for upload, rows in self.edits.items()
            for sample, row in rows.items()
            for column, value in row.items()
        }
        unedited = {column: self._unedited[column].to_dict() for column in EDITABLE}
        spelling = {name.casefold(): name for name in self.labels("domain")}
        for upload, sample, column, value in changes:
            first, value = unedited[column][upload, sample], " ".join(value.split())
            if column == "domain":
                value = spelling.get(value.casefold(), value) or first
            elif column == "use":
                value = "no" if value.casefold() in NO else "yes"
            elif value.casefold() in UNKNOWN:
                value = ""
            cells[upload, sample, column] = value
            if value == first:
                del cells[upload, sample, column]
        # Sorted, so that the same edits in another order make the same project.
        edits: Edits = {}
        for (upload, sample, column), value in sorted(cells.items()):
            edits.setdefault(upload, {}).setdefault(sample, {})[column] = value
        return edits

    def as_sheet(self) -> pd.DataFrame:
        """Every sample, used or not, as a sheet that can be loaded again."""
        rows = self.rows.droplevel("upload")
        return rows[[*rows.columns.drop("use"), "use"]]

    def by_domain(self, records: Mapping[str, Profiles]) -> dict[str, Profiles]:
        """The samples of one kind that are in use. `records` is by upload."""
        pieces: dict[str, dict[str, Profiles]] = {domain: {} for domain in self.domains}
        for upload, record in records.items():
            rows = self.rows.loc[upload].reindex(record.table.index)
            domains = rows["domain"].where(rows["use"] == "yes")
            if (lacking := domains == "").any():
                raise InputError(
                    f"No single domain is given for {listing(rows.index[lacking])}. Give each "
                    "its domain, or leave them out.",
                    "List each once in the sheet, with a 'domain', or write DOMAIN=PATH.",
                )
            for domain in domains.dropna().unique():
                chosen = (domains == domain).to_numpy()
                pieces[domain][upload] = record if chosen.all() else record.rows(chosen)
        if not any(pieces.values()):
            raise InputError("Every sample is left out. Use at least one.")
        return {
            domain: pooled(dict(sorted(each.items(), key=lambda item: item[0] != domain)), domain)
            for domain, each in pieces.items()
            if each
        }

    def sheet_for(self, tables: Mapping[str, Profiles]) -> pd.DataFrame | None:
        """The sheet that goes with the result of `by_domain`, with the edits in it."""
        sheet = self._edited_sheet() if self.edited_count else self._listed
        if sheet is None:
            return None
        self._require_same_domains(sheet, tables)
        if self.sheet is not None and len(unsure := self._partial_ids.query("not is_sure")):
            raise InputError(
                f"The sheet's {listing(unsure['listed'].unique())} cannot be matched one to one "
                f"with {listing(unsure['loaded'].unique())}. Write these ids in the sheet in full."
            )
        # A sample that is left out, or is only of another kind, is not "in no table".
        loaded = self.rows.index.get_level_values("sample_id")
        here = np.concatenate([each.table.index for each in tables.values()])
        is_here, is_loaded = sheet.index.isin(here), sheet.index.isin(loaded)
        if is_loaded.any() and not is_here.any():
            return None
        return sheet[is_here | ~is_loaded].drop(columns="use", errors="ignore")

    @staticmethod
    def _require_same_domains(sheet: pd.DataFrame, tables: Mapping[str, Profiles]) -> None:
        """A sheet tells equal ids apart by their domains, which the tables must be named after."""
        if "domain" not in sheet:
            return
        labelled = sheet.assign(label=sheet["domain"])
        for domain, record in tables.items():
            names = rows_about(labelled, domain, record.table.index, list(tables))["label"]
            names = names[names.index.duplicated(keep=False)]
            if names.groupby(level=0).nunique().max() > 1:
                raise InputError(
                    f"The sheet lists {listing(names.index.unique())} under the domains "
                    f"{listing(names.unique())}, but their table is loaded as '{domain}'. Give "
                    "each table the name that the sheet has for its domain."
                )

    def _edited_sheet(self) -> pd.DataFrame:
        """The table's rows, but the sheet's own where it is silent or contradicts itself about a
        sample that was not edited. That way the study still says so."""
        rows, listed = self.rows.drop(columns="use"), self._listed
        if self._condition_column in rows:
            rows[self._condition_column] = rows["condition"]
        empty = [name for name in EDITABLE[2:] if not self.labels(name)]
        rows = rows.drop(columns=[name for name in empty if name not in self._given])
        if listed is None:
            return rows[self.used].droplevel("upload")
        is_edited = rows.index.isin(self._edited_cells.index)
        ids, counts = rows.index.get_level_values("sample_id"), self._joined[1]
        doubtful = ids[(counts > 1) & self.used & ~is_edited]
        settled = rows[self.used & (is_edited | (counts == 1)) & ~ids.isin(doubtful)]
        own = listed[~listed.index.isin(ids) | listed.index.isin(doubtful)]
        return pd.concat([settled.droplevel("upload"), own]).fillna("")

    @cached_property
    def columns(self) -> list[str]:
        """Those that the sheet and the tables themselves have, and those that edits filled."""
        filled = [name for name in EDITABLE[2:] if self.labels(name)]
        return list(dict.fromkeys([*self._given, *filled]))

    @property
    def _given(self) -> list[str]:
        return [str(name) for name in self._joined[0] if name != "domain"]

    @property
    def _condition_column(self) -> str | None:
        return standard_name(self.condition) if self.condition else None

    @cached_property
    def _listed(self) -> pd.DataFrame | None:
        if self.sheet is None:
            return None
        sure = self._partial_ids.query("is_sure")
        return standardise(self.sheet).rename(index=dict(zip(sure["listed"], sure["loaded"])))

    @cached_property
    def _partial_ids(self) -> pd.DataFrame:
        assert self.sheet is not None
        ids = {x for records in self.kinds for each in records.values() for x in each.table.index}
        return partial_ids(standardise(self.sheet).index, ids)

    @cached_property
    def _edited_cells(self) -> pd.DataFrame:
        """Of the loaded samples that have any. The cells that were left alone are missing."""
        index = self._unedited.index
        cells = [self.edits.get(upload, {}).get(sample, {}) for upload, sample in index]
        return pd.DataFrame(cells, index, EDITABLE, str).dropna(how="all")

    @cached_property
    def _unedited(self) -> pd.DataFrame:
        rows = self._joined[0]
        rows = rows.reindex(columns=list(dict.fromkeys([*EDITABLE, *rows]))).astype(str).fillna("")
        if self._condition_column in self._given:
            rows["condition"] = rows[self._condition_column]
        used = is_used(rows) & ~rows.index.get_level_values("sample_id").isin(self.exclude)
        return rows.assign(use=np.where(used, "yes", "no"))

    @cached_property
    def _joined(self) -> tuple[pd.DataFrame, np.ndarray]:
        """What the files say of each sample, and in how many different rows of the sheet."""
        names = ["upload", "sample_id"]
        frames = [pd.DataFrame({"domain": []}, pd.MultiIndex.from_arrays([[], []], names=names))]
        counts = [np.empty(0, int)]
        for records in self.kinds:
            given = self._given_domains(records)
            domains = list({name for each in given.values() for name in each.unique()})
            for upload, record in records.items():
                rows, count = self._described(record, given[upload], domains)
                frames.append(pd.concat({upload: rows}, names=names))
                counts.append(count)
        rows = pd.concat(frames)
        # A label that only one kind's table holds is the sample's in every kind.
        merged = rows.groupby(level=names, sort=False).first()
        return merged, np.concatenate(counts)[~rows.index.duplicated()]

    def _given_domains(self, records: dict[str, Profiles]) -> dict[str, pd.Series]:
        """A table is one domain under its upload's name, unless it has no name or its samples
        have several domains. Once one table is split, the sheet names the others' domains too."""
        labels = {name: domain_labels(each, self._listed) - {""} for name, each in records.items()}
        given = {name: pd.Series(name, each.table.index, str) for name, each in records.items()}
        mixed = {name for name in records if not name or len(labels[name]) > 1}
        if not mixed or (self.splits_sole_table and len(records) > 1):
            return given
        for name, record in records.items():
            if (listed := listed_domains(record, self._listed)) is not None:
                ids = record.table.index
                said = _agreed(rows_about(listed, "", ids, []))["label"].reindex(ids).fillna("")
                is_domain = name not in mixed or name in labels[name]
                given[name] = said.replace("", name) if is_domain else said
        return given

    def _described(
        self, record: Profiles, given: pd.Series, domains: list[str]
    ) -> tuple[pd.DataFrame, np.ndarray]:
        ids = given.index
        about = pd.DataFrame(index=ids[:0])
        if self._listed is not None:
            about = pd.concat(
                rows_about(self._listed, name, ids[given == name], domains)
                for name in given.unique()
            )
        rows = filled_in(_agreed(about).reindex(ids), record.info)
        counts = about.index.value_counts().reindex(ids, fill_value=0).to_numpy()
        return rows.assign(domain=given), counts


def renamed_edits(edits: Edits, old: str, new: str) -> Edits:
    """The edits once an upload and its domain have another name."""

    def cells_of(cells: dict[str, str]) -> dict[str, str]:
        return cells | {"domain": new} if cells.get("domain") == old else cells

    return {
        new if upload == old else upload: {sample: cells_of(each) for sample, each in rows.items()}
        for upload, rows in edits.items()
    }


def _agreed(rows: pd.DataFrame) -> pd.DataFrame:
    """A row per id, with "" where its rows differ."""
    if rows.index.is_unique:
        return rows
    by_id = rows.groupby(level=0, sort=False)
    return by_id.first().where(by_id.nunique() == 1, "")
