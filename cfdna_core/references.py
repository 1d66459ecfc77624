"""A work to cite, in words and as BibTeX."""

from __future__ import annotations

import re
from typing import NamedTuple


class Reference(NamedTuple):
    authors: tuple[str, ...]  # each like "Johnson, W. E."; a last "others" stands for the rest
    title: str
    journal: str
    year: int
    doi: str = ""

    def __str__(self) -> str:
        names = ", ".join(re.sub("[,.]", "", name) for name in self.authors)
        parts = [names.replace("others", "et al"), self.title, f"{self.journal}, {self.year}"]
        words = " ".join(x if x.endswith("?") else f"{x}." for x in parts if x)
        return f"{words} doi:{self.doi}" if self.doi else words


def bibtex(citation: Reference | str) -> str:
    """A plug-in may give its citation in words alone."""
    first_words = re.findall("[A-Za-z]+|[0-9]{4}", str(citation))
    if isinstance(citation, str):
        return f"@misc{{{''.join(first_words[:3])},\n  note = {{{citation}}}\n}}\n"
    fields = {"author": " and ".join(citation.authors)} | citation._asdict()
    fields |= {"authors": "", "title": f"{{{citation.title}}}"}
    lines = ",\n".join(f"  {name} = {{{value}}}" for name, value in fields.items() if value)
    return f"@article{{{first_words[0]}{citation.year},\n{lines}\n}}\n"
