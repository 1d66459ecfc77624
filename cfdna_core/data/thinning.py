"""Cutting a large study down to what cross-validation needs."""

from __future__ import annotations

import numpy as np

from .folds import pooled_rows
from .study import Study

MOST_CONTROLS, MOST_CASES = 300, 150


def thinned(study: Study, seed: int) -> Study:
    """At most a few hundred samples per domain: more would only slow cross-validation down.
    People are drawn, not samples, and replicate pairs first."""
    people = study.people
    luck = np.random.default_rng(seed).random(pooled_rows(people).max() + 1)
    for domain in study.sources:
        luck[people[domain][study.pairs(domain)[0]]] -= 1
    rows = {}
    for domain, codes in people.items():
        rows[domain] = np.zeros(len(codes), bool)
        is_control = study.is_control(domain)
        for chosen, most in ((is_control, MOST_CONTROLS), (~is_control, MOST_CASES)):
            members = np.flatnonzero(chosen)
            rows[domain][members[luck[codes[members]].argsort()[:most]]] = True
    return study if all(mask.all() for mask in rows.values()) else study.subset(rows)
