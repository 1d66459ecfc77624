"""Every example still gives what was recorded. outputs.py records it again.

File names, columns, rows, corrected values and patients' results must be the same, but for the last
digits, in which another machine's BLAS differs. Held-out figures depend on how people are dealt
into folds, and may move within their noise.
"""

import re

import numpy as np
import pandas as pd
import pytest
from golden import outputs

from cfdna_app.examples import EXAMPLES

# The most that a number may differ, as a share of the largest in its column.
CORRECTED_VALUES = 1e-6
PATIENTS_RESULTS = 1e-4  # some are worked out in single precision

# The tolerances below are a little over what another dealing of the folds was seen to change.

# Tables of held-out figures, and the least that any of their figures may move. A figure may also
# move by the width of its 95% interval, or by as many standard errors.
FIGURES = {
    "verdict_scores.csv": 0.08,
    "scores.csv": 0.08,
    "criteria.csv": 0.002,
    "validation_figures.csv": 0.002,
    "detection_metrics.csv": 0.1,
    "detection_by_domain.csv": 0.1,
    "detection_false_positives.csv": 0.1,
    "transfer_by_rank.csv": 0.05,
    "transfer_by_batch_size.csv": 0.05,
}
STANDARD_ERRORS = 4
# The share of rows that may stray further, since figures that rest on a threshold move in steps.
STRAYS = {"detection": 0.15, "validation": 0.01}

# In the other held-out tables, and the controls' own results, a column of numbers is held as a
# whole: the root mean square of its changes, as a share of that of its values.
COLUMNS = ("pairs.csv", "dilution.csv", "learning_curve.csv", "consistency.csv")
COLUMNS += ("detection_scores.csv", "of controls")
COLUMN_NOISE = 0.4
CENTRED_COLUMN_NOISE = 1.0  # for values around zero, such as z-scores; unrelated ones give 1.4
CENTRED_FLOOR = 0.002

# What is concluded from a held-out figure may turn with it, in a share of the rows.
CONCLUSIONS = re.compile(
    "(.*_)?(finding|result|status|positive|reportable)|passed|grade|verdict|discordant|suspect|why"
)
LISTS = ("chromosomes_beyond_3", "gains_and_losses", "focal_events")  # held as empty or not
SHARE_TURNED = 0.15

SLOW = ("-compare", "-analyses", "-project", "-validate")
QUICK = ("tumour_coverage-validate",)


def numbers(column):
    return column.to_numpy(float)


def is_numeric(column):
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def same_text(found, expected, share=0.0):
    """Here and below: what is wrong with a column, or None."""
    found, expected = (each.astype(object).fillna("").astype(str) for each in (found, expected))
    if share:
        found, expected = (
            each.str.replace(r"[\d.]+%", "%", regex=True) for each in (found, expected)
        )
    differs = found != expected
    if differs.sum() > np.ceil(share * len(expected)):
        row = differs.idxmax()
        return f"{differs.sum()} rows differ; row {row} is {found[row]!r}, not {expected[row]!r}"
    return None


def each_within(found, expected, allowed, share=0.0):
    found, expected = numbers(found), numbers(expected)
    is_close = np.isclose(found, expected, rtol=0, atol=allowed, equal_nan=True)
    if (~is_close).sum() > np.ceil(share * len(expected)):
        row = is_close.argmin()
        return f"{(~is_close).sum()} rows differ; row {row} is {found[row]}, not {expected[row]}"
    return None


def within_noise(found, expected, is_erratic=False):
    found, expected = numbers(found), numbers(expected)
    both = np.isfinite(found) & np.isfinite(expected)
    if (np.isfinite(found) != np.isfinite(expected)).mean() > SHARE_TURNED:
        return "other rows have a value"
    if not both.any():
        return None
    change, size = (np.sqrt(np.mean(x**2)) for x in (found[both] - expected[both], expected[both]))
    is_centred = is_erratic or abs(expected[both].mean()) <= expected[both].std()
    allowed = max(CENTRED_COLUMN_NOISE * size, CENTRED_FLOOR) if is_centred else COLUMN_NOISE * size
    return f"it moved by {change:.3g}, and may by {allowed:.3g}" if change > allowed else None


