"""Aligning the profiles of many files into one record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from statistics import mode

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
from .options import UnreadFile

TOO_LONG = (
    f"Lengths over {limits.MAX_FRAGMENT_LENGTH:,} bp, which are mapping errors, were left out."
)


def combine(files: list[FileProfiles], reject: Reject) -> Profiles:
    """The record of the files that agree with the majority."""
    files = _agreeing(files, reject)
    files = _with_distinct_ids(resolve_clashes(files), reject)
    files = _on_common_lengths(files)
    features, positions = _aligned(files, reject)
    files = [file for file in files if file in positions]
    ids = pd.Index([sample for file in files for sample in file.ids], dtype=str, name="sample_id")
    require_within_limits(len(ids), len(features), "The input")
    table = pd.DataFrame(_stacked(files, positions, len(features)), ids, features, copy=False)
    lacking = [file.name for file in files if len(file.features) < len(features)]
    notes = [note for file in files for note in file.notes] + _empty_samples(table)
    if lacking:
        notes.append(f"Features that {listing(lacking, 3)} lack are missing cells there.")
    # Plain ASCII passes for UTF-8, so any other encoding is the one to show.
    encodings = [file.encoding for file in files if file.encoding]
    encoding = min(encodings, key=lambda name: name == "utf-8", default=None)
    return Profiles(
        table,
        kind=next((file.kind for file in files if file.kind), None),
        log2=next((file.log2 for file in files if file.log2 is not None), None),
        gc_corrected=files[0].gc_corrected,
        truncated=any(map(_is_truncated, files)),
        annotation=_annotation(files, positions, table.columns),
        info=_info(files, ids),
        layout=files[0].layout,
        encoding=encoding,
        sources=tuple(
            Source(f.name, f.format, f.sha256, tuple(f.ids), positions[f]) for f in files
        ),
        notes=tuple(dict.fromkeys(notes + _cuts(files))),
    )


def _is_truncated(file: FileProfiles) -> bool:
    return file.truncated or (file.histogram is not None and file.histogram.cut < np.inf)


def _agreeing(files: list[FileProfiles], reject: Reject) -> list[FileProfiles]:
    if len(files) == 1:
        return files
    alike = "Load together only files that were made the same way."
    recount = "Count the lengths again with a bin size of 1 (in FinaleToolkit, bin-size 1)."
    for describe, remedy in ((_content, alike), (_stated_kind, alike), (_length_grid, recount)):
        descriptions = [describe(file) for file in files]
        if not any(descriptions):
            continue
        usual = mode(filter(None, descriptions))
        example = files[descriptions.index(usual)].name
        for file, own in zip(files, descriptions):
            if own not in (None, usual):
                message = f"'{file.name}' holds {own}, but '{example}' holds {usual}. {remedy}"
                reject(UnreadFile(file.name, message))
        files = [file for file, own in zip(files, descriptions) if own in (None, usual)]
    return files


def _content(file: FileProfiles) -> str:
    family = vocabulary.family(file.features[:5].to_pylist()) or "named features"
    scale = " as log2 ratios" if file.log2 else ", GC-corrected" if file.gc_corrected else ""
    return family + scale


def _stated_kind(file: FileProfiles) -> str | None:
    return f"the kind '{file.kind}'" if file.kind else None


def _length_grid(file: FileProfiles) -> str | None:
    if (histogram := file.histogram) is None:
        return None
    if histogram.step == 1:
        return "single lengths"
    start = histogram.lengths[0] % histogram.step
    return f"{'ranges' if histogram.ranges else 'steps'} of {histogram.step} bp from {start}"


def _with_distinct_ids(files: list[FileProfiles], reject: Reject) -> list[FileProfiles]:
    kept = []
    owners: dict[str, str] = {}  # the file of each sample
    for file in files:
        with rejecting(file.name, reject):
            claim_ids(file.ids, file.name, owners)
            kept.append(file)
    return kept


def claim_ids(ids: Sequence[str], file: str, owners: dict[str, str]) -> None:
    """Add a file's samples to `owners`, unless an earlier file has one of them."""
    if repeated := [sample for sample in ids if sample in owners]:
        raise InputError(
            f"'{file}' repeats the sample id '{repeated[0]}' of '{owners[repeated[0]]}'. "
            "Keep one, or rename one."
        )
    owners |= dict.fromkeys(ids, file)


