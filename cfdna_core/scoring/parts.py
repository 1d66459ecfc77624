"""Putting together results that were worked out in parts, such as fold by fold."""

from __future__ import annotations

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

NOT_BY_SAMPLE = "bins"  # the field whose table all parts share


def joined(parts: list[Any], ids: pd.Index) -> Any:
    """Tables or records of different samples as one, with their rows in the order of `ids`."""
    first = parts[0]
    if any(part is None for part in parts):
        return None
    if len(parts) == 1:
        return first
    if isinstance(first, pd.DataFrame | pd.Series):
        pooled = pd.concat(parts)
        return pooled.iloc[np.argsort(ids.get_indexer(pooled.index), kind="stable")]
    if is_dataclass(first) and not isinstance(first, type):
        names = (each.name for each in fields(first) if each.name != NOT_BY_SAMPLE)
        return replace(first, **{x: joined([getattr(p, x) for p in parts], ids) for x in names})
    return ids if isinstance(first, pd.Index) else first
