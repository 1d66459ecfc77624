"""Everything that a tab remembers. Nothing here is shared between browsers."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from cfdna_core import Analysis, InputError, Model, Project, run_project
from cfdna_core.frontend import (
    SOLE,
    ProjectPart,
    Run,
    Study,
    Upload,
    Work,
    method_title,
    project_from_bytes,
    saved_work,
    tell,
)

from . import identity, server
from .job import Job
from .keeping import Keeper

Value = TypeVar("Value")
FIT, APPLY, OPEN = TASKS = ("Fit a correction", "Apply a saved model", "Open a project")
MOST_REMEMBERED = 60  # figures: every tab of a run, and a dozen patients
# The keys of the widgets that hold their own value, which a refresh would reset.
VIEW = (
    *("folders", "layout", "coded", "presenting", "kind", "tab", "slide"),
    *("colour_by", "by_stage", "patient"),
)


def blank_part(*domains: str) -> ProjectPart:
    return ProjectPart(tuple(Upload(domain) for domain in domains or ("Domain 1", "Domain 2")))


@dataclass(frozen=True, eq=False)
class Prompt:
    """A question that stops the app until it is answered or cancelled."""

    title: str
    message: str
    answers: dict[str, Callable[[], None]]
    offers_saving: bool = False


@dataclass
class Session:
    project: Project = field(default_factory=lambda: Project({SOLE: blank_part()}))
    task: str = FIT
    confirmed_comparable: bool = False
    outcome: Run | None = None
    job: Job | None = None
    error: InputError | None = None  # of the last job
    prompts: list[Prompt] = field(default_factory=list)
    view: dict[str, Any] = field(default_factory=dict)  # by the keys in VIEW
    destination: str | None = None  # the step that the router goes to on its next turn
    analysing: bool = False  # the results stay on show while the job runs
    tried: set[str] = field(default_factory=set)  # analyses that started by themselves
    _remembered: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def fresh_outcome(self) -> Run | None:
        """The results, unless the inputs or choices have changed since."""
        is_fresh = self.outcome is not None and self.outcome.project.key == self.project.key
        return self.outcome if is_fresh else None

    @property
    def has_work(self) -> bool:
        return bool(self.project.labels or self.project.files)

    @property
    def is_busy(self) -> bool:
        return self.job is not None and self.job.is_running

    @property
    def model(self) -> Model | None:
        """The saved model, if one is loaded and opens. A refusal is shown beside its file."""
        with suppress(InputError):
            if self.project.is_weekly:
                return self.project.model
        return None

    def copy(self) -> Session:
        """For another tab of the same browser. The job and the questions stay with this one."""
        return replace(
            self,
            outcome=self.outcome and replace(self.outcome, found=dict(self.outcome.found)),
            job=None,
            prompts=[],
            view=dict(self.view),
            tried=set(),
            _remembered={},
        )

    def work(self, step: str) -> Work:
        has_results, is_applying = self.fresh_outcome is not None, self.task == APPLY
        return Work(self.project, has_results, step, is_applying, self.confirmed_comparable)

    def studies(self) -> dict[str, Study] | InputError:
        """The prepared data, or what is wrong with it."""
        server.libraries()
        return attempt(lambda: self.project.studies)

    def load(self, project: Project) -> None:
        if project.key != self.project.key:
            self.cancel()
            self.error = None
        if project.data_key == self.project.data_key:
            project.adopt_studies(self.project)
        self.project = project

    def choose(self, **choices: Any) -> None:
        self.load(replace(self.project, choices=replace(self.project.choices, **choices)))

    def change_part(self, label: str, **changes: Any) -> None:
        part = replace(self.project.parts[label], **changes)
        self.load(replace(self.project, parts=self.project.parts | {label: part}))

    def run(self) -> None:
        self._start("Running", partial(run_project, self.project))

    def open(self, data: bytes, name: str) -> None:
        """Go on where a project was saved. A file that is refused changes nothing."""
        if isinstance(work := attempt(partial(saved_work, data, name)), InputError):
            self.error = work
            return
        self.cancel()
        self.project, self.outcome, self.error = work.project, None, None
        self.task = APPLY if work.is_applying or work.project.is_weekly else FIT
        self.confirmed_comparable = work.is_comparable
        if work.has_results:
            self._start("Opening the project", partial(project_from_bytes, data, name))
        self.destination = work.step

    def analyse(self, analysis: Analysis) -> None:
        if (run := self.fresh_outcome) is not None:
            self._start(analysis.title, partial(run.analyse, analysis.name), analysing=True)

    def use_method(self, label: str, method: str) -> None:
        """The results stay until the new ones are ready, so cancelling loses nothing."""
        if (run := self.fresh_outcome) is not None:
            self._start(
                method_title(method), partial(run.with_method, label, method), analysing=True
            )

    def cancel(self) -> None:
        if self.job is not None:
            self.job.cancel()
            self.job = None

    def collect(self) -> None:
        """Take over what a finished job made."""
        if self.job is None or self.job.is_running:
            return
        job, self.job = self.job, None
        self.error = job.error
        if job.result is not None:
            self.confirmed_comparable &= job.result.project.data_key == self.project.data_key
            self.outcome, self.project = job.result, job.result.project
            self.task = APPLY if "model" in self.project.files else FIT
            self._remembered.clear()
            self.tried.clear()

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Make something about the current results once; the longest unused is forgotten first."""
        value = self._remembered.pop(key) if key in self._remembered else make()
        self._remembered[key] = value
        if len(self._remembered) > MOST_REMEMBERED:
            del self._remembered[next(iter(self._remembered))]
        return value

    def _start(self, title: str, work: Callable[[], Any], analysing: bool = False) -> None:
        if self.job is not None:  # a second click
            return

        def once_ready() -> Any:
            while libraries.is_alive():
                tell(0, "Loading the libraries")
                libraries.join(0.1)
            return work()

        # Go to Results now. A move made when the job ends can collide with a tick of the
        # progress timer, which leaves the page blank.
        self.analysing, self.destination = analysing, None if analysing else "results"
        libraries = server.libraries()
        self.error, self.job = None, Job(title, once_ready)


KEEPER = Keeper(Session, server.is_connected)


def resume() -> None:
    """Give this tab its work. After a refresh, that is what the browser had before."""
    context = get_script_run_ctx()
    assert context is not None
    state = KEEPER.work(
        context.session_id, identity.browser(st.context.cookies, st.context.headers)
    )
    if st.session_state.get("session") is not state:
        st.session_state.update(state.view, session=state)
    state.view = {key: st.session_state[key] for key in VIEW if key in st.session_state}


def session() -> Session:
    if "session" not in st.session_state:
        st.session_state["session"] = Session()
    return st.session_state["session"]


def attempt(make: Callable[[], Value]) -> Value | InputError:
    try:
        return make()
    except InputError as refusal:
        return refusal
