"""`extract`, and reads in place of the tables that a model takes."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..data.counting import PROFILES, RECORD_FILE
from ..errors import counted
from ..io.reads import extraction
from ..io.reads.settings import PARAMETERS
from ..model.model import load_model
from ..project.reads import are_reads, as_files, counted_for
from .console import say, tell
from .outputs import Outputs

FILES = (*(f"{name}.csv" for name in (*PROFILES, "reads", "bins")), RECORD_FILE)


def extract(options: Namespace) -> bool:
    """Returns whether a file was left out."""
    names = ("genome", "nucleosomes", "blacklist", "preset", *(each.name for each in PARAMETERS))
    given, paths = (
        {name: getattr(options, name) for name in names},
        {x: options.out / x for x in FILES},
    )
    with Outputs([*options.paths, *map(given.get, names[:3])], options.overwrite) as outputs:
        for path in paths.values():
            outputs.reserve(path)
        found = extraction.extract(options.paths, **given)
        for name, data in found.files().items():
            outputs.write(paths[name], data)
        outputs.finish(set(filter(Path.exists, paths.values())))
    tell([*found.notes, *(f"Left out: {problem}" for problem in found.problems.values())])
    samples = counted(len(found["coverage"].table), "sample")
    say(f"Wrote {', '.join(found)} of {samples} to {options.out}.")
    return bool(found.problems)


def as_tables(paths: Sequence[str], options: Namespace) -> Sequence[Any]:
    """Reads become the table that the model takes. `options.left_out` collects the bad files."""
    if not (vars(options).get("model") and are_reads(paths)):
        return paths
    model = load_model(options.model)
    if model.preparation.counting is None and options.skip_unreadable:
        return paths
    found, name = counted_for(model, paths, options.genome, options.nucleosomes)
    options.left_out += found.problems.values()
    tell([*found.cautions, *(f"Left out: {problem}" for problem in found.problems.values())])
    return as_files(found, name)
