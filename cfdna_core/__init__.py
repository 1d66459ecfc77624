"""Remove protocol bias from cell-free DNA profiles, and prove that the biology survived.

For research use only. Names load on first use, so that `cfdna-bridge --help` starts at once.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

from .errors import Cancelled, ConfoundingError, InputError
from .version import __version__

_HOMES = {
    "dataset": ("Profiles",),
    "readers": ("read_profiles", "read_record", "read_sheet", "read_annotation", "read_blacklist"),
    "simulation": ("simulate", "Site", "Population"),
    "study": ("make_study",),
    "joining": ("split_by_domain",),
    "workflow.fit": ("fit", "compare"),
    "workflow.model": ("Model", "load_model"),
    "workflow.transfer": ("validate_transfer",),
    "readouts.copy_number": ("copy_number",),
    "readouts.z_scores": ("z_scores", "fetal_fraction"),
    "workflow.project": ("Project",),
    "workflow.project_file": ("run_project", "save_project", "open_project"),
    "outputs": ("downloads", "Form"),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}

__all__ = ["Cancelled", "ConfoundingError", "InputError", "__version__", *_HOME_OF]


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'cfdna_core' has no attribute '{name}'")
    return getattr(import_module(f".{_HOME_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
