"""Writing results whole or not at all, and never over earlier ones unasked."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..io.drafts import nearest_existing, refusing_failure, staging
from ..report.downloads import RECORD, Make


def require_free(paths: Iterable[Path], overwrite: bool) -> None:
    if not overwrite and (taken := next((path for path in paths if path.exists()), None)):
        raise InputError(f"'{taken}' already exists. Choose another --out, or add --overwrite.")


def write_folder(files: Mapping[str, Make], folder: Path, overwrite: bool) -> None:
    """Every file is made before any is put in place."""
    require_free((folder / path for path in files), overwrite)
    with refusing_failure(folder), staging(nearest_existing(folder / RECORD)) as drafts:
        for number, make in enumerate(files.values()):
            (drafts / str(number)).write_bytes(make())
        for stale in _earlier_outputs(folder) if overwrite else []:
            stale.unlink(missing_ok=True)
        for number, path in enumerate(files):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (drafts / str(number)).replace(folder / path)


def _earlier_outputs(folder: Path) -> list[Path]:
    """What the earlier run wrote, so that none of it passes for part of the new one."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        listed = [folder / path for path in json.loads((folder / RECORD).read_bytes())["outputs"]]
        return [path for path in listed if folder.resolve() in path.resolve().parents]
    return []
