"""Draws with their rows of the sheet, and those of earlier weeks among them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import progress
from ..data import sheet
from ..errors import InputError, listing
from ..scoring.copy_number.panel import Panel
from ..scoring.following.draws import draws_of
from ..scoring.scores import Scores
from .history import ABOUT_A_DRAW, History

if TYPE_CHECKING:
    from .model import Model


def about(rows: pd.DataFrame) -> pd.DataFrame:
    texts = rows.reindex(columns=ABOUT_A_DRAW).astype(str).fillna("")
    return texts.mask(texts.apply(lambda column: column.str.casefold().isin(sheet.UNKNOWN)), "")


def folded_donors(donors: pd.Series) -> pd.Series:
    return donors.str.casefold().str.replace(" ", "")


def are_of(rows: pd.DataFrame, donors: set[str]) -> np.ndarray:
    """A mask of the rows of these donors, whose names are folded."""
    return folded_donors(about(rows)["donor"]).isin(donors).to_numpy()


def with_draws(
    rows: pd.DataFrame, history: History, scores: Scores, domain: str, panel: Panel
) -> pd.DataFrame:
    """One domain's rows of the sheet, each with its date read and with its `draw`."""
    draws = list(draws_of(scores, domain, panel))
    return history.dated(about(rows)).assign(domain=domain, draw=draws)


def earlier_draws(
    model: Model, history: History, scores: Mapping[str, Scores], donors: set[str]
) -> Iterator[pd.DataFrame]:
    """These donors' draws in earlier weeks, from the latest. The sheet's word on a sample stands
    over its week's own, unless the id has been used for several profiles."""
    listed, bins = history.listed, model.known_panel(model.reference).grid.bins.index
    profiles: dict[tuple[str, str], set[int]] = defaultdict(set)  # by domain and id

    def are_new(domain: str, table: pd.DataFrame) -> np.ndarray:
        found = []
        for sample, row in zip(table.index, np.nan_to_num(table[bins].to_numpy(np.float32))):
            found.append(hash(row.tobytes()) not in profiles[domain, sample])
            profiles[domain, sample].add(hash(row.tobytes()))
        return np.array(found)

    for domain, each in scores.items():
        are_new(domain, each.tables["denoised"])
    parts = []
    for week in progress.steps(history.weeks[::-1], "Reading earlier weeks"):
        table = week.rows(model)
        for domain, own in table.groupby(_domains(model, table, listed, week.file.name)):
            parts.append((week.file.name, domain, own[are_new(domain, own)]))

    for name, domain, own in parts:
        said = sheet.rows_for(listed, domain, own.index, model.domains).mask(lambda x: x == "")
        is_reused = np.array([len(profiles[domain, sample]) > 1 for sample in own.index], bool)
        is_open = is_reused & (about(own)["donor"] == "") & are_of(said, donors)
        is_open &= ~own.index.isin(scores[domain].ids if domain in scores else [])
        if is_open.any():
            raise InputError(
                f"Several weeks have a sample {listing(own.index[is_open])}, and '{name}' does not "
                "say whose it is. Leave out the week that the sheet does not mean."
            )
        said.loc[is_reused] = None
        rows = sheet.filled_in(said, own.filter(sheet.COLUMNS)).astype(str).fillna("")
        if (is_wanted := are_of(rows, donors) & sheet.is_used(rows)).any():
            own, rows, panel = own[is_wanted], rows[is_wanted], model.known_panel(domain)
            stated = sheet.stated(rows, model.description.pregnancies)
            # The sheet's order of day and month says nothing about another week's.
            is_own = (about(said)["date"] == "").to_numpy()[is_wanted]
            dating = replace(history, sheet=None) if is_own.all() else history
            yield with_draws(rows, dating, Scores.of_denoised(own, stated, panel), domain, panel)


def _domains(model: Model, table: pd.DataFrame, listed: pd.DataFrame, name: str) -> np.ndarray:
    """Of a week's samples: as its own files say, or else the sheet."""
    domains = table.get("domain")
    if domains is None and len(model.domains) == 1:
        return np.repeat(model.domains, len(table))
    if domains is None:
        said = listed[~listed.index.duplicated(keep=False)].reindex(table.index, columns=["domain"])
        spelling = {domain.casefold(): domain for domain in model.domains}
        domains = said["domain"].astype(str).str.casefold().map(spelling)
    if len(unknown := table.index[~domains.isin(model.domains)]):
        raise InputError(
            f"'{name}' does not say which of the model's protocols measured {listing(unknown)}. "
            "Give the folder with its qc.csv, or list them in the sheet with their 'domain'."
        )
    return domains.to_numpy()
