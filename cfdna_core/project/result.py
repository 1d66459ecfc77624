"""One kind of profile in a run: its samples, and the model that scores them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import plots
from ..data.sheet import pregnancies
from ..data.study import Study
from ..errors import counted
from ..evaluation.checking import Check
from ..evaluation.verdict import Grade
from ..fitting.study_model import FittedModel
from ..fitting.views import Views
from ..lazy import cached_property
from ..model.model import Model
from ..progress import SILENT, Progress
from ..scoring.copy_number.calling import row_of
from ..scoring.qc import FAIL, PASS, UNCLEAR
from ..scoring.scores import Readouts
from ..validation.criteria import Limits
from .analysis import Banner
from .answers import Answer, answers

MOST_NAMED = 5  # samples in a banner; the tables have the rest


@dataclass(frozen=True, eq=False)
class Scored(Readouts):
    """Readouts by stage, for every kind: "before" and "after", or "only" where there is one."""

    features_before: pd.DataFrame | None = None  # z-scores, for the kinds without copy number

    @property
    def z_stages(self) -> dict[str, pd.DataFrame]:
        if self.calls is not None:
            return {stage: x.dosage.z for stage, x in self.distinct_stages.items() if x.dosage}
        if self.z_scores is None:
            return {}
        if self.features_before is None:
            return {"only": self.z_scores}
        return {"before": self.features_before, "after": self.z_scores}

    @property
    def stage_names(self) -> list[str]:
        return list(self.distinct_stages or self.z_stages or ["only"])


class Result(ABC):
    def __init__(self, model: Model, study: Study) -> None:
        self.model, self.study = model, study
        self._readouts: dict[bool, dict[str, Scored]] = {}

    def readouts(self, subclones: bool = False, progress: Progress = SILENT) -> dict[str, Scored]:
        """Every sample's results, by domain."""
        if subclones not in self._readouts:
            tables = self.study.tables
            self._readouts[subclones] = {
                domain: self._score(domain, np.ones(len(tables[domain]), bool), subclones, part)
                for domain, part in progress.each(list(tables), "Scoring the samples")
            }
        return self._readouts[subclones]

    def patient(self, domain: str, sample: object, subclones: bool = False) -> Scored:
        """What `readouts` gives this sample, without waiting for the others."""
        ids = self.study.tables[domain].index
        return self._score(domain, np.arange(len(ids)) == row_of(ids, sample), subclones, SILENT)

    def corrected(self, domain: str) -> pd.DataFrame:
        """What `model.apply` gives for the domain's own table."""
        corrected = self.model.corrector(self.study.tables[domain], domain)
        return self.study.preparation.restore(corrected, self.study.inputs[domain], domain)

    def pregnancies(self, domain: str) -> pd.Index:
        """The samples that are read as such."""
        return pregnancies(self.study.samples[domain], self.model.description.pregnancies).index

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
    ) -> Scored: ...


class StudyResult(Result):
    """The samples that the model was fitted on."""

    model: FittedModel

    def __init__(self, model: FittedModel, limits: Limits | None = None) -> None:
        super().__init__(model, model.study)
        self.limits = limits or {}  # of the acceptance criteria, where they are not the defaults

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
        """What must not be missed. The `answers` go with it, and the verdict's details beneath."""
        model, verdict = self.model, self.check.verdict
        method = f"Method: {model.variant}. {model.reason}".strip()
        return Banner(
            verdict.grade,
            verdict.headline,
            [*verdict.next_steps, method, self._settings(), *verdict.remarks],
        )

    @cached_property
    def answers(self) -> list[Answer]:
        return answers(self.model)

    @property
    def asked_for(self) -> str:
        """The method's name as it was given: "auto", if that chose it."""
        return "auto" if self.model.reason else self.model.method

    def _settings(self) -> str:
        used = self.model.corrector.method.in_effect(self.model.settings)
        listed = ", ".join(
            f"{name.replace('_', ' ')} = {_in_words(value)}" for name, value in used.items()
        )
        return f"Settings: {listed or 'none'}."

    def renamed(self, codes: Mapping[str, pd.Series]) -> StudyResult:
        return StudyResult(self.model.renamed(codes), self.limits)

    def _score(self, domain: str, rows: np.ndarray, subclones: bool, progress: Progress) -> Scored:
        model, before = self.model, None
        readouts = model.score_study(domain, rows, subclones, progress)
        is_comparable = readouts.calls is None and model.reference in model.calibration().centre
        if is_comparable and domain in model.corrector.fitted.corrections.keys() - {
            model.reference
        }:
            before = model.z_scores(self.study.inputs[domain].rows(rows), model.reference)
        return Scored(**vars(readouts), features_before=before)


