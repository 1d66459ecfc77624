"""Remove protocol bias from cell-free DNA profiles, and prove that the biology survived."""

from .errors import InputError
from .workflow.fit import fit

__all__ = ["InputError", "fit"]
