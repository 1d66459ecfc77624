"""The fitted model: prepare, correct, and hand back in the user's own spelling."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from ..dataset import Table, as_profiles
from .corrector import Corrector


@dataclass(frozen=True, eq=False)
class Model:
    corrector: Corrector

    @property
    def diagnostics(self) -> dict:
        return self.corrector.fitted.diagnostics

    def apply(self, table: Table, domain: str) -> pd.DataFrame:
        profiles, preparation = as_profiles(table, "The table"), self.corrector.lens.preparation
        corrected = self.corrector(preparation.prepare(profiles, "The table"), domain)
        return preparation.restore(corrected, profiles, "The table")
