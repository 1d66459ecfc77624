"""Putting samples that were read apart into one table."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from .counting import common_counting
from .kinds import infer_kind, is_signed
from .profiles import Profiles


def pooled(records: dict[str, Profiles], domain: str) -> Profiles:
    """One domain's table, on the features of the first record. `records` is by where each came
    from. A feature that only a later record has could not be corrected anyway."""
    (home, host), *guests = records.items()
    if not guests:
        return host
    blocks = [host.values, *(_aligned(guest, host, name, home) for name, guest in guests)]
    ids = host.table.index.append([guest.table.index for _, guest in guests])
    if not ids.is_unique:
        raise InputError(
            f"'{domain}' would hold {listing(ids[ids.duplicated()])} twice. Leave one out, or give "
            "it another domain."
        )
    everybody = list(records.values())
    labels = [each.info for each in everybody if each.info is not None]
    whole = replace(
        host,
        counting=common_counting({f"'{name}'": each.counting for name, each in records.items()}),
        truncated=any(each.truncated for each in everybody),
        sources=tuple(source for each in everybody for source in each.sources),
    )
    table = pd.DataFrame(np.vstack(blocks), ids, host.table.columns)
    return whole.with_table(table, pd.concat(labels).reindex(ids) if labels else None)


def _aligned(guest: Profiles, host: Profiles, name: str, home: str) -> np.ndarray:
    scales = [_scale(each) for each in (guest, host)]
    if scales[0] != scales[1]:
        raise InputError(
            f"Samples of '{name}' ({scales[0]}) and of '{home}' ({scales[1]}) cannot share a "
            "domain. Give them different domains."
        )
    found = host.features.locate(guest.features, f"'{home}'", f"'{name}'")
    if (found < 0).all():
        raise InputError(f"'{name}' and '{home}' share no feature. Give them different domains.")
    values = np.where(found >= 0, guest.values[:, found], np.nan)
    if _is_histogram(host):  # a histogram starts at its shortest fragment
        order = host.features.natural_order()
        values[:, order[: (found[order] >= 0).argmax()]] = 0
    return values


def _is_histogram(record: Profiles) -> bool:
    if record.features.lengths is None:
        return False
    return (record.kind or infer_kind(record.features, record.values).name) == "lengths"


def _scale(record: Profiles) -> str:
    """What holds for a whole table, so that two tables must agree on it to become one."""
    is_log2 = record.log2
    if is_log2 is None:
        is_log2 = record.features.bins is not None and is_signed(record.values)
    return f"{'log2' if is_log2 else 'linear'}{', corrected for GC' if record.gc_corrected else ''}"
