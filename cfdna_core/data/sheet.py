"""Sample sheets: standard columns, the join to a domain's ids, and who is related to whom."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ..errors import InputError, listing

COLUMNS = (
    *("sample_id", "domain", "condition", "specimen", "donor", "run", "stage", "sex", "age"),
    *("pregnant", "fetal_fraction", "expected_fraction", "date", "day", "event", "use"),
)
YES, NO = ("yes", "y", "true", "1", "pregnant"), ("no", "n", "false", "0")
UNKNOWN = ("", "na", "n/a", "nan", "unknown", "-")
OF_A_LANE = r"(?i)lanes?|flow_?cell(_?id)?|fcid|index ?2?|i[57]_index_id|index_(plate_well|id)"
# A column with a larger number is in percent.
MOST_AS_A_SHARE = {"fetal_fraction": 0.5, "expected_fraction": 1.0}


def standard_name(column: object) -> str:
    """`Sample ID` becomes `sample_id`; a column with no standard meaning keeps its name."""
    folded = re.sub(r"[\s-]+", "_", str(column).strip().lower())
    return folded if folded in COLUMNS else str(column)


def standardise(samples: pd.DataFrame) -> pd.DataFrame:
    """A sheet of text, indexed by sample id, with "" for what is unknown."""
    if not isinstance(samples, pd.DataFrame) or samples.index.nlevels > 1:
        raise InputError("The sample sheet must be a DataFrame indexed by sample id alone.")
    sheet = samples.rename(columns=standard_name)
    if not sheet.columns.is_unique:
        repeated = listing(sheet.columns[sheet.columns.duplicated()])
        raise InputError(f"The sample sheet has the column {repeated} twice. Keep one.")
    if "sample_id" in sheet:
        sheet = sheet.set_index("sample_id")
    text = {column: _as_text(sheet[column]).to_numpy() for column in sheet}
    for name in text.keys() & MOST_AS_A_SHARE:
        text[name] = _with_percent_signs(pd.Series(text[name], dtype=str), MOST_AS_A_SHARE[name])
    return pd.DataFrame(text, index=sheet.index.astype(str).rename("sample_id"), dtype=str)


def is_used(rows: pd.DataFrame) -> np.ndarray:
    """A sample is used unless it says no under `use`."""
    said = rows.get("use", pd.Series("", rows.index, str)).fillna("").str.casefold()
    require_understood(rows, "use", ~said.isin([*YES, *NO, *UNKNOWN]), "yes or no")
    return ~said.isin(NO).to_numpy(bool)


def rows_for(sheet: pd.DataFrame, domain: str, ids: pd.Index, domains: list[str]) -> pd.DataFrame:
    """The sheet's row for each id of one domain; all NaN where the sheet has none."""
    rows = rows_about(sheet, domain, ids, domains)
    if not rows.index.is_unique:
        repeated = listing(rows.index[rows.index.duplicated()].unique())
        raise InputError(
            f"The sample sheet has different rows for the same id: {repeated}. Keep one row each, "
            "or load a table per domain and tell the rows apart in a 'domain' column."
        )
    return rows.reindex(ids.astype(str)).set_axis(ids)


def rows_about(sheet: pd.DataFrame, domain: str, ids: pd.Index, domains: list[str]) -> pd.DataFrame:
    """The distinct rows of the sheet that are about these samples of one domain."""
    rows = sheet[sheet.index.isin(ids.astype(str))]
    if "domain" in rows:
        # An id that is listed once is joined whatever the sheet calls its domain,
        # unless the sheet gives it to another of the loaded domains.
        label = rows["domain"].str.casefold()
        own = label == domain.casefold()
        others = label.isin([name.casefold() for name in domains]) & ~own
        rows = rows[own | (~others & ~rows.index.isin(rows.index[own]))].drop(columns="domain")
    # A sequencer's sheet has a row for each lane and index of a library.
    telling = rows.loc[:, ~rows.columns.astype(str).str.fullmatch(OF_A_LANE)]
    return rows[~telling.reset_index().duplicated().to_numpy()]


def filled_in(rows: pd.DataFrame, labels: pd.DataFrame | None) -> pd.DataFrame:
    """Rows of the sheet, completed from the label columns of the samples' own table. Domains are
    settled before this, so they are left out."""
    if labels is not None:
        rows = rows.combine_first(standardise(labels).set_axis(rows.index)).reindex(rows.index)
    return rows.drop(columns="domain", errors="ignore")


