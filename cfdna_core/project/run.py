"""Running a project: a result for each kind of profile, and the further analyses on request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .. import progress
from ..errors import InputError, listing
from ..evaluation.detection.trials import Detection
from ..fitting.fit import fit_study
from ..io.schema import dict_of
from ..model.verdict import GRADES
from .analyses import ANALYSES, BUILT_IN
from .analyses.comparison import COMPARISON, confounded_in_comparison, settings_of, with_own_row
from .analysis import OWN_TABLES, Analysis, Banner
from .project import Project
from .result import Result, StudyResult, WeeklyResult

ALL_KINDS = ""  # in place of a label, for what an analysis finds in all kinds together


class Output(NamedTuple):
    """What one analysis found in one subject."""

    analysis: Analysis
    subject: Any
    found: Any


@dataclass(eq=False)
class Run:
    """A fit with its study, or a week's samples through a saved model."""

    project: Project
    results: dict[str, Any]  # by label: each a StudyResult, or a WeeklyResult
    found: dict[str, dict[str, Any]] = field(default_factory=dict)  # by analysis, then by label
    _suited: dict[str, list[str]] = field(default_factory=dict, repr=False)

    @property
    def analyses(self) -> list[str]:
        """Those that are done."""
        return [name for name in ANALYSES if name in self.found]

    @property
    def available(self) -> list[str]:
        """The analyses that these data allow."""
        return [name for name in ANALYSES if self.suited(name)]

    @property
    def detection(self) -> Detection | None:
        return self.found.get("detection", {}).get(ALL_KINDS)

    def suited(self, name: str) -> list[str]:
        """The labels of the subjects that an analysis suits."""
        if name not in self._suited:
            analysis = ANALYSES[name]
            serves = analysis.for_new_samples if self.project.is_weekly else analysis.for_studies
            labels = [ALL_KINDS] if analysis.all_kinds else list(self.results)
            self._suited[name] = [x for x in labels if serves and analysis.suits(self.subject(x))]
        return self._suited[name]

    def subject(self, label: str) -> Any:
        return self.results if label == ALL_KINDS else self.results[label]

    def analyse(self, name: str) -> None:
        """Add an analysis, for every kind that it suits. It replaces its variants.

        Parameters
        ----------
        name : str
            One of `available`.

        Returns
        -------
        None
            What it found goes into the run's downloads.

        Examples
        --------
        >>> paths = {"lab": "sample_data/tumour_coverage/old_kit.csv"}
        >>> run = cfdna_core.run_project(cfdna_core.Project.from_paths({"bins": paths}))
        >>> run.analyse("copy_number")
        >>> "segments.csv" in cfdna_core.downloads(run)
        True
        """
        if name not in self.available:
            needs = f"It takes {x}. " if name in ANALYSES and (x := ANALYSES[name].takes) else ""
            raise InputError(
                f"The analysis '{name}' does not suit these data. {needs}Choose from "
                f"{listing(self.available, 9) or 'none'}."
            )
        self._analyse(name, self.suited(name))

    def analyse_all(self, names: Iterable[str]) -> None:
        for name in progress.steps(list(names), "Analysing"):
            self.analyse(name)

    def complete(self) -> None:
        """Add the analyses that belong to every such run."""
        for name in self.available:
            is_automatic = ANALYSES[name].is_automatic
            labels = [label for label in self.suited(name) if is_automatic(self.subject(label))]
            if labels and self.in_use(name) not in self.found:
                self._analyse(name, labels)

    def with_method(self, label: str, method: str) -> Run:
        """A new run, in which that kind has this method: as in the comparison, which stays, or
        else at its defaults."""
        tables, choices = self.found.get(COMPARISON.name, {}), self.project.choices
        settings = settings_of(tables[label], method) if label in tables else {}
        part = replace(self.project.parts[label], method=method, settings=settings)
        choices = replace(choices, confounded=confounded_in_comparison(self.results[label]))
        project = replace(self.project, parts=self.project.parts | {label: part}, choices=choices)
        if choices == self.project.choices:
            project.adopt_studies(self.project)
        result = _fit(project, label)
        run = Run(project, self.results | {label: result})
        if label in tables:
            run.found[COMPARISON.name] = tables | {label: with_own_row(result, tables[label])}
        run.complete()
        return run

    def in_use(self, name: str) -> str:
        """The variant of an analysis that is done, or else its plain form."""
        done = (each for each in self.found if _family(each) == _family(name))
        return next(done, _family(name))

    def is_done(self, name: str) -> bool:
        """Whether the analysis, or a variant of it, has run on every kind that it suits."""
        return set(self.suited(name)) <= self.found.get(self.in_use(name), {}).keys()

    def outputs(self, label: str) -> Iterator[Output]:
        for name in self.analyses:
            if label in self.found[name]:
                yield Output(ANALYSES[name], self.subject(label), self.found[name][label])

    def banner(self, label: str) -> Banner:
        grade, headline, lines = self.results[label].banner()
        remarks = []
        for analysis, subject, found in self.outputs(label):
            remarks += analysis.remarks(subject, found)
            if tally := analysis.tally(subject, found):
                grade, headline = max(grade, "caution", key=GRADES.index), f"{headline}; {tally}"
        return Banner(
            grade, headline, [*remarks, *lines] if self.project.is_weekly else [*lines, *remarks]
        )

    def overall(self) -> Banner | None:
        """With several kinds, the worst one's headline, under its name."""
        if len(self.results) == 1:
            return None
        banners = {label: self.banner(label) for label in self.results}
        label = max(banners, key=lambda each: GRADES.index(banners[each].grade))
        if banners[label].grade == "good":
            return Banner("good", "Every kind is bridged, or needed no correction", [])
        return Banner(banners[label].grade, f"{label}: {banners[label].headline}", [])

    def verdict_table(self) -> pd.DataFrame:
        """With several domains or kinds, a row for each; and otherwise empty."""
        if self.project.is_weekly:
            return pd.DataFrame()
        tables = {label: each.model.verdict.table() for label, each in self.results.items()}
        table = pd.concat(tables, names=["kind"])
        if len(table) < 2:
            return pd.DataFrame()
        return table if len(tables) > 1 else table.droplevel("kind")

    def saved_outputs(self) -> dict[str, dict[str, Any] | None]:
        """By analysis and label, as its schema saves it; None for one that is worked out again."""
        schemas = {name: ANALYSES[name].schema for name in self.analyses}
        return {
            name: None if schema is None else dict_of(schema).dump(self.found[name])
            for name, schema in schemas.items()
        }

    def restore(self, saved: dict[str, dict[str, Any] | None]) -> None:
        """The inverse of `saved_outputs`."""
        for name in progress.steps(saved, "Analysing"):
            schema, content = ANALYSES[name].schema, saved[name]
            if schema is None or content is None:
                self._analyse(name, self.suited(name))
            else:
                self.found[name] = dict_of(schema).load(content)
        self.complete()

    def _analyse(self, name: str, labels: list[str]) -> None:
        analysis = ANALYSES[name]
        found = {
            label: analysis.run(self.subject(label), progress.tell)
            for label in progress.steps(labels, analysis.title)
        }
        if name not in BUILT_IN:
            for label, each in found.items():
                self._require_free_names(analysis, analysis.tables(self.subject(label), each))
        # One assignment, since a page may be reading while this runs in the background.
        others = {each: kept for each, kept in self.found.items() if _family(each) != _family(name)}
        self.found = others | {name: found}

    def _require_free_names(self, analysis: Analysis, tables: Iterable[str]) -> None:
        """Each table becomes a file, which would silently replace another of that name."""
        others = [name for name in ANALYSES if _family(name) != _family(analysis.name)]
        taken = [*OWN_TABLES, *(table for name in others for table in ANALYSES[name].about)]
        for name in set(others) & self.found.keys() - BUILT_IN:
            for label, found in self.found[name].items():
                taken += ANALYSES[name].tables(self.subject(label), found)
        taken = [each.casefold() for each in taken]
        if clashes := [x for x in tables if x.casefold() in taken or Path(x).name != x]:
            raise InputError(
                f"The analysis '{analysis.name}' names a table {listing(clashes)}, which another "
                "output has, or which is no plain file name. Rename that table in the analysis."
            )


