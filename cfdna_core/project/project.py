"""A project: the files and the choices of one run, as the app and the command gather them."""

from __future__ import annotations

import copy
import hashlib
import json
import secrets
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.planning import common_kind
from ..data.profiles import Profiles
from ..data.sheet import NO
from ..data.study import Study, make_study
from ..errors import InputError
from ..io.container import read_bytes
from ..io.readers import (
    InputFile,
    Options,
    Reading,
    UnreadFile,
    collect,
    read_annotation,
    read_blacklist,
    read_files,
    read_sheet,
)
from ..io.readers.files import Sources
from ..io.schema import (
    SETTINGS,
    TEXT,
    Schema,
    dict_of,
    optional,
    record,
    schema_of,
    tuple_of,
)
from ..lazy import cached_property
from ..methods import METHODS
from ..model.history import History, history_files
from ..model.model import Model
from ..options import OPTIONS, FitOptions
from ..parameters import Settings
from ..validation.plan import Terms, ValidationPlan, read_plan
from .samples import Edits, SampleTable

SOLE = "profiles"  # the label of a project's only kind
ROLES = ("samples", "gc", "mappability", "blacklist", "model", "history", "plan")
TRACK_READERS: dict[str, Callable[..., Any]] = {
    "gc": partial(read_annotation, column="gc"),
    "mappability": partial(read_annotation, column="map"),
    "blacklist": read_blacklist,
}
SIMULATED_PREFIX = "sim-"


