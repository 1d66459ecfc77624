"""Replacing sample ids by codes, for a report that leaves the lab.

The run is rebuilt on codes, so that its tables and figures never hold an id. What users named
themselves, such as a domain or a condition, can still hold one: `Codes.hide` takes it out of text.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..data.lens import MIN_ANONYMOUS
from .analyses import ANALYSES
from .analyses.monitoring import MONITORING
from .run import Run

WORD_START = re.compile(r"(?<![^\W_])\S")
PEOPLE_COLUMNS = ("donor", "specimen")
# A shorter id cannot be told from a count, a length or a chromosome in running text, where counts
# of four digits have a comma. It is hidden where it is quoted.
SHORTEST_NAME, SHORTEST_NUMBER = 3, 4


class Codes:
    def __init__(self, run: Run) -> None:
        self._run = run
        sheets = pd.concat([pd.concat(each.study.samples) for each in run.results.values()])
        draws = [each.draws for each in run.found.get(MONITORING.name, {}).values()]
        earlier = (each.set_index("domain", append=True).swaplevel() for each in draws)
        sheets = pd.concat([sheets, *(each[["donor"]] for each in earlier)])
        everybody = sheets.index.unique()
        self.key = _codes(everybody, "S", run).rename_axis(["domain", "sample_id"])
        followed = sheets["donor"].dropna() if draws else pd.Series()
        self.donors = _codes(pd.Index(followed[followed != ""].unique()), "D", run)
        self._donor_of = followed[~followed.index.duplicated()]

        people = sheets.filter(PEOPLE_COLUMNS).stack().dropna()
        names = dict.fromkeys([*people[people != ""], *run.project.sample_ids], "(hidden)")
        names |= {str(sample): code for (_, sample), code in self.key.items()}
        self._names: dict[int, dict[str, str]] = {}  # by length, so that any number is quick
        for name, code in names.items():
            self._learn(name, code)
        for number, domain in enumerate(everybody.unique(0), 1):
            if self.hide(domain) != domain or _is_part_of_few(domain, names):
                self._learn(domain, f"Domain {number}")

    def key_table(self) -> pd.DataFrame:
        """By domain and id, with the donor's code too where donors are followed."""
        table = self.key.to_frame()
        if self.donors.empty:
            return table
        return table.assign(donor=self._donor_of, donor_code=self._donor_of.map(self.donors))

    def coded_run(self) -> Run:
        run = self._run
        by_domain = {domain: self.key[domain] for domain in self.key.index.unique("domain")}
        coded = Run(run.project, {label: r.renamed(by_domain) for label, r in run.results.items()})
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

    def hide(self, content: Any) -> Any:
        """The same text, table, or nest of lists and dicts, without any name that holds an id."""
        if isinstance(content, str):
            flat = content.replace("<br>", " ")  # a figure may break a line within an id
            hidden = "".join(self._pieces(flat))
            return content if hidden == flat else hidden
        if isinstance(content, dict):  # plotly packs numbers as text under `bdata`
            return {k: v if k == "bdata" else self.hide(v) for k, v in content.items()}
        if isinstance(content, pd.DataFrame):
            return content.rename(columns=self.hide).map(self.hide)
        if isinstance(content, list | tuple) or (
            isinstance(content, np.ndarray) and content.dtype.kind in "OU"
        ):
            return [self.hide(item) for item in content]
        return content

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


def _codes(names: pd.Index, letter: str, run: Run) -> pd.Series:
    """In an order that says nothing of the names."""
    order = pd.Series(0, names).sample(frac=1, random_state=run.project.choices.seed).index
    return pd.Series([f"{letter}{n:04d}" for n in range(1, len(order) + 1)], order, name="code")


def _is_part_of_few(domain: str, names: dict[str, str]) -> bool:
    """A domain's name may be in all its ids. If it is in only one or two, it is somebody's."""
    word = re.compile(rf"(?<![^\W_]){re.escape(domain)}(?![^\W_])")
    return 0 < sum(domain in name and bool(word.search(name)) for name in names) < MIN_ANONYMOUS
