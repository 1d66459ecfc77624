"""Saving a project at any step, and opening it again. docs/files.md describes the format."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ..correction.corrector import Recipe
from ..data.screening import screen
from ..errors import InputError, listing
from ..evaluation.checking import Check
from ..evaluation.evidence import INTERVAL_IN_ERRORS
from ..evaluation.qq import QQ
from ..evaluation.replicates import Pairing
from ..evaluation.verdict import Verdict
from ..fitting.study_model import FittedModel
from ..io.container import pack, read_bytes, unpacked
from ..io.drafts import replacing
from ..io.readers import InputFile
from ..io.schema import ARRAY, BYTES, FLAG, FRAME, NUMBER, TEXT, TEXTS, dict_of, record
from ..model.cross_fits import CrossFits
from ..model.model import Model
from ..model.model_file import FINDING
from ..progress import SILENT, Progress
from .analyses import ANALYSES
from .project import Project, ProjectPart, Upload, project_from_format_1, project_schema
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


@dataclass(frozen=True)
class Work:
    """A project, and where the analyst stood with it in the app."""

    project: Project
    has_results: bool
    step: str = "results"
    is_applying: bool = False  # a saved model, which may be yet to come
    is_comparable: bool = False  # she confirmed that the domains hold comparable people


def work_bytes(work: Work, run: Run | None = None) -> bytes:
    """`run` is the results of the work's project, if it has any."""
    fits = {} if run is None or run.project.is_weekly else run.results
    parts = work.project.parts
    content = {
        "warning": WARNING,
        "project": PROJECT.dump(work.project),
        "place": {
            "has_results": run is not None,
            "step": work.step,
            "is_applying": work.is_applying,
            "is_comparable": work.is_comparable,
            "zones": {label: [u.domain for u in part.uploads] for label, part in parts.items()},
        },
        "fits": {label: _saved(result.model) for label, result in fits.items()},
        "analyses": {} if run is None else run.saved_findings(),
    }
    return pack(FORMAT, VERSION, content)


def project_bytes(run: Run) -> bytes:
    return work_bytes(_finished(run.project), run)


def saved_work(data: bytes, name: str) -> Work:
    """All but the results, which take longer: see `project_from_bytes`."""
    with unpacked(data, name, FORMAT, VERSION) as content:
        return _work(_current(content, name))


def project_from_bytes(data: bytes, name: str, progress: Progress = SILENT) -> Run:
    """A project that was saved before its run is run now."""
    with unpacked(data, name, FORMAT, VERSION) as content:
        content = _current(content, name)
        work = _work(content)
        project = work.project
        if project.is_weekly or not work.has_results:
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


def _current(content: Content, name: str) -> Content:
    if content["format_version"] == 1:
        content = _from_format_1(content, name)
    if unknown := [each for each in content["analyses"] if each not in ANALYSES]:
        raise InputError(
            f"'{name}' holds the analysis {listing(unknown)}, which this cfDNA Bridge lacks. "
            "Upgrade cfDNA Bridge, or register that analysis first."
        )
    return content


def _finished(project: Project) -> Work:
    return Work(project, has_results=True, is_applying=project.is_weekly)


def _work(content: Content) -> Work:
    project, place = PROJECT.load(content["project"]), content["place"]
    if place is None:
        return _finished(project)
    zones = dict_of(TEXTS).load(place["zones"])
    parts = {label: _with_zones(project.parts.get(label), each) for label, each in zones.items()}
    return Work(
        replace(project, parts=parts),
        FLAG.load(place["has_results"]),
        TEXT.load(place["step"]),
        FLAG.load(place["is_applying"]),
        FLAG.load(place["is_comparable"]),
    )


def _with_zones(part: ProjectPart | None, domains: tuple[str, ...]) -> ProjectPart:
    """With the domains that have no files yet, which a project's description leaves out."""
    part = part or ProjectPart(())
    filled = {upload.domain: upload for upload in part.uploads}
    return replace(part, uploads=tuple(filled.get(name) or Upload(name) for name in domains))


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
        FittedModel(corrector, model.description, study, recipe, fits, model.calibration(), check),
        choices.criteria,
    )


def _with_intervals(scores: pd.DataFrame) -> pd.DataFrame:
    """Format 1 kept only the standard errors over its folds."""
    for name in scores.columns.intersection(["bias_removed", "signal_kept"]):
        reach = INTERVAL_IN_ERRORS * scores[f"{name}_se"]
        scores[f"{name}_low"], scores[f"{name}_high"] = scores[name] - reach, scores[name] + reach
    if "bias_removed_high" in scores:
        scores["bias_removed_high"] = scores["bias_removed_high"].clip(upper=1)
    return scores


def _from_format_1(old: Content, file_name: str) -> Content:
    results = old.get("results", {})
    for label, result in results.items():
        # Its fits guessed some kinds that are asked about now.
        old["project"]["parts"][label]["kind"] = Model.from_bytes(result["model"], file_name).kind
        for finding in result["check"]["verdict"]["findings"].values():
            finding["doubts_pairs"] = False
        scores = _with_intervals(FRAME.load(result["check"]["scores"]))
        result["check"]["scores"] = FRAME.dump(scores)
    analyses: Content = dict.fromkeys(old.get("analyses", ()))
    for name in ("comparison", "transfer"):
        if found := {
            label: each[name] for label, each in results.items() if each[name] is not None
        }:
            analyses[name] = found
    if old.get("detection"):
        analyses["detection"] = {ALL_KINDS: old["detection"]}
    fits = {label: each | {"fold_seed": 0} for label, each in results.items()}
    return {
        "project": project_from_format_1(old["project"]),
        "place": None,
        "fits": fits,
        "analyses": analyses,
    }
