"""Copy number and z-scores on their own: of a table, against a table of normals."""

from __future__ import annotations

import logging
from collections.abc import Collection
from threading import Event

import numpy as np
import pandas as pd

from ..data import sheet
from ..data.cross_fit import CrossFit, Rows
from ..data.folds import dealt
from ..data.joining import join_sheet
from ..data.planning import Tracks, plan_preparation
from ..data.preparation import Preparation
from ..data.profiles import Profiles, TableLike, as_profiles
from ..data.screening import screen
from ..data.study import Study, unchanged
from ..errors import InputError, counted, listing
from ..options import FitOptions
from ..progress import Report, watched
from .copy_number.bins import GenomeBins, require_bins
from .copy_number.calls import CopyNumber
from .copy_number.panel import MIN_CONTROLS
from .copy_number.panel_fit import Panels, fit_panels
from .copy_number.sex import fetal_fractions
from .copy_number.z_scores import Dosage, Level, checked_level
from .parts import joined
from .scores import Scores

LOG = logging.getLogger(__name__)  # unless a program says otherwise, warnings go to stderr
LINKS = ["donor", "specimen"]
OWNERS = {"table": "The table", "normals": "The panel of normals"}
# A small panel can spare only one donor at a time. A larger one loses little with a tenth.
SINGLY_UP_TO, FOLDS = 20, 10


def copy_number(
    table: TableLike,
    normals: TableLike | None = None,
    gc: pd.Series | None = None,
    *,
    samples: pd.DataFrame | None = None,
    subclones: bool = False,
    trust: Collection[str] = (),
    progress: Report | None = None,
    cancel: Event | None = None,
) -> CopyNumber:
    """Call segments, tumour fraction and ploidy.

    Parameters
    ----------
    table, normals : DataFrame or Profiles
        Samples by bins: counts, log2 ratios or prepared coverage. A sample that is among the
        normals, or whose donor in `samples` is, is scored without that donor.
    gc : Series, optional
        GC content by bin. Both tables are then corrected for it.
    samples : DataFrame, optional
        A sheet by id, with `donor` or `specimen`.
    subclones : bool
        Also allow a loss and a gain that only part of the tumour carries.
    trust : list of str
        A normal that is unlike the others is left out and logged, unless its id is here.
    progress, cancel
        As for `fit`.

    Returns
    -------
    CopyNumber
        With `summary()`, `tumour_fraction` and `segments`. No QC is done: that takes a model.

    Examples
    --------
    >>> table = cfdna_core.simulate("coverage", {"lab": cfdna_core.Site(30, 3)}).tables["lab"]
    >>> calls = cfdna_core.copy_number(table[30:], normals=table[:30])
    >>> calls.below_detection.tolist()
    [False, False, False]
    """
    with watched(progress, cancel):
        calls = _scored(table, normals, gc, samples, trust, subclones=subclones).copy_number
    assert calls is not None
    return calls


def z_scores(
    table: TableLike,
    normals: TableLike,
    gc: pd.Series | None = None,
    *,
    samples: pd.DataFrame | None = None,
    level: Level = "chromosome",
    trust: Collection[str] = (),
) -> pd.DataFrame:
    """How far each chromosome or arm lies from the normals'.

    A healthy sample has |z| > 3 in about 0.27% of regions, whatever the size of the panel. X and
    Y are scored against what is normal for the sample's own sex.

    Parameters
    ----------
    table, normals, gc, samples, trust
        As for `copy_number`.
    level : {"chromosome", "arm"}

    Returns
    -------
    DataFrame
        Samples by chromosomes, such as "21", or by arms, such as "8q".

    Examples
    --------
    >>> table = cfdna_core.simulate("coverage", {"lab": cfdna_core.Site(30, 3)}).tables["lab"]
    >>> cfdna_core.z_scores(table[30:], table[:30], level="arm")["8q"].shape
    (3,)
    """
    chosen = checked_level(level)
    return _dosage(_scored(table, normals, gc, samples, trust)).at(chosen)


