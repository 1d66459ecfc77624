"""Aligning the parts of many files into one record."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ... import limits
from ...data.features import Features
from ...data.profiles import Profiles, Source, require_within_limits
from ...errors import InputError, counted, listing
from . import vocabulary
from .file_profiles import FileProfiles
from .files import Reject, rejecting
from .naming import resolve_clashes

TOO_LONG = (
    f"Lengths over {limits.MAX_FRAGMENT_LENGTH:,} bp, which are mapping errors, were left out."
)


def combine(parts: list[FileProfiles], reject: Reject) -> Profiles:
    """The record of the files that agree with the majority."""
    parts = _agreeing(parts, reject)
    parts = _with_distinct_ids(resolve_clashes(parts), reject)
    parts = _on_common_lengths(parts)
    features, positions = _aligned(parts, reject)
    parts = [part for part in parts if part in positions]
    ids = pd.Index([sample for part in parts for sample in part.ids], dtype=str, name="sample_id")
    require_within_limits(len(ids), len(features), "The input")
    table = pd.DataFrame(_stacked(parts, positions, len(features)), ids, features, copy=False)
    lacking = [part.file for part in parts if len(part.features) < len(features)]
    notes = [note for part in parts for note in part.notes] + _empty_samples(table)
    if lacking:
        notes.append(f"Features that {listing(lacking, 3)} lack are missing cells there.")
    return Profiles(
        table,
        kind=next((part.kind for part in parts if part.kind), None),
        log2=next((part.log2 for part in parts if part.log2 is not None), None),
        gc_corrected=parts[0].gc_corrected,
        truncated=any(part.histogram and part.histogram.cut < np.inf for part in parts),
        annotation=_annotation(parts, positions, table.columns),
        info=_info(parts, ids),
        layout=parts[0].layout,
        sources=tuple(Source(p.file, p.format, p.sha256, tuple(p.ids)) for p in parts),
        notes=tuple(dict.fromkeys(notes + _cuts(parts))),
    )


def _agreeing(parts: list[FileProfiles], reject: Reject) -> list[FileProfiles]:
    if len(parts) == 1:
        return parts
    for describe in (_content, _stated_kind, _length_grid):
        descriptions = [describe(part) for part in parts]
        for usual, _ in Counter(filter(None, descriptions)).most_common(1):
            example = parts[descriptions.index(usual)].file
            for part, own in zip(parts, descriptions):
                if own not in (None, usual):
                    message = (
                        f"'{part.file}' holds {own}, but '{example}' holds {usual}. Load "
                        "together only files that were made the same way."
                    )
                    reject(part.file, InputError(message))
            parts = [part for part, own in zip(parts, descriptions) if own in (None, usual)]
    return parts


def _content(part: FileProfiles) -> str:
    family = vocabulary.family(part.features[:5].to_pylist()) or "named features"
    scale = " as log2 ratios" if part.log2 else ", GC-corrected" if part.gc_corrected else ""
    return family + scale


def _stated_kind(part: FileProfiles) -> str | None:
    return part.kind and f"the kind '{part.kind}'"


def _length_grid(part: FileProfiles) -> str | None:
    if (histogram := part.histogram) is None:
        return None
    if histogram.step == 1:
        return "single lengths"
    start = histogram.lengths[0] % histogram.step
    return f"{'ranges' if histogram.ranges else 'steps'} of {histogram.step} bp from {start}"


def _with_distinct_ids(parts: list[FileProfiles], reject: Reject) -> list[FileProfiles]:
    kept, files = [], dict[str, str]()
    for part in parts:
        if repeated := [sample for sample in part.ids if sample in files]:
            reject(part.file, repeated_sample(repeated[0], part.file, files[repeated[0]]))
        else:
            files |= dict.fromkeys(part.ids, part.file)
            kept.append(part)
    return kept


def repeated_sample(sample: str, file: str, earlier: str) -> InputError:
    return InputError(
        f"'{file}' repeats the sample id '{sample}' of '{earlier}'. Keep one, or rename one."
    )


def _on_common_lengths(parts: list[FileProfiles]) -> list[FileProfiles]:
    """Fill out sparse histograms: zero where a length is not listed, unknown past a cut."""
    histograms = [part.histogram for part in parts if part.histogram]
    if not histograms:
        return parts
    listed = np.concatenate([histogram.lengths for histogram in histograms])
    listed = listed[listed <= limits.MAX_FRAGMENT_LENGTH]
    lengths = np.union1d(listed, np.arange(listed.min(), listed.max(), histograms[0].step))
    names = histograms[0].names(lengths)

    def filled(part: FileProfiles) -> FileProfiles:
        if part.histogram is None:
            return part
        values = np.tile(np.where(lengths > part.histogram.cut, np.nan, 0), (len(part.ids), 1))
        kept = part.histogram.lengths <= limits.MAX_FRAGMENT_LENGTH
        values[:, np.searchsorted(lengths, part.histogram.lengths[kept])] = part.values[:, kept]
        notes = part.notes if kept.all() else (*part.notes, TOO_LONG)
        return replace(part, features=names, values=values, annotation={}, notes=notes)

    return [filled(part) for part in parts]


def _aligned(
    parts: list[FileProfiles], reject: Reject
) -> tuple[list[str], dict[FileProfiles, np.ndarray]]:
    """Every feature of any file, in the commonest spelling, and where each part's stand."""
    groups: dict[tuple[object, ...], list[list[FileProfiles]]] = {}
    for part in parts:
        alike = groups.setdefault((len(part.features), part.features[-1].as_py()), [])
        group = next((group for group in alike if group[0].features.equals(part.features)), None)
        if group is None:
            alike.append(group := [])
        group.append(part)
    usual, *others = sorted((g for alike in groups.values() for g in alike), key=len, reverse=True)
    features = Features(usual[0].features.to_pylist())
    positions = dict.fromkeys(usual, np.arange(len(features)))
    for group in others:
        spelled_alike = pc.index_in(group[0].features, value_set=usual[0].features)
        if not spelled_alike.null_count:  # only the order differs, so nothing needs parsing
            positions |= dict.fromkeys(group, spelled_alike.to_numpy())
            continue
        own = Features(group[0].features.to_pylist())
        for part in group:
            with rejecting(part.file, reject):
                found = positions.get(group[0])
                if found is None:
                    found = _located(own, features, f"'{part.file}'", f"'{usual[0].file}'")
                if (new := np.flatnonzero(found < 0)).size:
                    found[new] = len(features) + np.arange(len(new))
                    features = Features(features.names + [own.names[number] for number in new])
                positions[part] = found
    return features.names, positions


