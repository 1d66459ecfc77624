"""The way in for copy number and z-scores: samples and their panel, prepared on one grid."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...data import sheet
from ...data.joining import join_sheet
from ...data.planning import CoverageOptions, plan_preparation
from ...data.profiles import Profiles, TableLike, as_profiles
from ...errors import InputError, counted, listing
from ...progress import SILENT, Progress
from .bins import GenomeBins, require_bins
from .panel import MIN_CONTROLS, Controls, Panel, Scoring

LINKS = ["donor", "specimen"]
OWNERS = {"table": "The table", "normals": "The panel of normals"}


def prepare_scoring(
    table: TableLike,
    normals: TableLike | Panel | None,
    gc: pd.Series | None,
    samples: pd.DataFrame | None,
    progress: Progress = SILENT,
) -> Scoring:
    inputs = {"table": _coverage(table, OWNERS["table"])}
    if normals is not None and not isinstance(normals, Panel):
        inputs["normals"] = _coverage(normals, OWNERS["normals"])
    layouts = {name: _layout_only(profiles) for name, profiles in inputs.items()}
    if isinstance(normals, Panel):
        layouts["normals"] = Profiles(pd.DataFrame(1.0, [0], normals.grid.features.names))
    reference = "normals" if isinstance(normals, Panel) else "table"
    plan = plan_preparation(layouts, reference, "coverage", CoverageOptions(gc=gc))
    prepared = {}
    for name, _ in progress.part(0, 0.5).each(list(inputs), "Preparing the profiles"):
        prepared[name] = plan.prepare(inputs[name], OWNERS[name])

    ids = prepared["table"].index
    if isinstance(normals, Panel):
        values = prepared["table"].reindex(columns=normals.grid.features.names).to_numpy(float)
        return Scoring(ids, values, np.arange(len(ids)), normals.grid, normals)
    grid = GenomeBins(plan.features, plan.build_name)
    values = grid.values(prepared["table"])
    if normals is None:
        return Scoring(ids, values, np.arange(len(ids)), grid, None)
    controls = grid.values(prepared["normals"])
    people = _people(inputs, samples, values, controls)
    if (count := len(np.unique(people[len(ids) :]))) < MIN_CONTROLS:
        raise InputError(
            f"The panel has controls from {counted(count, 'donor')}, and needs {MIN_CONTROLS}. "
            "Add controls."
        )
    panel = Controls(
        Scoring(prepared["normals"].index, controls, people[len(ids) :], grid),
        progress.part(0.5, 1),
    )
    return Scoring(ids, values, people[: len(ids)], grid, panel)


def _coverage(table: TableLike, owner: str) -> Profiles:
    profiles = as_profiles(table, owner)
    require_bins(profiles.features, owner)
    if profiles.kind not in (None, "coverage"):
        raise InputError(f"{owner} holds '{profiles.kind}' profiles. Pass coverage per bin.")
    return profiles


def _layout_only(profiles: Profiles) -> Profiles:
    """The table without its values, so that one sample's gaps do not change another's bins."""
    return profiles.with_table(pd.DataFrame(1.0, [0], profiles.table.columns))


def _people(
    inputs: dict[str, Profiles],
    samples: pd.DataFrame | None,
    values: np.ndarray,
    controls: np.ndarray,
) -> np.ndarray:
    """A code for the table's rows, then the controls', shared by one donor's samples."""
    joined = pd.concat(join_sheet(inputs, None)[0].values())
    ids = joined.index.astype(str)
    twin = ids[len(values) :].get_indexer(ids[: len(values)])
    itself = np.full(len(joined), "", object)
    for row in np.flatnonzero(twin >= 0):
        # Loose enough for a copy that was rounded in a file, and far tighter than any replicate.
        if np.allclose(values[row], controls[twin[row]], rtol=1e-3, atol=1e-4, equal_nan=True):
            itself[[row, len(values) + twin[row]]] = str(row)
    rows = joined.reindex(columns=LINKS, fill_value="").assign(itself=itself)
    if samples is not None:
        # The tables have no domain here, so an id that is listed twice stands for both its donors.
        listed = sheet.standardise(samples)
        if not listed.index.isin(ids).any():
            raise InputError(
                f"No id of the sample sheet is in the tables: it has {listing(listed.index, 2)}, "
                f"and they have {listing(ids, 2)}. Spell the ids alike."
            )
        listed = listed.reindex(columns=LINKS, fill_value="")
        listed = listed[(listed != "").any(axis=1) & listed.index.isin(ids)]
        named = rows.assign(id=ids.where(ids.isin(listed.index), ""))
        rows = pd.concat([named, listed.assign(itself="", id=listed.index)])
    return sheet.related([rows[link].to_numpy(object) for link in rows], len(rows))[: len(ids)]
