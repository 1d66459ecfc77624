"""One kind of profile in a run: its samples, and the model that scores them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .. import plots, progress
from ..data.cross_fit import UNSEEN, CrossFit
from ..data.profiles import Profiles
from ..data.study import Study, new_samples
from ..errors import counted, listing
from ..evaluation.checking import Check
from ..fitting.study_model import StudyModel
from ..fitting.views import Views
from ..lazy import cached_property
from ..model.held_out import Scorer
from ..model.history import History
from ..model.model import Model
from ..parameters import settings_in_words
from ..scoring.copy_number.calls import row_of
from ..scoring.qc import FAIL, NOT_CHECKED, PASS, UNCLEAR
from ..scoring.scores import Scores
from ..validation.plan import Terms
from .analysis import Banner
from .answers import Answer, answers

MOST_NAMED = 5  # samples in a banner; the tables have the rest
QC_COUNTS = {
    PASS: "passed QC",
    FAIL: "failed QC",
    UNCLEAR: "unclear in QC",
    NOT_CHECKED: "not fully checked, for lack of controls like them",
}


class Result(ABC):
    """A study's or a week's samples. Only a study's are also scored before correction."""

    def __init__(self, model: Model, score: Scorer, history: History | None) -> None:
        self.model, self.study, self.score = model, score.study, score
        self.history = history or History()
        self._readouts: dict[bool, dict[str, Scores]] = {}

    def readouts(self, subclones: bool = False) -> dict[str, Scores]:
        """Every sample's results, by domain."""
        if subclones not in self._readouts:
            domains = progress.steps(self.study.domains, "Scoring the samples")
            self._readouts[subclones] = {d: self.score(d, subclones=subclones) for d in domains}
        return self._readouts[subclones]

    def patient(self, domain: str, sample: object, subclones: bool = False) -> Scores:
        """What `readouts` gives this sample, without waiting for the others."""
        row = row_of(self.study.tables[domain].index, sample)
        return self.score(domain, [row], subclones=subclones)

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


class StudyResult(Result):
    """The samples that the model was fitted on."""

    model: StudyModel

    def __init__(
        self, model: StudyModel, terms: Terms | None = None, history: History | None = None
    ) -> None:
        super().__init__(model, Scorer(model.study, model.held_out, before=True), history)
        self.terms = terms or Terms()

    @property
    def check(self) -> Check:
        return self.model.check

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
        settings = settings_in_words(model.corrector.method.in_effect(model.settings))
        steps = verdict.next_steps if len(verdict.by_domain) == 1 else []  # or else in the table
        return Banner(
            verdict.grade,
            verdict.headline,
            [*steps, method, f"Settings: {settings or 'none'}.", *verdict.remarks],
        )

    @cached_property
    def answers(self) -> list[Answer]:
        return answers(self.model)

    @property
    def asked_for(self) -> str:
        """The method's name as it was given: "auto", if that chose it."""
        return "auto" if self.model.reason else self.model.method

    def renamed(self, codes: Mapping[str, pd.Series]) -> StudyResult:
        terms = replace(self.terms, left_out=["(hidden)"] * len(self.terms.left_out))
        return StudyResult(self.model.renamed(codes), terms)


class WeeklyResult(Result):
    """New samples through a saved model, with no reference data and no refit."""

    def __init__(self, model: Model, study: Study, history: History | None = None) -> None:
        strangers = {domain: np.full(len(rows), UNSEEN) for domain, rows in study.tables.items()}
        super().__init__(model, Scorer(study, CrossFit(strangers, lambda fold: model)), history)

    @classmethod
    def of(
        cls,
        model: Model,
        tables: dict[str, Profiles],
        sheet: pd.DataFrame | None,
        history: History | None = None,
    ) -> WeeklyResult:
        """For the app a whole week, and for the command each chunk of one."""
        for domain in tables:
            model.require_domain(domain)
        # A sheet left over from the fit, or about other samples, only has nothing to add.
        if sheet is not None and not any(
            t.table.index.isin(sheet.index).any() for t in tables.values()
        ):
            sheet = None
        control = model.description.control
        return cls(
            model, new_samples(model.preparation, tables, sheet, model.reference, control), history
        )

    def banner(self) -> Banner:
        model, readouts = self.model, self.readouts()
        qc = pd.concat({domain: each.qc for domain, each in readouts.items()})
        counts = qc["status"].value_counts()
        tally = ", ".join(f"{counts[x]:,} {what}" for x, what in QC_COUNTS.items() if x in counts)
        lines = []
        for status, label in ((FAIL, "Failed QC"), (UNCLEAR, "Unclear in QC")):
            reasons = qc["finding"][qc["status"] == status].items()
            lines += first_few(label, [f"{sample}: {why}" for (_, sample), why in reasons])
        no_calls = [
            sample
            for each in readouts.values()
            if each.copy_number
            for sample in each.ids[~each.has_call()]
        ]
        if no_calls:
            tally += f"; {len(no_calls):,} with no call"
            lines.append(f"No call: {listing(no_calls, MOST_NAMED)}.")
        lines += [line for domain in readouts for line in model.remarks_on(domain)]
        lines += model.preparation.counting_notes(self.study.inputs)
        lines += [
            f"'{domain}' is too like another domain for QC to notice a mix-up."
            for domain in readouts
            if not qc.loc[domain, "mix_up_detectable"].all()
        ]
        is_good = qc["passed"].all() and not no_calls and not model.is_condemned
        return Banner(
            "good" if is_good else "caution",
            f"{counted(len(qc), 'sample')}: {tally}",
            [*lines, " ".join(model.provenance)],
        )

    def renamed(self, codes: Mapping[str, pd.Series]) -> WeeklyResult:
        return WeeklyResult(self.model, self.study.renamed(codes), self.history)


def first_few(label: str, items: Sequence[str]) -> list[str]:
    """A line that counts all of these and gives the first, if there are any."""
    more = f" And {len(items) - MOST_NAMED:,} more." if len(items) > MOST_NAMED else ""
    return [f"{label} ({len(items):,}). {'. '.join(items[:MOST_NAMED])}.{more}"] if items else []
