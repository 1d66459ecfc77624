"""The one record of samples' results: in a study or a week, before or after correction."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from ..data import sheet
from ..lazy import cached_property
from .copy_number.bins import GenomeBins
from .copy_number.calling import call
from .copy_number.calls import CopyNumber
from .copy_number.findings import findings
from .copy_number.panel import Panel
from .copy_number.regions import Z_LIMIT
from .copy_number.z_scores import Dosage, aneuploidy_score, autosomal_chromosomes
from .qc import FAIL, doubts_about, with_doubts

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
    weights: pd.DataFrame | None = None  # of the signatures, and whether they are verified
    cancer: pd.DataFrame | None = None  # the cancer score, with its parts and its call
    feature_z: pd.DataFrame | None = None  # on the model's features, for kinds without copy number

    copy_number: CopyNumber | None = None
    dosage: Dosage | None = None  # z-scores by chromosome and arm; these two take a panel
    denoised: pd.DataFrame | None = None  # coverage over the controls', without library bias
    stated: pd.DataFrame | None = None  # the sheet's sex and pregnancies, from `sheet.stated`

    before: Scores | None = None  # the same samples uncorrected, against the reference's controls

    @classmethod
    def of_denoised(cls, saved: pd.DataFrame, stated: pd.DataFrame, panel: Panel) -> Scores:
        """The calls again, from the columns of a run's denoised.csv and qc.csv."""
        ratios = saved[panel.grid.bins.index].to_numpy(float)
        leverage = pd.to_numeric(saved.reindex(columns=["leverage"])["leverage"], "coerce")
        found = call(
            lambda rows: panel.baseline.restored(ratios[rows], leverage.to_numpy()[rows]),
            stated,
            panel,
            subclones=False,
        )
        scores = cls(saved.index, copy_number=found.copy_number, stated=stated)
        return scores.under(saved[["status", "finding"]])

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
        tables = {"z_scores": self.z_scores, "cancer_score": self.cancer}
        if self.weights is not None:
            tables["weights"] = self.scored_weights
        if self.copy_number:
            tables["copy_number"] = self.summary
            tables["segments"] = self.copy_number.segments.set_index("sample_id")
            tables["focal_events"] = self.copy_number.focal
            tables["denoised"] = self.denoised
        beside = {name: self.with_qc(table) for name, table in tables.items() if table is not None}
        if self.qc is None:
            return beside
        return {"qc": self.qc.assign(**self._source).rename_axis("sample_id")} | beside

    @property
    def scored_weights(self) -> pd.DataFrame:
        assert self.weights is not None
        score = None if self.cancer is None else self.cancer["case_score"]
        return pd.concat([self.weights.iloc[:, :-1], score, self.weights["verified"]], axis=1)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per sample: its whole result."""
        if self.copy_number is None:
            return self._summary_of_features()
        table, words = self.copy_number.summary(), self.findings
        if self.dosage:
            names = self.beyond_limit.columns.to_numpy()
            table["chromosomes_beyond_3"] = [
                ", ".join(names[x]) for x in self.beyond_limit.to_numpy()
            ]
            table["aneuploidy_score"] = aneuploidy_score(self.dosage.z)
        details = words.drop(columns=["finding", "is_called", "is_named"])
        return words[["finding"]].join([table, details]).rename_axis("sample_id")

    @cached_property
    def findings(self) -> pd.DataFrame:
        assert self.copy_number is not None and self.stated is not None
        return findings(self.copy_number, self.stated)

    @property
    def comparable_z(self) -> pd.DataFrame | None:
        """By feature, or by autosome: X and Y stray in every pregnancy with a boy."""
        return autosomal_chromosomes(self.dosage.z) if self.dosage else self.feature_z

    @cached_property
    def beyond_limit(self) -> pd.DataFrame:
        """Where those pass the limit. Without z-scores, it has no columns."""
        z_scores = self.comparable_z
        return pd.DataFrame(index=self.ids) if z_scores is None else z_scores.abs() > Z_LIMIT

    def has_call(self) -> pd.Series:
        return self.findings["is_called"]

    def has_finding(self, focal: bool = True) -> pd.Series:
        """Which samples have something to report, as opposed to nothing or no call. Healthy people
        have `focal` events of their own, so these may be passed over."""
        has_focal = (self.findings["focal_events"] != "") & self.has_call()
        return self.findings["is_named"] | (has_focal & focal)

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
        only_z: bool = False,
    ) -> Scores:
        """These, and what the panel makes of the samples' coverage. `prepared` has the columns
        that `grid` was made from."""
        stated = sheet.stated(pd.DataFrame(index=self.ids)) if self.stated is None else self.stated
        values, own = grid.values(prepared), panel or Panel.without_controls(grid)
        found = call(
            lambda rows: own.baseline.denoise(values[rows]), stated, own, subclones, only_z
        )
        scores = replace(self, stated=stated, copy_number=found.copy_number)
        return replace(scores, dosage=found.dosage, denoised=found.denoised) if panel else scores

    def judged(self) -> Scores:
        """These, with the QC that takes the calls. A sample that fails has none, at any stage."""
        if (qc := self.qc) is None:
            return self
        if self.copy_number and self.stated is not None:
            for doubts in doubts_about(self.copy_number, self.stated):
                qc = with_doubts(qc, doubts)
        return self.under(qc)

    def under(self, qc: pd.DataFrame) -> Scores:
        """These, under a QC table that has their samples."""
        qc, calls, cancer = qc.loc[self.ids], self.copy_number, self.cancer
        has_failed = qc["status"] == FAIL
        if calls:
            calls = replace(calls, failed=calls.tumour_fraction.isna() | has_failed)
        if cancer is not None:
            # A fetus's DNA, too, makes a sample unlike the controls.
            is_pregnant = self.stated is not None and self.stated["is_pregnant"]
            cancer = cancer.mask(has_failed | is_pregnant, axis=0)
        before = self.before and self.before.under(qc)
        return replace(self, qc=qc, copy_number=calls, cancer=cancer, before=before)

    def _summary_of_features(self) -> pd.DataFrame:
        table = pd.DataFrame(index=self.ids)
        if (z_scores := self.z_scores) is not None:
            table["features_beyond_3"] = self.beyond_limit.sum(axis=1) / z_scores.count(axis=1)
            furthest = z_scores.abs().dropna(how="all").idxmax(axis=1).items()
            words = {x: f"{name} (z = {z_scores.at[x, name]:.1f})" for x, name in furthest}
            table["furthest_feature"] = pd.Series(words, dtype=str)
        return table

    @property
    def _source(self) -> dict[str, str]:
        return {"model": self.model} if self.model else {}
