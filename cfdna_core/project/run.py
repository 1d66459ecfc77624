"""Running a project: a result for each kind of profile, and the further analyses on request."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import pandas as pd

from ..data.study import Study
from ..errors import InputError, listing
from ..lazy import cached_property
from ..methods.nmf import NMF
from ..model.calibration import Origin, has_copy_number
from ..model.checking import Check
from ..model.fit import compare_study, fit_study
from ..model.model import Model
from ..model.transfer import validate_transfer
from ..model.views import Views
from ..progress import SILENT, Progress
from ..readouts.copy_number.calls import StudyCaller, StudyCalls
from ..readouts.copy_number.consistency import Consistency, consistency
from ..readouts.detection.trials import Detection, available_schemes, detect
from ..readouts.transfer.validation import Transfer
from .project import Project

ANALYSES = {
    "comparison": "Comparison of the methods",
    "copy_number": "Copy number of every sample",
    "subclones": "Copy number with subclones",
    "signatures": "Signatures of the corrected profiles",
    "transfer": "Validation of the signatures across domains",
    "detection": "Cancer detection",
}


@dataclass(eq=False)
class Result:
    """One kind of profile. The optional fields are filled by `Run.analyse`."""

    model: Model
    check: Check
    comparison: pd.DataFrame | None = None
    calls: StudyCalls | None = None
    consistency: Consistency | None = None
    diagnostic_signatures: Model | None = None
    transfer: Transfer | None = None

    @property
    def origin(self) -> Origin:
        assert self.model.origin is not None
        return self.model.origin

    @property
    def study(self) -> Study:
        return self.origin.study

    @cached_property
    def views(self) -> Views:
        return Views(self.origin)

    @cached_property
    def caller(self) -> StudyCaller:
        return StudyCaller(self.study, self.origin.unseen())

    @property
    def signature_model(self) -> Model | None:
        return (
            self.model if self.model.corrector.method.has_signatures else self.diagnostic_signatures
        )

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Every sample's signature weights, by domain and id."""
        model = self.signature_model
        assert model is not None and model.origin is not None
        names, tables = model.signatures.index.rename(None), self.study.tables
        frames = {
            d: pd.DataFrame(w, tables[d].index, names) for d, w in model.origin.weights.items()
        }
        return pd.concat(frames, names=["domain", "sample_id"])

    def corrected(self, domain: str) -> pd.DataFrame:
        """What `model.apply` gives for the domain's own table."""
        profiles = self.study.inputs[domain]
        return self.study.preparation.restore(self.origin.corrected[domain], profiles, domain)

    def status(self) -> pd.DataFrame:
        """What happened to each domain."""
        model, rows = self.model, {}
        for domain, table in self.study.tables.items():
            if domain in model.uncorrected:
                status = f"uncorrected: {model.uncorrected[domain]}"
            else:
                status = "reference" if domain == model.reference else "corrected"
            if status == "corrected" and (left := model.corrector.uncorrected_chromosomes(domain)):
                status += f", except {' and '.join(left)}"
            rows[domain] = {"samples": len(table), "status": status}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("domain")


