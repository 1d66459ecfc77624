"""The file formats. Adding one takes a `Reader` and a line here."""

from __future__ import annotations

from dataclasses import replace

from ...data.profiles import require_within_limits
from ...errors import InputError
from ...plugins import Registry
from .base import Head, Reader
from .file_profiles import FileProfiles
from .files import BAM, DAMAGE, InputFile, Reject, Sources, contents, refuse, unpack
from .insert_sizes import PICARD, SAMTOOLS
from .options import Options
from .scale import with_scale
from .table_formats import TABLE, WORKBOOK
from .text import encoding_of
from .twins import Template
from .wig import WIG

# These refuse bad files themselves, so any other exception from one is a bug and must show.
BUILT_IN = (TABLE, SAMTOOLS, PICARD, WIG, WORKBOOK)
# The last entry is asked first. So a new reader can claim files that an older one would also
# take, and the table, which takes anything, is the last resort.
READERS = Registry("cfdna_bridge.readers", Reader, BUILT_IN)


def reader_for(head: Head) -> Reader:
    return next(reader for reader in reversed([*READERS.values()]) if reader.recognises(head))


def collect(
    source: Sources, reject: Reject = refuse, among_others: bool = False
) -> list[InputFile]:
    """As `unpack`, but a format that is a zip inside, such as .npz, stays whole for its reader."""

    def is_format(file: InputFile) -> bool:
        # The head of a plain zip shows its first member, which a reader may recognise.
        if file.name.lower().endswith(".zip"):
            return False
        return reader_for(Head.of(file.name, file.data)) is not WORKBOOK

    return unpack(source, reject, is_format, among_others)


class FileReader:
    """Reads one file after another, and remembers the last one's shape to read its twins."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.last_reader: Reader | None = None
        self.template: Template | None = None

    def read(self, file: InputFile) -> FileProfiles:
        data = contents(file)
        encoding = self.options.encoding or encoding_of(data)
        reader = reader_for(Head.of(file.name, data, encoding))
        if data.startswith(BAM) and reader not in BUILT_IN:
            data = contents(file, whole_bam=True)
        profiles = None
        if self.template is not None and reader is self.last_reader:
            profiles = self.template.read(file.name, data)
        if profiles is None:
            options = replace(self.options, encoding=encoding)
            profiles = _read(reader, InputFile(file.name, data), options)
            require_within_limits(len(profiles.ids), len(profiles.features), f"'{file.name}'")
            self.last_reader, self.template = reader, Template.of(profiles, data)
        is_text = reader in BUILT_IN and reader is not WORKBOOK
        profiles = replace(profiles, sha256=file.sha256, encoding=encoding if is_text else None)
        return with_scale(profiles, self.options.scale)


def _read(reader: Reader, file: InputFile, options: Options) -> FileProfiles:
    try:
        found = reader.read(file, options)
    except (*DAMAGE, LookupError, OSError) as error:
        if isinstance(error, InputError) or reader in BUILT_IN:
            raise
        raise InputError(
            f"'{file.name}' cannot be read as {reader.name} ({error}). Export or copy it again."
        ) from error
    if isinstance(found, FileProfiles):
        return found
    return FileProfiles.of(file.name, reader.name, found)