def margin(table, name, least):
    """How far each row's figure may move; None for a column that is no such figure."""
    figure = re.sub("_(low|high|se|chance)$", "", name)
    if name in ("value", "low", "high"):
        spread = table["high"] - table["low"]
    elif f"{figure}_se" in table:
        spread = STANDARD_ERRORS * table[f"{figure}_se"]
    elif name in ("auc", "standard_error"):
        spread = STANDARD_ERRORS * table["standard_error"]
    else:
        return None
    return np.fmax(numbers(spread), least)


def difference(table_name, name, found, expected):
    ours, theirs, file = found[name], expected[name], table_name.rpartition("/")[2]
    is_held_out = file in FIGURES or file.endswith(COLUMNS)
    if is_held_out and name in LISTS:
        return same_text(ours.isna(), theirs.isna(), SHARE_TURNED)
    if is_held_out and CONCLUSIONS.fullmatch(name):
        return same_text(ours, theirs, SHARE_TURNED)
    if not (is_numeric(ours) and is_numeric(theirs)):
        return same_text(ours, theirs)
    if not is_held_out:
        share = CORRECTED_VALUES if "corrected/" in table_name else PATIENTS_RESULTS
        largest = np.abs(np.nan_to_num(numbers(theirs), posinf=0, neginf=0)).max(initial=0)
        is_count = all(map(pd.api.types.is_integer_dtype, (ours, theirs)))
        return each_within(ours, theirs, 0 if is_count else share * largest)
    if file in FIGURES and (allowed := margin(expected, name, FIGURES[file])) is not None:
        return each_within(ours, theirs, allowed, STRAYS.get(file.partition("_")[0], 0))
    return within_noise(ours, theirs, is_erratic=name == "count_needed")


def differences(found, expected):
    """Both are the tables of a case, as text."""
    yield from (f"{name} is missing" for name in expected.keys() - found.keys())
    yield from (f"{name} is new" for name in found.keys() - expected.keys())
    for name in (name for name in expected if name in found):
        ours, theirs = (outputs.table_in(each[name].encode()) for each in (found, expected))
        if list(ours) != list(theirs):
            yield f"{name} has the columns {list(ours)}, not {list(theirs)}"
        elif len(ours) != len(theirs):
            yield f"{name} has {len(ours)} rows, not {len(theirs)}"
        else:
            faults = {column: difference(name, column, ours, theirs) for column in theirs}
            yield from (f"{name}, {column}: {fault}" for column, fault in faults.items() if fault)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(c, marks=[pytest.mark.slow] if c.endswith(SLOW) and c not in QUICK else [])
        for c in sorted(outputs.CASES)
    ],
)
def test_the_outputs_are_those_recorded(case, tmp_path):
    faults = list(differences(outputs.worked_out(case, tmp_path), outputs.recorded(case)))
    assert not faults, "\n".join(faults)


def test_every_table_of_every_example_is_covered():
    covered = {path for data in outputs.DATASETS.values() for path in data.paths.values()}
    for example in EXAMPLES:
        tables = set((outputs.SAMPLE_DATA / example.name).glob("*.csv"))
        assert {path.name for path in tables - covered} <= {"samples.csv", "bins.csv"}


@pytest.mark.parametrize(
    ("name", "column", "factor", "is_noticed"),
    [
        ("study/corrected/new_kit.csv", "first_sum", 1 + 1e-8, False),
        ("study/corrected/new_kit.csv", "first_sum", 1 + 1e-5, True),
        ("study/copy_number.csv", "tumour_fraction", 1.001, True),
        ("week/qc.csv", "distance_limit", 1.001, True),
        ("study/qc.csv of controls", "distance", 1.05, False),
        ("study/qc.csv of controls", "distance", 1.5, True),
        ("study/verdict_scores.csv", "bias_removed", 0.97, False),
        ("study/verdict_scores.csv", "bias_removed", 0.85, True),
    ],
)
def test_the_tolerances_tell_a_change_from_noise(name, column, factor, is_noticed):
    expected = {name: outputs.recorded("tumour_coverage-correct_and_apply")[name]}
    table = outputs.table_in(expected[name].encode())
    table[column] *= factor
    assert any(differences({name: table.to_csv(index=False)}, expected)) == is_noticed
