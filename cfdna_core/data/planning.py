"""Deciding how a set of tables is prepared: their kind, common features, masks and bins."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..numerics.robust import median
from ..options import FitOptions
from . import annotation
from .counting import common_counting
from .features import Features, bin_name, require_all_human_or_none
from .kinds import Kind, infer_kind, kind_named
from .preparation import Preparation
from .profiles import Profiles

NEGLIGIBLE_SHARE = 0.001  # of the fragments: lacking so few changes the other shares by 0.1%
LEAST_SHARED = 0.5  # masks remove a minority of features; sharing fewer means another kind or grid
LEAST_CUT = 3  # without the reader's word, one or two empty cells are not taken for a cut
MIN_CONSTANT = 10  # samples; in a smaller domain, a sparse feature can be constant by chance


@dataclass(frozen=True, eq=False)
class Tracks:
    """What is known about the bins. Masks suit any profile on them; GC is for coverage."""

    gc: pd.Series | None = None
    mappability: pd.Series | None = None
    blacklist: pd.DataFrame | None = None


def plan_preparation(
    tables: dict[str, Profiles],
    reference: str,
    kind: str | None,
    tracks: Tracks,
    options: FitOptions,
) -> Preparation:
    for domain, table in tables.items():
        if np.isnan(table.values).all():
            raise InputError(f"Domain '{domain}' holds no values. Check its files.")
    require_all_human_or_none(
        {f"Domain '{d}'": table.features.build for d, table in tables.items()}
    )
    counting = common_counting({f"'{d}'": table.counting for d, table in tables.items()})
    chosen = kind_named(kind) if kind is not None else common_kind(tables)
    smooth, bin_size = options.smooth, options.bin_size
    own = tables[reference].features
    own.require_distinct(f"Domain '{reference}'")
    features = own.take(own.natural_order())
    if chosen.name != "coverage" and (tracks.gc is not None or smooth > 1 or bin_size):
        raise InputError(
            f"GC correction, smoothing and merging are for coverage, and these profiles are "
            f"'{chosen.name}'. Leave them out, or set the kind to coverage."
        )
    if (smooth > 1 or bin_size) and features.bins is None:
        raise InputError("Smoothing and merging need features named as bins: chr1:1-1000000.")

    reasons, strays = _unshared(features, tables, reference, chosen)
    _drop_unmeasured(features, reasons, tables, chosen)
    _mask(features, reasons, tables, tracks, options.min_mappability)
    track = _track(tracks.gc, tables, "gc")
    gc = None
    if track is not None and chosen.name == "coverage" and not bin_size:
        gc = annotation.values_on(features, track, "The GC annotation")
        reasons[np.isnan(gc) & (reasons == "")] = "GC content unknown"
    kept = np.flatnonzero(reasons == "")
    if not kept.size:
        raise InputError(f"No feature is left: {listing(dict.fromkeys(reasons))}. Relax the masks.")

    inputs = features.take(kept)
    plan = Preparation(
        kind=chosen,
        inputs=inputs,
        features=inputs,
        dropped={name: why for name, why in zip(features.names, reasons) if why} | strays,
        build=next((t.features.build for t in tables.values() if t.features.build), None),
        smooth=smooth,
        counting=counting,
        gc=None if gc is None else gc[kept],
        gc_always=tracks.gc is not None,
    )
    if chosen.name == "lengths":
        mass = np.nansum(plan.aligned(tables[reference], f"Domain '{reference}'"), axis=0).cumsum()
        return replace(plan, optional_head=int((mass < NEGLIGIBLE_SHARE * mass[-1]).sum()))
    return _merged(plan, bin_size, track) if bin_size else plan


def common_kind(tables: dict[str, Profiles]) -> Kind:
    kinds = {
        domain: table.kind or infer_kind(table.features, table.values, f"Domain '{domain}'").name
        for domain, table in tables.items()
    }
    found = set(kinds.values())
    if len(found) == 1:
        return kind_named(found.pop())
    if found <= {"fraction", "positive", "real"}:
        return kind_named("real" if "real" in found else "positive")
    each = ", ".join(f"'{domain}' looks like {kind}" for domain, kind in kinds.items())
    raise InputError(f"The domains differ in kind: {each}. Load one kind, or state the kind.")


def _unshared(
    features: Features, tables: dict[str, Profiles], reference: str, kind: Kind
) -> tuple[np.ndarray, dict[str, str]]:
    """Why each of the reference's features is dropped ("" if kept), and the others' extras."""
    reasons, strays = np.full(len(features), "", object), {}
    for domain, table in tables.items():
        theirs = table.features
        found = features.locate(theirs, f"Domain '{reference}'", f"domain '{domain}'")
        if (found >= 0).sum() < LEAST_SHARED * min(len(features), len(theirs)):
            raise InputError(
                f"Domains '{reference}' and '{domain}' share too few features: one has "
                f"'{features.names[found.argmin()]}', the other '{theirs.names[0]}'. "
                "Load profiles of one kind, on one grid and in one orientation."
            )
        unknown = np.isnan(table.values)
        unknown = unknown[~unknown.all(axis=1)]  # an empty sample says nothing of the features
        reasons[unknown.all(axis=0)[found]] = f"empty in '{domain}'"
        reasons[found < 0] = f"absent from '{domain}'"
        if kind.name == "lengths" and features.lengths is not None:
            present = np.flatnonzero(found >= 0)
            tail = np.logical_and.accumulate(unknown[:, found[present[::-1]]], axis=1).sum(axis=1)
            if tail.max() >= (1 if table.truncated else LEAST_CUT):
                reasons[present[-tail.max() :]] = f"past the end of a histogram in '{domain}'"
        for position in np.setdiff1d(np.arange(len(theirs)), found):
            strays[theirs.names[position]] = f"absent from '{reference}'"
    return reasons, strays


def _drop_unmeasured(
    features: Features, reasons: np.ndarray, tables: dict[str, Profiles], kind: Kind
) -> None:
    """A feature that is one value throughout a domain, and mostly another elsewhere, was not
    measured there: nothing could correct it. Rare lengths and Y are rightly empty."""
    if kind.level == "sum" or len(tables) < 2:
        return
    places = {d: features.locate(table.features, "", d) for d, table in tables.items()}
    for domain, table in tables.items():
        value = np.fmin.reduce(table.values)[places[domain]]
        is_constant = value == np.fmax.reduce(table.values)[places[domain]]
        suspects = np.flatnonzero(is_constant & features.autosomal & (reasons == ""))
        # A domain that is constant nearly everywhere is odd, but not for want of measuring.
        if len(table.table) < MIN_CONSTANT or not 0 < len(suspects) < len(features) / 2:
            continue
        for other, theirs in tables.items():
            differs = median(theirs.values[:, places[other][suspects]]) != value[suspects]
            reasons[suspects[differs]] = f"constant in '{domain}', and different in '{other}'"


def _mask(
    features: Features,
    reasons: np.ndarray,
    tables: dict[str, Profiles],
    tracks: Tracks,
    least: float,
) -> None:
    if (track := _track(tracks.mappability, tables, "map")) is not None:
        mappability = annotation.values_on(features, track, "The mappability annotation")
        reasons[~(mappability >= least)] = f"mappability under {least:g}"
    if tracks.blacklist is not None:
        reasons[annotation.blacklisted(features, tracks.blacklist)] = "blacklisted"


def _track(given: pd.Series | None, tables: dict[str, Profiles], column: str) -> pd.Series | None:
    """The one that was given, or else the first that came inside a table."""
    if given is not None:
        return given
    for table in tables.values():
        if table.annotation is not None and column in table.annotation:
            return table.annotation[column]
    return None


def _merged(plan: Preparation, size: int, gc_track: pd.Series | None) -> Preparation:
    bins = plan.inputs.bins
    assert bins is not None
    width = int((bins["end"] - bins["start"]).median())
    if size < width:
        raise InputError(f"The bin size is {size:,}, but the bins are {width:,} bp wide. Raise it.")
    slots = (bins["start"] + bins["end"]) // 2 // size
    prefix = "chr" if plan.inputs.names[0].lower().startswith("chr") else ""
    names = [
        bin_name(prefix + chromosome, slot * size + 1, (slot + 1) * size)
        for chromosome, slot in zip(bins["chromosome"], slots)
    ]
    merged_into, wide = pd.factorize(np.array(names, object))
    plan = replace(plan, features=Features(wide), merged_into=merged_into)
    if gc_track is None:
        return plan
    gc = annotation.values_on(plan.features, gc_track, "The GC annotation")
    if (unknown := np.isnan(gc)[merged_into]).any():
        lost = dict.fromkeys(np.array(plan.inputs.names)[unknown].tolist(), "GC content unknown")
        inputs = plan.inputs.take(np.flatnonzero(~unknown))
        return _merged(replace(plan, inputs=inputs, dropped=plan.dropped | lost), size, gc_track)
    return replace(plan, gc=gc)
