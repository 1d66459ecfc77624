"""Copy number and z-scores together: of some samples, and of a study before and after."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...lazy import cached_property
from ...progress import Progress
from ..qc import FAIL
from .baseline import Baseline
from .bins import GenomeBins
from .calling import CopyNumber, call_copy_number
from .findings import NOTHING, findings
from .panel import Panel
from .regions import Z_LIMIT
from .z_scores import Dosage, Level, dosage_of


@dataclass(frozen=True, eq=False)
class Calls:
    """One domain's samples, at one stage. Without a panel there is no `dosage`."""

    copy_number: CopyNumber
    dosage: Dosage | None = None
    denoised: pd.DataFrame | None = None  # coverage over the controls', without library bias
    fetal_fraction: pd.Series | None = None  # of the pregnancies; NaN where it is unknown

    @classmethod
    def joined(cls, parts: list[Calls], ids: pd.Index) -> Calls:
        """Calls on one grid and with one detection limit, as one, in the order of `ids`."""
        dosages = [part.dosage for part in parts if part.dosage is not None]
        stated = [part.fetal_fraction for part in parts if part.fetal_fraction is not None]
        return cls(
            CopyNumber.joined([part.copy_number for part in parts], ids),
            Dosage.joined(dosages, ids) if dosages else None,
            pd.concat([part.denoised for part in parts]).loc[ids] if dosages else None,
            pd.concat(stated) if stated else None,
        )

    def given(self, qc: pd.DataFrame | None, pregnancies: pd.Series) -> Calls:
        """The same, with no call for the samples that failed QC, and these read as pregnancies."""
        own = self.copy_number
        if qc is not None:
            own = replace(own, failed=own.failed | (qc["status"] == FAIL))
        return replace(self, copy_number=own, fetal_fraction=pregnancies)

    @property
    def z_scores(self) -> dict[Level, pd.DataFrame]:
        if self.dosage is None:
            return {}
        return {"chromosome": self.dosage.at("chromosome"), "arm": self.dosage.at("arm")}

    def beyond_limit(self) -> pd.DataFrame:
        """Where |z| > 3, on the autosomes: X and Y stray in every pregnancy with a boy."""
        scores = self.z_scores.get("chromosome", pd.DataFrame(index=self.copy_number.states.index))
        return scores.drop(columns=["X", "Y"], errors="ignore").abs() > Z_LIMIT

    def has_call(self) -> np.ndarray:
        if self.dosage is None:
            return ~self.copy_number.failed.to_numpy()
        return ~self._findings["finding"].str.startswith("no call").to_numpy(bool)

    def has_finding(self, focal: bool = True) -> np.ndarray:
        """Which samples have something to report, as opposed to nothing or no call. Healthy people
        have `focal` events of their own, so these may be passed over."""
        if self.dosage is None:
            return ~self.copy_number.below_detection.to_numpy() & self.has_call()
        is_named = ~self._findings["finding"].str.startswith((NOTHING, "no call", "focal"))
        has_focal = (self._findings["focal_events"] != "") & ~self.copy_number.failed
        return (is_named | (has_focal & focal)).to_numpy(bool)

    def summary(self) -> pd.DataFrame:
        """One row per sample: its whole result."""
        return self._summary.copy()

    @cached_property
    def _summary(self) -> pd.DataFrame:
        table = self.copy_number.summary()
        if self.dosage is None:
            return table
        beyond = self.beyond_limit()
        names = beyond.columns.to_numpy()
        table["chromosomes_beyond_3"] = [", ".join(names[row]) for row in beyond.to_numpy()]
        words = self._findings
        return (
            words[["finding"]].join([table, words.drop(columns="finding")]).rename_axis("sample_id")
        )

    @cached_property
    def _findings(self) -> pd.DataFrame:
        assert self.dosage is not None
        return findings(self.copy_number, self.dosage, self.fetal_fraction)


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
            found = calls.copy_number
            tumours = (found.tumour_fraction[control] > found.detection_limit).sum()
            flagged = (beyond.any(axis=1).sum(), beyond.mean()) if beyond.size else (np.nan,) * 2
            rows.append((domain, stage, control.sum(), tumours, *flagged))
        columns = ["domain", "stage", "controls", "tumour_calls", "z_calls", "z_rate"]
        return pd.DataFrame(rows, columns=columns)

    def _each(self) -> Iterator[tuple[str, str, Calls]]:
        for domain in self.before:
            for stage, calls in self.stages(domain).items():
                yield domain, stage, calls


def call(
    table: pd.DataFrame, grid: GenomeBins, panel: Panel | None, subclones: bool, progress: Progress
) -> Calls:
    """`table` is prepared coverage, with the columns that `grid` was made from."""
    baseline, ids = panel.baseline if panel else Baseline.flat(grid), table.index
    blocks = list(baseline.blocks(grid.values(table), progress.part(0, 0.2)))
    watched = (block for block, _ in progress.part(0.2, 0.9).each(blocks, "Calling copy number"))
    copy_number = call_copy_number(watched, ids, baseline, panel, subclones)
    if panel is None:
        return Calls(copy_number)
    ratios = np.vstack([block.ratios for block in blocks], dtype=np.float32)
    return Calls(
        copy_number, dosage_of(blocks, ids, panel), pd.DataFrame(ratios, ids, grid.bins.index)
    )
