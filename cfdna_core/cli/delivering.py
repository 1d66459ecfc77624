"""A run's folder, for every command that writes one."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import InputError, listing
from ..project.headings import headed
from ..project.project_file import project_bytes
from ..project.run import Run
from ..report.corrected import SCALED
from ..report.downloads import (
    CORRECTED,
    KEY,
    RECORD,
    Form,
    analysis_paths,
    described_downloads,
    usual_paths,
)
from .console import say, tell
from .outputs import Outputs, files_at

CODED = (
    "The folder has codes for ids, and no model. For the key, run the same command with --key "
    "FILE. For the model, or to follow these patients in later weeks, run it without codes too."
)
VALIDATION_RECORD = analysis_paths("validation")


def deliver(
    start: Callable[[], Run],
    analyses: Sequence[str],
    form: Form,
    options: Namespace,
    outputs: Outputs,
) -> Run:
    """Whatever can be refused is refused before `start` does the work."""
    folder, project, key = options.out, options.project, options.key
    usual = {folder / name for name in usual_paths(form, analyses)}
    apart = [path for path in (project, key) if path]
    for path in (*sorted(usual), *apart):
        outputs.reserve(path)
    outputs.reserve_folder(folder / CORRECTED)
    closed = folder if form.coded_ids else folder / CORRECTED
    if inside := [path for path in apart if path.resolve().is_relative_to(closed.resolve())]:
        raise InputError(
            f"'{inside[0]}' must not be passed on with '{closed}'. Write it elsewhere."
        )

    earlier = _earlier_outputs(folder)
    # It may have been signed, and cannot be made again once its inputs have changed.
    record = {path for path in earlier - usual if path.name in VALIDATION_RECORD}
    stale = earlier - record
    outputs.require_replaceable(stale)
    if form.coded_ids and (others := sorted(set(files_at(folder)) - stale)):
        raise InputError(
            f"{listing(others)} would stay among the coded files, and may hold real ids. Write "
            "those to a folder of their own."
        )

    run = start()
    run.analyse_all(analyses)
    files = described_downloads(run, form)
    for file in files:
        if file.path != KEY:
            if (path := folder / file.path) not in usual:
                outputs.reserve(path)
            outputs.write(path, file.make())
        elif key:
            outputs.write(key, file.make())
    if project:
        outputs.write(project, project_bytes(run))
    outputs.finish(stale)

    _summarise(run)
    if kept := sorted(record.difference(outputs.drafts)):
        names = listing(kept, len(kept))
        tell([f"Kept {names}: the earlier run's validation record, which is not of the new model."])
    if any(SCALED in file.about for file in files):
        tell([SCALED])
    if form.coded_ids and not key:
        tell([CODED])
    say(f"Wrote {', '.join(map(str, [folder, *apart]))}.")
    return run


def _summarise(run: Run) -> None:
    if run.project.is_simulated:
        say("These data are simulated.")
    if overall := run.overall():
        say(f"{overall.headline}.")
    for label, result in run.results.items():
        model, (_, headline, lines) = result.model, run.banner(label)
        tell(note for each in result.study.inputs.values() for note in each.notes)
        tell(model.notes)
        say(f"Kind: {model.kind}. Method: {model.variant}.", f"{headline}.")
        if not run.project.is_weekly:
            say(*map(str, result.answers), *result.check.verdict.details)
        say(*lines)
    if len(table := run.verdict_table()):
        say(headed(table).to_string())


def _earlier_outputs(folder: Path) -> set[Path]:
    """What the earlier run wrote, so that none of it passes for part of the new one."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        listed = [folder / path for path in json.loads((folder / RECORD).read_bytes())["outputs"]]
        return {x for x in listed if x.is_file() and folder.resolve() in x.resolve().parents}
    return set()
