"""What there is to show of a run, by tab, for the app, its presentation and the report."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Literal

from ..model.calibration import has_copy_number
from ..project.analyses import ANALYSES
from ..project.analyses.comparison import score_table
from ..project.analysis import Analysis, Exhibit, Exhibits
from ..project.result import StudyResult
from ..project.run import ALL_KINDS, Run
from . import exhibits

PATIENT_TABLES = ("result", "furthest", "weights")  # too fine for a slide


@dataclass(frozen=True)
class Tab:
    """`exhibits` takes the answers to what the tab `asks`: a sheet column to colour by and whether
    to size by stage, which have defaults; or a patient's domain and id."""

    title: str
    exhibits: Callable[..., Exhibits]
    asks: Literal["colouring", "patient"] | None = None
    analyses: tuple[Analysis, ...] = ()  # which fill it once they have run
    is_for_all_kinds: bool = False


def tabs(run: Run, label: str) -> list[Tab]:
    patient = Tab("Patient", partial(patient_exhibits, run, label), "patient")
    return [*_of_fit(run, label), *_of_analyses(run, label), patient]


def patient_exhibits(run: Run, label: str, domain: str, sample: str) -> Iterator[Exhibit]:
    result = run.results[label]
    for name in run.available:
        if name == run.in_use(name) and label in run.suited(name):
            found = run.found.get(name, {}).get(label)
            yield from ANALYSES[name].patient(result, found, domain, sample)


def examples(run: Run, label: str) -> dict[str, Exhibits]:
    """Patients who tell the study's story, by heading. If no analysis picks any, a case."""
    found: dict[str, Exhibits] = {}
    for analysis, subject, output in run.outputs(label):
        found |= analysis.examples(subject, output)
    study = run.results[label].study
    if found or has_copy_number(study.preparation):
        return found
    for domain in study.sources:
        if len(cases := study.tables[domain].index[study.is_case(domain)]):
            return {"A patient among the controls": patient_exhibits(run, label, domain, cases[0])}
    return {}


def statistics(result: StudyResult) -> Exhibits:
    """The evidence that folds away under the answers. A domain that was left alone has no after."""
    scores, verdict = result.check.scores, result.check.verdict
    if not scores.empty:
        shown = scores[(scores["stage"] == "before") | scores["domain"].isin(verdict.corrected)]
        yield score_table("scores", "Held-out scores", shown.set_index(["domain", "stage"]))


def first_plot(result: StudyResult) -> Exhibit:
    """What stands beside the verdict: the differences that its figure for the bias sums up."""
    return next(iter(exhibits.profiles(result)))


def slides(run: Run, label: str) -> dict[str, list[Exhibit]]:
    """The presentation of a study, by heading: one figure each, so that it fills one screen."""
    shown = {"The protocols before and after": exhibits.embedding("pca", run.results[label])}
    shown |= examples(run, label)
    for analysis, subject, found in chain(run.outputs(label), run.outputs(ALL_KINDS)):
        if analysis.slide:
            shown[analysis.slide] = analysis.exhibits_of(subject, found)
    figures = {name: [x for x in own if x.key not in PATIENT_TABLES] for name, own in shown.items()}
    return {heading: own[:1] for heading, own in figures.items() if own}


def _of_fit(run: Run, label: str) -> Iterator[Tab]:
    if run.project.is_weekly:
        return
    result = run.results[label]

    def overview(*colouring: Any) -> Exhibits:
        yield from exhibits.embedding("pca", result, *colouring)
        yield from exhibits.evidence(result)

    yield Tab("Overview", overview, "colouring")
    yield Tab("t-SNE", partial(exhibits.embedding, "tsne", result), "colouring")
    yield Tab("Profiles", partial(exhibits.profiles, result))
    if result.study.sources:
        yield Tab("Transport plan", partial(exhibits.transport, result))


def _of_analyses(run: Run, label: str) -> Iterator[Tab]:
    by_title: dict[str, list[Analysis]] = {}
    for analysis in (ANALYSES[name] for name in run.available):
        if analysis.all_kinds or label in run.suited(analysis.name):
            by_title.setdefault(analysis.tab or analysis.title, []).append(analysis)

    def shown(analyses: list[Analysis]) -> Iterator[Exhibit]:
        for analysis, subject, found in chain(run.outputs(label), run.outputs(ALL_KINDS)):
            if analysis in analyses:
                yield from analysis.exhibits_of(subject, found)

    for title, analyses in by_title.items():
        is_shared = all(analysis.all_kinds for analysis in analyses)
        yield Tab(title, partial(shown, analyses), None, tuple(analyses), is_shared)
