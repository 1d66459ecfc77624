"""The one record of samples' results: in a study or a week, before or after correction."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ..lazy import cached_property
from .copy_number.baseline import Baseline
from .copy_number.bins import GenomeBins
from .copy_number.calling import CopyNumber, call_copy_number
from .copy_number.findings import NOTHING, autosomal_chromosomes, findings
from .copy_number.panel import Panel
from .copy_number.regions import Z_LIMIT
from .copy_number.z_scores import Dosage, dosage_of
from .qc import FAIL

Tables = dict[str, pd.DataFrame]
Only = Literal["qc", "z_scores"]  # what can be asked for alone, to save time


@dataclass(frozen=True, eq=False)
class Scores:
    """All that a model says about some samples of one domain. What it cannot give is None."""

    ids: pd.Index
    # Puts a table of the model's features into the order and spelling of the one that came in.
    as_given: Callable[[pd.DataFrame], pd.DataFrame] = lambda table: table
    model: str = ""  # the start of its checksum, if it was saved
    corrected: pd.DataFrame | None = None  # on the model's features
    qc: pd.DataFrame | None = None
    weights: pd.DataFrame | None = None  # of the signatures, with the cancer score
    feature_z: pd.DataFrame | None = None  # on the model's features, for kinds without copy number

    copy_number: CopyNumber | None = None
    dosage: Dosage | None = None  # z-scores by chromosome and arm; these two take a panel
    denoised: pd.DataFrame | None = None  # coverage over the controls', without library bias
    fetal_fraction: pd.Series | None = None  # of the pregnancies, as stated; NaN where it is not

    before: Scores | None = None  # the same samples uncorrected, against the reference's controls

    @property
    def stages(self) -> dict[str, Scores]:
        """`before` and `after`, or `only` where there is no correction to compare with."""
        return {"before": self.before, "after": self} if self.before else {"only": self}

    @cached_property
    def z_scores(self) -> pd.DataFrame | None:
        """For coverage by chromosome and arm, and otherwise by feature, as those came in."""
        if self.feature_z is not None:
            return self.as_given(self.feature_z)
        return self.dosage.z if self.dosage else None

    @cached_property
    def tables(self) -> Tables:
        """Tables indexed by sample id, by the name of their file."""
        tables = {"z_scores": self.z_scores, "weights": self.weights}
        if self.copy_number:
            tables["copy_number"] = self.summary
            tables["segments"] = self.copy_number.segments.set_index("sample_id")
            tables["focal_events"] = self.copy_number.focal.drop(columns="first_bin")
            tables["denoised"] = self.denoised
        beside = {name: self.with_qc(table) for name, table in tables.items() if table is not None}
        if self.qc is None:
            return beside
        return {"qc": self.qc.assign(**self._source).rename_axis("sample_id")} | beside

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per sample: its whole result."""
        if self.copy_number is None:
            return self._summary_of_features()
        table = self.copy_number.summary()
        if self.dosage is None:
            return table
        beyond = self.beyond_limit
        names = beyond.columns.to_numpy()
        table["chromosomes_beyond_3"] = [", ".join(names[row]) for row in beyond.to_numpy()]
        words = findings(self.copy_number, self.dosage, self.fetal_fraction)
        table = words[["finding"]].join([table, words.drop(columns="finding")])
        return table.rename_axis("sample_id")

    @property
    def comparable_z(self) -> pd.DataFrame | None:
        """By feature, or by autosome: X and Y stray in every pregnancy with a boy."""
        return autosomal_chromosomes(self.dosage.z) if self.dosage else self.feature_z

    @property
    def beyond_limit(self) -> pd.DataFrame:
        """Where those pass the limit. Without z-scores, it has no columns."""
        z_scores = self.comparable_z
        return pd.DataFrame(index=self.ids) if z_scores is None else z_scores.abs() > Z_LIMIT

    def has_call(self) -> pd.Series:
        assert self.copy_number is not None
        if self.dosage is None:
            return ~self.copy_number.failed
        return ~self.summary["finding"].str.startswith("no call")

    def has_finding(self, focal: bool = True) -> pd.Series:
        """Which samples have something to report, as opposed to nothing or no call. Healthy people
        have `focal` events of their own, so these may be passed over."""
        assert self.copy_number is not None
        if self.dosage is None:
            return ~self.copy_number.below_detection & self.has_call()
        is_named = ~self.summary["finding"].str.startswith((NOTHING, "no call", "focal"))
        has_focal = (self.summary["focal_events"] != "") & ~self.copy_number.failed
        return is_named | (has_focal & focal)

    def with_qc(self, table: pd.DataFrame) -> pd.DataFrame:
        """A result must not travel without the QC status of its sample, and its model."""
        status = "not checked" if self.qc is None else self.qc["status"].reindex(table.index)
        beside = pd.DataFrame({"qc_status": status} | self._source, table.index)
        return pd.concat([beside, table], axis=1).rename_axis("sample_id")

    def with_coverage(
        self,
        prepared: pd.DataFrame,
        grid: GenomeBins,
        panel: Panel | None,
        subclones: bool = False,
        only: Only | None = None,
    ) -> Scores:
        """These, and what the panel makes of the samples' coverage. One that failed QC gets no
        call. `prepared` has the columns that `grid` was made from."""
        baseline, scores = panel.baseline if panel else Baseline.flat(grid), self
        blocks = list(baseline.blocks(grid.values(prepared)))
        if panel:
            ratios = np.vstack([block.ratios for block in blocks], dtype=np.float32)
            denoised = pd.DataFrame(ratios, self.ids, grid.bins.index)
            scores = replace(self, dosage=dosage_of(blocks, self.ids, panel), denoised=denoised)
        if only:
            return scores
        calls = call_copy_number(blocks, self.ids, baseline, panel, subclones)
        if self.qc is not None:
            calls = replace(calls, failed=calls.failed | (self.qc["status"] == FAIL))
        return replace(scores, copy_number=calls)

    def _summary_of_features(self) -> pd.DataFrame:
        table = pd.DataFrame(index=self.ids)
        if (z_scores := self.z_scores) is not None:
            table["features_beyond_3"] = self.beyond_limit.sum(axis=1) / z_scores.count(axis=1)
            furthest = z_scores.abs().dropna(how="all").idxmax(axis=1).items()
            words = {x: f"{name} (z = {z_scores.at[x, name]:.1f})" for x, name in furthest}
            table["furthest_feature"] = pd.Series(words, dtype=str)
        if self.weights is not None and "case_score" in self.weights:
            table["case_score"] = self.weights["case_score"].where(self.weights["verified"])
        return table

    @property
    def _source(self) -> dict[str, str]:
        return {"model": self.model} if self.model else {}
