"""The fitted model, as the public API shows it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.joining import has_conditions, join_sheet
from ..data.lens import MIN_ANONYMOUS
from ..data.preparation import Preparation
from ..data.profiles import Profiles, TableLike, as_profiles
from ..data.study import Study
from ..errors import InputError, listing
from ..evaluation.verdict import Verdict
from ..io.container import read_bytes, replacing
from ..lazy import cached_property
from ..methods import nmf
from ..methods.nmf.frozen import ENOUGH_CONTROLS
from ..parameters import Settings
from ..progress import SILENT, Progress
from ..readouts import case_score as lasso
from ..readouts import qc
from ..readouts.copy_number.calling import CopyNumber
from ..readouts.copy_number.calls import Calls, call_table
from ..readouts.copy_number.panel import Panel
from ..readouts.copy_number.z_scores import z_scores
from . import counts, model_file
from .calibration import Calibration, Origin, weigh
from .corrector import Corrector
from .new_batch import with_batch

OWNER = "The table"


@dataclass(eq=False)
class Model:
    """Corrects tables toward `reference`. Every method treats each sample on its own."""

    corrector: Corrector = field(repr=False)
    reference: str
    settings: Settings
    reason: str = ""  # why `auto` chose this method
    control: str = "control"
    unverified: tuple[str, ...] = ()  # domains whose filter is good for weights only
    origin: Origin | None = field(default=None, repr=False)
    _calibration: Calibration | None = field(default=None, repr=False)

    @property
    def method(self) -> str:
        return self.corrector.method.name

    @property
    def preparation(self) -> Preparation:
        return self.corrector.lens.preparation

    @property
    def kind(self) -> str:
        return self.preparation.kind.name

    @property
    def domains(self) -> list[str]:
        return list(self.corrector.centres)

    @property
    def dropped(self) -> dict[str, str]:
        """The features that the output lacks, and why."""
        return self.preparation.dropped

    @property
    def uncorrected(self) -> dict[str, str]:
        """The domains that come back only prepared, and why."""
        return self.corrector.uncorrected

    @property
    def notes(self) -> tuple[str, ...]:
        return (self.origin.study.notes if self.origin else ()) + self.corrector.fitted.notes

    @property
    def diagnostics(self) -> dict[str, Any]:
        """What the fit produced besides the model, such as plans and losses. It is not saved."""
        return self.corrector.fitted.diagnostics

    @cached_property
    def verdict(self) -> Verdict:
        """How this correction does on unseen samples. It is cross-validated on first use."""
        if self.origin is None:
            raise InputError(
                "A verdict needs the fitted samples, which a saved model lacks. Refit."
            )
        return self.origin.check().verdict

    def remarks_on(self, domain: str) -> list[str]:
        """What to tell whoever applies the model to this domain."""
        if domain not in self.uncorrected:
            return []
        return [f"'{domain}' is only prepared, not corrected: {self.uncorrected[domain]}."]

    def calibration(self, progress: Progress = SILENT) -> Calibration:
        """The controls' held-out summaries. They take refits, so they wait for their first use."""
        if self._calibration is None:
            assert self.origin is not None
            self._calibration = self.origin.calibrate(progress)
        return self._calibration

    def apply(self, table: TableLike, domain: str) -> pd.DataFrame:
        """Prepare and correct profiles measured in `domain`."""
        profiles = as_profiles(table, OWNER)
        return self.preparation.restore(self._corrected(profiles, domain), profiles, OWNER)

    def prepare(self, table: TableLike) -> pd.DataFrame:
        """The profiles as they are before correction."""
        profiles = as_profiles(table, OWNER)
        return self.preparation.restore(self.preparation.prepare(profiles, OWNER), profiles, OWNER)

    def as_counts(self, table: TableLike, domain: str) -> pd.DataFrame:
        """Coverage on the table's own grid and depth, as the reference protocol would have
        measured it, GC bias included. Dropped bins keep their counts."""
        profiles = as_profiles(table, OWNER)
        if not counts.is_counts(self.preparation, profiles):
            raise InputError(
                "Only coverage that came in as counts or depth can go out as counts. Use a table."
            )
        corrected = self._corrected(profiles, domain).to_numpy()
        if domain not in self.corrector.fitted.corrections:
            return profiles.table.astype(float)
        return counts.as_counts(self.preparation, profiles, corrected, self.calibration().gc_curve)

    def qc(self, table: TableLike, domain: str) -> pd.DataFrame:
        """Whether each uncorrected sample is like the fitted samples of `domain`."""
        profiles, calibration, lens = (
            as_profiles(table, OWNER),
            self.calibration(),
            self.corrector.lens,
        )
        prepared = self._prepared(profiles, domain)
        if domain not in calibration.qc_domains:
            raise InputError(
                f"The model has no QC limits for '{domain}'. Fit again with that domain in the "
                f"study, and at least {qc.MIN_SAMPLES} samples from {MIN_ANONYMOUS} people in it."
            )
        view = self.corrector.view(prepared, domain)
        gaps = np.isnan(prepared.to_numpy()[:, lens.fitted])
        inspector = qc.Inspector(
            calibration.qc_limits, calibration.qc_domains, self.reference, lens.space
        )
        return inspector.inspect(
            domain, view, gaps, qc.read_counts(profiles.values, lens.space)
        ).set_axis(prepared.index)

    def calls(
        self, table: TableLike, domain: str, subclones: bool = False, progress: Progress = SILENT
    ) -> Calls:
        """Copy number and z-scores of uncorrected coverage, against the saved controls."""
        if self.kind != "coverage":
            raise InputError(f"Copy number needs coverage, and this model is for '{self.kind}'.")
        corrected = self._corrected(as_profiles(table, OWNER), domain)
        return call_table(corrected, self.panel(domain), subclones=subclones, progress=progress)

    def copy_number(self, table: TableLike, domain: str, subclones: bool = False) -> CopyNumber:
        return self.calls(table, domain, subclones).copy_number

    def z_scores(self, table: TableLike, domain: str, level: str | None = None) -> pd.DataFrame:
        """Per `feature`, or for coverage per `chromosome` (its default) or `arm`."""
        profiles, calibration = as_profiles(table, OWNER), self.calibration()
        corrected, panel = self._corrected(profiles, domain), self.panel(domain)
        if panel is not None and level != "feature":
            return z_scores(corrected, panel, level=level or "chromosome")  # type: ignore[arg-type]
        if level not in (None, "feature"):
            raise InputError(f"This model has no z-scores per '{level}'. Use level='feature'.")
        if domain not in calibration.centre:
            raise InputError(
                f"The model has under {MIN_ANONYMOUS} controls of '{domain}', so it does not know "
                "that "
                "protocol's spread and gives no z-scores per feature. Fit again with controls."
            )
        spread = np.where(calibration.spread[domain] > 0, calibration.spread[domain], np.nan)
        return self.preparation.restore(
            (corrected - calibration.centre[domain]) / spread, profiles, OWNER
        )

    def panel(self, domain: str) -> Panel | None:
        """The domain's saved controls, or the reference's where it had too few."""
        panels = self.calibration().panels
        if (arrays := panels.get(domain) or panels.get(self.reference)) is None:
            return None
        return Panel.from_arrays(
            arrays, self.preparation.features.names, self.preparation.build_name
        )

    @property
    def signatures(self) -> pd.DataFrame:
        """Signatures by features; each sums to 1."""
        signatures = self._shared()["signatures"]
        names = [f"signature_{number + 1}" for number in range(len(signatures))]
        return self._by_feature(signatures, pd.Index(names, name="signature"))

    @property
    def filters(self) -> pd.DataFrame:
        """Domains by features: each domain's yield relative to the reference's."""
        shared, corrections = self._shared(), self.corrector.fitted.corrections
        filters = np.array([nmf.filters(shared, corrections.get(d)) for d in self.domains])
        return self._by_feature(filters, pd.Index(self.domains, name="domain"))

    def weights(self, table: TableLike, domain: str) -> pd.DataFrame:
        """Each uncorrected sample's share of each signature."""
        names = self.signatures.index.rename(None)
        prepared = self._prepared(as_profiles(table, OWNER), domain)
        return pd.DataFrame(weigh(self.corrector, prepared, domain), prepared.index, names)

    def scores(self, table: TableLike, domain: str) -> pd.DataFrame:
        """The weights, a `case_score` if the fit had cases, and whether they are `verified`."""
        weights = self.weights(table, domain)
        if arrays := self.calibration().case_score:
            weights["case_score"] = lasso.score(arrays, weights.to_numpy())
        has_filter = domain in self.corrector.fitted.corrections or domain == self.reference
        comparable = domain not in self.uncorrected or domain in self.calibration().centre
        return weights.assign(verified=domain not in self.unverified and (has_filter or comparable))

    def with_domain(
        self, table: TableLike, domain: str, samples: pd.DataFrame | None = None
    ) -> Model:
        """A new model that also knows this batch. The signatures stay as they are."""
        self._shared()
        if domain in self.domains:
            raise InputError(
                f"The model already has the domain '{domain}'. Give the batch a new name."
            )
        profiles = as_profiles(table, OWNER)
        sheet, _ = join_sheet({domain: profiles}, samples)
        prepared = {domain: self.preparation.prepare(profiles, OWNER)}
        batch = Study(
            self.preparation, prepared, sheet, domain, self.control, has_conditions(sheet)
        )
        corrector, calibration, is_verified = with_batch(
            self.corrector, self.calibration(), batch, self.reference
        )
        unverified = self.unverified + (() if is_verified else (domain,))
        return replace(
            self, corrector=corrector, unverified=unverified, origin=None, _calibration=calibration
        )

    def to_bytes(self) -> bytes:
        return model_file.write(self.corrector, self.calibration(), self._description())

    def save(self, path: str | os.PathLike[str]) -> None:
        data = self.to_bytes()
        with replacing(path) as file:
            file.write(data)

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Model:
        corrector, calibration, description = model_file.read(data, name)
        return cls(corrector, **description, _calibration=calibration)

    def _description(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in model_file.DESCRIPTION}

    def _prepared(self, profiles: Profiles, domain: str) -> pd.DataFrame:
        if domain not in self.domains:
            remedy = ", or add it with with_domain" if self.corrector.method.has_signatures else ""
            raise InputError(
                f"The model has no domain '{domain}'. Choose from "
                f"{listing(self.domains, 20)}{remedy}."
            )
        return self.preparation.prepare(profiles, OWNER)

    def _corrected(self, profiles: Profiles, domain: str) -> pd.DataFrame:
        if domain in self.unverified:
            raise InputError(
                f"The filter of '{domain}' is unverified, so it gives weights and scores but no "
                f"corrected profiles. Add the batch again with {ENOUGH_CONTROLS} controls or more."
            )
        return self.corrector(self._prepared(profiles, domain), domain)

    def _shared(self) -> dict[str, np.ndarray]:
        if not self.corrector.method.has_signatures:
            raise InputError(f"'{self.method}' has no signatures. Fit 'nmf', 'bnmf' or 'sfnmf'.")
        return self.corrector.fitted.shared

    def _by_feature(self, values: np.ndarray, index: pd.Index) -> pd.DataFrame:
        names = np.array(self.preparation.features.names)[self.corrector.lens.fitted]
        return pd.DataFrame(values, index, names)


def load_model(path: str | os.PathLike[str]) -> Model:
    return Model.from_bytes(read_bytes(path), str(path))
