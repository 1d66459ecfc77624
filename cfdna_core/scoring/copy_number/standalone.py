"""Copy number and z-scores on their own: of a table, against a table of normals."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator
from threading import Event

import numpy as np
import pandas as pd

from ...data import sheet
from ...data.folds import balanced
from ...data.joining import join_sheet
from ...data.planning import CoverageOptions, plan_preparation
from ...data.profiles import Profiles, TableLike, as_profiles
from ...data.screening import EMPTY, sound_controls
from ...errors import InputError, counted, listing
from ...progress import SILENT, Progress, Report
from .bins import GenomeBins, require_bins
from .calling import CopyNumber
from .calls import Calls, call
from .findings import fetal_fractions
from .panel import MIN_CONTROLS, Panel
from .panel_fit import PanelFit
from .z_scores import Dosage, Level, checked_level, dosage_of

LOG = logging.getLogger(__name__)  # unless a program says otherwise, warnings go to stderr
LINKS = ["donor", "specimen"]
OWNERS = {"table": "The table", "normals": "The panel of normals"}
# A small panel can spare only one donor at a time. A larger one loses little with a tenth.
SINGLY_UP_TO, FOLDS = 20, 10

Group = tuple[pd.DataFrame, GenomeBins, Panel | None]


def copy_number(
    table: TableLike,
    normals: TableLike | Panel | None = None,
    gc: pd.Series | None = None,
    *,
    samples: pd.DataFrame | None = None,
    subclones: bool = False,
    trust: Collection[str] = (),
    progress: Report | None = None,
    cancel: Event | None = None,
) -> CopyNumber:
    """Call segments, tumour fraction and ploidy with an HMM, after ichorCNA.

    `table` and `normals` are counts, log2 ratios or prepared coverage; `gc` corrects both now.
    A sample that is among the normals, or whose donor in `samples` is, is scored without that
    donor. `subclones` adds a loss and a gain that only part of the tumour carries. A normal that
    is unlike the others is left out and logged, unless its id is in `trust`.
    """
    job, profiles = Progress(progress, cancel), _coverage(table, OWNERS["table"])
    groups = list(_groups(profiles, normals, gc, samples, trust, job.part(0, 0.4)))
    parts = [
        call(*group, subclones, part) for group, part in job.part(0.4, 1).each(groups, "Calling")
    ]
    job(1, "Calling copy number")
    return Calls.joined(parts, profiles.table.index).copy_number


def z_scores(
    table: TableLike,
    normals: TableLike | Panel,
    gc: pd.Series | None = None,
    *,
    samples: pd.DataFrame | None = None,
    level: Level = "chromosome",
    trust: Collection[str] = (),
) -> pd.DataFrame:
    """Samples × chromosomes ("21") or arms ("8q"). Inputs are as for `copy_number`.

    A healthy sample has |z| > 3 in about 0.27% of regions, whatever the size of the panel. X and
    Y are scored against what is normal for the sample's own sex.
    """
    chosen = checked_level(level)
    return _dosage(table, normals, gc, samples, trust).at(chosen)


def fetal_fraction(
    table: TableLike,
    normals: TableLike | Panel,
    gc: pd.Series | None = None,
    *,
    samples: pd.DataFrame | None = None,
    trust: Collection[str] = (),
) -> pd.DataFrame:
    """A male fetus's share of the DNA, `from_x` and `from_y`; NaN where none is seen.

    `from_y` is only a rough figure unless men or boys among the normals show how well Y maps.
    A female fetus leaves no trace in coverage.
    """
    dosage = _dosage(table, normals, gc, samples, trust)
    if not {"X", "Y"} <= set(dosage.z.columns):
        raise InputError("The fetal fraction needs bins on X and on Y. Count both chromosomes.")
    return fetal_fractions(dosage)


def _dosage(
    table: TableLike,
    normals: TableLike | Panel | None,
    gc: pd.Series | None,
    samples: pd.DataFrame | None,
    trust: Collection[str],
) -> Dosage:
    profiles, parts = _coverage(table, OWNERS["table"]), []
    for rows, grid, panel in _groups(profiles, normals, gc, samples, trust):
        if panel is None:
            raise InputError("Z-scores need a panel. Pass controls as `normals`.")
        parts.append(dosage_of(panel.baseline.blocks(grid.values(rows)), rows.index, panel))
    return Dosage.joined(parts, profiles.table.index)


def _groups(
    profiles: Profiles,
    normals: TableLike | Panel | None,
    gc: pd.Series | None,
    samples: pd.DataFrame | None,
    trust: Collection[str],
    progress: Progress = SILENT,
) -> Iterator[Group]:
    """The prepared samples, by the panel that they are scored against."""
    if isinstance(normals, Panel):
        names = normals.grid.features.names
        layouts = {
            "normals": Profiles(pd.DataFrame(1.0, [0], names)),
            "table": _layout_only(profiles),
        }
        plan = plan_preparation(layouts, "normals", "coverage", CoverageOptions(gc=gc))
        prepared = plan.prepare(profiles, OWNERS["table"]).reindex(columns=names)
        yield prepared, GenomeBins(normals.grid.features, normals.grid.build), normals
        return

    inputs = {"table": profiles}
    if normals is not None:
        inputs["normals"] = _coverage(normals, OWNERS["normals"])
    layouts = {name: _layout_only(each) for name, each in inputs.items()}
    plan = plan_preparation(layouts, "table", "coverage", CoverageOptions(gc=gc))
    grid, prepared = (
        GenomeBins(plan.features, plan.build_name),
        plan.prepare(profiles, OWNERS["table"]),
    )
    if normals is None:
        yield prepared, grid, None
        return

    normal_values = plan.prepare(inputs["normals"], OWNERS["normals"]).to_numpy()
    people, members = np.split(
        _people(inputs, samples, prepared.to_numpy(), normal_values), [len(prepared)]
    )
    ids = inputs["normals"].table.index
    clean, reasons = sound_controls(normal_values, members, ids, plan)
    aside = [row for row, why in reasons.items() if why == EMPTY or str(ids[row]) not in trust]
    for row in aside:
        LOG.warning("The normal '%s' is left out of the panel: %s.", ids[row], reasons[row])
    kept = np.argsort(ids.astype(str).to_numpy(str), kind="stable")
    kept = kept[~np.isin(kept, aside)]
    controls, members = grid.values(pd.DataFrame(clean[kept])), members[kept]
    if (count := len(np.unique(members))) < MIN_CONTROLS:
        raise InputError(
            f"The panel has controls from {counted(count, 'donor')}, and needs {MIN_CONTROLS}. "
            "Add controls."
        )
    folds = balanced(
        members, np.zeros(len(members), int), count if count <= SINGLY_UP_TO else FOLDS, 0
    )
    fit = PanelFit(lambda fold: {"": controls}, {"": members}, {"": folds}, grid, progress)
    fold_of = pd.Series(folds, members).groupby(level=0).first().reindex(people, fill_value=-1)
    for fold in fold_of.unique():
        panels = fit.panels if fold < 0 else fit.without(fold)
        yield prepared[(fold_of == fold).to_numpy()], grid, panels[""]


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
