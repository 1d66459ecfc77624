"""Reading profiles from any number of files."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from ... import limits
from ...data.counting import PROFILES, RECORD_FILE, settings_of
from ...data.profiles import Profiles
from ...errors import InputError, counted
from .combine import combine
from .files import InputFile, Sources, rejecting
from .formats import FileReader, collect
from .options import Options, UnreadFile


@dataclass(frozen=True, eq=False)
class Reading:
    """The profiles of all the files that could be read, and what is wrong with the others."""

    profiles: Profiles | None
    problems: list[UnreadFile]

    @property
    def unreadable(self) -> list[str]:
        """The names of the bad files, but not of those that only wait for an answer."""
        return [problem.name for problem in self.problems if problem.option is None]

    def record(self, skip_unreadable: bool = False) -> Profiles:
        """The profiles, or a refusal that names the first problem."""
        if self.profiles is not None and (skip_unreadable or not self.problems):
            skipped = tuple(f"Left out: {problem.message}" for problem in self.problems)
            return replace(self.profiles, notes=self.profiles.notes + skipped)
        if not self.problems:
            raise InputError("No file was given. Give a file, a folder or a zip.")
        first, *others = self.problems
        message, in_scripts = first.message, first.in_scripts
        if others:
            message += f" {counted(len(others), 'more file')} cannot be read either."
        if self.profiles is not None:
            message += " Or leave out what cannot be read, and go on with the rest."
            in_scripts += " To leave files out, set skip_unreadable=True (--skip-unreadable)."
        raise replace(first, message=message, in_scripts=in_scripts.strip()).refusal()


def read_files(
    files: Sources, options: Options | None = None, owners: dict[str, str] | None = None
) -> Reading:
    """As `read_record`, but a bad file becomes one of the problems and the rest are read.
    `owners` is as for `combine`."""
    reader = FileReader(options or Options())
    problems: list[UnreadFile] = []
    reject = problems.append
    per_file: list[Profiles] = []
    cells = 0
    by_path = [(PurePosixPath(file.name), file) for file in collect(files, reject)]
    records = {path.parent: file for path, file in by_path if path.name == RECORD_FILE}
    for path, file in (each for each in by_path if each[0].name != RECORD_FILE):
        with rejecting(file.name, reject):
            per_file.append(_as_counted(reader.read(file), file, records.get(path.parent)))
            cells += per_file[-1].values.size
        if cells > limits.MAX_CELLS:
            raise InputError(
                f"With '{file.name}', the input is over the limit of {limits.MAX_CELLS:,} cells. "
                "Use fewer samples or wider bins."
            )
    return Reading(combine(per_file, reject, {} if owners is None else owners), problems)


def _as_counted(profiles: Profiles, file: InputFile, beside: InputFile | None) -> Profiles:
    """With the record of its counting, if `extract` wrote it: it has kept its contents, or its
    name."""
    if beside is None:
        return profiles
    try:
        entries = json.loads(beside.data)
        by_contents = {entry["sha256"]: entry for entry in entries.values()}
        name = PurePosixPath(file.name).name.removesuffix(".gz")
        if not (entry := by_contents.get(file.sha256) or entries.get(name)):
            return profiles
        profile = entry["counting"]["profile"]
        record = {x: entry["counting"][x] for x in ("profile", *settings_of(profile))}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"'{beside.name}' is damaged, or was edited. Copy it again.") from error
    return replace(profiles, counting=record, kind=PROFILES[profile][0])


def read_record(
    source: Sources,
    *,
    orientation: str | None = None,
    column: str | None = None,
    worksheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    scale: str | None = None,
    sample_ids: Iterable[str] = (),
    labels: str | None = None,
    skip_unreadable: bool = False,
) -> Profiles:
    """Read profiles, with all that their formats tell about them.

    The keywords answer what a file leaves open.

    Parameters
    ----------
    source : path, InputFile, or a list of them
        Files, folders or zips.
    orientation : {"samples_in_rows", "features_in_rows"}, optional
    column : str, optional
        Which of several value columns, or "all" if each is a sample.
    worksheet : str, optional
    decimal : {".", ","}, optional
    encoding : str, optional
        Such as "cp1250".
    scale : {"log2", "linear"}, optional
        Of values on genomic bins.
    sample_ids : list of str
        A sheet's ids, which settle the orientation.
    labels : {"information", "features"}, optional
        What numbers under a name such as `Batch` are.
    skip_unreadable : bool
        Leave out bad files, and name them in the notes.

    Returns
    -------
    Profiles
        Its `table`, with the kind, scale, truncation and annotation. It goes wherever a table does.

    Examples
    --------
    >>> cfdna_core.read_record("sample_data/three_labs_lengths/lab_a.csv").table.shape
    (45, 351)
    """
    options = Options(
        orientation, column, worksheet, decimal, encoding, scale, tuple(sample_ids), labels
    )
    return read_files(source, options).record(skip_unreadable)


def read_profiles(source: Sources, **answers: Any) -> pd.DataFrame:
    """Read profiles as a plain table.

    Parameters
    ----------
    source, **answers
        As for `read_record`.

    Returns
    -------
    DataFrame
        Samples by features, with the values of the files.

    Examples
    --------
    >>> cfdna_core.read_profiles("sample_data/three_labs_lengths/lab_a.csv").shape
    (45, 351)
    """
    record = read_record(source, **answers)
    if record.counting:  # as text, which pandas copies quickly
        record.table.attrs["counting"] = json.dumps(record.counting)
    return record.table
