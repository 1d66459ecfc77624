"""Adding files to a domain and taking them out again, so that none is lost on the way.

What the analyst said about a file or its samples stays with that file, and goes with it.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count
from pathlib import PurePosixPath

from ..errors import InputError, listing
from ..io.readers import InputFile, Question, UnreadFile, collect
from ..io.readers.excel import is_workbook
from ..io.readers.files import CLUTTER, natural_key
from ..io.readers.headers import cells_of
from ..io.readers.text import only_file
from ..options import CONFOUNDED
from .project import Project, ProjectPart, Upload
from .samples import Edits

Sample = tuple[str, str]  # its upload's name, and its id


class Arrival:
    """Files that came together from a browser, unpacked. A zip's files go under its name."""

    def __init__(self, files: Sequence[InputFile]) -> None:
        # A browser sends all that a folder holds. The chosen folder itself may be a hidden one.
        wanted = [file for file in files if not CLUTTER.search(file.name.split("/", 1)[-1])]
        if not wanted:
            raise InputError(
                f"There are only hidden files or indexes in {listing(f.name for f in files)}. "
                "Choose the files with the profiles."
            )
        wanted.sort(key=lambda file: natural_key(file.name))  # a browser's order is the disk's
        self.rejected: list[UnreadFile] = []
        self.files = collect(wanted, self.rejected.append, among_others=True)
        self._names = {file.name for file in wanted}

    def clashes(self, upload: Upload, project: Project) -> list[InputFile]:
        """The sound files of `upload` whose names came again with other contents."""
        new, unreadable = {file.name: file for file in self.files}, project.found(upload).unreadable
        return [x for x in upload.files if new.get(x.name, x) != x and x.name not in unreadable]

    def added_to(self, upload: Upload, kept: Collection[str] = ()) -> Upload:
        """A file replaces the one of its name, unless that is among the `kept` names."""
        replaced = {file.name for file in self.files}.difference(kept)
        files = {file.name: file for file in upload.files}
        for file in self.files:
            name = file.name if file.name in replaced else _free_name(file, files)
            files[name] = replace(file, name=name)
            replaced.discard(name)
        earlier = [problem for problem in upload.rejected if problem.name not in self._names]
        # Leaving out was agreed for the files that were there, so a new bad one is asked about.
        options = {name: each for name, each in upload.options.items() if name != "skip_unreadable"}
        if set(upload.files).isdisjoint(files.values()):
            options = {}
        rejected = (*earlier, *self.rejected)
        return replace(upload, files=tuple(files.values()), options=options, rejected=rejected)

    def name(self, samples: int) -> str:
        """That of the one folder, zip or table that came. One sample's would be a patient's."""
        first, *others = {PurePosixPath(name).parts[0] for name in self._names}
        if others or samples < 2:
            return ""
        return first.partition(".")[0] if first in self._names else first


def without_files(upload: Upload, names: Collection[str]) -> Upload:
    """Where a damaged file shares its name with a sound one, only the damaged one goes."""
    sound = set(names) - {problem.name for problem in upload.rejected}
    files = tuple(file for file in upload.files if file.name not in sound)
    rejected = tuple(problem for problem in upload.rejected if problem.name not in names)
    return replace(upload, files=files, options=upload.options if files else {}, rejected=rejected)


def with_upload(project: Project, upload: Upload) -> dict[str, ProjectPart]:
    """The project's parts, with this upload in its zone."""
    return {
        label: replace(
            part, uploads=tuple(upload if u.zone == upload.zone else u for u in part.uploads)
        )
        for label, part in project.parts.items()
    }


def with_files(project: Project, parts: dict[str, ProjectPart]) -> Project:
    """The project once its parts hold other files. The next files may be other people's under the
    same ids, so nothing that was said of a file that goes passes to one that comes."""
    after = replace(project, parts=parts)
    was, now = _samples_by_file(project), _samples_by_file(after)
    staying = was.keys() & now.keys()
    # Samples that are named by their files get longer ids when a namesake comes.
    new_ids = {old: new for file in staying for old, new in zip(was[file], now[file])}
    others = {each for file, own in (was | now).items() if file not in staying for each in own}
    taken, filled = others.union(new_ids.values()), {domain for domain, *_ in staying}

    edits: Edits = {}
    for domain in sorted(filled & project.edits.keys()):
        for sample, cells in project.edits[domain].items():
            # A file that cannot be read for the moment has no samples, and keeps its edits.
            if (old := (domain, sample)) in new_ids or old not in taken:
                edits.setdefault(domain, {})[new_ids.get(old, old)[1]] = cells
    trust = tuple(new for (_, old), (_, new) in new_ids.items() if old in project.choices.trust)
    choices = replace(
        project.choices,
        trust=trust,
        new_batches=[],
        is_of_format_2=None,
        confounded=CONFOUNDED.default,
        pair_by_id=project.choices.pair_by_id and filled == {domain for domain, *_ in was},
        exclude=project.choices.exclude if staying else [],
    )
    emptied = {label for label in project.labels if label in parts and label not in after.labels}
    parts = parts | {label: replace(parts[label], kind=None) for label in emptied}
    return Project(parts, project.files, choices, edits)


def with_side_file(project: Project, role: str, file: InputFile | None) -> Project:
    """The project with another file in this role, or none, and no answer about the last one."""
    files = {each: kept for each, kept in project.files.items() if each.partition("/")[0] != role}
    worksheets = {each: name for each, name in project.choices.worksheets.items() if each != role}
    choices = replace(project.choices, worksheets=worksheets)
    if role == "samples":
        choices = replace(
            choices, sheet_columns={}, sheet_encoding=None, dates=None, condition=None
        )
    elif role == "model":
        choices = replace(choices, new_batches=[])
    return replace(project, files=files | {role: file} if file else files, choices=choices)


def worksheet_choices(file: InputFile) -> tuple[str, ...]:
    """The worksheets of a side file, if it cannot be read until one is chosen."""
    try:
        if is_workbook((opened := only_file(file, "A side file")).data):
            cells_of(opened)
    except Question as question:
        return question.choices if question.option == "worksheet" else ()
    except InputError:
        pass  # reading the file says what is wrong with it
    return ()


def found_encoding(file: InputFile) -> str | None:
    """The one in which a side file is read unless another is chosen. A workbook has none."""
    try:
        opened = only_file(file, "A side file")
    except InputError:
        return None  # reading the file says what is wrong with it
    return None if is_workbook(opened.data) else opened.encoding or "unknown"


def _samples_by_file(project: Project) -> dict[tuple[str, str, str, str], list[Sample]]:
    """A table that is turned the other way counts as another file, since it has other samples."""
    found = {}
    for upload in project.zones.values():
        record = project.found(upload).profiles
        ids = {source.name: source.samples for source in (record.sources if record else ())}
        for file in upload.files:
            key = upload.domain, file.name, file.sha256, upload.options.get("orientation", "")
            found[key] = [(upload.domain, sample) for sample in ids.get(file.name, ())]
    return found


def _free_name(file: InputFile, files: dict[str, InputFile]) -> str:
    """A folder tells copies apart, since a file's own name and suffix say what it holds."""
    names = (file.name if n == 1 else f"copy {n}/{file.name}" for n in count(1))
    return next(name for name in names if files.get(name, file).data == file.data)
