"""One kind of profile in a run: its samples, and the model that scores them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import plots
from ..data.study import Study
from ..errors import counted
from ..evaluation.verdict import Grade
from ..lazy import cached_property
from ..model.checking import Check
from ..model.fitted import FittedModel
from ..model.model import Model
from ..model.readouts import Readouts
from ..model.views import Views
from ..progress import SILENT, Progress
from ..readouts.copy_number.calling import row_of

MOST_NAMED = 5  # samples in a banner; the tables have the rest


class Banner(NamedTuple):
    """What a user reads first."""

    grade: Grade
    headline: str
    lines: list[str]


class Result(ABC):
    def __init__(self, model: Model, study: Study) -> None:
        self.model, self.study = model, study
        self._readouts: dict[bool, dict[str, Readouts]] = {}

    def readouts(self, subclones: bool = False, progress: Progress = SILENT) -> dict[str, Readouts]:
        """Every sample's results, by domain."""
        if subclones not in self._readouts:
            tables = self.study.tables
            self._readouts[subclones] = {
                domain: self._score(domain, np.ones(len(tables[domain]), bool), subclones, part)
                for domain, part in progress.each(list(tables), "Scoring the samples")
            }
        return self._readouts[subclones]

    def patient(self, domain: str, sample: object, subclones: bool = False) -> Readouts:
        """What `readouts` gives this sample, without waiting for the others."""
        ids = self.study.tables[domain].index
        return self._score(domain, np.arange(len(ids)) == row_of(ids, sample), subclones, SILENT)

    def corrected(self, domain: str) -> pd.DataFrame:
        """What `model.apply` gives for the domain's own table."""
        corrected = self.model.corrector(self.study.tables[domain], domain)
        return self.study.preparation.restore(corrected, self.study.inputs[domain], domain)

    def status(self) -> pd.DataFrame:
        """What happened to each domain."""
        model, rows = self.model, {}
        for domain, table in self.study.tables.items():
            if domain in model.description.unverified:
                status = "not corrected: its filter is unverified"
            elif domain in model.uncorrected:
                status = f"uncorrected: {model.uncorrected[domain]}"
            else:
                status = "reference" if domain == model.reference else "corrected"
            if status == "corrected" and (left := model.corrector.uncorrected_chromosomes(domain)):
                status += f", except {' and '.join(left)}"
            rows[domain] = {"samples": len(table), "status": status}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("domain")

    @property
    def colours(self) -> dict[str, str]:
        """A domain has one colour in the study and in every week after it."""
        return plots.theme.colours_for(self.model.domains)

    @abstractmethod
    def banner(self) -> Banner: ...

    @abstractmethod
    def renamed(self, codes: Mapping[str, pd.Series]) -> Result:
        """The same under other ids."""

    @abstractmethod
    def _score(
        self, domain: str, rows: np.ndarray, subclones: bool, progress: Progress
    ) -> Readouts: ...


class StudyResult(Result):
    """The samples that the model was fitted on."""

    model: FittedModel

    def __init__(self, model: FittedModel) -> None:
        super().__init__(model, model.study)

    @property
    def check(self) -> Check:
        return self.model.check()

    @cached_property
    def views(self) -> Views:
        return Views(self.model)

    def corrected(self, domain: str) -> pd.DataFrame:
        study = self.study
        return study.preparation.restore(self.model.corrected[domain], study.inputs[domain], domain)

    def banner(self) -> Banner:
        verdict, method = self.check.verdict, f"Method: {self.model.variant}. {self.model.reason}"
        return Banner(verdict.grade, verdict.headline, [*verdict.lines, method.strip()])

    def renamed(self, codes: Mapping[str, pd.Series]) -> StudyResult:
        return StudyResult(self.model.renamed(codes))

    def _score(
        self, domain: str, rows: np.ndarray, subclones: bool, progress: Progress
    ) -> Readouts:
        return self.model.score_study(domain, rows, subclones, progress)


class WeeklyResult(Result):
    """New samples through a saved model, with no reference data and no refit."""

    def banner(self) -> Banner:
        checked = {d: each.qc for d, each in self.readouts().items() if each.qc is not None}
        total, count = sum(map(len, self.study.tables.values())), sum(map(len, checked.values()))
        passed = sum(int(qc["passed"].sum()) for qc in checked.values())
        parts = [f"{passed:,} of {counted(count, 'sample')} passed QC"] if count else []
        if count < total:
            unchecked = counted(total - count, "sample")
            parts.append(f"{unchecked} without QC, for lack of fitted samples like them")

        lines = [line for domain in self.study.domains for line in self.model.remarks_on(domain)]
        for domain, qc in checked.items():
            if not qc["mix_up_detectable"].all():
                lines.append(f"'{domain}' is too like another domain for QC to notice a mix-up.")
            lines += first_few(qc["finding"][~qc["passed"]], "did not pass QC")
        grade: Grade = "good" if passed == total else "caution"
        return Banner(grade, "; ".join(parts), lines)

    def renamed(self, codes: Mapping[str, pd.Series]) -> WeeklyResult:
        return WeeklyResult(self.model, self.study.renamed(codes))

    def _score(
        self, domain: str, rows: np.ndarray, subclones: bool, progress: Progress
    ) -> Readouts:
        profiles = self.study.inputs[domain].rows(rows)
        return self.model.score(
            profiles, domain, self.study.samples[domain], subclones=subclones, progress=progress
        )


def first_few(findings: pd.Series, what: str) -> list[str]:
    """A line for each of the first samples, and one that counts the others."""
    lines = [f"{sample}: {finding}." for sample, finding in findings.head(MOST_NAMED).items()]
    if len(findings) > MOST_NAMED:
        lines.append(f"{len(findings) - MOST_NAMED:,} more {what}.")
    return lines


def stacked(readouts: dict[str, Readouts]) -> dict[str, pd.DataFrame]:
    """Every domain's tables together, by name."""
    by_name: dict[str, dict[str, pd.DataFrame]] = {}
    for domain, each in readouts.items():
        for name, table in each.tables.items():
            by_name.setdefault(name, {})[domain] = table
    return {name: pd.concat(tables, names=["domain"]) for name, tables in by_name.items()}
