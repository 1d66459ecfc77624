"""Reads as a project's input: the folder that the app may offer, and counting for a model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data.counting import RECORD_FILE
from ..errors import InputError
from ..io.readers import InputFile
from ..io.readers.files import files_under
from ..io.reads import extraction
from ..io.reads.extraction import READS, Location
from ..io.reads.settings import Counting
from ..io.reads.tables import Extraction
from ..model.model import Model
from .project import ProjectPart, Upload

GENOMES, REGIONS = re.compile(r"\.(fa|fna|fasta|2bit)(\.gz)?$"), re.compile(r"\.bed(\.gz)?$")


@dataclass(frozen=True)
class ReadsFolder:
    """Offers files by their names within `root`, and none that a link leads out of it to."""

    root: Path

    def files(self, pattern: re.Pattern[str]) -> dict[str, Path]:
        root = self.root.resolve()
        named = ((name, path) for name, path in files_under(root).items() if pattern.search(name))
        return {name: path for name, path in named if path.resolve().is_relative_to(root)}

    def folders(self) -> dict[str, list[Path]]:
        """The reads in and under each folder. The root goes by its own name."""
        found: dict[str, list[Path]] = {}
        for name, path in self.files(READS).items():
            for folder in Path(self.root.resolve().name, name).parents[:-1]:
                found.setdefault(folder.as_posix(), []).append(path)
        return found


def are_reads(paths: Iterable[Location]) -> bool:
    """Whether any is named like reads, or is a folder that holds such files."""
    files = (x for path in map(Path, paths) for x in (path.rglob("*") if path.is_dir() else [path]))
    return any(READS.search(file.name) for file in files)


def counted_for(
    model: Model, paths: Sequence[Location], genome: Location | None, nucleosomes: Location | None
) -> tuple[Extraction, str]:
    """These reads, counted as the model's own were; and the name of the profile that it takes."""
    if (record := model.preparation.counting) is None:
        raise InputError(
            "The model was fitted on tables that another tool counted, so it cannot count reads "
            "in the same way. Count them with that tool, and give its tables."
        )
    name = record["profile"]
    if lacking := {
        "motifs": not genome and "genome",
        "nucleosome": not nucleosomes and "nucleosomes",
    }.get(name):
        raise InputError(
            f"The model takes {name}, so it needs the {lacking} too.", f"Add --{lacking}."
        )
    found = extraction.extracted(paths, Counting.recorded(record), genome, nucleosomes)
    if name not in found:
        raise InputError(f"The model takes {name}, which single reads do not give. Give pairs.")
    return found, name


def as_files(found: Extraction, name: str) -> tuple[InputFile, ...]:
    """One profile's table, with the record of its counting."""
    files = found.files()
    return tuple(InputFile(each, files[each]) for each in (f"{name}.csv", RECORD_FILE))


def as_parts(by_domain: Mapping[str, Extraction], names: Iterable[str]) -> dict[str, ProjectPart]:
    return {
        name: ProjectPart(
            tuple(Upload(d, as_files(x, name)) for d, x in by_domain.items() if name in x)
        )
        for name in names
    }
