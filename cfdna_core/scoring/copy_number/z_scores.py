"""Z-scores per chromosome and arm."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, cast, get_args

import pandas as pd

from ...errors import InputError
from ...lazy import cached_property

Level = Literal["chromosome", "arm"]


@dataclass(frozen=True, eq=False)
class Dosage:
    """Samples × regions, chromosomes and then arms, against controls of the sample's own sex."""

    change: pd.DataFrame  # in copies, from the sample's two-copy level
    unit: pd.DataFrame  # the change that is worth one z

    @cached_property
    def z(self) -> pd.DataFrame:
        return self.change / self.unit

    def at(self, level: Level) -> pd.DataFrame:
        return self.z.loc[:, self.change.columns.str.endswith(("p", "q")) == (level == "arm")]


def checked_level(name: str) -> Level:
    if name not in get_args(Level):
        raise InputError(f"There is no level '{name}'. Choose 'chromosome' or 'arm'.")
    return cast(Level, name)


def aneuploidy_score(z_scores: pd.DataFrame) -> pd.Series:
    """The autosomal arms' mean squared z: about 1 when healthy, and rising with the square of a
    tumour's fraction, also under the detection limit."""
    return (z_scores.loc[:, z_scores.columns.str.fullmatch(r"\d+[pq]")] ** 2).mean(axis=1)


def autosomal_chromosomes(z_scores: pd.DataFrame) -> pd.DataFrame:
    return z_scores.loc[:, z_scores.columns.str.isdigit()]
