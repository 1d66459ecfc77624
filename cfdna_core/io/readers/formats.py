"""The file formats. Adding one takes a `Reader` and a line here."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import cast

from ...data.profiles import Profiles, Source, as_profiles
from ...errors import InputError
from ...plugins import Registry
from .base import Head, Reader
from .by_feature import read_by_feature
from .by_sample import read_by_sample
from .excel import is_workbook
from .files import BAM, DAMAGE, InputFile, Reject, Sources, contents, refuse, unpack
from .headers import cells_of, checked, find_table
from .insert_sizes import PICARD, SAMTOOLS_REPORT
from .options import Options
from .orientation import has_samples_in_rows
from .scale import on_scale
from .table import Table
from .text import OpenFile
from .tools import NO_TOOL, NOT_PROFILES, Tool, recognise, settled
from .twins import Template
from .wig import WIG


def open_table(file: OpenFile, options: Options) -> tuple[Table, Tool]:
    for mark, what in NOT_PROFILES.items():
        if re.search(mark, file.name + Head.of(file).text):
            raise InputError(f"'{file.name}' holds no profile: it is {what}.")
    table, tool = recognise(find_table(cells_of(file, options.worksheet)))
    return checked(table), tool


def read_table(file: OpenFile, options: Options) -> Profiles:
    table, tool = open_table(file, options)
    if tool is NO_TOOL and has_samples_in_rows(table, options):
        profiles = read_by_sample(table, options)
    else:
        profiles = read_by_feature(table, tool, options)
    return replace(profiles, notes=profiles.notes + table.notes)


TABLE = Reader("delimited table", lambda head: True, read_table)
WORKBOOK = Reader("workbook", lambda head: is_workbook(head.data), read_table)
# These refuse bad files themselves, so any other exception from one is a bug and must show.
BUILT_IN = (TABLE, SAMTOOLS_REPORT, PICARD, WIG, WORKBOOK)
# The last entry is asked first. So a new reader can claim files that an older one would also
# take, and the table, which takes anything, is the last resort.
READERS = Registry("cfdna_bridge.readers", Reader, BUILT_IN)


def reader_for(file: OpenFile) -> Reader:
    head = Head.of(file)
    return next(reader for reader in reversed([*READERS.values()]) if reader.recognises(head))


def collect(
    source: Sources, reject: Reject = refuse, among_others: bool = False
) -> list[InputFile]:
    """As `unpack`, but a format that is a zip inside, such as .npz, stays whole for its reader."""

    def is_format(file: InputFile) -> bool:
        # The head of a plain zip shows its first member, which a reader may recognise.
        is_plain = file.name.lower().endswith(".zip")
        return not is_plain and reader_for(OpenFile(file.name, file.data)) is not WORKBOOK

    return unpack(source, reject, is_format, among_others)


class FileReader:
    """Reads one file after another, and remembers the last one's shape to read its twins."""

    def __init__(self, options: Options) -> None:
        self.options, self.read_in_full = options, 0
        self.template: Template | None = None

    def read(self, given: InputFile) -> Profiles:
        """On the scale that the user or the tool states. Otherwise that stays open."""
        options, file = self.options, OpenFile(given.name, contents(given), self.options.encoding)
        reader = reader_for(file)
        if reader not in BUILT_IN:
            whole = replace(file, data=contents(given, True)) if file.data.startswith(BAM) else file
            profiles = _read_added(reader, whole, options)
        elif self.template and (twin := self.template.read(file)):
            profiles = twin
        else:
            profiles = cast(Profiles, reader.read(file, options))
            self.read_in_full += 1
            if self.read_in_full.bit_count() == 1:  # ever more seldom, where files are no twins
                self.template = Template.of(profiles, file) or self.template
        encoding = file.encoding if reader in BUILT_IN[:-1] else None
        sources = (replace(profiles.source, sha256=given.sha256),)
        profiles = replace(profiles, encoding=encoding, sources=sources)
        return on_scale(profiles, options.scale) if options.scale else settled(profiles)


def _read_added(reader: Reader, file: OpenFile, options: Options) -> Profiles:
    """Checked like any table that a caller passes, and with text for its ids and features."""
    try:
        found = as_profiles(
            reader.read(file, replace(options, encoding=file.encoding)), f"'{file.name}'"
        )
    except InputError:
        raise
    except (*DAMAGE, LookupError, OSError) as error:
        raise InputError(
            f"'{file.name}' cannot be read as {reader.name} ({error}). Export or copy it again."
        ) from error
    return replace(
        found,
        table=found.table.rename(index=str, columns=str),
        annotation=None if found.annotation is None else found.annotation.rename(index=str),
        info=None if found.info is None else found.info.rename(index=str).astype(str),
        sources=(Source(file.name, reader.name, "", ()),),
    )