@dataclass(eq=False)
class Run:
    project: Project
    results: dict[str, Result]  # by label
    analyses: list[str] = field(default_factory=list)
    detection: Detection | None = None

    @cached_property
    def available(self) -> list[str]:
        """The analyses that these data allow."""
        return [name for name in ANALYSES if self.suited(name)]

    def analyse(self, name: str, progress: Progress = SILENT) -> None:
        """Add one of `ANALYSES`, for every kind that it suits."""
        if name not in self.available:
            raise InputError(
                f"The analysis '{name}' does not suit these data. Choose from "
                f"{listing(self.available, 9) or 'none'}."
            )
        choices = self.project.choices
        if name == "detection":
            refits = {label: result.origin.recipe.refit for label, result in self.results.items()}
            self.detection = detect(self.studies, refits, seed=choices.seed, progress=progress)
        else:
            for label, part in progress.each(self.suited(name), ANALYSES[name]):
                self._analyse_kind(name, label, part)
        rival = {"copy_number": "subclones", "subclones": "copy_number"}.get(name)
        self.analyses = [each for each in ANALYSES if each in {*self.analyses, name} - {rival}]

    @property
    def studies(self) -> dict[str, Study]:
        return {label: result.study for label, result in self.results.items()}

    def codes(self) -> pd.Series:
        """A code for every sample, by domain and id, in an order that says nothing of the ids."""
        everybody = pd.concat(
            [pd.concat(s.samples)[[]] for s in self.studies.values()]
        ).index.unique()
        order = pd.Series(0, everybody).sample(frac=1, random_state=self.project.choices.seed).index
        codes = pd.Series(
            [f"S{number + 1:04d}" for number in range(len(order))], order, name="code"
        )
        return codes.rename_axis(["domain", "sample_id"])

    def coded(self) -> Run:
        """The same run on codes. Whatever held an id is built again, so that none can remain."""
        codes, results = self.codes(), {}
        for label, result in self.results.items():
            study = result.study
            tables, samples = (
                {d: frame.rename(index=codes[d]) for d, frame in frames.items()}
                for frames in (study.tables, study.samples)
            )
            study = replace(study, tables=tables, samples=samples, notes=())
            origin = Origin(study, result.origin.recipe, result.origin.corrector)
            results[label] = replace(result, model=replace(result.model, origin=origin))
        detection = self.detection and replace(self.detection, notes=())
        coded = Run(self.project, results, self.analyses, detection)
        coded.analyse_all(name for name in self.analyses if name in ("copy_number", "subclones"))
        return coded

    def analyse_all(self, names: Iterable[str], progress: Progress = SILENT) -> None:
        for name, part in progress.each(list(names), "Analysing"):
            self.analyse(name, part)

    def suited(self, name: str) -> list[str]:
        """The labels of the kinds that an analysis suits."""

        def suits(result: Result) -> bool:
            study = result.study
            has_signatures = study.preparation.kind.name in NMF.kinds
            if name == "comparison":
                return not result.check.scores.empty
            if name == "signatures":
                return has_signatures and not result.model.corrector.method.has_signatures
            if name == "transfer":
                both = sum(
                    study.is_case(d).any() and study.is_control(d).any() for d in study.tables
                )
                return has_signatures and bool(both >= 2)
            return has_copy_number(study.preparation)

        if name != "detection":
            return [label for label, result in self.results.items() if suits(result)]
        try:
            return list(self.results) if available_schemes(self.studies) else []
        except InputError:
            return []

    def _analyse_kind(self, name: str, label: str, progress: Progress) -> None:
        result, choices, part = self.results[label], self.project.choices, self.project.parts[label]
        study, seed = result.study, choices.seed
        # A method that corrects nothing was never asked what to do about confounding.
        confounded = "keep" if choices.confounded == "stop" else choices.confounded
        if name == "comparison":
            settings = {part.method: part.settings}
            result.comparison = compare_study(study, None, confounded, seed, progress, settings)
        elif name == "signatures":
            corrected = replace(study, tables=result.origin.corrected)
            result.diagnostic_signatures = fit_study(
                corrected, "nmf", {}, confounded, seed, progress
            )
        elif name == "transfer":
            result.transfer = validate_transfer(study, seed=seed, progress=progress)
        else:
            caller = result.caller
            if name == "subclones":
                caller = StudyCaller(study, result.origin.unseen(), subclones=True)
            calls = caller.everybody(progress.part(0, 0.9))
            result.consistency = consistency(study, calls, progress.part(0.9, 1))
            result.calls = calls


def fit_project(project: Project, progress: Progress = SILENT) -> Run:
    """Fit every kind, and check each on unseen samples."""
    choices, results = project.choices, {}
    for label, share in progress.each(project.labels, "Preparing the profiles"):
        study, part = project.studies[label], project.parts[label]
        model = fit_study(
            study, part.method, part.settings, choices.confounded, choices.seed, share.part(0, 0.45)
        )
        assert model.origin is not None
        results[label] = Result(model, model.origin.check(share.part(0.45, 0.8)))
        model.calibration(share.part(0.8, 1))
    return Run(project, results)