@dataclass(frozen=True, eq=False)
class Upload:
    """The files of one domain. `options` are those of `read_record`."""

    domain: str
    files: tuple[InputFile, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    rejected: tuple[UnreadFile, ...] = ()  # files that could not even be unpacked
    listed: tuple[str, ...] = ()  # a sheet's ids: see `beside_sheet`
    # Names its drop zone for good, whatever is renamed or removed while files are on their way.
    zone: str = field(default_factory=secrets.token_hex, repr=False)

    @classmethod
    def of(cls, domain: str, source: Sources, **options: Any) -> Upload:
        rejected: list[UnreadFile] = []
        files = collect(source, rejected.append)
        given = {name: value for name, value in options.items() if value}
        return cls(domain, tuple(files), given, tuple(rejected))

    @property
    def is_empty(self) -> bool:
        return not self.files and not self.rejected

    @property
    def file_names(self) -> list[str]:
        names = [file.name for file in self.files] + [problem.name for problem in self.rejected]
        return list(dict.fromkeys(names))

    @cached_property
    def reading(self) -> Reading:
        options = {name: value for name, value in self.options.items() if name != "skip_unreadable"}
        found = Reading(None, [])
        if self.files:
            found = read_files(self.files, Options(sample_ids=self.listed, **options))
        return Reading(found.profiles, [*self.rejected, *found.problems])

    @cached_property
    def record(self) -> Profiles:
        return self.reading.record(self.options.get("skip_unreadable", False))

    def beside_sheet(self, ids: tuple[str, ...]) -> Upload:
        """As it reads with a sheet's ids, which show on which side a table has its samples. The
        files are read again only if that could change something, and then once for each sheet."""
        record, problems = self.reading.profiles, self.reading.problems
        if not ids or not (problems or (record and record.table.columns.isin(ids).any())):
            return self
        twin = vars(self).get("_twin")
        if twin is None or (twin.domain, twin.listed) != (self.domain, ids):
            twin = vars(self)["_twin"] = replace(self, listed=ids)
        return twin

    def renamed(self, domain: str) -> Upload:
        """The same files under another name, without reading them again."""
        twin = copy.copy(self)
        object.__setattr__(twin, "domain", domain)
        return twin


@dataclass(frozen=True, eq=False)
class ProjectPart:
    """One kind of profile, and how it is corrected."""

    uploads: tuple[Upload, ...]
    kind: str | None = None
    method: str = "auto"
    settings: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class Choices(FitOptions):
    """The options of the fit, which hold for every kind, and what a project adds to them."""

    reference: str | None = None
    exclude: list[str] = field(default_factory=list)  # sample ids
    sheet_columns: dict[str, str] = field(default_factory=dict)
    sheet_encoding: str | None = None
    dates: str | None = None  # the order of day and month in the sheet
    worksheets: dict[str, str] = field(default_factory=dict)  # of side files, by role
    # Up to format 2, a sheet's domains split a table only if it was the sole one, and any word
    # under `use` that was not a no meant yes.
    is_of_format_2: bool | None = None
    # The domains that a saved model is to learn. None is any that it lacks.
    new_batches: list[str] | None = field(default_factory=list)
    criteria: dict[str, float | None] = field(default_factory=dict)  # the limits of a validation
    particulars: dict[str, str] = field(default_factory=dict)  # of its record


@dataclass(frozen=True, eq=False)
class Project:
    """`parts` is by label, and `files` by role. A `model` is applied, in place of a fit. Several
    files of one role are numbered, as `history/2`."""

    parts: dict[str, ProjectPart]
    files: dict[str, InputFile] = field(default_factory=dict)
    choices: Choices = field(default_factory=Choices)
    edits: Edits = field(default_factory=dict)  # they win over the sheet and over `exclude`

    @classmethod
    def from_paths(
        cls,
        kinds: Mapping[str, Mapping[str, Sources]],
        method: str = "auto",
        **others: Any,
    ) -> Project:
        """A project of files on disk.

        Parameters
        ----------
        kinds : dict
            By a label for each kind of profile, then by domain: a file, a folder or a zip.
        method : str
            For every kind.
        **others
            The paths `samples`, `gc`, `mappability`, `blacklist`, `model`, `history` and `plan`;
            the options of `fit`; `criteria` and `particulars`, as for `validate`; `exclude`, a
            list of ids; and `new_batches`, the domains that a saved model is to learn.

        Returns
        -------
        Project

        Examples
        --------
        >>> paths = {d: f"sample_data/tumour_coverage/{d}_kit.csv" for d in ("old", "new")}
        >>> cfdna_core.Project.from_paths({"coverage": paths}, seed=1).labels
        ['coverage']
        """
        parts = {
            label: ProjectPart(tuple(Upload.of(*each) for each in domains.items()), method=method)
            for label, domains in kinds.items()
        }
        files = {role: side_file(path) for role in ROLES if (path := others.pop(role, None))}
        return cls(parts, files, Choices(**others))

    @property
    def labels(self) -> list[str]:
        """The parts that hold files."""
        return [label for label in self.parts if self.uploads(label)]

    def uploads(self, label: str) -> list[Upload]:
        return [upload for upload in self.parts[label].uploads if not upload.is_empty]

    @property
    def zones(self) -> dict[str, Upload]:
        """Every kind's uploads, the empty ones too, by their `zone`."""
        return {upload.zone: upload for part in self.parts.values() for upload in part.uploads}

    @cached_property
    def sheet(self) -> pd.DataFrame | None:
        if "samples" not in self.files:
            return None
        sheet = read_sheet(
            self.files["samples"],
            self.choices.sheet_columns or None,
            worksheet=self.choices.worksheets.get("samples"),
            encoding=self.choices.sheet_encoding,
        )
        if self.choices.is_of_format_2 and "use" in sheet:
            sheet["use"] = sheet["use"].where(sheet["use"].str.casefold().isin(NO), "yes")
        return sheet

    def reading(self, upload: Upload) -> Reading:
        """An upload's files, as they read beside this project's sheet."""
        return upload.beside_sheet(self._listed_ids).reading

    def found(self, upload: Upload) -> Reading:
        """As `reading`, but empty where the files are refused as a whole."""
        with suppress(InputError):
            return self.reading(upload)
        return Reading(None, [])

    def record(self, upload: Upload) -> Profiles:
        return upload.beside_sheet(self._listed_ids).record

    @cached_property
    def _listed_ids(self) -> tuple[str, ...]:
        with suppress(InputError):  # a sheet that cannot be read leaves the profiles as they are
            if self.sheet is not None:
                return tuple(self.sheet.index)
        return ()

    @cached_property
    def samples(self) -> SampleTable:
        """Of every file that could be read."""
        kinds = [self._readable(label) for label in self.labels]
        choices = self.choices
        condition = None if self.is_weekly else choices.condition
        return SampleTable(
            kinds, self.sheet, self.edits, choices.exclude, condition, choices.is_of_format_2
        )

    def tables(self, label: str) -> dict[str, Profiles]:
        """The samples that are in use, by the domain that the table of samples gives them."""
        records = {}
        for upload in self.uploads(label):
            if upload.domain in records:
                raise InputError(f"Two domains are called '{upload.domain}'. Rename one.")
            records[upload.domain] = self.record(upload)
        return self.samples.by_domain(records)

    @cached_property
    def studies(self) -> dict[str, Study]:
        if not self.labels:
            raise InputError("There are no profiles yet. Add a table or a folder.")
        studies: dict[str, Study] = {}
        reference = self.choices.reference
        for label in self.labels:
            try:
                studies[label] = self._study(label, reference)
            except InputError as refusal:
                if len(self.labels) > 1:
                    refusal.message = f"In '{label}': {refusal.message}"
                raise
            reference = studies[label].reference  # the first kind's holds for all
        return studies

    def study(self, label: str) -> Study:
        """With this project's options, although a twin may have prepared it."""
        choices = self.choices
        return self.studies[label].with_options(seed=choices.seed, confounded=choices.confounded)

    def adopt_studies(self, twin: Project) -> None:
        """Skip the preparation that a project with the same `data_key` has done."""
        for name in {"sheet", "samples", "studies"}.intersection(vars(twin)):
            vars(self)[name] = vars(twin)[name]

    @cached_property
    def model(self) -> Model:
        return Model.from_bytes(self.files["model"].data, self.files["model"].name)

    @cached_property
    def plan(self) -> ValidationPlan | None:
        return read_plan(self.files["plan"]) if "plan" in self.files else None

    @property
    def terms(self) -> Terms:
        return Terms(self.choices.criteria, self.plan, self.choices.particulars)

    @property
    def terms_of_run(self) -> Terms:
        """With the samples that are left out, which takes a sheet that can be read."""
        left_out = self.samples.rows.index[~self.samples.used].unique("sample_id")
        return replace(self.terms, left_out=list(left_out))

    def history(self, model: Model) -> History:
        weeks = [file for role, file in self.files.items() if role.startswith("history")]
        return History.read(
            [weeks] if weeks and self.is_weekly else [], model, self.sheet, self.choices.dates
        )

    @property
    def corrects(self) -> bool:
        methods = (self.parts[label].method for label in self.labels)
        return any(name not in METHODS or METHODS[name].corrects for name in methods)

    @cached_property
    def sample_ids(self) -> list[str]:
        """Of every file that could be read."""
        records = (each for label in self.labels for each in self._readable(label).values())
        return list(dict.fromkeys(sample for each in records for sample in each.table.index))

    @property
    def is_simulated(self) -> bool:
        """The simulator's ids say so, wherever its files are taken."""
        return any(sample.startswith(SIMULATED_PREFIX) for sample in self.sample_ids)

    @property
    def is_weekly(self) -> bool:
        """Whether a saved model is applied, in place of a fit."""
        return "model" in self.files

    @property
    def every_file(self) -> list[InputFile]:
        profiles = (file for upload in self.zones.values() for file in upload.files)
        return [*profiles, *_in_order(self.files).values()]

    @property
    def left_out(self) -> list[UnreadFile]:
        """The files that give no sample, each with the reason."""
        return [file for upload in self.zones.values() for file in self.found(upload).problems]

    def describe(self) -> dict[str, Any]:
        """The project as JSON, with each file as its name and checksum."""
        return project_schema(Schema(digest, _not_stored)).dump(self)

    @cached_property
    def key(self) -> str:
        """Equal for projects that give the same results."""
        return _hash(self.describe())

    @cached_property
    def data_key(self) -> str:
        """Equal for projects that prepare the same studies."""
        described = self.describe()
        for part in described["parts"].values():
            del part["method"], part["settings"]
        for name in ("seed", "confounded", "criteria", "particulars", "dates"):
            del described["choices"][name]
        return _hash(described)

    def _readable(self, label: str) -> dict[str, Profiles]:
        found = {upload.domain: self.found(upload).profiles for upload in self.uploads(label)}
        return {domain: record for domain, record in found.items() if record}

    def _study(self, label: str, reference: str | None) -> Study:
        tables, kind = self.tables(label), self.parts[label].kind
        options = {name: getattr(self.choices, name) for name in OPTIONS}
        options["trust"] = [
            each
            for each in self.choices.trust
            if any(each in t.table.index for t in tables.values())
        ]
        if len(self.labels) == 1 or (kind or common_kind(tables).name) == "coverage":
            options |= self._tracks()
        else:  # beside other kinds, these are meant for coverage alone
            del options["min_mappability"], options["smooth"], options["bin_size"]
        sheet = self.samples.sheet_for(tables)
        return make_study(tables, reference, kind=kind, samples=sheet, **options)

    def _tracks(self) -> dict[str, Any]:
        return {
            role: read(self.files[role], worksheet=self.choices.worksheets.get(role))
            for role, read in TRACK_READERS.items()
            if role in self.files
        }


CHOICES = schema_of(Choices)


def project_schema(file: Schema[InputFile]) -> Schema[Project]:
    """For project files and for run.json, which differ in what they keep of each file."""
    unread = Schema(lambda each: [each.name, each.message], lambda pair: UnreadFile(*pair))
    upload = record(
        Upload, domain=TEXT, options=SETTINGS, files=tuple_of(file), rejected=tuple_of(unread)
    )
    part = record(
        ProjectPart, kind=optional(TEXT), method=TEXT, settings=SETTINGS, uploads=tuple_of(upload)
    )
    edits = schema_of(Edits)
    whole = record(Project, choices=CHOICES, edits=edits, files=dict_of(file), parts=dict_of(part))
    return Schema(lambda project: whole.dump(_without_blanks(project)), whole.load)


def _without_blanks(project: Project) -> Project:
    """Without empty drop zones, and with the files in one order."""
    parts = {
        label: replace(project.parts[label], uploads=tuple(project.uploads(label)))
        for label in project.labels
    }
    return replace(project, parts=parts, files=_in_order(project.files))


def _in_order(files: dict[str, InputFile]) -> dict[str, InputFile]:
    return dict(sorted(files.items(), key=lambda each: ROLES.index(each[0].partition("/")[0])))


def as_history(paths: Iterable[str]) -> dict[str, InputFile]:
    """For `Project.files`. Each path's files go under its number, since weeks share their names."""
    files = (
        replace(file, name=f"{number}/{file.name}")
        for number, path in enumerate(paths, 1)
        for file in history_files(path)
    )
    return {f"history/{number}": file for number, file in enumerate(files, 1)}


def _hash(description: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()


def digest(file: InputFile) -> dict[str, str]:
    return {"name": file.name, "sha256": file.sha256}


def _not_stored(entry: dict[str, str]) -> InputFile:
    raise LookupError(f"Only the checksum of '{entry['name']}' is known.")


def side_file(path: str | Path) -> InputFile:
    """A file as it is, under its bare name. A model is a zip, but not one to unpack."""
    return InputFile(Path(path).name, read_bytes(path))
