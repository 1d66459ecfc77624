"""The results that a validation's criteria can have, and what they add up to."""

from __future__ import annotations

import pandas as pd

PASS, FAIL, INCONCLUSIVE = "pass", "fail", "inconclusive"
SWITCHED_OFF, NOT_ASSESSED = "switched off", "not assessed"


def overall(results: pd.Series) -> str:
    """Where no criterion was judged, nothing has been shown."""
    found = set(results) - {SWITCHED_OFF, NOT_ASSESSED}
    if FAIL in found:
        return FAIL
    return PASS if found == {PASS} else INCONCLUSIVE


def headline(results: pd.Series) -> str:
    outcome = {PASS: "passed", FAIL: "failed", INCONCLUSIVE: "inconclusive"}[overall(results)]
    words = {FAIL: "failed"} | {x: x for x in (INCONCLUSIVE, SWITCHED_OFF, NOT_ASSESSED)}
    counts = results.value_counts()
    others = [f"{counts[result]} {word}" for result, word in words.items() if result in counts]
    met = f"{counts.get(PASS, 0)} of {len(results)} criteria met"
    return f"Validation {outcome}: {', '.join([met, *others])}"