def _on_common_lengths(files: list[FileProfiles]) -> list[FileProfiles]:
    """Fill out sparse histograms: zero where a length is not listed, unknown past a cut."""
    histograms = [file.histogram for file in files if file.histogram]
    if not histograms:
        return files
    listed = np.concatenate([histogram.lengths for histogram in histograms])
    listed = listed[listed <= limits.MAX_FRAGMENT_LENGTH]
    lengths = np.union1d(listed, np.arange(listed.min(), listed.max(), histograms[0].step))
    names = histograms[0].names(lengths)

    def filled(file: FileProfiles) -> FileProfiles:
        if file.histogram is None:
            return file
        values = np.tile(np.where(lengths > file.histogram.cut, np.nan, 0), (len(file.ids), 1))
        kept = file.histogram.lengths <= limits.MAX_FRAGMENT_LENGTH
        values[:, np.searchsorted(lengths, file.histogram.lengths[kept])] = file.values[:, kept]
        notes = file.notes if kept.all() else (*file.notes, TOO_LONG)
        return replace(file, features=names, values=values, annotation={}, notes=notes)

    return [filled(file) for file in files]


def _aligned(
    files: list[FileProfiles], reject: Reject
) -> tuple[list[str], dict[FileProfiles, np.ndarray]]:
    """Every feature of any file, in the commonest spelling, and where each file's stand."""
    groups: dict[tuple[object, ...], list[list[FileProfiles]]] = {}
    for file in files:
        alike = groups.setdefault((len(file.features), file.features[-1].as_py()), [])
        group = next((group for group in alike if group[0].features.equals(file.features)), None)
        if group is None:
            group = []
            alike.append(group)
        group.append(file)
    usual, *others = sorted((g for alike in groups.values() for g in alike), key=len, reverse=True)
    features = Features(usual[0].features.to_pylist())
    positions = dict.fromkeys(usual, np.arange(len(features)))
    for group in others:
        spelled_alike = pc.index_in(group[0].features, value_set=usual[0].features)
        if not spelled_alike.null_count:  # only the order differs, so nothing needs parsing
            positions |= dict.fromkeys(group, spelled_alike.to_numpy())
            continue
        own = Features(group[0].features.to_pylist())
        for file in group:
            with rejecting(file.name, reject):
                found = positions.get(group[0])
                if found is None:
                    found = _located(own, features, f"'{file.name}'", f"'{usual[0].name}'")
                if (new := np.flatnonzero(found < 0)).size:
                    found[new] = len(features) + np.arange(len(new))
                    features = Features(features.names + [own.names[number] for number in new])
                positions[file] = found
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
    files: list[FileProfiles], positions: dict[FileProfiles, np.ndarray], width: int
) -> np.ndarray:
    if len(files) == 1:
        return np.require(files[0].values, requirements=["C", "W"])
    values, row = np.full((sum(len(file.ids) for file in files), width), np.nan), 0
    for file in files:
        values[row : row + len(file.ids), positions[file]] = file.values
        row += len(file.ids)
    return values


def _annotation(
    files: list[FileProfiles], positions: dict[FileProfiles, np.ndarray], features: pd.Index
) -> pd.DataFrame | None:
    file = max(files, key=lambda file: len(file.annotation) * len(file.features))
    if not file.annotation:
        return None
    return pd.DataFrame(file.annotation, features[positions[file]]).reindex(features)


def _info(files: list[FileProfiles], ids: pd.Index) -> pd.DataFrame | None:
    columns = {
        name: [cell for file in files for cell in file.info.get(name, [""] * len(file.ids))]
        for name in dict.fromkeys(name for file in files for name in file.info)
    }
    return pd.DataFrame(columns, ids, dtype=str) if columns else None


def _empty_samples(table: pd.DataFrame) -> list[str]:
    values = table.to_numpy()
    empty = ~((values > 0) | (values < 0)).any(axis=1)
    return [f"Empty, or zero throughout: {listing(table.index[empty])}."] if empty.any() else []


def _cuts(files: list[FileProfiles]) -> list[str]:
    cuts = {
        file.name: file.histogram.cut
        for file in files
        if file.histogram and np.isnan(file.values[:, -1]).all() and file.histogram.cut < np.inf
    }
    if not cuts:
        return []
    shortest = min(cuts, key=cuts.__getitem__)
    return [
        f"Lengths past the cut of {counted(len(cuts), 'histogram')} are unknown, not zero. "
        f"The earliest cut is at {int(cuts[shortest])} bp, in '{shortest}'."
    ]
