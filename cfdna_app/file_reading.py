"""How a drop zone's files were read, what their readers ask, and the means to change either."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from cfdna_core import Profiles
from cfdna_core.frontend import (
    DATE_ORDERS,
    ENCODINGS,
    ORIENTATIONS,
    SCALES,
    Reading,
    advice,
    counted,
)

from . import widgets
from .widgets import bound, text

MOST_PROBLEMS = 8
# These can be changed at any time. The choices of the others come with a reader's question.
STANDING = {"orientation": ORIENTATIONS, "encoding": ENCODINGS, "scale": SCALES}
WORDS = {
    "orientation": {"samples_in_rows": "samples in rows", "features_in_rows": "features in rows"},
    "dates": {name: name.replace("_", " ") for name in DATE_ORDERS},
    "decimal": {".": "point (1.5)", ",": "comma (1,5)"},
}

SetOption = Callable[[str, Any], None]


def show(reading: Reading, options: dict[str, Any], key: str, set_option: SetOption) -> None:
    record, problems = reading.profiles, reading.problems
    questions = {problem.option: problem.choices for problem in problems if problem.option}
    if record is not None:
        _counts(record)
    if not options.get("skip_unreadable"):
        for problem in problems[:MOST_PROBLEMS]:
            st.error(text(problem.message))
    if record is not None and advice.has_open_scale(record):
        st.caption(
            "These bins hold negative values. If they are small, they are read as log2 ratios."
        )
        questions["scale"] = SCALES
    for name, choices in questions.items():
        option(name, options.get(name), partial(set_option, name), key, choices=choices)
    if problems and record is not None:
        bound(
            st.checkbox,
            f"Leave out the {counted(len(problems), 'file')} that cannot be read",
            "skip_unreadable" in options,
            partial(set_option, "skip_unreadable"),
            f"skip-{key}",
        )
    with st.expander("How the files were read"):
        if record is not None:
            rows = [(source.name, source.format, len(source.samples)) for source in record.sources]
            rows += [(problem.name, problem.message, 0) for problem in problems]
            widgets.table(
                pd.DataFrame(rows, columns=["file", "read as", "samples"]).set_index("file")
            )
            st.caption(widgets.bullets(record.notes))
        found = {} if record is None else _found(record)
        for name in STANDING:
            if name not in questions:
                option(name, options.get(name), partial(set_option, name), key, found.get(name))
        for name in sorted(options.keys() - {*STANDING, "skip_unreadable"}):
            st.button(
                text(f"Choose another {name} than '{options[name]}'"),
                key=f"undo-{name}-{key}",
                on_click=set_option,
                args=(name, None),
            )


def option(
    name: str,
    answer: str | None,
    change: Callable[[Any], None],
    key: str,
    found: str | None = None,
    choices: Sequence[str] = (),
) -> None:
    """A reader's option. `found` is what the files show, and `choices` are a question's."""
    words = WORDS.get(name, {})
    automatic = f"automatic: {words.get(found, found)}" if found else "automatic"
    widgets.select(
        name.capitalize(),
        answer,
        change,
        f"{name}-{key}",
        options=choices or STANDING[name],
        format_func=lambda choice: words.get(choice, choice),
        placeholder="Choose" if choices else automatic,
    )


def _counts(record: Profiles) -> None:
    formats = Counter(source.format for source in record.sources)
    what = "; ".join(f"{counted(count, 'file')} read as {name}" for name, count in formats.items())
    samples, features = record.table.shape
    st.markdown(
        f":green[:material/check:] **{counted(samples, 'sample')} × "
        f"{counted(features, 'feature')}**: {text(what)}"
    )


def _found(record: Profiles) -> dict[str, str | None]:
    return {
        "orientation": ORIENTATIONS[record.layout.features_in_rows],
        "encoding": record.encoding,
        "scale": "log2" if record.log2 else "linear",
    }
