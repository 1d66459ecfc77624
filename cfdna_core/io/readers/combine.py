"""Aligning the profiles of many files into one record."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from statistics import mode

import numpy as np
import pandas as pd

from ... import limits
from ...data.counting import common_counting
from ...data.features import Features, require_all_human_or_none
from ...data.profiles import Profiles, require_within_limits
from ...errors import InputError, counted, listing
from . import vocabulary
from .files import Reject, rejecting
from .naming import resolve_clashes

TOO_LONG = (
    f"Lengths over {limits.MAX_FRAGMENT_LENGTH:,} bp, which are mapping errors, were left out."
)
ALIKE = "Load together only files that were made the same way."
RECOUNT = "Count the lengths again with a bin size of 1 (in FinaleToolkit, bin-size 1)."


def combine(files: list[Profiles], reject: Reject, owners: dict[str, str]) -> Profiles | None:
    """The record of the files that agree with the majority. `owners` has the file of each sample
    that came earlier, and is added to."""

    def passed(step: Callable[[Profiles], Profiles]) -> list[Profiles]:
        kept = []
        for file in files:
            with rejecting(file.source.name, reject):
                kept.append(step(file))
        return kept

    for describe, remedy in ((_content, ALIKE), (_stated_kind, ALIKE), (_length_grid, RECOUNT)):
        files = passed(_like_most(files, describe, remedy))
    files = resolve_clashes(files)
    files = _on_common_lengths(passed(lambda file: with_new_ids(file, owners)))
    if not files:
        return None
    spelling = Spelling(files)
    files = passed(spelling.of)
    ids, features = (
        pd.Index([x for f in files for x in f.table.index], name="sample_id"),
        spelling.all,
    )
    require_within_limits(len(ids), len(features), "The input")
    values = np.full((len(ids), len(features)), np.nan)
    for file, end in zip(files, np.cumsum([len(file.table) for file in files])):
        values[end - len(file.table) : end, file.source.columns] = file.values

    notes = [note for file in files for note in file.notes]
    if (is_empty := ~np.nan_to_num(values).any(axis=1)).any():
        notes.append(f"Empty, or zero throughout: {listing(ids[is_empty])}.")
    if lacking := [file.source.name for file in files if file.table.shape[1] < len(features)]:
        notes.append(f"Features that {listing(lacking, 3)} lack are missing cells there.")
    if cut := [file for file in files if file.truncated and np.isnan(file.values[0, -1])]:
        first = min(cut, key=lambda file: file.table.iloc[0].count())
        notes.append(
            f"Lengths past the cut of {counted(len(cut), 'histogram')} are unknown, not zero. The "
            f"earliest cut is at {first.table.T.last_valid_index()} bp, in '{first.source.name}'."
        )
    labels = [file.info for file in files if file.info is not None]
    tracks = [file.annotation for file in files if file.annotation is not None]
    return replace(
        files[0],
        table=pd.DataFrame(values, ids, features, copy=False),
        kind=next((file.kind for file in files if file.kind), None),
        log2=next((file.log2 for file in files if file.log2 is not None), None),
        truncated=any(file.truncated for file in files),
        annotation=max(tracks, key=np.size).reindex(features) if tracks else None,
        info=pd.concat(labels).reindex(ids).fillna("") if labels else None,
        # Plain ASCII passes for UTF-8, so any other encoding is the one to show.
        encoding=min((file.encoding for file in files), key=(None, "utf-8").__contains__),
        counting=common_counting({f"'{file.source.name}'": file.counting for file in files}),
        sources=tuple(file.source for file in files),
        notes=tuple(dict.fromkeys(notes)),
    )


class Spelling:
    """`all` the features of the files, in the commonest spelling."""

    def __init__(self, files: list[Profiles]) -> None:
        kinds = [(file.table.shape[1], file.table.columns[-1]) for file in files]
        self.usual = files[kinds.index(mode(kinds))]
        self.all = self.usual.table.columns

    def of(self, file: Profiles) -> Profiles:
        """The file with its features' positions among them. Only new spellings need parsing."""
        own = file.table.columns
        found = self.all.get_indexer(own)
        if (found < 0).any():
            found = self._located(file)
            self.all = self.all.append(own[found < 0])
            found[found < 0] = self.all.get_indexer(own[found < 0])
        source = replace(file.source, samples=tuple(file.table.index), columns=found)
        if file.annotation is not None:
            file = replace(file, annotation=file.annotation.reindex(own).set_axis(self.all[found]))
        return replace(file, sources=(source,))

    def _located(self, file: Profiles) -> np.ndarray:
        own, mine, theirs = file.features, f"'{file.source.name}'", f"'{self.usual.source.name}'"
        own.require_distinct(mine)
        require_all_human_or_none({mine: own.build, theirs: self.usual.features.build})
        found = np.array(own.locate(Features(self.all), mine, theirs))
        if (found >= 0).sum() < 0.5 * min(len(own), len(self.all)):
            raise InputError(
                f"{mine} shares too few features with {theirs}: it has "
                f"'{own.names[found.argmin()]}', the other '{self.all[0]}'. {ALIKE}"
            )
        return found


