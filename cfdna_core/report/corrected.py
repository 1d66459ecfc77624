"""One domain's corrected profiles in each layout: as one table, or as a file per sample."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from ..correction.counts import is_counts
from ..data.profiles import Layout, Profiles, Source
from ..errors import InputError
from ..io import writers
from ..io.readers.wig import WIG
from ..lazy import cached_property
from ..model.model import Model

TRACKS: dict[str, Callable[[pd.Series], bytes]] = {
    "wig": lambda counts: writers.wig_bytes(writers.as_whole_counts(counts)),
    "bed": writers.bed_bytes,
}
TABLES = {"csv": Layout(), "tsv": Layout(separator="\t"), "excel": Layout(excel=True)}
BED_NAME = re.compile(r"\.(bed|bedgraph|bg)(\.gz)?$", re.I)
SCALED = (
    "HMMcopy reads whole numbers, so in a wig each sample's depths are multiplied by a power of "
    "ten and rounded."
)


def needs_counts(layout: str) -> InputError:
    return InputError(
        f"The layout '{layout}' is for coverage that came in as counts per bin. "
        "Choose csv, input or excel."
    )


@dataclass(frozen=True, eq=False)
class Corrected:
    """`correct` gives what `model.apply` would, and is called only when a file is made."""

    model: Model
    profiles: Profiles
    domain: str
    correct: Callable[[], pd.DataFrame]

    @cached_property
    def has_counts(self) -> bool:
        return is_counts(self.model.preparation, self.profiles)

    def is_per_sample(self, layout: str) -> bool:
        if layout != "input":
            return layout in TRACKS and self.has_counts
        sources = self.profiles.sources
        is_lone_row = len(sources) == 1 and not self.profiles.layout.features_in_rows
        return bool(sources) and not is_lone_row and all(len(s.samples) == 1 for s in sources)

    def table_layout(self, layout: str) -> Layout:
        """Beside kinds that go out as tracks, the others are CSV."""
        return self.profiles.layout if layout == "input" else TABLES.get(layout, TABLES["csv"])

    def labels(self, layout: str) -> pd.DataFrame | None:
        return self.profiles.info if layout == "input" else None

    def table_bytes(self, layout: str) -> bytes:
        return writers.layout_bytes(self.correct(), self.table_layout(layout), self.labels(layout))

    def sample(self, sample: str, layout: str) -> tuple[str, Callable[[], bytes]]:
        """The extension of one sample's file, and a function that makes its bytes."""
        if track := self._track(sample, layout):
            return track, lambda: TRACKS[track](self._own_counts(sample))
        own, labels = self.table_layout(layout), self.labels(layout)
        return writers.extension_of(own), lambda: writers.layout_bytes(
            self._table.loc[[sample]], own, None if labels is None else labels.loc[[sample]]
        )

    def remarks(self, layout: str) -> list[str]:
        """What to tell whoever takes the files of the samples."""
        rows = zip(self.profiles.table.index, self.profiles.values)
        depths = (row % 1 > 0 for sample, row in rows if self._track(sample, layout) == "wig")
        return [SCALED] if any(row.any() for row in depths) else []

    def _track(self, sample: str, layout: str) -> str | None:
        if not self.has_counts:
            return None
        if layout in TRACKS:
            return layout
        source = self._sources[sample]
        if source.format.endswith(WIG.name):
            return "wig"
        return "bed" if BED_NAME.search(source.name) else None

    def _own_counts(self, sample: str) -> pd.Series:
        """On the bins of the sample's own file, which others in its domain need not share."""
        counts, source = self._counts.loc[sample], self._sources.get(sample)
        return counts if source is None or source.columns is None else counts.iloc[source.columns]

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return {sample: source for source in self.profiles.sources for sample in source.samples}

    @cached_property
    def _table(self) -> pd.DataFrame:
        return self.correct()

    @cached_property
    def _counts(self) -> pd.DataFrame:
        return self.model.as_counts(self.profiles, self.domain)
