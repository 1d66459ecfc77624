"""What each command does."""

from __future__ import annotations

import json
from argparse import Namespace
from collections import Counter
from dataclasses import fields, replace
from functools import partial
from itertools import chain
from pathlib import Path

from ..compat.projects import current_record
from ..data.joining import domain_labels
from ..errors import InputError, counted, listing
from ..fitting import auto
from ..io.container import DAMAGE, read_bytes, require_format
from ..io.readers import InputFile, collect, read_record
from ..io.schema import Schema
from ..io.writers import csv_bytes
from ..methods import METHODS
from ..model.validated import FAIL, overall
from ..options import OPTIONS
from ..project.project import (
    ROLES,
    SOLE,
    Choices,
    Project,
    ProjectPart,
    Upload,
    as_history,
    digest,
    project_schema,
    side_file,
)
from ..project.project_file import project_from_bytes
from ..project.run import run_project
from ..report import record
from ..report.downloads import FORM, Form
from ..validation.criteria import read_criteria
from ..validation.plan import checked_particulars, make_plan
from .applying import apply
from .arguments import reading_of
from .console import pipe, say, tell
from .counting import as_tables, extract
from .delivering import deliver
from .outputs import Outputs, files_at

__all__ = [
    "apply",
    "compare",
    "correct",
    "extract",
    "methods",
    "monitor",
    "plan",
    "read",
    "repeat",
    "validate",
]


def correct(options: Namespace) -> bool:
    """Returns whether `validate` failed a criterion."""
    is_coded = options.coded_ids or bool(options.key)
    form = Form(options.layout, options.report or is_coded, is_coded, options.manuscript)
    given = vars(options)
    weeks = given.pop("history")
    inputs = [*chain(*_paths(options).values(), weeks), *map(given.get, (*ROLES, "criteria"))]
    with Outputs(inputs, options.overwrite) as outputs:
        run = deliver(
            lambda: run_project(_project(options, as_history(weeks))),
            options.analysis,
            form,
            options,
            outputs,
        )
    return (
        options.command == "validate"
        and overall(run.found["validation"][SOLE]["criteria"]["result"]) == FAIL
    )


compare = validate = monitor = correct  # they differ in their arguments' defaults


def plan(options: Namespace) -> None:
    from ..report.page import plan_html  # plotly is slow to import

    made = make_plan(
        options.intended_use,
        options.kind,
        criteria=_criteria(options),
        particulars=dict(options.particulars),
    )
    with Outputs([options.criteria], options.overwrite) as outputs:
        for name, data in {"plan.json": made.to_bytes(), "plan.html": plan_html(made)}.items():
            outputs.reserve(options.out / name)
            outputs.write(options.out / name, data)
        outputs.finish()
    say(f"Run at least {', '.join(counted(n, unit) for unit, n in made.to_run.items())}.")
    say(f"Wrote {options.out}. Sign plan.html, and give plan.json to 'validate --plan'.")


def _criteria(options: Namespace) -> dict[str, float | None]:
    return read_criteria(side_file(options.criteria)) if options.criteria else {}


def repeat(options: Namespace) -> None:
    data = read_bytes(options.record)
    with Outputs([options.record], options.overwrite) as outputs:
        if data.startswith(b"PK"):
            start, form, analyses = (
                partial(project_from_bytes, data, options.record),
                Form(),
                list[str](),
            )
        else:
            project, form, analyses = _recorded(data, options, outputs)
            start = partial(run_project, project)
        form = replace(form, report=True, coded_ids=True) if options.key else form
        deliver(start, analyses, form, options, outputs)