def _located(own: Features, usual: Features, mine: str, theirs: str) -> np.ndarray:
    own.require_distinct(mine)
    found = np.array(own.locate(usual, mine, theirs))
    if (found >= 0).sum() < 0.5 * min(len(own), len(usual)):
        raise InputError(
            f"{mine} shares too few features with {theirs}: it has '{own.names[found.argmin()]}', "
            f"the other '{usual.names[0]}'. Load together only profiles of one kind and grid."
        )
    return found


def _stacked(
    parts: list[FileProfiles], positions: dict[FileProfiles, np.ndarray], width: int
) -> np.ndarray:
    if len(parts) == 1:
        return np.require(parts[0].values, requirements=["C", "W"])
    values, row = np.full((sum(len(part.ids) for part in parts), width), np.nan), 0
    for part in parts:
        values[row : row + len(part.ids), positions[part]] = part.values
        row += len(part.ids)
    return values


def _annotation(
    parts: list[FileProfiles], positions: dict[FileProfiles, np.ndarray], features: pd.Index
) -> pd.DataFrame | None:
    part = max(parts, key=lambda part: len(part.annotation) * len(part.features))
    if not part.annotation:
        return None
    return pd.DataFrame(part.annotation, features[positions[part]]).reindex(features)


def _info(parts: list[FileProfiles], ids: pd.Index) -> pd.DataFrame | None:
    columns = {
        name: [cell for part in parts for cell in part.info.get(name, [""] * len(part.ids))]
        for name in dict.fromkeys(name for part in parts for name in part.info)
    }
    return pd.DataFrame(columns, ids, dtype=str) if columns else None


def _empty_samples(table: pd.DataFrame) -> list[str]:
    values = table.to_numpy()
    empty = ~((values > 0) | (values < 0)).any(axis=1)
    return [f"Empty, or zero throughout: {listing(table.index[empty])}."] if empty.any() else []


def _cuts(parts: list[FileProfiles]) -> list[str]:
    cuts = {
        part.file: part.histogram.cut
        for part in parts
        if part.histogram and np.isnan(part.values[:, -1]).all() and part.histogram.cut < np.inf
    }
    if not cuts:
        return []
    shortest = min(cuts, key=cuts.__getitem__)
    return [
        f"Lengths past the cut of {counted(len(cuts), 'histogram')} are unknown, not zero. "
        f"The earliest cut is at {int(cuts[shortest])} bp, in '{shortest}'."
    ]
