"""Each row goes with a fit that never saw it, and no fit is made twice."""

import numpy as np
import pytest

from cfdna_core import parallel
from cfdna_core.data.cross_fit import UNSEEN, CrossFit

PEOPLE = {"old": np.array([0, 0, 1, 2, 3]), "new": np.array([0, 4, 5])}
FOLD_OF = {domain: codes % 3 for domain, codes in PEOPLE.items()}


def people_in(rows, people=PEOPLE):
    return {int(code) for domain, some in rows.items() for code in people[domain][some]}


@pytest.mark.parametrize("threads", [1, 4])
def test_every_row_comes_once_with_a_fit_that_never_saw_its_person(threads, monkeypatch):
    monkeypatch.setattr(parallel, "MOST_THREADS", threads)
    made = []
    fits = CrossFit.of(FOLD_OF, lambda rows: made.append(1) or people_in(rows))
    for _ in range(2):
        pairs = list(fits.then(lambda seen, fold: frozenset(seen)))
        assert all(seen.isdisjoint(people_in(rows)) for seen, rows in pairs)
        assert all((sum(rows[domain] for _, rows in pairs) == 1).all() for domain in PEOPLE)
    assert len(made) == 3
    assert fits.whole == set(range(6))


def test_other_rows_of_a_person_get_her_fold_and_strangers_the_whole_fit():
    later = {"third": np.array([4, 9, 0])}
    fits = CrossFit.of(FOLD_OF, people_in).for_people(PEOPLE, later)
    assert fits.fold_of["third"].tolist() == [1, UNSEEN, 0]
    assert all(seen.isdisjoint(people_in(rows, later)) for seen, rows in fits)