class WeeklyResult(Result):
    """New samples through a saved model, with no reference data and no refit."""

    def __init__(self, model: Model, study: Study, history: Sequence[pd.DataFrame] = ()) -> None:
        super().__init__(model, study)
        self.history = history  # earlier weeks' QC tables

    def banner(self) -> Banner:
        checked = {d: each.qc for d, each in self.readouts().items() if each.qc is not None}
        statuses = [status for qc in checked.values() for status in qc["status"]]
        total = sum(map(len, self.study.tables.values()))
        counts = {
            "passed QC": statuses.count(PASS),
            "failed QC": statuses.count(FAIL),
            "unclear in QC": statuses.count(UNCLEAR),
            "without QC, for lack of controls like them": total - len(statuses),
        }
        headline = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        lines = []
        for status, label in ((FAIL, "Failed QC"), (UNCLEAR, "Unclear in QC")):
            if status in statuses:
                findings = pd.concat(
                    [qc["finding"][qc["status"] == status] for qc in checked.values()]
                )
                lines.append(first_few(label, findings))
        lines += [line for domain in self.study.domains for line in self.model.remarks_on(domain)]
        lines += [
            f"'{domain}' is too like another domain for QC to notice a mix-up."
            for domain, qc in checked.items()
            if not qc["mix_up_detectable"].all()
        ]
        grade: Grade = (
            "good" if counts["passed QC"] == total and not self.model.is_condemned else "caution"
        )
        return Banner(
            grade,
            f"{counted(total, 'sample')}: {headline}",
            [*lines, " ".join(self.model.provenance)],
        )

    def renamed(self, codes: Mapping[str, pd.Series]) -> WeeklyResult:
        return WeeklyResult(self.model, self.study.renamed(codes), self.history)

    def _score(self, domain: str, rows: np.ndarray, subclones: bool, progress: Progress) -> Scored:
        profiles = self.study.inputs[domain].rows(rows)
        readouts = self.model.score(
            profiles, domain, self.study.samples[domain], subclones=subclones, progress=progress
        )
        return Scored(**vars(readouts))


def _in_words(setting: object) -> str:
    if isinstance(setting, bool):
        return "yes" if setting else "no"
    return "auto" if setting is None else str(setting)


def first_few(label: str, findings: pd.Series) -> str:
    """A line that counts all of these samples, and names the first."""
    named = [f"{sample}: {finding}" for sample, finding in findings.head(MOST_NAMED).items()]
    more = f" And {len(findings) - MOST_NAMED:,} more." if len(findings) > MOST_NAMED else ""
    return f"{label} ({len(findings):,}). {'. '.join(named)}.{more}"


def stacked(readouts: Mapping[str, Readouts]) -> dict[str, pd.DataFrame]:
    """Every domain's tables together, by name."""
    by_name: dict[str, dict[str, pd.DataFrame]] = {}
    for domain, each in readouts.items():
        for name, table in each.tables.items():
            by_name.setdefault(name, {})[domain] = table
    return {name: pd.concat(tables, names=["domain"]) for name, tables in by_name.items()}
