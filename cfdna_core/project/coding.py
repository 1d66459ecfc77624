"""Replacing sample ids by codes, for files that leave the lab.

The run is rebuilt on codes, so that its tables and figures never hold an id. What users named
themselves, such as a domain or a condition, can still hold one: `Codes.hide` takes it out of text.
"""

from __future__ import annotations

import html
import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.lens import MIN_ANONYMOUS
from ..data.profiles import Profiles
from ..data.sheet import UNKNOWN
from ..lazy import cached_property
from ..model.history import ABOUT_A_DRAW
from .analyses import ANALYSES
from .analyses.monitoring import MONITORING
from .result import Result
from .run import Run

# A region is taken whole, since its ends may equal an id that is a number.
WORD_START = re.compile(r"(?<![^\W_])((chr)?(\d+|[XY]):\d+-\d+|\S)")
DATED_RUN = re.compile(
    r"(?i)\d\d|\d\W*(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)"
)  # a sequencer names its runs by their date
PERSONAL = ("donor", "specimen", "date")  # the sheet's columns whose entries are hidden in text
# A shorter id cannot be told from a count, a length or a chromosome in running text, where counts
# of four digits have a comma. It is hidden where it is quoted.
SHORTEST_NAME, SHORTEST_NUMBER = 3, 4