def _recorded(data: bytes, options: Namespace, outputs: Outputs) -> tuple[Project, Form, list[str]]:
    """What a run.json asks for. Of the folders given, only the files that it used are inputs."""
    known: dict[str, list[tuple[Path, InputFile]]] = {}
    for place in (place for path in options.paths for place in files_at(Path(path))):
        whole = side_file(place)
        for file in (whole, *collect(whole, lambda problem: None)):  # the app unpacks zips
            known.setdefault(file.sha256, []).append((place, file))

    def find(entry: dict[str, str]) -> InputFile:
        if entry["sha256"] not in known:
            raise InputError(
                f"The run used '{entry['name']}', and no file given has its checksum. Name that "
                f"file, unchanged, or its folder after '{options.record}'."
            )
        places, files = zip(*known[entry["sha256"]])
        outputs.protect(places)
        return replace(files[0], name=entry["name"])

    try:
        content = json.loads(data)
        require_format(content, options.record, record.FORMAT, record.VERSION)
        if "project" not in content and content["form"]["coded_ids"]:
            raise InputError(
                f"'{options.record}' is of coded outputs, and so does not name its inputs. Repeat "
                "the project file or the run.json of the same run without codes; or for the key, "
                "run the first command again with --key FILE."
            )
        content = current_record(content)
        project = project_schema(Schema(digest, find)).load(content["project"])
        return project, FORM.load(content["form"]), list(content["analyses"])
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"'{options.record}' is damaged, or not a run.json. Use another copy."
        ) from error


def read(options: Namespace) -> None:
    profiles = read_record(options.paths, **reading_of(options))
    formats = Counter(source.format for source in profiles.sources)
    tell(
        [*(f"{counted(n, 'file')} read as: {name}" for name, n in formats.items()), *profiles.notes]
    )
    pipe(csv_bytes(profiles.table.rename_axis("sample_id")))


def methods(options: Namespace) -> None:
    say("# Methods and their settings")
    say(f"\n## auto\n\n{auto.SUMMARY}")
    for method in METHODS.values():
        say(f"\n## {method.name}\n\n{method.summary}\n\nKinds: {', '.join(method.kinds)}.")
        if method.corrects:
            pairs = (
                "in each domain, or one pair"
                if method.uses_few_pairs
                else "or pairs in each domain"
            )
            say(f"Needs {method.min_samples} controls {pairs}.")
        if method.parameters:
            say("\n| Setting | Default | Allowed | Meaning |\n|---|---|---|---|")
        for each in method.parameters:
            say(f"| `{each.name}` | {each.shown_default} | {each.allowed} | {each.help} |")


def _paths(options: Namespace) -> dict[str, list[str]]:
    """By domain, which is "" where none is named."""
    paths: dict[str, list[str]] = {}
    for argument in options.tables:
        domain, equals, path = argument.partition("=")
        named = equals and not Path(argument).exists()
        paths.setdefault(domain if named else "", []).append(path if named else argument)
    if "" in paths and len(paths) > 1:
        raise InputError(
            f"'{paths[''][0]}' has no domain. Write DOMAIN=PATH for every table, or for none."
        )
    return paths


def _project(options: Namespace, history: dict[str, InputFile]) -> Project:
    paths = _paths(options)
    settings, given = dict(options.set), vars(options)
    choices = {f.name: given.get(f.name) for f in fields(Choices)}
    choices["criteria"] = _criteria(options)
    choices["particulars"] = checked_particulars(dict(options.particulars))
    choices |= {
        name: settings.pop(name) for name in OPTIONS if name in settings
    }  # --set takes them too
    files = {role: side_file(given[role]) for role in ROLES if given.get(role)}
    uploads = tuple(
        Upload.of(domain, as_tables(each, options), **reading_of(options))
        for domain, each in paths.items()
    )
    project = Project(
        {SOLE: ProjectPart(uploads, options.kind, options.method, settings)},
        files | history,
        Choices(**{name: value for name, value in choices.items() if value is not None}),
    )
    for verb, ids in (("exclude", project.choices.exclude), ("trust", project.choices.trust)):
        if unknown := [each for each in ids if each not in project.sample_ids]:
            raise InputError(
                f"There is no sample {listing(unknown)} to {verb}. Check the spelling."
            )
    if len(paths.get("", ())) == 1 and not domain_labels(project.record(uploads[0]), project.sheet):
        # One table and no domains: signatures, copy number and detection still work.
        named_upload = replace(
            uploads[0], domain=Path(paths[""][0]).name.partition(".")[0] or "all"
        )
        return replace(project, parts={SOLE: replace(project.parts[SOLE], uploads=(named_upload,))})
    return project