def _family(name: str) -> str:
    return ANALYSES[name].variant_of or name


def run_project(project: Project) -> Run:
    """Apply the project's saved model, or else fit every kind and check it on unseen samples.

    Parameters
    ----------
    project : Project

    Returns
    -------
    Run
        `results` has each kind's, by its label. `analyse(name)` adds one of `available`.

    Examples
    --------
    >>> folder = "sample_data/tumour_coverage"
    >>> paths = {kit: f"{folder}/{kit}.csv" for kit in ("old_kit", "new_kit")}
    >>> project = cfdna_core.Project.from_paths({"bins": paths}, samples=f"{folder}/samples.csv")
    >>> cfdna_core.run_project(project).results["bins"].check.verdict.grade
    'good'
    """
    run = Run(project, _applied(project) if project.is_weekly else _fitted(project))
    run.complete()
    return run


def _fitted(project: Project) -> dict[str, Result]:
    labels = progress.steps(project.labels, "Preparing the profiles")
    return {label: _fit(project, label) for label in labels}


def _fit(project: Project, label: str) -> StudyResult:
    part, terms = project.parts[label], project.terms_of_run  # which refuses a wrong plan at once
    model = fit_study(project.study(label), part.method, part.settings)
    model.complete()
    return StudyResult(model, terms, project.history(model))


def is_new_batch(project: Project, domain: str) -> bool:
    """Whether the user has said that a domain is new, so that the saved model is to learn it."""
    named = project.choices.new_batches
    return project.model.corrector.method.has_signatures if named is None else domain in named


def _applied(project: Project) -> dict[str, Result]:
    if len(project.labels) != 1:
        raise InputError("A saved model corrects one kind of profile. Load that kind alone.")
    (label,), model = project.labels, project.model
    tables = project.tables(label)
    sheet = project.samples.sheet_for(tables)
    for domain in (domain for domain in tables if domain not in model.domains):
        if not is_new_batch(project, domain):
            project.model.require_domain(domain)
        known = {name: table for name, table in tables.items() if name in (domain, *model.domains)}
        model = model.with_domain(known, domain, sheet)
    history = project.history(model)
    model = model.for_pregnancies() if project.choices.pregnancies else model
    return {label: WeeklyResult.of(model, tables, sheet, history)}
