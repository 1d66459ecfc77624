"""What an analysis declares. Its tab, downloads, report section, coded ids and place in a project
file all follow from that."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from ..io.schema import TABLES, Schema
from ..model.verdict import Grade
from ..progress import Report
from ..references import Reference
from ..scoring.scores import Tables

if TYPE_CHECKING:
    import plotly.graph_objects as go

# The tables that a run writes itself, whose names no analysis may take.
OWN_TABLES = ("domains", "verdict_scores", "set_aside", "dropped_features", "id_codes")


@dataclass(frozen=True)
class Exhibit:
    """A figure or a table, for the app and the report alike. Nothing is computed until it is built.

    `key` is for programs. `title` and `caption` are plain text, and may hold users' names.
    """

    key: str
    title: str
    caption: str
    build: Callable[[], go.Figure | pd.DataFrame | str]  # text is a picture in SVG
    lists_samples: bool = False  # a table by sample_id, which the report never cuts short


Exhibits = Iterable[Exhibit]


class Banner(NamedTuple):
    """What a user reads first."""

    grade: Grade
    headline: str
    lines: list[str]


@dataclass(frozen=True)
class Document:
    """A page of its own, to print and sign. Its first page stands alone."""

    title: str
    purpose: str
    banner: Banner | None
    first_page: list[Exhibit]
    signatures: tuple[str, ...]  # who signs
    sections: Mapping[str, Exhibits]
    methods: str
    pages: Mapping[str, Exhibits] = field(default_factory=dict)  # one for each donor
    conclusion: str = ""  # what the signatures stand under


@dataclass(frozen=True)
class Analysis:
    """Each function takes the subject first: the `Result` of one kind of profile or, for an
    analysis of `all_kinds`, every result by its label. `found` is what `run` returned.

    The defaults suit an analysis that finds a dict of DataFrames.
    """

    name: str
    title: str
    run: Callable[[Any, Report], Any]  # a long one calls that often, which is how Cancel works
    suits: Callable[[Any], bool] = lambda subject: True

    tables: Callable[[Any, Any], Tables] = lambda subject, found: found  # by the name of the CSV
    about: Mapping[str, str] = field(default_factory=dict)  # a sentence on each table
    exhibits: Callable[[Any, Any], Exhibits] | None = None  # by default, the tables

    # How `found` is saved in a project. With None, it is worked out again on opening.
    schema: Schema[Any] | None = TABLES
    # The columns or index levels of the saved tables that hold sample ids. With None, a coded
    # report runs the analysis again on codes, so that no id can remain.
    id_columns: tuple[str, ...] | None = None

    all_kinds: bool = False
    for_studies: bool = True
    for_new_samples: bool = False  # those that go through a saved model
    is_automatic: Callable[[Any], bool] = lambda subject: False  # part of every run
    is_quick: bool = False  # starts when its tab is opened
    variant_of: str = ""  # takes the place of that analysis, behind a switch with this title
    tab: str = ""  # by default, the title

    methods: str = ""  # a sentence for the report's methods paragraph
    citation: Reference | str = ""
    remarks: Callable[[Any, Any], list[str]] = lambda subject, found: []  # for the banner
    tally: Callable[[Any, Any], str] = lambda subject, found: ""  # what its headline must add
    document: Callable[[Any, Any], Document] | None = None  # written as NAME.html
    slide: str = ""  # the heading under which the presentation shows the first exhibit
    examples: Callable[[Any, Any], dict[str, Exhibits]] = lambda subject, found: {}  # by heading
    # Exhibits of one domain's sample. `found` is None until the analysis has run.
    patient: Callable[[Any, Any, str, str], Exhibits] = lambda subject, found, domain, sample: ()
    takes: str = ""  # what `suits` asks, in words

    def exhibits_of(self, subject: Any, found: Any) -> list[Exhibit]:
        if self.exhibits is not None:
            return list(self.exhibits(subject, found))
        return [
            Exhibit(name, name.replace("_", " ").capitalize(), self.about.get(name, ""), table.copy)
            for name, table in self.tables(subject, found).items()
        ]
