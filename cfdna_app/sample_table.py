"""The editable table of samples."""

from __future__ import annotations

from functools import partial

import pandas as pd
import streamlit as st

from cfdna_core.frontend import CONTROL, EDITABLE, Change, SampleTable, counted, csv_bytes

from . import editing, widgets
from .state import session

USUAL = {"use": ["yes", "no"], "condition": [CONTROL], "sex": ["female", "male"]}
UNKNOWN = "unknown"  # offered as a value, since an empty choice is no choice
ROWS_IN_VIEW, ROW_HEIGHT = 8, 35  # with its controls, the table fits a window 720 pixels high


def show() -> None:
    if (samples := session().samples) is None:
        return
    st.subheader("Samples", anchor=False)
    for zone, given in samples.overruled.items():
        st.info(widgets.text(f"The sheet puts the samples of '{zone}' in the domain '{given}'."))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # A domain that has just been renamed stays on offer, or the choice would widen to all.
        offered = dict.fromkeys([*samples.labels("domain"), st.session_state.get("shown-domain")])
        domain = st.selectbox(
            "Show the domain", filter(None, offered), None, placeholder="all", key="shown-domain"
        )
        search = st.text_input(
            "Find",
            placeholder="ctrl, S12, healthy",
            key="search",
            help="Parts of ids, or whole labels, with commas between them.",
        )
        rows = samples.matching(domain, search)
        _many_at_once(samples, rows)
    st.caption(_counts(samples, len(rows)))  # the grid's toolbar floats over this line
    _grid(samples, rows.head(widgets.MOST_ROWS))
    _footer(samples)


def _many_at_once(samples: SampleTable, rows: pd.DataFrame) -> None:
    column = st.selectbox("Set the column", EDITABLE, EDITABLE.index("condition"), key="column")
    value = st.selectbox(
        "To the value",
        _values(samples, column),
        None,
        placeholder="Choose" if column == "use" else "Choose or type",
        accept_new_options=column != "use",
        key=f"value-{column}",
    )
    st.button(
        f"Set for {counted(len(rows), 'sample')}",
        on_click=editing.set_samples,
        args=(session(), rows.index, column, value),
        disabled=value is None or rows.empty,
        # A click that waits for an upload must not reach the samples that then come.
        key=f"awaiting-set-{len(samples.rows)}",
    )


def _values(samples: SampleTable, column: str) -> list[str]:
    values = [*samples.labels(column), *USUAL.get(column, [])]
    if model := session().model:
        values += {"domain": model.domains, "condition": model.description.control}.get(column, [])
    if column == "domain":
        values += [upload.domain for upload in session().project.zones.values()]
    elif column != "use":
        values.append(UNKNOWN)
    return [value for value in dict.fromkeys(values) if value]


def _grid(samples: SampleTable, rows: pd.DataFrame) -> None:
    """The grid remembers its edits by position, and lays them over whatever it is given. So it is
    replaced when its rows change from outside, but not by its own edits, which would scroll it."""
    state, shown = session(), rows[list(EDITABLE)]
    generation, expected = st.session_state.get("grid", (0, shown))
    generation += not shown.equals(expected)
    st.session_state["grid"], key = (generation, shown), f"grid-{generation}"

    def changed() -> None:
        changes = [
            Change._make((*shown.index[int(row)], column, _as_text(value)))
            for row, cells in st.session_state[key]["edited_rows"].items()
            for column, value in cells.items()
        ]
        editing.edit_samples(state, changes)
        st.session_state["grid"] = generation, shown.copy()
        for upload, sample, column, value in changes:
            st.session_state["grid"][1].loc[(upload, sample), column] = value

    columns = st.column_config
    st.data_editor(
        shown.assign(use=shown["use"] == "yes").reset_index(),
        key=key,
        on_change=changed,
        hide_index=True,
        height=ROW_HEIGHT * (min(len(shown), ROWS_IN_VIEW) + 1) + 3,  # with the header and borders
        column_order=("use", "sample_id", *EDITABLE[1:]),
        disabled=("upload", "sample_id"),
        column_config={
            "use": columns.CheckboxColumn(width=50),
            "sample_id": columns.TextColumn("sample"),
            # Chosen and not typed, so that a slip of the finger makes no new domain.
            "domain": columns.SelectboxColumn(options=_values(samples, "domain"), required=True),
        },
        placeholder="",
    )


def _as_text(cell: str | bool | None) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return cell or ""


def _counts(samples: SampleTable, matching: int) -> str:
    facts = [f"{samples.used.sum():,} of {counted(len(samples.rows), 'sample')} in use."]
    if samples.edited_count:
        facts.append(f"{samples.edited_count:,} edited here, and edits win over a sheet.")
    if matching > widgets.MOST_ROWS:
        facts.append(f"The first {widgets.MOST_ROWS:,} are shown, and Set changes all that match.")
    return " ".join(facts)


def _footer(samples: SampleTable) -> None:
    with st.container(horizontal=True, horizontal_alignment="right"):
        if samples.edited_count:
            with st.popover("Undo all edits"):
                st.button(
                    f"Forget the edits to {counted(samples.edited_count, 'sample')}",
                    on_click=editing.set_edits,
                    args=(session(), {}),
                )
        st.download_button(
            "Download as a sheet",
            partial(csv_bytes, samples.as_sheet()),
            "samples.csv",
            on_click="ignore",
            key="awaiting-sheet",
            icon=":material/download:",
        )
