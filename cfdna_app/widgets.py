"""Small pieces of interface that several pages use. Users' text is made safe here."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cfdna_core import ConfoundingError, Exhibit, InputError
from cfdna_core.frontend import CONFIG, Parameter, has_labels, headed, share_columns, table_html

from .state import Session, session

if TYPE_CHECKING:
    from .delivery import Preparing

PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit finds links, icons and arrows even in escaped text; an invisible joiner stops it.
TRIGGERS = re.compile(r"(?<=:)(?=\S)|(?<=@)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.I)
MOST_ROWS = 5000  # each is sent to the browser at every click
FEW_ROWS = 30  # up to here, a table is shown whole and its text wraps
SVG_WIDTH = 1150  # at most; its text is then as large as the other figures'
SLIDE_HEIGHT = 470  # what 720 pixels leave beside the navigation, a heading and a caption


def text(value: object) -> str:
    """Plain text for anything that renders Markdown: labels, options, messages and captions."""
    joined = TRIGGERS.sub("\u2060", " ".join(str(value).split()))
    return PUNCTUATION.sub(r"\\\g<0>", joined)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {text(line)}" for line in lines)


def refusal(error: InputError) -> None:
    icon = "front_hand" if isinstance(error, ConfoundingError) else "error"
    st.error(text(error.message), icon=f":material/{icon}:")
    if error.table is not None:
        table(error.table)


def table(frame: pd.DataFrame, wraps: bool = False) -> None:
    """One that `wraps` shows all of its text, but cannot be sorted or searched."""
    shown = frame.head(MOST_ROWS).reset_index(drop=not has_labels(frame), allow_duplicates=True)
    shown.columns = [
        f"{name} " if repeated else str(name)
        for name, repeated in zip(shown, shown.columns.duplicated())
    ]
    if wraps:
        st.html(table_html(shown))
        return
    numbers = st.column_config.NumberColumn(format="localized")
    formats = dict.fromkeys(shown.select_dtypes("float").columns, numbers)
    for name in share_columns(shown):
        shown[name] *= 100
        formats[name] = st.column_config.NumberColumn(format="%.1f%%")
    st.dataframe(shown, hide_index=True, column_config=formats, placeholder="")
    if len(frame) > MOST_ROWS:
        st.caption(f"The first {MOST_ROWS:,} of {len(frame):,} rows; the downloads hold all.")


def show(exhibits: Iterable[Exhibit], *about: Hashable, as_slide: bool = False) -> None:
    """Lay out exhibits. Each is built once for its key and whatever else it is `about`."""
    for exhibit in exhibits:
        key = (exhibit.key, *about)
        if exhibit.title and not as_slide:
            st.markdown(f"**{text(exhibit.title)}**")
        try:
            with st.spinner("Drawing"):
                built = session().remember(key, exhibit.build)
        except InputError as error:
            st.info(text(error.message))
            continue
        if isinstance(built, pd.DataFrame):
            if len(built.columns):  # or else its caption says all
                table(headed(built), wraps=len(built) <= FEW_ROWS and not exhibit.lists_samples)
        elif isinstance(built, str):
            st.image(built, width=SVG_WIDTH)
        else:
            chart(built, key, as_slide)
        if as_slide:
            st.markdown(f"**{text(exhibit.title.removesuffix('.'))}.** {text(exhibit.caption)}")
        elif exhibit.caption:
            st.caption(text(exhibit.caption))


def chart(figure: Any, key: Hashable, as_slide: bool = False) -> None:
    if as_slide:
        figure = type(figure)(figure).update_layout(height=SLIDE_HEIGHT)
    height = int(figure.layout.height or SLIDE_HEIGHT)  # a plug-in's figure may state none
    st.plotly_chart(figure, theme=None, config=CONFIG, key=repr(key), height=height)


def columns(widths: list[int], name: str) -> Sequence[DeltaGenerator]:
    """Side by side, or on a narrow screen one above the other: see style.css."""
    return st.container(key=f"stacking-{name}").columns(widths, gap="large")


def bound(
    widget: Callable[..., Any],
    label: str,
    value: Any,
    change: Callable[[Any], None],
    key: str,
    /,
    **options: Any,
) -> None:
    """A widget that shows a value of the session and reports changes, so it never forgets."""
    # A value that changed elsewhere gets a new widget, or the browser could send the old one back.
    generations = st.session_state.setdefault("generations", {})
    generation, shown = generations.get(key, (0, value))
    generation += shown != value
    generations[key], own_key = (generation, value), f"{key}-{generation}"

    def changed() -> None:
        generations[key] = generation, st.session_state[own_key]
        change(st.session_state[own_key])

    st.session_state[own_key] = value
    widget(label, key=own_key, on_change=changed, **options)


def select(
    label: str, value: Any, change: Callable[[Any], None], key: str, options: Iterable, **more: Any
) -> None:
    """A box that may be left empty. What was chosen stays on offer, though the data may lack it."""
    offered = list(dict.fromkeys([*options, value] if value else options))
    bound(st.selectbox, label, value, change, key, options=offered, index=None, **more)


def parameter(declared: Parameter, value: Any, change: Callable[[Any], None], key: str) -> bool:
    """Returns whether what it shows is allowed. Given a range, Streamlit would drop a number
    outside it, and go on with the last one."""
    label = declared.name.replace("_", " ").capitalize()
    refused = st.session_state.setdefault("refused", {})

    def check(typed: Any) -> None:
        refused[key] = typed
        with suppress(InputError):
            declared.checked(typed)
            change(refused.pop(key))

    if declared.type is bool:
        bound(st.checkbox, label, value, change, key, help=declared.help)
    elif declared.choices:
        bound(st.selectbox, label, value, change, key, help=declared.help, options=declared.choices)
    else:
        number: dict[str, Any] = {"step": 1}
        if declared.type is float:
            number = {"format": "%g", "step": (declared.default or 1) / 10}
        if declared.default is None:
            number |= {"value": None, "placeholder": "auto"}
        bound(
            st.number_input,
            label,
            refused.get(key, value),
            check,
            key,
            help=declared.help,
            **number,
        )
    if key in refused:
        st.error(text(f"{label} cannot be {refused[key]}. Give {declared.allowed}."))
    return key not in refused


def chooser(name: str) -> Callable[[Any], None]:
    return lambda value: session().choose(**{name: value})


def choice(declared: Parameter) -> bool:
    """The widget for one of the project's own choices."""
    value = getattr(session().project.choices, declared.name)
    return parameter(declared, value, chooser(declared.name), declared.name)


def banner(grade: str, headline: str, lines: Iterable[str] = ()) -> None:
    box, icon = {
        "good": (st.success, "check_circle"),
        "caution": (st.warning, "warning"),
        "bad": (st.error, "cancel"),
    }[grade]
    box(f"**{text(headline)}**\n{bullets(lines)}", icon=f":material/{icon}:")


def job_status() -> None:
    """The running job's progress and its Cancel button, or why the last one failed."""
    state = session()
    if state.job is not None:
        progress(state, "cancel-job")
    elif state.error is not None:
        refusal(state.error)


@st.fragment(run_every=0.5)
def progress(owner: Session | Preparing, key: str) -> None:
    """Of the owner's job. The page is drawn again once that ends or is cancelled."""
    if (job := owner.job) is None or not job.is_alive():
        st.rerun()
    with st.container(
        border=True, horizontal=True, vertical_alignment="center", key=f"progress-{key}"
    ):
        st.button("Cancel", on_click=owner.cancel, icon=":material/close:", key=key)
        st.progress(job.fraction, text(f"{job.title} · {job.message}"))
