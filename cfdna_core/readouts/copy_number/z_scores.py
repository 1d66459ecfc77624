"""Z-scores per chromosome and arm, for aneuploidies too small or too few for the HMM."""

from __future__ import annotations

from typing import Literal, cast, get_args

import numpy as np
import pandas as pd

from ...data.profiles import TableLike
from ...errors import InputError
from ...progress import SILENT, Progress
from .panel import Panel, Scoring
from .regions import FEMALE, MALE, Z_LIMIT, Measures, Norms, Regions
from .scoring import prepare_scoring

Level = Literal["chromosome", "arm"]


def z_scores(
    table: TableLike,
    normals: TableLike | Panel,
    gc: pd.Series | None = None,
    *,
    samples: pd.DataFrame | None = None,
    level: Level = "chromosome",
) -> pd.DataFrame:
    """Samples × chromosomes ("21") or arms ("8q"). Inputs are as for `copy_number`.

    A healthy sample has |z| > 3 in about 0.27% of regions, whatever the size of the panel. X and
    Y are scored against controls of the sample's own sex, and are NaN where there are too few.
    """
    chosen = checked_level(level)
    return call_z_scores(prepare_scoring(table, normals, gc, samples))[chosen]


def checked_level(name: str) -> Level:
    if name not in get_args(Level):
        raise InputError(f"There is no level '{name}'. Choose 'chromosome' or 'arm'.")
    return cast(Level, name)


def call_z_scores(scoring: Scoring, progress: Progress = SILENT) -> dict[Level, pd.DataFrame]:
    """Both levels."""
    regions = Regions(scoring.grid)
    measures, norms = _compared(scoring, regions, progress)
    z = (measures.level - norms.centre) / norms.unit(measures)
    scores = pd.DataFrame(z, scoring.ids, regions.names)
    return {"chromosome": scores.loc[:, ~regions.is_arm], "arm": scores.loc[:, regions.is_arm]}


def fetal_fraction(
    table: TableLike,
    normals: TableLike | Panel,
    gc: pd.Series | None = None,
    *,
    samples: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """A male fetus's share of the DNA, `from_x` and `from_y`; NaN where none is seen.

    Both need women without a male fetus among the normals. `from_y` also needs men, who show what
    a whole Y looks like. A female fetus leaves no trace in coverage.
    """
    scoring = prepare_scoring(table, normals, gc, samples)
    regions = Regions(scoring.grid)
    if not {"X", "Y"} <= set(regions.names):
        raise InputError("The fetal fraction needs bins on X and on Y. Count both chromosomes.")
    x, y = (list(regions.names).index(name) for name in "XY")
    measures, women = _compared(scoring, regions, SILENT)
    assert scoring.normals is not None
    men = scoring.normals.norms_for(scoring.people, np.full(len(scoring.ids), MALE))
    excess = measures.level - women.centre
    fractions = {
        "from_x": -2 * excess[:, x] / women.centre[:, x],
        "from_y": excess[:, y] / (men.centre - women.centre)[:, y],
    }
    boy = (measures.sex == FEMALE) & (excess > Z_LIMIT * women.unit(measures))[:, y]
    return pd.DataFrame(fractions, scoring.ids).where(pd.Series(boy, scoring.ids), axis=0)


def _compared(scoring: Scoring, regions: Regions, progress: Progress) -> tuple[Measures, Norms]:
    measures = scoring.measures(regions, progress)
    assert scoring.normals is not None
    return measures, scoring.normals.norms_for(scoring.people, measures.sex)
