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
TABLES = {"tsv": Layout(separator="\t"), "excel": Layout(excel=True)}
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
    layout: str

    @cached_property
    def has_counts(self) -> bool:
        return is_counts(self.model.preparation, self.profiles)

    @property
    def is_per_sample(self) -> bool:
        if self.layout != "input":
            return self.layout in TRACKS and self.has_counts
        sources = self.profiles.sources
        is_lone_row = len(sources) == 1 and not self.profiles.layout.features_in_rows
        return bool(sources) and not is_lone_row and all(len(s.samples) == 1 for s in sources)

    @property
    def table_layout(self) -> Layout:
        """Beside kinds that go out as tracks, the others are CSV."""
        return self.profiles.layout if self.layout == "input" else TABLES.get(self.layout, Layout())

    @property
    def labels(self) -> pd.DataFrame | None:
        return self.profiles.info if self.layout == "input" else None

    def table_bytes(self) -> bytes:
        return writers.layout_bytes(self.correct(), self.table_layout, self.labels)

    def extension(self, sample: str = "") -> str:
        """Of one sample's file, or of the table."""
        if not sample or not self.has_counts:
            return writers.extension_of(self.table_layout)
        if self.layout in TRACKS:
            return self.layout
        source = self._sources[sample]
        if source.format.endswith(WIG.name):
            return "wig"
        return "bed" if BED_NAME.search(source.name) else self.extension()

    def sample_bytes(self, sample: str) -> bytes:
        if write := TRACKS.get(self.extension(sample)):
            return write(self._own_counts(sample))
        labels = None if self.labels is None else self.labels.loc[[sample]]
        return writers.layout_bytes(self._table.loc[[sample]], self.table_layout, labels)

    def remarks(self) -> list[str]:
        """What to tell whoever takes the files of the samples."""
        rows = zip(self.profiles.table.index, self.profiles.values)
        depths = (row % 1 > 0 for sample, row in rows if self.extension(sample) == "wig")
        return [SCALED] if any(row.any() for row in depths) else []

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
