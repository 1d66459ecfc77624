"""Running a project, saving it with its results, and opening it again."""

from __future__ import annotations

import os
from dataclasses import asdict, replace
from typing import Any

from ..evaluation.qq import QQ
from ..evaluation.replicates import Pairing
from ..evaluation.verdict import Finding, Verdict
from ..io.container import pack, read_bytes, replacing, unpacked
from ..io.readers import InputFile
from ..model.calibration import Origin
from ..model.checking import Check
from ..model.corrector import Recipe
from ..model.model import Model
from ..progress import SILENT, Progress
from ..readouts.detection.trials import Detection
from ..readouts.transfer.validation import Transfer
from .project import Project
from .run import Result, Run, fit_project
from .screening import Screening, screen_project

FORMAT, VERSION = "cfDNA Bridge project", 1
WARNING = "This file holds patient data: every uploaded profile and the sample sheet."
# These follow from the saved model and inputs, and are quicker to redo than to store.
REDONE = ("copy_number", "subclones", "signatures")

Outcome = Run | Screening


def run_project(project: Project, progress: Progress = SILENT) -> Outcome:
    """Apply the project's saved model if it has one, and otherwise fit."""
    return (screen_project if "model" in project.files else fit_project)(project, progress)


def project_bytes(outcome: Outcome) -> bytes:
    content: dict[str, Any] = {"warning": WARNING, "project": outcome.project.describe(vars)}
    if isinstance(outcome, Run):
        content |= {
            "analyses": outcome.analyses,
            "detection": outcome.detection and vars(outcome.detection),
            "results": {label: _saved(result) for label, result in outcome.results.items()},
        }
    return pack(FORMAT, VERSION, content)


def project_from_bytes(data: bytes, name: str, progress: Progress = SILENT) -> Outcome:
    with unpacked(data, name, FORMAT, VERSION) as content:
        project = Project.described(content["project"], lambda entry: InputFile(**entry))
        if "results" not in content:
            return screen_project(project, progress)
        results = {
            label: _restored(saved, project, label, name)
            for label, saved in content["results"].items()
        }
        detection = content["detection"] and Detection(**_with_tuples(content["detection"]))
        run = Run(project, results, content["analyses"], detection)
    run.analyse_all([each for each in run.analyses if each in REDONE], progress)
    return run


def save_project(outcome: Outcome, path: str | os.PathLike[str]) -> None:
    """Save the inputs, choices and results. The file holds patient data."""
    data = project_bytes(outcome)
    with replacing(path) as file:
        file.write(data)


def open_project(path: str | os.PathLike[str]) -> Outcome:
    return project_from_bytes(read_bytes(path), str(path))


def _saved(result: Result) -> dict[str, Any]:
    return {
        "model": result.model.to_bytes(),
        "diagnostics": result.model.diagnostics,
        "check": asdict(result.check),
        "comparison": result.comparison,
        "transfer": result.transfer and vars(result.transfer),
    }


def _restored(saved: dict[str, Any], project: Project, label: str, name: str) -> Result:
    model, choices = Model.from_bytes(saved["model"], name), project.choices
    fitted = replace(model.corrector.fitted, diagnostics=saved["diagnostics"])
    corrector = replace(model.corrector, fitted=fitted)
    recipe = Recipe(
        corrector.method, model.settings, choices.confounded, choices.seed, model.uncorrected
    )
    origin = Origin(project.studies[label], recipe, corrector)
    check, verdict = saved["check"], saved["check"]["verdict"]
    findings = {
        domain: Finding(**_with_tuples(each)) for domain, each in verdict["findings"].items()
    }
    curves, pairing = _rebuilt(QQ, check["qq"]), _rebuilt(Pairing, check["pairing"])
    return Result(
        replace(model, corrector=corrector, origin=origin),
        Check(Verdict(findings, tuple(verdict["remarks"])), check["scores"], curves, pairing),
        comparison=saved["comparison"],
        transfer=saved["transfer"] and Transfer(**_with_tuples(saved["transfer"])),
    )


def _rebuilt(build: type, by_domain: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {
        domain: {stage: build(**fields) for stage, fields in stages.items()}
        for domain, stages in by_domain.items()
    }


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
    }
