"""How reads are counted, and which part of that each kind of profile depends on."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

from ... import limits
from ...data.counting import Record, settings_of
from ...data.genome import chromosome_names
from ...errors import InputError
from ...parameters import Parameter

LONGEST = limits.MAX_FRAGMENT_LENGTH
PARAMETERS = (
    Parameter("bin_size", int, 1_000_000, "The width of a bin, in bp.", 10_000, 250_000_000),
    Parameter("min_mapq", int, 30, "The lowest mapping quality that counts.", 0, 255),
    Parameter("min_length", int, 50, "The first length of the histogram.", 1, LONGEST),
    Parameter("max_length", int, 400, "The last length of the histogram.", 1, LONGEST),
    Parameter(
        "depth",
        int,
        None,
        "Thin each sample to this many fragments; auto keeps all.",
        1,
        400_000_000,
    ),
    Parameter("autosomes_only", bool, False, "Leave out X and Y."),
)
PRESETS: dict[str, dict[str, Any]] = {
    "dagip": {"min_mapq": 60, "min_length": 40, "max_length": 499},
    "batch_nmf": {"min_mapq": 40, "min_length": 50, "max_length": 400, "autosomes_only": True},
}


@dataclass(frozen=True)
class Counting:
    bin_size: int
    min_mapq: int
    min_length: int
    max_length: int
    depth: int | None
    autosomes_only: bool
    blacklist: list[list[Any]]  # chromosome, start and end
    genome: str | None = None  # the build, or a digest of the chromosomes' lengths
    nucleosome_map: str | None = None  # a digest of its peaks
    reads: str = "paired"  # or single

    @classmethod
    def of(cls, preset: str | None, blacklist: list[list[Any]], **given: Any) -> Counting:
        """What is given, else the preset's, else the default."""
        if preset not in (None, *PRESETS):
            raise InputError(f"There is no preset '{preset}'. Choose {' or '.join(PRESETS)}.")
        values = PRESETS.get(preset or "", {}) | {k: v for k, v in given.items() if v is not None}
        checked = {
            each.name: each.checked(values.get(each.name, each.default)) for each in PARAMETERS
        }
        if checked["min_length"] >= checked["max_length"]:
            raise InputError(
                "The first length must be under the last. Change the range of lengths."
            )
        plain = chromosome_names(str(chromosome) for chromosome, *_ in blacklist)
        regions = sorted({(plain[str(chromosome)], *span) for chromosome, *span in blacklist})
        return cls(**checked, blacklist=list(map(list, regions)))

    @classmethod
    def recorded(cls, record: Record) -> Counting:
        return replace(cls.of(None, **record), genome=record["genome"])

    def record(self, profile: str) -> Record:
        """What travels with that table, and into a model."""
        own = asdict(self)
        return {"profile": profile} | {name: own[name] for name in settings_of(profile)}
