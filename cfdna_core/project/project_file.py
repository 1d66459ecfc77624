"""Saving a project with its results, and opening it again. docs/files.md describes the format."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from ..data.screening import screen
from ..errors import InputError, listing
from ..evaluation.qq import QQ
from ..evaluation.replicates import Pairing
from ..evaluation.verdict import Verdict
from ..io.container import pack, read_bytes, unpacked
from ..io.drafts import replacing
from ..io.readers import InputFile
from ..io.schema import ARRAY, BYTES, FRAME, NUMBER, TEXT, TEXTS, dict_of, record
from ..model.checking import Check
from ..model.corrector import Recipe
from ..model.cross_fits import CrossFits
from ..model.fitted import FittedModel
from ..model.model import Model
from ..model.model_file import FINDING
from ..progress import SILENT, Progress
from .analyses import ANALYSES
from .project import Project, project_from_format_1, project_schema
from .result import StudyResult
from .run import ALL_KINDS, Run, run_project

FORMAT, VERSION = "cfDNA Bridge project", 2
WARNING = "This file holds patient data: every uploaded profile and the sample sheet."

Content = dict[str, Any]

PROJECT = project_schema(record(InputFile, name=TEXT, data=BYTES))
CHECK = record(
    Check,
    verdict=record(Verdict, findings=dict_of(FINDING), remarks=TEXTS),
    scores=FRAME,
    qq=dict_of(dict_of(record(QQ, observed=ARRAY, permuted=ARRAY))),
    pairing=dict_of(dict_of(record(Pairing, distances=ARRAY, r2=NUMBER))),
)


def project_bytes(run: Run) -> bytes:
    fits = {} if run.project.is_weekly else run.results
    content = {
        "warning": WARNING,
        "project": PROJECT.dump(run.project),
        "fits": {label: _saved(result.model) for label, result in fits.items()},
        "analyses": run.saved_findings(),
    }
    return pack(FORMAT, VERSION, content)


def project_from_bytes(data: bytes, name: str, progress: Progress = SILENT) -> Run:
    with unpacked(data, name, FORMAT, VERSION) as content:
        if content["format_version"] == 1:
            content = _from_format_1(content)
        if unknown := [each for each in content["analyses"] if each not in ANALYSES]:
            raise InputError(
                f"'{name}' holds the analysis {listing(unknown)}, which this cfDNA Bridge lacks. "
                "Upgrade cfDNA Bridge, or register that analysis first."
            )
        project = PROJECT.load(content["project"])
        if project.is_weekly:
            run = run_project(project, progress.part(0, 0.5))
        else:
            fits = content["fits"].items()
            run = Run(project, {label: _restored(fit, project, label, name) for label, fit in fits})
        run.restore(content["analyses"], progress.part(0.5, 1))
    return run


def save_project(run: Run, path: str | os.PathLike[str]) -> None:
    """Save the inputs, choices and results. The file holds patient data."""
    data = project_bytes(run)
    with replacing(path) as file:
        file.write(data)


def open_project(path: str | os.PathLike[str]) -> Run:
    return project_from_bytes(read_bytes(path), str(path))


def _saved(model: FittedModel) -> Content:
    return {
        "model": model.to_bytes(),
        "diagnostics": model.diagnostics,
        "check": CHECK.dump(model.check()),
        "fold_seed": model.fits.seed,
    }


def _restored(saved: Content, project: Project, label: str, name: str) -> StudyResult:
    model, choices = Model.from_bytes(saved["model"], name), project.choices
    fitted = replace(model.corrector.fitted, diagnostics=saved["diagnostics"])
    corrector = replace(model.corrector, fitted=fitted)
    recipe = Recipe(
        corrector.method, model.settings, choices.confounded, choices.seed, model.uncorrected
    )
    study = project.studies[label]
    fits = CrossFits(screen(study), corrector.lens, choices.confounded, saved["fold_seed"])
    check = CHECK.load(saved["check"])
    return StudyResult(
        FittedModel(corrector, model.description, study, recipe, fits, model.calibration(), check)
    )


def _from_format_1(old: Content) -> Content:
    results = old.get("results", {})
    for result in results.values():
        for finding in result["check"]["verdict"]["findings"].values():
            finding["doubts_pairs"] = False
    analyses: Content = dict.fromkeys(old.get("analyses", ()))
    for name in ("comparison", "transfer"):
        if found := {
            label: each[name] for label, each in results.items() if each[name] is not None
        }:
            analyses[name] = found
    if old.get("detection"):
        analyses["detection"] = {ALL_KINDS: old["detection"]}
    fits = {label: each | {"fold_seed": 0} for label, each in results.items()}
    return {"project": project_from_format_1(old["project"]), "fits": fits, "analyses": analyses}
