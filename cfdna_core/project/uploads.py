"""Adding files to a domain and taking them out again, so that none is lost on the way."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count

from ..errors import InputError, listing
from ..io.readers import InputFile, Question, UnreadFile, collect
from ..io.readers.excel import is_workbook
from ..io.readers.files import CLUTTER, natural_key
from ..io.readers.headers import cells_of
from ..io.readers.text import only_file
from .project import Upload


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

    def clashes(self, upload: Upload) -> list[str]:
        """The names under which `upload` holds other contents, and nothing is wrong with those."""
        held = {file.name: file for file in upload.files}
        names = [file.name for file in self.files if held.get(file.name, file) != file]
        unreadable = set(upload.found.unreadable if names else ())
        return [name for name in dict.fromkeys(names) if name not in unreadable]

    def added_to(self, upload: Upload, keep_both: bool = True) -> Upload:
        """A file replaces an unreadable one of its name, and any other unless `keep_both`."""
        replaced = {file.name for file in self.files}
        if keep_both:
            replaced -= set(self.clashes(upload))
        files = {file.name: file for file in upload.files}
        for file in self.files:
            name = file.name if file.name in replaced else _free_name(file, files)
            files[name] = replace(file, name=name)
            replaced.discard(name)
        earlier = [problem for problem in upload.rejected if problem.name not in self._names]
        # Leaving out was agreed for the files that were there, so a new bad one is asked about.
        options = {name: kept for name, kept in upload.options.items() if name != "skip_unreadable"}
        return Upload(upload.domain, tuple(files.values()), options, (*earlier, *self.rejected))


def file_names(upload: Upload) -> list[str]:
    names = [file.name for file in upload.files] + [problem.name for problem in upload.rejected]
    return list(dict.fromkeys(names))


def without_files(upload: Upload, names: Collection[str]) -> Upload:
    """Where a damaged file shares its name with a sound one, only the damaged one goes."""
    sound = set(names) - {problem.name for problem in upload.rejected}
    rest = replace(
        upload,
        files=tuple(file for file in upload.files if file.name not in sound),
        rejected=tuple(problem for problem in upload.rejected if problem.name not in names),
    )
    return Upload(upload.domain) if rest.is_empty else rest


def changed_ids(before: Upload, after: Upload) -> dict[str, str]:
    """Samples that are named by their files get longer ids when a namesake comes, and shorter ones
    when it goes."""
    old, new = _ids_by_file(before), _ids_by_file(after)
    return {
        was: now
        for file in old.keys() & new.keys()
        for was, now in zip(old[file], new[file])
        if was != now
    }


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


def _ids_by_file(upload: Upload) -> dict[tuple[str, str], tuple[str, ...]]:
    record = upload.found.profiles
    return {(each.name, each.sha256): each.samples for each in (record.sources if record else ())}


def _free_name(file: InputFile, files: dict[str, InputFile]) -> str:
    """A folder tells copies apart, since a file's own name and suffix say what it holds."""
    names = (file.name if n == 1 else f"copy {n}/{file.name}" for n in count(1))
    return next(name for name in names if files.get(name, file).data == file.data)