def related(links: list[np.ndarray], count: int) -> np.ndarray:
    """A code per sample, shared by samples that any link (donor, specimen, run) connects."""
    codes = np.arange(count)
    known = [(np.flatnonzero(link != ""), link[link != ""]) for link in links]
    while True:
        before = codes.copy()
        for rows, labels in known:
            codes[rows] = pd.Series(codes[rows]).groupby(labels).transform("min")
        if (codes == before).all():
            return codes


def sexes(column: np.ndarray) -> np.ndarray:
    """`female`, `male` or "" for each entry."""
    female = dict.fromkeys(("f", "female", "woman", "xx"), "female")
    male = dict.fromkeys(("m", "male", "man", "xy"), "male")
    return np.array([(female | male).get(text.casefold(), "") for text in column], object)


def pregnancies(rows: pd.DataFrame, everybody: bool = False) -> pd.Series:
    """The fetal fractions of the rows that are pregnancies, with NaN where unknown.

    A row is one if it has a fetal fraction or says so under `pregnant`; with `everybody`, unless
    it says otherwise there.
    """
    blank = pd.Series("", rows.index, str)
    said, texts = (rows.get(name, blank).str.casefold() for name in ("pregnant", "fetal_fraction"))
    texts = texts.mask(texts.isin(UNKNOWN), "")
    numbers = _numbers(texts)
    require_understood(rows, "pregnant", ~said.isin([*YES, *NO, *UNKNOWN]), "yes or no")
    require_understood(
        rows, "fetal_fraction", (texts != "") & ~numbers.between(0, 100), "0.08 or 8%"
    )
    is_pregnant = said.isin(YES) | (~said.isin(NO) & (everybody | numbers.notna()))
    return numbers.mask(texts.str.endswith("%"), numbers / 100)[is_pregnant].astype(float)


def expected_fractions(rows: pd.DataFrame) -> pd.Series:
    """What a bench dilution or a reference material is known to hold; NaN for other samples."""
    name = "expected_fraction"
    texts = rows.get(name, pd.Series("", rows.index, str))
    numbers, is_percent = _numbers(texts), texts.str.endswith("%")
    is_given = ~texts.str.casefold().isin(UNKNOWN)
    require_understood(rows, name, is_given & ~numbers.between(0, 100), "0.02 or 2%")
    # A series that ends in a bare 1 may end in a pure tumour, or in a reference material's 1%.
    require_understood(rows, name, ~is_percent & (numbers == 1), "1% or 100%, and the others alike")
    return numbers.mask(is_percent, numbers / 100).astype(float)


def stated(rows: pd.DataFrame, pregnant: bool = False) -> pd.DataFrame:
    """What a sheet says that bears on each row's result. `pregnant` is as in `pregnancies`."""
    fractions = pregnancies(rows, pregnant)
    columns = {
        "sex": sexes(rows.get("sex", np.full(len(rows), ""))),
        "is_pregnant": rows.index.isin(fractions.index),
        "fetal_fraction": fractions.reindex(rows.index),
    }
    return pd.DataFrame(columns, rows.index)


def require_understood(rows: pd.DataFrame, name: str, is_bad: pd.Series, remedy: str) -> None:
    if is_bad.any():
        raise InputError(
            f"The sample sheet has '{rows[name][is_bad].iloc[0]}' under '{name}' for "
            f"'{rows.index[is_bad][0]}'. Write {remedy}, or leave it empty."
        )


def _with_percent_signs(texts: pd.Series, most: float) -> np.ndarray:
    """The whole column settles its unit, so that a row means the same in any selection."""
    bare = _numbers(texts).mask(texts.str.endswith("%"))
    return texts.mask(bare.notna() & (bare > most).any(), texts + "%").to_numpy()


def _numbers(texts: pd.Series) -> pd.Series:
    """A bound counts as the least that it allows: `>20%` as 20, and `<1%` as 0."""
    numbers = texts.str.strip("<>=≤≥~% ").str.replace(",", ".")
    return pd.to_numeric(numbers, errors="coerce") * ~texts.str.startswith(("<", "≤"))


def stage_numbers(column: np.ndarray) -> np.ndarray:
    """1 to 4 for stages such as `IIIb`, `stage 2` or `IV`; 0 for anything else."""
    numerals = (
        pd.Series(column, dtype=str).str.upper().str.extract(r"\b(IV|I{1,3}|[1-4])[A-C]?\d?\b")[0]
    )
    numbers = {"I": 1, "II": 2, "III": 3, "IV": 4} | {str(number): number for number in range(1, 5)}
    return numerals.map(numbers).fillna(0).to_numpy(int)


def _as_text(column: pd.Series) -> pd.Series:
    # A gap turns whole numbers into floats, and 1.0 must still be the label "1".
    if pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")
    return column.astype(str).where(column.notna(), "").str.strip()
