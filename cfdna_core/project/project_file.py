"""Saving a project at any step, and opening it again. docs/files.md describes the format."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

from ..compat.models import Content
from ..compat.projects import current_project
from ..correction.corrector import Recipe
from ..data.screening import screen
from ..errors import InputError, listing
from ..evaluation.checking import Check
from ..evaluation.trial import Trial
from ..fitting.study_model import StudyModel
from ..io.container import pack, read_bytes, unpacked
from ..io.drafts import replacing
from ..io.readers import InputFile
from ..io.schema import BYTES, FLAG, TEXT, TEXTS, Schema, dict_of, record, schema_of
from ..model.model import Model
from .analyses import ANALYSES
from .project import Project, ProjectPart, Upload, project_schema
from .result import StudyResult
from .run import Run, run_project

FORMAT, VERSION = "cfDNA Bridge project", 3
WARNING = "This file holds patient data: every uploaded profile and the sample sheet."

PROJECT = project_schema(record(InputFile, name=TEXT, data=BYTES))
PLACE: Schema[Any] = record(dict, has_results=FLAG, step=TEXT, is_applying=FLAG, is_comparable=FLAG)
CHECK = schema_of(Check)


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
    zones = {label: [u.domain for u in part.uploads] for label, part in work.project.parts.items()}
    content = {
        "warning": WARNING,
        "project": PROJECT.dump(work.project),
        "place": PLACE.dump(work) | {"has_results": run is not None, "zones": zones},
        "fits": {label: _saved(result.model) for label, result in fits.items()},
        "analyses": {} if run is None else run.saved_outputs(),
    }
    return pack(FORMAT, VERSION, content)


def project_bytes(run: Run) -> bytes:
    return work_bytes(Work(run.project, has_results=True, is_applying=run.project.is_weekly), run)


def saved_work(data: bytes, name: str) -> Work:
    """All but the results, which take longer: see `project_from_bytes`."""
    with unpacked(data, name, FORMAT, VERSION) as content:
        return _work(_current(content, name))


def project_from_bytes(data: bytes, name: str) -> Run:
    """A project that was saved before its run is run now."""
    with unpacked(data, name, FORMAT, VERSION) as content:
        content = _current(content, name)
        work = _work(content)
        project = work.project
        if project.is_weekly or not work.has_results:
            run = run_project(project)
        else:
            fits = content["fits"].items()
            run = Run(project, {label: _restored(fit, project, label, name) for label, fit in fits})
        run.restore(content["analyses"])
    return run


def save_project(run: Run, path: str | os.PathLike[str]) -> None:
    """Save a run's inputs, choices and results. The file holds patient data.

    Parameters
    ----------
    run : Run
        From `run_project` or `open_project`.
    path : str or Path
        By convention it ends in `.cfdnaproject`. The file is written whole or not at all.

    Returns
    -------
    None

    Examples
    --------
    >>> paths = {"lab": "sample_data/three_labs_lengths/lab_a.csv"}
    >>> project = cfdna_core.Project.from_paths({"lengths": paths})
    >>> cfdna_core.save_project(cfdna_core.run_project(project), "study.cfdnaproject")
    """
    data = project_bytes(run)
    with replacing(path) as file:
        file.write(data)


def open_project(path: str | os.PathLike[str]) -> Run:
    """Open a project file of any release, with its results as they were saved.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Run
        A project that was saved before its run is run now.

    Examples
    --------
    >>> paths = {"lab": "sample_data/three_labs_lengths/lab_a.csv"}
    >>> project = cfdna_core.Project.from_paths({"lengths": paths})
    >>> cfdna_core.save_project(cfdna_core.run_project(project), "study.cfdnaproject")
    >>> cfdna_core.open_project("study.cfdnaproject").results["lengths"].model.kind
    'lengths'
    """
    return project_from_bytes(read_bytes(path), str(path))


def _current(content: Content, name: str) -> Content:
    content = current_project(content, lambda model: Model.from_bytes(model, name).kind)
    if unknown := [each for each in content["analyses"] if each not in ANALYSES]:
        raise InputError(
            f"'{name}' holds the analysis {listing(unknown)}, which is not installed here. "
            "Install the plug-in that provides it, beside cfDNA Bridge."
        )
    return content


def _work(content: Content) -> Work:
    project, place = PROJECT.load(content["project"]), content["place"]
    zones = dict_of(TEXTS).load(place["zones"])
    parts = {label: _with_zones(project.parts.get(label), each) for label, each in zones.items()}
    return Work(replace(project, parts=parts), **PLACE.load(place))


def _with_zones(part: ProjectPart | None, domains: tuple[str, ...]) -> ProjectPart:
    """With the domains that have no files yet, which a project's description leaves out."""
    part = part or ProjectPart(())
    filled = {upload.domain: upload for upload in part.uploads}
    return replace(part, uploads=tuple(filled.get(name) or Upload(name) for name in domains))


def _saved(model: StudyModel) -> Content:
    return {
        "model": model.to_bytes(),
        "diagnostics": model.diagnostics,
        "check": CHECK.dump(model.check),
        "fold_seed": model.trial.seed,
    }


def _restored(saved: Content, project: Project, label: str, name: str) -> StudyResult:
    model, study = Model.from_bytes(saved["model"], name), project.study(label)
    fitted = replace(model.corrector.fitted, diagnostics=saved["diagnostics"])
    corrector = replace(model.corrector, fitted=fitted)
    recipe = Recipe(corrector.method, model.settings, model.uncorrected)
    trial = Trial(screen(study), corrector.lens, saved["fold_seed"])
    restored = StudyModel(corrector, model.description, study, recipe, trial, model.calibration)
    restored.check = CHECK.load(saved["check"])
    if restored.checksum != model.checksum:  # an older format's: its weeks must stay its own
        extends = (*model.description.extends, model.checksum)
        restored.description = replace(model.description, extends=extends)
    return StudyResult(restored, project.terms_of_run, project.history(model))
