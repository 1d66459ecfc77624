"""Copy number and z-scores together: of some samples, and of a study before and after."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...progress import Progress
from .calling import CopyNumber, call_copy_number
from .panel import Panel, Scoring
from .regions import Z_LIMIT
from .z_scores import Level, call_z_scores


@dataclass(frozen=True, eq=False)
class Calls:
    """One domain's samples, at one stage. `z_scores` is empty where there is no panel."""

    copy_number: CopyNumber
    z_scores: dict[Level, pd.DataFrame]

    @classmethod
    def joined(cls, parts: list[Calls], ids: pd.Index) -> Calls:
        """Calls on one grid and with one detection limit, as one, in the order of `ids`."""
        z_scores = {
            level: pd.concat([part.z_scores[level] for part in parts]).loc[ids]
            for level in parts[0].z_scores
        }
        return cls(CopyNumber.joined([part.copy_number for part in parts], ids), z_scores)

    def all_z_scores(self) -> pd.DataFrame:
        """Chromosomes, then arms."""
        return pd.concat(self.z_scores.values(), axis=1)

    def beyond_limit(self) -> pd.DataFrame:
        """Where |z| > 3, on the autosomes: X and Y stray in every pregnancy with a boy."""
        scores = self.z_scores.get("chromosome", pd.DataFrame(index=self.copy_number.states.index))
        return scores.drop(columns=["X", "Y"], errors="ignore").abs() > Z_LIMIT

    def has_finding(self) -> np.ndarray:
        """Which samples have a tumour call, or an autosome beyond the limit."""
        has_tumour = ~self.copy_number.below_detection.to_numpy()
        return has_tumour | self.beyond_limit().to_numpy(bool).any(axis=1)

    def summary(self) -> pd.DataFrame:
        table = self.copy_number.summary()
        if self.z_scores:
            beyond = self.beyond_limit()
            names = beyond.columns.to_numpy()
            table["chromosomes_beyond_3"] = [", ".join(names[row]) for row in beyond.to_numpy()]
        return table


@dataclass(frozen=True, eq=False)
class StudyCalls:
    """By domain. Where the correction changed nothing, `after[domain] is before[domain]`."""

    before: dict[str, Calls]
    after: dict[str, Calls]
    is_control: dict[str, np.ndarray]

    @property
    def changed(self) -> list[str]:
        return [domain for domain, calls in self.before.items() if self.after[domain] is not calls]

    def stages(self, domain: str) -> dict[str, Calls]:
        return {"before": self.before[domain], "after": self.after[domain]}

    def false_calls(self) -> pd.DataFrame:
        """Per domain and stage: the controls with a tumour call, those with any autosome beyond
        |z| = 3, and the share of their autosomes beyond it, which is nominally 0.27%."""
        rows = []
        for domain, stage, calls in self._each():
            control = self.is_control[domain]
            beyond = calls.beyond_limit().to_numpy(bool)[control]
            tumours = (~calls.copy_number.below_detection[control]).sum()
            flagged = (beyond.any(axis=1).sum(), beyond.mean()) if beyond.size else (np.nan,) * 2
            rows.append((domain, stage, control.sum(), tumours, *flagged))
        columns = ["domain", "stage", "controls", "tumour_calls", "z_calls", "z_rate"]
        return pd.DataFrame(rows, columns=columns)

    def _each(self) -> Iterator[tuple[str, str, Calls]]:
        for domain in self.before:
            for stage, calls in self.stages(domain).items():
                yield domain, stage, calls


def call(scoring: Scoring, panel: Panel | None, subclones: bool, progress: Progress) -> Calls:
    return Calls(
        call_copy_number(scoring, panel, subclones, progress.part(0, 0.8)),
        call_z_scores(scoring, progress.part(0.8, 1)) if panel else {},
    )
