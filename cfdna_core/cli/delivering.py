"""A run's folder, for `correct`, `compare` and `repeat`."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..project.project_file import project_bytes
from ..project.run import Run
from ..report.corrected import SCALED
from ..report.downloads import CORRECTED, KEY, RECORD, Form, described_downloads, usual_paths
from .console import say, tell
from .outputs import Outputs

NO_KEY = (
    "The key to the report's codes is written only where --key FILE says. To get it later, give "
    "--key to 'cfdna-bridge repeat'."
)


class Delivery:
    """Made before the run, to refuse then what would otherwise be refused after the fit."""

    def __init__(
        self, outputs: Outputs, options: Namespace, form: Form, analyses: Iterable[str] = ()
    ) -> None:
        self.outputs, self.form, self.folder = outputs, form, Path(options.out)
        self.project, self.key = vars(options).get("project"), options.key
        self.reserved = usual_paths(form, analyses)
        for name in self.reserved:
            outputs.reserve(self.folder / name)
        outputs.reserve_folder(self.folder / CORRECTED)
        for path in map(Path, filter(None, [self.project, self.key])):
            outputs.reserve(path)
            if path.resolve().is_relative_to((self.folder / CORRECTED).resolve()):
                raise InputError(f"'{path}' is among the corrected profiles. Write it elsewhere.")
        if outputs.overwrite:
            outputs.remove(_earlier_outputs(self.folder))

    def deliver(self, run: Run) -> None:
        files = {file.path: file for file in described_downloads(run, self.form)}
        key = files.pop(KEY, None)  # whoever is sent the folder must not get it by accident
        for name in files:
            if name not in self.reserved:
                self.outputs.reserve(self.folder / name)
        for name, file in files.items():
            self.outputs.write(self.folder / name, file.make())
        if key and self.key:
            self.outputs.write(Path(self.key), key.make())
        if self.project:
            self.outputs.write(Path(self.project), project_bytes(run))
        self.outputs.finish()

        _summarise(run)
        if any(SCALED in file.about for file in files.values()):
            tell([SCALED])
        if key and not self.key:
            tell([NO_KEY])
        say(f"Wrote {', '.join(filter(None, [str(self.folder), self.project, self.key]))}.")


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


def _earlier_outputs(folder: Path) -> list[Path]:
    """What the earlier run wrote, so that none of it passes for part of the new one."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        listed = [folder / path for path in json.loads((folder / RECORD).read_bytes())["outputs"]]
        return [path for path in listed if folder.resolve() in path.resolve().parents]
    return []
