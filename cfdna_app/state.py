"""A browser's work, which its tabs share. Nothing here is shared between browsers."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from threading import RLock
from typing import Any, Concatenate, ParamSpec, TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from cfdna_core import Analysis, InputError, Model, Project, run_project
from cfdna_core.frontend import (
    SOLE,
    InputFile,
    ProjectPart,
    Run,
    SampleTable,
    Study,
    Upload,
    Work,
    method_title,
    project_from_bytes,
    tell,
)

from . import identity, server
from .job import Job
from .keeping import Keeper

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")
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
    answers: Mapping[str, Callable[[], None]]
    offers_saving: bool = False


def edit(
    change: Callable[Concatenate[Session, Arguments], None],
) -> Callable[Concatenate[Session, Arguments], None]:
    """Tabs and uploads each have a thread, so changes take turns. A refusal goes on the page."""

    @wraps(change)
    def in_turn(state: Session, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        with state.lock:
            try:
                change(state, *args, **kwargs)
            except InputError as refusal:
                state.error = refusal.with_traceback(None)

    return in_turn


@dataclass
class Session:
    project: Project = field(default_factory=lambda: Project({SOLE: blank_part()}))
    task: str = FIT
    confirmed_comparable: bool = False
    outcome: Run | None = None
    job: Job | None = None
    error: InputError | None = None  # of the last job or change
    reads: Any = None  # what `counting` keeps
    prompts: list[Prompt] = field(default_factory=list)
    view: dict[str, Any] = field(default_factory=dict)  # by the keys in VIEW
    destination: str | None = None  # the step that the router goes to on its next turn
    analysing: bool = False  # the results stay on show while the job runs
    tried: set[str] = field(default_factory=set)  # analyses that started by themselves
    secret: str = field(default_factory=secrets.token_hex)  # the address of uploads to this work
    lock: RLock = field(default_factory=RLock)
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
        return self.job is not None and self.job.is_alive()

    @property
    def model(self) -> Model | None:
        """The saved model, if one is loaded and opens. A refusal is shown beside its file."""
        with suppress(InputError):
            if self.project.is_weekly:
                return self.project.model
        return None

    @property
    def samples(self) -> SampleTable | None:
        """The table of samples, if there are any. What is wrong with a file is shown beside it."""
        with suppress(InputError):
            if len(self.project.samples.rows):
                return self.project.samples
        return None

    @property
    def version(self) -> int:
        """It changes with whatever another tab would have to draw again."""
        told = self.task, self.confirmed_comparable, self.error, *self.prompts
        return hash((self.project.key, *self.project.zones, self.job, self.outcome, told))

    def upload(self, zone: str) -> Upload:
        if zone not in self.project.zones:
            raise InputError("That drop zone has been removed. Use another.")
        return self.project.zones[zone]

    @edit
    def start_over(self, project: Project | None = None) -> None:
        """Nothing stays, and a file that is still on its way finds nobody at the old address."""
        self.cancel()
        vars(self).update(vars(Session(lock=self.lock)))
        self.project = project or self.project

    def work(self, step: str) -> Work:
        has_results, is_applying = self.fresh_outcome is not None, self.task == APPLY
        return Work(self.project, has_results, step, is_applying, self.confirmed_comparable)

    def studies(self) -> dict[str, Study]:
        """The prepared data. The slow libraries start to load meanwhile."""
        server.libraries()
        return self.project.studies

    @edit
    def answer(self, prompt: Prompt, act: Callable[[], None]) -> None:
        if prompt in self.prompts:  # unless another tab has answered it
            self.prompts.remove(prompt)
            act()

    @edit
    def change(self, **changes: Any) -> None:
        self.load(replace(self.project, **changes))

    def load(self, project: Project) -> None:
        if project.key != self.project.key:
            self.cancel()
            self.error = None
        if project.data_key == self.project.data_key:
            project.adopt_studies(self.project)
        self.project = project

    @edit
    def choose(self, **choices: Any) -> None:
        self.change(choices=replace(self.project.choices, **choices))

    @edit
    def change_part(self, label: str, **changes: Any) -> None:
        part = replace(self.project.parts[label], **changes)
        self.change(parts=self.project.parts | {label: part})

    @edit
    def run(self) -> None:
        self.start("Running", partial(run_project, self.project))

    def open(self, work: Work, file: InputFile) -> None:
        """Go on where a project was saved."""
        self.start_over(work.project)
        self.task = APPLY if work.is_applying or work.project.is_weekly else FIT
        self.confirmed_comparable = work.is_comparable
        if work.has_results:
            self.start("Opening the project", partial(project_from_bytes, file.data, file.name))
        self.destination = work.step

    @edit
    def analyse(self, analysis: Analysis) -> None:
        if (run := self.fresh_outcome) is not None:
            self.start(analysis.title, partial(run.analyse, analysis.name), analysing=True)

    @edit
    def use_method(self, label: str, method: str) -> None:
        """The results stay until the new ones are ready, so cancelling loses nothing."""
        if (run := self.fresh_outcome) is not None:
            self.start(
                method_title(method), partial(run.with_method, label, method), analysing=True
            )

    @edit
    def cancel(self) -> None:
        if self.job is not None:
            self.job.cancel()
            self.job = None

    @edit
    def collect(self) -> None:
        """Take over what a finished job made."""
        if self.job is None or self.job.is_alive():
            return
        job, self.job = self.job, None
        self.error = job.error
        if job.result is not None:
            self.outcome, self.project = job.result, job.result.project
            self.task = APPLY if self.project.is_weekly else FIT
            self._remembered, self.tried = {}, set()

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Make something about the current results once; the longest unused is forgotten first."""
        kept = self._remembered  # what is still being made at Start over must not outlast it
        try:
            value = kept.pop(key)
        except KeyError:
            value = make()
        kept[key] = value
        for unused in list(kept)[:-MOST_REMEMBERED]:
            kept.pop(unused, None)
        return value

    def start(self, title: str, work: Callable[[], Any], analysing: bool = False) -> None:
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
    """Give this tab its browser's work."""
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