def fetal_fraction(
    table: TableLike,
    normals: TableLike,
    gc: pd.Series | None = None,
    *,
    samples: pd.DataFrame | None = None,
    trust: Collection[str] = (),
) -> pd.DataFrame:
    """A male fetus's share of the DNA.

    `from_y` is only a rough figure unless men or boys among the normals show how well Y maps.
    A female fetus leaves no trace in coverage.

    Parameters
    ----------
    table, normals, gc, samples, trust
        As for `copy_number`. The bins must include X and Y.

    Returns
    -------
    DataFrame
        A row per sample, with `from_x` and `from_y`; NaN where no male DNA is seen.

    Examples
    --------
    >>> women = cfdna_core.Population(pregnancies=True)
    >>> table = cfdna_core.simulate("coverage", population=women).tables["old"]
    >>> list(cfdna_core.fetal_fraction(table[30:], table[:30]))
    ['from_x', 'from_y']
    """
    scores = _scored(table, normals, gc, samples, trust)
    if not {"X", "Y"} <= set(_dosage(scores).z.columns):
        raise InputError("The fetal fraction needs bins on X and on Y. Count both chromosomes.")
    assert scores.copy_number is not None
    return fetal_fractions(scores.copy_number.sex)


def _dosage(scores: Scores) -> Dosage:
    if (dosage := scores.dosage) is None:
        raise InputError("Z-scores need a panel. Pass controls as `normals`.")
    return dosage


def _scored(
    table: TableLike,
    normals: TableLike | None,
    gc: pd.Series | None,
    samples: pd.DataFrame | None,
    trust: Collection[str],
    subclones: bool = False,
) -> Scores:
    given = {"table": table, "normals": normals}
    inputs = {name: _coverage(x, OWNERS[name]) for name, x in given.items() if x is not None}
    layouts = {name: _layout_only(each) for name, each in inputs.items()}
    plan = plan_preparation(layouts, "table", "coverage", Tracks(gc), FitOptions())
    grid = GenomeBins(plan.features, plan.build_name)
    prepared = plan.readable(plan.prepare(inputs["table"], OWNERS["table"]), inputs["table"])

    def score(panels: Panels, rows: Rows) -> Scores:
        own = prepared[rows[""]]
        return Scores(own.index).with_coverage(own, grid, panels.get(""), subclones)

    if normals is None:
        return score({}, {"": np.ones(len(prepared), bool)})
    controls = plan.prepare(inputs["normals"], OWNERS["normals"])
    people, members = np.split(
        _people(inputs, samples, prepared.to_numpy(), controls.to_numpy()), [len(prepared)]
    )
    controls, members = _sound(controls, members, plan, trust)
    count = len(np.unique(members))
    fold_of = dealt({"": members}, count if count <= SINGLY_UP_TO else FOLDS)
    panels = fit_panels(CrossFit(fold_of, lambda _: unchanged), {"": controls}, {"": members}, grid)
    parts = panels.for_people({"": members}, {"": people}).map(score, "Scoring the samples")
    return joined(parts, prepared.index)


def _sound(
    normals: pd.DataFrame,
    members: np.ndarray,
    plan: Preparation,
    trust: Collection[str],
) -> tuple[pd.DataFrame, np.ndarray]:
    """The normals that pass screening, in an order of their own, and whose they are."""
    options = FitOptions(trust=(trust,) if isinstance(trust, str) else tuple(trust))
    screening = screen(Study(plan, {"": normals}, {"": normals[[]]}, {"": members}, "", options))
    for _, row, _, reason in screening.set_aside:
        LOG.warning("The normal '%s' is left out of the panel: %s.", normals.index[row], reason)
    kept = screening.study.subset({"": screening.study.is_control("")})
    if (count := kept.headcount("")) < MIN_CONTROLS:
        raise InputError(
            f"The panel has controls from {counted(count, 'donor')}, and needs {MIN_CONTROLS}. "
            "Add controls."
        )
    return kept.tables[""], kept.people[""]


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
    labels = pd.concat(join_sheet(inputs, None)[0].values())
    ids = labels.index.astype(str)
    twin = ids[len(values) :].get_indexer(ids[: len(values)])
    itself = np.full(len(labels), "", object)
    for row in np.flatnonzero(twin >= 0):
        # Loose enough for a copy that was rounded in a file, and far tighter than any replicate.
        if np.allclose(values[row], controls[twin[row]], rtol=1e-3, atol=1e-4, equal_nan=True):
            itself[[row, len(values) + twin[row]]] = str(row)
    rows = labels.reindex(columns=LINKS, fill_value="").assign(itself=itself)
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
