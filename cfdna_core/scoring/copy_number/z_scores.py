"""Z-scores per chromosome and arm, for aneuploidies too small or too few for the HMM."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, cast, get_args

import numpy as np
import pandas as pd

from ...errors import InputError
from ..parts import joined
from .baseline import Denoised
from .panel import Panel
from .regions import FEMALE, MALE, Measures, Regions
from .sex import is_male

Level = Literal["chromosome", "arm"]


@dataclass(frozen=True, eq=False)
class Dosage:
    """Samples × regions, chromosomes and then arms, against controls of the sample's own sex."""

    z: pd.DataFrame
    change: pd.DataFrame  # in copies
    unit: pd.DataFrame  # the change that is worth one z
    sex: pd.DataFrame  # is_male; copies of x and y, NaN without such bins; and y's y_error

    def at(self, level: Level) -> pd.DataFrame:
        return self.z.loc[:, self.z.columns.str.endswith(("p", "q")) == (level == "arm")]


def checked_level(name: str) -> Level:
    if name not in get_args(Level):
        raise InputError(f"There is no level '{name}'. Choose 'chromosome' or 'arm'.")
    return cast(Level, name)


def dosage_of(blocks: Iterable[Denoised], ids: pd.Index, panel: Panel) -> Dosage:
    regions, parts, done = Regions(panel.grid), [], 0
    for block in blocks:
        own, done = ids[done : done + len(block.ratios)], done + len(block.ratios)
        parts.append(_scored(regions.measure(block, panel.baseline), own, panel, regions))
    return joined(parts, ids)


def _scored(measures: Measures, ids: pd.Index, panel: Panel, regions: Regions) -> Dosage:
    norms, on_y = panel.norms, regions.chromosome == "Y"
    women, men = norms.centre[FEMALE], norms.centre[MALE]
    per_copy = np.where(on_y, men - women, women / 2)
    copies = (measures.level - np.where(on_y, women, 0)) / per_copy
    x, y = regions.of(copies, "X"), regions.of(copies, "Y")
    sex = is_male(x, y).astype(int)
    change = (measures.level - norms.centre[sex]) / per_copy
    unit = norms.unit(measures, sex) / per_copy
    y_error = np.abs(y) * regions.of(norms.spread[MALE] / per_copy, "Y")
    z_table, change_table, unit_table = (
        pd.DataFrame(cells, ids, regions.names) for cells in (change / unit, change, unit)
    )
    sexes = pd.DataFrame({"is_male": sex == MALE, "x": x, "y": y, "y_error": y_error}, ids)
    return Dosage(z_table, change_table, unit_table, sexes)