class Codes:
    def __init__(self, run: Run) -> None:
        self._run, results = run, run.results.values()
        sheets = pd.concat([pd.concat(each.study.samples) for each in results])
        draws = [each.draws for each in run.found.get(MONITORING.name, {}).values()]
        earlier = (each.set_index("domain", append=True).swaplevel() for each in draws)
        sheets = pd.concat([sheets, *(each[["donor"]] for each in earlier)])
        people = sheets.filter(PERSONAL).stack().dropna().astype(str)
        people = people[~people.str.casefold().isin(UNKNOWN)]
        self._taken = [*people, *run.project.sample_ids, *sheets.index.unique(1)]

        self.key = self._codes(sheets.index, "S").rename_axis(["domain", "sample_id"])
        followed = sheets["donor"].dropna() if draws else pd.Series()
        self.donors = self._codes(followed[followed != ""], "D")
        self._donor_of = followed[~followed.index.duplicated()]
        weeks = [sheets, *(week for each in results for week in each.history.qc)]
        runs = filter(DATED_RUN.search, (str(x) for week in weeks for x in week.get("run", ())))

        names = dict.fromkeys(self._taken, "(hidden)") | self._codes(runs, "R").to_dict()
        names |= {str(sample): code for (_, sample), code in self.key.items()}
        self._names: dict[int, dict[str, str]] = {}  # by length, so that any number is quick
        for name, code in names.items():
            self._learn(name, code)
        for number, domain in enumerate(sheets.index.unique(0), 1):
            if self.hide(domain) != domain or _is_part_of_few(domain, names):
                self._learn(domain, f"Domain {number}")

    def key_table(self) -> pd.DataFrame:
        """By domain and id, with the donor's code too where donors are followed."""
        table = self.key.to_frame()
        if self.donors.empty:
            return table
        return table.assign(donor=self._donor_of, donor_code=self._donor_of.map(self.donors))

    @cached_property
    def results(self) -> dict[str, Result]:
        """The run's, on codes."""
        by_domain = {domain: self.key[domain] for domain in self.key.index.unique("domain")}
        results = {label: each.renamed(by_domain) for label, each in self._run.results.items()}
        for inputs in (each.study.inputs for each in results.values()):
            inputs |= {d: self._bare(own, by_domain[d]) for d, own in inputs.items()}
        return results

    def table(self, analysis: str, label: str, name: str) -> pd.DataFrame:
        """One of an analysis's tables, on codes. `name` is as `hide` gives it."""
        run = self._analysed
        tables = ANALYSES[analysis].tables(run.subject(label), run.found[analysis][label])
        table = {self.hide(each): own for each, own in tables.items()}[name]
        is_coded = analysis == MONITORING.name  # the others copy these columns from the sheet
        return table if is_coded else table.drop(columns=ABOUT_A_DRAW, errors="ignore")

    def coded_run(self) -> Run:
        run, coded = self._run, Run(self._run.project, self.results)
        saved = run.saved_outputs()
        for name, content in saved.items():
            columns = ANALYSES[name].id_columns
            saved[name] = None if columns is None else self._relabelled(content, columns)
        if MONITORING.name in saved:  # its earlier weeks and its donors are in no study
            del saved[MONITORING.name]
            followed = run.found[MONITORING.name].items()
            coded.found[MONITORING.name] = {k: x.coded(self.key, self.donors) for k, x in followed}
        coded.restore(saved)
        return coded

    _analysed = cached_property(coded_run)

    def hide(self, content: Any) -> Any:
        """The same text, table, or nest of lists and dicts, without any name that holds an id."""
        if isinstance(content, str):
            flat = content.replace("<br>", " ")  # a figure may break a line within an id
            hidden = "".join(self._pieces(flat))
            return content if hidden == flat else hidden
        if isinstance(content, dict):  # plotly packs numbers as text under `bdata`
            return {k: v if k == "bdata" else self.hide(v) for k, v in content.items()}
        if isinstance(content, pd.DataFrame):
            table = content.rename(index=self.hide, columns=self.hide)
            return table.apply(lambda x: x if x.dtype.kind in "biuf" else x.map(self.hide))
        if isinstance(content, list | tuple) or (
            isinstance(content, np.ndarray) and content.dtype.kind in "OU"
        ):
            return [self.hide(item) for item in content]
        return content

    def _codes(self, things: Iterable[Hashable], prefix: str) -> pd.Series:
        """In an order that says nothing of the names. No code is somebody's real name."""
        names = pd.Series(0, pd.Index(list(dict.fromkeys(things))))
        order = names.sample(frac=1, random_state=self._run.project.choices.seed).index
        codes = pd.Series(
            [f"{prefix}{n:04d}" for n in range(1, len(order) + 1)], order, name="code"
        )
        return self._codes(names.index, f"{prefix}X") if codes.isin(self._taken).any() else codes

    def _bare(self, profiles: Profiles, codes: pd.Series) -> Profiles:
        """Without its label columns, which may hold anything."""
        sources = [replace(x, samples=tuple(map(codes.get, x.samples))) for x in profiles.sources]
        layout = replace(profiles.layout, corner=self.hide(profiles.layout.corner))
        return replace(profiles, info=None, sources=tuple(sources), layout=layout)

    def _learn(self, name: str, code: str) -> None:
        if len(name) < (SHORTEST_NUMBER if name.isdigit() else SHORTEST_NAME):
            name, code = f"'{name}'", f"'{code}'"
        for spelling in (name, html.escape(name, quote=False)):  # figures hold escaped text
            self._names.setdefault(len(spelling), {})[spelling] = code

    def _pieces(self, text: str) -> Iterator[str]:
        done, lengths = 0, sorted(self._names, reverse=True)
        for start in (word.start() for word in WORD_START.finditer(text)):
            for length in lengths if start >= done else ():
                end = start + length
                if (code := self._names[length].get(text[start:end])) and not text[
                    end : end + 1
                ].isalnum():
                    yield text[done:start] + code
                    done = end
                    break
        yield text[done:]

    def _relabelled(self, content: Any, columns: tuple[str, ...]) -> Any:
        if isinstance(content, dict):
            return {key: self._relabelled(item, columns) for key, item in content.items()}
        if isinstance(content, list):
            return [self._relabelled(item, columns) for item in content]
        if not isinstance(content, pd.DataFrame):
            return content
        levels = [name for name in content.index.names if name is not None]
        table = content.reset_index(levels) if levels else content.copy()
        by_id = dict(zip(self.key.index.get_level_values("sample_id"), self.key))
        by_domain_and_id = self.key.to_dict()
        domains = table.get("domain", [None] * len(table))
        for column in table.columns.intersection(columns):
            table[column] = [
                by_domain_and_id.get((domain, sample)) or by_id.get(sample, "(hidden)")
                for domain, sample in zip(domains, table[column])
            ]
        return table.set_index(levels) if levels else table


def _is_part_of_few(domain: str, names: dict[str, str]) -> bool:
    """A domain's name may be in all its ids. If it is in only one or two, it is somebody's."""
    word = re.compile(rf"(?<![^\W_]){re.escape(domain)}(?![^\W_])")
    return 0 < sum(domain in name and bool(word.search(name)) for name in names) < MIN_ANONYMOUS