def _like_most(
    files: list[Profiles], describe: Callable[[Profiles], str | None], remedy: str
) -> Callable[[Profiles], Profiles]:
    """A step that refuses a file which is described unlike most."""
    described = {file: words for file in files if (words := describe(file))}
    usual = mode(described.values() or [""])

    def step(file: Profiles) -> Profiles:
        if described.get(file, usual) == usual:
            return file
        example = next(other for other in described if described[other] == usual)
        raise InputError(
            f"'{file.source.name}' holds {described[file]}, but '{example.source.name}' holds "
            f"{usual}. {remedy}"
        )

    return step


def _content(file: Profiles) -> str:
    family = vocabulary.family(file.table.columns[:5]) or "named features"
    scale = " as log2 ratios" if file.log2 else ", GC-corrected" if file.gc_corrected else ""
    return family + scale


def _stated_kind(file: Profiles) -> str | None:
    return file.kind and f"the kind '{file.kind}'"


def _length_grid(file: Profiles) -> str | None:
    grid = file.source.histogram
    return f"{grid.noun} of {grid.step} bp from {grid.lengths[0] % grid.step}" if grid else None


def with_new_ids(file: Profiles, owners: dict[str, str]) -> Profiles:
    ids, name = file.table.index, file.source.name
    if repeated := next((sample for sample in ids if sample in owners), None):
        first = "an earlier row" if owners[repeated] == name else f"'{owners[repeated]}'"
        raise InputError(
            f"'{name}' repeats the sample id '{repeated}' of {first}. Keep one, or rename one."
        )
    owners |= dict.fromkeys(ids, name)
    return file


def _on_common_lengths(files: list[Profiles]) -> list[Profiles]:
    """Fill out sparse histograms: zero where a length is not listed, unknown past a cut."""
    histograms = [file.source.histogram for file in files if file.source.histogram]
    if not histograms:
        return files
    listed = np.concatenate([histogram.lengths for histogram in histograms])
    listed = listed[listed <= limits.MAX_FRAGMENT_LENGTH]
    lengths = np.union1d(listed, np.arange(listed.min(), listed.max(), histograms[0].step))
    names = pd.Index(histograms[0].names(lengths))

    def filled(file: Profiles) -> Profiles:
        if (own := file.source.histogram) is None:
            return file
        values = file.table.reindex(columns=names, fill_value=0).to_numpy()
        table = pd.DataFrame(np.where(lengths > own.cut, np.nan, values), file.table.index, names)
        notes = file.notes + (TOO_LONG,) * int(own.lengths.max() > lengths[-1])
        return replace(file, table=table, truncated=own.cut < np.inf, notes=notes)

    return list(map(filled, files))
