"""The record of how a table's reads were counted. Tables that differ in it do not compare."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import InputError, listing

Record = dict[str, Any]
RECORD_FILE = "counting.json"  # beside the tables, with a record for each by its file's name
# By the name of its table: the kind of profile, and the settings that are its own.
PROFILES = {
    "coverage": ("coverage", ["bin_size"]),
    "lengths": ("lengths", ["min_length", "max_length"]),
    "motifs": ("motifs", []),
    "long_fraction": ("fraction", ["bin_size"]),
    "nucleosome": ("positive", ["bin_size", "nucleosome_map"]),
}


def settings_of(profile: str) -> list[str]:
    """Those that its record holds."""
    shared = ["min_mapq", "depth", "autosomes_only", "blacklist", "genome", "reads"]
    return PROFILES[profile][1] + shared


def unchecked_counting(records: Mapping[str, Record | None], usual: Record | None) -> list[str]:
    """A note on the domains that have no record to compare with the `usual` one."""
    unknown = [domain for domain, record in records.items() if usual and not record]
    note = (
        f"It is unknown whether {listing(unknown)} was counted like the other samples: no "
        f"{RECORD_FILE} came with it. Another way of counting would pass for biology."
    )
    return [note] if unknown else []


def common_counting(records: Mapping[str, Record | None]) -> Record | None:
    """The one that these owners share. Other tools' tables have none, and cannot be checked."""
    known = {owner: record for owner, record in records.items() if record}
    # Fragment files alone do not show their genome.
    first = max(known, key=lambda owner: bool(known[owner]["genome"]), default="")
    for owner, record in known.items():
        for name, usual in known[first].items():
            if record.get(name) != usual and (name != "genome" or record[name]):
                raise InputError(
                    f"{owner} and {first} were counted differently: {name} is "
                    f"{_shown(record.get(name))} in one, and {_shown(usual)} in the other. That "
                    "would pass for biology. Count the reads again with the same settings."
                )
    return known.get(first)


def _shown(setting: Any) -> str:
    return (
        f"a list of {len(setting):,} regions"
        if isinstance(setting, list)
        else str(setting or "none")
    )
